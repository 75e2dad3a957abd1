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

function rulesIn(request: Json): string[] {
  return objectsIn(request)
    .filter((object) => parameter(object, 'ipProtocol') !== undefined)
    .flatMap((rule) => {
      // In the older flat form, the request's own groupId is the target and not a source.
      const sources = leavesOf(rule).filter(
        ({ keys }) =>
          SOURCE_PARAMETERS.includes(plainName(keys.at(-1) ?? '')) && !(rule === request && keys.join() === 'groupId'),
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

function judgeRule(rule: string, added: boolean, direction: string, { operation, request }: Call): Judgement {
  const sent = rulesIn(request);
  const when = (adds: boolean): Judgement =>
    !sent.includes(rule) ? 'unrelated' : adds === added ? 'confirms' : 'contradicts';
  if (operation === `AuthorizeSecurityGroup${direction}`) return when(true);
  const revokes = operation === `RevokeSecurityGroup${direction}`;
  if (!revokes && operation !== 'ModifySecurityGroupRules') return 'unrelated';
  if (revokes ? sent.length > 0 : sent.includes(rule)) return when(!revokes);
  // The console revokes and edits by rule id, which does not say what the rule was.
  return added ? 'unrelated' : 'possible';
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
    judge: (call: Call) => judgeRule(rule, added.includes(rule), direction, call),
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
