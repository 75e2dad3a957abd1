// Cases that were approved together for one path form a group, which has one branch, one plan and one pull request.
// Each case holds its own copy of the group's fix and publication.
import { isOpen, type Approval, type Case } from './case.js';
import { effectOf, isMerged } from './paths.js';
import type { EnvironmentState } from './state.js';

/** Whether the case's approved path changes the code, and that change is not on the default branch yet. */
export function isUnmerged(driftCase: Case): driftCase is Case & { approval: Approval } {
  return isOpen(driftCase) && driftCase.present && effectOf(driftCase.approval) !== undefined && !isMerged(driftCase);
}

/** The other cases that the fix of this case's group is still for. */
export function partnersOf(
  { cases }: Pick<EnvironmentState, 'cases'>,
  { id, approval }: Pick<Case, 'id' | 'approval'>,
): (Case & { approval: Approval })[] {
  const group = approval?.group;
  if (group === undefined) return [];
  return cases.filter((other) => other.id !== id && other.approval?.group === group).filter(isUnmerged);
}

/** The ids of the other cases that share this case's fix, or that shared it when it was merged. */
export function sharersOfFix(state: EnvironmentState, driftCase: Case): string[] {
  const { id, approval, fix } = driftCase;
  if (approval?.group === undefined) return [];
  const sharers = isUnmerged(driftCase)
    ? partnersOf(state, driftCase)
    : state.cases.filter((other) => other.id !== id && fix?.record && other.fix?.record === fix.record);
  return sharers.map((other) => other.id);
}

/** Equal for approvals that one change can carry out. A noise rule states its approval's reason and last day. */
export function fixTermsOf({ path, ref, into, forAll, reason, expires }: Omit<Approval, 'allowDestroy'>): string {
  return JSON.stringify([path, ref, into, forAll, path === 'noise' && [reason, expires]]);
}

/** Stands for a fix in its branch's name and at the git host. */
export function fixIdOf({ id, approval }: Pick<Case, 'id' | 'approval'>): string {
  return approval?.group ?? id;
}
