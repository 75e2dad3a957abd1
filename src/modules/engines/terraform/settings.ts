import { z } from 'zod';
import { HOUR } from '../../../domain/time.js';
import { duration, flag, listOf, oneLine, section, text } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

export const terraformSettings = defineSettings({
  workspace: oneLine.optional(),
  varFiles: listOf(text),
  backendConfig: section(z.record(z.string().regex(/^\w+$/, 'must be a backend setting'), z.string())),
  backendConfigFiles: listOf(text),
  lock: flag.default(true),
  lockTimeout: duration('5m', 12 * HOUR),
});
export type TerraformSettings = ReturnType<typeof terraformSettings.read>;
