import { firstApprovalOptions } from '../../domain/cases/approval.js';
import { deciderText } from '../../domain/cases/deciders.js';
import { PLACEHOLDERS } from '../../domain/cases/messages.js';
import { applyBlockers, carriedByApply, mayBeApplied } from '../../domain/cases/paths.js';
import { overrideText } from '../../domain/findings/parameters.js';
import { remedyFor } from '../../domain/findings/remedies.js';
import { listSome, plural } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { engineNamed } from '../../modules/engines/index.js';
import { approvalStep, approving, secondApprovalStep } from './approving.js';
import { branchStep, grantStep, mergeStep, preparingStep, stateCommandStep } from './fixing.js';
import { revertStep } from './reverting.js';
import { external, step, type NextStep, type StepCommand, type StepContext } from './step.js';

function applyCommands({ environment, parameters }: StepContext): StepCommand[] {
  return external(environment ? engineNamed(environment.engine).runbook.apply({ environment, parameters }) : []);
}

function overriddenStep(context: StepContext, verify: StepCommand): NextStep {
  const { driftCase, state } = context;
  const own = state.overrides.filter((override) => override.case === driftCase.id);
  const { commands, approveAt } = approving(context, 'update-code', {
    ...firstApprovalOptions(driftCase, 'update-code'),
    ref: PLACEHOLDERS.ref,
  });
  return step(
    "Merge or deploy the real fix, then verify. The override ends with the case. To have the fix's branch checked first, approve update-code with that branch.",
    {
      details: own.map(overrideText),
      commands: [verify, ...commands],
      approveAt,
    },
  );
}

function carriedLines({ state }: StepContext): string[] {
  const cases = carriedByApply(state.cases).map((driftCase) => {
    const { id, title, approval, owner, destroys, destroyCount } = driftCase;
    const decision = approval
      ? `${approval.path}, approved by ${deciderText(approval)}`
      : `not approved; waiting on ${owner}`;
    const uncovered = approval && !mayBeApplied(driftCase) ? ', which does not cover an apply yet' : '';
    return `${id} (${decision}${uncovered}): ${title}${destroyCount ? `. DESTROYS ${listSome(destroys, destroyCount)}` : ''}`;
  });
  return [
    ...cases,
    ...(state.grace ? [`${plural(state.grace.count, 'merged change')} too recent to have a case yet`] : []),
  ];
}

function failingStep({ state, command, isThroughConsole }: StepContext): NextStep {
  const { text, isInSetUp } = remedyFor(state.lastCheck?.error ?? { kind: 'worker' }, CLOUD_RULES);
  const doctor = isInSetUp && !isThroughConsole ? [command('doctor', state.environment, '--plan')] : [];
  return step(text, { commands: [...doctor, command('check', state.environment, '--wait')] });
}

export function nextStep(context: StepContext): NextStep {
  const { driftCase, phase, findings, fix, state, environment, command } = context;
  const verify = command('verify', state.environment, '--wait');
  if (driftCase.ending) return step(`This case has ended, and needs no more work: ${driftCase.ending.why}.`);
  switch (phase) {
    case 'awaiting-approval':
      return approvalStep(context);
    case 'awaiting-second-approval':
      return driftCase.approval?.second
        ? step('Its second approval is in. The other cases that share its fix each need theirs too.')
        : secondApprovalStep(context);
    case 'preparing':
      if (driftCase.approval?.path === 'managed-elsewhere')
        return step('The next check records the decision, and ends the case.', { commands: [verify] });
      return preparingStep(context);
    case 'awaiting-grant':
      return grantStep(context);
    case 'refused':
    case 'awaiting-branch':
      return branchStep(context, fix);
    case 'awaiting-merge':
    case 'awaiting-state-rm':
      if (!fix) return preparingStep(context);
      return (phase === 'awaiting-merge' ? mergeStep : stateCommandStep)(context, fix);
    case 'awaiting-revert':
      return revertStep(context, carriedLines(context));
    case 'overridden':
      return overriddenStep(context, verify);
    case 'out-of-sight':
      return step(
        'The drift is not known to be fixed: the check no longer compares the resource. Make it comparable again, or explain in a note why that is not possible.',
        {
          details: [driftCase.question?.text ?? ''],
          commands: [
            command('check', state.environment, '--wait'),
            command('note', state.environment, driftCase.id, PLACEHOLDERS.reason),
          ],
        },
      );
    case 'awaiting-apply':
      return step('Run your usual apply of the default branch, from a fresh plan, then verify. The apply includes:', {
        details: carriedLines(context),
        commands: [...applyCommands(context), verify],
      });
    case 'blocked': {
      const commands = external(
        environment ? engineNamed(environment.engine).runbook.planOnly(environment, findings) : [],
      );
      const alone = commands.length
        ? ' To apply this case alone, make this plan in your own clone, and apply it only if it contains nothing else.'
        : '';
      const waits = `Do not apply yet: an apply would also carry out ${plural(applyBlockers(state.cases).length, 'case')} that nobody has approved for an apply.`;
      return step(waits + alone, { details: carriedLines(context), commands });
    }
    case 'failing':
      return failingStep(context);
    default:
      return step(
        phase === 'overtaken'
          ? 'Something that needed an approval was done without one. Find out whether anything of value was lost, and record that in a note.'
          : driftCase.question?.kind === 'unproven'
            ? 'Nothing shows yet what happened to the resource. A later check or the audit log may show it. If not, look for yourself, and record what you find in a note.'
            : 'The drift has gone, but a clean plan does not explain why. Record what happened in a note.',
        {
          commands: [command('note', state.environment, driftCase.id, PLACEHOLDERS.reason)],
          signal: {
            name: 'note',
            payload: { case: driftCase.id, text: PLACEHOLDERS.reason, actor: PLACEHOLDERS.actor },
          },
        },
      );
  }
}
