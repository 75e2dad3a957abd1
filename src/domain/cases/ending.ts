import type { Instant } from '../time.js';
import { isOpen, type Case, type CaseEnding, type Outcome } from './case.js';
import { withdrawPullRequest } from './cleanup.js';
import { endOverrides } from './overrides.js';
import { record, type EnvironmentState } from './state.js';

/** A long reconcile keeps this many ended cases in the state. The store has them all. */
const MOST_ENDED_CASES = 20;

/** Records how a case ended. The reconcile's outcome follows from these endings. */
export function countEnding({ reconcile }: EnvironmentState, as: CaseEnding): void {
  if (!reconcile?.endings.includes(as)) reconcile?.endings.push(as);
}

export function endCase(state: EnvironmentState, driftCase: Case, as: CaseEnding, why: string, now: Instant): void {
  driftCase.ending = { as, at: now, why };
  withdrawPullRequest(
    state,
    driftCase,
    `the case ended as ${as}: ${why}`,
    as === 'resolved' ? undefined : driftCase.fix?.bequest,
  );
  endOverrides(state, driftCase.id, `the case ended as ${as}`, now);
  if (driftCase.kind !== 'failing') countEnding(state, as);
  record(state, { at: now, type: as, case: driftCase.id, text: why, endedCase: { ...driftCase } });
  const dropped = state.cases.filter((other) => !isOpen(other)).slice(0, -MOST_ENDED_CASES);
  state.cases = state.cases.filter((other) => !dropped.includes(other));
}

/**
 * Records that an approved fix has been undone, so the reconcile cannot be verified. A case with no approval promised
 * nothing. A case that is no longer in the state is taken to have promised.
 */
export function breakPromise(state: EnvironmentState, id: string, text: string, now: Instant): void {
  const driftCase = state.cases.find((other) => other.id === id);
  if (
    !state.reconcile ||
    (driftCase && (!driftCase.approval || (driftCase.ending && driftCase.ending.as !== 'resolved')))
  )
    return;
  const why = `what ${driftCase?.approval?.path ?? 'its path'} promised no longer holds: ${text}`;
  countEnding(state, 'closed');
  record(state, { at: now, type: 'promise-broken', case: id, text: why, alert: true });
  if (!driftCase?.ending) return;
  driftCase.ending = { as: 'closed', at: now, why };
  record(state, { at: now, type: 'closed', case: id, text: why, endedCase: { ...driftCase } });
}

export function endReconcile(state: EnvironmentState, outcome: Outcome, why: string, now: Instant): void {
  if (!state.reconcile) return;
  const cases = state.cases.map((driftCase): Case => {
    const proven = driftCase.ending?.as === 'resolved' && (outcome === 'verified' || outcome === 'accepted');
    return proven && driftCase.ending ? { ...driftCase, ending: { ...driftCase.ending, as: outcome } } : driftCase;
  });
  const { id, openedAt } = state.reconcile;
  state.lastReconcile = { id, openedAt, endedAt: now, outcome, why, checkId: state.lastCheck?.id ?? null, cases };
  record(state, { at: now, type: `reconcile-${outcome}`, text: why, endedReconcile: state.lastReconcile });
  state.reconcile = null;
  state.cases = [];
  state.lookAgainAt = null;
}

/**
 * Ends the reconcile if no case is open and the latest plan exited 0. It is `verified` only if every case was resolved.
 */
export function verifyIfPlanExitedZero(state: EnvironmentState, now: Instant): void {
  const { reconcile, lastCheck } = state;
  if (!reconcile || !lastCheck || lastCheck.verdict === 'unknown' || state.cases.some(isOpen)) return;
  if (reconcile.endings.length === 0) {
    endReconcile(state, 'recovered', 'checks give a verdict again', now);
    return;
  }
  if (lastCheck.exitCode !== 0 || lastCheck.verdict !== 'clean' || lastCheck.overridden) return;

  const plan = `the plan of ${lastCheck.commit?.slice(0, 10) ?? 'the default branch'} exited 0`;
  if (reconcile.endings.includes('overtaken')) {
    endReconcile(state, 'overtaken', `${plan}, but only because a case was overtaken`, now);
  } else if (reconcile.endings.includes('closed')) {
    const why = state.cases.findLast(({ ending }) => ending?.as === 'closed')?.ending?.why;
    endReconcile(state, 'closed', `${plan}, but a case ended with no path carried out${why ? `: ${why}` : ''}`, now);
  } else if (reconcile.endings.includes('accepted')) {
    endReconcile(state, 'accepted', `${plan}, and what no code declares is recorded as managed elsewhere`, now);
  } else {
    const promises = state.cases.some(({ approval }) => approval) ? ', and each path did what it promised' : '';
    endReconcile(state, 'verified', plan + promises, now);
  }
}
