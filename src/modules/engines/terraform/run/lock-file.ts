import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unique } from '../../../../domain/lists.js';
import { readIfPresent } from '../../../../infra/files/read.js';
import { blocksOf } from '../../../../infra/hcl/syntax.js';
import { literalsOf } from '../../../../infra/hcl/walk.js';
import { readCode } from '../code/module-files.js';

export const LOCK_FILE = '.terraform.lock.hcl';

export interface LockedProvider {
  version: string;
  /** Sorted, and joined by commas. */
  hashes: string;
}

/** By provider address. */
export type LockedProviders = Map<string, LockedProvider>;

export async function readLockFile(root: string): Promise<LockedProviders | undefined> {
  const path = join(root, LOCK_FILE);
  if (!existsSync(path)) return undefined;
  const entries = blocksOf(await readCode(path), 'provider').map((block) => {
    const text = (name: string): string => literalsOf(block, name).sort().join();
    return [block.labels.join(), { version: text('version'), hashes: text('hashes') }] as const;
  });
  return new Map(entries);
}

/** The file is replaced, so that nothing is written through a link to another root's. */
async function replaceLockFile(root: string, content: string | Buffer): Promise<void> {
  await rm(join(root, LOCK_FILE), { force: true });
  await writeFile(join(root, LOCK_FILE), content);
}

export function writeLockFile(root: string, providers: LockedProviders): Promise<void> {
  const blocks = [...providers].map(([address, { version, hashes }]) => {
    const list = hashes ? `hashes = ${JSON.stringify(hashes.split(','))}\n` : '';
    return `provider ${JSON.stringify(address)} {\nversion = ${JSON.stringify(version)}\n${list}}\n`;
  });
  return replaceLockFile(root, blocks.join(''));
}

export async function restoreLockFile(root: string, committed: Buffer): Promise<void> {
  const current = await readIfPresent(join(root, LOCK_FILE));
  if (current && !current.equals(committed)) await replaceLockFile(root, committed);
}

/**
 * Describes what `init` changed in the lock file of the worker's own clone, other than adding checksums to a provider
 * whose package it verified by the committed ones. `-lockfile=readonly` cannot replace this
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
    if (committed.hashes === needed.hashes) return [];
    // The engine accepts any package if it knows the scheme of none of the checksums.
    if (!/(?:^|,)(?:h1|zh):/.test(committed.hashes)) return `it has no checksum of ${provider}`;
    const kept = needed.hashes.split(',');
    return committed.hashes.split(',').every((hash) => kept.includes(hash))
      ? []
      : `a checksum of ${provider} would be dropped`;
  });
}
