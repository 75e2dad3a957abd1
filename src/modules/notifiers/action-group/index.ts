import type { NotifierModule } from '../../../ports/notifier.js';
import { actionGroupSettings } from './settings.js';

export const actionGroup: NotifierModule = {
  id: 'actionGroup',
  schema: { notify: actionGroupSettings.keys },
  load: async () => (await import('./notifier.js')).actionGroupNotifier,
};
