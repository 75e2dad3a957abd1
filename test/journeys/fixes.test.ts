import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { binary } from '../../sandbox/tools.js';
import { CLI, execute, scratchFolder } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(
  async () => {
    await stack.withGitHub();
    await stack.start();
  },
  // Every history that the tests leave behind replays.
  async () => expect(await stack.replayErrors()).toEqual([]),
);

/** Applies `files`, makes the drift, and gives the case that the check opens first. */
async function drifted(name, files, drift, settings = {}) {
  const repository = stack.repository(name, { 'backend.tf': localBackend(stack, name) + localProvider(), ...files });
  await repository.apply();
  stack.environment(name, { branchPoll: '1s', ...settings });
  drift(repository);
  const { cases } = (await stack.check(name)).status;
  return { repository, id: cases[0].id, cases };
}

const refusals = ({ checks }) =>
  Object.fromEntries(checks.flatMap(({ name, reason }) => (reason ? [[name, reason]] : [])));
const untilPhase = (name, wanted) => stack.untilStatus(name, ({ phase }) => phase === wanted);
const pullOf = (branch) => stack.github.pulls.filter((pull) => pull.head === branch);

describe('a fix with GitHub', () => {
  const step = journey();
  let repository, id, shown, drafted;
  beforeAll(async () => {
    const files = { 'main.tf': `# The files.\n${file(stack, 'motd')}\n${file(stack, 'other')}` };
    const deleteLive = () => rmSync(join(stack.folder, 'motd.txt'));
    ({ repository, id } = await drifted('hub', files, deleteLive, { github: stack.github.settings }));
  });

  step('is drafted as the case opens, with no plan and no branch', async () => {
    const { draft, fix, nextStep } = await stack.json('show', 'hub', id);
    expect(draft).toMatchObject({ outlook: 'ready', obstacles: [], problem: null, forAll: null });
    expect(draft.patch).toContain('-resource "local_file" "motd"');
    expect(nextStep.details).toContainEqual(expect.stringMatching(/^update-code: .*; a patch is ready$/));
    expect([fix, repository.git('branch', '--list', 'drift*')]).toEqual([null, '']);
    drafted = draft.patch;
  });

  step('is one commit on its own branch, and one pull request although GitHub fails', async () => {
    const main = repository.git('rev-parse', 'main');
    stack.github.fail({ on: /^POST .*pulls$/, answer: 403, afterWrite: true });
    await stack.fix('hub', id, 'update-code', '--caller', 'the clean-up job');
    await stack.untilStatus('hub', ({ cases }) => cases[0].pullRequest);
    shown = await stack.json('show', 'hub', id);
    expect(shown).toMatchObject({ phase: 'awaiting-merge', unpublished: null, fix: { proof: { exitCode: 0 } } });
    expect(shown.timeline.map(({ type }) => type)).toEqual([
      'opened',
      'approved',
      'fix-proven',
      'unpublished',
      'pull-request',
    ]);
    expect(refusals(shown)).toEqual({});
    expect(shown).toMatchObject({ patch: drafted, draft: null });
    expect(repository.git('rev-parse', 'main', `${shown.fix.branch}^`).split('\n')).toEqual([main, main]);
    expect(repository.git('show', `${shown.fix.branch}:main.tf`)).not.toContain('motd');
    expect(pullOf(shown.fix.branch)).toMatchObject([{ state: 'open', body: expect.stringMatching(/clean-up job/) }]);
    expect(stack.storedText()).toContain(shown.patch);
  });

  step('is planned again when a file of its root changes, and is not pushed again', async () => {
    const pushed = repository.git('rev-parse', shown.fix.branch);
    const moved = repository.commit({ 'README.md': 'hello' });
    await until('the new proof', () => pullOf(shown.fix.branch)[0].body.includes(moved.slice(0, 10)));
    expect((await stack.json('show', 'hub', id)).fix.proof.at).not.toBe(shown.fix.proof.at);
    expect(repository.git('rev-parse', shown.fix.branch)).toBe(pushed);
  });

  step("takes a reviewer's commit as theirs, and says when that must not be merged", async () => {
    const theirs = repository.commitOn(shown.fix.branch, { 'extra.tf': data('extra', 1) });
    await untilPhase('hub', 'refused');
    await until('the warning', () => /do not merge/i.test(pullOf(shown.fix.branch)[0].body));
    const refused = await stack.json('show', 'hub', id);
    expect(refusals(refused)).toEqual({
      'it adds no other finding': 'its plan would also create terraform_data.extra',
    });
    expect(refused.patch).toBeNull();
    expect(repository.git('rev-parse', shown.fix.branch)).toBe(theirs);
    repository.commitOn(shown.fix.branch, { 'extra.tf': null });
    await untilPhase('hub', 'awaiting-merge');
  });

  step('is verified once merged, with nobody asking', async () => {
    repository.merge(shown.fix.branch);
    await untilPhase('hub', 'verified');
    expect(existsSync(join(stack.folder, 'motd.txt'))).toBe(false);
    expect(pullOf(shown.fix.branch)).toHaveLength(1);
    expect((await stack.run('rollback', 'hub', id)).stdout).toMatch(/These steps undo update-code.*git /s);
  });
});

