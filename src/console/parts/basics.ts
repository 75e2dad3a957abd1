import type { Page } from '../../domain/lists.js';
import { MINUTE, type Instant } from '../../domain/time.js';
import { clock } from '../../report/style.js';
import { html, icon, type Content, type Html, type IconName } from './html.js';
import { figure, roughly, type Label, type Tone } from './words.js';

export const badge = ([text, tone]: Label): Html => html`<span class="badge ${tone}">${text}</span>`;

export const tag = (text: string, tone: Tone = 'plain'): Html => html`<span class="tag ${tone}">${text}</span>`;

export const quiet = (content: Content): Html => html`<span class="quiet">${content}</span>`;

export function ago(time: Instant): Html {
  const span = Date.parse(time) - Date.now();
  const near = span > 0 ? 'within a minute' : 'just now';
  const text = Math.abs(span) < MINUTE ? near : span > 0 ? `in ${roughly(span)}` : `${roughly(-span)} ago`;
  return html`<time datetime="${time}" title="${clock(time)}">${text}</time>`;
}

export const exactly = (time: Instant): Html => html`<time datetime="${time}">${clock(time)}</time>`;

/** Only an http or https URL becomes a link, wherever it came from. */
export function linkOut(url: string | null | undefined, text: string): Html | false {
  if (!url || !/^https?:\/\//i.test(url)) return false;
  return html`<a class="button" href="${url}" target="_blank" rel="noreferrer">${text}${icon('out')}</a>`;
}

export function card(title: string, body: Content, { aside, id }: { aside?: Content; id?: string } = {}): Html {
  return html`<section class="card" data-key="${title}" ${id && html`id="${id}"`}>
    <header>
      <h2>${title}</h2>
      ${aside && html`<div class="aside">${aside}</div>`}
    </header>
    ${body}
  </section>`;
}

const CALLOUT_ICONS: Record<Tone, IconName> = {
  good: 'check',
  warn: 'alert',
  bad: 'alert',
  info: 'info',
  plain: 'info',
};

export function callout(tone: Tone, content: Content): Html {
  return html`<div class="callout ${tone}">
    ${icon(CALLOUT_ICONS[tone])}
    <div>${content}</div>
  </div>`;
}

export function empty(title: string, next: Content): Html {
  return html`<div class="empty">
    <p><strong>${title}</strong></p>
    <p>${next}</p>
  </div>`;
}

/** Lists the first `limit` items, and says how many were left out. */
export function shortList<T>(items: T[], limit: number, render: (item: T) => Content, kind = 'bullets'): Html | false {
  if (items.length === 0) return false;
  const rest = items.length - limit;
  return html`<ul class="${kind}">
    ${items.slice(0, limit).map((item) => html`<li>${render(item)}</li>`)}
    ${rest > 0 && html`<li class="quiet">and ${figure(rest)} more, listed in the JSON</li>`}
  </ul>`;
}

export function facts(pairs: [term: string, value: Content][], kind = 'facts'): Html {
  const known = pairs.filter(([, value]) => value !== false && value !== null && value !== undefined);
  return html`<dl class="${kind}">
    ${known.map(
      ([term, value]) =>
        html`<div>
          <dt>${term}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`;
}

/** A table of rows that are already marked up. */
export function markedUpTable(heads: string[], rows: Html[], kind: string): Html {
  return html`<table class="${kind}">
    <thead>
      <tr>
        ${heads.map((head) => html`<th scope="col">${head}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows}
    </tbody>
  </table>`;
}

/** On a phone each row becomes a card, and its cells are labelled with the column headings. */
export function table(heads: string[], rows: Content[][], kind = ''): Html {
  const renderRow = (row: Content[]): Html =>
    html`<tr>
      ${row.map((cell, at) => html`<td data-label="${heads[at]}">${cell}</td>`)}
    </tr>`;
  return markedUpTable(heads, rows.map(renderRow), `rows ${kind}`);
}

export function command(line: string): Html {
  return html`<div class="command">
    <code>${line}</code>
    <button type="button" class="plain-button" data-copy aria-label="Copy the command">${icon('copy')}</button>
  </div>`;
}

export function pager(shown: Page<unknown>, noun: string, linkTo: (page: number) => string): Html | false {
  const { page, pages, size, total } = shown;
  if (pages === 1) return false;
  const step = (to: number, text: string, rel: string): Html | false =>
    to >= 1 && to <= pages && html`<a class="button" rel="${rel}" href="${linkTo(to)}">${text}</a>`;
  return html`<nav class="pager" aria-label="Pages of ${noun}">
    <span>${figure((page - 1) * size + 1)}–${figure(Math.min(total, page * size))} of ${figure(total)} ${noun}</span>
    ${step(page - 1, 'Previous', 'prev')} ${step(page + 1, 'Next', 'next')}
  </nav>`;
}
