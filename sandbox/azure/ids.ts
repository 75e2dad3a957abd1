const GROUP_TYPE = 'Microsoft.Resources/resourceGroups';

export function segmentsOf(path: string): string[] {
  return path.split('/').filter(Boolean);
}

export function pathOf(segments: string[]): string {
  return `/${segments.join('/')}`;
}

export function same(first: string | undefined, second: string | undefined): boolean {
  return first?.toLowerCase() === second?.toLowerCase();
}

export function isWithin(id: string, scope: string): boolean {
  return `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
}

/** Ids are pairs of segments. One more names a collection, or an action. */
export function isResourceId(path: string): boolean {
  return segmentsOf(path).length % 2 === 0;
}

export function nameOf(path: string): string {
  return segmentsOf(path).at(-1) ?? '';
}

export function withoutName(path: string): string {
  return pathOf(segmentsOf(path).slice(0, -1));
}

export function groupOf(id: string): string | undefined {
  return /^\/subscriptions\/[^/]+\/resourceGroups\/([^/]+)/i.exec(id)?.[1];
}

export function withUpperCaseGroup(id: string): string {
  return id.replace(/(?<=\/resourceGroups\/)[^/]+/i, (group) => group.toUpperCase());
}

/** The resource, group or subscription that holds a resource or a collection. */
export function parentOf(path: string): string {
  const above = segmentsOf(path).slice(0, isResourceId(path) ? -2 : -1);
  return pathOf(same(above.at(-2), 'providers') ? above.slice(0, -2) : above);
}

/** Of a resource, or of a collection's members: `Microsoft.Network/virtualNetworks/subnets`. */
export function typeOf(path: string): string {
  const segments = segmentsOf(path);
  const provider = segments.findLastIndex((segment, index) => index % 2 === 0 && same(segment, 'providers'));
  const kinds = (from: number): string[] => segments.slice(from).filter((_, index) => index % 2 === 0);
  const namespace = provider < 0 ? undefined : segments[provider + 1];
  if (namespace) return [namespace, ...kinds(provider + 2)].join('/');
  return segments.length <= 4 && same(segments[2], 'resourceGroups')
    ? GROUP_TYPE
    : ['Microsoft.Resources', ...kinds(0)].join('/');
}

export function isGroup(id: string): boolean {
  return typeOf(id) === GROUP_TYPE;
}

export function namespaceOf(typeOrOperation: string): string {
  return typeOrOperation.split('/')[0] ?? '';
}

/** The name that roles and the Activity Log have for a request. */
export function operationOf(method: string, path: string): string {
  const type = isGroup(path) ? 'Microsoft.Resources/subscriptions/resourceGroups' : typeOf(path);
  if (method === 'GET' || method === 'HEAD' || same(nameOf(path), 'checkNameAvailability')) return `${type}/read`;
  if (method === 'POST') return `${type}/action`;
  return `${type}/${method === 'DELETE' ? 'delete' : 'write'}`;
}
