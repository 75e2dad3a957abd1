import { html as escaping } from 'hono/html';
import type { HtmlEscapedString } from 'hono/utils/html';

export type Html = HtmlEscapedString;

/**
 * Text is escaped, and `false`, null and undefined are left out. Nothing in the console marks a string as safe HTML.
 */
export type Content = Html | string | number | false | null | undefined | Content[];

export const html = escaping as (strings: TemplateStringsArray, ...values: Content[]) => Html;

const INVISIBLE = /[\p{Bidi_Control}\u200B\u2060\uFEFF]|(?![\t\n\r])\p{Cc}/gu;

/**
 * Turns a page into text. Characters that could hide or reorder text are shown by their code point, as in the terminal.
 */
export function toDocument(page: Html): string {
  return page
    .toString()
    .replace(INVISIBLE, (char) => `&lt;U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}&gt;`);
}

const ESCAPED: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };

/** The words that markup puts on the screen. */
export function shownText(markup: Html): string {
  return markup
    .toString()
    .replace(/<[^>]*>/g, ' ')
    .replace(/&#?\w+;/g, (escape) => ESCAPED[escape] ?? escape);
}

/** SVG paths on a 16 by 16 grid. */
const STROKES = {
  check: 'M3.5 8.5l3 3 6-7',
  cross: 'M4 4l8 8M12 4l-8 8',
  alert: 'M8 2.2l6.3 11.3H1.7zM8 6.6v3M8 11.5v.1',
  info: 'M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 7.4v3.4M8 5.2v.1',
  clock: 'M8 1.8a6.2 6.2 0 100 12.4A6.2 6.2 0 008 1.8zM8 4.6V8l2.2 1.4',
  person: 'M8 2.3a2.7 2.7 0 100 5.4 2.7 2.7 0 000-5.4zM2.8 13.7c.5-2.5 2.5-3.7 5.2-3.7s4.7 1.2 5.2 3.7',
  search: 'M7 2.2a4.8 4.8 0 100 9.6 4.8 4.8 0 000-9.6zM10.6 10.6l3.2 3.2',
  out: 'M9.5 2.5h4v4M13.3 2.7L7.5 8.5M11.5 9.5v4h-9v-9h4',
  download: 'M8 2.5v8M4.7 7.5L8 10.8l3.3-3.3M2.8 13.5h10.4',
  refresh: 'M13.3 8a5.3 5.3 0 11-1.7-3.9M12.2 1.7v2.9H9.3',
  theme: 'M13.8 9.3A6 6 0 116.7 2.2a4.9 4.9 0 007.1 7.1z',
  copy: 'M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3',
  data: 'M3 4c0-2.4 10-2.4 10 0v8c0 2.4-10 2.4-10 0zM3 4c0 2.4 10 2.4 10 0M3 8c0 2.4 10 2.4 10 0',
  box: 'M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.6 4.9L8 8l5.4-3.1M8 8v6',
};

export type IconName = keyof typeof STROKES;

export function icon(name: IconName): Html {
  return html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="${STROKES[name]}" /></svg>`;
}
