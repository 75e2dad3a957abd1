import { createHttpHeaders, createPipelineRequest, type PipelineResponse } from '@azure/core-rest-pipeline';
import { UserError } from '../../../domain/errors.js';
import { textOf } from '../../../domain/estate/tracked.js';
import { embeddedJson, field, isObject, type Json } from '../../../domain/json.js';
import { SECOND } from '../../../domain/time.js';
import { parseRetryAfter } from '../../../infra/http/secret-url.js';
import { RateLimited } from '../../../ports/notifier.js';
import type { AzureClients } from '../../clouds/azure/clients.js';
import { nameOf, subscriptionOf } from '../../clouds/azure/resource-id.js';

const API_VERSION = '2023-01-01';
const REQUEST_TIMEOUT = 30 * SECOND;

export type Receivers = Record<string, Json[]>;

/** One action group. The SDK's last release for Node 20 cannot send a test notification, so the requests are built here. */
export class ActionGroup {
  readonly name: string;

  constructor(
    private readonly clients: AzureClients,
    private readonly id: string,
    private readonly signal: AbortSignal,
  ) {
    this.name = nameOf(id);
  }

  /** The enabled receivers, by kind. They hold webhook URLs and phone numbers, so they are never stored. */
  async receivers(): Promise<Receivers> {
    const response = await this.send('GET', this.buildPath(''), 'Microsoft.Insights/actionGroups/read');
    const properties = field(embeddedJson(response.bodyAsText), 'properties');
    if (field(properties, 'enabled') === false) throw new UserError(`The action group ${this.name} is disabled.`);
    const lists = Object.entries(isObject(properties) ? properties : {}).flatMap(([kind, list]): [string, Json[]][] => {
      // A test is sent to whoever it names, including those who have unsubscribed.
      const enabled = Array.isArray(list) ? list.filter((receiver) => field(receiver, 'status') !== 'Disabled') : [];
      return kind.endsWith('Receivers') && enabled.length ? [[kind, enabled]] : [];
    });
    if (lists.length === 0) throw new UserError(`The action group ${this.name} has no receiver that is enabled.`);
    return Object.fromEntries(lists);
  }

  /** Sends a test notification, and returns the URL at which Azure reports the result. */
  async notify(receivers: Receivers): Promise<string | undefined> {
    const body = JSON.stringify({ alertType: 'activitylog', ...receivers });
    const url = this.buildPath('/createNotifications');
    return (await this.send('POST', url, 'Microsoft.Insights/createNotifications/*', body)).headers.get('location');
  }

  /** The receivers that Azure did not reach. Undefined until Azure has finished sending. */
  async missed(location: string): Promise<string[] | undefined> {
    const { pathname, search } = new URL(location);
    const { bodyAsText } = await this.send('GET', pathname + search, 'Microsoft.Insights/notificationStatus/read');
    const status = embeddedJson(bodyAsText);
    if (!/^(?:complete|failed)/i.test(textOf(status, 'state'))) return undefined;
    const details = field(status, 'actionDetails');
    return (Array.isArray(details) ? details : [])
      .filter((detail) => !/^(?:succeeded|complete)/i.test(textOf(detail, 'Status')))
      .map((detail) => textOf(detail, 'Name'));
  }

  private buildPath(suffix: string): string {
    return `${this.id.split('/').map(encodeURIComponent).join('/')}${suffix}?api-version=${API_VERSION}`;
  }

  private async send(
    method: 'GET' | 'POST',
    path: string,
    permission: string,
    body?: string,
  ): Promise<PipelineResponse> {
    const client = await this.clients.resources(subscriptionOf(this.id));
    // Each retry would count against Azure's limit.
    client.pipeline.removePolicy({ phase: 'Retry' });
    const headers = createHttpHeaders({ 'content-type': 'application/json' });
    const options = {
      url: client.$host + path,
      method,
      headers,
      body,
      abortSignal: this.signal,
      timeout: REQUEST_TIMEOUT,
    };
    const response = await client.sendRequest(createPipelineRequest(options));
    const { status } = response;
    if (status < 300) return response;
    // Only the code is kept, because Azure's message may quote a receiver.
    const answer = embeddedJson(response.bodyAsText);
    const code = textOf(field(answer, 'error') ?? answer, 'code');
    const problem = `Azure answered ${status}${code && ` ${code}`} for the action group ${this.name}.`;
    if (status === 429) throw new RateLimited(problem, parseRetryAfter(response.headers.get('retry-after')));
    throw new UserError(status === 403 ? `${problem} Allow ${permission} on it.` : problem);
  }
}
