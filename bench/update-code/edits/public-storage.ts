import type { LifecycleRule } from '@aws-sdk/client-s3';
import { edit, STAGING, type HandEdit, type Scenario } from '../scenario.js';
import { tagBucket } from './storage.js';

const inBucket = (module: string, type: string): string => `module.${module}.aws_s3_bucket_${type}.this[0]`;

function expiry(ID: string, Prefix: string, Days: number): LifecycleRule {
  return { ID, Status: 'Enabled', Filter: { Prefix }, Expiration: { Days } };
}

function lifecycle(name: string, module: string, ...Rules: LifecycleRule[]): HandEdit {
  return edit(name, inBucket(module, 'lifecycle_configuration'), (aws) =>
    aws.s3.putBucketLifecycleConfiguration({ Bucket: `shop-prod-${module}`, LifecycleConfiguration: { Rules } }),
  );
}

function setQueue(Attributes: Record<string, string>): HandEdit['make'] {
  return (aws, address) => aws.sqs.setQueueAttributes({ QueueUrl: aws.idOf(address), Attributes });
}

export const publicStorage: Scenario = {
  name: 'public-storage',
  group: 'public modules',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: '.', varFiles: ['env/prod.tfvars'] },
  twin: STAGING,
  edits: [
    lifecycle("lengthen an expiry that is a literal in the module's call", 'logs', expiry('expire', 'access/', 365)),
    lifecycle('put off the second of two transitions', 'audit', {
      ID: 'archive',
      Status: 'Enabled',
      Filter: { Prefix: 'trail/' },
      Transitions: [
        { Days: 30, StorageClass: 'STANDARD_IA' },
        { Days: 180, StorageClass: 'GLACIER' },
      ],
    }),
    lifecycle('add a lifecycle rule', 'assets', expiry('previews', 'previews/', 7), expiry('uploads', 'uploads/', 2)),
    lifecycle('disable a rule that is passed as JSON', 'exports', {
      ...expiry('daily', 'daily/', 14),
      Status: 'Disabled',
    }),
    lifecycle('keep backups longer, and clear up failed uploads', 'backups', {
      ...expiry('expire', 'db/', 180),
      AbortIncompleteMultipartUpload: { DaysAfterInitiation: 3 },
    }),
    edit('suspend versioning', inBucket('assets', 'versioning'), (aws) =>
      aws.s3.putBucketVersioning({ Bucket: 'shop-prod-assets', VersioningConfiguration: { Status: 'Suspended' } }),
    ),
    edit('allow another origin, and cache the answer', inBucket('assets', 'cors_configuration'), (aws) => {
      const AllowedOrigins = ['https://shop.example.com', 'https://beta.example.com'];
      const CORSRules = [{ AllowedMethods: ['GET'], AllowedOrigins, MaxAgeSeconds: 600 }];
      return aws.s3.putBucketCors({ Bucket: 'shop-prod-assets', CORSConfiguration: { CORSRules } });
    }),
    edit('add an error page', inBucket('assets', 'website_configuration'), (aws) =>
      aws.s3.putBucketWebsite({
        Bucket: 'shop-prod-assets',
        WebsiteConfiguration: { IndexDocument: { Suffix: 'index.html' }, ErrorDocument: { Key: '404.html' } },
      }),
    ),
    edit("send access logs to another module's bucket", inBucket('assets', 'logging'), (aws) => {
      const LoggingEnabled = { TargetBucket: 'shop-prod-backups', TargetPrefix: 'access/assets/' };
      return aws.s3.putBucketLogging({ Bucket: 'shop-prod-assets', BucketLoggingStatus: { LoggingEnabled } });
    }),
    edit('allow public policies, an input that is not set', inBucket('assets', 'public_access_block'), (aws) =>
      aws.s3.putPublicAccessBlock({
        Bucket: 'shop-prod-assets',
        PublicAccessBlockConfiguration: {
          BlockPublicAcls: true,
          BlockPublicPolicy: false,
          IgnorePublicAcls: true,
          RestrictPublicBuckets: false,
        },
      }),
    ),
    edit("encrypt with this root's key", inBucket('exports', 'server_side_encryption_configuration'), (aws) => {
      const byDefault = {
        SSEAlgorithm: 'aws:kms',
        KMSMasterKeyID: aws.attributeOf('aws_kms_key.data', 'arn'),
      } as const;
      return aws.s3.putBucketEncryption({
        Bucket: 'shop-prod-exports',
        ServerSideEncryptionConfiguration: { Rules: [{ ApplyServerSideEncryptionByDefault: byDefault }] },
      });
    }),
    edit('let a partner write, in a policy that the module combines', inBucket('exports', 'policy'), async (aws) => {
      const Bucket = 'shop-prod-exports';
      const { Policy = '' } = await aws.s3.getBucketPolicy({ Bucket });
      await aws.s3.putBucketPolicy({
        Bucket,
        Policy: Policy.replace('"s3:GetObject"', '["s3:GetObject","s3:PutObject"]'),
      });
    }),
    edit('turn ACLs back on', inBucket('audit', 'ownership_controls'), (aws) =>
      aws.s3.putBucketOwnershipControls({
        Bucket: 'shop-prod-audit',
        OwnershipControls: { Rules: [{ ObjectOwnership: 'BucketOwnerPreferred' }] },
      }),
    ),
    edit('tag one bucket', 'module.backups.aws_s3_bucket.this[0]', tagBucket('Retention', 'legal-hold')),
    edit(
      'lengthen a timeout that the dead-letter queue inherits',
      'module.orders.aws_sqs_queue.this[0]',
      setQueue({ VisibilityTimeout: '120' }),
    ),
    edit(
      'keep dead letters longer than the queue does',
      'module.orders.aws_sqs_queue.dlq[0]',
      setQueue({ MessageRetentionPeriod: '1209600' }),
    ),
    edit(
      "retry more often, against a merge's default",
      'module.orders.aws_sqs_queue_redrive_policy.dlq[0]',
      (aws, address) => {
        const deadLetterTargetArn = aws.attributeOf('module.orders.aws_sqs_queue.dlq[0]', 'arn');
        return setQueue({ RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 10 }) })(aws, address);
      },
    ),
    edit('let another account send', 'module.orders.aws_sqs_queue_policy.this[0]', (aws, address) => {
      const own = '"arn:aws:iam::123456789012:root"';
      const Policy = aws.attributeOf(address, 'policy').replace(own, `[${own},"arn:aws:iam::210987654321:root"]`);
      return setQueue({ Policy })(aws, address);
    }),
    edit(
      "lengthen the timeout of one of a module's instances",
      'module.jobs["resize"].aws_sqs_queue.this[0]',
      setQueue({ VisibilityTimeout: '900' }),
    ),
    edit(
      'turn on long polling for one instance, an input that is not set',
      'module.jobs["mail"].aws_sqs_queue.this[0]',
      setQueue({ ReceiveMessageWaitTimeSeconds: '20' }),
    ),
  ],
};
