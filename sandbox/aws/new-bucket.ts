import {
  PutBucketTaggingCommand,
  PutPublicAccessBlockCommand,
  S3Client,
  type S3ClientConfig,
} from '@aws-sdk/client-s3';
import { pairsIn } from '../../src/modules/clouds/aws/audit/request.js';
import { textOf } from '../../src/modules/clouds/aws/audit/sent-values.js';
import type { ApiCall } from './calls.js';

const PublicAccessBlockConfiguration = {
  BlockPublicAcls: true,
  BlockPublicPolicy: true,
  IgnorePublicAcls: true,
  RestrictPublicBuckets: true,
};

/**
 * AWS blocks public access to a new bucket, and gives it the request's tags. moto does neither. `moto` reaches it
 * directly, since AWS logs no event for them.
 */
export async function completeBucket({ parameters }: ApiCall, moto: S3ClientConfig): Promise<void> {
  const s3 = new S3Client({ ...moto, forcePathStyle: true });
  const Bucket = textOf(parameters.bucketName);
  const TagSet = pairsIn(parameters).map(([Key, value]) => ({ Key, Value: textOf(value) }));
  await s3.send(new PutPublicAccessBlockCommand({ Bucket, PublicAccessBlockConfiguration }));
  if (TagSet.length) await s3.send(new PutBucketTaggingCommand({ Bucket, Tagging: { TagSet } }));
  s3.destroy();
}
