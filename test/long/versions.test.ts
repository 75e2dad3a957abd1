import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { binary, binFolder, TOOLS, versionOf } from '../../sandbox/tools.js';
import { installFolder } from '../../src/infra/toolchain/conda.js';
import { data } from '../support/roots.js';
import { outcomeOf, plannedRoot } from '../support/sessions.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const USUAL = versionOf('terraform');
const OLDER = versionOf('olderTerraform');
const older = join(binFolder('olderTerraform'), 'terraform');
const CODE = { 'live/main.tf': data('a', 1) };

// The machine may have a manager of its own, so only the engines and the system's programs are on the PATH.
const basics = [...(['terraform', 'tofu', 'terragrunt'] as const).map(binFolder), '/usr/bin', '/bin'];
const workerWith = (folders, env = {}) => ({
  ...machine,
  env: { ...machine.env, MISE_OFFLINE: '1', PATH: [...folders, ...basics].join(delimiter), ...env },
});
const withMise = workerWith([binFolder('mise')]);
const mise = (...args) => execFileSync(binary('mise'), args, { cwd: '/', env: withMise.env, stdio: 'pipe' });
const rootOf = (worker, name, files, usual = {}) =>
  plannedRoot(worker, name, { ...CODE, ...files }, { directory: 'live', ...usual });
const versionWarnings = ({ root }) => root.warnings.filter((warning) => !warning.startsWith('The state'));

beforeAll(() => {
  mise('link', `terraform@${OLDER}`, installFolder(TOOLS.olderTerraform));
  mise('link', `terragrunt@${versionOf('terragrunt')}`, installFolder(TOOLS.terragrunt));
  mise('reshim');
});

test('each commit is planned with the version that it asks for, and a new version runs init again', async () => {
  const { repository, check } = rootOf(withMise, 'moving', { '.terraform-version': `${OLDER}\n` });
  const first = await check({}, { shows: true });
  expect([outcomeOf(first), first.plan.engineVersion, versionWarnings(first)]).toEqual([2, OLDER, []]);
  expect((await check()).steps).toEqual(['plan']);

  repository.commit({ 'live/.tool-versions': `terraform ${USUAL}\n` });
  const second = await check({}, { shows: true });
  expect([second.plan.engineVersion, second.steps]).toEqual([USUAL, ['init', 'plan', 'show']]);
  expect(second.root.otherInputs).not.toBe(first.root.otherInputs);

  repository.commit({ 'live/.tool-versions': 'terraform 1.9\n' });
  expect(versionWarnings(await check())).toEqual([expect.stringContaining(`exact version. ${OLDER} made the plan`)]);

  repository.commit({ 'live/.tool-versions': 'terraform 1.2.3\n' });
  expect((await check()).error).toMatchObject({
    kind: 'pin',
    message: expect.stringContaining('live/.tool-versions asks for terraform 1.2.3, which mise could not install'),
    diagnostics: [{ detail: expect.stringContaining('offline') }],
  });
});

test("the configuration's version and binary go before the file, and the report says so", async () => {
  const { check } = rootOf(withMise, 'configured', { '.terraform-version': '1.2.3' });
  for (const [settings, version] of [
    [{ version: OLDER }, OLDER],
    [{ binary: 'terraform' }, USUAL],
  ]) {
    const said = `asks for terraform 1.2.3, but ${version} made the plan, because the configuration sets "${Object.keys(settings)}"`;
    expect(versionWarnings(await check(settings))).toEqual([expect.stringContaining(said)]);
  }
});

test('without a manager, another version plans with a warning, and one that the configuration pins does not', async () => {
  const { check } = rootOf(workerWith([]), 'unmanaged', { '.terraform-version': OLDER });
  const result = await check();
  expect([outcomeOf(result), versionWarnings(result)]).toEqual([
    2,
    [expect.stringContaining(`.terraform-version asks for terraform ${OLDER}, but ${USUAL} made the plan. Install`)],
  ]);
  expect((await check({ version: OLDER })).error).toMatchObject({ kind: 'pin' });
});

test("mise never evaluates the repository's file, even behind a shim on a worker that trusts every file", async () => {
  const mark = join(machine.folder, 'evaluated');
  const toml = `[tools]\nterraform = "${OLDER}"\n[env]\nMARK = "{{ exec(command='touch ${mark}') }}"\n`;
  const shims = join(machine.folder, '.local/share/mise/shims');
  const worker = workerWith([shims], { MISE_TRUSTED_CONFIG_PATHS: '/' });
  const { check } = rootOf(worker, 'shimmed', { 'mise.toml': toml }, { passEnv: ['MISE_*'] });
  const result = await check({ binary: 'terraform' }, { shows: true });
  expect([outcomeOf(result), result.plan.engineVersion, existsSync(mark)]).toEqual([2, OLDER, false]);

  execFileSync(join(shims, 'terraform'), ['version'], { cwd: result.checkout, env: worker.env, stdio: 'pipe' });
  expect(existsSync(mark)).toBe(true);
});

test("a unit's files choose both Terragrunt and its engine, although a copy of its source is planned", async () => {
  const files = {
    'unit/terragrunt.hcl': 'terraform {\n  source = "../live"\n}\n',
    'unit/.terraform-version': OLDER,
    '.terraform-version': USUAL,
    '.terragrunt-version': versionOf('terragrunt'),
  };
  const PATH = withMise.env.PATH.replace(`${binFolder('terragrunt')}${delimiter}`, '');
  const settings = { engine: 'terragrunt', directory: 'unit', terragrunt: { engine: 'terraform' } };
  const result = await rootOf(workerWith([], { PATH }), 'unit', files, settings).check({}, { shows: true });
  expect([outcomeOf(result), result.plan?.engineVersion]).toEqual([2, OLDER]);
});

test('tenv is asked once for a version that it lacks, outside the checkout and without credentials', async () => {
  const bin = join(machine.folder, 'tenv-bin');
  const calls = join(bin, 'calls');
  mkdirSync(bin);
  // tenv keeps each program at TENV_ROOT/Terraform/VERSION/terraform.
  const install = `mkdir -p "$TENV_ROOT/Terraform/$3" && ln -s ${older} "$TENV_ROOT/Terraform/$3/terraform"`;
  const script = `#!/bin/sh\necho "$* in $PWD$TF_TOKEN_host" >> ${calls}\n${install}\n`;
  writeFileSync(join(bin, 'tenv'), script, { mode: 0o700 });
  const worker = workerWith([bin], { TENV_ROOT: join(bin, 'root'), TF_TOKEN_host: 'token' });
  const { check } = rootOf(worker, 'tenv', { '.terraform-version': OLDER });
  for (const result of [await check(), await check()]) expect(result.root.engineVersion).toBe(OLDER);
  expect(readFileSync(calls, 'utf8')).toBe(`tf install ${OLDER} in /\n`);
});
