import type { Json } from '../json.js';

/** A plan as the rules need it. Its values are raw: they hold secrets in clear. */
export interface Plan {
  engineVersion?: string;
  resources: ResourceChange[];
  drift: ResourceChange[];
  outputs: OutputChange[];
  /** Values from outside the changes, with their sensitivity masks: state, variables and provider settings. */
  markedValues: MarkedValue[];
  /** The managed objects of the refreshed state, including those that a targeted plan does not compare. */
  stored?: { address: string; values: Json }[];
  /** By address without instance keys. */
  configuration: Map<string, ConfiguredResource>;
  /** The resources that some planned change reads. */
  relevantResources: string[];
  /** Only a check has the code to read this from. */
  references?: ReferenceGraph;
  failedChecks: { address: string; messages: string[] }[];
  deferred: string[];
  invokedActions: string[];
  errored: boolean;
  /** Why the plan did not compare the whole root, as far as its JSON shows. */
  partialBecause: string | null;
  /** What each data source gave, by address without instance keys. */
  dataResults?: Map<string, Json[]>;
  /** The providers' schemas of the types that differ. Without one, a comparison guesses. */
  schemas?: ResourceSchemas;
  /** Why a schema that was wanted is missing. */
  schemaFailures?: string[];
}

export type PlannedAction =
  'no-op' | 'create' | 'read' | 'update' | 'delete' | 'replace' | 'forget' | 'replace-and-forget';

export interface Change {
  action: PlannedAction;
  before: Json;
  after: Json;
  beforeSensitive: Json;
  afterSensitive: Json;
  afterUnknown: Json;
}

/** One resource as any engine compares it: `before` is live, and `after` is the code. Only a plan has the other fields. */
export interface ComparedResource extends Partial<Change> {
  address: string;
  type: string;
  action: PlannedAction;
  before: Json;
  after: Json;
  replacedBy?: string[];
}

export interface ResourceChange extends Change {
  address: string;
  deposed?: string;
  previousAddress?: string;
  managed: boolean;
  type: string;
  /** The provider's address, as a lock file has it. */
  provider?: string;
  reason?: string;
  importing: boolean;
  /** The top-level attributes that force a replacement. */
  replacedBy: string[];
}

export interface OutputChange extends Change {
  name: string;
}

export interface MarkedValue {
  value: Json;
  mask: Json;
}

/** Stands for a local or `each.value`, whose expressions the plan's JSON leaves out. */
export const UNTRACEABLE = '?';

/** Stands for a block's `replace_triggered_by` among its arguments. */
export const TRIGGERS = 'replace_triggered_by';

/**
 * What each value reads, according to the code. A key is an argument, or a local, variable, output or data source on
 * the way. It leads to other keys, to the addresses of blocks, and to `UNTRACEABLE` where the code could not be read.
 */
export type ReferenceGraph = Map<string, string[]>;

export const argumentNode = (block: string, argument: string): string => `${block} ${argument}`;

export interface ConfiguredResource {
  /** For each argument that the code sets, the resources that it reads. */
  arguments: Map<string, string[]>;
  /** The arguments whose whole value is written out in the resource's own block. Raw. */
  constants: Map<string, Json>;
  dependsOn: string[];
}

/** What a provider's schema says of one value, as far as a comparison needs it. */
export interface ValueSchema {
  /** `provider`: it is computed only. `code`: it is never computed. Absent where either may set it. */
  setBy?: 'provider' | 'code';
  /** `block`: a list or a set of at most one block. */
  collection?: 'list' | 'set' | 'block' | 'map';
  element?: ValueSchema;
  fields?: Record<string, ValueSchema>;
}

/** By resource type. */
export type ResourceSchemas = Record<string, ValueSchema>;

function own(schemas: Record<string, ValueSchema> | undefined, key: string): ValueSchema | undefined {
  return schemas && Object.hasOwn(schemas, key) ? schemas[key] : undefined;
}

/** Whatever lies inside a computed-only value is computed only. */
function inside(outer: ValueSchema | undefined, inner: ValueSchema | undefined): ValueSchema | undefined {
  return outer?.setBy === 'provider' ? { ...inner, setBy: 'provider' } : inner;
}

export function schemaOfType(schemas: ResourceSchemas | undefined, type: string): ValueSchema | undefined {
  return own(schemas, type);
}

export function schemaOfField(schema: ValueSchema | undefined, key: string): ValueSchema | undefined {
  return inside(schema, schema?.collection === 'map' ? schema.element : own(schema?.fields, key));
}

export function schemaOfElement(schema: ValueSchema | undefined): ValueSchema | undefined {
  return inside(schema, schema?.element);
}

/** Whether no code can set this top-level attribute. False where the plan has no schema for the type. */
export function isComputedOnly(plan: Pick<Plan, 'schemas'>, type: string, attribute: string): boolean {
  return schemaOfField(schemaOfType(plan.schemas, type), attribute)?.setBy === 'provider';
}
