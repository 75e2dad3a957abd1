import { groupBy, unique } from '../lists.js';
import type { CostPart } from './cost.js';
import type { Match, MeteredCharge, Rate } from './price-list.js';

export type Quote = Omit<CostPart, 'side' | 'name'>;

export function noQuote(note: string, quantity: number | null = null): Quote {
  return { quantity, unit: null, unitPrice: null, monthly: null, note };
}

function matches({ attributes }: Rate, match: Match): boolean {
  return Object.entries(match).every(([name, wanted]) => {
    const value = attributes[name] ?? '';
    return typeof wanted === 'string' ? value.toLowerCase() === wanted.toLowerCase() : wanted.test(value);
  });
}

/** The cost of `use` over all tiers. Use below the first tier's start is charged at the first tier's price. */
function graduated(tiers: Rate[], use: number): number {
  return tiers.reduce((sum, { from, price }, position) => {
    const upTo = Math.min(use, tiers[position + 1]?.from ?? Infinity);
    return sum + Math.max(0, upTo - (position ? from : 0)) * price;
  }, 0);
}

const withoutFloatNoise = (amount: number): number => Number(amount.toPrecision(10));

export function quote({ meter, quantity, per }: MeteredCharge, rates: Rate[]): Quote {
  const choice = meter.choices.find(({ match }) => rates.some((rate) => matches(rate, match)));
  if (!choice) return noQuote('the price list has no such meter', quantity);
  const found = rates.filter((rate) => matches(rate, choice.match)).sort((a, b) => a.from - b.from);
  const byStart = [...groupBy(found, ({ from }) => String(from)).values()];
  const units = unique(found.map(({ unit }) => JSON.stringify(parseUnit(unit))));
  if (units.length > 1 || byStart.some((same) => unique(same.map(({ price }) => price)).length > 1)) {
    return noQuote('several different prices match', quantity);
  }
  // A free allowance belongs to the whole account, and the plan does not show what is left of it.
  const tiers = byStart.flatMap((same) => same.slice(0, 1));
  const paid = tiers.slice(tiers.findIndex(({ price }) => price > 0));
  const [first] = paid;
  if (!first?.price) return noQuote('the price list gives only a zero price', quantity);

  const { size, timesAMonth } = parseUnit(first.unit);
  const remarks = [
    ...(paid.length < tiers.length ? ['a free allowance is not counted'] : []),
    ...(paid.length > 1 ? ['the unit price is that of the first paid tier'] : []),
  ];
  const note = remarks.length ? { note: remarks.join('; ') } : {};
  if (timesAMonth === undefined) {
    if (quantity !== null) return noQuote(`the unit "${first.unit}" is not a span of time`, quantity);
    const unit = size > 1 ? `${size.toLocaleString('en-US')} ${per}s` : per;
    return { quantity, unit, unitPrice: first.price, monthly: null, ...note };
  }
  const usePerUnit = timesAMonth / size / (choice.covers ?? 1);
  return {
    quantity,
    unit: `${per} a month`,
    unitPrice: withoutFloatNoise(first.price * usePerUnit),
    monthly: quantity === null ? null : withoutFloatNoise(graduated(paid, quantity * usePerUnit)),
    ...note,
  };
}

const HOURS_A_MONTH = 730;

const PERIODS: [RegExp, timesAMonth: number][] = [
  [/\b(?:hours?|hrs?)$/i, HOURS_A_MONTH],
  [/\bdays?$/i, HOURS_A_MONTH / 24],
  [/\b(?:months?|mo)$/i, 1],
];

const MULTIPLES: Record<string, number> = { K: 1e3, M: 1e6 };

export interface Unit {
  /** How many units one price buys. Throughput counts in MiB/s. */
  size: number;
  /** Absent for a unit of use, such as a GB moved. */
  timesAMonth: number | undefined;
}

/** Reads a price list's unit, such as "1 Hour", "1/Day", "10K", "1 GB/Month", "Hrs", "GiBps-mo". */
function parseUnit(text: string): Unit {
  const [, count = '1', multiple = ''] = /^(\d+) ?([KM]\b)?/.exec(text) ?? [];
  return {
    size: Number(count) * (MULTIPLES[multiple] ?? 1) * (/^GiBps/i.test(text) ? 1024 : 1),
    timesAMonth: PERIODS.find(([pattern]) => pattern.test(text))?.[1],
  };
}
