import type { Node } from 'web-tree-sitter';
import { withSyntaxTree } from '../syntax.js';
import { applySplices, type Splice } from './splices.js';
import type { Source } from './tree.js';

interface Token {
  type: string;
  text: string;
  start: number;
  end: number;
}

/** What is lined up on one line: the `=` of an assignment, or a comment after code. */
type CellOf = (line: Token[]) => number;

const WHOLE_TOKENS = ['string_lit', 'quoted_template', 'heredoc_template', 'comment'];

function tokensOf(node: Node): Token[] {
  if (node.childCount > 0 && !WHOLE_TOKENS.includes(node.type)) return node.children.flatMap(tokensOf);
  const text = node.text.trimStart();
  return text ? [{ type: node.type, text, start: node.endIndex - text.length, end: node.endIndex }] : [];
}

/** A blank line is an empty one. As in `fmt`, a heredoc is part of the line on which it starts. */
function linesOf(text: string, tokens: Token[]): Token[][] {
  const lines: Token[][] = [[]];
  for (const [index, token] of tokens.entries()) {
    const breaks = text.slice(tokens[index - 1]?.end ?? 0, token.start).split('\n').length - 1;
    if (breaks > 0) lines.push(...(breaks > 1 ? [[], []] : [[]]));
    lines.at(-1)?.push(token);
  }
  return lines;
}

const assignment: CellOf = (line) => {
  const sign = line.findIndex(({ text }) => text === '=');
  const count = (pattern: RegExp): number => line.slice(sign).filter(({ text }) => pattern.test(text)).length;
  return count(/^[[{(]$/) === count(/^[\]})]$/) ? sign : -1;
};

const comment: CellOf = (line) => line.findIndex(({ type, text }) => type === 'comment' && !text.startsWith('/*'));

/** Each run of lines that have the cell, with the padding that `fmt` would change in it. */
async function runsOf(source: Source, cellOf: CellOf): Promise<{ lines: string[]; splices: Splice[] }[]> {
  const runs: { lead: string; whole: string; start: number; end: number }[][] = [[]];
  for (const line of linesOf(source.text, await withSyntaxTree(source.text, tokensOf))) {
    const position = cellOf(line);
    const [before, cell] = [line[position - 1], line[position]];
    if (!before || !cell) {
      runs.push([]);
      continue;
    }
    const from = source.text.lastIndexOf('\n', before.end - 1) + 1;
    const [lead, whole] = [source.text.slice(from, before.end), source.text.slice(from, cell.end)];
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
  for (const cellOf of [assignment, comment]) {
    const untidy = new Set(
      (await runsOf(original, cellOf)).flatMap(({ lines, splices }) => (splices.length ? lines : [])),
    );
    const runs = (await runsOf(result, cellOf)).filter(({ lines }) => !lines.some((line) => untidy.has(line)));
    result = applySplices(
      result,
      runs.flatMap(({ splices }) => splices),
    );
  }
  return result;
}
