import { matchesAny, type CloudRules } from '../cloud-rules.js';
import type { Tracked } from '../estate/tracked.js';
import { groupBy } from '../lists.js';
import { selects, stepsOf } from '../plan/address-steps.js';
import type { KeyedHash } from '../plan/findings.js';
import { findingKey } from '../report.js';
import type { Probed } from '../watch/feed.js';
import { idsOf, isSameObject, lookupId, hashIds, type ObjectIds } from './object-ids.js';

/** Whom to ask whether an object exists: a cloud, or the disk on which its provider reads it. */
export type ObjectLocation = (Probed & { cloud: string }) | { file: string };

/** An object that a state holds. It has no secret. */
export interface StateObject {
  address: string;
  deposed?: string;
  type: string;
  /** Sealed. */
  ids: ObjectIds;
  whereabouts?: ObjectLocation;
}

/** One of a later plan, which may have found it changed or gone. */
export interface RefreshedObject extends StateObject {
  /** As the state had them before the refresh. */
  storedIds: ObjectIds;
  isDeleted: boolean;
}

export interface StateIdentity {
  /** Sealed. */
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
  /** The plans alone show that it no longer exists. */
  isGone: boolean;
  /** A check that saw it. */
  checkId: string;
}

/** A state that is migrated keeps its lineage. One with none is new or encrypted, and a local one may have a path on each worker. */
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

const continues = (old: StateObject, { ids, storedIds }: RefreshedObject, rules: CloudRules): boolean =>
  isSameObject(old.ids, ids, rules) || isSameObject(old.ids, storedIds, rules);

/** Where each earlier object is now. Ids are not always unique, so one that has kept its address stands for no other. */
export function follow(
  earlier: StateObject[],
  later: RefreshedObject[],
  rules: CloudRules,
): Map<StateObject, RefreshedObject> {
  const atAddress = new Map(later.map((object) => [findingKey(object), object]));
  const followed = new Map<StateObject, RefreshedObject>();
  for (const old of earlier) {
    const object = atAddress.get(findingKey(old));
    if (object && continues(old, object, rules)) followed.set(old, object);
  }
  const stayed = new Set(followed.values());
  const arrivals = groupBy(
    later.filter((object) => !stayed.has(object)),
    ({ ids }) => lookupId(ids),
  );
  // A moved block may change the type, as when a provider renames one. But a bucket's policy, which has the
  // bucket's id, is not the bucket.
  const mayBecome = (from: string, to: string): boolean => !from.startsWith(`${to}_`) && !to.startsWith(`${from}_`);
  for (const allowsOtherType of [false, true]) {
    for (const old of earlier.filter((object) => !followed.has(object))) {
      const candidates = arrivals.get(lookupId(old.ids)) ?? [];
      const index = candidates.findIndex(
        (object) =>
          continues(old, object, rules) &&
          (object.type === old.type ||
            (allowsOtherType && lookupId(old.ids) !== '' && mayBecome(old.type, object.type))),
      );
      const [object] = index < 0 ? [] : candidates.splice(index, 1);
      if (object) followed.set(old, object);
    }
  }
  return followed;
}

/** `forgotten` are the blocks and modules that the later code forgets without destroying. */
export function lossesBetween(
  { checkId, objects }: ObjectList,
  later: RefreshedObject[],
  forgotten: string[],
  rules: CloudRules,
): Loss[] {
  const followed = follow(objects, later, rules);
  const known = new Set(followed.values());
  const made = later.filter((object) => !known.has(object));
  const successors = new Map(made.map((object) => [findingKey(object), object]));
  // A replacement may have been moved too. Asking about the old object would then find the new one.
  const placesTaken = new Set(made.flatMap(({ whereabouts }) => (whereabouts ? JSON.stringify(whereabouts) : [])));
  return objects.flatMap((old): Loss[] => {
    const object = followed.get(old);
    if (object) return object.isDeleted ? [{ ...old, checkId, how: 'deleted-live', isGone: true }] : [];
    if (placesTaken.has(JSON.stringify(old.whereabouts ?? null)))
      return [{ ...old, checkId, how: 'replaced', isGone: true }];
    const successor = successors.get(findingKey(old));
    if (successor) return [{ ...old, checkId, how: 'replaced', isGone: lookupId(old.ids) === lookupId(successor.ids) }];
    const isForgotten = forgotten.some((from) => selects(stepsOf(from), stepsOf(old.address)));
    return [{ ...old, checkId, how: isForgotten ? 'forgotten' : 'left', isGone: false }];
  });
}

/** With a reconcile open, `verified` is at stake, so whatever may have been destroyed counts. */
export function needsExplaining({ how, type }: Loss, isReconciling: boolean, rules: CloudRules): boolean {
  if (how === 'deleted-live') return false;
  return isReconciling || how === 'left' || (how === 'replaced' && !matchesAny(rules.revisionTypes, type));
}
