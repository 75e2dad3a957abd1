import { later, MINUTE, type Instant } from '../time.js';

/** A worker that listens to a queue says so this often, and at once when its problem changes. */
export const LISTENING_NOTED_EVERY = MINUTE;
const SILENT_AFTER = 5 * LISTENING_NOTED_EVERY;

/** How the workers are getting on with one event queue. */
export interface Listening {
  address: string;
  notedAt: Instant;
  problem: string | null;
  lastEventAt: Instant | null;
  /** When a message last came that was no audit event. */
  lastForeignAt: Instant | null;
}

/** Why edits do not start their checks through the queue now. Null if they do. */
export function listeningProblem(listening: Listening | undefined, now: Instant): string | null {
  if (!listening) return 'no worker has listened to it yet';
  if (later(listening.notedAt, SILENT_AFTER) < now) return `no worker has listened to it since ${listening.notedAt}`;
  return listening.problem;
}
