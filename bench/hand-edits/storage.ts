import {
  DeleteBucketCorsCommand,
  DeleteBucketPolicyCommand,
  DeletePublicAccessBlockCommand,
  PutBucketAccelerateConfigurationCommand,
  PutBucketAclCommand,
  PutBucketCorsCommand,
  PutBucketEncryptionCommand,
  PutBucketLifecycleConfigurationCommand,
  PutBucketLoggingCommand,
  PutBucketPolicyCommand,
  PutBucketReplicationCommand,
  PutBucketRequestPaymentCommand,
  PutBucketTaggingCommand,
  PutBucketVersioningCommand,
  PutBucketWebsiteCommand,
  PutObjectLockConfigurationCommand,
  PutPublicAccessBlockCommand,
  type ServerSideEncryptionByDefault,
} from '@aws-sdk/client-s3';
import { SetQueueAttributesCommand, TagQueueCommand } from '@aws-sdk/client-sqs';
import { policyOf, refused, type Account, type Expected, type HandEdit, type Root } from './edit.js';

const PARTNER = { AWS: 'arn:aws:iam::210987654321:root' };
const queueArn = (name: string): string => `arn:aws:sqs:us-east-1:123456789012:${name}`;

function share({ s3 }: Account, Bucket: string, Principal: object | string, Action = 's3:GetObject'): Promise<unknown> {
  const Policy = policyOf({ Effect: 'Allow', Principal, Action, Resource: `arn:aws:s3:::${Bucket}/*` });
  return s3.send(new PutBucketPolicyCommand({ Bucket, Policy }));
}

function allowOrigins({ s3 }: Account, Bucket: string, ...AllowedOrigins: string[]): Promise<unknown> {
  const CORSRules = [{ AllowedMethods: ['GET'], AllowedOrigins }];
  return s3.send(new PutBucketCorsCommand({ Bucket, CORSConfiguration: { CORSRules } }));
}

function encrypt({ s3 }: Account, Bucket: string, byDefault: ServerSideEncryptionByDefault): Promise<unknown> {
  const Rules = [{ ApplyServerSideEncryptionByDefault: byDefault }];
  return s3.send(new PutBucketEncryptionCommand({ Bucket, ServerSideEncryptionConfiguration: { Rules } }));
}

function retain({ s3 }: Account, Bucket: string): Promise<unknown> {
  const Rule = { DefaultRetention: { Mode: 'GOVERNANCE', Days: 30 } } as const;
  return s3.send(
    new PutObjectLockConfigurationCommand({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule } }),
  );
}

const setVersioning = ({ s3 }: Account, Bucket: string, Status: 'Enabled' | 'Suspended'): Promise<unknown> =>
  s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status } }));

const setQueue = ({ sqs, id }: Account, queue: string, Attributes: Record<string, string>): Promise<unknown> =>
  sqs.send(new SetQueueAttributesCommand({ QueueUrl: id(queue), Attributes }));

const sendersOf = (queue: string, Principal: object | string): string =>
  policyOf({ Effect: 'Allow', Principal, Action: 'sqs:SendMessage', Resource: queueArn(queue) });

const onBucket = (module: string, attribute: string, ...risks: string[]): Expected => ({
  address: `module.${module}.aws_s3_bucket.this[0]`,
  cause: 'undeclared',
  attribute,
  risks,
});

const onQueue = (module: string, attribute: string, ...risks: string[]): Expected => ({
  address: `module.${module}.aws_sqs_queue.this[0]`,
  cause: 'undeclared',
  attribute,
  risks,
});

const edited = (module: string, type: string, attribute: string, ...risks: string[]): Expected => ({
  address: `module.${module}.${type}.this[0]`,
  cause: 'live-edit',
  attribute,
  risks,
});

