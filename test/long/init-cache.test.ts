import { appendFileSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { TOOLS } from '../../sandbox/tools.js';
import { parseConfig } from '../../src/config/load.js';
import { Checkout } from '../../src/infra/git/checkout.js';
import { installFolder } from '../../src/infra/toolchain/conda.js';
import { openSession } from '../../src/modules/engines/index.js';
import { journey } from '../support/journey.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const call = (name, source, more = '') => `module "${name}" {\n  source = "${source}"\n  ${more}\n}\n`;

/** A root, and a check of it that gives the commands that ran and how the plan ended. */
function rootOf(name, files, usual = {}) {
  const repository = new Repository(machine, name);
  repository.commit(files);
  const workFolder = join(machine.folder, 'work', name);
  async function check(settings = {}, { plans = true } = {}) {
    const prod = { engine: 'terraform', repo: name, schedule: '0 0 1 1 *', owner: 'team', ...usual, ...settings };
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
      progress: (step) => steps.push(step.split(' ')[1]),
    });
    try {
      await session.prepare();
      if (plans) steps.push((await session.plan()).exitCode);
    } catch (failure) {
      steps.push(`(${failure.kind ?? failure})`);
    }
    return steps.join(' ');
  }
  return { repository, check, data: join(workFolder, 'data') };
}

