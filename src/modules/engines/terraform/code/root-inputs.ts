import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { isInside } from '../../../../infra/files/paths.js';
import { stringOf } from '../../../../infra/hcl/syntax.js';
import { versionInputs, type VersionedTool } from '../../../../infra/toolchain/version-files.js';
import type { Environment } from '../../../../ports/environment.js';
import { terraformSettings } from '../settings.js';
import { AUTOMATIC_VAR_FILE, blocksIn, filesIn, localModulePath, moduleText, readText } from './module-files.js';

const TERRAFORM_TOOL: VersionedTool = {
  program: 'terraform',
  name: 'terraform',
  ownFile: '.terraform-version',
  tenv: { command: 'tf', folder: 'Terraform' },
};

const OPENTOFU_TOOL: VersionedTool = {
  program: 'tofu',
  name: 'opentofu',
  ownFile: '.opentofu-version',
  tenv: { command: 'tofu', folder: 'OpenTofu' },
};

export function engineTool(engine: string): VersionedTool {
  return engine === 'opentofu' ? OPENTOFU_TOOL : TERRAFORM_TOOL;
}

/** The files that choose the engine's version, unless the configuration does. */
export async function engineVersionInputs(top: string, { directory, engine, version }: Environment): Promise<string[]> {
  return version ? [] : versionInputs(top, directory, engineTool(engine));
}

/**
 * A path that climbs out of its folder, or an external program, may lead to any file. This is tested on the plain text,
 * so that it also holds for a file that does not parse.
 */
export const READS_ANYTHING = /\.\.[\\/]|["/]\.\.(?:"|$)|\bdirname\(|\bdata"?\s*[{:\s]*"external"/m;

/**
 * These folders, whether or not they exist, and the folders of the modules that they call. If the code may read any
 * file, the answer is `top` alone.
 */
export async function moduleInputs(top: string, folders: string[]): Promise<string[]> {
  const found = [...folders];
  const read = new Set<string>();
  for (const folder of found) {
    const real = await realpath(folder).catch(() => undefined);
    if (!real || read.has(real) || !isInside(top, real)) continue;
    read.add(real);
    let code = await moduleText(real);
    for (const call of await blocksIn(real, 'module')) {
      const source = call.attributes.get('source');
      if (!source) continue;
      // OpenTofu works out variables and locals in a source.
      if (stringOf(call, 'source') === undefined) return [top];
      const path = localModulePath(call);
      if (path) found.push(resolve(folder, path), resolve(real, path));
      code = code.replace(source.text, '');
    }
    const values = await Promise.all((await filesIn(real, AUTOMATIC_VAR_FILE)).map(readText));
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
  const values = [...variables, ...(await Promise.all(inRoot(varFiles).map(readText)))];
  if (values.some((text) => READS_ANYTHING.test(text))) return [top];
  const versionFiles = await engineVersionInputs(top, environment);
  return [...inRoot([...varFiles, ...backendConfigFiles]), ...versionFiles, ...(await moduleInputs(top, [root]))];
}
