import { computedOf, isAcme, TYPES, UNKNOWN, type TypeName, type Values } from '../world/types.js';
import { differingPaths, flatten, nest, type Nested } from '../world/values.js';
import type { World } from '../world/world.js';
import { pack, unpack } from './msgpack.js';
import type { Call, Handlers } from './plugin.js';

const COLLECTIONS: Record<string, string[]> = { tags: ['map', 'string'], ports: ['set', 'string'] };

function schemaOf(type: TypeName): object {
  const attribute = (name: string): object => ({
    name,
    type: Buffer.from(JSON.stringify(COLLECTIONS[name] ?? 'string')),
  });
  const attributes = [
    ...TYPES[type].arguments.map((name) => ({ ...attribute(name), optional: true })),
    ...computedOf(type).map((name) => ({ ...attribute(name), computed: true })),
  ];
  return { block: { attributes } };
}

function valuesIn(value: Call['prior']): Values | undefined {
  const nested = value && unpack(value.msgpack);
  return nested ? flatten(nested as Nested) : undefined;
}

function answer({ type }: Call, values: Values | undefined, forcedBy: string[] = []): object {
  return {
    value: { msgpack: pack(values ? nest(type as TypeName, values, 'kept') : null) },
    forcedBy: forcedBy.map((attribute) => ({ steps: [{ attribute }] })),
  };
}

/**
 * The provider of the `acme` types. No light provider has an object that can be edited by hand and updated in place.
 * It knows single objects alone: what to do with them, and in which order, is up to Terraform.
 */
export class AcmeProvider {
  /** By id. */
  objects = new Map<string, Values>();
  private births: Record<string, number> = {};

  readonly handlers: Handlers = {
    GetProviderSchema: () => {
      const types = (Object.keys(TYPES) as TypeName[]).filter(isAcme);
      return { provider: { block: {} }, resources: Object.fromEntries(types.map((type) => [type, schemaOf(type)])) };
    },
    UpgradeResourceState: (call) => answer(call, flatten(JSON.parse(String(call.raw?.json)) as Nested)),
    ReadResource: (call) => answer(call, this.objects.get(valuesIn(call.prior)?.id ?? '')),
    PlanResourceChange: (call) => this.plan(call),
    ApplyResourceChange: (call) => this.apply(call),
  };

  take({ live, births }: World): void {
    this.objects = new Map([...live].flatMap(([id, { type, values }]) => (isAcme(type) ? [[id, values]] : [])));
    this.births = { ...births };
  }

  private plan(call: Call): object {
    const type = call.type as TypeName;
    const prior = valuesIn(call.prior);
    const wanted = valuesIn(call.wanted);
    const paths = differingPaths(prior ?? {}, wanted ?? {});
    if (!wanted || paths.length === 0) return answer(call, wanted);
    const unknown = (prior ? TYPES[type].renewed : computedOf(type)).map((name) => [name, UNKNOWN] as const);
    const forcedBy = prior ? TYPES[type].forcing.filter((name) => paths.includes(name)) : [];
    return answer(call, { ...wanted, ...Object.fromEntries(unknown) }, forcedBy);
  }

  private apply(call: Call): object {
    const prior = valuesIn(call.prior);
    const wanted = valuesIn(call.wanted);
    if (!wanted) {
      this.objects.delete(prior?.id ?? '');
      return answer(call, undefined);
    }
    const { name = '' } = wanted;
    const birth = prior?.id ?? `${name}-${(this.births[name] = (this.births[name] ?? 0) + 1)}`;
    const values = { ...wanted, ...TYPES[call.type as TypeName].compute(wanted, birth, prior) };
    this.objects.set(values.id ?? '', values);
    return answer(call, values);
  }
}
