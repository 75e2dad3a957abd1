import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../sandbox/processes.js';
import { reportedWorkflows } from '../../src/infra/temporal/health.js';
import { journey } from '../support/journey.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let id;
const stack = useStack(async () => {
  // With one partition, tasks reach a worker in a known order.
  const partitions = ['Read', 'Write'].map((way) => `--dynamic-config-value=matching.numTaskqueue${way}Partitions=1`);
  const reported = '--dynamic-config-value=system.numConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute=2';
  const repository = stack.repository('prod', { 'backend.tf': localBackend(stack, 'prod'), 'app.tf': data('app', 1) });
  await Promise.all([stack.startTemporal(...partitions, reported), repository.apply()]);
  repository.commit({ 'app.tf': data('app', 2) });
  stack.environment('prod', { taskQueue: 'private' });
  await stack.start('worker', '--queue', 'private');
  id = (await stack.check('prod')).status.cases[0].id;
});

const inStore = (...names) => join(stack.folder, '.driftwarden/store/environments/prod', ...names);
const problems = async (environment = 'prod') => (await stack.status(environment)).problems;
const workflow = (environment = 'prod') => stack.client().workflow.getHandle(`drift/${environment}`);

/** Gives the function that restores it. */
function truncate(file) {
  const whole = readFileSync(file);
  writeFileSync(file, whole.subarray(0, 40));
  return () => writeFileSync(file, whole);
}

const step = journey();

describe('a damaged document', () => {
  step('in the history is named and left alone, and holds up no check', async () => {
    const file = inStore('history/00000000.json');
    truncate(file);
    expect(await problems()).toEqual([expect.stringContaining(`${file} is damaged`)]);
    expect(await stack.check('prod')).toMatchObject({ exit: 2, status: { cases: [{ id }] } });
    expect(readFileSync(file)).toHaveLength(40);
    rmSync(file);
    expect(await problems()).toEqual([]);
  });

  step('that an open case rests on makes the check unknown, and loses no case', async () => {
    const check = inStore('checks', (await stack.status('prod')).lastCheck.id);
    const file = join(
      check,
      readdirSync(check).find((name) => name.startsWith('ledger-')),
    );
    const restore = truncate(file);
    const named = expect.stringContaining(`${file} is damaged`);
    expect(await stack.check('prod')).toMatchObject({
      exit: 1,
      error: { message: named },
      status: { problems: [named], cases: [{ id, open: true }] },
    });
    restore();
    expect(await stack.check('prod')).toMatchObject({ exit: 2, status: { problems: [], cases: [{ id }] } });
  });

  step('that is the checkpoint is replaced by a running workflow, and otherwise refuses decisions', async () => {
    const file = inStore('checkpoint.json');
    truncate(file);
    await stack.json('assign', 'prod', id, 'app-team');
    await until('the checkpoint', () => readFileSync(file, 'utf8').includes('"owner":"app-team"'));

    await workflow().terminate();
    const restore = truncate(file);
    const named = expect.stringContaining(`${file} is damaged`);
    expect((await stack.json('status', '--stuck')).environments).toMatchObject([
      { phase: 'unknown', problems: [named] },
    ]);
    expect((await stack.json('assign', 'prod', id, 'other')).error.message).toMatch(
      /is damaged.*\nNothing was recorded/,
    );
    restore();
    expect(await stack.json('note', 'prod', id, 'restored')).toMatchObject({ exit: 0, owner: 'app-team' });
  });
});

// Temporal may hand out a workflow's task before its query, which does no harm. With eight, some query comes first.
step(
  'queries that waited for the worker, with ticks and decisions behind them, leave histories that replay',
  async () => {
    const names = Array.from({ length: 8 }, (_, number) => `idle-${number}`);
    const each = (work) => Promise.all(names.map(work));
    for (const name of names) stack.environment(name, { taskQueue: 'private', failureLimit: '1' });
    await stack.json('check', '--all', '--wait');
    await stack.stopWorker();
    const asked = Promise.allSettled(names.map((name) => workflow(name).query('status')));
    // Each is offered to the stopped worker's sticky queue first.
    await sleep(4000);
    await each((name) => workflow(name).signal('tick'));
    const args = [{ case: 'check-1', owner: 'late-team', actor: 'lee' }];
    const assigned = Promise.allSettled(names.map((name) => workflow(name).executeUpdate('assign', { args } as never)));
    await stack.start('worker', '--queue', 'private');
    await Promise.all([asked, assigned]);
    for (const name of names) await stack.untilStatus(name, ({ lastCheck }) => lastCheck.number > 1);
    expect(await stack.replayErrors()).toEqual([]);
  },
);

step('a workflow task that keeps failing is in status, and a decision says that it was not recorded', async () => {
  stack.environment('sick', { repo: './elsewhere', taskQueue: 'broken' });
  const client = stack.client();
  const { workflowService } = client;
  const options = { workflowId: 'drift/sick', taskQueue: 'broken', workflowTaskTimeout: 1000 };
  await client.workflow.start('drift', { ...options, args: [{ environment: 'sick' }] });
  // As a worker does: it reports the first failure, and lets later attempts time out.
  const queue = { namespace: 'default', taskQueue: { name: 'broken' }, identity: 'old build' };
  const poll = () => client.withDeadline(Date.now() + 60_000, () => workflowService.pollWorkflowTaskQueue(queue));
  const { taskToken } = await poll();
  await workflowService.respondWorkflowTaskFailed({
    namespace: 'default',
    taskToken,
    failure: { message: 'No replay' },
  });
  await poll();
  await until('attempt 3', async () => (await workflow('sick').describe()).raw.pendingWorkflowTask.attempt === 3);

  const cause = /drift\/sick keeps failing, and is at attempt 3: No replay\. .*terminate -w drift\/sick/;
  expect(await problems('sick')).toContainEqual(expect.stringMatching(cause));
  const { exit, error } = await stack.json('pause', 'sick', '--for', '1h');
  expect([exit, ...error.message.split('\n')]).toEqual([
    1,
    expect.stringMatching(cause),
    expect.stringContaining('Nothing was recorded'),
  ]);
  expect([...(await until('the list', () => reportedWorkflows(client).then((ids) => ids.size > 0 && ids)))]).toEqual([
    'drift/sick',
  ]);
});

step('a renamed environment names its heir, and can be given up on the task queue that it had', async () => {
  stack.config.environments = { live: stack.config.environments.prod };
  stack.saveConfig();
  expect((await stack.check('live')).exit).toBe(2);
  expect(await problems()).toEqual([expect.stringMatching(/no longer in the configuration.* now planned as live/)]);
  expect((await stack.check('prod')).error.kind).toBe('unconfigured');
  expect(await stack.json('accept', 'prod', '--reason', 'renamed')).toMatchObject({ exit: 0, waiting: null });
});
