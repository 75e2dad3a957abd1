import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join, posix, resolve } from 'node:path';
import { CheckFailure, UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { JsonObject } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { isInside } from '../../../../infra/files/paths.js';
import type { Environment } from '../../../../ports/environment.js';
import { readAllowlist } from '../allowlist-file.js';
import type { AllowlistRule } from '../rules/allowlist.js';
import {
  bicepSettings,
  inDirectory,
  isBicepParameters,
  scopeOf,
  USUAL_TEMPLATE,
  type TargetScope,
} from '../settings.js';
import {
  besideFile,
  configFilesOf,
  isInRepository,
  readSource,
  sourcesFrom,
  usedTemplate,
  type Sources,
} from '../source/files.js';
import type { Source } from '../source/parse.js';

const USUAL_ALLOWLIST = 'whatif-noise-allowlist.json';

/** An environment's files, by their paths from the top of the repository. */
export interface BicepRoot {
  template: string;
  parameterFile: string | undefined;
  /** The allowlist's path, whether or not the file exists. */
  noiseFile: string;
  allowlist: AllowlistRule[] | undefined;
  sources: Sources;
  /** All the files that the what-if depends on. */
  paths: string[];
}

export const allowlistOf = (environment: Environment): string =>
  inDirectory(environment, bicepSettings.read(environment).allowlist ?? USUAL_ALLOWLIST);

const refuse = (message: string): never => {
  throw new CheckFailure('configuration', message);
};

/** Rethrows a `UserError` as a failure of the check's configuration. */
export function asConfigurationFailure(error: unknown, lead = ''): never {
  throw error instanceof UserError && !(error instanceof CheckFailure)
    ? new CheckFailure('configuration', `${lead}${error.message.replace(/\.$/, '')}.`)
    : error;
}

export async function readRoot(
  checkout: string,
  environment: Environment,
  read = (file: string): Promise<Source> => readSource(checkout, file),
): Promise<BicepRoot> {
  const settings = bicepSettings.read(environment);
  const inRoot = (file: string): string => inDirectory(environment, file);
  const existing = async (key: string, file: string): Promise<string> => {
    if (isInRepository(file) && !existsSync(join(checkout, file)))
      refuse(`The ${key} ${file} is not in the repository. Paths are relative to "directory".`);
    const isOwn = isInRepository(file) && isInside(await realpath(checkout), await realpath(join(checkout, file)));
    return isOwn ? file : refuse(`The ${key} ${file} must be inside the repository.`);
  };

  const parameterFile = settings.parameterFile && (await existing('parameterFile', inRoot(settings.parameterFile)));
  let template = inRoot(settings.template ?? USUAL_TEMPLATE);
  if (isBicepParameters(parameterFile)) {
    const using = usedTemplate(await read(parameterFile)) ?? '';
    if (!/^[^:]+\.bicep$/i.test(using)) refuse(`${parameterFile} must be "using" a .bicep file of the repository.`);
    const used = besideFile(parameterFile, using);
    if (settings.template && used !== template) refuse(`${parameterFile} is for ${used}, and not for ${template}.`);
    template = used;
  }
  await existing('template', template);

  const noiseFile = allowlistOf(environment);
  const allowlist =
    settings.allowlist || existsSync(join(checkout, noiseFile))
      ? await readAllowlist(join(checkout, await existing('allowlist', noiseFile)), noiseFile).catch(
          asConfigurationFailure,
        )
      : undefined;
  const sources = await sourcesFrom([template, ...(parameterFile ? [parameterFile] : [])], read);
  const files = [...sources.keys()];
  return {
    template,
    parameterFile,
    noiseFile,
    allowlist,
    sources,
    paths: unique([...files, ...configFilesOf(files), noiseFile]),
  };
}

/** The files that an environment's what-if may read. Unlike a check, this works even if some are missing or broken. */
export async function estateInputs(top: string, environment: Environment): Promise<string[]> {
  const settings = bicepSettings.read(environment);
  const { parameterFile } = settings;
  // A .bicepparam file names its own template.
  const template = settings.template ?? (isBicepParameters(parameterFile) ? undefined : USUAL_TEMPLATE);
  const entries = [template, parameterFile].flatMap((file) => (file ? inDirectory(environment, file) : []));
  const files = [...(await sourcesFrom(entries, (file) => readSource(top, file))).keys()];
  return [...files, ...configFilesOf(files), allowlistOf(environment)].map((file) => resolve(top, file));
}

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
