import { textOf } from '../estate/tracked.js';
import type { Json } from '../json.js';
import type { KeyedHash } from '../plan/findings.js';

/** What tells an object from every other of its type, by attribute. Raw, unless it has been through `hashIds`. */
export type ObjectIds = Record<string, string>;

/** The cloud makes these up at each creation, also where `id` is a name that a replacement keeps. */
const GENERATED = [
  'unique_id',
  'virtual_machine_id',
  'resource_guid',
  'guid',
  'cluster_resource_id',
  'dbi_resource_id',
];

/** Strongest first. A key vault's secret gets a new `id` with each value, and some resources have no `id`. */
const ID_ATTRIBUTES = [...GENERATED, 'versionless_id', 'id', 'arn', 'name'];

/** The `id` of these is unique only together with one more argument: a file's is the hash of its content. */
const SCOPES: [RegExp, string][] = [
  [/^local_/, 'filename'],
  [/^aws_s3_(?:bucket_)?object$/, 'bucket'],
  [/^aws_lambda_permission$/, 'function_name'],
];

const GENERATED_ID = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[a-z]+(?:-[a-z]+)?-[\da-f]{8}(?:[\da-f]{9})?)$/;
const HASH_LENGTH = 16;

export function idsOf(type: string, values: Json | undefined): ObjectIds {
  // The AWS provider changed a database's `id` from its name to this in version 5.
  const textAt = (name: string): string =>
    textOf(values, type === 'aws_db_instance' && name === 'dbi_resource_id' ? 'resource_id' : name);
  const names = ID_ATTRIBUTES.filter(textAt);
  const needed = names.includes('id') ? names.slice(0, names.indexOf('id') + 1) : names;
  // ARM gives one id in several letter cases.
  const spelled = (text: string): string => (/^\/subscriptions\//i.test(text) ? text.toLowerCase() : text);
  const scope = SCOPES.flatMap(([types, name]) => (types.test(type) ? `${textOf(values, name)} ` : [])).join('');
  return Object.fromEntries(needed.map((name) => [name, scope + spelled(textAt(name))]));
}

export function hashIds(ids: ObjectIds, keyedHash: KeyedHash): ObjectIds {
  return Object.fromEntries(Object.entries(ids).map(([name, text]) => [name, keyedHash(text).slice(0, HASH_LENGTH)]));
}

/** By the strongest id that both have. Two objects with no id in common cannot be told apart. */
export function isSameObject(ids: ObjectIds, other: ObjectIds): boolean {
  const shared = ID_ATTRIBUTES.find((name) => name in ids && name in other);
  return shared === undefined || ids[shared] === other[shared];
}

/** What to look an object up by, at whatever address. */
export function lookupId(ids: ObjectIds): string {
  return ids.versionless_id ?? ids.id ?? ids.arn ?? ids.name ?? '';
}

/** Whether a replacement is sure to change its ids. */
export function hasGeneratedId(type: string, values: Json | undefined): boolean {
  const ids = idsOf(type, values);
  const isName = ['name', 'bucket', 'identifier'].some((name) => textOf(values, name) === ids.id);
  return GENERATED.some((name) => name in ids) || (GENERATED_ID.test(ids.id ?? '') && !isName);
}

/** Nothing stands behind these, or their provider's destroy leaves it alone. So `state rm` does all that a destroy does. */
const ONLY_IN_STATE =
  /^(?:terraform_data|null_resource|(?:random|time|tls)_\w+|aws_s3_bucket_acl|aws_default_(?:network_acl|route_table|security_group))$/;

export function isDestroyedByLeavingState(type: string): boolean {
  return ONLY_IN_STATE.test(type);
}
