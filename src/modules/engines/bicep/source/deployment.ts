// The resources that one template declares with one set of parameters, through its modules and loops.
import { bind, evaluate, through, turnsOver } from './evaluate.js';
import { besideFile, isInRegistry, type Sources } from './files.js';
import {
  bodyOf,
  decoratorOf,
  parseJson,
  propertyOf,
  statementsOf,
  type Node,
  type Source,
  type Statement,
} from './parse.js';
import {
  access,
  isNull,
  jsonOf,
  lazy,
  listOf,
  markOf,
  objectOf,
  partOf,
  scalar,
  unknown,
  valueOf,
  wordsOf,
  type Declared,
  type Entry,
  type Instance,
  type Lazy,
  type Scope,
  type Use,
  type Value,
} from './values.js';

export const MODULE = 'microsoft.resources/deployments';
const GROUP = 'microsoft.resources/resourcegroups';
const ABOVE_GROUPS = markOf('scope');
/** Bicep forbids cycles, but this also reads code that does not compile. */
const DEEPEST_MODULE = 20;
const MOST_RESOURCES = 20_000;

const groupId = (name: string): string => `${ABOVE_GROUPS}/resourceGroups/${name}`;

function scopeNamed(id: string, name?: string): Value {
  const known = Object.entries({ id, ...(name !== undefined && { name }) });
  return objectOf(
    known.map(([key, text]) => [key, () => valueOf(text)]),
    markOf(id),
  );
}

const idAt = (body: Value, key: string): string | undefined => {
  const value = partOf(body, key);
  return value && !isNull(value) ? wordsOf(access(value, 'id')) : undefined;
};

function idOf({ body, type, outer, scope }: Declared): string {
  const name = wordsOf(access(body, 'name'));
  const [namespace = '', ...kinds] = type.split('/');
  const parent = outer?.id() ?? idAt(body, 'parent');
  if (parent !== undefined) return `${parent}/${kinds.at(-1) ?? ''}/${name}`;
  if (type === GROUP) return groupId(name);
  const names = name.split('/');
  // A part that is not known may hold several of the names.
  const path = kinds.map(
    (kind, index) => `${kind}/${names.length === kinds.length ? (names[index] ?? '') : markOf(name)}`,
  );
  return `${idAt(body, 'scope') ?? scope.instance.target}/providers/${namespace}/${path.join('/')}`;
}

/** What the symbol of a resource or a module gives. */
function referenceTo(declared: Declared): Value {
  const { body, inner, nested, id } = declared;
  const outputs = (module: Instance): Value =>
    objectOf(
      statementsOf(module.source, 'output').map(({ name, value }) => [
        name,
        lazy(() => (value ? evaluate(value, module.scope) : scalar(null))),
      ]),
    );
  const module = inner();
  const fields: [string, Lazy][] = [
    ['id', () => valueOf(id())],
    ['name', () => access(body, 'name')],
    ...(module ? [['outputs', lazy(() => outputs(module))] satisfies [string, Lazy]] : []),
    ...[...nested()].map(([statement, all]): [string, Lazy] => [`::${statement.name}`, () => symbolOf(statement, all)]),
  ];
  return objectOf(fields, markOf(id()));
}

function symbolOf({ value }: Statement, all: Declared[]): Value {
  const references = all.map((declared) => lazy(() => referenceTo(declared)));
  return value?.kind === 'for' ? listOf(references) : (references[0]?.() ?? scalar(null));
}

function declareOne(statement: Statement, node: Node, scope: Scope, outer: Declared | undefined): Declared {
  const object = bodyOf(node) ?? node;
  const [written = ''] = (statement.path ?? '').toLowerCase().split('@');
  const isModule = statement.keyword === 'module';
  const children = object.kind === 'object' ? object.items.filter((item) => item.kind === 'statement') : [];
  const child = (own: Statement): [string, Lazy] => [own.name, () => symbolOf(own, declared.nested().get(own) ?? [])];
  const inside = { ...scope, names: new Map([...scope.names, ...children.map(child)]) };
  const declared: Declared = {
    statement,
    scope,
    outer,
    body: evaluate(object, inside),
    condition: node.kind === 'if' ? evaluate(node.condition, scope) : undefined,
    type: isModule ? MODULE : outer && !written.includes('/') ? `${outer.type}/${written}` : written,
    id: lazy(() => idOf(declared)),
    nested: lazy(() => new Map(children.map((own) => [own, declare(own, inside, declared)]))),
    inner: lazy(() => (isModule ? scope.instance.called(declared) : undefined)),
  };
  return declared;
}

