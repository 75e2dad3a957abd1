import type { Publication } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Case } from './case.js';
import { cancelCleanup, holdBackFix, withdrawPullRequest } from './cleanup.js';
import { awaitsSecond } from './destroys.js';
import { unmergedCases, type Fixable } from './fixing.js';
import { casesOfFix, restartGroup } from './shared-fix.js';
import { record, type EnvironmentState } from './state.js';

/** Changes whenever the pull request's description has to: with a new or a renewed proof, or a second approval. */
export function editionOf({ fix, approval }: Case): string {
  return `${fix?.record ?? ''} ${approval?.second?.at ?? ''}${fix?.renewedAt ?? ''}`;
}

/** A pull request is opened only for a fix that may be merged. Once open, it is updated if the fix no longer may. */
export function isMergeable(driftCase: Case): boolean {
  return (driftCase.fix?.outcome === 'proven' && !awaitsSecond(driftCase)) || driftCase.fix?.outcome === 'by-command';
}

/** The cases whose branch or pull request is not up to date. */
export function unpublished(state: EnvironmentState): Fixable[] {
  return unmergedCases(state).filter((driftCase) => {
    const { fix, publication } = driftCase;
    const isWanted =
      fix?.publishes && !fix.isStale && (publication?.pull ?? casesOfFix(state, driftCase).every(isMergeable));
    return isWanted && (publication?.edition !== editionOf(driftCase) || publication.retryAt);
  });
}

export function allDueForPublishing(state: EnvironmentState, now: Instant): Fixable[] {
  return unpublished(state).filter(
    (driftCase) =>
      driftCase.publication?.edition !== editionOf(driftCase) || (driftCase.publication.retryAt ?? '') <= now,
  );
}

export function dueForPublishing(state: EnvironmentState, now: Instant): Fixable | undefined {
  return allDueForPublishing(state, now)[0];
}

export function applyPublication(state: EnvironmentState, sent: Fixable, publication: Publication, now: Instant): void {
  const driftCase = state.cases.find(({ id, fix }) => id === sent.id && fix?.record === sent.fix?.record);
  if (driftCase) notePublication(state, driftCase, publication, now);
  else withdrawPullRequest(state, { ...sent, publication }, 'its approval changed');
}

/** `sent` are the group's cases as they were when their fix was handed over to be published. */
export function applySharedPublication(
  state: EnvironmentState,
  sent: Fixable[],
  publication: Publication,
  now: Instant,
): void {
  const [first] = sent;
  if (!first) return;
  const members = casesOfFix(state, first);
  const wasHeldBack = first.publication?.isHeldBack;
  // Until the branch has been rewritten, it may hold the change of a case that has left.
  const isHeldBack = publication.problem || !sent.every(isMergeable) ? wasHeldBack : undefined;
  for (const member of members) {
    const edition = editionOf(sent.find(({ id }) => id === member.id) ?? first);
    notePublication(state, member, { ...publication, edition, isHeldBack }, now);
  }
  const left = sent.find(({ id }) => !members.some((member) => member.id === id));
  const { pull } = publication;
  if (members.length === 0) {
    withdrawPullRequest(state, { ...first, publication }, 'the approvals of its cases changed');
  } else if (pull && (pull.state === 'merged' || (pull.state === 'closed' && wasHeldBack))) {
    restartGroup(state, members, `${pull.url} is ${pull.state}`, now);
  } else if (left) {
    holdBackFix(state, members, `It holds the change for case ${left.id}, whose approval has changed.`);
  }
}

function notePublication(state: EnvironmentState, driftCase: Case, publication: Publication, now: Instant): void {
  if (!driftCase.fix) return;
  const { pull, problem, head } = publication;
  const event = { at: now, case: driftCase.id };
  if (pull && (pull.url !== driftCase.publication?.pull?.url || pull.state !== driftCase.publication.pull.state))
    record(state, { ...event, type: 'pull-request', text: `${pull.url} is ${pull.state}` });
  if (problem && problem !== driftCase.publication?.problem)
    record(state, { ...event, type: 'unpublished', text: problem, alert: true });
  if (head) driftCase.fix.heads[driftCase.fix.branch] = head;
  if (pull?.state === 'open' && !(publication.isHeldBack && problem)) cancelCleanup(state, { pull: driftCase.fix.key });
  driftCase.publication = publication;
}
