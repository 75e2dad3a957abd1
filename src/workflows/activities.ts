import { patched, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { upgradeTriageResult } from '../domain/upgrades.js';

/** How long a lost worker goes unnoticed. */
export const HEARTBEAT_TIMEOUT = '20 seconds';

const heartbeating = proxyActivities<Activities>({
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  retry: { initialInterval: '3 seconds', maximumAttempts: 5, nonRetryableErrorTypes: ['UnreadableDocument'] },
});
export const { publishFix, prune } = heartbeating;
export const triage: Activities['triage'] = (request) => heartbeating.triage(request).then(upgradeTriageResult);
export const lookAgain: Activities['lookAgain'] = (request) =>
  heartbeating.lookAgain(request).then(upgradeTriageResult);

// Retried without limit: giving up would lose decisions, and while the store is away there is nothing else to do.
const persistent = proxyActivities<Activities>({
  startToCloseTimeout: '30 seconds',
  retry: { maximumInterval: '30 seconds' },
});
export const { saveCheckpoint, recordLostCheck, wakeLater } = persistent;

// It records a channel's failure and says when to try again. These retries are for lost workers and the store.
export const { deliver } = proxyActivities<Activities>({
  startToCloseTimeout: '1 hour',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  retry: { maximumInterval: '5 minutes' },
});

const local = proxyLocalActivities<Activities>({
  startToCloseTimeout: '30 seconds',
  localRetryThreshold: '1 second',
  retry: { maximumInterval: '30 seconds' },
});

// Every later message waits for it, so it soon gives up, and its own message is refused.
export const { verifySender } = proxyActivities<Activities>({
  startToCloseTimeout: '15 seconds',
  retry: { initialInterval: '500 milliseconds', maximumAttempts: 3 },
});

// Earlier runs used a local activity. One that outlasts its workflow task can leave a history that does not replay.
export const loadCheckpoint: Activities['loadCheckpoint'] = (environment) =>
  (patched('load-checkpoint-as-activity') ? persistent : local).loadCheckpoint(environment);

// The next tick makes up for one that is lost.
export const { requestCheck } = proxyActivities<Activities>({
  startToCloseTimeout: '30 seconds',
  retry: { maximumAttempts: 10 },
});

// Checks wait for these, so each gives up in the end, with an alert.
export const { withdrawFix, concludeFix } = proxyActivities<Activities>({
  startToCloseTimeout: '2 minutes',
  retry: { initialInterval: '3 seconds', maximumAttempts: 4 },
});

// The next poll goes on from where this one did, so none of these is tried again.
export const { listFeeds, readHeads, isCheckQueued } = proxyActivities<Activities>({
  scheduleToCloseTimeout: '1 minute',
  retry: { maximumAttempts: 1 },
});

export const { pollFeed } = proxyActivities<Activities>({
  startToCloseTimeout: '15 minutes',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  retry: { maximumAttempts: 1 },
});
