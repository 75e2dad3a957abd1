import { isObject, type Json } from '../../../../domain/json.js';
import { flatMap } from '../../../../domain/lists.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { isAnyAddress, isPublic } from '../../../../domain/risk/addresses.js';
import {
  newlyWide,
  type AllowList,
  type AllowListEntry,
  type SourceNames,
} from '../../../../domain/risk/allow-lists.js';
import { Block, textsOf, withoutProperties } from '../../../../domain/risk/blocks.js';
import type { Judge } from '../../../../domain/risk/effect.js';
import { judgeNetworkRules, newInternetRoutes, type NetworkRule } from '../../../../domain/risk/network-rules.js';

/** Anybody can rent an address in `AzureCloud`. */
const PUBLIC_TAGS = /^azurecloud(?:\.\w+)?$/i;

const SOURCE_NAMES: SourceNames = {
  publicTags: PUBLIC_TAGS,
  // Azure's databases read this address as "everything that runs in Azure", in any tenant.
  alias: { source: /^0\.0\.0\.0(?:-0\.0\.0\.0)?$/, whom: 'every Azure customer' },
};

const RULE_SOURCES = [
  'sourceaddressprefix',
  'sourceaddressprefixes',
  'sourceapplicationsecuritygroupids',
  'sourceapplicationsecuritygroups',
];

/** Reads a rule of a network security group. */
function readRule(block: Block): NetworkRule[] {
  if (!block.has(...RULE_SOURCES)) return [];
  const isInbound = block.text('direction').toLowerCase() !== 'outbound';
  const sources = block.texts(...RULE_SOURCES);
  const destinations = block.texts('destinationaddressprefix', 'destinationaddressprefixes');
  return [
    {
      allows: block.text('access', 'action').toLowerCase() !== 'deny',
      isInbound,
      priority: Number(block.text('priority')) || 0,
      protocol: block.text('protocol'),
      ports: block.texts('destinationportrange', 'destinationportranges'),
      ...(isInbound || destinations.length === 0
        ? { sources, destinations }
        : { sources: destinations, destinations: sources }),
      publicTags: PUBLIC_TAGS,
    },
  ];
}

export const judgeSecurityRules = judgeNetworkRules(readRule);

function firewallRangeIn(block: Block): string[] {
  const ends = [block.text('startipaddress', 'startip'), block.text('endipaddress', 'endip')];
  if (!ends.every(Boolean)) return [];
  // A range that ends at the last address is wide wherever it starts.
  return [ends.join('-').replace(`${UNKNOWN}-255.255.255.255`, '0.0.0.0-255.255.255.255')];
}

/** Each firewall rule of a database or a cache is one range of addresses. */
export const judgeFirewallRanges: Judge = ({ from, to }) =>
  newlyWide(
    'the firewall rule',
    flatMap(from.blocks, firewallRangeIn),
    flatMap(to.blocks, firewallRangeIn),
    SOURCE_NAMES,
  );

const routedTo = (blocks: Block[], nextHop: RegExp): string[] =>
  flatMap(blocks, (block) => (nextHop.test(block.text('nexthoptype')) ? block.texts('addressprefix') : []));

const sentToInternet = (blocks: Block[]): string[] =>
  routedTo(blocks, /^internet$/i).filter((destination) => isPublic(destination, PUBLIC_TAGS));

/** Without such a route, Azure's own default route sends everything to the internet. */
const hasOwnDefault = (blocks: Block[]): boolean => routedTo(blocks, /./).some(isAnyAddress);

export const judgeRoutes: Judge = ({ from, to }) => {
  const earlier = sentToInternet(from.blocks);
  if (!earlier.includes('0.0.0.0/0') && hasOwnDefault(from.blocks) && !hasOwnDefault(to.blocks))
    return [
      { kind: 'exposure', what: 'the default route is gone, so Azure sends its traffic straight to the internet' },
    ];
  return newInternetRoutes(earlier, sentToInternet(to.blocks), PUBLIC_TAGS);
};

/** The keys under which an entry of an allow list names whom it admits. */
const ENTRY_SOURCES = [
  'ipaddress',
  'ipaddressrange',
  'ipaddressorrange',
  'iprange',
  'ipmask',
  'addressrange',
  'value',
  'servicetag',
  'virtualnetworksubnetid',
  'vnetsubnetresourceid',
];

function readEntry(entry: Json): AllowListEntry {
  const block = isObject(entry) ? new Block(withoutProperties(entry), '') : undefined;
  const sources = (block ? block.texts(...ENTRY_SOURCES) : textsOf(entry)).flatMap((text) => text.split(/\s*,\s*/));
  if (block?.text('action').toLowerCase() === 'deny') return { sources, isDenied: true };
  // Front Door's tag with a header, or any address with one, admits only those who can send that header.
  return { sources: block?.texts('headers').length ? ['a header'] : sources };
}

const EVERY_TYPE = /./;

const LISTS: AllowList[] = [
  {
    names: 'authorized_ip_ranges api_server_authorized_ip_ranges',
    openWhenEmpty: EVERY_TYPE,
    closedBy: ['enableprivatecluster', 'privateclusterenabled'],
  },
  {
    names: 'ip_restriction ip_security_restriction ipSecurityRestrictions',
    openWhenEmpty: EVERY_TYPE,
    closedBy: ['iprestrictiondefaultaction', 'ipsecurityrestrictionsdefaultaction'],
  },
  {
    names: 'scm_ip_restriction scmIpSecurityRestrictions',
    openWhenEmpty: EVERY_TYPE,
    closedBy: [
      'scmiprestrictiondefaultaction',
      'scmipsecurityrestrictionsdefaultaction',
      'scmusemainiprestriction',
      'scmipsecurityrestrictionsusemain',
    ],
  },
  {
    names: 'ip_rules ip_rule ip_range_filter allowed_ips',
    openWhenEmpty: /cosmosdb_account|documentdb\/|search_service|microsoft\.search\//,
    closedBy: ['isvirtualnetworkfilterenabled'],
  },
  {
    names: 'inbound_ip_rule inboundIpRules allowed_ip_ranges ipAllowlist',
    openWhenEmpty: EVERY_TYPE,
  },
  { names: 'allowed_caller_ip_address_range allowedCallerIpAddresses' },
];

export const AZURE_ALLOW_LISTS = LISTS.map((list): AllowList => ({ ...list, ...SOURCE_NAMES, readEntry }));
