import { ApplicationFailure, Context } from '@temporalio/activity';
import { denialIn } from '../../modules/denials.js';
import type { Environment } from '../../config/schema.js';
import { CheckFailure, messageOf } from '../../domain/errors.js';
import type { CheckError } from '../../domain/report.js';
import type { Redactor } from '../../domain/secrets/redactor.js';
import { cutText, plural } from '../../domain/text.js';
import { formatDuration } from '../../domain/time.js';
import type { ActivityProgress } from '../heartbeat.js';

const MOST_TRANSIENT_ATTEMPTS = 3;
const MOST_DIAGNOSTICS = 20;
export const LONGEST_SUMMARY = 400;
const LONGEST_DETAIL = 4000;

/** What to report of a fault. It redacts before it cuts, since half a secret would no longer be recognised. */
export function describeFault(error: unknown, redactor: Redactor): CheckError {
  const failure =
    error instanceof CheckFailure ? error : new CheckFailure('worker', `The check broke: ${messageOf(error)}`);
  const { diagnostics = [], lock } = failure.details;
  const message = cutText(redactor.text(failure.message), LONGEST_DETAIL);
  const shown = diagnostics.slice(0, MOST_DIAGNOSTICS).map(({ summary, detail, address, location }) => ({
    summary: cutText(redactor.text(summary), LONGEST_DETAIL),
    detail: cutText(redactor.text(detail), LONGEST_DETAIL),
    address: address && redactor.text(address),
    location,
  }));
  const rest = diagnostics.length - shown.length;
  const more = rest ? [{ summary: `and ${plural(rest, 'more error')}, in the check's log`, detail: '' }] : [];
  return {
    kind: failure.kind,
    message,
    diagnostics: [...shown, ...more],
    lock,
    denied: denialIn(shown),
  };
}

/** The same, but it throws if the activity should be tried again. */
export function checkErrorOf(error: unknown, redactor: Redactor): CheckError {
  const described = describeFault(error, redactor);
  const isTransient = error instanceof CheckFailure && error.details.transient;
  if (isTransient && Context.current().info.attempt < MOST_TRANSIENT_ATTEMPTS)
    throw ApplicationFailure.retryable(cutText(described.message, LONGEST_SUMMARY), 'TransientFailure');
  return described;
}

/** The engine is interrupted at the environment's timeout, and waited for. */
export async function withinTimeout<T>(
  { timeout }: Environment,
  pulse: ActivityProgress,
  work: (pulse: ActivityProgress) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const late = `The check took longer than its timeout of ${formatDuration(timeout)}, and was interrupted.`;
  const timer = setTimeout(() => {
    deadline.abort(new CheckFailure('interrupted', late));
  }, timeout);
  try {
    return await work({ ...pulse, signal: AbortSignal.any([pulse.signal, deadline.signal]) });
  } catch (error) {
    deadline.signal.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
