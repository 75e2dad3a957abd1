import { CheckFailure } from '../domain/errors.js';
import { formatDuration } from '../domain/time.js';
import type { Environment } from '../ports/environment.js';

/** One run of a service, in an activity or in a command. */
export interface Job {
  /** Aborted when the caller cancels or gives up, or the worker shuts down. */
  signal: AbortSignal;
  /** Names the current step, for `check --wait` and the Temporal UI. */
  progress: (step: string) => void;
}

/** A job that runs an engine. It waits for a plan slot, and its caller can run it again. */
export interface PlanJob extends Job {
  /** Counts from 1. */
  attempt: number;
  /** A person is waiting for the result. */
  isUrgent: boolean;
}

/** Asks the caller to run the job again. The message is redacted. */
export class TransientFailure extends Error {
  override name = 'TransientFailure';
}

/** A failure that running the job again cannot cure. */
export class PermanentFailure extends Error {
  override name = 'PermanentFailure';
}

/** Interrupts the work at the environment's timeout, and waits for the engine to stop. */
export async function withinTimeout<T>({ timeout }: Environment, job: Job, work: (job: Job) => Promise<T>): Promise<T> {
  const deadline = new AbortController();
  const late = `The check took longer than its timeout of ${formatDuration(timeout)}, and was interrupted.`;
  const timer = setTimeout(() => {
    deadline.abort(new CheckFailure('interrupted', late));
  }, timeout);
  try {
    return await work({ progress: job.progress, signal: AbortSignal.any([job.signal, deadline.signal]) });
  } catch (error) {
    deadline.signal.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
