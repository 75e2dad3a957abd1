import { describeOutgrown, measureRate, TOO_BUSY, type LogApi, type LogNeeds } from '../domain/attribution/log-rate.js';
import { CLOCK_MARGIN } from '../domain/attribution/attribute.js';
import { LONGEST_LOOK_BACK } from '../domain/attribution/audit-log.js';
import { messageOf } from '../domain/errors.js';
import { instant } from '../domain/time.js';
import { cloudOfFeed, type Feed } from '../domain/watch/feed.js';
import type { Cloud } from '../ports/cloud.js';
import type { Environment } from '../ports/environment.js';
import { dueAfter } from './standing.js';

/** Finds the logs that are too busy for their APIs. It measures each once, however many environments share it. */
export class LogLoad {
  private readonly rates = new Map<string, Promise<number>>();

  /** `feeds` are what the watch has recorded. */
  constructor(
    private readonly feeds: Feed[],
    private readonly watchInterval: number,
  ) {}

  async warningsFor(
    environment: Environment,
    cloud: Pick<Cloud, 'name' | 'logApi'>,
    signal?: AbortSignal,
  ): Promise<string[]> {
    const { logApi: api } = cloud;
    const needs = this.needsOf(environment);
    const outgrown = api ? await this.findOutgrown(api, needs, signal) : new Map<string, string>();
    const recorded = this.feeds.flatMap(({ key, environments, problem }) => {
      const isOwn =
        needs.poll !== undefined && environments.includes(environment.name) && cloudOfFeed(key) === cloud.name;
      if (!isOwn || !problem || (problem === TOO_BUSY && outgrown.has(key))) return [];
      return `At the watch's last poll of ${key}, ${problem}.${api && problem === TOO_BUSY ? ` ${api.fix}` : ''}`;
    });
    return [...outgrown.values(), ...recorded];
  }

  /** The warnings by feed. */
  private async findOutgrown(api: LogApi, needs: LogNeeds, signal?: AbortSignal): Promise<Map<string, string>> {
    const warnings = new Map<string, string>();
    for (const { feed, place } of await api.feeds(signal)) {
      const rate =
        this.rates.get(feed) ?? measureRate((window) => api.sample(place, window, signal), instant(Date.now()));
      this.rates.set(feed, rate);
      const warning = await rate.then(
        (perHour) => describeOutgrown(api, place, perHour, needs),
        (error: unknown) => `How busy the log of ${place} is was not checked: ${messageOf(error)}`,
      );
      if (warning) warnings.set(feed, warning);
    }
    return warnings;
  }

  private needsOf(environment: Environment): LogNeeds {
    const next = dueAfter(environment, instant(Date.now()));
    const period = Number.isFinite(next) ? dueAfter(environment, instant(next)) - next : 0;
    const check = Math.min(period, LONGEST_LOOK_BACK);
    const isWatched = environment.watch && this.watchInterval > 0;
    return { check, poll: isWatched ? Math.max(CLOCK_MARGIN, environment.logDelay) + this.watchInterval : undefined };
  }
}
