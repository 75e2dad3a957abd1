import { byline } from '../../domain/cases/deciders.js';
import { caseUrl, environmentUrl, withQuery } from '../../domain/console-paths.js';
import { timeOpen, type CaseRecord, type Trend } from '../../domain/history/trends.js';
import type { Page } from '../../domain/lists.js';
import { capital } from '../../domain/text.js';
import { DAY, formatDuration, HOUR, MINUTE } from '../../domain/time.js';
import type { HistoryView, PastCheck } from '../../operator/history.js';
import { ago, badge, callout, card, empty, facts, pager, quiet, shortList, table, tag } from '../parts/basics.js';
import { select } from '../parts/controls.js';
import { html, icon, type Content, type Html } from '../parts/html.js';
import { layout } from '../parts/layout.js';
import { plainly } from '../parts/plain-words.js';
import { plot } from '../parts/plot.js';
import { checksTable } from '../parts/status.js';
import { counted, figure, PHASES } from '../parts/words.js';
import type { Query } from '../routes/reads.js';
import type { Visit } from '../visit.js';

const MOST_LISTED = 8;
const SPANS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR, DAY];

export type Past = { cases: Page<CaseRecord> } | { checks: Page<PastCheck> };

function plots({ days, reconciled }: Trend): Html {
  const peak = Math.max(...days.map(({ open }) => open));
  const open = plot({
    label: `Cases open on each day: at most ${peak}, and ${days.at(-1)?.open ?? 0} today`,
    points: days.map(({ day, open: value }) => ({ day, value, text: `${counted(value, 'case')} open` })),
    steps: [1, 2, 5, 10],
    format: figure,
    tone: 'warn',
  });
  const times = plot({
    label: `Median time to fix on each day, of ${counted(reconciled, 'case')}`,
    points: days.map(({ day, timeToReconcile: value, reconciled: count }) => ({
      day,
      value,
      text: `${formatDuration(value ?? 0)}, over ${counted(count, 'case')}`,
    })),
    steps: SPANS,
    format: formatDuration,
    tone: 'info',
  });
  return html`<div class="halves">
    ${card('Open drift', peak ? open : empty('No drift in this period.', 'Choose a longer period to look further back.'), { aside: quiet('Cases open, by day') })}
    ${card('Time to fix', reconciled ? times : empty('No case was fixed in this period.', 'A case counts once its approved fix has taken effect.'), { aside: quiet('Median, by the day that cases ended') })}
  </div>`;
}

function lists({ repeats, noiseRules }: HistoryView): Html {
  const again = shortList(
    repeats,
    MOST_LISTED,
    ({ environment, address, count, lastCase, lastAt }) =>
      html`<div>
          <a href="${caseUrl(environment, lastCase)}"><code>${address}</code></a
          ><small>${environment}${lastAt && html` · last ${ago(lastAt)}`}</small>
        </div>
        ${tag(`${figure(count)} times`, 'warn')}`,
    'lined',
  );
  const rules = shortList(
    noiseRules,
    MOST_LISTED,
    ({ environment, where, problem, note }) =>
      html`<div>
          ${capital(note)}<small><a href="${environmentUrl(environment)}">${environment}</a> · ${where}</small>
        </div>
        ${tag(problem, problem === 'expired' ? 'bad' : problem === 'expiring' ? 'warn' : 'plain')}`,
    'lined',
  );
  return html`<div class="halves">
    ${card('Addresses that keep drifting', again || empty('No address has drifted twice.', 'An address that does is listed here, so that you can look for what keeps changing it.'))}
    ${card('Noise rules to look at', rules || empty('No rule needs attention.', 'A rule is listed here in its last 14 days, once it has expired, and when it mutes nothing.'))}
  </div>`;
}

function caseRow(record: CaseRecord): Content[] {
  const { environment, id, title, outcome, path, approver, signedIn, endedAt } = record;
  return [
    html`<a class="main-link" href="${caseUrl(environment, id)}">${title}</a
      ><small>${environment} · <code>${id}</code></small>`,
    outcome && badge(PHASES[outcome]),
    path ? html`${path}<small>${byline('by', { actor: approver ?? undefined, signedIn })}</small>` : quiet('None'),
    formatDuration(timeOpen(record, Date.now())),
    endedAt && ago(endedAt),
  ];
}

function pastCard(query: Query, past: Past): Html {
  const linkTo = (more: Query): string => `${withQuery('/history', { ...query, page: undefined, ...more })}#past`;
  const tab = (view: Query['view'], text: string): Html =>
    html`<a href="${linkTo({ view })}" ${view && view in past && html`aria-current="true"`}>${text}</a>`;
  const [shown, noun] = 'cases' in past ? [past.cases, 'cases'] : [past.checks, 'checks'];
  const list =
    'cases' in past
      ? table(['Case', 'Outcome', 'Path', 'Open for', 'Ended'], past.cases.items.map(caseRow), 'cases')
      : checksTable(past.checks.items, !query.environment);
  const none =
    'cases' in past
      ? empty('No case ended in this period.', 'Choose a longer period, or see the open cases in the fleet.')
      : empty('There has been no check yet.', 'Open an environment, and check it now.');
  return html`<section class="card" id="past" aria-label="Closed cases and past checks">
    <nav class="tabs" aria-label="What to list">${tab('cases', 'Closed cases')}${tab('checks', 'Past checks')}</nav>
    ${shown.total ? list : none} ${pager(shown, noun, (page) => linkTo({ page }))}
    ${'checks' in past && !query.environment && html`<footer>These are the recent checks of each environment. Choose an environment to see all of its checks.</footer>`}
  </section>`;
}

function toolbar(visit: Visit, { environment, view }: Query, days: number): Html {
  const names = visit.names().map((name): [string, string] => [name, name]);
  const periods = [...new Set([7, 30, 90, 365, days])].map((period): [string, string] => [
    String(period),
    `Last ${counted(period, 'day')}`,
  ]);
  const exported = (format: string): Html =>
    html`<a class="button" href="${withQuery(`/api/audit.${format}`, { environment })}"
      >${icon('download')}Audit ${format.toUpperCase()}</a
    >`;
  return html`<div class="actions">
    <form class="actions" action="/history" data-key="filters" data-instant>
      ${select('environment', 'Environment', [['', 'Whole fleet'], ...names], environment && visit.resolve(environment))}
      ${select('days', 'Period', periods, String(days))}
      <input type="hidden" name="view" value="${view}" />
      <noscript><button>Show</button></noscript>
    </form>
    ${exported('csv')}${exported('json')}
  </div>`;
}

export function historyPage(visit: Visit, query: Query, history: HistoryView, past: Past): string {
  const { trend, openCases, closedCases } = history;
  return layout(
    visit,
    { title: 'History', section: 'History', follow: history.problems.length ? 'calmly' : undefined },
    html` <div class="heading">
        <h1>History</h1>
        ${toolbar(visit, query, trend.days.length)}
      </div>
      <div class="stack">
        ${history.problems.map((problem) => callout('bad', html`<strong>This is incomplete.</strong> ${plainly(problem)}`))}
      </div>
      <div class="card summary figures">
        ${facts([
          ['Open now', figure(openCases)],
          ['Fixed', figure(trend.reconciled)],
          [
            'Median time to fix',
            trend.timeToReconcile === null ? quiet('None') : formatDuration(trend.timeToReconcile),
          ],
          [PHASES.overtaken[0], figure(closedCases.filter(({ outcome }) => outcome === 'overtaken').length)],
        ])}
      </div>
      ${plots(trend)} ${lists(history)} ${pastCard(query, past)}`,
  );
}
