// A registry's module is in no file of the repository. Its template is read from the compiler's output, into the same
// nodes as Bicep's, so that a value can be followed through it and back to the call.
import { isDeepStrictEqual } from 'node:util';
import peggy from 'peggy';
import { textOf } from '../../../../domain/estate/tracked.js';
import { field, isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import { isExpression } from '../../../clouds/azure/what-if.js';
import { MODULE } from './deployment.js';
import { besideFile, isInRegistry, type Sources } from './files.js';
import { nodesIn, NOWHERE, statementsOf, stringOf, type Node, type Scalar, type Statement } from './parse.js';

const GRAMMAR = String.raw`
Whole = '[' @Expression ']'
Expression = _ head:Primary keys:(_ @('.' name:Name { return options.literal(name); } / '[' @Expression ']'))* _
  { return keys.reduce(options.access, head); }
Primary
  = "'" text:$([^']+ / "''")* "'" { return options.literal(text.replaceAll("''", "'")); }
  / '-'? [0-9]+ { return options.literal(Number(text())); }
  / name:$Name|1.., '.'| _ '(' args:Expression|.., ','| _ ')' { return options.call(name, args); }
Name = $[A-Za-z0-9_$]+
_ = [ \t\r\n]*
`;

let parser: peggy.Parser | undefined;

const literal = (value: Scalar): Node => ({ ...NOWHERE, kind: 'literal', value });
const named = (name: string): Node => ({ ...NOWHERE, kind: 'name', name: name.toLowerCase() });
const access = (holder: Node, key: Node): Node => ({ ...NOWHERE, kind: 'access', holder, key });
const plainCall = (name: string, args: Node[]): Node => ({ ...NOWHERE, kind: 'call', name, args });

function objectOf(entries: [Node, Node][]): Node {
  return {
    ...NOWHERE,
    kind: 'object',
    items: entries.map(([key, value]) => ({ ...NOWHERE, kind: 'property', key, value })),
  };
}

/** Turns the functions that stand for Bicep's syntax back into it. */
function call(name: string, args: Node[]): Node {
  const [first = literal(null), ...rest] = args;
  const text = stringOf(first);
  switch (name.toLowerCase()) {
    case 'parameters':
      return { ...NOWHERE, kind: 'name', name: text ?? '' };
    case 'variables':
    case 'lambdavariables':
      return named(`${name} ${text ?? ''}`);
    case 'copyindex':
      return named(`copy ${text ?? ''}`);
    case 'tryget':
      return rest.reduce(access, first);
    case 'createarray':
      return { ...NOWHERE, kind: 'array', items: args };
    case 'createobject':
      return objectOf(args.flatMap((key, index): [Node, Node][] => (index % 2 ? [] : [[key, args[index + 1] ?? key]])));
    case 'lambda': {
      const names = args.slice(0, -1).map((arg) => `lambdavariables ${stringOf(arg) ?? ''}`.toLowerCase());
      return { ...NOWHERE, kind: 'lambda', names, body: args.at(-1) ?? first };
    }
    case 'format': {
      const parts = (text ?? '')
        .split(/\{(\d+)\}/)
        .map((part, index) => (index % 2 ? rest[Number(part)] : literal(part)));
      const isPlain = text !== undefined && !/[{}]/.test(text.replace(/\{\d+\}/g, ''));
      return isPlain
        ? plainCall(
            'format',
            parts.flatMap((part) => part ?? []),
          )
        : plainCall('formatted', args);
    }
    default:
      return plainCall(name, args);
  }
}

/** The compiler writes a loop's item as `list[copyIndex()]`. It is named again, so that an item can be added or removed. */
function loopOf(copy: Json | undefined, name: string, body: Node): Node {
  const position = `copy ${name}`.toLowerCase();
  const count = nodeOf(field(copy, 'count'));
  const [list] = count.kind === 'call' && count.name === 'length' ? count.args : [];
  if (!list) return { ...NOWHERE, kind: 'for', names: [position], list: plainCall('range', [literal(0), count]), body };
  const read = access(list, named(position));
  const item = `item ${name}`.toLowerCase();
  for (const node of nodesIn(body))
    if (node.kind === 'access' && isDeepStrictEqual(node, read)) Object.assign(node, named(item));
  return { ...NOWHERE, kind: 'for', names: [item, position], list, body };
}

function entriesOf({ copy, ...rest }: JsonObject): [string, Node][] {
  const loops = (Array.isArray(copy) ? copy : []).map((loop): [string, Node] => {
    const name = textOf(loop, 'name');
    return [name, loopOf(loop, name, nodeOf(field(loop, 'input')))];
  });
  return [...Object.entries(rest).map(([key, value]): [string, Node] => [key, nodeOf(value)]), ...loops];
}

function nodeOf(json: Json = null): Node {
  if (Array.isArray(json)) return { ...NOWHERE, kind: 'array', items: json.map((item) => nodeOf(item)) };
  if (isObject(json)) return objectOf(entriesOf(json).map(([key, value]) => [nodeOf(key), value]));
  if (typeof json !== 'string') return literal(json);
  const text: string = json;
  if (!isExpression(json)) return literal(text.replace(/^\[(?=\[[^]*\]$)/, ''));
  parser ??= peggy.generate(GRAMMAR);
  try {
    return parser.parse(text, { literal, access, call }) as Node;
  } catch (error) {
    if (error instanceof parser.SyntaxError) return plainCall('unreadable', [literal(text)]);
    throw error;
  }
}

const objectAt = (holder: Json | undefined, key: string): JsonObject => {
  const value = field(holder, key);
  return isObject(value) ? value : {};
};

const resourcesIn = (template: Json | undefined): JsonObject[] =>
  Object.values<Json>((field(template, 'resources') ?? []) as Json[]).filter(isObject);

const templateOf = (deployment: Json | undefined): Json | undefined =>
  field(field(deployment, 'properties'), 'template');

function statement(keyword: string, name: string, fields: Partial<Statement>): Statement {
  return { ...NOWHERE, kind: 'statement', keyword, name, decorators: [], head: 0, ...fields };
}

const DIRECTIVES = [
  'type',
  'apiVersion',
  'condition',
  'copy',
  'dependsOn',
  'existing',
  'resourceGroup',
  'subscriptionId',
  'metadata',
];

function bodyOf(resource: JsonObject, isModule: boolean): Node {
  const own = Object.fromEntries(Object.entries(resource).filter(([key]) => !DIRECTIVES.includes(key)));
  const given = Object.entries(objectAt(resource.properties, 'parameters'));
  const params = objectOf(given.map(([name, entry]) => [literal(name), access(nodeOf(entry), literal('value'))]));
  const entries: [string, Node][] = isModule
    ? [
        ['name', nodeOf(resource.name)],
        ['params', params],
      ]
    : entriesOf(own);
  if (resource.resourceGroup) entries.push(['scope', plainCall('resourceGroup', [nodeOf(resource.resourceGroup)])]);
  const object = objectOf(entries.map(([key, value]) => [literal(key), value]));
  const body: Node =
    resource.condition === undefined
      ? object
      : { ...NOWHERE, kind: 'if', condition: nodeOf(resource.condition), body: object };
  return resource.copy ? loopOf(resource.copy, '', body) : body;
}

function addTemplate(sources: Sources, path: string, template: Json | undefined): void {
  const parameters = Object.entries(objectAt(template, 'parameters')).map(([name, declared]) => {
    const fallback = field(declared, 'defaultValue');
    const decorators = /^secure/i.test(textOf(declared, 'type')) ? [plainCall('secure', [])] : [];
    return statement('param', name, { decorators, value: fallback === undefined ? undefined : nodeOf(fallback) });
  });
  const variables = entriesOf(objectAt(template, 'variables')).map(([name, value]) =>
    statement('var', `variables ${name}`.toLowerCase(), { value }),
  );
  const resources = resourcesIn(template).map((resource, index) => {
    const type = textOf(resource, 'type');
    const isModule = type.toLowerCase() === MODULE;
    if (isModule) addTemplate(sources, `${path}#${index}`, templateOf(resource));
    const value = bodyOf(resource, isModule);
    return isModule
      ? statement('module', `#${index}`, { path: `${path}#${index}`, value })
      : statement('resource', `#${index}`, { path: type, value, isExisting: resource.existing === true });
  });
  sources.set(path, { path: undefined, text: '', statements: [...parameters, ...variables, ...resources] });
}

export const callsRegistry = (sources: Sources): boolean =>
  [...sources.values()].some((source) => statementsOf(source, 'module').some(({ path = '' }) => isInRegistry(path)));

/** Adds the registry modules that `file` reaches. The compiler writes a file's modules last, and in their order. */
export function withRegistryModules(sources: Sources, file: string, compiled: Json | undefined): Sources {
  const all = new Map(sources);
  const seen = new Set<string>();
  const visit = (path: string, template: Json | undefined): void => {
    const source = sources.get(path);
    if (!source || seen.has(path)) return;
    seen.add(path);
    const modules = statementsOf(source, 'module');
    const deployments = resourcesIn(template).slice(-modules.length);
    for (const [index, { path: called = '' }] of modules.entries()) {
      const inner = templateOf(deployments[index]);
      if (!isInRegistry(called)) visit(besideFile(path, called), inner);
      else if (inner && !all.has(called)) addTemplate(all, called, inner);
    }
  };
  visit(file, compiled);
  return all;
}
