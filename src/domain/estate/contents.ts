import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { EnrichedFinding } from '../findings/finding.js';
import { isObject, type Json } from '../json.js';
import type { Redactor } from '../secrets/redactor.js';
import type { Contents, Untracked } from './facts.js';
import type { NamedResource } from './tracked.js';

const MOST_ITEMS = 200;

/** A live resource or piece of data that a listing found. Not redacted. */
export interface ListedResource extends Pick<Untracked, 'id' | 'type' | 'effect' | 'holdsData' | 'note'> {
  key: string;
  /** The name that code would give the resource. */
  name?: string;
  /** The keys of the resources that manage this one, as an instance manages its network interface. */
  owners?: string[];
}

/** `notes` are reported only if something is untracked. `gaps` are always reported. */
export type Listing =
  { things: ListedResource[]; notes?: string[]; gaps?: string[]; isCut?: boolean } | { notChecked: string };

/** Lists what a resource's destroy would take with it, or be blocked by. */
export interface Inventory {
  /** Never throws, unless aborted: a failure becomes `notChecked`. */
  list(resource: NamedResource, state: NamedResource[], signal?: AbortSignal): Promise<Listing>;
}

export function holdsData(type: string, values: Json, rules: CloudRules): boolean {
  const carried = isObject(values) ? rules.wrappers.find(({ types }) => types.test(type))?.unwrap(values) : undefined;
  return matchesAny(rules.dataTypes, carried?.type ?? type);
}

/** The listing of a resource whose contents no cloud module can list. */
export function unlistable(type: string, rules: CloudRules): Listing {
  return matchesAny(rules.emptyTypes, type) ? { things: [] } : notListed(type);
}

export const notListed = (type: string): Listing => ({ notChecked: `driftwarden lists nothing for ${type}` });

export function keysKnownTo(state: NamedResource[]): Set<string> {
  return new Set(state.filter(({ importing }) => !importing).flatMap(({ names }) => names.keys));
}

/** What a listing found and the state does not know. Holders of data come first, so that a cut list keeps them. */
export function untrackedIn(listing: Listing, known: Set<string>): ListedResource[] {
  if ('notChecked' in listing) return [];
  return listing.things
    .filter(({ key, owners = [] }) => ![key, ...owners].some((name) => known.has(name)))
    .sort((a, b) => Number(b.holdsData) - Number(a.holdsData));
}

export function withContents(
  finding: EnrichedFinding,
  listing: Listing,
  known: Set<string>,
  redactor: Redactor,
  ownershipOf: (thing: ListedResource) => Pick<Untracked, 'managedBy' | 'home'> = () => ({}),
): EnrichedFinding {
  if ('notChecked' in listing) {
    const notes = [redactor.text(listing.notChecked)];
    return { ...finding, untracked: null, contents: { status: 'not-checked', items: [], more: 0, notes } };
  }
  const found = untrackedIn(listing, known);
  // A list that stopped early, with nothing untracked so far, does not show that there is nothing.
  if (listing.isCut && found.length === 0)
    return withContents(finding, { notChecked: 'it holds more than one check lists' }, known, redactor);

  const items = found.slice(0, MOST_ITEMS).map((thing): Untracked => {
    const { id, type, effect, holdsData: data, note } = thing;
    return {
      id: redactor.text(id),
      type,
      effect,
      holdsData: data,
      note: note && redactor.text(note),
      ...ownershipOf(thing),
    };
  });
  const cut = listing.isCut ? ['the listing stopped early, so there may be more'] : [];
  const contents: Contents = {
    status: 'listed',
    items,
    more: found.length - items.length,
    notes: [...(found.length ? (listing.notes ?? []) : []), ...(listing.gaps ?? []), ...cut],
    ...(listing.gaps?.length ? { hasGaps: true } : {}),
  };
  return { ...finding, untracked: items.map(({ id }) => id), contents };
}
