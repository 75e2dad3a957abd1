import { field, isObject, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { withoutInstanceKeys } from '../../../../domain/plan/addresses.js';
import { UNTRACEABLE, type ConfiguredResource, type MarkedValue } from '../../../../domain/plan/plan.js';
import type { ConfigModule, PlanJson } from './plan-schema.js';

interface Scope {
  prefix: string;
  module: ConfigModule;
  /** Where the module's variables get their values. */
  caller?: { scope: Scope; expressions: Json | undefined };
}

function childScope(scope: Scope, name: string): Scope | undefined {
  const call = scope.module.module_calls?.[name];
  return (
    call?.module && {
      prefix: `${scope.prefix}module.${name}.`,
      module: call.module,
      caller: { scope, expressions: call.expressions },
    }
  );
}

function allScopes(scope: Scope): Scope[] {
  const children = Object.keys(scope.module.module_calls ?? {}).flatMap((name) => childScope(scope, name) ?? []);
  return [scope, ...children.flatMap(allScopes)];
}

/** The resources that an expression reads, followed through module variables and outputs. */
function resourcesRead(expression: Json | undefined, scope: Scope, seen = new Set<string>()): string[] {
  const references = leavesOf(expression).filter(({ keys }) => keys.at(-1) === 'references');
  return unique(references.flatMap(({ value }) => resolve(withoutInstanceKeys(String(value)), scope, seen)));
}

function resolve(reference: string, scope: Scope, seen: Set<string>): string[] {
  if (seen.has(scope.prefix + reference)) return [];
  seen.add(scope.prefix + reference);
  const [first = '', second = '', third] = reference.split('.');
  switch (first) {
    case 'var':
      return scope.caller ? resourcesRead(field(scope.caller.expressions, second), scope.caller.scope, seen) : [];
    case 'module': {
      const child = childScope(scope, second);
      return child && third ? resourcesRead(child.module.outputs?.[third]?.expression, child, seen) : [];
    }
    case 'local':
    case 'each':
      return [UNTRACEABLE];
    case 'count':
    case 'path':
    case 'terraform':
      return [];
    default:
      return [`${scope.prefix}${first}.${second}${first === 'data' ? `.${third ?? ''}` : ''}`];
  }
}

function rootScope(plan: PlanJson): Scope {
  return { prefix: '', module: plan.configuration?.root_module ?? {} };
}

function constantsIn(expressions: Json | undefined): Map<string, Json> {
  const constants = new Map<string, Json>();
  for (const name of keysOf(expressions)) {
    const value = field(field(expressions, name), 'constant_value');
    if (value !== undefined) constants.set(name, value);
  }
  return constants;
}

export function configuredResources(plan: PlanJson): Map<string, ConfiguredResource> {
  const root = rootScope(plan);
  const configured = new Map<string, ConfiguredResource>();
  for (const scope of allScopes(root)) {
    for (const { address, expressions, depends_on } of scope.module.resources ?? []) {
      configured.set(scope.prefix + address, {
        arguments: new Map(keysOf(expressions).map((name) => [name, resourcesRead(field(expressions, name), scope)])),
        constants: constantsIn(expressions),
        dependsOn: (depends_on ?? []).flatMap((reference) => resolve(reference, scope, new Set())),
      });
    }
  }
  for (const [name, { expression }] of Object.entries(root.module.outputs ?? {})) {
    configured.set(`output.${name}`, {
      arguments: new Map([['value', resourcesRead(expression, root)]]),
      constants: new Map(),
      dependsOn: [],
    });
  }
  return configured;
}

/** Variables and provider settings, of which the sensitive ones may be copied anywhere. */
export function configuredValues(plan: PlanJson): MarkedValue[] {
  const constantOf = (expressions: Json | undefined, name: string): Json =>
    field(field(expressions, name), 'constant_value') ?? null;
  const variables = allScopes(rootScope(plan)).flatMap(({ module, caller }) =>
    Object.entries(module.variables ?? {}).flatMap(([name, variable]) => {
      const given = caller ? constantOf(caller.expressions, name) : (plan.variables?.[name]?.value ?? null);
      return [given, variable.default ?? null].map((value) => ({
        value: { [name]: value },
        mask: variable.sensitive ?? false,
      }));
    }),
  );
  const providers = plan.configuration?.provider_config;
  const settings = Object.values(isObject(providers) ? providers : {}).flatMap((provider) => {
    const expressions = field(provider, 'expressions');
    return keysOf(expressions).map((name) => ({ value: { [name]: constantOf(expressions, name) }, mask: false }));
  });
  return [...variables, ...settings];
}
