import { jest } from '@jest/globals';
import { MINUTE, SECOND } from '../../src/domain/time.js';
import { SharedTurns } from '../../src/infra/store/limits/turns.js';
import { StoreFailure } from '../../src/ports/store.js';
import { PlanSlots } from '../../src/services/check/plan-slots.js';

const LIMIT = { name: 'the log', calls: 2, interval: SECOND };
const never = () => new Promise(() => undefined);
const pass = (time) => jest.advanceTimersByTimeAsync(time);

let files;
let writes;
let warnings;
let started;
let ends;
beforeEach(() => {
  jest.useFakeTimers();
  files = new Map();
  writes = 0;
  warnings = [];
  started = '';
  ends = {};
});
afterEach(() => {
  jest.clearAllTimers();
  jest.useRealTimers();
});

/** A worker whose clock is `ahead` of the others'. Its `fault` answers in place of the store. */
function startWorker({ ahead = 0, concurrency = 4, accountConcurrency = 1 } = {}) {
  const shifted = (text, by) => JSON.stringify(JSON.parse(text).map((entry) => ({ ...entry, at: entry.at + by })));
  const update = async (key, change) => {
    if (worker.fault) return worker.fault();
    const saved = files.get(key);
    const text = change(saved && Buffer.from(ahead ? shifted(saved, -ahead) : saved));
    if (text === undefined) return undefined;
    writes += 1;
    return files.set(key, shifted(text, ahead));
  };
  const sharing = { blobs: { location: 'here', update }, warn: (message) => warnings.push(message) };
  const slots = new PlanSlots({ concurrency, accountConcurrency }, sharing);
  const turns = new SharedTurns(sharing);
  const worker = {
    fault: undefined,
    plan: (name, request = {}) =>
      slots.run({ accounts: ['1'], isUrgent: false, ...request }, () => {
        started += name;
        return new Promise((resolve) => (ends[name] = resolve));
      }),
    async call(count, times, signal = undefined) {
      for (let made = 0; made < count; made++) {
        await turns.waitForTurn(LIMIT, signal);
        times.push(performance.now());
      }
    },
  };
  return worker;
}

async function startedAfter(time, ...ended) {
  for (const name of ended) ends[name]();
  await pass(time);
  return started;
}

const isDown = () => Promise.reject(new StoreFailure('The store is down.'));

