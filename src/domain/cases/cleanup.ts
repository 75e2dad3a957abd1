// Undoing a fix that is no longer wanted: closing its pull request, and removing its pending imports.
import type { Withdrawal } from '../fixes/fix.js';
import { DAY, later, SECOND, type Instant } from '../time.js';
import type { Case } from './case.js';
import { record, type EnvironmentState } from './state.js';

const FIRST_RETRY = 15 * SECOND;
/** With the back-off, these take about three days. */
const MOST_FAILURES = 15;

export function queueCleanup(state: EnvironmentState, withdrawal: Withdrawal): void {
  state.withdrawals.push(withdrawal);
}

/** Queues the closing of a case's pull request, which would otherwise go on saying that it may be merged. */
export function withdrawPullRequest(
  state: EnvironmentState,
  driftCase: Case,
  why: string,
  pendingImports?: string,
): void {
  const { publication, fix } = driftCase;
  // A call that failed may still have opened a pull request.
  const mayBeOpen = publication && (publication.pull?.state === 'open' || publication.problem);
  const pull = fix && mayBeOpen ? { key: fix.key, branch: fix.branch } : undefined;
  if (pull || pendingImports) queueCleanup(state, { case: driftCase.id, why, pull, bequest: pendingImports });
}

export function dropFix(state: EnvironmentState, driftCase: Case, why: string): void {
  withdrawPullRequest(state, driftCase, why, driftCase.fix?.bequest);
  delete driftCase.fix;
  delete driftCase.publication;
}

export function dueWithdrawal({ withdrawals }: EnvironmentState, now: Instant): Withdrawal | undefined {
  return withdrawals.find(({ retryAt = now }) => retryAt <= now);
}

export function withdrawalRetries({ withdrawals }: EnvironmentState): (Instant | undefined)[] {
  return withdrawals.map(({ retryAt }) => retryAt);
}

/** A withdrawal that failed stays queued, since its pull request goes on saying that it may be merged. */
export function applyWithdrawal(
  state: EnvironmentState,
  tried: Withdrawal,
  problem: string | undefined,
  now: Instant,
): void {
  state.withdrawals = state.withdrawals.filter((other) => other !== tried);
  if (problem === undefined) return;
  const { failures = 0 } = tried;
  const isLast = failures === MOST_FAILURES;
  const retryAt = later(now, Math.min(FIRST_RETRY * 2 ** failures, DAY));
  if (!isLast) state.withdrawals.push({ ...tried, failures: failures + 1, retryAt });
  const text = `Its pull request may still be open; ${isLast ? 'close it' : 'closing it is tried again'}. ${problem}`;
  if (isLast || !failures) record(state, { at: now, type: 'unpublished', case: tried.case, text, alert: true });
}

/** A new approval uses this pull request or these pending imports again, so a queued retry must leave them alone. */
export function cancelCleanup(state: EnvironmentState, wanted: { pull?: string; bequest?: string }): void {
  for (const queued of state.withdrawals.filter(({ retryAt }) => retryAt)) {
    if (queued.pull?.key === wanted.pull) delete queued.pull;
    if (queued.bequest === wanted.bequest) delete queued.bequest;
  }
}
