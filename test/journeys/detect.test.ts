import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { binary } from '../../sandbox/tools.js';
import { startGitServer } from '../support/git-server.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider, secretVariable, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const TOKEN = 'repo-token-5f0e';
const stack = useStack(() => {
  stack.workerEnv = {
    TF_CLI_ARGS: '-destroy',
    TF_CLI_ARGS_plan: '-refresh=false',
    REPO_TOKEN: TOKEN,
    TF_VAR_zone: 'b',
    UNRELATED: 'x',
  };
  return stack.start();
});

async function applied(name, files, settings = {}) {
  const repository = stack.repository(name, { 'backend.tf': localBackend(stack, name), ...files });
  await repository.apply();
  stack.environment(name, settings);
  return repository;
}

test('the engine gets exactly the planned commands, and a built environment', async () => {
  const spy = join(stack.folder, 'spy');
  writeFileSync(spy, `#!/bin/sh\necho "$*" >> ${spy}.args\nenv > ${spy}.env\nexec ${binary('terraform')} "$@"\n`, {
    mode: 0o755,
  });
  const repository = await applied('spied', { 'main.tf': data('a', 1) }, { binary: './spy' });
  const clean = await stack.check('spied');
  expect(clean).toMatchObject({
    exit: 0,
    verdict: 'clean',
    coverage: { evaluated: 1 },
    status: { phase: 'clean', cases: [] },
  });
  expect(readdirSync(clean.evidence).sort()).toEqual(['log.txt', 'plan.tfplan', 'report.json']);
  expect(
    readFileSync(`${spy}.args`, 'utf8')
      .replace(/-out=\S+/, '-out=FILE')
      .trim()
      .split('\n'),
  ).toEqual([
    'version -json',
    'init -input=false -no-color',
    'plan -input=false -lock-timeout=5m -detailed-exitcode -out=FILE -json',
  ]);
  const variables = readFileSync(`${spy}.env`, 'utf8');
  expect(variables).toContain('TF_VAR_zone=b');
  expect(variables).not.toMatch(/TF_CLI_ARGS|REPO_TOKEN|UNRELATED|TEMPORAL/);

  repository.commit({ 'main.tf': data('a', 2) });
  expect(readdirSync((await stack.check('spied')).evidence)).toContain('plan.json');
});

