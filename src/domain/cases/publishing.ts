import type { Publication } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Case } from './case.js';
import { cancelCleanup, withdrawPullRequest } from './cleanup.js';
import { awaitsSecond } from './destroys.js';
import { unmergedCases, type Fixable } from './fixing.js';
import { record, type EnvironmentState } from './state.js';

/** Changes whenever the pull request's description has to: with a new plan of the fix, or a second approval. */
export function editionOf({ fix, approval }: Case): string {
  return `${fix?.record ?? ''} ${approval?.second?.at ?? ''}`;
}

/** A pull request is opened only for a fix that may be merged. Once open, it is updated if the fix no longer may. */
export function isMergeable(driftCase: Case): boolean {
  return (driftCase.fix?.outcome === 'proven' && !awaitsSecond(driftCase)) || driftCase.fix?.outcome === 'by-command';
}

/** The cases whose branch or pull request is not up to date. */
export function unpublished(state: EnvironmentState): Fixable[] {
  return unmergedCases(state).filter((driftCase) => {
    const { fix, publication } = driftCase;
    const isWanted = fix?.publishes && !fix.isStale && (isMergeable(driftCase) || publication?.pull);
    return isWanted && (publication?.edition !== editionOf(driftCase) || publication.retryAt);
  });
}

export function dueForPublishing(state: EnvironmentState, now: Instant): Fixable | undefined {
  return unpublished(state).find(
    (driftCase) =>
      driftCase.publication?.edition !== editionOf(driftCase) || (driftCase.publication.retryAt ?? '') <= now,
  );
}

export function applyPublication(state: EnvironmentState, sent: Fixable, publication: Publication, now: Instant): void {
  const driftCase = state.cases.find(({ id, fix }) => id === sent.id && fix?.record === sent.fix?.record);
  if (!driftCase?.fix) {
    withdrawPullRequest(state, { ...sent, publication }, 'its approval changed');
    return;
  }
  const { pull, problem, head } = publication;
  const event = { at: now, case: driftCase.id };
  if (pull && (pull.url !== driftCase.publication?.pull?.url || pull.state !== driftCase.publication.pull.state))
    record(state, { ...event, type: 'pull-request', text: `${pull.url} is ${pull.state}` });
  if (problem && problem !== driftCase.publication?.problem)
    record(state, { ...event, type: 'unpublished', text: problem, alert: true });
  if (head) driftCase.fix.heads[driftCase.fix.branch] = head;
  if (pull?.state === 'open') cancelCleanup(state, { pull: driftCase.fix.key });
  driftCase.publication = publication;
}
