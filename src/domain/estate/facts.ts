import type { Instant } from '../time.js';

/** A place in some environment's state. */
export interface Claimant {
  environment: string;
  address: string;
}

/** Who else has a live resource in their code. */
export interface Ownership {
  managedBy?: Claimant[];
  /** A root of the repository that seems to declare it, and that no environment plans. */
  home?: { directory: string; why: string };
}

/** A live thing that a destroy concerns, and that this state does not know. */
export interface Untracked extends Ownership {
  id: string;
  type: string;
  /** `blocks`: the destroy fails while it is there. */
  effect: 'destroyed' | 'blocks';
  holdsData: boolean;
  note?: string;
}

export interface Contents {
  status: 'listed' | 'not-checked';
  items: Untracked[];
  /** How many more were found than `items` holds. */
  more: number;
  notes: string[];
  /** The listing cannot see some kinds of content, such as stored data. `notes` says which. */
  hasGaps?: true;
  /** Where this listing failed: how many the last one found. */
  lastCount?: number;
}

export type Origin =
  | {
      /** `likely`: it is the last edit of a kind that can make an orphan. */
      status: 'found' | 'likely';
      commit: string;
      author: string;
      email: string;
      date: Instant;
      subject: string;
      file: string;
      /** What the commit did, such as "removed its block". */
      basis: string;
    }
  | { status: 'not-found' | 'not-checked'; note: string };
