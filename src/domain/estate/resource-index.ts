import type { Report } from '../findings/report.js';
import { byText, unique } from '../lists.js';
import type { KeyedHash } from '../secrets/redactor.js';
import type { StateAddress } from './facts.js';
import type { NamedResource } from './tracked.js';

/** A resource's `LiveNames` as keyed hashes, since a name can hold a secret. `address` and `id` are redacted. */
interface IndexEntry {
  address: string;
  id: string;
  claim: string;
  keys: string[];
  mentions: string[];
}

/** Part of an index's fingerprint. Raise it when an index gains keys, so that every index is rebuilt. */
export const INDEX_VERSION = 3;

/** The live resources in one environment's state. */
export interface ResourceIndex {
  environment: string;
  /** Identifies the code and the state that the index was made from. */
  fingerprint: string;
  version: number;
  /** The check could not expand all of the code, so the environment may have more resources than these. */
  isPartial?: true;
  feeds: string[];
  entries: IndexEntry[];
  /** The hashed keys of the undeclared members that the environment's last check reported. */
  undeclared: string[];
}

export interface IndexWriter {
  keyedHash: KeyedHash;
  address: (address: string) => string;
  text: (text: string) => string;
  /** The keys of the members that a resource manages, as other environments look them up. */
  membersOf?: (resource: NamedResource) => string[];
}

export function indexOf(
  heading: Pick<ResourceIndex, 'environment' | 'fingerprint' | 'isPartial'>,
  resources: NamedResource[],
  { keyedHash, address, text, membersOf }: IndexWriter,
): ResourceIndex {
  const inState = resources.filter(({ importing }) => !importing);
  const entries = inState.map(({ names, ...resource }) => ({
    address: address(resource.address),
    id: text(names.id),
    claim: keyedHash(names.claim),
    keys: unique([
      ...names.keys,
      ...(names.planned ?? []),
      ...(names.listed ?? []),
      ...(membersOf?.({ ...resource, names }) ?? []),
    ]).map(keyedHash),
    mentions: names.mentions.map(keyedHash),
  }));
  return {
    ...heading,
    version: INDEX_VERSION,
    feeds: unique(inState.flatMap(({ names }) => names.feeds)).sort(),
    entries,
    undeclared: [],
  };
}

type Table = 'claim' | 'keys' | 'mentions' | 'undeclared';

interface Row {
  index: ResourceIndex;
  address: string;
}

/** Every environment's hashed names in one table of each kind. Rows are only ever added. */
class Tables {
  readonly entered = new Set<ResourceIndex>();
  readonly rows: Record<Table, Map<string, Row[]>> = {
    claim: new Map(),
    keys: new Map(),
    mentions: new Map(),
    undeclared: new Map(),
  };

  enter(index: ResourceIndex): void {
    if (this.entered.has(index)) return;
    this.entered.add(index);
    for (const { address, claim, keys, mentions } of index.entries) {
      const row = { index, address };
      this.add('claim', [claim], row);
      this.add('keys', keys, row);
      this.add('mentions', mentions, row);
    }
    this.add('undeclared', index.undeclared, { index, address: '' });
  }

  private add(table: Table, hashes: string[], row: Row): void {
    for (const hashed of hashes) {
      const rows = this.rows[table].get(hashed);
      if (rows) rows.push(row);
      else this.rows[table].set(hashed, [row]);
    }
  }
}

/**
 * One version of each environment's index. It never changes, and a lookup in it takes no longer in a larger fleet. It
 * shares its tables with the `earlier` set, until half of what they hold is out of date.
 */
export class IndexSet {
  readonly byEnvironment: ReadonlyMap<string, ResourceIndex>;
  private readonly tables: Tables;
  private isEntered = false;

  constructor(indexes: ResourceIndex[], earlier?: IndexSet) {
    this.byEnvironment = new Map(indexes.map((index) => [index.environment, index]));
    this.tables = earlier && earlier.tables.entered.size <= 2 * indexes.length ? earlier.tables : new Tables();
  }

  find(table: Table, hashed: string): StateAddress[] {
    if (!this.isEntered) for (const index of this.byEnvironment.values()) this.tables.enter(index);
    this.isEntered = true;
    return (this.tables.rows[table].get(hashed) ?? [])
      .filter(({ index }) => this.byEnvironment.get(index.environment) === index)
      .map(({ index, address }) => ({ environment: index.environment, address }))
      .sort(byText(({ environment }) => environment));
  }
}

/** Finds which environments' states have a live resource. */
export class Fleet {
  private readonly stored: IndexSet;

  /** `own` is one environment whose stored index does not count, and what counts in its place. */
  constructor(
    indexes: IndexSet | ResourceIndex[],
    private readonly keyedHash: KeyedHash,
    private readonly own?: { environment: string; indexes?: IndexSet },
  ) {
    this.stored = indexes instanceof IndexSet ? indexes : new IndexSet(indexes);
  }

  /** The stored fleet, less one environment. */
  without(environment: string): Fleet {
    return new Fleet(this.stored, this.keyedHash, { environment });
  }

  /** The stored fleet, with a newer index for one environment. */
  with(index: ResourceIndex): Fleet {
    return new Fleet(this.stored, this.keyedHash, { environment: index.environment, indexes: new IndexSet([index]) });
  }

  managersOf(key: string): StateAddress[] {
    return this.find('keys', this.keyedHash(key));
  }

  claimantsOf(claim: string): StateAddress[] {
    return this.find('claim', this.keyedHash(claim));
  }

  environmentsConcernedBy(targets: string[]): string[] {
    const owners = targets.flatMap((target) => this.find('mentions', this.keyedHash(target)));
    return unique(owners.map(({ environment }) => environment));
  }

  /** The environments that report as undeclared something which this index has. */
  environmentsReporting({ entries }: ResourceIndex): string[] {
    const reporting = entries.flatMap(({ keys }) => keys.flatMap((key) => this.find('undeclared', key)));
    return unique(reporting.map(({ environment }) => environment));
  }

  claimedTwice(own: ResourceIndex): NonNullable<Report['claimedTwice']> {
    const others = this.without(own.environment);
    return own.entries
      .map(({ address, id, claim }) => ({ address, id, alsoIn: others.find('claim', claim) }))
      .filter(({ alsoIn }) => alsoIn.length);
  }

  private find(table: Table, hashed: string): StateAddress[] {
    const { own, stored } = this;
    const others = stored.find(table, hashed).filter(({ environment }) => environment !== own?.environment);
    return [...(own?.indexes?.find(table, hashed) ?? []), ...others];
  }
}
