import type { Config } from '../../config/schema.js';
import { Fleet } from '../../domain/estate/resource-index.js';
import { groupBy } from '../../domain/lists.js';
import { DAY, instant, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import { newFeed, type Feed } from '../../domain/watch/feed.js';
import { nextPushedCheckAt } from '../../domain/watch/pending-checks.js';
import { applyPushed, isWorthNoting, ownersOf } from '../../domain/watch/writes.js';
import { eventQueuesOf } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { PushedWrite } from '../../ports/event-queue.js';
import type { Dependencies } from '../dependencies.js';
import type { FeedOrder } from '../requests.js';
import { askForChecks, ordersFor } from './watch.js';

/** Routes are worked out again after this long, or later in a fleet so large that it would take over 2% of the time. */
const ROUTES_KEPT_FOR = 2 * SECOND;
const ROUTES_KEPT_FOR_THEIR_COST = 50;
/** Outside these limits a pushed write is left to the poll. */
const OLDEST_WRITE = DAY;
const FURTHEST_AHEAD = 5 * MINUTE;

/** One log as one task queue watches it. */
interface Route {
  order: FeedOrder;
  watchers: Environment[];
  /** The watchers' indexes alone, which is quicker to search than the whole fleet. */
  own: Fleet;
  /** As it was last read, only to tell noise from news. */
  feed?: Feed;
}

interface Routes {
  config: Config;
  fleet: Fleet;
  byFeed: Map<string, Route[]>;
  keptUntil: number;
}

const idOf = ({ key, queue }: FeedOrder): string => `${key} ${queue ?? ''}`;

function isTimely({ event }: PushedWrite): boolean {
  const age = Date.now() - Date.parse(event.time);
  return age < OLDEST_WRITE && -age < FURTHEST_AHEAD;
}

/**
 * Applies one queue's writes to the feeds of every task queue, and asks for the checks that they make due. That needs no
 * environment's credentials, so it does not matter which worker is sent a write.
 */
export class PushedWrites {
  private routes: Routes | undefined;
  /** Only a reminder. The checks are owed in the store, so the poll asks for them if this worker dies. */
  private readonly waiting = new Map<string, { order: FeedOrder; dueAt: Instant }>();

  constructor(
    private readonly dependencies: Dependencies,
    private readonly address: string,
  ) {}

  /** Returns the writes whose effect could not be stored, each with the error. One feed's fault holds up no other. */
  async store(writes: PushedWrite[]): Promise<Map<PushedWrite, unknown>> {
    const failed = new Map<PushedWrite, unknown>();
    const storeAll = async (key: string, own: PushedWrite[], routes: Routes): Promise<void> => {
      for (const route of routes.byFeed.get(key) ?? []) {
        await this.apply(route, own, routes).catch((error: unknown) => {
          for (const write of own) failed.set(write, error);
        });
      }
    };
    const byFeed = groupBy(writes.filter(isTimely), ({ feed }) => feed);
    if (byFeed.size === 0) return failed;
    const routes = await this.currentRoutes();
    await Promise.all([...byFeed].map(([key, own]) => storeAll(key, own, routes)));
    return failed;
  }

  /** Asks for the checks that are due at `now`. After a failure, they are left to the poll. */
  async askForDueChecks(now: Instant): Promise<void> {
    for (const { order } of [...this.waiting.values()].filter(({ dueAt }) => dueAt <= now)) {
      const { watchInterval } = await this.dependencies.config();
      this.waiting.delete(idOf(order));
      this.remind(order, await askForChecks(this.dependencies, order, now), watchInterval, now);
    }
  }

  private async apply(route: Route, writes: PushedWrite[], { fleet, config }: Routes): Promise<void> {
    const { estate, push } = this.dependencies.store;
    const { order, watchers, own } = route;
    const known = (route.feed ??= (await estate.feed(order.key, order.queue)) ?? newFeed(order.key));
    known.environments = order.environments;
    const owned = writes.flatMap((write) => ownersOf(known, write, own).map((owner) => ({ owner, write })));
    const isNews = (write: PushedWrite): boolean =>
      owned.some((entry) => entry.write === write) || isWorthNoting(write, watchers);
    if (!writes.some(isNews)) return;
    // The edit of a resource may have come together with its creation by the pipeline.
    const made = new Set(writes.flatMap((write) => (write.creates.length && isNews(write) ? write.targets : [])));
    const news = writes.filter((write) => isNews(write) || write.targets.some((target) => made.has(target)));

    // These are stored first, because another worker may start the check as soon as the feed owes it.
    for (const [owner, entries] of groupBy(owned, (entry) => entry.owner)) {
      const kept = entries.map(({ write: { event, record } }) => ({
        id: event.id,
        time: event.time,
        name: event.name,
        actor: event.actor,
        record,
      }));
      await push.keepWrites(owner, kept);
    }
    const now = instant(Date.now());
    route.feed = await estate.updateFeed(order.key, order.queue, (feed) => {
      feed.environments = order.environments;
      applyPushed(feed, news, watchers, fleet, now);
    });
    this.remind(order, route.feed, config.watchInterval, now);
  }

  /** Keeps the earlier of two reminders, since one that comes too soon only sets the next. */
  private remind(order: FeedOrder, feed: Feed, interval: number, now: Instant): void {
    const dueAt = nextPushedCheckAt(feed, interval, now);
    const before = this.waiting.get(idOf(order));
    if (dueAt && (!before || dueAt < before.dueAt)) this.waiting.set(idOf(order), { order, dueAt });
  }

  private async currentRoutes(): Promise<Routes> {
    const { store } = this.dependencies;
    const config = await this.dependencies.config();
    const startedAt = Date.now();
    if (this.routes?.config === config && startedAt < this.routes.keptUntil) return this.routes;
    const keyedHash = await store.keyedHash();
    const all = await store.estate.allIndexes(config.environments);
    const indexes = [...all.byEnvironment.values()];
    const routes = ordersFor(this.dependencies, config, [...config.environments.values()], indexes).flatMap((order) => {
      const watchers = order.environments.flatMap((name) => config.environments.get(name) ?? []);
      // A write counts once for a log, so it is applied for all who share that log, if any of them names the queue.
      if (!watchers.flatMap(eventQueuesOf).some(({ address }) => address === this.address)) return [];
      const own = order.environments.flatMap((name) => all.byEnvironment.get(name) ?? []);
      return [{ order, watchers, own: new Fleet(own, keyedHash) }];
    });
    const keptFor = Math.max(ROUTES_KEPT_FOR, ROUTES_KEPT_FOR_THEIR_COST * (Date.now() - startedAt));
    const byFeed = groupBy(routes, ({ order }) => order.key);
    this.routes = {
      config,
      fleet: new Fleet(all, keyedHash),
      byFeed,
      keptUntil: Date.now() + Math.min(keptFor, MINUTE),
    };
    return this.routes;
  }
}
