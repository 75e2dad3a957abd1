import type { FixSummary } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Approval, Case } from './case.js';
import { cancelCleanup, queueCleanup } from './cleanup.js';
import { reviewSecond } from './destroys.js';
import { isUnmerged } from './groups.js';
import { isPaused, record, type EnvironmentState } from './state.js';

/** A case with an approval, whose fix can therefore be prepared. */
export type Fixable = Case & { approval: Approval };

/** The open cases whose approved path changes the code, and whose change is not on the default branch yet. */
export function unmergedCases({ cases }: EnvironmentState): Fixable[] {
  return cases.filter(isUnmerged);
}

/** The first case whose fix needs the reconcile checks. After every check its proof is renewed, or made again. */
export function dueForProof(state: EnvironmentState, now: Instant): Fixable | undefined {
  const { lastComparedAt, outdatedAt, lastCheck } = state;
  if (outdatedAt === lastComparedAt || lastCheck?.verdict === 'unknown' || isPaused(state, now)) return undefined;
  return unmergedCases(state).find(
    ({ fix, approval }) => fix?.approvedAt !== approval.at || fix.comparedAt !== lastComparedAt || fix.isRegrouped,
  );
}

/** The default branch has moved since its last plan, so it has to be planned again before a fix is compared with it. */
export function markOutdated(state: EnvironmentState): void {
  state.outdatedAt = state.lastComparedAt;
  state.request ??= { manual: true };
}

export function applyFix(state: EnvironmentState, id: string, fix: FixSummary, now: Instant): void {
  const driftCase = unmergedCases(state).find((other) => other.id === id);
  if (driftCase?.approval.at !== fix.approvedAt) {
    // The approval was cancelled while the fix was planned, so the pending imports that the fix left are removed.
    if (fix.bequest) queueCleanup(state, { case: id, why: 'its approval changed', bequest: fix.bequest });
    return;
  }
  const before = driftCase.fix;
  driftCase.fix = fix;
  cancelCleanup(state, { bequest: fix.bequest });
  if (before?.outcome !== fix.outcome) driftCase.waitingSince = now;
  if (before?.outcome !== fix.outcome || before.problem !== fix.problem || before.base !== fix.base) {
    const text = (fix.problem ?? `${fix.branch} passed`) + (fix.base && ` (on ${fix.base.slice(0, 10)})`);
    record(state, { at: now, type: `fix-${fix.outcome}`, case: id, text, ...(fix.problem && { alert: true }) });
  }
  reviewSecond(state, driftCase, now);
  // The estate may have moved between the two plans, and that is no fault of the fix.
  if (fix.outcome === 'refused' && fix.comparedAt < fix.approvedAt) state.request ??= { manual: true };
}

/** The fixes that wait for a push or a merge. */
export function watchedFixes(state: EnvironmentState): FixSummary[] {
  return unmergedCases(state).flatMap(({ fix }) => (fix && !fix.isStale ? [fix] : []));
}

/** `heads` gives the commit of each branch or tag, or null if it does not exist. */
export function hasMoved(fix: FixSummary, heads: Record<string, string | null>): boolean {
  return Object.entries(fix.heads).some(([name, commit]) => Object.hasOwn(heads, name) && heads[name] !== commit);
}

/** Asks for a check if a branch under a fix has moved. */
export function noticeMoves(state: EnvironmentState, heads: Record<string, string | null>): void {
  const moved = watchedFixes(state).filter((fix) => hasMoved(fix, heads));
  for (const fix of moved) fix.isStale = true;
  if (moved.length) state.request ??= { manual: false };
}
