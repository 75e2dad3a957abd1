import type { AuditEvidence } from '../attribution/attribute.js';
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, isLeaving, type Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import type { Instant } from '../time.js';
import { isDestroyedByLeavingState } from './object-ids.js';
import type { Loss, ObjectLocation } from './objects.js';

/** A finding, or part of one, that a later plan no longer shows. */
export interface GoneFinding {
  finding: Finding;
  /** What became of each part of the finding. `fates` is the stored key. */
  fates: FindingOutcome[];
  /** The last check that showed the finding, and when that check started. */
  checkId: string;
  after: Instant;
  noticedAt: Instant;
  /** What the audit log shows about how the finding went. `witness` is the stored key. */
  witness?: AuditEvidence;
  /** For an object that has left the state: whether the cloud still has it, where that was asked. */
  isLive?: boolean;
  whereabouts?: ObjectLocation;
  /** No plan showed that the object would be destroyed. */
  wasUnplanned?: true;
  /** An apply would have replaced the object under the same id, and the state has been written since. */
  mayBeReplaced?: true;
  lookedAt?: Instant;
}

/** An object that may no longer exist, and how well that is known. */
export interface Destruction {
  key: string;
  /** The last plan that had the object showed this destroy, so an approver can have named it. */
  wasPlanned: boolean;
  /** `presumed`: the state is as a destroy would leave it. `possible`: it is also as the harmless course would leave it. */
  certainty: 'shown' | 'presumed' | 'possible';
}

const OUTCOME_OF_LOSS: Record<Loss['how'], FindingOutcome> = {
  replaced: 'replaced',
  left: 'deleted',
  forgotten: 'disowned',
  'deleted-live': 'removed',
};

/** Describes an object that was lost although no plan was going to remove it, as the delete that this amounts to. */
export function goneFindingFromLoss(
  loss: Loss,
  wasPlanned: boolean,
  between: Pick<GoneFinding, 'checkId' | 'after' | 'noticedAt'>,
): GoneFinding {
  const { address, deposed, type, how } = loss;
  const finding: Finding = {
    address,
    deposed,
    type,
    action: 'delete',
    cause: how === 'replaced' ? 'unapplied-code' : 'orphaned',
    destructive: true,
    attributes: [],
    follows: [],
    identity: {},
    caller: null,
    untracked: [],
  };
  return withLoss({ finding, fates: [OUTCOME_OF_LOSS[how]], ...between, wasUnplanned: !wasPlanned || undefined }, loss);
}

export function withLoss(goneFinding: GoneFinding, { whereabouts, isGone }: Loss): GoneFinding {
  return { ...goneFinding, whereabouts, isLive: isGone ? false : undefined };
}

export function hasLeftState({ finding, fates }: GoneFinding): boolean {
  return isLeaving(finding) && !fates.includes('kept') && !fates.includes('forgetting');
}

/** The outcomes that the plans show, corrected by the log and the cloud. A removed block may have been merged after the destroy. */
export function correctOutcomes(goneFinding: GoneFinding): FindingOutcome[] {
  const { fates, finding, witness, isLive, mayBeReplaced } = goneFinding;
  if (mayBeReplaced && witness?.byApply) return [...fates, 'replaced'];
  if (!hasLeftState(goneFinding)) return fates;
  const isReplaced = fates.includes('replaced');
  if (witness?.caller || isLive === false)
    return [isReplaced ? 'replaced' : finding.action === 'delete' ? 'deleted' : 'removed'];
  return fates.map((outcome) =>
    isLive && ['deleted', 'removed', 'replaced'].includes(outcome) ? 'released' : outcome,
  );
}

function judgeCertainty(goneFinding: GoneFinding, rules: CloudRules): Destruction['certainty'] | undefined {
  const { fates, finding, witness, isLive, mayBeReplaced } = goneFinding;
  if (mayBeReplaced) return witness?.byApply ? 'shown' : witness?.caller ? undefined : 'possible';
  if (!hasLeftState(goneFinding)) return undefined;
  if (witness?.caller || isLive === false) return 'shown';
  // A plan showed the forget, with the object live, and the removed block is still there.
  if (isLive || fates.includes('converged')) return undefined;
  if (fates.includes('disowned') || finding.action === 'forget') return 'possible';
  return isDestroyedByLeavingState(finding.type, rules) ? 'shown' : 'presumed';
}

/** Whether the object may have been destroyed, and a later answer of the cloud or the log could still settle that. */
export function isInDoubt(goneFinding: GoneFinding, rules: CloudRules): boolean {
  const certainty = judgeCertainty(goneFinding, rules);
  return certainty === 'presumed' || certainty === 'possible';
}

/** Destructions that are only possible come last, so that a list which is cut loses them first. */
export function destructionsIn(departures: GoneFinding[], rules: CloudRules): Destruction[] {
  const all = departures.flatMap((goneFinding): Destruction[] => {
    const certainty = judgeCertainty(goneFinding, rules);
    return certainty
      ? [{ key: findingKey(goneFinding.finding), wasPlanned: !goneFinding.wasUnplanned, certainty }]
      : [];
  });
  return all.sort(
    (destruction, other) => Number(destruction.certainty === 'possible') - Number(other.certainty === 'possible'),
  );
}
