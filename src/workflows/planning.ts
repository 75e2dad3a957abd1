import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  isCancellation,
  proxyActivities,
  workflowInfo,
} from '@temporalio/workflow';
import type { CheckOrder, CheckResult } from '../services/requests.js';
import type { Activities } from '../activities/index.js';
import { planQueuesOf } from './contracts.js';
import { HEARTBEAT_TIMEOUT, isCheckQueued } from './activities.js';

/** Plans wait in Temporal, on queues of their own, until some worker has room. */
export function plans(lane: 'sweep' | 'urgent', queue = workflowInfo().taskQueue, longestWait?: number): Activities {
  return proxyActivities<Activities>({
    taskQueue: planQueuesOf(queue)[lane],
    scheduleToStartTimeout: longestWait,
    // The activity enforces the configured time-out itself, so that the engine is interrupted and waited for.
    startToCloseTimeout: '2 days',
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    // It gives up on transient errors sooner; the rest is for lost workers.
    retry: { initialInterval: '3 seconds', maximumAttempts: 5 },
  });
}

/** Gives nothing if a person came to wait for this environment while its check was still behind others. */
export async function checkInSweep(order: CheckOrder, isAwaited: () => boolean): Promise<CheckResult | undefined> {
  const scope = new CancellationScope();
  const progress = { hasEnded: false };
  const result = scope.run(() => plans('sweep').runCheck(order));
  const ended = (): boolean => (progress.hasEnded = true);
  result.then(ended, ended);
  // A cancel of the workflow ends these waits, and `result` reports it once the engine has stopped.
  const mayStepAside = await condition(() => progress.hasEnded || isAwaited())
    .then(() => !progress.hasEnded && isCheckQueued(order.environment))
    .catch(() => false);
  if (!mayStepAside) return result;
  scope.cancel();
  return result.catch((error: unknown) => {
    if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
    return undefined;
  });
}
