import { ApplicationFailure, Context } from '@temporalio/activity';
import { SECOND } from '../domain/time.js';
import { PermanentFailure, TransientFailure, type PlanJob } from '../services/job.js';
import { isUrgentQueue } from '../workflows/contracts.js';

function toTemporalFailure(error: unknown): unknown {
  if (error instanceof TransientFailure) return ApplicationFailure.retryable(error.message, error.name);
  if (error instanceof PermanentFailure) return ApplicationFailure.nonRetryable(error.message, error.name);
  return error;
}

/**
 * Runs a service as the current activity. Temporal reports a cancel only in answer to a heartbeat, so heartbeats go on
 * while a child process runs.
 */
export async function withHeartbeat<T>(firstStep: string, service: (job: PlanJob) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { cancellationSignal: signal, info } = context;
  let currentStep = firstStep;
  const progress = (step: string): void => {
    currentStep = step;
    context.heartbeat(step);
  };
  progress(firstStep);
  const timer = setInterval(() => {
    progress(currentStep);
  }, SECOND);
  try {
    return await service({ signal, progress, attempt: info.attempt, isUrgent: isUrgentQueue(info.taskQueue) });
  } catch (error) {
    signal.throwIfAborted();
    throw toTemporalFailure(error);
  } finally {
    clearInterval(timer);
  }
}
