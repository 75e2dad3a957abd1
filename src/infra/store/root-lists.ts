import { createHash } from 'node:crypto';
import { groupBy, unique } from '../../domain/lists.js';
import type { Environment, Glob, ListedRoot, RootsOf } from '../../ports/environment.js';
import type { RootList } from './document-types.js';
import type { Documents } from './documents.js';
import { skipDamaged } from './parse.js';

export function rootListKey({ engine, repo, branch }: Environment): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([repo, branch]))
    .digest('hex');
  return `roots/${engine}-${digest.slice(0, 20)}.json`;
}

export function rootsIn({ directories, details = [] }: Omit<RootList, 'commit'>): ReturnType<RootsOf> {
  const byDirectory = groupBy(details, ({ directory }) => directory);
  return unique([...directories, ...byDirectory.keys()])
    .sort()
    .flatMap<string | ListedRoot>((directory) => byDirectory.get(directory) ?? directory);
}

export class RootLists {
  private readonly lastRead = new Map<string, ReturnType<RootsOf>>();

  constructor(private readonly documents: Documents) {}

  read(source: Environment): Promise<RootList | undefined> {
    return this.documents.read(rootListKey(source));
  }

  save(source: Environment, list: RootList): Promise<void> {
    return this.documents.write(rootListKey(source), list);
  }

  /** `version` changes whenever the roots of any of these globs do. */
  async of(globs: Glob[]): Promise<{ rootsOf: RootsOf; version: string }> {
    const keys = unique(globs.map(({ source }) => rootListKey(source)));
    const lists = await Promise.all(keys.map((key) => this.rootsAt(key)));
    return { rootsOf: (source) => lists[keys.indexOf(rootListKey(source))], version: JSON.stringify(lists) };
  }

  /** If a list is damaged, a running worker keeps the roots that it last read. Any other process sees the globs unexpanded. */
  private async rootsAt(key: string): Promise<ReturnType<RootsOf>> {
    await this.documents.read<RootList>(key).then((list) => this.lastRead.set(key, list && rootsIn(list)), skipDamaged);
    return this.lastRead.get(key);
  }
}
