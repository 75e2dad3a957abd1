import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { journey } from '../support/journey.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await stack.startTemporal('--dynamic-config-value=limit.historyCount.suggestContinueAsNew=800');
  await stack.start();
});

async function applied(name, files, settings = {}) {
  const repository = stack.repository(name, { 'backend.tf': localBackend(stack, name) + localProvider(), ...files });
  await repository.apply();
  stack.environment(name, settings);
  return repository;
}

const deleteLive = (name) => rmSync(join(stack.folder, `${name}.txt`));
const caseOf = ({ cases }, address) => cases.find(({ addresses }) => addresses.includes(address));

describe('a live change beside merged code', () => {
  const step = journey();
  let repository, live, code;
  beforeAll(async () => {
    repository = await applied(
      'prod',
      { 'file.tf': file(stack, 'motd'), 'app.tf': data('app', 1) },
      { ownerRules: [{ address: 'terraform_data.*', owner: 'app-team' }] },
    );
    deleteLive('motd');
    repository.commit({ 'app.tf': data('app', 2) });
    const { status, exit } = await stack.check('prod');
    expect(exit).toBe(2);
    [live, code] = [caseOf(status, 'local_file.motd'), caseOf(status, 'terraform_data.app')];
  });

  step('is two cases, each with its owner', () => {
    expect([live, code]).toMatchObject([
      { cause: 'live-delete', owner: 'platform-team' },
      { cause: 'unapplied-code', owner: 'app-team' },
    ]);
  });

  step('explains itself in status --stuck, and in the list, query and details of Temporal', async () => {
    const { environments } = await stack.json('status', '--stuck');
    const { waiting } = environments.find(({ environment }) => environment === 'prod');
    expect(waiting).toMatchObject({ for: expect.stringContaining('approval of one path'), since: expect.any(String) });

    const query = `DriftEnvironment = "prod" AND DriftPhase = "awaiting-approval" AND DriftOwner = "${waiting.on}" AND DriftWaitingSince IS NOT NULL AND DriftDue IS NOT NULL`;
    await until('the list', async () =>
      (await stack.temporal('workflow', 'list', '--query', query)).stdout.includes('drift/prod'),
    );
    const answer = await stack.temporal('workflow', 'query', '-w', 'drift/prod', '--name', 'status', '-o', 'json');
    expect(answer.json().queryResult[0]).toMatchObject({ phase: 'awaiting-approval', waiting: { on: waiting.on } });
    const details = await stack.temporal('workflow', 'metadata', '-w', 'drift/prod');
    expect(details.stdout).toMatch(new RegExp(`Case \`${code.id}\`.*waits for .*, on \`app-team\`, since`));
  });

  step('apply-code is refused while it would overwrite the undecided change, rejected or not', async () => {
    await stack.run('reject', 'prod', live.id, '--reason', 'ask the team first');
    expect(caseOf(await stack.status('prod'), 'local_file.motd')).toMatchObject({ open: true, owner: 'platform-team' });
    expect(await stack.approve('prod', code.id, 'apply-code')).toMatchObject({
      exit: 1,
      error: { message: expect.stringContaining(live.id) },
    });
  });

  step('a refused signal shows in the status, and changes nothing', async () => {
    await stack.signal('prod', 'approve', {
      case: live.id,
      path: 'apply-code',
      digest: 'stale',
      actor: 'a',
      reason: 'r',
      caller: 'c',
    });
    await stack.signal('prod', 'aprove', 'yes');
    const status = await stack.untilStatus('prod', ({ refused }) => refused.at(-1).message === 'aprove');
    expect(status.refused.at(-2).reason).toContain('digest');
    expect(status.cases.map(({ path }) => path)).toEqual([null, null]);
  });

  step('assign and note work as plain signals', async () => {
    const holdUntil = new Date(Date.now() + 3 * 86_400_000).toISOString();
    await stack.signal('prod', 'assign', { case: live.id, owner: 'ops', actor: 'lead' });
    await stack.signal('prod', 'note', { case: live.id, text: 'after the freeze', actor: 'lead', holdUntil });
    await stack.untilStatus('prod', (status) => caseOf(status, 'local_file.motd').waiting.due === holdUntil);
    expect(await stack.json('show', 'prod', live.id)).toMatchObject({ owner: 'ops', phase: 'awaiting-approval' });
  });

  step('the apply stop waits until every case that it carries out is approved', async () => {
    expect((await stack.approve('prod', live.id, 'apply-code')).error.message).toContain('--caller');
    const blocked = await stack.approve('prod', live.id, 'apply-code', '--caller', 'the clean-up job');
    expect(blocked).toMatchObject({ phase: 'blocked', waiting: { on: 'app-team' } });
    expect(blocked.nextStep.commands).toEqual(['terraform -chdir=. plan -out=case.tfplan -target=local_file.motd']);
    const ready = await stack.approve('prod', code.id, 'apply-code');
    expect(ready.phase).toBe('awaiting-apply');
    expect(ready.nextStep.details).toHaveLength(2);
  });

  step('an approval outlives an unrelated commit, and is void once its values change', async () => {
    repository.commit({ 'README.md': 'hello' });
    expect(caseOf((await stack.check('prod')).status, 'terraform_data.app')).toMatchObject({
      id: code.id,
      digest: code.digest,
      path: 'apply-code',
    });
    repository.commit({ 'app.tf': data('app', 3) });
    const { status } = await stack.check('prod');
    expect(caseOf(status, 'terraform_data.app')).toMatchObject({ id: code.id, phase: 'awaiting-approval', path: null });
    expect((await stack.approve('prod', code.id, 'apply-code', '--digest', code.digest)).exit).toBe(1);
  });

  step('ends verified after the apply, and the workflow completes', async () => {
    await stack.approve('prod', code.id, 'apply-code');
    await repository.apply();
    expect((await stack.json('verify', 'prod', '--wait')).status.phase).toBe('verified');
    expect(await stack.client().workflow.getHandle('drift/prod').result()).toMatchObject({ phase: 'verified' });

    expect((await stack.json('show', 'prod', live.id)).approval).toMatchObject({
      actor: 'approver',
      caller: 'the clean-up job',
    });
  });
});

