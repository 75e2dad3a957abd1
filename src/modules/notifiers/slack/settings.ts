import { z } from 'zod';
import { secretVariable, toggledSection } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

export const slackSettings = defineSettings({
  slack: toggledSection(z.strictObject({ urlEnv: secretVariable('URL').default('SLACK_WEBHOOK_URL') })).optional(),
});