const UNDECLARED_SETTINGS: HandEdit[] = [
  {
    what: "AWS's default public access block deleted",
    by: 'oncall',
    make: ({ s3 }) => s3.send(new DeletePublicAccessBlockCommand({ Bucket: 'shop-legacy' })),
    findings: [onBucket('legacy', 'public_access_block', 'exposure')],
  },
  {
    what: 'A bucket policy for anybody',
    by: 'oncall',
    make: (own) => share(own, 'shop-legacy', '*'),
    findings: [{ ...onBucket('legacy', 'policy', 'exposure'), mayHave: ['identity'] }],
  },
  {
    what: 'A public-read ACL',
    by: 'colleague',
    make: ({ s3 }) => s3.send(new PutBucketAclCommand({ Bucket: 'shop-legacy', ACL: 'public-read' })),
    findings: [{ ...onBucket('legacy', 'grant', 'exposure'), mayHave: ['identity'] }],
  },
  {
    what: "A bucket policy for a partner, written over the pipeline's",
    by: 'colleague',
    async make(own, { pipeline }) {
      await share(pipeline, 'shop-assets', PARTNER);
      await share(own, 'shop-assets', PARTNER, 's3:PutObject');
    },
    findings: [onBucket('assets', 'policy', 'identity')],
  },
  {
    what: 'Versioning turned on, and then sent again by somebody else',
    by: 'oncall',
    async make(own, { other }) {
      for (const caller of [own, other]) await setVersioning(caller, 'shop-assets', 'Enabled');
    },
    findings: [onBucket('assets', 'versioning')],
  },
  {
    what: 'Access logs turned on',
    by: 'colleague',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketLoggingCommand({
          Bucket: 'shop-assets',
          BucketLoggingStatus: { LoggingEnabled: { TargetBucket: 'shop-logs', TargetPrefix: 'assets/' } },
        }),
      ),
    findings: [onBucket('assets', 'logging')],
  },
  {
    what: 'A website on a bucket that blocks public access',
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketWebsiteCommand({
          Bucket: 'shop-assets',
          WebsiteConfiguration: { IndexDocument: { Suffix: 'index.html' } },
        }),
      ),
    findings: [onBucket('assets', 'website')],
  },
  {
    what: "CORS for one origin, written over somebody else's",
    by: 'colleague',
    async make(own, { other }) {
      await allowOrigins(other, 'shop-assets', 'https://test.example.com');
      await allowOrigins(own, 'shop-assets', 'https://shop.example.com');
    },
    findings: [onBucket('assets', 'cors_rule')],
  },
  {
    what: 'A lifecycle rule that moves old objects to a cheaper class',
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketLifecycleConfigurationCommand({
          Bucket: 'shop-assets',
          LifecycleConfiguration: {
            Rules: [
              {
                ID: 'old',
                Status: 'Enabled',
                Filter: { Prefix: 'old/' },
                Transitions: [{ Days: 30, StorageClass: 'STANDARD_IA' }],
              },
            ],
          },
        }),
      ),
    findings: [onBucket('assets', 'lifecycle_rule')],
  },
  {
    what: 'Encryption with a KMS key turned on',
    by: 'colleague',
    make: (own) => encrypt(own, 'shop-assets', { SSEAlgorithm: 'aws:kms', KMSMasterKeyID: 'alias/assets' }),
    findings: [onBucket('assets', 'server_side_encryption_configuration')],
  },
  {
    what: 'Transfer acceleration turned on',
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketAccelerateConfigurationCommand({
          Bucket: 'shop-assets',
          AccelerateConfiguration: { Status: 'Enabled' },
        }),
      ),
    findings: [onBucket('assets', 'acceleration_status')],
  },
  {
    what: 'Requester pays turned on',
    by: 'colleague',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketRequestPaymentCommand({
          Bucket: 'shop-assets',
          RequestPaymentConfiguration: { Payer: 'Requester' },
        }),
      ),
    findings: [onBucket('assets', 'request_payer')],
  },
  {
    what: "Replication to another of the account's buckets",
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketReplicationCommand({
          Bucket: 'shop-assets',
          ReplicationConfiguration: {
            Role: 'arn:aws:iam::123456789012:role/replication',
            Rules: [
              {
                ID: 'all',
                Status: 'Enabled',
                Priority: 1,
                Filter: { Prefix: '' },
                DeleteMarkerReplication: { Status: 'Disabled' },
                Destination: { Bucket: 'arn:aws:s3:::shop-archive' },
              },
            ],
          },
        }),
      ),
    findings: [onBucket('assets', 'replication_configuration')],
  },
  {
    what: 'A default retention, on a bucket that has object lock',
    by: 'oncall',
    make: (own) => retain(own, 'shop-ledger'),
    findings: [onBucket('ledger', 'object_lock_configuration')],
  },
];

