import type { Recommendation } from '../../domain/advice/situation.js';
import {
  firstApprovalOptions,
  offeredPaths,
  secondApprovalOptions,
  type ApprovalOptions,
} from '../../domain/cases/approval.js';
import type { Case, Path } from '../../domain/cases/case.js';
import { deciderText, isProgram } from '../../domain/cases/deciders.js';
import { destroysOf } from '../../domain/cases/destroys.js';
import { PLACEHOLDERS } from '../../domain/cases/messages.js';
import { ruleOf } from '../../domain/cases/paths.js';
import { caseUrl } from '../../domain/console-paths.js';
import { settingText } from '../../domain/findings/parameters.js';
import { outlookText } from '../../domain/fixes/case-draft.js';
import { isObject } from '../../domain/json.js';
import { listSome, plural } from '../../domain/text.js';
import { step, type NextStep, type StepContext } from './step.js';

/** What each path is for, what the person then has to do, and whether that is an apply. */
export const PATH_DESCRIPTIONS: Record<Path, string> = {
  'update-code': 'change the code to match the live values. You merge a patch, and run no apply',
  'revert-live':
    'undo the live change. You do that by hand, or with the commands that you are given, which may include an apply',
  'apply-code': 'make the live resources match the code. You run your usual apply',
  import: 'bring the resource under this code, unchanged. You merge a patch, then run an apply (a template needs none)',
  adopt:
    'keep the resources. You merge a patch that restores their code, and run no apply. A move to another environment takes a merge and an apply in each',
  disown: 'stop managing the resources, without destroying them. You merge a patch, then run an apply',
  noise: 'stop reporting these attributes until a set date. You merge a patch that adds the rule, and run no apply',
  'managed-elsewhere':
    'record that something else manages this, and stop reporting it until a set date. You merge nothing, and run no apply',
  override:
    'check with a temporary parameter value. You run no apply now, and merge or deploy the real fix before the value expires',
};

export function pathToOffer(driftCase: Case, { path }: Recommendation): Path {
  return (
    driftCase.approval?.path ??
    path ??
    (driftCase.kind === 'code' ? 'apply-code' : driftCase.kind === 'live' ? 'revert-live' : 'import')
  );
}

function toFlags(options: ApprovalOptions): string[] {
  return Object.entries(options).flatMap(([name, value]: [string, unknown]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (value === undefined || typeof value === 'boolean') return value ? [flag] : [];
    if (isObject(value))
      return Object.entries(value).flatMap(([key, text]) => [flag, settingText({ name: key, value: text })]);
    return [value as string | number | string[]].flat().flatMap((item) => [flag, String(item)]);
  });
}

/** An approval as a command and as a signal. Where approvers have to sign in, it gives the console's page, and a command only if that goes through the console. */
export function approving(
  { driftCase, state, command, approvalConsole, isThroughConsole }: StepContext,
  path: Path,
  options: ApprovalOptions,
): Pick<NextStep, 'commands' | 'signal' | 'approveAt'> {
  const { actor, reason } = PLACEHOLDERS;
  const words = ['--path', path, '--digest', driftCase.digest, ...toFlags(options), '--reason', reason];
  const commands = [command('approve', state.environment, driftCase.id, ...words)];
  if (approvalConsole) {
    const approveAt = approvalConsole + caseUrl(state.environment, driftCase.id);
    return { commands: isThroughConsole ? commands : [], signal: null, approveAt };
  }
  return {
    commands,
    signal: {
      name: 'approve',
      payload: { case: driftCase.id, path, digest: driftCase.digest, actor, reason, ...options },
    },
    approveAt: null,
  };
}

export function approvalStep(context: StepContext): NextStep {
  const { driftCase, recommended, draft } = context;
  const path = pathToOffer(driftCase, recommended);
  const describe = (other: Path): string => {
    const { spends } = ruleOf(other);
    const added = spends && driftCase.spend?.[spends];
    const destroys = other === 'apply-code' && driftCase.destroyCount;
    return [
      `${other}: ${PATH_DESCRIPTIONS[other]}${other === 'adopt' ? ' (name it with "into")' : ''}`,
      ...(other === 'update-code' ? [outlookText(draft)] : []),
      ...(destroys ? [`it destroys ${plural(destroys, 'resource')}, which needs a second approver`] : []),
      ...(added ? [`it adds ${added}`] : []),
    ].join('; ');
  };
  return step('Approve one path, which is a way to fix this case, or reject the case.', {
    details: offeredPaths(driftCase).map(describe),
    ...approving(context, path, { ...firstApprovalOptions(driftCase, path), set: recommended.set }),
  });
}

export function secondApprovalStep(context: StepContext): NextStep {
  const { driftCase, recommended } = context;
  const path = pathToOffer(driftCase, recommended);
  const { destroys, destroyCount, untrackedCount, uncheckedCount } = destroysOf(driftCase, path);
  const details = [
    `the apply destroys ${listSome(destroys, destroyCount, destroys.length)}`,
    ...(untrackedCount ? [`that also deletes, or is blocked by, ${plural(untrackedCount, 'untracked resource')}`] : []),
    ...(uncheckedCount ? [`the contents of ${uncheckedCount} of them were not checked`] : []),
  ];
  const first = driftCase.approval ? deciderText(driftCase.approval) : '';
  if (driftCase.approval && isProgram(driftCase.approval)) {
    const { ref, into, forAll, expires } = driftCase.approval;
    return step(
      `A destroy needs two people, and ${first} does not count. One person approves ${path}, and another then names each resource to destroy.`,
      {
        details,
        ...approving(context, path, { ...firstApprovalOptions(driftCase, path), ref, into, forAll, expires }),
      },
    );
  }
  return step(`Somebody other than ${first} has to name each resource to destroy, or reject the case.`, {
    details,
    ...approving(context, path, secondApprovalOptions(driftCase, path)),
  });
}
