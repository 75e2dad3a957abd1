import type { Json } from '../../../../domain/json.js';

/**
 * Maps the request that replaces a bucket's setting to the blocks that the provider stores. Paths pass through lists.
 */
export interface BucketSetting {
  put: string[];
  remove?: string;
  /** The parameter that holds the request's body. `blocks` is the path in that body to the attribute's blocks. */
  body: string;
  blocks?: string;
  /** The path in the request to each field of a block. */
  fields: Record<string, string | string[]>;
  /** The fields that S3 keeps or fills in where a request leaves them out. */
  optional?: string[];
  /** The block that S3 puts in place of a removed one, as a request would give it. */
  byDefault?: Json;
}

const inFilter = (name: string): string[] => [`Filter.${name}`, `Filter.And.${name}`];

/** The settings that `aws_s3_bucket` shows as blocks. */
export const BUCKET_SETTINGS: Record<string, BucketSetting> = {
  versioning: {
    put: ['PutBucketVersioning'],
    body: 'VersioningConfiguration',
    fields: { enabled: 'Status', mfa_delete: 'MfaDelete' },
    optional: ['mfa_delete'],
  },
  logging: {
    put: ['PutBucketLogging'],
    body: 'BucketLoggingStatus',
    blocks: 'LoggingEnabled',
    fields: { target_bucket: 'TargetBucket', target_prefix: 'TargetPrefix' },
  },
  website: {
    put: ['PutBucketWebsite'],
    remove: 'DeleteBucketWebsite',
    body: 'WebsiteConfiguration',
    fields: {
      index_document: 'IndexDocument',
      error_document: 'ErrorDocument',
      redirect_all_requests_to: 'RedirectAllRequestsTo',
      routing_rules: 'RoutingRules',
    },
  },
  cors_rule: {
    put: ['PutBucketCors'],
    remove: 'DeleteBucketCors',
    body: 'CORSConfiguration',
    blocks: 'CORSRule',
    fields: {
      allowed_headers: 'AllowedHeader',
      allowed_methods: 'AllowedMethod',
      allowed_origins: 'AllowedOrigin',
      expose_headers: 'ExposeHeader',
      max_age_seconds: 'MaxAgeSeconds',
    },
  },
  lifecycle_rule: {
    put: ['PutBucketLifecycle'],
    remove: 'DeleteBucketLifecycle',
    body: 'LifecycleConfiguration',
    blocks: 'Rule',
    fields: {
      id: 'ID',
      enabled: 'Status',
      prefix: ['Prefix', ...inFilter('Prefix')],
      tags: inFilter('Tag'),
      abort_incomplete_multipart_upload_days: 'AbortIncompleteMultipartUpload',
      expiration: 'Expiration',
      transition: 'Transition',
      noncurrent_version_expiration: 'NoncurrentVersionExpiration.NoncurrentDays',
      'noncurrent_version_transition.days': 'NoncurrentVersionTransition.NoncurrentDays',
      'noncurrent_version_transition.storage_class': 'NoncurrentVersionTransition.StorageClass',
    },
    optional: ['id'],
  },
  replication_configuration: {
    put: ['PutBucketReplication'],
    remove: 'DeleteBucketReplication',
    body: 'ReplicationConfiguration',
    fields: {
      role: 'Role',
      'rules.id': 'Rule.ID',
      'rules.status': 'Rule.Status',
      'rules.priority': 'Rule.Priority',
      'rules.prefix': 'Rule.Prefix',
      'rules.filter.prefix': ['Rule.Filter.Prefix', 'Rule.Filter.And.Prefix'],
      'rules.filter.tags': ['Rule.Filter.Tag', 'Rule.Filter.And.Tag'],
      'rules.delete_marker_replication_status': 'Rule.DeleteMarkerReplication',
      'rules.source_selection_criteria': 'Rule.SourceSelectionCriteria.SseKmsEncryptedObjects',
      'rules.destination': 'Rule.Destination',
    },
    optional: ['rules.id', 'rules.priority'],
  },
  server_side_encryption_configuration: {
    put: ['PutBucketEncryption'],
    remove: 'DeleteBucketEncryption',
    body: 'ServerSideEncryptionConfiguration',
    blocks: 'Rule',
    fields: {
      'rule.apply_server_side_encryption_by_default': 'ApplyServerSideEncryptionByDefault',
      'rule.bucket_key_enabled': 'BucketKeyEnabled',
    },
    byDefault: { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } },
  },
  object_lock_configuration: {
    put: ['PutBucketObjectLockConfiguration', 'PutObjectLockConfiguration'],
    body: 'ObjectLockConfiguration',
    fields: {
      object_lock_enabled: 'ObjectLockEnabled',
      'rule.default_retention.mode': 'Rule.DefaultRetention.Mode',
      'rule.default_retention.days': 'Rule.DefaultRetention.Days',
      'rule.default_retention.years': 'Rule.DefaultRetention.Years',
    },
    optional: ['object_lock_enabled'],
  },
  public_access_block: {
    put: ['PutBucketPublicAccessBlock'],
    remove: 'DeleteBucketPublicAccessBlock',
    body: 'PublicAccessBlockConfiguration',
    fields: {
      block_public_acls: 'BlockPublicAcls',
      block_public_policy: 'BlockPublicPolicy',
      ignore_public_acls: 'IgnorePublicAcls',
      restrict_public_buckets: 'RestrictPublicBuckets',
    },
  },
};

/** What each canned ACL grants beside the owner's full control: a group, and a permission. */
export const CANNED_ACLS: Record<string, string[]> = {
  private: [],
  'public-read': ['AllUsers READ'],
  'public-read-write': ['AllUsers READ', 'AllUsers WRITE'],
  'authenticated-read': ['AuthenticatedUsers READ'],
  'log-delivery-write': ['LogDelivery WRITE', 'LogDelivery READ_ACP'],
};
