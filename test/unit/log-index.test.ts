import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { joinNearest } from '../../src/domain/attribution/coverage.js';
import { UserError } from '../../src/domain/errors.js';
import { DAY, instant, MINUTE } from '../../src/domain/time.js';
import { EncryptingStore, rekey } from '../../src/infra/store/encrypting-store.js';
import { FolderStore } from '../../src/infra/store/folder-store.js';
import { Keyring } from '../../src/infra/store/keyring.js';
import { StoredLogIndex } from '../../src/infra/store/log-index.js';
import { Store } from '../../src/infra/store/store.js';

// It is in the past, or the store would take every lock file for stale.
const NOON = Date.UTC(2020, 0, 2, 12);
const ago = (minutes) => instant(NOON - minutes * MINUTE);

const folder = mkdtempSync(join(tmpdir(), 'log-index-'));
let blobs, clock;
beforeEach(() => {
  blobs = new FolderStore(mkdtempSync(join(folder, 'store-')));
  clock = jest.spyOn(Date, 'now').mockReturnValue(NOON);
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => rmSync(folder, { recursive: true }));

/** A log that has delivered a file every ten minutes for the last two hours. An event's record is its id. */
class Source {
  id = 'one';
  name = 'the log';
  longestSilence = 15 * MINUTE;
  files = [];
  reads = [];

  constructor(minutes = Array.from({ length: 13 }, (_, index) => index * 10)) {
    for (const minute of minutes) this.deliver(minute, {});
  }

  deliver(minute, events, more = {}) {
    const entries = Object.entries(events).map(([id, at]) => ({ id, time: ago(at), record: id }));
    const running = { from: ago(minute), to: ago(minute) };
    const file = { name: `file-${this.files.length}`, size: 1, version: '1', writtenAt: ago(minute), running };
    this.files.push({ ...file, content: () => ({ entries }), ...more });
    return this.files.at(-1);
  }

  list(_feed, day) {
    return Promise.resolve(this.files.filter(({ running }) => running.to.startsWith(day)).map((file) => ({ ...file })));
  }

  async read(file, offset) {
    this.reads.push(file.name);
    return file.content(offset);
  }
}

function read(source, query = {}, index = new StoredLogIndex(blobs)) {
  const window = { from: ago(100), to: ago(0) };
  return index.read(source, { feed: 'a.1', window, delay: 20 * MINUTE, select: (record) => record, ...query });
}
const spansOf = ({ uncovered }) =>
  uncovered.map(({ from, to }) => [from, to].map((time) => (NOON - Date.parse(time)) / MINUTE));
const segments = async () => (await blobs.walk('logs')).filter(({ key }) => !key.endsWith('.json'));

test('late and repeated events count once, newest first, and a second query reads only the new file', async () => {
  const source = new Source();
  source.deliver(50, { b: 55, old: 101 });
  source.deliver(40, { b: 55, c: 41 });
  expect(await read(source)).toMatchObject({ found: ['c', 'b'], uncovered: [], pendingFrom: ago(20) });
  source.reads = [];
  const late = source.deliver(0, { a: 90 });
  expect((await read(source)).found).toEqual(['c', 'b', 'a']);
  expect(source.reads).toEqual([late.name]);
  expect(await segments()).toHaveLength(1);
});

test("an event is found in the next day's folder, and a poll is given one that came too late for its window", async () => {
  const source = new Source();
  source.deliver(5, { yesterday: 14 * 60, punctual: 21 });
  expect((await read(source, { window: { from: ago(15 * 60), to: ago(13 * 60) } })).found).toEqual(['yesterday']);
  const window = { from: ago(20), to: ago(0) };
  expect((await read(source, { window })).found).toEqual([]);
  expect((await read(source, { window, withLate: true })).found).toEqual(['yesterday']);
});

test('more entries than fit in memory are a gap, and never a part of the answer', async () => {
  const source = new Source();
  const entries = Array.from({ length: 20_001 }, (_, id) => ({
    id: String(id),
    time: '2020-01-02T11:00:00.000Z',
    record: id,
  }));
  source.deliver(10, {}, { content: () => ({ entries }) });
  const answer = await read(source);
  expect([answer.found, spansOf(answer)]).toEqual([[], [[100, 0]]]);
});

test('a name is looked for as text, in any case', async () => {
  const source = new Source();
  source.deliver(10, { 'Role/A+"b"': 12, 'role/aa"b"': 13 });
  expect((await read(source, { mentioning: ['role/a+"B"'] })).found).toEqual(['Role/A+"b"']);
});

test.each([
  ['has no file', [], [[100, 0]]],
  ['began in the window', [30, 20, 10, 0], [[100, 30]]],
  ['stopped', [110, 100, 90, 80, 70, 60], [[80, 0]]],
  ['was off for a while', [110, 100, 90, 80, 70, 20, 10, 0], [[90, 20]]],
])('time is not covered where the log %s', async (_, minutes, spans) => {
  expect(spansOf(await read(new Source(minutes)))).toEqual(spans);
});

test('a damaged file may hold any earlier event, and is read again only when it is replaced', async () => {
  const source = new Source();
  const file = source.deliver(60, {}, { content: () => ({ entries: [], damage: 'it is cut' }) });
  await read(source);
  source.reads = [];
  const again = await read(source);
  expect([spansOf(again), again.uncovered[0].why, source.reads]).toEqual([
    [[100, 45]],
    'file-13 is damaged: it is cut',
    [],
  ]);
  Object.assign(file, { version: '2', content: () => ({ entries: [] }) });
  expect((await read(source)).uncovered).toEqual([]);
});

test('the time around a change to the log itself is not covered', async () => {
  const source = new Source();
  source.deliver(50, {}, { content: () => ({ entries: [], interruptions: [ago(52)] }) });
  expect(spansOf(await read(source))).toEqual([[67, 37]]);
});

test('a refusal is not remembered, and the newer files are kept', async () => {
  const source = new Source();
  const file = source.deliver(65, { a: 66 });
  const { content } = file;
  file.content = () => Promise.reject(new UserError('access was denied'));
  const refused = await read(source);
  expect([spansOf(refused), refused.uncovered[0].why]).toEqual([[[100, 50]], 'access was denied']);
  file.content = content;
  source.reads = [];
  expect(await read(source)).toMatchObject({ found: ['a'], uncovered: [] });
  expect(source.reads).not.toContain('file-6');
});

test('a query that runs out of time says so, and the next ones go on until all is read once', async () => {
  const source = new Source();
  let now = NOON;
  clock.mockImplementation(() => now);
  for (const file of source.files) file.content = () => ((now += 1000), { entries: [] });
  const index = new StoredLogIndex(blobs, 2000);
  expect((await read(source, {}, index)).uncovered).toMatchObject([{ why: expect.stringContaining('read yet') }]);
  expect((await read(source, {}, index)).uncovered).toEqual([]);
  expect(source.reads).toHaveLength(12);
});

test('workers that ask at once read each file once, and all get every event', async () => {
  const source = new Source();
  source.deliver(30, { a: 31 });
  const workers = [1, 2, 3].map(() => new StoredLogIndex(new FolderStore(blobs.location)));
  for (const answer of await Promise.all(workers.map((index) => read(source, {}, index))))
    expect(answer).toMatchObject({ found: ['a'], uncovered: [] });
  expect(source.reads).toHaveLength(13);
});

test('a reader that stalls loses its turn, and what it saves afterwards harms nothing', async () => {
  const source = new Source();
  const file = source.deliver(0, { a: 1 });
  const { content } = file;
  let resume;
  const isStalled = new Promise((stalled) => {
    file.content = () => new Promise((resolve) => stalled((resume = () => resolve(content()))));
  });
  const first = read(source);
  await isStalled;
  file.content = content;
  clock.mockReturnValue(NOON + 2 * MINUTE);
  expect(await read(source)).toMatchObject({ found: ['a'], uncovered: [] });
  resume();
  expect(await first).toMatchObject({ found: ['a'], uncovered: [] });
  expect(await segments()).toHaveLength(1);
});

test('a file that grows is read on from where it ended', async () => {
  const source = new Source();
  const entries = ['a', 'b'].map((id, index) => ({ id, time: ago(9 - index), record: id }));
  const file = source.deliver(5, {});
  file.content = (offset) => ({ entries: entries.slice(offset, file.size), readTo: file.size });
  await read(source);
  Object.assign(file, { size: 2, version: '2' });
  entries[0].record = 'read twice';
  expect((await read(source)).found).toEqual(['b', 'a']);
});

test.each([
  ['a segment is lost', false, (path) => rmSync(path)],
  ['a segment is cut', false, (path) => writeFileSync(path, readFileSync(path).subarray(0, -3))],
  ['a segment is emptied', false, (path) => writeFileSync(path, '')],
  ['the contents are damaged', true, (path) => writeFileSync(path, '{"files":')],
])('the index is made again if %s', async (_, isContents, harm) => {
  const source = new Source();
  source.deliver(30, { a: 31 });
  await read(source);
  harm(blobs.locate((await blobs.walk('logs')).find(({ key }) => key.endsWith('.json') === isContents).key));
  expect(await read(source)).toMatchObject({ found: ['a'], uncovered: [] });
});

test('it is encrypted, given a new key and pruned as raw plans are', async () => {
  const [oldKey, newKey] = [1, 2].map(() => randomBytes(32).toString('base64'));
  const indexWith = (keys) => new StoredLogIndex(new EncryptingStore(blobs, new Keyring(keys), true));
  const source = new Source();
  source.deliver(30, { secret: 31 });
  await read(source, {}, indexWith(oldKey));
  expect((await blobs.read((await segments())[0].key)).toString()).toMatch(/^driftwarden-encrypted/);
  expect((await rekey(blobs, new Keyring(`${newKey},${oldKey}`))).files).toBe(1);
  source.reads = [];
  expect([(await read(source, {}, indexWith(newKey))).found, source.reads]).toEqual([['secret'], []]);

  const { retention } = new Store(blobs);
  const now = (await segments())[0].writtenAt + 2 * DAY;
  await retention.prune({ plans: 3 * DAY, checks: Infinity, caches: 14 * DAY }, { now });
  expect(await segments()).toHaveLength(1);
  await retention.prune({ plans: DAY, checks: Infinity, caches: 14 * DAY }, { now });
  expect(await blobs.walk('logs')).toEqual([]);
});

test('the nearest spans are joined first', () => {
  const spans = [
    [100, 90],
    [80, 70],
    [30, 20],
    [18, 10],
  ].map(([from, to]) => ({ from: ago(from), to: ago(to) }));
  expect(spansOf({ uncovered: joinNearest(spans, 2) })).toEqual([
    [100, 70],
    [30, 10],
  ]);
  expect(joinNearest(spans, 4)).toEqual(spans);
});
