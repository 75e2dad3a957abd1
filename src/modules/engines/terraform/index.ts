import type { EngineModule } from '../../../ports/engine.js';
import { terraformSettings } from './settings.js';

export const terraform: EngineModule = {
  id: 'terraform',
  schema: { environment: terraformSettings.keys },
  requireTriage: true,
  target(environment) {
    const { workspace = 'default', backendConfig, backendConfigFiles } = terraformSettings.read(environment);
    return [workspace, backendConfig, backendConfigFiles];
  },
  load: async () => (await import('./engine.js')).TERRAFORM,
};

export const opentofu: EngineModule = { ...terraform, id: 'opentofu' };