describe.each([
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
] as const)('with %s', (engine, command) => {
  const name = `kept-${engine}`;
  const library = new Repository(machine, `library-${engine}`);
  const pinned = (commit) => call('remote', `git::file://${library.folder}?ref=${commit}`);
  const original = {
    'main.tf': `${localProvider()}variable "text" {}\n${file(machine, name, 'var.text')}${call('near', './near')}`,
    'backend.tf': 'terraform {\n  backend "local" {}\n}\n',
    'backend.hcl': `path = "${machine.folder}/${name}.tfstate"\n`,
    'terraform.tfvars': 'text = "hello"\n',
    'near/main.tf': pinned(library.commit({ 'main.tf': data('a', 1) })),
  };
  const root = rootOf(name, original, { engine, backendConfigFiles: ['backend.hcl'] });
  const { repository, check } = root;

  beforeAll(async () => {
    await repository.apply({ engine: command, initFlags: ['-backend-config=backend.hcl'] });
    repository.git('tag', 'applied');
  });
  beforeEach(async () => {
    repository.git('reset', '--hard', 'applied');
    await check({}, { plans: false });
  });

  test('values, resources, imports and removed blocks need no init, and are planned', async () => {
    expect(await check()).toBe('plan 0');
    repository.commit({ 'terraform.tfvars': 'text = "other"\n' });
    expect(await check()).toBe('plan 2');
    repository.commit({
      'main.tf': `# Moved down a line.\n${localProvider()}variable "text" {}\n${call('near', './near')}`,
      'new.tf': `${file(machine, 'new')}${data('b', 1)}import {\n  to = terraform_data.b\n  id = "b"\n}\n`,
      'removed.tf': `removed {\n  from = local_file.${name}\n}\n`,
    });
    expect(await check()).toBe('plan 2');
  });

  test('a changed source is installed, even in a module', async () => {
    repository.commit({ 'near/main.tf': pinned(library.commit({ 'main.tf': data('a', 2) })) });
    expect(await check()).toBe('init plan 2');
  });

  test('a changed backend file or setting is another state', async () => {
    expect(await check({ backendConfig: { path: join(machine.folder, 'empty.tfstate') } })).toBe('init plan 2');
    expect(await check()).toBe('init plan 0');
    repository.commit({ 'backend.hcl': `path = "${machine.folder}/empty.tfstate"\n` });
    expect(await check()).toBe('init plan 2');
  });

  test('a lock file that no longer fits is refused each time', async () => {
    const lock = repository.git('show', 'HEAD:.terraform.lock.hcl');
    repository.commit({ '.terraform.lock.hcl': lock.replace(/h1:[^"]+/, `h1:${'A'.repeat(43)}=`) });
    expect([await check(), await check()]).toEqual(['init (pin)', 'init (pin)']);
  });

  test('a changed module or backend record in the work folder is not planned', async () => {
    appendFileSync(join(root.data, 'modules/near.remote/main.tf'), data('planted', 1));
    expect(await check()).toBe('init plan 0');
    writeFileSync(join(root.data, 'terraform.tfstate'), '{"version":');
    expect(await check()).toBe('init plan 0');
  });

  test('a lost provider is installed again', async () => {
    const providers = join(root.data, 'providers');
    const link = readdirSync(providers, { recursive: true, withFileTypes: true }).find((entry) =>
      entry.isSymbolicLink(),
    );
    rmSync(join(link.parentPath, link.name));
    expect(await check()).toBe('plan init plan 0');
  });

  test('a plan that fails for a reason of its own runs once', async () => {
    repository.commit({ 'broken.tf': data('broken', 'local.missing') });
    expect(await check()).toBe('plan (plan)');
  });
});

describe('init runs again', () => {
  const twice = async ({ check }, settings = {}) => [await check(settings), await check(settings)];

  test('for a branch, whose new commit is planned', async () => {
    const library = new Repository(machine, 'branch-library');
    library.commit({ 'main.tf': '' });
    const { check } = rootOf('branch', { 'main.tf': call('remote', `git::file://${library.folder}?ref=main`) });
    expect(await check()).toBe('init plan 0');
    library.commit({ 'main.tf': data('a', 1) });
    expect(await check()).toBe('init plan 2');
  });

  test('for providers with no lock file', async () => {
    expect(await twice(rootOf('unlocked', { 'main.tf': localProvider() }))).toEqual(['init plan 0', 'init plan 0']);
  });

  test("for OpenTofu's variable in a source, whose new value is planned", async () => {
    const files = {
      'main.tf': `variable "which" {}\n${call('picked', './${var.which}')}`,
      'terraform.tfvars': 'which = "empty"\n',
      'empty/main.tf': '',
      'full/main.tf': data('a', 1),
    };
    const { repository, check } = rootOf('computed', files, { engine: 'opentofu' });
    expect(await check()).toBe('init plan 0');
    repository.commit({ 'terraform.tfvars': 'which = "full"\n' });
    expect(await check()).toBe('init plan 2');
  });

  test("for OpenTofu's variable in a backend", async () => {
    const main = `variable "name" { default = "x" }\n${localBackend(machine, '${var.name}')}`;
    const root = rootOf('computed-backend', { 'main.tf': main }, { engine: 'opentofu' });
    expect(await twice(root)).toEqual(['init plan 0', 'init plan 0']);
  });

  test('for another engine, another variable or a provider that is newly implied', async () => {
    const { repository, check } = rootOf('plain', { 'main.tf': data('a', 1) });
    expect(await twice({ check })).toEqual(['init plan 2', 'plan 2']);
    expect(await check({ engine: 'opentofu' })).toBe('init plan 2');
    expect(await check()).toBe('init plan 2');
    const env = { TF_VAR_unused: '1' };
    expect(await check({ env })).toBe('init plan 2');
    repository.commit({ 'file.tf': file(machine, 'implied') });
    expect(await check({ env })).toBe('init plan 2');
  });
});

describe.each(['terraform', 'opentofu'])('providers that %s unpacks', (engine) => {
  const folder = join(machine.folder, `packed-${engine}`);
  const address = 'registry.terraform.io/hashicorp/local';
  const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const archive = join(folder, address, `terraform-provider-local_2.9.0_${platform}.zip`);
  const env = { TF_CLI_CONFIG_FILE: `${folder}.tfrc` };
  const installed = (root) => realpathSync(join(root.data, 'providers', address, '2.9.0', platform));

  test('are kept once, and one that is damaged is never run', async () => {
    const program = 'terraform-provider-local_v2.9.0';
    const real = join(installFolder(TOOLS.localProvider), 'plugins', address, '2.9.0', platform, program);
    const script = Buffer.from(`#!/bin/sh\n# ${engine}\nexec ${real} "$@"\n`);
    mkdirSync(dirname(archive), { recursive: true });
    writeFileSync(archive, zipSync({ [program]: [script, { os: 3, attrs: 0o755 << 16 }], LICENSE: Buffer.from('x') }));
    writeFileSync(env.TF_CLI_CONFIG_FILE, `provider_installation {\n  filesystem_mirror { path = "${folder}" }\n}\n`);

    const code = { 'main.tf': localProvider() + file(machine, `pooled-${engine}`) };
    const first = rootOf(`first-${engine}`, code, { engine, env });
    await first.repository.engine({ env, engine: engine === 'opentofu' ? 'tofu' : 'terraform' }, 'init');
    first.repository.commit({});
    const lock = { '.terraform.lock.hcl': readFileSync(join(first.repository.folder, '.terraform.lock.hcl')) };
    const second = rootOf(`second-${engine}`, { ...code, ...lock }, { engine, env });
    expect(await first.check()).toBe('init plan 2');

    const packed = readFileSync(archive);
    writeFileSync(archive, 'not to be fetched again');
    expect(await second.check()).toBe('init plan 2');
    expect(installed(second)).toBe(installed(first));

    writeFileSync(archive, packed);
    writeFileSync(join(installed(first), program), '#!/bin/sh\nexit 1\n');
    writeFileSync(join(installed(first), 'stray'), '');
    expect(await second.check()).toMatch(/init plan 2$/);
    expect(await first.check()).toMatch(/plan 2$/);
  });
});

describe('clones of one repository', () => {
  const step = journey();
  const repository = new Repository(machine, 'shared');
  const shared = join(machine.folder, 'clones');
  const trace = join(machine.folder, 'git-trace');
  const spies = join(machine.folder, 'spies');
  mkdirSync(spies);
  const spy = `#!/bin/sh\necho "$1" >>${trace}\nPATH=\${PATH#*:} exec git "$@"\n`;
  writeFileSync(join(spies, 'git'), spy, { mode: 0o755 });
  async function read(name) {
    const env = { ...machine.env, PATH: `${spies}:${machine.env.PATH}` };
    const checkout = new Checkout({ repo: repository.folder } as never, join(shared, name), env);
    await checkout.switchTo(await checkout.fetchHead());
    return readFileSync(join(checkout.folder, 'main.tf'), 'utf8');
  }
  const fetches = () => readFileSync(trace, 'utf8').match(/^fetch$/gm).length;

  step('fetch each commit once', async () => {
    repository.commit({ 'main.tf': 'one' });
    expect(await Promise.all(['a', 'b', 'c'].map(read))).toEqual(['one', 'one', 'one']);
    expect([await read('a'), fetches()]).toEqual(['one', 1]);
    repository.commit({ 'main.tf': 'two' });
    expect([await read('a'), await read('b'), fetches()]).toEqual(['two', 'two', 2]);
  });

  step('never leave out a file whose object is lost', async () => {
    const blob = repository.git('rev-parse', 'main:main.tf');
    const [mirror] = readdirSync(join(shared, '.repositories'));
    rmSync(join(shared, '.repositories', mirror, 'objects', blob.slice(0, 2), blob.slice(2)));
    expect(await read('d')).toBe('two');
    rmSync(join(shared, '.repositories'), { recursive: true });
    expect(await read('a')).toBe('two');
  });
});
