import { until } from '../../sandbox/processes.js';
import { isQueuedPlan } from '../../src/infra/temporal/health.js';
import { journey } from '../support/journey.js';
import { data, localBackend, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
let gate;
const stack = useStack(async () => {
  gate = await startGate();
  const roots = NAMES.map((name) => [`${name}/main.tf`, localBackend(stack, name) + gate.hcl]);
  stack.repository('infra', {
    ...Object.fromEntries(roots),
    'b/new.tf': data('new', 1),
    // It fails only after the gate, since any root may be the first to be planned.
    'c/bad.tf': data('bad', 'data.terraform_remote_state.gate.outputs.missing'),
  });
  stack.config.concurrency = 1;
  for (const name of NAMES) stack.environment(name, { repo: './infra', directory: name });
  await stack.startTemporal();
  await stack.start();
});

const checked = () => [...stack.printed.matchAll(/(\w+): check \d+ is/g)].map(([, name]) => name);

const step = journey();

step('a verify goes ahead of a sweep, which ends with a summary', async () => {
  gate.held = true;
  const sweep = stack.run('check', '--all', '--wait');
  await gate.reached();
  for (const name of NAMES) await stack.untilStatus(name, ({ checking }) => checking);
  const pendingOf = async (name) =>
    (await stack.client().workflow.getHandle(`drift/${name}`).describe()).raw.pendingActivities;
  const queued = await until('the backlog', async () => {
    const pending = await Promise.all(NAMES.map(pendingOf));
    const waiting = NAMES.filter((_, index) => pending[index].some(isQueuedPlan));
    return waiting.length === NAMES.length - 2 && waiting.at(-1);
  });
  await stack.json('verify', queued);
  await until('its plan to wait on the worker', async () =>
    (await pendingOf(queued)).some(
      ({ activityType, heartbeatDetails }) => activityType.name === 'runCheck' && heartbeatDetails,
    ),
  );
  gate.open();

  const { code, stdout, stderr } = await sweep;
  await until('the log', () => checked().length >= NAMES.length);
  expect(checked()[1]).toBe(queued);
  expect(checked().toSorted()).toEqual(NAMES);
  expect(stderr).toContain('6 of 6 done');
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/^b +drift +1 finding\nc +unknown .*6 environments: 4 clean, 1 drift, 1 unknown\n$/s),
  ]);
});

step(
  'an environment with its own task queue is planned only by the workers of that queue, and keeps its case',
  async () => {
    const [{ id }] = (await stack.status('b')).cases;
    stack.environment('b', { taskQueue: 'production' });
    expect((await stack.json('check', 'b')).error.message).toContain('driftwarden worker --queue production');
    expect((await stack.run('worker', '--queue', 'prod')).stderr).toContain('Its task queues are driftwarden');

    const usual = stack.worker;
    try {
      await stack.start('worker', '--queue', 'production');
      let said = '';
      stack.worker.stderr.on('data', (text) => (said += text));
      expect((await stack.check('b')).status.cases).toMatchObject([{ id }]);
      await until('its log', () => said.includes('b: check'));
      expect((await stack.client().workflow.getHandle('drift/b').describe()).taskQueue).toBe('production');
      expect((await stack.client().schedule.getHandle('drift/b').describe()).action.taskQueue).toBe('production');
    } finally {
      await stack.stopWorker();
      stack.worker = usual;
    }
    expect(await stack.replayErrors()).toEqual([]);
  },
);
