import { FILTER_CHOICES } from '../../../domain/cases/selection.js';
import { paginate, type Paging } from '../../../domain/lists.js';
import { capital } from '../../../domain/text.js';
import {
  groupCases,
  GROUPINGS,
  type Group,
  type Grouping,
  type Inbox,
  type InboxCase,
} from '../../../operator/inbox.js';
import { spanText } from '../../../report/inbox.js';
import { packCase } from '../../forms.js';
import { callout, card, empty, pager, quiet } from '../../parts/basics.js';
import { field, hidden, select } from '../../parts/controls.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { layout } from '../../parts/layout.js';
import { plainly } from '../../parts/plain-words.js';
import { counted, figure } from '../../parts/words.js';
import type { Visit } from '../../visit.js';
import { caseList, caseRow, countCases, mayDecide } from './cases.js';

export interface InboxView {
  /** The page's own parameters, without the blank ones. */
  query: URLSearchParams;
  grouping: Grouping;
  paging: Paging;
}

const GROUPING_LABELS: Record<Grouping, string> = {
  caller: 'Who and when',
  change: 'What changed',
  path: 'Recommended path',
  environment: 'Environment',
  owner: 'Owner',
};

/** Each field's name, label and example. */
const TEXT_FILTERS = [
  ['by', 'Changed by', 'pat'],
  ['since', 'Changed since', '2h'],
  ['until', 'Changed until', '2030-01-31 10:00'],
  ['environment', 'Environment', 'prod-*'],
  ['owner', 'Owner', 'platform-team'],
  ['tag', 'Tag', 'CostCenter'],
  ['attribute', 'Attribute', 'ingress'],
  ['type', 'Resource type', '*_security_group'],
  ['address', 'Address', 'module.network'],
] as const;

const CHOICE_LABELS = { kind: 'Kind', risk: 'Risk', recommended: 'Recommended path' };

/** For the filters' values that do not explain themselves. */
const CHOICE_NAMES: Record<string, string> = {
  live: 'changed live',
  code: 'merged, not applied',
  orphan: 'gone from the code',
  unmanaged: 'in no code or state',
  untracked: 'destroys what no state tracks',
  exposure: 'network exposure',
  identity: 'roles and permissions',
  protection: 'a weaker protection',
  caller: 'changed by somebody unrecognised',
  data: 'loss of data',
  destroy: 'destroys a resource',
};

function urlWith(query: URLSearchParams, name: string, value: string): string {
  const changed = new URLSearchParams(query);
  changed.delete('page');
  changed.set(name, value);
  return `/inbox?${changed.toString()}`;
}

const countFilters = (query: URLSearchParams): number =>
  [...query.keys()].filter((name) => name !== 'group' && name !== 'page').length;

function filters({ query, grouping }: InboxView): Html {
  // A link may give a filter several values, and each keeps its field.
  const valuesOf = (name: string): string[] => (query.has(name) ? query.getAll(name) : ['']);
  const texts = TEXT_FILTERS.map(([name, label, example]) =>
    valuesOf(name).map((value) =>
      field(
        label,
        html`<input
          name="${name}"
          value="${value}"
          placeholder="e.g. ${example}"
          maxlength="256"
          autocomplete="off"
        />`,
      ),
    ),
  );
  const choices = (['kind', 'risk', 'recommended'] as const).map((name) => {
    const options = FILTER_CHOICES[name].map((value): [string, string] => [value, CHOICE_NAMES[value] ?? value]);
    const label = CHOICE_LABELS[name];
    return valuesOf(name).map((value) =>
      field(label, select(name, label, [['', 'All'], ...options], value.toLowerCase())),
    );
  });
  const flag = (name: string, text: string): Html =>
    html`<label class="consent"
      ><input type="checkbox" name="${name}" value="true" ${query.get(name) === 'true' && 'checked'} /><span
        >${text}</span
      ></label
    >`;
  const count = countFilters(query);
  const groupings = GROUPINGS.map(
    (name) =>
      html`<a href="${urlWith(query, 'group', name)}" ${name === grouping && html`aria-current="true"`}
        >${GROUPING_LABELS[name]}</a
      >`,
  );
  return html`<section class="card" aria-label="Grouping and filters">
    <nav class="groupings" aria-label="Group by">${quiet('Group by')}${groupings}</nav>
    <details class="fold" ${count > 0 && 'open'}>
      <summary>${count ? counted(count, 'filter') : 'Filter'}</summary>
      <form class="stack" action="/inbox" role="search">
        ${hidden('group', grouping)}
        <div class="inbox-filters">${texts}${choices}</div>
        <small>A * matches any text. Times are in UTC.</small>
        ${flag('partly', 'Include cases that also hold other changes')}
        ${flag('open', 'Include cases that wait for something other than an approval')}
        <div class="actions">
          <button>Filter</button>${count > 0 && html`<a href="/inbox?group=${grouping}">Clear the filters</a>`}
        </div>
      </form>
    </details>
  </section>`;
}

