import { join } from 'node:path';
import { CheckFailure } from '../../../../domain/errors.js';
import { field, isObject, keysOf, leavesOf, mapFields, type Json, type JsonObject } from '../../../../domain/json.js';
import { secretsIn } from '../../../../domain/secrets/collect.js';
import { syntaxErrorIn } from '../../../../infra/files/json-syntax.js';
import { decode, MEBIBYTE, readUserFile } from '../../../../infra/files/read.js';
import { isExpression } from '../../../clouds/azure/what-if.js';
import { readDeclarations, secureValues } from '../parameter-types.js';
import type { Compiled } from './compiler.js';
import { asConfigurationFailure } from './root.js';

/** ARM's own limit. */
const LARGEST_FILE = 4 * MEBIBYTE;
const STRING = /"(?:[^"\\]|\\.)*"/.source;

/** ARM accepts comments and trailing commas in a parameter file. */
function parseLoosely(text: string): Json {
  const without = (source: string, pattern: RegExp): string =>
    source.replace(new RegExp(`(${STRING})|${pattern.source}`, 'g'), '$1');
  return JSON.parse(without(without(text, /\/\/.*|\/\*[^]*?\*\//), /,(?=\s*[\]}])/)) as Json;
}

/** No message quotes the file, which may hold secrets. */
export async function readParameterFile(checkout: string, file: string): Promise<JsonObject> {
  const text = decode(await readUserFile(join(checkout, file), LARGEST_FILE).catch(asConfigurationFailure));
  let document: Json;
  try {
    document = parseLoosely(text);
  } catch {
    throw new CheckFailure(
      'configuration',
      `${file} is not valid JSON: ${syntaxErrorIn(text, { isLoose: true }).message}.`,
    );
  }
  const parameters = field(document, 'parameters') ?? document;
  const isEntry = (entry: Json | undefined): boolean =>
    ['value', 'reference'].some((key) => field(entry, key) !== undefined);
  const stray = keysOf(parameters).find((name) => !isEntry(field(parameters, name)));
  if (isObject(parameters) && stray === undefined) return parameters;
  const shape = `${file} must be like {"parameters": {"NAME": {"value": …}}}`;
  throw new CheckFailure('configuration', stray ? `${shape}; ${stray} has no value or reference.` : `${shape}.`);
}

/** Sets parameters to these values. ARM ignores the case of a parameter's name. */
export function withValues(parameters: JsonObject, values: JsonObject): JsonObject {
  const replaced = Object.keys(values).map((name) => name.toLowerCase());
  const kept = Object.entries(parameters).filter(([name]) => !replaced.includes(name.toLowerCase()));
  return { ...Object.fromEntries(kept), ...mapFields(values, (value) => ({ value })) };
}

/** What is given to a secure parameter, or is its default, in the template and in each of its modules. */
export function findSecureInputs({ template, parameters }: Compiled): string[] {
  const declared = isObject(template.parameters) ? template.parameters : {};
  const given = new Map(Object.entries(parameters).map(([name, entry]) => [name.toLowerCase(), field(entry, 'value')]));
  const values = [
    mapFields(declared, (_, name) => given.get(name.toLowerCase()) ?? null),
    mapFields(declared, (declaration) => field(declaration, 'defaultValue') ?? null),
  ].flatMap((side) => secureValues(side, readDeclarations(template)));
  const modules = Object.values(template.resources ?? {}).flatMap((resource: Json): Compiled[] => {
    const [inner, passed] = ['template', 'parameters'].map((key) => field(field(resource, 'properties'), key));
    return isObject(inner) ? [{ template: inner, parameters: isObject(passed) ? passed : {} }] : [];
  });
  const literals = leavesOf(values).flatMap(({ value }) => (isExpression(value) ? [] : [value]));
  return [...secretsIn(literals), ...modules.flatMap(findSecureInputs)];
}
