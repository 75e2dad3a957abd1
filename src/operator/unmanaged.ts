// What exists in the environments' scopes and is in no state. It reads only the store, so it needs no cloud's credentials.
import pLimit from 'p-limit';
import type { Config } from '../config/schema.js';
import { INDEX_VERSION, type ResourceIndex } from '../domain/estate/resource-index.js';
import type { StoredListing } from '../domain/estate/scope-listing.js';
import {
  keysInStates,
  shareOf,
  sortListed,
  unseenPlaces,
  type Knowledge,
  type Sorted,
  type Taken,
} from '../domain/estate/under-code.js';
import { groupBy, unique } from '../domain/lists.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import { listSome } from '../domain/text.js';
import { DAY, earliest, later, type Instant } from '../domain/time.js';
import { describePlaces, hasPlaces } from '../domain/watch/scope.js';
import { skipUnreadable, UnreadableDocument } from '../infra/store/parse.js';
import type { Store } from '../infra/store/store.js';
import type { Environment } from '../ports/environment.js';

const PARALLEL_READS = 16;
/** A state that was last read this long before a listing may have gained resources unseen. */
const STATE_STALE_AFTER = DAY;

export interface ScopeView extends Sorted {
  environment: string;
  /** When the oldest of its listings began. Null if it has none. */
  listedAt: Instant | null;
  /** Whether every place of its scope was listed in full. */
  isListed: boolean;
  /** When the least recently read of the states in the same accounts was read. */
  statesAt: Instant | null;
  /** The percentage of the listed resources that some state has. Null if `isListed` is false, or nothing was listed. */
  share: number | null;
  sources: { place: string; source: string }[];
  /** What was not checked, and which states may hold more than is known. The answer is complete only without any. */
  problems: string[];
  /** What the inventories never show. */
  notes: string[];
}

export interface UnmanagedView {
  environments: ScopeView[];
  /** The environments whose `scope` names no place. */
  withoutScope: string[];
}

/** How far one environment's index can be trusted. */
interface StateStanding {
  name: string;
  /** The accounts and subscriptions that it is in. Undefined if they are not known. */
  accounts?: string[];
  readAt?: Instant | null;
  /** It follows "the state of NAME, which". */
  doubt?: string;
}

const accountOf = (feed: string): string => feed.split('.').slice(0, 2).join('.');

async function standingOf(
  store: Store,
  name: string,
  index: ResourceIndex | undefined,
): Promise<StateStanding | undefined> {
  const state = await store.checkpoints.read(name).catch((error: unknown) => {
    skipUnreadable(error);
    return null;
  });
  const accounts = index && unique(index.feeds.map(accountOf));
  const known = { name, accounts: accounts?.length ? accounts : undefined, readAt: state?.lastComparedAt };
  if (state === null) return { ...known, doubt: 'has a record that cannot be read' };
  if (!state?.lastComparedAt) return { ...known, doubt: 'has never been read by a check' };
  if (!index) {
    // A root that uses no cloud keeps no index.
    const checkId = state.lastComparedId ?? state.lastCheck?.id ?? '';
    const report = await store.findReport({ environment: name, checkId }).catch(skipUnreadable);
    const usesNoCloud = report?.identities?.length === 0 && !report.identityWaiver;
    return usesNoCloud ? undefined : { ...known, doubt: 'has no list of its resources that can be read' };
  }
  if (state.lastCheck?.verdict === 'unknown') return { ...known, doubt: 'could not be read by its last check' };
  if (index.version < INDEX_VERSION) return { ...known, doubt: 'was last read by an earlier release' };
  if (index.isPartial) return { ...known, doubt: 'has modules that its check could not expand' };
  return known;
}

async function readTaken(
  store: Store,
  config: Config,
  keyedHash: KeyedHash,
): Promise<Pick<Knowledge, 'taken' | 'justMade'>> {
  const taken = new Map<string, Taken>();
  const feeds = await store.estate.feeds();
  for (const { key, environment, announced, ended } of feeds.flatMap(({ creations }) => creations))
    if (announced && !ended && config.environments.has(environment)) taken.set(keyedHash(key), { environment });
  for (const environment of (await store.estate.importers()).filter((name) => config.environments.has(name))) {
    const pending = (await store.estate.pendingImports(environment).catch(skipUnreadable))?.values() ?? [];
    for (const { from, items } of pending) {
      const pickedBy = 'pick' in from ? from.actor : undefined;
      for (const { key, ended } of items) if (!ended) taken.set(keyedHash(key), { environment, pickedBy });
    }
  }
  return { taken, justMade: new Set(feeds.flatMap(({ unindexed }) => Object.keys(unindexed)).map(keyedHash)) };
}

/** One reading of the store. Every state counts, whichever environments are asked about. */
export class Scopes {
  private readonly listings = new Map<string, Promise<StoredListing | undefined>>();

