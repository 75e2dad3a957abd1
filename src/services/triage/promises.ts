import { findingKey, isOutsidePlan } from '../../domain/findings/finding.js';
import { groupBy } from '../../domain/lists.js';
import type { Ignoring } from '../../domain/proof/approved-values.js';
import type { GoneFinding } from '../../domain/proof/destruction.js';
import {
  findRetainedObject,
  makeKnockOnPromise,
  makePromise,
  PromisePlan,
  reviewPromises,
  type BrokenPromise,
  type KeptPromise,
  type RetainedObject,
} from '../../domain/proof/promises.js';
import { listSome } from '../../domain/text.js';
import type { SnapshotCase, TriageSnapshot } from '../../domain/triage/snapshot.js';
import { whichExist } from '../presence.js';
import type { CheckInTriage, TriageContext } from './context.js';

interface Latest {
  checkId: string;
  /** By case id. */
  justGone: Map<string, GoneFinding[]>;
  cases: SnapshotCase[];
  ignoring: Ignoring[];
}

const caseIdsByFinding = (cases: SnapshotCase[]): Map<string, string> =>
  new Map(cases.flatMap(({ id, members }) => members.map(({ finding }) => [findingKey(finding), id])));

async function holdValues(
  previous: TriageSnapshot,
  latest: Latest,
  { plans, keyedHash }: TriageContext,
): Promise<ReturnType<typeof reviewPromises>> {
  const left = [...latest.justGone].flatMap(([id, departures]) =>
    departures
      .filter(({ checkId, finding }) => checkId === previous.checkId && !isOutsidePlan(finding))
      .map((goneFinding) => ({ id, goneFinding })),
  );
  const { promises } = previous;
  if (left.length + promises.length === 0) return { kept: [], broken: [] };
  const later = new PromisePlan((await plans.open(latest.checkId)).index, keyedHash, latest.ignoring);
  const was = caseIdsByFinding(previous.cases);
  const is = caseIdsByFinding(latest.cases);
  const isTakenUp = ({ key, case: id }: KeptPromise): boolean => is.has(key) || (was.has(key) && was.get(key) !== id);
  const { kept, broken } = reviewPromises(promises, later, isTakenUp);
  const { index: earlier } = await plans.open(previous.checkId);
  const added = left.flatMap(({ id, goneFinding }) => makePromise(id, goneFinding, earlier, later) ?? []);
  const followers = previous.cases.flatMap(({ id, members }) =>
    members
      .filter(({ finding }) => finding.cause === 'knock-on' && !is.has(findingKey(finding)))
      .flatMap(({ finding }) => makeKnockOnPromise(id, finding, later) ?? []),
  );
  return { kept: [...kept, ...added, ...followers], broken };
}

async function holdRetainedObjects(
  { survivors }: TriageSnapshot,
  { justGone }: Latest,
  { clouds, signal }: TriageContext,
): Promise<{ kept: RetainedObject[]; broken: BrokenPromise[] }> {
  const exists = await whichExist(
    survivors.map(({ whereabouts }) => whereabouts),
    clouds,
    signal,
  );
  const gone = groupBy(
    survivors.filter((_, index) => exists[index] === false),
    (retained) => retained.case,
  );
  const added = [...justGone].flatMap(([id, left]) =>
    left.flatMap((goneFinding) => findRetainedObject(id, goneFinding) ?? []),
  );
  return {
    kept: [...survivors.filter((_, index) => exists[index] !== false), ...added],
    broken: [...gone].map(([id, own]) => ({
      case: id,
      text: `${listSome(own.map(({ key }) => key))} no longer exists`,
    })),
  };
}

/** Checks that what the reconcile's earlier checks showed to be fixed still is, and adds the fixes that this check shows. */
export async function holdToPromises(
  context: TriageContext,
  { checkId, previous, ignoring, isReconciling, facts }: CheckInTriage,
  justGone: Latest['justGone'],
  cases: SnapshotCase[],
): Promise<Pick<TriageSnapshot, 'promises' | 'survivors'> & { broken: BrokenPromise[] }> {
  // Promises end with their reconcile, and a stateless engine has no objects to hold to them.
  if (!previous || !isReconciling || !facts.state) return { promises: [], survivors: [], broken: [] };
  const latest = { checkId, justGone, cases, ignoring };
  const values = await holdValues(previous, latest, context);
  const survivors = await holdRetainedObjects(previous, latest, context);
  return { promises: values.kept, survivors: survivors.kept, broken: [...values.broken, ...survivors.broken] };
}
