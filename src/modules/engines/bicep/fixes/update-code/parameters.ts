// Gives a value to a parameter, and adds the parameters that carry a value from the parameter file to where it is used.
import { isObject, type Json } from '../../../../../domain/json.js';
import { isEmpty } from '../../../../../domain/plan/meaning.js';
import { capital } from '../../../../../domain/text.js';
import { parametersIn } from '../../source/deployment.js';
import { bodyOf, propertyOf, statementsOf, textAt, type Source } from '../../source/parse.js';
import { isKnown, jsonOf, namesOf, partOf, type Instance, type Scope, type Turn } from '../../source/values.js';
import { bicepLiteral, keyText } from '../declaration.js';
import { addition, parameterAddition, render, type Content, type Splice } from './writing.js';

/** A value that has to reach some place for one environment alone. */
export interface Need {
  json: Json;
  /** The code of what everybody else is to keep. Undefined for null. */
  today: string | undefined;
  /** What others keep in place of that null, if it is an expression that cannot be a default. */
  otherwise?: string;
  /** For the parameter's name, in lower case. */
  words: string[];
  /** The symbol of the resource or module that it is for, if the name does not say that yet. */
  owner: string | undefined;
  description: string;
}

/** An expression that gives the needed value, and the edits that make it do so. */
export interface Supply {
  content: Content;
  splices: Splice[];
  /** The parameter that the template gains. */
  added?: string;
}

export const wordsIn = (name: string): string[] =>
  (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g) ?? []).map((word) => word.toLowerCase());

/** The words of the language, and the functions that a patch may call. */
const RESERVED = 'true false null sys az description empty union concat filter contains map string'.split(' ');

const namesIn = (source: Source): string[] =>
  source.statements.flatMap(({ name, imports = [] }) => [name, ...imports.map(({ alias }) => alias)]);

/** A file's own symbol hides a function of the same name. */
export const builtIn = (source: Source, name: string): string =>
  namesIn(source).includes(name) ? `sys.${name}` : name;

/** Spells a name as most of the file's parameters are spelt. */
function spelt(source: Source, words: string[]): string {
  const names = statementsOf(source, 'param').map(({ name }) => name);
  const isUsual = (style: RegExp): boolean => names.filter((name) => style.test(name)).length * 2 > names.length;
  const prefix = ['par', 'param', 'p'].find((letters) => isUsual(new RegExp(`^${letters}[A-Z]`)));
  if (names.some((name) => /^[a-z\d]+_[a-z]/.test(name)) && !names.some((name) => /[A-Z]/.test(name)))
    return words.join('_');
  const text = words.map(capital).join('');
  return prefix ? prefix + text : isUsual(/^[A-Z]/) ? text : text.charAt(0).toLowerCase() + text.slice(1);
}

/** In a file with several resources, the name says which of them it is for. */
function named(source: Source, need: Need): Need & { name: string } {
  const hasSeveral = statementsOf(source, 'resource', 'module').filter(({ isExisting }) => !isExisting).length > 1;
  const owner = wordsIn(need.owner ?? '').filter((word) => !['res', 'mod', ...need.words].includes(word));
  const verbs = need.words.filter((word, index) => index === 0 && ['extra', 'omitted'].includes(word));
  const words = hasSeveral ? [...verbs, ...owner, ...need.words.slice(verbs.length)] : need.words;
  // ARM ignores the case of these names, and a loop's variable would hide the parameter.
  const isTaken = (name: string): boolean =>
    [...namesIn(source), ...RESERVED].some((other) => other.toLowerCase() === name.toLowerCase()) ||
    new RegExp(`\\bfor\\W+(?:\\w+,\\s*)?${name}\\b|\\b${name}\\(`).test(source.text);
  let name = spelt(source, words).replace(/^(?=\d|$)/, 'value');
  for (let count = 1; isTaken(name); count++)
    name = spelt(source, [...words, 'override', ...(count > 1 ? [String(count)] : [])]);
  return { ...need, name, words, owner: hasSeveral ? undefined : need.owner };
}

/** Bicep has no type for a fraction. */
function typeOf(json: Json): string | undefined {
  if (typeof json === 'object') return json === null ? undefined : Array.isArray(json) ? 'array' : 'object';
  return typeof json === 'number'
    ? Number.isSafeInteger(json)
      ? 'int'
      : undefined
    : typeof json === 'string'
      ? 'string'
      : 'bool';
}

/**
 * A value that stands for "not set", in a file that has no optional parameter and no type yet. The first of those
 * changes how the whole file compiles, and no what-if could prove that harmless for a module that it skips.
 */
function blankFor(source: Source, json: Json): { code: string; test: (name: string) => string } | undefined {
  const hasTypes = source.statements.some(
    ({ keyword, type }) => ['type', 'import', 'func'].includes(keyword) || (type && /\W/.test(textAt(source, type))),
  );
  if (hasTypes || isEmpty(json) || typeof json === 'boolean') return undefined;
  if (typeof json === 'number')
    return typeOf(json) && json >= 0 ? { code: '-1', test: (name) => `${name} < 0` } : undefined;
  const code = typeof json === 'string' ? "''" : Array.isArray(json) ? '[]' : '{}';
  return { code, test: (name) => `${builtIn(source, 'empty')}(${name})` };
}

