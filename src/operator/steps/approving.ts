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
import { isObject } from '../../domain/json.js';
import { listSome, plural } from '../../domain/text.js';
import type { Recommendation } from '../../domain/triage/recommend.js';
import { settingText } from '../../domain/parameters/overrides.js';
import { step, type NextStep, type StepContext } from './step.js';

export const MEANINGS: Record<Path, string> = {
  'update-code': 'the code takes the live values',
  'revert-live': 'you undo the live change',
  'apply-code': 'an apply makes the estate as the code says',
  import: 'this state takes it, unchanged',
  adopt: 'their code comes back, or another environment takes them',
  disown: 'this state forgets them, and they stay live',
  noise: 'a rule mutes these attributes until it expires',
  'managed-elsewhere': 'something that is not watched manages it, so it is no finding until that expires',
  override: 'checks use another value of a parameter while the real fix is on its way',
};

export function pathToOffer(driftCase: Case, { path }: Recommendation): Path {
  return (
    driftCase.approval?.path ??
    path ??
    (driftCase.kind === 'code' ? 'apply-code' : driftCase.kind === 'live' ? 'revert-live' : 'import')
  );
}

function flagsOf(options: ApprovalOptions): string[] {
  return Object.entries(options).flatMap(([name, value]: [string, unknown]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (value === undefined || typeof value === 'boolean') return value ? [flag] : [];
    if (isObject(value))
      return Object.entries(value).flatMap(([key, text]) => [flag, settingText({ name: key, value: text })]);
    return [value as string | number | string[]].flat().flatMap((item) => [flag, String(item)]);
  });
}

/** One approval, as a command and as a signal, or else the page on which to give it. */
export function approving(
  { driftCase, state, command, approvalConsole }: StepContext,
  path: Path,
  options: ApprovalOptions,
): Pick<NextStep, 'commands' | 'signal' | 'approveAt'> {
  if (approvalConsole)
    return { commands: [], signal: null, approveAt: approvalConsole + caseUrl(state.environment, driftCase.id) };
  const { actor, reason } = PLACEHOLDERS;
  const words = ['--path', path, '--digest', driftCase.digest, ...flagsOf(options), '--reason', reason];
  return {
    commands: [command('approve', state.environment, driftCase.id, ...words)],
    signal: {
      name: 'approve',
      payload: { case: driftCase.id, path, digest: driftCase.digest, actor, reason, ...options },
    },
    approveAt: null,
  };
}

export function approvalStep(context: StepContext): NextStep {
  const { driftCase, recommended } = context;
  const path = pathToOffer(driftCase, recommended);
  const describe = (other: Path): string => {
    const { spends } = ruleOf(other);
    const added = spends && driftCase.spend?.[spends];
    const destroys = other === 'apply-code' && driftCase.destroyCount;
    return [
      `${other}: ${MEANINGS[other]}${other === 'adopt' ? ' (name it with --into)' : ''}`,
      ...(destroys ? [`it destroys ${plural(destroys, 'resource')}, which takes a second approver`] : []),
      ...(added ? [`it adds ${added}`] : []),
    ].join('; ');
  };
  return step('Approve one path, or reject it.', {
    details: offeredPaths(driftCase).map(describe),
    ...approving(context, path, { ...firstApprovalOptions(driftCase, path), set: recommended.set }),
  });
}

export function secondApprovalStep(context: StepContext): NextStep {
  const { driftCase, recommended } = context;
  const path = pathToOffer(driftCase, recommended);
  const { destroys, destroyCount, untrackedCount = 0, uncheckedCount = 0 } = destroysOf(driftCase, path);
  const details = [
    `it destroys ${listSome(destroys, destroyCount, destroys.length)}`,
    ...(untrackedCount ? [`that takes, or is blocked by, ${plural(untrackedCount, 'untracked resource')}`] : []),
    ...(uncheckedCount ? [`for ${uncheckedCount} of them, what else goes was not checked`] : []),
  ];
  const first = driftCase.approval ? deciderText(driftCase.approval) : '';
  if (driftCase.approval && isProgram(driftCase.approval)) {
    const { ref, into, expires } = driftCase.approval;
    return step(
      `A destroy takes two people, and ${first} is neither. One approves ${path}; another then names each destroy.`,
      {
        details,
        ...approving(context, path, { ...firstApprovalOptions(driftCase, path), ref, into, expires }),
      },
    );
  }
  return step(`Somebody other than ${first} has to name each destroy, or reject the case.`, {
    details,
    ...approving(context, path, secondApprovalOptions(driftCase, path)),
  });
}
