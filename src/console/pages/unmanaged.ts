import { environmentUrl, unmanagedUrl, withQuery } from '../../domain/console-paths.js';
import type { LiveResource, UnmanagedResource } from '../../domain/estate/under-code.js';
import { paginate, type Page } from '../../domain/lists.js';
import { SENSITIVE } from '../../domain/secrets/masks.js';
import { capital } from '../../domain/text.js';
import { MOST_PICKED } from '../../operator/picks.js';
import type { ScopeView } from '../../operator/unmanaged.js';
import { takenText } from '../../report/unmanaged.js';
import { packAddress } from '../forms.js';
import { ago, callout, empty, facts, pager, quiet, table, tag } from '../parts/basics.js';
import { field, hidden } from '../parts/controls.js';
import { html, icon, type Content, type Html } from '../parts/html.js';
import { layout } from '../parts/layout.js';
import { plainly } from '../parts/plain-words.js';
import { counted, figure } from '../parts/words.js';
import { pagingFrom, type Query } from '../routes/reads.js';
import type { Visit } from '../visit.js';

const ROWS = MOST_PICKED / 2;

export interface ScopeQuery {
  query: Query;
  showsApart: boolean;
  isListing: boolean;
}

function renderShare({ share, isListed, problems }: ScopeView): Content {
  if (share === null) return isListed ? quiet('Nothing to count') : tag('Not checked', 'bad');
  return html`${share}%${problems.length > 0 && html`<small>as far as is known</small>`}`;
}

/** A listing that failed has counted nothing, which must not read as none. */
function renderCount({ isListed }: ScopeView, count: number): Content {
  return isListed ? figure(count) : count ? `${figure(count)} or more` : quiet('Not checked');
}

const renderAge = ({ listedAt }: ScopeView): Content => (listedAt ? ago(listedAt) : quiet('Never'));

function listButton(visit: Visit, url: string, names: string[], isListing: boolean): Content {
  if (isListing) return html`<p role="status">Listing now. <a href="${url}">Look again</a></p>`;
  return (
    names.some((name) => visit.roleIn(name) === 'approver') &&
    html`<form class="alone" method="post" action="${url}" name="list">
      ${hidden('list', 'true')}${hidden('csrf', visit.user.csrf)}<button>${icon('refresh')}List now</button>
    </form>`
  );
}

export function scopesPage(
  visit: Visit,
  shown: Page<ScopeView>,
  { names, isListing }: { names: string[]; isListing: boolean },
): string {
  const rows = shown.items.map((view) => [
    html`<a class="main-link" href="${unmanagedUrl(view.environment)}">${view.environment}</a>${
        view.sources.length > 0 &&
        html`<small>By ${[...new Set(view.sources.map(({ source }) => source))].join(' and ')}</small>`
      }`,
    renderShare(view),
    renderCount(view, view.counts.unmanaged),
    renderCount(view, view.counts.inState),
    renderAge(view),
  ]);
  const none = empty(
    'No environment has a scope.',
    html`A <code>scope</code> in the configuration names the regions or resource groups in which everything should be
      under code.`,
  );
  const others = visit.names().length - names.length;
  return layout(
    visit,
    { title: 'Unmanaged', section: 'Unmanaged', follow: isListing ? 'closely' : undefined },
    html`<div class="heading">
        <div>
          <h1>Unmanaged</h1>
          <p>What exists in each environment’s scope, and is in no environment’s state.</p>
        </div>
        <div class="actions">${listButton(visit, '/unmanaged', names, isListing)}</div>
      </div>
      <section class="card" aria-label="Environments">
        ${rows.length ? table(['Environment', 'Under code', 'In no state', 'In a state', 'Listed'], rows) : none}
        ${pager(shown, 'environments', (page) => withQuery('/unmanaged', { page }))}
        ${rows.length > 0 && others > 0 && html`<footer>${counted(others, 'other environment has', 'other environments have')} no scope.</footer>`}
      </section>`,
  );
}

function resourceRow({ id, type, name, place }: LiveResource, box: Content, remarks: Content): Html {
  return html`<li>
    ${box || html`<span class="pick"></span>`}
    <div class="what">
      <p><code class="address">${name}</code></p>
      ${id !== name && html`<small><code>${id}</code></small>`}
    </div>
    <div class="about">
      <p><code>${type}</code></p>
      <small>In <code>${place}</code></small
      >${remarks}
    </div>
  </li>`;
}

function unmanagedRow(visit: Visit, environment: string, resource: UnmanagedResource, mayPick: boolean): Html {
  const { id, name, note, taken } = resource;
  const value = packAddress(id);
  const isTicked = visit.typed?.fields.getAll('id').includes(value);
  const box =
    mayPick &&
    !taken &&
    id !== SENSITIVE &&
    html`<label class="pick"
      ><input type="checkbox" name="id" value="${value}" ${isTicked && 'checked'} /><span class="unseen"
        ><code>${name}</code></span
      ></label
    >`;
  const mayWithdraw = mayPick && taken?.environment === environment && taken.pickedBy !== undefined;
  const state = taken && capital(takenText(taken));
  return resourceRow(resource, box, [
    note && html`<small>${capital(note)}.</small>`,
    taken &&
      html`<p>
        ${visit.roleIn(taken.environment) && visit.snapshot.names.includes(taken.environment) ? html`<a href="${environmentUrl(taken.environment)}">${state}</a>` : state}
      </p>`,
    mayWithdraw &&
      html`<button form="withdraw" name="withdraw" value="${value}">
        Withdraw<span class="unseen"> <code>${name}</code></span>
      </button>`,
  ]);
}

