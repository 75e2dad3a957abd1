import type { Client, ScheduleSummary } from '@temporalio/client';
import { listTaskQueues } from '../../config/lookups.js';
import { SECOND } from '../../domain/time.js';
import { hasPollers, reportedWorkflows } from '../../infra/temporal/health.js';
import { DRIFT_WORKFLOW, workflowIdOf } from '../../workflows/contracts.js';
import type { Operator } from '../operator.js';

export const TEMPORAL_WAIT = 4 * SECOND;
const SCHEDULES_CACHED_FOR = 15 * SECOND;
const PAGE_SIZE = 1000;

/** The facts about the fleet that are in Temporal and not in the store. */
export interface TemporalHealth {
  /** For each task queue, whether a worker polls it. */
  workers: Map<string, boolean>;
  /** For each environment with a running check, the check's id. */
  checking: Map<string, string>;
  /** The ids of the workflows whose workflow task keeps failing. */
  failing?: Set<string>;
  schedules: Map<string, Pick<ScheduleSummary, 'state' | 'info'>>;
  schedulesReadAt: number;
}

const PREFIX = workflowIdOf('');

async function runningChecks(client: Client): Promise<TemporalHealth['checking']> {
  const query = `WorkflowType = "${DRIFT_WORKFLOW}" AND ExecutionStatus = "Running" AND DriftCheck IS NOT NULL`;
  const found = new Map<string, string>();
  for await (const { workflowId, typedSearchAttributes } of client.workflow.list({ query, pageSize: PAGE_SIZE })) {
    const id = typedSearchAttributes.get({ name: 'DriftCheck', type: 'KEYWORD' });
    if (id) found.set(workflowId.slice(PREFIX.length), id);
  }
  return found;
}

async function listSchedules(client: Client): Promise<TemporalHealth['schedules']> {
  const found: TemporalHealth['schedules'] = new Map();
  for await (const { scheduleId, state, info } of client.schedule.list({ pageSize: PAGE_SIZE })) {
    if (scheduleId.startsWith(PREFIX)) found.set(scheduleId.slice(PREFIX.length), { state, info });
  }
  return found;
}

async function readWorkers({ client, config }: Operator): Promise<TemporalHealth['workers']> {
  return new Map(
    await Promise.all(listTaskQueues(config).map(async (queue) => [queue, await hasPollers(client, queue)] as const)),
  );
}

export const hasAnyWorker = ({ workers }: Pick<TemporalHealth, 'workers'>): boolean =>
  [...workers.values()].includes(true);

/**
 * Makes three list calls, and one call for each task queue. The lists of schedules and of failing workflows are reused
 * from `last` for a short time.
 */
export function readTemporalHealth(operator: Operator, last: TemporalHealth | null): Promise<TemporalHealth> {
  const { client, config } = operator;
  const hasEverySchedule = [...config.environments.keys()].every((name) => last?.schedules.has(name));
  const kept = last && hasEverySchedule && Date.now() - last.schedulesReadAt < SCHEDULES_CACHED_FOR ? last : undefined;
  return client.withDeadline(Date.now() + TEMPORAL_WAIT, async () => {
    const [workers, schedules, failing] = await Promise.all([
      readWorkers(operator),
      kept?.schedules ?? listSchedules(client),
      kept?.failing ?? reportedWorkflows(client),
    ]);
    // No check runs without a worker, and the search attribute does not exist until the first worker has started.
    const checking = hasAnyWorker({ workers }) ? await runningChecks(client) : new Map<string, string>();
    return { workers, checking, failing, schedules, schedulesReadAt: kept?.schedulesReadAt ?? Date.now() };
  });
}
