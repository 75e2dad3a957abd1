import { isAbsolute, posix } from 'node:path';
import { z } from 'zod';
import { field, keysOf, type Json } from '../../../domain/json.js';
import { flag, section, text } from '../../../infra/settings/values.js';
import type { Environment } from '../../../ports/environment.js';
import { defineSettings, type Problem } from '../../../ports/module.js';

const VALIDATION_LEVELS = ['ProviderNoRbac', 'Provider', 'Template'] as const;

const file = (ending: RegExp, message: string): z.ZodType<string, string> =>
  text.regex(ending, message).transform((path) => path.replaceAll('\\', '/'));

/** The name of a resource group, a management group or a deployment. */
const armName = text.regex(/^[\p{L}\p{N}_().-]{0,89}[\p{L}\p{N}_()-]$/u, 'must be its name in Azure, and not its id');

export const bicepSettings = defineSettings({
  template: file(/\.bicep$/i, 'must be a .bicep file').optional(),
  parameterFile: file(/\.(?:bicepparam|jsonc?)$/i, 'must be a .bicepparam or .json file').optional(),
  parameters: section(z.record(z.string().regex(/^[A-Za-z_]\w*$/, "must be a parameter's name"), z.custom<Json>())),
  resourceGroup: armName.optional(),
  managementGroup: armName.optional(),
  location: text
    .transform((location) => location.toLowerCase().replaceAll(' ', ''))
    .pipe(z.string().regex(/^[a-z][a-z\d]+$/, 'must be a region, such as eastus2'))
    .optional(),
  deploymentName: armName.optional(),
  allowlist: file(/\.json$/i, 'must be a .json file').optional(),
  validationLevel: text
    .transform((level) => VALIDATION_LEVELS.find((otherLevel) => otherLevel.toLowerCase() === level.toLowerCase()))
    .pipe(z.enum(VALIDATION_LEVELS, 'must be ProviderNoRbac, Provider or Template'))
    .default('ProviderNoRbac'),
  restoreModules: flag.default(true),
});

export function deploymentProblems(given: Json): Problem[] {
  const has = (key: string): boolean => field(given, key) !== undefined;
  const otherClouds = keysOf(field(given, 'identity')).filter((key) => !['azure', 'waiver'].includes(key));
  if (otherClouds.length) return otherClouds.map((key) => ({ path: ['identity', key], message: 'is not for bicep' }));
  if (field(field(given, 'scope'), 'regions'))
    return [{ path: ['scope', 'regions'], message: 'is for AWS. For bicep, set resourceGroups' }];
  if (has('resourceGroup')) {
    const message = 'does not go with resourceGroup, whose deployments are kept where the group is';
    return ['managementGroup', 'location'].filter(has).map((key) => ({ path: [key], message }));
  }
  const message = 'is missing: a deployment above a resource group needs a location. For a group, set resourceGroup';
  return has('location') ? [] : [{ path: ['location'], message }];
}

export const USUAL_TEMPLATE = 'main.bicep';

export type TargetScope = 'resourceGroup' | 'subscription' | 'managementGroup' | 'tenant';

export function scopeOf(environment: Environment): Exclude<TargetScope, 'tenant'> {
  const { resourceGroup, managementGroup } = bicepSettings.read(environment);
  return resourceGroup ? 'resourceGroup' : managementGroup ? 'managementGroup' : 'subscription';
}

export const isBicepParameters = (file: string | undefined): file is string => /\.bicepparam$/i.test(file ?? '');

export const inDirectory = ({ directory }: Environment, file: string): string =>
  isAbsolute(file) ? file : posix.join(directory, file);
