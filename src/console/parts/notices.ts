import type { Reply } from '../../domain/cases/decisions.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { FindingChange } from '../../operator/changes.js';
import type { Fate } from '../../operator/replies.js';
import { callout, shortList, tag } from './basics.js';
import { comparison } from './finding.js';
import { html, type Content, type Html } from './html.js';
import { plainly } from './plain-words.js';
import { renderValue } from './values.js';
import { CAUSES } from './words.js';

const MOST_CHANGES = 10;

/** A decision that got no reply in time. `fate` is null while Temporal cannot be asked. */
export interface Followed {
  name: string;
  fate: Fate | null;
}

/** The result of the form that led to this page. */
export interface Outcome {
  done?: string;
  refusal?: string;
  failure?: string;
  followed?: Followed;
  changes?: FindingChange[] | null;
  /** What else has happened to the case since its reader looked. */
  news?: Content;
}

const DONE = new Map([
  ['again', 'You had already sent this, so it was not recorded a second time.'],
  ['approve', 'Your approval is recorded.'],
  ['reject', 'Your rejection is recorded. The case stays open, and keeps its owner.'],
  ['assign', 'The case has its new owner.'],
  ['assign-unchanged', 'That is already the owner of this case, so it stays as it was.'],
  ['note', 'Your note is recorded.'],
  ['check', 'A check is requested. This page updates as it runs.'],
  ['verify', 'The verification plan is requested. This page updates as it runs.'],
  ['pick', 'Your pick is recorded. A check is requested, which opens the case in which to approve the import.'],
  ['pick-later', 'Your pick is recorded. No check could be started now, so the case opens with the next one.'],
  ['withdraw', 'The pick is withdrawn. A check is requested, which takes the resource out of its case.'],
  ['withdraw-later', 'The pick is withdrawn. No check could be started now, so the next one takes it out of its case.'],
  ['pause', 'Checks are paused.'],
  ['resume', 'Checks have resumed.'],
  ['resume-unchanged', 'Checks were not paused, so they go on as before.'],
  ['accept', 'Your acceptance is recorded, and the environment waits for nothing more.'],
]);

/** Which of those messages an accepted decision gets. */
export function doneAs(name: string, { isRepeat, isUnchanged }: Extract<Reply, { accepted: true }>): string {
  return isRepeat ? 'again' : isUnchanged ? `${name}-unchanged` : name;
}

function renderChange({ address, before, after }: FindingChange): Html {
  const side = (title: string, finding: Finding | null, other: Finding | null): Content =>
    finding &&
    html`<p><strong>${title}</strong> ${tag(finding.action)} ${tag(...CAUSES[finding.cause])}</p>
      ${comparison(finding, other) || (finding.values && renderValue(finding.values, other?.values))}`;
  const isHidden =
    before &&
    after &&
    JSON.stringify([before.attributes, before.values]) === JSON.stringify([after.attributes, after.values]);
  return html`<h3>
      <code>${address}</code> ${tag(!before ? 'new' : after ? 'changed' : 'no longer in the case', 'warn')}
    </h3>
    ${side('What you saw', before, after)} ${side('What it is now', after, before)}
    ${isHidden && before.action === after.action && html`<p class="quiet">A value that is not shown has changed, such as a secret.</p>`}`;
}

function changesCard({ changes, news }: Outcome): Html {
  const none = changes
    ? 'The findings are the same as those that you saw.'
    : 'No recent plan had the findings that you saw, so there is nothing to compare. Read all the findings again.';
  return html`<section class="card changes warn">
    <header><h2>What changed since you looked</h2></header>
    <div class="body stack">
      ${news}
      ${changes !== undefined && (shortList(changes ?? [], MOST_CHANGES, renderChange, 'stack') || html`<p>${none}</p>`)}
    </div>
  </section>`;
}

export const WAITING_FOR_A_WORKER = html`<strong>Waiting for a worker.</strong> Your request is not recorded yet, and is
  carried out when a worker takes it. You need not send it again: this page will say what happened.`;

const FATE_NOT_KNOWN = html`<strong>It is not known yet whether your request was recorded,</strong> because Temporal
  cannot be asked. This page keeps asking.`;

function describeFate({ name, fate }: Followed): Html {
  if (fate === null) return callout('warn', FATE_NOT_KNOWN);
  if (fate === 'waiting') return callout('warn', WAITING_FOR_A_WORKER);
  if (fate === 'lost')
    return callout(
      'bad',
      html`<strong>Temporal no longer has your request.</strong> It loses a waiting request when it restarts. Unless
        this page shows its effect, send it again.`,
    );
  if (!fate.accepted)
    return callout('bad', html`<strong>A worker refused your request:</strong> ${plainly(fate.reason)}.`);
  return callout('good', html`<span data-recorded>${DONE.get(doneAs(name, fate))}</span>`);
}

export function renderNotice({ done, refusal, failure, followed, changes, news }: Outcome): Content {
  const message = DONE.get(done ?? '');
  return [
    message && html`<div class="toast" role="status">${callout('good', message)}</div>`,
    followed && html`<div id="fate" role="status">${describeFate(followed)}</div>`,
    refusal && html`<div role="alert">${callout('bad', html`<strong>Refused:</strong> ${plainly(refusal)}.`)}</div>`,
    failure &&
      html`<div role="alert">
        ${callout('bad', html`<strong>That did not go through.</strong> ${plainly(failure)}`)}
      </div>`,
    (changes !== undefined || Boolean(news)) && changesCard({ changes, news }),
  ];
}
