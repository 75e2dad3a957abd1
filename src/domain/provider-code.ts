import type { ImportTarget } from './fixes/draft.js';
import type { Json, JsonObject } from './json.js';

/** The Terraform types that may manage a resource, to be tried in turn, and the id that imports it. */
export interface ImportForm {
  types: string[];
  id: string;
}

/** A provider configuration that may reach a resource. `region` is set if the resource is outside the provider's own. */
export interface Placement<Provider> {
  provider: Provider;
  region?: string;
}

export interface PlacementRequest<Provider> {
  target: ImportTarget;
  type: string;
  /** The root's configurations of the provider, the default one first. */
  providers: Provider[];
  /** The provider's version in the root's lock file. */
  lockedVersion: string | undefined;
  /** The environment's configuration. */
  environment: { scope: object };
}

/** A resource that generated code could refer to: one that is in the state, or one that is being imported. */
export interface Referent {
  type: string;
  id: string;
  values?: Json;
  /** For one that is being imported: the id by which the cloud knows it. */
  targetId?: string;
}

/** The arguments that take another resource's id. */
export const TAKES_AN_ID = /(?:_ids?|_arns?|^scope|^security_groups|^subnets)$/;

export const IS_DATA = 'it is data, not configuration: keep what holds it, or copy it elsewhere';

export const isTerraformType = (type: string): boolean => /^[a-z][a-z\d]*_\w+$/.test(type);

/**
 * How one provider imports resources. Every method is asked about the resources of all providers, and gives undefined
 * for those that are not its own. No value here is redacted.
 */
export interface ImportRules {
  provider: string;
  /** The argument of a provider block that says which region or account the block reaches. */
  placeArgument: string;
  /** An argument that is a list of objects may be written as blocks, with the unset parts left out. */
  takesBlocks: boolean;
  /** By type: the parts that the provider keeps in separate resources, so that an import does not bring them. */
  separateParts: Record<string, string>;
  /** Children that either a block of their parent or a resource of their own manages. With both, each undoes the other. */
  inlineChildren: { parent: string; blocks: string[]; child: RegExp }[];

  /** How to import a resource that the cloud has named, or why that cannot be done. `stateIds` are those of the root. */
  identify(target: ImportTarget, stateIds: string[]): ImportForm | string | undefined;
  /** The provider configurations that may reach a resource, the likeliest first, or why none does. */
  place<Provider extends { place?: string }>(
    request: PlacementRequest<Provider>,
  ): Placement<Provider>[] | string | undefined;
  /** Where a resource in the state is. Give this only if resources take the `placeArgument` too. */
  placeOfResource?(values: Json): string;
  /** The import id of a resource in a state, where that is not its `id`. Null if the values do not give one. */
  importIdInState?(type: string, values: Json): string | null | undefined;
  /** Whether a resource in the state is the one that is to be imported. */
  isSame?(
    wanted: { targetId: string; importId: string },
    found: { values: Json; importId: string },
  ): boolean | undefined;
  /** Whether a planned create would make the resource that has this import id. */
  wouldCreate?(importId: string, planned: Json): boolean | undefined;
  /** Whether an import by name found a namesake in another region or account. */
  isNamesake?(targetId: string, found: Json): boolean | undefined;
  /** The region that an imported resource says it is in, if that is not the region that was asked. */
  otherRegion?(found: Json): string | undefined;
  /** Whether an id alone shows that its resource is inside another. */
  isInside?(id: string, parentId: string): boolean | undefined;
  /** The name of the group that a resource is in, which can name the generated file. */
  groupName?(importId: string): string | undefined;
  /** The attribute of `referent` that gives exactly `text`, for an argument of the resource that has `importId`. */
  attributeGiving?(text: string, argument: string, referent: Referent, importId: string): string | undefined;
}

/** A provider that changes something in the cloud as it starts, unless it is told not to. A plan must only read. */
export interface StartupWrite {
  provider: string;
  /** Completes "… would make PROVIDER …". */
  what: string;
  /** A sentence that tells a person how to turn the write off in the code. */
  fix: string;
  /** The variables that turn the write off where the code says nothing. */
  variables(version: string): Record<string, string>;
  /** The settings that turn the write off over a provider block, if it needs any. `written` gives an argument's code. */
  override(written: (argument: string) => string | undefined, version: string): JsonObject | undefined;
}
