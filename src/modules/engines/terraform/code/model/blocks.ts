import { groupBy } from '../../../../../domain/lists.js';
import { blocksOf, textAt, type Block } from '../../../../../infra/hcl/syntax.js';
import { assigned, evaluate, placeholderItem, scopeWith, type Scope } from './evaluate.js';
import {
  entriesOf,
  fromJson,
  isListable,
  MISSING,
  opaque,
  scalarOf,
  termOf,
  withOrigins,
  type Origin,
  type Value,
} from './value.js';

const META_ARGUMENTS = ['count', 'for_each', 'provider', 'providers', 'depends_on'];
const META_BLOCKS = ['lifecycle', 'provisioner', 'connection'];

/** One instance of a resource or of a module call. */
export interface Repeat {
  /**
   * The end of the instance's address: empty, `[0]` or `["a"]`. Where the code does not show the keys, `[*]` stands for
   * every instance.
   */
  suffix: string;
  key: string | number;
  scope: Scope;
  /** The value of the block's `count` or `for_each`, and the member of `for_each` that made this instance. */
  source?: Value;
  item?: Value;
}

const pair = (key: Value, value: Value): Value => ({ data: new Map(Object.entries({ key, value })), origins: [] });

export const typeOf = ({ type, labels }: Block): string => (type === 'dynamic' ? (labels[0] ?? '') : type);

/**
 * The instances of a block. `planned` holds the plan's instance keys, which are used where the code does not show them.
 */
export function expandRepetition(block: Block, scope: Scope, planned: (string | number)[]): Repeat[] {
  const [count, forEach] = ['count', 'for_each'].map((name) => block.attributes.get(name)?.value);
  const repetition = count ?? forEach;
  if (!repetition) return [{ suffix: '', key: '', scope }];
  const source = evaluate(repetition, scope);
  const repeat = (key: string | number, keyValue: Value, item: Value): Repeat => {
    const index: Value = { data: new Map([['index', keyValue]]), origins: [] };
    const inner = scopeWith(scope, count ? { count: index } : { each: pair(keyValue, item) });
    return { suffix: `[${JSON.stringify(key)}]`, key, scope: inner, source, item };
  };
  const named = (key: string | number): Value => ({ ...fromJson(key), computed: { at: repetition } });
  if (count && scalarOf(source) !== undefined)
    return Array.from({ length: Number(source.data) }, (_, index) => repeat(index, named(index), MISSING));
  const isKeyed =
    isListable(source) &&
    entriesOf(source).every(
      ([key, item]) => typeof key === 'string' && (!source.isSet || scalarOf(item) !== undefined),
    );
  // A set's member is also the instance's key, so to edit it would rename the instance.
  if (isKeyed)
    return entriesOf(source).map(([key, item]) => ({
      ...repeat(key, named(key), source.isSet ? named(key) : item),
      item,
    }));
  const unknown = (name: string | number): Value => ({
    ...opaque(String(name), [source]),
    computed: { at: repetition },
  });
  if (planned.length) return planned.map((key) => repeat(key, named(key), source.isSet ? named(key) : unknown(key)));
  return [{ ...repeat('*', unknown('key'), unknown('value')), suffix: '[*]' }];
}

function nestedBlocks(parent: Block, type: string, blocks: Block[], scope: Scope): Value {
  const data: Value[] = [];
  const origins: Origin[] = [];
  let rest = '';
  for (const block of blocks) {
    const [content] = blocksOf(block, 'content');
    const forEach = block.attributes.get('for_each')?.value;
    if (block.type !== 'dynamic' || !content || !forEach) {
      data.push(bodyValue(block, scope));
      continue;
    }
    const source = evaluate(forEach, scope);
    const iterator = block.attributes.get('iterator')?.value;
    const made = (key: Value, item: Value): Value =>
      bodyValue(content, scopeWith(scope, { [iterator ? textAt(iterator) : type]: pair(key, item) }));
    origins.push({ kind: 'loop', source, shape: (key, item) => ({ value: made(key, item) }) });
    if (!isListable(source)) rest += termOf(opaque('dynamic', [source, made(...placeholderItem(source))]));
    for (const [key, item] of entriesOf(source))
      data.push(withOrigins(made(source.isSet ? item : fromJson(key), item), { kind: 'made-from', source, item }));
  }
  return { data, rest, origins: [...origins, { kind: 'blocks', parent, type }] };
}

/** A block's arguments, and for each type of nested block a list, as a plan has them. */
export function bodyValue(block: Block, scope: Scope): Value {
  const isTop = ['resource', 'data', 'module'].includes(block.type);
  const data = new Map<string, Value>();
  for (const [name, { value }] of block.attributes)
    if (!isTop || !META_ARGUMENTS.includes(name)) data.set(name, assigned(value, scope));
  for (const [type, blocks] of groupBy(block.blocks, typeOf))
    if (!isTop || !META_BLOCKS.includes(type)) data.set(type, nestedBlocks(block, type, blocks, scope));
  return { data, origins: [{ kind: 'body', block }] };
}
