// The page on which somebody reads the cases that they chose, decides on them, and sees what became of each.
import type { Path } from '../../../domain/cases/case.js';
import { PATHS } from '../../../domain/cases/paths.js';
import { caseUrl } from '../../../domain/console-paths.js';
import { unique } from '../../../domain/lists.js';
import { capital } from '../../../domain/text.js';
import { isSettled, type CaseResult } from '../../../operator/batch.js';
import type { InboxCase, SeenCase } from '../../../operator/inbox.js';
import { PATH_DESCRIPTIONS } from '../../../operator/steps/approving.js';
import { tallyResults } from '../../../report/inbox.js';
import { packCase, pathFieldName } from '../../forms.js';
import { badge, callout, card, shortList, table, tag } from '../../parts/basics.js';
import { consent, DecisionForm, field, hidden } from '../../parts/controls.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { layout } from '../../parts/layout.js';
import { renderNotice, WAITING_FOR_A_WORKER } from '../../parts/notices.js';
import { plainly } from '../../parts/plain-words.js';
import { counted, figure, PHASES, type Label } from '../../parts/words.js';
import type { Visit } from '../../visit.js';
import { caseList, caseRow, countCases, mayDecide } from './cases.js';

const MOST_GONE = 10;

export interface Review {
  /** The inbox that the cases were chosen from. */
  back: string;
  /** Each chosen case as it was seen, and as it is now if it is still open. */
  chosen: { seen: SeenCase; now: InboxCase | undefined }[];
  /** The cases whose boxes were ticked, as `packCase` writes them. */
  ticked: string[];
  results?: CaseResult[];
  /** The page that follows those of `results` that wait for a worker. */
  follow?: string;
  failure?: string;
}

const OUTCOMES: Record<CaseResult['outcome'], Label> = {
  recorded: ['Recorded', 'good'],
  unchanged: ['Already decided', 'plain'],
  waiting: ['Waiting for a worker', 'warn'],
  refused: ['Refused', 'bad'],
  'not-sent': ['Not sent', 'bad'],
  unknown: ['No answer', 'warn'],
};

function resultsCard(results: CaseResult[]): Html {
  const rows = results
    .toSorted((a, b) => Number(isSettled(a)) - Number(isSettled(b)))
    .map(({ environment, id, outcome, reason, phase }) => [
      html`<a href="${caseUrl(environment, id)}"><strong>${environment}</strong> ${id}</a>
        ${reason && html`<small class="lines">${plainly(reason)}</small>`}`,
      badge(OUTCOMES[outcome]),
      phase ? PHASES[phase][0] : 'Not known',
    ]);
  const isDone = results.every(isSettled);
  const isUnderWay = results.every((result) => isSettled(result) || result.outcome === 'waiting');
  return html`<div role="${isUnderWay ? 'status' : 'alert'}">
      ${callout(isDone ? 'good' : isUnderWay ? 'warn' : 'bad', html`<strong>${countCases(results)}:</strong> ${tallyResults(results)}.`)}
    </div>
    ${card('What became of each case', table(['Case', 'Decision', 'Status'], rows, 'cases'))}`;
}

function choice(form: DecisionForm, value: string, title: Content, meaning: string, options: Content[]): Html {
  const shown = options.flat().filter(Boolean);
  return html`<div class="path">
    <label>
      <input type="radio" name="path" value="${value}" required ${form.was('path') === value && 'checked'} />
      <span>${title} <small>${capital(meaning)}</small></span>
    </label>
    ${shown.length > 0 && html`<div class="options">${shown}</div>`}
  </div>`;
}

function pathChoice(form: DecisionForm, cases: InboxCase[], path: Path): Content {
  const fitting = cases.flatMap((driftCase) =>
    driftCase.offers.filter((offer) => offer.path === path).map((offer) => ({ ...driftCase, ...offer })),
  );
  if (fitting.length === 0 || path === 'override') return false;
  const name = (key: string): string => pathFieldName(path, key);
  const advised = cases.filter(({ recommended }) => recommended.path === path).length;
  const unnamed = fitting.filter(({ needsCaller }) => needsCaller).length;
  const irreversible = fitting.filter(({ needsRollback }) => needsRollback).length;
  const destroys = fitting.reduce((sum, { destroyCount }) => sum + destroyCount, 0);
  const misfits = cases.length - fitting.length;
  const unpatched = path === 'update-code' ? fitting.filter(({ patch }) => patch?.outlook === 'none').length : 0;
  const sharers = path === 'update-code' ? unique(fitting.flatMap(({ patch }) => patch?.forAll ?? [])) : [];
  const deleting = path === 'revert-live' ? fitting.filter(({ kind }) => kind === 'unmanaged').length : 0;
  const title = html`<strong>Approve ${path}</strong>
    ${advised > 0 && tag(advised === cases.length ? 'recommended' : `recommended for ${figure(advised)}`, 'info')}
    ${destroys > 0 && tag(`destroys ${figure(destroys)}`, 'bad')}`;
  return choice(form, path, title, PATH_DESCRIPTIONS[path], [
    misfits > 0 && callout('warn', `This path does not fit ${counted(misfits, 'case')}, which will be refused.`),
    unpatched > 0 &&
      callout('warn', `There is no patch for ${counted(unpatched, 'case')}, so somebody has to write that change.`),
    deleting > 0 &&
      callout('bad', `In ${counted(deleting, 'case')}, this means deleting resources that are in no state.`),
    sharers.length > 0 &&
      consent(
        name('forAll'),
        'yes',
        `Change each shared value for all, which also changes ${sharers.join('; ')}`,
        'optional',
      ),
    destroys > 0 &&
      callout(
        'bad',
        `This path destroys ${counted(destroys, 'resource')}. A second approver has to confirm each destroy, on its case's page.`,
      ),
    fitting.map(
      (priced) =>
        priced.adds &&
        consent(
          name('acceptCost'),
          packCase(priced),
          html`I accept that it adds <strong>${priced.adds}</strong> in ${priced.environment} ${priced.id}<small
              >${priced.title}</small
            >`,
          'optional',
        ),
    ),
    fitting.some(({ adds }) => adds) && html`<small>A case whose cost you do not accept is refused.</small>`,
    unnamed > 0 &&
      field(
        'Who made the change',
        form.line(name('caller'), 'optional'),
        `For the ${counted(unnamed, 'case')} in which the audit log names nobody, and which cannot be approved without a name. Say in the reason how you know`,
      ),
    irreversible > 0 &&
      field(
        'How to roll back',
        form.text(name('rollback'), 'optional'),
        `For the ${counted(irreversible, 'case')} in production whose way back cannot be worked out`,
      ),
    ['noise', 'managed-elsewhere'].includes(path) &&
      field('Last day', form.line(name('expires'), 'optional', 'date'), 'The default is in 90 days'),
  ]);
}

