import type { Place, Range } from './syntax.js';

const COMMENTS = String.raw`(?:[ \t]|\/\*(?:(?!\*\/)[^])*\*\/)*(?:(?:#|\/\/).*)?`;
/** What may follow an item on its line: a comma, and comments. */
const REST_OF_LINE = new RegExp(String.raw`^[ \t]*(,?)${COMMENTS}\r?(?=\n|$)`);

export const spliced = (text: string, { start, end }: Range, insert: string): string =>
  text.slice(0, start) + insert + text.slice(end);

export const inserted = (text: string, at: number, insert: string): string =>
  spliced(text, { start: at, end: at }, insert);

export const lineStart = (text: string, at: number): number => (at ? text.lastIndexOf('\n', at - 1) + 1 : 0);

const isFirstOnLine = (text: string, at: number): boolean => !text.slice(lineStart(text, at), at).trim();

export const startsLine = ({ source, start }: Place): boolean => isFirstOnLine(source.text, start);

/** Where the line of a place ends. Undefined if more code follows the place on that line. */
export function restOfLine({ source, end }: Place): { end: number; hasComma: boolean } | undefined {
  const match = REST_OF_LINE.exec(source.text.slice(end));
  return match ? { end: end + match[0].length, hasComma: match[1] === ',' } : undefined;
}

/** Where the next line starts. Undefined if more code follows on this line. */
export function nextLineStart(text: string, at: number): number | undefined {
  const rest = REST_OF_LINE.exec(text.slice(at))?.[0];
  return rest === undefined ? undefined : Math.min(at + rest.length + 1, text.length);
}

export function hasOwnLines(text: string, { start, end }: Range): boolean {
  return isFirstOnLine(text, start) && nextLineStart(text, end) !== undefined;
}

/** Where the comments that stand directly above an item start. `floor` is the end of the item before it. */
export function commentStart(text: string, { start }: Range, floor: number): number {
  const own = lineStart(text, start);
  const gap = text.slice(floor, own);
  let attached = 0;
  for (const { 0: token, index } of gap.matchAll(/\/\*[^]*?\*\/.*\r?\n|[ \t]*\r?\n|.+\r?\n/g)) {
    if (!token.trim()) attached = index + token.length;
  }
  return Math.min(own, floor + attached);
}
