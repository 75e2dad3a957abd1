import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import {
  isLeaving,
  mayBeLiveChange,
  type AttributeChange,
  type ComparedFinding,
} from '../../../../domain/findings/finding.js';
import { valuesAt, withAnyIndex } from '../../../../domain/json-paths.js';
import { field, isObject, keysOf, type Json } from '../../../../domain/json.js';
import { earliest } from '../../../../domain/time.js';
import { childrenOf } from '../inventory/child-table.js';
import { deletionClaim, effectOn, tagClaim, type OperationClaim } from './claims.js';
import type { Operation } from './operations.js';
import { isSameValue, property } from './property-table.js';

// A what-if uses the same paths as a request's body, so no table of names is needed.

type Judge = OperationClaim['judge'];

const LIST_MEMBER = /(?:\.\d+|\[\d+\])$/;

/** ARM fills in fields that a request leaves out, so only those that both have are compared. */
function carries(sent: Json | undefined, value: Json): boolean {
  if (isObject(sent) && isObject(value)) {
    const shared = keysOf(value).filter((key) => property(sent, key) !== undefined);
    return shared.length > 0 && shared.every((key) => carries(property(sent, key), field(value, key) ?? null));
  }
  if (!Array.isArray(sent) || !Array.isArray(value)) return isSameValue(sent, value) === true;
  return sent.length === value.length && value.every((item) => sent.some((sentValue) => carries(sentValue, item)));
}

/** `path` is relative to the resource `id`, and is empty for the whole resource. */
function valueJudge(id: string, path: string, { delta, live, code }: AttributeChange): Judge {
  return (operation: Operation): Judgement => {
    const effect = effectOn(id, operation);
    if (effect === undefined) return 'unrelated';
    if (effect === 'deleted') return 'contradicts';
    // A value that only the live resource has may be a default of the service, which no caller chose.
    if (effect.body === undefined) return delta === 'Delete' && path !== '' ? 'doubtful' : 'possible';
    // A list may be sent in any order.
    const sent = valuesAt(effect.body, withAnyIndex(path));
    if (sent.length === 0 && !effect.isWhole) return 'unrelated';
    if (delta !== 'Create') return sent.some((sentValue) => carries(sentValue, live)) ? 'confirms' : 'contradicts';
    const isThere = withAnyIndex(path) === path ? sent.length > 0 : sent.some((sentValue) => carries(sentValue, code));
    return isThere ? 'contradicts' : 'confirms';
  };
}

/** A rule, subnet or route in its parent's list is also a child resource, and is usually written as one. */
function childJudges(id: string, attribute: AttributeChange, before: Json | undefined): Judge[] {
  const { path, delta, live, code } = attribute;
  const [, list = '', index, rest] = /^properties\.(\w+)(?:\.(\d+)(?:\.(.+))?)?$/.exec(path) ?? [];
  if (!childrenOf(id).some((children) => children.inline && children.path === list)) return [];
  const childId = (member: Json | undefined): string => `${id}/${list}/${textOf(member, 'name')}`;
  if (rest !== undefined) {
    const [member] = valuesAt(before, `properties.${list}.${index ?? ''}`);
    const isRightMember = textOf(member, 'name') && (live === null || carries(valuesAt(member, rest)[0], live));
    return isRightMember ? [valueJudge(childId(member), rest, attribute)] : [];
  }
  const side = delta === 'Create' ? code : live;
  return (LIST_MEMBER.test(path) ? [side] : [side].flat())
    .filter((member) => textOf(member, 'name'))
    .map((member) => {
      if (delta !== 'Create') return valueJudge(childId(member), '', { ...attribute, live: member });
      return deletionClaim({ id: childId(member) }).judge;
    });
}

function ownJudges(id: string, attribute: AttributeChange): Judge[] {
  const { path, live, code } = attribute;
  const tagJudge = (name: string, tags: Json): Judge => tagClaim(id, { ...attribute, live: tags }, name).judge;
  if (path === 'tags') return keysOf(live, code).map((name) => tagJudge(name, live));
  const [, name] = /^tags\.(.+)$/s.exec(path) ?? [];
  return [name ? tagJudge(name, live === null ? {} : { [name]: live }) : valueJudge(id, path, attribute)];
}

/**
 * A write that lacks a property counts only after a write that had it, because the property may never have been
 * deployed.
 */
function onceSeen(judge: Judge, writes: Operation[]): Judge {
  const since = earliest(writes.filter((write) => judge(write) === 'contradicts').map(({ time }) => time));
  return (operation) => {
    const judgement = judge(operation);
    const mayCount = operation.tagsOnly || (since !== undefined && operation.time > since);
    return !mayCount && (judgement === 'confirms' || judgement === 'possible') ? 'doubtful' : judgement;
  };
}

/**
 * What the log has to explain about a what-if's finding. In clear, its `values` are the live resource. `writes` are
 * those to the resource itself.
 */
export function whatIfClaimsOf(finding: ComparedFinding, id: string, writes: Operation[]): OperationClaim[] {
  if (finding.action === 'create' || isLeaving(finding)) return [deletionClaim({ id })];
  return finding.attributes
    .filter(({ cause, delta }) => mayBeLiveChange(cause) && delta !== 'NoEffect')
    .flatMap((attribute) => {
      const mayBeNew = attribute.delta === 'Create' && attribute.cause === 'undetermined';
      const own = ownJudges(id, attribute).map((judge) => (mayBeNew ? onceSeen(judge, writes) : judge));
      const children = childJudges(id, attribute, finding.values);
      return (children.length ? children : own).map((judge) => ({ attribute: attribute.path, judge }));
    });
}
