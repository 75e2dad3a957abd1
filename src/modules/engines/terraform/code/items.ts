import { byText } from '../../../../domain/lists.js';
import type { Attribute, Block, Body, Place } from '../../../../infra/hcl/syntax.js';
import { literalsOf } from '../../../../infra/hcl/walk.js';

/** A block or an attribute, with a key that finds it again in another version of its file. */
export interface Item {
  key: string;
  /** Undefined in JSON syntax, which is not edited in place. */
  span?: Place;
  block?: Block;
  attribute?: Attribute;
}

export const blockKey = (type: string, ...labels: string[]): string => [type, ...labels].join(' ');

export const attributeKey = (name: string): string => `=${name}`;

export function blockItem(block: Block): Item {
  const alias = block.type === 'provider' ? literalsOf(block, 'alias') : [];
  const key = blockKey(block.type, ...block.labels, ...alias);
  return { key, span: block.dialect === 'hcl' ? block : undefined, block };
}

function attributeItem(name: string, attribute: Attribute): Item {
  return { key: attributeKey(name), span: attribute.value.dialect === 'hcl' ? attribute : undefined, attribute };
}

/** In the order of the file. */
export function itemsOf({ blocks, attributes }: Body): Item[] {
  return [...blocks.map(blockItem), ...[...attributes].map(([name, attribute]) => attributeItem(name, attribute))].sort(
    (a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0),
  );
}

function itemsWithKey({ blocks, attributes }: Body, key: string): Item[] {
  if (key.startsWith('=')) {
    const attribute = attributes.get(key.slice(1));
    return attribute ? [attributeItem(key.slice(1), attribute)] : [];
  }
  return blocks
    .filter(({ type, labels }) => key.startsWith(type) && key.includes(labels[0] ?? ''))
    .map(blockItem)
    .filter((item) => item.key === key);
}

/** Each way down a path of keys: the blocks that hold an item, and then the item itself. */
export function chainsTo(body: Body, [key = '', ...rest]: string[]): Item[][] {
  return itemsWithKey(body, key).flatMap((item) => {
    if (rest.length === 0) return [[item]];
    return item.block ? chainsTo(item.block, rest).map((chain) => [item, ...chain]) : [];
  });
}

/** The attributes at a path of keys. If the path ends at a block, they are all of that block's own attributes. */
export function attributesAt(body: Body, path: string[]): Attribute[] {
  return chainsTo(body, path).flatMap((chain) => {
    const { attribute, block } = chain.at(-1) ?? {};
    return attribute ?? [...(block?.attributes ?? [])].sort(byText(([name]) => name)).map(([, own]) => own);
  });
}
