import { embeddedJson, field, isObject, type Json } from '../../../../../../domain/json.js';
import { unique } from '../../../../../../domain/lists.js';
import { replacement } from '../../../../../../infra/hcl/splices.js';
import { constantOf, type Block, type Expression, type Place } from '../../../../../../infra/hcl/syntax.js';
import { childrenOf } from '../../../../../../infra/hcl/walk.js';
import type { Declared } from '../../../code/model/evaluated-root.js';
import { evaluate } from '../../../code/model/evaluate.js';
import type { ModuleInstance } from '../../../code/model/module-instance.js';
import {
  entriesOf,
  isAbsent,
  memberOf,
  originsOf,
  scalarOf,
  termOf,
  toJson,
  type Value,
} from '../../../code/model/value.js';
import { keysIn } from '../changes.js';
import type { Goal } from '../goals.js';
import { inCustomaryOrder, isDocument } from '../provider-conventions.js';
import { inserting, type Rewrite } from '../rewrites.js';
import type { Site } from './edit-shape.js';
import { subjectAt } from './naming.js';
import { kept, omitting, switchNeed, valueNeed, type Opening } from './openings.js';

// A shared value cannot always take a variable where it is written: other resources read it too, or it is in a default,
// a variable file or a document. Then one of the places that pass it on gives this use a value of its own.

/** A place that passes a value on, with what it gives today and what it has to give. */
export interface Relay {
  at: Expression;
  before: Value;
  /** Undefined if the code does not show all of it. */
  value: Json | undefined;
  /** The key or the plain item that has to go, if that is the whole difference. */
  dropped?: Json;
  name: string;
}

const holds = (outer: Place, inner: Place): boolean =>
  outer.source.path === inner.source.path && outer.start <= inner.start && inner.end <= outer.end;

/** Where an expression is among a module's blocks. */
export function siteOf(at: Expression, blocks: Block[]): Site | undefined {
  const block = blocks.find((candidate) => holds(candidate, at));
  if (!block) return undefined;
  const nested = siteOf(at, block.blocks);
  if (nested) return { ...nested, blocks: [block, ...nested.blocks] };
  const [name, argument] = [...block.attributes].find(([, attribute]) => holds(attribute, at)) ?? [];
  const keysTo = (outer: Expression): string[] => {
    const entry = outer.kind === 'object' ? outer.entries.find(({ value }) => holds(value, at)) : undefined;
    const inner = childrenOf(outer).find((child) => holds(child, at));
    return [...(entry ? [String(constantOf(entry.key) ?? '')] : []), ...(inner ? keysTo(inner) : [])];
  };
  return name === undefined || !argument ? undefined : { blocks: [block], keys: [name, ...keysTo(argument.value)] };
}

function droppedFrom(before: Value, after: Value): Json | undefined {
  const idsOf = (value: Value): (Json | undefined)[] =>
    entriesOf(value).map(([key, member]) => (value.data instanceof Map ? key : scalarOf(member)));
  const kept = idsOf(after);
  const gone = idsOf(before).filter((id) => !kept.includes(id));
  return gone.length === 1 && entriesOf(before).length === kept.length + 1 ? gone[0] : undefined;
}

/** The places that pass on the part which differs, and then those that pass on what holds it. */
function relaysBetween(before: Value, after: Value, name: string): Relay[] {
  if (termOf(before) === termOf(after)) return [];
  const [was] = originsOf(before, 'encoded');
  const [is] = originsOf(after, 'encoded');
  const dropped = droppedFrom(before, after);
  const isAlike = entriesOf(before).length === entriesOf(after).length;
  const keys = isAlike
    ? unique(entriesOf(before).map(([key], index) => (Array.isArray(before.data) ? index : key)))
    : [];
  const inner = [
    ...(was && is ? relaysBetween(was.value, is.value, '') : []),
    ...keys.flatMap((key) => relaysBetween(memberOf(before, key), memberOf(after, key), String(key))),
  ];
  const value = isAbsent(after) ? null : toJson(after);
  const own = originsOf(before, 'assigned').map(({ at }) => ({ at, before, value, dropped, name }));
  return [...inner, ...own.toReversed()];
}

/** `after` is the resource's body once the shared value is edited. */
export function listRelays({ block, body }: Declared, after: Value, { change, live }: Goal): Relay[] {
  const [name = ''] = keysIn(change?.path ?? []);
  const relays = relaysBetween(body, after, '');
  const argument = block.attributes.get(name)?.value;
  // The plan has the whole of a value that the code shows only in part, such as a policy that names other resources.
  const before = memberOf(body, name);
  const places = [argument ?? [], originsOf(before, 'assigned').map(({ at }) => at)].flat();
  const whole = unique(places).map((at) => ({ at, before, value: field(live, name), name }));
  return [...relays, ...whole].filter(({ at }) => at.source.isEditable && at.dialect === 'hcl');
}

/** A second key or item to leave out joins the list that the first one is in. */
export function* omittingMore({ at, dropped }: Relay, module: ModuleInstance): Generator<Rewrite> {
  const test = at.kind === 'for' && at.filter?.kind === 'operation' ? at.filter.operands[0] : undefined;
  const [list] = test?.kind === 'call' && test.name === 'contains' ? test.items : [];
  if (list && dropped !== undefined) yield* inserting(evaluate(list, module.scope), dropped);
}

/** The plan sorts a policy's keys, and people do not. */
function inWrittenOrder(document: Json | undefined): Json | undefined {
  if (!isObject(document) || !Array.isArray(document.Statement)) return document;
  const { Statement: statements, ...others } = document;
  return { ...others, Statement: statements.map(inCustomaryOrder) };
}

export function overridesOf(
  { at, before, value, dropped, name }: Relay,
  site: Site,
  module: ModuleInstance,
): Opening[] {
  const subject = subjectAt(site, !module.call);
  if (dropped !== undefined) return [omitting(at, subject, dropped, before.data instanceof Map)];
  if (value === undefined) return [];
  const document = isDocument(name, value) ? inWrittenOrder(embeddedJson(value)) : undefined;
  const need = { ...valueNeed(subject, null, document ?? value), orElse: kept(at), isDocument: document !== undefined };
  const override: Opening = { need, write: (render) => replacement(at, render), takesLiteral: true };
  if (value !== null) return [override];
  const write: Opening['write'] = (isOn) => replacement(at, (layout) => `${isOn(layout)} ? ${kept(at)(layout)} : null`);
  return [override, { need: switchNeed(subject, '', true), write }];
}
