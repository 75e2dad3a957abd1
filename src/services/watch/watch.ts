import { findOwnTaskQueue } from '../../config/lookups.js';
import { CLOCK_MARGIN } from '../../domain/attribution/attribute.js';
import { messageOf } from '../../domain/errors.js';
import { Fleet } from '../../domain/estate/resource-index.js';
import { groupBy } from '../../domain/lists.js';
import { instant, later, type Instant } from '../../domain/time.js';
import { applyProbe, tidyCreations, wantsProbe } from '../../domain/watch/creations.js';
import { cloudOfFeed, newFeed, type Feed, type LogFeeds } from '../../domain/watch/feed.js';
import { noteAsked, queueCheckOfAll, takeDueChecks } from '../../domain/watch/pending-checks.js';
import { applyWrites, nextPollWindow } from '../../domain/watch/writes.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import { describeSchedule } from '../../infra/temporal/schedules.js';
import type { Environment } from '../../ports/environment.js';
import type { Dependencies } from '../dependencies.js';
import type { Job } from '../job.js';
import { requestCheck } from '../request-check.js';
import type { FeedOrder } from '../requests.js';

/** Environments that share a log may differ in what they may read. */
const MOST_IDENTITIES_TRIED = 3;
const MOST_PROBES = 50;

type Watcher = Environment & { feeds: LogFeeds };

/**
 * The logs to poll, each listed once. Only this task queue's environments count, since only their own workers have their
 * credentials. An environment that was never checked has no logs yet.
 */
export async function listFeeds(
  { config, store, cloudsOf, parentEnv }: Dependencies,
  taskQueue: string,
): Promise<FeedOrder[]> {
  const current = await config();
  const { environments, watchInterval } = current;
  const queue = taskQueue === current.taskQueue ? undefined : taskQueue;
  const indexes = new Map((await store.estate.indexes(environments.keys())).map((index) => [index.environment, index]));
  const pairs = [...environments.values()].flatMap((environment) => {
    const { name, watch, scope } = environment;
    const indexed =
      watch && watchInterval > 0 && findOwnTaskQueue(current, name) === queue ? indexes.get(name)?.feeds : undefined;
    const keys = indexed ? cloudsOf(environment, parentEnv).flatMap(({ feeds }) => feeds.feedsFor(indexed, scope)) : [];
    return keys.map((key) => ({ key, name }));
  });
  const orders = groupBy(pairs, ({ key }) => key);
  for (const feed of await store.estate.feeds((key) => !orders.has(key))) {
    if (feed.queue === queue && feed.environments.length) await store.estate.saveFeed({ ...feed, environments: [] });
  }
  return [...orders].map(([key, own]) => ({ key, queue, environments: own.map(({ name }) => name) }));
}

/** A log that cannot be read leaves the cursor where it is, so nothing is lost. */
async function readNews(
  feed: Feed,
  watchers: Watcher[],
  fleet: Fleet,
  now: Instant,
  signal: AbortSignal,
): Promise<void> {
  const window = nextPollWindow(feed, watchers, now);
  for (const { feeds } of watchers.slice(0, MOST_IDENTITIES_TRIED)) {
    try {
      const { writes, complete } = await feeds.read(feed.key, window, signal);
      feed.problem = null;
      applyWrites(feed, writes, watchers, fleet, window);
      if (complete && !window.isCut) return;
      feed.problem = 'the log had more than one poll reads, so its environments are checked once an hour instead';
      queueCheckOfAll(feed, 'its log had more than one poll reads', now);
      return;
    } catch (error) {
      signal.throwIfAborted();
      feed.problem = messageOf(error);
    }
  }
}

async function probeCreations(feed: Feed, watchers: Watcher[], now: Instant, signal: AbortSignal): Promise<void> {
  const due = watchers.flatMap(({ name, scope, feeds }) =>
    feed.creations
      .filter((creation) => creation.environment === name && wantsProbe(creation, scope, now))
      .map((creation) => ({ creation, feeds })),
  );
  for (const { creation, feeds } of due.slice(0, MOST_PROBES))
    applyProbe(feed, creation, await feeds.probe(creation, signal), now);
}

async function askForChecks(dependencies: Dependencies, feed: Feed, interval: number, now: Instant): Promise<void> {
  const { store, client, log } = dependencies;
  for (const [environment, { lastWriteAt, why }] of takeDueChecks(feed, interval, now)) {
    const plannedAt = (await store.checkpoints.read(environment).catch(skipUnreadable))?.lastComparedAt;
    if (plannedAt && plannedAt > later(lastWriteAt, CLOCK_MARGIN)) continue;
    if ((await describeSchedule(client, environment))?.state.paused) continue;
    log.info(`${environment}: asking for a check, because ${why}`);
    await requestCheck(dependencies, environment);
    noteAsked(feed, environment, now);
  }
}

export async function pollFeed(
  dependencies: Dependencies,
  { key, queue, environments: names }: FeedOrder,
  { signal }: Job,
): Promise<void> {
  const { store, cloudsOf, parentEnv, log } = dependencies;
  const { environments, watchInterval } = await dependencies.config();
  const watchers = names.flatMap((name): Watcher[] => {
    const environment = environments.get(name);
    const cloud = environment && cloudsOf(environment, parentEnv).find((cloud) => cloud.name === cloudOfFeed(key));
    return cloud ? [{ ...environment, feeds: cloud.feeds }] : [];
  });
  const feed = { ...((await store.estate.feed(key, queue)) ?? newFeed(key)), queue, environments: names };
  const fleet = new Fleet(await store.estate.indexes(environments.keys()), await store.keyedHash());
  const now = instant(Date.now());
  const earlierProblem = feed.problem;

  await readNews(feed, watchers, fleet, now, signal);
  if (feed.problem && feed.problem !== earlierProblem) log.warn(`The watch of ${key}: ${feed.problem}`);
  tidyCreations(feed, fleet, now);
  await probeCreations(feed, watchers, now, signal);
  // Saved before asking, because the check reads it; and after, so that a crash repeats a request and loses none.
  await store.estate.saveFeed(feed);
  if (Object.keys(feed.owed).length === 0) return;
  await askForChecks(dependencies, feed, watchInterval, now);
  await store.estate.saveFeed(feed);
}