async function fixAfterCheck(environment, id) {
  const { startedAt } = (await stack.check(environment)).status.lastCheck;
  return until('the fix to follow the check', async () => {
    const view = await stack.json('show', environment, id);
    return view.fix.comparedAt >= startedAt && view.fix;
  });
}

test('an open fix is planned again only when what it reads, or what the check finds, has changed', async () => {
  const code = localBackend(stack, 'standing') + localProvider() + file(stack, 'first') + file(stack, 'second');
  const repository = stack.repository('standing', { 'root/main.tf': code });
  await repository.apply({ directory: 'root' });
  stack.environment('standing', { directory: 'root', pushFixes: true });
  rmSync(join(stack.folder, 'first.txt'));
  const { id } = (await stack.check('standing')).status.cases[0];
  const { fix } = await stack.fix('standing', id, 'update-code', '--caller', 'the clean-up job');

  const base = repository.commit({ 'README.md': 'outside the root' });
  const notes = [expect.stringContaining(`It was planned on ${fix.base.slice(0, 10)}`)];
  expect(await fixAfterCheck('standing', id)).toMatchObject({
    outcome: 'proven',
    base,
    notes,
    proof: { at: fix.proof.at },
  });

  rmSync(join(stack.folder, 'second.txt'));
  const again = await fixAfterCheck('standing', id);
  expect([again.proof.at > fix.proof.at, again.notes]).toEqual([true, []]);
});

test('a rejection closes the pull request', async () => {
  const drop = (repository) => repository.commit({ 'lab.tf': null });
  const { id } = await drifted('withdrawn', { 'lab.tf': data('a', 1) }, drop, { github: stack.github.settings });
  const { fix } = await stack.fix('withdrawn', id, 'adopt');
  expect(pullOf(fix.branch)).toMatchObject([{ state: 'open' }]);
  await stack.json('reject', 'withdrawn', id, '--reason', 'the lab goes after all');
  await until('the close', () => pullOf(fix.branch)[0].state === 'closed');
  expect(await stack.json('show', 'withdrawn', id)).toMatchObject({ phase: 'awaiting-approval', patch: null });
});

test('a clean plan of another state verifies no case of this one', async () => {
  const deleteLive = () => rmSync(join(stack.folder, 'left.txt'));
  const { repository, id } = await drifted('moved', { 'main.tf': file(stack, 'left') }, deleteLive);
  repository.commit({ 'other/main.tf': localBackend(stack, 'other') + data('a', 1) });
  await repository.apply({ directory: 'other' });
  stack.environment('moved', { directory: 'other', requireTriage: false });
  expect(await stack.check('moved')).toMatchObject({ exit: 0, status: { phase: 'awaiting-note' } });
  expect((await stack.json('show', 'moved', id)).question.text).toContain('another state');
});

