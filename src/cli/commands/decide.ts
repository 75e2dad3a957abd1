import { resolveName } from '../../config/load.js';
import type { MessageName, Messages } from '../../domain/cases/messages.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { instant, parseDuration } from '../../domain/time.js';
import { caseJson } from '../../operator/case-view.js';
import { showPreparedCase, type Operations } from '../../operator/operations.js';
import { caseHeading, checkLines, nextStepLines } from '../../report/case.js';
import { findingsLines } from '../../report/finding.js';
import { statusLines } from '../../report/status.js';
import { operate } from '../connect.js';
import { isSharedAccount, parseSettings } from '../options.js';
import { print, writeLines, type CommonOptions } from '../output.js';
import { decideOnSelection, isSelecting, type SelectionOptions } from './inbox.js';

interface DecisionOptions extends CommonOptions {
  as?: string;
  wait?: boolean;
  reason: string;
}

type Details<Name extends MessageName> = Omit<Messages[Name], 'actor'>;

/**
 * Sends one decision, then prints the state of its case. A decision about the environment prints the environment's
 * status.
 */
function decide<Name extends MessageName>(
  name: Name,
  typed: string,
  options: DecisionOptions,
  buildDetails: (operations: Operations, environment: string) => Details<Name> | Promise<Details<Name>>,
): Promise<void> {
  return operate(options, async (operations) => {
    const environment = await operations.environmentName(typed);
    const actor = await operations.actor(options.as);
    const details = await buildDetails(operations, environment);
    const reply = await operations.send(environment, name, { ...details, actor } as Messages[Name]);
    if (!reply.accepted) throw new UserError(`Refused: ${reply.reason}.`);
    const failedToShow = (error: unknown): never => {
      throw new UserError(`Recorded: ${name}. Do not send it again. The result cannot be shown: ${messageOf(error)}`);
    };
    if ('case' in details && typeof details.case === 'string') {
      const view = await (
        options.wait
          ? showPreparedCase(operations, environment, details.case)
          : operations.showCase(environment, details.case)
      ).catch(failedToShow);
      print(
        options,
        view,
        (shown, paint, now) => [
          reply.isUnchanged
            ? `${shown.owner} already owns this case, so nothing has changed.`
            : paint('green', `Recorded: ${name}.`),
          ...caseHeading(shown, paint, now),
          ...(options.wait ? checkLines(shown, paint) : []),
          ...nextStepLines(shown, paint),
        ],
        caseJson,
      );
    } else {
      print(options, await operations.status(environment).catch(failedToShow), statusLines);
    }
  });
}

/** Keeps a huge duration within what a date can hold. The workflow enforces the real limit. */
const FURTHEST = Date.parse('9999-01-01');

function timeAfter(text: string): string | undefined {
  const duration = parseDuration(text);
  return duration === undefined ? undefined : instant(Math.min(Date.now() + duration, FURTHEST));
}

/** The environment and the case that the arguments name. Undefined if the options select several cases instead. */
function namedCase(
  typed: string | undefined,
  id: string | undefined,
  options: SelectionOptions,
): [environment: string, id: string] | undefined {
  if (isSelecting(options)) {
    if (typed === undefined) return undefined;
    throw new UserError(
      'Give either an environment and a case, or a selection. To select in one environment, use --env.',
    );
  }
  if (typed !== undefined && id !== undefined) return [typed, id];
  throw new UserError('Give an environment and a case, or select several cases. Add --help for usage.');
}

/** Refuses the options that only one case can take. */
function requireNone(options: object, names: string[]): void {
  const given = names.find((name) => name in options);
  if (given === undefined) return;
  const flag = given.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  throw new UserError(`--${flag} is for one case, so it cannot go with a selection.`);
}

const FOR_ONE_APPROVAL = ['digest', 'ref', 'into', 'set', 'wait', 'allowDestroy', 'acceptUntracked', 'acceptUnchecked'];

type ApproveOptions = DecisionOptions &
  SelectionOptions &
  Omit<Details<'approve'>, 'case' | 'digest' | 'set'> & { digest?: string; set?: string[] };

