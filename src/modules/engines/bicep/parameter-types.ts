import { UserError } from '../../../domain/errors.js';
import type { Parameter } from '../../../domain/findings/report.js';
import { embeddedJson, field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../../../domain/json.js';
import { isSecretName } from '../../../domain/secrets/patterns.js';
import { listSome } from '../../../domain/text.js';

/** The `parameters` and `definitions` of a compiled template. */
export interface Declarations extends JsonObject {
  parameters: JsonObject;
  definitions: JsonObject;
}

const MOST_REFERENCES = 20;
const LOOKS_TYPED = /^(?:true|false|null|-?(?:0|[1-9]\d*))$/;

/** Reads a compiled template's declarations. Default values are left out, because they may be secret. */
export function readDeclarations({ parameters, definitions }: JsonObject): Declarations {
  const withoutDefault = (declared: Json): Json =>
    Object.fromEntries(Object.entries(isObject(declared) ? declared : {}).filter(([key]) => key !== 'defaultValue'));
  return {
    parameters: isObject(parameters) ? mapFields(parameters, withoutDefault) : {},
    definitions: isObject(definitions) ? definitions : {},
  };
}

function resolved(type: Json | undefined, declarations: Declarations, depth = 0): JsonObject {
  if (!isObject(type)) return {};
  if (typeof type.$ref !== 'string' || depth > MOST_REFERENCES) return type;
  const target = type.$ref
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<Json | undefined>(field, { ...declarations });
  return { ...resolved(target, declarations, depth + 1), ...type };
}

const kindOf = ({ type }: JsonObject): string => (typeof type === 'string' ? type.toLowerCase() : '');

/** The type of one key of an object, or one member of a list. */
function partOf(type: JsonObject, step: string | number, whole: Json): Json | undefined {
  if (typeof step === 'number') return (Array.isArray(type.prefixItems) && type.prefixItems[step]) || type.items;
  const tag = field(type.discriminator, 'propertyName');
  const variant = typeof tag === 'string' ? field(whole, tag) : undefined;
  const own = typeof variant === 'string' ? field(field(type.discriminator, 'mapping'), variant) : type;
  return field(field(own, 'properties'), step) ?? field(own, 'additionalProperties');
}

/** Converts a value to its declared type. No message quotes the value, which may be a secret. */
function convert(given: Json, declared: Json | undefined, where: string, declarations: Declarations): Json {
  const type = resolved(declared, declarations);
  const kind = kindOf(type).replace('secure', '');
  const refuse = (problem: string): never => {
    throw new UserError(`${where} ${problem}`);
  };
  if (typeof given !== 'string') {
    if (kind && kind !== (Array.isArray(given) ? 'array' : 'object')) refuse(`is declared as ${kind}`);
    const part = (value: Json, step: string | number): Json =>
      convert(value, partOf(type, step, given), `${where}.${step}`, declarations);
    return Array.isArray(given) ? given.map(part) : isObject(given) ? mapFields(given, part) : given;
  }
  const word = given.trim().toLowerCase();
  if (type.nullable === true && word === 'null') return null;
  if (kind === 'bool') return ['true', 'false'].includes(word) ? word === 'true' : refuse('must be true or false');
  if (kind === 'int')
    return /^-?\d+$/.test(word) && Number.isSafeInteger(Number(word)) ? Number(word) : refuse('must be a whole number');
  if (kind === 'array' || kind === 'object') {
    const value = embeddedJson(given);
    return value && Array.isArray(value) === (kind === 'array') ? value : refuse(`must be an ${kind}, or its JSON`);
  }
  if (!kind && LOOKS_TYPED.test(given))
    refuse('has no declared type, so it may or may not be a string. Give the whole parameter as JSON, in quotes');
  return given;
}

/** A parameter's name as the template spells it. ARM ignores the case of these names. */
export function declaredName(typed: string, { parameters }: Declarations): string {
  const names = keysOf(parameters);
  const name = [typed, ...names.filter((name) => name.toLowerCase() === typed.toLowerCase())].find((spelling) =>
    names.includes(spelling),
  );
  if (name) return name;
  throw new UserError(
    `${typed} is not a parameter of the template, which has ${listSome(names, names.length, 12) || 'none'}`,
  );
}

/** What a person typed, as the type that the template declares: `false` is a bool, and `007` may be a string. */
export function typedValue(name: string, given: Json, declarations: Declarations): Json {
  const declared = declarations.parameters[name];
  const value = convert(given, declared, name, declarations);
  const { allowedValues: allowed } = resolved(declared, declarations);
  if (!Array.isArray(allowed) || typeof value === 'object') return value;
  const match = allowed.find((choice) => JSON.stringify(choice).toLowerCase() === JSON.stringify(value).toLowerCase());
  if (match !== undefined) return match;
  const choices = allowed.map((choice) => JSON.stringify(choice));
  throw new UserError(`${name} must be one of ${listSome(choices, choices.length, 12)}`);
}

function secretParts(value: Json, declared: Json | undefined, declarations: Declarations): Json[] {
  const type = resolved(declared, declarations);
  if (kindOf(type).startsWith('secure')) return [value];
  const parts = Array.isArray(value) ? [...value.entries()] : Object.entries(isObject(value) ? value : {});
  return parts.flatMap(([step, part]) =>
    typeof part === 'string' && isSecretName(String(step))
      ? [part]
      : secretParts(part, partOf(type, step, value), declarations),
  );
}

/** The parts of these values that are declared secure, or are named like a secret. */
export function secureValues(values: JsonObject, declarations: Declarations): Json[] {
  return secretParts(values, { properties: declarations.parameters }, declarations);
}

/** An override is kept in the workflow's history and shown in every report, so it cannot hold a secret. */
export function typedOverride({ name: typed, value: given }: Parameter, declarations: Declarations): Parameter {
  const name = declaredName(typed, declarations);
  const value = typedValue(name, given, declarations);
  if (secureValues({ [name]: value }, declarations).length)
    throw new UserError(`${name} holds a secret, and an override is shown in every report`);
  return { name, value };
}
