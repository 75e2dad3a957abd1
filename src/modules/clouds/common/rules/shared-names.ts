import { isGreater, isLargerSize, numberIn, type KnownChange } from '../../../../domain/advice/known-changes.js';
import type { ProviderRules } from '../../../../domain/cloud-rules.js';

const HARMLESS_CHANGES: KnownChange[] = [
  {
    // How long a sign-in lasts is a matter of access.
    place:
      /^(?!.*(?:session|token|auth|login|cookie|credential))(?:.*[._])?timeout(?:_in)?(?:_(?:seconds|minutes|ms|sec|millis|milliseconds))?$/,
    holds: (live, code) => (numberIn(live) ?? 0) > 0 && (code === null || (numberIn(code) ?? -1) >= 0),
    what: 'a time-out',
  },
  {
    place: /(?:^|[._])retention(?:_(?:in_)?(?:days|hours|seconds|period(?:_(?:in_)?(?:days|hours))?)|_policy\.days)?$/,
    holds: (live, code) => isGreater(live, code) && numberIn(code) !== 0,
    what: 'a longer retention',
    isRetention: true,
  },
  {
    place:
      /(?:^|\.)(?:(?:min|max|minimum|maximum|desired)_(?:size|count|capacity|replicas|allocated_storage|size_gb|size_bytes)|capacity|(?:read|write)_capacity|memory(?:_size)?|cpu|iops|(?:storage_)?throughput|(?:volume|disk)_size(?:_gb)?|ephemeral_storage\.size|(?:node|worker|instance|shard|replica)_count|num_cache_(?:nodes|clusters)|number_of_workers|replicas)$/,
    holds: isGreater,
    what: 'more capacity',
  },
  {
    place:
      /^(?!.*image)(?:.*\.)?(?:instance_(?:type|class)|node_type|machine_type|vm_size|size|sku|sku_name|sku_tier|sku\.(?:name|tier)|memory)$/,
    holds: isLargerSize,
    what: 'a larger size',
  },
  {
    place: /^(?:preferred_)?(?:maintenance|backup|snapshot)_window$/,
    holds: (live) => typeof live === 'string' && live !== '',
    what: 'a maintenance or backup window',
  },
];

/** What most providers call by the same name. These rows also cover the providers that have no module. */
export const SHARED_NAMES: ProviderRules = {
  safeguards: [[/flow_?logs?$/, 'weakens', 'the flow log']],
  singleRuleTypes: [/(?:rules?|[_/]routes?|polic(?:y|ies)|permission|assignments?)$/],
  strictTypes: [/[_/]route/],
  unjudgedAttributes: [
    'tags',
    'tag',
    'labels',
    'annotations',
    'metadata',
    'env',
    'variables',
    'environment_variables',
    'timeouts',
  ],

  identityTypes: [/_(?:role_(?:assignment|definition)|access_policy)$/],
  identityAttributes: [/^(?:identity|access_policy|policy|role)$/],
  identityCollections: [/^(?:properties\.)?(?:groups|users|policy)$/i],
  labelPaths: [/^(?:tags(?:$|[.[])|description$)/],
  protectedTypes: [
    /security_group|security_rule|firewall|network_acl|network_rule|_waf|_routes?(?:_table\w*)?$|_role_(?:assignment|definition)|_iam_\w*(?:policy|policies|membership|member|binding)|(?<!lifecycle|scaling|backup|retention|cache)_policy(?:_attachment)?$|_permission$/,
  ],
  protectedPaths: [
    /(?:^|[._])(?:security_groups?|security_rule|firewall|network_acls|network_rules?|ip_rules?|ip_restriction|ingress|egress|routes?)(?:$|[._[])/,
    /(?:^|\.)(?:(?:access_)?policy|access_policies)(?:$|[.[])/,
  ],

  derivedDataSources: [/^\w+_document$/],
  harmlessChanges: HARMLESS_CHANGES,
  tagPlaces: [/^(?:tags?|labels)(?:\.|$)/],
  descriptionPlaces: [/(?:^|\.)(?:description|comment)$/],
  userMapPlaces: [
    /(?:^|\.)(?:environment|environment_variables|env|variables|(?:default_)?arguments|parameters?|settings?|data|input|triggers|values|set|manifest|body)\./,
  ],

  sizeAttributes: [
    /^(?:sku\w*|\w*tier|size|vm_?size|disk_?size\w*|\w*capacity|(?:instance|node|machine|server|replication)_?(?:types?|class)|\w*throughput)$/i,
  ],

  derivedArguments: [/^(?:id|provider|timeouts)$/],
  scriptArguments: [/^user_data(?:_base64)?$/],
  orderedBlocks: [/^(?:step|container|init_container)$/],
  meaningfulZeroes: [/^(?:priority|weight)$|enabled$|_ttl$|^(?:min|max|desired)_/],
  documentArguments: [/(?:policy|pattern|definitions?)$/],
  textArguments: [/^(?:value|content|input|body|user_data|description|tags|variables)$/],

  namingAttributes: [
    /^(?:id|name|url|bucket|role|user|group|region|identifier|type|\w+_(?:id|name|identifier|cidr_block))$/,
  ],
  generatedIdAttributes: ['unique_id'],
  generatedIdForms: [/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/],
};
