import { field, type JsonObject } from '../../src/domain/json.js';
import { MINUTE } from '../../src/domain/time.js';
import { ok, refusal, type ArmRequest, type Reply } from './http.js';
import { nameOf, same, withoutName } from './ids.js';
import type { Store } from './store.js';

const LIMITS = { window: 5 * MINUTE, group: 2, subscription: 5 };

export interface TestNotification {
  group: string;
  at: number;
  body: JsonObject;
  /** A test sets it. Azure takes about two minutes. */
  isFinished?: boolean;
}

/** Test notifications, with Azure's limits. A receiver named `unreachable` fails. */
export class ActionGroups {
  readonly notifications: TestNotification[] = [];

  constructor(private readonly store: Store) {}

  handle(request: ArmRequest): Reply | undefined {
    const { method, path } = request;
    if (method === 'POST' && /\/actionGroups\/[^/]+\/createNotifications$/i.test(path)) return this.create(request);
    if (method === 'GET' && /\/actionGroups\/[^/]+\/notificationStatus\/\d+$/i.test(path)) return this.status(path);
    return undefined;
  }

  private create({ path, body, url }: ArmRequest): Reply {
    const group = withoutName(path);
    if (!this.store.has(group)) return refusal(404, 'ResourceNotFound', 'The action group was not found.');
    if (!body.alertType || receiversIn(body).length === 0)
      return refusal(400, 'BadRequest', 'There are no valid receivers in the request.');
    const recent = this.notifications.filter(({ at }) => at > Date.now() - LIMITS.window);
    if (
      recent.length >= LIMITS.subscription ||
      recent.filter((notification) => same(notification.group, group)).length >= LIMITS.group
    )
      return { ...refusal(429, 'TooManyRequests', 'Too many test notifications.'), headers: { 'retry-after': '300' } };
    const id = this.notifications.push({ group, at: Date.now(), body }) - 1;
    return { status: 202, headers: { location: `${url.origin}${group}/notificationStatus/${id}${url.search}` } };
  }

  private status(path: string): Reply {
    const { body = {}, isFinished } = this.notifications[Number(nameOf(path))] ?? {};
    const actionDetails = receiversIn(body).map((name) => ({
      Name: name,
      Status: name === 'unreachable' ? 'Failed' : 'Succeeded',
    }));
    return isFinished ? ok({ state: 'Complete', actionDetails }) : { status: 202, body: { state: 'InProgress' } };
  }
}

function receiversIn(body: JsonObject): string[] {
  return Object.values(body).flatMap((list) =>
    Array.isArray(list) ? list.map((receiver) => field(receiver, 'name') as string) : [],
  );
}
