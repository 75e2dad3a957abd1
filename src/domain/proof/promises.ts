import { findingKey, type ComparedFinding } from '../findings/finding.js';
import { field, leavesOf, type Json } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import type { ComparisonIndex } from '../plan/comparison.js';
import { meaningText, UNKNOWN, withUnknowns } from '../plan/meaning.js';
import type { ComparedResource } from '../plan/plan.js';
import type { KeyedHash } from '../secrets/redactor.js';
import { listSome } from '../text.js';
import { hides, type Ignoring } from './approved-values.js';
import { hasLeftState, type GoneFinding } from './destruction.js';
import { hashIds, idsOf, type ObjectIds } from './object-ids.js';
import { indexPlannedObjects, type ObjectIndex, type PlannedObject } from './object-index.js';
import type { ObjectLocation } from './objects.js';

/** What a case's fix made true of one object. It has to stay true until the reconcile ends. It holds no secret. */
export interface KeptPromise {
  case: string;
  key: string;
  type: string;
  ids: ObjectIds;
  /** The object is not in the state, and must stay out of it. */
  isAbsent?: true;
  /** Where the code took the live values: the `ignore_changes` entries that it had. No new entry may hide those values. */
  ignored?: string[];
  /** For each attribute, the hashes of the values that it must hold, and of those that it must not. */
  values: { path: string; has: string[]; lacks: string[] }[];
}

/** An object that a case took out of the state, and that has to go on existing. */
export interface RetainedObject {
  case: string;
  key: string;
  whereabouts: ObjectLocation;
}

export interface BrokenPromise {
  case: string;
  text: string;
}

const HASH_LENGTH = 16;

function hashLeaves(value: Json | undefined, keyedHash: KeyedHash): string[] {
  const known = leavesOf(value).filter((leaf) => leaf.value !== UNKNOWN && leaf.value !== '');
  return unique(
    known.map((leaf) => keyedHash(`${JSON.stringify(leaf.keys)} ${meaningText(leaf.value)}`).slice(0, HASH_LENGTH)),
  );
}

/** The latest plan, as promises are made from it and checked against it. Its ids are hashed, as a promise's are. */
export class PromisePlan {
  readonly objects: ObjectIndex<PlannedObject<ComparedResource>>;
  private readonly ignoring: Map<string, Ignoring[]>;

  constructor(
    private readonly plan: ComparisonIndex,
    readonly keyedHash: KeyedHash,
    ignoring: Ignoring[],
  ) {
    this.objects = indexPlannedObjects(plan, (ids) => hashIds(ids, keyedHash));
    this.ignoring = groupBy(ignoring, ({ address }) => address);
  }

  ignoringOf({ address }: ComparedResource): Ignoring[] {
    return this.ignoring.get(withoutInstanceKeys(address)) ?? [];
  }

  hashedIds({ type, before }: ComparedResource): ObjectIds {
    return hashIds(idsOf(type, before, this.plan.rules), this.keyedHash);
  }
}

