import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { SECOND } from '../../domain/time.js';

/** A worker polls at least once a minute. */
const POLLER_SILENCE = 75 * SECOND;

export async function hasPollers(client: Client, taskQueue: string): Promise<boolean> {
  const request = { namespace: client.options.namespace, taskQueue: { name: taskQueue } };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers.some(
    ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds ?? 0) * SECOND < POLLER_SILENCE,
  );
}

type PendingActivity = NonNullable<WorkflowExecutionDescription['raw']['pendingActivities']>[number];

export function isQueuedPlan({ activityType, lastStartedTime, attempt }: PendingActivity): boolean {
  return activityType?.name === 'runCheck' && !lastStartedTime && attempt === 1;
}
