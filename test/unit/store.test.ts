import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { openBlobs, openStore, parseCloudLocation } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { instant, MINUTE } from '../../src/domain/time.js';
import { examineBlobs } from '../../src/infra/store/inspection.js';
import { cloudOfStorageHost } from '../../src/modules/clouds/azure/endpoints.js';
import { scratchFolder } from '../support/cli.js';

const { folder } = scratchFolder();
const store = openStore({ store: join(folder, 'one') });

test('a late write of an older checkpoint does not undo a newer one', async () => {
  for (const revision of [5, 4]) await store.checkpoints.save({ ...initialState('prod'), revision });
  expect((await store.checkpoints.read('prod')).revision).toBe(5);
});

test.each([
  ['{"formatVersion":2}', 'has format 2'],
  ['{"formatVers', 'is damaged'],
])('a checkpoint that cannot be read is an error, never a fresh start', async (content, message) => {
  await store.checkpoints.save(initialState(`env${content.length}`));
  writeFileSync(join(folder, `one/environments/env${content.length}/checkpoint.json`), content);
  await expect(store.checkpoints.read(`env${content.length}`)).rejects.toThrow(message);
});

test('workers that start together agree on one digest key, and another store has another', async () => {
  const seals = await Promise.all([
    store.keyedHash(),
    store.keyedHash(),
    openStore({ store: join(folder, 'two') }).keyedHash(),
  ]);
  const [a, b, other] = seals.map((keyedHash) => keyedHash('secret'));
  expect(a).toBe(b);
  expect(a).not.toBe(other);
});

test('a name cannot lead out of the store', async () => {
  await expect(store.checkpoints.read('../../etc')).rejects.toThrow('not a store key');
});

test('only the newest index is kept, and a damaged one fails nobody', async () => {
  const index = (environment, fingerprint) => ({ environment, fingerprint, feeds: [], entries: [] });
  for (const saved of [index('a.b', '1'), index('b', '1'), index('a.b', '2')]) await store.estate.saveIndex(saved);
  const indexes = join(folder, 'one/indexes');
  writeFileSync(
    join(
      indexes,
      readdirSync(indexes).find((name) => !name.endsWith('.a.b')),
    ),
    '{"formatVers',
  );
  expect(await store.estate.indexes(['a.b', 'b'])).toMatchObject([index('a.b', '2')]);
  expect(await store.damage.current()).toContainEqual({
    environment: 'b',
    problem: expect.stringContaining('indexes'),
  });
  await store.estate.saveIndex(index('b', '1'));
  expect(await store.estate.indexes(['b'])).toMatchObject([index('b', '1')]);
  expect(readdirSync(indexes)).toHaveLength(2);
});

describe('a store that was in use', () => {
  async function used(name) {
    const location = join(folder, name);
    const own = openStore({ store: location });
    const id = await own.key.storeId();
    await own.checkpoints.save(initialState('prod'));
    const calls = [
      () => own.checkpoints.read('prod'),
      () => own.keyedHash(),
      () => own.checkpoints.save(initialState('prod')),
    ];
    return { location, id, calls };
  }

  test('and has gone is an error, and is not made anew', async () => {
    const { location, calls } = await used('unmounted');
    rmSync(location, { recursive: true });
    for (const call of calls) await expect(call()).rejects.toThrow(`The store ${location} is missing`);
    expect(existsSync(location)).toBe(false);
  });

  test('and left an empty mount point takes no write, and has nothing that is merely absent', async () => {
    const location = join(folder, 'mount-point');
    const own = openStore({ store: location });
    await own.keyedHash();
    renameSync(location, `${location}-away`);
    mkdirSync(location);
    const check = { environment: 'prod', checkId: 'k1' };
    for (const call of [
      () => own.saveCheckFile(check, 'log.txt', ''),
      () => own.hasPlan(check),
      () => own.snapshot('l'),
    ])
      await expect(call()).rejects.toThrow('is missing');
    expect(readdirSync(location)).toEqual([]);
  });

  test('and was emptied is an error, also once another process has begun to fill it', async () => {
    const { location, id, calls } = await used('emptied');
    for (const name of readdirSync(location)) rmSync(join(location, name), { recursive: true });
    for (const call of calls) await expect(call()).rejects.toThrow('has lost its digest.key');
    await openStore({ store: location }).keyedHash();
    for (const call of calls) await expect(call()).rejects.toThrow('has another digest.key');
    await expect(openStore({ store: location }).key.expect(id)).rejects.toThrow('has another digest.key');
  });
});

