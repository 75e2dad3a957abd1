import { field, isObject, leavesOf, type Json, type JsonObject } from '../json.js';

/** A provider and its cloud's API mostly use the same name in different spellings. This gives the form that they share. */
export const plain = (name: string): string => name.replace(/[_-]/g, '').toLowerCase();

/** Some APIs keep an object's settings one level down, under `properties`. */
export function withoutProperties(object: JsonObject): JsonObject {
  const { properties, ...rest } = object;
  return isObject(properties) ? { ...rest, ...properties } : object;
}

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return (a ?? null) === (b ?? null);
  if (Array.isArray(a) || Array.isArray(b))
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isSame(a[key], field(b, key)));
}

export const textsOf = (value: Json | undefined): string[] =>
  leavesOf(value)
    .map((leaf) => String(leaf.value))
    .filter(Boolean);

/** An object whose fields are looked up by their `plain` names. */
export class Block {
  private readonly fields: Map<string, Json>;

  constructor(
    object: JsonObject,
    /** The key that holds the block, or the resource's type if the block is a whole resource. */
    readonly place: string,
  ) {
    this.fields = new Map(Object.entries(object).map(([key, value]) => [plain(key), value]));
  }

  get(name: string): Json | undefined {
    return this.fields.get(name);
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.fields.has(name));
  }

  texts(...names: string[]): string[] {
    return names.flatMap((name) => textsOf(this.fields.get(name)));
  }

  text(...names: string[]): string {
    return this.texts(...names)[0] ?? '';
  }
}

/** Every object in `value`, at any depth, except below the keys that `isJudged` rejects. */
export function blocksIn(value: Json | undefined, place: string, isJudged: (key: string) => boolean): Block[] {
  if (Array.isArray(value)) return value.flatMap((item) => blocksIn(item, place, isJudged));
  if (!isObject(value)) return [];
  const object = withoutProperties(value);
  const inner = Object.entries(object).flatMap(([key, item]) =>
    typeof item === 'object' && isJudged(key) ? blocksIn(item, key, isJudged) : [],
  );
  return [new Block(object, place), ...inner];
}

/** What each list has left once equal items are paired off. A second copy of an item is left too. */
export function unpaired<T>(from: T[], to: T[], keyOf: (item: T) => string): { gone: T[]; added: T[] } {
  const left = new Map<string, T[]>();
  for (const item of from) {
    const key = keyOf(item);
    left.set(key, [...(left.get(key) ?? []), item]);
  }
  const added = to.filter((item) => left.get(keyOf(item))?.pop() === undefined);
  return { gone: [...left.values()].flat(), added };
}
