import { tokenize, type Token } from './parse.js';
import { applySplices, type Splice } from './splices.js';
import type { Source } from './syntax.js';

/** Finds the token that `fmt` lines up on a line: the `=` of an assignment, or a comment after code. -1 if none. */
type CellFinder = (line: Token[]) => number;

/** Blank lines give one empty list. As in `fmt`, a heredoc is part of the line on which it starts. */
function groupByLine(text: string, tokens: Token[]): Token[][] {
  const lines: Token[][] = [[]];
  for (const [index, token] of tokens.entries()) {
    const breaks = text.slice(tokens[index - 1]?.end ?? 0, token.start).split('\n').length - 1;
    if (breaks > 0) lines.push(...(breaks > 1 ? [[], []] : [[]]));
    lines.at(-1)?.push(token);
  }
  return lines;
}

const assignment: CellFinder = (line) => {
  const sign = line.findIndex(({ text }) => text === '=');
  const count = (pattern: RegExp): number => line.slice(sign).filter(({ text }) => pattern.test(text)).length;
  return count(/^[[{(]$/) === count(/^[\]})]$/) ? sign : -1;
};

const comment: CellFinder = (line) => line.findIndex(({ type, text }) => type === 'comment' && !text.startsWith('/*'));

/** Each run of lines that have the cell, with the padding that `fmt` would change in it. */
async function findRuns(source: Source, findCell: CellFinder): Promise<{ lines: string[]; splices: Splice[] }[]> {
  const runs: { lead: string; whole: string; start: number; end: number }[][] = [[]];
  for (const line of groupByLine(source.text, await tokenize(source.text))) {
    const position = findCell(line);
    const before = line[position - 1];
    const cell = line[position];
    if (!before || !cell) {
      runs.push([]);
      continue;
    }
    const from = source.text.lastIndexOf('\n', before.end - 1) + 1;
    const lead = source.text.slice(from, before.end);
    const whole = source.text.slice(from, cell.end);
    runs.at(-1)?.push({ lead, whole, start: before.end, end: cell.start });
  }
  const segmenter = new Intl.Segmenter();
  const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : [...segmenter.segment(text)].length);
  return runs.map((run) => {
    const width = run.reduce((widest, { lead }) => Math.max(widest, widthOf(lead)), 0);
    const padded = run.map(({ lead, start, end }) => ({
      source,
      start,
      end,
      text: ' '.repeat(width - widthOf(lead) + 1),
    }));
    const splices = padded.filter(({ start, end, text }) => source.text.slice(start, end) !== text);
    return { lines: run.map(({ whole }) => whole), splices };
  });
}

/** Lines up what an edit put out of line, as `fmt` would. A run that its author had not lined up stays as it is. */
export async function realigned(original: Source, edited: Source): Promise<Source> {
  let result = edited;
  for (const findCell of [assignment, comment]) {
    const untidy = new Set(
      (await findRuns(original, findCell)).flatMap(({ lines, splices }) => (splices.length ? lines : [])),
    );
    const runs = (await findRuns(result, findCell)).filter(({ lines }) => !lines.some((line) => untidy.has(line)));
    result = applySplices(
      result,
      runs.flatMap(({ splices }) => splices),
    );
  }
  return result;
}
