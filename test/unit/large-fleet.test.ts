// What a worker does for one check, or one sync, must not grow with the fleet.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { ScheduleNotFoundError } from '@temporalio/client';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { Remote } from '../../src/infra/git/remote.js';
import { WorkFolder } from '../../src/services/check/work-folder.js';
import { ScheduleSync } from '../../src/services/schedules.js';
import { configWith } from '../support/notifying.js';

const machine = createMachine();
afterEach(() => jest.restoreAllMocks());
afterAll(() => rmSync(machine.folder, { recursive: true }));

const [usual] = configWith({}).environments.values();
const namesOf = (count) => Array.from({ length: count }, (_, index) => `env-${index}`);

test("checks share a repository's answer only if it was asked after they began, just now, and as they would ask", async () => {
  const repository = new Repository(machine, 'shared');
  repository.commit({ 'a/main.tf': '' });
  const asking = jest.spyOn(Remote.prototype, 'head');
  let now = 0;
  jest.spyOn(performance, 'now').mockImplementation(() => now);
  const fetchAt = async (time, since, settings = {}) => {
    now = time;
    const dependencies = { parentEnv: machine.env, cloudsOf: () => [] };
    const environment = { ...usual, name: `at-${time}`, repo: repository.folder, ...settings };
    const config = { dataFolder: join(machine.folder, 'data') };
    const { commit } = await new WorkFolder(dependencies as never, config as never, environment, {} as never).fetchHead(
      since,
    );
    return { commit, asked: asking.mock.calls.length };
  };

  const { commit } = await fetchAt(10, 0);
  expect(await fetchAt(20, 5)).toEqual({ commit, asked: 1 });
  repository.commit({ 'a/main.tf': '# later' });
  const later = await fetchAt(30, 25);
  expect(later).toEqual({ commit: expect.not.stringMatching(commit), asked: 2 });
  expect(await fetchAt(40, undefined)).toMatchObject({ asked: 3 });
  expect(await fetchAt(50, 0, { branch: 'main' })).toMatchObject({ asked: 4 });
  expect(await fetchAt(5000, 0)).toMatchObject({ asked: 5 });
});

test('a sync of 1,000 Schedules reads those that changed or went, and a hundred of the rest in turn', async () => {
  const schedules = new Map();
  let reads = 0;
  const handleOf = (id) => ({
    async describe() {
      if (id.startsWith('drift/')) reads += 1;
      if (!schedules.has(id)) throw new ScheduleNotFoundError('not found', id);
      return schedules.get(id);
    },
    update: async (change) => schedules.set(id, { scheduleId: id, ...change(schedules.get(id)) }),
  });
  const create = async (schedule) => schedules.set(schedule.scheduleId, schedule);
  const client = { schedule: { getHandle: handleOf, create, list: () => [...schedules.values()] } };
  const said = [];
  const sync = new ScheduleSync(client as never, 'driftwarden', (message) => said.push(message));
  const environments = new Map(namesOf(1000).map((name) => [name, { ...usual, name, paused: name === 'env-700' }]));
  const synced = async () => {
    reads = 0;
    said.length = 0;
    await sync.sync({ ...configWith({}), environments });
    return [reads, ...said.toSorted()];
  };

  await synced();
  expect(await synced()).toEqual([100]);
  environments.get('env-500').paused = true;
  schedules.delete('drift/env-600');
  schedules.get('drift/env-700').state.paused = false;
  schedules.get('drift/env-250').action.memo.settings = 'those of an older configuration';
  expect(await synced()).toEqual([
    103,
    'env-500: schedule updated, paused',
    'env-600: schedule created',
    'env-700: schedule updated, paused',
  ]);
  expect(await synced()).toEqual([100, 'env-250: schedule updated']);
});
