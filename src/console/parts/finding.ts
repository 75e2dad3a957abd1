import { placeText } from '../../domain/advice/stateless.js';
import { withQuery } from '../../domain/console-paths.js';
import {
  findingKey,
  isOutsidePlan,
  type AttributeChange,
  type Attribution,
  type Caller,
  type ElementChange,
  type Finding,
} from '../../domain/findings/finding.js';
import type { Page } from '../../domain/lists.js';
import type { Cost } from '../../domain/price/cost.js';
import { capital, cutText, listSome } from '../../domain/text.js';
import { claimantsText, describeOrigin } from '../../report/context.js';
import { describePrice, money } from '../../report/cost.js';
import { clock } from '../../report/style.js';
import { badge, card, empty, exactly, facts, markedUpTable, pager, quiet, shortList, tag } from './basics.js';
import { html, icon, type Content, type Html, type IconName } from './html.js';
import { inPageWords } from './plain-words.js';
import { renderValue } from './values.js';
import { CAUSES, counted, figure } from './words.js';

const MOST_ELEMENTS = 30;
const MOST_CALLERS = 10;
const LONGEST_LOG_LINE = 8000;

function elementRow(element: ElementChange, attribute: AttributeChange, finding: Finding, other?: ElementChange): Html {
  const { path, cause, state, live, code, note } = element;
  const { forcesReplacement, setAt } = attribute;
  const liveMoved = cause !== 'unapplied-code' && cause !== 'knock-on';
  const codeMoved = cause !== 'live-edit' && cause !== 'live-delete';
  return html`<tr>
    <th scope="row">
      <code>${path}</code>
      ${cause !== finding.cause && tag(...CAUSES[cause])} ${forcesReplacement && tag('Forces replacement', 'bad')}
      ${note && html`<small>${note}</small>`} ${setAt && html`<small>${placeText(setAt)}</small>`}
    </th>
    ${!finding.stateless && html`<td data-label="State">${renderValue(state)}</td>`}
    <td data-label="Live" class="${liveMoved && 'live-moved'}">${renderValue(live, other ? other.live : code)}</td>
    <td data-label="Code" class="${codeMoved && 'code-moved'}">${renderValue(code, other ? other.code : live)}</td>
  </tr>`;
}

/**
 * Shows state, live and code side by side, and tints the side that changed. If `otherVersion` is given, the lines that
 * differ from that version of the finding are marked.
 */
export function comparison(finding: Finding, otherVersion?: Finding | null): Html | false {
  const elements = finding.attributes.flatMap((attribute) =>
    attribute.elements.map((element) => ({ element, attribute })),
  );
  if (elements.length === 0) return false;
  const others = otherVersion?.attributes.flatMap((change) => change.elements) ?? [];
  const rows = elements
    .slice(0, MOST_ELEMENTS)
    .map(({ element, attribute }, at) =>
      elementRow(element, attribute, finding, others[at]?.path === element.path ? others[at] : undefined),
    );
  const heads = ['Attribute', ...(finding.stateless ? [] : ['State']), 'Live', 'Code'];
  const rest = elements.length - MOST_ELEMENTS;
  return html`${markedUpTable(heads, rows, 'sides')}
  ${rest > 0 && html`<p class="quiet">${counted(rest, 'more difference')} in this resource; the JSON has them all.</p>`}`;
}

const remark = (name: IconName, content: Content, tone = ''): Html =>
  html`<div class="remark ${tone}">
    ${icon(name)}
    <div>${content}</div>
  </div>`;

function renderCaller(caller: Caller): Html {
  const { name, kind, event, time, confidence, principal, basis, via, sourceIdentity, identityType } = caller;
  const about = facts(
    [
      ['Principal', html`<code>${principal}</code>`],
      ['Basis', capital(inPageWords(basis))],
      ['Through', via],
      ['Source identity', sourceIdentity],
      ['Identity', identityType],
    ],
    'pairs',
  );
  return remark(
    'person',
    html`<p>
        <strong>${name}</strong> ${tag(kind, kind === 'unrecognised' ? 'bad' : 'plain')} called <code>${event}</code> at
        ${exactly(time)} ${quiet(`(${confidence} confidence)`)}
      </p>
      <details>
        <summary>The log line</summary>
        ${about}
        <pre>${cutText(JSON.stringify(caller.evidence, null, 2), LONGEST_LOG_LINE)}</pre>
      </details>`,
  );
}

