import type { NoteRequired } from '../../domain/cases/case.js';
import type { PatchOutlook } from '../../domain/fixes/case-draft.js';
import type { Phase } from '../../domain/cases/status.js';
import type { Cause } from '../../domain/findings/finding.js';
import type { Verdict } from '../../domain/findings/report.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../domain/time.js';
import type { Standing } from '../../operator/standing.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';
export type Label = readonly [text: string, tone: Tone];

export const PHASES: Record<Phase, Label> = {
  overtaken: ['Approval bypassed', 'bad'],
  failing: ['Checks failing', 'bad'],
  'awaiting-grant': ['Needs a permission', 'bad'],
  'awaiting-approval': ['Needs approval', 'warn'],
  'awaiting-second-approval': ['Needs second approval', 'warn'],
  refused: ['Fix refused', 'bad'],
  'awaiting-branch': ['Needs a branch', 'warn'],
  'awaiting-note': ['Needs a note', 'warn'],
  'awaiting-revert': ['Needs a revert', 'warn'],
  'awaiting-merge': ['Needs a merge', 'warn'],
  'awaiting-state-rm': ['Needs a state command', 'warn'],
  'awaiting-apply': ['Needs an apply', 'warn'],
  'awaiting-accept': ['Needs acceptance', 'warn'],
  'out-of-sight': ['No longer compared', 'bad'],
  overridden: ['Overridden', 'warn'],
  preparing: ['Preparing the fix', 'info'],
  blocked: ['Blocked', 'warn'],
  resolved: ['Resolved', 'info'],
  verifying: ['Verifying', 'info'],
  verified: ['Verified', 'good'],
  accepted: ['Accepted', 'info'],
  closed: ['Closed', 'plain'],
  recovered: ['Recovered', 'plain'],
  unchecked: ['Never checked', 'plain'],
  checking: ['First check', 'info'],
  paused: ['Paused', 'plain'],
  clean: ['Clean', 'good'],
  'in-grace': ['Merged, not applied', 'info'],
  unknown: ['Check failed', 'bad'],
};

/** Why a case waits for a note. */
export const QUESTION_TITLES: Record<NoteRequired['kind'], string> = {
  vanished: 'Gone without explanation',
  overtaken: 'Approval bypassed',
  unseen: 'No longer compared',
  unproven: 'Not proven',
};

export const PATCH_OUTLOOKS: Record<PatchOutlook, Label> = {
  ready: ['patch ready', 'good'],
  'for-all': ['patch changes other environments', 'warn'],
  none: ['no patch', 'warn'],
  unknown: ['patch not drafted yet', 'plain'],
};

export const VERDICTS: Record<Verdict, Label> = {
  clean: ['Clean', 'good'],
  drift: ['Drift', 'warn'],
  unknown: ['Check failed', 'bad'],
};

export const STANDING_LABELS: Record<Standing, Label> = {
  'needs-person': ['Need a person', 'warn'],
  unwatched: ['Not being checked', 'bad'],
  'in-progress': ['In progress', 'info'],
  clean: ['Clean', 'good'],
};

export const CAUSES: Record<Cause, Label> = {
  'live-edit': ['Edited live', 'warn'],
  'live-delete': ['Deleted live', 'bad'],
  'unapplied-code': ['Code not applied', 'info'],
  mixed: ['Live and code both changed', 'warn'],
  orphaned: ['Orphan: gone from the code', 'bad'],
  unmanaged: ['Unmanaged', 'warn'],
  undeclared: ['Not in any code', 'warn'],
  conflict: ['Conflict in the code', 'warn'],
  'state-only': ['State only', 'info'],
  'knock-on': ['Follows another change', 'plain'],
  undetermined: ['Cause undetermined', 'plain'],
};

const NUMBERS = new Intl.NumberFormat('en-US');

export const figure = (count: number): string => NUMBERS.format(count);

export const counted = (count: number, noun: string, nouns = `${noun}s`): string =>
  `${figure(count)} ${count === 1 ? noun : nouns}`;

/** Capitalises one of driftwarden's own phrases, which are written to stand inside a sentence. */

/** A duration in a single unit, so that the text does not change at every live update. */
export function roughly(span: number): string {
  if (span >= 2 * DAY) return `${Math.round(span / DAY)} days`;
  if (span >= HOUR) return `${Math.round(span / HOUR)} h`;
  return span >= MINUTE ? `${Math.floor(span / MINUTE)} min` : `${Math.round(span / SECOND)} s`;
}
