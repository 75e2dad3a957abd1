import { isRefusal, type Elsewhere } from '../../../domain/fixes/elsewhere.js';
import type { Dossier } from '../../../operator/evidence.js';
import { callout, card } from '../../parts/basics.js';
import { findingOf } from '../../parts/finding.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { capital, counted } from '../../parts/words.js';

const MOST_FINDINGS = 10;

function environmentPart(one: Elsewhere): Content {
  const { environment, summary, findings, findingCount } = one;
  const said = html`<strong>${environment}.</strong> ${capital(summary)}.`;
  const shown = isRefusal(one) ? findings.slice(0, MOST_FINDINGS) : [];
  const left = isRefusal(one) ? findingCount - shown.length : 0;
  return [
    html`<div class="body">${isRefusal(one) ? callout('bad', said) : said}</div>`,
    shown.map(findingOf),
    left > 0 && html`<div class="body">And ${counted(left, 'more finding')} in ${environment}.</div>`,
  ];
}

export function elsewhereCard({ fix }: Dossier): Html | false {
  if (!fix?.elsewhere?.length) return false;
  return card('Other environments that its files reach', fix.elsewhere.map(environmentPart));
}
