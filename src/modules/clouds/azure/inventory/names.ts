import { textOf, type NamedResource, type Tracked } from '../../../../domain/estate/tracked.js';
import { field, keysOf, type Json } from '../../../../domain/json.js';
import { keysInBody, reportedKeys } from '../members/bodies.js';
import { locateMember } from '../members/kinds.js';
import { ancestorsOf, isResourceId, keyOf, subscriptionOf } from '../resource-id.js';
import { isArmType, isDeclared } from '../what-if.js';
import { childrenOf } from './child-table.js';

/** If a resource's `id` is a data-plane URL, another of these attributes holds its ARM id. */
const OWN_IDS = ['id', 'resource_manager_id', 'resource_versionless_id', 'role_definition_resource_id'];

export function isAzureResource({ type }: { type: string }): boolean {
  return /^(?:azurerm|azapi)_/.test(type) || isArmType(type);
}

export interface ArmIdentity {
  /** The ARM resource that receives the writes. */
  id: string;
  /** For an association or a setting, which ARM does not treat as a resource: the ids that it links to `id`. */
  links?: string[];
}

export function armIdentityOf(type: string, values: Json): ArmIdentity | undefined {
  const own = OWN_IDS.map((key) => textOf(values, key)).find(isResourceId);
  if (!own) return undefined;
  const [id = '', second] = own.split('|');
  if (type === 'azurerm_monitor_diagnostic_setting' && second)
    return { id: `${id}/providers/Microsoft.Insights/diagnosticSettings/${second}` };
  if (type === 'azurerm_role_definition') return { id };
  const others = keysOf(values)
    .filter((key) => key.endsWith('_id') && !OWN_IDS.includes(key))
    .map((key) => keyOf(textOf(values, key)))
    .filter(isResourceId);
  const isLink = second !== undefined || others.includes(keyOf(id));
  return isLink ? { id, links: others.filter((other) => other !== keyOf(id)) } : { id };
}

export const feedOf = (subscription: string): string => `azure.${subscription}`;

/** What a write to an ancestor targets, to reach everything under it. */
export const everythingUnder = (key: string): string => `under ${key}`;

/** The keys of the children that a resource manages in inline blocks, according to `side`. */
function inlineKeys(resource: Tracked, id: string, side: Json, hasOwnChildren: (path: string) => boolean): string[] {
  return childrenOf(id).flatMap(({ path, inline, rarelyInline }) => {
    if (!inline) return [];
    const collection = keyOf(`${id}/${path}`);
    // Azure returns children inside the parent whoever created them. If the code is gone, the usual style for the type
    // is assumed.
    const isInline = resource.arguments?.includes(inline) ?? !(rarelyInline ?? hasOwnChildren(collection));
    const members = isInline ? [field(side, inline) ?? []].flat() : [];
    return members.map((member) => keyOf(`${collection}/${textOf(member, 'name')}`));
  });
}

export function nameAzureResources(state: Tracked[]): NamedResource[] {
  const found = state.filter(isAzureResource).flatMap((resource) => {
    const identity = armIdentityOf(resource.type, resource.values);
    return identity ? [{ resource, ...identity }] : [];
  });
  const collections = new Set(found.map(({ id }) => keyOf(id).replace(/\/[^/]*$/, '')));
  return found.map(({ resource, id, links }) => {
    const key = keyOf(id);
    const claim = links ? `${resource.type} ${keyOf(textOf(resource.values, 'id'))}` : key;
    const inline = (side: Json): string[] =>
      links ? [] : inlineKeys(resource, id, side, (path) => collections.has(path));
    const [declared, planned] = isDeclared(resource)
      ? [keysInBody(id, resource.template), reportedKeys(resource)]
      : [inline(resource.stored), inline(resource.values)];
    // An access policy, like any entry of its parent's list, has an id of its own only in Terraform.
    const place = locateMember(id);
    const writtenAs = place?.kind.isEntry ? [keyOf(place.parent)] : [];
    const names = {
      id,
      claim,
      keys: [claim, ...declared],
      planned,
      mentions: [key, ...writtenAs, ...ancestorsOf(id).map(everythingUnder)],
      feeds: [feedOf(subscriptionOf(id))],
    };
    return { ...resource, names };
  });
}
