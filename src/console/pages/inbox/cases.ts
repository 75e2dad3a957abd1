// The rows of the inbox's lists.
import { deciderText } from '../../../domain/cases/deciders.js';
import { caseUrl } from '../../../domain/console-paths.js';
import { groupBy, unique } from '../../../domain/lists.js';
import { capital } from '../../../domain/text.js';
import { instant } from '../../../domain/time.js';
import type { Change, InboxCase } from '../../../operator/inbox.js';
import { packCase } from '../../forms.js';
import { ago, badge, tag } from '../../parts/basics.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { CAUSES, counted, PATCH_OUTLOOKS, PHASES } from '../../parts/words.js';
import type { Visit } from '../../visit.js';

export const countCases = (cases: { environment: string }[]): string =>
  `${counted(cases.length, 'case')} in ${counted(unique(cases.map(({ environment }) => environment)).length, 'environment')}`;

export const mayDecide = (visit: Visit, { environment }: InboxCase): boolean =>
  visit.roleIn(environment) === 'approver';

function valuesRow({ attribute, live, code }: Change): Content {
  return (
    attribute !== null &&
    html`<div class="difference">
      <code>${attribute}</code>
      <span><small>Live</small><code class="live-moved">${live}</code></span>
      <span><small>Code</small><code>${code}</code></span>
    </div>`
  );
}

function resourceRows([address, changes]: [string, Change[]]): Html {
  const tags = changes
    .slice(0, 1)
    .map(
      ({ cause, destructive }) => html`${tag(...CAUSES[cause])} ${destructive && tag('An apply destroys it', 'bad')}`,
    );
  return html`<p><code class="address">${address}</code> ${tags}</p>
    ${changes.map(valuesRow)}`;
}

function remarks({ risks, offers, approval, rejection }: InboxCase): Content {
  const irreversible = offers.find(({ needsRollback }) => needsRollback)?.needsRollback;
  return [
    risks.map(({ reason }) => html`<small class="grave">${reason}</small>`),
    offers.map(({ path, adds }) => adds && html`<small>${path} adds ${adds}</small>`),
    irreversible && html`<small>A revert needs a written way back: ${irreversible}</small>`,
    approval && html`<small>${deciderText(approval)} approved ${approval.path}</small>`,
    rejection && html`<small>${deciderText(rejection)} rejected it: ${rejection.reason}</small>`,
  ];
}

function about({ phase, recommended, patch, callers, needsCaller, changed, owner, dueAt }: InboxCase): Html {
  const due =
    dueAt <= instant(Date.now()) ? html`<strong class="grave">was due ${ago(dueAt)}</strong>` : html`due ${ago(dueAt)}`;
  return html`<div class="about">
    ${phase !== 'awaiting-approval' && html`<p>${badge(PHASES[phase])}</p>`}
    <p title="${capital(recommended.why)}">
      ${recommended.path ? html`<strong>${recommended.path}</strong> is recommended` : 'No path is recommended'}
    </p>
    ${patch && html`<p title="${capital(patch.summary)}"><span class="quiet">update-code</span> ${tag(...PATCH_OUTLOOKS[patch.outlook])}</p>`}
    ${changed && html`<small>By ${callers.join(', ')}, ${ago(changed.from)}</small>`}
    ${needsCaller && html`<small>The audit log does not name who made this change</small>`}
    <small>Owned by ${owner}, ${due}</small>
  </div>`;
}

/** The checkbox carries the case as it is shown, so a decision from the page is for nothing else. */
export function caseRow(visit: Visit, driftCase: InboxCase, { isTicked = false, warning = '' } = {}): Html {
  const { environment, id, title, production, changes, changeCount } = driftCase;
  const url = caseUrl(environment, id);
  const hidden = changeCount - changes.length;
  const box = mayDecide(visit, driftCase)
    ? html`<label class="pick"
        ><input type="checkbox" name="case" value="${packCase(driftCase)}" ${isTicked && 'checked'} /><span
          class="unseen"
          >${environment}: ${title}</span
        ></label
      >`
    : html`<span class="pick"></span>`;
  return html`<li>
    ${box}
    <div class="where">
      <a href="${url}"><strong>${environment}</strong> <span class="quiet">${id}</span></a>
      ${production && tag('prod')} ${!mayDecide(visit, driftCase) && tag('view only')}
    </div>
    <div class="what">
      ${warning && html`<p>${tag(warning, 'bad')}</p>`}
      ${changes.length ? [...groupBy(changes, ({ address }) => address)].map(resourceRows) : html`<p>${title}</p>`}
      ${hidden > 0 && html`<p><a href="${url}">${counted(hidden, 'more difference')}</a></p>`} ${remarks(driftCase)}
    </div>
    ${about(driftCase)}
  </li>`;
}

export const caseList = (rows: Html[]): Html =>
  html`<ul class="inbox">
    ${rows}
  </ul>`;
