import { messageOf } from '../errors.js';
import { isObject } from '../json.js';
import { cutText } from '../text.js';
import { DAY, instant, type Instant } from '../time.js';
import type { PriceList, PriceQuery, Rate } from './price-list.js';
import { NotPriced } from './values.js';

const FRESH_FOR = DAY;

interface CachedRates {
  formatVersion: 1;
  fetchedAt: Instant;
  rates: Rate[];
}

export type Lookup = { fetchedAt: Instant; rates: Rate[]; stale: boolean } | { failure: string };

export interface LookupLimits {
  now: number;
  /** Aborted when time is up. */
  signal: AbortSignal;
  /** Bounds how many queries run at once. */
  inTurn: <T>(task: () => Promise<T>) => Promise<T>;
}

function isRate(rate: unknown): boolean {
  if (!isObject(rate) || !isObject(rate.attributes)) return false;
  return typeof rate.unit === 'string' && typeof rate.from === 'number' && typeof rate.price === 'number';
}

function isCachedRates(document: unknown): document is CachedRates {
  if (!isObject(document) || document.formatVersion !== 1) return false;
  const { fetchedAt, rates } = document;
  return typeof fetchedAt === 'string' && Date.parse(fetchedAt) > 0 && Array.isArray(rates) && rates.every(isRate);
}

/** One check's use of one price list: each query is made once, and none after the service has failed. */
export class RateBook {
  private readonly lookups = new Map<string, Promise<Lookup>>();
  /** Resolves when time is up. Calls race against it, because not every credential provider or store heeds a signal. */
  private readonly timeUp: Promise<undefined>;
  private outage: string | undefined;

  constructor(
    readonly list: PriceList,
    private readonly limits: LookupLimits,
  ) {
    this.timeUp = new Promise((resolve) => {
      limits.signal.addEventListener('abort', () => {
        resolve(undefined);
      });
    });
  }

  lookUp(query: PriceQuery): Promise<Lookup> {
    const key = this.list.cacheKey(query);
    const lookup = this.lookups.get(key) ?? this.cachedOrFetched(key, query);
    this.lookups.set(key, lookup);
    return lookup;
  }

  private async cachedOrFetched(key: string, query: PriceQuery): Promise<Lookup> {
    const { now, inTurn } = this.limits;
    const document = await this.ifPossible(this.list.cache.read(key));
    const cached = isCachedRates(document) ? document : undefined;
    if (cached && Math.abs(now - Date.parse(cached.fetchedAt)) < FRESH_FOR) return { ...cached, stale: false };

    const answer = await inTurn(() => this.fetch(query));
    if (typeof answer === 'string') return cached?.rates.length ? { ...cached, stale: true } : { failure: answer };
    const fetched: CachedRates = { formatVersion: 1, fetchedAt: instant(now), rates: answer };
    await this.ifPossible(this.list.cache.write(key, fetched));
    return { ...fetched, stale: false };
  }

  /** The rates, or why there are none. */
  private async fetch(query: PriceQuery): Promise<Rate[] | string> {
    const { signal } = this.limits;
    const late = `${this.list.name} did not answer in time`;
    if (this.outage || signal.aborted) return this.outage ?? late;
    try {
      return (await Promise.race([this.timeUp, this.list.fetch(query, signal)])) ?? late;
    } catch (error) {
      if (error instanceof NotPriced) return error.message;
      return (this.outage ??= `${this.list.name} could not be read: ${cutText(messageOf(error), 200)}`);
    }
  }

  /** Ignores a failure of the cache, so that the price is fetched instead of lost. */
  private ifPossible<T>(operation: Promise<T>): Promise<T | undefined> {
    return Promise.race([operation.catch(() => undefined), this.timeUp]);
  }
}
