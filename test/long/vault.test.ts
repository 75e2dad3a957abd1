import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { binary } from '../../sandbox/tools.js';
import { parseConfig } from '../../src/config/load.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { SENSITIVE } from '../../src/domain/secrets/masks.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { openSession } from '../../src/modules/engines/index.js';
import { fromPath, keep, startVault, VARIABLES } from '../support/recipes.js';
import { data, localBackend } from '../support/roots.js';
import { outcomeOf, plannedRoot } from '../support/sessions.js';

const machine = createMachine();
let vault;
beforeAll(async () => (vault = await startVault(machine)));
afterAll(async () => {
  await vault?.stop();
  rmSync(machine.folder, { recursive: true, force: true });
});

test.each([
  ['terraform', {}],
  ['opentofu', {}],
  ['terragrunt', { 'terragrunt.hcl': 'inputs = {\n  copy = "Bearer ${get_env("TF_VAR_ticket")}"\n}\n' }],
])('with %s, a rotated secret needs no init and changes no input', async (engine, files) => {
  const code = { 'main.tf': VARIABLES + data('a', 'var.colour'), ...files };
  const { check } = plannedRoot(machine, `rotating-${engine}`, code, { engine, ...fromPath(engine) });
  keep(machine, engine, { colour: 'teal-ibis-3301', ticket: 'first-ticket' });
  const first = await check({}, { shows: true });
  expect(outcomeOf(first)).toBe(2);
  expect(first.plan.resources).toMatchObject([{ after: { input: 'teal-ibis-3301' } }]);
  keep(machine, engine, { colour: 'teal-ibis-3301', ticket: 'second-ticket' });
  const second = await check();
  expect([first.steps.includes('init'), second.steps.includes('init')]).toEqual([true, false]);
  expect(second.root.otherInputs).toBe(first.root.otherInputs);
  expect(second.secrets).toContain('second-ticket');
});

test("a plan's error does not quote a secret, and a path that Vault lacks is an error", async () => {
  const code = { 'main.tf': VARIABLES + data('a', 'tonumber(var.colour)') };
  const { check } = plannedRoot(machine, 'failing', code, fromPath('failing'));
  expect((await check()).error.message).toContain('The secrets command vault exited 2');
  keep(machine, 'failing', { colour: 'rust-tapir-6620', ticket: 'any-ticket' });
  const { error, log } = await check();
  expect(JSON.stringify(error)).toContain('cannot convert');
  expect(JSON.stringify(error) + log).not.toContain('rust-tapir-6620');
});

test.each(['terraform', 'tofu'] as const)('a script that gets secrets cannot have %s apply', async (engine) => {
  const name = `applying-${engine}`;
  const { repository, check } = plannedRoot(machine, name, { 'main.tf': data('a', 1) });
  const script = `#!/bin/sh\ncd ${repository.folder}\n${binary(engine)} apply -auto-approve >&2\necho "STATUS=exited-$?"\n`;
  writeFileSync(join(machine.folder, `${name}.sh`), script, { mode: 0o700 });
  expect((await check({ secrets: [{ command: [`./${name}.sh`] }] })).secrets).toContain('exited-1');
  expect(existsSync(join(repository.folder, 'terraform.tfstate'))).toBe(false);
});

test('the plan alone is enough to hide both values of a rotated secret, and has no token', async () => {
  const code = { 'main.tf': localBackend(machine, 'held') + VARIABLES + data('a', '"tint ${var.colour}"') };
  const secrets = [...fromPath('held').secrets, { command: fromPath('token').secrets[0].command }];
  const { repository, check } = plannedRoot(machine, 'held', code, { secrets });
  await repository.apply({ env: { TF_VAR_colour: 'mauve-heron', TF_VAR_ticket: 'any-ticket' } });
  keep(machine, 'held', { colour: 'ochre-lemur', ticket: 'any-ticket' });
  keep(machine, 'token', { TF_TOKEN_registry_example_com: 'grey-gecko' });
  const { plan } = await check({}, { shows: true });
  const { report } = analyse(plan, { keyedHash: () => 'hash', codeUnchanged: undefined }, CLOUD_RULES);
  expect(report.findings).toMatchObject([{ address: 'terraform_data.a', action: 'update' }]);
  expect(JSON.stringify(report)).not.toMatch(/mauve-heron|ochre-lemur/);
  expect(JSON.stringify(plan)).not.toContain('grey-gecko');
});

test("Bicep's parameter file reads a secret, which is hidden, and whose rotation changes no input", async () => {
  const repository = new Repository(machine, 'compiled');
  repository.commit({
    'main.bicep': "targetScope = 'subscription'\nparam colour string\noutput size int = length(colour)\n",
    'main.bicepparam': "using 'main.bicep'\nparam colour = readEnvironmentVariable('TF_VAR_colour')\n",
  });
  const prod = {
    engine: 'bicep',
    repo: 'compiled',
    schedule: '@daily',
    owner: 'team',
    parameterFile: 'main.bicepparam',
    template: 'main.bicep',
    location: 'centralus',
    restoreModules: false,
    azure: { subscriptionId: '00000000-0000-4000-8000-000000000001' },
    ...fromPath('compiled'),
  };
  const config = parseConfig(JSON.stringify({ environments: { prod } }), join(machine.folder, 'driftwarden.yaml'));
  async function inputsWith(colour) {
    keep(machine, 'compiled', { colour });
    const session = await openSession({
      environment: config.environments.get('prod'),
      checkout: repository.folder,
      workFolder: machine.folder,
      lease: join(machine.folder, 'engine'),
      parentEnv: machine.env,
      signal: new AbortController().signal,
      progress: () => undefined,
    });
    const { otherInputs } = await session.prepare();
    expect(session.secrets).toContain(colour);
    expect(JSON.parse(otherInputs)[0].parameters).toEqual({ colour: { value: SENSITIVE } });
    return otherInputs;
  }
  expect(await inputsWith('jade-stoat-7745')).toBe(await inputsWith('plum-stoat-1093'));
});