describe("the operator's own branch", () => {
  const step = journey();
  const kept = data('app', 1);
  const bystander = data('bystander', 1);
  const ignoring = (list) => data('app', 2).replace(/}\n$/, `  lifecycle {\n    ignore_changes = ${list}\n  }\n}\n`);
  const rule = 'rules:\n  - { address: terraform_data.app, attribute: input, reason: r, expires: 2999-01-01 }\n';
  let repository, id;
  beforeAll(async () => {
    const files = { 'app.tf': kept, 'bystander.tf': bystander };
    ({ repository, id } = await drifted('own', files, (clone) => clone.commit({ 'app.tf': data('app', 2) })));
  });

  async function checked(branch, files) {
    repository.commitOn(branch, files);
    const view = await stack.fix('own', id, 'update-code', '--ref', branch);
    return view.phase === 'preparing' ? stack.json('show', 'own', id, '--wait') : view;
  }

  step.each([
    ['wrong-value', { 'app.tf': data('app', 3) }, "it clears this case's findings", 'still update terraform_data.app'],
    ['muting', { 'driftwarden-noise.yaml': rule }, "it clears this case's findings", 'still update'],
    ['two-paths', { 'app.tf': kept, 'driftwarden-noise.yaml': rule }, 'one path', 'driftwarden-noise.yaml'],
    ['ignoring', { 'app.tf': ignoring('[input]') }, 'ignore_changes', 'reason'],
  ])('%s is refused', async (branch, files, check, reason) => {
    const view = await checked(branch, files);
    expect(view).toMatchObject({ phase: 'refused', patch: null });
    expect(Object.entries(refusals(view)).find(([name]) => name.includes(check))?.[1]).toContain(reason);
  });

  step('a refusal is confirmed by one more plan, and then stands until its branch moves', async () => {
    const { fix } = await stack.json('show', 'own', id);
    const confirmed = await fixAfterCheck('own', id);
    expect(confirmed.proof.at > fix.proof.at).toBe(true);
    const { problem, proof } = confirmed;
    expect(await fixAfterCheck('own', id)).toMatchObject({ outcome: 'refused', problem, proof: { at: proof.at } });

    repository.commitOn('ignoring', { 'app.tf': kept });
    expect((await fixAfterCheck('own', id)).outcome).toBe('proven');
  });

  step('one that plans another state is refused unplanned', async () => {
    const view = await checked('elsewhere', { 'backend.tf': localBackend(stack, 'elsewhere') + localProvider() });
    expect(view).toMatchObject({ phase: 'refused', error: { message: expect.stringContaining('another state') } });
  });

  step('one that is not pushed yet is waited for, and a destroy in it takes a second approver', async () => {
    expect(await stack.fix('own', id, 'update-code', '--ref', 'origin/later')).toMatchObject({
      phase: 'awaiting-branch',
    });
    repository.commitOn('later', { 'app.tf': kept, 'bystander.tf': null });
    await untilPhase('own', 'awaiting-second-approval');
    const alone = await stack.approve('own', id, 'update-code', '--allow-destroy', 'terraform_data.bystander');
    expect(alone.error.message).toContain('somebody else');
    expect(await stack.second('own', id)).toMatchObject({ phase: 'awaiting-merge', fix: { branch: 'later' } });
  });

  step('it is planned as it would merge, and a conflict says so', async () => {
    expect((await checked('good', { 'app.tf': kept })).phase).toBe('awaiting-merge');
    repository.commit({ 'app.tf': data('app', '2 # as agreed') });
    const { cases } = await untilPhase('own', 'refused');
    expect(cases[0].waiting.for).toContain('good conflicts with main');
  });
});

const elsewhere = scratchFolder();

test('with no GitHub, the printed commands make the commit in a fresh clone; a merged forget waits for its apply', async () => {
  const each = (keys) => `resource "terraform_data" "lab" {\n  for_each = toset(${JSON.stringify(keys)})\n}\n`;
  const drop = (repository) => repository.commit({ 'lab.tf': each(['a']) });
  const { repository, id } = await drifted('plain', { 'lab.tf': each(['a', 'b']) }, drop);
  const { nextStep, fix } = await stack.fix('plain', id, 'disown');
  expect(repository.git('branch', '--list', 'driftwarden/*')).toBe('');

  const prelude = `set -e; driftwarden() { node ${CLI} "$@"; }; git clone ${repository.folder} .; git config user.name op; git config user.email op@example.com`;
  const script = [prelude, ...nextStep.commands].join('\n');
  const { code, all } = await execute('sh', ['-c', script], { cwd: elsewhere.folder, env: stack.machine.env });
  expect(code && all).toBe(0);
  repository.merge(fix.branch);
  const { cases } = await untilPhase('plain', 'awaiting-apply');
  expect(cases).toMatchObject([{ id, path: 'disown', cause: 'state-only' }]);
  expect(await stack.json('verify', 'plain', '--wait')).toMatchObject({ exit: 2, status: { phase: 'awaiting-apply' } });

  await repository.apply();
  expect((await stack.json('verify', 'plain', '--wait')).status.phase).toBe('verified');
  expect(await repository.engine({}, 'state', 'list')).toContain('terraform_data.lab["a"]');
  expect(repository.git('grep', '-h', 'approver', '--', 'decisions')).toContain('approver');
  const { from } = await stack.json('rollback', 'plain', id);
  const { lineage, serial } = JSON.parse(readFileSync(join(stack.folder, 'plain.tfstate.backup'), 'utf8'));
  expect(from.state).toMatchObject({ lineage, serial, versioning: 'no' });
});

