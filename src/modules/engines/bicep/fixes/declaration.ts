import { field, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { nameOf, typeOf } from '../../../clouds/azure/resource-id.js';
import { writable } from '../../../clouds/azure/inventory/writable.js';
import { bicepLiteral } from './literal.js';

export interface Versioned {
  id: string;
  apiVersion: string;
}

/** The top-level fields that a template sets, besides `name`, `identity` and `properties`. */
const SETTINGS = ['location', 'kind', 'sku', 'plan', 'zones', 'tags'];

/** A child's name starts with those of its parents. */
function fullNameOf(id: string): string {
  const segments = id.split('/').slice(-2 * (typeOf(id).split('/').length - 1));
  return segments.filter((_, index) => index % 2 === 1).join('/');
}

/** A symbolic name for a resource, such as `firewallRules_allow_all`. */
function symbolOf(id: string): string {
  const words = `${typeOf(id).split('/').at(-1) ?? ''} ${nameOf(id)}`.match(/[A-Za-z\d]+/g) ?? [];
  return words.join('_');
}

/** Azure assigns an identity's own ids, so a template leaves them out. */
function identityOf(identity: Json | undefined): JsonObject {
  const assigned = keysOf(field(identity, 'userAssignedIdentities')).map((id) => [id, {}] as const);
  const type = field(identity, 'type');
  return type ? { type, ...(assigned.length > 0 && { userAssignedIdentities: Object.fromEntries(assigned) }) } : {};
}

/** What a template would give a live resource. */
export function settingsOf(live: Json): JsonObject {
  const settings: [string, Json][] = [
    ...SETTINGS.map((name): [string, Json] => [name, field(live, name) ?? null]),
    ['identity', identityOf(field(live, 'identity'))],
    ['properties', writable(field(live, 'properties') ?? null)],
  ];
  return Object.fromEntries(settings.filter(([, value]) => !isEmpty(value)));
}

function heading({ id, apiVersion }: Versioned): string {
  return `resource ${symbolOf(id)} ${bicepLiteral(`${typeOf(id)}@${apiVersion}`)}`;
}

/**
 * A declaration that uses no symbol of the template, so that it can go into any file for its resource group. `scope` is
 * the resource that an extension resource, such as a lock, is set on.
 */
export function declarationOf(resource: Versioned, settings: JsonObject, scope?: Versioned): string {
  const name = ({ id }: Versioned): string => `name: ${bicepLiteral(fullNameOf(id))}`;
  const fields = [
    name(resource),
    ...(scope ? [`scope: ${symbolOf(scope.id)}`] : []),
    ...Object.entries(settings).map(([key, value]) => `${key}: ${bicepLiteral(value)}`),
  ];
  const existing = scope ? [`${heading(scope)} existing = { ${name(scope)} }`] : [];
  return [...existing, `${heading(resource)} = { ${fields.join(', ')} }`].join('\n');
}
