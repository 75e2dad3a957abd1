import { field, leavesOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { objectsIn, parameter, plainName, type Call } from './request.js';
import { canonicalRange, protocolName, textOf, texts } from './sent-values.js';

const SOURCE_PARAMETERS = ['cidrip', 'cidripv4', 'cidripv6', 'groupid', 'referencedgroupid', 'prefixlistid'];
const SOURCE_ATTRIBUTES = ['cidr_blocks', 'ipv6_cidr_blocks', 'security_groups', 'prefix_list_ids'];

/** The events that write a group's rules in one direction. */
export const ruleEvents = (direction: string): string[] => [
  `AuthorizeSecurityGroup${direction}`,
  `RevokeSecurityGroup${direction}`,
  `UpdateSecurityGroupRuleDescriptions${direction}`,
  'ModifySecurityGroupRules',
];

/** The provider stores a group of another account with the account id as a prefix. */
const sourceText = (source: string): string => canonicalRange(source.replace(/^\d{12}\//, ''));

/** Terraform merges rules that share ports and the API does not, so both are split into one rule for each source. */
function split(protocol: Json | undefined, from: Json | undefined, to: Json | undefined, sources: string[]): string[] {
  const name = protocolName(protocol);
  const ports = ['tcp', 'udp', 'icmp', 'icmpv6'].includes(name) ? `${Number(from ?? 0)}-${Number(to ?? 0)}` : '';
  return sources.map((source) => `${name} ${ports} ${sourceText(source)}`);
}

/** The rules in a group's `ingress` or `egress`. */
export function splitGroupRules(value: Json, groupId: string): Set<string> {
  const rules = [value].flat().flatMap((rule) => {
    const sources = SOURCE_ATTRIBUTES.flatMap((key) => texts(field(rule, key)));
    const own = field(rule, 'self') === true ? [groupId] : [];
    return split(field(rule, 'protocol'), field(rule, 'from_port'), field(rule, 'to_port'), [...sources, ...own]);
  });
  return new Set(rules);
}

function rulesUnder(part: Json | undefined): string[] {
  return objectsIn(part)
    .filter((object) => parameter(object, 'ipProtocol') !== undefined)
    .flatMap((rule) => {
      // A rule's own groupId is the group that it is in. A group that it admits is nested deeper.
      const sources = leavesOf(rule)
        .filter(({ keys }) => SOURCE_PARAMETERS.includes(plainName(keys.at(-1) ?? '')) && keys.join() !== 'groupId')
        .map(({ value }) => String(value));
      const [protocol, from, to] = ['ipProtocol', 'fromPort', 'toPort'].map((name) => parameter(rule, name));
      return split(protocol, from, to, sources);
    });
}

/** The part of a response that lists the rules which the call added or revoked, with their ids and their group's. */
export function answeredRules(response: Json | undefined): Json {
  return parameter(response, 'securityGroupRuleSet', 'revokedSecurityGroupRuleSet') ?? null;
}

/** The console revokes by rule id, and then only the response says what the rule was. A revoke may also miss, and succeed. */
export function rulesIn({ request, response }: Call): string[] {
  const missed = rulesUnder(parameter(response, 'unknownIpPermissionSet'));
  return unique(rulesUnder([request, answeredRules(response)])).filter((rule) => !missed.includes(rule));
}

export interface IdentifiedRule {
  id: string;
  /** Undefined if the call gives only the rule's id. */
  rule: string | undefined;
  sent: Json;
}

export function identifiedRules({ request, response }: Call): IdentifiedRule[] {
  return objectsIn([request, answeredRules(response)]).flatMap((sent) => {
    const id = textOf(parameter(sent, 'securityGroupRuleId'));
    return id ? [{ id, rule: rulesUnder(sent)[0], sent }] : [];
  });
}

/** The call, if it adds, changes or revokes the rule that an `aws_security_group_rule` stands for. */
export function narrowToRule(call: Call, identity: Record<string, string>): Call | undefined {
  const { operation, request } = call;
  const { type = '', protocol, from_port, to_port, security_group_rule_id } = identity;
  const self = identity.self === 'true' ? ['security_group_id'] : [];
  const sources = [...SOURCE_ATTRIBUTES, 'source_security_group_id', ...self].flatMap(
    (key) => identity[key]?.split(',') ?? [],
  );
  const own = split(protocol, from_port, to_port, sources);
  const byId = identifiedRules(call).find(({ id }) => id === security_group_rule_id);
  if (operation === 'ModifySecurityGroupRules') {
    // The provider finds this resource by its values, so a rule that was given other values is gone.
    return byId && { operation: own.includes(byId.rule ?? '') ? 'CreateRule' : 'DeleteRule', request: byId.sent };
  }
  const concerns = operation.toLowerCase().endsWith(type) && (byId ?? rulesIn(call).some((rule) => own.includes(rule)));
  return concerns ? { operation: operation.startsWith('Revoke') ? 'DeleteRule' : 'CreateRule', request } : undefined;
}

/** One call may change several rules. This keeps the part about the rule with the resource's id. */
export function narrowToRuleId(call: Call, identity: Record<string, string>): Call {
  return { ...call, request: identifiedRules(call).find(({ id }) => id === identity.id)?.sent ?? call.request };
}
