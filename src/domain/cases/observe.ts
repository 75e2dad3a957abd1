// Applies the result of a check, and of its triage, to an environment's cases.
import type { BrokenPromise } from '../proof/promises.js';
import { isAtLeast, levelOf, type RiskLevel } from '../risk/effect.js';
import { DAY, later, type Instant } from '../time.js';
import { recordApproval } from './approve.js';
import { isOpen, openCase, type Case, type CaseFacts } from './case.js';
import { withdrawPullRequest } from './cleanup.js';
import { reviewSecond } from './destroys.js';
import { breakPromise, endCase, verifyIfPlanExitedZero } from './ending.js';
import { failingCase } from './failing.js';
import { unmergedCases } from './fixing.js';
import {
  endIfGone,
  judgeGoneFinding,
  judgeLateEvidence,
  requireNote,
  voidApproval,
  type GoneSummary,
} from './gone-findings.js';
import { isMerged } from './paths.js';
import { addCase, record, type CheckSummary, type EnvironmentState } from './state.js';

/** What one triage saw of one case. It does not depend on the approval, which may arrive while it runs. */
export interface CaseObservation {
  facts: CaseFacts;
  owner: string;
  /** The risk that `dueAt` goes by. Missing in the history of a release in which due times took no account of risk. */
  level?: RiskLevel;
  dueAt: Instant;
  present: boolean;
  /** The case holds an address, action or value that it did not hold in the previous plan. */
  grew: boolean;
  /** The case grew by a resource, an attribute or a risk, and not only by a value that changed again. */
  spread: boolean;
  /**
   * The findings that were last gone from the case. `justDeparted` says whether this plan is the first without them.
   */
  departure: GoneSummary | null;
  justDeparted: boolean;
}

export interface TriageResult {
  /** The store key of this triage's snapshot. */
  ledger: string;
  observations: CaseObservation[];
  /** The plan is of another state than the last one was, so it says nothing of the open cases. */
  isOtherState: boolean;
  /** What an earlier plan showed a fix to have done, and this one shows undone. */
  brokenPromises: BrokenPromise[];
  requireTriage: boolean;
  lookAgainAt: Instant | null;
  grace: EnvironmentState['grace'];
}

/** A value may change at every check for months. Each check's report shows that, and the journal says so once a day. */
function recordChange(
  state: EnvironmentState,
  driftCase: Case,
  wasPresent: boolean,
  spread: boolean,
  now: Instant,
): void {
  const text = wasPresent ? 'its findings changed' : 'it came back';
  const entry = { at: now, type: 'changed', case: driftCase.id, text } as const;
  if (spread || !wasPresent) record(state, { ...entry, alert: true });
  else if (driftCase.approval || !driftCase.movedAt || later(driftCase.movedAt, DAY) <= now) {
    driftCase.movedAt = now;
    record(state, entry);
  }
}

/** A risk can grow while the findings stay the same, as when the log names a stranger. A hold was for the lesser risk. */
function escalate(
  state: EnvironmentState,
  driftCase: Case,
  seen: CaseObservation,
  isTold: boolean,
  now: Instant,
): void {
  if (seen.dueAt < driftCase.dueAt) driftCase.dueAt = seen.dueAt;
  if (!isTold) record(state, { at: now, type: 'changed', case: driftCase.id, text: 'its risk grew', alert: true });
}

function observe(
  state: EnvironmentState,
  driftCase: Case,
  seen: CaseObservation,
  requireTriage: boolean,
  now: Instant,
): void {
  if (seen.facts.callers.some((name) => !driftCase.callers.includes(name))) {
    record(state, {
      at: now,
      type: 'caller',
      case: driftCase.id,
      text: `the log names ${seen.facts.callers.join(', ')}`,
    });
  }
  // Whoever was told a name, as from a pushed event, must hear that the log does not bear it out.
  const withdrawn = driftCase.callers.filter((name) => !seen.facts.callers.includes(name));
  if (withdrawn.length && seen.present && seen.facts.callerMissing && seen.facts.digest === driftCase.digest) {
    const text = `the log does not confirm ${withdrawn.join(', ')} as the caller`;
    record(state, { at: now, type: 'caller', case: driftCase.id, text });
  }
  const wasPresent = driftCase.present;
  const wasMerged = isMerged(driftCase);
  const isRiskier = seen.present && seen.level !== undefined && !isAtLeast(levelOf(driftCase.risks), seen.level);
  // A case with no findings left keeps the description that it had.
  Object.assign(driftCase, seen.facts.findingCount ? seen.facts : {}, { present: seen.present });
  if (seen.departure && seen.justDeparted) judgeGoneFinding(state, driftCase, seen.departure, requireTriage, now);
  else if (seen.departure) judgeLateEvidence(state, driftCase, seen.departure, requireTriage, now);

  if (seen.grew) {
    if (driftCase.question?.kind === 'unseen' && !seen.departure?.fates.includes('unseen')) driftCase.question = null;
    recordChange(state, driftCase, wasPresent, seen.spread, now);
    voidApproval(state, driftCase, 'the findings are no longer those that were approved', now);
  }
  if (isRiskier) escalate(state, driftCase, seen, seen.grew && (seen.spread || !wasPresent), now);
  reviewSecond(state, driftCase, now, seen.justDeparted ? seen.departure?.destructions : []);
  if (!wasMerged && isMerged(driftCase)) {
    record(state, {
      at: now,
      type: 'merged',
      case: driftCase.id,
      text: 'the default branch has its fix; an apply is due',
    });
    withdrawPullRequest(state, driftCase, 'the default branch has this change');
    driftCase.waitingSince = now;
  }
  if (wasPresent && !seen.present && !seen.justDeparted) {
    driftCase.evidence = 'its findings are still in the plan, with another cause';
    voidApproval(state, driftCase, driftCase.evidence, now);
    if (driftCase.kind === 'live') requireNote(state, driftCase, 'vanished', driftCase.evidence, now);
  }
  endIfGone(state, driftCase, now);
}

