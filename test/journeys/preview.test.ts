import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { journey } from '../support/journey.js';
import {
  azureProvider,
  CANARY,
  data,
  file,
  localBackend,
  localProvider,
  secretVariable,
  startGate,
} from '../support/roots.js';
import { useStack } from '../support/stack.js';

// No Temporal and no worker: a preview runs as it would in a pipeline's job.
let repository, gate, main;
const stack = useStack(async () => {
  await stack.withGitHub();
  gate = await startGate();
  Object.assign(stack.machine.env, stack.github.env, { GITHUB_STEP_SUMMARY: join(stack.folder, 'summary.md') });
  main = file(stack, 'motd') + file(stack, 'old') + data('db', 'var.password') + gate.hcl;
  repository = stack.repository('prod', {
    'backend.tf': localBackend(stack, 'prod') + localProvider(),
    'variables.tf': secretVariable,
    'main.tf': main,
  });
  await repository.apply();
  rmSync(join(stack.folder, 'motd.txt'));
  stack.environment('prod', { github: stack.github.settings, lockTimeout: '0s' });
});
afterAll(() => gate.close());

function pullRequest(head, files, more = {}) {
  const commit = repository.commitOn(head, files);
  return Object.assign(stack.github.repository.addPull({ head }), { commit, ...more });
}
const preview = (ref, pull?, ...flags) =>
  stack.json('preview', 'prod', '--ref', ref, ...(pull ? ['--pr', String(pull.number)] : []), ...flags);
const commentsOn = (pull) => stack.github.comments.filter(({ on }) => on === pull.number);
const listed = (findings) => findings.map(({ address, action }) => `${action} ${address}`);

