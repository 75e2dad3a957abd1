import { constantOf, textAt, type Block, type Expression } from '../../../../../../infra/hcl/syntax.js';
import { childrenOf } from '../../../../../../infra/hcl/walk.js';

/** Where in a file something is. */
export interface Site {
  /** The blocks around it, outermost first. */
  blocks: Block[];
  /** The argument's name, and the keys that lead into its value. */
  keys: string[];
  /** The expression that holds it, unless it is a whole argument. */
  parent?: Expression;
}

/** What an edit does to the syntax. `at` is in the code as it was, and `added` and `now` are in the edited code. */
export type EditShape = Site &
  (
    | { kind: 'replaced'; at: Expression; now: Expression }
    | { kind: 'item-added'; at: Expression<'tuple'>; now: Expression; added: Expression; index: number }
    | { kind: 'item-removed'; at: Expression<'tuple'>; now: Expression; index: number }
    | { kind: 'entry-added' | 'entry-removed'; at: Expression<'object'>; now: Expression<'object'>; index: number }
    /** A collection was joined to `at`, by a call of `joiner` that is new or that `at` already was. */
    | { kind: 'joined'; at: Expression; joiner: string; added: Expression }
    | { kind: 'argument-added'; holder: Block; name: string; added: Expression }
    | { kind: 'argument-removed'; at: Expression }
    | { kind: 'block-added'; added: Block }
    | { kind: 'block-removed'; at: Block }
  );

const JOINERS = ['merge', 'concat', 'setunion'];

/** The position of the first text that differs, if the lists are the same without it. */
function soleDifference(before: string[], after: string[]): number | undefined {
  const longer = after.length > before.length ? after : before;
  const index = longer.findIndex((_, position) => before[position] !== after[position]);
  const rest = (texts: string[]): string =>
    JSON.stringify(texts.length < longer.length ? texts : texts.toSpliced(index, 1));
  return index >= 0 && rest(before) === rest(after) ? index : undefined;
}

const holdsLiteral = (at: Expression): boolean => (at.kind === 'index' ? holdsLiteral(at.target) : at.kind !== 'name');

function inExpression(at: Expression, now: Expression, site: Site): EditShape {
  const replaced: EditShape = { ...site, kind: 'replaced', at, now };
  if (now.kind === 'call' && JOINERS.includes(now.name)) {
    const kept = now.items.slice(0, -1).map(textAt).join();
    const isGrown = at.kind === 'call' && at.name === now.name && at.items.map(textAt).join() === kept;
    const added = now.items.at(-1);
    if (added && (isGrown || kept === textAt(at))) return { ...site, kind: 'joined', at, joiner: now.name, added };
  }
  if (at.kind === 'object' && now.kind === 'object') {
    const index = soleDifference(at.entries.map(textAt), now.entries.map(textAt));
    if (index === undefined) return replaced;
    const growth = now.entries.length - at.entries.length;
    if (growth) return { ...site, kind: growth > 0 ? 'entry-added' : 'entry-removed', at, now, index };
    const was = at.entries[index];
    const is = now.entries[index];
    if (!was || !is) return replaced;
    const keys = [...site.keys, String(constantOf(was.key) ?? '')];
    return inExpression(was.value, is.value, { ...site, keys, parent: at });
  }
  // A reference is one thing: to choose between two whole resources would make each wait for all of both.
  if (at.kind === 'index' && now.kind === 'index' && textAt(at.key) === textAt(now.key) && !holdsLiteral(at.target))
    return replaced;
  if (at.kind !== now.kind || ('heredoc' in at && at.heredoc)) return replaced;
  const before = childrenOf(at);
  const after = childrenOf(now);
  const index = soleDifference(before.map(textAt), after.map(textAt));
  if (index === undefined) return replaced;
  const was = before[index];
  const is = after[index];
  if (was && is && before.length === after.length) {
    const inner = inExpression(was, is, { ...site, parent: at });
    // A list of plain values is one setting, and gets one variable.
    return at.kind === 'tuple' && at.items.every(({ kind }) => kind === 'literal') ? replaced : inner;
  }
  if (at.kind !== 'tuple') return replaced;
  return is && after.length > before.length
    ? { ...site, kind: 'item-added', at, now, added: is, index }
    : { ...site, kind: 'item-removed', at, now, index };
}

/** Undefined for an edit that does several things, or that adds or removes a top-level block. */
export function shapeOfEdit(before: Block, after: Block, blocks: Block[] = []): EditShape | undefined {
  const index = soleDifference(before.blocks.map(textAt), after.blocks.map(textAt));
  if (index !== undefined) {
    const was = before.blocks[index];
    const is = after.blocks[index];
    const growth = after.blocks.length - before.blocks.length;
    if (was && is && growth === 0) return shapeOfEdit(was, is, [...blocks, was]);
    if (blocks.length === 0) return undefined;
    if (is && growth > 0) return { blocks, keys: [], kind: 'block-added', added: is };
    return was && { blocks, keys: [], kind: 'block-removed', at: was };
  }
  // A file with arguments of its own holds values, and cannot read a variable.
  if (blocks.length === 0) return undefined;
  for (const [name, { value: at }] of before.attributes) {
    const now = after.attributes.get(name)?.value;
    const site = { blocks, keys: [name] };
    if (!now) return { ...site, kind: 'argument-removed', at };
    if (textAt(now) !== textAt(at)) return inExpression(at, now, site);
  }
  const [name, added] = [...after.attributes].find(([key]) => !before.attributes.has(key)) ?? [];
  if (name === undefined || !added) return undefined;
  return { blocks, keys: [name], kind: 'argument-added', holder: before, name, added: added.value };
}
