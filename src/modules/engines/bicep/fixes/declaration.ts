import { field, isObject, keysOf, type Json, type JsonObject } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { writable } from '../../../clouds/azure/members/values.js';
import { nameOf, typeOf } from '../../../clouds/azure/resource-id.js';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', "'": "\\'", '\\': '\\\\', $: '\\$' };
/** What would end a string or start an expression in it, and what an editor or a terminal would not show. */
const SPECIAL = /['\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|\$(?=\{)/gu;

const escaped = (char: string): string => ESCAPES[char] ?? `\\u{${char.codePointAt(0)?.toString(16) ?? ''}}`;

export const keyText = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : bicepLiteral(name));

/** A JSON value as a Bicep literal, on one line. */
export function bicepLiteral(value: Json): string {
  if (typeof value === 'string') return `'${value.replace(SPECIAL, escaped)}'`;
  // Bicep has only whole numbers.
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return `json('${value}')`;
  if (Array.isArray(value)) return `[${value.map(bicepLiteral).join(', ')}]`;
  if (!isObject(value)) return String(value);
  const fields = Object.entries(value).map(([name, item]) => `${keyText(name)}: ${bicepLiteral(item)}`);
  return fields.length ? `{ ${fields.join(', ')} }` : '{}';
}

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
export function writableSettings(live: Json): JsonObject {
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
export function renderDeclaration(resource: Versioned, settings: JsonObject, scope?: Versioned): string {
  const name = ({ id }: Versioned): string => `name: ${bicepLiteral(fullNameOf(id))}`;
  const fields = [
    name(resource),
    ...(scope ? [`scope: ${symbolOf(scope.id)}`] : []),
    ...Object.entries(settings).map(([key, value]) => `${key}: ${bicepLiteral(value)}`),
  ];
  const existing = scope ? [`${heading(scope)} existing = { ${name(scope)} }`] : [];
  return [...existing, `${heading(resource)} = { ${fields.join(', ')} }`].join('\n');
}
