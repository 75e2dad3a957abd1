import { ApplicationFailure, Context } from '@temporalio/activity';
import { SECOND } from '../domain/time.js';
import { withFence } from '../infra/store/fence.js';
import { isAttemptWanted } from '../infra/temporal/attempts.js';
import { PermanentFailure, TransientFailure, type PlanJob } from '../services/job.js';
import { isUrgentQueue, planQueuesOf } from '../workflows/contracts.js';

/** How often a running activity looks for a cancel. */
const LOOK_EVERY = SECOND;
/** A heartbeat is sent this long before the time-out, or half way to it if that is later. */
const HEARTBEAT_MARGIN = 30 * SECOND;

const STOOD_STILL = 'The worker stood still for longer than Temporal waits, so this attempt was given up.';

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
  const { cancellationSignal, info } = context;
  const givenUp = new AbortController();
  const signal = AbortSignal.any([cancellationSignal, givenUp.signal]);
  const timeout = info.heartbeatTimeoutMs ?? Infinity;
  const interval = Math.max(timeout / 2, timeout - HEARTBEAT_MARGIN);
  // Steps travel in heartbeats, so each is reported at once only where a person is waiting to read it.
  const isWatched = info.taskQueue.endsWith(planQueuesOf('').urgent);
  let currentStep = firstStep;
  let sentAt = performance.now();
  let isLooking = false;
  let hasEnded = false;

  /** Temporal has then given the step to another attempt, whether or not this worker has been told yet. */
  const noticeTimeout = (): void => {
    const { timedOut, notFound } = context.cancellationDetails ?? {};
    const isOverdue = timeout > 0 && performance.now() - sentAt > timeout;
    if (!hasEnded && (isOverdue || timedOut || notFound))
      givenUp.abort(ApplicationFailure.retryable(STOOD_STILL, TransientFailure.name));
  };
  const guardWrite = (): void => {
    noticeTimeout();
    givenUp.signal.throwIfAborted();
  };
  const beat = (): void => {
    noticeTimeout();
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
    const job = { signal, progress, attempt: info.attempt, isUrgent: isUrgentQueue(info.taskQueue) };
    return await withFence(guardWrite, () => service(job));
  } catch (error) {
    signal.throwIfAborted();
    throw toTemporalFailure(error);
  } finally {
    hasEnded = true;
    clearInterval(timer);
  }
}
