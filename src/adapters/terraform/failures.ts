import { CheckFailure } from '../../domain/errors.js';
import type { Diagnostic } from '../../domain/report.js';
import { formatDuration, SECOND } from '../../domain/time.js';
import { looksTransient } from '../process/transient.js';
import { LOCK_FILE } from './lock-file.js';
import { lockHolderIn, type EngineOutput } from './output.js';

const AGAINST_LOCK_FILE =
  /Inconsistent dependency lock file|locked provider .* does not match|checksums (?:previously )?recorded in the dependency lock file/s;

const textOf = ({ summary, detail }: Diagnostic): string => `${summary} ${detail}`;

export function lockFileFailure(command: string, why: string, diagnostics: Diagnostic[] = []): CheckFailure {
  const fix = `Run "${command} init" (with -upgrade if a constraint moved) and "${command} providers lock" for the worker's platform, and commit it.`;
  return new CheckFailure('pin', `The provider lock file ${LOCK_FILE} would change: ${why}. ${fix}`, { diagnostics });
}

/** Its texts are raw: the caller redacts them. */
export function commandFailure(
  step: 'init' | 'plan',
  command: string,
  exitCode: number,
  output: EngineOutput,
): CheckFailure {
  const lock = lockHolderIn(output.errors, Date.now());
  if (lock) {
    const age = lock.ageSeconds === null ? 'an unknown time' : formatDuration(lock.ageSeconds * SECOND);
    const held = `The state lock has been held by ${lock.who} for ${age} (${lock.operation}, id ${lock.id}).`;
    return new CheckFailure('lock', `${held} driftwarden never takes it away.`, { lock });
  }
  // init opens with a preamble, and the error that has a place in the code says more.
  const diagnostics = [...output.errors].sort((a, b) => Number(!a.location) - Number(!b.location));
  if (diagnostics.some((one) => AGAINST_LOCK_FILE.test(textOf(one)))) {
    return lockFileFailure(command, 'it does not match the providers that the code needs', diagnostics);
  }
  const said = diagnostics[0]?.summary ?? `it exited ${exitCode} with no diagnostic`;
  // A process that was killed, as for want of memory, may well succeed next time.
  const transient = diagnostics.length ? diagnostics.every((one) => looksTransient(textOf(one))) : exitCode > 128;
  return new CheckFailure(step, `${command} ${step} failed: ${said}`, { diagnostics, transient });
}
