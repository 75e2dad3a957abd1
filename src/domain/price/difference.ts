import { unique } from '../lists.js';
import { opposite, sumOf, type Cost, type CostPart, type CostStatus, type Side } from './cost.js';

type Figures = Pick<Cost, 'status' | 'live' | 'code' | 'keepLive' | 'applyCode' | 'perUnit'>;

const isForUse = ({ unitPrice, monthly }: CostPart): boolean => monthly === null && unitPrice !== null;

const signed = ({ side }: CostPart, amount: number | null): number => (side === 'live' ? -1 : 1) * (amount ?? 0);

function monthlyTotal(parts: CostPart[], side: Side): number | null {
  const own = parts.filter((part) => part.side === side || part.side === 'both');
  const fixed = own.filter((part) => !isForUse(part));
  const amounts = fixed.flatMap(({ monthly }) => monthly ?? []);
  const sum = sumOf(amounts);
  return amounts.length < fixed.length || (sum === 0 && fixed.length < own.length) ? null : sum;
}

/** There is a difference per unit only if each side has at most one price, and both prices are for the same unit. */
function differencePerUnit(changed: CostPart[]): Cost['perUnit'] {
  const paid = changed.filter(({ free }) => !free);
  const [unit, ...otherUnits] = unique(paid.map((part) => part.unit));
  const hasOnePricePerSide = unique(paid.map(({ side }) => side)).length === paid.length;
  if (!unit || otherUnits.length || !hasOnePricePerSide || !paid.every(isForUse)) return undefined;
  const applyCode = Number(paid.reduce((sum, part) => sum + signed(part, part.unitPrice), 0).toPrecision(8));
  return { unit, keepLive: opposite(applyCode), applyCode };
}

/** An item that lacks an amount on one side is left out of both, since the other side would otherwise look like a saving. */
export function sumFigures(items: { same: boolean; parts: CostPart[] }[]): Figures {
  const changed = items.filter(({ same }) => !same).map(({ parts }) => parts);
  const known = changed.filter((parts) => parts.every(({ monthly }) => monthly !== null));
  const sum = sumOf(known.flat().map((part) => signed(part, part.monthly)));
  const withoutSum: CostStatus = changed.flat().some(isForUse) ? 'unit-price' : 'not-priced';
  const status = known.length === changed.length ? 'priced' : sum === 0 ? withoutSum : 'partial';
  const hasSum = status === 'priced' || status === 'partial';
  const perUnit = differencePerUnit(changed.flat());
  const all = items.flatMap(({ parts }) => parts);
  return {
    status,
    live: monthlyTotal(all, 'live'),
    code: monthlyTotal(all, 'code'),
    keepLive: hasSum ? opposite(sum) : null,
    applyCode: hasSum ? sum : null,
    ...(perUnit && { perUnit }),
  };
}
