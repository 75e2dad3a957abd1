import type { Instant } from '../time.js';

/** A resource's address in some environment's state. */
export interface StateAddress {
  environment: string;
  address: string;
}

/** Which other states manage a live resource, or which code seems to declare it. */
export interface Ownership {
  managedBy?: StateAddress[];
  /** A root of the repository that seems to declare the resource, and that no environment plans. */
  home?: { directory: string; why: string };
}

/** Something that a destroy would take or be blocked by, and that this state does not know. */
export interface Untracked extends Ownership {
  id: string;
  type: string;
  /** With `blocks`, the destroy fails for as long as this exists. */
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
  /** If this listing failed: how many items the previous listing found. */
  lastCount?: number;
}

export type Origin =
  | {
      /** With `likely`, the commit is only the latest edit of a kind that can make an orphan. */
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
