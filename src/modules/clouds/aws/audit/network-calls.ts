import { field, type Json, type JsonObject } from '../../../../domain/json.js';
import { parameter, type Call } from './request.js';
import { canonicalRange, protocolName, textOf, texts } from './sent-values.js';

/** The attribute for a route's target, by how its id starts. The API takes several kinds as `gatewayId`. */
const TARGETS: Record<string, RegExp> = {
  gateway_id: /^(?:igw-|vgw-|local$)/,
  nat_gateway_id: /^nat-/,
  egress_only_gateway_id: /^eigw-/,
  transit_gateway_id: /^tgw-/,
  local_gateway_id: /^lgw-/,
  carrier_gateway_id: /^cagw-/,
  network_interface_id: /^eni-/,
  vpc_endpoint_id: /^vpce-/,
  vpc_peering_connection_id: /^pcx-/,
  core_network_arn: /^arn:[\w-]+:networkmanager:/,
  odb_network_arn: /^arn:[\w-]+:odb:/,
};

const DESTINATIONS = ['cidr_block', 'ipv6_cidr_block', 'prefix_list_id'];

/** The destination of a route in a request, an `aws_route` or a route table's `route` block. */
export function destinationOf(route: Json): string {
  const given = DESTINATIONS.flatMap((name) => texts(parameter(route, name, `destination_${name}`)));
  return canonicalRange(given.join(''));
}

/** A route has one target, so a call that gives one empties the others. */
export function targetsOf(route: Json): JsonObject {
  const values = texts(route);
  const byAttribute = Object.entries(TARGETS).map(
    ([name, form]) => [name, values.find((value) => form.test(value)) ?? ''] as const,
  );
  return Object.fromEntries(byAttribute);
}

export function narrowToRoute(call: Call, identity: Record<string, string>): Call | undefined {
  if (destinationOf(call.request) !== destinationOf(identity)) return undefined;
  return { ...call, request: targetsOf(call.request) };
}

/** Converts a request to an entry of a network ACL's `ingress` or `egress`. */
export function aclEntryIn(request: Json): JsonObject {
  const at = (...keys: string[]): Json => keys.reduce<Json | undefined>(field, request) ?? null;
  return {
    rule_no: at('ruleNumber'),
    action: at('ruleAction'),
    protocol: at('aclProtocol'),
    cidr_block: at('cidrBlock'),
    ipv6_cidr_block: at('ipv6CidrBlock'),
    from_port: at('portRange', 'from'),
    to_port: at('portRange', 'to'),
    icmp_type: at('icmpTypeCode', 'type'),
    icmp_code: at('icmpTypeCode', 'code'),
  };
}

/** Describes an ACL entry for comparison. EC2 drops the ports and ICMP codes that the entry's protocol does not use. */
export function aclEntryText(entry: Json): string {
  const of = (name: string): string => textOf(field(entry, name));
  const protocol = protocolName(of('protocol'));
  const ports = ['tcp', 'udp'].includes(protocol) ? ['from_port', 'to_port'] : [];
  const codes = protocol.startsWith('icmp') ? ['icmp_type', 'icmp_code'] : [];
  const numbers = [...ports, ...codes].map((name) => Number(of(name)));
  return [of('action').toLowerCase(), protocol, ...numbers, destinationOf(entry)].join(' ');
}

export const isEgress = (request: Json): boolean => textOf(field(request, 'egress')) === 'true';

export function narrowToAclEntry(call: Call, identity: Record<string, string>): Call | undefined {
  const entry = aclEntryIn(call.request);
  if (textOf(entry.rule_no) !== identity.rule_number || isEgress(call.request) !== isEgress(identity)) return undefined;
  const isSameProtocol = protocolName(entry.protocol) === protocolName(identity.protocol);
  const request = {
    ...entry,
    rule_action: entry.action ?? null,
    protocol: (isSameProtocol ? identity.protocol : entry.protocol) ?? null,
    cidr_block: canonicalRange(textOf(entry.cidr_block)),
    ipv6_cidr_block: canonicalRange(textOf(entry.ipv6_cidr_block)),
    from_port: entry.from_port ?? 0,
    to_port: entry.to_port ?? 0,
  };
  return { ...call, request };
}
