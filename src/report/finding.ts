import { placeText } from '../domain/advice/stateless.js';
import {
  findingKey,
  type Action,
  type Caller,
  type Cause,
  type ElementChange,
  type Finding,
} from '../domain/findings/finding.js';
import { LINE_BREAK, listSome } from '../domain/text.js';
import type { AdvisedFinding } from '../domain/triage/recommend.js';
import { contextLines } from './context.js';
import { costLines } from './cost.js';
import { clock, indent, truncated, type Paint, type Tone } from './style.js';
import { formatPair, formatValue } from './values.js';

const MOST_ELEMENTS = 30;

const SYMBOLS: Record<Action, string> = {
  create: '+',
  update: '~',
  delete: '-',
  replace: '±',
  forget: '.',
  import: '←',
  move: '→',
  output: '=',
  none: '!',
};

const CAUSE_TONES: Record<Cause, Tone> = {
  'live-edit': 'yellow',
  'live-delete': 'red',
  mixed: 'magenta',
  orphaned: 'red',
  unmanaged: 'yellow',
  undeclared: 'yellow',
  conflict: 'magenta',
  'unapplied-code': 'cyan',
  'state-only': 'cyan',
  'knock-on': 'dim',
  undetermined: 'magenta',
};

/** For two multi-line texts, such as scripts, shows only the lines that each has and the other lacks. */
function differingLines(live: string, code: string, paint: Paint): string[] {
  const liveLines = live.split(LINE_BREAK);
  const codeLines = code.split(LINE_BREAK);
  const only = (own: string[], other: string[], label: string, tone: Tone): string[] => {
    const shared = new Set(other);
    return truncated(
      own.filter((line) => !shared.has(line)),
      MOST_ELEMENTS,
      (line) => [paint(tone, `${label}  ${formatValue(line)}`)],
      paint,
    );
  };
  return [...only(liveLines, codeLines, 'live only', 'red'), ...only(codeLines, liveLines, 'code only', 'green')];
}

function valueLines({ state, live, code, cause }: ElementChange, paint: Paint): string[] {
  if (code === undefined) return [paint('red', `live only  ${formatValue(live)}`)];
  if (live === undefined) return [paint('green', `code only  ${formatValue(code)}`)];
  const areTexts = typeof live === 'string' && typeof code === 'string' && (live + code).includes(LINE_BREAK);
  const lines = areTexts ? differingLines(live, code, paint) : [];
  if (lines.length) return lines;
  const [shownLive, shownCode] = formatPair(live, code);
  return [
    ...(cause === 'mixed' ? [paint('dim', `state      ${formatValue(state)}`)] : []),
    paint('red', `live       ${shownLive}`),
    paint('green', `code       ${shownCode}`),
  ];
}

function attributeLines(finding: Finding, paint: Paint): string[] {
  const elements = finding.attributes.flatMap(({ elements: own, forcesReplacement, setAt }) =>
    own.map((element) => ({ element, forcesReplacement, setAt })),
  );
  let lastHeading = '';
  const render = ({ element, forcesReplacement, setAt }: (typeof elements)[number]): string[] => {
    const remarks = [
      ...(element.cause === finding.cause ? [] : [paint(CAUSE_TONES[element.cause], element.cause)]),
      ...(forcesReplacement ? [paint('red', 'forces replacement')] : []),
      ...(element.note ? [paint('dim', element.note)] : []),
      ...(setAt ? [paint('dim', placeText(setAt))] : []),
    ];
    const heading = [element.path, ...remarks].join('  ');
    const repeated = heading === lastHeading;
    lastHeading = heading;
    return [...(repeated ? [] : [heading]), ...indent(valueLines(element, paint))];
  };
  return truncated(elements, MOST_ELEMENTS, render, paint);
}

function callerLine(
  { name, kind, event, time, confidence, via, sourceIdentity, identityType }: Caller,
  paint: Paint,
): string {
  const about = [
    kind,
    ...(identityType && identityType !== 'user' ? [identityType.replace('-', ' ')] : []),
    ...(via === 'console' ? ['at the console'] : []),
    ...(sourceIdentity ? [`source identity ${sourceIdentity}`] : []),
  ];
  return `by ${paint('bold', name)} (${about.join(', ')}): ${event} at ${clock(time)}, ${confidence} confidence`;
}

function attributionLines({ attribution }: Finding, paint: Paint, withEvidence: boolean): string[] {
  if (!attribution) return [];
  const { status, note, callers, leads } = attribution;
  const evidence = ({ principal, basis, evidence: line }: Caller): string[] =>
    [principal, basis, JSON.stringify(line)].map((text) => paint('dim', `   ${text}`));
  return [
    ...callers.flatMap((caller) => [callerLine(caller, paint), ...(withEvidence ? evidence(caller) : [])]),
    ...(status === 'named'
      ? []
      : [paint('yellow', `caller ${status === 'not-checked' ? note : `not found: ${note}`}`)]),
    ...(withEvidence
      ? leads.map(({ event, principal, time }) =>
          paint('dim', `   other write: ${event} by ${principal} at ${clock(time)}`),
        )
      : []),
  ];
}

function recommendationLines({ recommended }: Partial<AdvisedFinding>): string[] {
  if (!recommended) return [];
  return [
    recommended.path
      ? `recommended: ${recommended.path}, because ${recommended.why}`
      : `no path is recommended: ${recommended.why}`,
  ];
}

export function findingLines(finding: Finding, paint: Paint, withEvidence = false): string[] {
  const { action, cause, destructive, note, movedFrom, sources, follows, values, risks = [] } = finding;
  const tone = destructive ? 'red' : CAUSE_TONES[cause];
  const heading = [
    paint([tone, 'bold'], `${SYMBOLS[action]} ${findingKey(finding)}`),
    ...(action === 'none' ? [] : [action]),
    paint(CAUSE_TONES[cause], cause),
  ];
  const remarks = [
    ...(note ? [note] : []),
    ...(finding.declaredAt && action === 'create' ? [`declared at ${placeText(finding.declaredAt)}`] : []),
    ...(movedFrom ? [`moved from ${movedFrom}`] : []),
    ...(sources ? [`because of ${listSome(sources, sources.length + (finding.otherSources ?? 0))}`] : []),
    ...(values && (withEvidence || cause === 'live-delete') ? [formatValue(values)] : []),
    ...(follows.length ? [`also changes as a result: ${listSome(follows, follows.length, 6)}`] : []),
  ];
  return [
    [...heading, ...(destructive ? [paint(['red', 'bold'], 'DESTROYS')] : [])].join('  '),
    ...indent(
      [
        // The heading already says DESTROYS.
        ...risks.filter(({ kind }) => kind !== 'destroy').map(({ reason }) => paint('red', `risk: ${reason}`)),
        ...attributeLines(finding, paint),
        ...remarks.map((remark) => paint('dim', remark)),
        ...contextLines(finding, paint),
        ...(finding.cost ? costLines(finding.cost, paint) : []),
        ...attributionLines(finding, paint, withEvidence),
        ...recommendationLines(finding),
      ],
      4,
    ),
  ];
}

const MOST_FINDINGS = 100;

/** Findings are sorted by risk, so a shortened list keeps what matters most. */
export function findingsLines(findings: Finding[], paint: Paint, withEvidence = false): string[] {
  return truncated(findings, MOST_FINDINGS, (finding) => ['', ...findingLines(finding, paint, withEvidence)], paint);
}
