import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { parse } from 'yaml';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { HcpServer } from '../../sandbox/hcp.js';
import { loadEngine } from '../../src/modules/engines/index.js';
import { driftwarden } from '../support/cli.js';
import { fixContext } from '../support/fixing.js';
import { journey } from '../support/journey.js';
import { block, layout, stackBlock } from '../support/layouts.js';
import { CANARY, data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => undefined);

/** Runs `init` in a repository, and gives a function that runs `doctor` there. */
async function setUp(repository, variables = {}, defaults = '') {
  const options = { cwd: repository.folder, env: { ...stack.machine.env, ...variables } };
  expect(await driftwarden(['init'], options)).toMatchObject({ code: 0 });
  const file = join(repository.folder, 'driftwarden.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('defaults:\n', `defaults:\n${defaults}`));
  return (...args) => driftwarden(['doctor', ...args], options);
}

const plansIn = (result) =>
  result
    .json()
    .checks.flatMap(({ environment, check, message }) => (check === 'plan' ? `${environment}: ${message}` : []));
const CLEAN = 'it succeeds, compares 1 resource and has no changes';

describe('on S3', () => {
  let cloud;
  beforeAll(async () => {
    cloud = await AwsCloud.start(stack.folder);
    await cloud.s3().send(new CreateBucketCommand({ Bucket: 'example-state' }));
  });
  afterAll(() => cloud.stop());

  test.each([
    ['init-backend-hcl', (name) => [`envs/${name}`, 'backend.hcl', []]],
    ['init-tfvars-per-env', (name) => ['.', `vars/${name}_backend.tfvars`, [`-var-file=vars/${name}.tfvars`]]],
  ])("%s plans each environment against its pipeline's state", async (fixture, pipeline) => {
    const repository = stack.repository(fixture, layout(fixture));
    const env = cloud.variables('pipeline');
    // Only prod is applied, so a plan of the wrong state would show.
    const [directory, backend, flags] = pipeline('prod');
    await repository.apply({ directory, env, flags, initFlags: [`-backend-config=${backend}`] });
    const doctor = await setUp(repository, env, '  identity: { waiver: a test }\n');
    const result = await doctor('--plan', '--json');
    expect(plansIn(result)).toEqual([
      expect.stringMatching(/^dev: it succeeds.* has changes/),
      expect.stringMatching(/^dev: The state is empty/),
      `prod: ${CLEAN}`,
    ]);
    expect(result.json()).toMatchObject({ ok: true, ready: true });
  });
});

test('doctor is ready only once every root has planned, and names the key for each that has not', async () => {
  const root = (name, code = '') => ({ [`${name}/a/main.tf`]: localBackend(stack, name) + code });
  const repository = stack.repository('mixed', {
    'needs-value/main.tf': localBackend(stack, 'needs-value') + 'variable "size" {}\n',
    'more/broken/b/main.tf': localBackend(stack, 'broken') + data('a', 'local.missing'),
    ...root('spaces', data('a', 'terraform.workspace')),
    'spaces/a/dev.tfvars': '',
  });
  const doctor = await setUp(repository);
  const unplanned = await doctor('needs-value');
  expect(unplanned).toMatchObject({ code: 0, stdout: expect.stringContaining('nothing was planned') });
  expect(unplanned.stdout).not.toContain('Ready');

  const { ready, checks } = (await doctor('--plan', '--json')).json();
  const failed = checks.filter(({ result }) => result === 'failed');
  expect([ready, Object.fromEntries(failed.map(({ environment, keys }) => [environment, keys]))]).toEqual([
    false,
    { 'needs-value': ['varFiles', 'env'], b: [], dev: ['workspace'] },
  ]);
  expect((await doctor('needs-value', '--plan')).stdout).toContain('In the configuration, see varFiles or env.');
});

test('init leaves out a root whose plans run in HCP, and says when it cannot tell', async () => {
  const hcp = await HcpServer.start(stack.folder);
  const settings = join(stack.folder, 'hcp.tfrc');
  writeFileSync(settings, hcp.credentials('driftwarden'));
  hcp.add('here');
  hcp.add('there', { mode: 'remote' });
  const root = (name) => [
    `${name}/main.tf`,
    block(
      'terraform',
      block('cloud', `hostname = "${hcp.host}"`, 'organization = "acme"', block('workspaces', `name = "${name}"`)),
    ),
  ];
  const repository = stack.repository('hosted', Object.fromEntries(['here', 'there', 'unknown'].map(root)));
  const env = { ...stack.machine.env, TF_CLI_CONFIG_FILE: settings, SSL_CERT_FILE: hcp.certificate.file };
  const result = await driftwarden(['init', '--json'], { cwd: repository.folder, env }).finally(() => hcp.stop());
  expect(result.json()).toMatchObject({
    environments: [
      { name: 'here', notes: [] },
      { name: 'unknown', notes: [expect.stringMatching(/not known whether.*does not exist/)] },
    ],
    leftOut: [{ name: 'there', why: expect.stringContaining('remote execution, which is not supported') }],
  });
});

const remoteState = () =>
  block(
    'remote_state',
    'backend = "local"',
    'generate = { path = "backend.tf", if_exists = "overwrite" }',
    `config = { path = "${stack.folder}/unit-\${basename(path_relative_to_include())}.tfstate" }`,
  );
const INCLUDE = block('include "root"', 'path = find_in_parent_folders("root.hcl")');

test('init-terragrunt-stack plans a unit that its stack downloads', async () => {
  const catalog = stack.repository('catalog.git', {
    'units/queue/terragrunt.hcl': '',
    'units/queue/main.tf': data('a', 1),
  });
  catalog.git('tag', 'v1');
  appendFileSync(
    join(stack.folder, '.gitconfig'),
    `[url "file://${stack.folder}/"]\ninsteadOf = https://git.example.invalid/\n`,
  );
  const doctor = await setUp(stack.repository('downloads', layout('init-terragrunt-stack')));
  expect(plansIn(await doctor('--plan', '--json'))[0]).toMatch(/^queue: it succeeds.* has changes/);
});

describe('a stack', () => {
  const step = journey();
  const APP = 'live/prod/.terragrunt-stack/eu/.terragrunt-stack/app';
  const DB = 'live/base/.terragrunt-stack/db';
  const base = (size) =>
    stackBlock('unit "db"', '../../parts/db', 'db', `values = { size = "${size}", password = "${CANARY}" }`);
  let repository;

  step('gives a verdict on each unit, through a nested stack and a dependency in another stack', async () => {
    repository = stack.repository('stacks', {
      '.gitignore': '.terragrunt-stack/\n.terragrunt-cache/\n',
      'root.hcl': remoteState(),
      'code/main.tf': `variable "size" {}\n${data('size', 'var.size')}output "size" { value = var.size }\n`,
      'parts/db/terragrunt.hcl': `${INCLUDE}terraform { source = "\${get_repo_root()}/code" }\ninputs = { size = values.size }\n`,
      'parts/app/terragrunt.hcl': [
        `${INCLUDE}terraform { source = "\${get_repo_root()}/code" }\n`,
        block('dependency "db"', 'config_path = values.db'),
        'inputs = { size = dependency.db.outputs.size }\n',
      ].join(''),
      'parts/region/terragrunt.stack.hcl': stackBlock(
        'unit "app"',
        '${get_repo_root()}/parts/app',
        'app',
        'values = { db = values.db }',
      ),
      'live/base/terragrunt.stack.hcl': base('small'),
      'live/prod/terragrunt.stack.hcl': stackBlock(
        'stack "eu"',
        '../../parts/region',
        'eu',
        `values = { db = "\${get_repo_root()}/${DB}" }`,
      ),
    });
    await repository.engine({ engine: 'terragrunt', directory: 'live' }, 'stack', 'generate');
    for (const directory of [DB, APP]) await repository.apply({ engine: 'terragrunt', directory });
    repository.commit({
      'live/base/terragrunt.stack.hcl': base('large'),
      // A stack that cannot be generated stops no unit of another.
      'live/prod/broken/terragrunt.stack.hcl': stackBlock('unit "gone"', './missing', 'gone'),
    });

    expect(await stack.run('init', repository.folder)).toMatchObject({ code: 0 });
    const written = parse(readFileSync(join(stack.folder, 'driftwarden.yaml'), 'utf8'));
    Object.assign(stack.config, written, { environments: {} });
    stack.environment('*', { engine: 'terragrunt', repo: written.defaults.repo, directory: 'live/**' });
    await stack.start();
    const { environments } = await stack.json('check', '--all', '--wait');
    expect(Object.fromEntries(environments.map(({ environment, verdict }) => [environment, verdict]))).toEqual({
      'base-db': 'drift',
      'prod-eu-app': 'clean',
      'prod-broken-gone': 'unknown',
    });
    expect(stack.printed).not.toContain(CANARY);
  });

  step("has a unit's values edited, and says where to write any other fix", async () => {
    const all = await fixContext(stack.machine, { engine: 'terragrunt', repo: repository.folder, directory: DB });
    const context = { ...all, findings: all.findings.filter(({ address }) => address === 'terraform_data.size') };
    const engine = await loadEngine('terragrunt');
    const { files } = await engine.draft('update-code', context, undefined);
    expect([...files]).toEqual([['live/base/terragrunt.stack.hcl', base('small')]]);
    expect(await all.trials.plan(files)).toMatchObject({ plan: { resources: [{ action: 'no-op' }] } });
    expect(await engine.draft('disown', context, undefined)).toEqual({
      files: new Map(),
      obstacles: [
        expect.objectContaining({
          file: 'live/base/terragrunt.stack.hcl',
          line: 1,
          why: expect.stringContaining('a .tf file in parts/db'),
        }),
      ],
    });
  });
});
