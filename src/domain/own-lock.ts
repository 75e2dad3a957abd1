import type { LockHolder } from './findings/report.js';
import { later, MINUTE, type Instant } from './time.js';

/** An engine timestamps its lock when it first asks for it, which is soon after it starts. */
const LOCKS_WITHIN = 2 * MINUTE;

/**
 * A record that is written before a plan takes the state lock. The lock itself shows only which user and host took it.
 */
export interface LockNote {
  /** What the plan was for, such as "check ID". */
  work: string;
  /** USER@HOST, as an engine writes it in the lock. */
  who: string;
  /** The worker's process id. */
  pid: number;
  startedAt: Instant;
  /** When the plan failed. It is missing if the worker died. */
  endedAt?: Instant;
}

/**
 * Finds which of driftwarden's own plans took this lock. All times are from one machine's clock. `notes` are oldest
 * first.
 */
export function findLockNote({ who, operation, created }: LockHolder, notes: LockNote[]): LockNote | undefined {
  if (operation !== 'plan' || !created) return undefined;
  return notes.findLast(
    (note) =>
      note.who === who && note.startedAt <= created && created <= (note.endedAt ?? later(note.startedAt, LOCKS_WITHIN)),
  );
}
