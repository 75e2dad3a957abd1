import { CheckFailure } from '../../domain/errors.js';
import type { Diagnostic } from '../../domain/report.js';
import { formatDuration, SECOND } from '../../domain/time.js';
import { looksTransient } from '../process/transient.js';
import { lockHolderIn, type EngineOutput } from './output.js';

const LOCK_FILE_WOULD_CHANGE =
  /Provider dependency changes detected|Provider lock file not updated|Inconsistent dependency lock file|locked provider .* does not match|checksums (?:previously )?recorded in the dependency lock file/s;

const textOf = ({ summary, detail }: Diagnostic): string => `${summary} ${detail}`;

export function lockFileFailure({ errors, warnings }: EngineOutput, command: string): CheckFailure | undefined {
  const diagnostics = [...errors, ...warnings].filter((one) => LOCK_FILE_WOULD_CHANGE.test(textOf(one)));
  if (diagnostics.length === 0) return undefined;
  const fix = `Run "${command} init" (with -upgrade if a constraint moved) and "${command} providers lock" for the worker's platform, and commit the file.`;
  return new CheckFailure('pin', `The provider lock file .terraform.lock.hcl would change. ${fix}`, { diagnostics });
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
  const diagnostics = output.errors;
  const said = diagnostics[0]?.summary ?? `it exited ${exitCode} with no diagnostic`;
  // A process that was killed, as for want of memory, may well succeed next time.
  const transient = diagnostics.length ? diagnostics.every((one) => looksTransient(textOf(one))) : exitCode > 128;
  return new CheckFailure(step, `${command} ${step} failed: ${said}`, { diagnostics, transient });
}
