import { styleText } from 'node:util';
import { LINE_BREAK, printableText } from '../domain/text.js';
import { formatDuration, type Instant } from '../domain/time.js';

export type Tone = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan' | 'magenta';
export type Paint = (tone: Tone | Tone[], text: string) => string;

export function painter(coloured: boolean): Paint {
  return coloured ? (tone, text) => styleText(tone, text, { validateStream: false }) : (_tone, text) => text;
}

/** Copies a model, making every string safe to print. Renderers are given only such copies. */
export function printable<T>(model: T): T {
  if (typeof model === 'string') return printableText(model) as T;
  if (Array.isArray(model)) return model.map(printable) as T;
  if (typeof model !== 'object' || model === null) return model;
  return Object.fromEntries(Object.entries(model).map(([key, value]) => [printableText(key), printable(value)])) as T;
}

export function splitLines(text: string): string[] {
  return text.split(LINE_BREAK).filter((line) => line.trim());
}

export function indent(lines: string[], by = 2): string[] {
  return lines.map((line) => (line ? ' '.repeat(by) + line : line));
}

export function section(paint: Paint, title: string, lines: string[]): string[] {
  return lines.length ? ['', paint('bold', title), ...indent(lines)] : [];
}

/** The first `limit` items, and a line that says how many were left out. */
export function truncated<T>(items: T[], limit: number, render: (item: T) => string[], paint: Paint): string[] {
  const rest = items.length > limit ? [paint('dim', `… and ${items.length - limit} more; --json has them all`)] : [];
  return [...items.slice(0, limit).flatMap(render), ...rest];
}

export function clock(time: Instant): string {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

export function fromNow(time: Instant, now: number): string {
  const span = Date.parse(time) - now;
  return span > 0 ? `in ${formatDuration(span)}` : `${formatDuration(-span)} ago`;
}
