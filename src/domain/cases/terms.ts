// What a decision rests on besides the findings. A decision that waits for a worker may find that this has changed.
import type { Case } from './case.js';
import type { EnvironmentState } from './state.js';
import { fingerprint } from './repeats.js';

const STALE_TERMS =
  "this case's price, its destroys or somebody else's decision changed after you looked. Read the case again";

export function hashTerms(driftCase: Case): string {
  const { spend, approval, rejection, untrackedCount, uncheckedCount, fix } = driftCase;
  const decisions = [approval?.at, approval?.second?.at, rejection?.at];
  const losses = [untrackedCount, uncheckedCount, fix?.destroyCount ? [fix.destroys, fix.untrackedCount] : null];
  return fingerprint(JSON.stringify([spend, decisions, losses]))
    .toString(16)
    .padStart(16, '0');
}

/** A case that has ended, or whose findings have changed, is refused for that, which says more. */
export function termsRefusal(
  { cases }: EnvironmentState,
  { case: id, digest, terms }: { case: string; digest?: string; terms?: string },
): string | undefined {
  const driftCase = cases.find((candidate) => candidate.id === id.toLowerCase());
  if (terms === undefined || !driftCase || driftCase.ending) return undefined;
  const hasSameFindings = digest === undefined || digest.toLowerCase() === driftCase.digest;
  return hasSameFindings && hashTerms(driftCase) !== terms ? STALE_TERMS : undefined;
}
