import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import type { Safeguard } from '../../../../domain/risk/effect.js';
import { AWS_EXPOSURES } from './exposures.js';
import { judgeGrants } from './grants.js';
import { judgeRoutes, judgeSecurityRules } from './network.js';
import { judgePolicies } from './policies.js';
import { AWS_PROTECTIONS } from './protections.js';

const SAFEGUARDS: Safeguard[] = [
  [/^aws_\w*(?:public_access_block|block_public_access\w*)$/, 'exposure', 'the public access block'],
  [/^aws_(?:backup_vault_lock_configuration|glacier_vault_lock|s3_bucket_object_lock_\w+)$/, 'weakens', 'the lock'],
  [/^aws_cloudtrail(?:_event_data_store)?$/, 'weakens', 'the trail'],
  [/^aws_\w+_(?:logging(?:_configuration)?|query_log(?:_config\w*)?)$/, 'weakens', 'the logging configuration'],
  [
    /^aws_(?:s3_bucket_server_side_encryption_configuration|ebs_encryption_by_default|ebs_default_kms_key)$/,
    'weakens',
    'the encryption configuration',
  ],
  [/^aws_s3_bucket_versioning$/, 'weakens', 'the versioning configuration'],
  [/^aws_s3_bucket_replication_configuration$/, 'weakens', 'the replication configuration'],
  [/^aws_s3_bucket_ownership_controls$/, 'weakens', 'the ownership control'],
  [/^aws_(?:backup_(?:plan|selection)|efs_backup_policy|dlm_lifecycle_policy)$/, 'weakens', 'the backup'],
  [/^aws_secretsmanager_secret_rotation$/, 'weakens', 'the rotation'],
  [/^aws_iam_account_password_policy$/, 'weakens', 'the password policy'],
  [
    /^aws_(?:guardduty_detector\w*|securityhub_account|macie2_account|inspector2_enabler|accessanalyzer_analyzer|config_(?:configuration_recorder\w*|delivery_channel))$/,
    'weakens',
    'the security monitoring',
  ],
  [/^aws_waf\w+_web_acl_association$/, 'weakens', 'the link to the web firewall'],
  [/^aws_organizations_policy_attachment$/, 'weakens', "the organization's policy"],
];

export const AWS_RISK: ProviderRules = {
  exposureSettings: AWS_EXPOSURES,
  protectionSettings: AWS_PROTECTIONS,
  allowLists: [{ names: 'public_access_cidrs', openWhenEmpty: /./ }],
  safeguards: SAFEGUARDS,
  judges: [judgeSecurityRules, judgeRoutes, judgePolicies, judgeGrants],
  parameterTypes: [/parameter_group$/],
  strictTypes: [/^aws_/],
  unjudgedAttributes: ['tags_all', 'volume_tags', 'tagSpecificationSet'],
  blockLabels: ['device_name'],

  identityTypes: [
    /^aws_(?:iam|ssoadmin|identitystore)_/,
    /^aws_(?:lambda_permission|kms_grant|\w+_(?:bucket|key|queue|topic|repository|secret)_policy)$/,
  ],
  identityAttributes: [/^(?:iam_instance_profile|\w*role_arn)$/],
  identityCollections: [/^(?:inline_policy|managed_policy_arns|grant)$/],
  labelPaths: [/^tags_all(?:$|[.[])/],
  protectedPaths: [/(?:^|\.)(?:(?:assume_role|inline)_policy|managed_policy_arns|permissions_boundary)(?:$|[.[])/],

  dataTypes: [
    /^aws_(?:s3_bucket|s3_object|ebs_volume|ebs_snapshot|instance|db_instance|db_snapshot|dynamodb_table|kms_key)$/,
    /^aws_(?:(?:rds|docdb|neptune|redshift|elasticache|memorydb|msk)_cluster|elasticache_replication_group)$/,
    /^aws_(?:efs_file_system|fsx_\w+_file_system|(?:opensearch|elasticsearch)_domain|ecr_repository|backup_vault)$/,
    /^aws_(?:cloudwatch_log_group|sqs_queue|kinesis_stream|secretsmanager_secret|cognito_user_pool)$/,
  ],
};
