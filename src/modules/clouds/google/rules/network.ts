import { field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { isPublic } from '../../../../domain/risk/addresses.js';
import { newlyWide, type AllowList } from '../../../../domain/risk/allow-lists.js';
import { textsOf } from '../../../../domain/risk/blocks.js';
import type { Effect, ResourceJudge } from '../../../../domain/risk/effect.js';
import { compareNetworkRules, newInternetRoutes, type NetworkRule } from '../../../../domain/risk/network-rules.js';

const DEFAULT_PRIORITY = 1000;
const ANY_ADDRESS = '0.0.0.0/0';

const blocksAt = (values: Json | undefined, ...keys: string[]): JsonObject[] =>
  keys.flatMap((key) => [field(values, key)].flat().filter(isObject));

const textsAt = (values: Json | undefined, ...keys: string[]): string[] =>
  keys.flatMap((key) => textsOf(field(values, key)));

/** The prefix keeps a tag called `internet` or `any` from being read as a range. */
const instancesAt = (values: Json | undefined, ...keys: string[]): string[] =>
  textsAt(values, ...keys).map((name) => (name === UNKNOWN ? name : `instances with ${name}`));

const priorityOf = ({ priority }: JsonObject): number => (typeof priority === 'number' ? priority : DEFAULT_PRIORITY);

/** A VPC firewall rule. Each of its `allow` and `deny` blocks is one protocol. */
function readFirewall(firewall: JsonObject | null): NetworkRule[] {
  if (!firewall || firewall.disabled === true) return [];
  const isInbound = firewall.direction !== 'EGRESS';
  const far = isInbound
    ? [...textsAt(firewall, 'source_ranges'), ...instancesAt(firewall, 'source_tags', 'source_service_accounts')]
    : textsAt(firewall, 'destination_ranges');
  return ['allow', 'deny'].flatMap((action) =>
    blocksAt(firewall, action).map((traffic) => ({
      allows: action === 'allow',
      isInbound,
      priority: priorityOf(firewall),
      protocol: textsAt(traffic, 'protocol').join(),
      ports: textsAt(traffic, 'ports'),
      sources: far.length || isInbound ? far : [ANY_ADDRESS],
      destinations: instancesAt(firewall, 'target_tags', 'target_service_accounts'),
    })),
  );
}

/** With one of these network scopes, even `0.0.0.0/0` does not match the internet. */
const PRIVATE_SCOPE = /^(?:NON_INTERNET|INTRA_VPC|VPC_NETWORKS)$/;

function readFarEnd(match: JsonObject, end: 'src' | 'dest'): string[] {
  const isPrivate = textsAt(match, `${end}_network_scope`, `${end}_network_context`).some((scope) =>
    PRIVATE_SCOPE.test(scope),
  );
  const tags = blocksAt(match, `${end}_secure_tags`, `${end}_secure_tag`).flatMap((tag) => instancesAt(tag, 'name'));
  return [
    ...textsAt(match, `${end}_ip_ranges`).map((range) => (isPrivate ? `${range} in private networks` : range)),
    ...textsAt(match, `${end}_address_groups`, `${end}_fqdns`, `${end}_threat_intelligences`),
    ...textsAt(match, `${end}_region_codes`).map((code) => `the country ${code}`),
    ...tags,
  ];
}

/** A rule of a hierarchical, global or regional firewall policy. `goto_next` decides nothing. */
function readPolicyRule(rule: JsonObject | null): NetworkRule[] {
  if (!rule || rule.disabled === true || rule.action === 'goto_next') return [];
  const isInbound = rule.direction !== 'EGRESS';
  const targetTags = blocksAt(rule, 'target_secure_tags', 'target_secure_tag').flatMap((tag) =>
    instancesAt(tag, 'name'),
  );
  return blocksAt(rule, 'match').flatMap((match) =>
    blocksAt(match, 'layer4_configs', 'layer4_config').map((traffic) => ({
      allows: rule.action !== 'deny',
      isInbound,
      priority: priorityOf(rule),
      protocol: textsAt(traffic, 'ip_protocol').join(),
      ports: textsAt(traffic, 'ports'),
      sources: readFarEnd(match, isInbound ? 'src' : 'dest'),
      destinations: [...targetTags, ...instancesAt(rule, 'target_resources', 'target_service_accounts')],
    })),
  );
}

function readAppEngineRule(rule: JsonObject | null): NetworkRule[] {
  if (!rule) return [];
  const sources = textsAt(rule, 'source_range');
  return [
    { allows: rule.action !== 'DENY', isInbound: true, priority: priorityOf(rule), protocol: '', ports: [], sources },
  ];
}

const singleRule = (types: RegExp, read: (rule: JsonObject | null) => NetworkRule[]): ResourceJudge => ({
  types,
  judge: (from, to) => compareNetworkRules(read(from), read(to), true),
});

const causedBy = (attribute: string, effects: Effect[]): Effect[] =>
  effects.map((effect) => ({ ...effect, attribute }));

function judgePolicyWithRules(from: JsonObject | null, to: JsonObject | null): Effect[] {
  const read = (policy: JsonObject | null): NetworkRule[] => blocksAt(policy, 'rule').flatMap(readPolicyRule);
  return causedBy('rule', compareNetworkRules(read(from), read(to), false));
}

function sentToInternet(route: JsonObject | null): string[] {
  const isToGateway = textsAt(route, 'next_hop_gateway').some((hop) => hop.endsWith('default-internet-gateway'));
  // These two ranges reach only Google's own APIs, and are the usual way to do so without the internet.
  const isGoogleApis = (range: string): boolean => /^199\.36\.153\.[48]\/30$/.test(range);
  return isToGateway ? textsAt(route, 'dest_range').filter((range) => isPublic(range) && !isGoogleApis(range)) : [];
}

const GOOGLE_ADDRESSES = 'every Google Cloud customer';
const AUTHORIZED_NETWORKS = 'master_authorized_networks_config';

/** Who can reach the public address of a cluster's control plane. Without authorized networks, everybody can. */
function controlPlaneSources(cluster: JsonObject | null): string[] {
  const endpoints = blocksAt(cluster, 'control_plane_endpoints_config').flatMap((config) =>
    blocksAt(config, 'ip_endpoints_config'),
  );
  const isPrivate =
    blocksAt(cluster, 'private_cluster_config').some((config) => config.enable_private_endpoint === true) ||
    endpoints.some(({ enabled }) => enabled === false);
  if (!cluster || isPrivate || cluster[AUTHORIZED_NETWORKS] === UNKNOWN) return [];
  // A block with nothing set may be given as null.
  const [config] = [cluster[AUTHORIZED_NETWORKS] ?? []].flat();
  if (config === undefined) return [ANY_ADDRESS];
  return [
    ...blocksAt(config, 'cidr_blocks').flatMap((block) => textsAt(block, 'cidr_block')),
    ...(field(config, 'gcp_public_cidrs_access_enabled') === true ? [GOOGLE_ADDRESSES] : []),
  ];
}

function judgeControlPlane(from: JsonObject | null, to: JsonObject | null): Effect[] {
  const names = { publicTags: new RegExp(`^${GOOGLE_ADDRESSES}$`) };
  const opened = newlyWide('the control plane', controlPlaneSources(from), controlPlaneSources(to), names);
  const isDefault = blocksAt(to, AUTHORIZED_NETWORKS).length === 0;
  // Any of the three may be the cause, so a noise rule may mute none of them.
  return [AUTHORIZED_NETWORKS, 'private_cluster_config', 'control_plane_endpoints_config'].flatMap((attribute) =>
    opened.map((effect) => ({ ...effect, attribute, isUsual: isDefault || undefined })),
  );
}

export const NETWORK_JUDGES: ResourceJudge[] = [
  singleRule(/^google_compute_firewall$/, readFirewall),
  singleRule(/^google_compute_(?:(?:region_)?network_)?firewall_policy_rule$/, readPolicyRule),
  singleRule(/^google_app_engine_firewall_rule$/, readAppEngineRule),
  { types: /^google_compute_(?:(?:region_)?network_)?firewall_policy_with_rules$/, judge: judgePolicyWithRules },
  { types: /^google_compute_route$/, judge: (from, to) => newInternetRoutes(sentToInternet(from), sentToInternet(to)) },
  { types: /^google_container_cluster$/, judge: judgeControlPlane },
];

const allowList = (types: RegExp, names: string, key: string): AllowList => ({
  types,
  names,
  readEntry: (entry) => ({ sources: textsAt(entry, key) }),
});

export const ALLOW_LISTS: AllowList[] = [
  allowList(/^google_sql_database_instance$/, 'authorized_networks', 'value'),
  allowList(/^google_alloydb_instance$/, 'authorized_external_networks', 'cidr_range'),
  allowList(/^google_composer_environment$/, 'allowed_ip_range', 'value'),
];
