import { setImmediate as settled } from 'node:timers/promises';
import { PlanSlots } from '../../src/services/check/plan-slots.js';

function slotsOf(concurrency, accountConcurrency) {
  const slots = new PlanSlots({ concurrency, accountConcurrency });
  const started = [];
  const ends = {};
  const plan = (name, request = {}) =>
    slots.run({ accounts: [], isUrgent: false, ...request }, () => {
      started.push(name);
      return new Promise((resolve) => (ends[name] = resolve));
    });
  const startedAfter = async (...ended) => {
    for (const name of ended) ends[name]();
    await settled();
    return started.join('');
  };
  return { plan, startedAfter };
}

test('a full account holds up only its own plans', async () => {
  const { plan, startedAfter } = slotsOf(3, 1);
  for (const [name, ...accounts] of ['a1', 'b1', 'c2', 'd12', 'e', 'f']) void plan(name, { accounts });
  expect(await startedAfter()).toBe('ace');
  expect(await startedAfter('c')).toBe('acef');
  expect(await startedAfter('a')).toBe('acefb');
  expect(await startedAfter('b')).toBe('acefbd');
});

test('what a person waits for goes first, and a cancelled wait takes no slot', async () => {
  const { plan, startedAfter } = slotsOf(1, 1);
  const cancel = new AbortController();
  void plan('a');
  const cancelled = plan('b', { signal: cancel.signal });
  void plan('c');
  void plan('d', { isUrgent: true });
  cancel.abort(new Error('cancelled'));
  await expect(cancelled).rejects.toThrow('cancelled');
  expect(await startedAfter()).toBe('a');
  expect(await startedAfter('a')).toBe('ad');
  expect(await startedAfter('d')).toBe('adc');
});
