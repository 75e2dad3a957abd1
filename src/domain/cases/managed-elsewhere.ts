import { cutText } from '../text.js';
import { DAY, later, type Instant } from '../time.js';
import { isOpen, type Approval, type Case } from './case.js';
import type { EnvironmentState, ManagedElsewhere } from './state.js';

const USUAL_DAYS = 90;
const LONGEST_DAYS = 366;
/** The reason is cut, because it goes with every check and into every report. The journal has it in full. */
const LONGEST_REASON = 200;

const dayAfter = (at: Instant, days: number): string => later(at, days * DAY).slice(0, 10);

function toDecision({ id, ledger }: Case, { actor, signedIn, reason, at, expires }: Approval): ManagedElsewhere {
  return {
    case: id,
    ledger,
    actor,
    signedIn,
    reason: cutText(reason, LONGEST_REASON),
    expires: expires ?? dayAfter(at, USUAL_DAYS),
  };
}

function unexpired({ managedElsewhere }: EnvironmentState, now: Instant): ManagedElsewhere[] {
  return managedElsewhere.filter(({ expires }) => expires >= now.slice(0, 10));
}

export function expiryRefusal({ at, expires }: Approval): string | undefined {
  return expires && expires > dayAfter(at, LONGEST_DAYS)
    ? `managed-elsewhere lasts at most ${LONGEST_DAYS} days; add the state that manages it as an environment, or approve it again then`
    : undefined;
}

/** The decisions that a check which starts now honours. A reject cancels a decision whose case is still open. */
export function standingDecisions(state: EnvironmentState, now: Instant): ManagedElsewhere[] {
  const approved = state.cases.flatMap((driftCase) =>
    isOpen(driftCase) && driftCase.approval?.path === 'managed-elsewhere'
      ? [toDecision(driftCase, driftCase.approval)]
      : [],
  );
  return [...unexpired(state, now), ...approved];
}

/** Keeps the decision after its case has ended, until the decision expires. */
export function keepDecision(state: EnvironmentState, driftCase: Case, approval: Approval, now: Instant): void {
  state.managedElsewhere = [...unexpired(state, now), toDecision(driftCase, approval)];
}
