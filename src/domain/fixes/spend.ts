import { toPlace } from '../advice/changes.js';
import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { findingKey, type ElementChange, type EnrichedFinding } from '../findings/finding.js';
import { sumOf } from '../price/cost.js';
import { listSome } from '../text.js';

/** With `keepLive` the code takes the live values. With `applyCode` the live resources take the code's values. */
export type Direction = 'keepLive' | 'applyCode';

/** Whether the direction changes nothing but tags, and how long data is kept, which it shortens. */
function onlyCutsRetention(
  { type, action, attributes }: EnrichedFinding,
  direction: Direction,
  rules: CloudRules,
): boolean {
  if (action !== 'update') return false;
  const rows = rules.harmlessChanges.filter((row) => row.isRetention && (row.types?.test(type) ?? true));
  const changes = attributes
    .flatMap(({ elements }) => elements)
    .filter(({ path }) => !matchesAny(rules.tagPlaces, toPlace(path)));
  const isCut = ({ path, live, code }: ElementChange): boolean => {
    const sides = direction === 'keepLive' ? { left: code, taken: live } : { left: live, taken: code };
    return rows.some(
      ({ place, holds }) => place.test(toPlace(path)) && holds(sides.left, sides.taken, rules.sizeScales),
    );
  };
  return changes.length > 0 && changes.every(isCut);
}

/**
 * What a direction adds to the monthly bill, or may add, in words. A saving on one resource does not offset an
 * increase on another.
 */
export function addedSpend(findings: EnrichedFinding[], direction: Direction, rules: CloudRules): string | undefined {
  const sideThatStays = direction === 'keepLive' ? 'create' : 'delete';
  // Where nothing is left to bill, no price is needed to see that.
  const billed = findings.flatMap((finding) =>
    finding.cost && finding.action !== sideThatStays ? [{ finding, cost: finding.cost }] : [],
  );
  const monthly = sumOf(billed.map(({ cost }) => Math.max(0, cost[direction] ?? 0)));
  const perUnit = billed.filter(({ cost }) => (cost.perUnit?.[direction] ?? 0) > 0);
  const unpriced = billed
    .filter(({ cost }) => cost.status === 'partial' || (cost[direction] === null && cost.perUnit === undefined))
    .filter(({ finding }) => !onlyCutsRetention(finding, direction, rules));
  const names = (some: typeof billed): string => listSome(some.map(({ finding }) => findingKey(finding)));
  const parts = [
    ...(monthly > 0 ? [`$${monthly.toFixed(2)} a month`] : []),
    ...(perUnit.length ? [`a charge for each unit of ${names(perUnit)}`] : []),
    ...(unpriced.length ? [`an amount that is not priced for ${names(unpriced)}`] : []),
  ];
  return parts.length ? parts.join(', and ') : undefined;
}
