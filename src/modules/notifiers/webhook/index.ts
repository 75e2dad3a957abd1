import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { secretVariable } from '../../../infra/settings/values.js';

export const webhook = defineNotifier({
  id: 'webhook',
  settings: z.strictObject({
    urlEnv: secretVariable('URL').default('DRIFTWARDEN_WEBHOOK_URL'),
    secretEnv: secretVariable('secret').default('DRIFTWARDEN_WEBHOOK_SECRET'),
  }),
  secretVariables: ({ urlEnv, secretEnv }) => [urlEnv, secretEnv],
  load: async () => (await import('./notifier.js')).webhookNotifier,
});