/** Records how a finding has just been fixed: its object has the code's values, has the live values, or is out of the state. */
export function makePromise(
  caseId: string,
  goneFinding: GoneFinding,
  earlier: ComparisonIndex,
  later: PromisePlan,
): KeptPromise | undefined {
  const { finding, fates } = goneFinding;
  const change = earlier.changes.get(findingKey(finding));
  const isWithdrawn = finding.action === 'create' && fates.includes('kept');
  if (change && (isWithdrawn || (hasLeftState(goneFinding) && !fates.includes('replaced')))) {
    const gone = { case: caseId, key: findingKey(finding), type: change.type, ids: later.hashedIds(change) };
    return { ...gone, isAbsent: true, values: [] };
  }
  // A muted value is free to move, so only its object is promised.
  const isMuted = fates.some((outcome) => outcome === 'muted' || outcome === 'excused');
  const isKept = isMuted || fates.every((outcome) => outcome === 'kept');
  if (!change || !(isKept ? change.before : fates.every((outcome) => outcome === 'converged'))) return undefined;
  const isNew = !isKept && (change.action === 'create' || change.action === 'replace');
  const fixed = later.objects.find({
    key: findingKey(finding),
    type: change.type,
    ids: isNew ? {} : later.hashedIds(change),
  });
  if (!fixed) return undefined;
  const { key, type, ids, change: object } = fixed;

  const planned = withUnknowns(change.after, change.afterUnknown);
  const paths =
    finding.action === 'create' ? Object.keys(finding.values ?? {}) : finding.attributes.map(({ path }) => path);
  const values = (isMuted ? [] : paths).map((path) => {
    const [live = [], code = [], now = []] = [change.before, planned, object.before].map((side) =>
      hashLeaves(field(side, path), later.keyedHash),
    );
    const wanted = new Set(isKept ? live : code);
    const unwanted = new Set(isKept ? code : live);
    const found = new Set(now);
    return {
      path,
      has: now.filter((hash) => wanted.has(hash) && !unwanted.has(hash)),
      lacks: [...unwanted].filter((hash) => !wanted.has(hash) && !found.has(hash)),
    };
  });
  const ignored = isKept ? later.ignoringOf(object).map(({ attribute }) => attribute) : undefined;
  return { case: caseId, key, type, ids, ignored, values };
}

/** A knock-on finding has no values of its own, so only its object is promised. */
export function makeKnockOnPromise(
  caseId: string,
  finding: ComparedFinding,
  later: PromisePlan,
): KeptPromise | undefined {
  const object = later.objects.find({ key: findingKey(finding), type: finding.type, ids: {} });
  return object && { case: caseId, key: object.key, type: object.type, ids: object.ids, values: [] };
}

export function findRetainedObject(caseId: string, goneFinding: GoneFinding): RetainedObject | undefined {
  const { finding, whereabouts, isLive } = goneFinding;
  return whereabouts && isLive ? { case: caseId, key: findingKey(finding), whereabouts } : undefined;
}

/** Says why a promise no longer holds. Undefined while it does. */
function findBreach(
  { key, isAbsent, ignored, values }: KeptPromise,
  object: ComparedResource | undefined,
  later: PromisePlan,
): string | undefined {
  if (isAbsent) return object && `${key} was to stay out of the state, and is in it`;
  if (!object) return `${key} is no longer the object that was fixed`;
  const added = ignored ? later.ignoringOf(object).filter(({ attribute }) => !ignored.includes(attribute)) : [];
  const hidden = values.filter(({ path }) => added.some((entry) => hides(entry, [path])));
  if (hidden.length) return `ignore_changes now hides ${listSome(hidden.map(({ path }) => path))} of ${key}`;
  const changed = values.filter(({ path, has, lacks }) => {
    const now = new Set(hashLeaves(field(object.before, path), later.keyedHash));
    return has.some((hash) => !now.has(hash)) || lacks.some((hash) => now.has(hash));
  });
  return changed.length ? `${key} no longer has the approved ${listSome(changed.map(({ path }) => path))}` : undefined;
}

/** A promise that no longer holds is broken, unless `isTakenUp` says that a later case decides on that resource. */
export function reviewPromises(
  promises: KeptPromise[],
  later: PromisePlan,
  isTakenUp: (promise: KeptPromise) => boolean,
): { kept: KeptPromise[]; broken: BrokenPromise[] } {
  const kept: KeptPromise[] = [];
  const broken = new Map<string, BrokenPromise>();
  for (const old of promises) {
    const object = later.objects.find(old);
    const promise = { ...old, key: object?.key ?? old.key };
    const text = findBreach(promise, object?.change, later);
    if (text === undefined) kept.push(promise);
    else if (!isTakenUp(old) && !isTakenUp(promise)) broken.set(promise.case, { case: promise.case, text });
  }
  return { kept, broken: [...broken.values()] };
}
