import type { MonitorClient } from '@azure/arm-monitor';
import type { ResourceManagementClient } from '@azure/arm-resources';
import {
  createDefaultHttpClient,
  createHttpHeaders,
  createPipelineFromOptions,
  createPipelineRequest,
  RestError,
  type HttpClient,
  type PipelineResponse,
} from '@azure/core-rest-pipeline';
import type { TokenCredential } from '@azure/identity';
import { textOf } from '../../../domain/estate/tracked.js';
import { embeddedJson, field, type Json } from '../../../domain/json.js';
import { SECOND } from '../../../domain/time.js';
import { NetworkAgent } from '../../../infra/http/agent.js';
import type { Variables } from '../../../infra/process/environment.js';
import { findEndpoints, type Endpoints } from './endpoints.js';
import { credentialFor } from './identity/credential.js';
import { subscriptionOf } from './resource-id.js';

const REQUEST_TIMEOUT = 30 * SECOND;
const MOST_PAGES = 20;
const STORAGE_SCOPE = 'https://storage.azure.com/.default';
const STORAGE_API = '2023-11-03';

function bodyOf(response: PipelineResponse): Json {
  const body = embeddedJson(response.bodyAsText) ?? null;
  if (response.status < 300) return body;
  const error = field(body, 'error');
  const details = { statusCode: response.status, code: textOf(error, 'code') };
  throw new RestError(textOf(error, 'message') || `it answered ${response.status}`, details);
}

/** The SDK's own choice of a proxy is overruled: it reads only this process's variables, and it proxies loopback. */
export function httpClientFor(env: NodeJS.ProcessEnv): HttpClient {
  const client = createDefaultHttpClient();
  const agent = new NetworkAgent(env);
  return { sendRequest: (request) => client.sendRequest(Object.assign(request, { agent })) };
}

/** The SDK's clients, for the cloud and the identity that the plan has. Each SDK loads when it is first used. */
export class AzureClients {
  private session: Promise<{ endpoints: Endpoints; credential: TokenCredential }> | undefined;

  constructor(
    readonly env: Variables,
    private readonly httpClient = httpClientFor(env),
  ) {}

  async monitor(subscription: string): Promise<MonitorClient> {
    const [credential, options] = await this.clientArguments();
    const sdk = await import('@azure/arm-monitor');
    return new sdk.MonitorClient(credential, subscription, options);
  }

  async resources(subscription: string): Promise<ResourceManagementClient> {
    const [credential, options] = await this.clientArguments();
    const sdk = await import('@azure/arm-resources');
    return new sdk.ResourceManagementClient(credential, subscription, options);
  }

  async credential(): Promise<TokenCredential> {
    return (await this.signIn()).credential;
  }

  /** The claims of the identity's own token, which say who it is. */
  async claims(signal?: AbortSignal): Promise<Json> {
    const { endpoints, credential } = await this.signIn();
    const answer = await credential.getToken(endpoints.scope, { abortSignal: signal });
    return embeddedJson(Buffer.from(answer?.token.split('.')[1] ?? '', 'base64url').toString()) ?? null;
  }

  /** Reads any ARM path, so that other resource providers' collections need no SDK of their own. */
  async get(path: string, query: Record<string, string>, signal?: AbortSignal): Promise<Json> {
    const { resourceManager } = (await this.signIn()).endpoints;
    const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const url = `${resourceManager}${path.split('/').map(encodeURIComponent).join('/')}?${search.join('&')}`;
    return this.getUrl(subscriptionOf(path), url, signal);
  }

  /** For a query that ARM takes by POST. The SDK's pipeline signs it, and waits when it is throttled. */
  async post(
    subscription: string,
    path: string,
    apiVersion: string,
    body: Json,
    abortSignal?: AbortSignal,
  ): Promise<Json> {
    const { resourceManager } = (await this.signIn()).endpoints;
    const request = createPipelineRequest({
      url: `${resourceManager}${path}?api-version=${apiVersion}`,
      method: 'POST',
      headers: createHttpHeaders({ 'content-type': 'application/json' }),
      body: JSON.stringify(body),
      abortSignal,
      timeout: REQUEST_TIMEOUT,
    });
    return bodyOf(await (await this.resources(subscription)).sendRequest(request));
  }

  async list(
    path: string,
    query: Record<string, string>,
    signal?: AbortSignal,
  ): Promise<{ items: Json[]; complete: boolean }> {
    const items: Json[] = [];
    let page = await this.get(path, query, signal);
    for (let count = 1; ; count++) {
      const listed = field(page, 'value');
      if (!Array.isArray(listed)) throw new RestError('its answer is not a list');
      items.push(...listed);
      const next = textOf(page, 'nextLink');
      if (!next || count === MOST_PAGES) return { items, complete: !next };
      page = await this.getUrl(subscriptionOf(path), next, signal);
    }
  }

  async getBlobStart(
    account: string,
    path: string,
    bytes: number,
    abortSignal: AbortSignal,
  ): Promise<PipelineResponse> {
    const { endpoints, credential } = await this.signIn();
    if (!endpoints.storageSuffix) throw new RestError('this cloud names no storage endpoint');
    const { token = '' } = (await credential.getToken(STORAGE_SCOPE, { abortSignal })) ?? {};
    const request = createPipelineRequest({
      url: `https://${account}.blob.${endpoints.storageSuffix}${path.split('/').map(encodeURIComponent).join('/')}`,
      headers: createHttpHeaders({
        authorization: `Bearer ${token}`,
        'x-ms-version': STORAGE_API,
        'x-ms-date': new Date().toUTCString(),
        'x-ms-range': `bytes=0-${bytes - 1}`,
      }),
      abortSignal,
    });
    const response = await createPipelineFromOptions({}).sendRequest(this.httpClient, request);
    if (response.status < 300) return response;
    throw new RestError(`it answered ${response.status}`, { statusCode: response.status });
  }

  private async getUrl(subscription: string, url: string, abortSignal?: AbortSignal): Promise<Json> {
    const client = await this.resources(subscription);
    return bodyOf(await client.sendRequest(createPipelineRequest({ url, abortSignal, timeout: REQUEST_TIMEOUT })));
  }

  private async clientArguments(): Promise<[TokenCredential, object]> {
    const { endpoints, credential } = await this.signIn();
    const options = {
      endpoint: endpoints.resourceManager,
      $host: endpoints.resourceManager,
      credentialScopes: [endpoints.scope],
      httpClient: this.httpClient,
    };
    return [credential, options];
  }

  private signIn(): NonNullable<AzureClients['session']> {
    const { env, httpClient } = this;
    const getJson = async (url: string, bearer?: string): Promise<Json> => {
      const headers = createHttpHeaders(bearer ? { authorization: `Bearer ${bearer}` } : {});
      // The library's own timeout leaves its timer running after a refused connection.
      const request = createPipelineRequest({ url, headers, abortSignal: AbortSignal.timeout(REQUEST_TIMEOUT) });
      return bodyOf(await createPipelineFromOptions({}).sendRequest(httpClient, request));
    };
    this.session ??= findEndpoints(env, getJson).then(async (endpoints) => ({
      endpoints,
      credential: await credentialFor({ env, endpoints, httpClient, getJson }),
    }));
    return this.session;
  }
}
