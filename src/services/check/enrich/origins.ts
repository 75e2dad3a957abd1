import { messageOf } from '../../../domain/errors.js';
import type { Origin } from '../../../domain/estate/facts.js';
import { findingKey, type EnrichedFinding } from '../../../domain/findings/finding.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { cutText } from '../../../domain/text.js';
import { loadEngine } from '../../../modules/engines/index.js';
import type { EnrichmentContext } from '../context.js';

const LONGEST_SUBJECT = 200;

/** Names the commit that dropped each orphan from the code. */
export async function withOrigins(
  findings: EnrichedFinding[],
  { index, redactor }: Analysis,
  { environment, checkout, head, root, signal }: EnrichmentContext,
): Promise<EnrichedFinding[]> {
  const rawAddress = (finding: EnrichedFinding): string =>
    index.changes.get(findingKey(finding))?.address ?? finding.address;
  const orphans = findings.filter(({ cause }) => cause === 'orphaned');
  const { findOrigins } = await loadEngine(environment.engine);
  if (orphans.length === 0 || !findOrigins) return findings;
  const wanted = [...index.changes.values()].filter(({ after }) => after !== null).map(({ address }) => address);
  const repository = { top: checkout.folder, root, history: checkout.historyUpTo(head) };
  const origins = await findOrigins(orphans.map(rawAddress), wanted, repository).catch((error: unknown) => {
    signal.throwIfAborted();
    return redactor.text(messageOf(error));
  });

  const originOf = (finding: EnrichedFinding): Origin | undefined => {
    if (typeof origins === 'string') return { status: 'not-checked', note: origins };
    const origin = origins.get(rawAddress(finding));
    if (!origin || 'note' in origin) return origin;
    return { ...origin, subject: cutText(redactor.text(origin.subject), LONGEST_SUBJECT) };
  };
  return findings.map((finding) =>
    finding.cause === 'orphaned' ? { ...finding, origin: originOf(finding) } : finding,
  );
}
