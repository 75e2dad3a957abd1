import { unique } from '../lists.js';
import type { ComparedResource } from '../plan/plan.js';
import { earliest } from '../time.js';
import { changesOnlyTags, readBill, type Bill, type BillContext, type BillItem } from './bill.js';
import { costWithoutFigures, type Cost, type CostPart } from './cost.js';
import { sumFigures } from './difference.js';
import { isMetered, type Charge } from './price-list.js';
import { noQuote, quote } from './quote.js';
import type { Lookup, RateBook } from './rate-book.js';

const NOTHING_BILLED = 'nothing that is billed differs';

function sidedCharges({ same, live, code }: BillItem): [CostPart['side'], Charge][] {
  if (same || live === code) return live.map((charge) => ['both', charge]);
  return [
    ...live.map((charge): ['live', Charge] => ['live', charge]),
    ...code.map((charge): ['code', Charge] => ['code', charge]),
  ];
}

function listAssumptions({ items, assumed }: Bill): string[] {
  const charges = items.flatMap(({ live, code }) => [...live, ...code]).filter(isMetered);
  const defaults = assumed.length ? [`the default for ${assumed.join(', ')}`] : [];
  const all = [...unique(charges.flatMap(({ assumes }) => assumes ?? [])), ...defaults];
  return all.length ? [`assumes ${all.join('; ')}`] : [];
}

async function priceBill(bill: Bill, book: RateBook): Promise<Cost> {
  const used: Extract<Lookup, { stale: boolean }>[] = [];
  const pricePart = async ([side, charge]: [CostPart['side'], Charge]): Promise<CostPart> => {
    const about = { side, name: charge.name };
    if ('unpriced' in charge) return { ...about, ...noQuote(charge.unpriced) };
    if ('free' in charge) return { ...about, ...noQuote(charge.free), monthly: 0, free: true };
    const lookup = await book.lookUp(charge.meter.query);
    if ('failure' in lookup) return { ...about, ...noQuote(lookup.failure, charge.quantity) };
    used.push(lookup);
    return { ...about, ...quote(charge, lookup.rates) };
  };
  const items = await Promise.all(
    bill.items.map(async (item) => ({ same: item.same, parts: await Promise.all(sidedCharges(item).map(pricePart)) })),
  );
  const figures = sumFigures(items);
  const changed = items.flatMap(({ same, parts }) => (same ? [] : parts));
  const reasons = unique(changed.flatMap(({ unitPrice, free, note }) => (unitPrice || free ? [] : (note ?? []))));
  return {
    ...figures,
    currency: 'USD',
    parts: items.flatMap(({ parts }) => parts),
    note: (figures.status === 'not-priced' ? reasons : listAssumptions(bill)).join('; '),
    fetchedAt: earliest(used.map(({ fetchedAt }) => fetchedAt)) ?? null,
    ...(used.some(({ stale }) => stale) && { stale: true }),
  };
}

export async function estimate(
  planned: ComparedResource,
  book: RateBook,
  context: Omit<BillContext, 'list'>,
): Promise<Cost> {
  const change = book.list.inTariffTerms?.(planned) ?? planned;
  const tariff = book.list.tariffOf(change.type);
  if (changesOnlyTags(change)) return costWithoutFigures('unchanged', NOTHING_BILLED);
  if (!tariff) return costWithoutFigures('not-priced', `${change.type} has no price rule`);
  const bill = readBill(change, tariff, { ...context, list: book.list });
  if (bill.items.some(({ same }) => !same)) return priceBill(bill, book);
  return costWithoutFigures(
    'unchanged',
    [NOTHING_BILLED, ...(bill.assumed.length ? listAssumptions(bill) : [])].join('; '),
  );
}
