// What a cloud's own inventory lists, and the form in which the store keeps that.
import { SENSITIVE } from '../secrets/masks.js';
import { Redactor, type KeyedHash } from '../secrets/redactor.js';
import type { Instant } from '../time.js';
import type { NewResource } from '../watch/scope.js';
import type { ResourceIndex } from './resource-index.js';

/** Why a resource that no state has is not called unmanaged. */
export interface SetApart {
  as: 'made-by-cloud' | 'deleted' | 'part' | 'new' | 'not-checked';
  why: string;
}

/** One entry of an inventory. Not redacted. It has no tags, because a tag may hold a secret. */
export interface Inventoried extends Pick<NewResource, 'id' | 'key' | 'type' | 'name' | 'place'> {
  /** Other keys under which a state's index may have it. */
  aliases?: string[];
  /** The key of the resource that it comes and goes with, as a root volume does with its instance. */
  partOf?: string;
  /** What it is part of is a family, which is listed only through its revisions. */
  isRevision?: true;
  /** The keys of the resources whose names its id repeats. */
  inside?: string[];
  /** How the audit log's watch names it among a write's targets. */
  target: string;
  apart?: SetApart;
  /** What a person should know before they pick it. */
  note?: string;
}

interface Listed<Resource> {
  /** The inventory that was read, such as "Resource Explorer". */
  source: string;
  resources: Resource[];
  /** What this inventory never shows, as sentences. */
  gaps: string[];
  /** Why it may lack what it would normally show. */
  problems: string[];
  /** It has more than was read. */
  isCut: boolean;
  /** If the identity can read only some of the places in it: those, in lower case. */
  onlyPlaces?: string[];
}

export type PlaceListing = Listed<Inventoried>;

/** The inventory of one account and region, or of one subscription. */
export interface PlaceInventory {
  /** As a person would say it, such as "eu-west-1 of account 123456789012". */
  label: string;
  /** The audit log of the same place. */
  feed: string;
  /** The list of `scope` that selects from it. */
  scopeList: string;
  /** Who reads it. Environments share a listing only if this is the same, since a cloud lists what its reader may see. */
  reader: string;
  /** Stops soon after `most` resources, and says so. Throws a `UserError` that says why it could not be read. */
  list(most: number, signal?: AbortSignal): Promise<PlaceListing>;
}

export interface StoredResource extends Pick<
  Inventoried,
  'id' | 'key' | 'type' | 'name' | 'place' | 'apart' | 'note' | 'isRevision'
> {
  /** Its key and its aliases, hashed as an index's keys are. */
  hashes: string[];
  /** Hashed too. */
  partOf?: string;
  target: string;
}

/** One reading of one inventory. A reading that failed has no resources, and says why in `problems`. */
export interface StoredListing extends Listed<StoredResource>, Pick<PlaceInventory, 'label' | 'feed' | 'scopeList'> {
  /** When the reading began. */
  listedAt: Instant;
}

/** Which listings cover one environment's scope. */
export interface ScopeListings {
  listedAt: Instant;
  /** The places that its scope named at the time. */
  places: string;
  listings: string[];
  /** Why a cloud was not asked at all. */
  problems: string[];
}

/** A name that a state marks as secret is hidden, and so is the id of everything that repeats it. */
export function toStored(resources: Inventoried[], indexes: ResourceIndex[], keyedHash: KeyedHash): StoredResource[] {
  const redactor = new Redactor([]);
  const secret = new Set(
    indexes.flatMap(({ entries }) => entries.flatMap(({ id, keys }) => (id.includes(SENSITIVE) ? keys : []))),
  );
  return resources.map(({ aliases = [], inside = [], partOf, target, ...resource }) => {
    const hashes = [...new Set([resource.key, ...aliases])].map(keyedHash);
    const parent = partOf === undefined ? undefined : keyedHash(partOf);
    const isSecret =
      redactor.text(resource.id) !== resource.id ||
      redactor.text(resource.name) !== resource.name ||
      (secret.size > 0 && [...hashes, parent ?? '', ...inside.map(keyedHash)].some((hash) => secret.has(hash)));
    const masked = isSecret ? { id: SENSITIVE, key: SENSITIVE, name: SENSITIVE } : {};
    return { ...resource, ...masked, hashes, partOf: parent, target: keyedHash(target) };
  });
}
