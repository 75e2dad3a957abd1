import { ApplicationFailure, Context } from '@temporalio/activity';
import { SECOND } from '../domain/time.js';
import { isAttemptWanted } from '../infra/temporal/attempts.js';
import { PermanentFailure, TransientFailure, type PlanJob } from '../services/job.js';
import { isUrgentQueue, planQueuesOf } from '../workflows/contracts.js';

/** How often a running activity looks for a cancel. */
const LOOK_EVERY = SECOND;
/** A heartbeat is sent this long before the time-out, or half way to it if that is later. */
const HEARTBEAT_MARGIN = 30 * SECOND;

function toTemporalFailure(error: unknown): unknown {
  if (error instanceof TransientFailure) return ApplicationFailure.retryable(error.message, error.name);
  if (error instanceof PermanentFailure) return ApplicationFailure.nonRetryable(error.message, error.name);
  return error;
}

/**
 * Runs a service as the current activity. Temporal Cloud bills each heartbeat, so they are as rare as the time-out
 * allows. But Temporal reports a cancel only in answer to a heartbeat. So the activity looks at its workflow's
 * description, which is free, and sends one as soon as that shows that it is no longer wanted.
 */
export async function withHeartbeat<T>(firstStep: string, service: (job: PlanJob) => Promise<T>): Promise<T> {
  const context = Context.current();
  const { cancellationSignal: signal, info } = context;
  const timeout = info.heartbeatTimeoutMs ?? Infinity;
  const interval = Math.max(timeout / 2, timeout - HEARTBEAT_MARGIN);
  // Steps travel in heartbeats, so each is reported at once only where a person is waiting to read it.
  const isWatched = info.taskQueue.endsWith(planQueuesOf('').urgent);
  let currentStep = firstStep;
  let sentAt = performance.now();
  let isLooking = false;
  let hasEnded = false;

  const beat = (): void => {
    sentAt = performance.now();
    if (!hasEnded) context.heartbeat(currentStep);
  };
  const progress = (step: string): void => {
    currentStep = step;
    if (isWatched) beat();
  };
  const lookForCancel = async (): Promise<void> => {
    isLooking = true;
    try {
      if (!(await isAttemptWanted(context.client, info))) beat();
    } catch {
      // The next look asks again, and the next heartbeat is answered with the cancel in any case.
    } finally {
      isLooking = false;
    }
  };
  progress(firstStep);
  const timer = setInterval(() => {
    if (performance.now() - sentAt >= interval) beat();
    else if (!isLooking && !signal.aborted) void lookForCancel();
  }, LOOK_EVERY);
  try {
    return await service({ signal, progress, attempt: info.attempt, isUrgent: isUrgentQueue(info.taskQueue) });
  } catch (error) {
    signal.throwIfAborted();
    throw toTemporalFailure(error);
  } finally {
    hasEnded = true;
    clearInterval(timer);
  }
}
