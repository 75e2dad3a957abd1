import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { hasCode } from '../../domain/errors.js';

/** A holder refreshes its lock every two seconds, so a lock that is this old belongs to a dead process. */
const OPTIONS = { realpath: false, stale: 15_000, update: 2_000 };
const POLL_INTERVAL = 200;

export type Release = () => Promise<void>;

/** Takes a lock between processes on this machine, or returns nothing if it is held. */
export async function tryLock(path: string): Promise<Release | undefined> {
  try {
    // A holder that was suspended may find its lock gone. That must not take the process down.
    const release = await lockfile.lock(path, { ...OPTIONS, onCompromised: () => undefined });
    return () => release().catch(() => undefined);
  } catch (error) {
    if (hasCode(error, 'ELOCKED')) return undefined;
    throw error;
  }
}

export async function withLock<T>(path: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  let release = await tryLock(path);
  while (!release) {
    await sleep(POLL_INTERVAL, undefined, { signal });
    release = await tryLock(path);
  }
  try {
    return await work();
  } finally {
    await release();
  }
}

export function untilFree(path: string, signal: AbortSignal): Promise<void> {
  return withLock(path, signal, () => Promise.resolve());
}