test('an engine with no removed block gets commands, and with no cloud to ask it is never called verified', async () => {
  const old = join(stack.folder, 'old-terraform');
  const script = `[ "$1" = version ] && echo '{"terraform_version":"1.6.6"}' && exit\nexec ${binary('terraform')} "$@"`;
  writeFileSync(old, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const drop = (repository) => repository.commit({ 'lab.tf': null });
  const { repository, id } = await drifted('old', { 'lab.tf': data('a', 1) }, drop, { binary: old });
  const { phase, nextStep, patch } = await stack.fix('old', id, 'disown');
  expect(phase).toBe('awaiting-state-rm');
  expect(patch).not.toContain('removed {');
  expect(nextStep.commands[0]).toMatch(/state rm terraform_data\.a$/);
  await execute('sh', ['-c', nextStep.commands[0]], { cwd: repository.folder, env: stack.machine.env });
  expect(await stack.check('old')).toMatchObject({ exit: 0, status: { phase: 'awaiting-note' } });
});

test('a perpetual diff ends through a noise rule and accept', async () => {
  const files = { 'main.tf': data('clock', 'timestamp()') };
  const { repository, id } = await drifted('noisy', files, () => undefined, { pushFixes: true });
  const { patch, fix } = await stack.fix('noisy', id, 'noise', '--expires', '2999-01-31');
  expect(patch).toMatch(/terraform_data\.clock.*input.*agreed.*2999-01-31/s);
  repository.merge(fix.branch);
  await untilPhase('noisy', 'awaiting-accept');
  expect((await stack.json('accept', 'noisy', '--reason', 'it always differs')).phase).toBe('accepted');
});

test('a case says at once that update-code has no patch, and why', async () => {
  const files = { 'main.tf': data('clock', 'timestamp()') };
  const noting = join(stack.folder, 'noting-terraform');
  writeFileSync(noting, `#!/bin/sh\necho "$1" >>${noting}.log\nexec ${binary('terraform')} "$@"\n`, { mode: 0o755 });
  const { id } = await drifted('computed', files, () => undefined, { binary: noting });
  // With no lock file, each session downloads the providers again. The draft costs no second one, and no plan.
  expect(readFileSync(`${noting}.log`, 'utf8').match(/^(?:init|plan)$/gm)).toEqual(['init', 'plan']);
  const { draft } = await stack.json('show', 'computed', id);
  expect(draft).toMatchObject({ outlook: 'none', patch: null, obstacles: [{ address: 'terraform_data.clock' }] });
  const { stdout } = await stack.run('show', 'computed', id);
  expect(stdout).toMatch(/Why update-code has no patch\n.*terraform_data\.clock/);
  expect(stdout).toContain('there is no patch, so somebody has to write the change');
});

test('a secret on the next line stays out of the patch, and one in the change itself stops it', async () => {
  const declared = 'variable "size" {}\nvariable "password" {\n  sensitive = true\n}\n';
  const values = (size) => `password = "${CANARY}"\nsize     = ${size}\n`;
  const files = { 'main.tf': declared + data('app', 'var.size'), 'terraform.tfvars': values(1) };
  const resize = (repository) => repository.commit({ 'terraform.tfvars': values(2) });
  const { repository, id } = await drifted('secret', files, resize, { pushFixes: true });
  expect((await stack.json('show', 'secret', id)).draft.patch).toMatch(/@@\n-size {5}= 2\n\+size {5}= 1\n$/);
  const { fix, phase } = await stack.fix('secret', id, 'update-code');
  expect([phase, fix.isBare]).toEqual(['awaiting-merge', true]);
  expect(repository.git('show', `${fix.branch}:terraform.tfvars`)).toBe(values(1).trim());

  repository.commitOn('mine', { 'terraform.tfvars': `password  = "${CANARY}"\nsize      = 1\n` });
  expect(await stack.fix('secret', id, 'update-code', '--ref', 'mine')).toMatchObject({
    phase: 'awaiting-merge',
    patch: null,
  });
  for (const text of [stack.printed, stack.storedText(), await stack.historyText()]) expect(text).not.toContain(CANARY);
});
