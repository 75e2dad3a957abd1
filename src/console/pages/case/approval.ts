import type { Path } from '../../../domain/cases/case.js';
import { findingKey } from '../../../domain/findings/finding.js';
import { sharersText } from '../../../domain/fixes/case-draft.js';
import type { Destroys } from '../../../domain/fixes/fix.js';
import { unique } from '../../../domain/lists.js';
import { capital, listSome } from '../../../domain/text.js';
import type { CaseView } from '../../../operator/case-view.js';
import type { Offer } from '../../../operator/choices.js';
import { packAddress, pathFieldName } from '../../forms.js';
import { callout, tag } from '../../parts/basics.js';
import { consent, field, hidden, select, type DecisionForm } from '../../parts/controls.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { patchTag } from '../../parts/status.js';
import { counted } from '../../parts/words.js';
import type { Visit } from '../../visit.js';
import { shortName } from './destroys.js';
import { packSeen } from './news.js';

function adoptingEnvironments(visit: Visit, { environment }: CaseView): [string, string][] {
  const others = [...visit.snapshot.config.environments.keys()].filter(
    (name) => name !== environment && visit.roleIn(name) === 'approver',
  );
  return [['', 'This environment'], ...others.map((name): [string, string] => [name, name])];
}

/** The other environments that a change for all would reach, in words. It is empty if there is no such choice. */
function sharersOf({ draft, fix }: CaseView): string {
  if (draft) return draft.forAll?.patch ? sharersText(draft) : '';
  const changed = (fix?.elsewhere ?? []).filter(({ result }) => result === 'changed' || result === 'accepted');
  const { environments = [], unwatched = [] } = fix?.sharing ?? {};
  return listSome(unique([...changed.map(({ environment }) => environment), ...environments, ...unwatched]));
}

function billedAddresses({ findings, addresses }: CaseView): string[] {
  const billed = findings.filter(({ cost }) => cost && cost.status !== 'unchanged').map(findingKey);
  return billed.length ? billed : addresses;
}

function pathFields(visit: Visit, view: CaseView, form: DecisionForm, offer: Offer): Content[] {
  const { path, adds, destroyCount, needsRollback, takesRef } = offer;
  const name = (key: string): string => pathFieldName(path, key);
  const before = view.approval?.path === path ? view.approval : undefined;
  const settings = Object.entries(before?.set ?? view.recommended.set ?? {}).map((pair) => pair.join('='));
  const sharers = path === 'update-code' ? sharersOf(view) : '';
  return [
    destroyCount > 0 &&
      callout(
        'bad',
        `This path destroys ${counted(destroyCount, 'resource')}, so a second approver has to confirm each destroy.`,
      ),
    adds &&
      consent(
        name('acceptCost'),
        'yes',
        html`I accept that it adds <strong>${adds}</strong><small>For ${listSome(billedAddresses(view))}</small>`,
        'chosen',
      ),
    needsRollback && field('How to roll back', form.text(name('rollback'), 'chosen'), needsRollback),
    sharers &&
      consent(
        name('forAll'),
        'yes',
        html`Change it for all: the fix also changes <strong>${sharers}</strong>`,
        'optional',
      ),
    path === 'adopt' &&
      field(
        'Into the environment',
        select(
          name('into'),
          'Into the environment',
          adoptingEnvironments(visit, view),
          form.was(name('into')) ?? before?.into,
        ),
      ),
    path === 'noise' &&
      field(
        'Last day of the rule',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'The default is in 90 days',
      ),
    path === 'managed-elsewhere' &&
      field(
        'Last day of the decision',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'The default is in 90 days',
      ),
    path === 'override' && [
      field('Parameters', form.text(name('set'), 'chosen', settings.join('\n')), 'One NAME=VALUE on each line'),
      field(
        'Last day of the override',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'The default is in 7 days',
      ),
    ],
    takesRef &&
      field(
        'Your own branch (optional)',
        form.line(name('ref'), 'optional', 'text', before?.ref),
        'driftwarden checks this branch instead of writing a fix',
      ),
  ].filter(Boolean);
}

const seenFields = (view: CaseView): Html[] => [
  hidden('digest', view.digest),
  hidden('terms', view.choices.terms),
  hidden('seen', packSeen(view)),
];
const formKey = (view: CaseView): string =>
  [view.digest, view.choices.terms, view.choices.needsCaller, sharersOf(view)].join(' ');

/** No path is preselected. The recommended path is marked, but the approver still has to pick it. */
export function approvalForm(visit: Visit, view: CaseView, form: DecisionForm): Html {
  const { choices, recommended, approval } = view;
  const choice = (offer: Offer): Html => {
    const { path, meaning, destroyCount } = offer;
    const options = pathFields(visit, view, form, offer);
    return html`<div class="path">
      <label>
        <input type="radio" name="path" value="${path}" required ${form.was('path') === path && 'checked'} />
        <span
          ><strong>${path}</strong> ${path === recommended.path && tag('recommended', 'info')}
          ${path === 'update-code' && patchTag(view.draft)}
          ${destroyCount > 0 && tag(`destroys ${destroyCount}`, 'bad')} <small>${capital(meaning)}</small></span
        >
      </label>
      ${options.length > 0 && html`<div class="options">${options}</div>`}
    </div>`;
  };
  const caller = form.line('caller', 'required', 'text', approval?.caller);
  return form.render(
    [
      seenFields(view),
      html`<fieldset>
        <legend class="unseen">Path</legend>
        ${choices.offers.map(choice)}
      </fieldset>`,
      choices.needsCaller &&
        field('Who made the change', caller, 'The audit log names nobody. Say in the reason how you know'),
      field('Reason', form.text('reason')),
    ],
    'Approve',
    { kind: 'primary', key: formKey(view) },
  );
}

export function secondApprovalForm(view: CaseView, form: DecisionForm, path: Path, toConfirm: Destroys): Html {
  const { destroys, destroyCount, untrackedCount, uncheckedCount } = toConfirm;
  const findings = path === 'apply-code' || view.merged ? view.toBeDestroyed : (view.fix?.proof?.findings ?? []);
  const destroyed = findings.filter((finding) => destroys.includes(findingKey(finding)));
  const untracked = unique(destroyed.flatMap((finding) => finding.untracked?.map(shortName) ?? []));
  const unchecked = destroyed.filter((finding) => finding.untracked === null).map(findingKey);
  return form.render(
    [
      seenFields(view),
      hidden('path', path),
      html`<fieldset>
        <legend>I allow ${path} to destroy</legend>
        ${destroys.map((address) => consent('allowDestroy', packAddress(address), html`<code>${address}</code>`))}
        ${untrackedCount > 0 && consent('acceptUntracked', untrackedCount, html`<strong>${counted(untrackedCount, 'untracked resource')}</strong> that would also be deleted, or would block the destroy<small>${untracked.length ? listSome(untracked, untrackedCount) : `Inside ${listSome(destroys)}`}</small>`)}
        ${uncheckedCount > 0 && consent('acceptUnchecked', 'yes', html`Anything inside <strong>${listSome(unchecked.length ? unchecked : destroys)}</strong>, whose contents were not checked`)}
      </fieldset>`,
      field('Reason', form.text('reason')),
    ],
    `Approve ${counted(destroyCount, 'destroy')}`,
    { kind: 'danger', key: formKey(view) },
  );
}

export function rejectionForm(view: CaseView, form: DecisionForm, button: string): Html {
  return form.render([seenFields(view), field('Why', form.text('reason'))], button, { key: formKey(view) });
}
