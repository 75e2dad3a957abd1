import type { LifecycleRule } from '@aws-sdk/client-s3';
import { edit, type HandEdit, type Scenario } from '../scenario.js';

export function tagBucket(Key: string, Value: string): HandEdit['make'] {
  return async (aws, address) => {
    const Bucket = aws.idOf(address);
    const { TagSet = [] } = await aws.s3.getBucketTagging({ Bucket });
    await aws.s3.putBucketTagging({
      Bucket,
      Tagging: { TagSet: [...TagSet.filter((tag) => tag.Key !== Key), { Key, Value }] },
    });
  };
}

function retain(retentionInDays: number): HandEdit['make'] {
  return (aws, address) => aws.logs.putRetentionPolicy({ logGroupName: aws.idOf(address), retentionInDays });
}

function expiry(ID: string, Prefix: string, Days: number): LifecycleRule {
  return { ID, Status: 'Enabled', Filter: { Prefix }, Expiration: { Days } };
}

const Bucket = 'acme-site';

export const storage: Scenario = {
  name: 'storage',
  group: 'AWS',
  cloud: 'aws',
  settings: { engine: 'opentofu', directory: '.', varFiles: [] },
  edits: [
    edit("suspend versioning behind a module's switch", 'module.uploads.aws_s3_bucket_versioning.this', (aws) =>
      aws.s3.putBucketVersioning({ Bucket: 'acme-uploads', VersioningConfiguration: { Status: 'Suspended' } }),
    ),
    edit(
      "lengthen an expiry that is a module's argument",
      'module.exports.aws_s3_bucket_lifecycle_configuration.this[0]',
      (aws) =>
        aws.s3.putBucketLifecycleConfiguration({
          Bucket: 'acme-exports',
          LifecycleConfiguration: { Rules: [expiry('expire', 'daily/', 90)] },
        }),
    ),
    edit('add a lifecycle rule', 'aws_s3_bucket_lifecycle_configuration.site', (aws) =>
      aws.s3.putBucketLifecycleConfiguration({
        Bucket,
        LifecycleConfiguration: { Rules: [expiry('previews', 'previews/', 7), expiry('logs', 'logs/', 60)] },
      }),
    ),
    edit('allow an origin beside ones that a loop makes', 'aws_s3_bucket_cors_configuration.site', (aws) =>
      aws.s3.putBucketCors({
        Bucket,
        CORSConfiguration: {
          CORSRules: [
            {
              AllowedMethods: ['GET', 'HEAD'],
              AllowedOrigins: ['https://www.example.com', 'https://beta.example.com'],
              MaxAgeSeconds: 3600,
            },
          ],
        },
      }),
    ),
    edit('add an error page', 'aws_s3_bucket_website_configuration.site', (aws) =>
      aws.s3.putBucketWebsite({
        Bucket,
        WebsiteConfiguration: { IndexDocument: { Suffix: 'index.html' }, ErrorDocument: { Key: '404.html' } },
      }),
    ),
    edit('encrypt with KMS', 'aws_s3_bucket_server_side_encryption_configuration.site', (aws) =>
      aws.s3.putBucketEncryption({
        Bucket,
        ServerSideEncryptionConfiguration: {
          Rules: [{ ApplyServerSideEncryptionByDefault: { SSEAlgorithm: 'aws:kms' }, BucketKeyEnabled: true }],
        },
      }),
    ),
    edit('add a statement to a bucket policy', 'aws_s3_bucket_policy.site', async (aws) => {
      const policy = JSON.parse((await aws.s3.getBucketPolicy({ Bucket })).Policy ?? '') as { Statement: object[] };
      policy.Statement.push({
        Sid: 'TlsOnly',
        Effect: 'Deny',
        Principal: '*',
        Action: 's3:DeleteObject',
        Resource: `arn:aws:s3:::${Bucket}/*`,
        Condition: { Bool: { 'aws:SecureTransport': 'false' } },
      });
      await aws.s3.putBucketPolicy({ Bucket, Policy: JSON.stringify(policy) });
    }),
    edit('lift a block that a shared module fixes', 'module.uploads.aws_s3_bucket_public_access_block.this', (aws) =>
      aws.s3.putPublicAccessBlock({
        Bucket: 'acme-uploads',
        PublicAccessBlockConfiguration: {
          BlockPublicAcls: true,
          BlockPublicPolicy: false,
          IgnorePublicAcls: true,
          RestrictPublicBuckets: true,
        },
      }),
    ),
    edit('add a tag through two merges', 'module.uploads.aws_s3_bucket.this', tagBucket('Backup', 'daily')),
    edit('change a shared tag on one bucket', 'module.exports.aws_s3_bucket.this', tagBucket('Team', 'finance')),
    edit("make tags immutable, against a lookup's default", 'aws_ecr_repository.this["api"]', (aws) =>
      aws.ecr.putImageTagMutability({ repositoryName: 'api', imageTagMutability: 'IMMUTABLE' }),
    ),
    edit('turn on scanning for one entry of a map', 'aws_ecr_repository.this["tools"]', (aws) =>
      aws.ecr.putImageScanningConfiguration({
        repositoryName: 'tools',
        imageScanningConfiguration: { scanOnPush: true },
      }),
    ),
    edit('keep more images, in a heredoc', 'aws_ecr_lifecycle_policy.worker', async (aws) => {
      const { lifecyclePolicyText = '' } = await aws.ecr.getLifecyclePolicy({ repositoryName: 'worker' });
      await aws.ecr.putLifecyclePolicy({
        repositoryName: 'worker',
        lifecyclePolicyText: lifecyclePolicyText.replace('30', '100'),
      });
    }),
    edit('change a retention that is looked up by environment', 'aws_cloudwatch_log_group.app', retain(90)),
    edit('change a retention that is worked out', 'aws_cloudwatch_log_group.audit', retain(400)),
    edit('delete one log group of a set', 'aws_cloudwatch_log_group.job["export"]', (aws, address) =>
      aws.logs.deleteLogGroup({ logGroupName: aws.idOf(address) }),
    ),
  ],
};
