import { existsSync, mkdirSync, mkdtempSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { DAY, instant } from '../../src/domain/time.js';
import { pruneCaches } from '../../src/infra/files/caches.js';
import { tryLock } from '../../src/infra/files/locks.js';
import { mirrorFolder } from '../../src/infra/git/mirror.js';
import { scratchFolder } from '../support/cli.js';
import { edited, findingOf } from '../support/plans.js';
import { reconcile } from '../support/reconcile.js';

const { folder } = scratchFolder();
const daysAgo = (days) => new Date(Date.now() - days * DAY);
const id = (number) => `20300101T000000Z-${number}`;
const ledgerOf = (number) => `environments/prod/checks/${id(number)}/ledger-1.json`;
const checkOf = (number) => ({ ...reconcile().state.lastCheck, id: id(number) });
const caseWith = (fields) => ({ ...reconcile().state.cases[0], ledger: null, ...fields });
const ENDED = { endedAt: '', outcome: 'verified', cases: [] };
const periods = (plans, checks = Infinity) => ({ plans: plans * DAY, checks: checks * DAY, caches: 14 * DAY });

/** Nine checks, of which the first is 190 days old and the last 110. */
function estate(state) {
  const root = mkdtempSync(join(folder, 'store-'));
  const put = (path, days, document = {}) => {
    const file = join(root, path.startsWith('/') ? path : `environments/prod/${path}`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify({ formatVersion: 1, ...document }));
    utimesSync(file, daysAgo(days), daysAgo(days));
  };
  for (let number = 1; number <= 9; number++) {
    for (const name of ['plan.json', 'report.json']) put(`checks/${id(number)}/${name}`, 200 - 10 * number);
  }
  put('checkpoint.json', 110, { ...initialState('prod'), lastCheck: checkOf(9), ...state });
  const store = openStore({ store: root });
  const left = async (name) =>
    (await store.blobs.walk('environments/prod/checks'))
      .filter(({ key }) => basename(key) === name)
      .map(({ key }) => Number(/Z-(\d)/.exec(key)[1]));
  const has = (path) => existsSync(join(root, 'environments/prod', path));
  return { store, put, left, has };
}

test('by default raw plans go after 90 days, and reports stay', async () => {
  const { store, put, left, has } = estate({ lastCleanCheck: checkOf(2) });
  put('previews/old/plan.tfplan', 91);
  put('previews/new/plan.tfplan', 89);
  put('previews/old/.9d2f', 91);
  const { retention } = parseConfig('environments:', 'driftwarden.yaml');
  expect(retention).toEqual(periods(90));

  const foreseen = await store.retention.prune(retention, { dryRun: true });
  expect(await left('plan.json')).toHaveLength(9);
  expect(await store.retention.prune(retention)).toEqual(foreseen);
  expect([await left('plan.json'), (await left('report.json')).length]).toEqual([[2, 9], 9]);
  expect([has('previews/old'), has('previews/new')]).toEqual([false, true]);
  expect((await store.retention.prune(retention)).files).toEqual([]);
});

test('an open case keeps every check since it opened, and the earlier ones that it rests on', async () => {
  const { store, put, left, has } = estate({
    reconcile: { id: id(6), openedAt: instant(daysAgo(139).getTime()), endings: [] },
    ledger: ledgerOf(9),
    cases: [caseWith({ ledger: ledgerOf(5), restoreFrom: id(4) })],
  });
  const finding = findingOf(edited('x.a', { state: { size: 1 }, live: { size: 2 } }));
  const held = { id: 'c1', kind: 'live', members: [], departures: [{ finding, fates: [], checkId: id(3) }] };
  put(`/${ledgerOf(5)}`, 150, { checkId: id(5), inGrace: {}, cases: [held] });
  put('kept.json', 190, { version: '1', values: { a: { checkId: id(1), paths: [] } } });
  put('fixes/c1/1/plan.json', 145);
  await store.retention.prune(periods(1, 1));
  for (const name of ['plan.json', 'report.json']) expect(await left(name)).toEqual([1, 3, 4, 5, 6, 7, 8, 9]);
  expect(has('fixes/c1/1/plan.json')).toBe(true);
});

test('checks that keep failing are kept from the first of them', async () => {
  const { store, left } = estate({ failures: { count: 3, since: instant(daysAgo(131).getTime()) } });
  await store.retention.prune(periods(1, 1));
  expect(await left('report.json')).toEqual([7, 8, 9]);
});

test("an ended case keeps its record for ever, and its raw plans for as long after its end as a check's", async () => {
  const { store, put, left, has } = estate({ lastReconcile: { ...ENDED, id: id(1) } });
  put('cases/old.json', 100, { case: caseWith({ id: 'old', restoreFrom: id(1), ledger: ledgerOf(2) }) });
  put('cases/late.json', 10, { case: caseWith({ id: 'late', restoreFrom: id(4) }) });
  put(`reconciles/${id(1)}/record.json`, 100, { ...ENDED, id: id(1), checkId: id(3) });
  const trail = ['journal/1.json', `reconciles/${id(1)}/journal/2.json`, 'drifted.json', 'outbox/1.slack.json'];
  trail.push('fixes/old/1/fix.json', 'fixes/old/1/fix.patch', 'fixes/late/1/plan.json');
  for (const path of [...trail, 'fixes/old/1/plan.json', '/bequests/prod/old.json', '/prices/old.json']) put(path, 190);
  await store.retention.prune(periods(30, 60));
  expect([await left('plan.json'), await left('report.json')]).toEqual([
    [4, 9],
    [1, 2, 3, 4, 9],
  ]);
  expect([...trail, 'cases/old.json', '../../bequests/prod/old.json'].filter((path) => !has(path))).toEqual([]);
  expect(['fixes/old/1/plan.json', '../../prices/old.json'].filter(has)).toEqual([]);
});

test.each(['checkpoint.json', 'kept.json', 'cases/c1.json'])('nothing goes while %s cannot be read', async (path) => {
  const { store, put, left } = estate({});
  put(path, 1, { formatVersion: 2 });
  const { skipped } = await store.retention.prune(periods(30));
  expect(skipped).toEqual([{ environment: 'prod', problem: expect.stringContaining('has format 2') }]);
  expect(await left('plan.json')).toHaveLength(9);
});

test('caches go once no environment uses them and they have lain idle, unless they are locked', async () => {
  const text = 'environments:\n  prod: { engine: terraform, repo: /infra, schedule: "@daily", owner: me }';
  const config = parseConfig(text, join(folder, 'driftwarden.yaml'));
  const work = join(config.dataFolder, 'work');
  const [used, unused] = ['/infra', '/other'].map((repo) => relative(work, mirrorFolder(work, repo)));
  const kept = ['prod', 'busy', used, '.providers/linked', 'just-gone', '.providers/just-lent'];
  const expired = ['.doctor-1', 'gone', unused, '.providers/of-gone', '../previews/gone'];
  for (const path of [...kept, ...expired]) mkdirSync(join(work, path, 'data'), { recursive: true });
  symlinkSync(join(work, '.providers/linked'), join(work, 'prod/data/linux_amd64'));
  symlinkSync(join(work, '.providers/of-gone'), join(work, 'gone/data/linux_amd64'));
  const release = await tryLock(join(work, 'busy/worker'));
  for (const path of [...kept, ...expired].filter((name) => !name.includes('just')))
    utimesSync(join(work, path), daysAgo(15), daysAgo(15));

  expect(await pruneCaches(config, { dryRun: true })).toHaveLength(expired.length + 1);
  expect((await pruneCaches(config)).map(({ path }) => relative(work, path))).toEqual(expired);
  await release();
  expect([...kept, ...expired].filter((path) => existsSync(join(work, path)))).toEqual(kept);
});
