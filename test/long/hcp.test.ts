import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HcpServer } from '../../sandbox/hcp.js';
import { until } from '../../sandbox/processes.js';
import { driftwarden } from '../support/cli.js';
import { data } from '../support/roots.js';
import { ENGINES, outcomeOf, PAUSABLE, plannedRoot, withPause } from '../support/sessions.js';
import { useStack } from '../support/stack.js';

let hcp: HcpServer;
let pipeline;
let applied: string;
const RESOURCES = `${data('a', 1)}output "size" {\n  value = "large"\n}\n`;

const cloud = (workspaces) =>
  `terraform {\n  cloud {\n    hostname = "${hcp.host}"\n    organization = "acme"\n    workspaces {\n      ${workspaces}\n    }\n  }\n}\n`;
const remote = (workspaces) => cloud(workspaces).replace('cloud {', 'backend "remote" {');
const workspace = (name, settings = {}) => hcp.add(name, { state: applied, ...settings });
const writes = () => hcp.calls.filter(({ caller, method }) => caller === 'driftwarden' && method !== 'GET');

const stack = useStack(
  async ({ folder, machine }) => {
    hcp = await HcpServer.start(folder);
    const mirror = readFileSync(machine.env.TF_CLI_CONFIG_FILE, 'utf8');
    pipeline = { TF_CLI_CONFIG_FILE: join(folder, 'pipeline.tfrc') };
    writeFileSync(pipeline.TF_CLI_CONFIG_FILE, mirror + hcp.credentials('pipeline'));
    writeFileSync(machine.env.TF_CLI_CONFIG_FILE, mirror + hcp.credentials('driftwarden'));
    machine.env.SSL_CERT_FILE = hcp.certificate.file;
    const first = hcp.add('first');
    const { repository } = plannedRoot(machine, 'first', { 'main.tf': cloud('name = "first"') + RESOURCES });
    await repository.apply({ engine: 'tofu', env: pipeline });
    applied = first.state;
  },
  async () => {
    hcp.stop();
    // No test made driftwarden create or tag a workspace, or start a run.
    expect(writes().filter(({ path }) => !/actions\/(?:un)?lock$/.test(path))).toEqual([]);
  },
);
let count = 0;
const rootWith = (code, settings = {}, files = {}) =>
  plannedRoot(stack.machine, `root-${++count}`, { 'main.tf': code + RESOURCES, ...files }, settings);

