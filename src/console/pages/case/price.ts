import type { CaseView } from '../../../operator/case-view.js';
import { card, exactly, facts, quiet } from '../../parts/basics.js';
import { signedMoney } from '../../parts/finding.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { counted } from '../../parts/words.js';

const monthly = (amount: number | null): Content => (amount === null ? quiet('No total') : signedMoney(amount));

export function priceCard({ cost }: CaseView): Html | false {
  if (!cost) return false;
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
          ['Keep what is live', monthly(keepLive)],
          ['Apply the code', monthly(applyCode)],
        ])}
      </div>
      <footer>
        Over ${counted(priced + partial, 'finding')}. ${leftOut.length > 0 && `Not counted: ${leftOut.join(', ')}.`}
        ${staleSince && html`The price service did not answer, so prices are of ${exactly(staleSince)}.`}
      </footer>`,
    { aside: quiet('A month, at list prices') },
  );
}
