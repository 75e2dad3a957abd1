import type { Cloud } from '../../ports/cloud.js';
import { groupBy } from '../../domain/lists.js';
import type { KeyedHash } from '../../domain/plan/findings.js';
import type { Ignoring } from '../../domain/proof/ignoring.js';
import {
  PromisePlan,
  promiseOf,
  promiseOfKnockOn,
  reviewPromises,
  survivorOf,
  type BrokenPromise,
  type KeptPromise,
  type RetainedObject,
} from '../../domain/proof/promises.js';
import { findingKey, isOutsidePlan } from '../../domain/report.js';
import { listSome } from '../../domain/text.js';
import type { GoneFinding, TriageSnapshot, SnapshotCase } from '../../domain/triage/ledger.js';
import type { StoredPlans } from '../stored-plans.js';
import { whichExist } from './survivors.js';

interface Latest {
  checkId: string;
  /** By case id. */
  departed: Map<string, GoneFinding[]>;
  cases: SnapshotCase[];
  ignoring: Ignoring[];
}

interface Means {
  plans: StoredPlans;
  keyedHash: KeyedHash;
  clouds: Cloud[];
  signal: AbortSignal;
}

const homesIn = (cases: SnapshotCase[]): Map<string, string> =>
  new Map(cases.flatMap(({ id, members }) => members.map(({ finding }) => [findingKey(finding), id])));

async function holdValues(
  previous: TriageSnapshot,
  latest: Latest,
  { plans, keyedHash }: Means,
): Promise<ReturnType<typeof reviewPromises>> {
  const left = [...latest.departed].flatMap(([id, departures]) =>
    departures
      .filter(({ checkId, finding }) => checkId === previous.checkId && !isOutsidePlan(finding))
      .map((departure) => ({ id, departure })),
  );
  const { promises } = previous;
  if (left.length + promises.length === 0) return { kept: [], broken: [] };
  const later = new PromisePlan((await plans.open(latest.checkId)).index, keyedHash, latest.ignoring);
  const [was, is] = [homesIn(previous.cases), homesIn(latest.cases)];
  const isTakenUp = ({ key, case: id }: KeptPromise): boolean => is.has(key) || (was.has(key) && was.get(key) !== id);
  const { kept, broken } = reviewPromises(promises, later, isTakenUp);
  const { index: earlier } = await plans.open(previous.checkId);
  const added = left.flatMap(({ id, departure }) => promiseOf(id, departure, earlier, later) ?? []);
  const followers = previous.cases.flatMap(({ id, members }) =>
    members
      .filter(({ finding }) => finding.cause === 'knock-on' && !is.has(findingKey(finding)))
      .flatMap(({ finding }) => promiseOfKnockOn(id, finding, later) ?? []),
  );
  return { kept: [...kept, ...added, ...followers], broken };
}

async function holdSurvivors(
  { survivors }: TriageSnapshot,
  { departed }: Latest,
  { clouds, signal }: Means,
): Promise<{ kept: RetainedObject[]; broken: BrokenPromise[] }> {
  const exists = await whichExist(
    survivors.map(({ whereabouts }) => whereabouts),
    clouds,
    signal,
  );
  const gone = groupBy(
    survivors.filter((_, index) => exists[index] === false),
    (survivor) => survivor.case,
  );
  const added = [...departed].flatMap(([id, left]) => left.flatMap((departure) => survivorOf(id, departure) ?? []));
  return {
    kept: [...survivors.filter((_, index) => exists[index] !== false), ...added],
    broken: [...gone].map(([id, own]) => ({
      case: id,
      text: `${listSome(own.map(({ key }) => key))} no longer exists`,
    })),
  };
}

/** Holds the latest check to what earlier ones of its reconcile showed to be fixed, and adds what it shows itself. */
export async function holdToPromises(
  previous: TriageSnapshot | undefined,
  latest: Latest,
  means: Means,
): Promise<Pick<TriageSnapshot, 'promises' | 'survivors'> & { broken: BrokenPromise[] }> {
  if (!previous) return { promises: [], survivors: [], broken: [] };
  const values = await holdValues(previous, latest, means);
  const survivors = await holdSurvivors(previous, latest, means);
  return { promises: values.kept, survivors: survivors.kept, broken: [...values.broken, ...survivors.broken] };
}