describe.each(ENGINES)('%s', (engine) => {
  test.each([
    ['cloud with a name', cloud, 'name = "NAME"', undefined],
    ['cloud with tags', cloud, 'tags = ["app"]', 'NAME'],
    ['remote with a name', remote, 'name = "NAME"', undefined],
    ['remote with a prefix', remote, 'prefix = "app-"', 'SUFFIX'],
  ])('%s plans locally, and is refused before init if it is remote or missing', async (_, block, mapping, selected) => {
    const suffix = `n${count}`;
    const name = `app-${suffix}`;
    const settings = { engine, workspace: selected?.replace('NAME', name).replace('SUFFIX', suffix) };
    const { check } = rootWith(block(mapping.replace('NAME', name)), settings);
    expect(await check()).toMatchObject({ steps: [], error: { message: expect.stringMatching(/does not exist/) } });
    expect(hcp.workspaces.has(name)).toBe(false);

    const stored = workspace(name, { tags: ['app'], tagBindings: { app: '' } });
    expect(outcomeOf(await check())).toBe(0);
    expect(writes().filter(({ path }) => path.includes(`${name}/`))).toHaveLength(2);

    stored.lockedBy = 'run-7';
    const { error, steps } = await check();
    expect([steps, error.kind, error.lock, stored.lockedBy]).toEqual([['plan'], 'lock', undefined, 'run-7']);
    expect(error.message).toMatch(/does not say who holds it.*already locked/);
    expect(JSON.stringify(error)).not.toMatch(/force-unlock|driftwarden's own|\w@\w/);

    stored.mode = 'remote';
    expect(await check()).toMatchObject({
      steps: [],
      error: { kind: 'configuration', message: expect.stringContaining('remote execution, which is not supported') },
    });
  });

  test('a workspace that turns remote during a check starts no run', async () => {
    const stored = workspace(`turns-${engine}`);
    const { check } = rootWith(cloud(`name = "turns-${engine}"`), { engine });
    const onStep = (step) => step.endsWith(' plan') && (stored.mode = 'remote');
    expect(outcomeOf(await check({}, { onStep }))).toBe(0);
  });
});

test('a workspace without the tags is not given them, and one must be chosen', async () => {
  workspace('untagged', { tags: ['app'], tagBindings: { team: 'web' } });
  const listed = rootWith(cloud('tags = ["app", "prod"]'));
  expect((await listed.check({ workspace: 'untagged' })).error.message).toMatch(/lacks the cloud block's tags: prod\./);
  expect((await listed.check()).error.message).toMatch(/Set "workspace"/);
  const other = await rootWith(cloud('tags = { team = "data" }')).check({ workspace: 'untagged' });
  expect(other.error.message).toMatch(/tags: team=data\./);
  expect(outcomeOf(await rootWith(cloud('tags = { team = "web" }')).check({ workspace: 'untagged' }))).toBe(0);
});

test('the workspace is found through variables, backend files and the environment', async () => {
  workspace('app-blue');
  const variable = 'variable "colour" {\n  default = "none"\n}\nlocals {\n  name = "app-${var.colour}"\n}\n';
  const computed = rootWith(
    remote('name = local.name') + variable,
    { engine: 'opentofu' },
    { 'b.tfvars': 'colour = "blue"' },
  );
  expect((await computed.check()).error.message).toMatch(/acme\/app-none .* does not exist/);
  expect(outcomeOf(await computed.check({ varFiles: ['b.tfvars'] }))).toBe(0);

  const file = { 'b.hcl': `hostname = "${hcp.host}"\nworkspaces {\n  name = "app-blue"\n}\n` };
  const partial = { backendConfigFiles: ['b.hcl'], backendConfig: { organization: 'acme' } };
  expect(outcomeOf(await rootWith('terraform {\n  backend "remote" {}\n}\n', partial, file).check())).toBe(0);

  const env = { TF_CLOUD_HOSTNAME: hcp.host, TF_CLOUD_ORGANIZATION: 'acme', TF_WORKSPACE: 'app-blue' };
  const bare = await rootWith('terraform {\n  cloud {}\n}\n', { env }).check();
  expect([outcomeOf(bare), bare.root.stateKey]).toEqual([0, JSON.stringify(['cloud', [hcp.host, 'acme', 'app-blue']])]);
  expect(bare.secrets).toContain('token-of-driftwarden');
});

test("a Terragrunt unit reads a dependency's workspace, and does not create a missing one", async () => {
  const files = {
    'network/terragrunt.hcl': '',
    'network/main.tf': cloud('name = "network"') + RESOURCES,
    'app/terragrunt.hcl':
      'dependency "network" {\n  config_path = "../network"\n}\ninputs = { size = dependency.network.outputs.size }\n',
    'app/main.tf': `${cloud('name = "unit"')}variable "size" {}\n${data('a', 1)}output "size" {\n  value = var.size\n}\n`,
  };
  workspace('unit');
  const { check } = plannedRoot(stack.machine, 'units', files, { engine: 'terragrunt', directory: 'app' });
  expect((await check()).error.message).toMatch(/dependency could not be read: .*acme\/network .* does not exist/);
  workspace('network', { mode: 'remote' });
  expect(outcomeOf(await check())).toBe(0);
});

test('with lock: false, a plan is thrown away if the lock came and went while it ran', async () => {
  const stored = workspace('unlocked');
  const { check } = rootWith(cloud('name = "unlocked"') + PAUSABLE, { lock: false });
  async function lockBriefly(round) {
    if (round > 1) return;
    stored.lockedBy = 'run-8';
    const seen = hcp.calls.length;
    await until('a look at the lock', () => hcp.calls.length > seen);
    stored.lockedBy = undefined;
  }
  const result = await withPause(lockBriefly, (env) => check({ env }));
  expect([outcomeOf(result), result.steps.filter((step) => step === 'plan').length]).toEqual([0, 2]);
  expect(result.log).toContain('thrown away: the state was locked');
  expect(writes().filter(({ path }) => path.includes('ws-unlocked'))).toEqual([]);
  stored.lockedBy = 'run-9';
  expect((await check()).error).toMatchObject({ kind: 'lock', message: expect.stringContaining('locked by run-9') });
});

test('doctor and init name remote execution, and pass local execution', async () => {
  workspace('here');
  workspace('there', { mode: 'agent' });
  for (const name of ['here', 'there']) {
    stack.repository(name, { 'main.tf': cloud(`name = "${name}"`) + RESOURCES });
    stack.environment(name);
  }
  const { stdout, stderr } = await stack.run('doctor');
  expect(stdout + stderr).toMatch(/init succeeds[^]*acme\/there .* uses agent execution/);
  const init = async (name) =>
    (await driftwarden(['init'], { cwd: join(stack.folder, name), env: stack.machine.env })).all;
  expect(await init('there')).toMatch(/uses\s+agent\s+execution/);
  expect(await init('here')).not.toMatch(/execution/);
});
