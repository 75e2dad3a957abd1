import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CheckFailure, messageOf } from '../../../../domain/errors.js';
import { SECOND } from '../../../../domain/time.js';
import { readIfPresent } from '../../../../infra/files/read.js';
import { looksTransient } from '../../../../infra/process/run.js';
import { loadClouds } from '../../../clouds/index.js';
import { terraformSettings } from '../settings.js';
import { backendNamed, localStatePath } from './backends.js';
import { commandFailure, heldLockFailure } from './failures.js';
import { readBackend } from './initialised-root.js';
import { lockInRecord } from './output.js';
import type { EngineRunner } from './runner.js';

const MOST_PLANS = 3;
const LOOK_EVERY = 2 * SECOND;

/** Looks at the state's lock without taking it. It gives the failure that describes a held lock, or else nothing. */
export type LockReader = () => Promise<CheckFailure | undefined>;

const describeRecord = (record: string | undefined): CheckFailure | undefined =>
  record === undefined ? undefined : heldLockFailure(lockInRecord(record, Date.now()));

/** Undefined where the backend's lock cannot be seen. */
export async function findLockReader(runner: EngineRunner): Promise<LockReader | undefined> {
  const { folders, workspace, env, hcp, context, hasOwnCredentials } = runner;
  if (hcp) {
    return async () => {
      const holder = await hcp.lockedBy();
      if (holder === undefined) return undefined;
      const message = `The workspace is locked${holder && ` by ${holder}`}. driftwarden never takes the lock away.`;
      return new CheckFailure('lock', message);
    };
  }
  const { type, config } = await readBackend(folders);
  const settings = { config, workspace, env };
  if (type === 'local') {
    const state = resolve(folders.root, localStatePath(settings));
    const record = join(dirname(state), `.${basename(state)}.lock.info`);
    return async () => describeRecord((await readIfPresent(record))?.toString());
  }
  const backend = backendNamed(type);
  const location = backend?.locate?.(settings);
  if (!location || !backend?.showsLock?.(settings) || hasOwnCredentials) return undefined;
  const cloud = (await loadClouds())(context.environment, context.parentEnv).find(({ users }) => users.includes(type));
  if (!cloud) return undefined;
  return () =>
    cloud.readStateLock({ location, config }, context.signal).then(describeRecord, (error: unknown) => {
      context.signal.throwIfAborted();
      const message = `With lock: false, a plan counts only if the state's lock was seen to be free, and it could not be read: ${messageOf(error)}`;
      throw new CheckFailure('lock', message, { transient: looksTransient(messageOf(error)) });
    });
}

/** The serial and lineage of the stored state, or an empty text if there is none. */
async function readStoredMark(runner: EngineRunner): Promise<string> {
  const { exitCode, output } = await runner.run('state pull', ['-no-color']);
  if (exitCode !== 0) throw commandFailure('plan', runner.command, exitCode, output);
  const file = await open(runner.stdoutFile);
  // The engine's warnings may come before the state.
  const { buffer, bytesRead } = await file.read().finally(() => file.close());
  const start = buffer.toString('utf8', 0, bytesRead);
  const mark = /"serial":\s*\d+,\s*"lineage":\s*"[^"]*"/.exec(start)?.[0];
  if (mark === undefined && start.includes('"terraform_version"'))
    throw new CheckFailure('plan', `${runner.command} state pull printed a state with no serial.`);
  return mark ?? '';
}

/** Waits for as long as a plan that takes the lock would. */
async function untilUnlocked({ context }: EngineRunner, look: LockReader): Promise<void> {
  const { environment, signal, progress } = context;
  const giveUpAt = Date.now() + terraformSettings.read(environment).lockTimeout;
  for (let held = await look(); held; held = await look()) {
    if (Date.now() >= giveUpAt) throw held;
    progress('waiting for the state lock to be released');
    await sleep(LOOK_EVERY, undefined, { signal });
  }
}

/** Whether the lock is seen at any time until the work has ended, or just after. */
async function isLockedDuring(work: Promise<unknown>, look: LockReader): Promise<boolean> {
  for (let hasEnded = false; !hasEnded;) {
    hasEnded = await Promise.race([work.then(() => true), sleep(LOOK_EVERY, false, { ref: false })]);
    if (await look()) return true;
  }
  return false;
}

/**
 * Runs a plan that takes no lock. Beside an apply it would take half-made changes for drift, or fail on them. So its
 * outcome counts only if the state is the same before and after, and the lock was not seen in between.
 */
export async function planUndisturbed<T>(runner: EngineRunner, plan: () => Promise<T>): Promise<T> {
  const look = (await findLockReader(runner)) ?? (() => Promise.resolve(undefined));
  let disturbance = '';
  for (let round = 0; round < MOST_PLANS; round++) {
    await untilUnlocked(runner, look);
    const before = await readStoredMark(runner);
    const outcome = plan();
    const ended = Promise.allSettled([outcome]);
    // The engine must have ended before anything else uses its folder.
    const wasLocked = await isLockedDuring(ended, look).finally(() => ended);
    runner.context.signal.throwIfAborted();
    if (!wasLocked && before === (await readStoredMark(runner))) return outcome;
    disturbance = wasLocked ? 'was locked' : 'moved';
    runner.note(`The plan was thrown away: the state ${disturbance} while it ran.`);
  }
  const message = `None of ${MOST_PLANS} plans can be trusted: they took no lock, and another run used the state during each. During the last, the state ${disturbance}.`;
  throw new CheckFailure('lock', message);
}
