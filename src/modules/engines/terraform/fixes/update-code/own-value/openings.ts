import { field, isObject, keysOf, type Json, type JsonObject } from '../../../../../../domain/json.js';
import { lineStart } from '../../../../../../infra/hcl/lines.js';
import { hclAssignments, indented, type Layout, type Render } from '../../../../../../infra/hcl/render.js';
import { argumentInsertion, itemInsertion, replacement, type Splice } from '../../../../../../infra/hcl/splices.js';
import { constantOf, textAt, type Block, type Expression, type Place } from '../../../../../../infra/hcl/syntax.js';
import { descendantsOf } from '../../../../../../infra/hcl/walk.js';
import { evaluate } from '../../../code/model/evaluate.js';
import type { ModuleInstance } from '../../../code/model/module-instance.js';
import { toJson } from '../../../code/model/value.js';
import { isLeftOut, isUnmanagedWhenAbsent } from '../provider-conventions.js';
import type { EditShape } from './edit-shape.js';
import { listTypeFor, snakeName, subjectAt, typeFor, type Need, type Subject } from './naming.js';

/** A change of shared code after which one value decides whether an edit holds. */
export interface Opening {
  need: Need;
  /** Makes the change, given the expression for that value. */
  write: (value: Render) => Splice[];
  /** Set if the change serves even with the value written in place, because it leaves a shared value alone. */
  takesLiteral?: true;
  /** What a reviewer should know about it. */
  note?: string;
}

type Shape<Kind> = EditShape & { kind: Kind };

const NAMING_ARGUMENTS = ['sid', 'Sid', 'id', 'name', 'from_port', 'port', 'description'];
const LONGEST_LABEL = 30;

/** A place's text, without the indent of the line on which it starts. */
function textOf(place: Place): string {
  const { source, start } = place;
  const indent = /^[ \t]*/.exec(source.text.slice(lineStart(source.text, start)))?.[0] ?? '';
  return textAt(place).replaceAll(`\n${indent}`, '\n');
}

/** An expression that stays where it is, as a part of a larger one. Nothing may follow a heredoc's marker on its line. */
export function kept(at: Expression): Render {
  return ({ indent }) => ('heredoc' in at && at.heredoc ? `(${textAt(at)}\n${indent})` : textAt(at));
}

const insertedAt = ({ source }: Place, at: number, text: Render): Splice[] =>
  replacement({ source, start: at, end: at }, (layout) => text({ ...layout, isInline: true }));

/** Joins more members to a collection, in the call that already joins it to others if there is one. */
function joinedWith({ at, parent }: { at: Expression; parent?: Expression }, joiner: string, extra: Render): Splice[] {
  if (at.kind === 'call' && at.name === joiner && !at.expandsLast) return itemInsertion(at, extra);
  const index =
    parent?.kind === 'call' && parent.name === joiner && !parent.expandsLast ? parent.items.indexOf(at) : -1;
  if (parent?.kind === 'call' && index >= 0) return itemInsertion(parent, extra, index + 1);
  return replacement(at, (layout) => `${joiner}(${textAt(at)}, ${extra({ ...layout, isInline: true })})`);
}

/** Takes a member out of a collection that has to stay as it is for others. */
export function omitting(at: Expression, subject: Subject, member: Json, isMap: boolean): Opening {
  const loop = (omitted: string): string =>
    isMap
      ? `{ for key, value in ${textAt(at)} : key => value if !contains(${omitted}, key) }`
      : `[for item in ${textAt(at)} : item if !contains(${omitted}, item)]`;
  const need = {
    name: snakeName(subject.owner, 'omitted', ...subject.keys),
    description: `The ${isMap ? 'keys' : 'items'} to leave out of ${subject.text}.`,
    type: typeFor([member]),
    today: [],
    value: [member],
  };
  return {
    need,
    write: (value) => replacement(at, (layout) => loop(value({ ...layout, isInline: true }))),
    takesLiteral: true,
  };
}

export function valueNeed({ owner, keys, text }: Subject, today: Json, value: Json): Need {
  return {
    name: snakeName(owner, ...keys),
    description: `${text.replace(/^the /, 'The ').replace(/^local/, 'The value of local')}.`,
    type: typeFor(today, value),
    today,
    value,
  };
}

/** A need for a switch that is `today` for everybody else. `label` tells the thing from others of its kind. */
export function switchNeed({ owner, keys, text }: Subject, label: string, today: boolean): Need {
  return {
    name: snakeName('enable', owner, ...keys, label),
    description: `Whether to include ${label ? `${label} in` : 'this part of'} ${text}.`,
    type: 'bool',
    today,
    value: !today,
  };
}

