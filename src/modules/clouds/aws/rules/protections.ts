import { isEmpty } from '../../../../domain/plan/meaning.js';
import {
  becomes,
  falls,
  includes,
  leaves,
  losesMembers,
  olderTls,
  onlyFor,
  removed,
  shortened,
  turnedOff,
  turnedOn,
  type Setting,
} from '../../../../domain/risk/setting.js';

/** Settings that protect a resource, after the Security Hub controls that each comment names. */
export const AWS_PROTECTIONS: Setting[] = onlyFor(/^aws_/, [
  // Encryption at rest: EC2.3, EC2.7, EFS.1, RDS.3, S3.4, SNS.1, SQS.1, Kinesis.1, ES.1, ElastiCache.4, CloudTrail.2
  {
    names:
      'encrypted storage_encrypted at_rest_encryption_enabled encrypt_at_rest.enabled server_side_encryption.enabled cache_data_encrypted',
    when: turnedOff,
  },
  // A queue that moves from the service's key to a key of its own turns one setting off and another on.
  { names: 'sqs_managed_sse_enabled', when: turnedOff, unless: (queue) => !isEmpty(queue.kms_master_key_id) },
  {
    names:
      'kms_key_id kms_key_arn kms_master_key_id kms_key kms_key_identifier server_side_encryption_configuration encryption_config',
    when: removed,
  },
  { names: 'sse_algorithm', when: falls('aws:kms:dsse', 'aws:kms', 'AES256') },
  { names: 'encryption_type', when: falls('KMS', 'AES256', 'NONE') },
  { names: 'encryption_disabled', when: turnedOn },
  // KMS.3, KMS.4, SecretsManager.1
  { names: 'enable_key_rotation rotation_enabled', when: turnedOff },
  { names: 'is_enabled', when: turnedOff, types: /^aws_kms_/ },
  {
    names: 'enabled enable',
    when: turnedOff,
    types: /^aws_(?:ebs_encryption_by_default|guardduty_detector)$/,
  },
  // Encryption in transit: ELB.1, ELB.3, ELB.8, CloudFront.3, CloudFront.9, CloudFront.10, ES.3, ES.8, Redshift.2
  {
    names: 'transit_encryption_enabled node_to_node_encryption.enabled enforce_https require_tls in_cluster',
    when: turnedOff,
  },
  { names: 'force_ssl require_ssl require_secure_transport', when: turnedOff, types: /parameter_group$/ },
  { names: 'transit_encryption_mode', when: leaves('required') },
  { names: 'client_broker', when: falls('TLS', 'TLS_PLAINTEXT', 'PLAINTEXT') },
  { names: 'protocol lb_protocol', when: leaves('HTTPS', 'TLS', 'SSL'), types: /^aws_(?:a?lb_listener|elb)$/ },
  { names: 'viewer_protocol_policy', when: becomes('allow-all') },
  { names: 'origin_protocol_policy', when: falls('https-only', 'match-viewer', 'http-only') },
  {
    names: 'ssl_policy security_policy tls_security_policy minimum_protocol_version origin_ssl_protocols',
    when: olderTls([/^ELBSecurityPolicy-(?:2015-05|2016-08|FS-2018-06)$|^TLSv1_2016$/i, 0]),
  },
  // Logging: CloudTrail.1 to 5, S3.9, ELB.5, RDS.9, Redshift.4, APIGateway.1, APIGateway.9, CloudFront.5, ES.4
  {
    names:
      'enable_logging enable_log_file_validation is_multi_region_trail include_global_service_events include_management_events access_logs.enabled connection_logs.enabled logging.enable log_publishing_options.enabled logs.audit',
    when: turnedOff,
  },
  {
    names:
      'logging logging_config access_log_settings cloud_watch_logs_group_arn log_publishing_options log_delivery_configuration',
    when: removed,
  },
  { names: 'target_bucket', when: removed, types: /^aws_s3_bucket_logging$/ },
  {
    names: 'enabled_cloudwatch_logs_exports enable_cloudwatch_logs_exports enabled_cluster_log_types log_exports',
    when: losesMembers(),
  },
  { names: 'logging_level', when: leaves('INFO', 'ERROR') },
  { names: 'traffic_type', when: leaves('ALL'), types: /^aws_flow_log$/ },
  // Config.1, GuardDuty.1, CloudWatch.17, ECR.1
  { names: 'is_enabled all_supported', when: turnedOff, types: /^aws_config_configuration_recorder/ },
  { names: 'status', when: turnedOff, types: /^aws_(?:guardduty_detector_feature|macie2_account)$/ },
  { names: 'actions_enabled scan_on_push', when: turnedOff },
  // Versioning and backups: S3.14, S3.7, ECR.2, DynamoDB.2, EFS.2, RDS.11, RDS.14, Redshift.3, ElastiCache.1
  {
    names:
      'versioning.enabled versioning_configuration.status mfa_delete object_lock_enabled point_in_time_recovery.enabled backup_policy.status',
    when: turnedOff,
  },
  { names: 'default_retention.mode', when: falls('COMPLIANCE', 'GOVERNANCE') },
  { names: 'default_retention replication_configuration', when: removed, types: /^aws_s3_/ },
  { names: 'image_tag_mutability', when: leaves('IMMUTABLE') },
  {
    names:
      'backup_retention_period snapshot_retention_limit automated_snapshot_retention_period automatic_backup_retention_days backtrack_window',
    when: shortened,
  },
  // Deletion protection: RDS.7, RDS.8, ELB.6
  {
    names:
      'deletion_protection deletion_protection_enabled enable_deletion_protection disable_api_termination termination_protection delete_protection',
    when: leaves(true, 'ACTIVE'),
  },
  // Sign-in: EC2.8, RDS.10, RDS.12, Opensearch.7, S3.12, IAM.7, SageMaker.3, CodeBuild.5
  { names: 'http_tokens', when: leaves('required') },
  { names: 'iam_database_authentication_enabled advanced_security_options.enabled', when: turnedOff },
  { names: 'object_ownership', when: leaves('BucketOwnerEnforced') },
  { names: 'mfa_configuration', when: falls('ON', 'OPTIONAL', 'OFF') },
  { names: 'permissions_boundary', when: removed },
  { names: 'minimum_password_length password_reuse_prevention', when: shortened },
  {
    names: 'require_symbols require_numbers require_uppercase_characters require_lowercase_characters',
    when: turnedOff,
  },
  { names: 'root_access privileged_mode', when: turnedOn, isUsual: true },
  // Filtering: CloudFront.6, ELB.4, ELB.12, EC2.23
  { names: 'web_acl_id', when: removed, types: /^aws_cloudfront_/ },
  { names: 'drop_invalid_header_fields', when: turnedOff },
  { names: 'desync_mitigation_mode', when: becomes('monitor') },
  { names: 'auto_accept_shared_attachments', when: becomes('enable') },
  { names: 'allowed_origins allow_origins', when: includes('*'), isUsual: true },
]);
