import type { EngineModule } from '../../../ports/engine.js';
import { describeNonJson } from './plan/not-a-plan.js';
import { directCommand } from './runbook/command.js';
import { createRunbook } from './runbook/index.js';
import { terraformSettings } from './settings.js';

export const terraform = {
  id: 'terraform',
  name: 'Terraform',
  schema: { environment: terraformSettings.keys },
  requireTriage: true,
  target(environment) {
    const { workspace = 'default', backendConfig, backendConfigFiles } = terraformSettings.read(environment);
    return [workspace, backendConfig, backendConfigFiles];
  },
  runbook: createRunbook(directCommand('terraform')),
  savedPlans: { describeNonJson, load: async () => (await import('./saved-plans.js')).SAVED_PLANS },
  load: async () => (await import('./engine.js')).TERRAFORM,
} satisfies EngineModule;

export const opentofu: EngineModule = {
  ...terraform,
  id: 'opentofu',
  name: 'OpenTofu',
  sharesRootsWith: terraform.id,
  runbook: createRunbook(directCommand('opentofu')),
};
