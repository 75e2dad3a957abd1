import { dirname, join, relative } from 'node:path';
import { decode, readIfPresent } from '../../../infra/files/read.js';
import { blocksOf } from '../../../infra/hcl/syntax.js';
import { CODE_FILE, readCode } from '../terraform/code/module-files.js';
import { LOCK_FILE } from '../terraform/run/lock-file.js';
import { localSource, UNIT_FILE } from './unit-code.js';

export interface FoundUnit {
  directory: string;
  engine: 'terraform' | 'opentofu';
  /** The folder of the unit's source, if that is written out as a local path. */
  source?: string;
}

const NOT_DEPLOYED = /(?:^|\/)(?:\.terraform|\.terragrunt-cache|\.driftwarden|node_modules)\//;

/**
 * `files` are relative to `top`. A terragrunt.hcl that lies above others and has no code or source is not a unit: it is
 * the file that they include.
 */
export async function findUnits(top: string, files: string[]): Promise<FoundUnit[]> {
  const own = files.filter((file) => UNIT_FILE.test(file) && !NOT_DEPLOYED.test(file));
  const withCode = new Set(files.filter((file) => CODE_FILE.test(file)).map(dirname));
  const pinsTerraform = files.some((file) => /(?:^|\/)\.terraform-version$/.test(file));
  const units: FoundUnit[] = [];
  for (const file of own) {
    const directory = dirname(file);
    const body = await readCode(join(top, file));
    const source = blocksOf(body, 'terraform')[0]?.attributes.get('source');
    const isAboveOthers = own.some(
      (other) => other !== file && (directory === '.' || other.startsWith(`${directory}/`)),
    );
    if (isAboveOthers && !source && !withCode.has(directory) && blocksOf(body, 'include').length === 0) continue;

    const lockFile = await readIfPresent(join(top, directory, LOCK_FILE));
    const isTerraform = lockFile ? !decode(lockFile).includes('tofu init') : pinsTerraform;
    const path = source?.text.slice(1, -1).replace(/^\$\{get_repo_root\(\)\}/, () => top);
    const local = path === undefined ? undefined : localSource(join(top, directory), path);
    units.push({
      directory,
      engine: isTerraform ? 'terraform' : 'opentofu',
      source: local && relative(top, local.module),
    });
  }
  return units;
}
