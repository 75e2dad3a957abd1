import { deciderText } from '../../domain/cases/deciders.js';
import { caseUrl, environmentUrl, withQuery } from '../../domain/console-paths.js';
import type { Page } from '../../domain/lists.js';
import type { FleetRow } from '../../operator/fleet/row.js';
import { countStandings, type FleetFilter } from '../../operator/fleet/search.js';
import { STANDINGS, type Standing } from '../../operator/standing.js';
import { ago, callout, empty, markedUpTable, pager, quiet, tag } from '../parts/basics.js';
import { select } from '../parts/controls.js';
import { html, icon, shownText, type Content, type Html } from '../parts/html.js';
import { layout } from '../parts/layout.js';
import { inPageWords, plainly } from '../parts/plain-words.js';
import { renderCoverage, renderDue, renderNextCheck, standingBadges, strip } from '../parts/status.js';
import { counted, figure, STANDING_LABELS, VERDICTS } from '../parts/words.js';
import type { Query } from '../routes/reads.js';
import type { Visit } from '../visit.js';

const HEADS = ['Environment', 'Status', 'Open cases', 'Compared', 'Recent checks', 'Last check'];

const HINTS: Record<Standing, string> = {
  'needs-person': 'A decision, merge or repair',
  unwatched: 'Late, paused or never checked',
  'in-progress': 'Nobody needs to act',
  clean: 'Checked on time, no drift',
};

function casesCell({ environment, cases, openCases, waiting, lastCheck, grace, paused }: FleetRow): Content {
  const urgent = cases.find(({ open }) => open);
  const pause = paused && `Paused by ${deciderText(paused)}${paused.reason && `: ${paused.reason}`}`;
  if (urgent?.waiting) {
    const more =
      openCases > 1 && html` · <a href="${environmentUrl(environment)}">${counted(openCases - 1, 'more case')}</a>`;
    return html`<a class="case-link" href="${caseUrl(environment, urgent.id)}" title="${urgent.title}"
        >${urgent.title}</a
      >
      <small>Waits on ${urgent.waiting.on}, ${renderDue(urgent.waiting)}${more}</small>
      ${pause && html`<small>${pause}</small>`}`;
  }
  const why =
    (waiting && `Waits for ${inPageWords(waiting.for)}`) ??
    lastCheck?.error?.message ??
    pause ??
    (grace && `${counted(grace.count, 'merged change')} not applied yet`);
  return why
    ? html`<span class="case-link quiet" title="${why}">${why}</span>`
    : html`<span class="quiet none">None</span>`;
}

/** Each refresh of the fleet makes new row objects, so a row's markup can be cached for the life of the object. */
const rendered = new WeakMap<FleetRow, Html>();

function fleetRow(row: FleetRow, shared: string[]): Html {
  const known = rendered.get(row);
  if (known) return known;
  const { environment, owner, engine, production, lastCheck, recent, problems } = row;
  const own = [
    ...problems.filter((problem) => !shared.includes(problem)),
    ...row.failingChannels.map((failingChannel) => `notify.${failingChannel} is failing.`),
  ];
  const made = html`<tr data-key="${environment}" class="${!row.watched && 'unwatched'}">
    <th scope="row">
      <a class="main-link" href="${environmentUrl(environment)}">${environment}</a> ${production && tag('prod')}
      <small>${owner ?? 'no owner'}${engine && ` · ${engine}`}</small>
    </th>
    <td>${standingBadges(row)}</td>
    <td>${casesCell(row)}${own.map((problem) => html`<small class="grave">${plainly(problem)}</small>`)}</td>
    <td>${renderCoverage(recent[0])}</td>
    <td>${strip(recent)}</td>
    <td>
      ${lastCheck ? html`${VERDICTS[lastCheck.verdict][0]}, ${ago(lastCheck.finishedAt)}` : quiet('Never')}
      <small>${renderNextCheck(row)}</small>
    </td>
  </tr>`;
  rendered.set(row, made);
  return made;
}

/** A search finds a row by any word that the row shows, and by the name of its tile. */
export function findRows({ index, snapshot }: Visit, filter: FleetFilter): FleetRow[] {
  return index.find(
    filter,
    (row) => `${shownText(fleetRow(row, snapshot.problems))} ${STANDING_LABELS[row.standing][0]}`,
  );
}

