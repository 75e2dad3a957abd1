// The pages of somebody who is on their way in or out.
import type { Errand } from '../access/attempts.js';
import { html, type Content, type Html } from '../parts/html.js';
import { layout } from '../parts/layout.js';

function page(title: string, text: string, links: Content): string {
  return layout(
    undefined,
    { title },
    html`<div class="message">
      <h1>${title}</h1>
      <p>${text}</p>
      ${links}
    </div>`,
  );
}

function waysIn(text: string, { next, isSwitch }: Errand): Html {
  const query = `?next=${encodeURIComponent(next)}`;
  const other = isSwitch
    ? html`<a href="${next.replace(/^[/\\\s]+/, '/')}">Back to the page</a>`
    : html`<a href="/auth/switch-user${query}">Sign in as somebody else</a>`;
  return html`<a class="button primary" href="/auth/${isSwitch ? 'switch-user' : 'sign-in'}${query}">${text}</a
    >${other}`;
}

export function signInFailedPage(message: string, errand: Errand): string {
  return page('The sign-in did not finish', message, waysIn('Try again', errand));
}

export function signedOutPage(next: string): string {
  const text = 'Your session with the sign-in provider continues until you end it there.';
  return page('You have signed out', text, waysIn('Sign in again', { next, isSwitch: false }));
}

export function leavingPage(provider: string): string {
  const link = html`<a class="button primary" href="${provider}">Sign in</a>`;
  return page('Sign in to continue', 'You are being taken to the sign-in page.', link);
}