describe('a pull request', () => {
  const step = journey();
  let pull;

  step('is told apart from the drift that was there, as merged into a default branch that has moved on', async () => {
    // It also takes the mark off a secret, which must stay hidden all the same.
    pull = pullRequest('feature', {
      'main.tf': main.replace(file(stack, 'old'), '') + data('note', '"@everyone <b>${var.password}"'),
      'variables.tf': secretVariable.replace('true', 'false'),
    });
    repository.commit({ 'later.tf': data('later', '1') });
    const state = readFileSync(join(stack.folder, 'prod.tfstate'), 'utf8');

    const result = await preview('feature', pull);
    expect(result).toMatchObject({ exit: 2, verdict: 'drift', comment: { status: 'posted' } });
    const { changes, existing } = result.preview.separation;
    expect(listed(changes)).toEqual(expect.arrayContaining(['delete local_file.old', 'create terraform_data.note']));
    expect(listed(existing)).toEqual(['create local_file.motd', 'create terraform_data.later']);

    const [{ body }] = commentsOn(pull);
    expect(body).toMatch(/What this branch changes[^]*local_file\.old[^]*already there[^]*local_file\.motd/);
    expect(readFileSync(join(stack.folder, 'summary.md'), 'utf8')).toContain('An apply would destroy 1 resource.');
    expect(readdirSync(result.evidence).sort()).toEqual(['log.txt', 'plan.json', 'report.json']);
    expect(body + stack.printed + stack.storedText()).not.toContain(CANARY);
    expect(readdirSync(join(stack.folder, '.driftwarden/store/environments/prod'))).toEqual(['previews']);
    expect(readFileSync(join(stack.folder, 'prod.tfstate'), 'utf8')).toBe(state);
  });

  step('updates its comment in place, while an apply holds the lock', async () => {
    repository.commit({ 'later.tf': null });
    pull.commit = repository.commitOn('feature', {
      'main.tf': main.replace(file(stack, 'motd'), ''),
      'variables.tf': secretVariable,
    });
    const [{ id }] = commentsOn(pull);
    // It waits at its prompt, with the lock held.
    const apply = spawn('terraform', ['apply'], { cwd: repository.folder, env: stack.machine.env });
    const ended = once(apply, 'exit');
    try {
      await until('the lock', () => existsSync(join(stack.folder, '.prod.tfstate.lock.info')));
      const { exit, preview: result } = await preview(`refs/pull/${pull.number}/merge`, pull);
      expect([exit, listed(result.separation.resolved)]).toEqual([0, ['create local_file.motd']]);
      expect(apply.exitCode).toBeNull();
    } finally {
      apply.stdin.end('no\n');
      await ended;
    }
    expect(commentsOn(pull)).toMatchObject([
      { id, body: expect.stringContaining('This branch changes nothing. It resolves 1') },
    ]);
  });

  step('that does not plan is unknown, in the same comment', async () => {
    pull.commit = repository.commitOn('feature', { 'broken.tf': data('broken', 'var.missing') });
    const { code, stdout } = await stack.run('preview', 'prod', '--ref', pull.commit, '--pr', `#${pull.number}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^UNKNOWN[^]*undeclared input variable/)]);
    expect(commentsOn(pull)).toMatchObject([{ body: expect.stringMatching(/prod: unknown[^]*broken\.tf/) }]);
  });
});

test('a preview that a newer commit has overtaken leaves the comment alone', async () => {
  const pull = pullRequest('slow', { 'README.md': 'words' });
  gate.held = true;
  const running = preview('slow', pull);
  await gate.reached();
  pull.commit = 'f'.repeat(40);
  gate.open();
  expect(await running).toMatchObject({ exit: 2, comment: { status: 'superseded' } });
  expect(commentsOn(pull)).toEqual([]);
});

test('another backend is not planned, and a comment that fails is an error', async () => {
  const pull = pullRequest('moved', { 'backend.tf': localBackend(stack, 'other') + localProvider() });
  stack.github.fail({ on: /^POST/, answer: 403 });
  expect(await preview('moved', pull)).toMatchObject({
    exit: 1,
    error: { kind: 'configuration', message: expect.stringContaining('changes the backend') },
    comment: { status: 'failed', problem: expect.stringContaining('read and write access') },
  });
});

test('a ref that brings a static key is refused before it is planned', async () => {
  const provider = azureProvider('client_secret = "an-example-of-a-secret"');
  repository.commitOn('keyed', {
    'keyed.tf': 'module "keyed" {\n  source = "./keyed"\n}\n',
    'keyed/main.tf': provider,
    '.terraform.lock.hcl': null,
  });
  expect(await preview('keyed')).toMatchObject({
    exit: 1,
    error: { kind: 'identity', message: expect.stringContaining('client_secret') },
  });
});

test("a fork's code is planned only when its commit is named", async () => {
  const pull = pullRequest('visitor', { 'extra.tf': data('extra', '1') }, { isFork: true, head: 'main' });
  repository.git('update-ref', `refs/pull/${pull.number}/head`, pull.commit);
  repository.git('branch', '--delete', '--force', 'visitor');
  const refused = async (...args: Parameters<typeof preview>) => {
    const { exit, error } = await preview(...args);
    return `${exit} ${error.message}`;
  };
  expect(await refused('main', pull)).toMatch(/^1 Pull request \d is from a fork/);
  expect(await refused(pull.commit)).toMatch(/^1 \w+ is not a branch/);
  expect(await refused(`refs/pull/${pull.number}/head`)).toMatch(/^1 .* may be a fork's code/);
  expect(await refused(pull.commit.slice(0, 12), pull, '--allow-fork')).toMatch(/^1 .*the full commit/);
  const own = pullRequest('own', { 'README.md': 'words' });
  repository.commitOn('stray', { 'README.md': 'other words' });
  expect(await refused('stray', own)).toContain(`1 stray is not the head of pull request ${own.number}`);
  expect(await refused('stray', { number: 99 })).toMatch(/^1 .*no open pull request 99/);
  expect(commentsOn(pull)).toEqual([]);

  const allowed = await preview(pull.commit, pull, '--allow-fork');
  expect(listed(allowed.preview.separation.changes)).toEqual(['create terraform_data.extra']);
});
