import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { editOf, KINDS_OF_EDIT, nameCallers, REGION, storyOf } from '../../bench/attribution/edits.js';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { ACCOUNT, credentialsOf } from '../../sandbox/aws/identities.js';
import { trailFileOf, trailKeyOf } from '../../sandbox/aws/trail-files.js';
import { createMachine } from '../../sandbox/machine.js';
import { instant, MINUTE } from '../../src/domain/time.js';
import { FolderStore } from '../../src/infra/store/folder-store.js';
import { OWN_TURNS } from '../../src/infra/store/limits/turns.js';
import { StoredLogIndex } from '../../src/infra/store/log-index.js';
import { readTrailFile } from '../../src/modules/clouds/aws/audit/trail-file.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { awsCloud } from '../../src/modules/clouds/aws/cloud.js';
import { feedOf } from '../../src/modules/clouds/aws/inventory/names.js';
import { trailPlaceOf } from '../../src/modules/clouds/aws/settings.js';
import { record } from '../support/events.js';

const BUCKET = 'log-archive';
const OTHER = '210987654321';
const ORGANISATION = 'o-a1b2c3d4e5';
const DENIED = 'access to CloudTrail was denied';

const { folder } = createMachine();
let cloud, s3, now, root, region;
let count = 0;
beforeAll(async () => {
  cloud = await AwsCloud.start(folder);
  cloud.trail.delay = 0;
  s3 = cloud.s3();
  await s3.send(new CreateBucketCommand({ Bucket: BUCKET }));
});
// Each test has a trail and a region of its own, and LookupEvents answers only where the test says so.
beforeEach(() => {
  now = Math.floor(Date.now() / MINUTE) * MINUTE;
  root = `test-${++count}/AWSLogs/${ORGANISATION}/`;
  region = `eu-test-${count}`;
  cloud.trail.denied = true;
  cloud.exceptions.clear();
  cloud.keyRefusal = undefined;
});
afterAll(async () => {
  await cloud.stop();
  rmSync(folder, { recursive: true });
});

const ago = (minutes) => instant(now - minutes * MINUTE);

let ids = 0;
function event(minutes, who, service, [name, parameters], rest = {}) {
  const place = { awsRegion: service === 'iam' ? 'us-east-1' : region, recipientAccountId: ACCOUNT };
  const own = { eventID: `event-${++ids}`, eventTime: ago(minutes), readOnly: false, ...place, ...rest };
  return record(0, who, `${service}:${name}`, parameters, own);
}

async function put(minutes, Body, place = {}) {
  const Key = trailKeyOf({ root, account: ACCOUNT, region, at: now - minutes * MINUTE, ...place });
  await s3.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body }));
}

/** A file at each of these times, with a heartbeat. The events are in the last. */
async function deliver(records, place = {}, minutes = [75, 60, 45, 30, 15, 0]) {
  const heartbeat = (at) => event(at + 1, 'agent', 'ssm', ['UpdateInstanceInformation', { instanceId: 'i-1' }]);
  const fileAt = (at) => trailFileOf([heartbeat(at), ...(at === minutes.at(-1) ? records : [])]);
  await Promise.all(minutes.map((at) => put(at, fileAt(at), place)));
}

function open(trail = {}, identity = 'pipeline') {
  const settings = { regions: [region], trail: { url: `s3://${BUCKET}/${root}`, ...trail } };
  const index = new StoredLogIndex(new FolderStore(mkdtempSync(join(folder, 'store-'))));
  return awsCloud(new AwsClients(settings, cloud.variables(identity), true), OWN_TURNS, 20 * MINUTE, index);
}

const inRegion = (edit) => JSON.parse(JSON.stringify(edit).replaceAll(REGION, region));
const retention = (account = ACCOUNT) => inRegion(editOf(4, account));
const deletion = () => inRegion(editOf(11, ACCOUNT));
const made = (minutes, who, edit, rest?) => event(minutes, who, edit.service, edit.make, rest);
const undone = (minutes, who, edit) => event(minutes, who, edit.service, edit.undo);
const byHand = (identity, { service }, [name, parameters]) =>
  cloud.trail.record({ service, name, parameters, region, userAgent: '', ...credentialsOf(identity) });

/** By default the drift was seen long enough ago for the trail to have everything before that. */
const callersOf = (edits, seenBy = ago(22), { log } = open()) =>
  nameCallers(edits, log, { from: ago(70), to: instant(Date.now() + 1000), seenBy });
