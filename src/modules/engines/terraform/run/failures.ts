import { CheckFailure } from '../../../../domain/errors.js';
import type { Diagnostic, LockHolder } from '../../../../domain/findings/report.js';
import { formatDuration, SECOND } from '../../../../domain/time.js';
import { withNetworkAdvice } from '../../../../infra/http/proxy.js';
import { looksTransient } from '../../../../infra/process/run.js';
import { LOCK_FILE } from './lock-file.js';
import { lockErrorIn, type EngineOutput } from './output.js';

const AGAINST_LOCK_FILE =
  /Inconsistent dependency lock file|locked provider .* does not match|checksums (?:previously )?recorded in the dependency lock file/s;

const textOf = ({ summary, detail }: Diagnostic): string => `${summary} ${detail}`;

export function lockFileFailure(command: string, why: string, diagnostics: Diagnostic[] = []): CheckFailure {
  const fix = `Run "${command} init" (with -upgrade if a constraint moved) and "${command} providers lock" for the worker's platform, and commit it.`;
  return new CheckFailure('pin', `The provider lock file ${LOCK_FILE} would change: ${why}. ${fix}`, { diagnostics });
}

/**
 * These backends describe the lock that is held. Others, such as `remote`, `cloud` and `pg`, describe the lock that was
 * requested.
 */
const NAMES_HOLDER = new Set(['s3', 'azurerm', 'gcs', 'local', 'consul', 'kubernetes', 'oss', 'cos']);

export function heldLockFailure(lock: LockHolder | undefined, diagnostics: Diagnostic[] = []): CheckFailure {
  const never = 'driftwarden never takes it away.';
  if (!lock) return new CheckFailure('lock', `The state lock is held, and the backend does not say by whom. ${never}`);
  const age = lock.ageSeconds === null ? 'an unknown time' : formatDuration(lock.ageSeconds * SECOND);
  const facts = [lock.operation, `id ${lock.id}`].filter(Boolean).join(', ');
  const held = `The state lock has been held by ${lock.who || 'somebody'} for ${age} (${facts}).`;
  return new CheckFailure('lock', `${held} ${never}`, { lock, diagnostics });
}

function lockFailure({ said, lock }: { said: string; lock?: LockHolder }, backend: string): CheckFailure {
  const diagnostics = [{ summary: 'Error acquiring the state lock', detail: said }];
  // `http` quotes the stored lock's id, and goes on to describe that lock only in newer engines.
  if (lock && (NAMES_HOLDER.has(backend) || (backend === 'http' && said.endsWith(`ID=${lock.id}`))))
    return heldLockFailure(lock, diagnostics);
  const message = `The state lock could not be taken, and the engine does not say who holds it. The backend said: ${said}`;
  return new CheckFailure('lock', message, { diagnostics, transient: !lock && looksTransient(said) });
}

/** The errors with which an engine reports that a provider's process has died. */
const LOST_PROVIDER = /^(?:Request cancelled|Plugin did not respond)$/;

/** Explains why a command failed. The failure's texts may quote secrets, so the caller must redact them. */
export function commandFailure(
  step: 'init' | 'plan',
  command: string,
  exitCode: number,
  output: EngineOutput,
  backend = '',
): CheckFailure {
  const lockError = lockErrorIn(output.errors, Date.now());
  if (lockError) return lockFailure(lockError, backend);
  if (output.errors.length && output.errors.every(({ summary }) => LOST_PROVIDER.test(summary))) {
    const message = `${command} ${step} failed: a provider's process ended before it answered. It crashed, or was killed, for example for lack of memory.`;
    return new CheckFailure(step, message, { diagnostics: output.errors, transient: true });
  }
  // `init` prints a general error first. An error that has a place in the code says more, so it goes first.
  const diagnostics = [...output.errors].sort((a, b) => Number(!a.location) - Number(!b.location));
  if (diagnostics.some((diagnostic) => AGAINST_LOCK_FILE.test(textOf(diagnostic)))) {
    return lockFileFailure(command, 'it does not match the providers that the code needs', diagnostics);
  }
  const said = diagnostics[0]?.summary ?? `it exited ${exitCode} with no diagnostic`;
  // A process that was killed, for example for lack of memory, may well succeed next time.
  const transient = diagnostics.length
    ? diagnostics.every((diagnostic) => looksTransient(textOf(diagnostic)))
    : exitCode > 128;
  const message = withNetworkAdvice(`${command} ${step} failed: ${said}`, diagnostics.map(textOf).join('\n'));
  // An engine that ends by itself with errors has released the lock, or says that it could not.
  const hasUnlocked =
    exitCode === 1 && diagnostics.length > 0 && !diagnostics.some(({ summary }) => summary.includes('state lock'));
  return new CheckFailure(step, message, { diagnostics, transient, hasUnlocked });
}
