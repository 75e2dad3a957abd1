import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { NativeConnection, Runtime, Worker, type Logger } from '@temporalio/worker';
import { createActivities } from './activities/index.js';
import { LiveConfig } from './config/live-config.js';
import { listGlobProblems } from './config/load.js';
import type { Config } from './config/schema.js';
import { openKeyring, openStore } from './config/store.js';
import { messageOf } from './domain/errors.js';
import { HOUR, MINUTE, SECOND } from './domain/time.js';
import { pruneCaches } from './infra/files/caches.js';
import { packageFile } from './infra/files/paths.js';
import { SharedTurns } from './infra/store/limits/turns.js';
import { rootListKey, type RootLists } from './infra/store/root-lists.js';
import { RunningAttempts } from './infra/temporal/attempts.js';
import { workerOptions } from './infra/temporal/route.js';
import { StoreSchedule } from './infra/temporal/schedules.js';
import { ensureSearchAttributes, tryOwnersAttribute } from './infra/temporal/search-attributes.js';
import { connect, DATA_CONVERTER, type TemporalTarget } from './infra/temporal/target.js';
import { loadClouds } from './modules/clouds/index.js';
import { openSession } from './modules/engines/index.js';
import { openGitHost } from './modules/git-hosts/index.js';
import { openNotifiers } from './modules/notifiers/index.js';
import type { Glob } from './ports/environment.js';
import { describeIssue } from './report/issue.js';
import { describeFix } from './report/pull-request.js';
import { listsOf } from './report/whatif-files.js';
import { PlanSlots } from './services/check/plan-slots.js';
import { BranchWatch } from './services/fix/branch-watch.js';
import { refreshRoots } from './services/roots.js';
import { ScheduleSync } from './services/schedules.js';
import { listenForWrites } from './services/watch/listen.js';
import { planQueuesOf } from './workflows/contracts.js';

const CONFIG_POLL = SECOND;
const SYNC_RETRY = 15 * SECOND;
/** Schedules are synced this often even if nothing was edited, to bring back a Schedule that somebody deleted. */
const FULL_SYNC = 5 * MINUTE;
const LOST_ATTEMPTS_POLL = 2 * SECOND;
const CACHE_PRUNING = 6 * HOUR;
/** Temporal's default grows with the machine's memory. A workflow that is not cached is replayed from its history. */
const MOST_CACHED_WORKFLOWS = 200;

export interface WorkerOptions {
  config: Config;
  /** The task queues that the worker serves. */
  queues: string[];
  /** Records the configured store in Temporal, in place of the store that was used so far. */
  newStore: boolean;
  target: TemporalTarget;
  logger: Logger;
  signal: AbortSignal;
  onReady: (config: Config) => void;
}

/**
 * Keeps the roots that each glob matches up to date. It searches only for its own queues, since it may have no access
 * to other repositories.
 */
async function followRoots(
  live: LiveConfig,
  lists: RootLists,
  options: WorkerOptions,
  onSearched: () => void,
): Promise<void> {
  const { queues, logger, signal } = options;
  let searched = '';
  let searchAgainAt = 0;
  let unreadable: string[] = [];
  let reported: string[] = [];
  const ownGlobs = ({ globs }: Config): Glob[] =>
    globs.filter(({ taskQueues }) => taskQueues.some((taskQueue) => queues.includes(taskQueue)));
  do {
    let config = await live.current();
    const wanted = ownGlobs(config)
      .map(({ source }) => rootListKey(source))
      .join();
    if (wanted !== searched || Date.now() > searchAgainAt) {
      unreadable = await refreshRoots(ownGlobs(config), {
        lists,
        dataFolder: config.dataFolder,
        parentEnv: process.env,
        signal,
      });
      searched = wanted;
      searchAgainAt = Date.now() + config.globInterval;
      config = await live.reread();
    }
    const problems = [...unreadable, ...listGlobProblems(ownGlobs(config))];
    for (const problem of problems) if (!reported.includes(problem) && !signal.aborted) logger.warn(problem);
    reported = problems;
    onSearched();
  } while (await sleep(CONFIG_POLL, true, { signal }).catch(() => false));
}

/** Keeps the Schedules in step with the configuration, and reports ready after the first attempt. */
async function followConfig(
  live: LiveConfig,
  schedules: Pick<ScheduleSync, 'sync'>[],
  { logger, signal, onReady }: WorkerOptions,
): Promise<void> {
  let synced: Config | undefined;
  let syncAgainAt = 0;
  while (!signal.aborted) {
    const config = await live.current();
    if (config !== synced || Date.now() > syncAgainAt) {
      syncAgainAt = Date.now() + FULL_SYNC;
      await Promise.all(schedules.map((schedule) => schedule.sync(config))).catch((error: unknown) => {
        logger.warn(`Schedules are not in step with the configuration: ${messageOf((error as Error).cause ?? error)}`);
        syncAgainAt = Date.now() + SYNC_RETRY;
      });
      if (!synced) onReady(config);
      synced = config;
    }
    await sleep(CONFIG_POLL, undefined, { signal }).catch(() => undefined);
  }
}

