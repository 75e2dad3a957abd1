import { textOf } from '../../../../domain/estate/tracked.js';
import { field, leavesOf } from '../../../../domain/json.js';
import type { AzureClients } from '../clients.js';
import { isGroup, subscriptionOf, typeOf } from '../resource-id.js';

const RESOURCES_API = '2021-04-01';

/** The newest stable version that the provider lists for a resource's type, or else for the type that it is part of. */
export async function findApiVersion(
  clients: AzureClients,
  id: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (isGroup(id)) return RESOURCES_API;
  const [namespace = '', ...names] = typeOf(id).split('/');
  const path = `/subscriptions/${subscriptionOf(id)}/providers/${namespace}`;
  const provider = await clients.get(path, { 'api-version': RESOURCES_API }, signal);
  const types = [field(provider, 'resourceTypes') ?? []].flat();
  const listed = [names.join('/'), names[0] ?? '']
    .map((name) => types.find((type) => textOf(type, 'resourceType').toLowerCase() === name.toLowerCase()))
    .find(Boolean);
  const versions = leavesOf(field(listed, 'apiVersions'))
    .map(({ value }) => String(value))
    .sort();
  return versions.findLast((version) => /^[\d-]+$/.test(version)) ?? versions.at(-1);
}
