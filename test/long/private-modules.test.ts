import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { createCertificate } from '../../sandbox/azure/certificate.js';
import { createMachine } from '../../sandbox/machine.js';
import { startHttpsGit, startRegistry, startSshGit } from '../../sandbox/module-hosts.js';
import { Repository } from '../../sandbox/repository.js';
import { recipe } from '../support/recipes.js';
import { data } from '../support/roots.js';
import { ENGINES, outcomeOf, plannedRoot } from '../support/sessions.js';

const machine = createMachine();
const mounted = join(machine.folder, 'mounted');
const TOKEN = 'quince-otter-4471';
const CODE = data('private', 1);
let https, ssh, registry;

beforeAll(async () => {
  mkdirSync(mounted);
  const certificate = await createCertificate(machine.folder, '127.0.0.1');
  Object.assign(machine.env, { SSL_CERT_FILE: certificate.file, GIT_SSL_CAINFO: certificate.file });
  // A helper of the worker's own, which would write the token to a file.
  writeFileSync(join(machine.folder, '.gitconfig'), '[credential]\nhelper = store\n');
  const library = new Repository(machine, 'library');
  library.commit({ 'main.tf': CODE });
  https = await startHttpsGit(certificate, library, TOKEN);
  registry = await startRegistry(certificate, CODE, TOKEN);
  ssh = await startSshGit(machine, library, mounted);
});
afterAll(async () => {
  for (const server of [https, ssh, registry]) await server?.stop();
  rmSync(machine.folder, { recursive: true, force: true });
});

const filesWithToken = () =>
  readdirSync(machine.folder, { recursive: true, withFileTypes: true })
    .map((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : mounted))
    .filter((path) => !path.startsWith(mounted) && readFileSync(path).includes(TOKEN));

const blocksOf = (heading, replacements) =>
  recipe('use-private-modules', heading, { '/run/secrets': mounted, ...replacements });

describe.each(ENGINES)('with %s', (engine) => {
  /** The module is refused without the recipe, and planned with it. `variables` are the worker's. */
  async function expectPlanned(name, source, settings, variables = {}) {
    const worker = { ...machine, env: { ...machine.env } };
    const files = { 'main.tf': `module "network" {\n  source = "${source}"\n}\n` };
    const { check } = plannedRoot(worker, `${name}-${engine}`, files, { engine });
    expect((await check()).error).toMatchObject({ kind: 'init' });

    Object.assign(worker.env, variables);
    const result = await check(settings, { shows: true });
    expect(outcomeOf(result)).toBe(2);
    expect(result.plan.resources).toMatchObject([{ address: 'module.network.terraform_data.private' }]);
    expect(result.log + JSON.stringify(result.plan)).not.toContain(TOKEN);
    expect(filesWithToken()).toEqual([]);
  }

  test('a module comes from git over HTTPS', async () => {
    const [source, settings] = blocksOf('Git over HTTPS', { 'git.example.com': https.host });
    await expectPlanned('https', source, parse(settings), { MODULES_TOKEN: TOKEN });
  });

  test('a secrets command can give that token', async () => {
    const [source, settings] = blocksOf('Git over HTTPS', { 'git.example.com': https.host });
    const secrets = [{ command: ['printf', '%s', `MODULES_TOKEN=${TOKEN}`] }];
    await expectPlanned('fetched', source, { env: parse(settings).env, secrets });
  });

  test('a module comes from git over SSH', async () => {
    const [source, settings] = blocksOf('Git over SSH', { 'git.example.com': ssh.host });
    await expectPlanned('ssh', source, parse(settings));
  });

  test('a module comes from a registry, with a variable', async () => {
    const [source, line] = blocksOf('A registry, with a variable', {
      'registry.example.com': registry.host,
      registry_example_com: registry.host.replaceAll('.', '_'),
      '=TOKEN': `=${TOKEN}`,
    });
    await expectPlanned('variable', source, {}, Object.fromEntries([line.trim().split('=')]));
  });

  test('a module comes from a registry, with a credentials block', async () => {
    const [file, settings] = blocksOf('A registry, with a credentials block', {
      'registry.example.com': registry.host,
      TOKEN,
    });
    writeFileSync(join(mounted, 'terraformrc'), file);
    await expectPlanned('block', `${registry.host}/acme/network/aws`, parse(settings));
  });
});
