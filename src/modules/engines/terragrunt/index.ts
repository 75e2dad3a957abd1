import type { EngineModule } from '../../../ports/engine.js';
import { createRunbook } from '../terraform/runbook/index.js';
import { terraformSettings } from '../terraform/settings.js';
import { terragruntCommand, terragruntSettings } from './settings.js';

// A unit names its own variable files and backend, so Terraform's other keys are not offered.
const { workspace, lock, lockTimeout } = terraformSettings.keys;

export const terragrunt: EngineModule = {
  id: 'terragrunt',
  name: 'Terragrunt',
  schema: { environment: { workspace, lock, lockTimeout, ...terragruntSettings.keys } },
  localPrograms: ['terragrunt.binary'],
  requireTriage: true,
  runbook: createRunbook(terragruntCommand),
  load: async () => (await import('./engine.js')).TERRAGRUNT,
};
