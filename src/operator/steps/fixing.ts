import { firstApprovalOptions } from '../../domain/cases/approval.js';
import { PLACEHOLDERS } from '../../domain/cases/messages.js';
import { effectOf } from '../../domain/cases/paths.js';
import { describeObstacle, reachesOthers } from '../../domain/fixes/draft.js';
import type { Elsewhere } from '../../domain/fixes/elsewhere.js';
import type { Fix } from '../../domain/fixes/fix.js';
import { grantSteps } from '../../domain/fixes/grant.js';
import { caseTrailer } from '../../domain/fixes/naming.js';
import { listSome, shellCommand } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { DEFAULT_ENGINE, engineNamed } from '../../modules/engines/index.js';
import { approving, pathToOffer } from './approving.js';
import { external, step, verifyInClone, type NextStep, type StepCommand, type StepContext } from './step.js';

const checkAgain = ({ command, state }: StepContext): StepCommand => command('check', state.environment, '--wait');

/** If driftwarden has not pushed the fix, these commands let a person commit it from the patch. */
function patchCommands({ driftCase, state, commandInClone }: StepContext, fix: Fix): StepCommand[] {
  if (!fix.isOwn || fix.patch === null || driftCase.publication?.pushed) return [];
  // Git takes the first line of a commit message as its subject.
  const [subject = ''] = fix.message.split('\n', 1);
  const trailers = (fix.cases ?? [driftCase.id]).map((id) => caseTrailer(state.environment, id));
  const apply = shellCommand('git', 'apply', '--index', ...(fix.isBare ? ['--unidiff-zero'] : []));
  return external([
    shellCommand('git', 'switch', '--detach', fix.base),
    `${commandInClone('show', state.environment, driftCase.id, '--patch', '--wait')} | ${apply}`,
    shellCommand('git', 'commit', '-m', subject, ...trailers.flatMap((trailer) => ['-m', trailer])),
    // The branch is created last. This clone may be the watched repository, where an empty branch would be checked as
    // the fix.
    shellCommand('git', 'switch', '--create', fix.branch),
    shellCommand('git', 'push', 'origin', fix.branch),
  ]);
}

function describeMerge(context: StepContext, fix: Fix): string {
  const { pull } = context.driftCase.publication ?? {};
  if (pull?.state === 'closed') return `Somebody closed ${pull.url}. Reopen and merge it, or reject this case.`;
  if (pull) return `Review and merge ${pull.url}.`;
  const first = patchCommands(context, fix).length ? 'Make the commit in your own clone, then review' : 'Review';
  return `${first} and merge ${fix.branch} into ${fix.defaultBranch}.`;
}

export function mergeStep(context: StepContext, fix: Fix): NextStep {
  const effect = effectOf(context.driftCase.approval);
  const { afterMerge } = engineNamed(context.environment?.engine ?? DEFAULT_ENGINE.id).runbook;
  const others = fix.cases?.filter((id) => id !== context.driftCase.id) ?? [];
  const shared = others.length ? ` That one merge is also the fix of ${listSome(others)}.` : '';
  return step(`${describeMerge(context, fix)}${shared} ${(effect && afterMerge[effect]) ?? ''}`, {
    details: [...fix.notes, ...fix.obstacles.map((obstacle) => `left out: ${describeObstacle(obstacle)}`)],
    commands: patchCommands(context, fix),
  });
}

export function stateCommandStep(context: StepContext, fix: Fix): NextStep {
  const record = fix.patch === null ? '' : ` Then record the decision: ${describeMerge(context, fix)}`;
  return step(
    `This engine version has no "removed" block. Remove the resources from the state yourself, before any apply.${record}`,
    {
      details: fix.notes,
      commands: [...external(fix.commands), ...patchCommands(context, fix), verifyInClone(context)],
    },
  );
}

/** The step for a fix that was refused, or that driftwarden could not write without guessing. */
export function branchStep(context: StepContext, fix: Fix | null): NextStep {
  const { driftCase, recommended } = context;
  const path = pathToOffer(driftCase, recommended);
  const { ref, into, forAll, expires } = driftCase.approval ?? {};
  const details = [
    ...(fix?.checks ?? []).flatMap(({ reason }) => reason ?? []),
    ...(fix?.obstacles ?? []).map(describeObstacle),
  ];
  const reached = (result: Elsewhere['result']): string =>
    listSome((fix?.elsewhere ?? []).filter((other) => other.result === result).map(({ environment }) => environment));
  const mayBeForAll = path === 'update-code' && !forAll && (reached('changed') !== '' || reachesOthers(fix?.sharing));
  if (reached('changed'))
    details.push(
      forAll
        ? `Even for all, a fix must not destroy anything in ${reached('changed')}, or change what no plan there shows.`
        : `The fix must not change ${reached('changed')}. Move the value into a variable or a parameter, and set it for this environment only.`,
    );
  else if (reached('unplanned'))
    return step(`Do not merge the fix yet. Once ${reached('unplanned')} can be planned, check again.`, {
      details,
      commands: [checkAgain(context)],
    });
  if (mayBeForAll)
    details.push('If the others should take the value too, approve again and choose to change it for all.');
  const own = ref ?? (fix?.isOwn === false ? fix.branch : undefined);
  if (own) return step(`Do not merge the fix. Correct ${own} and push; the checks then run again.`, { details });
  const approval = approving(context, path, {
    ...firstApprovalOptions(driftCase, path),
    into,
    forAll,
    expires,
    ref: PLACEHOLDERS.ref,
  });
  const retry = driftCase.fix?.outcome === 'failed' ? [checkAgain(context)] : [];
  const lead = retry.length ? 'If the error was temporary, check again. Otherwise make' : 'Make';
  return step(
    `${lead} the change on a branch of your own, push it, and approve again with that branch, so that driftwarden checks it.`,
    {
      ...approval,
      details,
      commands: [...retry, ...external(fix?.commands ?? []), ...approval.commands],
    },
  );
}

export function preparingStep(context: StepContext): NextStep {
  if (context.state.lastCheck?.verdict !== 'unknown')
    return step('The fix is being written and planned. There is nothing to do yet.', {
      commands: [context.command('show', context.state.environment, context.driftCase.id, '--wait')],
    });
  return step('The last check failed. The fix will be planned once a check gives a verdict again.', {
    commands: [checkAgain(context)],
  });
}

export function grantStep(context: StepContext): NextStep {
  const { driftCase, state } = context;
  const denied = driftCase.fix?.denied ?? state.lastCheck?.error?.denied;
  const { summary = '', commands = [] } = denied ? grantSteps(denied, CLOUD_RULES) : {};
  return step(`${summary} Then check again.`, { commands: [...external(commands), checkAgain(context)] });
}
