import type { Publication } from '../fixes/fix.js';
import type { Instant } from '../time.js';
import type { Case } from './case.js';
import { awaitsSecond } from './destroys.js';
import { unmergedCases, withdraw, type Fixable } from './fixing.js';
import { record, type EnvironmentState } from './state.js';
import { reprieve } from './withdrawing.js';

/** What a pull request's description rests on. */
export function editionOf({ fix, approval }: Case): string {
  return `${fix?.record ?? ''} ${approval?.second?.at ?? ''}`;
}

/** A pull request is opened only for what may be merged. Once it is open, it also says when that stops being so. */
export function isMergeable(one: Case): boolean {
  return (one.fix?.outcome === 'proven' && !awaitsSecond(one)) || one.fix?.outcome === 'by-command';
}

export function unpublished(state: EnvironmentState): Fixable[] {
  return unmergedCases(state).filter((one) => {
    const { fix, publication } = one;
    const isWanted = fix?.publishes && !fix.isStale && (isMergeable(one) || publication?.pull);
    return isWanted && (publication?.edition !== editionOf(one) || publication.retryAt);
  });
}

export function dueForPublishing(state: EnvironmentState, now: Instant): Fixable | undefined {
  return unpublished(state).find(
    (one) => one.publication?.edition !== editionOf(one) || (one.publication.retryAt ?? '') <= now,
  );
}

export function applyPublication(state: EnvironmentState, sent: Fixable, publication: Publication, now: Instant): void {
  const one = state.cases.find(({ id, fix }) => id === sent.id && fix?.record === sent.fix?.record);
  if (!one?.fix) {
    withdraw(state, { ...sent, publication }, 'its approval changed');
    return;
  }
  const { pull, problem, head } = publication;
  const event = { at: now, case: one.id };
  if (pull && (pull.url !== one.publication?.pull?.url || pull.state !== one.publication.pull.state))
    record(state, { ...event, type: 'pull-request', text: `${pull.url} is ${pull.state}` });
  if (problem && problem !== one.publication?.problem)
    record(state, { ...event, type: 'unpublished', text: problem, alert: true });
  if (head) one.fix.heads[one.fix.branch] = head;
  if (pull?.state === 'open') reprieve(state, { pull: one.fix.key });
  one.publication = publication;
}
