import { codeBlock, markdownText } from '../domain/markdown.js';
import { cutText, plural, printableText } from '../domain/text.js';

const LONGEST_LINE = 1000;
const LONGEST_BLOCK = 10_000;

/** The part of a list that fits, and how many items were left out. */
export interface Fitted {
  shown: string[];
  left: number;
}

/** The first items whose texts fit in `room` characters, with a blank line after each. */
export function fit<T>(items: T[], room: number, render: (item: T) => string): Fitted {
  const shown: string[] = [];
  let used = 0;
  for (const item of items) {
    const text = render(item);
    used += text.length + 2;
    if (used > room) break;
    shown.push(text);
  }
  return { shown, left: items.length - shown.length };
}

/** Shortens and escapes a text. It is cut before it is escaped, so that the cut never splits an escape. */
export function shortText(text: string, limit = LONGEST_LINE): string {
  return markdownText(cutText(printableText(text), limit));
}

export function shortBlock(lines: string[]): string {
  const { shown, left } = fit(lines, LONGEST_BLOCK, (line) => cutText(printableText(line), 3 * LONGEST_LINE));
  return codeBlock([...shown, ...(left ? [`… and ${plural(left, 'more line')}, cut to fit`] : [])]);
}

/** A list of items that are already Markdown, cut to `room`. */
export function bullets(items: string[], room: number): string[] {
  const { shown, left } = fit(items, room, (item) => `- ${item}`);
  return items.length ? [[...shown, ...(left ? [`- … and ${left} more, cut to fit`] : [])].join('\n')] : [];
}

export function headed(title: string, blocks: string[]): string[] {
  return blocks.length ? [`## ${title}`, ...blocks] : [];
}
