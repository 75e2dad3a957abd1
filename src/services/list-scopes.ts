// Reads the clouds' inventories on a worker, which has the credentials, and leaves them in the store for any reader.
import { messageOf } from '../domain/errors.js';
import type { ResourceIndex } from '../domain/estate/resource-index.js';
import { toStored, type PlaceInventory, type PlaceListing } from '../domain/estate/scope-listing.js';
import { Redactor, type KeyedHash } from '../domain/secrets/redactor.js';
import { instant } from '../domain/time.js';
import { describePlaces, hasPlaces } from '../domain/watch/scope.js';
import type { Environment } from '../ports/environment.js';
import type { Dependencies } from './dependencies.js';
import type { Job } from './job.js';

/** For one region or subscription. A longer listing is cut, and counts as not checked. */
const MOST_LISTED = 100_000;

type Needs = Pick<Dependencies, 'config' | 'store' | 'cloudsOf' | 'parentEnv'>;

class Round {
  private readonly done = new Set<string>();

  constructor(
    private readonly needs: Needs,
    private readonly indexes: ResourceIndex[],
    private readonly keyedHash: KeyedHash,
    private readonly job: Job,
  ) {}

  async listScope(environment: Environment): Promise<void> {
    const { store, cloudsOf, parentEnv } = this.needs;
    const { name, scope } = environment;
    const listedAt = instant(Date.now());
    const feeds = this.indexes.find((index) => index.environment === name)?.feeds ?? [];
    const listings: string[] = [];
    const problems: string[] = [];
    for (const cloud of cloudsOf(environment, parentEnv)) {
      const inventories = await cloud.inventoriesOf(scope, feeds, this.job.signal).catch((error: unknown) => {
        problems.push(this.explain(error));
        return [];
      });
      for (const inventory of inventories) listings.push(await this.listOnce(inventory));
    }
    await store.estate.saveScopeListings(name, { listedAt, places: describePlaces(scope), listings, problems });
  }

  /** Environments that read one place as one identity share its listing. */
  private async listOnce(inventory: PlaceInventory): Promise<string> {
    const { label, feed, scopeList, reader } = inventory;
    const name = `${feed}.${this.keyedHash(`${label} ${reader}`)}`;
    if (this.done.has(name)) return name;
    this.done.add(name);
    this.job.progress(`listing ${label}`);
    const listedAt = instant(Date.now());
    const listing = await inventory.list(MOST_LISTED, this.job.signal).catch((error: unknown): PlaceListing => ({
      source: '',
      resources: [],
      gaps: [],
      isCut: false,
      problems: [this.explain(error)],
    }));
    const resources = toStored(listing.resources, this.indexes, this.keyedHash);
    await this.needs.store.estate.saveListing(name, { ...listing, label, feed, scopeList, listedAt, resources });
    return name;
  }

  private explain(error: unknown): string {
    this.job.signal.throwIfAborted();
    return new Redactor([]).text(messageOf(error));
  }
}

export async function listScopes(needs: Needs, names: string[], job: Job): Promise<void> {
  const { store } = needs;
  const { environments } = await needs.config();
  const round = new Round(needs, await store.estate.indexes(environments.keys()), await store.keyedHash(), job);
  for (const environment of names.flatMap((name) => environments.get(name) ?? []))
    if (hasPlaces(environment.scope)) await round.listScope(environment);
}
