import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { flag, secretVariable, webUrl } from '../../../infra/settings/values.js';

export const pagerDuty = defineNotifier({
  id: 'pagerDuty',
  settings: z.strictObject({
    keyEnv: secretVariable('key').default('PAGERDUTY_ROUTING_KEY'),
    eventsUrl: webUrl.default('https://events.pagerduty.com/v2/enqueue'),
    failedChecks: flag.default(true),
  }),
  secretVariables: ({ keyEnv }) => [keyEnv],
  load: async () => (await import('./notifier.js')).pagerDutyNotifier,
});