const justNow = () => instant(Date.now() + 1000);

test('every kind of edit is named from the files alone, among decoys, repeats and other folders', async () => {
  const edits = Array.from({ length: KINDS_OF_EDIT }, (_, number) => inRegion(editOf(number, ACCOUNT)));
  const records = edits.flatMap((edit) =>
    storyOf(edit).map(({ by, call, errorCode }, step) => event(60 - step, by, edit.service, call, { errorCode })),
  );
  const own = records.filter(({ awsRegion }) => awsRegion === region);
  await deliver(own.reverse());
  await put(5, trailFileOf(own));
  await deliver(
    records.filter((each) => !own.includes(each)),
    { region: 'us-east-1' },
  );
  await put(10, '{}', { folder: 'CloudTrail-Digest' });
  await put(10, trailFileOf([made(25, 'insight', deletion())]), { folder: 'CloudTrail-Insight' });
  expect(await callersOf(edits)).toEqual(edits.map(() => 'editor'));
});

test("a resource of another account is read from that account's folder, and its namesake is not", async () => {
  const unplaced = { ...retention(), identity: { id: 'app-4', name: 'app-4' } };
  await deliver([made(50, 'here', unplaced)]);
  await deliver([made(60, 'there', unplaced, { recipientAccountId: OTHER })], { account: OTHER });
  expect(await callersOf([unplaced, retention(OTHER)])).toEqual(['here', 'there']);
});

test('the last minutes are looked up, and nobody earlier is named while they cannot be', async () => {
  const edits = [retention(), deletion()];
  await deliver(edits.map((edit) => made(40, 'earlier', edit)));
  for (const edit of edits) for (const call of [edit.undo, edit.make]) byHand('oncall', edit, call);
  const waiting = expect.stringMatching(`not checked: the trail may not have delivered .*, and ${DENIED}`);
  expect(await callersOf(edits, justNow())).toEqual([waiting, waiting]);
  cloud.trail.denied = false;
  expect(await callersOf(edits, justNow())).toEqual(['oncall@example.com', 'oncall@example.com']);
});

test.each([
  ['has stopped', (records) => deliver(records, {}, [75, 60]), 'has no file for some time after'],
  ['lacks the region', (records) => deliver(records, { region: 'eu-other-1' }), 'has no file from before'],
  ['has a damaged file', (records) => Promise.all([deliver(records), put(40, 'x')]), 'is damaged: it is not JSON'],
  ['leaves out the service', () => deliver([]), 'has no events of dynamodb'],
  [
    'was switched off and on',
    (records) => deliver([...records, event(40, 'x', 'cloudtrail', ['StartLogging', {}])]),
    'was stopped, started or changed',
  ],
  [
    'has a call without its request',
    (records) => deliver([...records, event(40, 'x', 'dynamodb', ['CreateTable', { omitted: true }])]),
    'left out the request of CreateTable',
  ],
])('a trail that %s names nobody, and says why', async (_, arrange, why) => {
  await arrange([made(62, 'earlier', deletion())]);
  expect(await callersOf([deletion()])).toEqual([expect.stringMatching(`not checked: .*${why}`)]);
});

test('a workload that writes to the resource all day hides neither its editor nor a write from the watch', async () => {
  const streams = Array.from({ length: 20_100 }, () => event(10, 'app', 'logs', retention().beside));
  await deliver([...streams, made(50, 'a', retention())]);
  const opened = open();
  expect(await callersOf([retention()], ago(22), opened)).toEqual(['a']);
  const { writes } = await opened.feeds.read(feedOf(ACCOUNT, region), { from: ago(55), to: instant(Date.now()) });
  expect(writes.map(({ event }) => event.name)).toEqual(['PutRetentionPolicy']);
});

test('LookupEvents makes up for a trail that is not there', async () => {
  cloud.trail.denied = false;
  byHand('oncall', retention(), retention().make);
  expect(await callersOf([retention()], justNow(), open({ url: 's3://no-such-bucket' }))).toEqual([
    'oncall@example.com',
  ]);
});

