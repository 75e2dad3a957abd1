import type { ImportTarget, Obstacle } from '../../../../../domain/fixes/draft.js';
import type { Candidate } from './candidates.js';
import type { Setting } from './generated.js';

/** A target on its way to a proven import. Raw. */
export interface Member {
  target: ImportTarget;
  name: string;
  candidate: Candidate;
  untried: Candidate[];
  /** Undefined until the engine has generated them for this candidate. */
  settings?: Setting[];
  /** It goes through a copy of its provider that has no `default_tags`. */
  isUntagged?: boolean;
  /** The likeliest candidate, and why that failed. */
  firstFailure?: { candidate: Candidate; why: string };
}

/** Why a member cannot be imported. Raw. */
export type Refusal = Pick<Obstacle, 'why' | 'attribute'>;

/** What a trial means for one member: nothing to do, settings that have been changed, or the end. */
export type Lesson = 'none' | 'mended' | Refusal;

export function addressOf({ candidate, name }: Member): string {
  return `${candidate.type}.${name}`;
}
