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
  if (Array.isArray(value)) return value.some((item) => isTooDeep(item, room - 1));
  for (const key in value) if (isTooDeep(value[key], room - 1)) return true;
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
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, keys));
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...keys, key]));
  return [{ keys, value }];
}
