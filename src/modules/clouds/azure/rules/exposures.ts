import {
  added,
  becomes,
  either,
  leaves,
  removed,
  turnedOff,
  turnedOn,
  type Setting,
} from '../../../../domain/risk/setting.js';

const openUnlessOff = either(turnedOn, leaves(false, 'Disabled', 'SecuredByPerimeter'));

/** Settings that open a resource, after Azure Policy's built-in definitions. */
export const AZURE_EXPOSURES: Setting[] = [
  {
    names:
      'public_network_access_enabled public_network_access publicNetworkAccessForIngestion publicNetworkAccessForQuery internet_ingestion_enabled internet_query_enabled public_network_enabled',
    when: openUnlessOff,
    isUsual: true,
  },
  { names: 'default_action', when: either(becomes('Allow'), leaves('Deny')), isUsual: true },
  {
    names:
      'ip_restriction_default_action scm_ip_restriction_default_action ipSecurityRestrictionsDefaultAction scmIpSecurityRestrictionsDefaultAction',
    when: leaves('Deny'),
  },
  { names: 'allow_nested_items_to_be_public', when: turnedOn, isUsual: true },
  { names: 'allow_blob_public_access', when: turnedOn },
  { names: 'container_access_type public_access', when: becomes('blob', 'container') },
  { names: 'anonymous_pull_enabled public_data_endpoint_enabled', when: turnedOn },
  { names: 'is_virtual_network_filter_enabled', when: turnedOff },
  { names: 'network_access_policy', when: leaves('DenyAll', 'AllowPrivate') },
  { names: 'private_cluster_enabled enablePrivateCluster', when: turnedOff },
  { names: 'node_public_ip_enabled enable_node_public_ip', when: turnedOn },
  { names: 'no_public_ip enableNoPublicIp.value', when: turnedOff },
  { names: 'ingress.external_enabled ingress.external', when: turnedOn, isUsual: true },
  { names: 'internal_load_balancer_enabled vnetConfiguration.internal', when: turnedOff },
  { names: 'internal_load_balancing_mode', when: becomes('None'), isUsual: true },
  {
    names: 'ip_address_type ipAddress.type',
    when: becomes('Public'),
    types: /container_?(?:group|inst)/,
    isUsual: true,
  },
  { names: 'virtual_network_type', when: leaves('Internal') },
  { names: 'incoming_traffic_policy', when: leaves('AllowVirtualNetworksOnly') },
  {
    names:
      'ip_configuration.public_ip_address_id ip_configuration.public_ip_address ipConfigurations.publicIPAddress ipConfigurations.publicIPAddressConfiguration',
    when: added,
    types: /network_?interface|virtual_?machine/,
  },
  {
    names: 'frontend_ip_configuration.public_ip_address_id frontendIPConfigurations.publicIPAddress',
    when: added,
    isUsual: true,
  },
  {
    names: 'networkSecurityGroup network_security_group_id subnet.security_group',
    when: removed,
    types: /^(?:azurerm_|microsoft\.)/,
  },
  {
    names: 'unauthenticated_action unauthenticated_client_action',
    when: becomes('AllowAnonymous'),
    isUsual: true,
  },
  {
    names: 'auth_settings.enabled auth_enabled require_authentication platform.enabled siteAuthEnabled',
    when: turnedOff,
  },
];
