// What a worker does for one check, or one sync, must not grow with the fleet.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { ScheduleNotFoundError } from '@temporalio/client';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { Fleet } from '../../src/domain/estate/resource-index.js';
import { HOUR } from '../../src/domain/time.js';
import { Remote } from '../../src/infra/git/remote.js';
import { Store } from '../../src/infra/store/store.js';
import { Unmanaged } from '../../src/services/check/enrich/unmanaged.js';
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

/** Two workers on one store, with a clock that only the test moves. `calls` are those of the first worker. */
function twoWorkers() {
  const files = new Map();
  const calls = [];
  const clock = { now: 0 };
  jest.spyOn(performance, 'now').mockImplementation(() => clock.now);
  const blobsOf = (note) => ({
    locate: String,
    read: async (key) => (note(`read ${key.split('/')[0]}`), files.get(key)),
    write: async (key, content) => files.set(key, Buffer.from(content)),
    async update(key, change) {
      const content = await change(files.get(key));
      if (content !== undefined) files.set(key, Buffer.from(content));
    },
    remove: async (key) => files.delete(key),
    async list(prefix) {
      note(`list ${prefix}`);
      const below = [...files.keys()].filter((key) => key.startsWith(`${prefix}/`));
      return below.map((key) => key.slice(prefix.length + 1)).sort();
    },
  });
  const [store, other] = [(call) => calls.push(call), String].map((note) => new Store(blobsOf(note) as never));
  return { files, calls, clock, store, other };
}

const indexWith = (environment, key = environment) => ({
  environment,
  fingerprint: key,
  version: 1,
  feeds: [],
  entries: [{ address: 'x.a', id: key, claim: key, keys: [key], mentions: [] }],
  undeclared: [],
});

describe('the indexes of a large fleet', () => {
  const environments = new Map(namesOf(250).map((name) => [name, {}]));
  const managersOf = (fleet, key) => fleet.managersOf(key).map(({ environment }) => environment);

  async function warmFleet() {
    const workers = twoWorkers();
    const { store, other, calls } = workers;
    for (const name of environments.keys()) await other.estate.saveIndex(indexWith(name));
    const fleet = async () => new Fleet(await store.estate.allIndexes(environments), String);
    await fleet();
    await fleet();
    calls.length = 0;
    return { ...workers, fleet };
  }

  test("cost one read, and one more for each that changed. A check's own view never changes", async () => {
    const { fleet, calls, other } = await warmFleet();
    const before = await fleet();
    expect(managersOf(before, 'env-7')).toEqual(['env-7']);
    await other.estate.saveIndex(indexWith('env-7', 'env-8'));
    const after = await fleet();
    expect(calls).toEqual(['read index-changes', 'read index-changes', 'read indexes']);
    expect([managersOf(after, 'env-7'), managersOf(after, 'env-8')]).toEqual([[], ['env-7', 'env-8']]);
    expect([managersOf(before, 'env-7'), managersOf(before, 'env-8')]).toEqual([['env-7'], ['env-8']]);
    expect(managersOf(after.with(indexWith('env-8', 'other')), 'env-8')).toEqual(['env-7']);
  });

  test('are all seen after more changes than the store keeps the names of, or with those names damaged', async () => {
    const { fleet, other, files } = await warmFleet();
    for (const name of environments.keys()) await other.estate.saveIndex(indexWith(name, 'new'));
    expect(managersOf(await fleet(), 'new')).toHaveLength(250);
    await other.estate.saveIndex(indexWith('env-1', 'newer'));
    files.set('index-changes', Buffer.from('\0\0'));
    expect(managersOf(await fleet(), 'newer')).toEqual(['env-1']);
  });

  test('keep the old version while the new is being written, and then have the new', async () => {
    const { fleet, other } = await warmFleet();
    const { write } = other.blobs;
    let meanwhile;
    other.blobs.write = async (...args) => {
      meanwhile = managersOf(await fleet(), 'env-7');
      await write(...args);
    };
    await other.estate.saveIndex(indexWith('env-7', 'new'));
    expect([meanwhile, managersOf(await fleet(), 'new')]).toEqual([['env-7'], ['env-7']]);
  });

  test('soon lose one that was deleted by hand, and at once one that left the configuration', async () => {
    const { fleet, files, clock, store } = await warmFleet();
    files.delete([...files.keys()].find((key) => key.endsWith('.env-7')));
    clock.now += 2000;
    expect(managersOf(await fleet(), 'env-7')).toEqual([]);
    const fewer = await store.estate.allIndexes(new Map([['env-1', {}]]));
    expect([...fewer.byEnvironment.keys()]).toEqual(['env-1']);
  });
});

test('a check comes to read only its own feeds, and those of the logs that it left but that name it', async () => {
  const { store, calls, clock } = twoWorkers();
  const environment = { ...usual, watch: true, scope: { names: [], exclude: [], minAge: HOUR, regions: ['r'] } };
  const creator = { name: 'dana', time: new Date().toISOString() };
  const creation = { id: 'i', key: 'k', type: 'bucket', name: 'n', place: { list: 'regions', name: 'r' }, creator };
  for (const key of namesOf(50)) {
    await store.estate.updateFeed(key, undefined, (feed) => {
      const named = key === 'env-9' ? environment.name : 'another';
      feed.creations.push({ ...creation, certain: true, feed: key, environment: named } as never);
    });
  }
  await store.estate.saveIndex(indexWith(environment.name));
  let own = ['env-1'];
  const context = { config: configWith({}), environment, store, clouds: [{ feeds: { feedsFor: () => own } }] };
  const checkAnHourLater = async () => {
    clock.now += HOUR;
    calls.length = 0;
    expect((await Unmanaged.load(context as never)).tooYoung(new Fleet([], String))).toHaveLength(1);
    return calls.filter((call) => call === 'read feeds').length;
  };
  expect([await checkAnHourLater(), await checkAnHourLater(), await checkAnHourLater()]).toEqual([50, 50, 2]);
  own = ['env-2'];
  expect(await checkAnHourLater()).toBe(50);
});

test('a new resource is no longer said to be too young to report, once a state has it', async () => {
  const { store } = twoWorkers();
  const environment = { ...usual, watch: true, scope: { names: [], exclude: [], minAge: HOUR, regions: ['r'] } };
  const creator = { name: 'dana', time: new Date().toISOString() };
  const creation = { id: 'i', key: 'k', type: 'bucket', name: 'n', place: { list: 'regions', name: 'r' }, creator };
  await store.estate.updateFeed('log', undefined, (feed) => {
    feed.creations.push({ ...creation, certain: true, feed: 'log', environment: environment.name } as never);
  });
  const unmanaged = await Unmanaged.load({ config: configWith({}), environment, store, clouds: [] } as never);
  const stateWith = (key) => {
    const entries = [{ address: 'a.a', id: key, claim: key, keys: [key], mentions: [] }];
    return new Fleet([{ ...indexWith('another'), entries }], String);
  };
  expect(unmanaged.tooYoung(stateWith('other'))).toMatchObject([{ address: 'a new bucket' }]);
  expect(unmanaged.tooYoung(stateWith('k'))).toEqual([]);
});