function declare(statement: Statement, scope: Scope, outer?: Declared): Declared[] {
  const { value } = statement;
  if (value?.kind !== 'for') return value ? [declareOne(statement, value, scope, outer)] : [];
  const turns = turnsOver(evaluate(value.list, scope), value.names, scope);
  return turns.map((turn) => declareOne(statement, value.body, turn, outer));
}

class FileInstance implements Instance {
  readonly scope: Scope = { instance: this, names: new Map(), turns: [] };
  private readonly symbols = new Map<string, Value>();
  private readonly declarations = new Map<Statement, Declared[]>();

  constructor(
    readonly sources: Sources,
    readonly source: Source,
    readonly use: Use,
  ) {}

  get target(): string {
    return this.use.target;
  }

  declared(statement: Statement): Declared[] {
    if (!this.declarations.has(statement)) {
      this.declarations.set(statement, []);
      this.declarations.set(statement, declare(statement, this.scope));
    }
    return this.declarations.get(statement) ?? [];
  }

  symbol(name: string): Value {
    if (!this.symbols.has(name)) {
      this.symbols.set(name, unknown('cycle'));
      this.symbols.set(name, this.define(name) ?? unknown(name));
    }
    return this.symbols.get(name) ?? unknown(name);
  }

  callFunction(name: string, args: Value[], namespace?: string): Value | undefined {
    const own = statementsOf(this.source, 'func').find((statement) => statement.name === name)?.value;
    if (own?.kind === 'lambda' && namespace === undefined)
      return evaluate(own.body, { ...bind(this.scope, own.names, args), turns: [], isClosed: true });
    const imported = this.imported(namespace ?? name);
    if (imported) return imported.file?.callFunction(namespace ? name : imported.name, args) ?? unknown(name, args);
    const [first, second] = args.map(wordsOf);
    if (name === 'resourceGroup') {
      const group = second ?? first ?? /\/resourceGroups\/([^/]+)$/.exec(this.target)?.[1];
      return group === undefined ? scopeNamed(this.target) : scopeNamed(groupId(group), group);
    }
    const json = name === 'loadJsonContent' && first ? this.open(first) : undefined;
    const keys = (second ?? '').split('.').filter((key) => key && key !== '$');
    if (!json?.source.json || !keys.every((key) => /^\w+$/.test(key))) return undefined;
    return keys.reduce(access, evaluate(json.source.json, json.scope));
  }

  called(call: Declared): Instance | undefined {
    const given = (name: string): Value | undefined => {
      const params = partOf(call.body, 'params');
      return params && partOf(params, name) && access(params, name);
    };
    return this.open(call.statement.path ?? '', { target: idAt(call.body, 'scope') ?? this.target, given, call });
  }

  /** A file that this one names. */
  open(path: string, use: Partial<Use> = {}): FileInstance | undefined {
    const source = this.sources.get(isInRegistry(path) ? path : besideFile(this.source.path ?? '', path));
    const depth = this.use.depth + 1;
    return source && depth < DEEPEST_MODULE
      ? new FileInstance(this.sources, source, { target: this.target, ...use, depth })
      : undefined;
  }

  private imported(alias: string): { name: string; file: FileInstance | undefined } | undefined {
    for (const { imports = [], path = '' } of statementsOf(this.source, 'import')) {
      const name = imports.find((imported) => imported.alias === alias)?.name;
      if (name) return { name, file: this.open(path) };
    }
    return undefined;
  }

