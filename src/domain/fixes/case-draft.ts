import { listSome } from '../text.js';
import type { Obstacle, Sharing } from './draft.js';

/** One way to write `update-code`, which no plan has proven. Redacted. */
export interface DraftedPatch {
  /** A git diff against the default branch. Null if a person has to write the fix. */
  patch: string | null;
  obstacles: Obstacle[];
  notes: string[];
}

/** What `update-code` would write for a case, for people to see before they decide. */
export interface CaseDraft extends DraftedPatch {
  /** A keyed hash of the findings and the code that it was written from. */
  key: string;
  /** Why it could not be written, if that was a fault. The next check tries again. */
  problem: string | null;
  sharing: Sharing | null;
  /** The other choice, if other environments share a value that the fix changes. */
  forAll: DraftedPatch | null;
}

/** `for-all`: the only patch changes other environments too. `unknown`: none has been drafted, or drafting failed. */
export type PatchOutlook = 'ready' | 'for-all' | 'none' | 'unknown';

export function patchOutlook(draft: CaseDraft | null): PatchOutlook {
  if (!draft || draft.problem !== null) return 'unknown';
  return draft.patch !== null ? 'ready' : draft.forAll?.patch ? 'for-all' : 'none';
}

/** The other environments, and the roots that nobody watches, that a change for all would reach. */
export function sharersText({ sharing }: CaseDraft): string {
  return listSome([...(sharing?.environments ?? []), ...(sharing?.unwatched ?? [])]);
}

/** What an approver of `update-code` can expect, as a clause. */
export function outlookText(draft: CaseDraft | null): string {
  if (!draft) return 'its patch has not been drafted yet';
  return {
    ready: 'a patch is ready',
    'for-all': `the only patch also changes ${sharersText(draft)}`,
    none: 'there is no patch, so somebody has to write the change',
    unknown: 'its patch could not be drafted',
  }[patchOutlook(draft)];
}