describe('accountConcurrency', () => {
  test('holds across workers, and a full account holds up only its own plans', async () => {
    const [first, second] = [1, 2].map(() => startWorker({ concurrency: 2, accountConcurrency: 2 }));
    for (const name of 'ab') void first.plan(name);
    await pass(0);
    for (const name of 'cd') void second.plan(name);
    void second.plan('e', { accounts: ['2'] });
    expect(await startedAfter(5 * SECOND)).toBe('abe');
    expect(await startedAfter(2 * SECOND, 'a')).toBe('abec');
    expect(await startedAfter(2 * SECOND, 'b')).toBe('abec');
    expect(await startedAfter(0, 'e')).toBe('abecd');
  });

  test('a plan that meets no other waits for nothing, and costs two writes', async () => {
    void startWorker().plan('a');
    expect(await startedAfter(0)).toBe('a');
    await startedAfter(MINUTE, 'a');
    expect([writes, [...files.values()], jest.getTimerCount()]).toEqual([2, ['[]'], 0]);
  });

  test('urgent plans go first, then the others in their order, and a cancelled wait takes no slot', async () => {
    const [first, second] = [1, 2].map(() => startWorker());
    const cancel = new AbortController();
    void first.plan('a');
    await pass(0);
    const cancelled = second.plan('x', { signal: cancel.signal }).catch(({ message }) => message);
    void second.plan('b');
    await pass(0);
    void first.plan('c');
    void second.plan('d', { isUrgent: true });
    await pass(0);
    void first.plan('e', { isUrgent: true });
    await pass(0);
    cancel.abort(new Error('cancelled'));
    expect(await cancelled).toBe('cancelled');
    for (const name of 'adeb') await startedAfter(2 * SECOND, name);
    expect(started).toBe('adebc');
  });

  test.each([0, 10 * MINUTE, -10 * MINUTE])(
    "a long plan keeps its slot, and a killed worker's comes free, with a clock %d ms ahead",
    async (ahead) => {
      const killed = startWorker({ ahead });
      void killed.plan('a');
      await pass(0);
      void killed.plan('x');
      await pass(0);
      void startWorker().plan('b');
      expect(await startedAfter(6 * MINUTE)).toBe('a');
      killed.fault = never;
      expect(await startedAfter(40 * SECOND)).toBe('a');
      expect(await startedAfter(25 * SECOND)).toBe('ab');
    },
  );

  test('a plan that was taken for dead counts again once its worker is back', async () => {
    const [cutOff, other] = [1, 2].map(() => startWorker());
    void cutOff.plan('a');
    await pass(0);
    cutOff.fault = isDown;
    for (const name of 'bc') void other.plan(name);
    expect(await startedAfter(2 * MINUTE)).toBe('ab');
    cutOff.fault = undefined;
    await pass(2 * SECOND);
    expect(await startedAfter(5 * SECOND, 'b')).toBe('ab');
    expect(await startedAfter(2 * SECOND, 'a')).toBe('abc');
  });

  test('plans in the same two accounts never wait for each other', async () => {
    void startWorker().plan('a', { accounts: ['1', '2'] });
    void startWorker().plan('b', { accounts: ['2', '1'] });
    expect(await startedAfter(5 * SECOND)).toBe('a');
    expect(await startedAfter(2 * SECOND, 'a')).toBe('ab');
  });

  test('a short outage lets nothing through', async () => {
    const [first, second] = [1, 2].map(() => startWorker());
    void first.plan('a');
    await pass(0);
    second.fault = isDown;
    void second.plan('b');
    await pass(15 * SECOND);
    second.fault = undefined;
    expect([await startedAfter(MINUTE), warnings]).toEqual(['a', []]);
  });

  test.each([isDown, never])('with a store that stays away, the limit holds for each worker: %p', async (fault) => {
    const worker = Object.assign(startWorker(), { fault });
    for (const name of 'ab') void worker.plan(name);
    expect(await startedAfter(MINUTE)).toBe('a');
    expect(await startedAfter(15 * SECOND, 'a')).toBe('ab');
    expect(warnings).toEqual([expect.stringContaining('accountConcurrency in 1 holds for this worker alone')]);
  });

  test.each(['[{"id":', '{}', '[{"id":7}]'])(
    'the damaged file %s is written again by those who are in it',
    async (text) => {
      void startWorker().plan('a');
      await pass(0);
      for (const key of files.keys()) files.set(key, text);
      await pass(16 * SECOND);
      void startWorker().plan('b');
      expect(await startedAfter(5 * SECOND)).toBe('a');
    },
  );
});

describe('a rate limit', () => {
  const tooSoon = (times) => times.filter((time, index) => time - times[index - LIMIT.calls] < LIMIT.interval);

  test.each([0, 30 * SECOND, -30 * SECOND])('holds across workers, with a clock %d ms ahead', async (ahead) => {
    const times = [];
    for (const worker of [startWorker({ ahead }), startWorker(), startWorker()]) void worker.call(10, times);
    await pass(20 * SECOND);
    expect([times.length, tooSoon(times)]).toEqual([30, []]);
  });

  test('a worker alone gets the whole rate, for one write a call', async () => {
    const times = [];
    const start = performance.now();
    void startWorker().call(6, times);
    await pass(MINUTE);
    expect([times.map((time) => time - start), writes]).toEqual([[0, 0, 1000, 1000, 2000, 2000], 6]);
  });

  test("a worker that pages without end does not keep out another's call", async () => {
    const late = [];
    void startWorker().call(Infinity, []);
    await pass(5300);
    void startWorker().call(1, late);
    await pass(2 * SECOND);
    expect(late).toHaveLength(1);
  });

  test('a worker that is killed in the line, or a call that is cancelled there, holds nobody up for long', async () => {
    const times = [];
    const cancel = new AbortController();
    const [busy, killed, cancelled] = [1, 2, 3].map(() => startWorker());
    await busy.call(2, times);
    void killed.call(1, []);
    const refusal = cancelled.call(1, times, cancel.signal).catch(({ message }) => message);
    await pass(0);
    killed.fault = never;
    cancel.abort(new Error('cancelled'));
    void busy.call(1, times);
    await pass(6 * SECOND);
    expect([await refusal, times.length]).toEqual(['cancelled', 3]);
  });

  test.each([isDown, never])('with no store, a worker keeps to the limit alone: %p', async (fault) => {
    const times = [];
    void Object.assign(startWorker(), { fault }).call(10, times);
    await pass(10 * SECOND);
    expect([times.length, tooSoon(times)]).toEqual([10, []]);
    expect(warnings).toEqual([expect.stringContaining('keeps to the rate limit of the log alone')]);
  });
});
