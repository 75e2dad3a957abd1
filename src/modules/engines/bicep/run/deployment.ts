import { posix } from 'node:path';
import type { Environment } from '../../../../ports/environment.js';
import { CheckFailure } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { JsonObject } from '../../../../domain/json.js';
import { bicepSettings, scopeOf, type TargetScope } from '../settings.js';

/**
 * The default is the template's name, as in the Azure CLI. The name matters, because a template often names its modules
 * after it.
 */
export function deploymentNameOf(environment: Environment, template: string): string {
  return bicepSettings.read(environment).deploymentName ?? posix.parse(template).name;
}

const FIXES: Record<TargetScope, string> = {
  resourceGroup: 'Set "resourceGroup".',
  subscription: 'Set "location", and neither "resourceGroup" nor "managementGroup".',
  managementGroup: 'Set "managementGroup" and "location".',
  tenant: 'driftwarden compares a subscription, a resource group or a management group.',
};

export function requireScope(environment: Environment, template: JsonObject, file: string): void {
  const named = /\/(subscription|managementGroup|tenant)DeploymentTemplate\.json/.exec(
    textOf(template, '$schema'),
  )?.[1];
  const target = (named ?? 'resourceGroup') as TargetScope;
  if (target !== scopeOf(environment))
    throw new CheckFailure('configuration', `The targetScope of ${file} is ${target}. ${FIXES[target]}`);
}
