import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { readdir, readlink, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { hasCode } from '../../domain/errors.js';
import type { Fleet, RetentionPeriods } from '../../ports/environment.js';
import { mirrorFolder, MIRRORS } from '../git/mirror.js';
import { tryLock } from './locks.js';

export const CACHE_FOLDERS = ['work', 'previews'] as const;
/** The folder, beside the clones, whose providers the clones link to. */
export const PROVIDER_POOL = '.providers';
/** The folder, beside the clones, that keeps the providers' schemas. */
export const SCHEMA_CACHE = '.schemas';

/** The folders that `doctor` or a removal leaves behind when it is killed. */
const LEFTOVER = /^\.(?:doctor|removed)-/;
/** These folders are large and hold no provider, so they are not searched for links. */
const NOT_SEARCHED = ['checkout', 'modules', '.git'];

export interface Cache {
  kind: 'clone' | 'mirror' | 'provider' | 'schema';
  path: string;
}

export const orIfGone =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (hasCode(error, 'ENOENT')) return fallback;
    throw error;
  };

const listEntries = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(orIfGone([]));

async function foldersIn(parent: string): Promise<string[]> {
  const folders = (await listEntries(parent)).filter((entry) => entry.isDirectory());
  return folders.map(({ name }) => join(parent, name));
}

async function* linksIn(folder: string): AsyncGenerator<string> {
  for (const entry of await listEntries(folder)) {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) yield await readlink(path).catch(orIfGone(''));
    else if (entry.isDirectory() && !NOT_SEARCHED.includes(entry.name)) yield* linksIn(path);
  }
}

async function unusedIn(folder: string, { environments }: Fleet, before: number): Promise<Cache[]> {
  async function idle(kind: Cache['kind'], paths: string[]): Promise<Cache[]> {
    const times = await Promise.all(paths.map((path) => stat(path).catch(orIfGone(undefined))));
    return paths.filter((_, index) => (times[index]?.mtimeMs ?? Infinity) < before).map((path) => ({ kind, path }));
  }
  const all = (await foldersIn(folder)).filter((path) => /^\w/.test(basename(path)) || LEFTOVER.test(basename(path)));
  const clones = await idle(
    'clone',
    all.filter((path) => !environments.has(basename(path))),
  );
  const wanted = new Set([...environments.values()].map(({ repo }) => mirrorFolder(folder, repo)));
  const mirrors = await idle(
    'mirror',
    (await foldersIn(join(folder, MIRRORS))).filter((path) => !wanted.has(path) && !path.endsWith('.lock')),
  );
  const providers = await idle('provider', await foldersIn(join(folder, PROVIDER_POOL)));
  const schemas = await idle('schema', await foldersIn(join(folder, SCHEMA_CACHE)));
  const linked = new Set<string>();
  for (const kept of providers.length ? all.filter((clone) => !clones.some(({ path }) => path === clone)) : []) {
    for await (const target of linksIn(kept)) linked.add(basename(target));
  }
  return [...clones, ...mirrors, ...providers.filter(({ path }) => !linked.has(basename(path))), ...schemas];
}

/** Returns false if the cache is in use. The folder is renamed first, so that nobody finds half of it. */
async function discard({ kind, path }: Cache): Promise<boolean> {
  const release = await tryLock(kind === 'clone' ? join(path, 'worker') : path).catch(orIfGone(undefined));
  if (!release) return false;
  const moved = join(dirname(path), `.removed-${randomUUID()}`);
  await rename(path, moved).catch(orIfGone(undefined)).finally(release);
  await rm(moved, { recursive: true, force: true });
  return true;
}

/** Removes from this machine what no environment of the configuration uses, and nothing has touched for a while. */
export async function pruneCaches(
  config: Fleet & { dataFolder: string; retention: RetentionPeriods },
  { dryRun = false, now = Date.now() } = {},
): Promise<Cache[]> {
  const removed: Cache[] = [];
  for (const folder of CACHE_FOLDERS) {
    for (const cache of await unusedIn(join(config.dataFolder, folder), config, now - config.retention.caches)) {
      if (dryRun || (await discard(cache))) removed.push(cache);
    }
  }
  return removed;
}
