import { field, type Json } from '../../../domain/json.js';
import type { EngineModule } from '../../../ports/engine.js';
import { readDeclarations, typedOverride } from './parameter-types.js';
import { BICEP_RUNBOOK } from './runbook.js';
import { bicepSettings, deploymentProblems } from './settings.js';

/** Whether a document is the result of a what-if, even of a what-if that failed. */
function isWhatIf(json: Json): boolean {
  // OpenTofu's and Terraform's documents all have a version or a level.
  if (['format_version', 'terraform_version', '@level'].some((key) => field(json, key) !== undefined)) return false;
  return (
    [json, field(json, 'properties')].some((part) => field(part, 'changes') !== undefined) ||
    field(field(json, 'error'), 'code') !== undefined ||
    (typeof field(json, 'status') === 'string' && field(json, 'eventTimestamp') === undefined)
  );
}

export const bicep: EngineModule = {
  id: 'bicep',
  name: 'Bicep',
  schema: { environment: bicepSettings.keys },
  clouds: ['azure'],
  requireTriage: false,
  problems: (_environment, written) => deploymentProblems(written),
  target(environment) {
    const { template, parameterFile, parameters, resourceGroup, managementGroup } = bicepSettings.read(environment);
    return [template, parameterFile, parameters, resourceGroup, managementGroup];
  },
  parameters: {
    configured: (environment) => bicepSettings.read(environment).parameters,
    typeOverride: (given, declarations) => typedOverride(given, readDeclarations(declarations)),
  },
  runbook: BICEP_RUNBOOK,
  savedPlans: { recognises: isWhatIf, load: async () => (await import('./saved-plans.js')).SAVED_WHAT_IFS },
  load: async () => (await import('./engine.js')).BICEP,
};
