import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../src/config/store.js';
import { emptyReport } from '../../src/domain/findings/report.js';
import { toCheckRecord } from '../../src/domain/history/check-record.js';
import { recordLostCheck } from '../../src/services/check/run-check.js';
import { lookAgain, triage } from '../../src/services/triage/triage.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, running } from '../support/notifying.js';
import { edited, findingOf } from '../support/plans.js';

const { folder } = scratchFolder();
const job = { signal: running(), progress: () => undefined };
const drift = edited('x.a', { state: { id: '1', size: 's' }, live: { id: '1', size: 'm' } });

/** A store in which checks have found drift and wait for their triage. `writes` has the name of each file written since. */
function worker() {
  const store = openStore({ store: mkdtempSync(join(folder, 'store-')) });
  const writes = [];
  const write = store.blobs.write.bind(store.blobs);
  store.blobs.write = (key, content) => (writes.push(key.split('/').at(-1)), write(key, content));
  const dependencies = {
    store,
    config: async () => configWith({}),
    cloudsOf: () => [],
    listsOf: ({ verdict }) => ({ 'summary.md': verdict }),
    log: { info: () => undefined },
  };

  async function check(number, { format1 = false, lineage = 'first' } = {}) {
    const ref = { environment: 'prod', checkId: `k-${number}` };
    const info = { id: ref.checkId, startedAt: at(number), finishedAt: at(number) };
    const report = { ...emptyReport('drift'), findings: [findingOf(drift)], check: info };
    const facts = {
      marks: { 'x.a': ['hash'] },
      forgotten: [],
      root: { stateKey: 's', ignoredChanges: [] },
      state: { lineage, serial: 1 },
      untriaged: format1 ? undefined : { report, historyLine: toCheckRecord(report, info, number, 1234) },
    };
    await store.savePlanFacts(ref, facts);
    await store.saveCheckFile(ref, 'plan.json', '{}');
    if (format1) await store.saveReport(ref, report);
    writes.length = 0;
    return { ...ref, inputs: 'i', ledger: null, openCases: [], newSince: null, isReconciling: false, fixing: [] };
  }
  return { store, dependencies, writes, check };
}

test('triage writes the report, its lists and its line of history once, and a later look at the log writes none', async () => {
  const { store, dependencies, writes, check } = worker();
  const request = await check(1);
  expect(await store.findReport(request)).toBeUndefined();

  const { ledger, observations } = await triage(dependencies, request, job);
  await lookAgain(dependencies, { environment: 'prod', ledger, openCases: [observations[0].facts.id] }, job);
  expect(writes.filter((name) => !/^ledger-|^drifted/.test(name))).toEqual([
    'summary.md',
    'report.json',
    '00000000.json',
  ]);
  expect((await store.report(request)).findings).toMatchObject([{ attribution: { status: 'not-checked' }, risks: [] }]);
  expect(await store.history.checks('prod', 1, 1)).toMatchObject([{ verdict: 'drift', planTime: 1234 }]);
});

test('a triage that is tried again gives the same report, case and history', async () => {
  const { store, dependencies, check } = worker();
  const request = await check(1);
  const attempt = async () => {
    const [{ facts }] = (await triage(dependencies, request, job)).observations;
    return [facts.id, facts.digest, await store.report(request), await store.history.checks('prod', 1, 1)];
  };
  expect(await attempt()).toEqual(await attempt());
});

test('a check whose triage fails has only the report that says it is unknown', async () => {
  const { store, dependencies, writes, check } = worker();
  const request = await check(1);
  store.saveSnapshot = () => Promise.reject(new Error('the store is full'));
  await expect(triage(dependencies, request, job)).rejects.toThrow('the store is full');

  const order = { ...request, number: 1, startedAt: at(1), overrides: [] };
  await recordLostCheck(dependencies, order, { kind: 'worker', message: 'the store is full' });
  expect(writes.filter((name) => name === 'report.json')).toHaveLength(1);
  expect(await store.report(request)).toMatchObject({ verdict: 'unknown', findings: [] });
  expect(await store.history.checks('prod', 1, 1)).toMatchObject([{ verdict: 'unknown' }]);
});

describe('a worker that is upgraded between a check and its triage', () => {
  test('completes the report that the check wrote, and leaves its line of history alone', async () => {
    const { store, dependencies, writes, check } = worker();
    const request = await check(1, { format1: true });
    expect((await triage(dependencies, request, job)).observations).toHaveLength(1);
    expect((await store.report(request)).findings).toMatchObject([{ attribution: { status: 'not-checked' } }]);
    expect(writes).not.toContain('00000000.json');
  });

  test('still notices that the check planned another state', async () => {
    const { dependencies, check } = worker();
    const { ledger, observations } = await triage(dependencies, await check(1), job);
    const { id } = observations[0].facts;
    const request = { ...(await check(2, { format1: true, lineage: 'second' })), ledger, openCases: [id] };
    const result = await triage(dependencies, request, job);
    expect(result.isOtherState).toBe(true);
    expect(result.observations.map(({ facts }) => facts.id)).not.toContain(id);
  });
});
