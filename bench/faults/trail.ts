// A trail that delivers the sandbox's writes to a bucket, as late as `LookupEvents` has them, and now and then twice.
import { CreateBucketCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import type { AwsCloud } from '../../sandbox/aws/cloud.js';
import { ACCOUNT } from '../../sandbox/aws/identities.js';
import { trailFileOf, trailKeyOf } from '../../sandbox/aws/trail-files.js';
import type { JsonObject } from '../../src/domain/json.js';
import { MINUTE, SECOND } from '../../src/domain/time.js';

export const TRAIL_BUCKET = 'log-archive';

const DELIVER_EVERY = 10 * SECOND;
const REPEAT_EVERY = 5;

export async function deliverTrail(cloud: AwsCloud): Promise<{ stop: () => void }> {
  const s3 = cloud.s3();
  const put = (records: JsonObject[], at: number): Promise<unknown> => {
    const Key = trailKeyOf({ root: 'AWSLogs/', account: ACCOUNT, region: 'us-east-1', at });
    return s3.send(new PutObjectCommand({ Bucket: TRAIL_BUCKET, Key, Body: trailFileOf(records) }));
  };
  let waiting: { at: number; record: JsonObject }[] = [];
  cloud.trail.onRecord = (record) => {
    if (record.readOnly === false) waiting.push({ at: Date.now(), record });
  };
  // The shipped policies leave a trail's bucket to those who have one.
  for (const action of ['s3:ListBucket', 's3:GetObject']) cloud.exceptions.set(action, true);
  await s3.send(new CreateBucketCommand({ Bucket: TRAIL_BUCKET }));
  await put([], Date.now() - 10 * MINUTE);

  let deliveries = 0;
  const timer = setInterval(() => {
    const now = Date.now();
    const due = waiting.filter(({ at }) => at + cloud.trail.delay <= now).map(({ record }) => record);
    waiting = waiting.slice(due.length);
    // It fails only once the run has stopped its cloud.
    for (let copies = ++deliveries % REPEAT_EVERY ? 1 : 2; copies > 0; copies--) put(due, now).catch(() => undefined);
  }, DELIVER_EVERY);
  return {
    stop: () => {
      clearInterval(timer);
    },
  };
}
