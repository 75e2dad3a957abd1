import { field, isObject, type Json, type JsonObject } from '../json.js';
import { flatMap, groupBy, oncePerName } from '../lists.js';

/** A provider and its cloud's API mostly use the same name in different spellings. This gives the form that they share. */
export const plain = oncePerName((name) => name.replace(/[_-]/g, '').toLowerCase());

/** Some APIs keep an object's settings one level down, under `properties`. */
export function withoutProperties(object: JsonObject): JsonObject {
  if (!isObject(object.properties)) return object;
  const { properties, ...rest } = object;
  return { ...rest, ...properties };
}

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return (a ?? null) === (b ?? null);
  if (Array.isArray(a) || Array.isArray(b))
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isSame(a[key], field(b, key)));
}

/** Every scalar in a value as text, except the empty ones. */
export function textsOf(value: Json | undefined): string[] {
  if (value === undefined || value === null || value === '') return [];
  return typeof value === 'object'
    ? flatMap(Array.isArray(value) ? value : Object.values(value), textsOf)
    : [String(value)];
}

/** An object whose fields are looked up by their `plain` names. */
export class Block {
  private readonly fields = new Map<string, Json | undefined>();

  constructor(
    object: JsonObject,
    /** The key that holds the block, or the resource's type if the block is a whole resource. */
    readonly place: string,
  ) {
    for (const key in object) this.fields.set(plain(key), object[key]);
  }

  get(name: string): Json | undefined {
    return this.fields.get(name);
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.fields.has(name));
  }

  texts(...names: string[]): string[] {
    return flatMap(names, (name) => textsOf(this.fields.get(name)));
  }

  text(...names: string[]): string {
    return this.has(...names) ? (this.texts(...names)[0] ?? '') : '';
  }
}

/** Every object in `value`, at any depth, except below the keys that `isJudged` rejects. */
export function blocksIn(value: Json | undefined, place: string, isJudged: (key: string) => boolean): Block[] {
  if (Array.isArray(value)) return flatMap(value, (item) => blocksIn(item, place, isJudged));
  if (!isObject(value)) return [];
  const object = withoutProperties(value);
  const inner = flatMap(Object.keys(object), (key) =>
    typeof object[key] === 'object' && isJudged(key) ? blocksIn(object[key], key, isJudged) : [],
  );
  return [new Block(object, place), ...inner];
}

/** What each list has left once equal items are paired off. A second copy of an item is left too. */
export function unpaired<T>(from: T[], to: T[], keyOf: (item: T) => string): { gone: T[]; added: T[] } {
  if (from.length === 0) return { gone: [], added: [...to] };
  const left = groupBy(from, keyOf);
  const added = to.filter((item) => left.get(keyOf(item))?.pop() === undefined);
  return { gone: flatMap([...left.values()], (items) => items), added };
}
