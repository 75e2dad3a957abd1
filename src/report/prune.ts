import type { Cache } from '../infra/files/caches.js';
import type { PrunedStore } from '../infra/store/prune.js';
import { groupBy } from '../domain/lists.js';
import { plural } from '../domain/text.js';
import { indent, type Paint } from './style.js';

function amountOf(files: PrunedStore['files']): string {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return `${plural(files.length, 'file')}, ${bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`}`;
}

export function pruneLines(
  { dryRun, files, skipped, caches }: PrunedStore & { dryRun: boolean; caches: Cache[] },
  paint: Paint,
): string[] {
  const verb = dryRun ? 'Would remove' : 'Removed';
  const byFolder = groupBy(files, ({ key }) => /^environments\/[^/]+\/\w+/.exec(key)?.[0] ?? 'prices');
  return [
    files.length
      ? `${verb} from the store: ${amountOf(files)}. --json names each.`
      : 'Nothing in the store has expired.',
    ...indent([...byFolder].map(([folder, own]) => `${folder}: ${amountOf(own)}`)),
    caches.length ? `${verb} from this machine:` : 'No cache on this machine has expired.',
    ...indent(caches.map(({ kind, path }) => `${kind}  ${path}`)),
    ...skipped.map(({ environment, problem }) => paint('red', `Nothing of ${environment} was pruned: ${problem}`)),
  ];
}
