import { constantOf, literalOf, type Block, type Expression } from '../../../../../infra/hcl/syntax.js';
import { attributesAt } from '../items.js';
import type { Location } from '../references.js';
import type { Deployment } from './deployments.js';
import { assigned, evaluate, type Scope } from './evaluate.js';
import { asSet, called } from './functions.js';
import { variableFileBody, variableHolder, type Code, type CodeFile } from './repository-code.js';
import {
  fromJson,
  isAbsent,
  isListable,
  MISSING,
  opaque,
  originsOf,
  toJson,
  withOrigins,
  type Origin,
  type Value,
} from './value.js';

export interface Variable {
  name: string;
  block: Block;
  /** Its default. Opaque if it has none. */
  fallback: Value;
}

/**
 * In the engine's order: the last file that sets it, else `TF_VAR_NAME`, else a wrapper's input, else its default.
 * `given` is where a variable file would set it.
 */
export function rootVariable(
  { name, block, fallback }: Variable,
  given: Location,
  { varFiles, env, inputs, inputHolder }: Deployment,
  code: Code,
  scope: Scope,
): Value {
  const files = varFiles.flatMap((path) => code.at(path) ?? []).filter(variableFileBody);
  const valueIn = (file: CodeFile): Expression | undefined => {
    const body = variableFileBody(file);
    return body && attributesAt(body, given.path).at(-1)?.value;
  };
  const inEnvironment = env[`TF_VAR_${name}`];
  const written = files.map(valueIn).findLast(Boolean);
  if (!written && inEnvironment !== undefined) {
    const why = `It is set by TF_VAR_${name} in the environment's configuration, not in the repository.`;
    const value = /^\s*[[{]/.test(inEnvironment) ? opaque(inEnvironment) : fromJson(inEnvironment);
    return { ...value, computed: { at: block, why } };
  }
  const values = written || !inputs ? MISSING : inputs(code);
  const wrapper = written ? undefined : inputHolder?.(code);
  const input = values.data instanceof Map ? values.data.get(name) : undefined;
  const value = written ? evaluate(written, scope) : (input ?? fallback);
  const current = toJson(value);
  if (current === undefined) return value;
  // Where others share the default or an earlier file, a later file can set it for this environment alone.
  const later = files.slice(files.findLastIndex(valueIn) + 1).flatMap((file) => variableHolder(file) ?? []);
  const isOwnInput = wrapper?.entries.some(({ key }) => constantOf(key) === name);
  const holders = [...(wrapper && !isOwnInput ? [wrapper] : []), ...later.toReversed()];
  return withOrigins(value, ...holders.map((holder): Origin => ({ kind: 'unset', block: holder, name, current })));
}

/** Every caller of a module shares its defaults, so the value's origins lead to the call and never to the default. */
export function moduleVariable(
  { name, block, fallback }: Variable,
  argument: Expression | undefined,
  call: { block: Block; scope: Scope },
): Value {
  const given = argument && assigned(argument, call.scope);
  if (given && (given.data !== null || literalOf(block, 'nullable') !== false)) return given;
  const current = toJson(fallback);
  if (current === undefined) return opaque(`var.${name}`);
  return { ...fromJson(current), origins: given?.origins ?? [{ kind: 'unset', block: call.block, name, current }] };
}

function asObject(value: Value, given: Map<string, Value>, fields: Expression<'object'>, scope: Scope): Value {
  const data = new Map<string, Value>();
  for (const { key, value: type } of fields.entries) {
    const name = key.kind === 'literal' ? String(key.value) : '';
    const isOptional = type.kind === 'call' && type.name === 'optional';
    const [inner, fallback] = isOptional ? type.items : [type];
    const own = given.get(name);
    if (!own && !isOptional && !originsOf(value, 'drafted').length) return MISSING;
    if (!own && !isOptional) {
      data.set(name, withType(MISSING, inner, scope));
      continue;
    }
    // The type's default is every caller's, so the origins lead to this caller's value alone.
    const filled = {
      ...fromJson((fallback && toJson(evaluate(fallback, scope))) ?? null),
      origins: own?.origins ?? [],
    };
    data.set(name, withType(own && !isAbsent(own) ? own : filled, inner, scope));
  }
  return { ...value, data };
}

/** A value as a variable's type leaves it: optional fields filled in, undeclared ones dropped, sets sorted. */
export function withType(value: Value, type: Expression | undefined, scope: Scope): Value {
  const typed = inType(value, type, scope);
  if (type?.kind !== 'call') return typed;
  const earlier = value.convert ?? ((other: Value): Value => other);
  return { ...typed, convert: (other) => withType(earlier(other), type, scope) };
}

function inType(value: Value, type: Expression | undefined, scope: Scope): Value {
  const { data } = value;
  if (isAbsent(value)) return value;
  if (type?.kind === 'name')
    return ['string', 'number', 'bool'].includes(type.name) ? called(`to${type.name}`, [value]) : value;
  if (type?.kind !== 'call' || type.name === 'tuple' || !isListable(value)) return value;
  const [inner] = type.items;
  if (data instanceof Map) {
    if (inner?.kind === 'object') return asObject(value, data, inner, scope);
    return { ...value, data: new Map([...data].map(([key, item]) => [key, withType(item, inner, scope)])) };
  }
  const list = { ...value, isSet: false, data: (data as Value[]).map((item) => withType(item, inner, scope)) };
  return type.name === 'set' ? (asSet(list) ?? list) : list;
}
