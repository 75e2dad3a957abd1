import { z } from 'zod';
import { exactVersion, section, text } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

export const terragruntSettings = defineSettings({
  terragrunt: section(
    z.strictObject({
      engine: text
        .toLowerCase()
        .pipe(z.enum(['terraform', 'opentofu'], 'must be terraform or opentofu'))
        .default('opentofu'),
      binary: text.optional(),
      version: exactVersion.optional(),
    }),
  ),
});
