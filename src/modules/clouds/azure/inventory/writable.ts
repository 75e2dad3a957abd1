import { isObject, mapFields, type Json } from '../../../../domain/json.js';

/** Azure computes these properties for every type. */
const READ_ONLY = ['etag', 'provisioningState', 'resourceGuid', 'defaultSecurityRules'];

/** A resource's properties without those that no request can set. `others` are read-only in its own type. */
export function writable(value: Json, others: string[] = []): Json {
  if (Array.isArray(value)) return value.map((item) => writable(item, others));
  if (!isObject(value)) return value;
  // A child inside its parent has an id and a type, which follow from its name.
  const derived = 'name' in value && 'properties' in value ? ['id', 'type'] : [];
  const leftOut = [...READ_ONLY, ...others, ...derived];
  const kept = Object.entries(value).filter(([key, item]) => !leftOut.includes(key) && item !== null);
  return mapFields(Object.fromEntries(kept), (item) => writable(item, others));
}
