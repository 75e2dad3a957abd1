import { NOT_KEPT, type LogWindow } from '../../../../domain/attribution/audit-log.js';
import { UserError } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { MINUTE } from '../../../../domain/time.js';
import {
  cloudOfFeed,
  type LogFeeds,
  type Presence,
  type Probed,
  type WatchedWrite,
} from '../../../../domain/watch/feed.js';
import type { NewResource, Scope } from '../../../../domain/watch/scope.js';
import type { AzureClients } from '../clients.js';
import { describeLogFailure, statusOf } from '../failures.js';
import { childrenOf, ROLE_ASSIGNMENTS, type Children } from '../inventory/child-table.js';
import { AzureInventory, findApiVersion } from '../inventory/inventory.js';
import { isSideEffect } from '../inventory/listing.js';
import { everythingUnder, feedOf } from '../inventory/names.js';
import {
  ancestorsOf,
  assignedScopeOf,
  groupNameOf,
  isGroup,
  keyOf,
  nameOf,
  parentsOf,
  subscriptionOf,
  typeOf,
} from '../resource-id.js';
import { azureScope } from '../settings.js';
import type { ActivityLog } from './activity-log.js';
import { pickEvidence, type Operation } from './operations.js';

/**
 * The API version to try for a type that its provider does not list. If ARM refuses it, the resource is reported as not
 * checked.
 */
const UNLISTED_API = '2023-01-01';

/** The longest time between an operation's first row and the `createdTime` of the resource that it creates. */
const CREATE_TAKES = 10 * MINUTE;

/** The collection that lists a child resource or role assignment, since its resource group's list does not. */
function collectionOf(id: string): { parent: string; children: Children } | undefined {
  if (typeOf(keyOf(id)) === 'microsoft.authorization/roleassignments')
    return { parent: ancestorsOf(id)[0] ?? '', children: ROLE_ASSIGNMENTS };
  const parent = parentsOf(id).at(-1);
  const isRecord = parent !== undefined && /dnszones$/.test(typeOf(parent)) && !/\/virtualnetworklinks\//i.test(id);
  const children = childrenOf(parent ?? '').find(
    ({ path }) => isRecord || keyOf(id).startsWith(keyOf(`${parent ?? ''}/${path}`)),
  );
  return parent && children && !children.builtIn?.test(id) ? { parent, children } : undefined;
}

/**
 * The resources that an operation may have created. A PUT both creates and updates, and not every provider keeps 201
 * for a create, so a later probe decides.
 */
function createdBy({ verb, method, tagsOnly, resourceId: id, key, created }: Operation): NewResource[] {
  const group = groupNameOf(id);
  if (verb !== 'write' || method === 'PATCH' || tagsOnly || !group || isSideEffect(id)) return [];
  const hasNoCreatedTime = isGroup(id) || collectionOf(id) !== undefined;
  if (hasNoCreatedTime && !created) return [];
  const place = { list: 'resourceGroups', name: group } as const;
  return [
    {
      key,
      id,
      type: typeOf(id),
      name: nameOf(id),
      place,
      inside: ancestorsOf(id),
      certain: hasNoCreatedTime,
      byEngine: false,
    },
  ];
}

export function toWatchedWrite(operation: Operation): WatchedWrite {
  const { key, verb, tagsOnly } = operation;
  const deletes = verb === 'delete' && !tagsOnly;
  const rewritesChildren = verb === 'write' && !tagsOnly && childrenOf(key).some(({ inline }) => inline);
  const scope = assignedScopeOf(key);
  const holders = scope ? [scope] : parentsOf(key);
  return {
    event: operation,
    targets: [key, ...holders, ...(deletes || rewritesChildren ? [everythingUnder(key)] : [])],
    creates: createdBy(operation),
    deletes: deletes ? [key] : [],
    evidence: pickEvidence(operation, () => NOT_KEPT),
  };
}

export class AzureFeeds implements LogFeeds {
  /** The probes have their own inventory, so that they never see a list that was cached before the plan. */
  private readonly inventory: AzureInventory;

  constructor(
    private readonly clients: AzureClients,
    private readonly log: Pick<ActivityLog, 'writesIn'>,
  ) {
    this.inventory = new AzureInventory(clients);
  }

  feedsFor(indexed: string[], scope: Scope): string[] {
    const { resourceGroups } = azureScope.read(scope);
    const subscription = this.clients.env.ARM_SUBSCRIPTION_ID;
    const scoped = subscription && resourceGroups.length ? [feedOf(keyOf(subscription))] : [];
    return unique([...indexed.filter((feed) => cloudOfFeed(feed) === 'azure'), ...scoped]);
  }

  async read(feed: string, window: LogWindow, signal?: AbortSignal): ReturnType<LogFeeds['read']> {
    try {
      const { writes, complete } = await this.log.writesIn(feed.slice(feedOf('').length), window, signal);
      return { writes: writes.map(toWatchedWrite), complete };
    } catch (error) {
      throw error instanceof UserError ? error : new UserError(describeLogFailure(error));
    }
  }

  async probe({ id, key, creator }: Probed, signal?: AbortSignal): Promise<Presence> {
    // An association, or a setting of the subscription, appears in no list.
    if (key !== keyOf(id) || !groupNameOf(id)) return 'unknown';
    try {
      const client = await this.clients.resources(subscriptionOf(id));
      const group = await client.resourceGroups.get(groupNameOf(id), { abortSignal: signal });
      if (group.managedBy) return 'service-made';
      if (isGroup(id)) return 'exists';
      const collection = collectionOf(id);
      const listed = await (collection
        ? this.inventory.collection(collection.parent, collection.children, signal)
        : this.inventory.inGroup(id, signal));
      const found = listed.find((resource: Json) => keyOf(textOf(resource, 'id')) === key);
      // A resource group's list leaves out most child resources, and everything that is attached to a resource.
      const isListed = collection !== undefined || ancestorsOf(id).length === 1;
      if (!found) return isListed || creator ? 'gone' : 'unknown';
      if (textOf(found, 'managedBy')) return 'service-made';
      if (!creator) return 'exists';
      const createdAt = Date.parse(textOf(found, 'createdTime'));
      return collection || Math.abs(createdAt - Date.parse(creator.time)) < CREATE_TAKES ? 'exists' : 'not-new';
    } catch (error) {
      signal?.throwIfAborted();
      return statusOf(error) === 404 ? 'gone' : 'unknown';
    }
  }

  async describe({ id, key }: Probed, signal?: AbortSignal): Promise<Json | undefined> {
    if (key !== keyOf(id)) return undefined;
    // A group has no settings.
    if (isGroup(id)) return {};
    try {
      const version = collectionOf(id)?.children.apiVersion ?? (await findApiVersion(this.clients, id, signal));
      return await this.clients.get(id, { 'api-version': version ?? UNLISTED_API }, signal);
    } catch {
      signal?.throwIfAborted();
      return undefined;
    }
  }
}
