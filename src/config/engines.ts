import { z } from 'zod';
import { field, keysOf, type Json } from '../domain/json.js';
import { DAY, HOUR } from '../domain/time.js';
import type { Problem } from './problems.js';
import * as value from './values.js';

const { duration, listOf, oneLine, section, text } = value;

const REGION = /^[a-z]{2,4}(?:-[a-z]+)+-\d+$/;

export const roleArn = text.regex(/^arn:[\w-]+:iam::\d{12}:role\/\S+$/, 'must be the ARN of an IAM role');

const AwsSettings = z.strictObject({
  regions: listOf(text.toLowerCase().regex(REGION, 'must be a region, such as eu-west-1')),
  profile: oneLine.optional(),
  roleArn: roleArn.optional(),
});
export type AwsSettings = z.output<typeof AwsSettings>;

const Scope = z.strictObject({
  regions: listOf(
    text
      .toLowerCase()
      .refine((region) => region === 'global' || REGION.test(region), 'must be a region, such as eu-west-1, or global'),
  ),
  resourceGroups: listOf(oneLine),
  names: listOf(oneLine),
  exclude: listOf(oneLine),
  minAge: duration('30m', 7 * DAY),
});

export const TERRAFORM_KEYS = {
  workspace: oneLine.optional(),
  varFiles: listOf(text),
  backendConfig: section(z.record(z.string().regex(/^\w+$/, 'must be a backend setting'), z.string())),
  backendConfigFiles: listOf(text),
  lockTimeout: duration('5m', 12 * HOUR),
  aws: section(AwsSettings),
  scope: section(Scope),
};

export const TERRAGRUNT_KEYS = {
  terragrunt: section(
    z.strictObject({
      engine: text
        .toLowerCase()
        .pipe(z.enum(['terraform', 'opentofu'], 'must be terraform or opentofu'))
        .default('opentofu'),
      binary: text.optional(),
      version: value.exactVersion.optional(),
    }),
  ),
};

/** A unit says these itself. */
const IN_A_UNIT = ['varFiles', 'backendConfig', 'backendConfigFiles'];

const VALIDATION_LEVELS = ['ProviderNoRbac', 'Provider', 'Template'] as const;

const file = (ending: RegExp, message: string): z.ZodType<string, string> =>
  text.regex(ending, message).transform((path) => path.replaceAll('\\', '/'));

/** The name of a resource group, a management group or a deployment. */
const armName = text.regex(/^[\p{L}\p{N}_().-]{0,89}[\p{L}\p{N}_()-]$/u, 'must be its name in Azure, and not its id');

export const BICEP_KEYS = {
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
  restoreModules: value.flag.default(true),
};

interface EngineSettings {
  /** Those that no other kind of engine takes. */
  keys: string[];
  requireTriage: boolean;
  problems?: (given: Json) => Problem[];
}

function deploymentProblems(given: Json): Problem[] {
  const has = (key: string): boolean => field(given, key) !== undefined;
  if (field(field(given, 'identity'), 'aws')) return [{ path: ['identity', 'aws'], message: 'is not for bicep' }];
  if (field(field(given, 'scope'), 'regions'))
    return [{ path: ['scope', 'regions'], message: 'is for AWS. For bicep, set resourceGroups' }];
  if (has('resourceGroup')) {
    const message = 'does not go with resourceGroup, whose deployments are kept where the group is';
    return ['managementGroup', 'location'].filter(has).map((key) => ({ path: [key], message }));
  }
  const message = 'is missing: a deployment above a resource group needs one. For a group, set resourceGroup';
  return has('location') ? [] : [{ path: ['location'], message }];
}

const TERRAFORM: EngineSettings = { keys: Object.keys(TERRAFORM_KEYS), requireTriage: true };

export const ENGINE_SETTINGS = {
  terraform: TERRAFORM,
  opentofu: TERRAFORM,
  terragrunt: {
    keys: [...TERRAFORM.keys.filter((key) => !IN_A_UNIT.includes(key)), ...Object.keys(TERRAGRUNT_KEYS)],
    requireTriage: true,
  },
  bicep: { keys: [...Object.keys(BICEP_KEYS), 'scope'], requireTriage: false, problems: deploymentProblems },
} satisfies Record<string, EngineSettings>;

export type EngineName = keyof typeof ENGINE_SETTINGS;

export const ENGINE_NAMES = Object.keys(ENGINE_SETTINGS) as EngineName[];

/** Whether an estate has `parameters`, and so can have overrides. */
export function takesParameters(engine: EngineName): boolean {
  return ENGINE_SETTINGS[engine].keys.includes('parameters');
}

/** The engines that take a key which this one does not. */
export function ownersOfForeignKey(engine: EngineName, key: string): EngineName[] {
  const owners = ENGINE_NAMES.filter((name) => ENGINE_SETTINGS[name].keys.includes(key));
  return owners.includes(engine) ? [] : owners;
}

/** What is wrong with an environment as it was written, given its engine. Another engine's key would do nothing. */
export function engineProblems(engine: EngineName, given: Json): Problem[] {
  const { problems }: EngineSettings = ENGINE_SETTINGS[engine];
  const foreign = keysOf(given).flatMap((key) => {
    const owners = ownersOfForeignKey(engine, key);
    return owners.length ? [{ path: [key], message: `is for ${owners.join(' and ')}, not ${engine}` }] : [];
  });
  return [...foreign, ...(problems?.(given) ?? [])];
}
