import { join, resolve } from 'node:path';
import type { Environment } from '../../../../ports/environment.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { bicepSettings, inDirectory, isBicepParameters, USUAL_TEMPLATE } from '../settings.js';
import { allowlistOf } from './root.js';
import { configFilesOf, outlinesFrom } from '../source/files.js';

/** The files that an environment's what-if may read. Unlike a check, this works even if some are missing or broken. */
export async function estateInputs(top: string, environment: Environment): Promise<string[]> {
  const settings = bicepSettings.read(environment);
  const { parameterFile } = settings;
  // A .bicepparam file names its own template.
  const template = settings.template ?? (isBicepParameters(parameterFile) ? undefined : USUAL_TEMPLATE);
  const entries = [template, parameterFile].flatMap((file) => (file ? inDirectory(environment, file) : []));
  const read = async (file: string): Promise<string> => decode((await readIfPresent(join(top, file))) ?? Buffer.of());
  const files = [...(await outlinesFrom(entries, read)).keys()];
  return [...files, ...configFilesOf(files), allowlistOf(environment)].map((file) => resolve(top, file));
}