/**
 * If triage no longer knows a case, its files or its state were lost. The case waits for a note, and its findings open
 * new cases.
 */
function flagLostCases(state: EnvironmentState, { observations, isOtherState }: TriageResult, now: Instant): void {
  const evidence = isOtherState ? 'the environment now plans another state' : 'its evidence is missing from the store';
  const seen = new Set(observations.map(({ facts }) => facts.id));
  for (const driftCase of state.cases.filter((other) => isOpen(other) && other.present && !seen.has(other.id))) {
    Object.assign(driftCase, { present: false, ledger: null, evidence });
    voidApproval(state, driftCase, evidence, now);
    requireNote(state, driftCase, 'vanished', evidence, now);
  }
}

/** A case was resolved by the plans of its time. The reconcile is verified only if this plan still bears that out. */
function flagBrokenPromises(
  state: EnvironmentState,
  { brokenPromises, isOtherState }: TriageResult,
  now: Instant,
): void {
  for (const { case: id, text } of brokenPromises) breakPromise(state, id, text, now);
  const resolved = isOtherState ? state.cases.filter(({ ending }) => ending?.as === 'resolved') : [];
  for (const { id } of resolved) breakPromise(state, id, 'the environment now plans another state', now);
}

/**
 * Adopting a resource includes importing what it contains, so that import case needs no approval of its own. It still
 * stops for a merge.
 */
function addNewCase(state: EnvironmentState, driftCase: Case): void {
  addCase(state, driftCase);
  const adoption = state.cases.find(({ id }) => id === driftCase.heirOf)?.approval;
  if (adoption?.path !== 'adopt') return;
  const reason = `inside what case ${driftCase.heirOf ?? ''} adopted: ${adoption.reason}`;
  const { digest, openedAt: at } = driftCase;
  const { actor, signedIn } = adoption;
  recordApproval(state, driftCase, { path: 'import', actor, signedIn, reason, digest, at, allowDestroy: [] });
}

/**
 * A rollback returns to the last plan before anything was carried out. A merged import or forget has changed no state
 * yet.
 */
function markRestorePoints({ cases }: EnvironmentState, checkId: string): void {
  for (const driftCase of cases.filter((other) => isOpen(other) && other.present)) {
    if (!driftCase.approval || driftCase.approval.digest === driftCase.digest || isMerged(driftCase))
      driftCase.restoreFrom = checkId;
  }
}

/** Objects that no case had, and that this plan is the first to show destroyed or replaced. */
const isNewLoss = ({ departure, justDeparted }: CaseObservation): boolean =>
  departure?.isOutsideCases === true && justDeparted;

export function applyTriage(state: EnvironmentState, triage: TriageResult, now: Instant): void {
  // Losses are judged first, while the approvals that may have named them still stand.
  for (const seen of triage.observations.filter(isNewLoss)) {
    const loss = { ...openCase(seen.facts, seen.owner, seen.dueAt, now), present: false };
    addCase(state, loss);
    observe(state, loss, seen, triage.requireTriage, now);
  }
  for (const seen of triage.observations.filter((other) => !isNewLoss(other))) {
    const driftCase = state.cases.find(({ id }) => id === seen.facts.id);
    if (driftCase && isOpen(driftCase)) observe(state, driftCase, seen, triage.requireTriage, now);
    else if (!driftCase && seen.present) addNewCase(state, openCase(seen.facts, seen.owner, seen.dueAt, now));
    // A note closed the case while the plan ran, and that plan shows it again.
    else if (driftCase && seen.present) {
      state.cases = state.cases.filter((other) => other !== driftCase);
      addCase(state, openCase(seen.facts, driftCase.owner, seen.dueAt, now));
    }
  }
  state.ledger = triage.ledger;
  state.lookAgainAt = triage.lookAgainAt;
  state.grace = triage.grace;
}

/** `triage` is null for a clean plan with no case to follow up. */
export function applyCheck(
  state: EnvironmentState,
  check: CheckSummary,
  triage: TriageResult | null,
  now: Instant,
): void {
  state.lastCheck = check;
  state.lastComparedAt = check.startedAt;
  if (state.failures) record(state, { at: now, type: 'recovered', text: `the check's verdict is ${check.verdict}` });
  state.lastComparedId = check.id;
  if (check.verdict === 'clean' && !check.overridden) state.lastCleanCheck = check;
  state.failures = null;
  const failing = failingCase(state);
  if (failing) endCase(state, failing, 'resolved', 'a check gave a verdict again', now);
  if (triage) flagLostCases(state, triage, now);
  if (triage) flagBrokenPromises(state, triage, now);
  if (triage) applyTriage(state, triage, now);
  else Object.assign(state, { ledger: null, lookAgainAt: null, grace: null });
  if (triage) markRestorePoints(state, check.id);
  for (const { fix } of unmergedCases(state)) if (fix && fix.base !== check.commit) fix.isStale = true;
  verifyIfPlanExitedZero(state, now);
}
