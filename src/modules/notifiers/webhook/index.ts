import { z } from 'zod';
import { HANDOFF_EVENTS } from '../../../domain/notify/notice.js';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { oneOrMany, secretVariable } from '../../../infra/settings/values.js';

const EVENTS = ['notice', ...HANDOFF_EVENTS] as const;

export const webhook = defineNotifier({
  id: 'webhook',
  settings: z.strictObject({
    urlEnv: secretVariable('URL').default('DRIFTWARDEN_WEBHOOK_URL'),
    secretEnv: secretVariable('secret').default('DRIFTWARDEN_WEBHOOK_SECRET'),
    events: oneOrMany(z.enum(EVENTS, `must be one of ${EVENTS.join(', ')}`))
      .refine(({ length }) => length > 0, 'must name at least one event')
      .optional(),
  }),
  secretVariables: ({ urlEnv, secretEnv }) => [urlEnv, secretEnv],
  load: async () => (await import('./notifier.js')).webhookNotifier,
});
