import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { AwsCloud, STORE_URL } from '../../sandbox/aws/cloud.js';
import { AzureCloud } from '../../sandbox/azure/cloud.js';
import { startAzurite } from '../../sandbox/azurite.js';
import { createMachine } from '../../sandbox/machine.js';
import { stopEverything } from '../../sandbox/processes.js';
import { openBlobs, openStore, parseCloudLocation } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { CloudStore } from '../../src/infra/store/cloud-store.js';
import { examineBlobs } from '../../src/infra/store/inspection.js';
import { createContainer, trustCertificate } from '../support/azure-blobs.js';

const { folder } = createMachine();
const locations = { folder: join(folder, 'store'), S3: STORE_URL, 'Azure Blob': '' };
let aws, azure, account, azureEnv;

beforeAll(async () => {
  azure = await AzureCloud.start(folder, { cloud: 'usgovernment' });
  aws = await AwsCloud.start(folder);
  account = await startAzurite(folder, azure.certificateFile);
  trustCertificate(azure.certificateFile);
  await createContainer(`${account}/records`);
  locations['Azure Blob'] = `${account}/records/drift/fleet`;
  azureEnv = azure.variables('pipeline');
  const { AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = aws.variables('worker');
  Object.assign(process.env, { AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY });
});

afterEach(() => {
  aws.exceptions.clear();
  aws.refused.length = 0;
});

afterAll(async () => {
  jest.restoreAllMocks();
  await aws?.stop();
  await azure?.stop();
  await stopEverything();
  rmSync(folder, { recursive: true, force: true });
});

describe.each(Object.keys(locations))('a store in %s', (kind) => {
  let writer, other;
  beforeAll(() => {
    [writer, other] = [openBlobs(locations[kind], azureEnv), openBlobs(locations[kind], azureEnv)];
  });

  // The shipped policy is enough for everything that the store does.
  afterEach(() => expect(aws.refused).toEqual([]));

  test('gives back the bytes that were last written, and nothing for a key that is free', async () => {
    const bytes = randomBytes(300_000);
    await writer.write('a/bytes', 'first');
    await writer.write('a/bytes', new Uint8Array(bytes));
    await writer.write('a/empty', '');
    await writer.write('a/text', 'é€');
    expect((await other.read('a/bytes')).equals(bytes)).toBe(true);
    expect(await other.read('a/empty')).toHaveLength(0);
    expect(String(await other.read('a/text'))).toBe('é€');
    expect(await other.read('a/none')).toBeUndefined();
    expect(writer.locate('a/text')).toBe(`${locations[kind]}/a/text`);
    await expect(writer.read('a/../../x')).rejects.toThrow('not a store key');
  });

  test('lists one level in order, walks them all, and forgets a folder with its last file', async () => {
    for (const key of ['b/x.json', 'b/x/deep/1', 'b/x-y/2', 'b/A', 'bb/3']) await writer.write(key, '12345');
    expect(await other.list('b')).toEqual(['A', 'x', 'x-y', 'x.json']);
    expect([await other.list('none'), await other.list('b/A'), await other.walk('none')]).toEqual([[], [], []]);
    const [file, ...rest] = await other.walk('b/x');
    expect([file.key, file.size, rest]).toEqual(['b/x/deep/1', 5, []]);
    expect(Math.abs(file.writtenAt - Date.now())).toBeLessThan(600_000);
    await writer.remove('b/x/deep/1');
    await writer.remove('b/x/deep/1');
    expect(await other.list('b')).toEqual(['A', 'x-y', 'x.json']);
  });

  test('lets one of several creators win, and nobody after it', async () => {
    const seen = await Promise.all(
      [writer, other, writer, other].map(async (blobs, index) => {
        await blobs.create('c/key', `of ${index}`);
        return String(await blobs.read('c/key'));
      }),
    );
    await writer.create('c/key', 'late');
    expect(new Set([...seen, String(await other.read('c/key'))])).toEqual(new Set([expect.stringMatching(/^of \d$/)]));
  });

  test('loses none of several updates at once, and writes nothing where a change gives nothing', async () => {
    const letters = [...'abcdef'];
    await Promise.all(
      letters.map((letter, index) => [writer, other][index % 2].update('d/all', (old = '') => `${old}${letter}`)),
    );
    await writer.update('d/all', () => undefined);
    await writer.update('d/none', () => undefined);
    expect([...String(await other.read('d/all'))].sort()).toEqual(letters);
    expect(await other.list('d')).toEqual(['all']);
  });

  test('keeps the newest checkpoint, whichever worker is last', async () => {
    const stores = [0, 1].map(() => openStore({ store: locations[kind] }, azureEnv));
    await Promise.all(
      [9, 3, 7, 5].map((revision, index) => stores[index % 2].checkpoints.save({ ...initialState('prod'), revision })),
    );
    expect((await stores[0].checkpoints.read('prod')).revision).toBe(9);
  });

  test("passes doctor's examination, which leaves nothing behind", async () => {
    await examineBlobs(writer);
    expect(await writer.walk('probes')).toEqual([]);
  });
});

test.each(['S3', 'Azure Blob'])('in %s, an update whose answer was lost is made once', async (kind) => {
  const location = parseCloudLocation(locations[kind]);
  const bucket = await location.openBucket(azureEnv);
  // An SDK that hears nothing sends the write again, and its condition then no longer holds.
  const put: typeof bucket.put = (...write) => bucket.put(...write).then(() => bucket.put(...write));
  const blobs = new CloudStore(location, async () => ({ ...bucket, put }));
  for (const word of ['first', 'second']) await blobs.update('unanswered', (saved) => `${saved ?? ''}${word}.`);
  expect(String(await blobs.read('unanswered'))).toBe('first.second.');
  await blobs.remove('unanswered');
});

const everyCall = (blobs) => [
  () => blobs.read('key'),
  () => blobs.list('folder'),
  () => blobs.write('key', ''),
  () => blobs.create('key', ''),
  () => blobs.update('key', () => ''),
];

test('a bucket or container that is missing is never an empty store', async () => {
  aws.exceptions.set('s3:GetObject', true).set('s3:PutObject', true).set('s3:ListBucket', true);
  for (const location of ['s3://lost/drift', `${account}/lost/drift`]) {
    for (const call of everyCall(openBlobs(location, azureEnv)))
      await expect(call()).rejects.toThrow(`The store ${location} is missing: there is no such`);
  }
});

test('the shipped policy reaches nothing beside the store', async () => {
  for (const call of everyCall(openBlobs('s3://state/drift/fleet')))
    await expect(call()).rejects.toThrow(/denies access.*policies\/aws\/store.json/);
  await expect(openBlobs('s3://records/other').read('key')).rejects.toThrow('denies access');
});

test('Azure Blob is signed in to once, for storage, and a failed sign-in is an error', async () => {
  const before = azure.signIns.length;
  for (const call of everyCall(openBlobs(locations['Azure Blob'], azureEnv))) await call();
  expect(azure.signIns.slice(before)).toEqual([{ identity: 'pipeline', scope: 'https://storage.azure.com/.default' }]);
  await expect(openBlobs(locations['Azure Blob'], azure.settings()).read('key')).rejects.toThrow(
    /The store .* cannot be used: .*no Azure credentials/,
  );
});
