import { field, isObject, type Json, type JsonObject } from '../../../../../domain/json.js';
import { isEmpty } from '../../../../../domain/plan/meaning.js';
import { framedIn, Opaque, type Value } from '../../code/model/value.js';
import { listOf } from './matching.js';

type Assignment = [path: string[], value: Json];

/** Which part of a loop's item each part of `made` is copied from, and what it has to be to give `live`. */
function assignmentsOf(made: Value, live: Json | undefined): Assignment[] {
  const { data } = made;
  const [framed] = framedIn(made, live).filter(([part]) => part.data instanceof Opaque);
  if (framed) return assignmentsOf(...framed);
  if (data instanceof Opaque) return data.probe && live !== undefined ? [[data.probe, live]] : [];
  if (Array.isArray(data)) return data.flatMap((item, index) => assignmentsOf(item, listOf(live)[index]));
  return data instanceof Map ? [...data].flatMap(([key, item]) => assignmentsOf(item, field(live, key))) : [];
}

function withAssignment(json: Json | undefined, [[key, ...rest], value]: Assignment): Json {
  if (key === undefined) return value;
  return { ...(isObject(json) ? json : {}), [key]: withAssignment(field(json, key), [rest, value]) };
}

/** Makes up a key for a new item of a map whose keys the loop does not use. */
function keyFor(live: Json): string {
  const names = [['name'], ['description'], ['protocol', 'from_port'], ['id']].map((keys) =>
    keys.map((key) => field(live, key)),
  );
  const name = names.find((parts) => !parts.some(isEmpty)) ?? ['added'];
  return (
    JSON.stringify(name)
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('_') ?? 'added'
  );
}

/** The items that a loop might turn into `live`: without what is empty, then with it, for a type that requires it. */
export function itemsFor(
  shape: { key?: Value; value: Value },
  key: string | undefined,
  live: Json,
): { key: string; item: Json }[] {
  const all = [...(shape.key ? assignmentsOf(shape.key, key) : []), ...assignmentsOf(shape.value, live)];
  return [all.filter(([, value]) => !isEmpty(value) && value !== false), all].flatMap((assignments) => {
    const found = assignments.reduce(withAssignment, {}) as JsonObject;
    const item = found.value ?? found.key;
    return item === undefined ? [] : [{ key: typeof found.key === 'string' ? found.key : keyFor(live), item }];
  });
}
