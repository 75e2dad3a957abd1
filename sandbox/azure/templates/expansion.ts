import { field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../../../src/domain/json.js';
import { SUBSCRIPTION, SUBSCRIPTION_SCOPE, TENANT } from '../identities.js';
import { groupOf, nameOf, same } from '../ids.js';
import { objectOr } from '../store.js';
import { COPY, evaluate, member, NotYetKnown, TemplateError, type Call } from './expressions.js';
import { asText, FUNCTIONS, idIn } from './functions.js';

const MODULE_TYPE = 'Microsoft.Resources/deployments';
/** These say how to deploy a resource, and are no part of it. */
const DIRECTIVES = /^(?:type|apiVersion|name|condition|copy|dependsOn|scope|metadata|existing)$/;

const FITS: Partial<Record<string, (value: Json) => boolean>> = {
  bool: (value) => typeof value === 'boolean',
  int: Number.isInteger,
  string: (value) => typeof value === 'string',
  array: Array.isArray,
  object: isObject,
};

/** Bicep writes a nested resource before its parent, and modules last. */
const rankOf = ({ type }: JsonObject): number => (type === MODULE_TYPE ? 100 : asText(type).split('/').length);

export interface Deployment {
  scope: string;
  name: string;
  location?: Json;
  template: JsonObject;
  /** By name, each `{ value }`. */
  parameters: JsonObject;
}

/** What a what-if and a real deployment do differently. */
export interface Target {
  /** Whether `reference` has anything to give. */
  isReal: boolean;
  read(id: string): JsonObject | undefined;
  write(id: string, body: JsonObject): void;
  skip(moduleId: string): void;
}

/** One template at one scope. Parents are taken before children and then in the order in which they are written, with no regard to `dependsOn`. */
export class Expansion {
  /** What `reference` gives, by id in lower case and by symbolic name. */
  private readonly deployed = new Map<string, JsonObject>();
  private copyIndex = 0;
  /** The positions of the loops over properties, and the arguments of lambdas, by name. */
  private readonly bound = new Map<string, Json>();

  constructor(
    private readonly deployment: Deployment,
    private readonly target: Target,
  ) {}

  /** Returns its outputs. */
  run(): Json {
    const { template, parameters } = this.deployment;
    for (const name of keysOf(template.parameters, parameters)) this.checkParameter(name);
    const resources = Object.entries(template.resources as Record<string, JsonObject>);
    for (const [symbol, resource] of resources.sort(([, a], [, b]) => rankOf(a) - rankOf(b))) {
      const count = Number(this.value(field(resource.copy, 'count') ?? 1));
      for (this.copyIndex = 0; this.copyIndex < count; this.copyIndex++) {
        if (this.value(resource.condition ?? true)) this.deployed.set(symbol.toLowerCase(), this.take(resource));
      }
    }
    return this.target.isReal ? this.value(template.outputs ?? {}) : {};
  }

  private checkParameter(name: string): void {
    const declared = member(this.deployment.template.parameters, name);
    if (!declared) throw new TemplateError(`The template parameter '${name}' is not valid.`);
    const type = asText(field(declared, 'type') ?? '').toLowerCase();
    const value = this.parameter(name);
    if (value !== null && FITS[type.replace('secure', '')]?.(value) === false)
      throw new TemplateError(`The provided value for the template parameter '${name}' is not of type '${type}'.`);
  }

  private parameter(name: string): Json {
    const declared = member(this.deployment.template.parameters, name);
    const given = field(member(this.deployment.parameters, name), 'value') ?? null;
    const fallback = field(declared, 'defaultValue');
    if (given !== null || (fallback === undefined && field(declared, 'nullable'))) return given;
    if (fallback === undefined)
      throw new TemplateError(`The value for the template parameter '${name}' is not provided.`);
    return this.value(fallback);
  }

  private take(resource: JsonObject): JsonObject {
    const text = (key: string): string => asText(this.value(resource[key] ?? ''));
    const type = text('type');
    const name = text('name');
    const extended = text('scope');
    const own = resource.resourceGroup
      ? `${SUBSCRIPTION_SCOPE}/resourceGroups/${text('resourceGroup')}`
      : this.deployment.scope;
    const scope = extended ? (extended.startsWith('/') ? extended : `${own}/providers/${extended}`) : own;
    const id = idIn(scope, type, name.split('/'));
    if (same(type, MODULE_TYPE)) this.takeModule(id, scope, objectOr(resource.properties));
    else if (!resource.existing) {
      const body = Object.fromEntries(Object.entries(resource).filter(([key]) => !DIRECTIVES.test(key)));
      this.target.write(id, objectOr(evaluate(body, this.call, !this.target.isReal)));
    }
    return this.find(id) ?? {};
  }

  private takeModule(id: string, scope: string, { template, parameters = {} }: JsonObject): void {
    let given: JsonObject;
    try {
      given = mapFields(objectOr(parameters), (parameter) => this.value(parameter));
    } catch (error) {
      if (!(error instanceof NotYetKnown)) throw error;
      this.target.skip(id);
      return;
    }
    const module = { scope, name: nameOf(id), template: objectOr(template), parameters: given };
    this.deployed.set(id.toLowerCase(), { properties: { outputs: new Expansion(module, this.target).run() } });
  }

  private find(key: string): JsonObject | undefined {
    return this.deployed.get(key.toLowerCase()) ?? this.target.read(key);
  }

  private value(written: Json): Json {
    return evaluate(written, this.call);
  }

  private variable(name: string): Json {
    const { variables } = this.deployment.template;
    const copy = [field(variables, 'copy') ?? []].flat().filter((loop) => same(asText(field(loop, 'name')), name));
    return (copy.length ? member(this.value({ copy }), name) : this.value(member(variables, name) ?? null)) ?? null;
  }

  /** A lambda is given its argument by being evaluated while the argument is the current one. */
  private apply(lambda: (() => Json) | undefined, item: Json): Json {
    this.bound.set('', item);
    return lambda?.() ?? null;
  }

  private readonly call: Call = (name, lazy) => {
    const [head, second, third] = lazy;
    if (name === COPY) {
      const loop = asText(head?.());
      return Array.from({ length: Number(second?.()) }, (_, index) => {
        this.bound.set(`copy ${loop}`, index);
        return third?.() ?? null;
      });
    }
    if (name === 'lambda') {
      this.bound.set(asText(head?.()), this.bound.get('') ?? null);
      return second?.() ?? null;
    }
    if (['map', 'filter', 'toobject'].includes(name)) {
      const items = [head?.() ?? []].flat();
      if (name === 'map') return items.map((item) => this.apply(second, item));
      if (name === 'filter') return items.filter((item) => this.apply(second, item));
      return Object.fromEntries(
        items.map((item) => [asText(this.apply(second, item)), third ? this.apply(third, item) : item]),
      );
    }
    if (name === 'if') return lazy[lazy[0]?.() ? 1 : 2]?.() ?? null;
    const args = lazy.map((arg) => arg());
    const [first = '', ...rest] = args.map(asText);
    const { scope, location = null } = this.deployment;
    switch (name) {
      case 'parameters':
        return this.parameter(first);
      case 'variables':
        return this.variable(first);
      case 'lambdavariables':
        return this.bound.get(first) ?? null;
      case 'copyindex':
        return Number(this.bound.get(`copy ${first}`) ?? this.copyIndex + Number(first));
      case 'deployment':
        return { name: this.deployment.name, location };
      case 'subscription':
        return { id: SUBSCRIPTION_SCOPE, subscriptionId: SUBSCRIPTION, tenantId: TENANT };
      case 'resourcegroup':
        return { ...this.target.read(scope), id: scope, name: groupOf(scope) ?? '' };
      case 'resourceid':
        return idIn(scope, first, rest);
      case 'subscriptionresourceid':
        return idIn(SUBSCRIPTION_SCOPE, first, rest);
      case 'reference':
        if (!this.target.isReal) throw new NotYetKnown();
        return (same(rest[1], 'full') ? this.find(first) : this.find(first)?.properties) ?? null;
    }
    const plain = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
    if (!plain) throw new TemplateError(`The sandbox has no template function '${name}'.`);
    return plain(...args);
  };
}
