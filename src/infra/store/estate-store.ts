import { CLOCK_MARGIN } from '../../domain/attribution/attribute.js';
import type { IndexSet, ResourceIndex } from '../../domain/estate/resource-index.js';
import type { ScopeListings, StoredListing } from '../../domain/estate/scope-listing.js';
import type { PendingImports } from '../../domain/fixes/imports.js';
import type { PriceCache } from '../../domain/price/price-list.js';
import { instant } from '../../domain/time.js';
import { newFeed, type Feed } from '../../domain/watch/feed.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { IndexStore } from './index-store.js';
import { skipUnreadable } from './parse.js';

const feedFile = (key: string, queue: string | undefined): string =>
  `feeds/${key}${queue ? `.on-${Buffer.from(queue).toString('hex')}` : ''}.json`;

const keyOfFeed = (name: string): string => name.replace(/(?:\.on-\w+)?\.json$/, '');

/** What the store knows across environments: their resources, what one leaves to another, the logs' cursors and prices. */
export class EstateStore {
  readonly prices: PriceCache = {
    read: (key) => this.documents.read(`prices/${key}.json`),
    write: (key, document) => this.documents.write(`prices/${key}.json`, document),
  };

  private readonly indexStore: IndexStore;

  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {
    this.indexStore = new IndexStore(blobs, documents);
  }

  /** The newest index of each of these environments that has one. */
  indexes(environments: Iterable<string>): Promise<ResourceIndex[]> {
    return this.indexStore.of(environments);
  }

  /** The newest index of every configured environment, at a cost that depends only on how many have changed. */
  allIndexes(environments: ReadonlyMap<string, unknown>): Promise<IndexSet> {
    return this.indexStore.all(environments);
  }

  saveIndex(index: ResourceIndex): Promise<void> {
    return this.indexStore.save(index);
  }

  feed(key: string, queue?: string): Promise<Feed | undefined> {
    return this.documents.read(feedFile(key, queue));
  }

  /** Leaves out the feeds that cannot be read. Use `feed` where a verdict depends on the result. */
  async feeds(isWanted: (key: string) => boolean = () => true): Promise<Feed[]> {
    const names = (await this.blobs.list('feeds')).filter((name) => isWanted(keyOfFeed(name)));
    const read = (name: string): Promise<Feed | undefined> =>
      this.documents.read<Feed>(`feeds/${name}`).catch(skipUnreadable);
    return (await Promise.all(names.map(read))).filter((feed) => feed !== undefined);
  }

  /** The keys of one task queue's feeds. */
  async feedKeys(queue: string | undefined): Promise<string[]> {
    const names = await this.blobs.list('feeds');
    return names.filter((name) => feedFile(keyOfFeed(name), queue) === `feeds/${name}`).map(keyOfFeed);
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

  scopeListings(environment: string): Promise<ScopeListings | undefined> {
    return this.documents.read(`environments/${environment}/listings.json`);
  }

  saveScopeListings(environment: string, listings: ScopeListings): Promise<void> {
    return this.documents.write(`environments/${environment}/listings.json`, listings);
  }

  listing(name: string): Promise<StoredListing | undefined> {
    return this.documents.read(`inventories/${name}.json`);
  }

  saveListing(name: string, listing: StoredListing): Promise<void> {
    return this.documents.write(`inventories/${name}.json`, listing);
  }

  /** The environments for which anything has been left or picked to import. */
  importers(): Promise<string[]> {
    return this.blobs.list('bequests');
  }

  /** What adoptions and picks have left for an environment to import, by store key. The store's folder for them is `bequests/`. */
  async pendingImports(importer: string): Promise<Map<string, PendingImports>> {
    const found = new Map<string, PendingImports>();
    for (const name of await this.blobs.list(`bequests/${importer}`)) {
      const pending = await this.documents.read<PendingImports>(`bequests/${importer}/${name}`);
      if (pending) found.set(`bequests/${importer}/${name}`, pending);
    }
    return found;
  }

  async savePendingImports(importer: string, pending: PendingImports): Promise<string> {
    const key = `bequests/${importer}/${'pick' in pending.from ? pending.from.pick : pending.from.case}.json`;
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
}
