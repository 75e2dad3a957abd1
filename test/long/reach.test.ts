import { copyFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Supervised, until } from '../../sandbox/processes.js';
import { CLI } from '../support/cli.js';
import { fixContext } from '../support/fixing.js';
import { journey } from '../support/journey.js';
import { CANARY, data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const CHECK = 'it changes no other environment';
const MODULE = 'modules/app/main.tf';
const moduleWith = (size) => `variable "size" {\n  default = "${size}"\n}\n${data('app', 'var.size')}`;
const rootOf = (name, source, extra = '') =>
  `${localBackend(stack, name)}module "app" {\n  source = "${source}"\n${extra}}\n`;
const stagingValues = (password) => ({ 'values/staging.tfvars': `phrase = "${password}"\n` });
const PHRASE = 'variable "phrase" {\n  sensitive = true\n}\n';
const STAGING = { engine: 'tofu', directory: 'staging', flags: ['-var-file=../values/staging.tfvars'] } as const;

let repository, id, branch;
const stack = useStack(async () => {
  await stack.withGitHub();
  repository = stack.repository('infra', {
    '.gitignore': '.terraform/\n.terragrunt-cache/\n',
    [MODULE]: moduleWith('small'),
    'prod/main.tf': rootOf('prod', '../modules/app'),
    'staging/main.tf': rootOf('staging', './linked') + PHRASE + data('phrase', 'var.phrase') + data('own', 1),
    ...stagingValues(CANARY),
    'broken/main.tf': 'this is not HCL',
  });
  symlinkSync('../modules/app', join(repository.folder, 'staging/linked'));
  repository.commit({});
  await repository.apply({ directory: 'prod' });
  await repository.apply(STAGING);
  const common = { repo: './infra', branchPoll: '1s' };
  stack.environment('prod', { ...common, directory: 'prod', branch: 'main', github: stack.github.settings });
  // It is never checked, and reads the module through a link.
  const varFiles = ['../values/staging.tfvars'];
  stack.environment('staging', { ...common, engine: 'opentofu', directory: 'staging', varFiles });
  stack.environment('broken', { ...common, directory: 'broken' });
  stack.environment('release', { ...common, directory: 'staging', branch: 'release', workspace: 'release' });
  await stack.startTemporal();
  await stack.start('worker', '--queue', 'driftwarden');
});

const show = () => stack.json('show', 'prod', id, '--wait');
const checkOf = ({ checks }) => checks.find(({ name }) => name === CHECK);
const resultsOf = ({ fix }) => Object.fromEntries(fix.elsewhere.map((other) => [other.environment, other.result]));
const pull = () => stack.github.pulls.find(({ head }) => head === branch);

async function provedAgain(cause: () => unknown) {
  const before = (await show()).fix.proof.at;
  await cause();
  const isNew = async () => {
    const view = await show();
    return view.fix.proof.at !== before && view.phase !== 'preparing' && view;
  };
  return until('the next proof', isNew, 90_000, 500);
}

const step = journey();

step('a fix is planned only where its files reach, and drift that was there does not count against it', async () => {
  const staging = rootOf('staging', './linked') + PHRASE + data('phrase', 'var.phrase') + data('own', 2);
  repository.commit({
    'prod/main.tf': rootOf('prod', '../modules/app', '  size = "large"\n'),
    'staging/main.tf': staging,
  });
  id = (await stack.check('prod')).status.cases[0].id;
  const view = await stack.fix('prod', id, 'update-code');
  branch = view.fix.branch;
  expect([view.phase, view.fix.problem]).toEqual(['awaiting-merge', null]);
  expect(checkOf(view)).toMatchObject({ result: 'passed', note: 'its files reach no other environment' });

  const commented = await provedAgain(() =>
    repository.commitOn(branch, { [MODULE]: `# The app.\n${moduleWith('small')}` }),
  );
  expect(commented).toMatchObject({ phase: 'awaiting-merge', patch: expect.stringContaining('+# The app.') });
  expect(commented.fix.elsewhere).toMatchObject([
    { environment: 'staging', summary: 'it changes nothing; its own drift (1 finding) stays as it is' },
  ]);
  expect(commented.fix.notes).toContainEqual(expect.stringContaining('not planned in release'));
  await until('the proof', () => pull().body.includes(`passed: ${CHECK} (planned in staging)`));
});

step(
  "somebody's push that changes another environment is refused, with its values and without its secrets",
  async () => {
    const view = await provedAgain(() =>
      repository.commitOn(branch, { [MODULE]: moduleWith('huge'), ...stagingValues('canary-second-0f3b') }),
    );
    expect(view).toMatchObject({ phase: 'refused', patch: null, fix: { patch: null } });
    expect(checkOf(view).reason).toMatch(
      /^it also changes staging: .*module.app.terraform_data.app \(input from "small" to "huge"\)/,
    );
    expect(view.fix.elsewhere[0].findings.map(({ address }) => address).sort()).toEqual([
      'module.app.terraform_data.app',
      'terraform_data.phrase',
    ]);
    expect((await stack.run('show', 'prod', id)).stdout).toMatch(
      /Other environments.*staging.*live +"small".*code +"huge"/s,
    );
    await until('the warning', () => /\*\*Do not merge.*In staging.*code +"huge"/s.test(pull().body));

    const everything = [stack.printed, stack.storedText(), await stack.historyText(), pull().body].join();
    expect(everything).not.toContain('canary-');
    expect(await stack.status('staging')).toMatchObject({ phase: 'unchecked', cases: [] });
  },
);

step(
  'an environment that is paused, or whose queue has no worker, is no pass until its own worker plans it',
  async () => {
    const unit = `terraform {\n  source = "../modules//app"\n}\ninputs = { size = get_env("EDGE_SIZE") }\n`;
    const generated = `generate "backend" {\n  path = "backend.tf"\n  if_exists = "overwrite"\n  contents = <<EOT\n${localBackend(stack, 'edge')}EOT\n}\n`;
    repository.commitOn(branch, { [MODULE]: `# Shared.\n${moduleWith('small')}`, ...stagingValues(CANARY) });
    repository.commit({ 'edge/terragrunt.hcl': unit + generated });
    const settings = { engine: 'terragrunt', directory: 'edge', taskQueue: 'edge', passEnv: ['EDGE_SIZE'] };
    stack.environment('edge', { repo: './infra/.git', ...settings });
    await stack.json('pause', 'staging', '--for', '1h', '--reason', 'a migration', '--as', 'sam');
    const isHeld = async () => {
      const view = await show();
      expect(view.fix.proof).not.toBeNull();
      return view.fix.elsewhere?.filter(({ result }) => result === 'unplanned').length === 2 && view;
    };
    await stack.check('prod');
    const held = await until('both to be named', isHeld, 90_000, 500);
    expect(held).toMatchObject({ phase: 'refused', patch: null });
    expect(held.fix.elsewhere.map(({ summary }) => summary)).toEqual([
      expect.stringContaining('sam has paused it'),
      expect.stringContaining('No worker serves its task queue, edge'),
    ]);
    expect(held.nextStep.commands).toEqual(['driftwarden check prod --wait']);

    // Only this worker has what the unit needs.
    const { folder, machine } = stack;
    const edge = new Supervised([process.execPath, CLI, 'worker', '--queue', 'edge'], {
      folder,
      cwd: folder,
      env: { ...machine.env, EDGE_SIZE: 'tiny' },
    });
    await until('the second worker', () => edge.output.includes('Temporal is at'));
    await stack.json('resume', 'staging');
    const view = await provedAgain(() => stack.check('prod'));
    expect([view.phase, resultsOf(view)]).toEqual(['awaiting-merge', { staging: 'unchanged', edge: 'unchanged' }]);
  },
);

step('a patch that driftwarden writes is planned there too, and passes where it clears the same drift', async () => {
  await stack.json('reject', 'prod', id, '--reason', 'it is noise');
  stack.config.environments = { prod: stack.config.environments.prod };
  stack.environment('twin', {
    repo: './infra',
    directory: 'prod',
    backendConfig: { path: `${stack.folder}/twin.tfstate` },
  });
  copyFileSync(join(stack.folder, 'prod.tfstate'), join(stack.folder, 'twin.tfstate'));
  repository.git('branch', '--delete', '--force', branch);
  const view = await stack.fix('prod', id, 'noise');
  expect([view.phase, view.fix.isOwn, resultsOf(view)]).toEqual(['awaiting-merge', true, { twin: 'clears' }]);
  expect(checkOf(view).note).toBe('planned in twin (same drift cleared)');
  expect(repository.git('diff', '--name-only', 'main', view.fix.branch)).toBe('prod/driftwarden-noise.yaml');
  expect(await stack.replayErrors()).toEqual([]);
});

test('an ignore_changes in a module that is downloaded is read too', async () => {
  const ignoring = 'resource "terraform_data" "a" {\n  lifecycle {\n    ignore_changes = all\n  }\n}\n';
  const library = stack.repository('library', { 'main.tf': ignoring });
  const caller = stack.repository('caller', { 'main.tf': rootOf('caller', `git::file://${library.folder}`) });
  const { root } = await fixContext(stack.machine, { repo: caller.folder });
  expect(root.ignoredChanges).toMatchObject([{ address: 'module.app.terraform_data.a', attribute: 'all' }]);
});