/** Each tile counts the rows that choosing it would list, so it follows the other filters. */
function tiles(visit: Visit, query: Query): Html {
  const counts = countStandings(findRows(visit, { ...query, standing: undefined }));
  const tile = (standing: Standing): Html => {
    const [text, tone] = STANDING_LABELS[standing];
    const isChosen = query.standing === standing;
    const url = withQuery('/', { ...query, page: undefined, standing: isChosen ? undefined : standing });
    return html`<a
      class="tile ${counts[standing] ? tone : 'plain'}"
      href="${url}"
      ${isChosen && html`aria-current="true"`}
    >
      <span class="tile-name">${text}</span><strong>${figure(counts[standing])}</strong
      ><small>${HINTS[standing]}</small>
    </a>`;
  };
  return html`<nav class="tiles" aria-label="By status">${STANDINGS.map(tile)}</nav>`;
}

function filters({ index }: Visit, { q, owner, verdict, standing }: Query): Html {
  const owners = index.owners.map((owner): [string, string] => [owner, owner]);
  const verdicts = Object.entries(VERDICTS).map(([key, [text]]): [string, string] => [key, text]);
  return html`<form class="filters" action="/" role="search" data-key="filters" data-instant>
    <div class="search">
      ${icon('search')}
      <input
        type="search"
        name="q"
        value="${q}"
        maxlength="256"
        placeholder="Search by name, status, address or person"
        aria-label="Search"
        autocomplete="off"
      />
      <kbd aria-hidden="true">/</kbd>
    </div>
    ${select('owner', 'Owner', [['', 'Any owner'], ...owners], owner)}
    ${select('verdict', 'Verdict', [['', 'Any last result'], ...verdicts], verdict)}
    <input type="hidden" name="standing" value="${standing}" />
    <noscript><button>Filter</button></noscript>
  </form>`;
}

function headline({ index: { counts, rows } }: Visit): string {
  const needingPerson = counts['needs-person'];
  const all = counted(rows.length, 'environment');
  if (needingPerson) return `${figure(needingPerson)} of ${all} ${needingPerson === 1 ? 'needs' : 'need'} a person.`;
  if (counts.unwatched)
    return `${figure(counts.unwatched)} of ${all} ${counts.unwatched === 1 ? 'is' : 'are'} not being checked.`;
  return rows.length ? `Nothing needs a person in ${all}.` : 'No environment is being checked.';
}

function nothing({ index, snapshot, user }: Visit): Html {
  if (index.rows.length) return empty('No environment matches these filters.', html`<a href="/">Show them all</a>`);
  if (snapshot.rows.length && user.via !== 'local')
    return empty(
      'You may not see any environment.',
      'Ask whoever runs this console to add one of your groups to the viewers, then sign in again.',
    );
  return empty(
    'There are no environments yet.',
    html`Run <code>driftwarden init</code> in your repository, or add an environment to the configuration. It shows here
      at once.`,
  );
}

export function fleetPage(visit: Visit, query: Query, shown: Page<FleetRow>): string {
  const { problems } = visit.snapshot;
  const needingPerson = visit.index.counts['needs-person'];
  const rows = shown.items.map((row) => fleetRow(row, problems));
  return layout(
    visit,
    { title: needingPerson ? `(${needingPerson}) Fleet` : 'Fleet', section: 'Fleet', follow: 'calmly' },
    html` <div class="heading">
        <div>
          <h1>Fleet</h1>
          <p>${headline(visit)}</p>
        </div>
      </div>
      <div class="stack">
        ${problems.map((problem) => callout('bad', html`<strong>No environment is being checked.</strong> ${plainly(problem)}`))}
      </div>
      ${tiles(visit, query)}
      <section class="card" aria-label="Environments">
        ${filters(visit, query)} ${shown.total ? markedUpTable(HEADS, rows, 'fleet') : nothing(visit)}
        ${pager(shown, 'environments', (page) => withQuery('/', { ...query, page }))}
      </section>`,
  );
}