describe.each([
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
] as const)('with %s', (engine, command) => {
  test('a workspace, var files, backend config and a module outside the root', async () => {
    const name = `layout-${command}`;
    const repository = stack.repository(name, {
      'modules/app/main.tf': `variable "size" {}\n${data('app', 'var.size')}`,
      'envs/a b/main.tf':
        'terraform {\n backend "local" {}\n}\nvariable "size" {}\nmodule "app" {\n source = "../../modules/app"\n size = "${var.size}-${terraform.workspace}"\n}\n',
      'vars/blue.tfvars': 'size = "large"\n',
    });
    const workspace_dir = join(stack.folder, `${name}-states`);
    const options = {
      engine: command,
      directory: 'envs/a b',
      initFlags: [`-backend-config=workspace_dir=${workspace_dir}`],
    };
    await repository.engine(options, 'init', ...options.initFlags);
    await repository.engine(options, 'workspace', 'new', 'blue');
    await repository.apply({ ...options, flags: ['-var-file=../../vars/blue.tfvars'] });
    stack.environment(name, {
      engine,
      directory: 'envs/a b',
      workspace: 'blue',
      varFiles: ['../../vars/blue.tfvars'],
      backendConfig: { workspace_dir },
    });
    expect(await stack.check(name)).toMatchObject({ verdict: 'clean', coverage: { evaluated: 1 } });

    repository.commit({ 'modules/app/main.tf': `variable "size" {}\n${data('app', 'upper(var.size)')}` });
    expect((await stack.check(name)).findings).toMatchObject([
      {
        address: 'module.app.terraform_data.app',
        cause: 'unapplied-code',
        attributes: [{ live: 'large-blue', code: 'LARGE-BLUE' }],
      },
    ]);

    stack.environment(name, { workspace: 'bleu' });
    expect((await stack.check(name)).error.message).toContain('no workspace "bleu"');
    expect(readdirSync(workspace_dir)).toEqual(['blue']);
  });

  test('pins are honoured, and a missing one is a warning', async () => {
    const name = `pins-${command}`;
    const repository = stack.repository(name, {
      'main.tf': localBackend(stack, name) + localProvider() + file(stack, command),
    });
    await repository.apply({ engine: command });
    stack.environment(name, { engine, version: '1.2.3' });
    expect(await stack.check(name)).toMatchObject({
      exit: 1,
      error: { kind: 'pin', message: expect.stringContaining(`pins ${engine} 1.2.3, but`) },
    });

    stack.environment(name, { version: undefined });
    repository.commit({ '.terraform.lock.hcl': '# no providers\n' });
    expect((await stack.check(name)).error).toMatchObject({
      kind: 'pin',
      message: expect.stringContaining('lock file .terraform.lock.hcl would change'),
    });

    const lockFile = repository.git('show', 'HEAD~:.terraform.lock.hcl');
    repository.commit({ '.terraform.lock.hcl': lockFile.replaceAll('2.9.0', '2.8.0') });
    expect((await stack.check(name)).error.kind).toBe('pin');

    repository.commit({ '.terraform.lock.hcl': null });
    expect(await stack.check(name)).toMatchObject({
      verdict: 'clean',
      warnings: [
        expect.stringContaining('engine version is not pinned'),
        expect.stringContaining('Provider versions are not pinned'),
      ],
    });
  });

  test('a failed plan gives its diagnostic, and never the secret that it quotes', async () => {
    const name = `broken-${command}`;
    const failing = 'output "x" {\n  value = file("/missing/${nonsensitive(var.password)}")\n}\n';
    const repository = stack.repository(name, { 'main.tf': secretVariable + failing });
    stack.environment(name, { engine });
    const report = await stack.check(name);
    expect(report).toMatchObject({ exit: 1, verdict: 'unknown', check: { exitCode: 1 }, status: { phase: 'unknown' } });
    expect(report.error.diagnostics).toMatchObject([
      { location: 'main.tf:6', detail: expect.stringContaining('/missing/(sensitive)') },
    ]);

    repository.commit({ 'main.tf': secretVariable.replace('"\n', '" oops\n') });
    expect((await stack.check(name)).error).toMatchObject({
      kind: 'init',
      message: expect.stringContaining('Missing newline'),
      diagnostics: expect.arrayContaining([expect.objectContaining({ location: 'main.tf:2' })]),
    });
    for (const text of [stack.printed, stack.storedText(), await stack.historyText()])
      expect(text).not.toContain(CANARY);
  });
});

test('it checks the default branch, not what is checked out or uncommitted', async () => {
  const repository = await applied('branches', { 'main.tf': data('a', 1) });
  const commit = repository.git('rev-parse', 'HEAD');
  repository.git('switch', '--quiet', '--create', 'experiment');
  repository.commit({ 'main.tf': data('a', 2) });
  writeFileSync(join(repository.folder, 'main.tf'), data('a', 3));
  expect(await stack.check('branches')).toMatchObject({ verdict: 'clean', check: { branch: 'main', commit } });

  // A git that was killed leaves its lock files in the worker's clone.
  writeFileSync(join(stack.folder, '.driftwarden/work/branches/checkout/.git/index.lock'), '');
  expect((await stack.check('branches')).verdict).toBe('clean');
  expect(readFileSync(join(repository.folder, 'main.tf'), 'utf8')).toBe(data('a', 3));
});

test('a clone that lags its origin is never clean', async () => {
  const repository = await applied('upstream', { 'main.tf': data('a', 1) }, { repo: './laptop' });
  repository.git('clone', '--quiet', '.', '../laptop');
  expect((await stack.check('upstream')).warnings).toContainEqual(expect.stringContaining('is a clone'));
  repository.commit({ 'main.tf': data('a', 2) });
  repository.git('-C', '../laptop', 'fetch', '--quiet');
  expect(await stack.check('upstream')).toMatchObject({
    verdict: 'unknown',
    error: { message: expect.stringContaining('is behind origin/main') },
  });
});

