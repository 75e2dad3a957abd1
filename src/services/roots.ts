import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { readConfigText } from '../config/load.js';
import type { Config } from '../config/schema.js';
import { openStore } from '../config/store.js';
import { WrittenConfig } from '../config/written-config.js';
import { messageOf } from '../domain/errors.js';
import { groupBy, unique } from '../domain/lists.js';
import { MINUTE } from '../domain/time.js';
import { withLock } from '../infra/files/locks.js';
import { ensureDataFolder } from '../infra/files/paths.js';
import type { RootList } from '../infra/store/document-types.js';
import { rootListKey, rootsIn, type RootLists } from '../infra/store/root-lists.js';
import { engineNamed, loadAllEngines } from '../modules/engines/index.js';
import type { DiscoveredRoot } from '../ports/engine.js';
import type { Environment, Glob, RootsOf } from '../ports/environment.js';
import { openCheckout } from './check/work-folder.js';

const SEARCH_TIMEOUT = 10 * MINUTE;

/** Every engine's roots. `files` are relative to `top`. */
export async function findAllRoots(top: string, files: string[]): Promise<DiscoveredRoot[]> {
  const engines = await loadAllEngines();
  const found = (await Promise.all(engines.map((engine) => engine.findRoots(top, files)))).flat();
  const covered = new Set(found.flatMap(({ covers = [] }) => covers));
  return found.filter(({ directory, covers }) => covers !== undefined || !covered.has(directory));
}

/** The roots that an engine can plan, as the store keeps them. */
function toRootList(engine: string, found: DiscoveredRoot[]): Omit<RootList, 'commit'> {
  const family = (id: string): string => engineNamed(id).sharesRootsWith ?? id;
  const roots = found.filter((root) => family(root.engine) === family(engine));
  return {
    directories: unique(roots.flatMap(({ directory, isGroup }) => (isGroup ? [] : directory))).sort(),
    details: roots
      .filter((root) => root.shortPath ?? root.variant ?? root.doubt ?? Object.keys(root.selection ?? {}).length)
      .map(({ directory, shortPath, variant, selection, doubt, isGroup }) => ({
        directory,
        shortPath,
        variant,
        selection,
        doubt,
        isGroup,
      })),
  };
}

export function listRootsFor(engine: string, found: DiscoveredRoot[]): ReturnType<RootsOf> {
  return rootsIn(toRootList(engine, found));
}

export interface RootSearch {
  lists: RootLists;
  dataFolder: string;
  parentEnv: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

async function refresh(source: Environment, { lists, dataFolder, parentEnv, signal: stop }: RootSearch): Promise<void> {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(SEARCH_TIMEOUT)]);
  const work = join(dataFolder, 'work');
  const folder = join(work, '.roots', basename(rootListKey(source), '.json'));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await withLock(join(folder, 'search'), signal, async () => {
    const checkout = openCheckout(source, join(folder, 'checkout'), parentEnv, signal, work);
    const head = await checkout.fetchHead();
    // A damaged list is made again.
    const known = await lists.read(source).catch(() => undefined);
    if (known?.commit === head.commit && known.details) return;
    await checkout.switchTo(head);
    const roots = await findAllRoots(checkout.folder, await checkout.files());
    await lists.save(source, { commit: head.commit, ...toRootList(source.engine, roots) });
  });
}

/** Saves the roots of each default branch that has moved. Returns the problems. A list that had one stays as it was. */
export async function refreshRoots(globs: Glob[], search: RootSearch): Promise<string[]> {
  const sources = [...groupBy(globs, ({ source }) => rootListKey(source)).values()].flatMap(
    ([first]) => first?.source ?? [],
  );
  const problems = sources.map((source) =>
    refresh(source, search).then(
      () => [],
      (error: unknown) => [
        `${source.directory} keeps the roots that it had, since no new list could be made: ${messageOf(error)}`,
      ],
    ),
  );
  return (await Promise.all(problems)).flat();
}

/** For a command that reads the repository anyway, and may run where no worker has. */
export async function loadExpanded(
  file: string,
  signal: AbortSignal,
): Promise<{ config: Config; unreadable: string[] }> {
  const written = new WrittenConfig(await readConfigText(file), file);
  const { globs, dataFolder, store } = written.resolve();
  if (globs.length) await ensureDataFolder(dataFolder);
  const lists = openStore({ store }).roots;
  const unreadable = await refreshRoots(globs, { lists, dataFolder, parentEnv: process.env, signal });
  return { config: written.resolve((await lists.of(globs)).rootsOf), unreadable };
}