function declaration(source: Source, name: string, { json, today, description }: Need): Splice {
  const decorator = source.text.includes('@sys.description') ? 'sys.description' : builtIn(source, 'description');
  const lead = /@(?:sys\.)?description\('Optional\. /.test(source.text) ? 'Optional. ' : '';
  const fallback = today === undefined ? '?' : ` = ${today}`;
  return parameterAddition(
    source,
    `@${decorator}(${bicepLiteral(lead + description)})\nparam ${name} ${typeOf(json) ?? ''}${fallback}`,
  );
}

function inParameterFile(source: Source, name: string, json: Json): Splice[] {
  if (!source.json) return [parameterAddition(source, `param ${name} = ${render(source, { json })}`)];
  const parameters = parametersIn(source);
  return parameters?.kind === 'object' ? addition(source, parameters, { json: { value: json } }, name) : [];
}

/** The code that tells a loop's turn from the others, and what it is in this turn. */
function keyOf({ name, item }: Turn, source: Source): { code: string; key: string } | undefined {
  if (item.bar === 'secure') return undefined;
  const own = jsonOf(item);
  if (typeof own === 'number') return { code: `${builtIn(source, 'string')}(${name})`, key: String(own) };
  if (!isObject(own)) return typeof own === 'string' && isKnown(own) ? { code: name, key: own } : undefined;
  const isText = (field: string): boolean => partOf(item, field)?.kind === 'scalar' && typeof own[field] === 'string';
  const fields = namesOf(item).filter(
    (field) => isText(field) && keyText(field) === field && !partOf(item, field)?.bar,
  );
  const field =
    fields.find((text) => /^(?:name|key)$/i.test(text)) ?? fields.find((text) => /name$/i.test(text)) ?? fields[0];
  return field === undefined ? undefined : { code: `${name}.${field}`, key: own[field] as string };
}

/** Yields the ways to do each thing, simplest first. Whether one changes anything else is for the caller to find out. */
export class Parameters {
  /** Without a `file`, a value that has reached the template becomes its parameter's default. */
  constructor(private readonly file: Source | undefined) {}

  /** Gives a value to a parameter that this use of a file leaves at its default. */
  *give({ use: { call } }: Instance, name: string, need: Need): Generator<Omit<Supply, 'content'>> {
    if (!call) {
      if (this.file) yield { splices: inParameterFile(this.file, name, need.json) };
      return;
    }
    const { source } = call.scope.instance;
    const body = bodyOf(call.statement.value);
    const params = propertyOf(body, 'params')?.value;
    if (source.path === undefined || body?.kind !== 'object' || (params && params.kind !== 'object')) return;
    const owner = need.owner === undefined ? undefined : call.statement.name;
    // A long default is not repeated: a module that is given null takes its own.
    const today = need.today?.includes('\n') ? undefined : need.today;
    for (const { content, splices, added } of this.supply(call.scope, {
      ...need,
      owner,
      today,
      otherwise: undefined,
    })) {
      const inner = {
        code: `{\n${render(source, { json: [0] }).split(/\n|0/)[1] ?? ''}${name}: ${render(source, content, true)}\n}`,
      };
      const passing = params ? addition(source, params, content, name) : addition(source, body, inner, 'params');
      yield { splices: [...passing, ...splices], added };
    }
  }

  /** Expressions for this place: the value itself, a new parameter, and a new table with an entry for one turn of a loop. */
  *supply(scope: Scope, need: Need): Generator<Supply> {
    yield { content: { json: need.json }, splices: [] };
    const { source } = scope.instance;
    const kept = need.today ?? need.otherwise;
    const orKept = (code: string): string => (kept === undefined ? code : `${code} ?? ${kept}`);
    const blank = blankFor(source, need.json);
    if (need.today === undefined && blank) {
      const use = (name: string): string => `${blank.test(name)} ? ${kept ?? 'null'} : ${name}`;
      const description = `${need.description} ${blank.code === '-1' ? 'A negative' : 'An empty'} value leaves it as it is.`;
      yield* this.newParameter(scope.instance, { ...need, today: blank.code, description }, use);
    } else if (typeOf(need.json)) {
      yield* this.newParameter(scope.instance, need, need.today === undefined ? orKept : (name) => name);
    }
    for (const turn of scope.turns) {
      const { code, key } = keyOf(turn, source) ?? {};
      if (key === undefined) continue;
      const table = {
        json: { [key]: need.json },
        today: '{}',
        words: [...need.words, 'overrides'],
        owner: need.owner,
        description: `${need.description} Only the exceptions are listed, by ${code ?? ''}.`,
      };
      yield* this.newParameter(scope.instance, table, (name) => orKept(`${name}[?${code ?? ''}]`));
    }
  }

  private *newParameter(instance: Instance, wanted: Need, use: (name: string) => string): Generator<Supply> {
    const { source } = instance;
    const { name, ...need } = named(source, wanted);
    const content = { code: use(name) };
    if (instance.use.entry && !this.file) {
      yield { content, splices: [declaration(source, name, { ...need, today: render(source, need) })], added: name };
      return;
    }
    for (const { splices, added } of this.give(instance, name, need))
      yield {
        content,
        splices: [declaration(source, name, need), ...splices],
        added: instance.use.entry ? name : added,
      };
  }
}
