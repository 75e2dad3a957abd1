// What a heartbeat would tell of an activity's attempt, learnt by means that Temporal Cloud does not bill.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Info } from '@temporalio/activity';
import { ActivityNotFoundError, ApplicationFailure, type Client } from '@temporalio/client';
import { SECOND } from '../../domain/time.js';
import { orIfGone } from '../files/caches.js';

const STARTED = 2;
const RUNNING = 1;

/** False once the attempt is cancelled, paused or timed out, or its workflow has ended. */
export async function isAttemptWanted(
  { workflowService, options }: Client,
  { workflowExecution: execution, activityId, attempt }: Pick<Info, 'workflowExecution' | 'activityId' | 'attempt'>,
): Promise<boolean> {
  const { workflowExecutionInfo, pendingActivities } = await workflowService.describeWorkflowExecution({
    namespace: options.namespace,
    execution,
  });
  const pending = pendingActivities.find((activity) => activity.activityId === activityId);
  const isRunning = workflowExecutionInfo?.status?.valueOf() === RUNNING;
  return isRunning && pending?.state?.valueOf() === STARTED && pending.attempt === attempt;
}

const TOUCH_EVERY = 4 * SECOND;
const LOST_AFTER = 20 * SECOND;

/**
 * A file for each attempt that runs with this data folder, which its worker keeps fresh. A worker that is started again
 * after a kill finds the stale ones, so those attempts need not wait for a long heartbeat time-out.
 */
export class RunningAttempts {
  private readonly folder: string;

  constructor(dataFolder: string) {
    this.folder = join(dataFolder, 'attempts');
  }

  /** The work goes on if the disk is full, since the time-out still covers it. */
  async track<T>(taskToken: Uint8Array, work: () => Promise<T>): Promise<T> {
    const file = join(this.folder, randomUUID());
    const ignore = (): undefined => undefined;
    const written = mkdir(this.folder, { recursive: true, mode: 0o700 })
      .then(() => writeFile(file, taskToken, { mode: 0o600 }))
      .catch(ignore);
    const timer = setInterval(() => void utimes(file, new Date(), new Date()).catch(ignore), TOUCH_EVERY);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      void written.then(() => rm(file, { force: true })).catch(ignore);
    }
  }

  /** Fails each attempt whose worker is gone, so that Temporal retries it. */
  async failLost(client: Client): Promise<void> {
    for (const name of await readdir(this.folder).catch(orIfGone([]))) {
      const file = join(this.folder, name);
      const stats = await stat(file).catch(orIfGone(undefined));
      if (!stats || Date.now() - stats.mtimeMs < LOST_AFTER) continue;
      const taskToken = await readFile(file).catch(orIfGone(undefined));
      // The file is only a short cut, so it gets one try: a damaged one would otherwise be tried for ever.
      await rm(file, { force: true });
      if (!taskToken?.length) continue;
      await client.activity
        .fail(taskToken, ApplicationFailure.retryable('Its worker was lost.', 'LostWorker'))
        .catch((error: unknown) => {
          if (!(error instanceof ActivityNotFoundError)) throw error;
        });
    }
  }
}
