// ARM compares ids without case, and returns them in whatever case each caller last used.

export function isResourceId(text: string): boolean {
  return /^\/subscriptions\/[^/]+(?:\/|$)/i.test(text);
}

export function keyOf(id: string): string {
  return id.toLowerCase().replace(/\?api-version=.*$|\/+$/, '');
}

export function subscriptionOf(id: string): string {
  return keyOf(id).split('/')[2] ?? '';
}

/** The resource group's name, in the id's own letter case. It is empty for an id above any group. */
export function groupNameOf(id: string): string {
  return /^\/subscriptions\/[^/]+\/resourcegroups\/([^/]+)/i.exec(id)?.[1] ?? '';
}

export function isGroup(id: string): boolean {
  return /^\/subscriptions\/[^/]+\/resourcegroups\/[^/]+$/.test(keyOf(id));
}

export function isUnder(id: string, ancestor: string): boolean {
  return keyOf(id).startsWith(`${keyOf(ancestor)}/`);
}

function pairsOf(id: string): [kind: string, name: string][] {
  const segments = id.split('/').filter(Boolean);
  return segments.flatMap((kind, index) => (index % 2 ? [] : [[kind, segments[index + 1] ?? '']]));
}

const isNamespace = ([kind]: [string, string]): boolean => kind.toLowerCase() === 'providers';

export function nameOf(id: string): string {
  return pairsOf(id).at(-1)?.[1] ?? '';
}

/** The resource type, such as `Microsoft.Network/virtualNetworks/subnets`, in the id's own letter case. */
export function typeOf(id: string): string {
  const pairs = pairsOf(id);
  const start = pairs.findLastIndex(isNamespace);
  if (start < 0) return `Microsoft.Resources/${isGroup(id) ? 'resourceGroups' : 'subscriptions'}`;
  return [pairs[start]?.[1], ...pairs.slice(start + 1).map(([kind]) => kind)].join('/');
}

/** The keys of everything that contains a resource, nearest first, up to its resource group. */
export function ancestorsOf(id: string): string[] {
  const pairs = pairsOf(keyOf(id));
  return pairs
    .flatMap((pair, index) =>
      index === 0 || index === pairs.length - 1 || isNamespace(pair)
        ? []
        : [
            `/${pairs
              .slice(0, index + 1)
              .flat()
              .join('/')}`,
          ],
    )
    .reverse();
}

/** The keys of a child resource's parents. An extension, such as a role assignment, is not a child of its scope. */
export function parentsOf(id: string): string[] {
  return ancestorsOf(id).slice(0, typeOf(id).split('/').length - 2);
}

/** The key of the resource group that an id names or lies in. */
export function groupOf(id: string): string {
  return keyOf(id).split('/').slice(0, 5).join('/');
}

/** The key of what a role assignment is set on. Undefined for any other id. */
export function assignedScopeOf(id: string): string | undefined {
  return /^(.+)\/providers\/microsoft\.authorization\/roleassignments\/[^/]+$/.exec(keyOf(id))?.[1];
}
