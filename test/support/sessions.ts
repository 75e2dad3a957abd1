import { join } from 'node:path';
import { serve } from '../../sandbox/loopback.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { openSession } from '../../src/modules/engines/index.js';
import { describeFault } from '../../src/services/check/check-errors.js';
import { lockTracker } from '../../src/services/check/own-locks.js';

export const ENGINES = [
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
] as const;

/** A repository, and a session of a real engine in it. `check` gives the exit code, or the error as a report has it. */
export function plannedRoot(machine, name, files, usual = {}) {
  const repository = new Repository(machine, name);
  repository.commit(files);
  const workFolder = join(machine.folder, 'work', name);
  const store = openStore({ store: join(machine.folder, 'store') });

  async function check(settings = {}, { shows = false, onStep = undefined } = {}) {
    const usually = { engine: 'terraform', repo: name, schedule: '0 0 1 1 *', owner: 'team', lockTimeout: '0s' };
    const text = JSON.stringify({ environments: { prod: { ...usually, ...usual, ...settings } } });
    const environment = parseConfig(text, join(machine.folder, 'driftwarden.yaml')).environments.get('prod');
    const checkout = new Checkout(environment, join(workFolder, 'checkout'), machine.env);
    await checkout.switchTo(await checkout.fetchHead());
    const result = { steps: [], checkout: checkout.folder } as Record<string, unknown>;
    const session = await openSession({
      environment,
      checkout: checkout.folder,
      workFolder,
      lease: join(workFolder, 'engine'),
      lockTracker: lockTracker(store, name, 'check k1'),
      parentEnv: machine.env,
      signal: new AbortController().signal,
      progress: (step) => [result.steps.push(step.replace(/^(?:terraform|tofu) /, '')), onStep?.(step)],
    });
    try {
      result.root = await session.prepare();
      result.exitCode = (await session.plan()).exitCode;
      if (shows) result.plan = (await session.show()).plan;
    } catch (error) {
      result.error = describeFault(error, new Redactor(session.secrets));
    }
    ({ 'log.txt': result.log, 'plan.json': result.planJson } = await session.files());
    result.secrets = session.secrets;
    await session.close();
    return result;
  }
  return { repository, check, workFolder };
}

/** The exit code of a check, or its error, so that a test that fails shows why. */
export const outcomeOf = ({ exitCode, error }) => error ?? exitCode;

/** A root with this code stops half-way through any plan that is given a pause's `variables`. */
export const PAUSABLE = `variable "pause" {\n  default = ""\n}\ndata "terraform_remote_state" "pause" {\n  count   = var.pause == "" ? 0 : 1\n  backend = "http"\n  config  = { address = var.pause }\n}\n`;

/** `meanwhile` runs while each such plan waits, and is told which plan that is, from 1. */
export async function withPause(meanwhile: (round: number) => unknown, work: (variables: object) => Promise<unknown>) {
  const state = JSON.stringify({ version: 4, serial: 1, lineage: 'pause', outputs: {}, resources: [] });
  const faults = [];
  // A plan reads the state more than once, over one connection.
  const plans = new Set();
  const { origin, stop } = await serve(async ({ socket }, response) => {
    if (!plans.has(socket))
      await Promise.resolve(plans.add(socket).size)
        .then(meanwhile)
        .catch((error) => faults.push(error));
    response.end(state);
  });
  const result = await work({ TF_VAR_pause: `${origin}/pause` }).finally(stop);
  if (faults.length) throw faults[0];
  return result;
}

/** Gives what `work` does while the pipeline's own plan holds the state's lock. */
export async function whilePipelinePlans(repository, options, work) {
  let result;
  await withPause(
    async () => (result = await work()),
    (pause) => repository.engine({ ...options, env: { ...options.env, ...pause } }, 'plan', '-input=false'),
  );
  return result;
}
