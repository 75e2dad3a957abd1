import type { Effects } from '../risk/effect.js';
import { deciderText } from '../cases/deciders.js';
import type { ManagedElsewhere } from '../cases/state.js';
import type { FindingOutcome } from '../plan/fate.js';
import type { Finding } from '../report.js';
import { isGrave, type Candidate } from './candidate.js';
import type { KnownMember } from './memory.js';

/** Why an undeclared member is no finding, and what that means for a case that had it. */
export interface Excuse {
  reason: string;
  fate: FindingOutcome;
  /** It is listed with its value, and not among the suppressed. */
  isPreexisting?: true;
}

const PREEXISTING: Excuse = { reason: 'it was there before the first check', fate: 'kept', isPreexisting: true };

/** The pipeline or service that the audit log names as a member's only maker. */
export function automationIn({ attribution }: Finding): KnownMember['madeBy'] {
  const [first, ...others] = attribution?.status === 'named' ? attribution.callers : [];
  const isAlone = others.every(({ kind }) => kind === first?.kind);
  return isAlone && (first?.kind === 'pipeline' || first?.kind === 'service')
    ? { kind: first.kind, name: first.name }
    : undefined;
}

/** Only the pipeline, the code or a person's decision excuses what is open to anyone or grants everything. */
export function excuseFor(
  { member }: Candidate,
  effects: Effects,
  known?: Partial<KnownMember>,
  decision?: ManagedElsewhere,
): Excuse | undefined {
  if (member.builtIn) return { reason: member.builtIn, fate: 'elsewhere' };
  if (decision) {
    const { reason, expires } = decision;
    return {
      reason: `${deciderText(decision)} recorded in case ${decision.case} that it is managed elsewhere, until ${expires}: ${reason}`,
      fate: 'exempted',
    };
  }
  const { madeBy, predates, wasNeverOn, forgottenAs } = known ?? {};
  if (madeBy?.kind === 'pipeline')
    return { reason: `the pipeline (${madeBy.name}) made it, so it is another state's`, fate: 'elsewhere' };
  if (forgottenAs)
    return { reason: `it was ${forgottenAs}, which the code forgot without destroying`, fate: 'elsewhere' };
  if (wasNeverOn) return PREEXISTING;
  if (isGrave(effects)) return undefined;
  if (madeBy) return { reason: `a service (${madeBy.name}) made it`, fate: 'elsewhere' };
  if (member.byController) return { reason: member.byController, fate: 'elsewhere' };
  return predates && PREEXISTING;
}
