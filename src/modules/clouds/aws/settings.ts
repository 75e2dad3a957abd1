import { z } from 'zod';
import { listOf, oneLine, oneOrMany, section, text } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

const REGION = /^[a-z]{2,4}(?:-[a-z]+)+-\d+$/;

const roleArn = text.regex(/^arn:[\w-]+:iam::\d{12}:role\/\S+$/, 'must be the ARN of an IAM role');

const region = text.toLowerCase().regex(REGION, 'must be a region, such as eu-west-1');

const TRAIL_URL = /^s3:\/\/([a-z\d][a-z\d.-]{1,61}[a-z\d])(?:\/([^\p{Cc}*?]*))?$/u;

const TrailSettings = z.strictObject({
  url: text.regex(TRAIL_URL, "must be a trail's log location, such as s3://BUCKET/PREFIX/AWSLogs/o-a1b2c3d4e5"),
  region: region.optional(),
  roleArn: roleArn.optional(),
});
export type TrailSettings = z.output<typeof TrailSettings>;

/** `root` is the folder that holds the accounts' folders. The URL may stop at the trail's prefix, or go on into an account. */
export function trailPlaceOf(url: string): { bucket: string; root: string } {
  const [, bucket = '', path = ''] = TRAIL_URL.exec(url) ?? [];
  const folder = path && !path.endsWith('/') ? `${path}/` : path;
  return { bucket, root: /^(?:.*\/)?AWSLogs\/(?:o-[a-z\d]+\/)?/.exec(folder)?.[0] ?? `${folder}AWSLogs/` };
}

/** Its group is the region. A FIFO queue is not taken, because one message that is left on it would hold up the rest. */
export const QUEUE_URL = /^https:\/\/sqs\.([a-z\d-]+)\.amazonaws\.com(?:\.cn)?\/\d{12}\/[\w-]{1,80}$/;

const queueUrl = text.regex(
  QUEUE_URL,
  'must be the URL of a standard SQS queue, such as https://sqs.eu-west-1.amazonaws.com/111122223333/driftwarden',
);

const AwsSettings = z.strictObject({
  regions: listOf(region),
  profile: oneLine.optional(),
  roleArn: roleArn.optional(),
  trail: TrailSettings.optional(),
  eventQueue: oneOrMany(queueUrl).optional(),
});
export type AwsSettings = z.output<typeof AwsSettings>;

export const awsSettings = defineSettings({ aws: section(AwsSettings) });

export const awsIdentity = defineSettings({ aws: z.strictObject({ roleArn, tokenFile: text.optional() }).optional() });

export const awsScope = defineSettings({
  regions: listOf(
    text
      .toLowerCase()
      .refine((region) => region === 'global' || REGION.test(region), 'must be a region, such as eu-west-1, or global'),
  ),
});
