import type { Cost, CostPart, CostTotal } from '../domain/price/cost.js';
import { plural } from '../domain/text.js';
import type { Instant } from '../domain/time.js';
import { clock, indent, type Paint } from './style.js';

/**
 * Formats dollars and cents. An amount below a dollar gets more digits, because unit prices are often fractions of a
 * cent.
 */
export function money(amount: number): string {
  const size = Math.abs(amount);
  const shown = size < 1 ? Number(size.toPrecision(3)) : size;
  return `$${shown.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: size < 1 ? 10 : 2 })}`;
}

function compareDirections(keepLive: number, applyCode: number, span: string, paint: Paint): string {
  if (applyCode === 0) return 'the same either way';
  const signed = (amount: number): string => paint('bold', `${amount > 0 ? '+' : '-'}${money(amount)}`);
  return `keep live ${signed(keepLive)}, apply the code ${signed(applyCode)} ${span}`;
}

export function describePrice({ quantity, unit, unitPrice, monthly, free, note }: CostPart): string {
  if (free) return `free (${note ?? 'by its tier'})`;
  if (unitPrice === null || unit === null) return `not priced: ${note ?? 'no price'}`;
  const each = `${money(unitPrice)} per ${unit}`;
  const price =
    monthly === null ? each : `${money(monthly)} a month${quantity === 1 ? '' : ` (${quantity} at ${each})`}`;
  return note ? `${price}; ${note}` : price;
}

function headline({ status, keepLive, applyCode, perUnit, note }: Cost, paint: Paint): string {
  if (status === 'unchanged') return paint('dim', 'cost unchanged');
  if (status === 'not-priced') return paint('dim', `cost not priced: ${note}`);
  if (perUnit) return `cost: ${compareDirections(perUnit.keepLive, perUnit.applyCode, `per ${perUnit.unit}`, paint)}`;
  if (keepLive === null || applyCode === null) return 'cost: unit prices only, because the plan shows no quantity';
  const rest = status === 'partial' ? ', not counting the parts that have no total' : '';
  return `cost: ${compareDirections(keepLive, applyCode, 'a month', paint)}${rest}`;
}

function staleLines(since: Instant | null | undefined, paint: Paint): string[] {
  return since ? [paint('yellow', `prices are from ${clock(since)}: the price service did not answer`)] : [];
}

export function costLines(cost: Cost, paint: Paint): string[] {
  const { status, parts, note, stale, fetchedAt } = cost;
  const differing = parts.filter(({ side, unitPrice, free }) => side !== 'both' || (unitPrice === null && !free));
  const hasPrices = differing.some(({ unitPrice }) => unitPrice !== null);
  const details = [
    ...(hasPrices ? differing.map((part) => `${part.side}  ${part.name}: ${describePrice(part)}`) : []),
    ...(note && status !== 'not-priced' && status !== 'unchanged' ? [note] : []),
  ];
  return [
    headline(cost, paint),
    ...indent([...details.map((line) => paint('dim', line)), ...staleLines(stale && fetchedAt, paint)]),
  ];
}

export function totalCostLines(total: CostTotal, paint: Paint): string[] {
  const { keepLive, applyCode, priced, partial, unitPriced, notPriced, staleSince } = total;
  const hasSum = keepLive !== null && applyCode !== null;
  const sum = hasSum
    ? `${compareDirections(keepLive, applyCode, 'a month', paint)}, over ${plural(priced + partial, 'finding')}`
    : 'no total';
  const leftOut = [
    ...(partial ? [`parts of ${plural(partial, 'finding')}`] : []),
    ...(unitPriced ? [`${plural(unitPriced, 'finding')} with only a unit price`] : []),
    ...(notPriced ? [`${plural(notPriced, 'finding')} not priced`] : []),
  ];
  return [
    `Cost at list prices: ${sum}`,
    ...indent([
      ...(leftOut.length ? [paint('dim', `not counted: ${leftOut.join(', ')}`)] : []),
      ...staleLines(staleSince, paint),
    ]),
  ];
}
