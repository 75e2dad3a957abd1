import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, request as httpsRequest, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { embeddedJson, isObject, type JsonObject } from '../../src/domain/json.js';
import type { TestNotification } from './action-groups.js';
import { ActivityLog } from './activity-log.js';
import { createCertificate, type Certificate } from './certificate.js';
import type { Deployments } from './deployments.js';
import { accessToken, bearerOf, Entra, type SignIn } from './entra.js';
import { ok, refusal, type Reply } from './http.js';
import { principalOf, SUBSCRIPTION, TENANT, type Identity } from './identities.js';
import { operationOf, pathOf, segmentsOf } from './ids.js';
import { audiencesOf, CLOUDS, metadataOf, type CloudName } from './metadata.js';
import { GRAPH_PATH, type ResourceGraph } from './resource-graph.js';
import { ResourceManager } from './resource-manager.js';
import { objectOr } from './store.js';

export { SUBSCRIPTION, TENANT };

const ADDRESS = '127.0.0.1';
const CORRELATION_HEADER = 'x-ms-correlation-request-id';
const READS_BY_POST = /\/(?:sharedKeys|whatIf|list\w+)\/action$/i;

export interface Call {
  identity: Identity;
  method: string;
  path: string;
}

export interface Federation {
  tenantId: string;
  clientId: string;
  tokenFile: string;
}

/** An Azure subscription on loopback: Resource Manager, its Activity Log and the tenant's sign-in service. */
export class AzureCloud {
  readonly log: ActivityLog;
  /** Every authenticated request to Resource Manager, refused ones included. */
  readonly calls: Call[] = [];

  private readonly resourceManager: ResourceManager;
  private readonly server: Server;

  private constructor(
    private readonly cloud: CloudName,
    private readonly certificate: Certificate,
    private readonly entra: Entra,
  ) {
    this.log = new ActivityLog(CLOUDS[cloud].audience);
    this.resourceManager = new ResourceManager(this.log);
    this.server = createServer({ cert: certificate.cert, key: certificate.key }, (request, response) => {
      void this.serve(request, response);
    });
  }

  static async start(folder: string, { cloud = 'public' }: { cloud?: CloudName } = {}): Promise<AzureCloud> {
    const own = await mkdtemp(join(folder, 'azure-'));
    const azure = new AzureCloud(cloud, await createCertificate(own, ADDRESS), new Entra(own));
    await once(azure.server.listen(0, ADDRESS), 'listening');
    return azure;
  }

  get host(): string {
    return `${ADDRESS}:${(this.server.address() as AddressInfo).port}`;
  }

  get certificateFile(): string {
    return this.certificate.file;
  }

  get signIns(): SignIn[] {
    return this.entra.signIns;
  }

  get testNotifications(): TestNotification[] {
    return this.resourceManager.actionGroups.notifications;
  }

  get deployments(): Deployments {
    return this.resourceManager.deployments;
  }

  get graph(): ResourceGraph {
    return this.resourceManager.graph;
  }

  addDefault(type: string, properties: JsonObject): void {
    this.resourceManager.store.addDefault(type, properties);
  }

  get listingDenied(): boolean {
    return this.resourceManager.listingDenied;
  }

  set listingDenied(denied: boolean) {
    this.resourceManager.listingDenied = denied;
  }

  deny(operations: RegExp | undefined): void {
    this.resourceManager.denied = operations;
  }

  /** Where the cloud is, with no credential. */
  settings(): Record<string, string> {
    return {
      ARM_METADATA_HOSTNAME: this.host,
      SSL_CERT_FILE: this.certificateFile,
      NODE_EXTRA_CA_CERTS: this.certificateFile,
      ARM_SUBSCRIPTION_ID: SUBSCRIPTION,
      ARM_PROVIDER_ENHANCED_VALIDATION: 'false',
      ARM_USE_MSI: 'false',
      ARM_USE_CLI: 'false',
      // Otherwise the provider sleeps ten seconds before it asks whether a write has finished.
      GO_AZURE_SDK_SKIP_POLLING_DELAY: 'true',
    };
  }

  federation(identity: Identity): Federation {
    return { tenantId: TENANT, clientId: principalOf(identity).clientId, tokenFile: this.entra.tokenFile(identity) };
  }

  variables(identity: Identity): Record<string, string> {
    const { tenantId, clientId, tokenFile } = this.federation(identity);
    return {
      ...this.settings(),
      ARM_USE_OIDC: 'true',
      ARM_TENANT_ID: tenantId,
      ARM_CLIENT_ID: clientId,
      ARM_OIDC_TOKEN_FILE_PATH: tokenFile,
    };
  }

