import { Context } from '@temporalio/activity';
import { SECOND } from '../domain/time.js';

export interface ActivityProgress {
  /** Aborted by a cancel, a time-out in Temporal or the worker's shutdown. */
  signal: AbortSignal;
  /** Names the current step, for `check --wait` and the Temporal UI. */
  progress: (step: string) => void;
}

/** An activity hears of a cancel only in answer to a heartbeat, so they go on while a child process runs. */
export async function withHeartbeat<T>(firstStep: string, work: (pulse: ActivityProgress) => Promise<T>): Promise<T> {
  const context = Context.current();
  let current = firstStep;
  const progress = (step: string): void => {
    current = step;
    context.heartbeat(step);
  };
  progress(firstStep);
  const timer = setInterval(() => {
    progress(current);
  }, SECOND);
  try {
    return await work({ signal: context.cancellationSignal, progress });
  } catch (error) {
    context.cancellationSignal.throwIfAborted();
    throw error;
  } finally {
    clearInterval(timer);
  }
}
