import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter, type WorkflowExecutionDescription } from '@temporalio/client';
import type { Messages } from '../domain/cases/messages.js';
import { isPaused, type CheckSummary } from '../domain/cases/state.js';
import { UserError } from '../domain/errors.js';
import { instant, MINUTE, SECOND } from '../domain/time.js';
import { skipDamaged, UnreadableDocument } from '../infra/store/parse.js';
import { isQueuedPlan } from '../infra/temporal/health.js';
import { StoreFailure } from '../ports/store.js';
import type { Operator } from './operator.js';

const POLL_INTERVAL = 300;
const QUIET_POLL_INTERVAL = 500;
/**
 * How long to wait for a worker or Temporal to come back. Either may just be restarting, and the check then continues.
 */
const LONGEST_OUTAGE = 2 * MINUTE;
/** This is low because each attempt already includes the retries of the cloud's SDK. */
const MOST_STORE_ATTEMPTS = 2;
/** The workflow retries these activities without limit. */
const RETRIED_FOREVER = ['loadCheckpoint', 'saveCheckpoint', 'recordLostCheck'];
const MOST_STEP_ATTEMPTS = 5;
const WORKER_CHECK_INTERVAL = 10 * SECOND;
const NO_TEMPORAL = 'Temporal does not answer.';

/** Returns the number of the check that will answer the request. Requests that arrive together share one. */
export async function requestCheck(
  operator: Operator,
  environment: string,
  kind: 'check' | 'verify',
  payload: Messages['check'],
): Promise<number> {
  const reply = await operator.send(environment, kind, payload);
  if (reply.accepted) return reply.nextCheck;
  throw new UserError(`Refused: ${reply.reason}.`);
}

export function describeCurrentStep({ raw }: WorkflowExecutionDescription): string | undefined {
  const activities = raw.pendingActivities ?? [];
  if (activities.some(isQueuedPlan)) return 'waiting for a free plan slot';
  const failing = activities.find(({ lastFailure }) => lastFailure);
  const payload = activities.flatMap(({ heartbeatDetails }) => heartbeatDetails?.payloads ?? [])[0];
  const step = payload && defaultPayloadConverter.fromPayload<string>(payload);
  return failing
    ? `${step ?? 'waiting'} (attempt ${failing.attempt ?? 0}, last error: ${failing.lastFailure?.message ?? ''})`
    : step;
}

/** Finds a store error that keeps recurring. The workflow retries forever, so the user has to be told. */
export function findStoreProblem({ raw }: WorkflowExecutionDescription): string | undefined {
  const stuck = raw.pendingActivities?.find(({ activityType, attempt, lastFailure }) => {
    const type = lastFailure?.applicationFailureInfo?.type;
    if (type === StoreFailure.name || type === UnreadableDocument.name) return (attempt ?? 0) > MOST_STORE_ATTEMPTS;
    return Boolean(type) && RETRIED_FOREVER.includes(activityType?.name ?? '') && (attempt ?? 0) > MOST_STEP_ATTEMPTS;
  });
  return stuck?.lastFailure?.message ?? undefined;
}

/** Polls until the check with this number has finished. Without `progress`, it asks Temporal less often. */
export async function waitForCheck(
  operator: Operator,
  environment: string,
  number: number,
  progress?: (step: string) => void,
): Promise<CheckSummary> {
  let aliveAt = Date.now();
  let askedAt = Date.now();
  for (;;) {
    await sleep(progress ? POLL_INTERVAL : QUIET_POLL_INTERVAL);
    const shouldAsk = progress !== undefined || Date.now() - askedAt > WORKER_CHECK_INTERVAL;
    // Temporal is asked before the store is read, because a run saves its checkpoint before it ends.
    const running = shouldAsk ? await operator.runningWorkflow(environment).catch(() => null) : null;
    const state = await operator.store.checkpoints.read(environment).catch((error: unknown) => {
      // A running workflow replaces a damaged checkpoint when its check ends.
      if (running === undefined) throw error;
      skipDamaged(error);
      return undefined;
    });
    if (state?.lastCheck && state.lastCheck.number >= number) return state.lastCheck;
    if (!shouldAsk) continue;
    askedAt = Date.now();
    if (state && state.checksStarted < number && isPaused(state, instant(Date.now()))) {
      throw new UserError(`${environment} was paused before the check began. The check runs when the pause ends.`);
    }
    if (running === undefined) {
      throw new UserError(`The workflow was terminated before it saved a report in ${operator.config.store}.`);
    }
    const storeProblem = running && findStoreProblem(running);
    if (storeProblem)
      throw new UserError(`${storeProblem}\nThe check has no verdict yet. It continues when the store works again.`);
    const step = running ? describeCurrentStep(running) : 'waiting for Temporal';
    if (step) progress?.(step);
    if (Date.now() - aliveAt <= WORKER_CHECK_INTERVAL) continue;
    const obstacle = running ? await operator.obstacle(environment, running).catch(() => NO_TEMPORAL) : NO_TEMPORAL;
    if (!obstacle) aliveAt = Date.now();
    else if (Date.now() - aliveAt > LONGEST_OUTAGE)
      throw new UserError(`${obstacle}\nThe check has no verdict yet. It continues when that is fixed.`);
  }
}
