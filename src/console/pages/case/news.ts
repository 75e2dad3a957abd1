// What has happened to a case, apart from its findings, since somebody was shown it.
import { fingerprint } from '../../../domain/cases/repeats.js';
import type { CaseView } from '../../../operator/case-view.js';
import { callout } from '../../parts/basics.js';
import { html, type Content } from '../../parts/html.js';
import { figure } from '../../parts/words.js';
import { timelineEntry } from './timeline.js';

const MOST_ENTRIES = 10;
const COUNTED = ['Resources to destroy', 'Untracked resources in the destroy', 'Resources with contents not checked'];

function countsOf({ choices, destroyTotals }: CaseView): number[] {
  const { destroyCount, untrackedCount, uncheckedCount } = choices.second ?? destroyTotals;
  return [destroyCount, untrackedCount, uncheckedCount];
}

const pricesOf = ({ choices }: CaseView): string[] =>
  choices.offers.flatMap(({ path, adds }) => (adds ? `${path} adds ${adds}` : []));

const hashPrices = (view: CaseView): number => Number(BigInt.asUintN(32, fingerprint(pricesOf(view).join())));

/** What a page shows of a case. It holds only numbers, so that a link cannot put words of its own on a page. */
export const packSeen = (view: CaseView): string =>
  [view.timeline.at(-1)?.number ?? 0, hashPrices(view), ...countsOf(view)].join('-');

export function newsSince(view: CaseView, seen: string | null | undefined): Content {
  if (!seen || !/^\d{1,10}(?:-\d{1,10}){4}$/.test(seen)) return false;
  const [lastEntry = 0, prices, ...counts] = seen.split('-').map(Number);
  const moved = countsOf(view).flatMap((count, at) =>
    count === counts[at]
      ? []
      : `${COUNTED[at] ?? ''}: ${figure(counts[at] ?? 0)} when you looked, ${figure(count)} now.`,
  );
  if (view.choices.offers.length && prices !== hashPrices(view))
    moved.push(`The price has changed: ${pricesOf(view).join('; ') || 'no path adds to the bill'}.`);
  const entries = view.timeline.filter(({ number, type }) => number > lastEntry && type !== 'refused');
  if (moved.length + entries.length === 0) return false;
  return [
    moved.map((text) => callout('warn', text)),
    entries.length > 0 &&
      html`<ol class="timeline">
        ${entries.slice(-MOST_ENTRIES).map(timelineEntry)}
      </ol>`,
  ];
}
