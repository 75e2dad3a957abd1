import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Environment } from '../../../../ports/environment.js';
import { isInside } from '../../../../infra/files/paths.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { AUTOMATIC_VAR_FILE, blocksIn, filesIn, moduleText } from './module-files.js';
import { terraformSettings } from '../settings.js';

const LOCAL_SOURCE = /^\.\.?[\\/]/;
const PLAIN_TEXT = /^"(?:[^$%]|[$%](?!\{))*"$/;

/** A path that climbs out of its folder, or a program, may read any file. */
export const READS_ANYTHING = /\.\.[\\/]|["/]\.\.(?:"|$)|\bdirname\(|\bdata"?\s*[{:\s]*"external"/m;

export const textIn = async (file: string): Promise<string> => decode((await readIfPresent(file)) ?? new Uint8Array());

/** These folders, whether or not they exist, and those of the modules that they call. `top` if that cannot be told. */
export async function moduleInputs(top: string, folders: string[]): Promise<string[]> {
  const found = [...folders];
  const read = new Set<string>();
  for (const folder of found) {
    const real = await realpath(folder).catch(() => undefined);
    if (!real || read.has(real) || !isInside(top, real)) continue;
    read.add(real);
    let code = await moduleText(real);
    for (const { attributes } of await blocksIn(real, 'module')) {
      const source = attributes.get('source');
      if (!source) continue;
      // OpenTofu works out variables and locals in a source.
      if (!PLAIN_TEXT.test(source.text)) return [top];
      const path = source.literals[0]?.replaceAll('\\', '/') ?? '';
      if (LOCAL_SOURCE.test(path)) found.push(resolve(folder, path), resolve(real, path));
      code = code.replace(source.text, '');
    }
    const values = await Promise.all((await filesIn(real, AUTOMATIC_VAR_FILE)).map(textIn));
    if ([code, ...values].some((text) => READS_ANYTHING.test(text))) return [top];
  }
  return found;
}

export async function rootInputs(top: string, environment: Environment): Promise<string[]> {
  const { directory, env } = environment;
  const { varFiles, backendConfigFiles } = terraformSettings.read(environment);
  const root = resolve(top, directory);
  const real = await realpath(root).catch(() => root);
  const inRoot = (files: string[]): string[] =>
    files.flatMap((file) => [resolve(root, file), resolve(real, file)]).filter((file) => isInside(top, file));
  const variables = Object.entries(env).flatMap(([name, value]) => (name.startsWith('TF_VAR_') ? value : []));
  const values = [...variables, ...(await Promise.all(inRoot(varFiles).map(textIn)))];
  if (values.some((text) => READS_ANYTHING.test(text))) return [top];
  return [...inRoot([...varFiles, ...backendConfigFiles]), ...(await moduleInputs(top, [root]))];
}
