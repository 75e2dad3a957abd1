import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import {
  becomes,
  falls,
  leaves,
  losesMembers,
  olderTls,
  onlyFor,
  removed,
  shortened,
  turnedOff,
  turnedOn,
  type Setting,
  type Test,
} from '../../../../domain/risk/setting.js';
import { GRANT_JUDGES } from './grants.js';
import { ALLOW_LISTS, NETWORK_JUDGES } from './network.js';

const GOOGLE = /^google_/;

/** For a block that means something even when nothing in it is set. */
const blockAdded: Test = (from, to) =>
  Array.isArray(to) && to.length > [from ?? []].flat().length ? 'is set' : undefined;

const EXPOSURES: Setting[] = [
  { names: 'public_access_prevention', when: leaves('enforced') },
  { names: 'ip_configuration.ipv4_enabled network_config.enable_public_ip', when: turnedOn, isUsual: true },
  { names: 'network_interface.access_config network_interface.ipv6_access_config', when: blockAdded, isUsual: true },
  { names: 'enable_private_nodes', when: turnedOff },
  { names: 'dns_endpoint_config.allow_external_traffic', when: turnedOn, isUsual: true },
  {
    names: 'ingress',
    when: falls('INGRESS_TRAFFIC_INTERNAL_ONLY', 'INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER', 'INGRESS_TRAFFIC_ALL'),
  },
  { names: 'ingress_settings', when: falls('ALLOW_INTERNAL_ONLY', 'ALLOW_INTERNAL_AND_GCLB', 'ALLOW_ALL') },
  { names: 'invoker_iam_disabled', when: turnedOn },
  { names: 'iap.enabled', when: turnedOff },
];

const PROTECTIONS: Setting[] = [
  // Encryption
  { names: 'kms_key_name default_kms_key_name encryption_key_name kms_key_self_link', when: removed },
  { names: 'database_encryption.state', when: becomes('DECRYPTED'), isUsual: true },
  {
    names: 'ssl_mode',
    when: falls('TRUSTED_CLIENT_CERTIFICATE_REQUIRED', 'ENCRYPTED_ONLY', 'ALLOW_UNENCRYPTED_AND_ENCRYPTED'),
  },
  { names: 'require_ssl', when: turnedOff },
  { names: 'transit_encryption_mode', when: leaves('SERVER_AUTHENTICATION') },
  { names: 'min_tls_version', when: olderTls() },
  { names: 'rotation_period', when: removed },
  // Logging
  { names: 'log_config', when: removed, types: /^google_compute_(?:firewall|subnetwork)$/ },
  { names: 'logging', when: removed, types: /^google_storage_bucket$/ },
  { names: 'enable_logging', when: turnedOff },
  { names: 'audit_log_config', when: losesMembers() },
  { names: 'disabled', when: turnedOn, types: /^google_logging_\w+_sink$/ },
  // Recovery
  { names: 'deletion_protection deletion_protection_enabled', when: turnedOff },
  { names: 'delete_protection_state', when: leaves('DELETE_PROTECTION_ENABLED') },
  { names: 'deletion_policy', when: leaves('PREVENT') },
  {
    names: 'versioning.enabled backup_configuration.enabled point_in_time_recovery_enabled binary_log_enabled',
    when: turnedOff,
  },
  {
    names: 'retention_policy.retention_period soft_delete_policy.retention_duration_seconds retained_backups',
    when: shortened,
  },
  // Sign-in and isolation
  { names: 'uniform_bucket_level_access network_policy.enabled enable_shielded_nodes', when: turnedOff },
  { names: 'enable_secure_boot enable_vtpm enable_integrity_monitoring', when: turnedOff },
  { names: 'enable_legacy_abac issue_client_certificate can_ip_forward', when: turnedOn },
  { names: 'workload_identity_config', when: removed },
  { names: 'attribute_condition', when: removed, types: /^google_iam_work\w+_pool_provider$/ },
  { names: 'security_policy', when: removed, types: /^google_compute_\w*backend_service$/ },
];

export const GOOGLE_RISK: ProviderRules = {
  exposureSettings: onlyFor(GOOGLE, EXPOSURES),
  protectionSettings: onlyFor(GOOGLE, PROTECTIONS),
  allowLists: ALLOW_LISTS,
  resourceJudges: [...NETWORK_JUDGES, ...GRANT_JUDGES],
  safeguards: [
    [/^google_compute_\w*firewall_policy_association$/, 'exposure', 'the link to the firewall policy'],
    [/^google_\w+_iam_audit_config$/, 'weakens', 'the audit configuration'],
    [/^google_logging_\w+_sink$/, 'weakens', 'the log sink'],
    [/^google_(?:org_policy_policy|(?:\w+_)?organization_policy)$/, 'weakens', "the organization's policy"],
    [/^google_iam_deny_policy$/, 'weakens', 'the deny policy'],
    [/^google_resource_manager_lien$/, 'weakens', 'the lien'],
  ],

  identityTypes: [
    /^google_\w+_iam_(?:member(?:_remove)?|binding|policy|custom_role)$/,
    /^google_(?:iam_\w+|service_account(?:_key)?|cloud_identity_group_membership|sql_user)$/,
    /^google_(?:storage_(?:\w+_(?:acl|access_control)|hmac_key)|bigquery_dataset_access)$/,
  ],
  protectedTypes: [/^google_(?:\w+_iam_custom_role|storage_\w+_(?:acl|access_control)|bigquery_dataset_access)$/],

  dataTypes: [
    /^google_(?:project|storage_bucket(?:_object)?|filestore_instance|netapp_volume|backup_dr_backup_vault)$/,
    /^google_compute_(?:(?:region_)?disk|snapshot|image|instance(?:_from_template)?)$/,
    /^google_(?:sql_database(?:_instance)?|alloydb_cluster|spanner_(?:instance|database)|firestore_database)$/,
    /^google_(?:bigquery_(?:dataset|table)|bigtable_(?:instance|table)|healthcare_(?:dataset|\w+_store))$/,
    /^google_(?:redis_(?:instance|cluster)|memorystore_instance|pubsub_(?:topic|subscription)|cloud_tasks_queue)$/,
    /^google_(?:kms_crypto_key(?:_version)?|secret_manager_(?:regional_)?secret(?:_version)?)$/,
    /^google_(?:container_cluster|artifact_registry_repository|sourcerepo_repository|logging_\w+_bucket_config)$/,
  ],
};
