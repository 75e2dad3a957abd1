import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { field, isObject, keysOf, leavesOf, type Json } from '../../../../domain/json.js';

/** One API call that CloudTrail logged. */
export interface Call {
  operation: string;
  request: Json;
  response?: Json;
}

/** One thing that the log has to explain about an attribute, and how to judge a call against it. */
export interface CallClaim {
  attribute: string;
  resent: boolean;
  judge(call: Call): Judgement;
}

/** `instance_type`, `instanceType` and `InstanceType` are one name. */
export function plainName(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, '');
}

/** A field of an object, in whatever case the service spells it. */
export function parameter(object: Json | undefined, ...names: string[]): Json | undefined {
  const wanted = names.map(plainName);
  const key = keysOf(object).find((candidate) => wanted.includes(plainName(candidate)));
  return key === undefined ? undefined : field(object, key);
}

export function objectsIn(value: Json | undefined): Json[] {
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  return isObject(value) ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
}

/** The texts at a dotted path, through any lists on the way. */
export function textsAt(request: Json, path: string): string[] {
  const leaves = leavesOf(request).filter(({ keys }) => plainName(keys.join('.')) === plainName(path));
  return leaves.map(({ value }) => String(value));
}

/** Every `{ key, value }` pair, as tags and attribute lists are sent. */
export function pairsIn(request: Json): [string, Json | undefined][] {
  return objectsIn(request).flatMap((object) => {
    const key = parameter(object, 'key', 'tagKey', 'attributeName');
    return typeof key === 'string' ? [[key, parameter(object, 'value', 'tagValue', 'attributeValue')]] : [];
  });
}

/** What a request gives for a parameter, at any depth or in a pair. EC2 wraps a value as `{ value }`. */
export function valuesFor(request: Json, name: string): Json[] {
  const paired = pairsIn(request).flatMap(([key, value]) =>
    plainName(key) === plainName(name) ? [value ?? null] : [],
  );
  if (paired.length) return paired;
  const [first = '', ...rest] = name.split('.');
  const holders = objectsIn(request).filter((object) => first !== 'value' || [request].flat().includes(object));
  const found = holders.map((object) =>
    [first, ...rest].reduce<Json | undefined>((inner, key) => parameter(inner, key), object),
  );
  return found
    .filter((value) => value !== undefined)
    .map((value) => (keysOf(value).length === 1 ? (parameter(value, 'value') ?? value) : value));
}

/** What lies at a dotted path, through any lists on the way. */
export function partsAt(value: Json, path: string): Json[] {
  return path
    .split('.')
    .reduce<Json[]>((parts, key) => parts.flatMap((part) => parameter(part, key) ?? []), [value].flat());
}
