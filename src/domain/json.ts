import { flatMap } from './lists.js';

export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads an own key only: users name tags `constructor` and `__proto__` too. */
export function field(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function keysOf(...values: (Json | undefined)[]): string[] {
  const keys = new Set<string>();
  for (const value of values) if (isObject(value)) for (const key of Object.keys(value)) keys.add(key);
  return [...keys].sort();
}

/** Those of `keysOf(a, b)` that pass a test. Where few do, this spares the sorting of the rest. */
export function keysWhere(a: Json | undefined, b: Json | undefined, test: (key: string) => boolean): string[] {
  const first = isObject(a) ? a : {};
  const keys = Object.keys(first).filter(test);
  if (isObject(b)) for (const key in b) if (!Object.hasOwn(first, key) && test(key)) keys.push(key);
  return keys.sort();
}

export function mapFields(object: JsonObject, map: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

/**
 * The deepest real schemas, for web firewall rules, need about forty levels. Far beyond this limit, recursion would
 * overflow the stack.
 */
export const DEEPEST_NESTING = 200;

export function isTooDeep(value: Json | undefined, room = DEEPEST_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === 'object' && isTooDeep(item, room - 1)) return true;
  } else {
    for (const key in value) {
      const item = value[key];
      if (typeof item === 'object' && isTooDeep(item, room - 1)) return true;
    }
  }
  return false;
}

/**
 * The object or array that a string holds as JSON, such as a policy. A document that is nested too deeply stays text.
 */
export function embeddedJson(value: Json | undefined): JsonObject | Json[] | undefined {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return undefined;
  try {
    const document = JSON.parse(value) as JsonObject | Json[];
    return value.length > DEEPEST_NESTING && isTooDeep(document) ? undefined : document;
  } catch {
    return undefined;
  }
}

export interface Leaf {
  /** Object keys only; positions in arrays are left out. */
  keys: string[];
  value: string | number | boolean;
}

export function leavesOf(value: Json | undefined, keys: string[] = []): Leaf[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return flatMap(value, (item) => leavesOf(item, keys));
  if (isObject(value)) return flatMap(Object.keys(value), (key) => leavesOf(value[key], [...keys, key]));
  return [{ keys, value }];
}