/** Works out how an edit of one module's code could be made to hold in one place only. */
export class Openings {
  private readonly subject: Subject;

  /** `peers` are the other objects that the case adds to the same list. */
  constructor(
    private readonly shape: EditShape,
    private readonly module: ModuleInstance,
    private readonly edit: Splice[],
    private readonly peers: Json[],
  ) {
    const nested = shape.kind === 'block-added' ? [shape.added] : shape.kind === 'block-removed' ? [shape.at] : [];
    this.subject = subjectAt({ ...shape, blocks: [...shape.blocks, ...nested] }, !module.call);
  }

  list(): Opening[] {
    const { shape } = this;
    switch (shape.kind) {
      case 'replaced':
        // A document reads better as an object than as a string, which is how an override gives it.
        if ('heredoc' in shape.at && shape.at.heredoc?.document) return [];
        return [this.whole(shape.at, shape.now) ?? this.chosen(shape.at, shape.now)];
      case 'argument-removed':
        return [this.whole(shape.at, undefined) ?? this.chosen(shape.at, undefined)];
      case 'argument-added':
        return this.argumentAdded(shape);
      case 'joined':
        return [this.extra(shape.added, (extra) => joinedWith({ at: shape.at }, shape.joiner, extra))];
      case 'entry-added':
      case 'entry-removed':
        return this.entryChanged(shape);
      case 'item-added':
        return [this.plainListGrown(shape) ?? [], this.itemAdded(shape)].flat();
      case 'item-removed':
        return [this.whole(shape.at, shape.now) ?? [], this.itemRemoved(shape)].flat();
      case 'block-added':
        return [this.flatBlockAdded(shape.added) ?? this.switchedBlock(shape.added, false)];
      case 'block-removed':
        return [{ ...this.switchedBlock(shape.at, true), note: this.lastBlockNote(shape.at) }];
    }
  }

  /** Undefined for an expression that reads anything, which no default and no variable file may. */
  private constant(at: Expression): Json | undefined {
    const reads = descendantsOf(at).some(
      (part) => part.kind === 'name' || (part.kind === 'call' && part.name !== 'jsonencode'),
    );
    return reads ? undefined : toJson(evaluate(at, this.module.scope));
  }

  /** The variable of the called module that an argument sets. */
  private calledVariable(): { block: Block; today: Json | undefined } | undefined {
    const { blocks, keys, parent } = this.shape;
    const [call] = blocks;
    const [instance] = call?.type === 'module' && !parent ? this.module.instancesOf(call) : [];
    const child = instance && this.module.childOf(instance);
    const block = child?.blocks.find(({ type, labels }) => type === 'variable' && labels.join() === keys.join());
    return child && block && { block, today: toJson(child.reference('var', keys.join())) };
  }

  private need(today: Json, value: Json): Need {
    const need = valueNeed(this.subject, today, value);
    const type = this.calledVariable()?.block.attributes.get('type')?.value;
    return type && !/#|\/[/*]/.test(textAt(type)) ? { ...need, type: textOf(type) } : need;
  }

  /** A value that is written out becomes the default of a variable. Without `now`, the argument is not set. */
  private whole(at: Expression, now: Expression | undefined): Opening | undefined {
    const today = this.constant(at);
    const value = now ? this.constant(now) : (this.calledDefault() ?? null);
    if (today === undefined || value === undefined) return undefined;
    const isPlain = descendantsOf(at).every((part) => part.kind !== 'call' && !('heredoc' in part && part.heredoc));
    const need = { ...this.need(today, value), todayText: isPlain ? textOf(at) : undefined };
    return { need, write: (render) => replacement(at, render) };
  }

  /** Null, passed to a module, does not bring its default back. */
  private calledDefault(): Json | undefined {
    const written = this.calledVariable()?.block.attributes.get('default')?.value;
    return written && this.constant(written);
  }

  private chosen(at: Expression, now: Expression | undefined): Opening {
    const { parent } = this.shape;
    const isOperand = parent && !['object', 'tuple', 'call'].includes(parent.kind) && !at.withParentheses;
    const write = (text: Render): Splice[] =>
      replacement(at, (layout) => (isOperand ? `(${text(layout)})` : text(layout)));
    const value = now && this.constant(now);
    if (value !== undefined && value !== null) return { need: { ...this.need(null, value), orElse: kept(at) }, write };
    // `fmt` indents a line that closes one bracket and opens another.
    const branches: Render = (layout) =>
      now
        ? `${kept(now)({ ...layout, indent: layout.indent + layout.step })} : ${kept(at)(layout)}`
        : `${kept(at)(layout)} : null`;
    return {
      need: switchNeed(this.subject, '', !now),
      write: (isOn) => write((layout) => `${isOn(layout)} ? ${branches(layout)}`),
    };
  }

