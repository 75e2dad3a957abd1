// Names 200 callers among an organisation's 1,000,000 events in S3, beside the time to gunzip and parse its files.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { execa } from 'execa';
import { AwsCloud } from '../sandbox/aws/cloud.js';
import { trailFileOf, trailKeyOf } from '../sandbox/aws/trail-files.js';
import { createMachine } from '../sandbox/machine.js';
import { installTools } from '../sandbox/tools.js';
import { instant, MINUTE } from '../src/domain/time.js';
import { packageFile } from '../src/infra/files/paths.js';
import { KINDS_OF_EDIT, REGION } from './attribution/edits.js';
import { ACCOUNTS, DELIVERY, deliveryOf, EDITS_IN_AN_ACCOUNT, filesOf, SPAN, type TrailFile } from './trail/events.js';
import { Front } from './trail/front.js';
import type { Measured, Order } from './trail/reader.js';

const EVENTS = Number(process.argv[2] ?? 1_000_000);
const MOST_TIMES = 2;
const MOST_MEGABYTES = 400;
const BUCKET = 'log-archive';
const ROOT = 'o-a1b2c3d4e5/AWSLogs/o-a1b2c3d4e5/';

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

await installTools(['moto_server']);
const { folder } = createMachine();
const cloud = await AwsCloud.start(folder);
const s3 = cloud.s3();
const front = new Front(cloud.endpoint);
const endpoint = await front.listen();
const end = Math.floor(Date.now() / DELIVERY) * DELIVERY;
const start = end - SPAN;

/** Returns how many files there were. The baseline reads a copy of each from the disk. */
async function deliver(filesIn: (account: string) => Iterable<TrailFile>): Promise<number> {
  let files = 0;
  for (const account of ACCOUNTS) {
    for (const { region, at, records } of filesIn(account)) {
      const Key = trailKeyOf({ root: ROOT, account, region, at });
      const Body = trailFileOf(records);
      writeFileSync(join(folder, 'copies', basename(Key)), Body);
      await s3.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body }));
      files += 1;
    }
    const Key = trailKeyOf({ root: ROOT, account, region: REGION, at: end, folder: 'CloudTrail-Digest' });
    await s3.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body: '{}' }));
  }
  return files;
}

async function measure(work: Order['work']): Promise<Measured & { filesRead: number }> {
  // The drift was seen long enough ago for the trail to have delivered everything before that.
  const window = { from: instant(start + 10 * MINUTE), seenBy: instant(end - 30 * MINUTE) };
  const order: Order = { work, folder, endpoint, bucket: BUCKET, root: ROOT, window };
  const before = front.asked.length;
  const { stdout } = await execa(
    process.execPath,
    ['--import', 'tsx', packageFile('bench/trail/reader.ts'), JSON.stringify(order)],
    { stderr: 'inherit' },
  );
  return { ...(JSON.parse(stdout) as Measured), filesRead: front.asked.length - before };
}

try {
  mkdirSync(join(folder, 'copies'));
  await s3.send(new CreateBucketCommand({ Bucket: BUCKET }));
  // Every name has to come from the trail.
  cloud.trail.denied = true;
  const files = await deliver((account) => filesOf(account, start, EVENTS / ACCOUNTS.length));
  // The front has each file after this.
  await measure('download');
  const parsed = await measure('parse');
  const downloaded = await measure('download');
  front.asked.length = 0;
  const first = await measure('check');
  const newFiles = await deliver((account) => deliveryOf(account, Math.floor(Date.now() / MINUTE) * MINUTE, 1000));
  const second = await measure('check');

  const callers = ACCOUNTS.length * EDITS_IN_AN_ACCOUNT;
  const times = first.seconds / parsed.seconds;
  console.log(
    `${EVENTS} events and ${callers} edits of ${KINDS_OF_EDIT} kinds in ${files} files, then ${newFiles} more`,
  );
  console.table({
    'the first check': first,
    'the second check': second,
    'gunzip and parse, from the disk': parsed,
    'download, gunzip and parse': downloaded,
  });
  console.log(`The first check takes ${times.toFixed(2)} times gunzip and parse (target ${MOST_TIMES}),`);
  console.log(`and ${(first.seconds / downloaded.seconds).toFixed(2)} times that with the download.`);
  const isRight = first.count === callers && second.count === callers;
  const readsOnce =
    new Set(front.asked).size === front.asked.length && second.filesRead > 0 && second.filesRead <= newFiles;
  const isSmall = Math.max(first.megabytes, second.megabytes) < MOST_MEGABYTES;
  if (!isRight || !readsOnce || !isSmall || times > MOST_TIMES) process.exitCode = 1;
} finally {
  front.close();
  s3.destroy();
  await cloud.stop();
  rmSync(folder, { recursive: true, force: true });
}
