import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { secretVariable } from '../../../infra/settings/values.js';

export const slack = defineNotifier({
  id: 'slack',
  settings: z.strictObject({ urlEnv: secretVariable('URL').default('SLACK_WEBHOOK_URL') }),
  secretVariables: ({ urlEnv }) => [urlEnv],
  load: async () => (await import('./notifier.js')).slackNotifier,
});
