export interface Range {
  start: number;
  end: number;
}

const COMMENTS = String.raw`(?:[ \t]|\/\*(?:(?!\*\/)[^])*\*\/)*(?:(?:#|\/\/).*)?`;
/** What may follow an item on its line: a comma, and comments. */
const REST_OF_LINE = new RegExp(String.raw`[ \t]*,?${COMMENTS}(?:\r?\n|$)`, 'y');

export const spliced = (text: string, { start, end }: Range, insert: string): string =>
  text.slice(0, start) + insert + text.slice(end);

export const inserted = (text: string, at: number, insert: string): string =>
  spliced(text, { start: at, end: at }, insert);

export const lineStart = (text: string, at: number): number => (at ? text.lastIndexOf('\n', at - 1) + 1 : 0);

/** Where the next line starts; undefined if there is more code on this one. */
export function lineEnd(text: string, at: number): number | undefined {
  REST_OF_LINE.lastIndex = at;
  return REST_OF_LINE.test(text) ? REST_OF_LINE.lastIndex : undefined;
}

export function hasOwnLines(text: string, { start, end }: Range): boolean {
  return !text.slice(lineStart(text, start), start).trim() && lineEnd(text, end) !== undefined;
}

/** Where the comments that stand directly above an item start. `floor` is the end of what comes before it. */
export function commentStart(text: string, { start }: Range, floor: number): number {
  const own = lineStart(text, start);
  const gap = text.slice(floor, own);
  let attached = 0;
  for (const { 0: token, index } of gap.matchAll(/\/\*[^]*?\*\/.*\r?\n|[ \t]*\r?\n|.+\r?\n/g)) {
    if (!token.trim()) attached = index + token.length;
  }
  return Math.min(own, floor + attached);
}

/** Takes an item out with its lines, and leaves no two blank lines where it was. */
export function withoutSpan(text: string, span: Range): string {
  if (!hasOwnLines(text, span)) return spliced(text, span, '');
  const [before, after] = [text.slice(0, lineStart(text, span.start)), text.slice(lineEnd(text, span.end))];
  if (!after) return before.replace(/\n\n$/, '\n');
  return before + (before === '' || before.endsWith('\n\n') ? after.replace(/^\n/, '') : after);
}
