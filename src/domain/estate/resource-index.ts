import type { Report } from '../findings/report.js';
import { groupBy, unique } from '../lists.js';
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

type Lookups = Record<'claim' | 'keys' | 'mentions', Map<string, { entry: IndexEntry }[]>>;

/** An index is read from the store once for each version, so its tables are built once too. */
const built = new WeakMap<ResourceIndex, Lookups>();

function lookupTables(index: ResourceIndex): Lookups {
  const table = (name: keyof Lookups): Lookups['claim'] =>
    groupBy(
      index.entries.flatMap((entry) => [entry[name]].flat().map((hashed) => ({ hashed, entry }))),
      ({ hashed }) => hashed,
    );
  const lookups = built.get(index) ?? { claim: table('claim'), keys: table('keys'), mentions: table('mentions') };
  built.set(index, lookups);
  return lookups;
}

/** Finds which environments' states have a live resource. */
export class Fleet {
  constructor(
    readonly indexes: ResourceIndex[],
    private readonly keyedHash: KeyedHash,
  ) {}

  without(environment: string): Fleet {
    return new Fleet(
      this.indexes.filter((index) => index.environment !== environment),
      this.keyedHash,
    );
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
  environmentsReporting(index: ResourceIndex): string[] {
    const reporting = this.indexes.filter(({ undeclared }) =>
      undeclared.some((key) => lookupTables(index).keys.has(key)),
    );
    return reporting.map(({ environment }) => environment);
  }

  claimedTwice(own: ResourceIndex): NonNullable<Report['claimedTwice']> {
    const others = this.without(own.environment);
    return own.entries
      .map(({ address, id, claim }) => ({ address, id, alsoIn: others.find('claim', claim) }))
      .filter(({ alsoIn }) => alsoIn.length);
  }

  private find(table: keyof Lookups, hashed: string): StateAddress[] {
    return this.indexes.flatMap((index) =>
      (lookupTables(index)[table].get(hashed) ?? []).map(({ entry }) => ({
        environment: index.environment,
        address: entry.address,
      })),
    );
  }
}
