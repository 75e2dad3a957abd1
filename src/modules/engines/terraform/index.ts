import type { EngineModule } from '../../../ports/engine.js';
import { terraformSettings } from './settings.js';
import { createRunbook } from './runbook/index.js';
import { directCommand } from './runbook/command.js';

export const terraform: EngineModule = {
  id: 'terraform',
  name: 'Terraform',
  hasState: true,
  schema: { environment: terraformSettings.keys },
  requireTriage: true,
  target(environment) {
    const { workspace = 'default', backendConfig, backendConfigFiles } = terraformSettings.read(environment);
    return [workspace, backendConfig, backendConfigFiles];
  },
  runbook: createRunbook(directCommand('terraform')),
  load: async () => (await import('./engine.js')).TERRAFORM,
};

export const opentofu: EngineModule = {
  ...terraform,
  id: 'opentofu',
  name: 'OpenTofu',
  sharesRootsWith: terraform.id,
  runbook: createRunbook(directCommand('opentofu')),
};
