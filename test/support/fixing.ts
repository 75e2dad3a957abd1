import { join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { openSession } from '../../src/modules/engines/index.js';
import { withPlan } from '../../src/modules/engines/terraform/fixes/context.js';
import { Trials } from '../../src/services/fix/trials.js';

/** Plans a repository with the real engine and no Temporal, and gives what a path's writer is given. */
export async function fixContext(machine, settings, env = {}) {
  const usual = { engine: 'terraform', schedule: '0 0 1 1 *', owner: 'platform-team' };
  const text = JSON.stringify({ environments: { prod: { ...usual, ...settings } } });
  const environment = parseConfig(text, join(machine.folder, 'driftwarden.yaml')).environments.get('prod');
  const workFolder = join(`${environment.repo}-work`, 'prod');
  const parentEnv = { ...machine.env, ...env };
  const checkout = new Checkout(environment, join(workFolder, 'checkout'), parentEnv);
  const base = await checkout.fetchHead();
  await checkout.switchTo(base);
  const session = {
    environment,
    checkout: checkout.folder,
    workFolder,
    lease: join(workFolder, 'engine'),
    parentEnv,
    signal: new AbortController().signal,
    progress: () => undefined,
  };
  const site = new Trials({ checkout, base, openSession: () => openSession(session), admit: async () => undefined });
  const trials = { plan: async (files, options?) => withPlan(await site.plan(files, options)) };
  const trial = await trials.plan(new Map());
  if ('failure' in trial) throw new Error(`${trial.failure.message} ${JSON.stringify(trial.failure.details)}`);
  const { report, index, redactor } = analyse(
    trial.plan,
    { keyedHash: String, otherSecrets: trial.secrets },
    CLOUD_RULES,
  );
  return {
    environment,
    siblings: [],
    top: checkout.folder,
    files: await checkout.files(),
    history: checkout.historyUpTo(base),
    root: trial.root,
    plan: trial.plan,
    index,
    redactor,
    comparison: trial.comparison,
    findings: report.findings,
    trials,
    parentEnv: {},
  };
}
