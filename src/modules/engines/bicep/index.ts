import type { EngineModule } from '../../../ports/engine.js';
import { bicepSettings, deploymentProblems } from './settings.js';
import { BICEP_RUNBOOK } from './runbook.js';

export const bicep: EngineModule = {
  id: 'bicep',
  name: 'Bicep',
  hasState: false,
  schema: { environment: bicepSettings.keys },
  clouds: ['azure'],
  requireTriage: false,
  problems: (_environment, written) => deploymentProblems(written),
  target(environment) {
    const { template, parameterFile, parameters, resourceGroup, managementGroup } = bicepSettings.read(environment);
    return [template, parameterFile, parameters, resourceGroup, managementGroup];
  },
  parameters: (environment) => bicepSettings.read(environment).parameters,
  runbook: BICEP_RUNBOOK,
  load: async () => (await import('./engine.js')).BICEP,
};
