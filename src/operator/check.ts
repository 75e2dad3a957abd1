import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter, type WorkflowExecutionDescription } from '@temporalio/client';
import { StoreFailure } from '../ports/store.js';
import { skipDamaged, UnreadableDocument } from '../infra/store/parse.js';
import { isQueuedPlan } from '../infra/temporal/pollers.js';
import type { Messages } from '../domain/cases/messages.js';
import { isPaused, type CheckSummary } from '../domain/cases/state.js';
import { UserError } from '../domain/errors.js';
import { instant, MINUTE, SECOND } from '../domain/time.js';
import type { Operator } from './operator.js';

const POLL_INTERVAL = 300;
const QUIET_POLL_INTERVAL = 500;
/** A worker or Temporal may be restarting, and the check goes on afterwards. */
const OUTAGE_PATIENCE = 2 * MINUTE;
/** Each has had the retries of the cloud's SDK. */
const MOST_STORE_ATTEMPTS = 2;
/** The workflow tries these again for as long as they fail. */
const ENDLESS_STEPS = ['loadCheckpoint', 'saveCheckpoint', 'recordLostCheck'];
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

export function stepOf({ raw }: WorkflowExecutionDescription): string | undefined {
  const activities = raw.pendingActivities ?? [];
  if (activities.some(isQueuedPlan)) return 'waiting for a free plan slot';
  const failing = activities.find(({ lastFailure }) => lastFailure);
  const payload = activities.flatMap(({ heartbeatDetails }) => heartbeatDetails?.payloads ?? [])[0];
  const step = payload && defaultPayloadConverter.fromPayload<string>(payload);
  return failing
    ? `${step ?? 'waiting'} (attempt ${failing.attempt ?? 0}, after: ${failing.lastFailure?.message ?? ''})`
    : step;
}

/** The workflow itself waits for the store for as long as it takes. */
export function storeProblemOf({ raw }: WorkflowExecutionDescription): string | undefined {
  const stuck = raw.pendingActivities?.find(({ activityType, attempt, lastFailure }) => {
    const type = lastFailure?.applicationFailureInfo?.type;
    if (type === StoreFailure.name || type === UnreadableDocument.name) return (attempt ?? 0) > MOST_STORE_ATTEMPTS;
    return Boolean(type) && ENDLESS_STEPS.includes(activityType?.name ?? '') && (attempt ?? 0) > MOST_STEP_ATTEMPTS;
  });
  return stuck?.lastFailure?.message ?? undefined;
}

/** With nobody to show its steps to, it asks Temporal less often. */
export async function waitForCheck(
  operator: Operator,
  environment: string,
  number: number,
  progress?: (step: string) => void,
): Promise<CheckSummary> {
  let [aliveAt, askedAt] = [Date.now(), Date.now()];
  for (;;) {
    await sleep(progress ? POLL_INTERVAL : QUIET_POLL_INTERVAL);
    const asks = progress !== undefined || Date.now() - askedAt > WORKER_CHECK_INTERVAL;
    // Asked first: a run saves its checkpoint before it ends.
    const running = asks ? await operator.runningWorkflow(environment).catch(() => null) : null;
    const state = await operator.store.checkpoints.read(environment).catch((error: unknown) => {
      // A workflow that runs replaces a damaged checkpoint when its check ends.
      if (running === undefined) throw error;
      skipDamaged(error);
      return undefined;
    });
    if (state?.lastCheck && state.lastCheck.number >= number) return state.lastCheck;
    if (!asks) continue;
    askedAt = Date.now();
    if (state && state.checksStarted < number && isPaused(state, instant(Date.now()))) {
      throw new UserError(`${environment} was paused before the check began. It runs when the pause ends.`);
    }
    if (running === undefined) {
      throw new UserError(`The workflow ended with no report in ${operator.config.store}. It was terminated.`);
    }
    const storeProblem = running && storeProblemOf(running);
    if (storeProblem)
      throw new UserError(`${storeProblem}\nThe check has no verdict, and goes on when the store is mended.`);
    const step = running ? stepOf(running) : 'waiting for Temporal';
    if (step) progress?.(step);
    if (Date.now() - aliveAt <= WORKER_CHECK_INTERVAL) continue;
    const obstacle = running ? await operator.obstacle(environment, running).catch(() => NO_TEMPORAL) : NO_TEMPORAL;
    if (!obstacle) aliveAt = Date.now();
    else if (Date.now() - aliveAt > OUTAGE_PATIENCE)
      throw new UserError(`${obstacle}\nThe check has no verdict, and goes on when that is mended.`);
  }
}
