import { overrideText, settingText } from '../domain/findings/parameters.js';
import type { Suppression } from '../domain/findings/report.js';
import type { PreviewReport } from '../domain/preview/preview.js';
import { plural } from '../domain/text.js';
import type { TextLimit } from '../ports/git-host.js';
import { totalCostLines } from './cost.js';
import { findingLines } from './finding.js';
import { bullets, fit, shortBlock, shortText } from './markdown.js';
import { actionCounts, comparedText, previewParts, previewSummary, type PreviewPart } from './preview.js';
import { coverageLine, errorLines } from './report.js';
import { painter, printable } from './style.js';

const LIST_ROOM = 2_500;
/** Room for a part's heading, and for the line that says what was cut. */
const FRAME = 400;
/** The room that is reserved for each later part, however long the earlier parts are. */
const LEAST_ROOM = 5_000;

const plain = painter(false);

function folded(title: string, blocks: string[]): string[] {
  return blocks.length ? [`<details><summary>${title}</summary>`, ...blocks, '</details>'] : [];
}

function partBlocks({ title, findings, isOwn }: PreviewPart, room: number): string[] {
  const { shown, left } = fit(findings, room - FRAME, (finding) => shortBlock(findingLines(printable(finding), plain)));
  const blocks = [
    ...shown,
    ...(left ? [`… and ${plural(left, 'more finding')}, cut to fit; those with the highest risk are shown.`] : []),
  ];
  const heading = `${title} (${actionCounts(findings)})`;
  return isOwn ? [`### ${heading}`, ...blocks] : folded(heading, blocks);
}

function lists(report: PreviewReport): string[] {
  const { warnings, suppressed, notCompared = [], failedChecks, coverage, preview } = report;
  const list = (texts: string[]): string[] =>
    bullets(
      texts.map((text) => shortText(text, 600)),
      LIST_ROOM,
    );
  const open = (title: string, texts: string[]): string[] => (texts.length ? [`### ${title}`, ...list(texts)] : []);
  const closed = (title: string, texts: string[]): string[] => folded(`${title} (${texts.length})`, list(texts));
  const explained = ({ address, path, reason }: Suppression): string => `${address}${path && ` ${path}`}: ${reason}`;
  return [
    ...open('Warnings', warnings),
    ...open('Overrides', (report.overrides ?? []).map(overrideText)),
    ...closed('Parameters', (report.parameters ?? []).map(settingText)),
    ...open(
      'Failed checks',
      failedChecks.map(({ address, messages }) => `${address}: ${messages.join('; ')}`),
    ),
    ...open('Suppressions that this branch adds', preview.separation?.newlySuppressed.map(explained) ?? []),
    ...closed('Suppressed', suppressed.map(explained)),
    ...closed('Not compared', notCompared.map(explained)),
    ...closed('Modules that were not compared', coverage.shortCircuited),
  ];
}

/** The text contains no time or run id, so a rerun with the same result does not edit the comment. */
export function describePreview(report: PreviewReport, limit: TextLimit): string {
  const { verdict, error, check, preview } = report;
  const cost = preview.separation ? preview.separation.cost : report.cost;
  const before = [
    `## Preview of ${shortText(check?.environment ?? '')}: ${verdict}`,
    `**${previewSummary(report)}**`,
    `Compared with what is live: ${shortText(comparedText(report))}.`,
    ...(error ? [shortBlock(errorLines(printable(error), plain))] : []),
    ...(cost ? [shortBlock(totalCostLines(cost, plain))] : []),
  ];
  const after = [
    ...lists(report),
    `${shortText(coverageLine(report))}. The command's JSON output has everything, with its exact text.`,
  ];
  const totalLength = (blocks: string[]): number => blocks.reduce((sum, block) => sum + block.length + 2, 0);
  const blocks = [...before];
  for (const [index, part] of previewParts(report).entries()) {
    const reserved = (previewParts(report).length - index - 1) * LEAST_ROOM;
    blocks.push(...partBlocks(part, limit.characters - totalLength(blocks) - totalLength(after) - reserved));
  }
  return [...blocks, ...after].join('\n\n');
}