test('a green rerun is not triage', async () => {
  const repository = await applied('rerun', { 'main.tf': file(stack, 'rerun') });
  deleteLive('rerun');
  const [{ id }] = (await stack.check('rerun')).status.cases;
  await repository.apply();
  expect(await stack.check('rerun')).toMatchObject({ verdict: 'clean', status: { phase: 'awaiting-note' } });
  expect((await stack.json('show', 'rerun', id)).question.text).toContain('plans are the only evidence');
  await stack.run('note', 'rerun', id, 'A disk clean-up took it.');
  expect((await stack.status('rerun')).phase).toBe('closed');
});

test('orphans are one case, and are overtaken when an apply destroys them undecided', async () => {
  const repository = await applied('orphans', { 'lab.tf': data('a', 1) + data('b', 1) }, { applyGrace: '2h' });
  repository.commit({ 'lab.tf': null });
  const { cases } = (await stack.check('orphans')).status;
  expect(cases).toMatchObject([{ cause: 'orphaned', addresses: ['terraform_data.a', 'terraform_data.b'] }]);
  expect(
    (await stack.approve('orphans', cases[0].id, 'apply-code', '--allow-destroy', 'terraform_data.a')).error.message,
  ).toContain('destroy terraform_data.b');
  await repository.apply();
  expect(await stack.check('orphans')).toMatchObject({ check: { exitCode: 0 }, status: { phase: 'overtaken' } });
});

test('orphans that a removed block lets go are verified, and the record says on what evidence', async () => {
  const repository = await applied('disown', { 'lab.tf': data('a', 1) });
  repository.commit({ 'lab.tf': null });
  await stack.check('disown');
  repository.commit({ 'lab.tf': 'removed {\n from = terraform_data.a\n lifecycle {\n destroy = false\n }\n}\n' });
  await stack.check('disown');
  await repository.apply();
  const { status } = await stack.check('disown');
  expect(status.phase).toBe('verified');
  expect((await stack.run('show', 'disown', status.cases[0].id)).stdout).toMatch(
    /removed block.*plans are the only evidence/,
  );
});

test('a rejected live delete stays open when a refresh and a commit make it look like new code', async () => {
  const repository = await applied('refreshed', { 'main.tf': file(stack, 'refreshed') }, { applyGrace: '2h' });
  deleteLive('refreshed');
  const [{ id }] = (await stack.check('refreshed')).status.cases;
  await stack.run('reject', 'refreshed', id, '--reason', 'do not make it again');
  repository.commit({ 'note.tf': '# unrelated' });
  await repository.apply({ flags: ['-refresh-only'] });
  expect(await stack.check('refreshed')).toMatchObject({
    findings: [{ cause: 'live-delete' }],
    status: { cases: [{ id, phase: 'awaiting-approval' }] },
  });
});

test('lost evidence stops nothing, and an environment that was dropped can be given up', async () => {
  const repository = await applied('lost', { 'main.tf': data('a', 1) });
  repository.commit({ 'main.tf': data('a', 2) });
  rmSync((await stack.check('lost')).evidence, { recursive: true });
  expect((await stack.check('lost')).status.cases.map(({ phase }) => phase)).toEqual([
    'awaiting-approval',
    'awaiting-note',
  ]);

  delete stack.config.environments.lost;
  stack.saveConfig();
  expect((await stack.check('lost')).error.kind).toBe('unconfigured');
  expect(await stack.json('accept', 'lost', '--reason', 'decommissioned')).toMatchObject({
    waiting: null,
    lastReconcile: { outcome: 'closed' },
  });
});

