// Sorts what the inventories list by whether any state has it.
import { byText, groupBy } from '../lists.js';
import { SENSITIVE } from '../secrets/masks.js';
import { isExcluded, isInPlaces, isInScope, placeLists, type Scope } from '../watch/scope.js';
import type { ResourceIndex } from './resource-index.js';
import type { SetApart, StoredListing, StoredResource } from './scope-listing.js';

/** Nothing is part of a part more deeply than this. It also ends a circle. */
const DEEPEST_PART = 8;

export interface LiveResource {
  id: string;
  type: string;
  name: string;
  /** Its region or resource group. */
  place: string;
}

/** The environment that has a case for a resource, or will have one after its next check. */
export interface Taken {
  environment: string;
  /** Set if a person picked it. */
  pickedBy?: string;
}

export interface UnmanagedResource extends LiveResource {
  note?: string;
  taken?: Taken;
}

export interface Counts {
  inState: number;
  /** What comes with a resource that a state has, such as a VPC's main route table. */
  partsInState: number;
  unmanaged: number;
  setApart: number;
  /** Left out by the scope's `names` or `exclude`. */
  excluded: number;
}

/** What is known of the fleet. All keys are hashed. */
export interface Knowledge {
  inStates: Set<string>;
  /** The targets that the pipeline has created since the last check. */
  justMade: Set<string>;
  taken: Map<string, Taken>;
}

export interface Sorted {
  counts: Counts;
  unmanaged: UnmanagedResource[];
  setApart: (LiveResource & SetApart)[];
}

export const keysInStates = (indexes: ResourceIndex[]): Set<string> =>
  new Set(indexes.flatMap(({ entries }) => entries.flatMap(({ keys }) => keys)));

type Standing = 'in-state' | 'part-in-state' | 'unmanaged' | SetApart;

const JUST_MADE: SetApart = { as: 'new', why: 'the pipeline made it after the last check, so a state probably has it' };

function standingsIn({ resources }: StoredListing, known: Knowledge): (resource: StoredResource) => Standing {
  const byHash = new Map(resources.flatMap((resource) => resource.hashes.map((hash) => [hash, resource] as const)));
  const standingOf = (resource: StoredResource, depth = 0): Standing => {
    const { hashes, partOf, isRevision, apart, target } = resource;
    if (apart?.as === 'deleted') return apart;
    if (hashes.some((hash) => known.inStates.has(hash))) return 'in-state';
    if (partOf !== undefined && known.inStates.has(partOf)) return 'part-in-state';
    if (partOf === undefined || isRevision) return apart ?? (known.justMade.has(target) ? JUST_MADE : 'unmanaged');
    const whole = depth < DEEPEST_PART ? byHash.get(partOf) : undefined;
    const inherited = whole ? standingOf(whole, depth + 1) : 'unmanaged';
    if (inherited === 'in-state' || inherited === 'part-in-state') return 'part-in-state';
    if (inherited !== 'unmanaged') return apart ?? inherited;
    return apart ?? { as: 'part', why: 'it is part of another resource, which no state has' };
  };
  return standingOf;
}

function describe({ id, type, name, place }: StoredResource): LiveResource {
  return { id, type, name, place: id === SENSITIVE ? SENSITIVE : place.name };
}

const inOrder = byText<LiveResource>(({ type, place, name, id }) => `${type}\0${place}\0${name}\0${id}`.toLowerCase());

export function sortListed(listings: StoredListing[], scope: Scope, known: Knowledge): Sorted {
  const counts = { inState: 0, partsInState: 0, unmanaged: 0, setApart: 0, excluded: 0 };
  const unmanaged: Sorted['unmanaged'] = [];
  const setApart: Sorted['setApart'] = [];
  for (const listing of listings) {
    const standingOf = standingsIn(listing, known);
    const byPlace = groupBy(listing.resources, ({ place }) => place.name);
    for (const resource of [...byPlace.values()].flatMap((own) => (own[0] && isInPlaces(own[0], scope) ? own : []))) {
      // A hidden name cannot be compared with `names`.
      const isWanted = resource.id === SENSITIVE ? !isExcluded(resource, scope) : isInScope(resource, scope);
      const standing = isWanted ? standingOf(resource) : undefined;
      if (standing === undefined) counts.excluded += 1;
      else if (standing === 'in-state') counts.inState += 1;
      else if (standing === 'part-in-state') counts.partsInState += 1;
      else if (standing !== 'unmanaged') setApart.push({ ...describe(resource), ...standing });
      else
        unmanaged.push({
          ...describe(resource),
          note: resource.note,
          taken: known.taken.get(resource.hashes[0] ?? ''),
        });
    }
  }
  return {
    counts: { ...counts, unmanaged: unmanaged.length, setApart: setApart.length },
    unmanaged: unmanaged.sort(inOrder),
    setApart: setApart.sort(inOrder),
  };
}

/** A cloud leaves out what its reader may not see, with no error. So only a place that is named in full is sure. */
export function unseenPlaces(
  { onlyPlaces, scopeList }: Pick<StoredListing, 'onlyPlaces' | 'scopeList'>,
  scope: Scope,
): string[] {
  const wanted = onlyPlaces ? (placeLists(scope).get(scopeList) ?? []) : [];
  return wanted.filter((pattern) => !onlyPlaces?.includes(pattern.toLowerCase()));
}

/** A percentage with one decimal, rounded down so that 100 means all. Null if nothing was counted. */
export function shareOf({ inState, unmanaged }: Counts): number | null {
  return inState + unmanaged ? Math.floor((1000 * inState) / (inState + unmanaged)) / 10 : null;
}
