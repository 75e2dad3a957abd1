// A stateless engine shows that code and live differ, but not which of them moved. The audit log and the code's history
// say that.
import type { Cause, Finding } from '../findings/finding.js';
import { combineCauses } from '../plan/differences.js';
import type { CaseFinding } from './snapshot.js';

/**
 * A change that anybody but the pipeline made is a live change. What the pipeline wrote stays `undetermined`, because only
 * the code's history can tell whether the code has moved since.
 */
export function withCauseFromLog(finding: Finding): Finding {
  if (!finding.stateless) return finding;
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

const isAllMoved = ({ codeMovedAfter, attributes }: Finding): boolean =>
  codeMovedAfter !== undefined && attributes.every(({ codeMoved }) => codeMoved);

/** Whoever wrote the old value before the code moved did nothing wrong, so the log is read only from that time on. */
export function withLogWindow(member: CaseFinding): CaseFinding {
  return isAllMoved(member.finding) ? { ...member, madeAfter: member.finding.codeMovedAfter ?? '' } : member;
}

/**
 * Gives a stateless finding the cause that the log and the code's history show. `wasUnapplied` says that an earlier
 * reading of the log has already shown that nobody put the old value back.
 */
export function withSettledCause(found: Finding, wasUnapplied = false): Finding {
  if (!found.stateless) return found;
  const finding = withCauseFromLog(found);
  const { attribution, codeMovedAfter, action } = finding;
  if (!attribution || codeMovedAfter === undefined || (attribution.status === 'not-checked' && !wasUnapplied))
    return finding;
  const cause = 'unapplied-code';
  const attributes = finding.attributes.map((change) =>
    change.codeMoved && change.cause === 'undetermined'
      ? ({ ...change, cause, elements: change.elements.map((element) => ({ ...element, cause }) as const) } as const)
      : change,
  );
  const isUnapplied =
    action === 'create' ? finding.cause === 'undetermined' : attributes.every((change) => change.cause === cause);
  if (isUnapplied) return { ...finding, attributes, cause, caller: null, attribution: undefined };
  if (action === 'create') return finding;

  const explained = new Set(attribution.callers.flatMap(({ explains }) => explains));
  const isNamed = attributes.every((change) => change.cause === cause || explained.has(change.path));
  return {
    ...finding,
    attributes,
    cause: combineCauses(attributes.map((change) => change.cause)),
    attribution: isNamed ? { ...attribution, status: 'named', note: 'named by the audit log' } : attribution,
  };
}