function groupCard(visit: Visit, { title, changed, cases }: Group, onPage: Set<InboxCase>): Content {
  const shown = cases.filter((driftCase) => onPage.has(driftCase));
  if (shown.length === 0) return false;
  const own = shown.filter((driftCase) => mayDecide(visit, driftCase));
  const elsewhere = cases.length > shown.length && `, of which ${figure(shown.length)} on this page`;
  return html`<section class="card">
    <header>
      <div>
        <h2>${title}</h2>
        <small>${countCases(cases)}${elsewhere}${changed && ` · ${spanText(changed)}`}</small>
      </div>
      ${own.length > 0 && html`<button name="group" value="${own.map(packCase).join(' ')}">Decide on ${own.length === 1 ? 'this case' : `these ${figure(own.length)}`}<span class="unseen">: ${title}</span></button>`}
    </header>
    ${caseList(shown.map((driftCase) => caseRow(visit, driftCase)))}
  </section>`;
}

function partlyCard(visit: Visit, partly: InboxCase[], { query, paging }: InboxView): Content {
  if (partly.length === 0) return false;
  const rows = partly.slice(0, paging.size).map((driftCase) => caseRow(visit, driftCase));
  const footer = html`<footer>
    A decision covers a whole case, and these also hold changes that the filters do not ask for.
    <a href="${urlWith(query, 'partly', 'true')}">Include them</a>
  </footer>`;
  return card(`${counted(partly.length, 'case matches', 'cases match')} only in part`, [caseList(rows), footer]);
}

function nothing({ query }: InboxView, { problems }: Inbox): Html {
  const content = countFilters(query)
    ? empty('No case matches these filters.', html`<a href="/inbox">Show them all</a>`)
    : empty(
        problems.length ? 'No case can be listed.' : 'No case waits for an approval.',
        html`The <a href="/">fleet</a> shows whether each environment is being checked, and what else waits for a
          person.`,
      );
  return html`<section class="card">${content}</section>`;
}

/** The page does not follow the fleet, because a list must not change under somebody who is choosing from it. */
export function inboxPage(visit: Visit, inbox: Inbox, view: InboxView, notice?: Content): string {
  const { cases, partly, problems } = inbox;
  const groups = groupCases(cases, view.grouping);
  const shown = paginate(
    groups.flatMap((group) => group.cases),
    view.paging,
  );
  const onPage = new Set(shown.items);
  const canTick = [...shown.items, ...partly].some((driftCase) => mayDecide(visit, driftCase));
  const waits = countFilters(view.query) ? ['matches', 'match'] : ['waits for an approval', 'wait for an approval'];
  return layout(
    visit,
    { title: cases.length ? `(${cases.length}) Inbox` : 'Inbox', section: 'Inbox', notice },
    html`<div class="heading">
        <div>
          <h1>Inbox</h1>
          <p>
            ${cases.length ? `${capital(countCases(cases))} ${waits[Number(cases.length > 1)] ?? ''}.` : 'Decide on many cases at once.'}
          </p>
        </div>
      </div>
      <div class="stack">
        ${[...visit.snapshot.problems, ...problems].map((problem) => callout('bad', plainly(problem)))}
      </div>
      ${filters(view)}
      <form class="stack picking" method="post" action="/inbox?${view.query.toString()}">
        ${hidden('csrf', visit.user.csrf)}
        ${cases.length ? groups.map((group) => groupCard(visit, group, onPage)) : !notice && nothing(view, inbox)}
        ${partlyCard(visit, partly, view)}
        ${canTick && html`<div class="ticked"><button class="primary">Decide on the ticked cases</button></div>`}
      </form>
      ${pager(shown, 'cases', (page) => urlWith(view.query, 'page', String(page)))}`,
  );
}
