import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import type { AttributeChange } from '../../../../domain/findings/finding.js';
import type { Call, CallClaim } from './request.js';
import { identifiedRules, rulesIn, splitGroupRules } from './rule-calls.js';
import { verdict } from './sent-values.js';

const MODIFY = 'ModifySecurityGroupRules';

/** What one call did to a group's rules in one direction. */
interface RuleChanges {
  added: string[];
  removed: string[];
  /** Rules that overwrote a rule which the log does not show. Such a call may have changed only the description. */
  written: string[];
}

/**
 * Replays a group's history. A call that names a rule by id gives neither its values nor its direction, so those come
 * from earlier calls.
 */
function changesBy(history: Call[], direction: string): Map<Call, RuleChanges> {
  const known = new Map<string, { rule: string; isThisWay: boolean | undefined }>();
  const changes = new Map<Call, RuleChanges>();
  for (const call of history) {
    const own: RuleChanges = { added: [], removed: [], written: [] };
    const revokes = call.operation === `RevokeSecurityGroup${direction}`;
    if (revokes) own.removed.push(...rulesIn(call));
    if (call.operation === `AuthorizeSecurityGroup${direction}`) own.added.push(...rulesIn(call));
    for (const { id, rule } of identifiedRules(call)) {
      const before = known.get(id);
      const isThisWay = call.operation === MODIFY ? before?.isThisWay : call.operation.endsWith(direction);
      if (revokes && before) own.removed.push(before.rule);
      if (rule === undefined) continue;
      known.set(id, { rule, isThisWay });
      if (call.operation !== MODIFY || isThisWay === false || before?.rule === rule) continue;
      if (before) own.removed.push(before.rule);
      (before ? own.added : own.written).push(rule);
    }
    changes.set(call, own);
  }
  return changes;
}

function judgeRule(rule: string, addedLive: string[], { added, removed, written }: RuleChanges): Judgement {
  const isLive = addedLive.includes(rule);
  if (added.includes(rule)) return verdict(isLive);
  if (removed.includes(rule)) return verdict(!isLive);
  if (written.includes(rule)) return isLive ? 'possible' : 'contradicts';
  return !isLive && written.some((other) => addedLive.includes(other)) ? 'possible' : 'unrelated';
}

/** `history` is every call to the group, oldest first. */
export function ruleClaims(attribute: AttributeChange, groupId: string, history: Call[]): CallClaim[] {
  const { path, state, live, code } = attribute;
  const direction = path === 'ingress' ? 'Ingress' : 'Egress';
  const stored = splitGroupRules(state, groupId);
  const present = splitGroupRules(live, groupId);
  const wanted = splitGroupRules(code, groupId);
  const stateIsStale = JSON.stringify(state) !== JSON.stringify(live);
  const added = [...present].filter((rule) => !wanted.has(rule) && !(stateIsStale && stored.has(rule)));
  const removed = [...wanted].filter((rule) => !present.has(rule) && (!stateIsStale || stored.has(rule)));
  const changes = changesBy(history, direction);
  const claims = [...added, ...removed].map((rule) => ({
    attribute: path,
    resent: false,
    judge: (call: Call) => {
      const made = changes.get(call);
      return made ? judgeRule(rule, added, made) : 'unrelated';
    },
  }));
  if (claims.length) return claims;
  const describes = [`UpdateSecurityGroupRuleDescriptions${direction}`, MODIFY];
  return [
    {
      attribute: path,
      resent: false,
      judge: ({ operation }) => (describes.includes(operation) ? 'possible' : 'unrelated'),
    },
  ];
}
