import { matchesPattern } from '../globs.js';

/** The part of a cloud in which an environment expects every resource to be in some state. */
export interface Scope {
  names: string[];
  exclude: string[];
  minAge: number;
}

/** A resource that a write made, or may have made. */
export interface NewResource {
  key: string;
  id: string;
  type: string;
  name: string;
  /** The region or resource group that it is in. */
  place: { list: string; name: string };
  /** The keys of the resources that contain this one. Deleting any of them deletes this one too. */
  inside: string[];
  /** The log says that the write made it. Otherwise the write may only have changed it. */
  certain: boolean;
  /** Made by Terraform or OpenTofu, so that some state probably holds it. */
  byEngine: boolean;
}

const matches = (patterns: string[], ...texts: string[]): boolean =>
  patterns.some((pattern) => texts.some((text) => matchesPattern(pattern.toLowerCase(), text.toLowerCase())));

/** The lists that the clouds add to a scope, such as regions, by their keys in the configuration. */
export function placeLists(scope: Scope): Map<string, string[]> {
  const added = Object.entries(scope).filter(([key]) => !['names', 'exclude', 'minAge'].includes(key));
  return new Map(added as [string, string[]][]);
}

export const hasPlaces = (scope: Scope): boolean => [...placeLists(scope).values()].some((places) => places.length > 0);

/** A text that changes when the scope's places do. */
export const describePlaces = (scope: Scope): string =>
  JSON.stringify([...placeLists(scope)].filter(([, places]) => places.length));

export function isInPlaces({ place }: Pick<NewResource, 'place'>, scope: Scope): boolean {
  return matches(placeLists(scope).get(place.list) ?? [], place.name);
}

export function isExcluded({ id, type, name }: Pick<NewResource, 'id' | 'type' | 'name'>, scope: Scope): boolean {
  return matches(scope.exclude, name, id, type);
}

export function isInScope(resource: Pick<NewResource, 'id' | 'type' | 'name' | 'place'>, scope: Scope): boolean {
  return (
    isInPlaces(resource, scope) &&
    (scope.names.length === 0 || matches(scope.names, resource.name)) &&
    !isExcluded(resource, scope)
  );
}
