import { combineCauses } from '../../../../domain/plan/differences.js';
import type { Cause, Finding } from '../../../../domain/report.js';

/**
 * A what-if has no state to say which side moved, so the audit log says it. What the pipeline wrote stays
 * `undetermined`: only the code's history can tell whether the template has moved since.
 */
export function withCauseFromLog(finding: Finding): Finding {
  const byHand = finding.attribution?.callers.filter(({ kind }) => kind !== 'pipeline') ?? [];
  if (finding.cause !== 'undetermined' || byHand.length === 0) return finding;
  if (finding.action === 'create') return { ...finding, cause: 'live-delete' };
  const explained = new Set(byHand.flatMap(({ explains }) => explains));
  const cause: Cause = 'live-edit';
  const attributes = finding.attributes.map((attribute) =>
    explained.has(attribute.path)
      ? { ...attribute, cause, elements: attribute.elements.map((element) => ({ ...element, cause })) }
      : attribute,
  );
  const known = attributes.map((attribute) => attribute.cause).filter((cause) => cause !== 'undetermined');
  return known.length ? { ...finding, attributes, cause: combineCauses(known) } : finding;
}