test('a private repository is read with a token that is never shown or stored', async () => {
  const repository = await applied('private', { 'main.tf': data('a', 1) });
  const server = await startGitServer(repository, TOKEN);
  try {
    stack.environment('private', { repo: server.url });
    expect((await stack.check('private')).error.kind).toBe('repository');
    stack.environment('private', { repoTokenEnv: 'REPO_TOKEN' });
    expect((await stack.check('private')).verdict).toBe('clean');
  } finally {
    server.close();
  }
  const gitConfig = readFileSync(join(stack.folder, '.driftwarden/work/private/checkout/.git/config'), 'utf8');
  expect(stack.printed + stack.storedText() + gitConfig).not.toContain(TOKEN);
});

test('a folder with no code is unknown, not clean', async () => {
  stack.repository('empty', { 'docs/README.md': '' });
  stack.environment('empty', { directory: 'docs' });
  expect(await stack.check('empty')).toMatchObject({
    exit: 1,
    error: { message: expect.stringContaining('no Terraform files in "docs"') },
  });
});

test('two environments with one state are a configuration error', async () => {
  await applied('twin-a', { 'main.tf': data('a', 1) });
  stack.repository('twin-b', { 'main.tf': localBackend(stack, 'twin-a') });
  stack.environment('twin-b');
  expect((await stack.check('twin-a')).verdict).toBe('clean');
  expect((await stack.check('twin-b')).error).toMatchObject({
    kind: 'configuration',
    message: expect.stringContaining('twin-b and twin-a use one state'),
  });
});

describe('with a plan that can be held or failed', () => {
  const step = journey();
  let gate, repository;
  beforeAll(async () => {
    gate = await startGate();
    repository = await applied('busy', { 'gate.tf': gate.hcl, 'main.tf': data('a', 1) });
  });
  afterAll(() => gate.close());

  step('a merge that is applied during a check raises no alarm', async () => {
    // The merge lands after the fetch and its apply before the plan, so the old code would destroy what is new.
    const pause = join(stack.folder, 'pause');
    const script = `#!/bin/sh\nif [ "$1" = plan ]; then echo >> ${pause}.plans; while [ ! -e ${pause}.go ]; do sleep 0.1; done; fi\nexec ${binary('terraform')} "$@"\n`;
    writeFileSync(pause, script, { mode: 0o755 });
    stack.environment('busy', { binary: './pause' });
    const checking = stack.check('busy');
    await stack.untilStatus('busy', () => existsSync(`${pause}.plans`));
    const commit = repository.commit({ 'new.tf': data('new', 1) });
    await repository.apply();
    writeFileSync(`${pause}.go`, '');

    expect(await checking).toMatchObject({
      exit: 0,
      verdict: 'clean',
      check: { commit },
      status: { phase: 'clean', cases: [], lastReconcile: null },
    });
    expect(readFileSync(`${pause}.plans`, 'utf8')).toBe('\n\n');
    stack.environment('busy', { binary: undefined });
  });

  step('requests that arrive during a plan share the next one', async () => {
    const before = (await stack.status('busy')).lastCheck.number;
    gate.held = true;
    await stack.run('check', 'busy');
    await gate.reached();
    for (const name of ['check', 'verify', 'check']) await stack.signal('busy', name, {});
    gate.open();
    const { lastCheck } = await stack.untilStatus(
      'busy',
      (status) => status.lastCheck.number > before + 1 && !status.checking,
    );
    expect(lastCheck.number).toBe(before + 2);
  });

  step.each([
    ['a passing fault is retried', [503], 'clean', 1],
    ['a lasting one is retried only so often', [503, 503, 503, 503], 'unknown', 3],
    ['a refusal is not retried', [403, 403], 'unknown', 1],
  ])('%s', async (_, statuses, verdict, failures) => {
    gate.statuses = [...statuses];
    expect((await stack.check('busy')).verdict).toBe(verdict);
    expect(statuses.length - gate.statuses.length).toBe(failures);
  });

  step('a check that keeps failing gets an owner, until one succeeds', async () => {
    gate.statuses = [];
    const { cases } = await stack.status('busy');
    expect(cases).toMatchObject([
      { phase: 'failing', owner: 'platform-team', waiting: { for: 'a fix for the failing check' } },
    ]);
    expect((await stack.run('show', 'busy', cases[0].id)).stdout).toMatch(
      /Read the plan's error\..*\n.*driftwarden check busy --wait/,
    );
    expect((await stack.check('busy')).status).toMatchObject({
      phase: 'clean',
      lastReconcile: { outcome: 'recovered' },
    });
  });
});