function pickBar({ user, typed }: Visit): Html {
  const name = typed?.fields.get('actor') ?? user.typedName ?? '';
  return html`<footer class="pick-bar">
    <p>
      Picking opens one case. Nothing is imported until somebody approves that case, and merges and applies its fix.
    </p>
    ${user.via === 'local' && field('Your name', html`<input name="actor" value="${name}" maxlength="256" required />`)}
    <button class="primary">Pick for import</button>
  </footer>`;
}

function nothingIn(view: ScopeView, { query, showsApart }: ScopeQuery): Html {
  if (query.q) return empty('No resource matches.', 'The search looks at names, ids, types and places.');
  if (!view.isListed) return empty('This was not checked.', 'The reason is at the top of this page.');
  if (showsApart) return empty('Nothing is set apart.', 'What a cloud made by itself, or has deleted, would be here.');
  return empty('Nothing that was listed is outside a state.', 'The note above says what the listing cannot see.');
}

function resourcesCard(visit: Visit, view: ScopeView, shown: ScopeQuery): Html {
  const { environment, unmanaged, setApart } = view;
  const { query, showsApart, isListing } = shown;
  const url = unmanagedUrl(environment);
  const show = showsApart ? 'apart' : undefined;
  const wanted = query.q?.toLowerCase() ?? '';
  const pageOf = <T extends LiveResource>(all: T[]): Page<T> =>
    paginate(
      all.filter(({ id, type, name, place }) =>
        [id, type, name, place].some((text) => text.toLowerCase().includes(wanted)),
      ),
      pagingFrom(query, ROWS),
    );
  // A list must not change under somebody who is choosing from it.
  const mayPick = visit.roleIn(environment) === 'approver' && !isListing && !showsApart;
  const open = pageOf(unmanaged);
  const apart = pageOf(setApart);
  const rows = showsApart
    ? apart.items.map((resource) => resourceRow(resource, false, html`<small>${capital(resource.why)}.</small>`))
    : open.items.map((resource) => unmanagedRow(visit, environment, resource, mayPick));
  const tab = (to: string | undefined, text: string, count: number): Html =>
    html`<a href="${withQuery(url, { show: to, q: query.q })}" ${to === show && html`aria-current="true"`}
      >${text}${count > 0 && ` (${figure(count)})`}</a
    >`;
  const here = withQuery(url, { q: query.q, page: query.page });
  return html`<section class="card" aria-label="Resources">
    <nav class="tabs" aria-label="What to list">
      ${tab(undefined, 'In no state', open.total)}${tab('apart', 'Set apart', apart.total)}
    </nav>
    <form class="resource-search" action="${url}" role="search">
      ${show && hidden('show', show)}
      <input
        type="search"
        name="q"
        value="${query.q}"
        maxlength="256"
        aria-label="Search the resources"
        placeholder="Name, id, type or place"
      />
      <button>Search</button>
    </form>
    <form id="withdraw" method="post" action="${here}" name="withdraw">${hidden('csrf', visit.user.csrf)}</form>
    <form class="picking" method="post" action="${here}" name="pick">
      ${hidden('csrf', visit.user.csrf)}
      ${
        rows.length
          ? html`<ul class="inbox resources ${!mayPick && 'unpicked'}">
              ${rows}
            </ul>`
          : nothingIn(view, shown)
      }
      ${mayPick && open.items.some(({ taken }) => !taken) && pickBar(visit)}
    </form>
    ${pager(showsApart ? apart : open, 'resources', (page) => withQuery(url, { ...query, show, page }))}
  </section>`;
}

export function scopePage(visit: Visit, view: ScopeView, shown: ScopeQuery, notice: Content): string {
  const { environment, counts, statesAt, sources, problems, notes } = view;
  const title = `Unmanaged in ${environment}`;
  const read = sources.map(({ place, source }) => `${capital(source)} listed ${place}.`);
  const left = counts.excluded > 0 && `The scope leaves out ${counted(counts.excluded, 'more resource')}.`;
  const parts = counts.partsInState > 0 && html`<small>and ${counted(counts.partsInState, 'part')} of them</small>`;
  return layout(
    visit,
    {
      title,
      section: 'Unmanaged',
      trail: [
        ['Unmanaged', '/unmanaged'],
        [environment, environmentUrl(environment)],
      ],
      follow: shown.isListing ? 'closely' : undefined,
      notice,
    },
    html`<div class="heading">
        <h1>${title}</h1>
        <div class="actions">
          <a class="button" href="${withQuery('/api/unmanaged', { environment })}">JSON</a>
          ${listButton(visit, unmanagedUrl(environment), [environment], shown.isListing)}
        </div>
      </div>
      <div class="stack">${problems.map((problem) => callout('bad', plainly(problem)))}</div>
      <div class="card summary">
        ${facts([
          ['Under code', renderShare(view)],
          ['In no state', renderCount(view, counts.unmanaged)],
          ['In a state', [renderCount(view, counts.inState), parts]],
          [
            'Listed',
            [
              renderAge(view),
              statesAt && sources.length > 0 && html`<small>The oldest state was read ${ago(statesAt)}</small>`,
            ],
          ],
        ])}
      </div>
      <div class="stack">
        ${read.length > 0 && callout('info', [...read, ...notes, left].filter(Boolean).join(' '))}
        ${resourcesCard(visit, view, shown)}
      </div>`,
  );
}
