import { embeddedJson, isObject, type Json, type JsonObject } from '../../../../../domain/json.js';
import {
  hclAssignments,
  hclValue,
  indented,
  renderKey,
  renderValue,
  type Render,
} from '../../../../../infra/hcl/render.js';
import {
  argumentInsertion,
  bodyInsertion,
  insertionAbove,
  itemInsertion,
  lineRemoval,
  replacement,
  type Splice,
} from '../../../../../infra/hcl/splices.js';
import {
  blocksOf,
  textAt,
  type Block,
  type Dialect,
  type Expression,
  type Place,
} from '../../../../../infra/hcl/syntax.js';
import { typeOf } from '../../code/model/blocks.js';
import { isDocument, isLeftOut, isUnmanagedWhenAbsent } from './provider-conventions.js';

/** A value to write. A document is written as `jsonencode({…})` where functions may be called. */
export interface Wanted {
  live: Json;
  isDocument?: boolean;
}

const NAMING_ARGUMENTS = ['sid', 'id', 'name', 'description'];
const CLOSING_BLOCKS = ['lifecycle', 'provisioner', 'connection', 'timeouts'];

const mayCall = ({ source }: Place, dialect: Dialect): boolean => dialect === 'hcl' && !source.path.endsWith('.tfvars');

function rendered({ live, isDocument: asDocument }: Wanted, place: Place, dialect: Dialect): Render {
  const document = asDocument && mayCall(place, dialect) ? embeddedJson(live) : undefined;
  return document ? (layout) => `jsonencode(${renderValue(document, dialect)(layout)})` : renderValue(live, dialect);
}

/**
 * A list of objects in a block is nested blocks. The settings that the block `model` also has come first, in that
 * block's order.
 */
function blockText(type: string, values: JsonObject, model?: Block): string {
  const order = model ? [...model.attributes.keys(), ...model.blocks.map(typeOf)] : NAMING_ARGUMENTS;
  const rankOf = (name: string): number => (order.includes(name) ? order.indexOf(name) : order.length);
  const said = Object.entries(values)
    .filter(([name, value]) => !isLeftOut(type, name, value))
    .sort(([a], [b]) => rankOf(a) - rankOf(b));
  const isNested = (value: Json): value is JsonObject[] => Array.isArray(value) && value.every(isObject);
  const pairs = said.flatMap(([name, value]): [string, string][] => {
    const document = isDocument(name, value) ? embeddedJson(value) : undefined;
    return isNested(value) ? [] : [[name, document ? `jsonencode(${hclValue(document)})` : hclValue(value)]];
  });
  const nested = said.flatMap(([name, value]) =>
    isNested(value) ? value.map((object) => blockText(name, object)) : [],
  );
  const parts = [hclAssignments(pairs, '').join('\n'), ...nested].filter(Boolean);
  return parts.length ? `${type} {\n${parts.join('\n\n').replace(/^(?=.)/gm, '  ')}\n}` : `${type} {}`;
}

/** Keeps a number a number and a string a string, where the engine converts either to the other. */
function inKindOf(at: Expression, live: Json): Json {
  const was = at.kind === 'literal' && at.dialect === 'hcl' ? typeof at.value : undefined;
  if (was === 'number' && typeof live === 'string' && /^(?:0|[1-9]\d{0,14})$/.test(live)) return Number(live);
  if (was === 'boolean' && (live === 'true' || live === 'false')) return live === 'true';
  return was === 'string' && (typeof live === 'number' || typeof live === 'boolean') ? String(live) : live;
}

/** A heredoc ends in a line end, and has no escapes: none for a control character, and none for `$${`. */
function fitsHeredoc(text: string): boolean {
  return text.endsWith('\n') && !/\p{C}|[$%]{2}\{/u.test(text.replace(/\r?\n|\t/g, ' '));
}

/** The ways to make a literal say something else, best first. `isTyped`: it is JSON, where 1 is not "1". */
export function* overwritten(at: Expression, wanted: Wanted, isTyped: boolean): Generator<Splice[]> {
  const { source, dialect } = at;
  const { live } = wanted;
  if (at.kind === 'literal' && at.heredoc && typeof live === 'string' && fitsHeredoc(live)) {
    const { start, end, indent } = at.heredoc;
    const text = live
      .replaceAll(source.lineEnd, '\n')
      .replace(/([$%])\{/g, '$1$1{')
      .replace(/^(?=.)/gm, indent);
    yield [{ source, start, end, text }];
  }
  yield replacement(at, rendered({ ...wanted, live: isTyped ? live : inKindOf(at, live) }, at, dialect));
}

export function entryAdded(to: Block | Expression<'object'>, key: string, wanted: Wanted): Splice[] {
  if ('attributes' in to) return argumentInsertion(to, key, rendered(wanted, to, 'hcl'));
  const last = to.entries.at(-1);
  const isQuoted = to.entries.length > 0 && to.entries.every((entry) => textAt(entry.key).startsWith('"'));
  const name = renderKey(key, isQuoted && to.dialect === 'hcl' ? 'json-template' : to.dialect);
  const usesColon = last ? /^\s*:/.test(to.source.text.slice(last.key.end)) : to.dialect !== 'hcl';
  const sign = !usesColon ? ' = ' : to.dialect === 'hcl' ? ' : ' : ': ';
  return itemInsertion(to, (layout) => name + sign + rendered(wanted, to, to.dialect)(layout));
}

/** `after` is a block of the same type; null puts the new one before all of them. */
export function blockAdded(parent: Block, type: string, values: JsonObject, after?: Block | null): Splice[] {
  const same = parent.blocks.filter((block) => typeOf(block) === type);
  const [first] = same;
  const model = first?.type === 'dynamic' ? blocksOf(first, 'content')[0] : first;
  const render: Render = (layout) => indented(blockText(type, values, model), layout);
  if (first && after === null) return insertionAbove(first, (layout) => `${render(layout)}\n`);
  const others = [
    ...[...parent.attributes].flatMap(([name, argument]) =>
      name === 'depends_on' || name === 'tags' ? [] : [argument],
    ),
    ...parent.blocks.filter((block) => !CLOSING_BLOCKS.includes(block.type)),
  ];
  const neighbour =
    same.find((block) => block === after) ?? same.at(-1) ?? others.sort((a, b) => a.start - b.start).at(-1);
  return bodyInsertion(parent, render, neighbour, true);
}

export function blockRemoved(parent: Block, block: Block): Splice[] {
  const isLast = parent.blocks.filter((otherBlock) => typeOf(otherBlock) === block.type).length === 1;
  const isTopLevel = parent.type === 'resource' && isUnmanagedWhenAbsent(block.type);
  return isLast && isTopLevel ? replacement(block, () => `${block.type} = []`) : lineRemoval(block);
}

/** `merge(local.tags, { Extra = "x" })`: adds to one use of a shared value. */
export function wrapped(at: Expression, name: string, extra: Json): Splice[] | undefined {
  if (!mayCall(at, at.dialect)) return undefined;
  const render = renderValue(extra, 'hcl');
  if (at.kind === 'call' && at.name === name && !at.expandsLast) {
    const endsInLiteral = ['object', 'tuple'].includes(at.items.at(-1)?.kind ?? '');
    return endsInLiteral ? undefined : itemInsertion(at, (layout) => render({ ...layout, isInline: true }));
  }
  return replacement(at, (layout) => `${name}(${textAt(at)}, ${render({ ...layout, isInline: true })})`);
}
