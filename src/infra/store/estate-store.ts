import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { CLOCK_MARGIN } from '../../domain/attribution/attribute.js';
import type { ResourceIndex } from '../../domain/estate/resource-index.js';
import type { PendingImports } from '../../domain/fixes/imports.js';
import type { PriceCache } from '../../domain/price/price-list.js';
import { instant } from '../../domain/time.js';
import { newFeed, type Feed } from '../../domain/watch/feed.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { skipUnreadable, UnreadableDocument } from './parse.js';

const PARALLEL_READS = 16;

/** An index is named `TIME-DIGEST.ENVIRONMENT`, so one listing shows which have changed. */
const environmentOf = (name: string): string => name.slice(name.indexOf('.') + 1);

const feedFile = (key: string, queue: string | undefined): string =>
  `feeds/${key}${queue ? `.on-${Buffer.from(queue).toString('hex')}` : ''}.json`;

const keyOfFeed = (name: string): string => name.replace(/(?:\.on-\w+)?\.json$/, '');

/** What the store knows across environments: their resources, what one leaves to another, the logs' cursors and prices. */
export class EstateStore {
  readonly prices: PriceCache = {
    read: (key) => this.documents.read(`prices/${key}.json`),
    write: (key, document) => this.documents.write(`prices/${key}.json`, document),
  };

  private readonly loaded = new Map<string, { name: string; index: ResourceIndex }>();

  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  /** The newest index of each of these environments that has one. */
  async indexes(environments: Iterable<string>): Promise<ResourceIndex[]> {
    const wanted = new Set(environments);
    const newest = new Map((await this.blobs.list('indexes')).map((name) => [environmentOf(name), name]));
    const named = [...newest].filter(([environment]) => wanted.has(environment));
    const inTurn = pLimit(PARALLEL_READS);
    const changed = named.filter(([environment, name]) => this.loaded.get(environment)?.name !== name);
    const areRead = await Promise.all(changed.map(([environment, name]) => inTurn(() => this.load(environment, name))));
    // An index was replaced after the listing, so list them again.
    if (areRead.includes(false)) return this.indexes(wanted);
    return named.flatMap(([environment]) => this.loaded.get(environment)?.index ?? []);
  }

  async saveIndex(index: ResourceIndex): Promise<void> {
    const digest = createHash('sha256').update(JSON.stringify(index)).digest('hex').slice(0, 16);
    const older = (await this.blobs.list('indexes')).filter((name) => environmentOf(name) === index.environment);
    const isSame = older.length === 1 && older[0]?.includes(`-${digest}.`);
    if (isSame && (await this.indexes([index.environment])).length) return;
    // The previous index may be from a worker whose clock is ahead.
    const time = Math.max(Date.now(), ...older.map((name) => parseInt(name) + 1));
    await this.documents.write(`indexes/${time}-${digest}.${index.environment}`, index);
    for (const name of older) await this.blobs.remove(`indexes/${name}`);
  }

  feed(key: string, queue?: string): Promise<Feed | undefined> {
    return this.documents.read(feedFile(key, queue));
  }

  /** Leaves out the feeds that cannot be read. Use `feedsOn` where a verdict depends on the result. */
  async feeds(isWanted: (key: string) => boolean = () => true): Promise<Feed[]> {
    const names = (await this.blobs.list('feeds')).filter((name) => isWanted(keyOfFeed(name)));
    const read = (name: string): Promise<Feed | undefined> =>
      this.documents.read<Feed>(`feeds/${name}`).catch(skipUnreadable);
    return (await Promise.all(names.map(read))).filter((feed) => feed !== undefined);
  }

  /** Every feed of one task queue. A feed that cannot be read is an error if `isNeeded`, and is left out otherwise. */
  async feedsOn(queue: string | undefined, isNeeded: (key: string) => Promise<boolean>): Promise<Feed[]> {
    const names = (await this.blobs.list('feeds')).filter(
      (name) => feedFile(keyOfFeed(name), queue) === `feeds/${name}`,
    );
    const read = (key: string): Promise<Feed | undefined> =>
      this.feed(key, queue).catch(async (error: unknown) => {
        if (!(error instanceof UnreadableDocument) || (await isNeeded(key))) throw error;
        return undefined;
      });
    return (await Promise.all(names.map(keyOfFeed).map(read))).filter((feed) => feed !== undefined);
  }

  /**
   * Changes a feed in place, and returns it. `change` may run again, if another worker wrote meanwhile. A change that
   * puts the cursor back is dropped: a poll that Temporal has given up on may still be running.
   */
  async updateFeed(key: string, queue: string | undefined, change: (feed: Feed) => void): Promise<Feed> {
    const soon = instant(Date.now() + CLOCK_MARGIN);
    let result = newFeed(key);
    await this.documents.update<Feed>(feedFile(key, queue), (saved) => {
      result = saved ?? { ...newFeed(key), queue };
      const changed = structuredClone(result);
      change(changed);
      const savedUntil = saved?.readUntil ?? '';
      if (savedUntil > (changed.readUntil ?? '') && savedUntil < soon) return undefined;
      result = changed;
      return JSON.stringify(changed) === JSON.stringify(saved) ? undefined : changed;
    });
    return result;
  }

  /** What adoptions have left for an environment to import, by store key. The store's folder for them is `bequests/`. */
  async pendingImports(importer: string): Promise<Map<string, PendingImports>> {
    const found = new Map<string, PendingImports>();
    for (const name of await this.blobs.list(`bequests/${importer}`)) {
      const pending = await this.documents.read<PendingImports>(`bequests/${importer}/${name}`);
      if (pending) found.set(`bequests/${importer}/${name}`, pending);
    }
    return found;
  }

  async savePendingImports(importer: string, pending: PendingImports): Promise<string> {
    const key = `bequests/${importer}/${pending.from.case}.json`;
    await this.documents.write(key, pending);
    return key;
  }

  /** Writes only how each import ended, since the adopting environment may have rewritten or withdrawn the list meanwhile. */
  endPendingImports(key: string, { items }: PendingImports): Promise<void> {
    const endings = new Map(items.map((item) => [item.key, item.ended]));
    return this.documents.update<PendingImports>(
      key,
      (saved) =>
        saved && {
          ...saved,
          items: saved.items.map((pendingImport) => ({
            ...pendingImport,
            ended: pendingImport.ended ?? endings.get(pendingImport.key),
          })),
        },
    );
  }

  removePendingImports(key: string): Promise<void> {
    return this.blobs.remove(key);
  }

  /**
   * Returns false if the index has gone. A damaged index is skipped, since it would otherwise fail every environment's
   * check, and its own environment's next check replaces it.
   */
  private async load(environment: string, name: string): Promise<boolean> {
    try {
      const index = await this.documents.read<ResourceIndex>(`indexes/${name}`);
      if (index) this.loaded.set(environment, { name, index });
      return index !== undefined;
    } catch (error) {
      skipUnreadable(error);
      this.loaded.delete(environment);
      return true;
    }
  }
}