const DECLARED_SETTINGS: HandEdit[] = [
  {
    what: 'Object lock turned on, so that the plan replaces the bucket',
    by: 'colleague',
    make: (own) => retain(own, 'shop-archive'),
    findings: [edited('archive', 'aws_s3_bucket', 'object_lock_enabled', 'data')],
    knockOns: ['public_access_block', 'versioning'].map((name) => `module.archive.aws_s3_bucket_${name}.this[0]`),
  },
  {
    what: 'Versioning suspended',
    by: 'oncall',
    make: (own) => setVersioning(own, 'shop-reports', 'Suspended'),
    findings: [edited('reports', 'aws_s3_bucket_versioning', 'versioning_configuration', 'protection')],
  },
  {
    what: 'Access logs turned off',
    by: 'colleague',
    make: ({ s3 }) => s3.send(new PutBucketLoggingCommand({ Bucket: 'shop-reports', BucketLoggingStatus: {} })),
    findings: [
      { address: 'module.reports.aws_s3_bucket_logging.this[0]', cause: 'live-delete', risks: ['protection'] },
    ],
  },
  {
    what: "A KMS key given up for S3's own",
    by: 'oncall',
    make: (own) => encrypt(own, 'shop-reports', { SSEAlgorithm: 'AES256' }),
    findings: [edited('reports', 'aws_s3_bucket_server_side_encryption_configuration', 'rule', 'protection')],
  },
  {
    what: 'The policy that denies plain HTTP deleted',
    by: 'colleague',
    make: ({ s3 }) => s3.send(new DeleteBucketPolicyCommand({ Bucket: 'shop-reports' })),
    findings: [
      {
        address: 'module.reports.aws_s3_bucket_policy.this[0]',
        cause: 'live-delete',
        risks: ['identity'],
        mayHave: ['exposure', 'protection'],
      },
    ],
  },
  {
    what: 'A declared public access block weakened',
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutPublicAccessBlockCommand({
          Bucket: 'shop-reports',
          PublicAccessBlockConfiguration: {
            BlockPublicAcls: true,
            IgnorePublicAcls: true,
            BlockPublicPolicy: false,
            RestrictPublicBuckets: false,
          },
        }),
      ),
    findings: [edited('reports', 'aws_s3_bucket_public_access_block', 'block_public_policy', 'exposure')],
  },
  {
    what: 'An origin added to a declared CORS rule',
    by: 'colleague',
    make: (own) => allowOrigins(own, 'shop-reports', 'https://shop.example.com', 'https://admin.example.com'),
    findings: [edited('reports', 'aws_s3_bucket_cors_configuration', 'cors_rule')],
  },
  {
    what: "A bucket's tag changed",
    by: 'oncall',
    make: ({ s3 }) =>
      s3.send(
        new PutBucketTaggingCommand({ Bucket: 'shop-reports', Tagging: { TagSet: [{ Key: 'team', Value: 'data' }] } }),
      ),
    findings: [edited('reports', 'aws_s3_bucket', 'tags')],
  },
];

const QUEUE_EDITS: HandEdit[] = [
  {
    what: 'A queue policy for anybody',
    by: 'colleague',
    make: (own) => setQueue(own, 'events', { Policy: sendersOf('events', '*') }),
    findings: [{ ...onQueue('events', 'policy', 'exposure'), mayHave: ['identity'] }],
  },
  {
    what: 'A dead-letter queue set',
    by: 'oncall',
    make: (own) =>
      setQueue(own, 'events', {
        RedrivePolicy: JSON.stringify({ deadLetterTargetArn: queueArn('failures'), maxReceiveCount: '3' }),
      }),
    findings: [onQueue('events', 'redrive_policy')],
  },
  {
    what: 'A dead-letter queue kept for one source',
    by: 'colleague',
    make: (own) =>
      setQueue(own, 'failures', {
        RedriveAllowPolicy: JSON.stringify({ redrivePermission: 'byQueue', sourceQueueArns: [queueArn('events')] }),
      }),
    findings: [onQueue('failures', 'redrive_allow_policy')],
  },
  {
    what: 'A declared queue policy given to a partner',
    by: 'oncall',
    make: (own) => setQueue(own, 'orders', { Policy: sendersOf('orders', PARTNER) }),
    findings: [edited('orders', 'aws_sqs_queue_policy', 'policy', 'identity')],
  },
  {
    what: 'A longer visibility time-out',
    by: 'colleague',
    make: (own) => setQueue(own, 'orders', { VisibilityTimeout: '300' }),
    findings: [edited('orders', 'aws_sqs_queue', 'visibility_timeout_seconds')],
  },
  {
    what: "A queue's encryption turned off",
    by: 'oncall',
    make: (own) => setQueue(own, 'failures', { SqsManagedSseEnabled: 'false' }),
    findings: [edited('failures', 'aws_sqs_queue', 'sqs_managed_sse_enabled', 'protection')],
  },
  {
    what: 'A tag on a queue',
    by: 'oncall',
    make: ({ sqs, id }) => sqs.send(new TagQueueCommand({ QueueUrl: id('events'), Tags: { ticket: 'OPS-8' } })),
    findings: [edited('events', 'aws_sqs_queue', 'tags')],
  },
];

export const STORAGE: Root = {
  name: 'storage',
  edits: [...UNDECLARED_SETTINGS, ...DECLARED_SETTINGS, ...QUEUE_EDITS],
  async decoys(own, { other }) {
    const BucketLoggingStatus = { LoggingEnabled: { TargetBucket: 'missing', TargetPrefix: '' } };
    for (const { s3 } of [own, other])
      await refused(s3.send(new PutBucketLoggingCommand({ Bucket: 'shop-assets', BucketLoggingStatus })));
    await allowOrigins(own, 'shop-archive', '*');
    await other.s3.send(new DeleteBucketCorsCommand({ Bucket: 'shop-archive' }));
  },
};
