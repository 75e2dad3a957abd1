import { findOwnTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { CLOCK_MARGIN } from '../../domain/attribution/attribute.js';
import type { LogWindow } from '../../domain/attribution/audit-log.js';
import { TOO_BUSY } from '../../domain/attribution/log-rate.js';
import { messageOf } from '../../domain/errors.js';
import { Fleet, type ResourceIndex } from '../../domain/estate/resource-index.js';
import { groupBy } from '../../domain/lists.js';
import { instant, later, type Instant } from '../../domain/time.js';
import { applyProbe, tidyCreations, wantsProbe } from '../../domain/watch/creations.js';
import {
  cloudOfFeed,
  newFeed,
  type Creation,
  type Feed,
  type LogFeeds,
  type PendingCheck,
  type Presence,
} from '../../domain/watch/feed.js';
import { beginAsking, endAsking, queueCheckOfAll, type AskingOutcome } from '../../domain/watch/pending-checks.js';
import { applyWrites, dismissUnconfirmed, nextPollWindow } from '../../domain/watch/writes.js';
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

const knownFeedKeys = new WeakMap<Environment, { indexed: string[]; keys: string[] }>();

/** Opening every environment's clouds at each poll would keep a worker of a large fleet busy for seconds. */
function feedKeysOf({ cloudsOf, parentEnv }: Dependencies, environment: Environment, indexed: string[]): string[] {
  const known = knownFeedKeys.get(environment);
  if (known?.indexed === indexed) return known.keys;
  const keys = cloudsOf(environment, parentEnv).flatMap(({ feeds }) => feeds.feedsFor(indexed, environment.scope));
  knownFeedKeys.set(environment, { indexed, keys });
  return keys;
}

/** The logs that these environments are watched in, each listed once for each task queue. */
export function ordersFor(
  dependencies: Dependencies,
  config: Config,
  environments: Environment[],
  indexes: ResourceIndex[],
): FeedOrder[] {
  const feedsOf = new Map(indexes.map(({ environment, feeds }) => [environment, feeds]));
  const pairs = environments.flatMap((environment) => {
    const { name, watch } = environment;
    const indexed = watch && config.watchInterval > 0 ? feedsOf.get(name) : undefined;
    const keys = indexed ? feedKeysOf(dependencies, environment, indexed) : [];
    return keys.map((key) => ({ key, queue: findOwnTaskQueue(config, name), name }));
  });
  return [...groupBy(pairs, ({ key, queue }) => `${key} ${queue ?? ''}`).values()].flatMap((own) =>
    own.slice(0, 1).map(({ key, queue }) => ({ key, queue, environments: own.map(({ name }) => name) })),
  );
}

/**
 * The logs to poll, each listed once. Only this task queue's environments count, since only their own workers have their
 * credentials. An environment that was never checked has no logs yet.
 */
export async function listFeeds(dependencies: Dependencies, taskQueue: string): Promise<FeedOrder[]> {
  const { estate } = dependencies.store;
  const config = await dependencies.config();
  const queue = taskQueue === config.taskQueue ? undefined : taskQueue;
  const own = [...config.environments.values()].filter(({ name }) => findOwnTaskQueue(config, name) === queue);
  const orders = ordersFor(dependencies, config, own, await estate.indexes(config.environments.keys()));
  const keys = new Set(orders.map(({ key }) => key));
  for (const feed of await estate.feeds((key) => !keys.has(key))) {
    if (feed.queue !== queue || feed.environments.length === 0) continue;
    await estate.updateFeed(feed.key, queue, (unwatched) => {
      unwatched.environments = [];
    });
  }
  return orders;
}

type News = Awaited<ReturnType<LogFeeds['read']>> | { problem: string | null };

async function readNews(key: string, watchers: Watcher[], window: LogWindow, signal: AbortSignal): Promise<News> {
  let problem: string | null = null;
  for (const { feeds } of watchers.slice(0, MOST_IDENTITIES_TRIED)) {
    try {
      return await feeds.read(key, window, signal);
    } catch (error) {
      signal.throwIfAborted();
      problem = messageOf(error);
    }
  }
  return { problem };
}

/** A log that cannot be read leaves the cursor where it is, so nothing is lost. */
function applyNews(
  feed: Feed,
  news: News,
  watchers: Watcher[],
  fleet: Fleet,
  window: ReturnType<typeof nextPollWindow>,
): void {
  if ('problem' in news) {
    feed.problem = news.problem;
    return;
  }
  feed.problem = null;
  applyWrites(feed, news.writes, watchers, fleet, window);
  if (news.complete && !window.isCut) {
    dismissUnconfirmed(feed, watchers, window);
    return;
  }
  feed.problem = TOO_BUSY;
  queueCheckOfAll(feed, 'its log had more than one poll reads', window.to);
}

async function probeCreations(
  { store }: Dependencies,
  feed: Feed,
  watchers: Watcher[],
  now: Instant,
  signal: AbortSignal,
): Promise<Feed> {
  const due = watchers.flatMap(({ name, scope, feeds }) =>
    feed.creations
      .filter((creation) => creation.environment === name && wantsProbe(creation, scope, now))
      .map((creation) => ({ creation, feeds })),
  );
  if (due.length === 0) return feed;
  const idOf = ({ key, creator }: Creation): string => `${key} ${creator.time}`;
  const answers = new Map<string, Presence>();
  for (const { creation, feeds } of due.slice(0, MOST_PROBES))
    answers.set(idOf(creation), await feeds.probe(creation, signal));
  return store.estate.updateFeed(feed.key, feed.queue, (current) => {
    for (const creation of current.creations) {
      const presence = answers.get(idOf(creation));
      if (presence && !creation.ended) applyProbe(current, creation, presence, now);
    }
  });
}

async function askForCheck(
  dependencies: Dependencies,
  environment: string,
  { lastWriteAt, why }: PendingCheck,
): Promise<AskingOutcome> {
  const { store, client, log } = dependencies;
  const plannedAt = (await store.checkpoints.read(environment).catch(skipUnreadable))?.lastComparedAt;
  if (plannedAt && plannedAt > later(lastWriteAt, CLOCK_MARGIN)) return 'not-needed';
  if ((await describeSchedule(client, environment))?.state.paused) return 'not-needed';
  log.info(`${environment}: asking for a check, because ${why}`);
  await requestCheck(dependencies, environment);
  return 'asked';
}

/** Requests the feed's checks that are due at `now`. Any number of workers may do so at once. Returns the feed. */
export async function askForChecks(dependencies: Dependencies, { key, queue }: FeedOrder, now: Instant): Promise<Feed> {
  const { estate } = dependencies.store;
  const { watchInterval } = await dependencies.config();
  const takenAt = instant(Date.now());
  let due: [string, PendingCheck][] = [];
  let feed = await estate.updateFeed(key, queue, (current) => {
    due = beginAsking(current, watchInterval, now, takenAt);
  });
  if (due.length === 0) return feed;
  const outcomes = new Map<string, AskingOutcome>();
  try {
    for (const [environment, pending] of due)
      outcomes.set(environment, await askForCheck(dependencies, environment, pending));
  } finally {
    feed = await estate.updateFeed(key, queue, (current) => {
      for (const [environment] of due) endAsking(current, environment, takenAt, outcomes.get(environment) ?? 'failed');
    });
  }
  return feed;
}

/** The slow calls come between updates of the feed, since pushed writes change it meanwhile. */
export async function pollFeed(dependencies: Dependencies, order: FeedOrder, { signal }: Job): Promise<void> {
  const { store, cloudsOf, parentEnv, log } = dependencies;
  const { key, queue, environments: names } = order;
  const { environments } = await dependencies.config();
  const watchers = names.flatMap((name): Watcher[] => {
    const environment = environments.get(name);
    const cloud = environment && cloudsOf(environment, parentEnv).find((cloud) => cloud.name === cloudOfFeed(key));
    return cloud ? [{ ...environment, feeds: cloud.feeds }] : [];
  });
  const before = (await store.estate.feed(key, queue)) ?? newFeed(key);
  const fleet = new Fleet(await store.estate.allIndexes(environments), await store.keyedHash());
  const now = instant(Date.now());
  const window = nextPollWindow(before, watchers, now);

  const news = await readNews(key, watchers, window, signal);
  const feed = await store.estate.updateFeed(key, queue, (current) => {
    current.environments = names;
    applyNews(current, news, watchers, fleet, window);
    tidyCreations(current, fleet, now);
  });
  if (feed.problem && feed.problem !== before.problem) log.warn(`The watch of ${key}: ${feed.problem}`);
  const { owed, asking } = await probeCreations(dependencies, feed, watchers, now, signal);
  if (Object.keys({ ...owed, ...asking }).length) await askForChecks(dependencies, order, now);
}
