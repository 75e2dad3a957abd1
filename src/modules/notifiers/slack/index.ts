import type { NotifierModule } from '../../../ports/notifier.js';
import { slackSettings } from './settings.js';

export const slack: NotifierModule = {
  id: 'slack',
  schema: { notify: slackSettings.keys },
  secretVariables({ notify }) {
    const settings = slackSettings.read(notify).slack;
    return settings ? [settings.urlEnv] : [];
  },
  load: async () => (await import('./notifier.js')).slackNotifier,
};
