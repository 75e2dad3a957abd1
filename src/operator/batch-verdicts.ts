// What a decision on a selection means for each case, before anything is sent.
import type { Case } from '../domain/cases/case.js';
import { isUnmerged } from '../domain/cases/groups.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { caseStatus, type CasePhase } from '../domain/cases/status.js';
import { hashTerms } from '../domain/cases/terms.js';
import { instant } from '../domain/time.js';
import type { CaseResult, Decision, SelectedCase } from './batch.js';
import { listChoices } from './choices.js';
import { hashSeen, type InboxCase } from './inbox.js';

type Standing = Pick<InboxCase, 'offers' | 'needsCaller' | 'phase' | 'approval'>;

/** What keeps this decision from a case that has not changed, as far as the list shows. The workflow has the last word. */
export function foreseenRefusal(driftCase: Standing, decision: Decision, acceptCost = false): string | undefined {
  if (decision.name !== 'approve') return undefined;
  const { offers, needsCaller, phase, approval } = driftCase;
  const offer = offers.find(({ path }) => path === decision.path);
  if (!offer)
    return `${decision.path} does not fit this case, which takes ${offers.map(({ path }) => path).join(', ') || 'no path'}`;
  if (approval?.path === offer.path && phase === 'awaiting-second-approval')
    return approval.actor === decision.actor
      ? undefined
      : 'it waits for a second approver, who has to name each destroy on the case itself';
  if (needsCaller && !decision.caller) return 'the audit log does not name who made this change, and neither did you';
  if (offer.adds && !acceptCost) return `${offer.path} adds ${offer.adds}, which you did not accept`;
  return offer.needsRollback && !decision.rollback ? `${offer.needsRollback}, and you gave no way back` : undefined;
}

/** Why there is nothing to send, as when a command is run a second time. */
function alreadyDecided(
  { approval, rejection, owner }: Case,
  phase: CasePhase,
  decision: Decision,
): string | undefined {
  if (decision.name === 'assign') return owner === decision.owner ? `${owner} already owns it` : undefined;
  if (decision.name === 'reject')
    return !approval && rejection?.actor === decision.actor && rejection.reason === decision.reason
      ? `${rejection.actor} has already rejected it`
      : undefined;
  if (approval?.path !== decision.path || (decision.expires ?? approval.expires) !== approval.expires) return undefined;
  if (decision.forAll && !approval.forAll) return undefined;
  const isSecond = phase === 'awaiting-second-approval' && approval.actor !== decision.actor;
  return isSecond ? undefined : `${approval.actor} has already approved ${approval.path}`;
}

export type Verdict = Pick<CaseResult, 'outcome' | 'reason'>;

/** A message for the workflow. `refusal` words the refusal that is expected of it, which its journal then records. */
export interface Sending {
  payload: Record<string, unknown>;
  refusal?: string;
}

export const refused = (reason: string): Verdict => ({ outcome: 'refused', reason });

/** Whether approving the case again, beside a new case, would only add that case to its fix. */
function mayShareFix(driftCase: Case, decision: Decision): boolean {
  if (decision.name !== 'approve' || !isUnmerged(driftCase)) return false;
  const { ref, into, second, forAll } = driftCase.approval;
  return !ref && !into && !second && !driftCase.fix?.destroyCount && !forAll === !decision.forAll;
}

/** With `isJoined`, a new case is being approved too, so a case that was seen as approved is sent along to share its fix. */
export function judge(
  state: EnvironmentState,
  selected: SelectedCase,
  decision: Decision,
  isJoined = false,
): Verdict | Sending {
  const { id, digest, acceptCost } = selected;
  const driftCase = state.cases.find((candidate) => candidate.id === id);
  if (!driftCase || driftCase.ending) return refused('this case is not open');
  const { name, actor, ...fields } = decision;
  const payload = { ...fields, case: id, ...(name !== 'assign' && { digest }), ...(name !== 'approve' && { actor }) };
  if (driftCase.digest !== digest) {
    const refusal = 'its findings changed after you looked. Read the case again';
    return name === 'assign' ? refused(refusal) : { payload, refusal };
  }
  const { phase } = caseStatus(driftCase, state, instant(Date.now()));
  const repeat = alreadyDecided(driftCase, phase, decision);
  const isAsSeen = hashSeen(driftCase) === selected.seen;
  const unchanged = repeat === undefined ? undefined : ({ outcome: 'unchanged', reason: repeat } as const);
  if (unchanged && !(isJoined && isAsSeen && mayShareFix(driftCase, decision))) return unchanged;
  if (name !== 'assign' && !isAsSeen)
    return refused(
      "who made the change, its price, its destroys or somebody's decision changed after you looked. Read the case again",
    );
  // The workflow may have taken other decisions by the time that it gets this one.
  const terms = hashTerms(driftCase);
  if (decision.name !== 'approve') return { payload: name === 'reject' ? { ...payload, terms } : payload };

  const { offers, needsCaller } = listChoices(driftCase, { open: true, phase });
  const refusal = foreseenRefusal({ offers, needsCaller, phase, approval: driftCase.approval }, decision, acceptCost);
  if (refusal) return unchanged ?? refused(refusal);
  const offer = offers.find(({ path }) => path === decision.path);
  return {
    payload: {
      ...payload,
      terms,
      caller: needsCaller ? decision.caller : undefined,
      rollback: offer?.needsRollback ? decision.rollback : undefined,
      acceptCost: offer?.adds ? acceptCost : undefined,
    },
  };
}
