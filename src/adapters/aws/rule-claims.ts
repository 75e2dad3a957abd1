import type { Judgement } from '../../domain/attribution/audit-log.js';
import { field, leavesOf, type Json } from '../../domain/json.js';
import type { AttributeChange } from '../../domain/report.js';
import type { CallClaim } from './claims.js';
import { objectsIn, parameter, plainName } from './request.js';
import type { Call } from './resource-match.js';

const PROTOCOLS: Record<string, string> = { '6': 'tcp', '17': 'udp', '1': 'icmp', '58': 'icmpv6', all: '-1' };
const SOURCE_PARAMETERS = ['cidrip', 'cidripv4', 'cidripv6', 'groupid', 'referencedgroupid', 'prefixlistid'];
const SOURCE_ATTRIBUTES = ['cidr_blocks', 'ipv6_cidr_blocks', 'security_groups', 'prefix_list_ids'];

/** Terraform merges rules that share ports and the API does not, so both are split into one rule for each source. */
function atoms(protocol: Json | undefined, from: Json | undefined, to: Json | undefined, sources: string[]): string[] {
  const given = leavesOf(protocol)[0]?.value.toString().toLowerCase() ?? '';
  const name = PROTOCOLS[given] ?? given;
  const ports = name === '-1' ? '' : `${Number(from ?? 0)}-${Number(to ?? 0)}`;
  return sources.map((source) => `${name} ${ports} ${source}`);
}

function rulesOf(value: Json, groupId: string): Set<string> {
  const rules = [value].flat().flatMap((rule) => {
    const sources = SOURCE_ATTRIBUTES.flatMap((key) => leavesOf(field(rule, key))).map((leaf) => String(leaf.value));
    const own = field(rule, 'self') === true ? [groupId] : [];
    return atoms(field(rule, 'protocol'), field(rule, 'from_port'), field(rule, 'to_port'), [...sources, ...own]);
  });
  return new Set(rules);
}

/** The console revokes by rule id, and then only the response says what the rule was. */
function rulesIn({ request, response }: Call): string[] {
  return objectsIn([request, parameter(response, 'revokedSecurityGroupRuleSet') ?? null])
    .filter((object) => parameter(object, 'ipProtocol') !== undefined)
    .flatMap((rule) => {
      // A rule's own groupId is the group that it is in. A group that it admits is nested deeper.
      const sources = leavesOf(rule).filter(
        ({ keys }) => SOURCE_PARAMETERS.includes(plainName(keys.at(-1) ?? '')) && keys.join() !== 'groupId',
      );
      const [protocol, from, to] = ['ipProtocol', 'fromPort', 'toPort'].map((name) => parameter(rule, name));
      return atoms(
        protocol,
        from,
        to,
        sources.map(({ value }) => String(value)),
      );
    });
}

function judgeRule(rule: string, added: string[], direction: string, call: Call): Judgement {
  const { operation } = call;
  const isAdded = added.includes(rule);

  const sent = rulesIn(call);
  if (operation === 'ModifySecurityGroupRules') {
    // It sends the whole new rule even to change a description, and never the old one.
    if (sent.includes(rule)) return isAdded ? 'possible' : 'contradicts';
    return !isAdded && sent.some((one) => added.includes(one)) ? 'possible' : 'unrelated';
  }
  const adds = operation === `AuthorizeSecurityGroup${direction}`;
  if (!sent.includes(rule) || !(adds || operation === `RevokeSecurityGroup${direction}`)) return 'unrelated';
  return adds === isAdded ? 'confirms' : 'contradicts';
}

/** The call, if it adds or revokes the rule that an `aws_security_group_rule` stands for. */
export function narrowToRule(call: Call, identity: Record<string, string>): Call | undefined {
  const { operation, request } = call;
  const { type = '', protocol, from_port, to_port } = identity;
  const own = identity.self === 'true' ? ['security_group_id'] : [];
  const sources = [...SOURCE_ATTRIBUTES, 'source_security_group_id', ...own].flatMap(
    (key) => identity[key]?.split(',') ?? [],
  );
  const sent = rulesIn(call);
  const concerns =
    operation.toLowerCase().endsWith(type) &&
    atoms(protocol, from_port, to_port, sources).some((rule) => sent.includes(rule));
  return concerns ? { operation: operation.startsWith('Revoke') ? 'DeleteRule' : 'CreateRule', request } : undefined;
}

export function ruleClaims({ path, state, live, code }: AttributeChange, groupId: string): CallClaim[] {
  const direction = path === 'ingress' ? 'Ingress' : 'Egress';
  const [stored, present, wanted] = [rulesOf(state, groupId), rulesOf(live, groupId), rulesOf(code, groupId)];
  const stateIsStale = JSON.stringify(state) !== JSON.stringify(live);
  const added = [...present].filter((rule) => !wanted.has(rule) && !(stateIsStale && stored.has(rule)));
  const removed = [...wanted].filter((rule) => !present.has(rule) && (!stateIsStale || stored.has(rule)));
  const claims = [...added, ...removed].map((rule) => ({
    attribute: path,
    resent: false,
    judge: (call: Call) => judgeRule(rule, added, direction, call),
  }));
  if (claims.length) return claims;
  const describes = [`UpdateSecurityGroupRuleDescriptions${direction}`, 'ModifySecurityGroupRules'];
  return [
    {
      attribute: path,
      resent: false,
      judge: ({ operation }) => (describes.includes(operation) ? 'possible' : 'unrelated'),
    },
  ];
}