test('merged code opens no case during applyGrace, opens one after it, and closes itself when applied', async () => {
  const repository = await applied('grace', { 'main.tf': data('a', 1) }, { applyGrace: '15s' });
  repository.commit({ 'main.tf': data('a', 2) });
  expect(await stack.check('grace')).toMatchObject({
    exit: 2,
    status: { phase: 'in-grace', cases: [], grace: { count: 1 } },
  });
  await stack.untilStatus('grace', ({ phase }) => phase === 'awaiting-approval');
  await repository.apply();
  expect((await stack.check('grace')).status).toMatchObject({ phase: 'verified', lastCheck: { number: 3 } });
});

test('a plan that can never exit 0 opens no case, and its reconcile can be accepted', async () => {
  const source = `data "terraform_remote_state" "own" {\n backend = "local"\n config = { path = "${stack.folder}/never.tfstate" }\n }`;
  const assertion =
    'assert {\n condition = data.terraform_remote_state.own.backend == "s3"\n error_message = "not in S3"\n }';
  const repository = await applied('never', { 'main.tf': data('a', 1) });
  repository.commit({ 'check.tf': `check "health" {\n ${source}\n ${assertion}\n}\n` });
  expect(await stack.check('never')).toMatchObject({
    exit: 0,
    verdict: 'clean',
    check: { exitCode: 2 },
    failedChecks: [{ address: 'check.health', messages: ['not in S3'] }],
    zeroOutOfReach: [expect.stringContaining('check block')],
    status: { cases: [] },
  });

  repository.commit({ 'main.tf': data('a', 2) });
  await stack.check('never');
  expect((await stack.json('accept', 'never', '--reason', 'too early')).error.message).toContain('still open');
  await repository.apply();
  expect((await stack.check('never')).status).toMatchObject({
    phase: 'awaiting-accept',
    waiting: { for: expect.stringContaining('check block') },
  });
  expect((await stack.json('accept', 'never', '--reason', 'the check block stays')).phase).toBe('accepted');
});

test('a failing check block with exit 0 is reported, and is not drift', async () => {
  await applied('asserts', {
    'main.tf': `${data('a', 1)}check "size" {\n assert {\n condition = terraform_data.a.input > 5\n error_message = "too small"\n }\n}\n`,
  });
  expect(await stack.check('asserts')).toMatchObject({
    verdict: 'clean',
    check: { exitCode: 0 },
    failedChecks: [{ messages: ['too small'] }],
  });
});

test('a pause holds checks visibly, and the held one runs on resume', async () => {
  await applied('paused', { 'main.tf': data('a', 1) });
  expect(await stack.json('pause', 'paused', '--for', '2h', '--as', 'lead')).toMatchObject({
    phase: 'paused',
    paused: { actor: 'lead' },
  });
  expect((await stack.check('paused')).error.message).toContain('lead (stated) paused');
  await stack.tick('paused');
  await until('the held tick', async () =>
    (await stack.temporal('workflow', 'list')).stdout.includes('drift-wake/paused'),
  );
  expect((await stack.status('paused')).lastCheck).toBeNull();
  await stack.run('resume', 'paused');
  expect((await stack.untilStatus('paused', ({ lastCheck }) => lastCheck)).phase).toBe('clean');
});

test('a case with many findings keeps them out of the history, and survives continue-as-new', async () => {
  const many = 'resource "terraform_data" "many" {\n count = 300\n input = count.index\n}\n';
  const repository = await applied('large', {});
  repository.commit({ 'main.tf': many });
  const [{ id, addresses }] = (await stack.check('large')).status.cases;
  expect(addresses).toHaveLength(300);
  expect(await stack.historyText()).not.toContain('terraform_data.many[299]');

  const handle = stack.client().workflow.getHandle('drift/large');
  const { runId } = await handle.describe();
  let notes = 0;
  while ((await handle.describe()).runId === runId) {
    await Promise.all(
      Array.from({ length: 20 }, () => handle.signal('note', { case: id, actor: 'bot', text: `note ${notes++}` })),
    );
    // Temporal ends no run while signals keep arriving, so each burst is answered before the next.
    await stack.status('large');
  }
  const noted = async () =>
    (await stack.json('show', 'large', id)).timeline.filter(({ type }) => type === 'note').length;
  await until('every note', async () => (await noted()) === notes);
  expect((await stack.approve('large', id, 'apply-code')).phase).toBe('awaiting-apply');
});
