import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../sandbox/processes.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await stack.startTemporal();
  stack.environment('prod', { schedule: '17 7 * * *', jitter: '5m', timeZone: 'europe/berlin' });
  await stack.start();
});

const handle = (name) => stack.client().schedule.getHandle(`drift/${name}`);
const untilSchedule = (name, holds) =>
  until(`the schedule: ${holds}`, async () =>
    holds(
      await handle(name)
        .describe()
        .catch(() => undefined),
    ),
  );

let syncCount = 0;

/** Saves the configuration with one more edit. Once that shows, the worker has finished with every earlier edit. */
async function untilSynced() {
  const minutes = ++syncCount;
  stack.environment('marker', { jitter: `${minutes}m` });
  await untilSchedule('marker', (schedule) => schedule?.spec.jitter === minutes * 60_000);
}

test('each environment has one schedule, with its jitter and time zone', async () => {
  const { spec, policies } = await handle('prod').describe();
  expect(spec).toMatchObject({
    jitter: 300_000,
    timezone: 'Europe/Berlin',
    calendars: [{ hour: [{ start: 7 }], minute: [{ start: 17 }] }],
  });
  expect(policies).toMatchObject({ overlap: 'SKIP', catchupWindow: 3_600_000 });
});

test('it follows edits: updated, paused, resumed and removed', async () => {
  stack.environment('staging', { schedule: '0 3 * * mon' });
  await untilSchedule('staging', (schedule) => schedule?.spec.calendars[0].hour[0].start === 3);
  stack.environment('staging', { schedule: '0 4 * * *', paused: true });
  await untilSchedule('staging', ({ spec, state }) => spec.calendars[0].hour[0].start === 4 && state.paused);
  expect((await stack.status('staging')).problems).toEqual([expect.stringContaining('schedule is paused')]);
  stack.environment('staging', { paused: false });
  await untilSchedule('staging', ({ state }) => !state.paused);
  delete stack.config.environments.staging;
  stack.saveConfig();
  await untilSchedule('staging', (schedule) => schedule === undefined);
});

test("a person's pause, and another team's schedule, are left alone", async () => {
  const action = { type: 'startWorkflow', workflowType: 'driftTick', taskQueue: 'other-team' } as const;
  await stack.client().schedule.create({ scheduleId: 'drift/theirs', spec: {}, action });
  await until('the list', async () => (await stack.temporal('schedule', 'list')).stdout.includes('drift/theirs'));
  stack.environment('held');
  await untilSchedule('held', Boolean);
  await handle('held').pause('migration');
  stack.environment('held', { jitter: '1m' });
  await untilSchedule('held', ({ spec }) => spec.jitter === 60_000);
  await untilSynced();
  expect((await handle('held').describe()).state).toMatchObject({ paused: true, note: 'migration' });
  expect((await handle('theirs').describe()).action.taskQueue).toBe('other-team');
});

test('a bad edit is reported with its line, and removes nothing', async () => {
  const { createdAt } = (await handle('prod').describe()).info;
  stack.saveConfig('environments:\n  prod:\n    engin: terraform\n');
  await until('the log', () => /not reloaded.*driftwarden\.yaml:3: .*engin/.test(stack.printed));
  await untilSynced();
  expect((await handle('prod').describe()).info.createdAt).toEqual(createdAt);
});

test('an outage is not followed by a flood of runs', async () => {
  stack.repository('often', { 'main.tf': '' });
  stack.environment('often', { schedule: '@every 1s' });
  await untilSchedule('often', (schedule) => schedule?.info.numActionsTaken > 0);
  await stack.killTemporal();
  const from = Date.now();
  await sleep(15_000);
  const to = Date.now();
  await stack.startTemporal();

  const ticks = async () => {
    const { stdout } = await stack.temporal('workflow', 'list', '--query', 'WorkflowType = "driftTick"');
    return [...stdout.matchAll(/drift-tick\/often-(\S+)/g)].map(([, nominal]) => Date.parse(nominal));
  };
  await until('ticks to go on', async () => (await ticks()).some((time) => time > to));
  expect((await ticks()).filter((time) => time > from && time < to).length).toBeLessThanOrEqual(1);
  stack.environment('often', { paused: true });
});

test('a glob follows the default branch, and keeps its roots while that cannot be read', async () => {
  const repository = stack.repository('fleet', { 'envs/one/main.tf': '', 'envs/two/main.tf': '' });
  stack.config.globInterval = '1s';
  stack.environment('none', { repo: './fleet', directory: 'other/*' });
  stack.environment('app-*', { repo: './fleet', directory: 'envs/*' });
  await untilSchedule('app-two', Boolean);
  await until('a warning', () => stack.printed.includes('other/* matches no terraform root'));
  repository.commit({ 'envs/two/main.tf': null, 'envs/three/main.tf': '' });
  await untilSchedule('app-three', Boolean);
  await untilSchedule('app-two', (schedule) => schedule === undefined);

  renameSync(repository.folder, `${repository.folder}-away`);
  await until('a warning', () => stack.printed.includes('keeps the roots that it had'));
  expect((await stack.status('app-three')).exit).toBe(0);
  stack.environment('app-*', { repo: './misspelt' });
  stack.environment('later', { directory: 'later' });
  await untilSchedule('later', Boolean);
  stack.environment('later', { paused: true });
  await untilSchedule('later', ({ state }) => state.paused);
  expect((await handle('app-three').describe()).scheduleId).toBe('drift/app-three');
});
