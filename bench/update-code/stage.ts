import { join } from 'node:path';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import { STATE_BUCKET } from '../../sandbox/aws/roles.js';
import type { Machine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { analyse, type Analysis } from '../../src/domain/plan/analyse.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { openSession } from '../../src/modules/engines/index.js';
import {
  toFixContext,
  withPlan,
  type FixContext,
  type SucceededTrial,
} from '../../src/modules/engines/terraform/fixes/context.js';
import type { Trial } from '../../src/ports/fix-context.js';
import { Trials } from '../../src/services/fix/trials.js';
import { Account } from './account.js';
import { filesOf, type Scenario } from './scenario.js';

/** A scenario that has been applied, edited by hand, and planned. */
export interface Stage {
  repository: Repository;
  context: FixContext;
  drift: Analysis;
  planJson: string | Buffer;
}

export function analysisOf({ plan, secrets }: SucceededTrial): Analysis {
  return analyse(plan, { keyedHash: String, otherSecrets: secrets }, CLOUD_RULES);
}

function succeeded(planned: Trial): SucceededTrial {
  const trial = withPlan(planned);
  if ('failure' in trial) throw trial.failure;
  return trial;
}

function repositoryOf(scenario: Scenario, machine: Machine): Repository {
  const repository = new Repository(machine, scenario.name);
  const backend = `terraform {\n  backend "s3" {\n    bucket = "${STATE_BUCKET}"\n    key = "${scenario.name}"\n    use_path_style = true\n  }\n}\n`;
  repository.commit({ ...filesOf(scenario), [join(scenario.settings.directory, 'backend.tf')]: backend });
  return repository;
}

async function apply({ settings }: Scenario, repository: Repository, cloud: AwsCloud): Promise<void> {
  const { engine, directory, varFiles } = settings;
  const flags = ['-parallelism=30', ...varFiles.map((file) => `-var-file=${file}`)];
  const env = cloud.variables('pipeline');
  await repository.apply({ engine: engine === 'opentofu' ? 'tofu' : engine, directory, flags, env });
}

export async function stage(scenario: Scenario, machine: Machine, cloud: AwsCloud): Promise<Stage> {
  const repository = repositoryOf(scenario, machine);
  await apply(scenario, repository, cloud);
  const prod = { ...scenario.settings, repo: repository.folder, schedule: '0 0 1 1 *', owner: 'platform-team' };
  const config = parseConfig(JSON.stringify({ environments: { prod } }), join(machine.folder, 'driftwarden.yaml'));
  const environment = config.environments.get('prod');
  if (!environment) throw new Error('The configuration lost its environment.');

  const workFolder = join(machine.folder, 'work');
  const parentEnv = { ...machine.env, ...cloud.variables('pipeline') };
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
  const trials = new Trials({
    checkout,
    base,
    openSession: () => openSession(session),
    admit: () => Promise.resolve(),
  });

  let clean = succeeded(await trials.planCheckout());
  // moto drops the tags that a bucket is created with.
  if (clean.exitCode !== 0) {
    await apply(scenario, repository, cloud);
    clean = succeeded(await trials.planCheckout());
  }
  const early = analysisOf(clean).report.findings;
  if (early.length) throw new Error(`${scenario.name} drifts before any edit: ${JSON.stringify(early)}`);
  const account = new Account(cloud, clean.plan);
  for (const { addresses, make } of scenario.edits) await make(account, addresses[0] ?? '');

  const trial = succeeded(await trials.planCheckout());
  const drift = analysisOf(trial);
  const context = toFixContext({
    environment,
    siblings: [],
    top: checkout.folder,
    files: await checkout.files(),
    history: checkout.historyUpTo(base),
    root: trial.root,
    comparison: trial.comparison,
    trials,
    index: drift.index,
    redactor: drift.redactor,
    findings: drift.report.findings,
    parentEnv: {},
  });
  return { repository, context, drift, planJson: trial.evidence['plan.json'] ?? '' };
}
