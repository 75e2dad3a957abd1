// How the workflows call each activity: its time-outs, its retries and its task queue.
import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  patched,
  proxyActivities,
  proxyLocalActivities,
  rootCause,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { planQueuesOf } from './contracts.js';

/** How long a lost worker goes unnoticed. */
const HEARTBEAT_TIMEOUT = '20 seconds';

/** The failure type of a file in the store that is damaged, or is of a later format. No retry mends it. */
const UNREADABLE_DOCUMENT = 'UnreadableDocument';

const PLAN: ActivityOptions = {
  // The activity enforces the configured time-out itself, so that the engine is interrupted and waited for.
  startToCloseTimeout: '2 days',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  // The activity gives up on transient errors sooner. The remaining attempts are for lost workers.
  retry: { initialInterval: '3 seconds', maximumAttempts: 5 },
};

const LONG: ActivityOptions = {
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  retry: { initialInterval: '3 seconds', maximumAttempts: 5, nonRetryableErrorTypes: [UNREADABLE_DOCUMENT] },
};

/** Giving up would lose decisions, and while the store is unreachable there is nothing else to do. */
const RETRIED_FOR_EVER = { startToCloseTimeout: '30 seconds', retry: { maximumInterval: '30 seconds' } } as const;

/** Checks wait for these activities, so each gives up within minutes and raises an alert. */
const BEFORE_CHECKS: ActivityOptions = {
  startToCloseTimeout: '2 minutes',
  retry: { initialInterval: '3 seconds', maximumAttempts: 4 },
};

/** The next poll asks again, so a failure is not retried. */
const POLL: ActivityOptions = { scheduleToCloseTimeout: '1 minute', retry: { maximumAttempts: 1 } };

const OPTIONS: Record<keyof Activities, ActivityOptions> = {
  runCheck: PLAN,
  prepareFix: PLAN,
  planImpact: PLAN,
  triage: LONG,
  lookAgain: LONG,
  prune: LONG,
  listScopes: LONG,
  loadCheckpoint: RETRIED_FOR_EVER,
  saveCheckpoint: RETRIED_FOR_EVER,
  recordLostCheck: RETRIED_FOR_EVER,
  wakeLater: RETRIED_FOR_EVER,
  concludeFix: BEFORE_CHECKS,
  withdrawFix: BEFORE_CHECKS,
  // Checks wait for this too. The limit covers all attempts, and leaves time to clone the repository.
  publishFix: { ...LONG, scheduleToCloseTimeout: '10 minutes' },
  listFeeds: POLL,
  readHeads: POLL,
  isCheckQueued: POLL,
  pollFeed: { startToCloseTimeout: '15 minutes', heartbeatTimeout: HEARTBEAT_TIMEOUT, retry: { maximumAttempts: 1 } },
  // Every later message waits for this, so it gives up soon, and the message that it was verifying is refused.
  verifySender: {
    startToCloseTimeout: '15 seconds',
    retry: { initialInterval: '500 milliseconds', maximumAttempts: 3 },
  },
  // The next tick makes up for a request that is lost.
  requestCheck: { startToCloseTimeout: '30 seconds', retry: { maximumAttempts: 10 } },
  // The activity records a channel's failure and says when to try again. These retries are for lost workers and the
  // store.
  deliver: {
    startToCloseTimeout: '1 hour',
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    retry: { maximumInterval: '5 minutes' },
  },
};

/**
 * An activity, with the summary that Temporal's timeline shows for it. The UI renders a summary as Markdown, so it
 * holds only our own words, ids and configured names, and never text that a user wrote.
 */
export function activity<Name extends keyof Activities>(
  name: Name,
  summary: string,
  options: ActivityOptions = {},
): Activities[Name] {
  return proxyActivities<Activities>({ ...OPTIONS[name], ...options, summary })[name];
}

/** Plans wait in Temporal, on queues of their own, until some worker has room. */
export function onPlanQueue(lane: 'sweep' | 'urgent', taskQueue = workflowInfo().taskQueue): ActivityOptions {
  return { taskQueue: planQueuesOf(taskQueue)[lane] };
}

/** Old histories hold a local activity here. If that outlasts its workflow task, the history may not replay. */
export function loadCheckpoint(environment: string): Promise<EnvironmentState> {
  return patched('load-checkpoint-as-activity')
    ? activity('loadCheckpoint', 'Load the checkpoint')(environment)
    : proxyLocalActivities<Activities>({ ...RETRIED_FOR_EVER, localRetryThreshold: '1 second' }).loadCheckpoint(
        environment,
      );
}

/** Why an activity failed. A cancellation is no failure, and is thrown on. */
export function failureReason(error: unknown): string {
  if (isCancellation(error)) throw error;
  return rootCause(error) ?? 'it gave no reason';
}

/** `lead` blames the workers, so it is left out for an unreadable file, whose own message says what to do. */
export function describeFailure(lead: string, error: unknown): string {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  const isUnreadableFile = cause instanceof ApplicationFailure && cause.type === UNREADABLE_DOCUMENT;
  return isUnreadableFile ? failureReason(error) : `${lead}: ${failureReason(error)}`;
}
