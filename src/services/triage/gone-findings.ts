import { findingKey, isLeaving, isOutsidePlan, type Finding } from '../../domain/findings/finding.js';
import type { FindingOutcome } from '../../domain/findings/outcome.js';
import { groupBy } from '../../domain/lists.js';
import { outcomeOfMember } from '../../domain/members/memory.js';
import type { ComparisonIndex } from '../../domain/plan/comparison.js';
import {
  goneFindingFromLoss,
  hasLeftState,
  isInDoubt,
  withLoss,
  type GoneFinding,
} from '../../domain/proof/destruction.js';
import { hasGeneratedId } from '../../domain/proof/object-ids.js';
import { needsExplaining, type Loss } from '../../domain/proof/objects.js';
import { findGoneFromCase } from '../../domain/triage/case-findings.js';
import { ownerOf, type Ownership } from '../../domain/triage/owners.js';
import { UNPLANNED_LOSSES, type SnapshotCase } from '../../domain/triage/snapshot.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { rememberKept } from '../check/kept-values.js';
import { probeGoneObjects } from '../presence.js';
import type { StoredPlans } from '../stored-plans.js';
import { newCaseId, type CheckInTriage, type TriageContext } from './context.js';

interface TwoPlans {
  earlier: ComparisonIndex;
  between: Pick<GoneFinding, 'checkId' | 'after' | 'noticedAt'>;
  losses: Map<string, Loss>;
  /** The state has been written since the earlier plan, or may have been. */
  mayBeApplied: boolean;
  outcomesOf: (finding: Finding) => FindingOutcome[];
}

/** What has happened to the open cases, and to the state's other objects, since the previous triage. */
export interface FollowUp {
  /** The open cases, each with the latest findings that have left it. */
  open: SnapshotCase[];
  /** By case id: the findings that this check is the first to show gone. */
  justGone: Map<string, GoneFinding[]>;
  /** New cases, of objects that were destroyed or replaced while no case had them. */
  lossCases: SnapshotCase[];
}

/** The findings of a case that a check did not compare, so that nobody knows whether they are fixed. */
export const outOfSight = ({ departures }: SnapshotCase): GoneFinding[] =>
  departures.filter(({ fates }) => fates.includes('unseen'));

/** Adds what became of the objects themselves, those of knock-on findings included, to what became of the findings. */
function withObjects(driftCase: SnapshotCase, left: GoneFinding[], plans: TwoPlans): GoneFinding[] {
  const { earlier, between, losses, mayBeApplied, outcomesOf } = plans;
  const departures = new Map(left.map((goneFinding) => [findingKey(goneFinding.finding), goneFinding]));
  const lost: GoneFinding[] = [];
  for (const { finding } of driftCase.members.filter((member) => !isOutsidePlan(member.finding))) {
    const key = findingKey(finding);
    const loss = losses.get(key);
    const own = departures.get(key);
    if (loss && isLeaving(finding)) {
      if (own && hasLeftState(own)) departures.set(key, withLoss(own, loss));
    } else if (loss) {
      if (loss.how !== 'deleted-live') lost.push(goneFindingFromLoss(loss, finding.destructive, between));
    } else if (finding.action === 'replace' && mayBeApplied) {
      // Where the id is a name, a replacement keeps it, and only the values tell.
      const { type, before } = earlier.changes.get(key) ?? {};
      const hasNewValues = outcomesOf(finding).some((outcome) => outcome === 'converged' || outcome === 'diverged');
      if (!type || !hasNewValues || hasGeneratedId(type, before, CLOUD_RULES)) continue;
      const replaced = { ...finding, ids: {}, how: 'replaced', isGone: true, checkId: between.checkId } as const;
      if (driftCase.kind !== 'live') lost.push(goneFindingFromLoss(replaced, true, between));
      else departures.set(key, { finding, fates: ['converged'], ...between, ...own, mayBeReplaced: true });
    }
  }
  return [...departures.values(), ...lost];
}

