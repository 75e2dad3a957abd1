import type { Withdrawal } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import { isOpen, type Case } from './case.js';
import { dueWithdrawal } from './cleanup.js';
import { nextCheckAt } from './deadlines.js';
import { dueForProof, type Fixable } from './fixing.js';
import { dueForPublishing } from './publishing.js';
import type { EnvironmentState } from './state.js';
import { statusOf } from './status.js';
import { stopOf, type Stop } from './stops.js';

/** A plan of the default branch. It is a verification plan if it is expected to exit 0 and so end the reconcile. */
export interface PlanStep {
  kind: 'plan' | 'verify';
  /** A person waits for it, so it does not queue behind scheduled plans. */
  isUrgent: boolean;
  /** The ids of the open cases that it follows up. */
  cases: string[];
}

/** Nothing can be done until a person acts. It is named after the most urgent open case. */
export interface StopStep {
  kind: 'await-approval' | 'await-merge' | 'await-apply' | 'await-grant' | 'await-operator';
  /** Such as "approval of case 9940e68c". It holds no text that a user wrote. */
  awaited: string;
}

export type Step =
  | PlanStep
  | StopStep
  | { kind: 'triage-again' }
  | { kind: 'reconcile-checks' | 'publish-fix'; case: Fixable }
  | { kind: 'withdraw-fix'; withdrawal: Withdrawal }
  | { kind: 'finish' };

/** The stop that each phase of an open case is, and the words that lead up to "case ID". */
const STOPS: Record<Stop['phase'], [StopStep['kind'], string]> = {
  'awaiting-approval': ['await-approval', 'approval of'],
  'awaiting-second-approval': ['await-approval', 'second approval of'],
  'awaiting-merge': ['await-merge', 'merge of the fix for'],
  'awaiting-apply': ['await-apply', 'apply of'],
  'awaiting-revert': ['await-apply', 'revert of'],
  'awaiting-state-rm': ['await-apply', 'state rm for'],
  'awaiting-grant': ['await-grant', 'grant for'],
  blocked: ['await-operator', 'a decision that unblocks the apply of'],
  refused: ['await-operator', 'a fix that passes the reconcile checks for'],
  'awaiting-branch': ['await-operator', 'a branch with the fix for'],
  overridden: ['await-operator', 'the real fix for overridden'],
  overtaken: ['await-operator', 'a note on overtaken'],
  'awaiting-note': ['await-operator', 'a note on'],
  'out-of-sight': ['await-operator', 'a check that compares, or a note on,'],
  failing: ['await-operator', 'repair of the failing check in'],
  preparing: ['await-operator', 'the next check of'],
};

/** The open cases that are about drift, and not about a check that keeps failing. */
export function openDriftCases({ cases }: EnvironmentState): Case[] {
  return cases.filter((driftCase) => isOpen(driftCase) && driftCase.kind !== 'failing');
}

/** Whether drift, and not only a failing check, has opened a case in the current reconcile. */
export function isReconcilingDrift(state: EnvironmentState): boolean {
  return openDriftCases(state).length > 0 || Boolean(state.reconcile?.endings.length);
}

/** Whether a person waits for a check of this environment, or for the plan of a fix that they have approved. */
export function isPersonWaiting(state: EnvironmentState, now: Instant): boolean {
  return (state.request?.manual === true && !state.request.sweep) || dueForProof(state, now) !== undefined;
}

export function planStep(state: EnvironmentState, now: Instant): PlanStep {
  const cases = openDriftCases(state);
  const isReadyToVerify = (driftCase: Case): boolean =>
    ['await-merge', 'await-apply'].includes(STOPS[stopOf(driftCase, state).phase][0]);
  return {
    kind: isReconcilingDrift(state) && cases.every(isReadyToVerify) ? 'verify' : 'plan',
    isUrgent: isPersonWaiting(state, now),
    cases: cases.map(({ id }) => id),
  };
}

function stopStep(state: EnvironmentState, now: Instant): StopStep {
  const { phase, cases } = statusOf(state, now);
  const open = state.cases.filter(isOpen);
  const mostUrgent = open.find(({ id }) => id === cases[0]?.id);
  if (!mostUrgent) {
    return phase === 'awaiting-accept'
      ? { kind: 'await-operator', awaited: 'accept, as no plan can exit 0' }
      : { kind: 'await-apply', awaited: 'a verification plan that exits 0' };
  }
  const [kind, words] = STOPS[stopOf(mostUrgent, state).phase];
  return { kind, awaited: `${words} case ${mostUrgent.id}${open.length > 1 ? ` (1 of ${open.length} open)` : ''}` };
}

/**
 * What an environment's workflow does next. Running histories depend on this order of priority.
 *
 * Work on fixes goes before checks, because a frequent schedule would otherwise leave fixes no turn. After a failure to
 * publish, a check that is due goes first, so that a git host that is down cannot stop the checks.
 */
export function nextStep(state: EnvironmentState, now: Instant): Step {
  const isDue = (time: Instant | null | undefined): boolean => typeof time === 'string' && time <= now;
  const isCheckDue = isDue(nextCheckAt(state, now));

  const withdrawal = dueWithdrawal(state, now);
  if (withdrawal) return { kind: 'withdraw-fix', withdrawal };
  const unproven = dueForProof(state, now);
  if (unproven) return { kind: 'reconcile-checks', case: unproven };
  const unpublished = dueForPublishing(state, now);
  if (unpublished && !(isCheckDue && state.publishFailed)) return { kind: 'publish-fix', case: unpublished };
  if (isCheckDue) return planStep(state, now);
  if (isDue(state.lookAgainAt)) return { kind: 'triage-again' };
  return state.reconcile ? stopStep(state, now) : { kind: 'finish' };
}
