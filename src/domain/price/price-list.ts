import type { ComparedResource } from '../plan/plan.js';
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
  /** Translates a resource that is given in the cloud API's terms into the provider's type, which the tariffs know. */
  inTariffTerms?(change: ComparedResource): ComparedResource;
  tariffOf(type: string): Tariff | undefined;
  /** Throws `NotPriced` if the region cannot be told. */
  regionOf(type: string, values: Values, regionHints: RegionHints): string;
  cacheKey(query: PriceQuery): string;
  /** Reads every page. `NotPriced` fails this query alone, and any other error means that the service is down. */
  fetch(query: PriceQuery, signal: AbortSignal): Promise<Rate[]>;
}

/** What a rate's attributes must be. A text must match whole, in any letter case. */
export type Match = Record<string, string | RegExp>;

export interface Meter {
  query: PriceQuery;
  /** The first choice that matches a rate is used. `covers` is how many of the charge's units that rate buys. */
  choices: { match: Match; covers?: number }[];
}

export interface MeteredCharge {
  name: string;
  meter: Meter;
  /** Null if the plan does not show the quantity. */
  quantity: number | null;
  per: string;
  assumes?: string;
}

export type Charge = MeteredCharge | { name: string; free: string } | { name: string; unpriced: string };

/** How one type of resource is billed. */
export interface Tariff {
  /** Each item is read and compared alone, so that an unknown value in one item does not lose the others. */
  items: Record<string, (values: Values, region: string) => Charge[]>;
  /** Attributes that move the bill in ways that `items` does not price. */
  alsoBilled?: string[];
}

export function meter(query: PriceQuery, ...matches: Match[]): Meter {
  return { query, choices: (matches.length ? matches : [{}]).map((match) => ({ match })) };
}

export function isMetered(charge: Charge): charge is MeteredCharge {
  return 'meter' in charge;
}
