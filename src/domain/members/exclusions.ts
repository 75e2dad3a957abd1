import { deciderText } from '../cases/deciders.js';
import type { ManagedElsewhere } from '../cases/state.js';
import type { Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import type { Effects } from '../risk/effect.js';
import { isWideOpen, type Candidate } from './candidate.js';
import type { KnownMember } from './memory.js';

/** Why an undeclared member is not reported as a finding. */
export interface Exclusion {
  reason: string;
  /** What this means for a case that had the member as a finding. */
  outcome: FindingOutcome;
  /** The report lists the member with its value under `preexisting`, and not under `suppressed`. */
  isPreexisting?: true;
}

const PREEXISTING: Exclusion = { reason: 'it was there before the first check', outcome: 'kept', isPreexisting: true };

/** The pipeline or service that created a member, if the audit log names no other kind of caller. */
export function automationIn({ attribution }: Finding): KnownMember['madeBy'] {
  const [first, ...others] = attribution?.status === 'named' ? attribution.callers : [];
  const isAlone = others.every(({ kind }) => kind === first?.kind);
  return isAlone && (first?.kind === 'pipeline' || first?.kind === 'service')
    ? { kind: first.kind, name: first.name }
    : undefined;
}

/**
 * Finds a reason not to report a member. A member that is open to anyone or grants everything is excluded only by the
 * pipeline, the code or a person's decision.
 */
export function findExclusion(
  { member }: Candidate,
  effects: Effects,
  known?: Partial<KnownMember>,
  decision?: ManagedElsewhere,
): Exclusion | undefined {
  if (member.builtIn) return { reason: member.builtIn, outcome: 'elsewhere' };
  if (decision) {
    const { reason, expires } = decision;
    return {
      reason: `${deciderText(decision)} recorded in case ${decision.case} that it is managed elsewhere, until ${expires}: ${reason}`,
      outcome: 'exempted',
    };
  }
  const { madeBy, predates, wasNeverOn, forgottenAs } = known ?? {};
  if (madeBy?.kind === 'pipeline')
    return { reason: `the pipeline (${madeBy.name}) created it, so it belongs to another state`, outcome: 'elsewhere' };
  if (forgottenAs)
    return {
      reason: `it was ${forgottenAs}, which the code removed from the state without destroying it`,
      outcome: 'elsewhere',
    };
  if (wasNeverOn) return PREEXISTING;
  if (isWideOpen(effects)) return undefined;
  if (madeBy) return { reason: `a service (${madeBy.name}) created it`, outcome: 'elsewhere' };
  if (member.byController) return { reason: member.byController, outcome: 'elsewhere' };
  return predates && PREEXISTING;
}
