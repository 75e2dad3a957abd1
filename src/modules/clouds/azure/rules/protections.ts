import {
  becomes,
  either,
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

/** For what is on unless it is turned off. */
const switchedOff = becomes(false, 'Disabled');
/** For what is allowed unless it is forbidden. */
const allowedAgain = leaves(false, 'Disabled');
const allowsOlderTls = olderTls(
  [/^AppGwSslPolicy20150501$/i, 0],
  [/^AppGwSslPolicy20170401$/i, 1],
  [/^AppGwSslPolicy(?:20170401S|20220101S?)$/i, 2],
);

/** Settings that protect a resource, after Azure Policy's built-in definitions. */
export const AZURE_PROTECTIONS: Setting[] = onlyFor(/^(?:azurerm_|microsoft\.)/, [
  // Encryption in transit
  {
    names:
      'min_tls_version minimum_tls_version minimalTlsVersion scm_minimum_tls_version scmMinTlsVersion ssl_minimal_tls_version_enforced min_protocol_version ssl_policy.policy_name',
    when: allowsOlderTls,
  },
  { names: 'https_traffic_only_enabled enable_https_traffic_only supportsHttpsTrafficOnly', when: switchedOff },
  {
    names:
      'https_only ssl_enforcement_enabled sslEnforcement https_redirect_enabled httpsRedirect endToEndEncryptionEnabled',
    when: turnedOff,
  },
  { names: 'allow_insecure_connections allowInsecure enable_non_ssl_port non_ssl_port_enabled', when: turnedOn },
  { names: 'is_http_allowed', when: allowedAgain },
  { names: 'ftps_state', when: leaves('FtpsOnly', 'Disabled') },
  { names: 'client_protocol', when: becomes('Plaintext') },
  { names: 'protocols', when: includes('http', 'ws'), types: /api_?management/ },
  { names: 'validate_certificate_chain validate_certificate_name', when: switchedOff },
  { names: 'client_certificate_enabled clientCertEnabled', when: turnedOff },
  // A database server's parameters
  { names: 'tls_version ssl_min_protocol_version', when: allowsOlderTls, types: /configurations?$/ },
  {
    names:
      'require_secure_transport log_checkpoints log_connections log_disconnections connection_throttling audit_log_enabled',
    when: turnedOff,
    types: /configurations?$/,
  },
  // Encryption at rest
  {
    names:
      'infrastructure_encryption_enabled requireInfrastructureEncryption infrastructureEncryption encryption_at_host_enabled encryptionAtHost enableEncryptionAtHost host_encryption_enabled enable_host_encryption disk_encryption_enabled enableDiskEncryption double_encryption_enabled enableDoubleEncryption transparent_data_encryption_enabled encryption.status encryption.enabled encryptionState encryptionSettingsCollection.enabled azureKeyVaultKms.enabled isEncrypted encrypted',
    when: turnedOff,
  },
  { names: 'encryption.keySource', when: leaves('Microsoft.Keyvault') },
  { names: 'serverKeyType dataEncryption.type', when: leaves('AzureKeyVault') },
  {
    names: 'customer_managed_key disk_encryption_set_id key_vault_key_id keyVaultKeyUri key_management_service',
    when: removed,
  },
  { names: 'secure_boot_enabled vtpm_enabled', when: turnedOff },
  // Shared keys, local users and RBAC
  { names: 'admin_enabled adminUserEnabled sftp_enabled isSftpEnabled remote_debugging_enabled', when: turnedOn },
  {
    names:
      'shared_access_key_enabled allowSharedKeyAccess local_auth_enabled local_authentication_enabled local_user_enabled isLocalUserEnabled access_keys_authentication_enabled access_key_metadata_writes_enabled password_auth_enabled passwordAuth ftp_publish_basic_authentication_enabled webdeploy_publish_basic_authentication_enabled run_command_enabled',
    when: allowedAgain,
  },
  { names: 'allow', when: allowedAgain, types: /basicpublishingcredentialspolicies$/ },
  { names: 'api_key_enabled apiKey', when: turnedOn, types: /grafana$/ },
  { names: 'cross_tenant_replication_enabled allowCrossTenantReplication', when: allowedAgain },
  {
    names:
      'disableLocalAuth local_authentication_disabled local_account_disabled disableLocalAccounts disableAccessKeyAuthentication disableKeyBasedMetadataWriteAccess disable_password_authentication disableRunCommand azuread_authentication_only azureADOnlyAuthentication active_directory_auth_enabled activeDirectoryAuth',
    when: turnedOff,
  },
  {
    names:
      'enable_rbac_authorization rbac_authorization_enabled role_based_access_control_enabled enableRBAC azure_rbac_enabled enableAzureRBAC',
    when: turnedOff,
  },
  { names: 'azuread_administrator azure_active_directory_role_based_access_control', when: removed },
  // Versioning, backups and deletion protection
  {
    names:
      'purge_protection_enabled enablePurgeProtection versioning_enabled isVersioningEnabled change_feed_enabled changeFeed.enabled deleteRetentionPolicy.enabled containerDeleteRetentionPolicy.enabled shareDeleteRetentionPolicy.enabled restorePolicy.enabled immutableStorageWithVersioning.enabled geo_redundant_backup_enabled geoRedundantBackup geo_backup_enabled rdb_backup_enabled',
    when: turnedOff,
  },
  { names: 'soft_delete_enabled enableSoftDelete', when: switchedOff },
  {
    names: 'soft_delete softDeleteState softDeleteFeatureState softDeleteSettings.state',
    when: leaves('Enabled', 'On', 'AlwaysOn'),
  },
  { names: 'immutability immutabilitySettings.state', when: falls('Locked', 'Unlocked', 'Disabled') },
  {
    names:
      'backup_retention_days soft_delete_retention_days softDeleteRetentionInDays delete_retention_policy.days container_delete_retention_policy.days restore_policy.days short_term_retention_policy.retention_days',
    when: shortened,
  },
  { names: 'retentionDays', when: shortened, types: /backupshorttermretentionpolicies$/ },
  { names: 'weekly_retention monthly_retention yearly_retention', when: becomes('PT0S'), isUsual: true },
  { names: 'backup.type backupPolicy.type', when: leaves('Continuous') },
  { names: 'backup.enabled', when: turnedOff },
  { names: 'lock_level level', when: falls('ReadOnly', 'CanNotDelete'), types: /management_lock$|\/locks$/ },
  // Logging and threat detection
  { names: 'enabled_log', when: losesMembers('allLogs') },
  {
    names:
      'log.enabled logs.enabled log_monitoring_enabled isAzureMonitorTargetEnabled httpLoggingEnabled omsagent.enabled securityMonitoring.enabled azure_policy_enabled azurePolicy.enabled threat_detection_policy.state',
    when: turnedOff,
  },
  { names: 'oms_agent microsoft_defender http_logs', when: removed },
  {
    names: 'enabled state status',
    when: turnedOff,
    types:
      /flow_?logs?$|auditing_?(?:policy|settings)$|security_?alert_?polic|transparentdataencryption$|threatprotection/,
  },
  { names: 'tier pricingTier', when: leaves('Standard'), types: /subscription_pricing$|security\/pricings$/ },
  { names: 'enforce enforcementMode', when: either(becomes('DoNotEnforce'), switchedOff), types: /policy_?assignment/ },
  // Filtering
  {
    names:
      'policy_settings.enabled policySettings.state policySettings.enabledState waf_configuration.enabled webApplicationFirewallConfiguration.enabled request_body_check enableDdosProtection ddos_protection_plan.enable',
    when: turnedOff,
  },
  { names: 'enabled', when: turnedOff, types: /frontdoor_firewall_policy$/ },
  { names: 'mode firewall_mode', when: leaves('Prevention') },
  { names: 'threat_intel_mode threat_intelligence_mode intrusion_detection.mode', when: falls('Deny', 'Alert', 'Off') },
  { names: 'firewall_policy_id firewallPolicy routeTable', when: removed },
  { names: 'ip_forwarding_enabled enable_ip_forwarding', when: turnedOn },
  {
    names: 'outbound_network_restriction_enabled restrictOutboundNetworkAccess data_exfiltration_protection_enabled',
    when: turnedOff,
  },
  { names: 'allowed_origins', when: includes('*'), isUsual: true },
]);
