import type { CheckError, Coverage, Report, Verdict } from '../domain/findings/report.js';
import { groupBy } from '../domain/lists.js';
import { listSome, plural } from '../domain/text.js';
import { claimantsText } from './context.js';
import { totalCostLines } from './cost.js';
import { findingsLines } from './finding.js';
import { indent, section, splitLines, truncated, type Paint, type Tone } from './style.js';
import { describeRefreshOnly, formatValue } from './values.js';
import { isOfWhatIf, whatIfCoverage, whatIfLines } from './whatif.js';

const MOST_LINES = 50;

export const VERDICT_TONES: Record<Verdict, Tone> = { clean: 'green', drift: 'yellow', unknown: 'red' };

export function errorLines({ message, diagnostics = [] }: CheckError, paint: Paint): string[] {
  return [
    ...splitLines(message).map((line) => paint('red', line)),
    ...diagnostics.flatMap(({ summary, detail, address, location }) => {
      const place = [address, location].filter(Boolean).join(', ');
      return ['', paint('bold', summary) + (place ? ` (${place})` : ''), ...indent(splitLines(detail))];
    }),
  ];
}

function headline({ verdict, findings, check }: Report, paint: Paint): string[] {
  const causes = [...groupBy(findings, ({ cause }) => cause)].map(([cause, own]) => `${own.length} ${cause}`);
  const destroys = findings.filter(({ destructive }) => destructive).length;
  const summary = [
    paint([VERDICT_TONES[verdict], 'bold'], verdict.toUpperCase()),
    ...(check ? [check.environment] : []),
    ...(findings.length ? [`${plural(findings.length, 'finding')}: ${causes.join(', ')}`] : []),
    ...(destroys ? [paint(['red', 'bold'], `an apply would destroy ${plural(destroys, 'resource')}`)] : []),
  ];
  const facts = check && [
    `${check.engine} ${check.engineVersion ?? ''}`.trim(),
    ...(check.commit ? [`${check.branch ?? ''} at ${check.commit.slice(0, 10)}`] : []),
    ...(check.exitCode === null ? [] : [`exit ${check.exitCode}`]),
    `check ${check.id}`,
  ];
  return [summary.join('  '), ...(facts ? [paint('dim', facts.join(' · '))] : [])];
}

function planCoverage({ evaluated, shortCircuited, complete }: Coverage): string {
  const deferred = shortCircuited.length ? `; deferred: ${listSome(shortCircuited)}` : '';
  return `${plural(evaluated, 'resource')} compared${complete ? '' : ', incomplete'}${deferred}`;
}

export function coverageLine(report: Report): string {
  const { coverage, auditLog } = report;
  return [
    `Coverage: ${isOfWhatIf(report) ? whatIfCoverage(coverage) : planCoverage(coverage)}`,
    ...(coverage.members
      ? [plural(coverage.members, 'live rule, route, policy or setting', 'live rules, routes, policies and settings')]
      : []),
    ...(coverage.notChecked?.length ? [`${coverage.notChecked.length} not checked`] : []),
    ...(auditLog
      ? [`audit log: ${plural(auditLog.events, 'event')}, ${plural(auditLog.writes, 'successful write')}`]
      : []),
  ].join('; ');
}

/** The sections of a report that follow its findings. */
export function besideFindings(report: Report, paint: Paint): string[] {
  const list = <T>(title: string, items: T[], line: (item: T) => string): string[] =>
    section(
      paint,
      title,
      truncated(items, MOST_LINES, (item) => [line(item)], paint),
    );
  return [
    ...list(
      'Managed by two states',
      report.claimedTwice ?? [],
      ({ address, id, alsoIn }) => `${address} (${id}) is also in ${claimantsText(alsoIn)}`,
    ),
    ...(isOfWhatIf(report)
      ? whatIfLines(report, paint)
      : list(
          'Suppressed',
          report.suppressed,
          ({ address, path, reason }) => `${address}${path && ` ${path}`}: ${reason}`,
        )),
    ...list('Noise rules', report.noiseRules ?? [], ({ where, note }) => `${where}: ${note}`),
    ...list(
      'Failed checks (not drift)',
      report.failedChecks,
      ({ address, messages }) => `${address}: ${messages.join('; ')}`,
    ),
    ...list('Data read at apply (not drift)', report.dataReads, ({ address, reason }) => `${address}: ${reason}`),
    ...list(
      'Not checked',
      report.coverage.notChecked ?? [],
      ({ address, path, reason }) => `${address} ${path}: ${reason}`,
    ),
    ...list(
      'Not in any code, and already there at the first check',
      report.preexisting ?? [],
      ({ address, name, value }) => `${address} ${name}: ${formatValue(value)}`,
    ),
    ...list(
      'Differs from the state, but an apply would not change it',
      describeRefreshOnly(report),
      ({ name, text }) => `${name}: ${text}`,
    ),
    ...list('Why the plan cannot exit 0', report.zeroOutOfReach, (reason) => reason),
    '',
    ...report.warnings.map((warning) => paint('yellow', `Warning: ${warning}`)),
    ...(report.identities ?? []).map(({ principal, method }) => paint('dim', `Planned as ${principal}, by ${method}`)),
    paint('dim', coverageLine(report)),
  ];
}

export function reportLines(report: Report, paint: Paint): string[] {
  return [
    ...headline(report, paint),
    ...(report.error ? ['', ...errorLines(report.error, paint)] : []),
    ...findingsLines(report.findings, paint),
    ...(report.cost ? ['', ...totalCostLines(report.cost, paint)] : []),
    ...besideFindings(report, paint),
  ];
}
