// What to do about a check that failed. Pages and commands both print these, so they name no command and no flag.
import type { CloudRules } from '../cloud-rules.js';
import { grantSteps } from '../fixes/grant.js';
import type { CheckError, ErrorKind } from './report.js';

export interface Remedy {
  text: string;
  /** The cause is in how a worker is set up, which `doctor` examines. It would find no other cause. */
  isInSetUp: boolean;
}

const inSetUp = (text: string): Remedy => ({ text, isInSetUp: true });
const elsewhere = (text: string): Remedy => ({ text, isInSetUp: false });

export const REMEDIES: Record<ErrorKind, Remedy> = {
  configuration: inSetUp(
    "Correct what the error names, in driftwarden's configuration or on the worker's machine. Then check again.",
  ),
  unconfigured: elsewhere(
    "Put the environment back in the worker's configuration, and check again. If it was removed on purpose, accept that, which closes its cases.",
  ),
  repository: inSetUp(
    "Make sure that the worker can fetch the repository's branch: look at its address, the worker's token or key, and the git host. Then check again.",
  ),
  pin: inSetUp(
    'Make the versions agree: install the pinned version on the worker, or commit the new version or lock file. Then check again.',
  ),
  init: inSetUp(
    'Find the backend, module or provider that the error names. Correct it in the code, or give the worker access to it. Then check again.',
  ),
  compile: elsewhere('Correct the template at the place that the error names, and merge that. Then check again.'),
  identity: inSetUp(
    'Give the worker a short-lived cloud identity that can only read, and make sure that it can sign in with it. Then check again.',
  ),
  lock: elsewhere(
    'Wait for the run that holds the state lock to end, then check again. If that run has died, have its owner release the lock first.',
  ),
  plan: elsewhere(
    "Read the plan's error. If it points at the code or a variable, correct that and merge it. If the cloud failed, wait until it works. Then check again.",
  ),
  incomplete: elsewhere(
    'Find out why the plan left resources out: look at the state that it read, and at what it deferred. Once it covers everything, check again.',
  ),
  input: elsewhere(
    'The plan could not be read. Use a version of the engine that driftwarden supports, then check again.',
  ),
  interrupted: elsewhere(
    "The check was stopped before it ended, so check again. If it ran out of time, first raise the environment's timeout.",
  ),
  worker: elsewhere(
    'Make sure that a worker is running, with enough memory and disk space, and read its log. Then check again.',
  ),
};

/** A later release may have stored a kind that this release does not know. The worker's log has its cause too. */
export function remedyFor({ kind, denied }: Pick<CheckError, 'kind' | 'denied'>, rules: CloudRules): Remedy {
  if (denied) return elsewhere(`${grantSteps(denied, rules).summary} Then check again.`);
  return Object.hasOwn(REMEDIES, kind) ? REMEDIES[kind] : REMEDIES.worker;
}
