// What the approvals of an environment let an apply do.
import { findingKey, isOutsidePlan, mayBeLiveChange, type Finding } from '../findings/finding.js';
import { isOpen, type Case } from './case.js';
import { deciderText } from './deciders.js';
import { awaitsSecond } from './destroys.js';
import { applyBlockers, carriedByApply, mayBeApplied } from './paths.js';
import type { EnvironmentState } from './state.js';
import { stopOf } from './stops.js';

export interface CaseWithFindings {
  driftCase: Case;
  findings: Finding[];
}

function revertRefusal({ id }: Case, { cause, destructive }: Finding): string | undefined {
  if (destructive) return `case ${id} is approved for revert-live, which destroys nothing`;
  const isRevert = cause === 'knock-on' || (mayBeLiveChange(cause) && cause !== 'mixed');
  return isRevert ? undefined : `case ${id} is approved for revert-live, which covers no merged code`;
}

/** Why an apply may not make the change that this finding of the case shows. Undefined if it may. */
export function changeRefusal(driftCase: Case, finding: Finding): string | undefined {
  const { id, approval, rejection } = driftCase;
  if (!approval) return rejection ? `${deciderText(rejection)} rejected case ${id}` : `case ${id} is not approved`;
  const own = approval.path === 'revert-live' ? revertRefusal(driftCase, finding) : undefined;
  if (own) return own;
  if (awaitsSecond(driftCase)) return `case ${id} destroys something, and has only one of its two approvals`;
  if (!mayBeApplied(driftCase)) return `case ${id} is approved for ${approval.path}, which does not cover this apply`;
  const isNamed = !finding.destructive || approval.second?.allowDestroy.includes(findingKey(finding));
  return isNamed ? undefined : `the second approver of case ${id} has not named it`;
}

export const plannedIn = (findings: Finding[]): Finding[] => findings.filter((finding) => !isOutsidePlan(finding));

/** The case's findings that are in the plan, if its approval covers every one of them. Otherwise none. */
export function coveredFindings({ driftCase, findings }: CaseWithFindings): Finding[] {
  const planned = plannedIn(findings);
  return planned.some((finding) => changeRefusal(driftCase, finding)) ? [] : planned;
}

/** Whether the approvals cover all of the last check's plan, so that an apply needs no targets. */
export function isWholePlanApproved({ cases, grace }: EnvironmentState): boolean {
  return applyBlockers(cases).length === 0 && grace === null;
}

/**
 * The cases that wait for nothing but an apply. With an engine that `canTarget`, a revert does not wait for the other
 * cases. While checks keep failing, nobody knows what an apply would do, so nothing is ready.
 */
export function readyToApply(state: EnvironmentState, canTarget: boolean): Case[] {
  if (state.cases.some((driftCase) => isOpen(driftCase) && driftCase.kind === 'failing')) return [];
  const mayRevert = canTarget || applyBlockers(state.cases).length === 0;
  return carriedByApply(state.cases).filter((driftCase) => {
    const { phase } = stopOf(driftCase, state);
    return mayBeApplied(driftCase) && (phase === 'awaiting-apply' || (phase === 'awaiting-revert' && mayRevert));
  });
}
