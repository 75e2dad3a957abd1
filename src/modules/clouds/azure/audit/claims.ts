import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import {
  isLeaving,
  mayBeLiveChange,
  type AttributeChange,
  type ComparedFinding,
  type ElementChange,
} from '../../../../domain/findings/finding.js';
import { field, isObject, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import { childrenOf } from '../inventory/child-table.js';
import type { ArmIdentity } from '../inventory/names.js';
import { isUnder, keyOf, nameOf, parentsOf } from '../resource-id.js';
import type { Operation } from './operations.js';
import { hasKnownPlace, isSameValue, isWrittenThrough, property, sentFor } from './property-table.js';

export interface OperationClaim {
  attribute: string;
  judge: (operation: Operation) => Judgement;
}

/** What an operation did to one resource: deleted it, or wrote it, with a body if the log kept one. */
type Effect = 'deleted' | { body: Json | undefined; isWhole: boolean } | undefined;

const verdict = (matches: boolean | undefined): Judgement =>
  matches === undefined ? 'possible' : matches ? 'confirms' : 'contradicts';

export function effectOn(id: string, operation: Operation): Effect {
  const { key, verb, body, method, tagsOnly } = operation;
  if (verb === 'action' || tagsOnly) return undefined;
  if (verb === 'delete') return key === keyOf(id) || isUnder(id, key) ? 'deleted' : undefined;
  if (key === keyOf(id)) return { body, isWhole: method !== 'PATCH' };

  // A PUT of a network, a security group or a route table sends its children whole, and drops those left out.
  const collection = childrenOf(key).find(({ path, inline }) => inline && isUnder(id, `${key}/${path}`));
  if (!collection || parentsOf(id)[0] !== key || method === 'PATCH') return undefined;
  const members = property(field(body, 'properties'), collection.path);
  if (!Array.isArray(members)) return { body: undefined, isWhole: true };
  const member = members.find((member) => textOf(member, 'name').toLowerCase() === nameOf(keyOf(id)));
  return member ? { body: member, isWhole: true } : 'deleted';
}

export function deletionClaim({ id, links }: ArmIdentity): OperationClaim {
  const judge = (operation: Operation): Judgement => {
    const effect = effectOn(id, operation);
    if (effect === undefined) return 'unrelated';
    if (effect === 'deleted') return 'confirms';
    if (!links) return effect.body === undefined && operation.key !== keyOf(id) ? 'possible' : 'contradicts';
    // An association is removed when the resource that holds it is written without it.
    if (effect.body === undefined || links.length === 0) return 'possible';
    const sent = leavesOf(effect.body).map(({ value }) => keyOf(String(value)));
    return links.some((link) => sent.includes(link)) ? 'contradicts' : effect.isWhole ? 'confirms' : 'unrelated';
  };
  return { attribute: '', judge };
}

export function tagClaim(id: string, { path, live }: AttributeChange, name: string): OperationClaim {
  const wanted = field(live, name);
  const judge = (operation: Operation): Judgement => {
    const { key, verb, body, tagsOnly, method } = operation;
    if (effectOn(id, operation) === 'deleted') return 'contradicts';
    if (key !== keyOf(id) || verb === 'action') return 'unrelated';
    if (verb === 'delete') return verdict(wanted === undefined);
    if (body === undefined) return 'possible';
    const tags = field(tagsOnly ? field(body, 'properties') : body, 'tags');
    if (tags === undefined) return method === 'PATCH' ? 'unrelated' : wanted === undefined ? 'possible' : 'contradicts';
    const sent = field(tags, keysOf(tags).find((key) => key.toLowerCase() === name.toLowerCase()) ?? '');
    const mode = tagsOnly ? textOf(body, 'operation').toLowerCase() : '';
    if (sent === undefined && (mode === 'merge' || mode === 'delete')) return 'unrelated';
    return verdict((mode === 'delete' ? undefined : sent) === wanted);
  };
  return { attribute: path, judge };
}

/** A sent value that matches neither the live value nor the code may just be ARM's spelling of one of them. */
function judgeValue(sent: Json | undefined, { state, live, code }: Omit<ElementChange, 'path' | 'cause'>): Judgement {
  if (isSameValue(sent, live)) return 'confirms';
  const isOfSameKind = typeof sent !== 'string' && typeof sent === typeof live && !isObject(sent) && !isObject(live);
  const differs = isSameValue(sent, code) === true || isSameValue(sent, state) === true || isOfSameKind;
  return differs && isSameValue(sent, live) === false ? 'contradicts' : 'possible';
}

/**
 * The claim for a rule, subnet or route in its parent's block. ARM treats each as a child resource, so it is judged as
 * one.
 */
function memberClaim(collection: string, { path }: AttributeChange, element: ElementChange): OperationClaim {
  const [, quoted, inner] = /^\w+\[("(?:[^"\\]|\\.)*")\]\.(\w+)/.exec(element.path) ?? [];
  const name = quoted ? (JSON.parse(quoted) as string) : textOf(element.live ?? element.code, 'name');
  const id = `${collection}/${name}`;
  if (!inner && element.live === undefined) return { ...deletionClaim({ id }), attribute: path };
  const judge = (operation: Operation): Judgement => {
    const effect = effectOn(id, operation);
    if (effect === undefined) return 'unrelated';
    if (effect === 'deleted') return 'contradicts';
    if (inner) return judgeValue(sentFor(effect.body, inner), element);
    if (effect.body === undefined) return 'possible';
    const fields = keysOf(element.live).filter((key) => key !== 'id');
    const alike = fields.map((key) => isSameValue(sentFor(effect.body, key), field(element.live, key)));
    return verdict(!alike.includes(false));
  };
  return { attribute: path, judge };
}

function valueClaim(id: string, attribute: AttributeChange, element: ElementChange): OperationClaim {
  const { path } = attribute;
  const isListMember = element.path === path && Array.isArray(attribute.live);
  const [name = path, block, ...outer] = element.path
    .replace(/\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g, '')
    .split('.')
    .reverse();
  // A cluster has many node pools, and this block describes only one of them.
  const member = path === 'default_node_pool' ? textOf([attribute.live].flat()[0], 'name').toLowerCase() : '';
  const judge = (operation: Operation): Judgement => {
    const { key, verb, body, method } = operation;
    const isChild = isUnder(key, id);
    const effect = isChild ? { body, isWhole: method !== 'PATCH' } : effectOn(id, operation);
    const isOwnChild = isWrittenThrough(path, key.slice(keyOf(id).length + 1)) && (!member || nameOf(key) === member);
    if (effect === undefined || (isChild && (verb === 'action' || !isOwnChild))) return 'unrelated';
    if (effect === 'deleted') return 'contradicts';
    // In a child's body, the attribute's own block is the body itself.
    const sent = sentFor(effect.body, name, isChild && outer.length === 0 ? undefined : block);
    if (!effect.isWhole && effect.body !== undefined && sent === undefined)
      return keysOf(effect.body).join() === 'tags' || (!block && hasKnownPlace(name)) ? 'unrelated' : 'doubtful';
    if (!isListMember) return judgeValue(sent, element);
    const members = [sent].flat().map((member) => isSameValue(member, element.live ?? element.code));
    return members.includes(undefined) ? 'possible' : verdict(members.includes(true) === (element.live !== undefined));
  };
  return { attribute: path, judge };
}

function attributeClaims(id: string, attribute: AttributeChange): OperationClaim[] {
  const elements = attribute.elements.filter(({ cause }) => mayBeLiveChange(cause));
  if (attribute.path === 'tags') {
    const paths = new Set(elements.map(({ path }) => path));
    const changed = keysOf(attribute.live, attribute.code).filter(
      (key) => paths.has(`tags.${key}`) || paths.has(`tags[${JSON.stringify(key)}]`),
    );
    if (changed.length) return changed.map((key) => tagClaim(id, attribute, key));
  }
  const children = childrenOf(id).find(({ inline }) => inline === attribute.path);
  return elements.map((element) =>
    children ? memberClaim(`${id}/${children.path}`, attribute, element) : valueClaim(id, attribute, element),
  );
}

/** What the log has to explain about a finding. */
export function listClaims(finding: ComparedFinding, identity: ArmIdentity): OperationClaim[] {
  if (finding.action === 'create' || isLeaving(finding)) return [deletionClaim(identity)];
  return finding.attributes
    .filter(({ cause }) => mayBeLiveChange(cause))
    .flatMap((attribute) => attributeClaims(identity.id, attribute));
}
