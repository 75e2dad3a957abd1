import { defaultPayloadConverter, type WorkflowExecutionDescription } from '@temporalio/client';
import { isPaused, type CheckSummary } from '../domain/cases/state.js';
import { UserError } from '../domain/errors.js';
import { remedyFor } from '../domain/findings/remedies.js';
import type { CheckError } from '../domain/findings/report.js';
import { instant } from '../domain/time.js';
import { skipDamaged, UnreadableDocument } from '../infra/store/parse.js';
import { isQueuedPlan, NO_TEMPORAL } from '../infra/temporal/health.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { StoreFailure } from '../ports/store.js';
import type { Operator } from './operator.js';

/** This is low because each attempt already includes the retries of the cloud's SDK. */
const MOST_STORE_ATTEMPTS = 2;
/** The workflow retries these activities without limit. */
const RETRIED_FOREVER = ['loadCheckpoint', 'saveCheckpoint', 'recordLostCheck'];
const MOST_STEP_ATTEMPTS = 5;

/** How far to look: at the checkpoint alone, at the running workflow too, or also at whether it has a worker. */
export const DEPTHS = ['store', 'workflow', 'workers'] as const;
export type Depth = (typeof DEPTHS)[number];

export interface CheckProgress {
  finished?: CheckSummary;
  step?: string;
  /** What keeps the check from continuing, for now. */
  obstacle?: string;
}

export const describeRemedy = (error: Pick<CheckError, 'kind' | 'denied'>): string =>
  remedyFor(error, CLOUD_RULES).text;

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

/** Looks once at the check with this number. It throws if there is no point in waiting for it. */
export async function readCheckProgress(
  operator: Operator,
  environment: string,
  number: number,
  depth: Depth,
): Promise<CheckProgress> {
  // Temporal is asked before the store is read, because a run saves its checkpoint before it ends.
  const running = depth === 'store' ? null : await operator.runningWorkflow(environment).catch(() => null);
  const state = await operator.store.checkpoints.read(environment).catch((error: unknown) => {
    // A running workflow replaces a damaged checkpoint when its check ends.
    if (running === undefined) throw error;
    skipDamaged(error);
    return undefined;
  });
  if (state?.lastCheck && state.lastCheck.number >= number) return { finished: state.lastCheck };
  if (depth === 'store') return {};
  if (state && state.checksStarted < number && isPaused(state, instant(Date.now()))) {
    throw new UserError(`${environment} was paused before the check began. The check runs when the pause ends.`);
  }
  if (running === undefined) {
    throw new UserError(`The workflow was terminated before it saved a report in ${operator.config.store}.`);
  }
  if (running === null) return { step: 'waiting for Temporal', obstacle: NO_TEMPORAL };
  const storeProblem = findStoreProblem(running);
  if (storeProblem)
    throw new UserError(`${storeProblem}\nThe check has no verdict yet. It continues when the store works again.`);
  const step = describeCurrentStep(running);
  if (depth === 'workflow') return { step };
  return { step, obstacle: await operator.obstacle(environment, running).catch(() => NO_TEMPORAL) };
}
