import type { Approval } from '../../../domain/cases/case.js';
import { isProgram, maybeSamePerson } from '../../../domain/cases/deciders.js';
import type { MessageName } from '../../../domain/cases/messages.js';
import type { CasePhase } from '../../../domain/cases/status.js';
import { caseUrl, checkUrl } from '../../../domain/console-paths.js';
import type { CaseView } from '../../../operator/case-view.js';
import { callout, card, command, exactly, shortList } from '../../parts/basics.js';
import { DecisionForm, field, hidden, select } from '../../parts/controls.js';
import { html, icon, type Content, type Html } from '../../parts/html.js';
import { plainly } from '../../parts/plain-words.js';
import { working } from '../../parts/status.js';
import type { Visit } from '../../visit.js';
import { approvalForm, rejectionForm, secondApprovalForm } from './approval.js';
import { packSeen } from './news.js';

const MOST_DETAILS = 15;

const HOLDS: [string, string][] = [
  ['', 'Do not change'],
  ['1d', 'In a day'],
  ['3d', 'In 3 days'],
  ['7d', 'In a week'],
  ['30d', 'In 30 days'],
];

/** In these phases a person acts outside driftwarden, and then asks for a plan. */
const PHASES_BEFORE_A_PLAN: CasePhase[] = [
  'awaiting-revert',
  'awaiting-apply',
  'awaiting-merge',
  'awaiting-state-rm',
  'awaiting-grant',
  'failing',
  'overridden',
  'resolved',
];

type Forms = (decision: MessageName, purpose?: string) => DecisionForm;

function noteForm(view: CaseView, form: DecisionForm): Html {
  const seen = hidden('seen', packSeen(view));
  const hold = field('Due time', select('hold', 'Due time', HOLDS, form.was('hold')));
  return asksForNote(view)
    ? form.render([seen, field('What happened', form.text('text'))], 'Record the note', { kind: 'primary' })
    : form.render([seen, field('Note', form.text('text')), hold], 'Add the note');
}

const asksForNote = ({ phase, open }: CaseView): boolean =>
  open && ['awaiting-note', 'overtaken', 'out-of-sight'].includes(phase);

export const asksForApproval = (visit: Visit, { environment, phase }: CaseView): boolean =>
  visit.roleIn(environment) === 'approver' && (phase === 'awaiting-approval' || phase === 'awaiting-second-approval');

/** A note that answers the case's question can close the case, so it is not the same thing as a plain note. */
export const purposeOfNote = (view: CaseView): string =>
  asksForNote(view) ? `answer ${view.question?.since ?? ''}` : 'note';

/** A decision on an approval is for that approval alone. */
const about = (action: string, { at }: Approval): string => `${action} ${at}`;

function mainForm(visit: Visit, view: CaseView, forms: Forms): Content {
  const { phase, approval, choices } = view;
  if (phase === 'awaiting-approval') return approvalForm(visit, view, forms('approve'));
  if (asksForNote(view)) return noteForm(view, forms('note', purposeOfNote(view)));
  if (choices.second && approval) {
    if (isProgram(approval)) return approvalForm(visit, view, forms('approve', about('replace', approval)));
    const { name: actor, identity } = visit.user;
    const isFirst = identity && maybeSamePerson(approval, { actor, signedIn: { ...identity, isPerson: true } });
    return isFirst
      ? callout('plain', 'You gave the first approval. Send this page to another approver.')
      : secondApprovalForm(view, forms('approve', about('second', approval)), approval.path, choices.second);
  }
  const button = forms('verify').button([icon('refresh'), approval ? 'Verify now' : 'Check now'], 'primary');
  return PHASES_BEFORE_A_PLAN.includes(phase) && button;
}

function otherForms(visit: Visit, view: CaseView, forms: Forms): Content {
  const { phase, approval, choices } = view;
  const approve = forms('approve', approval ? about('replace', approval) : 'approve');
  const reject = forms('reject', approval ? about('withdraw', approval) : 'reject');
  const assign = forms('assign');
  const note = forms('note');
  const mayDecide = choices.offers.length > 0;
  const rejecting = approval ? 'Withdraw the approval' : 'Reject';
  return [
    mayDecide &&
      phase !== 'awaiting-approval' &&
      !(choices.second && approval && isProgram(approval)) &&
      approve.folded('Approve another path or branch', approvalForm(visit, view, approve)),
    mayDecide && reject.folded(rejecting, rejectionForm(view, reject, rejecting)),
    assign.folded(
      'Assign',
      assign.render(
        [
          field('New owner', assign.line('owner', 'required')),
          field('Why (optional)', assign.line('reason', 'optional')),
        ],
        'Assign',
      ),
    ),
    !asksForNote(view) && note.folded('Add a note', noteForm(view, note)),
  ];
}

function unverifiedNotice({ environment, unverified }: CaseView): Content {
  if (!unverified) return false;
  const { checkId, at, why } = unverified;
  const checked = html`<a href="${checkUrl(environment, checkId)}">Checked at ${exactly(at)}</a>`;
  return html`<div role="status">${callout('warn', html`${checked}: ${plainly(why)}`)}</div>`;
}

/** Shows what to do next, the form that does it, and the same step as commands for a terminal. */
export function nextStepCard(visit: Visit, view: CaseView): Html {
  const { environment, id, phase, open, nextStep, signalCommand } = view;
  const forms: Forms = (decision, purpose) => new DecisionForm(visit, caseUrl(environment, id), decision, purpose);
  const isApprover = visit.roleIn(environment) === 'approver';
  const isInForm = asksForApproval(visit, view);
  // The forms on this page replace driftwarden's commands. Another tool's commands have to be run in a terminal.
  const needsTerminal = nextStep.commands.some(({ isDriftwarden }) => !isDriftwarden);
  const commands = nextStep.commands.map(({ line }) => command(line));
  const terminal = [!needsTerminal && commands, signalCommand && command(signalCommand)];
  const viewing = `You can view ${environment}. Only its approvers can make decisions.`;
  return card(
    'Next step',
    [
      html`<div class="body stack">
        ${unverifiedNotice(view)}
        <p class="lead">${phase === 'preparing' ? working(nextStep.summary) : plainly(nextStep.summary)}</p>
        ${!isInForm && shortList(nextStep.details, MOST_DETAILS, (detail) => html`<span class="lines">${plainly(detail)}</span>`)}
        ${needsTerminal && commands} ${isApprover ? mainForm(visit, view, forms) : open && callout('plain', viewing)}
      </div>`,
      isApprover && open && otherForms(visit, view, forms),
      isApprover &&
        (signalCommand !== null || (!needsTerminal && commands.length > 0)) &&
        html`<details class="fold" data-key="terminal">
          <summary>From a terminal</summary>
          <div class="stack">${terminal}</div>
        </details>`,
    ],
    { id: 'next' },
  );
}
