import { hostname, userInfo } from 'node:os';
import { CheckFailure } from '../../domain/errors.js';
import type { Diagnostic, LockHolder } from '../../domain/findings/report.js';
import { findLockNote, type LockNote } from '../../domain/own-lock.js';
import { formatDuration, instant, SECOND } from '../../domain/time.js';
import type { Store } from '../../infra/store/store.js';
import type { LockTracker } from '../../ports/engine-session.js';

/** A container's user may have no name. An engine then takes it from the environment. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER ?? '';
  }
}

function strandedLock(
  { lock, diagnostics }: { lock: LockHolder; diagnostics?: Diagnostic[] },
  { work, who, pid }: LockNote,
  command: string,
): CheckFailure {
  const worker = `${pid}@${who.slice(who.lastIndexOf('@') + 1)}`;
  const age = formatDuration((lock.ageSeconds ?? 0) * SECOND);
  const message =
    `The state lock is driftwarden's own: ${work} took it on worker ${worker}, ${age} ago. driftwarden never forces it. ` +
    `Once no plan runs there, run "${command}" in the initialised root.`;
  return new CheckFailure('lock', message, { diagnostics, lock: { ...lock, ours: { work, worker, command } } });
}

/** Notes each plan in the store for as long as it may hold the lock, so that any worker can recognise a lock that such a plan left behind. */
export function lockTracker({ lockNotes }: Store, environment: string, work: string): LockTracker {
  return async (plan, unlockCommand) => {
    const note = { work, who: `${userName()}@${hostname()}`, pid: process.pid, startedAt: instant(Date.now()) };
    await lockNotes.save(environment, note);
    try {
      const outcome = await plan();
      await lockNotes.remove(environment, note);
      return outcome;
    } catch (error) {
      if (error instanceof CheckFailure && error.details.hasUnlocked) {
        // Its note would claim the lock of a plan that the same user started on this host, and that was waiting for it.
        await lockNotes.remove(environment, note);
        throw error;
      }
      // Any other plan that fails may also have failed to unlock, or never have heard that its lock was granted.
      await lockNotes.save(environment, { ...note, endedAt: instant(Date.now()) });
      const notes = await lockNotes.latest(environment);
      const { lock, diagnostics } = error instanceof CheckFailure ? error.details : {};
      if (!lock) throw error;
      const taker = findLockNote(lock, notes);
      if (taker?.startedAt !== note.startedAt) await lockNotes.remove(environment, note);
      throw taker ? strandedLock({ lock, diagnostics }, taker, unlockCommand(lock.id)) : error;
    }
  };
}