export function approveCommand(
  givenEnvironment: string | undefined,
  givenId: string | undefined,
  options: ApproveOptions,
): Promise<void> {
  const { path, reason, caller, allowDestroy, acceptUntracked, acceptUnchecked, acceptCost } = options;
  const { ref, forAll, expires, rollback } = options;
  const named = namedCase(givenEnvironment, givenId, options);
  if (!named) {
    requireNone(options, FOR_ONE_APPROVAL);
    return decideOnSelection('approve', options, { path, reason, caller, rollback, expires, forAll: options.forAll });
  }
  const [typed, id] = named;
  if (Number.isNaN(acceptUntracked)) throw new UserError('--accept-untracked takes the number that "show" gives.');
  return decide('approve', typed, options, async (operations, environment) => {
    const second = allowDestroy && (await operations.actor(options.as));
    if (second && isSharedAccount(second, options))
      throw new UserError(
        `A destroy takes two people, and "${second}" is this machine's account, which does not say who you are. Add --as with your own name.`,
      );
    const into = options.into && resolveName(options.into, (await operations.configured()).names);
    const consent = { allowDestroy, acceptUntracked, acceptUnchecked, acceptCost };
    const set = options.set && (await operations.overrideValues(environment, parseSettings(options)));
    const approval = { case: id, path, reason, caller, ref, into, forAll, expires, set, rollback, ...consent };
    if (options.digest !== undefined) return { ...approval, digest: options.digest };
    const view = await operations.showCase(environment, id);
    writeLines(options.json ? process.stderr : process.stdout, view, ({ digest, findings }, paint) => [
      paint('bold', `These are the findings with digest ${digest}:`),
      ...findingsLines(findings, paint),
      '',
    ]);
    return { ...approval, digest: view.digest || 'none' };
  });
}

export function rejectCommand(
  givenEnvironment: string | undefined,
  givenId: string | undefined,
  options: DecisionOptions & SelectionOptions & { digest?: string },
): Promise<void> {
  const named = namedCase(givenEnvironment, givenId, options);
  if (!named) {
    requireNone(options, ['digest']);
    return decideOnSelection('reject', options, { reason: options.reason });
  }
  const [typed, id] = named;
  // The digest does not default to the current digest, because that would vouch for findings that nobody has looked at.
  return decide('reject', typed, options, () => ({ case: id, digest: options.digest, reason: options.reason }));
}

export function assignCommand(
  givenEnvironment: string | undefined,
  givenId: string | undefined,
  givenOwner: string | undefined,
  options: DecisionOptions & SelectionOptions & { to?: string },
): Promise<void> {
  const named = namedCase(givenEnvironment, givenId, options);
  const owner = givenOwner ?? options.to;
  if (owner === undefined || (givenOwner !== undefined && options.to !== undefined))
    throw new UserError('Give the new owner once: after the case, or with --to.');
  if (!named) return decideOnSelection('assign', options, { owner, reason: options.reason });
  const [typed, id] = named;
  return decide('assign', typed, options, () => ({ case: id, owner, reason: options.reason }));
}

export function noteCommand(
  typed: string,
  id: string,
  text: string,
  options: DecisionOptions & { holdUntil?: string },
): Promise<void> {
  const { holdUntil } = options;
  return decide('note', typed, options, () => ({
    case: id,
    text,
    holdUntil: holdUntil && (timeAfter(holdUntil) ?? holdUntil.toUpperCase()),
  }));
}

export function acceptCommand(typed: string, options: DecisionOptions): Promise<void> {
  return decide('accept', typed, options, () => ({ reason: options.reason }));
}

export function pauseCommand(typed: string, options: DecisionOptions & { for: string }): Promise<void> {
  const until = timeAfter(options.for);
  if (until === undefined) throw new UserError('--for takes a duration with a unit, such as 30m, 2h or 1d.');
  return decide('pause', typed, options, () => ({ until, reason: options.reason }));
}

export function resumeCommand(typed: string, options: DecisionOptions): Promise<void> {
  return decide('resume', typed, options, () => ({}));
}
