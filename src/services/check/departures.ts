import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { PlanFacts } from '../../infra/store/store.js';
import { groupBy } from '../../domain/lists.js';
import { outcomeOfMember } from '../../domain/members/memory.js';
import type { FindingOutcome } from '../../domain/plan/fate.js';
import type { IndexedPlan } from '../../domain/plan/indexed-plan.js';
import { departureOfLoss, hasLeftState, withLoss } from '../../domain/proof/destruction.js';
import type { Ignoring } from '../../domain/proof/ignoring.js';
import { hasGeneratedId } from '../../domain/proof/object-ids.js';
import { needsExplaining, type Loss } from '../../domain/proof/objects.js';
import { findingKey, isLeaving, isOutsidePlan, type Finding } from '../../domain/report.js';
import type { Instant } from '../../domain/time.js';
import {
  UNPLANNED_LOSSES,
  type GoneFinding,
  type TriageSnapshot,
  type SnapshotCase,
} from '../../domain/triage/ledger.js';
import { departuresOf } from '../../domain/triage/members.js';
import { ownerOf, type Ownership } from '../../domain/triage/owners.js';
import type { StoredPlans } from '../stored-plans.js';

/** What the latest check found. */
type Sighting = Pick<TriageSnapshot, 'checkId' | 'inputs' | 'finishedAt'> &
  Omit<PlanFacts, 'marks'> & { findings: Finding[]; ignoring: Ignoring[] };

interface TwoPlans {
  earlier: IndexedPlan;
  between: Pick<GoneFinding, 'checkId' | 'after' | 'noticedAt'>;
  losses: Map<string, Loss>;
  /** The state has been written since the earlier plan, or may have been. */
  mayBeApplied: boolean;
  outcomesOf: (finding: Finding) => FindingOutcome[];
}

export const outOfSight = ({ departures }: SnapshotCase): GoneFinding[] =>
  departures.filter(({ fates }) => fates.includes('unseen'));

/** Adds what became of the objects themselves, those of knock-on findings included, to what became of the findings. */
function withObjects(driftCase: SnapshotCase, left: GoneFinding[], plans: TwoPlans): GoneFinding[] {
  const { earlier, between, losses, mayBeApplied, outcomesOf } = plans;
  const departures = new Map(left.map((departure) => [findingKey(departure.finding), departure]));
  const lost: GoneFinding[] = [];
  for (const { finding } of driftCase.members.filter((member) => !isOutsidePlan(member.finding))) {
    const key = findingKey(finding);
    const [loss, own] = [losses.get(key), departures.get(key)];
    if (loss && isLeaving(finding)) {
      if (own && hasLeftState(own)) departures.set(key, withLoss(own, loss));
    } else if (loss) {
      if (loss.how !== 'deleted-live') lost.push(departureOfLoss(loss, finding.destructive, between));
    } else if (finding.action === 'replace' && mayBeApplied) {
      // Where the id is a name, a replacement keeps it, and only the values tell.
      const { type, before } = earlier.changes.get(key) ?? {};
      const hasNewValues = outcomesOf(finding).some((fate) => fate === 'converged' || fate === 'diverged');
      if (!type || !hasNewValues || hasGeneratedId(type, before, CLOUD_RULES)) continue;
      const replaced = { ...finding, ids: {}, how: 'replaced', isGone: true, checkId: between.checkId } as const;
      if (driftCase.kind !== 'live') lost.push(departureOfLoss(replaced, true, between));
      else departures.set(key, { finding, fates: ['converged'], ...between, ...own, mayBeReplaced: true });
    }
  }
  return [...departures.values(), ...lost];
}

/** What has left each open case since the previous plan, by case id. */
export async function findGoneFindings(
  plans: StoredPlans,
  previous: TriageSnapshot | undefined,
  now: Sighting,
  mayBeApplied: boolean,
): Promise<Map<string, GoneFinding[]>> {
  if (!previous?.cases.some((driftCase) => driftCase.members.length || outOfSight(driftCase).length)) return new Map();
  const { plan } = await plans.open(now.checkId);
  const { forgotten, sameCode, ignoring } = now;
  const laterPlan = {
    plan,
    forgotten,
    sameCode,
    ignoring,
    codeMoved: now.inputs !== previous.inputs,
  };
  const earlier = await plans.open(previous.checkId);
  const fates = earlier.outcomesIn(laterPlan);
  const findings = new Map(now.findings.map((finding) => [findingKey(finding), finding]));
  const between = { checkId: previous.checkId, after: previous.startedAt, noticedAt: now.finishedAt };
  const outcomesOf = (old: Finding, current = findings.get(findingKey(old))): FindingOutcome[] => {
    if (!isOutsidePlan(old)) return fates.of(old, current);
    if (current) return [];
    return [old.member ? outcomeOfMember(old, now.members) : (now.cleared[old.address] ?? 'unwatched')];
  };
  const losses = new Map(now.losses.map((loss) => [findingKey(loss), loss]));
  const twoPlans = { earlier: earlier.index, between, losses, mayBeApplied, outcomesOf };
  const departed = new Map<string, GoneFinding[]>();
  for (const driftCase of previous.cases) {
    const left = withObjects(driftCase, departuresOf(driftCase, findings, outcomesOf, between), twoPlans);
    const hidden: GoneFinding[] = [];
    for (const departure of outOfSight(driftCase).filter(({ finding }) => !findings.has(findingKey(finding)))) {
      const { finding, checkId, after } = departure;
      const own = finding.member
        ? outcomesOf(finding)
        : (await plans.open(checkId)).outcomesIn(laterPlan).of(finding, undefined);
      const isStillUnseen = own.includes('unseen') || (own.includes('kept') && finding.action === 'create');
      hidden.push(isStillUnseen ? departure : { finding, fates: own, checkId, after, noticedAt: now.finishedAt });
    }
    const isNews = left.length > 0 || hidden.some((departure) => !driftCase.departures.includes(departure));
    departed.set(driftCase.id, isNews ? [...left, ...hidden] : []);
  }
  return departed;
}

/** The objects that were in no open case, and may have been destroyed since the last check. */
export function unplannedLosses(
  previous: TriageSnapshot | undefined,
  { losses, finishedAt }: Sighting,
  after: Instant,
  isReconciling: boolean,
): GoneFinding[] {
  const inCases = new Set(previous?.cases.flatMap(({ members }) => members.map(({ finding }) => findingKey(finding))));
  return losses
    .filter((loss) => !inCases.has(findingKey(loss)) && needsExplaining(loss, isReconciling, CLOUD_RULES))
    .map((loss) => departureOfLoss(loss, false, { checkId: loss.checkId, after, noticedAt: finishedAt }));
}

/** One for each owner. What is still live has only moved to another state, or to none. */
export function casesOfLosses(
  losses: GoneFinding[],
  owners: Ownership,
  newCaseId: (key: string) => string,
): SnapshotCase[] {
  const destroyed = losses.filter(({ isLive }) => isLive !== true);
  return [...groupBy(destroyed, ({ finding }) => ownerOf(finding.address, owners))].map(([owner, departures]) => ({
    id: newCaseId(`${UNPLANNED_LOSSES} ${owner}`),
    ...{ kind: 'code', group: UNPLANNED_LOSSES, owner, repeatOf: null, members: [], departures },
  }));
}