  private argumentAdded({ holder, name, added }: Shape<'argument-added'>): Opening[] {
    const called = this.calledVariable();
    const today = holder.type === 'module' ? called?.today : null;
    if (today === undefined) return [];
    const value = this.constant(added);
    const write = (render: Render): Splice[] => argumentInsertion(holder, name, render);
    if (value !== undefined) return [{ need: this.need(today, value), write }];
    const fallback = called?.block.attributes.get('default')?.value;
    const branches = `${textOf(added)} : ${fallback ? textOf(fallback) : 'null'}`;
    const need = switchNeed(this.subject, '', false);
    return [{ need, write: (isOn) => write((layout) => `${isOn(layout)} ? ${indented(branches, layout)}`) }];
  }

  /** More members for a collection. Those that read something stay in the code, behind a switch. */
  private extra(added: Expression | { json: Json | undefined; text: string }, write: Opening['write']): Opening {
    const { json, text } = 'json' in added ? added : { json: this.constant(added), text: textOf(added) };
    const isMap = text.startsWith('{');
    const { owner, keys } = this.subject;
    if (json === undefined) {
      const branches = `${text} : ${isMap ? '{}' : '[]'}`;
      return {
        need: switchNeed({ ...this.subject, keys: ['extra', ...keys] }, '', false),
        write: (isOn) => write((layout) => `${isOn(layout)} ? ${indented(branches, layout)}`),
      };
    }
    // An object has fields of many types, and the next one that is added may have other fields.
    const type = /^(?:map\(string|list\(\w+)\)$/.test(typeFor(json)) ? typeFor(json) : 'any';
    const name = snakeName(owner, 'extra', ...keys);
    const description = `More ${isMap ? 'entries' : 'items'} for ${this.subject.text}.`;
    return { need: { name, description, type, today: isMap ? {} : [], value: json }, write };
  }

  private entryChanged(shape: Shape<'entry-added' | 'entry-removed'>): Opening[] {
    const { at, now, index } = shape;
    const entry = (shape.kind === 'entry-added' ? now : at).entries[index];
    const key = constantOf(entry?.key);
    if (!entry || typeof key !== 'string') return [];
    if (shape.kind === 'entry-removed')
      return [this.whole(at, now) ?? [], omitting(at, this.subject, key, true)].flat();
    const value = this.constant(entry.value);
    const added = { json: value === undefined ? undefined : { [key]: value }, text: `{ ${textOf(entry)} }` };
    const whole = at.entries.length === 0 ? this.whole(at, now) : undefined;
    return [whole ?? this.extra(added, (extra) => joinedWith(shape, 'merge', extra))];
  }

  private plainListGrown({ at, now }: Shape<'item-added'>): Opening | undefined {
    return at.items.every(({ kind }) => kind === 'literal') ? this.whole(at, now) : undefined;
  }

  private itemAdded(shape: Shape<'item-added'>): Opening {
    const { at, added, index } = shape;
    const value = this.constant(added);
    const follower = at.items[index];
    return this.extra({ json: value === undefined ? undefined : [value], text: `[${textOf(added)}]` }, (extra) => {
      if (!follower) return joinedWith(shape, 'concat', extra);
      if (index === 0) return replacement(at, (layout) => `concat(${extra(layout)}, ${textAt(at)})`);
      return [
        ...insertedAt(at, at.start, () => 'concat('),
        ...this.cutBefore(at, index, (layout) => `], ${extra(layout)}, [`),
        ...insertedAt(at, at.end, () => ')'),
      ];
    });
  }

  /** Puts text between two items of a list: on a line of its own if they are on different lines. */
  private cutBefore({ items, source }: Expression<'tuple'>, index: number, text: Render): Splice[] {
    const start = items[index - 1]?.end ?? 0;
    const end = items[index]?.start ?? 0;
    const gap = source.text.slice(start, end);
    if (!gap.includes('\n')) return replacement({ source, start, end }, text);
    const indent = source.text.slice(lineStart(source.text, end), end);
    return insertedAt({ source, start, end }, start + gap.indexOf('\n'), (layout) => `\n${indent}${text(layout)}`);
  }

  /** An item that reads something cannot move to a default, so it stays where it is, behind a switch. */
  private itemRemoved({ at, index }: Shape<'item-removed'>): Opening {
    const item = at.items[index];
    const isFirst = index === 0;
    const isLast = index === at.items.length - 1;
    const isAlone = isFirst && isLast;
    const names =
      item?.kind === 'object' ? item.entries.map(({ key, value }) => [constantOf(key), value] as const) : [];
    const plain = item && this.constant(item);
    if (plain !== undefined && typeof plain !== 'object') return omitting(at, this.subject, plain, false);
    return {
      need: switchNeed(
        this.subject,
        this.labelAmong(new Map(names)) || (item?.kind === 'index' ? textAt(item) : ''),
        true,
      ),
      write: (isOn) => [
        ...insertedAt(at, at.start, (layout) => `${isAlone ? '' : 'concat('}${isFirst ? `${isOn(layout)} ? ` : ''}`),
        ...(isFirst ? [] : this.cutBefore(at, index, (layout) => `], ${isOn(layout)} ? [`)),
        ...(isLast ? [] : this.cutBefore(at, index + 1, () => '] : [], [')),
        ...insertedAt(at, at.end, () => `${isLast ? ' : []' : ''}${isAlone ? '' : ')'}`),
      ],
    };
  }

  private labelAmong(values: Map<unknown, Expression>): string {
    const labels = NAMING_ARGUMENTS.map((name) => String(constantOf(values.get(name)) ?? ''));
    return labels.find((label) => label !== '' && label !== '0' && label.length <= LONGEST_LABEL) ?? '';
  }

  /** The edit's own insertion, with another text in place of the block that it adds. */
  private inPlaceOf(added: Block, text: Render): Splice[] {
    const [{ text: placed } = { text: '' }] = replacement(added, text);
    return this.edit.map((splice) => ({ ...splice, text: splice.text.replace(textAt(added), () => placed) }));
  }

  /** A block of plain arguments becomes an item of a list, so that the next such block is one more item. */
  private flatBlockAdded(added: Block): Opening | undefined {
    const { type, attributes, blocks } = added;
    const own = [...attributes].map(([name, { value }]): [string, Json | undefined] => [name, this.constant(value)]);
    if (blocks.length || own.length === 0 || own.some(([, value]) => value === undefined)) return undefined;
    const item = Object.fromEntries(own) as JsonObject;
    const isFlat = (value: Json | undefined): boolean => ![value].flat().some(isObject);
    const isSaid = (name: string): boolean =>
      name in item || this.peers.some((peer) => !isLeftOut(type, name, field(peer, name)) && isFlat(field(peer, name)));
    const names = keysOf(item, ...this.peers).filter(isSaid);
    const typeOf = (name: string): string => typeFor(...[item, ...this.peers].map((all) => field(all, name) ?? null));
    const content = hclAssignments(
      names.map((name) => [name, `${type}.value.${name}`]),
      '    ',
    );
    const lines = ['', '', '  content {', ...content, '  }', '}'].join('\n');
    const need = {
      name: snakeName(this.subject.owner, 'extra', ...this.subject.keys),
      description: `More blocks for ${this.subject.text}.`,
      type: listTypeFor(names.map((name) => [name, typeOf(name)])),
      today: [],
      value: [Object.fromEntries(names.map((name) => [name, field(item, name) ?? null]))],
    };
    const write = (list: Render): Splice[] =>
      this.inPlaceOf(added, (layout) => this.dynamicHead(type, list, layout) + indented(lines, layout));
    return { need, write };
  }

  private dynamicHead(type: string, forEach: Render, layout: Layout): string {
    const inner = { ...layout, indent: layout.indent + layout.step };
    return `dynamic "${type}" {\n${inner.indent}for_each = ${forEach(inner)}`;
  }

  private lastBlockNote({ type }: Block): string | undefined {
    const parent = this.shape.blocks.at(-1);
    const isLast = parent?.type === 'resource' && parent.blocks.filter((block) => block.type === type).length === 1;
    return isLast && isUnmanagedWhenAbsent(type)
      ? `With no ${type} block left, the provider stops managing them in this environment: an apply will not remove one that is added by hand.`
      : undefined;
  }

  private switchedBlock(block: Block, isThere: boolean): Opening {
    const { type, source, inside, end, attributes } = block;
    const values = new Map([...attributes].map(([name, { value }]) => [name, value]));
    const text =
      (isOn: Render): Render =>
      (layout) => {
        const { indent, step } = layout;
        const body = textAt({ source, start: inside.start, end }).replace(/\n(?=.)/g, `\n${step}`);
        const head = this.dynamicHead(type, (inner) => `${isOn(inner)} ? [1] : []`, layout);
        return `${head}\n\n${indent}${step}content {${body}\n${indent}}`;
      };
    return {
      need: switchNeed(this.subject, this.labelAmong(values), isThere),
      write: (isOn) => (isThere ? replacement(block, text(isOn)) : this.inPlaceOf(block, text(isOn))),
    };
  }
}
