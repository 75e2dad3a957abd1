import { dirname, join, relative, resolve } from 'node:path';
import { groupBy } from '../../../../domain/lists.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { blocksOf } from '../../../../infra/hcl/syntax.js';
import { literalsOf } from '../../../../infra/hcl/walk.js';
import { LOCK_FILE } from '../run/lock-file.js';
import { CODE_FILE, readModule, VAR_FILE } from './module-files.js';

export interface FoundRoot {
  directory: string;
  engine: 'terraform' | 'opentofu';
  version?: string;
  hasBackend: boolean;
  /** Variable files that the engine does not load by itself. */
  varFiles: string[];
}

const NOT_DEPLOYED = /(?:^|\/)(?:\.terraform|\.terragrunt-cache|\.driftwarden|node_modules)\//;
const USUALLY_NOT_A_ROOT = /(?:^|\/)(?:modules?|examples?|tests?|fixtures?)(?:\/|$)/;

async function firstText(...paths: string[]): Promise<string | undefined> {
  const found = (await Promise.all(paths.map(readIfPresent))).find(Boolean);
  return found && decode(found).trim();
}

/**
 * A folder is a root if it has a backend, or if no other folder calls it as a module. `files` are relative to `top`.
 */
export async function findRoots(top: string, files: string[]): Promise<FoundRoot[]> {
  const candidates = files.filter((file) => !NOT_DEPLOYED.test(file));
  const called = new Set<string>();
  const roots: FoundRoot[] = [];
  for (const [directory, code] of groupBy(
    candidates.filter((file) => CODE_FILE.test(file)),
    dirname,
  )) {
    const folder = join(top, directory);
    const body = await readModule(folder).catch(() => undefined);
    if (!body) continue;
    const sources = blocksOf(body, 'module').flatMap((call) => literalsOf(call, 'source'));
    for (const source of sources.filter((source) => source.startsWith('.')))
      called.add(relative(top, resolve(folder, source)) || '.');

    const pinned = (name: string): Promise<string | undefined> => firstText(join(folder, name), join(top, name));
    const lockFile = await firstText(join(folder, LOCK_FILE));
    const tofuVersion = await pinned('.opentofu-version');
    const isTofu =
      tofuVersion !== undefined || lockFile?.includes('tofu init') || code.some((file) => /\.tofu/.test(file));
    const required = blocksOf(body, 'terraform').flatMap((block) => literalsOf(block, 'required_version'));
    const versions = [isTofu ? tofuVersion : await pinned('.terraform-version'), ...required];
    roots.push({
      directory,
      engine: isTofu ? 'opentofu' : 'terraform',
      version: versions.map((version) => /^(?:=\s*|v)?(\d+\.\d+\.\d+)$/.exec(version ?? '')?.[1]).find(Boolean),
      hasBackend: blocksOf(body, 'terraform', 'backend').length + blocksOf(body, 'terraform', 'cloud').length > 0,
      varFiles: candidates
        .filter((file) => VAR_FILE.test(file) && !/(?:\.auto|(?:^|\/)terraform)\.tfvars/.test(file))
        .map((file) => relative(directory, file))
        .filter((file) => !file.startsWith('..')),
    });
  }
  return roots.filter(
    ({ directory, hasBackend }) => hasBackend || !(called.has(directory) || USUALLY_NOT_A_ROOT.test(directory)),
  );
}