function renderAttribution({ status, note, callers, leads }: Attribution): Content {
  const heading = {
    partial: 'The audit log shows who made only part of this change.',
    'not-found': 'The audit log does not show who made this change.',
    'not-checked': 'It is not known who made this change.',
  };
  const others = shortList(
    leads,
    MOST_CALLERS,
    ({ event, principal, time }) => `${event} by ${principal} at ${clock(time)}`,
  );
  return [
    callers.map(renderCaller),
    status !== 'named' && remark('person', html`<strong>${heading[status]}</strong> ${capital(note)}`),
    others &&
      remark(
        'info',
        html`<details>
          <summary>Other writes, which do not explain this change</summary>
          ${others}
        </details>`,
      ),
  ];
}

export const signedMoney = (amount: number): string =>
  amount === 0 ? '$0' : `${amount > 0 ? '+' : '−'}${money(amount)}`;

function renderCost({ status, keepLive, applyCode, perUnit, parts, note }: Cost): Content {
  if (status === 'unchanged') return false;
  if (status === 'not-priced') return remark('info', `Not priced: ${note}`);
  const keep = perUnit?.keepLive ?? keepLive;
  const apply = perUnit?.applyCode ?? applyCode;
  const summary =
    keep === null || apply === null
      ? 'Unit prices only, because the plan shows no quantity'
      : `Keep live ${signedMoney(keep)}, apply the code ${signedMoney(apply)} ${perUnit ? `per ${perUnit.unit}` : 'a month'}${status === 'partial' ? ', in part' : ''}`;
  const lines = shortList(parts, MOST_ELEMENTS, (part) => html`${tag(part.side)} ${part.name}: ${describePrice(part)}`);
  return remark(
    'info',
    html`<details>
      <summary>${summary}</summary>
      ${lines}${note && html`<p class="quiet">${capital(note)}</p>`}
    </details>`,
  );
}

function listRemarks(finding: Finding): string[] {
  const { note, movedFrom, sources, follows, origin, managedBy, home, declaredAt } = finding;
  return [
    note,
    declaredAt && `declared at ${placeText(declaredAt)}`,
    movedFrom && `moved from ${movedFrom}`,
    sources && `because of ${listSome(sources, sources.length + (finding.otherSources ?? 0))}`,
    follows.length > 0 && `also changes as a result: ${listSome(follows, follows.length, 6)}`,
    origin && `${'commit' in origin ? 'commit ' : ''}${describeOrigin(origin)}`,
    managedBy && `already managed by ${claimantsText(managedBy)}`,
    home && `the directory ${home.directory} seems to declare it, but is not one of the environments: ${home.why}`,
  ].filter((text) => typeof text === 'string');
}

export function renderFinding(finding: Finding): Html {
  const { action, cause, destructive, risks = [], attribution, cost, values } = finding;
  const valuesAre = action === 'create' ? 'What an apply would create' : 'Its values';
  return html`<article class="finding" data-key="${findingKey(finding)}">
    <header>
      <h3><code>${findingKey(finding)}</code></h3>
      ${badge(CAUSES[cause])}
      ${!isOutsidePlan(finding) && tag(destructive ? `${action}: destroys it` : action, destructive ? 'bad' : 'plain')}
    </header>
    ${comparison(finding)}
    ${risks.map(({ kind, reason }) => kind !== 'destroy' && remark('alert', `Risk: ${reason}`, 'bad'))}
    ${attribution && renderAttribution(attribution)} ${cost && renderCost(cost)}
    ${listRemarks(finding).map((text) => remark('info', capital(inPageWords(text))))}
    ${
      values &&
      remark(
        'box',
        html`<details>
          <summary>${valuesAre}</summary>
          ${renderValue(values)}
        </details>`,
      )
    }
  </article>`;
}

export function findingsCard(
  title: string,
  shown: Page<Finding>,
  { url, q }: { url: string; q?: string },
): Html | false {
  if (shown.total === 0 && !q) return false;
  const search = html`<form class="search" action="${url}#findings" role="search" aria-label="Findings">
    ${icon('search')}<input
      type="search"
      name="q"
      value="${q}"
      placeholder="Filter by address"
      aria-label="Filter by address"
    />
  </form>`;
  const body = [
    shown.items.map(renderFinding),
    shown.total === 0 &&
      empty('No address matches the filter.', html`<a href="${url}#findings">Show every finding</a>`),
    pager(shown, 'findings', (page) => `${withQuery(url, { q, page })}#findings`),
  ];
  return card(title, body, { id: 'findings', aside: shown.pages > 1 || q ? search : quiet(figure(shown.total)) });
}
