import { assuranceOf, byline } from '../../../domain/cases/deciders.js';
import type { JournalEntry, JournalType } from '../../../domain/cases/journal.js';
import type { CasePhase } from '../../../domain/cases/status.js';
import type { CaseView } from '../../../operator/case-view.js';
import { ago, card, exactly } from '../../parts/basics.js';
import { html, icon, type Html } from '../../parts/html.js';
import { plainly } from '../../parts/plain-words.js';
import { renderDue } from '../../parts/status.js';
import { counted, PHASES, QUESTION_TITLES, type Label } from '../../parts/words.js';

const MOST_ENTRIES = 100;

const APPROVAL = 1;
const CHECKS = 2;
const CARRYING_OUT = 3;
const VERIFICATION = 4;
const PAST_THE_END = 5;

/** Each phase's position on the progress bar. Null if the case has ended, or will end, without an approved fix. */
const PLACES: Record<CasePhase, number | null> = {
  'awaiting-approval': APPROVAL,
  'awaiting-second-approval': APPROVAL,
  preparing: CHECKS,
  refused: CHECKS,
  'awaiting-branch': CHECKS,
  'awaiting-grant': CHECKS,
  'awaiting-merge': CARRYING_OUT,
  'awaiting-state-rm': CARRYING_OUT,
  'awaiting-revert': CARRYING_OUT,
  'awaiting-apply': CARRYING_OUT,
  blocked: CARRYING_OUT,
  resolved: VERIFICATION,
  verified: PAST_THE_END,
  accepted: PAST_THE_END,
  overridden: CARRYING_OUT,
  'out-of-sight': null,
  'awaiting-note': null,
  overtaken: null,
  closed: null,
  failing: null,
};

function carryingOut({ path, phase }: CaseView): string {
  if (path === null || path === 'override') return 'Merge or apply';
  if (path === 'revert-live') return 'Revert';
  return path === 'apply-code' || phase === 'awaiting-apply' || phase === 'blocked' ? 'Apply' : 'Merge';
}

/** The progress bar from detection to verification, with the case's current position. */
export function stops(view: CaseView): Html {
  const { phase, approval } = view;
  const place = PLACES[phase];
  const last = place === null || phase === 'accepted' ? PHASES[phase][0] : 'Verified';
  const names = ['Detected', 'Approval', 'Checks', carryingOut(view), last];
  const stageState = (at: number): string => {
    if (at === (place ?? VERIFICATION)) return 'current';
    const wasReached = at === 0 || (place === null ? at === APPROVAL && approval : at !== APPROVAL || approval);
    return place !== null && at > place ? 'ahead' : wasReached ? 'done' : 'skipped';
  };
  return html`<ol class="stops ${PHASES[phase][1]}" aria-label="Progress">
    ${names.map(
      (name, at) =>
        html`<li class="${stageState(at)}" ${stageState(at) === 'current' && html`aria-current="step"`}>
          <i>${stageState(at) === 'done' && icon('check')}</i>${name}<span class="unseen">: ${stageState(at)}</span>
        </li>`,
    )}
  </ol>`;
}

/** An entry that is an alert is shown as a warning, whatever its tone here. */
const ENTRY_LABELS: Record<JournalType, Label> = {
  opened: ['Opened', 'plain'],
  changed: ['Findings changed', 'plain'],
  caller: ['Found who made the change', 'plain'],
  overdue: ['Overdue', 'plain'],
  reminder: ['Reminder sent', 'plain'],
  approved: ['Approved', 'info'],
  'second-approval': ['Second approval', 'info'],
  'approval-void': ['Approval cancelled', 'plain'],
  rejected: ['Rejected', 'info'],
  assigned: ['Assigned', 'info'],
  note: ['Note', 'info'],
  refused: ['Request refused', 'bad'],
  accept: ['Accepted', 'info'],
  paused: ['Paused', 'info'],
  resumed: ['Resumed', 'info'],
  override: ['Parameter overridden', 'info'],
  'override-ended': ['Override ended', 'plain'],
  'fix-proven': ['Fix proven', 'good'],
  'fix-refused': ['Fix refused', 'plain'],
  'fix-unwritten': ['Fix could not be written', 'plain'],
  'fix-by-command': ['Fix needs a state command', 'plain'],
  'fix-failed': ['Fix could not be planned', 'plain'],
  regrouped: ['Shared fix', 'plain'],
  'pull-request': ['Offered for review', 'plain'],
  unpublished: ['Fix not published', 'plain'],
  merged: ['Merged', 'plain'],
  'promise-broken': ['Approved fix did not hold', 'plain'],
  vanished: [QUESTION_TITLES.vanished, 'plain'],
  unseen: [QUESTION_TITLES.unseen, 'plain'],
  unproven: [QUESTION_TITLES.unproven, 'plain'],
  overtaken: [QUESTION_TITLES.overtaken, 'plain'],
  resolved: ['Resolved', 'good'],
  verified: ['Verified', 'plain'],
  accepted: ['Accepted', 'plain'],
  closed: ['Closed', 'plain'],
  'reconcile-verified': ['Environment verified', 'good'],
  'reconcile-accepted': ['Environment accepted as it is', 'plain'],
  'reconcile-overtaken': ['All cases ended, with an approval bypassed', 'plain'],
  'reconcile-closed': ['All cases ended, without a verified fix', 'plain'],
  'reconcile-recovered': ['All cases ended', 'plain'],
  unknown: ['Check failed', 'plain'],
  recovered: ['Checks work again', 'plain'],
  unreadable: ['Entries cannot be read', 'plain'],
};

/** These entries hold what a person wrote, which is shown as it is. */
const WRITTEN_BY_PEOPLE: JournalType[] = ['note', 'rejected', 'assigned', 'accept', 'paused', 'second-approval'];

export function timelineEntry({ at, type, actor, signedIn, text, alert }: JournalEntry): Html {
  const [label, tone] = ENTRY_LABELS[type];
  return html`<li class="${alert ? 'warn' : tone}">
    <p><strong>${label}</strong>${byline('by', { actor, signedIn })} ${exactly(at)}</p>
    <p class="lines">${WRITTEN_BY_PEOPLE.includes(type) ? text : plainly(text)}</p>
  </li>`;
}

export function timelineCard({ timeline, waiting, phase }: CaseView): Html {
  const hasStatedName = timeline.some((entry) => entry.actor !== undefined && assuranceOf(entry) === 'stated');
  const cut = timeline.length - MOST_ENTRIES;
  return card(
    'Timeline',
    html`<ol class="timeline">
        ${cut > 0 && html`<li class="plain"><p>${counted(cut, 'earlier entry', 'earlier entries')}, listed in the JSON</p></li>`}
        ${timeline.slice(-MOST_ENTRIES).map(timelineEntry)}
        ${
          waiting &&
          html`<li class="now ${PHASES[phase][1]}" aria-current="step">
            <p><strong>Now waiting for ${plainly(waiting.for)}</strong></p>
            <p>
              The case waits on ${waiting.on}. It stopped here ${ago(waiting.since)}, and
              ${!waiting.overdue && 'is '}${renderDue(waiting)}.
            </p>
          </li>`
        }
      </ol>
      ${hasStatedName && html`<footer>A name marked “(stated)” was given by its sender, who did not sign in.</footer>`}`,
  );
}
