import { denialIn } from '../../domain/denial.js';
import { CheckFailure, messageOf } from '../../domain/errors.js';
import type { CheckError } from '../../domain/findings/report.js';
import type { Redactor } from '../../domain/secrets/redactor.js';
import { cutText, plural } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import { TransientFailure, type PlanJob } from '../job.js';

const MOST_TRANSIENT_ATTEMPTS = 3;
const MOST_DIAGNOSTICS = 20;
export const LONGEST_SUMMARY = 400;
const LONGEST_DETAIL = 4000;

/** Describes a fault for a report. It redacts before it cuts, since half a secret would no longer be recognised. */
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
    denied: denialIn(shown, CLOUD_RULES),
  };
}

/** As `describeFault`, but a transient fault is thrown while the job has attempts left. */
export function describeFaultOrRetry(error: unknown, redactor: Redactor, { attempt }: PlanJob): CheckError {
  const described = describeFault(error, redactor);
  const isTransient = error instanceof CheckFailure && error.details.transient;
  if (isTransient && attempt < MOST_TRANSIENT_ATTEMPTS)
    throw new TransientFailure(cutText(described.message, LONGEST_SUMMARY));
  return described;
}
