import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createUntracked, UNTRACKED_IN_LAB } from '../../sandbox/azure/estate.js';
import { fixture } from '../support/cli.js';
import { localBackend } from '../support/roots.js';
import { Stack } from '../support/stack.js';

const filesOf = (side) => {
  const folder = fixture(`azure-orphans/${side}`);
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
};

const stacks = [];
afterAll(() => Promise.all(stacks.map((stack) => stack.stop())));

/** The live estate, at 5 to add, 3 to change and 13 to destroy. The provider mostly sleeps, so the tests run side by side. */
async function estate() {
  const stack = new Stack();
  stacks.push(stack);
  await stack.withAzure();
  const pipeline = { env: stack.azure.variables('pipeline'), flags: ['-parallelism=30'] };
  const repository = stack.repository('staging', {
    ...filesOf('before'),
    'backend.tf': localBackend(stack, 'staging'),
  });
  await Promise.all([repository.apply(pipeline), stack.start()]);
  await createUntracked(stack.azure);
  repository.commit({ 'lab.tf': null }, 'Move the lab out');
  repository.commit(filesOf('after'));
  stack.environment('staging', { pushFixes: true, branchPoll: '1s' });

  const { findings, status } = await stack.check('staging');
  const count = (...actions) => findings.filter(({ action }) => actions.includes(action)).length;
  expect([count('create', 'replace'), count('update'), count('delete', 'replace')]).toEqual([5, 3, 13]);
  const [orphans, code] = status.cases.map(({ id }) => id);
  const live = [
    ...findings.filter(({ cause }) => cause === 'orphaned').map(({ identity }) => identity.id),
    ...UNTRACKED_IN_LAB,
  ];
  const isLive = (path) => live.some((id) => path.toLowerCase() === id.toLowerCase());
  return {
    stack,
    repository,
    orphans,
    code,
    apply: () => repository.apply(pipeline),
    deletes: () => stack.azure.calls.filter(({ method, path }) => method === 'DELETE' && isLive(path)),
    untilCase: (id, phase) =>
      stack.untilStatus('staging', ({ cases }) => cases.find((driftCase) => driftCase.id === id)?.phase === phase),
    decision: () => repository.git('grep', '-h', '', 'main', '--', 'decisions'),
  };
}

/** The merged Defender plans cost money, and four of them are replacements. */
async function approveMergedCode({ stack, code }) {
  expect((await stack.approve('staging', code, 'apply-code')).error.message).toContain('--accept-cost');
  expect((await stack.approve('staging', code, 'apply-code', '--accept-cost')).phase).toBe('awaiting-second-approval');
  return stack.second('staging', code);
}

async function expectVerified({ stack, deletes, decision }, path) {
  const { check, status } = await stack.json('verify', 'staging', '--wait');
  expect([check.exitCode, status.phase]).toEqual([0, 'verified']);
  expect(deletes()).toEqual([]);
  expect(stack.azure.writesBy('planner')).toEqual([]);
  for (const fact of [path, 'azurerm_resource_group.lab', 'agreed', 'approver']) expect(decision()).toContain(fact);
}

test.concurrent(
  'adopting restores the code, then imports the untracked children as a change of their own',
  async () => {
    const staging = await estate();
    const { stack, repository, orphans } = staging;
    const adoption = await stack.fix('staging', orphans, 'adopt');
    expect(adoption).toMatchObject({ phase: 'awaiting-merge', fix: { proof: { findings: [], otherFindings: 8 } } });
    expect((await approveMergedCode(staging)).phase).toBe('blocked');
    repository.merge(adoption.fix.branch);
    expect(readFileSync(join(repository.folder, 'lab.tf'), 'utf8')).toBe(filesOf('before')['lab.tf']);

    const { cases } = await staging.untilCase(orphans, 'resolved');
    const heir = cases.find(({ cause }) => cause === 'unmanaged');
    const children = await stack.json('show', 'staging', heir.id, '--wait');
    expect(children).toMatchObject({
      phase: 'awaiting-merge',
      path: 'import',
      findingCount: 4,
      fix: { obstacles: [] },
    });
    repository.merge(children.fix.branch);
    await staging.untilCase(heir.id, 'awaiting-apply');
    await staging.apply();
    await expectVerified(staging, 'Adopt');
  },
);

test.concurrent('disowning forgets them, and the cloud still has them', async () => {
  const staging = await estate();
  const { stack, repository, orphans } = staging;
  const { fix } = await stack.fix('staging', orphans, 'disown');
  expect(fix.proof.findings.map(({ action }) => action)).toEqual(Array(9).fill('forget'));
  repository.merge(fix.branch);
  await staging.untilCase(orphans, 'blocked');
  expect((await approveMergedCode(staging)).phase).toBe('awaiting-apply');
  await staging.apply();
  await expectVerified(staging, 'Disown');
  expect((await stack.json('show', 'staging', orphans)).departed.filter(({ isLive }) => isLive).length).toBeGreaterThan(
    5,
  );
});

test.concurrent(
  'if the pipeline destroys them while the fix waits, the plan exits 0 and the case is overtaken',
  async () => {
    const staging = await estate();
    const { stack, repository, orphans } = staging;
    expect((await stack.fix('staging', orphans, 'adopt')).phase).toBe('awaiting-merge');
    const unguarded = 'features {\n resource_group {\n prevent_deletion_if_contains_resources = false\n }\n }';
    await stack.json('pause', 'staging', '--for', '1h');
    repository.commit({ 'main.tf': filesOf('after')['main.tf'].replace('features {}', unguarded) });
    await staging.apply();
    await stack.json('resume', 'staging');

    const { check, status } = await stack.json('verify', 'staging', '--wait');
    expect(staging.deletes().length).toBeGreaterThan(0);
    expect([check.exitCode, status.phase]).toEqual([0, 'overtaken']);
    expect(status.cases.map(({ cause }) => cause)).not.toContain('unmanaged');
    await stack.json('note', 'staging', orphans, 'The lab is lost.');
    // The merged code replaced four Defender plans, which nobody had named either.
    expect((await stack.json('show', 'staging', staging.code)).phase).toBe('overtaken');
    await stack.json('note', 'staging', staging.code, 'The plans were replaced.');
    expect((await stack.status('staging')).lastReconcile.outcome).toBe('overtaken');
  },
);
