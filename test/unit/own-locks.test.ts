import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { openStore } from '../../src/config/store.js';
import { CheckFailure } from '../../src/domain/errors.js';
import { findLockNote } from '../../src/domain/own-lock.js';
import { commandFailure } from '../../src/modules/engines/terraform/run/failures.js';
import { lockTracker } from '../../src/services/check/own-locks.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';

const { folder } = scratchFolder();
const store = openStore({ store: join(folder, 'store') });
const LOCK = { id: 'a1', who: 'dw@one', operation: 'plan', created: at(11), ageSeconds: 3600 };
const NOTE = { work: 'check k1', who: 'dw@one', pid: 7, startedAt: at(10) };

test.each([
  ['a plan that never ended', {}, {}, true],
  ['a plan that failed', {}, { endedAt: at(12) }, true],
  ['an apply', { operation: 'apply' }, {}, false],
  ['another host', { who: 'dw@two' }, {}, false],
  ['an older lock', { created: at(9) }, {}, false],
  ['a lock from long after', { created: at(13) }, {}, false],
  ["a person's plan there, just after ours had ended", {}, { endedAt: at(10) }, false],
  ['a lock with no time', { created: null }, {}, false],
])('whether the lock is ours: %s', (_, lock, note, isOurs) => {
  expect(findLockNote({ ...LOCK, ...lock }, [{ ...NOTE, ...note }]) !== undefined).toBe(isOurs);
});

const keep = (environment, work, plan) => lockTracker(store, environment, work)(plan, (id) => `tf force-unlock ${id}`);
const refusedBy = (lock) => () => Promise.reject(new CheckFailure('lock', 'held', { lock }));

test('a lock that a lost worker left is named as ours by every later check', async () => {
  const who = `${userInfo().username}@${hostname()}`;
  const created = await new Promise((lost) => keep('lost', 'check k1', () => new Promise(() => lost(new Date()))));
  const lock = { ...LOCK, who, created: (created as Date).toISOString() };
  await new Promise((passed) => setTimeout(passed, 5));
  for (let check = 2; check < 30; check++) {
    await expect(keep('lost', `check k${check}`, refusedBy(lock))).rejects.toMatchObject({
      message: expect.stringMatching(/driftwarden's own: check k1 took it on worker \d+@.*"tf force-unlock a1"/),
      details: { lock: { ours: { work: 'check k1', worker: `${process.pid}@${hostname()}` } } },
    });
  }
});

test("a plan that ends well leaves no note, and nor does one that waited for somebody's lock", async () => {
  expect(await keep('usual', 'check k1', async () => 'planned')).toBe('planned');
  await expect(keep('usual', 'check k2', refusedBy(LOCK))).rejects.toThrow(/^held$/);
  expect(await store.lockNotes.latest('usual')).toEqual([]);
});

test.each([
  ['released its lock', 1, ['Invalid reference'], false],
  ['could not release it', 1, ['Invalid reference', 'Error releasing the state lock'], true],
  ['was killed', 137, ['Invalid reference'], true],
])(
  'after a failed plan that %s, a lock from the same user, host and time',
  async (name, exitCode, summaries, isOurs) => {
    const environment = name.replaceAll(' ', '-');
    const errors = summaries.map((summary) => ({ summary, detail: '' }));
    let created;
    async function fail() {
      created = new Date().toISOString();
      throw commandFailure('plan', 'terraform', exitCode, { lines: [], warnings: [], refreshed: [], errors });
    }
    await expect(keep(environment, 'check k1', fail)).rejects.toThrow('plan failed');
    while (new Date().toISOString() === created) await new Promise(setImmediate);
    const lock = { ...LOCK, who: `${userInfo().username}@${hostname()}`, created };
    const { message } = await keep(environment, 'check k2', refusedBy(lock)).catch((error) => error);
    expect(message.includes('force-unlock')).toBe(isOurs);
  },
);
