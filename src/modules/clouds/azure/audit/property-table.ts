import { field, isObject, keysOf, type Json } from '../../../../domain/json.js';

/** The path in a request body to each attribute whose ARM property has another name. A path may match at any depth. */
const RENAMED = new Map<string, string[]>(
  Object.entries({
    size: ['vmSize'],
    sku: ['sku.name'],
    sku_name: ['sku.name'],
    storage_account_type: ['sku.name'],
    tier: ['pricingTier'],
    instances: ['sku.capacity'],
    worker_count: ['sku.capacity'],
    node_count: ['count'],
    admin_enabled: ['adminUserEnabled'],
    min_tls_version: ['minimumTlsVersion'],
    minimum_tls_version: ['minimalTlsVersion', 'minimumTlsVersion'],
    https_traffic_only_enabled: ['supportsHttpsTrafficOnly'],
    allow_nested_items_to_be_public: ['allowBlobPublicAccess'],
    shared_access_key_enabled: ['allowSharedKeyAccess'],
    public_network_access_enabled: ['publicNetworkAccess'],
    purge_protection_enabled: ['enablePurgeProtection'],
    allocation_method: ['publicIPAllocationMethod'],
    address_space: ['addressSpace.addressPrefixes'],
    address_prefixes: ['addressPrefixes', 'addressPrefix'],
    next_hop_in_ip_address: ['nextHopIpAddress'],
    backup_retention_days: ['backup.backupRetentionDays'],
    daily_quota_gb: ['workspaceCapping.dailyQuotaGb'],
  }),
);

/** The child resource through which an attribute of its parent is written. */
const WRITTEN_THROUGH: [attribute: RegExp, child: RegExp][] = [
  [/^security_rule$/, /^securityrules\//],
  [/^subnet$/, /^subnets\//],
  [/^route$/, /^routes\//],
  [/^access_policy$/, /^accesspolicies\//],
  [/^default_node_pool$/, /^agentpools\//],
  [/^blob_properties$/, /^blobservices\/default$/],
  [/^share_properties$/, /^fileservices\/default$/],
  [/^site_config$/, /^config\/web$/],
  [/^app_settings$/, /^config\/appsettings$/],
  [/^connection_string$/, /^config\/connectionstrings$/],
  [/^auth_settings(?:_v2)?$/, /^config\/authsettings/],
  [/^logs$/, /^config\/logs$/],
];

/** `child` is the part of the child resource's key that follows its parent's key. */
export function isWrittenThrough(attribute: string, child: string): boolean {
  return WRITTEN_THROUGH.some(([name, path]) => name.test(attribute) && path.test(child));
}

const plain = (name: string): string => name.toLowerCase().replaceAll('_', '');

export function property(object: Json | undefined, name: string): Json | undefined {
  return field(object, keysOf(object).find((key) => plain(key) === plain(name)) ?? '');
}

/**
 * Lists are skipped, because they hold other resources, such as subnets, with the same property names. Tags are skipped
 * too.
 */
function objectsIn(body: Json | undefined): Json[] {
  if (!isObject(body)) return [];
  return [body, ...Object.entries(body).flatMap(([key, value]) => (key === 'tags' ? [] : objectsIn(value)))];
}

/** Whether the table gives an attribute's place in a body. If so, a body that lacks the attribute did not write it. */
export function hasKnownPlace(attribute: string): boolean {
  return RENAMED.has(attribute);
}

/**
 * The value that a body sends for an attribute, if it appears exactly once. `block` narrows a common name such as
 * `days`.
 */
export function sentFor(body: Json | undefined, attribute: string, block?: string): Json | undefined {
  const found = (RENAMED.get(attribute) ?? [attribute]).flatMap((path) =>
    objectsIn(body)
      .map((object) => [...(block ? [block] : []), ...path.split('.')].reduce<Json | undefined>(property, object))
      .filter((value) => value !== undefined),
  );
  return found.length === 1 ? found[0] : undefined;
}

const SWITCH_WORDS: Record<string, string> = { enabled: 'true', disabled: 'false' };

/** The result is undefined if the two values have shapes that cannot be compared. */
export function isSameValue(sent: Json | undefined, value: Json | undefined): boolean | undefined {
  const [a = [], b = []] = [sent, value].map((side) => [side ?? []].flat().filter((item) => item !== ''));
  if (sent === undefined || [...a, ...b].some((item) => typeof item === 'object')) return undefined;
  const texts = (items: Json[]): string =>
    (items as (string | number | boolean)[])
      .map((item) => String(item).toLowerCase())
      .map((text) => (Object.hasOwn(SWITCH_WORDS, text) ? SWITCH_WORDS[text] : text))
      .sort()
      .join();
  return texts(a) === texts(b);
}
