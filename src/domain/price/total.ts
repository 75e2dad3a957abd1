import type { EnrichedFinding } from '../findings/finding.js';
import { earliest, type Instant } from '../time.js';
import { opposite, sumOf, type CostStatus } from './cost.js';

export interface CostTotal {
  currency: 'USD';
  /** Over the priced and partly priced findings; null if there are none. */
  keepLive: number | null;
  applyCode: number | null;
  priced: number;
  partial: number;
  unitPriced: number;
  notPriced: number;
  /** When the oldest expired price was fetched. */
  staleSince?: Instant;
}

export function totalCost(findings: Pick<EnrichedFinding, 'cost'>[]): CostTotal | undefined {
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
