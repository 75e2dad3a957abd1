// Undoing a fix that is no longer wanted: closing its pull request, and removing its pending imports.
import type { Withdrawal } from '../fixes/fix.js';
import { DAY, later, SECOND, type Instant } from '../time.js';
import type { Case } from './case.js';
import { partnersOf } from './groups.js';
import { record, type EnvironmentState } from './state.js';

const FIRST_RETRY = 15 * SECOND;
/** With the back-off, these take about three days. */
const MOST_FAILURES = 15;

export function queueCleanup(state: EnvironmentState, withdrawal: Withdrawal): void {
  state.withdrawals.push(withdrawal);
}

function openPullOf({ publication, fix }: Case): Withdrawal['pull'] {
  // A call that failed may still have opened a pull request.
  const mayBeOpen = publication && (publication.pull?.state === 'open' || publication.problem);
  return fix && mayBeOpen ? { key: fix.key, branch: fix.branch } : undefined;
}

/** A group's cases all know of its pull request, and only the latest word on it counts. */
function queueSharedCleanup(state: EnvironmentState, withdrawal: Withdrawal): void {
  const isReplaced = ({ pull }: Withdrawal): boolean => pull !== undefined && pull.key === withdrawal.pull?.key;
  state.withdrawals = [...state.withdrawals.filter((queued) => !isReplaced(queued)), withdrawal];
}

/**
 * The fix of these cases may no longer be merged as it is, so it is written and planned again. That can take long, and
 * the pull request is told first. `known` is a case that has the latest word of that pull request.
 */
export function holdBackFix(state: EnvironmentState, members: Case[], why: string, known = members[0]): void {
  const isTold = members.every(({ publication }) => publication?.isHeldBack && !publication.problem);
  for (const member of members) {
    if (member.fix) Object.assign(member.fix, { isStale: true, isRegrouped: true });
    if (known?.publication) member.publication = { ...known.publication, pushed: undefined, isHeldBack: true };
  }
  const pull = known && openPullOf(known);
  const base = known?.fix?.defaultBranch;
  const [first] = members;
  if (first && pull && base && !isTold) queueSharedCleanup(state, { case: first.id, why, pull, staysOpenFor: base });
}

/**
 * Queues the closing of a case's pull request, which would otherwise go on saying that it may be merged. One that other
 * cases share is held back instead, so the last case to leave closes it.
 */
export function withdrawPullRequest(
  state: EnvironmentState,
  driftCase: Case,
  why: string,
  pendingImports?: string,
): void {
  const { id, approval, fix } = driftCase;
  const pull = openPullOf(driftCase);
  if (approval?.group === undefined) {
    if (pull || pendingImports) queueCleanup(state, { case: id, why, pull, bequest: pendingImports });
    return;
  }
  if (pendingImports) queueCleanup(state, { case: id, why, bequest: pendingImports });
  const partners = partnersOf(state, driftCase);
  if (partners.length === 0 && pull) queueSharedCleanup(state, { case: id, why, pull });
  // A case that was merged has left already when it ends, and the others may have a newer fix by then.
  else if (fix && partners.some((other) => other.fix?.record === fix.record))
    holdBackFix(state, partners, `It holds the change for case ${id}, which has left it: ${why}`, driftCase);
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
  const text = `Its fix may still be open for review; ${isLast ? 'close it' : 'closing it is tried again'}. ${problem}`;
  if (isLast || !failures) record(state, { at: now, type: 'unpublished', case: tried.case, text, alert: true });
}

/** A new approval uses this pull request or these pending imports again, so a queued retry must leave them alone. */
export function cancelCleanup(state: EnvironmentState, wanted: { pull?: string; bequest?: string }): void {
  for (const queued of state.withdrawals.filter(({ retryAt }) => retryAt)) {
    if (queued.pull?.key === wanted.pull) delete queued.pull;
    if (queued.bequest === wanted.bequest) delete queued.bequest;
  }
}
