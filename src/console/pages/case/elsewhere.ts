import { isRefusal, type Elsewhere } from '../../../domain/fixes/elsewhere.js';
import type { CaseView } from '../../../operator/case-view.js';
import { callout, card } from '../../parts/basics.js';
import { findingOf } from '../../parts/finding.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { capital, counted } from '../../parts/words.js';

const MOST_FINDINGS = 10;

function environmentPart(other: Elsewhere): Content {
  const { environment, summary, findings, findingCount } = other;
  const said = html`<strong>${environment}.</strong> ${capital(summary)}.`;
  const shown = isRefusal(other) ? findings.slice(0, MOST_FINDINGS) : [];
  const left = isRefusal(other) ? findingCount - shown.length : 0;
  return [
    html`<div class="body">${isRefusal(other) ? callout('bad', said) : said}</div>`,
    shown.map(findingOf),
    left > 0 && html`<div class="body">And ${counted(left, 'more finding')} in ${environment}.</div>`,
  ];
}

export function elsewhereCard({ fix }: CaseView): Html | false {
  if (!fix?.elsewhere?.length) return false;
  return card('Other environments that its files reach', fix.elsewhere.map(environmentPart));
}
