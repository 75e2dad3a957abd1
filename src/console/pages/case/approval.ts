import type { Path } from '../../../domain/cases/case.js';
import type { Destroys } from '../../../domain/fixes/fix.js';
import type { Offer } from '../../../operator/choices.js';
import type { CaseView } from '../../../operator/case-view.js';
import { fieldOf, packAddress } from '../../forms.js';
import { callout, tag } from '../../parts/basics.js';
import { consent, field, hidden, select, type DecisionForm } from '../../parts/controls.js';
import { html, type Content, type Html } from '../../parts/html.js';
import { capital, counted } from '../../parts/words.js';
import type { Visit } from '../../visit.js';

function heirs(visit: Visit, { environment }: CaseView): [string, string][] {
  const others = [...visit.snapshot.config.environments.keys()].filter(
    (name) => name !== environment && visit.roleIn(name) === 'approver',
  );
  return [['', 'This one'], ...others.map((name): [string, string] => [name, name])];
}

function optionsOf(visit: Visit, view: CaseView, form: DecisionForm, offer: Offer): Content[] {
  const { path, adds, destroyCount, needsRollback, takesRef } = offer;
  const name = (key: string): string => fieldOf(path, key);
  const before = view.approval?.path === path ? view.approval : undefined;
  const settings = Object.entries(before?.set ?? view.recommended.set ?? {}).map((pair) => pair.join('='));
  return [
    destroyCount > 0 &&
      callout('bad', `It destroys ${counted(destroyCount, 'resource')}, so a second approver has to name each.`),
    adds && consent(name('acceptCost'), 'yes', html`I accept that it adds <strong>${adds}</strong>`, 'chosen'),
    needsRollback && field('The way back', form.text(name('rollback'), 'chosen'), needsRollback),
    path === 'adopt' &&
      field(
        'Into the environment',
        select(name('into'), 'Into the environment', heirs(visit, view), form.was(name('into')) ?? before?.into),
      ),
    path === 'noise' &&
      field(
        'Last day of the rule',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'In 90 days, unless you give one',
      ),
    path === 'managed-elsewhere' &&
      field(
        'Last day of the decision',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'In 90 days, unless you give one',
      ),
    path === 'override' && [
      field('Parameters', form.text(name('set'), 'chosen', settings.join('\n')), 'One NAME=VALUE on each line'),
      field(
        'Last day of the override',
        form.line(name('expires'), 'optional', 'date', before?.expires),
        'In 7 days, unless you give one',
      ),
    ],
    takesRef &&
      field(
        'Your own branch (optional)',
        form.line(name('ref'), 'optional', 'text', before?.ref),
        'It is checked in place of a fix that driftwarden writes',
      ),
  ].filter(Boolean);
}

const seen = ({ digest, choices }: CaseView): Html[] => [hidden('digest', digest), hidden('terms', choices.terms)];
const keyOf = ({ digest, choices }: CaseView): string => `${digest} ${choices.terms} ${String(choices.needsCaller)}`;

/** No path is chosen beforehand: one that is recommended is marked, and the approver still has to pick it. */
export function approvalForm(visit: Visit, view: CaseView, form: DecisionForm): Html {
  const { choices, recommended, approval } = view;
  const choice = (offer: Offer): Html => {
    const { path, meaning, destroyCount } = offer;
    const options = optionsOf(visit, view, form, offer);
    return html`<div class="path">
      <label>
        <input type="radio" name="path" value="${path}" required ${form.was('path') === path && 'checked'} />
        <span
          ><strong>${path}</strong> ${path === recommended.path && tag('recommended', 'info')}
          ${destroyCount > 0 && tag(`destroys ${destroyCount}`, 'bad')} <small>${capital(meaning)}</small></span
        >
      </label>
      ${options.length > 0 && html`<div class="options">${options}</div>`}
    </div>`;
  };
  const caller = form.line('caller', 'required', 'text', approval?.caller);
  return form.render(
    [
      seen(view),
      html`<fieldset>
        <legend class="unseen">Path</legend>
        ${choices.offers.map(choice)}
      </fieldset>`,
      choices.needsCaller &&
        field('Who made the change', caller, 'The audit log names nobody. Say in the reason how you know'),
      field('Reason', form.text('reason')),
    ],
    'Approve',
    { kind: 'primary', key: keyOf(view) },
  );
}

export function secondApprovalForm(view: CaseView, form: DecisionForm, path: Path, stakes: Destroys): Html {
  const { destroys, destroyCount, untrackedCount = 0, uncheckedCount = 0 } = stakes;
  return form.render(
    [
      seen(view),
      hidden('path', path),
      html`<fieldset>
        <legend>I allow ${path} to destroy</legend>
        ${destroys.map((address) => consent('allowDestroy', packAddress(address), html`<code>${address}</code>`))}
        ${untrackedCount > 0 && consent('acceptUntracked', untrackedCount, html`<strong>${counted(untrackedCount, 'untracked resource')}</strong> that would go too, or block it`)}
        ${uncheckedCount > 0 && consent('acceptUnchecked', 'yes', `Whatever else ${uncheckedCount} of them would take, which was not checked`)}
      </fieldset>`,
      field('Reason', form.text('reason')),
    ],
    `Approve ${counted(destroyCount, 'destroy')}`,
    { kind: 'danger', key: `second ${keyOf(view)}` },
  );
}

export function rejectionForm(view: CaseView, form: DecisionForm, button: string): Html {
  return form.render([seen(view), field('Why', form.text('reason'))], button, { key: keyOf(view) });
}