/** No decision is preselected, and a case that has changed since it was chosen is never ticked. */
function decisionForm(visit: Visit, { back, chosen, ticked }: Review): Content {
  const open = chosen.flatMap(({ seen, now }) => (now ? [{ now, hasChanged: packCase(now) !== packCase(seen) }] : []));
  const cases = open.map(({ now }) => now);
  const own = cases.filter((driftCase) => mayDecide(visit, driftCase));
  if (own.length === 0) return false;
  const form = new DecisionForm(visit, back, 'approveMany');
  const rows = open.map(({ now, hasChanged }) =>
    caseRow(visit, now, {
      isTicked: ticked.includes(packCase(now)),
      warning: hasChanged ? 'Changed since you chose it: read it again, then tick it' : '',
    }),
  );
  const decision = html`<div class="body stack">
    <fieldset>
      <legend class="unseen">Decision</legend>
      ${PATHS.map((path) => pathChoice(form, own, path))}
      ${choice(form, 'reject', html`<strong>Reject</strong>`, 'each case stays open, and loses any approval', [])}
      ${choice(form, 'assign', html`<strong>Assign</strong>`, 'give each case another owner', [field('New owner', form.line('owner', 'chosen'))])}
    </fieldset>
    ${field('Reason', form.text('reason'))} ${form.who()}
    <button class="primary">Decide on the ticked cases</button>
  </div>`;
  const purpose = cases.map(({ environment, id }) => `${environment}/${id}`).join(' ');
  return html`<form class="decision" method="post" action="${back}" name="${purpose}">
    ${hidden('csrf', visit.user.csrf)}${hidden('decision', 'approveMany')}${hidden('listed', cases.map(packCase).join(' '))}
    <div class="columns">
      ${card(capital(countCases(cases)), caseList(rows))}
      <div class="beside">${card('Your decision', decision)}</div>
    </div>
  </form>`;
}

export function waitingPage(visit: Visit, results: CaseResult[]): string {
  const isWaiting = results.some(({ outcome }) => outcome === 'waiting');
  return layout(
    visit,
    { title: 'Your decision', section: 'Inbox', trail: [['Inbox', '/inbox']], follow: 'calmly' },
    html`<div class="heading" ${results.every(isSettled) && 'data-recorded'}>
        <h1>Your decision</h1>
        <a class="button" href="/inbox">Back to the inbox</a>
      </div>
      <div class="stack">${isWaiting && callout('warn', WAITING_FOR_A_WORKER)} ${resultsCard(results)}</div>`,
  );
}

export function reviewPage(visit: Visit, review: Review): string {
  const { back, chosen, results, follow, failure } = review;
  const gone = results ? [] : chosen.filter(({ now }) => !now).map(({ seen }) => seen);
  const form = decisionForm(visit, review);
  const title = results ? 'Your decision' : 'Decide on these cases';
  const hint = results
    ? form && 'The cases that were not decided are below, as they are now.'
    : form
      ? 'Your decision is for the ticked cases, exactly as they are shown here.'
      : 'There is no open case here that you may decide on.';
  return layout(
    visit,
    { title, section: 'Inbox', trail: [['Inbox', back]], notice: renderNotice({ failure }) },
    html`<div class="heading">
        <div>
          <h1>${title}</h1>
          ${hint && html`<p>${hint}</p>`}
        </div>
        <a class="button" href="${back}">Back to the inbox</a>
      </div>
      ${follow && callout('warn', html`Some cases are waiting for a worker, and are not decided yet. <a href="${follow}">See what happens to them</a>`)}
      ${results && resultsCard(results)}
      ${gone.length > 0 && callout('warn', html`These are no longer open, or cannot be read: ${shortList(gone, MOST_GONE, ({ environment, id }) => `${environment} ${id}`)}`)}
      ${form}`,
  );
}
