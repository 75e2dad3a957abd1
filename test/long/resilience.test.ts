import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { until } from '../../sandbox/processes.js';
import { journey } from '../support/journey.js';
import { data, s3Backend, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let repository, gate, pipeline;
const stack = useStack(async () => {
  await Promise.all([stack.withAws(), stack.startTemporal()]);
  gate = await startGate();
  pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', { 'main.tf': s3Backend('prod') + gate.hcl, 'app.tf': data('app', 1) });
  await repository.apply(pipeline);
  // A lock left behind fails the next plan at once.
  stack.environment('prod', { lockTimeout: '0s', failureLimit: '10' });
  await stack.start();
});
afterAll(() => gate.close());

const isLocked = async () => (await stack.cloud.stateObjects()).includes('prod.tfstate.tflock');

async function holdPlan() {
  gate.held = true;
  await stack.run('check', 'prod');
  await gate.reached();
  expect(await isLocked()).toBe(true);
}

const step = journey();

describe('one reconcile, through every kind of crash', () => {
  let id;

  step('kill -9 of the worker mid-plan leaves no lock, and the check is run again', async () => {
    repository.commit({ 'app.tf': data('app', 2) });
    await holdPlan();
    await stack.stopWorker('SIGKILL');
    await stack.untilInterrupted('prod');
    gate.open();
    await until('the lock to be released with no worker alive', async () => !(await isLocked()));

    await stack.start();
    const status = await stack.untilStatus('prod', ({ lastCheck }) => lastCheck);
    expect(status).toMatchObject({ phase: 'awaiting-approval', lastCheck: { verdict: 'drift', number: 1 } });
    id = status.cases[0].id;
  });

  step('a decision sent while the worker is dead outlives a restart of Temporal', async () => {
    const { digest } = await stack.json('show', 'prod', id);
    await stack.stopWorker('SIGKILL');
    await stack.signal('prod', 'approve', {
      case: id,
      path: 'apply-code',
      digest,
      actor: 'approver',
      reason: 'reviewed',
    });
    expect(await stack.status('prod')).toMatchObject({
      phase: 'awaiting-approval',
      problems: [expect.stringContaining('No worker')],
    });

    await stack.killTemporal();
    expect((await stack.status('prod')).error.message).toContain('Temporal does not answer');
    await stack.startTemporal();
    await stack.start();
    const { cases } = await stack.untilStatus('prod', ({ phase }) => phase === 'awaiting-apply');
    expect(cases).toMatchObject([{ id, path: 'apply-code' }]);
  });

  step('a restart of Temporal mid-plan loses neither the check nor the approval', async () => {
    await holdPlan();
    await stack.killTemporal();
    await stack.startTemporal();
    gate.open();
    const status = await stack.untilStatus('prod', ({ lastCheck }) => lastCheck.number === 2);
    expect(status).toMatchObject({ phase: 'awaiting-apply', lastCheck: { verdict: 'drift' } });
    expect(await isLocked()).toBe(false);
  });

  step('a cancel interrupts the plan, releases the lock and closes nothing', async () => {
    await holdPlan();
    await stack.temporal('workflow', 'cancel', '-w', 'drift/prod');
    await stack.untilInterrupted('prod');
    gate.open();
    const status = await stack.untilStatus('prod', ({ lastCheck }) => lastCheck.number === 3);
    expect(status).toMatchObject({
      phase: 'awaiting-apply',
      lastCheck: { verdict: 'unknown', error: { kind: 'interrupted' } },
    });
    expect(await isLocked()).toBe(false);
  });

  step('after a terminate it goes on from the checkpoint, and ends verified', async () => {
    await stack.run('assign', 'prod', id, 'app-team');
    await until('the checkpoint', () => stack.storedText().includes('"owner":"app-team"'));
    expect((await stack.temporal('workflow', 'terminate', '-w', 'drift/prod')).code).toBe(0);
    await repository.apply(pipeline);
    const { status } = await stack.json('verify', 'prod', '--wait');
    expect(status).toMatchObject({ phase: 'verified', cases: [{ id, owner: 'app-team', path: 'apply-code' }] });
  });
});

step('a plan that runs past its timeout is unknown, and its lock is released', async () => {
  // The time has to run out while the plan holds the lock. On a slow machine it needs longer to get that far.
  let seconds = 0;
  gate.held = true;
  while (!gate.isReached()) {
    seconds += 14;
    stack.environment('prod', { timeout: `${seconds}s` });
    const { number } = (await stack.status('prod')).lastCheck;
    await stack.run('check', 'prod');
    await stack.untilStatus('prod', ({ lastCheck }) => gate.isReached() || lastCheck.number > number);
  }
  expect(await isLocked()).toBe(true);
  await stack.untilInterrupted('prod');
  gate.open();
  const { lastCheck } = await stack.untilStatus('prod', ({ checking }) => !checking);
  expect(lastCheck).toMatchObject({
    verdict: 'unknown',
    exitCode: null,
    error: { message: expect.stringContaining(`timeout of ${seconds}s`) },
  });
  expect(await isLocked()).toBe(false);
  stack.environment('prod', { timeout: '1h' });
});

step("somebody else's lock is reported with its holder and age, and left alone", async () => {
  const object = { Bucket: 'state', Key: 'prod.tfstate.tflock' };
  const Created = new Date(Date.now() - 2 * 3600_000).toISOString();
  const Body = JSON.stringify({ ID: 'a1b2', Operation: 'OperationTypeApply', Who: 'runner@ci-17', Created });
  await stack.cloud.s3().send(new PutObjectCommand({ ...object, Body }));

  const report = await stack.check('prod');
  expect(report).toMatchObject({
    exit: 1,
    verdict: 'unknown',
    error: { kind: 'lock', lock: { who: 'runner@ci-17', operation: 'apply' } },
  });
  expect(report.error.message).toContain('held by runner@ci-17 for 2h');
  expect(await isLocked()).toBe(true);
  await stack.cloud.s3().send(new DeleteObjectCommand(object));
});

step('Ctrl-C mid-plan releases the lock before the worker exits', async () => {
  await holdPlan();
  const stopped = stack.stopWorker('SIGINT');
  await stack.untilInterrupted('prod');
  expect(stack.worker.exitCode).toBeNull();
  gate.open();
  await stopped;
  expect(stack.worker.exitCode).toBe(0);
  expect(await isLocked()).toBe(false);
});
