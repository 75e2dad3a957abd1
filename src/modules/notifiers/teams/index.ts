import { z } from 'zod';
import { defineNotifier } from '../../../infra/settings/descriptors.js';
import { secretVariable } from '../../../infra/settings/values.js';

export const teams = defineNotifier({
  id: 'teams',
  settings: z.strictObject({ urlEnv: secretVariable('URL').default('TEAMS_WEBHOOK_URL') }),
  secretVariables: ({ urlEnv }) => [urlEnv],
  load: async () => (await import('./notifier.js')).teamsNotifier,
});
