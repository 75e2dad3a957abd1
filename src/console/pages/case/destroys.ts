import type { Untracked } from '../../../domain/estate/facts.js';
import { findingKey, type Finding } from '../../../domain/findings/finding.js';
import type { CaseView } from '../../../operator/case-view.js';
import { claimantsText } from '../../../report/context.js';
import { card, exactly, facts, quiet, shortList, tag } from '../../parts/basics.js';
import { signedMoney } from '../../parts/finding.js';
import { html, icon, type Html } from '../../parts/html.js';
import { counted, figure } from '../../parts/words.js';

const MOST_SQUARES = 100;
const MOST_CONTAINERS = 8;
const MOST_BOXES = 12;

/**
 * Draws a square for each resource, or for each group of them if there are many. A count above zero always gets a
 * square.
 */
function squares(tracked: number, untracked: number): Html {
  const each = Math.ceil((tracked + untracked) / MOST_SQUARES);
  const draw = (count: number, square: Html): Html[] => Array<Html>(Math.ceil(count / each)).fill(square);
  return html`<div class="squares" aria-hidden="true">
      ${draw(tracked, html`<i class="tracked"></i>`)}${draw(untracked, html`<i class="untracked"></i>`)}
    </div>
    ${each > 1 && html`<small>Each square is ${figure(each)} resources.</small>`}`;
}

export const shortName = (id: string): string => (id.startsWith('/') ? id.slice(id.lastIndexOf('/') + 1) : id);

function inside({ id, type, effect, holdsData, note, managedBy, home }: Untracked): Html {
  return html`<div class="box untracked">
    <p>${icon(holdsData ? 'data' : 'box')}<code title="${id}">${shortName(id)}</code></p>
    <small>${type}${note && ` · ${note}`}</small>
    ${managedBy && html`<small>Managed by ${claimantsText(managedBy)}</small>`}
    ${home && html`<small>${home.directory} seems to declare it</small>`}
    <p>
      ${effect === 'blocks' ? tag('blocks the destroy', 'warn') : tag('also deleted', 'bad')}
      ${holdsData && tag('holds data', 'bad')}
    </p>
  </div>`;
}

function tracked(finding: Finding): Html {
  const { action, holdsData, contents } = finding;
  const why = contents?.notes.join('; ');
  const last = contents?.lastCount ? ` The last listing found ${figure(contents.lastCount)}.` : '';
  return html`<div class="box tracked">
    <p>
      ${icon(holdsData ? 'data' : 'box')}<code>${findingKey(finding)}</code>
      ${action === 'replace' && tag('replaced')} ${holdsData && tag('can hold data', 'bad')}
    </p>
    ${
      contents?.status === 'listed'
        ? [
            shortList(contents.items, MOST_BOXES, inside, 'boxes'),
            contents.more > 0 && html`<small>And ${figure(contents.more)} more that are not listed.</small>`,
            why && html`<small>${why}</small>`,
          ]
        : html`<div class="box unchecked">Its contents were not checked${why && `: ${why}`}.${last}</div>`
    }
  </div>`;
}

/**
 * Draws each resource that an apply would destroy as a box, with the untracked resources that would be deleted inside
 * it.
 */
export function destroysCard({ toBeDestroyed, destroyTotals }: CaseView): Html | false {
  const { destroyCount, untrackedCount, uncheckedCount } = destroyTotals;
  if (destroyCount === 0) return false;
  const holdsMore = ({ untracked }: Finding): boolean => untracked?.length !== 0;
  const key = (kind: string, count: number, text: string): Html =>
    html`<li><i class="${kind}"></i><strong>${figure(count)}</strong> ${text}</li>`;
  return card(
    'What an apply would destroy',
    html`<div class="body stack destroys">
      <ul class="legend">
        ${key('tracked', destroyCount, 'tracked in this state')}
        ${(untrackedCount > 0 || uncheckedCount === 0) && key('untracked', untrackedCount, 'untracked: inside them, but not in this state')}
        ${uncheckedCount > 0 && key('unchecked', uncheckedCount, 'with contents not checked')}
      </ul>
      <div>${squares(destroyCount, untrackedCount)}</div>
      ${shortList(toBeDestroyed.filter(holdsMore), MOST_CONTAINERS, tracked, 'stack')}
      ${shortList(
        toBeDestroyed.filter((finding) => !holdsMore(finding)),
        MOST_BOXES,
        tracked,
        'boxes',
      )}
    </div>`,
    { aside: tag(counted(destroyCount + untrackedCount, 'resource'), 'bad') },
  );
}

/** There is no card without a total. Each finding says why it has no price. */
export function priceCard({ cost }: CaseView): Html | false {
  if (!cost || cost.keepLive === null || cost.applyCode === null) return false;
  const { keepLive, applyCode, priced, partial, unitPriced, notPriced, staleSince } = cost;
  const leftOut = [
    ...(partial ? [`parts of ${counted(partial, 'finding')}`] : []),
    ...(unitPriced ? [`${counted(unitPriced, 'finding')} with only a unit price`] : []),
    ...(notPriced ? [`${counted(notPriced, 'finding')} with no price`] : []),
  ];
  return card(
    'Price',
    html`<div class="figures">
        ${facts([
          ['Keep what is live', signedMoney(keepLive)],
          ['Apply the code', signedMoney(applyCode)],
        ])}
      </div>
      <footer>
        The total for ${counted(priced + partial, 'finding')}.
        ${leftOut.length > 0 && `Not counted: ${leftOut.join(', ')}.`}
        ${staleSince && html`The price service did not answer, so these prices are from ${exactly(staleSince)}.`}
      </footer>`,
    { aside: quiet('Per month, at list prices') },
  );
}
