// What a case is called, while it is open and once it has ended.
import type { Cause } from '../findings/finding.js';
import { asDecided, type Case } from './case.js';

/** An orphan's title starts with its phrase, and any other ends with it. */
export const CAUSE_PHRASES: Record<Cause, string> = {
  'live-edit': 'changed outside the code',
  'live-delete': 'deleted outside the code',
  'unapplied-code': 'merged, not applied',
  mixed: 'changed both live and in the code',
  orphaned: 'gone from the code, so an apply would destroy',
  'state-only': 'waiting for an apply to update the state',
  'knock-on': 'following another change',
  unmanaged: 'created outside the code, and in no state',
  undeclared: 'live, and declared nowhere',
  conflict: 'declared in two places that undo each other',
  undetermined: 'differs, and the plan does not say why',
};

const PAST_PHRASES: Record<Cause, string> = {
  'live-edit': 'had been changed outside the code',
  'live-delete': 'had been deleted outside the code',
  'unapplied-code': 'had been merged, and not applied',
  mixed: 'had been changed both live and in the code',
  orphaned: 'had gone from the code, so an apply would have destroyed',
  'state-only': 'waited for an apply to update the state',
  'knock-on': 'followed another change',
  unmanaged: 'had been created outside the code, and in no state',
  undeclared: 'had been live, and declared nowhere',
  conflict: 'had been declared in two places that undid each other',
  undetermined: 'differed, and the plan did not say why',
};

/** A title that has none of the phrases tells of something that has happened, and stays as it is. */
function inPastTense(title: string): string {
  if (title.startsWith(`${CAUSE_PHRASES.orphaned} `))
    return PAST_PHRASES.orphaned + title.slice(CAUSE_PHRASES.orphaned.length);
  const cause = (Object.keys(CAUSE_PHRASES) as Cause[]).find((known) => title.endsWith(`: ${CAUSE_PHRASES[known]}`));
  return cause ? title.slice(0, -CAUSE_PHRASES[cause].length) + PAST_PHRASES[cause] : title;
}

/** An ended case is called what it was when it was decided, in the past tense, so that it does not read as a warning. */
export function titleOf(driftCase: Case): string {
  const { title, kind, ending } = driftCase;
  if (!ending) return title;
  return kind === 'failing'
    ? title.replace(/ ha(?:s|ve) failed: /, ' failed: ')
    : inPastTense(asDecided(driftCase)?.title ?? title);
}
