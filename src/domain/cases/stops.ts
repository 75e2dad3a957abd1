import type { Denial } from '../denial.js';
import type { FixOutcome } from '../fixes/fix.js';
import { listSome } from '../text.js';
import type { Case } from './case.js';
import { deciderText } from './deciders.js';
import { awaitsSecond } from './destroys.js';
import { partnersOf } from './groups.js';
import { applyBlockers, effectOf, isMerged } from './paths.js';
import type { EnvironmentState } from './state.js';

/** Most urgent first. */
export const OPEN_PHASES = [
  'overtaken',
  'failing',
  'awaiting-grant',
  'awaiting-approval',
  'awaiting-second-approval',
  'refused',
  'awaiting-branch',
  'awaiting-note',
  'out-of-sight',
  'awaiting-revert',
  'awaiting-merge',
  'awaiting-state-rm',
  'awaiting-apply',
  'overridden',
  'preparing',
  'blocked',
] as const;

export interface Stop {
  phase: (typeof OPEN_PHASES)[number];
  /** What the case waits for. This is also a search attribute, so rewording it breaks saved searches. */
  for: string;
  /** Whom the case waits on, if that is not its owner. */
  on?: string;
}

const SECOND_APPROVAL: Stop = { phase: 'awaiting-second-approval', for: 'a second approver to name each destroy' };

function grantStop({ principal, action, scope }: Denial): Stop {
  const what = `${action ?? 'the read that was denied'}${scope ? ` on ${scope}` : ''}`;
  return { phase: 'awaiting-grant', for: `a grant of ${what} to ${principal ?? "the plan's identity"}` };
}

function fixStop(driftCase: Case, state: EnvironmentState): Stop {
  const { fix, publication } = driftCase;
  if (!fix || fix.isStale) {
    const first = state.lastCheck?.verdict === 'unknown' ? 'a check that gives a verdict, then ' : '';
    return { phase: 'preparing', for: `${first}the plan of its fix` };
  }
  if (fix.denied) return grantStop(fix.denied);
  const unseconded = awaitsSecond(driftCase) ? [] : partnersOf(state, driftCase).filter(awaitsSecond);
  if (fix.outcome === 'proven' && unseconded.length)
    return { ...SECOND_APPROVAL, for: `a second approver of ${listSome(unseconded.map(({ id }) => id))} too` };
  const { pull } = publication ?? {};
  const change = pull ? `${pull.url}${pull.state === 'closed' ? ' (which somebody closed)' : ''}` : 'its fix';
  const stops: Record<FixOutcome, Stop> = {
    proven: awaitsSecond(driftCase)
      ? SECOND_APPROVAL
      : { phase: 'awaiting-merge', for: `a review and merge of ${change}` },
    refused: { phase: 'refused', for: `a fix that passes its checks: ${fix.problem ?? ''}` },
    failed: { phase: 'refused', for: `a fix that can be planned: ${fix.problem ?? ''}` },
    unwritten: { phase: 'awaiting-branch', for: `a branch with the change: ${fix.problem ?? ''}` },
    'by-command': { phase: 'awaiting-state-rm', for: 'a person to take them out of the state' },
  };
  return stops[fix.outcome];
}

function applyStop({ cases }: EnvironmentState): Stop {
  const blockers = applyBlockers(cases);
  if (blockers.length === 0) return { phase: 'awaiting-apply', for: 'an apply of the default branch' };
  const ids = listSome(blockers.map(({ id }) => id));
  return {
    phase: 'blocked',
    for: `${ids}, which an apply would also carry out and which is not approved for that`,
    on: blockers[0]?.owner,
  };
}

/** Where an open case stands, and what it waits for. */
export function stopOf(driftCase: Case, state: EnvironmentState): Stop {
  const denied = state.lastCheck?.error?.denied;
  if (driftCase.kind === 'failing')
    return denied ? grantStop(denied) : { phase: 'failing', for: 'a fix for the failing check' };
  if (!driftCase.present && driftCase.question?.kind === 'overtaken')
    return { phase: 'overtaken', for: 'a note on what happened without an approval' };
  if (!driftCase.present && driftCase.question?.kind === 'unseen')
    return {
      phase: 'out-of-sight',
      for: 'a check that compares it again, or a note on why none will',
    };
  if (!driftCase.present && driftCase.question?.kind === 'unproven')
    return { phase: 'awaiting-note', for: 'evidence of what became of it, or a note' };
  if (!driftCase.present) return { phase: 'awaiting-note', for: 'a note on why the change vanished' };
  if (!driftCase.approval) {
    const looking = state.lookAgainAt ? 'the audit log or an operator' : 'an operator';
    const caller = driftCase.callerMissing ? `${looking} to say who made the change, then ` : '';
    const again = driftCase.rejection ? ` (${deciderText(driftCase.rejection)} rejected it)` : '';
    return { phase: 'awaiting-approval', for: `${caller}approval of one path${again}` };
  }
  if (driftCase.approval.path === 'override')
    return { phase: 'overridden', for: 'the real fix, before the override expires' };
  if (driftCase.approval.path === 'managed-elsewhere')
    return { phase: 'preparing', for: 'a check that records the decision' };
  if (driftCase.approval.path === 'revert-live')
    return {
      phase: 'awaiting-revert',
      for: driftCase.kind === 'unmanaged' ? 'the resource to be deleted' : 'the live change to be put back',
    };
  if (effectOf(driftCase.approval) && !isMerged(driftCase)) return fixStop(driftCase, state);
  return awaitsSecond(driftCase) ? SECOND_APPROVAL : applyStop(state);
}