test('parallel checks share a plugin cache without corrupting it', async () => {
  const names = ['cache-a', 'cache-b'];
  const env = { TF_PLUGIN_CACHE_DIR: mkdtempSync(join(stack.folder, 'plugins-')) };
  const spy = join(stack.folder, 'slow-init');
  const marked = `if [ "$1" = init ]; then echo start >> ${spy}.log; sleep 2; echo end >> ${spy}.log; fi`;
  writeFileSync(spy, `#!/bin/sh\n${marked}\nexec ${binary('terraform')} "$@"\n`, { mode: 0o755 });
  for (const name of names)
    await applied(name, { 'main.tf': localProvider() + file(stack, name) }, { env, binary: spy });
  const reports = await Promise.all(names.map((name) => stack.check(name)));
  expect(reports.map(({ verdict }) => verdict)).toEqual(['clean', 'clean']);
  expect(readFileSync(`${spy}.log`, 'utf8')).toBe('start\nend\nstart\nend\n');
});

test('a rule in the repository mutes a perpetual diff, and a bad rule is an error with its line', async () => {
  const rule =
    'rules:\n  - address: terraform_data.a\n    attribute: input\n    reason: it is the time\n    expires: 2999-01-01\n';
  const repository = await applied('noisy', { 'main.tf': data('a', 'timestamp()'), 'driftwarden-noise.yaml': rule });
  expect(await stack.check('noisy')).toMatchObject({
    verdict: 'clean',
    check: { exitCode: 2 },
    suppressed: [{ path: 'input', reason: expect.stringContaining('it is the time') }],
    status: { cases: [] },
  });
  repository.commit({ 'driftwarden-noise.yaml': rule.replace('2999-01-01', 'never') });
  expect((await stack.check('noisy')).error.message).toContain('driftwarden-noise.yaml:5');
});

test('a state that is not the one last compared is unknown, and one that an apply emptied is clean', async () => {
  const repository = await applied('mistyped', { 'main.tf': data('a', 1) });
  expect((await stack.check('mistyped')).verdict).toBe('clean');
  repository.commit({ 'main.tf': '', 'backend.tf': localBackend(stack, 'mistpyed') });
  expect(await stack.check('mistyped')).toMatchObject({
    verdict: 'unknown',
    error: { kind: 'incomplete', message: expect.stringContaining('compared 1 resource') },
  });
  repository.commit({ 'backend.tf': localBackend(stack, 'mistyped') });
  await repository.apply();
  expect((await stack.check('mistyped')).verdict).toBe('clean');
});

test("a secret is in neither a clean check's log as a key, nor a provider's error through a module", async () => {
  const keyed = `resource "terraform_data" "a" {\n for_each = toset([nonsensitive(sensitive("${CANARY}"))])\n}\n`;
  const repository = await applied('hidden', { 'main.tf': keyed });
  await stack.check('hidden');
  const log = ({ evidence }) => readFileSync(join(evidence, 'log.txt'), 'utf8');
  expect(log(await stack.check('hidden'))).toContain('terraform_data.a["…"]');

  const refused = 'resource "local_file" "a" {\n filename = "a"\n content = "a"\n file_permission = var.mode\n}\n';
  repository.commit({
    'main.tf': `${localProvider()}module "m" {\n source = "./m"\n mode = "${CANARY}"\n}\n`,
    'm/main.tf': `variable "mode" {\n sensitive = true\n}\n${refused}`,
  });
  const failed = await stack.check('hidden');
  expect(JSON.stringify(failed.error)).toContain('(sensitive)');
  expect(JSON.stringify(failed) + log(failed)).not.toContain(CANARY);
});
