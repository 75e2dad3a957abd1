import type { NotifierModule } from '../../../ports/notifier.js';
import { webhookSettings } from './settings.js';

export const webhook: NotifierModule = {
  id: 'webhook',
  schema: { notify: webhookSettings.keys },
  secretVariables({ notify }) {
    const settings = webhookSettings.read(notify).webhook;
    return settings ? [settings.urlEnv, settings.secretEnv] : [];
  },
  load: async () => (await import('./notifier.js')).webhookNotifier,
};
