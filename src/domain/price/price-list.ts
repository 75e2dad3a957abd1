import type { ComparedResource } from '../plan/plan.js';
import type { Tariff } from './tariff.js';
import type { Values } from './values.js';

/** Fields that the service must match exactly. */
export type PriceQuery = Record<string, string>;

/** One tier of one meter, in US dollars. */
export interface Rate {
  attributes: Record<string, string>;
  unit: string;
  /** The monthly use, in `unit`, at which this tier starts. */
  from: number;
  price: number;
}

export interface PriceCache {
  read(key: string): Promise<unknown>;
  write(key: string, document: object): Promise<void>;
}

/** Where a resource's region may be found when it does not name one. */
export interface RegionHints {
  live: Values | undefined;
  find(type: string, id: string): Values | undefined;
}

export interface PriceList {
  readonly name: string;
  readonly cache: PriceCache;
  /** Whether the type is of this cloud, and may cost something by itself. */
  bills(type: string): boolean;
  /** For a list that also bills types which its tariffs know by other names. */
  inTariffTerms?(change: ComparedResource): ComparedResource;
  tariffOf(type: string): Tariff | undefined;
  /** Throws `NotPriced`. */
  regionOf(type: string, values: Values, surroundings: RegionHints): string;
  cacheKey(query: PriceQuery): string;
  /** Every page. `NotPriced` refuses this query alone; any other error means that the service is down. */
  fetch(query: PriceQuery, signal: AbortSignal): Promise<Rate[]>;
}

/** Its message completes "not priced: …". */
export class NotPriced extends Error {
  override name = 'NotPriced';
}
