import type { Inventory, ListedResource, Listing } from '../../../../domain/estate/contents.js';
import { textOf, type NamedResource } from '../../../../domain/estate/tracked.js';
import { field, leavesOf, type Json } from '../../../../domain/json.js';
import type { AzureClients } from '../clients.js';
import { describeAzureFailure } from '../failures.js';
import { groupNameOf, groupOf, isGroup, isUnder, keyOf, subscriptionOf, typeOf } from '../resource-id.js';
import { childrenOf, LOCKS, NETWORK_API, ROLE_ASSIGNMENTS, type Children } from './child-table.js';
import { describeGaps, GROUP_NOTE, listedUnder, toLiveThing } from './listing.js';
import { armIdentityOf } from './names.js';

/** The properties that show a subnet to be in use. Each entry is part of the resource that uses the subnet. */
const SUBNET_USERS = ['ipConfigurations', 'privateEndpoints', 'serviceAssociationLinks'];

const topResourceOf = (id: string): string => id.split('/').slice(0, 9).join('/');

/** Lists resources through ARM. Each list is requested once, however many destroys are in its resource group. */
export class AzureInventory implements Inventory {
  private readonly lists = new Map<string, Promise<Json[]>>();

  constructor(private readonly clients: AzureClients) {}

  async list(resource: NamedResource, state: NamedResource[], signal?: AbortSignal): Promise<Listing> {
    const { id, links } = armIdentityOf(resource.type, resource.values) ?? { id: '' };
    // An association, or a setting of the subscription, contains nothing.
    if (links || !groupNameOf(id)) return { things: [] };
    try {
      const parts = await Promise.all([
        this.inGroup(id, signal).then((listed) => listedUnder(id, listed, state)),
        this.children(id, signal),
        this.extensions(id, signal),
        this.subnetUsers(id, signal),
      ]);
      const things = [...new Map(parts.flat().map((thing) => [thing.key, thing])).values()];
      return { things, notes: isGroup(id) ? [GROUP_NOTE] : [], gaps: describeGaps(id, resource.type) };
    } catch (error) {
      signal?.throwIfAborted();
      return { notChecked: describeAzureFailure(error, 'the resource list', '*/read on the resource group') };
    }
  }

  /** Lists a resource group, with each resource's `createdTime`, which tells a create from an update. */
  inGroup(id: string, abortSignal?: AbortSignal): Promise<Json[]> {
    return this.once(`${subscriptionOf(id)} ${groupNameOf(keyOf(id))}`, async () => {
      const client = await this.clients.resources(subscriptionOf(id));
      const listed: Json[] = [];
      const options = { expand: 'createdTime', abortSignal };
      for await (const entry of client.resources.listByResourceGroup(groupNameOf(id), options)) {
        listed.push({
          id: entry.id ?? '',
          managedBy: entry.managedBy ?? '',
          createdTime: entry.createdTime?.toJSON() ?? '',
        });
      }
      return listed;
    });
  }

  collection(parent: string, { path, apiVersion }: Children, signal?: AbortSignal): Promise<Json[]> {
    return this.once(keyOf(`${parent}/${path}`), async () => {
      const query = { 'api-version': apiVersion };
      const { items, complete } = await this.clients
        .list(`${parent}/${path}`, query, signal)
        .catch((error: unknown) => {
          // An account that holds only blobs has no shares to list, and the other way round.
          if ((error as { code?: string }).code === 'FeatureNotSupportedForAccount')
            return { items: [], complete: true };
          throw error;
        });
      if (!complete) throw new Error(`it has more than ${items.length} ${path}`);
      return items;
    });
  }

  /** The entries of a list that is a property of its parent, and has no collection of its own. */
  async entries(parent: string, { path, apiVersion }: Children, signal?: AbortSignal): Promise<Json[]> {
    const resource = await this.clients.get(parent, { 'api-version': apiVersion }, signal);
    return [field(field(resource, 'properties'), path) ?? []].flat();
  }

  private async children(id: string, signal?: AbortSignal): Promise<ListedResource[]> {
    const lists = childrenOf(id).map(async (kind) =>
      (await this.collection(id, kind, signal))
        .map((child) => textOf(child, 'id'))
        .filter((child) => !kind.builtIn?.test(child))
        .map((child) => toLiveThing(child, { holdsData: kind.holdsData ?? false })),
    );
    return (await Promise.all(lists)).flat();
  }

  /** A role assignment is deleted with its scope. A lock above or below a resource blocks its delete. */
  private async extensions(id: string, signal?: AbortSignal): Promise<ListedResource[]> {
    const [assignments = [], locks = []] = await Promise.all(
      [ROLE_ASSIGNMENTS, LOCKS].map(async (kind) =>
        (await this.collection(groupOf(id), kind, signal)).map((entry) => textOf(entry, 'id')),
      ),
    );
    const covers = (lock: string): boolean => isUnder(id, lock.split('/').slice(0, -4).join('/'));
    return [
      ...assignments.filter((assignment) => isUnder(assignment, id)).map((assignment) => toLiveThing(assignment)),
      ...locks
        .filter((lock) => isUnder(lock, id) || covers(lock))
        .map((lock) => toLiveThing(lock, { effect: 'blocks' })),
    ];
  }

  private async subnetUsers(id: string, signal?: AbortSignal): Promise<ListedResource[]> {
    if (typeOf(keyOf(id)) !== 'microsoft.network/virtualnetworks/subnets') return [];
    const properties = field(await this.clients.get(id, { 'api-version': NETWORK_API }, signal), 'properties');
    const parts = SUBNET_USERS.flatMap((key) => [field(properties, key) ?? []].flat());
    const users = parts.map((part) => textOf(field(part, 'properties'), 'link') || textOf(part, 'id'));
    const managers = new Map(
      (await this.inGroup(id, signal)).map((entry) => [keyOf(textOf(entry, 'id')), keyOf(textOf(entry, 'managedBy'))]),
    );
    return users.filter(Boolean).map((user) => {
      const top = isUnder(user, id) ? user : topResourceOf(user);
      return toLiveThing(top, { effect: 'blocks', holdsData: false, owners: [managers.get(keyOf(top)) ?? ''] });
    });
  }

  private once(key: string, work: () => Promise<Json[]>): Promise<Json[]> {
    const list = this.lists.get(key) ?? work();
    this.lists.set(key, list);
    return list;
  }
}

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
