import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { openBlobs, openStore } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { emptyReport } from '../../src/domain/findings/report.js';
import { toCheckRecord } from '../../src/domain/history/check-record.js';
import { Documents } from '../../src/infra/store/documents.js';
import { kindOf, KINDS } from '../../src/infra/store/kinds.js';
import { rootListKey } from '../../src/infra/store/root-lists.js';
import { History } from '../../src/operator/history.js';
import { StoreFailure } from '../../src/ports/store.js';
import { Unmanaged } from '../../src/services/check/enrich/unmanaged.js';
import { StoredPlans } from '../../src/services/stored-plans.js';
import { CURRENT, RELEASED, SAMPLE_KEYS, sampleFiles } from '../recording/recordings.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith, postOffice } from '../support/notifying.js';
import { gone, reconcile } from '../support/reconcile.js';

const { folder } = scratchFolder();
const CUT = '{"formatVersion":1,"che';

/** `named` is what another process finds. */
function fresh(encryptPlans = false) {
  const location = mkdtempSync(join(folder, 'store-'));
  const open = () => openStore({ store: location, encryptPlans }, SAMPLE_KEYS);
  const blobs = openBlobs(location);
  return {
    store: open(),
    open,
    blobs,
    named: async () =>
      (await open().damage.current()).map(({ problem }) => problem.split(' ')[0].slice(location.length + 1)),
    textAt: async (key) => String(await blobs.read(key)),
    copies: async () =>
      Promise.all((await blobs.walk('set-aside')).map(async ({ key }) => String(await blobs.read(key)))),
  };
}

/** What was read, without the fields that `stored` does not have. */
function storedPart(read, stored) {
  if (Array.isArray(read)) return read.map((item, index) => storedPart(item, stored[index]));
  if (read?.constructor !== Object) return read;
  const kept = Object.keys(read).filter((name) => name in stored);
  return Object.fromEntries(kept.map((name) => [name, storedPart(read[name], stored[name])]));
}

