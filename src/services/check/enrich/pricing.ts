import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { matchesAny } from '../../../domain/cloud-rules.js';
import { messageOf } from '../../../domain/errors.js';
import { findingKey, type Action, type EnrichedFinding } from '../../../domain/findings/finding.js';
import type { ComparisonIndex } from '../../../domain/plan/comparison.js';
import { differsInSize } from '../../../domain/price/bill.js';
import { costWithoutFigures, type Cost } from '../../../domain/price/cost.js';
import { estimate } from '../../../domain/price/estimate.js';
import type { PriceList } from '../../../domain/price/price-list.js';
import { RateBook } from '../../../domain/price/rate-book.js';
import type { Redactor } from '../../../domain/secrets/redactor.js';
import { SECOND } from '../../../domain/time.js';

const DEADLINE = 20 * SECOND;
const QUERIES_AT_ONCE = 4;

const BILLED_ACTIONS = new Set<Action>(['create', 'update', 'delete', 'replace']);

/** Throws only when `signal` aborts: a price that cannot be looked up is "not priced". */
export async function withCosts(
  findings: EnrichedFinding[],
  index: ComparisonIndex,
  redactor: Redactor,
  lists: PriceList[],
  signal: AbortSignal,
  deadline = DEADLINE,
): Promise<EnrichedFinding[]> {
  signal.throwIfAborted();
  const timeUp = new AbortController();
  const timer = setTimeout(() => {
    timeUp.abort();
  }, deadline);
  const limits = { now: Date.now(), signal: AbortSignal.any([signal, timeUp.signal]) };
  setMaxListeners(0, limits.signal);
  const books = lists.map((list) => new RateBook(list, { ...limits, inTurn: pLimit(QUERIES_AT_ONCE) }));

  const costOf = async (finding: EnrichedFinding): Promise<Cost | undefined> => {
    const change = index.changes.get(findingKey(finding));
    if (!change || !BILLED_ACTIONS.has(finding.action) || finding.cause === 'state-only') return undefined;
    const book = books.find(({ list }) => list.bills(finding.type));
    if (book) return estimate(change, book, { redactor, resources: index.changes });
    const isBilled = lists.length > 0 && matchesAny(index.rules.unpricedTypes, finding.type);
    if (isBilled) return costWithoutFigures('not-priced', 'its provider has no price list here');
    const why = lists.length ? `${finding.type} has no price rule` : 'prices are turned off';
    return differsInSize(change, index.rules)
      ? costWithoutFigures('not-priced', `its size or SKU differs, and ${why}`)
      : undefined;
  };
  const priced = await Promise.all(
    findings.map(async (finding) => {
      const cost = await costOf(finding).catch((error: unknown) => costWithoutFigures('not-priced', messageOf(error)));
      return cost ? { ...finding, cost: withNotesRedacted(cost, redactor) } : finding;
    }),
  );
  clearTimeout(timer);
  signal.throwIfAborted();
  return priced;
}

/** Notes quote a service's errors, which may quote anything. */
function withNotesRedacted(cost: Cost, redactor: Redactor): Cost {
  const parts = cost.parts.map((part) => (part.note ? { ...part, note: redactor.text(part.note) } : part));
  return { ...cost, parts, note: redactor.text(cost.note) };
}
