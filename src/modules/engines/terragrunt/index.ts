import type { EngineModule } from '../../../ports/engine.js';
import { terraformSettings } from '../terraform/settings.js';
import { terragruntSettings } from './keys.js';

// A unit names its own variable files and backend, so Terraform's other keys are not offered.
const { workspace, lockTimeout } = terraformSettings.keys;

export const terragrunt: EngineModule = {
  id: 'terragrunt',
  schema: { environment: { workspace, lockTimeout, ...terragruntSettings.keys } },
  localPrograms: ['terragrunt.binary'],
  requireTriage: true,
  load: async () => (await import('./engine.js')).TERRAGRUNT,
};
