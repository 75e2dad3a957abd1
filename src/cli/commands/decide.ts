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
import { parseSettings } from '../options.js';
import { print, writeLines, type CommonOptions } from '../output.js';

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
          paint('green', `Recorded: ${name}.`),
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

type ApproveOptions = DecisionOptions &
  Omit<Details<'approve'>, 'case' | 'digest' | 'set'> & { digest?: string; set?: string[] };

export function approveCommand(typed: string, id: string, options: ApproveOptions): Promise<void> {
  const { path, reason, caller, allowDestroy, acceptUntracked, acceptUnchecked, acceptCost } = options;
  const { ref, expires, rollback } = options;
  if (Number.isNaN(acceptUntracked)) throw new UserError('--accept-untracked takes the number that "show" gives.');
  return decide('approve', typed, options, async (operations, environment) => {
    const into = options.into && resolveName(options.into, (await operations.configured()).names);
    const consent = { allowDestroy, acceptUntracked, acceptUnchecked, acceptCost };
    const set = options.set && (await operations.overrideValues(environment, parseSettings(options)));
    const approval = { case: id, path, reason, caller, ref, into, expires, set, rollback, ...consent };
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
  typed: string,
  id: string,
  options: DecisionOptions & { digest?: string },
): Promise<void> {
  // The digest does not default to the current digest, because that would vouch for findings that nobody has looked at.
  return decide('reject', typed, options, () => ({ case: id, digest: options.digest, reason: options.reason }));
}

export function assignCommand(typed: string, id: string, owner: string, options: DecisionOptions): Promise<void> {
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
