import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { blocksOf } from '../../../../infra/hcl/syntax.js';
import { literalsOf } from '../../../../infra/hcl/walk.js';
import { readCode } from '../code/module-files.js';

export const LOCK_FILE = '.terraform.lock.hcl';

/** By provider address. */
export type LockedProviders = Map<string, { version: string; hashes: string }>;

export async function readLockFile(root: string): Promise<LockedProviders | undefined> {
  const path = join(root, LOCK_FILE);
  if (!existsSync(path)) return undefined;
  const entries = blocksOf(await readCode(path), 'provider').map((block) => {
    const text = (name: string): string => literalsOf(block, name).sort().join();
    return [block.labels.join(), { version: text('version'), hashes: text('hashes') }] as const;
  });
  return new Map(entries);
}

/**
 * Describes what `init` changed in the lock file of the worker's own clone. `-lockfile=readonly` cannot replace this
 * check: if a provider comes from Terraform's registry, OpenTofu then refuses a lock file that it would not have
 * changed.
 */
export function lockFileChanges(before: LockedProviders, after: LockedProviders): string[] {
  return unique([...before.keys(), ...after.keys()]).flatMap((provider) => {
    const committed = before.get(provider);
    const needed = after.get(provider);
    if (!committed) return `it lacks ${provider}`;
    if (!needed) return `${provider} is no longer used`;
    if (committed.version !== needed.version) return `${provider} would move to ${needed.version}`;
    return committed.hashes === needed.hashes ? [] : `it lacks this platform's checksum of ${provider}`;
  });
}
