import { deciderText } from '../../domain/cases/deciders.js';
import type { CheckError, Report } from '../../domain/findings/report.js';
import { describeRemedy } from '../../operator/check.js';
import { claimantsText } from '../../report/context.js';
import { describeRefreshOnly, formatValue } from '../../report/values.js';
import { likelyNoiseText } from '../../report/whatif.js';
import { ago, callout, card, shortList } from './basics.js';
import { html, type Content, type Html } from './html.js';
import { plainly } from './plain-words.js';

const MOST_LINES = 50;

export function errorCard({ message, diagnostics = [] }: CheckError, remedy?: Content): Html {
  const details = shortList(
    diagnostics,
    MOST_LINES,
    ({ summary, detail, address, location }) => {
      const place = [address, location].filter(Boolean).join(', ');
      return html`<p><strong>${summary}</strong> ${place && html`<code>${place}</code>`}</p>
        ${detail && html`<pre>${detail}</pre>`}`;
    },
    'stack',
  );
  return card(
    'The error',
    html`<div class="body stack">
      ${callout('bad', html`<span class="lines">${plainly(message)}</span>`)}${remedy}${details}
    </div>`,
  );
}

export const renderRemedy = (error: Pick<CheckError, 'kind' | 'denied'>): Html =>
  html`<p><strong>Next step:</strong> ${describeRemedy(error)}</p>`;

/** Warns of each override, because the check then did not compare the live resources with the code as written. */
export function overrideWarnings({ overrides = [] }: Report): Html[] {
  return overrides.map(({ name, value, reason, expiresAt, ...decider }) =>
    callout(
      'warn',
      html`<strong>Override:</strong> <code>${name} = ${formatValue(value)}</code>, by ${deciderText(decider)}:
        ${reason}. ${expiresAt ? html`It expires ${ago(expiresAt)}.` : 'It was for that run only.'} A run with an
        override cannot verify a fix.`,
    ),
  );
}

const about = (address: string, text: string): Html => html`<code>${address}</code> ${text}`;

/** Everything that a report says besides its findings. */
export function footnotesCard(report: Report): Html | false {
  const list = <T>(title: string, items: T[] | undefined, render: (item: T) => Content): Html | false =>
    !!items?.length &&
    html`<div>
      <h3>${title}</h3>
      ${shortList(items, MOST_LINES, render)}
    </div>`;
  const lists = [
    list('Warnings', report.warnings, plainly),
    list('Why no plan can be empty', report.zeroOutOfReach, plainly),
    list('Not evaluated', report.coverage.shortCircuited, (address) => about(address, '')),
    list('Managed by two states', report.claimedTwice, ({ address, id, alsoIn }) =>
      about(address, `(${id}) is also in ${claimantsText(alsoIn)}`),
    ),
    list('Suppressed', report.suppressed, ({ address, path, reason }) => about(`${address} ${path}`, reason)),
    list('Not compared', report.notCompared, ({ address, path, reason }) => about(`${address} ${path}`, reason)),
    list('Likely noise', report.likelyNoise, likelyNoiseText),
    list('Noise rules', report.noiseRules, ({ where, note }) => about(where, note)),
    list('Failed conditions in the code, which are not drift', report.failedChecks, ({ address, messages }) =>
      about(address, messages.join('; ')),
    ),
    list('Data that is read at apply', report.dataReads, ({ address, reason }) => about(address, reason)),
    list('Not checked', report.coverage.notChecked, ({ address, path, reason }) => about(`${address} ${path}`, reason)),
    list('Not in any code, and already there at the first check', report.preexisting, ({ address, name, value }) =>
      about(`${address} ${name}`, formatValue(value)),
    ),
    list('Differs from the state, but an apply would not change it', describeRefreshOnly(report), ({ name, text }) =>
      about(name, text),
    ),
    list('Parameters', report.parameters, ({ name, value }) => about(`${name} = ${formatValue(value)}`, '')),
    list('Planned as', report.identities, ({ principal, method }) => about(principal, `by ${method}`)),
  ].filter((section) => section !== false);
  return lists.length > 0 && card('Also in the report', html`<div class="body stack">${lists}</div>`);
}
