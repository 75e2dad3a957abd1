import { z } from 'zod';
import { secretVariable, toggledSection } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

export const webhookSettings = defineSettings({
  webhook: toggledSection(
    z.strictObject({
      urlEnv: secretVariable('URL').default('DRIFTWARDEN_WEBHOOK_URL'),
      secretEnv: secretVariable('secret').default('DRIFTWARDEN_WEBHOOK_SECRET'),
    }),
  ).optional(),
});