/** Each worker prunes its own disk, so this cannot be an activity, which any worker might run. */
async function keepCachesPruned(live: LiveConfig, logger: Logger, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      for (const { kind, path } of await pruneCaches(await live.current()))
        logger.info(`Removed an unused ${kind}: ${path}`);
    } catch (error) {
      logger.warn(`The caches were not pruned: ${messageOf(error)}`);
    }
    await sleep(CACHE_PRUNING, undefined, { signal }).catch(() => undefined);
  }
}

/** No poll is waited for, so a repository that does not answer delays no other. */
async function keepWatchingBranches(watch: BranchWatch, signal: AbortSignal): Promise<void> {
  do void watch.poll(Date.now());
  while (await sleep(CONFIG_POLL, true, { signal }).catch(() => false));
}

async function keepFailingLostAttempts(
  live: LiveConfig,
  client: Client,
  { logger, signal }: WorkerOptions,
): Promise<void> {
  do {
    await new RunningAttempts((await live.current()).dataFolder).failLost(client).catch((error: unknown) => {
      if (!signal.aborted) logger.warn(`A lost worker's plan is retried only after its time-out: ${messageOf(error)}`);
    });
  } while (await sleep(LOST_ATTEMPTS_POLL, true, { signal }).catch(() => false));
}

/** Runs until `signal` aborts, then interrupts running plans and waits for them to release their locks. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { config, queues, target, logger } = options;
  if (config.encryptPlans) openKeyring().current();
  const client = await connect(target, 30 * SECOND);
  await ensureSearchAttributes(client);
  const hasOwnersAttribute = await tryOwnersAttribute(client, (message) => {
    logger.warn(message);
  });
  const store = openStore(config);
  const storeSchedule = new StoreSchedule(client, config.taskQueue, store.key);
  await (options.newStore ? storeSchedule.adopt() : storeSchedule.sync()).catch(async (error: unknown) => {
    await client.connection.close();
    throw error;
  });
  // The runtime is installed only now, because it would keep a process that has failed to start from exiting.
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const connection = await NativeConnection.connect(workerOptions(target.options, process.env));
  const live = new LiveConfig(config, store.roots, (problem) => {
    logger.error(`The configuration was not reloaded, and the last good one stays in force: ${problem}`);
  });

  const sharing = { blobs: store.blobs, warn: logger.warn.bind(logger) };
  const dependencies = {
    config: () => live.current(),
    store,
    client,
    server: { hasOwnersAttribute, temporalAddress: target.from === 'local' ? target.options.address : undefined },
    parentEnv: process.env,
    openSession,
    cloudsOf: await loadClouds(new SharedTurns(sharing), store.logs),
    openGitHost,
    openNotifiers,
    describeFix,
    describeIssue,
    listsOf,
    planSlots: new PlanSlots(config, sharing),
  };
  const activities = createActivities(dependencies);
  const common = {
    connection,
    namespace: target.namespace,
    activities,
    dataConverter: DATA_CONVERTER,
    // The activities space their own heartbeats, and one that fetches a cancel must not be held back.
    maxHeartbeatThrottleInterval: SECOND,
  };
  const workers = await Promise.all(
    queues.flatMap((taskQueue) => [
      Worker.create({
        ...common,
        taskQueue,
        workflowBundle: { codePath: packageFile('dist/workflow-bundle.cjs') },
        maxCachedWorkflows: MOST_CACHED_WORKFLOWS,
        stickyQueueScheduleToStartTimeout: 3 * SECOND,
      }),
      // It takes twice as many plans as it can run, so that plans which wait for a busy account do not keep the others
      // queued.
      ...Object.values(planQueuesOf(taskQueue)).map((plans) =>
        Worker.create({
          ...common,
          taskQueue: plans,
          maxConcurrentActivityTaskExecutions: 2 * config.concurrency,
          maxConcurrentActivityTaskPolls: 2,
        }),
      ),
    ]),
  );
  const announce = (message: string): void => {
    logger.info(message);
  };
  const failure = new AbortController();
  const schedules = queues.map((taskQueue) => new ScheduleSync(client, taskQueue, announce));
  const untilEnd = { ...options, signal: AbortSignal.any([options.signal, failure.signal]) };
  const search = new EventEmitter();
  const following = Promise.all([
    followRoots(live, store.roots, untilEnd, () => search.emit('searched')),
    once(search, 'searched').then(() => followConfig(live, [...schedules, storeSchedule, store.access], untilEnd)),
  ]);
  void keepCachesPruned(live, logger, untilEnd.signal);
  const forBranches = { config: () => live.current(), store, client, log: logger, parentEnv: process.env };
  void keepWatchingBranches(new BranchWatch(forBranches, queues, untilEnd.signal), untilEnd.signal);
  void keepFailingLostAttempts(live, client, untilEnd);
  const listening = listenForWrites({ ...dependencies, log: logger }, queues, untilEnd.signal);
  const runs = workers.map((worker) => worker.runUntil(following));
  try {
    await Promise.all(runs);
  } finally {
    failure.abort();
    await Promise.allSettled([...runs, listening]);
    await Promise.all([connection.close(), client.connection.close()]);
  }
}
