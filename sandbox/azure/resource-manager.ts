import { ActionGroups } from './action-groups.js';
import { LOG_PATH, type ActivityLog } from './activity-log.js';
import { Authorization } from './authorization.js';
import { Deployments } from './deployments.js';
import { forbidden, ok, refusal, type ArmRequest, type Reply } from './http.js';
import { MANAGEMENT_GROUP_SCOPE, principalOf, SUBSCRIPTION, SUBSCRIPTION_SCOPE } from './identities.js';
import { isGroup, isWithin, nameOf, operationOf, parentOf, same, withoutName } from './ids.js';
import { listedWithin, listResources } from './listing.js';
import { GRAPH_PATH, ResourceGraph } from './resource-graph.js';
import { handleResource, notFound } from './resources.js';
import { Services } from './services.js';
import { Store } from './store.js';

const LISTING = /^\/subscriptions\/[^/]+(?:\/resourceGroups\/[^/]+)?\/resources$/i;

/** Takes an authenticated request through authorization, its route and the log. */
export class ResourceManager {
  listingDenied = false;
  /** The operations that nobody may call, as under a deny assignment. */
  denied: RegExp | undefined;

  readonly store = new Store();
  private readonly authorization = new Authorization(this.store);
  readonly graph = new ResourceGraph(this.store, this.authorization);
  private readonly services = new Services(this.store);
  readonly actionGroups = new ActionGroups(this.store);
  readonly deployments = new Deployments(this.store, this.authorization, (request) => this.handle(request));

  constructor(private readonly log: ActivityLog) {}

  handle(request: ArmRequest): Reply {
    const { identity, method, path, url, body, correlationId } = request;
    if (!url.searchParams.has('api-version')) {
      return refusal(400, 'MissingApiVersionParameter', 'The api-version query parameter is required.');
    }
    if (same(path, '/subscriptions')) return ok({ value: [{ id: SUBSCRIPTION_SCOPE, subscriptionId: SUBSCRIPTION }] });
    if (method === 'POST' && same(path, GRAPH_PATH))
      return this.listingDenied
        ? forbidden(principalOf(identity).objectId, 'Microsoft.ResourceGraph/resources/read', path)
        : this.graph.query(request);
    // Built-in role definitions are also read at the tenant's root.
    const isAboveSubscription = isWithin(path, MANAGEMENT_GROUP_SCOPE);
    const scope = /^\/providers\//i.test(path) && !isAboveSubscription ? SUBSCRIPTION_SCOPE : path;
    if (!isWithin(scope, SUBSCRIPTION_SCOPE) && !isAboveSubscription) {
      return refusal(404, 'SubscriptionNotFound', `The subscription of '${path}' could not be found.`);
    }
    const operation = operationOf(method, path);
    const contents = method === 'DELETE' && isGroup(path) ? listedWithin(this.store, path) : [];
    const isDenied = (this.listingDenied && LISTING.test(path)) || this.denied?.test(operation);
    const isAllowed = this.authorization.allows(identity, operation, scope) && !isDenied;
    const reply = isAllowed ? this.route(request) : forbidden(principalOf(identity).objectId, operation, path);
    // A management group has a log of its own.
    if (operation.endsWith('/read') || isAboveSubscription) return reply;

    const write = { identity, method, correlationId, status: reply.status };
    // Deleting a group deletes each resource in it, in the caller's name.
    if (isAllowed) for (const { resource } of contents) this.log.record({ ...write, path: resource.id });
    this.log.record({ ...write, path, body: method === 'PUT' || method === 'PATCH' ? body : undefined });
    return reply;
  }

  private route(request: ArmRequest): Reply {
    const { method, path } = request;
    if (method === 'GET' && same(path, LOG_PATH)) return this.log.list(request);
    const ofActionGroups = this.actionGroups.handle(request);
    if (ofActionGroups) return ofActionGroups;
    const parent = parentOf(same(nameOf(path), 'whatIf') ? withoutName(path) : path);
    if (parent !== '/' && !this.store.has(parent)) return notFound(this.store, parent);
    if (method === 'GET' && LISTING.test(path)) return listResources(this.store, request);
    return (
      this.deployments.handle(request) ??
      this.authorization.handle(request) ??
      this.services.handle(request) ??
      handleResource(this.store, request)
    );
  }
}
