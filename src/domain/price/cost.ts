import { earliest, type Instant } from '../time.js';

/** With `partial`, the differences leave out a part that has only a unit price, or no price. */
export type CostStatus = 'priced' | 'partial' | 'unit-price' | 'unchanged' | 'not-priced';

export type Side = 'live' | 'code';

export interface CostPart {
  side: Side | 'both';
  name: string;
  /** Null where the plan does not show how many, or how much is used. */
  quantity: number | null;
  /** What `unitPrice` buys, such as "server a month". */
  unit: string | null;
  unitPrice: number | null;
  monthly: number | null;
  /** The part is free in its tier, so no price was looked up. */
  free?: true;
  note?: string;
}

/** What a finding means for the monthly bill, at list prices. What is not known is null, never 0. */
export interface Cost {
  status: CostStatus;
  currency: 'USD';
  /** The monthly cost of each side, without charges for use. It is 0 where the resource does not exist. */
  live: number | null;
  code: number | null;
  /** What keeping the live values costs: `live` minus `code`. */
  keepLive: number | null;
  /** What applying the code costs: `code` minus `live`. */
  applyCode: number | null;
  /** The same differences for one unit, where the count is not known. */
  perUnit?: { unit: string; keepLive: number; applyCode: number };
  parts: CostPart[];
  note: string;
  /** When the oldest of the prices was fetched. */
  fetchedAt: Instant | null;
  /** The price service was down, so an expired price was used. */
  stale?: true;
}

export function costWithoutFigures(status: 'unchanged' | 'not-priced', note: string): Cost {
  const figures = { live: null, code: null, keepLive: null, applyCode: null };
  const differences = status === 'unchanged' && { keepLive: 0, applyCode: 0 };
  return { status, currency: 'USD', ...figures, ...differences, parts: [], note, fetchedAt: null };
}

/** Adds amounts and rounds to the cent, halves away from zero. A sum that would round to 0 keeps two digits. */
export function sumOf(amounts: number[]): number {
  const sum = Number(amounts.reduce((total, amount) => total + amount, 0).toFixed(8));
  const cents = Math.sign(sum) * Math.round(Number((Math.abs(sum) * 100).toFixed(6)));
  return cents / 100 || Number(sum.toPrecision(2));
}

/** Negates an amount without giving -0, which would print with a sign. */
export function opposite(amount: number): number {
  return 0 - amount;
}

export interface CostTotal {
  currency: 'USD';
  /** The sum over the priced and partly priced findings, or null if there are none. */
  keepLive: number | null;
  applyCode: number | null;
  priced: number;
  partial: number;
  unitPriced: number;
  notPriced: number;
  /** When the oldest expired price was fetched. */
  staleSince?: Instant;
}

export function totalCost(findings: { cost?: Cost }[]): CostTotal | undefined {
  const costs = findings.flatMap(({ cost }) => (cost && cost.status !== 'unchanged' ? [cost] : []));
  if (costs.length === 0) return undefined;
  const count = (wanted: CostStatus): number => costs.filter(({ status }) => status === wanted).length;
  const known = costs.flatMap(({ applyCode }) => applyCode ?? []);
  const applyCode = known.length ? sumOf(known) : null;
  const staleSince = earliest(costs.filter(({ stale }) => stale).map(({ fetchedAt }) => fetchedAt));
  return {
    currency: 'USD',
    keepLive: applyCode === null ? null : opposite(applyCode),
    applyCode,
    priced: count('priced'),
    partial: count('partial'),
    unitPriced: count('unit-price'),
    notPriced: count('not-priced'),
    ...(staleSince && { staleSince }),
  };
}
