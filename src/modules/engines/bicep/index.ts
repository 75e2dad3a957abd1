import type { EngineModule } from '../../../ports/engine.js';
import { bicepSettings, deploymentProblems } from './settings.js';

export const bicep: EngineModule = {
  id: 'bicep',
  schema: { environment: bicepSettings.keys },
  clouds: ['azure'],
  requireTriage: false,
  problems: (_environment, written) => deploymentProblems(written),
  target(environment) {
    const { template, parameterFile, parameters, resourceGroup, managementGroup } = bicepSettings.read(environment);
    return [template, parameterFile, parameters, resourceGroup, managementGroup];
  },
  parameters: (environment) => bicepSettings.read(environment).parameters,
  load: async () => (await import('./engine.js')).BICEP,
};
