import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { loadConfig } from '../../src/config/load.js';
import { driftwarden } from '../support/cli.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));

const repository = new Repository(machine, 'infra');
const backend = 'terraform {\n  backend "local" {}\n}\n';
repository.commit({
  'envs/prod/main.tf': `${backend}module "net" {\n  source = "../../shared/net"\n}\n`,
  'envs/prod/versions.tf': 'terraform {\r\n  required_version = "= 1.2.3"\r\n}\r\n',
  'envs/prod/eu.tfvars': '',
  'apps/prod/main.tf.json': '{"terraform":{"backend":{"local":{}}}}',
  'odd: "name" #1/main.tofu': backend,
  'shared/net/main.tf': '# backend "s3" {}\n',
  'modules/unused/main.tf': '',
});
const config = join(repository.folder, 'driftwarden.yaml');
const run = (...args) => driftwarden(args, { cwd: repository.folder, env: machine.env });

test('init finds the roots, leaves out the modules, and writes a configuration that loads', async () => {
  expect((await run('init', '--owner', 'team: a')).code).toBe(0);
  const { environments } = await loadConfig(config);
  expect([...environments.values()]).toMatchObject([
    { name: 'apps-prod', directory: 'apps/prod', repo: repository.folder, owner: 'team: a' },
    { name: 'envs-prod', directory: 'envs/prod', version: '1.2.3' },
    { name: 'odd-name-1', directory: 'odd: "name" #1', engine: 'opentofu' },
  ]);
  expect(readFileSync(config, 'utf8')).toContain('# Nothing says whether it is applied with eu.tfvars.');
});

test('init never overwrites without --force', async () => {
  const before = readFileSync(config, 'utf8');
  expect(await run('init')).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
  expect(readFileSync(config, 'utf8')).toBe(before);
});

test("init watches the clone's origin, and leaves its token out", async () => {
  repository.git('remote', 'add', 'origin', 'https://me:hunter2@example.com/infra.git');
  await run('init', '--config', 'remote.yaml');
  expect(readFileSync(join(repository.folder, 'remote.yaml'), 'utf8')).toContain(
    'repo: "https://example.com/infra.git"',
  );
});

test('init outside a repository says so', async () => {
  expect(await run('init', machine.folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not in a git repository'),
  });
});

test('doctor reports each environment, and how to mend a wrong pin', async () => {
  const env = { ...machine.env, TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` };
  const { code, stdout } = await driftwarden(['doctor'], { cwd: repository.folder, env });
  expect(code).toBe(1);
  expect(stdout).toMatch(/ok +apps-prod backend/);
  expect(stdout).toMatch(/failed +envs-prod engine: .*pins terraform 1.2.3.*Install the pinned version/);
});

test('a bad configuration exits 1 with its line, from any command', async () => {
  repository.commit({ 'bad.yaml': 'environments:\n  prod:\n    engine: terraform\n    colour: red\n' });
  for (const command of [['up'], ['status'], ['check', 'prod'], ['doctor']]) {
    expect(await run(...command, '--config', 'bad.yaml')).toMatchObject({
      code: 1,
      all: expect.stringContaining('bad.yaml:4: environments.prod.colour'),
    });
  }
});

test('init writes a glob for roots that lie side by side, finds units, and doctor expands and checks them', async () => {
  const fleet = new Repository(machine, 'fleet');
  const unit = 'terraform {\n  source = "../../../stacks//app"\n}\n';
  fleet.commit({
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`live/${name}/app/terragrunt.hcl`, unit])),
    'live/terragrunt.hcl': 'inputs = {}\n',
    'stacks/app/main.tf': backend,
    'plain/main.tf': backend,
  });
  const env = { ...machine.env, TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` };
  const inFleet = (...args) => driftwarden([...args, '--json'], { cwd: fleet.folder, env });
  expect(JSON.parse((await inFleet('init')).stdout).environments).toMatchObject([
    { name: 'plain', directory: 'plain', engine: 'terraform' },
    ...['a', 'b', 'c'].map((name) => ({
      name: `live-app-${name}`,
      directory: `live/${name}/app`,
      engine: 'terragrunt',
    })),
  ]);
  expect(readFileSync(join(fleet.folder, 'driftwarden.yaml'), 'utf8')).toContain('directory: "live/*/app"');
  expect(JSON.parse((await inFleet('doctor', 'live-app-b')).stdout).checks).toContainEqual(
    expect.objectContaining({ environment: 'live-app-b', check: 'backend', result: 'ok' }),
  );
  expect((await loadConfig(join(fleet.folder, 'driftwarden.yaml'))).environments.size).toBe(4);
});
