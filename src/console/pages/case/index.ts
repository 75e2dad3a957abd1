import { byline, deciderText } from '../../../domain/cases/deciders.js';
import type { Finding } from '../../../domain/report.js';
import { describeGoneFinding } from '../../../domain/triage/facts.js';
import type { CasePage } from '../../../operator/evidence.js';
import type { Page } from '../../../operator/paging.js';
import { caseUrl, environmentUrl } from '../../links.js';
import { ago, badge, callout, card, facts, linkOut, quiet, some, tag } from '../../parts/basics.js';
import { findingsCard } from '../../parts/finding.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { layout, type Frame } from '../../parts/layout.js';
import { errorCard } from '../../parts/report.js';
import { conditions, dueOf, isBusy, issueLink } from '../../parts/status.js';
import { capital, PHASES, titled } from '../../parts/words.js';
import type { Query } from '../../routes/query.js';
import type { CaseDetails } from '../../routes/reads.js';
import type { Visit } from '../../visit.js';
import { destroysCard } from './destroys.js';
import { elsewhereCard } from './elsewhere.js';
import { checksCard, patchCard } from './fix.js';
import { nextStepCard } from './next-step.js';
import { priceCard } from './price.js';
import { stops, timelineCard } from './timeline.js';

const MOST_GONE_FINDINGS = 20;

export interface Shown {
  findings: Page<Finding>;
  query: Query;
  notice: Content;
  typed: URLSearchParams | undefined;
}

function heading(visit: Visit, details: CaseDetails): Html {
  const { environment, id, title, phase, pullRequest, repeatOf } = details.casePage;
  return html`<div class="heading">
    <div>
      <div class="titled">
        ${badge(PHASES[phase])} ${quiet(html`Case <code>${id}</code>`)}
        ${repeatOf && html`<a href="${caseUrl(environment, repeatOf)}">${tag(`repeat of ${repeatOf}`, 'bad')}</a>`}
      </div>
      <h1 class="long">${titled(title)}</h1>
    </div>
    <div class="actions">
      <a class="button primary jump" href="#next">Next step</a>
      ${linkOut(pullRequest, 'Pull request')}
      ${details.row.cases.some((driftCase) => driftCase.id === id) && issueLink(details)}
      ${linkOut(visit.services.temporalLink(environment), 'Temporal')}
      <a class="button" href="/api${caseUrl(environment, id)}">JSON</a>
    </div>
  </div>`;
}

function summary({ casePage }: CaseDetails): Html {
  const { owner, openedAt, waiting, callers, approval, rejection, cause } = casePage;
  const named = callers.join(', ') || (approval?.caller && `${approval.caller}, as ${approval.actor} says`);
  const decision = approval
    ? html`${approval.path}<small>by ${deciderText(approval)}${byline('and', approval.second ?? {})}</small>`
    : rejection
      ? html`Rejected<small>by ${deciderText(rejection)}</small>`
      : quiet('None');
  return html`<div class="card summary">
    ${cause !== null && stops(casePage)}
    ${facts([
      ['Owner', owner],
      ['Opened', [ago(openedAt), waiting && html`<small>${dueOf(waiting)}</small>`]],
      ['Caller', named ?? (casePage.choices.needsCaller && quiet('Not named yet'))],
      ['Decision', cause !== null && decision],
    ])}
  </div>`;
}

function triageCard({ note, question, warnings, unpublished, rejection }: CasePage): Html {
  // Its first line is the title.
  const lines = note
    .split('\n')
    .slice(1)
    .map((line): [string, Content] => {
      const [, term = 'Note', text = line] = /^(Risk|Caller|Recommended): (.*)$/.exec(line) ?? [];
      return [term, term === 'Risk' ? html`<span class="grave">${text}</span>` : text];
    });
  return card(
    'Triage',
    html`<div class="body stack">
      ${question && !question.answeredBy && callout('bad', html`<strong>${capital(question.kind)}.</strong> ${question.text}`)}
      ${rejection && callout('warn', html`<strong>${deciderText(rejection)} rejected it:</strong> ${rejection.reason}`)}
      ${facts(lines, 'pairs')} ${unpublished && callout('warn', `Its fix is not published yet: ${unpublished}`)}
      ${warnings.map((warning) => callout('warn', warning))}
    </div>`,
  );
}

export function casePage(visit: Visit, details: CaseDetails, { findings, query, notice, typed }: Shown): string {
  const { casePage } = details;
  const { environment, id, error, inPlan, departed, choices, digest, findingCount } = casePage;
  const frame: Frame = {
    ...{ title: `${environment} ${id}`, section: 'Fleet', notice, follow: isBusy(details) ? 'closely' : 'calmly' },
    trail: [
      ['Fleet', '/'],
      [environment, environmentUrl(environment)],
    ],
    digest: choices.offers.length ? digest : undefined,
  };
  const since = some(departed, MOST_GONE_FINDINGS, describeGoneFinding);
  const isLost = findingCount > 0 && casePage.findings.length === 0;
  return layout(
    visit,
    frame,
    html`${heading(visit, details)} ${conditions(details)} ${summary(details)}
      <div class="columns">
        <div class="stack">
          ${triageCard(casePage)} ${error && errorCard(error)} ${destroysCard(casePage)}
          ${isLost && callout('warn', 'Its findings are no longer in the store. The timeline is what is left of it.')}
          ${findingsCard(inPlan ? 'Findings' : 'Findings, as last seen', findings, { url: caseUrl(environment, id), q: query.q })}
          ${since && card('Since then', html`<div class="body">${since}</div>`)} ${priceCard(casePage)}
          ${patchCard(casePage)} ${elsewhereCard(casePage)} ${checksCard(casePage)} ${timelineCard(casePage)}
        </div>
        <div class="beside">${nextStepCard(visit, casePage, typed)}</div>
      </div>`,
  );
}
