import { textOf } from '../../../../domain/estate/tracked.js';
import { field, leavesOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { flatMap } from '../../../../domain/lists.js';
import type { Collection, LiveMember, OwnedMember } from '../../../../domain/members/member.js';
import { itemsOf, textsOf, type MemberTable } from './table.js';

const PROTOCOLS: Record<string, string> = { '6': 'tcp', '17': 'udp', '1': 'icmp', '58': 'icmpv6', '-1': 'all' };
const DIRECTIONS = ['ingress', 'egress'];
const SOURCE_LISTS = ['cidr_blocks', 'ipv6_cidr_blocks', 'prefix_list_ids', 'security_groups'];
const EVERY_PORT = 65_536;
/** Each network ACL ends with a rule of this number or the next, which denies the rest. */
const LAST_ACL_RULE = 32_767;

/** The descriptions by which controllers find their own rules again. */
const CONTROLLERS: [description: RegExp, name: string][] = [
  [/^elbv2\.k8s\.aws\//, 'the AWS Load Balancer Controller'],
  [/^kubernetes\.io\/rule\//, "Kubernetes' service controller"],
];

function numberOf(values: Json, key: string): number {
  return Number(leavesOf(field(values, key))[0]?.value ?? 0);
}

function protocolOf(values: Json, key: string): string {
  const given = textsOf(values, key).join().toLowerCase();
  return PROTOCOLS[given] ?? given;
}

/** An IPv6 range has many spellings, and a group of another account is named with that account or without. */
function plainSource(source: string): string {
  const [address = '', bits = ''] = source.split('/');
  if (!address.includes(':') || !URL.canParse(`http://[${address}]`)) return source.replace(/^\d{12}\//, '');
  return `${new URL(`http://[${address}]`).hostname.slice(1, -1)}/${bits}`;
}

/** The share of all addresses that a source admits. A security group or a prefix list counts as almost none. */
function shareOf(source: string): number {
  const bits = /[.:].*\/(\d+)$/.exec(source)?.[1];
  return 2 ** -Number(bits ?? 128);
}

/** Makes the member for one source of one rule. AWS ignores ports except for the four protocols named here. */
function groupRule(collection: string, direction: string, rule: Json, protocol: string, source: string): OwnedMember {
  const from = numberOf(rule, 'from_port');
  const to = numberOf(rule, 'to_port');
  const hasPorts = ['tcp', 'udp', 'icmp', 'icmpv6'].includes(protocol);
  const ports = hasPorts ? ` ${from === to ? from : `${from}-${to}`}` : '';
  const label = `${protocol}${ports} ${direction === 'ingress' ? 'from' : 'to'} ${plainSource(source)}`;
  const reach = shareOf(source) * (hasPorts && from >= 0 ? Math.abs(to - from) + 1 : EVERY_PORT);
  return { collection, key: `${collection} ${label}`, label, reach };
}

/** The provider merges the rules that share ports and a description, so each source is taken out as a rule of its own. */
function rulesOfGroup(group: string, direction: string, rule: Json): LiveMember[] {
  const protocol = protocolOf(rule, 'protocol');
  const controller = CONTROLLERS.find(([description]) => description.test(textOf(rule, 'description')))?.[1];
  const importPrefix = [group, direction, protocol, numberOf(rule, 'from_port'), numberOf(rule, 'to_port')].join('_');
  const memberFor = (source: string, list: string): LiveMember => {
    const { key, label, reach } = groupRule(`${group} ${direction}`, direction, rule, protocol, source);
    const value = { ...(rule as JsonObject) };
    for (const other of SOURCE_LISTS) value[other] = other === list ? [source] : [];
    value.self = list === 'self';
    const importId = `${importPrefix}_${value.self ? 'self' : source}`;
    return {
      key,
      label,
      reach,
      value,
      byController: controller && `its description is that of ${controller}`,
      target: { id: importId, importId, type: 'aws_security_group_rule', name: `${direction} ${label}` },
    };
  };
  const members = flatMap(SOURCE_LISTS, (list) => textsOf(rule, list).map((source) => memberFor(source, list)));
  return field(rule, 'self') === true ? [...members, memberFor(group, 'self')] : members;
}

function ofGroup(values: Json): Collection[] {
  const group = textOf(values, 'id');
  return DIRECTIONS.map((attribute) => ({
    key: `${group} ${attribute}`,
    attribute,
    members: flatMap(itemsOf(values, attribute), (rule) => rulesOfGroup(group, attribute, rule)),
  }));
}

function ownedRules(values: Json, direction: string, protocolKey: string, sourceKeys: string[]): OwnedMember[] {
  const group = textOf(values, 'security_group_id');
  const sources = [...sourceKeys.flatMap((key) => textsOf(values, key)), ...(field(values, 'self') ? [group] : [])];
  const protocol = protocolOf(values, protocolKey);
  return sources.map((source) => groupRule(`${group} ${direction}`, direction, values, protocol, source));
}

const vpcRule =
  (direction: string) =>
  (values: Json): OwnedMember[] =>
    ownedRules(values, direction, 'ip_protocol', [
      'cidr_ipv4',
      'cidr_ipv6',
      'prefix_list_id',
      'referenced_security_group_id',
    ]);

function aclRule(acl: string, direction: string, number: number): OwnedMember {
  return { collection: `${acl} ${direction}`, key: `${acl} ${direction} ${number}`, label: `rule ${number}` };
}

function ofAcl(values: Json): Collection[] {
  const acl = textOf(values, 'id');
  return DIRECTIONS.map((attribute) => ({
    key: `${acl} ${attribute}`,
    attribute,
    members: itemsOf(values, attribute).map((value): LiveMember => {
      const number = numberOf(value, 'rule_no');
      const { key, label } = aclRule(acl, attribute, number);
      const importId = [acl, number, textsOf(value, 'protocol').join(), attribute === 'egress'].join(':');
      return {
        key,
        label,
        value,
        builtIn: number >= LAST_ACL_RULE ? 'every network ACL ends with this rule' : undefined,
        target: { id: importId, importId, type: 'aws_network_acl_rule', name: `${attribute} ${label}` },
      };
    }),
  }));
}

function route(table: string, values: Json, destinationKeys: string[]): OwnedMember & { destination: string } {
  const destination = plainSource(destinationKeys.map((key) => textOf(values, key)).find(Boolean) ?? '');
  const collection = `${table} route`;
  const label = `to ${destination}`;
  return { collection, key: `${collection} ${label}`, label, destination, reach: shareOf(destination) };
}

function whyRouteIsBuiltIn(value: Json): string | undefined {
  if (textOf(value, 'gateway_id') === 'local') return "it is the VPC's local route";
  const isToEndpoint = ['gateway_id', 'vpc_endpoint_id'].some((key) => textOf(value, key).startsWith('vpce-'));
  return isToEndpoint && textOf(value, 'destination_prefix_list_id') ? 'a gateway endpoint adds this route' : undefined;
}

/** The provider leaves propagated routes out. */
function ofRouteTable(values: Json): Collection[] {
  const table = textOf(values, 'id');
  const members = itemsOf(values, 'route').map((value): LiveMember => {
    const { key, label, reach, destination } = route(table, value, [
      'cidr_block',
      'ipv6_cidr_block',
      'destination_prefix_list_id',
    ]);
    const importId = `${table}_${destination}`;
    const target = { id: importId, importId, type: 'aws_route', name: label };
    return { key, label, reach, value, target, builtIn: whyRouteIsBuiltIn(value) };
  });
  return [{ key: `${table} route`, attribute: 'route', members }];
}

export const NETWORK_MEMBERS: MemberTable = {
  parents: {
    aws_security_group: ofGroup,
    aws_default_security_group: ofGroup,
    aws_network_acl: ofAcl,
    aws_default_network_acl: (values) => ofAcl(values).map((collection) => ({ ...collection, isExclusive: true })),
    aws_route_table: ofRouteTable,
    aws_default_route_table: ofRouteTable,
  },
  owners: {
    aws_security_group_rule: (values) =>
      ownedRules(values, textOf(values, 'type'), 'protocol', [...SOURCE_LISTS, 'source_security_group_id']),
    aws_vpc_security_group_ingress_rule: vpcRule('ingress'),
    aws_vpc_security_group_egress_rule: vpcRule('egress'),
    // This resource lists rules by id, and the group's own attributes have no rule ids to compare.
    aws_vpc_security_group_rules_exclusive: (values) =>
      DIRECTIONS.map((direction) => {
        const key = `${textOf(values, 'security_group_id')} ${direction}`;
        return { key, collection: key, label: `every ${direction} rule` };
      }),
    aws_network_acl_rule: (values) => [
      aclRule(
        textOf(values, 'network_acl_id'),
        field(values, 'egress') === true ? 'egress' : 'ingress',
        numberOf(values, 'rule_number'),
      ),
    ],
    aws_route: (values) => [
      route(textOf(values, 'route_table_id'), values, [
        'destination_cidr_block',
        'destination_ipv6_cidr_block',
        'destination_prefix_list_id',
      ]),
    ],
  },
};
