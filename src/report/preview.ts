import type { Finding } from '../domain/findings/finding.js';
import { groupBy } from '../domain/lists.js';
import type { PreviewReport } from '../domain/preview/preview.js';
import { plural } from '../domain/text.js';
import { totalCostLines } from './cost.js';
import { findingsLines } from './finding.js';
import { besideFindings, errorLines, VERDICT_TONES } from './report.js';
import type { Paint } from './style.js';

export interface PreviewPart {
  title: string;
  findings: Finding[];
  /** Whether the branch itself causes these findings. A reader wants those first. */
  isOwn: boolean;
}

export function actionCounts(findings: Finding[]): string {
  return [...groupBy(findings, ({ action }) => action)].map(([action, own]) => `${own.length} ${action}`).join(', ');
}

/** The parts that have findings, the most important first. */
export function previewParts({ findings, preview: { separation } }: PreviewReport): PreviewPart[] {
  const parts: [string, Finding[], boolean][] = separation
    ? [
        ['What this branch changes', separation.changes, true],
        ['Drift that this branch hides without fixing it', separation.hidden, true],
        ['Drift that was already there, which an apply would act on too', separation.existing, false],
        ['Drift that this branch resolves', separation.resolved, false],
      ]
    : [['What differs from the live resources', findings, true]];
  return parts.filter(([, own]) => own.length).map(([title, own, isOwn]) => ({ title, findings: own, isOwn }));
}

/** The whole result in a sentence or two. It contains no user-supplied text, so it needs no escaping. */
export function previewSummary({ verdict, findings, preview: { separation } }: PreviewReport): string {
  if (verdict === 'unknown') return 'This branch could not be compared, so what it would do is unknown.';
  const destroys = findings.filter(({ destructive }) => destructive).length;
  const warning = destroys ? [`An apply would destroy ${plural(destroys, 'resource')}.`] : [];
  if (!separation)
    return [`This branch differs from the live resources in ${plural(findings.length, 'place')}.`, ...warning].join(
      ' ',
    );
  const { changes, existing, resolved, hidden } = separation;
  const count = (own: Finding[], text: string): string[] =>
    own.length ? [`${text} ${plural(own.length, 'finding')}.`] : [];
  return [
    changes.length
      ? `This branch makes ${plural(changes.length, 'change')}: ${actionCounts(changes)}.`
      : 'This branch changes nothing.',
    ...warning,
    ...count(existing, 'Drift that was already there:'),
    ...count(resolved, 'It resolves'),
    ...count(hidden, 'It hides'),
  ].join(' ');
}

export function comparedText({ preview: { ref, commit, base } }: PreviewReport): string {
  return `${ref} at ${commit.slice(0, 10)}${base ? `, merged into ${base.branch} at ${base.commit.slice(0, 10)}` : ''}`;
}

export function previewLines(report: PreviewReport, paint: Paint): string[] {
  const { verdict, error, check, preview } = report;
  const cost = preview.separation ? preview.separation.cost : report.cost;
  return [
    [paint([VERDICT_TONES[verdict], 'bold'], verdict.toUpperCase()), check?.environment, previewSummary(report)].join(
      '  ',
    ),
    paint('dim', comparedText(report)),
    ...(error ? ['', ...errorLines(error, paint)] : []),
    ...previewParts(report).flatMap(({ title, findings }) => [
      '',
      paint('bold', title),
      ...findingsLines(findings, paint),
    ]),
    ...(cost ? ['', ...totalCostLines(cost, paint)] : []),
    ...besideFindings(report, paint),
  ];
}