describe('every kind of document', () => {
  const recorded = [CURRENT, ...RELEASED.map((item) => item.folder)].flatMap((item) => sampleFiles(item));
  const samples = KINDS.map((kind) => [kind.path, ...recorded.find(([key]) => kindOf(key) === kind)] as const);

  test('is known, and each that was recorded passes its schema', async () => {
    const { blobs } = fresh();
    const documents = recorded.filter(
      ([key, bytes]) => /^{"formatVersion"/.test(String(bytes)) && !/^states\//.test(key),
    );
    expect(documents.filter(([key]) => !kindOf(key)).map(([key]) => key)).toEqual([]);
    for (const [key, bytes] of documents) {
      const reader = new Documents(Object.assign(Object.create(blobs), { read: async () => bytes }));
      expect(await reader.read(key)).toMatchObject(JSON.parse(String(bytes)));
    }
  });

  test.each(samples)(
    '%s is an error when damaged, is kept, and is named until it is restored',
    async (_, key, whole) => {
      const { blobs, named, copies } = fresh();
      const stored = JSON.parse(String(whole));
      const eachField = (value) => Object.fromEntries(Object.keys(stored).map((name) => [name, value]));
      const shapes = [null, [], {}, { formatVersion: 1 }, { ...eachField(true), formatVersion: 1 }];
      const contents = ['', String(whole).slice(0, -2), ...shapes.map((shape) => JSON.stringify(shape))];
      for (const content of contents) {
        await blobs.write(key, content);
        await expect(new Documents(blobs).read(key)).rejects.toThrow(`${blobs.locate(key)} is damaged`);
      }
      expect(await named()).toEqual([key]);
      expect((await copies()).sort()).toEqual(contents.sort());
      await blobs.write(key, whole);
      expect([await named(), await blobs.walk('damaged')]).toEqual([[], []]);
    },
  );

  test.each(samples)('%s keeps fields and values that a later build added', async (_, key, whole) => {
    const { blobs } = fresh();
    const later = JSON.parse(String(whole), (name, value) => {
      if (['cause', 'action', 'kind', 'outcome', 'as', 'type'].includes(name) && typeof value === 'string')
        return 'new';
      return Array.isArray(value)
        ? value.map((item) => (item?.constructor === Object ? { ...item, more: 1 } : item))
        : value;
    });
    const stored = { ...later, more: [1] };
    await new Documents(blobs).write(key, stored);
    const read = await new Documents(blobs).read<object>(key);
    // An upgrade only adds fields, after the stored ones.
    expect(JSON.stringify(storedPart(read, stored))).toBe(JSON.stringify(stored));
  });
});

describe('a checkpoint', () => {
  const KEY = 'environments/prod/checkpoint.json';

  test.each([
    ['lastCheck.verdict is missing', (state) => (state.lastCheck.verdict = 'drfit')],
    ['cases.0.approval is missing', (state) => delete state.cases[0].approval],
    ["it is another environment's", (state) => (state.environment = 'staging')],
  ])('is damaged if %s', async (why, edit) => {
    const { store, blobs } = fresh();
    const { state } = reconcile();
    edit(state);
    await blobs.write(KEY, JSON.stringify(state));
    await expect(store.checkpoints.read('prod')).rejects.toThrow(`is damaged: ${why}`);
  });

  test('that is damaged is replaced by a save, but not before it is copied, and never if a later build wrote it', async () => {
    const { store, blobs, textAt, copies, named } = fresh();
    const save = () => store.checkpoints.save({ ...initialState('prod'), revision: 7 });
    await blobs.write(KEY, '{"formatVersion":2}');
    await expect(save()).rejects.toThrow('Upgrade it');

    await blobs.write(KEY, CUT);
    store.blobs.write = () => Promise.reject(new StoreFailure('is full'));
    await expect(save()).rejects.toThrow('is full');
    expect(await textAt(KEY)).toBe(CUT);

    delete store.blobs.write;
    await save();
    expect([(await store.checkpoints.read('prod')).revision, await named()]).toEqual([7, []]);
    expect(await copies()).toContain(CUT);
  });

  test('that is damaged is named by a command that may not write', async () => {
    const { store, blobs } = fresh();
    await blobs.write(KEY, '');
    store.blobs.write = () => Promise.reject(new StoreFailure('denies access'));
    await expect(store.checkpoints.read('prod')).rejects.toThrow('it is empty');
    expect(await store.damage.current()).toMatchObject([{ environment: 'prod' }]);
  });
});

test('a damaged history is left alone, and no line is lost with it', async () => {
  const { store, blobs, textAt } = fresh();
  const KEY = 'environments/prod/history/00000000.json';
  async function check(number) {
    const info = { id: `20300101T000000Z-${number}`, startedAt: at(number), finishedAt: at(number) } as never;
    const report = { ...emptyReport(number % 2 ? 'drift' : 'clean'), check: info };
    await store.saveReport({ environment: 'prod', checkId: report.check.id }, report);
    await store.history.saveCheck('prod', toCheckRecord(report, info, number, 5));
  }
  const lines = async (last) =>
    (await store.history.checks('prod', last, 50)).map((record) => record.number + record.verdict);
  await check(1);
  await blobs.write(KEY, CUT);
  await check(2);
  expect([await textAt(KEY), await lines(2)]).toEqual([CUT, ['2clean', '1drift']]);
  await blobs.remove(KEY);
  await check(3);
  expect(JSON.parse(await textAt(KEY)).checks.map(({ number }) => number)).toEqual([1, 2, 3]);
});

test('the journal says where it has a gap, and the history page which case it lacks', async () => {
  const { store, blobs } = fresh();
  const run = reconcile();
  for (const step of [() => undefined, () => run.approve(), () => run.plan(gone('converged'))]) {
    step();
    await store.checkpoints.save(run.state);
    run.state.unsavedJournal = [];
  }
  await blobs.write('environments/prod/reconciles/k1/journal/0000000002.json', CUT);
  const [first, gap, ...rest] = await store.checkpoints.wholeJournal('prod');
  expect(gap).toMatchObject({ type: 'unreadable', at: first.at, text: expect.stringContaining('0000000002.json') });
  expect(rest.at(-1).type).toBe('reconcile-verified');

  await blobs.write('environments/prod/cases/c0.json', CUT);
  const history = new History(store, { get: () => ({ state: run.state, recent: [] }) } as never);
  expect(await history.read(['prod'], 7)).toMatchObject({ problems: [expect.stringContaining('c0.json is damaged')] });
  expect((await history.read(['prod'], 20_000)).closedCases).toMatchObject([{ id: 'c1' }]);
});

test.each([
  ['environments/prod/members.json', (store) => store.members('prod')],
  ['environments/prod/kept.json', (store) => store.keptValues('prod')],
  ['environments/prod/checks/k/report.json', (store) => store.findReport({ environment: 'prod', checkId: 'k' })],
  ['environments/prod/checks/k/ledger-1.json', (store) => store.snapshotOfCheck({ environment: 'prod', checkId: 'k' })],
  ['bequests/prod/c1.json', (store) => store.estate.pendingImports('prod')],
  ['feeds/aws.1.json', (store) => store.estate.updateFeed('aws.1', undefined, () => undefined)],
  ['digest.key', (store) => store.keyedHash()],
  ['console.key', (store) => store.consoleKey()],
])('a damaged %s is never taken for none', async (key, use) => {
  const { store, blobs, textAt } = fresh();
  await blobs.write(key, CUT);
  await expect(use(store)).rejects.toThrow(`${key} is damaged`);
  expect(await textAt(key)).toBe(CUT);
});

test('a damaged feed fails the checks that its log serves, and no others', async () => {
  const { store, blobs } = fresh();
  const config = configWith({ scope: { regions: ['eu-west-1'] } });
  const clouds = [{ feeds: { feedsFor: (indexed) => indexed } }];
  const load = () => Unmanaged.load({ config, environment: config.environments.get('prod'), store, clouds } as never);
  const owning = (...feeds) => store.estate.saveIndex({ environment: 'prod', fingerprint: '', feeds, entries: [] });
  await store.estate.updateFeed('aws.1.eu-west-1', undefined, () => undefined);
  await blobs.write('feeds/aws.2.eu-west-1.json', CUT);
  expect(await store.estate.feeds()).toHaveLength(1);
  await expect(load()).rejects.toThrow('is damaged');
  await owning('aws.1.eu-west-1');
  expect((await load()).isAnyDue).toBe(false);
  await owning('aws.2.eu-west-1');
  await expect(load()).rejects.toThrow('is damaged');
});

test('repeats and lock notes are done without, and left for a person', async () => {
  const { store, blobs, textAt, named } = fresh();
  const keys = ['environments/prod/drifted.json', 'environments/prod/locks/1-1.json'];
  for (const key of keys) await blobs.write(key, CUT);
  expect([await store.driftHistory('prod'), await store.lockNotes.latest('prod')]).toEqual([{}, []]);
  await store.saveDriftHistory('prod', { 'x.a': { case: 'c1', repeatOf: null } });
  expect([await textAt(keys[0]), await named()]).toEqual([CUT, keys]);
});

test("a damaged claim on a state counts as standing, until its environment's check writes it again", async () => {
  const { store, blobs, named, copies } = fresh();
  await store.claimState('a', 's1');
  await blobs.write('environments/a/state-key.json', CUT);
  expect(await store.claimState('b', 's1')).toEqual(['a']);
  await store.claimState('a', 's2');
  expect([await store.claimState('b', 's1'), await named(), await copies()]).toEqual([[], [], [CUT]]);
});

test('with a damaged list of roots a worker keeps those that it had, and a command knows of none', async () => {
  const { store, open, blobs } = fresh();
  const source = { engine: 'terraform', repo: 'r' } as never;
  const rootsIn = async ({ roots }) => (await roots.of([{ source }])).rootsOf(source);
  await store.roots.save(source, { commit: 'c', directories: ['a'] });
  await rootsIn(store);
  await blobs.write(rootListKey(source), CUT);
  expect([await rootsIn(store), await rootsIn(open())]).toEqual([['a'], undefined]);
  expect(await open().damage.current()).toMatchObject([{ environment: undefined }]);
});

test.each([false, true])(
  'a cut raw plan is named, and neither quoted nor copied (encrypted: %s)',
  async (isEncrypted) => {
    const { store, blobs, named, copies } = fresh(isEncrypted);
    const check = { environment: 'prod', checkId: 'k' };
    const key = 'environments/prod/checks/k/plan.json';
    await store.savePlanFacts(check, { engine: 'bicep', marks: {}, forgotten: [], root: {} });
    await store.saveCheckFile(check, 'plan.json', `{"result":s3cret${' '.repeat(50)}}`);
    const whole = await blobs.read(key);
    await blobs.write(key, whole.subarray(0, -5));
    await expect(new StoredPlans(store, 'prod', String).open('k')).rejects.toThrow(
      /^(?!.*s3cret).*plan\.json is damaged/,
    );
    expect([await named(), await copies()]).toEqual([[key], []]);
    await blobs.write(key, whole);
    expect(await named()).toEqual([]);
  },
);

test('a damaged notice or channel record holds up no later notice', async () => {
  const sent = [];
  const send = async ({ notice }) => (sent.push(notice.events[0].type), {});
  const env = { SLACK_WEBHOOK_URL: 'http://127.0.0.1/unused' };
  const office = postOffice(folder, configWith({ notify: { slack: true, groupFor: '0' } }), env, { slack: { send } });
  const run = reconcile();
  const { blobs, damage } = office.store;
  await office.save(run.state);
  const [{ key }] = await blobs.walk('environments/prod/outbox');
  const whole = await blobs.read(key);
  for (const item of [key, 'environments/prod/channels/slack.json']) await blobs.write(item, CUT);
  run.fail();
  await office.tell(run.state);
  expect([sent, await damage.current()]).toMatchObject([['unknown'], [{ problem: expect.stringContaining(key) }]]);
  await blobs.write(key, whole);
  await office.drain('slack');
  expect(sent).toEqual(['unknown', 'drift']);
});

test("doctor's inspection finds what nothing has read, and leaves old checks unread", async () => {
  const { store, blobs, named } = fresh();
  const { state } = reconcile();
  await store.checkpoints.save(state);
  const own = ['cases/c0.json', 'checks/k1/facts.json', 'members.json'].map((name) => `environments/prod/${name}`);
  for (const key of [...own, 'environments/prod/checks/k0/facts.json', 'feeds/aws.1.json']) await blobs.write(key, CUT);
  await store.inspection.quick('prod', 1);
  expect(await named()).toEqual(own.slice(-1));
  await Promise.all([store.inspection.thorough('prod'), store.inspection.shared()]);
  expect(await named()).toEqual([...own, 'feeds/aws.1.json']);
});
