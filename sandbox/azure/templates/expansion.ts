import { field, isObject, keysOf, mapFields, type Json, type JsonObject } from '../../../src/domain/json.js';
import { SUBSCRIPTION, SUBSCRIPTION_SCOPE, TENANT } from '../identities.js';
import { groupOf, nameOf, same } from '../ids.js';
import { objectOr } from '../store.js';
import { evaluate, member, NotYetKnown, TemplateError, type Call } from './expressions.js';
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

/** One template at one scope. Resources are taken in the order in which they are written, with no regard to `dependsOn`. */
export class Expansion {
  /** What `reference` gives, by id in lower case and by symbolic name. */
  private readonly deployed = new Map<string, JsonObject>();
  private copyIndex = 0;

  constructor(
    private readonly deployment: Deployment,
    private readonly target: Target,
  ) {}

  /** Returns its outputs. */
  run(): Json {
    const { template, parameters } = this.deployment;
    for (const name of keysOf(template.parameters, parameters)) this.checkParameter(name);
    for (const [symbol, resource] of Object.entries(template.resources as Record<string, JsonObject>)) {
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

  private readonly call: Call = (name, lazy) => {
    if (name === 'if') return lazy[lazy[0]?.() ? 1 : 2]?.() ?? null;
    const args = lazy.map((arg) => arg());
    const [first = '', ...rest] = args.map(asText);
    const { scope, template, location = null } = this.deployment;
    switch (name) {
      case 'parameters':
        return this.parameter(first);
      case 'variables':
        return this.value(member(template.variables, first) ?? null);
      case 'copyindex':
        return this.copyIndex + Number(first);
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