/** The findings that have left each open case since the previous plan, by case id. */
async function findGoneFindings(plans: StoredPlans, now: CheckInTriage): Promise<Map<string, GoneFinding[]>> {
  const { previous, facts, ignoring, mayBeApplied } = now;
  if (!previous?.cases.some((driftCase) => driftCase.members.length || outOfSight(driftCase).length)) return new Map();
  const { comparison } = await plans.open(now.checkId);
  const { forgotten, sameCode } = facts;
  const laterPlan = {
    comparison,
    forgotten,
    sameCode,
    ignoring,
    codeMoved: now.inputs !== previous.inputs,
  };
  const earlier = await plans.open(previous.checkId);
  const outcomes = earlier.outcomesIn(laterPlan);
  const findings = new Map(now.findings.map((finding) => [findingKey(finding), finding]));
  const between = { checkId: previous.checkId, after: previous.startedAt, noticedAt: now.finishedAt };
  const outcomesOf = (old: Finding, current = findings.get(findingKey(old))): FindingOutcome[] => {
    if (!isOutsidePlan(old)) return outcomes.of(old, current);
    if (current) return [];
    return [old.member ? outcomeOfMember(old, facts.members) : (facts.cleared[old.address] ?? 'unwatched')];
  };
  const losses = new Map(facts.losses.map((loss) => [findingKey(loss), loss]));
  const twoPlans = { earlier: earlier.index, between, losses, mayBeApplied, outcomesOf };
  const justGone = new Map<string, GoneFinding[]>();
  for (const driftCase of previous.cases) {
    const left = withObjects(driftCase, findGoneFromCase(driftCase, findings, outcomesOf, between), twoPlans);
    const hidden: GoneFinding[] = [];
    for (const goneFinding of outOfSight(driftCase).filter(({ finding }) => !findings.has(findingKey(finding)))) {
      const { finding, checkId, after } = goneFinding;
      const own = finding.member
        ? outcomesOf(finding)
        : (await plans.open(checkId)).outcomesIn(laterPlan).of(finding, undefined);
      const isStillUnseen = own.includes('unseen') || (own.includes('kept') && finding.action === 'create');
      hidden.push(isStillUnseen ? goneFinding : { finding, fates: own, checkId, after, noticedAt: now.finishedAt });
    }
    const isNews = left.length > 0 || hidden.some((goneFinding) => !driftCase.departures.includes(goneFinding));
    justGone.set(driftCase.id, isNews ? [...left, ...hidden] : []);
  }
  return justGone;
}

/** The objects that were in no open case, and may have been destroyed since the last check. */
function unplannedLosses({
  previous,
  facts,
  newSince: after,
  finishedAt,
  isReconciling,
}: CheckInTriage): GoneFinding[] {
  const inCases = new Set(previous?.cases.flatMap(({ members }) => members.map(({ finding }) => findingKey(finding))));
  return facts.losses
    .filter((loss) => !inCases.has(findingKey(loss)) && needsExplaining(loss, isReconciling, CLOUD_RULES))
    .map((loss) => goneFindingFromLoss(loss, false, { checkId: loss.checkId, after, noticedAt: finishedAt }));
}

/** Opens one case for each owner. An object that is still live has only moved to another state, or to none. */
function casesOfLosses(losses: GoneFinding[], owners: Ownership, idFor: (group: string) => string): SnapshotCase[] {
  const destroyed = losses.filter(({ isLive }) => isLive !== true);
  return [...groupBy(destroyed, ({ finding }) => ownerOf(finding.address, owners))].map(([owner, departures]) => ({
    id: idFor(`${UNPLANNED_LOSSES} ${owner}`),
    kind: 'code',
    group: UNPLANNED_LOSSES,
    owner,
    repeatOf: null,
    members: [],
    departures,
    draft: null,
  }));
}

/** Compares the check with the previous triage's, and asks the clouds whether the objects that left the state still exist. */
export async function followUpOpenCases(context: TriageContext, check: CheckInTriage): Promise<FollowUp> {
  const { store, plans, environment, clouds, signal } = context;
  const cases = check.previous?.cases ?? [];
  const justGone = await findGoneFindings(plans, check);
  const allJustGone = [...justGone.values()].flat();
  const unplanned = unplannedLosses(check);
  const inDoubt = cases.flatMap(({ departures }) => departures.filter((gone) => isInDoubt(gone, CLOUD_RULES)));
  await probeGoneObjects([...allJustGone, ...unplanned, ...inDoubt].filter(hasLeftState), clouds, signal);
  await rememberKept(store, check, allJustGone, { findings: check.findings, state: check.facts.state });
  const open = cases.map((driftCase) => {
    const departures = justGone.get(driftCase.id) ?? [];
    return departures.length ? { ...driftCase, departures } : driftCase;
  });
  const lossCases = casesOfLosses(unplanned, environment, (group) => newCaseId(context, check, group));
  return { open, justGone, lossCases };
}
