// Resource Graph, for queries that project columns from one table. It answers with what the caller may read, and says
// nothing of the rest.
import { textOf } from '../../src/domain/estate/tracked.js';
import { field, keysOf, leavesOf, type JsonObject } from '../../src/domain/json.js';
import { byText } from '../../src/domain/lists.js';
import type { Authorization } from './authorization.js';
import { ok, refusal, type ArmRequest, type Reply } from './http.js';
import { SUBSCRIPTION, SUBSCRIPTION_SCOPE } from './identities.js';
import { isGroup, same } from './ids.js';
import { listedWithin } from './listing.js';
import type { Resource, Store } from './store.js';

export const GRAPH_PATH = '/providers/Microsoft.ResourceGraph/resources';

const LARGEST_PAGE = 1000;

export class ResourceGraph {
  /** Resources that it still lists, although they have been deleted. */
  readonly lagging: Resource[] = [];
  /** A page may hold fewer rows than were asked for. */
  pageSize = 5;
  /** After this many rows it gives no token for the rest, as when a result is truncated. */
  mostRows = Infinity;

  constructor(
    private readonly store: Store,
    private readonly authorization: Authorization,
  ) {}

  query({ identity, body }: ArmRequest): Reply {
    const table = /^(resources|resourcecontainers) \|.* project id,.*\| order by id asc$/.exec(
      textOf(body, 'query'),
    )?.[1];
    const top = Number(field(body.options, '$top') ?? 100);
    if (!table || top > LARGEST_PAGE) return refusal(400, 'BadRequest', 'The query is not valid.');
    const mayRead = ({ id, type }: Resource): boolean => this.authorization.allows(identity, `${type}/read`, id);
    const groups = this.store
      .within(SUBSCRIPTION_SCOPE)
      .flatMap(({ resource }) => (isGroup(resource.id) ? [resource] : []));
    const isOwn = leavesOf(body.subscriptions).some(({ value }) => same(String(value), SUBSCRIPTION));
    if (!isOwn) return refusal(403, 'AccessDenied', 'Access is denied to the requested resource.');

    const resources = [
      ...listedWithin(this.store, SUBSCRIPTION_SCOPE).map(({ resource }) => resource),
      ...this.lagging,
    ];
    const rows = (table === 'resources' ? resources : groups).filter(mayRead).sort(byText(({ id }) => id));
    const start = Number(field(body.options, '$skipToken') ?? 0);
    const end = Math.min(start + top, start + this.pageSize, this.mostRows);
    const data = rows.slice(start, end).map(({ id, managedBy = '', properties, tags }): JsonObject => ({
      id,
      managedBy,
      endpoint: textOf(field(properties, 'privateEndpoint'), 'id'),
      tagKeys: tags ? keysOf(tags) : null,
    }));
    const isTruncated = end === this.mostRows && end < rows.length;
    return ok({
      totalRecords: rows.length,
      count: data.length,
      resultTruncated: String(isTruncated),
      data,
      ...(end < rows.length && !isTruncated && { $skipToken: String(end) }),
    });
  }
}
