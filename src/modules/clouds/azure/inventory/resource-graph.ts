// Lists a subscription through Resource Graph.
import { UserError } from '../../../../domain/errors.js';
import type { Inventoried, PlaceInventory, PlaceListing, SetApart } from '../../../../domain/estate/scope-listing.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { matchesPattern } from '../../../../domain/globs.js';
import { field, leavesOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { cloudOfFeed } from '../../../../domain/watch/feed.js';
import type { AzureClients } from '../clients.js';
import { describeAzureFailure, statusOf } from '../failures.js';
import { ancestorsOf, groupNameOf, groupOf, isGroup, keyOf, nameOf, parentsOf, typeOf } from '../resource-id.js';
import { isSideEffect } from './listing.js';
import { feedOf } from './names.js';

const GRAPH = '/providers/Microsoft.ResourceGraph/resources';
const GRAPH_API = '2022-10-01';
const PERMISSIONS_API = '2022-04-01';
const PAGE_SIZE = 1000;

// Paging needs an order and the column `id`. Tags' values are never asked for, since one may hold a secret.
const COLUMNS =
  'project id, managedBy, endpoint = tostring(properties.privateEndpoint.id), tagKeys = bag_keys(tags) | order by id asc';
const GROUPS = `resourcecontainers | where type =~ 'microsoft.resources/subscriptions/resourcegroups' | ${COLUMNS}`;
const RESOURCES = `resources | ${COLUMNS}`;

const GAP =
  'Resource Graph lists resources and their groups. It leaves out most children, such as subnets, and role assignments and locks.';

/** Children that people make and pay for one by one. Any other child is a part of its parent. */
const STANDS_ALONE =
  /^microsoft\.(?:sql\/(?:servers|managedinstances)\/(?:databases|elasticpools)|web\/sites\/slots|automation\/automationaccounts\/runbooks|cdn\/profiles\/\w*endpoints|netapp\/.+|network\/privatednszones\/virtualnetworklinks|synapse\/workspaces\/\w+pools)$/;

const CONTROLLER_TAG = /^(?:aks-managed-|k8s-azure-|kubernetes\.io-created-for-|karpenter\.(?:sh|azure\.com)_)/i;

const DELETED: SetApart = { as: 'deleted', why: 'it has been deleted, and the inventory still lists it' };

const textsAt = (value: Json, key: string): string[] => leavesOf(field(value, key)).map((leaf) => String(leaf.value));

function wholeOf(row: Json, key: string): string | undefined {
  const type = typeOf(key);
  // A disk's `managedBy` is the machine that it is attached to.
  const holder = textOf(row, 'endpoint') || (type === 'microsoft.compute/disks' && textOf(row, 'managedBy'));
  if (holder) return keyOf(holder);
  const isMaster = type === 'microsoft.sql/servers/databases' && nameOf(key) === 'master';
  return STANDS_ALONE.test(type) && !isMaster ? undefined : parentsOf(key)[0];
}

function whyMadeByAzure(row: Json, key: string, groupManager: string): string | undefined {
  const managerOf = (id: string): string => (id.startsWith('/') ? `a ${typeOf(id)}` : 'a service');
  if (/\/microsoft\.containerservice\/managedclusters\//i.test(groupManager))
    return "it is an AKS cluster's node group, or is in one";
  if (groupManager) return `${managerOf(groupManager)} manages its resource group`;
  if (textOf(row, 'managedBy') && !wholeOf(row, key)) return `${managerOf(textOf(row, 'managedBy'))} manages it`;
  if (isSideEffect(key)) return 'Azure makes it by itself, beside what somebody asked for';
  return textsAt(row, 'tagKeys').some((tag) => CONTROLLER_TAG.test(tag))
    ? 'its tags say that a controller made it'
    : undefined;
}

class SubscriptionReader {
  private isCut = false;

  constructor(
    private readonly clients: AzureClients,
    private readonly subscription: string,
    private readonly most: number,
    private readonly signal?: AbortSignal,
  ) {}

  async list(): Promise<PlaceListing> {
    const groups = await this.query(GROUPS);
    const rows = [...groups, ...(await this.query(RESOURCES))];
    const managers = new Map(groups.map((group) => [keyOf(textOf(group, 'id')), textOf(group, 'managedBy')]));
    const onlyPlaces = await this.readableGroups([...managers.keys()]);
    // Resource Graph follows Resource Manager with a delay, so only the second says what has been deleted.
    const live = this.isCut ? undefined : await this.liveKeys(onlyPlaces);
    const resources = rows.flatMap((row): Inventoried[] => {
      const id = textOf(row, 'id');
      const key = keyOf(id);
      const group = groupNameOf(id);
      if (!group) return [];
      const top = isGroup(id) ? key : key.split('/').slice(0, 9).join('/');
      const isDeleted = live && !live.has(top) && (onlyPlaces?.includes(group.toLowerCase()) ?? true);
      const why = whyMadeByAzure(row, key, managers.get(groupOf(id)) ?? '');
      const apart = isDeleted ? DELETED : why === undefined ? undefined : { as: 'made-by-cloud' as const, why };
      const place = { list: 'resourceGroups', name: group };
      const inside = ancestorsOf(id);
      return [
        { id, key, type: typeOf(id), name: nameOf(id), place, target: key, inside, partOf: wholeOf(row, key), apart },
      ];
    });
    return { source: 'Resource Graph', resources, gaps: [GAP], problems: [], isCut: this.isCut, onlyPlaces };
  }

  private async query(query: string): Promise<Json[]> {
    const rows = new Map<string, Json>();
    let $skipToken = '';
    let total: number;
    do {
      const options = { $top: PAGE_SIZE, resultFormat: 'objectArray', ...($skipToken && { $skipToken }) };
      const body = { subscriptions: [this.subscription], query, options };
      const page = await this.clients.post(this.subscription, GRAPH, GRAPH_API, body, this.signal);
      const data = field(page, 'data');
      if (!Array.isArray(data)) throw new Error('its answer is not a list');
      for (const row of data) rows.set(keyOf(textOf(row, 'id')), row);
      total = Number(field(page, 'totalRecords') ?? Infinity);
      $skipToken = data.length ? textOf(page, '$skipToken') : '';
    } while ($skipToken && rows.size < this.most);
    // Rows shift between pages while resources come and go, and one can then be skipped.
    this.isCut ||= rows.size < total;
    return [...rows.values()];
  }

  /** Undefined if the identity may read the whole subscription. */
  private async readableGroups(groups: string[]): Promise<string[] | undefined> {
    if (await this.readsAllOf(`/subscriptions/${this.subscription}`)) return undefined;
    const readable: string[] = [];
    for (const group of groups) if (await this.readsAllOf(group)) readable.push(groupNameOf(group));
    return readable;
  }

  private async readsAllOf(scope: string): Promise<boolean> {
    const path = `${scope}/providers/Microsoft.Authorization/permissions`;
    const { items } = await this.clients
      .list(path, { 'api-version': PERMISSIONS_API }, this.signal)
      .catch((error: unknown) => {
        if (statusOf(error) === 403 || statusOf(error) === 404) return { items: [] };
        throw error;
      });
    return items.some(
      (permission) =>
        textsAt(permission, 'actions').some((action) => matchesPattern(action.toLowerCase(), '*/read')) &&
        !textsAt(permission, 'notActions').some((action) => /\/read$/i.test(action)),
    );
  }

  private async liveKeys(groups: string[] | undefined): Promise<Set<string>> {
    const client = await this.clients.resources(this.subscription);
    const options = { abortSignal: this.signal };
    const lists = groups
      ? groups.map((group) => client.resources.listByResourceGroup(group, options))
      : [client.resourceGroups.list(options), client.resources.list(options)];
    const keys = new Set(groups?.map((group) => `/subscriptions/${this.subscription}/resourcegroups/${group}`));
    for (const list of lists) for await (const { id = '' } of list) keys.add(keyOf(id));
    return keys;
  }
}

/** One inventory for each subscription that the state has resources in, and for the one that the plan is given. */
export async function azureInventories(
  clients: AzureClients,
  indexed: string[],
  signal?: AbortSignal,
): Promise<PlaceInventory[]> {
  const explained = (what: string) => (error: unknown) => {
    signal?.throwIfAborted();
    throw new UserError(describeAzureFailure(error, what, '*/read on the subscription'));
  };
  const ofState = indexed.flatMap((feed) => (cloudOfFeed(feed) === 'azure' ? feed.slice(feedOf('').length) : []));
  const subscriptions = unique([...ofState, keyOf(clients.env.ARM_SUBSCRIPTION_ID ?? '')]).filter(Boolean);
  if (subscriptions.length === 0) throw new UserError('its subscription is not known; set azure.subscriptionId');
  const reader = textOf(await clients.claims(signal).catch(explained('Azure')), 'oid');
  return subscriptions.map((subscription) => ({
    label: `subscription ${subscription}`,
    feed: feedOf(subscription),
    scopeList: 'resourceGroups',
    reader,
    list: (most, listSignal) =>
      new SubscriptionReader(clients, subscription, most, listSignal).list().catch(explained('Resource Graph')),
  }));
}
