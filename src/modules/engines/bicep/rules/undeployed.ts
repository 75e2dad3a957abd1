import { combineCauses } from '../../../../domain/plan/differences.js';
import type { Finding } from '../../../../domain/report.js';
import type { Instant } from '../../../../domain/time.js';
import type { Member } from '../../../../domain/triage/ledger.js';
import { withCauseFromLog } from './causes.js';
import { isEvaluated } from '../../../clouds/azure/what-if.js';
import { isOfTemplate } from './result.js';
import type { Sides } from './sides.js';

/** The last check that gave a verdict. */
export interface LastRun {
  sides: Sides;
  findings: Map<string, Finding>;
  startedAt: Instant;
}

/**
 * Whether, since the last run, the template has moved away from a live value that stood still. Undefined where that run
 * cannot tell, and only the repository's history can. An empty path is for a resource that does not exist.
 */
export function hasCodeMoved(
  address: string,
  path: string,
  now: Sides,
  last: LastRun | undefined,
): boolean | undefined {
  const kind = last?.sides.kindOf(address);
  if (!last || !kind || !isEvaluated({ kind })) return path === '' && kind ? false : undefined;
  const earlier = last.findings.get(address);
  if (path === '') return kind === 'Create' && earlier?.codeMovedAfter !== undefined;
  const moved = (side: 'before' | 'after'): boolean =>
    last.sides.valueOf(side, address, path) !== now.valueOf(side, address, path);
  const drifted = earlier?.attributes.find((attribute) => attribute.path === path);
  if (moved('before')) return moved('after') ? undefined : false;
  return drifted ? drifted.codeMoved === true : moved('after');
}

const isAllMoved = ({ codeMovedAfter, attributes }: Finding): boolean =>
  codeMovedAfter !== undefined && attributes.every(({ codeMoved }) => codeMoved);

/** Whoever wrote the old value before the template moved did nothing wrong, so the log is read from then on. */
export function withLogWindow(member: Member): Member {
  return isAllMoved(member.finding) ? { ...member, madeAfter: member.finding.codeMovedAfter ?? '' } : member;
}

/**
 * A what-if's finding with the cause that the log and the history give it. `wasUnapplied`: an earlier reading of the
 * log has already shown that nobody put the old value back.
 */
export function withSettledCause(found: Finding, wasUnapplied = false): Finding {
  if (!isOfTemplate(found)) return found;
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