test('a disk that fills half-way through a write leaves the old content, and no draft', async () => {
  function* filling() {
    yield 'half';
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC', syscall: 'write' });
  }
  await store.blobs.write('full/key', 'old');
  await expect(store.blobs.write('full/key', filling() as never)).rejects.toThrow(/^The store .* is full/);
  expect(await store.blobs.walk('full')).toMatchObject([{ key: 'full/key', size: 3 }]);
});

test('doctor finds a store that ignores the condition of a write', async () => {
  const blobs = openBlobs(join(folder, 'careless'));
  blobs.create = blobs.write;
  await expect(examineBlobs(blobs)).rejects.toThrow('ignores the condition');
});

test("a late poll does not put a log's cursor back, and a clock that was far ahead does not hold it", async () => {
  const at = (minutes) => instant(Date.now() + minutes * MINUTE);
  const late = at(-2);
  const latest = at(-1);
  const mended = at(0);
  const cursorAfter = async (...times) => {
    for (const readUntil of times)
      await store.estate.updateFeed('aws.1', undefined, (feed) => Object.assign(feed, { readUntil }));
    return (await store.estate.feed('aws.1')).readUntil;
  };
  expect(await cursorAfter(latest, late)).toBe(latest);
  expect(await cursorAfter(at(600), mended)).toBe(mended);
});

test("an heir's check neither undoes a new bequest nor brings back one that was withdrawn", async () => {
  const bequest = (...items) => ({ from: { case: 'c1' }, items }) as never;
  const key = await store.estate.savePendingImports('heir', bequest({ key: 'a' }, { key: 'new' }));
  await store.estate.endPendingImports(key, bequest({ key: 'a', ended: 'gone' }));
  expect((await store.estate.pendingImports('heir')).get(key).items).toEqual([
    { key: 'a', ended: 'gone' },
    { key: 'new' },
  ]);
  await store.estate.removePendingImports(key);
  await store.estate.endPendingImports(key, bequest({ key: 'a', ended: 'gone' }));
  expect((await store.estate.pendingImports('heir')).size).toBe(0);
});

const configured = (location) => parseConfig(`environments:\nstore: ${location}`, '/etc/driftwarden.yaml').store;

test.each([
  ['s3://records', { bucket: 'records', prefix: '', region: undefined }],
  ['s3://my.records/a/B/?region=eu-west-1', { url: 's3://my.records/a/B', prefix: 'a/B/', region: 'eu-west-1' }],
  [
    'https://acme.blob.core.windows.net/drift',
    { containerUrl: 'https://acme.blob.core.windows.net/drift', prefix: '' },
  ],
  [
    'https://acme.z12.blob.storage.azure.net/drift/a/',
    { containerUrl: 'https://acme.z12.blob.storage.azure.net/drift', prefix: 'a/' },
  ],
  [
    'https://acme.blob.local.azurestack.external/drift/a',
    { containerUrl: 'https://acme.blob.local.azurestack.external/drift', prefix: 'a/' },
  ],
])('%s is a store', (location, parts) => {
  expect(parseCloudLocation(configured(location))).toMatchObject(parts);
});

test.each([
  'gs://records/a',
  's3:/records',
  's3://',
  's3://records/../a',
  'http://acme.blob.core.windows.net/drift',
  'https://records.s3.amazonaws.com/drift',
  'https://acme.blob.core.windows.net/drift?sv=1&sig=s3cret',
])('%s is refused, and not repeated', (location) => {
  expect(() => configured(location)).toThrow(/:2: store:? must be a folder, s3:\/\/BUCKET(?!.*s3cret)/);
});

test("a storage account's host says which cloud to sign in to", () => {
  const suffixes = ['core.windows.net', 'core.usgovcloudapi.net', 'core.chinacloudapi.cn', 'local.azurestack.external'];
  const clouds = suffixes.map((suffix) => cloudOfStorageHost(`acme.blob.${suffix}`));
  expect(clouds).toEqual(['public', 'usgovernment', 'china', undefined]);
});
