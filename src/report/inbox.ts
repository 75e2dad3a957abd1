import { deciderText } from '../domain/cases/deciders.js';
import { groupBy, unique } from '../domain/lists.js';
import { plural } from '../domain/text.js';
import type { CaseResult } from '../operator/batch.js';
import type { Change, Group, InboxCase } from '../operator/inbox.js';
import { withFlags } from './fields.js';
import { phaseTone } from './status.js';
import { clock, indent, splitLines, type Paint, type Tone } from './style.js';

export const countCases = (cases: { environment: string }[]): string =>
  `${plural(cases.length, 'case')} in ${plural(unique(cases.map(({ environment }) => environment)).length, 'environment')}`;

export function spanText({ from, to }: NonNullable<InboxCase['changed']>): string {
  if (clock(from) === clock(to)) return clock(from);
  return `${clock(from).replace(' UTC', '')} to ${clock(to).slice(from.slice(0, 10) === to.slice(0, 10) ? 11 : 0)}`;
}

function changeLines([address, changes]: [string, Change[]], paint: Paint): string[] {
  const heading = changes
    .slice(0, 1)
    .map(({ action, cause, destructive }) =>
      [
        address,
        paint('dim', action === 'none' ? cause : `${cause}, ${action}`),
        ...(destructive ? [paint(['red', 'bold'], 'DESTROYS')] : []),
      ].join('  '),
    );
  const values = changes.flatMap(({ attribute, live, code }) =>
    attribute === null
      ? []
      : `${attribute}  ${paint('red', `live ${live ?? ''}`)}  ${paint('green', `code ${code ?? ''}`)}`,
  );
  return [...heading, ...indent(values)];
}

function inboxCaseLines(driftCase: InboxCase, paint: Paint): string[] {
  const { environment, id, phase, owner, production, callers, needsCaller, changed, recommended } = driftCase;
  const { risks, offers, patch, approval, rejection, changes, changeCount, title } = driftCase;
  const heading = [
    paint('bold', `${environment} ${id}`),
    ...(production ? [paint('magenta', 'production')] : []),
    ...(phase === 'awaiting-approval' ? [] : [paint(phaseTone(phase), phase)]),
    `owner ${owner}`,
    recommended.path ? `recommended: ${recommended.path}` : 'no path is recommended',
  ];
  const hidden = changeCount - changes.length;
  return [
    heading.join('  '),
    ...indent([
      ...(changes.length ? [] : [title]),
      ...[...groupBy(changes, ({ address }) => address)].flatMap((resource) => changeLines(resource, paint)),
      ...(hidden ? [paint('yellow', `… and ${plural(hidden, 'more difference')}; "show" has them`)] : []),
      ...risks.map(({ reason }) => paint('red', `risk: ${reason}`)),
      ...(changed ? [paint('dim', `by ${callers.join(', ')}, ${spanText(changed)}`)] : []),
      ...(needsCaller ? [paint('yellow', 'the audit log does not name who made this change')] : []),
      ...(driftCase.kind === 'unmanaged' ? [paint('yellow', 'revert-live means deleting it')] : []),
      ...(patch ? [paint(patch.outlook === 'ready' ? 'green' : 'dim', `update-code: ${patch.summary}`)] : []),
      ...(patch?.forAll && patch.outlook === 'ready'
        ? [paint('dim', `with --for-all, it also changes ${patch.forAll}`)]
        : []),
      ...offers.flatMap(({ path, adds }) => (adds ? paint('yellow', `${path} adds ${adds}`) : [])),
      ...(approval ? [`${deciderText(approval)} approved ${approval.path}`] : []),
      ...(rejection ? [`${deciderText(rejection)} rejected it: ${rejection.reason}`] : []),
    ]),
  ];
}

export function groupLines({ title, changed, cases }: Group, paint: Paint): string[] {
  return [
    `${paint(['bold', 'cyan'], title)}${changed ? `, ${spanText(changed)}` : ''}: ${countCases(cases)}`,
    ...indent(cases.flatMap((driftCase) => inboxCaseLines(driftCase, paint))),
    '',
  ];
}

const OUTCOME_TONES: Record<CaseResult['outcome'], Tone> = {
  recorded: 'green',
  unchanged: 'dim',
  waiting: 'yellow',
  refused: 'red',
  'not-sent': 'red',
  unknown: 'yellow',
};

/** Such as "9 recorded, 2 refused". */
export function tallyResults(results: CaseResult[]): string {
  const counts = Object.keys(OUTCOME_TONES).flatMap((outcome) => {
    const { length } = results.filter((result) => result.outcome === outcome);
    return length ? `${length} ${outcome.replace('-', ' ')}` : [];
  });
  return counts.join(', ');
}

export function resultLines(results: CaseResult[], paint: Paint): string[] {
  if (results.length === 0) return ['No case is selected, so nothing was decided.'];
  const lines = results.flatMap(({ environment, id, outcome, reason, phase }) => [
    `${paint(OUTCOME_TONES[outcome], outcome.padEnd(9))}  ${environment} ${id}${phase ? `  ${paint(phaseTone(phase), phase)}` : ''}`,
    ...indent(splitLines(withFlags(reason ?? '')), 11),
  ]);
  return [...lines, '', `${countCases(results)}: ${tallyResults(results)}.`];
}
