import { isOpen, type Case } from './case.js';
import { effectOf } from './paths.js';

const isNamed = ({ approval }: Case, address: string): boolean =>
  approval?.second?.allowDestroy.includes(address) ?? false;

/** No state has what it is about, so an apply does nothing to it until an import is merged. */
function isBesideState({ kind, undeclared }: Case): boolean {
  return kind === 'unmanaged' || undeclared === 'all' || undeclared === 'importable';
}

/** Its fix is on the default branch, and what is left in the plan is for an apply to carry out. */
export function isMerged(driftCase: Case): boolean {
  const { approval, destroys, destroyCount, pendingCount = 0 } = driftCase;
  if (!driftCase.present || !effectOf(approval) || (driftCase.kind !== 'orphan' && !isBesideState(driftCase)))
    return false;
  const allNamed = destroys.length === destroyCount && destroys.every((address) => isNamed(driftCase, address));
  return allNamed && pendingCount + destroyCount > 0;
}

/** Whether its approval covers all that an apply would do. `revert-live` covers no destroy and no merged code. */
export function mayBeApplied(driftCase: Case): boolean {
  const { approval, destroyCount, cause } = driftCase;
  if (approval?.path === 'apply-code') return destroyCount === 0 || approval.second !== undefined;
  return approval?.path === 'revert-live' ? destroyCount === 0 && cause !== 'mixed' : isMerged(driftCase);
}

/** The open cases that an apply would carry out, since an apply carries out the whole plan. */
export function carriedByApply(cases: Case[]): Case[] {
  const isInPlan = (driftCase: Case): boolean =>
    isBesideState(driftCase) ? Boolean(driftCase.pendingCount) : driftCase.kind !== 'failing';
  return cases.filter((driftCase) => isOpen(driftCase) && driftCase.present && isInPlan(driftCase));
}

export function applyBlockers(cases: Case[]): Case[] {
  return carriedByApply(cases).filter((driftCase) => !mayBeApplied(driftCase));
}
