import { isObject, leavesOf, mapFields, type Json, type JsonObject } from '../../../../domain/json.js';
import { isEmpty } from '../../../../domain/plan/meaning.js';
import { property } from '../audit/property-table.js';

/** Azure computes these properties for every type. */
const ALWAYS_READ_ONLY = ['etag', 'provisioningState', 'resourceGuid', 'defaultSecurityRules'];

/** A resource's properties without those that no request can set. `others` are read-only in its own type. */
export function writable(value: Json, others: string[] = []): Json {
  if (Array.isArray(value)) return value.map((item) => writable(item, others));
  if (!isObject(value)) return value;
  // A child inside its parent has an id and a type, which follow from its name.
  const derived = 'name' in value && 'properties' in value ? ['id', 'type'] : [];
  const leftOut = [...ALWAYS_READ_ONLY, ...others, ...derived];
  const kept = Object.entries(value).filter(([key, item]) => !leftOut.includes(key) && item !== null);
  return mapFields(Object.fromEntries(kept), (item) => writable(item, others));
}

// A member's fields have the same names in ARM and in azurerm, but for their case and underscores.

/** The fields that Azure computes, or that change when a resource is used rather than written. */
const READ_ONLY = [
  'createdOn',
  'createdBy',
  'updatedOn',
  'updatedBy',
  'ipConfigurations',
  'ipConfigurationProfiles',
  'privateEndpoints',
  'serviceAssociationLinks',
  'purpose',
  'resourceNavigationLinks',
  'applicationGatewayIPConfigurations',
  'networkIntentPolicies',
  'hasBgpOverride',
  'peeringState',
  'peeringSyncLevel',
  'remoteAddressSpace',
  'remoteVirtualNetworkAddressSpace',
  'state',
  'remoteBgpCommunities',
  'remoteVirtualNetworkEncryption',
  'routeServiceVips',
  'remoteGateways',
];

/** The texts under any of these names. */
export function textsIn(value: Json | undefined, ...names: string[]): string[] {
  return names.flatMap((name) => leavesOf(property(value, name)).map((leaf) => String(leaf.value))).filter(Boolean);
}

export function textIn(value: Json | undefined, ...names: string[]): string {
  return textsIn(value, ...names)[0] ?? '';
}

/** Puts a resource's name beside its properties, as azurerm's blocks do. A list entry already has that shape. */
export function flattened(resource: Json | undefined): JsonObject {
  const properties = property(resource, 'properties');
  if (!isObject(properties)) return isObject(resource) ? resource : {};
  const name = textIn(resource, 'name').split('/').at(-1);
  return { ...(name && { name }), ...properties };
}

/** What a finding shows of a member that ARM listed. It stays the same until somebody writes the member. */
export function shownValue(resource: Json): JsonObject {
  const fields = Object.entries(writable(flattened(resource), READ_ONLY) as JsonObject);
  return Object.fromEntries(fields.filter(([, value]) => !isEmpty(value)));
}

/** An access policy's permissions, such as `secrets get`, sorted. */
export function permissionsOf(policy: Json | undefined): string[] {
  return ['certificate', 'key', 'secret', 'storage']
    .flatMap((object) => {
      const list = object === 'storage' ? object : `${object}s`;
      const verbs = [...textsIn(property(policy, 'permissions'), list), ...textsIn(policy, `${object}_permissions`)];
      return verbs.map((verb) => `${list} ${verb.toLowerCase()}`);
    })
    .sort();
}
