import type { Attribute, Block, Body } from '../../../../infra/hcl/parse.js';
import type { Range } from '../fixes/splice.js';

/** A block or an attribute, with a key that finds it again in another version of its file. */
export interface Item {
  key: string;
  span?: Range;
  block?: Block;
  value?: Attribute;
}

export const blockKey = (type: string, ...labels: string[]): string => [type, ...labels].join(' ');

export const attributeKey = (name: string): string => `=${name}`;

function keyOf({ type, labels, attributes }: Block): string {
  const alias = type === 'provider' ? (attributes.get('alias')?.literals ?? []) : [];
  return blockKey(type, ...labels, ...alias);
}

/** In the order of the file. */
export function itemsOf({ blocks, attributes }: Body): Item[] {
  return [
    ...blocks.map((block): Item => ({ key: keyOf(block), span: block.span, block })),
    ...[...attributes].map(([name, value]): Item => ({ key: attributeKey(name), span: value.span, value })),
  ].sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
}

export function chainsTo(body: Body, [key, ...rest]: string[]): Item[][] {
  return itemsOf(body)
    .filter((item) => item.key === key)
    .flatMap((item) => {
      if (rest.length === 0) return [[item]];
      return item.block ? chainsTo(item.block, rest).map((chain) => [item, ...chain]) : [];
    });
}
