import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { field, keysOf, type Json } from '../../../../domain/json.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import type { Operation } from '../audit/operations.js';
import { isSameValue, property, sentFor } from '../audit/property-table.js';
import { isUnder, keyOf } from '../resource-id.js';
import { listIn, membersOfList } from './bodies.js';
import { ACCESS_POLICIES, ASSIGNMENTS, locateMember, memberId, policyOperationOf, type Place } from './kinds.js';
import { flattened, permissionsOf } from './values.js';

/**
 * What one operation did to a member. `written`: it sent the live value, or made the member. `sent-back`: it sent that
 * value in a copy that it had read from Azure. `different`: it sent another. `hidden`: it wrote the member, and the log
 * does not show how. `unknown`: it wrote what holds the member, and the log does not show how.
 */
type Effect = 'written' | 'sent-back' | 'different' | 'removed' | 'hidden' | 'unknown';

interface Member extends Place {
  key: string;
  value: Json | undefined;
}

function isLiveValue(sent: Json, { kind, value }: Member): boolean {
  // An assignment's role and principal cannot be changed.
  if (kind === ASSIGNMENTS) return true;
  if (kind === ACCESS_POLICIES) return permissionsOf(sent).join() === permissionsOf(value).join();
  return keysOf(value)
    .filter((key) => key !== 'id' && key !== 'name' && !exactText(field(value, key) ?? null).includes(SENSITIVE))
    .every((key) => isSameValue(sentFor(flattened(sent), key), field(value, key)) !== false);
}

function ownWrite({ body, created }: Operation, member: Member): Effect {
  if (body === undefined) return created ? 'written' : 'hidden';
  return isLiveValue(body, member) ? 'written' : 'different';
}

/** Writing a network, security group, route table or vault with its list of members replaces that whole list. */
function parentWrite({ body, method }: Operation, member: Member): Effect | undefined {
  const { parent, kind, key } = member;
  const list = listIn(body, kind);
  if (!Array.isArray(list)) {
    const mayWrite = method === 'PATCH' ? kind.isEntry && body === undefined : kind.inline;
    return mayWrite ? 'unknown' : undefined;
  }
  const sent = list.find((entry) => keyOf(memberId(parent, kind, flattened(entry))) === key);
  // Leaving a peering out does not delete it in every version of the API.
  if (sent === undefined) return kind.inline ? 'removed' : 'unknown';
  if (!isLiveValue(sent, member)) return 'different';
  const wasRead = property(sent, 'etag') ?? property(flattened(sent), 'provisioningState');
  return wasRead ? 'sent-back' : 'written';
}

function policyWrite({ body }: Operation, verb: string, member: Member): Effect | undefined {
  if (body === undefined) return 'unknown';
  const policies = membersOfList(member.parent, ACCESS_POLICIES, listIn(body, ACCESS_POLICIES));
  const sent = policies.find(({ id }) => keyOf(id) === member.key)?.value;
  if (!sent) return undefined;
  if (verb !== 'remove') return isLiveValue(sent, member) ? 'written' : 'different';
  const taken = permissionsOf(sent);
  return permissionsOf(member.value).every((permission) => taken.includes(permission)) ? 'removed' : 'different';
}

function effectOf(operation: Operation, member: Member): Effect | undefined {
  const { key, verb, tagsOnly } = operation;
  if (verb === 'action' || tagsOnly) return undefined;
  if (verb === 'delete') return key === member.key || isUnder(member.key, key) ? 'removed' : undefined;
  if (key === member.key) return ownWrite(operation, member);
  if (member.kind === ASSIGNMENTS) return undefined;
  if (key === member.parent) return parentWrite(operation, member);
  const onPolicies = policyOperationOf(key);
  return onPolicies?.vault === member.parent ? policyWrite(operation, onPolicies.verb, member) : undefined;
}

/**
 * A write that contradicts a member, or may do so, is taken to have removed it. A mere edit must therefore not
 * contradict.
 */
function judgeEffect(effect: Effect, earlier: Effect[], later: Effect[]): Judgement {
  switch (effect) {
    case 'written':
      return 'confirms';
    case 'sent-back':
      return earlier[0] === 'different' ? 'confirms' : 'doubtful';
    case 'different':
      return later.includes('written') || later.includes('sent-back') ? 'contradicts' : 'doubtful';
    case 'removed':
      return 'contradicts';
    case 'hidden':
      return later.includes('removed') ? 'doubtful' : 'possible';
    case 'unknown':
      return 'doubtful';
  }
}

/** The writes that concern a member, each with what it shows of the live `value`. Both lists are newest first. */
export function historyOfMember(
  { id, value, predates }: { id: string; value: Json | undefined; predates?: boolean },
  writes: Operation[],
): Map<Operation, Judgement> {
  const place = locateMember(id);
  const steps = writes.flatMap((write) => {
    const effect = place && effectOf(write, { ...place, key: keyOf(id), value });
    return effect ? [{ write, effect }] : [];
  });
  // No check saw the parent without this member, so the log has to show that. Until it does, a write of the parent may
  // only have sent the member again.
  for (const step of predates ? [...steps].reverse() : []) {
    const { write, effect } = step;
    if (effect === 'removed' || effect === 'different' || write.created || write.key !== place?.parent) break;
    step.effect = 'unknown';
  }
  const effects = steps.map(({ effect }) => effect);
  return new Map(
    steps.map(({ write, effect }, at) => [write, judgeEffect(effect, effects.slice(at + 1), effects.slice(0, at))]),
  );
}
