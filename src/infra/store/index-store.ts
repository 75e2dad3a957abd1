import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { IndexSet, type ResourceIndex } from '../../domain/estate/resource-index.js';
import { groupBy } from '../../domain/lists.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { skipUnreadable } from './parse.js';

const PARALLEL_READS = 16;
/** The names of the latest indexes, one on each line. Each is added before its index is written. */
const CHANGES = 'index-changes';
const MOST_CHANGES = 200;
/** Up to this many indexes, a listing costs no more than reading the changes. */
const FEW_INDEXES = 200;
/**
 * A larger folder is listed again after this many milliseconds for each index in it, which keeps that cost the same for
 * each check. That listing finds what was deleted or restored by hand, or written by an earlier release.
 */
const LISTING_LIFE = 5;

/** An index is named `TIME-DIGEST.ENVIRONMENT`, so one listing shows which have changed. */
const NAME = /^\d+-\w+\.\w[\w.-]*$/;
const environmentOf = (name: string): string => name.slice(name.indexOf('.') + 1);
const changesIn = (bytes: Buffer | undefined): string[] =>
  (bytes?.toString() ?? '').split('\n').filter((line) => NAME.test(line));

type Configured = ReadonlyMap<string, unknown>;

/** Each environment's index of its live resources. A version is read once, and every call sees all that was saved before it. */
export class IndexStore {
  /** For each environment, the names of its indexes. The newest is last. */
  private names = new Map<string, string[]>();
  private readonly loaded = new Map<string, { name: string; index: ResourceIndex }>();
  /** The environments whose newest index is not the one that is loaded. */
  private readonly unread = new Set<string>();
  private lastChange: string | undefined;
  private listAgainAt = 0;
  private lastSet: { set: IndexSet; isFor: Configured | undefined } | undefined;
  private lastRefresh: Promise<unknown> = Promise.resolve();
  private nextRefresh: Promise<void> | undefined;
  /** A worker's own checks take turns at the changes, so that only workers can collide there. */
  private readonly announce = pLimit(1);

  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  /** The newest index of each of these environments that has one. */
  async of(environments: Iterable<string>): Promise<ResourceIndex[]> {
    const wanted = new Set(environments);
    await this.load(wanted);
    return this.loadedOf(wanted);
  }

  /** The newest indexes of all the configuration's environments. While none changes, this is the same object. */
  async all(environments: Configured): Promise<IndexSet> {
    await this.load(environments);
    if (this.lastSet?.isFor !== environments)
      this.lastSet = { set: new IndexSet(this.loadedOf(environments.keys()), this.lastSet?.set), isFor: environments };
    return this.lastSet.set;
  }

  async save(index: ResourceIndex): Promise<void> {
    const { environment } = index;
    const digest = createHash('sha256').update(JSON.stringify(index)).digest('hex').slice(0, 16);
    const isReadable = (await this.of([environment])).length > 0;
    const older = this.names.get(environment) ?? [];
    if (isReadable && older.length === 1 && this.loaded.get(environment)?.name.includes(`-${digest}.`)) return;
    // The previous index may be from a worker whose clock is ahead.
    const time = Math.max(Date.now(), ...older.map((name) => parseInt(name) + 1));
    const name = `${time}-${digest}.${environment}`;
    await this.announce(() =>
      this.blobs.update(CHANGES, (saved) => [...changesIn(saved), name].slice(-MOST_CHANGES).join('\n')),
    );
    await this.documents.write(`indexes/${name}`, index);
    for (const old of older) await this.blobs.remove(`indexes/${old}`);
  }

  private loadedOf(environments: Iterable<string>): ResourceIndex[] {
    return [...environments].flatMap((environment) => this.loaded.get(environment)?.index ?? []);
  }

  private async load(wanted: Pick<ReadonlySet<string>, 'has'>): Promise<void> {
    await this.refresh();
    const inTurn = pLimit(PARALLEL_READS);
    const due = [...this.unread].filter((environment) => wanted.has(environment));
    const areRead = await Promise.all(due.map((environment) => inTurn(() => this.read(environment))));
    if (!areRead.includes(false)) return;
    this.listAgainAt = 0;
    await this.load(wanted);
  }

  /**
   * Returns false if the index has been replaced, or is still being written. A damaged index is skipped, since it would
   * otherwise fail every environment's check, and its own environment's next check replaces it.
   */
  private async read(environment: string): Promise<boolean> {
    const name = this.newestOf(environment);
    if (!name || !this.unread.has(environment)) return true;
    try {
      const index = await this.documents.read<ResourceIndex>(`indexes/${name}`);
      if (!index || name !== this.newestOf(environment)) return false;
      if (this.unread.delete(environment)) this.replace(environment, { name, index });
    } catch (error) {
      skipUnreadable(error);
      if (name !== this.newestOf(environment)) return false;
      if (this.unread.has(environment)) this.replace(environment, undefined);
    }
    return true;
  }

  private replace(environment: string, version: { name: string; index: ResourceIndex } | undefined): void {
    if (version) this.loaded.set(environment, version);
    else if (!this.loaded.delete(environment)) return;
    if (this.lastSet) this.lastSet.isFor = undefined;
  }

  private newestOf(environment: string): string | undefined {
    return this.names.get(environment)?.at(-1);
  }

  /** Those who ask while the names are being read share the next reading, which starts after they asked. */
  private refresh(): Promise<void> {
    this.nextRefresh ??= this.lastRefresh.then(() => {
      this.nextRefresh = undefined;
      return this.readNames();
    });
    this.lastRefresh = this.nextRefresh.catch(() => undefined);
    return this.nextRefresh;
  }

  private async readNames(): Promise<void> {
    const changes = this.names.size > FEW_INDEXES ? changesIn(await this.blobs.read(CHANGES)) : undefined;
    const hasNoGap = this.lastChange === undefined ? changes?.length === 0 : changes?.includes(this.lastChange);
    if (changes && hasNoGap && performance.now() < this.listAgainAt) {
      for (const name of changes) {
        const environment = environmentOf(name);
        if (name <= (this.newestOf(environment) ?? '')) continue;
        this.names.set(environment, [name]);
        this.note(environment);
      }
    } else {
      const known = this.names;
      this.names = groupBy(await this.blobs.list('indexes'), environmentOf);
      this.listAgainAt = changes ? performance.now() + this.names.size * LISTING_LIFE : 0;
      for (const environment of new Set([...known.keys(), ...this.names.keys()])) this.note(environment);
    }
    this.lastChange = changes?.at(-1);
  }

  private note(environment: string): void {
    const name = this.newestOf(environment);
    if (!name) this.replace(environment, undefined);
    if (name === this.loaded.get(environment)?.name) this.unread.delete(environment);
    else this.unread.add(environment);
  }
}
