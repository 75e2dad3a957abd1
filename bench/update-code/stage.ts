import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { versionOf } from '../../sandbox/tools.js';
import { parseConfig } from '../../src/config/load.js';
import { field, isObject, keysOf, type Json, type JsonObject } from '../../src/domain/json.js';
import { analyse, type Analysis } from '../../src/domain/plan/analyse.js';
import { comparisonOfPlan } from '../../src/domain/plan/analyse.js';
import type { Plan } from '../../src/domain/plan/plan.js';
import { isInside } from '../../src/infra/files/paths.js';
import { readHistory } from '../../src/infra/git/history.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { toFixContext, type FixContext } from '../../src/modules/engines/terraform/fixes/context.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';
import { readResourceSchema } from '../../src/modules/engines/terraform/plan/read-schema.js';
import { readInstalledModules } from '../../src/modules/engines/terraform/run/initialised-root.js';
import type { Environment } from '../../src/ports/environment.js';
import { Account, Subscription } from './account.js';
import type { Site } from './site.js';

/** A scenario that has been applied, edited by hand, and planned. */
export interface Stage {
  site: Site;
  context: FixContext;
  drift: Analysis;
  planJson: string;
}

export const planOf = (json: string): Plan => readPlan(Buffer.from(json), 'The plan', true);

export const analysisOf = (plan: Plan): Analysis => analyse(plan, { keyedHash: String }, CLOUD_RULES);

async function applied(site: Site): Promise<Plan> {
  let json = '';
  for (const side of site.sides.toReversed()) {
    await site.change(side, 'apply', '-auto-approve');
    // moto drops the tags that a bucket is created with. This also saves what a first read adds to the state.
    await site.change(side, 'apply', '-auto-approve');
    json = await site.planJson(side, '-refresh=false');
    const early = analysisOf(planOf(json)).report.findings;
    if (early.length) throw new Error(`${site.scenario.name} drifts before any edit: ${JSON.stringify(early)}`);
  }
  return planOf(json);
}

async function editByHand(site: Site, clean: Plan): Promise<void> {
  const { scenario } = site;
  const cloud = await site.cloud();
  if (scenario.cloud === 'aws' && cloud instanceof AwsCloud)
    for (const { addresses, make } of scenario.edits) await make(new Account(cloud, clean), addresses[0] ?? '');
  if (scenario.cloud === 'azure' && !(cloud instanceof AwsCloud))
    for (const { addresses, make } of scenario.edits) await make(new Subscription(cloud, clean), addresses[0] ?? '');
}

/** The drift plan, with the schemas that a check adds to it. The state is left as that plan's refresh found it. */
async function driftPlan(site: Site): Promise<string> {
  for (const side of site.sides) {
    rmSync(join(site.folder, `${side}.tfstate`), { force: true });
    await site.init(side);
  }
  await editByHand(site, await applied(site));
  const plan = JSON.parse(await site.planJson('prod')) as JsonObject;
  await site.change('prod', 'apply', '-auto-approve', '-refresh-only');
  const providers = field(
    JSON.parse(await site.run('prod', 'providers', 'schema', '-json')) as Json,
    'provider_schemas',
  );
  const drifted = [plan.resource_drift ?? []].flat().map((change) => field(change, 'type'));
  const schemas = keysOf(providers)
    .map((address) => field(field(providers, address), 'resource_schemas'))
    .flatMap((byType) => (isObject(byType) ? Object.entries(byType) : []))
    .filter(([type]) => drifted.includes(type))
    .map(([type, schema]) => [type, readResourceSchema(schema)] as const);
  return JSON.stringify({ ...plan, driftwarden_schemas: Object.fromEntries(schemas) });
}

function environmentsOf({ scenario: { settings, twin }, repository, folder }: Site): Environment[] {
  const prod = { ...settings, repo: repository.folder, schedule: '0 0 1 1 *', owner: 'platform-team' };
  const staging = twin?.isWatched
    ? { ...prod, directory: twin.directory, varFiles: twin.varFiles, backendConfig: { path: 'staging.tfstate' } }
    : undefined;
  const config = parseConfig(JSON.stringify({ environments: { prod, staging } }), join(folder, 'driftwarden.yaml'));
  return [...config.environments.values()];
}

/** A site that was kept is not applied again. */
export async function stage(site: Site): Promise<Stage> {
  const { repository, scenario } = site;
  const saved = join(site.folder, 'drift.json');
  if (!existsSync(saved)) writeFileSync(saved, await driftPlan(site));
  const planJson = readFileSync(saved, 'utf8');
  const plan = planOf(planJson);
  const drift = analysisOf(plan);
  const [environment, ...siblings] = environmentsOf(site);
  if (!environment) throw new Error('The configuration lost its environment.');
  const top = repository.folder;
  const { directory, varFiles, engine } = scenario.settings;
  const installed = await readInstalledModules({
    checkout: top,
    root: join(top, directory),
    data: site.dataOf('prod'),
  });
  const context = toFixContext({
    environment,
    siblings,
    top,
    files: repository.git('ls-files').split('\n'),
    history: readHistory(
      (name, flags, operands) => Promise.resolve(repository.git(name, ...flags, ...operands)),
      'HEAD',
    ),
    root: {
      engineVersion: versionOf(engine === 'opentofu' ? 'tofu' : engine),
      providers: [scenario.cloud === 'azure' ? 'azurerm' : 'aws'],
      modules: installed.map(({ prefix, folder }) => ({
        prefix,
        folder: isInside(top, folder) ? relative(top, folder) || '.' : undefined,
      })),
      varFiles: varFiles.map((file) => join(directory, file)),
    },
    comparison: comparisonOfPlan(plan),
    trials: { plan: () => Promise.reject(new Error('A draft is written with no plan of its own.')) },
    index: drift.index,
    redactor: drift.redactor,
    findings: drift.report.findings,
    parentEnv: {},
  });
  return { site, context, drift, planJson };
}