  private define(name: string): Value | undefined {
    const statement = statementsOf(this.source, 'param', 'var', 'resource', 'module').find((own) => own.name === name);
    if (!statement) {
      const { name: exported, file } = this.imported(name) ?? {};
      if (!file || !exported) return undefined;
      const variables = statementsOf(file.source, 'var').map((own): [string, Lazy] => [
        own.name,
        () => file.symbol(own.name),
      ]);
      return exported === '*' ? objectOf(variables) : file.symbol(exported);
    }
    if (['resource', 'module'].includes(statement.keyword)) return symbolOf(statement, this.declared(statement));
    // In a parameter file, `param` gives a value, as `var` does.
    if (statement.keyword === 'param' && this.use.given) return this.parameter(statement, this.use.given(name));
    return statement.value && evaluate(statement.value, this.scope);
  }

  private parameter(statement: Statement, given: Value | undefined): Value {
    const { name, value: written, type } = statement;
    const isDefault = !given || isNull(given);
    const isOptional = !type || this.source.text[type.end - 1] === '?';
    const fallback = (): Value =>
      written ? evaluate(written, { ...this.scope, isClosed: true }) : isOptional ? scalar(null) : unknown(name);
    const own = isDefault ? fallback() : given;
    const trail = isDefault ? [...(given?.trail ?? []), ...own.trail] : own.trail;
    const bar = decoratorOf(statement, 'secure') ? 'secure' : own.bar;
    const isInherited = inherits(this.sources.get(this.use.entry?.parameterFile ?? ''), name);
    const value = through(
      { ...own, trail, bar },
      { scope: this.scope, node: statement, isDefault: !given || isInherited },
    );
    // The configuration is in no file, so the place of its value is the expression that reads it.
    return bar === 'configuration' ? { ...value, origin: own.origin } : value;
  }
}

/** The object of a JSON parameter file that holds the parameters. */
export const parametersIn = ({ json }: Source): Node | undefined => propertyOf(json, 'parameters')?.value ?? json;

/** Whether a parameter file leaves this parameter to the file that it extends. */
const inherits = (file: Source | undefined, name: string): boolean =>
  !!file && statementsOf(file, 'extends').length > 0 && !statementsOf(file, 'param').some((own) => own.name === name);

function inParameterFile(file: FileInstance | undefined, name: string): Value | undefined {
  if (!file) return undefined;
  const entry = propertyOf(parametersIn(file.source), name)?.value;
  const node = propertyOf(entry, 'value')?.value;
  if (node) return evaluate(node, file.scope);
  if (entry) return through({ ...unknown(name), bar: 'secure' }, { scope: file.scope, node: entry });
  if (statementsOf(file.source, 'param').some((statement) => statement.name === name)) return file.symbol(name);
  const [base] = statementsOf(file.source, 'extends');
  return base?.path ? inParameterFile(file.open(base.path), name) : undefined;
}

export function instanceOf(sources: Sources, entry: Entry): Instance {
  const { template, parameterFile, parameters, resourceGroup } = entry;
  const target = resourceGroup ? groupId(resourceGroup) : ABOVE_GROUPS;
  const top = new FileInstance(sources, parseJson(''), { target, depth: 0 });
  const file = parameterFile === undefined ? undefined : top.open(parameterFile);
  const configured = valueOf(parameters);
  const given = (name: string): Value | undefined => {
    const value = partOf(configured, name);
    return value ? { ...value, bar: 'configuration' } : inParameterFile(file, name);
  };
  return top.open(template, { given, entry }) ?? top;
}

/** What an instance deploys. A module is listed itself only if its file cannot be read. */
export function resourcesOf(top: Instance): Declared[] {
  const found: Declared[] = [];
  const add = (declared: Declared): void => {
    if (found.length > MOST_RESOURCES || (declared.condition && jsonOf(declared.condition) === false)) return;
    const module = declared.inner();
    if (module) enter(module);
    else if (!declared.statement.isExisting) found.push(declared);
    [...declared.nested().values()].flat().forEach(add);
  };
  const enter = (instance: Instance): void => {
    for (const statement of statementsOf(instance.source, 'resource', 'module'))
      instance.declared(statement).forEach(add);
  };
  enter(top);
  return found;
}

/** The resource, what it is nested in, and the calls of the modules around it, innermost first. */
export function enclosing(declared: Declared | undefined): Declared[] {
  return declared ? [declared, ...enclosing(declared.outer ?? declared.scope.instance.use.call)] : [];
}
