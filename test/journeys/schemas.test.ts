import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { isComputedOnly } from '../../src/domain/plan/plan.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { loadEngine, openSession } from '../../src/modules/engines/index.js';
import { journey } from '../support/journey.js';
import { file, localProvider } from '../support/roots.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

describe.each([
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
  ['terragrunt', 'terragrunt'],
] as const)("a provider's schema, with %s", (engine, command) => {
  const step = journey();
  const repository = new Repository(machine, engine);
  const workFolder = join(machine.folder, `work-${engine}`, 'prod');
  const cache = join(workFolder, '../.schemas');
  const code = (content) => ({ 'main.tf': localProvider() + file(machine, engine, content) });

  async function check() {
    const prod = { engine, repo: engine, schedule: '0 0 1 1 *', owner: 'team' };
    const config = parseConfig(JSON.stringify({ environments: { prod } }), join(machine.folder, 'driftwarden.yaml'));
    const environment = config.environments.get('prod');
    const checkout = new Checkout(environment, join(workFolder, 'checkout'), machine.env);
    await checkout.switchTo(await checkout.fetchHead());
    const steps = [];
    const session = await openSession({
      environment,
      checkout: checkout.folder,
      workFolder,
      lease: join(workFolder, 'engine'),
      parentEnv: machine.env,
      signal: new AbortController().signal,
      progress: (step) => steps.push(step),
    });
    await session.prepare();
    await session.plan();
    const comparison = await session.show();
    const { plan } = comparison;
    const { report, marks } = await session.analyse(comparison, { keyedHash: String });
    const stored = (await loadEngine(engine)).openPlan((await session.files())['plan.json'] as Buffer, 'plan', String)
      .comparison.plan;
    await session.close();
    expect(readdirSync(checkout.folder, { recursive: true }).join()).not.toContain('driftwarden-schema');
    return { plan, stored, report, marks, asked: steps.some((step) => step.endsWith('providers schema')) };
  }

  beforeAll(async () => {
    const backend = `terraform {\n  backend "local" {\n    path = "${machine.folder}/${engine}.tfstate"\n  }\n}\n`;
    repository.commit({
      ...code('"hello"'),
      'backend.tf': backend,
      '.gitignore': '.terraform/\n.terragrunt-cache/\n',
      ...(engine === 'terragrunt' && { 'terragrunt.hcl': '' }),
    });
    await repository.apply({ engine: command });
  });

  step('is asked for once there is a finding, is cached, and travels in the stored plan', async () => {
    expect(await check()).toMatchObject({ report: { verdict: 'clean' }, asked: false });
    repository.commit(code('"other"'));
    const { plan, stored, report, asked } = await check();
    expect([asked, report.warnings]).toEqual([true, []]);
    expect(['content', 'content_sha1'].map((name) => isComputedOnly(stored, 'local_file', name))).toEqual([
      false,
      true,
    ]);
    expect(stored.schemas).toEqual(plan.schemas);
    expect(await check()).toMatchObject({ plan: { schemas: plan.schemas }, asked: false });
  });

  if (engine !== 'terraform') return;

  step('is asked for again if its cache is damaged, and is done without if it cannot be had', async () => {
    const cached = join(cache, readdirSync(cache)[0], 'local_file.json');
    const whole = readFileSync(cached, 'utf8');
    writeFileSync(cached, whole.slice(0, 20));
    const mended = await check();
    expect([mended.asked, readFileSync(cached, 'utf8')]).toEqual([true, whole]);

    rmSync(cached);
    mkdirSync(cached);
    const { plan, report, marks } = await check();
    expect([plan.schemas, report.verdict, marks]).toEqual([undefined, 'drift', mended.marks]);
    expect(report.warnings).toEqual([expect.stringContaining('schema of registry.terraform.io/hashicorp/local')]);
  });
});
