import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { readAllowlist } from '../allowlist-file.js';
import type { Environment } from '../../../../ports/environment.js';
import { CheckFailure, UserError } from '../../../../domain/errors.js';
import { unique } from '../../../../domain/lists.js';
import type { AllowlistRule } from '../rules/allowlist.js';
import { isInside } from '../../../../infra/files/paths.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { bicepSettings, inDirectory, isBicepParameters, USUAL_TEMPLATE } from '../settings.js';
import { besideFile, configFilesOf, isInRepository, outlinesFrom, type Outlines } from '../source/files.js';
import { outlineOf, usedTemplate } from '../source/syntax.js';

const USUAL_ALLOWLIST = 'whatif-noise-allowlist.json';

/** An environment's files, by their paths from the top of the repository. */
export interface BicepRoot {
  template: string;
  parameterFile: string | undefined;
  /** The allowlist's path, whether or not the file exists. */
  noiseFile: string;
  allowlist: AllowlistRule[] | undefined;
  outlines: Outlines;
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

export async function readRoot(checkout: string, environment: Environment): Promise<BicepRoot> {
  const settings = bicepSettings.read(environment);
  const read = async (file: string): Promise<string> =>
    decode((await readIfPresent(join(checkout, file))) ?? Buffer.of());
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
    const using = usedTemplate(outlineOf(await read(parameterFile))) ?? '';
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
  const outlines = await outlinesFrom([template, ...(parameterFile ? [parameterFile] : [])], read);
  const files = [...outlines.keys()];
  return {
    template,
    parameterFile,
    noiseFile,
    allowlist,
    outlines,
    paths: unique([...files, ...configFilesOf(files), noiseFile]),
  };
}
