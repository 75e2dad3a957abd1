import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import type { JsonObject } from '../../src/domain/json.js';
import { withValues } from '../../src/modules/engines/bicep/run/parameters.js';
import type { Repository } from '../repository.js';
import type { AzureCloud } from './cloud.js';
import { SUBSCRIPTION_SCOPE } from './identities.js';

export interface DeployOptions {
  /** From the top of the repository. A JSON one is for the main.bicep beside it. A template that needs none stands for it. */
  parameterFile: string;
  location: string;
  resourceGroup?: string;
  values?: JsonObject;
  env?: Record<string, string>;
}

const parametersIn = (json: string): JsonObject => (parse(json.trimStart()) as { parameters: JsonObject }).parameters;

function compile(repository: Repository, { parameterFile, env }: DeployOptions): [JsonObject, JsonObject] {
  if (parameterFile.endsWith('.bicep')) return [repository.bicep('build', parameterFile), {}];
  if (parameterFile.endsWith('.json')) {
    const template = repository.bicep('build', join(dirname(parameterFile), 'main.bicep'));
    return [template, parametersIn(readFileSync(join(repository.folder, parameterFile), 'utf8'))];
  }
  const built = repository.bicep('build-params', parameterFile, env) as Record<
    'templateJson' | 'parametersJson',
    string
  >;
  return [JSON.parse(built.templateJson) as JsonObject, parametersIn(built.parametersJson)];
}

/** What `az deployment sub create`, or `group create`, does in a team's pipeline. */
export async function deploy(azure: AzureCloud, repository: Repository, options: DeployOptions): Promise<void> {
  const { location, resourceGroup, values = {} } = options;
  const scope = resourceGroup ? `${SUBSCRIPTION_SCOPE}/resourceGroups/${resourceGroup}` : SUBSCRIPTION_SCOPE;
  const [template, parameters] = compile(repository, options);
  await azure.put('pipeline', `${scope}/providers/Microsoft.Resources/deployments/main`, {
    location,
    properties: { mode: 'Incremental', template, parameters: withValues(parameters, values) },
  });
}