test('the files keep no order within a second, so a name that depends on it is not given', async () => {
  const edit = retention();
  const other = inRegion(editOf(16, ACCOUNT));
  await deliver([
    ...[undone(50, 'b', edit), made(50, 'a', edit), made(40, 'c', edit)],
    ...[made(50, 'a', other), undone(50, 'b', other)],
  ]);
  expect(await callersOf([edit, other])).toEqual([expect.stringContaining('no successful write'), 'a']);
});

test('the watch and the quiet period get the writes from the files, without the heartbeats', async () => {
  await deliver([
    made(10, 'a', retention()),
    made(12, 'b', deletion()),
    made(11, 'c', deletion(), { errorCode: 'No' }),
  ]);
  const { feeds, log } = open();
  const window = { from: ago(21), to: instant(Date.now()) };
  const { writes, complete } = await feeds.read(feedOf(ACCOUNT, region), window);
  expect([complete, writes.map(({ event }) => event.actor.name)]).toEqual([true, ['a', 'b']]);
  expect((await log.recentWrites(window)).map(({ actor }) => actor.name)).toEqual(['a', 'b']);
});

test('the watch looks up what a stopped trail lacks, or fails so that its cursor stays', async () => {
  await deliver([], {}, [45, 30]);
  byHand('oncall', retention(), retention().make);
  const poll = () => open().feeds.read(feedOf(ACCOUNT, region), { from: ago(21), to: justNow() });
  await expect(poll()).rejects.toThrow(DENIED);
  cloud.trail.denied = false;
  expect((await poll()).writes.map(({ event }) => event.name)).toEqual(['PutRetentionPolicy']);
});

describe('doctor', () => {
  beforeEach(async () => {
    cloud.trail.denied = false;
    await deliver([], {}, [5]);
  });

  test("says how fresh the trail is, as the log archive's role reads it", async () => {
    cloud.exceptions.set('sts:AssumeRole', true);
    await expect(open({}, 'planner').describeLogAccess()).rejects.toThrow(/was denied; allow s3:GetObject/);
    const archive = open({ roleArn: `arn:aws:iam::${ACCOUNT}:role/administrator` }, 'planner');
    expect(await archive.describeLogAccess()).toMatch(
      new RegExp(`newest file in s3://${BUCKET}/${root} is \\dm.* old in ${region}; more than a day old in us-east-1`),
    );
    expect(archive.logApi).toBeUndefined();
  });

  test('names the key that may not be used', async () => {
    cloud.keyRefusal = `arn:aws:kms:us-east-1:${OTHER}:key/1234abcd`;
    await expect(open().describeLogAccess()).rejects.toThrow(/encrypted with arn:\S+key\/1234abcd, .* kms:Decrypt/);
  });

  test("finds the organisation's folder", async () => {
    await expect(open({ url: `s3://${BUCKET}/test-${count}` }).describeLogAccess()).rejects.toThrow(
      `set aws.trail.url to s3://${BUCKET}/${root.slice(0, -1)}.`,
    );
  });
});

test.each([
  ['s3://logs', 'AWSLogs/'],
  ['s3://logs/audit/all/', 'audit/all/AWSLogs/'],
  ['s3://logs/AWSLogs/111111111111', 'AWSLogs/'],
  ['s3://logs/o-abc/AWSLogs/o-abc', 'o-abc/AWSLogs/o-abc/'],
  ['s3://logs/o-abc/AWSLogs/o-abc/111111111111/CloudTrail/', 'o-abc/AWSLogs/o-abc/'],
])('the accounts of %s are in %s', (url, root) => {
  expect(trailPlaceOf(url)).toEqual({ bucket: 'logs', root });
});

test('a file keeps no token and no data event, and is damaged unless it can be read whole', async () => {
  const write = made(1, 'a', retention());
  const file = trailFileOf([
    write,
    event(1, 'a', 'sts', ['GetSessionToken', null]),
    event(1, 'a', 's3', ['PutObject', {}], { eventCategory: 'Data' }),
  ]);
  const content = await readTrailFile(file);
  expect([content.entries.map(({ id }) => id), content.damage]).toEqual([[write.eventID], undefined]);
  expect((await readTrailFile(Buffer.from(`\uFEFF${JSON.stringify({ Records: [write] })}`))).entries).toHaveLength(1);
  for (const bytes of [file.subarray(0, -9), Buffer.alloc(0), gzipSync('{}'), trailFileOf([write, null])])
    expect((await readTrailFile(bytes)).damage).toEqual(expect.any(String));
});
