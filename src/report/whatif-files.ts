import type { Finding } from '../domain/findings/finding.js';
import { overrideText, settingText } from '../domain/findings/parameters.js';
import type { Report, Suppression } from '../domain/findings/report.js';
import { groupBy, unique } from '../domain/lists.js';
import { codeBlock } from '../domain/markdown.js';
import { plural, printableText } from '../domain/text.js';
import type { WhatIfFile } from '../infra/store/layout.js';
import { bullets, headed, shortBlock, shortText } from './markdown.js';
import { DRAFT_ADVICE, draftText, isOfWhatIf, likelyNoiseText, whatIfCoverage } from './whatif.js';

/** The most characters in each list. A CI system may refuse a step summary of more than 1 MiB. */
const ROOM = 30_000;

/** Joins fields with tabs. The row stays one line, whatever the fields hold. */
const row = (...fields: string[]): string => fields.map(printableText).join('\t');

function driftRow({ action, address, attributes }: Finding): string {
  const kind = action === 'create' ? 'Create' : action === 'delete' ? 'Delete' : 'Modify';
  const leaves = attributes.map(({ delta = 'Modify', path }) => `${delta}:${path}`);
  return row(kind, address, ...(leaves.length ? [`[${leaves.join(', ')}]`] : []));
}

function byResource(entries: Suppression[]): { address: string; type: string; paths: string; reasons: string }[] {
  return [...groupBy(entries, ({ address }) => address)].map(([address, own]) => ({
    address,
    type: own[0]?.type ?? '',
    paths: own.map(({ path }) => path || '(the whole resource)').join(', '),
    reasons: unique(own.map(({ reason }) => reason)).join(' | '),
  }));
}

/** Verdict, counts, coverage and the lists, as Markdown. */
function whatIfSummary(report: Report): string {
  const { verdict, findings, suppressed, notCompared = [], likelyNoise = [], coverage, error, check } = report;
  const list = (title: string, texts: string[]): string[] =>
    headed(
      title,
      bullets(
        texts.map((text) => shortText(text, 2000)),
        ROOM,
      ),
    );
  const explained = (entries: Suppression[]): string[] =>
    byResource(entries).map(({ address, paths, reasons }) => `${address}: ${paths}. ${reasons}`);
  const counts = [
    `${plural(findings.length, 'resource')} with drift`,
    `${byResource(suppressed).length} with suppressed properties`,
    `${byResource(notCompared).length} not fully compared`,
  ];
  const kinds = Object.entries(report.changeTypes ?? {}).map(([kind, count]) => `${count} ${kind}`);
  const drafts = likelyNoise.length ? [`${DRAFT_ADVICE}:`, shortBlock(likelyNoise.map(draftText))] : [];
  const blocks = [
    `# What-if${check ? ` of ${shortText(check.environment)}` : ''}: ${verdict}`,
    ...(error ? [shortText(error.message)] : []),
    ...(error?.diagnostics?.length
      ? [shortBlock(error.diagnostics.map((diagnostic) => `${diagnostic.summary}: ${diagnostic.detail}`))]
      : []),
    ...(error ? [] : [`${counts.join('; ')}.${kinds.length ? ` ARM listed ${kinds.join(', ')}.` : ''}`]),
    codeBlock([whatIfCoverage(coverage)]),
    ...list('Parameters', (report.parameters ?? []).map(settingText)),
    ...list('Overrides', (report.overrides ?? []).map(overrideText)),
    ...list('Warnings', report.warnings),
    ...list('Drift', findings.map(driftRow)),
    ...list('Likely noise', likelyNoise.map(likelyNoiseText)),
    ...drafts,
    ...list('Suppressed', explained(suppressed)),
    ...list('Not compared', explained(notCompared)),
    ...list('Short-circuited modules', coverage.shortCircuited),
    ...list('Rules that need attention', report.noiseRules?.map(({ where, note }) => `${where}: ${note}`) ?? []),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function whatIfLists(report: Report): Record<Exclude<WhatIfFile, 'whatif.json'>, string> {
  const file = (rows: string[]): string => rows.map((line) => `${line}\n`).join('');
  return {
    'drift-list.txt': file(report.findings.map(driftRow)),
    'suppressed-list.txt': file(
      byResource(report.suppressed).map(({ address, type, paths, reasons }) => row(address, type, paths, reasons)),
    ),
    'unresolved-list.txt': file(
      byResource(report.notCompared ?? []).map(({ address, type, paths }) => row(address, type, paths)),
    ),
    'summary.md': whatIfSummary(report),
  };
}

/** The files of a what-if, by name. `result` is ARM's answer as JSON, and the caller must have redacted it. */
export function whatIfFiles(report: Report, result: string): Record<WhatIfFile, string> {
  return { 'whatif.json': result, ...whatIfLists(report) };
}

/** The lists that are kept with a report. A Terraform plan's report has none. */
export function listsOf(report: Report): Partial<Record<WhatIfFile, string>> {
  return isOfWhatIf(report) ? whatIfLists(report) : {};
}