  private constructor(
    private readonly store: Store,
    private readonly config: Config,
    private readonly known: Knowledge,
    private readonly states: StateStanding[],
  ) {}

  static async read(store: Store, config: Config): Promise<Scopes> {
    const names = [...config.environments.keys()];
    const indexes = await store.estate.indexes(names);
    const byName = new Map(indexes.map((index) => [index.environment, index]));
    const inTurn = pLimit(PARALLEL_READS);
    const states = await Promise.all(names.map((name) => inTurn(standingOf, store, name, byName.get(name))));
    const known = { inStates: keysInStates(indexes), ...(await readTaken(store, config, await store.keyedHash())) };
    return new Scopes(
      store,
      config,
      known,
      states.filter((state) => state !== undefined),
    );
  }

  async viewOf(environment: Environment): Promise<ScopeView> {
    const { listings, unlisted } = await this.listingsOf(environment);
    const listedAt = earliest(listings.map((listing) => listing.listedAt)) ?? null;
    const accounts = listings.map(({ feed }) => accountOf(feed));
    const near = this.states.filter((state) => state.accounts?.some((account) => accounts.includes(account)) ?? true);
    const sorted = sortListed(listings, environment.scope, this.known);
    return {
      environment: environment.name,
      listedAt,
      isListed: unlisted.length === 0,
      statesAt: earliest(near.map(({ readAt }) => readAt)) ?? null,
      share: unlisted.length ? null : shareOf(sorted.counts),
      sources: listings.flatMap(({ label, source }) => (source ? { place: label, source } : [])),
      problems: [...unlisted, ...(listedAt ? this.doubts(near, listedAt) : [])],
      notes: unique(listings.flatMap(({ gaps }) => gaps)),
      ...sorted,
    };
  }

  /** `unlisted` says which places the listings do not cover in full. */
  async listingsOf({ name, scope }: Environment): Promise<{ listings: StoredListing[]; unlisted: string[] }> {
    try {
      const own = await this.store.estate.scopeListings(name);
      if (!own) return { listings: [], unlisted: ['Not checked: it has not been listed yet.'] };
      const found = await Promise.all(own.listings.map((listing) => this.listing(listing)));
      const listings = found.filter((listing) => listing !== undefined);
      const reasons = [
        ...own.problems,
        ...(own.places === describePlaces(scope) ? [] : ['its scope has changed since it was listed']),
        ...(listings.length < found.length ? ['its last listing has expired'] : []),
        ...listings.flatMap((listing) => {
          const unseen = unseenPlaces(listing, scope);
          const hidden = unseen.length
            ? [`the identity is not known to be a reader of all of ${listSome(unseen)}`]
            : [];
          const cut = listing.isCut ? [`the listing ended early, after ${listing.resources.length} resources`] : [];
          return [...listing.problems, ...cut, ...hidden].map((problem) => `in ${listing.label}, ${problem}`);
        }),
      ];
      return { listings, unlisted: reasons.map((reason) => `Not checked: ${reason.replace(/\.$/, '')}.`) };
    } catch (error) {
      if (!(error instanceof UnreadableDocument)) throw error;
      return { listings: [], unlisted: [`Not checked: ${error.message}`] };
    }
  }

  private listing(name: string): Promise<StoredListing | undefined> {
    const listing = this.listings.get(name) ?? this.store.estate.listing(name);
    this.listings.set(name, listing);
    return listing;
  }

  private doubts(near: StateStanding[], listedAt: Instant): string[] {
    const doubtOf = ({ doubt, readAt }: StateStanding): string =>
      doubt ??
      (readAt && later(readAt, STATE_STALE_AFTER) < listedAt ? 'was last read more than a day before the listing' : '');
    const byDoubt = [...groupBy(near, doubtOf)].filter(([doubt]) => doubt);
    const isAnyRootMissing = this.config.globs.some(({ isExpanded, problems }) => !isExpanded || problems.length > 0);
    return [
      ...byDoubt.map(([doubt, states]) => {
        const names = listSome(states.map(({ name }) => name));
        return `Not checked: the state of ${names}, ${states.length > 1 ? 'each of which' : 'which'} ${doubt}. What is listed as in no state may be in it.`;
      }),
      ...(isAnyRootMissing ? ['Not checked: the states of the roots that a glob could not add as environments.'] : []),
    ];
  }
}

export async function readUnmanaged(store: Store, config: Config, names: string[]): Promise<UnmanagedView> {
  const wanted = names.flatMap((name) => config.environments.get(name) ?? []);
  const scoped = wanted.filter(({ scope }) => hasPlaces(scope));
  const scopes = scoped.length ? await Scopes.read(store, config) : undefined;
  const inTurn = pLimit(PARALLEL_READS);
  return {
    environments: scopes
      ? await Promise.all(scoped.map((environment) => inTurn(() => scopes.viewOf(environment))))
      : [],
    withoutScope: wanted.flatMap(({ name, scope }) => (hasPlaces(scope) ? [] : name)),
  };
}
