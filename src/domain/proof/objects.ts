import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { Tracked } from '../estate/tracked.js';
import { findingKey } from '../findings/finding.js';
import { parseAddress, selects } from '../plan/addresses.js';
import type { KeyedHash } from '../secrets/redactor.js';
import type { Probed } from '../watch/feed.js';
import { hashIds, idsOf, lookupId, type ObjectIds } from './object-ids.js';
import { ObjectIndex, type Identified } from './object-index.js';

/** Whom to ask whether an object exists: a cloud, or the disk on which its provider reads it. */
export type ObjectLocation = (Probed & { cloud: string }) | { file: string };

/** An object that a state holds. It has no secret. */
export interface StateObject {
  address: string;
  deposed?: string;
  type: string;
  /** Each id is a keyed hash. */
  ids: ObjectIds;
  whereabouts?: ObjectLocation;
}

/** An object in a later plan, whose refresh may have found it changed or gone. */
export interface RefreshedObject extends StateObject {
  /** The ids as the state had them before the refresh. */
  storedIds: ObjectIds;
  isDeleted: boolean;
}

export interface StateIdentity {
  /** A keyed hash of where the state is kept. */
  stateKey: string | undefined;
  lineage: string | null;
  backend?: string;
}

/** The live objects of a state, as one check saw them. */
export interface ObjectList extends StateIdentity {
  checkId: string;
  serial: number | null;
  objects: StateObject[];
}

/** An object that one plan had and the next has not. */
export interface Loss extends StateObject {
  /** `left` and `forgotten`: it is out of the state, without and with a removed block. `deleted-live`: the refresh found it gone. */
  how: 'replaced' | 'left' | 'forgotten' | 'deleted-live';
  /** The plans alone show that the object no longer exists. */
  isGone: boolean;
  /** The id of a check that still saw the object. */
  checkId: string;
}

/**
 * A state keeps its lineage when it is migrated. A state with no lineage is new or encrypted, and is known by where it is
 * kept. That does not work for a local state, which may have another path on each worker.
 */
export function isSameState(earlier: StateIdentity, later: StateIdentity): boolean {
  if (earlier.lineage) return earlier.lineage === later.lineage;
  return earlier.stateKey === later.stateKey || (!later.lineage && earlier.backend === 'local');
}

export function refreshedObject(
  resource: Tracked,
  address: string,
  keyedHash: KeyedHash,
  rules: CloudRules,
): RefreshedObject {
  const { deposed, type, values, stored, isDeleted = false } = resource;
  const ids = hashIds(idsOf(type, values, rules), keyedHash);
  const storedIds = stored === values ? ids : hashIds(idsOf(type, stored, rules), keyedHash);
  return { address, deposed, type, ids, storedIds, isDeleted };
}

export function liveObjects(refreshed: RefreshedObject[]): StateObject[] {
  return refreshed
    .filter(({ isDeleted }) => !isDeleted)
    .map(({ address, deposed, type, ids, whereabouts }) => ({ address, deposed, type, ids, whereabouts }));
}

const withKey = <T extends StateObject>(object: T): T & Identified => ({ ...object, key: findingKey(object) });

/** A `moved` block may change the type, as when a provider renames one. But a bucket's policy is not the bucket. */
const mayBecome = (from: string, to: string): boolean => !from.startsWith(`${to}_`) && !to.startsWith(`${from}_`);

/** Pairs each earlier object with the same object in the later state. No later object stands for two earlier ones. */
function follow<T extends Identified>(earlier: Identified[], later: ObjectIndex<T>): (T | undefined)[] {
  const arrivals = later.arrivalsSince(earlier);
  const found = earlier.map((old) => later.findInPlace(old) ?? arrivals.take(old, ({ type }) => type === old.type));
  return earlier.map(
    (old, position) =>
      found[position] ?? arrivals.take(old, ({ type }) => lookupId(old.ids) !== '' && mayBecome(old.type, type)),
  );
}

/** Whether every earlier object is still live at its address, so that none can have been lost. */
export function areAllInPlace({ objects }: ObjectList, later: RefreshedObject[], rules: CloudRules): boolean {
  const index = new ObjectIndex(later.map(withKey), rules);
  return objects.every((old) => index.findInPlace(withKey(old))?.isDeleted === false);
}

/** `forgotten` are the blocks and modules that the later code forgets without destroying. */
export function lossesBetween(
  { checkId, objects }: ObjectList,
  later: RefreshedObject[],
  forgotten: string[],
  rules: CloudRules,
): Loss[] {
  const index = new ObjectIndex(later.map(withKey), rules);
  const followed = follow(objects.map(withKey), index);
  const known = new Set(followed);
  const made = index.objects.filter((object) => !known.has(object));
  const successors = new Map(made.map((object) => [object.key, object]));
  // A replacement may have been moved too. Asking about the old object would then find the new one.
  const placesTaken = new Set(made.flatMap(({ whereabouts }) => (whereabouts ? JSON.stringify(whereabouts) : [])));
  return objects.flatMap((old, position): Loss[] => {
    const object = followed[position];
    if (object) return object.isDeleted ? [{ ...old, checkId, how: 'deleted-live', isGone: true }] : [];
    if (placesTaken.has(JSON.stringify(old.whereabouts ?? null)))
      return [{ ...old, checkId, how: 'replaced', isGone: true }];
    const successor = successors.get(findingKey(old));
    if (successor) return [{ ...old, checkId, how: 'replaced', isGone: lookupId(old.ids) === lookupId(successor.ids) }];
    const isForgotten = forgotten.some((from) => selects(parseAddress(from), parseAddress(old.address)));
    return [{ ...old, checkId, how: isForgotten ? 'forgotten' : 'left', isGone: false }];
  });
}

/** Whether a loss needs a person's note. While a reconcile is open every loss does, since it could make `verified` false. */
export function needsExplaining({ how, type }: Loss, isReconciling: boolean, rules: CloudRules): boolean {
  if (how === 'deleted-live') return false;
  return isReconciling || how === 'left' || (how === 'replaced' && !matchesAny(rules.revisionTypes, type));
}
