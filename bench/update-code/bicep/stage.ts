import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { SUBSCRIPTION, type AzureCloud } from '../../../sandbox/azure/cloud.js';
import { SUBSCRIPTION_SCOPE } from '../../../sandbox/azure/identities.js';
import { deploy } from '../../../sandbox/azure/pipeline.js';
import type { Machine } from '../../../sandbox/machine.js';
import { Repository } from '../../../sandbox/repository.js';
import { parseConfig } from '../../../src/config/load.js';
import type { Finding } from '../../../src/domain/findings/finding.js';
import type { FileEdits } from '../../../src/domain/fixes/draft.js';
import type { Analysis } from '../../../src/domain/plan/analyse.js';
import { packageFile } from '../../../src/infra/files/paths.js';
import { Checkout } from '../../../src/infra/git/checkout.js';
import { openSession } from '../../../src/modules/engines/index.js';
import type { Environment } from '../../../src/ports/environment.js';
import type { FixRequest, PlannedTrial } from '../../../src/ports/fix-context.js';
import { Trials } from '../../../src/services/fix/trials.js';
import type { BicepScenario } from './scenarios.js';

const HERE = packageFile('bench/update-code/bicep');
const SECRETS = { SQL_PASSWORD: 'canary-7c1e55d0-Sql' };

export type Compared = Analysis & { findings: Finding[]; trial: PlannedTrial };

/** One environment, with a clone of its own. */
export interface Site {
  environment: Environment;
  compare(files: FileEdits): Promise<Compared | { failure: string }>;
  request(compared: Compared, siblings: Environment[]): Promise<FixRequest>;
}

/** A scenario whose environments are deployed, and whose first one has been edited by hand. */
export interface Stage {
  edited: Site;
  drift: Compared;
  request: FixRequest;
  others: { site: Site; clean: Compared }[];
  idOf(resource: RegExp): string;
}

export function filesOf({ folder, isFromWindows }: BicepScenario): Record<string, string> {
  const saved = (text: string): string =>
    `\uFEFF${text.replace('  "parameters"', '  // Reviewed every quarter.\n$&').replaceAll('\n', '\r\n')}`;
  const paths = readdirSync(join(HERE, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(
    paths.map((path) => {
      const text = readFileSync(path, 'utf8');
      return [join('infra', relative(join(HERE, folder), path)), isFromWindows ? saved(text) : text];
    }),
  );
}

/** Leaves the registry's module where `bicep restore` would, so that no registry is needed. */
function restoreModule(machine: Machine, repository: Repository): void {
  const folder = join(machine.folder, '.bicep/br/registry.example.com/bicep$redis/1.2.0$');
  const layer = { mediaType: 'application/vnd.ms.bicep.module.layer.v1+json', digest: 'sha256:0', size: 1 };
  const config = { ...layer, mediaType: 'application/vnd.ms.bicep.module.config.v1+json' };
  const files = {
    'main.json': repository.bicep('build', join(HERE, 'registry/redis.bicep')),
    manifest: { schemaVersion: 2, artifactType: 'application/vnd.ms.bicep.module.artifact', config, layers: [layer] },
    metadata: { manifestDigest: 'sha256:0' },
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, json] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(json));
}

async function siteOf(environment: Environment, machine: Machine, cloud: AzureCloud): Promise<Site> {
  const workFolder = join(machine.folder, 'work', environment.name);
  const parentEnv = { ...machine.env, ...cloud.variables('planner'), ...SECRETS };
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
  return {
    environment,
    async compare(files) {
      const trial = await trials.plan(files);
      if ('failure' in trial) return { failure: `${trial.failure.message} ${JSON.stringify(trial.failure.details)}` };
      const analysis = await trial.analyse(trial.comparison, { keyedHash: String, otherSecrets: trial.secrets });
      return { ...analysis, findings: analysis.report.findings, trial };
    },
    async request({ trial: { root, comparison }, index, redactor, findings }, siblings) {
      const history = checkout.historyUpTo(base);
      const place = { top: checkout.folder, files: await checkout.files(), history, parentEnv };
      return { ...place, environment, siblings, root, comparison, index, redactor, findings, trials };
    },
  };
}

/** Each `note` makes it another trial, so that no earlier what-if stands in for it. */
async function compareAsIs(site: Site, note: string): Promise<Compared> {
  const compared = await site.compare(new Map([['note.txt', note]]));
  if ('failure' in compared) throw new Error(`${site.environment.name}: ${compared.failure}`);
  return compared;
}

export async function stage(scenario: BicepScenario, machine: Machine, cloud: AzureCloud): Promise<Stage> {
  const repository = new Repository(machine, scenario.name);
  repository.commit(filesOf(scenario));
  restoreModule(machine, repository);
  const common = {
    engine: 'bicep',
    repo: repository.folder,
    directory: 'infra',
    schedule: '0 0 1 1 *',
    owner: 'platform-team',
    restoreModules: false,
    passEnv: Object.keys(SECRETS),
    env: { ARM_METADATA_HOSTNAME: cloud.host },
    azure: { subscriptionId: SUBSCRIPTION },
    identity: { azure: cloud.federation('planner') },
  };
  const deployed = [];
  for (const [name, settings] of Object.entries(scenario.environments)) {
    const { parameterFile, resourceGroup, location = 'eastus2' } = settings;
    if (resourceGroup)
      await cloud.put('pipeline', `${SUBSCRIPTION_SCOPE}/resourceGroups/${resourceGroup}`, { location });
    const file = join('infra', parameterFile ?? 'main.bicep');
    await deploy(cloud, repository, { parameterFile: file, location, resourceGroup, env: SECRETS });
    const text = JSON.stringify({ environments: { [name]: { ...common, ...settings } } });
    const environment = parseConfig(text, join(machine.folder, 'driftwarden.yaml')).environments.get(name);
    if (!environment) throw new Error('The configuration lost its environment.');
    const site = await siteOf(environment, machine, cloud);
    const clean = await compareAsIs(site, 'deployed');
    if (clean.findings.length) throw new Error(`${name} drifts before any edit: ${JSON.stringify(clean.findings)}`);
    deployed.push({ site, clean });
  }

  const [first, ...others] = deployed;
  if (!first) throw new Error(`${scenario.name} has no environment.`);
  const idOf = ({ source }: RegExp): string =>
    [...first.clean.index.changes.keys()].find((id) => new RegExp(`/${source}$`).test(id)) ?? source;
  for (const { resource, make } of scenario.edits) await make(cloud, idOf(resource));
  const drift = await compareAsIs(first.site, 'edited');
  const siblings = others.map(({ site }) => site.environment);
  return { edited: first.site, drift, request: await first.site.request(drift, siblings), others, idOf };
}
