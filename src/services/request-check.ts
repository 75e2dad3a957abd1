import { findTaskQueue } from '../config/lookups.js';
import { instant, type Instant } from '../domain/time.js';
import { isQueuedPlan } from '../infra/temporal/health.js';
import {
  checkStartOptions,
  DRIFT_WORKFLOW,
  RUN_SUMMARIES,
  TICK_WORKFLOW,
  workflowIdOf,
} from '../workflows/contracts.js';
import { tickSignal } from '../workflows/messages.js';
import type { Dependencies } from './dependencies.js';
import { readForStart } from './records.js';

/** Asks as a schedule does, so the check waits for a pause to end and for the pipeline to go quiet. */
export async function requestCheck({ config, client, store }: Dependencies, environment: string): Promise<void> {
  const current = await config();
  // A wake-up may have been set before the configuration paused or dropped the environment.
  if (current.environments.get(environment)?.paused ?? true) return;
  const checkpoint = await readForStart(store, environment);
  await client.workflow.signalWithStart(DRIFT_WORKFLOW, {
    ...checkStartOptions(environment, findTaskQueue(current, environment), checkpoint, instant(Date.now())),
    signal: tickSignal,
  });
}

/** Starts a delayed workflow that asks for a check, so that no run has to stay open only to wait. */
export async function requestCheckAt(
  { config, client }: Dependencies,
  environment: string,
  at: Instant,
): Promise<void> {
  await client.workflow.start(TICK_WORKFLOW, {
    workflowId: `drift-wake/${environment}-${at}`,
    workflowIdConflictPolicy: 'USE_EXISTING',
    taskQueue: findTaskQueue(await config(), environment),
    args: [environment],
    staticSummary: RUN_SUMMARIES.wake(environment),
    startDelay: Math.max(1, Date.parse(at) - Date.now()),
  });
}

/** Whether the environment's plan still waits in Temporal for a worker with room. */
export async function isCheckQueued({ client }: Dependencies, environment: string): Promise<boolean> {
  const { raw } = await client.workflow.getHandle(workflowIdOf(environment)).describe();
  return raw.pendingActivities?.some(isQueuedPlan) ?? false;
}
