import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { loadEngine, openSession } from '../../src/modules/engines/index.js';
import { engineCommand } from '../../src/modules/engines/terraform/runbook/command.js';
import { terragruntCommand } from '../../src/modules/engines/terragrunt/settings.js';
import { describeFault } from '../../src/services/check/check-errors.js';
import { execute } from '../support/cli.js';
import { fixContext } from '../support/fixing.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localProvider, startGate } from '../support/roots.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const block = (head, ...lines) => `${head} {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;
const INCLUDE = block('include "root"', 'path = find_in_parent_folders("root.hcl")');
const root = (extra = '') =>
  block(
    'remote_state',
    'backend = "local"',
    'generate = { path = "backend.tf", if_exists = "overwrite" }',
    `config = { path = "${machine.folder}/\${basename(path_relative_to_include())}.tfstate" }`,
  ) + extra;
const extra = (...lines) => block('terraform', block('extra_arguments "more"', 'commands = ["plan"]', ...lines));
const hook = (kind, ...words) =>
  block(`${kind}_hook "own"`, 'commands = ["plan"]', `execute = ${JSON.stringify(words)}`);
const app = (inputs = 'size = "small"', source = 'app') =>
  INCLUDE +
  block('terraform', `source = "../../modules//${source}"`) +
  block('dependency "db"', 'config_path = "../db"', 'mock_outputs = { host = "mock", key = "mock" }') +
  block('inputs =', inputs, 'host = dependency.db.outputs.host', 'my-key = dependency.db.outputs.key');
const VARIABLES = ['size', 'host', 'my-key'].map((name) => `variable "${name}" {}\n`).join('');
const MODULE = VARIABLES + data('size', 'var.size') + data('link', '"${var.host} ${var.my-key}"');

const repository = new Repository(machine, 'infra');
const pipeline = (name) =>
  ({ engine: 'terragrunt', directory: `live/${name}`, env: { TG_TF_PATH: 'terraform' } }) as const;
const usual = { engine: 'terragrunt', repo: repository.folder, terragrunt: { engine: 'terraform' } };

beforeAll(async () => {
  repository.commit({
    '.gitignore': '.terragrunt-cache/\n',
    'root.hcl': root(),
    'modules/app/main.tf': MODULE + data('spare', 1),
    'live/db/terragrunt.hcl': INCLUDE,
    'live/db/main.tf': [
      localProvider() + file(machine, 'db'),
      block('output "host"', 'value = "db.example.com"'),
      block('output "key"', `value = "${CANARY}"`, 'sensitive = true'),
    ].join(''),
    'live/app/terragrunt.hcl': app(),
    'live/empty/terragrunt.hcl': INCLUDE,
    'live/empty/main.tf': '',
    'README.md': '',
  });
  for (const name of ['db', 'app']) await repository.apply(pipeline(name));
});

/** Checks a unit, with these files changed. */
async function check(name, files = {}, { settings = {}, env = {}, signal = new AbortController().signal } = {}) {
  const prod = { ...usual, directory: `live/${name}`, schedule: '@daily', owner: 'team', ...settings };
  const config = parseConfig(JSON.stringify({ environments: { prod } }), join(machine.folder, 'driftwarden.yaml'));
  const environment = config.environments.get('prod');
  const workFolder = join(machine.folder, 'work', name);
  const checkout = new Checkout(environment, join(workFolder, 'checkout'), machine.env);
  await checkout.switchTo(await checkout.fetchHead());
  await checkout.write(new Map(Object.entries(files)));
  const steps = [];
  const session = await openSession({
    environment,
    checkout: checkout.folder,
    workFolder,
    lease: join(workFolder, 'engine'),
    signal,
    parentEnv: { ...machine.env, ...env },
    progress: (step) => steps.push(step),
  });
  try {
    const prepared = await session.prepare();
    return { ...prepared, ...(await session.plan()), steps };
  } catch (error) {
    return { failure: JSON.stringify(describeFault(error, new Redactor(session.secrets))), steps };
  } finally {
    await session.close();
  }
}

// The last step changes the unit that the first one expects to be clean.
const step = journey();

step('a unit is planned with its inputs and dependencies, and what it reads is what changes it', async () => {
  const first = await check('app');
  expect(first).toMatchObject({ exitCode: 0, evaluated: 3, modules: [{ prefix: '', folder: 'modules/app' }] });
  expect(first.paths.toSorted()).toEqual(['live/app', 'live/db', 'modules/app', 'root.hcl']);

  const flags = 'arguments = ["-var", "size=large", "-lock-timeout=20m", "-refresh=false"]';
  const second = await check('app', { 'root.hcl': root(extra(flags)) });
  expect(second).toMatchObject({
    exitCode: 2,
    evaluated: 3,
    warnings: expect.arrayContaining([expect.stringContaining('-refresh')]),
  });
  expect(second.otherInputs).not.toBe(first.otherInputs);
  expect(second.steps).not.toContain('terraform init');
});

test('drift is found although errors are ignored and TG_ variables are set, and no hook runs after the plan', async () => {
  const [before, after] = ['before', 'after'].map((name) => join(machine.folder, name));
  const ignoring = block('errors', block('ignore "all"', 'ignorable_errors = [".*"]'));
  const hooks = block('terraform', hook('before', 'touch', before), hook('after', 'touch', after));
  rmSync(join(machine.folder, 'db.txt'));
  const result = await check(
    'db',
    { 'root.hcl': root(ignoring + hooks) },
    { settings: { passEnv: ['T*'] }, env: { TG_SOURCE: '../empty', TG_ALL: 'true' } },
  );
  expect(result).toMatchObject({ exitCode: 2, evaluated: 1, providers: ['local'], paths: ['.'] });
  expect(result.warnings.join()).not.toContain('Provider versions');
  expect([before, after].map(existsSync)).toEqual([true, false]);
});

test('over OpenTofu, the identity checks are given a generated provider', async () => {
  const provider = block('provider "local"', 'alias = "generated"');
  const generate = block(
    'generate "p"',
    'path = "p.tf"',
    'if_exists = "overwrite"',
    `contents = ${JSON.stringify(localProvider() + provider)}`,
  );
  const result = await check('empty', { 'root.hcl': root(generate) }, { settings: { terragrunt: {} } });
  expect(result).toMatchObject({
    engineVersion: '1.11.5',
    signIn: [{ where: 'the local backend' }, { user: 'local' }],
  });
});

const needs = (name, ...lines) =>
  block('dependency "other"', `config_path = "../${name}"`, 'mock_outputs = { port = 1, unused = 2 }', ...lines) +
  'inputs = { port = dependency.other.outputs.port }\n';

test.each([
  ['a target', extra('arguments = ["-target=terraform_data.size"]'), 'add -target'],
  ['an exclusion', block('exclude', 'if = true', 'actions = ["all"]', 'no_run = true'), 'did not plan the unit'],
  ['a hook that applies', block('terraform', hook('before', 'terraform', 'apply', '-auto-approve')), /for ."apply/],
  [
    'a hook that fails',
    block('terraform', hook('before', 'sh', '-c', `echo ${CANARY} >&2; false`)),
    /Failed to execute ."sh/,
  ],
  ['mocks for a unit that is not applied', needs('empty'), 'stand in for dependency.other,'],
  [
    'merged mocks',
    needs('db', 'mock_outputs_merge_strategy_with_state = "shallow"'),
    'for dependency.other.outputs.port,',
  ],
  [
    'bad code',
    `locals { a = "${CANARY}" }\ninputs = { b = tonumber(local.a) }\n`,
    /Invalid function argument.*live\/new\/terragrunt.hcl:5/,
  ],
])('%s is an error, and nothing is planned', async (_, code, message) => {
  const { failure, steps } = await check('new', { 'live/new/terragrunt.hcl': INCLUDE + code, 'live/new/main.tf': '' });
  expect(failure).toMatch(message);
  expect(failure).not.toContain(CANARY);
  expect(steps).not.toContain('terraform plan');
});

test('a workspace that a dependency lacks is not created', async () => {
  const { failure } = await check('app', {}, { settings: { workspace: 'blue' } });
  expect(failure).toMatch(/outputs of a dependency could not be read: its backend has no workspace ."blue/);
});

test('an interrupt reaches the engine, which gives up its lock', async () => {
  const gate = await startGate();
  gate.held = true;
  const stop = new AbortController();
  const checking = check('empty', { 'live/empty/main.tf': gate.hcl }, { signal: stop.signal });
  await gate.reached();
  const lock = join(machine.folder, '.empty.tfstate.lock.info');
  expect(existsSync(lock)).toBe(true);
  stop.abort();
  gate.open();
  expect((await checking).failure).toContain('aborted');
  expect(existsSync(lock)).toBe(false);
  gate.close();
});

step("fixes edit a unit's own input or add a file, and say where anything else is", async () => {
  repository.commit({
    'live/app/terragrunt.hcl': app('size = "large" # why'),
    'modules/app/main.tf': MODULE.replace('${var.host} ', '${var.host}/'),
  });
  const all = await fixContext(machine, { ...usual, directory: 'live/app' });
  expect(JSON.stringify(all.findings)).not.toContain(CANARY);
  const { evidence } = await all.trials.plan(new Map());
  const engine = await loadEngine('terragrunt');
  const stored = engine.openPlan(evidence['plan.json'] as Buffer, 'plan.json', String);
  expect(stored.redactor.text(CANARY)).not.toBe(CANARY);
  const draft = (effect, name) =>
    engine.draft(effect, { ...all, findings: all.findings.filter(({ address }) => address.endsWith(name)) }, undefined);

  const update = await draft('update-code', 'size');
  const disown = await draft('disown', 'spare');
  expect([...update.files]).toEqual([['live/app/terragrunt.hcl', app('size = "small" # why')]]);
  const trial = await all.trials.plan(new Map([...update.files, ...disown.files]));
  expect('plan' in trial && trial.plan.resources.map(({ address, action }) => `${action} ${address}`).sort()).toEqual([
    'forget terraform_data.spare',
    'no-op terraform_data.size',
    'update terraform_data.link',
  ]);
  expect((await draft('update-code', 'link')).obstacles).toMatchObject([
    { file: 'modules/app/main.tf', line: 8, attribute: 'input' },
  ]);

  const context = { root: { command: terragruntCommand(all.environment) } } as never;
  const pull = engineCommand(context, 'state', 'pull');
  const push = engineCommand(context, 'state', 'push', '-force', '-');
  const pushed = await execute('sh', ['-c', `${pull} | sed s/small/tiny/ > ../s.json && ${push} < ../s.json`], {
    cwd: repository.folder,
    env: machine.env,
  });
  expect([pushed.code, readFileSync(join(machine.folder, 'app.tfstate'), 'utf8')]).toEqual([
    0,
    expect.stringContaining('tiny'),
  ]);
});
