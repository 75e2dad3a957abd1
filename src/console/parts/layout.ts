import { Typed } from '../forms.js';
import type { Visit } from '../visit.js';
import { facts } from './basics.js';
import { hidden } from './controls.js';
import { html, icon, toDocument, type Content, type Html } from './html.js';
import { plainly } from './plain-words.js';

export interface Frame {
  title: string;
  section?: 'Fleet' | 'Inbox' | 'Unmanaged' | 'History';
  /** The breadcrumb links. */
  trail?: [text: string, url: string][];
  /** Whether the page updates itself. It polls `closely` while a check or a fix is running. */
  follow?: 'calmly' | 'closely';
  /** The answer to the form that was just sent. Live updates leave it in place. */
  notice?: Content;
  /** The form that was just sent, if there is no visit to hold it. */
  typed?: Typed;
}

const STYLES = ['base', 'parts', 'forms', 'fleet', 'evidence', 'history', 'inbox'].map(
  (name) => html`<link rel="stylesheet" href="/assets/${name}.css" />`,
);

function account({ user }: Visit): Html | false {
  if (user.via !== 'session') return false;
  return html`<form class="account" method="post" action="/auth/sign-out">
    <span>${user.name}</span>
    <input type="hidden" name="csrf" value="${user.csrf}" />
    <a href="/auth/switch-user">Switch user</a>
    <button>Sign out</button>
  </form>`;
}

function topBar(visit: Visit | undefined, { section }: Frame): Html {
  const item = (name: string, url: string): Html =>
    html`<a href="${url}" ${name === section && html`aria-current="page"`}>${name}</a>`;
  return html`<header class="top">
    <a class="skip" href="#main">Skip to the content</a>
    <div class="wrap">
      <a class="brand" href="/"><img src="/assets/icon.svg" alt="" width="24" height="24" /><span>driftwarden</span></a>
      ${visit && html`<nav aria-label="Main">${item('Fleet', '/')}${item('Inbox', '/inbox')}${item('Unmanaged', '/unmanaged')}${item('History', '/history')}</nav>`}
      <button type="button" class="plain-button" id="theme" aria-label="Switch between light and dark">
        ${icon('theme')}
      </button>
      ${visit && account(visit)}
    </div>
  </header>`;
}

/** Text that has no form to go back into. The page's script makes the same card for text that was never sent. */
function unsentCard(typed: Typed | undefined): Content {
  const texts = typed?.leftOver() ?? [];
  if (texts.length === 0) return false;
  return html`<section class="card unsent" aria-label="What you typed">
    <header><h2>What you typed</h2></header>
    <div class="body">${facts(texts, 'pairs lines')}</div>
  </section>`;
}

export function layout(visit: Visit | undefined, frame: Frame, body: Content): string {
  const { title, trail, follow, notice, typed = visit?.typed } = frame;
  const steps = trail?.map(([text, url]) => html`<a href="${url}">${text}</a>`);
  return toDocument(
    html`<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>${title} · driftwarden</title>
          <link rel="icon" href="/assets/icon.svg" />
          <script src="/assets/theme.js"></script>
          ${STYLES}
          <script type="module" src="/assets/console.js"></script>
        </head>
        <body>
          ${topBar(visit, frame)}
          <main id="main" class="wrap">
            <div id="alarm" role="alert"></div>
            ${steps && html`<nav class="trail" aria-label="Breadcrumb">${steps}</nav>`}
            <div id="notice" ${typed?.isRecorded && 'data-recorded'}>${notice}</div>
            <div id="unsent">${unsentCard(typed)}</div>
            <div id="live" data-follow="${follow}">${body}</div>
          </main>
        </body>
      </html>`,
  );
}

function messagePage(visit: Visit | undefined, title: string, text: Content, [next, url]: [string, string]): string {
  return layout(
    visit,
    { title },
    html`<div class="message">
      <h1>${title}</h1>
      <p>${text}</p>
      <a class="button primary" href="${url}">${next}</a>
    </div>`,
  );
}

const TITLES: Record<number, string> = {
  400: 'The request is not valid',
  401: 'Sign in to continue',
  403: 'That is not allowed',
  404: 'Not found',
  421: 'This is not the console’s address',
  503: 'Not available just now',
};

export function problemPage(visit: Visit | undefined, status: number, message: string): string {
  const next: [string, string] = status === 401 ? ['Sign in', '/auth/sign-in'] : ['Go to the fleet', '/'];
  return messagePage(visit, TITLES[status] ?? 'Something went wrong', plainly(message), next);
}

/** Stands in for a page that cannot be read now, and turns into that page when it can. */
export function outagePage(visit: Visit, message: string): string {
  const title = TITLES[503] ?? '';
  return layout(
    visit,
    { title, follow: 'calmly' },
    html`<div class="message">
      <h1>${title}</h1>
      <p>${plainly(message)}</p>
      <p>This page keeps trying.</p>
    </div>`,
  );
}

/** The answer to a form that could not be handled. It holds the form, so that it can be sent again without a script. */
export function unsentPage(
  visit: Visit | undefined,
  status: number,
  message: string,
  typed: Typed,
  url: string,
): string {
  const title = TITLES[status] ?? 'Something went wrong';
  const signIn = html`<p>Nothing was recorded. Sign in, then come back to this tab.</p>
    <a class="button primary" href="/auth/sign-in?next=${encodeURIComponent(url)}" target="_blank"
      >Sign in, in a new tab</a
    >`;
  const again = html`<form method="post" action="${url}">
    ${[...typed.fields].map(([name, value]) => hidden(name, value))}<button>Send it again</button>
  </form>`;
  return layout(
    visit,
    {
      title,
      notice: html`<div class="message">
        <h1>${title}</h1>
        <p>${plainly(message)}</p>
        ${status === 401 && signIn} ${(status === 401 || status >= 500) && again}
        <a href="${url}">Back to the page</a>
      </div>`,
      typed: new Typed(typed.fields),
    },
    false,
  );
}
