import { byline, deciderText } from '../../../domain/cases/deciders.js';
import { caseUrl, environmentUrl } from '../../../domain/console-paths.js';
import type { Finding } from '../../../domain/findings/finding.js';
import type { Page } from '../../../domain/lists.js';
import { NOTE_LABELS, type NoteEntry } from '../../../domain/triage/note.js';
import type { CaseView } from '../../../operator/case-view.js';
import { ago, badge, callout, card, facts, linkOut, quiet, shortList, tag } from '../../parts/basics.js';
import { findingsCard } from '../../parts/finding.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { layout, type Frame } from '../../parts/layout.js';
import { plainly } from '../../parts/plain-words.js';
import { errorCard } from '../../parts/report.js';
import { conditions, isBusy, issueLink, renderDue } from '../../parts/status.js';
import { PHASES, QUESTION_TITLES } from '../../parts/words.js';
import type { EnvironmentPage, Query } from '../../routes/reads.js';
import type { Visit } from '../../visit.js';
import { destroysCard, priceCard } from './destroys.js';
import { checksCard, draftCards, elsewhereCard, patchCard } from './fix.js';
import { packSeen } from './news.js';
import { asksForApproval, nextStepCard } from './next-step.js';
import { stops, timelineCard } from './timeline.js';

const MOST_GONE_FINDINGS = 20;

export interface Shown {
  findings: Page<Finding>;
  query: Query;
  notice: Content;
}

function heading(visit: Visit, parent: EnvironmentPage, view: CaseView): Html {
  const { environment, id, title, phase, pullRequest, repeatOf } = view;
  return html`<div class="heading" data-phase="${phase}">
    <div>
      <div class="titled">
        ${badge(PHASES[phase])} ${quiet(html`Case <code>${id}</code>`)}
        ${repeatOf && html`<a href="${caseUrl(environment, repeatOf)}">${tag(`repeat of ${repeatOf}`, 'bad')}</a>`}
      </div>
      <h1 class="long">${title}</h1>
    </div>
    <div class="actions">
      <a class="button primary jump" href="#next">Next step</a>
      ${linkOut(pullRequest, 'Review the fix')}
      ${parent.row.cases.some((driftCase) => driftCase.id === id) && issueLink(parent)}
      ${linkOut(visit.services.temporalLink(environment), 'Temporal')}
      <a class="button" href="/api${caseUrl(environment, id)}">JSON</a>
    </div>
  </div>`;
}

function summary(view: CaseView): Html {
  const { environment, owner, openedAt, waiting, callers, approval, rejection, cause, together } = view;
  const sharers = together.map(
    (id, index) => html`${index > 0 && ', '}<a href="${caseUrl(environment, id)}">${id}</a>`,
  );
  const named = callers.join(', ') || (approval?.caller && `${approval.caller}, as ${approval.actor} says`);
  const decision = approval
    ? html`${approval.path}<small>by ${deciderText(approval)}${byline('and', approval.second ?? {})}</small>`
    : rejection
      ? html`Rejected<small>by ${deciderText(rejection)}</small>`
      : quiet('None');
  return html`<div class="card summary">
    ${cause !== null && stops(view)}
    ${facts([
      ['Owner', owner],
      ['Opened', [ago(openedAt), waiting && html`<small>${renderDue(waiting)}</small>`]],
      ['Changed by', named ?? (view.choices.needsCaller && quiet('Not named yet'))],
      ['Decision', cause !== null && decision],
      ['Shares its fix with', sharers.length > 0 && sharers],
    ])}
  </div>`;
}

function noteRow({ kind, text }: NoteEntry): [term: string, value: Content] {
  const label = kind === 'caller' ? 'Changed by' : NOTE_LABELS[kind];
  return [label, kind === 'risk' ? html`<span class="grave">${text}</span>` : plainly(text)];
}

/** The note's title is left out, because it is the page's heading. */
export function triageCard({ note, question, warnings, unpublished, rejection }: CaseView): Html {
  return card(
    'Triage',
    html`<div class="body stack">
      ${question && !question.answeredBy && callout('bad', html`<strong>${QUESTION_TITLES[question.kind]}.</strong> ${plainly(question.text)}`)}
      ${rejection && callout('warn', html`<strong>${deciderText(rejection)} rejected this case:</strong> ${rejection.reason}`)}
      ${facts(note.entries.map(noteRow), 'pairs')}
      ${unpublished && callout('warn', `The fix is not published yet: ${unpublished}`)}
      ${warnings.map((warning) => callout('warn', warning))}
    </div>`,
  );
}

export function casePage(
  visit: Visit,
  parent: EnvironmentPage,
  view: CaseView,
  { findings, query, notice }: Shown,
): string {
  const { environment, id, error, inPlan, goneDescriptions, phase, digest, findingCount } = view;
  const frame: Frame = {
    title: `${environment} ${id}`,
    section: 'Fleet',
    notice,
    follow: isBusy(parent) ? 'closely' : 'calmly',
    trail: [
      ['Fleet', '/'],
      [environment, environmentUrl(environment)],
    ],
  };
  const since = shortList(goneDescriptions, MOST_GONE_FINDINGS, plainly);
  const asks = asksForApproval(visit, view) && phase;
  const isLost = findingCount > 0 && view.findings.length === 0;
  return layout(
    visit,
    frame,
    html`${heading(visit, parent, view)} ${conditions(parent)} ${summary(view)}
      <div class="columns" data-digest="${digest}" data-seen="${packSeen(view)}" data-asks="${asks}">
        <div class="stack">
          ${triageCard(view)} ${error && errorCard(error)} ${destroysCard(view)}
          ${isLost && callout('warn', "This case's findings are no longer in the store. Only its timeline is left.")}
          ${findingsCard(inPlan ? 'Findings' : 'Findings, as last seen', findings, { url: caseUrl(environment, id), q: query.q })}
          ${since && card('Findings that have gone', html`<div class="body">${since}</div>`)} ${priceCard(view)}
          ${draftCards(view)} ${patchCard(view)} ${elsewhereCard(view)} ${checksCard(view)} ${timelineCard(view)}
        </div>
        <div class="beside">${nextStepCard(visit, view)}</div>
      </div>`,
  );
}