  /** What an identity tried to change, allowed or not, as `METHOD path`. Fetching keys, or a what-if, changes nothing. */
  writesBy(identity: Identity): string[] {
    const isWrite = (operation: string): boolean => !operation.endsWith('/read') && !READS_BY_POST.test(operation);
    return this.calls
      .filter(
        (call) =>
          call.identity === identity && call.path !== GRAPH_PATH && isWrite(operationOf(call.method, call.path)),
      )
      .map(({ method, path }) => `${method} ${path}`);
  }

  get(identity: Identity, id: string): Promise<JsonObject> {
    return this.succeed(identity, 'GET', id);
  }

  put(identity: Identity, id: string, body: JsonObject): Promise<JsonObject> {
    return this.succeed(identity, 'PUT', id, body);
  }

  patch(identity: Identity, id: string, body: JsonObject): Promise<JsonObject> {
    return this.succeed(identity, 'PATCH', id, body);
  }

  async delete(identity: Identity, id: string): Promise<void> {
    await this.succeed(identity, 'DELETE', id);
  }

  /** Writes the whole resource back after `mutate` has changed it in place, as the portal does. */
  async edit(identity: Identity, id: string, mutate: (resource: JsonObject) => void): Promise<JsonObject> {
    const resource = await this.get(identity, id);
    mutate(resource);
    return this.put(identity, id, resource);
  }

  /** One call by hand. Unlike the methods above, it gives a refusal back and does not throw it. */
  async send(identity: Identity, method: string, path: string, body?: JsonObject): Promise<Reply> {
    const url = new URL(`${this.origin}${path}`);
    if (!url.searchParams.has('api-version')) url.searchParams.set('api-version', '2024-01-01');
    const headers = {
      authorization: `Bearer ${accessToken(identity, CLOUDS[this.cloud].audience)}`,
      'content-type': 'application/json',
    };
    const request = httpsRequest(url, { method, headers, ca: this.certificate.cert, agent: false });
    const [response] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 500, body: objectOr(embeddedJson(await text(response))) };
  }

  async stop(): Promise<void> {
    const closed = once(this.server, 'close');
    this.server.close().closeAllConnections();
    await closed;
  }

  private get origin(): string {
    return `https://${this.host}`;
  }

  private async succeed(identity: Identity, method: string, id: string, body?: JsonObject): Promise<JsonObject> {
    const { status, body: answer = {} } = await this.send(identity, method, id, body);
    if (status >= 400) throw new Error(`${method} ${id} as ${identity} got ${status}: ${JSON.stringify(answer)}`);
    return answer;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const correlationId = request.headersDistinct[CORRELATION_HEADER]?.[0] ?? randomUUID();
    const { status, body, headers } = await text(request)
      .then((content) => this.answer(request, content, correlationId))
      .catch((error: unknown) => refusal(500, 'InternalServerError', String(error)));
    response
      .writeHead(status, {
        'content-type': 'application/json; charset=utf-8',
        [CORRELATION_HEADER]: correlationId,
        ...headers,
      })
      .end(body && JSON.stringify(body));
  }

  private answer(request: IncomingMessage, content: string, correlationId: string): Reply {
    const { method = 'GET', url: target = '/', headers } = request;
    const url = new URL(`${this.origin}${target}`);
    const path = pathOf(segmentsOf(decodeURIComponent(url.pathname)));
    if (path === '/metadata/endpoints') return ok(metadataOf(this.cloud, this.origin));
    // The SDK holds an authority to its own issuer.
    const [authority = this.host] = request.headersDistinct['x-forwarded-host'] ?? [];
    const signIn = this.entra.handle(`https://${authority}`, path, content);
    if (signIn) return signIn;

    const bearer = bearerOf(headers.authorization);
    if (!bearer) return refusal(401, 'InvalidAuthenticationToken', 'The access token is missing or invalid.');
    const { identity, audience } = bearer;
    const audiences = audiencesOf(this.cloud, this.origin);
    if (!audiences.includes(audience.replace(/\/*$/, '/'))) {
      const message = `The access token has been obtained for wrong audience or resource '${audience}'. It should match one of: ${audiences.join(', ')}.`;
      return refusal(401, 'InvalidAuthenticationTokenAudience', message);
    }
    this.calls.push({ identity, method, path });
    const body = content ? embeddedJson(content) : {};
    if (!isObject(body)) return refusal(400, 'InvalidRequestContent', 'The request content is not a JSON object.');
    return this.resourceManager.handle({ identity, method, path, url, body, correlationId });
  }
}
