import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { textOf } from '../src/domain/estate/tracked.js';
import { embeddedJson, field, isObject, type Json, type JsonObject } from '../src/domain/json.js';
import { createCertificate, type Certificate } from './azure/certificate.js';

export const ORGANIZATION = 'acme';

export interface Workspace {
  mode: 'local' | 'remote' | 'agent';
  tags: string[];
  tagBindings: Record<string, string>;
  /** The id of the run or user that holds its lock. */
  lockedBy?: string;
  state?: string;
}

export interface HcpCall {
  /** Each caller's token is `token-of-CALLER`. */
  caller: string;
  method: string;
  path: string;
}

type Reply = [status: number, body?: Json];

const refusal = (status: number, title: string): Reply => [status, { errors: [{ status: String(status), title }] }];
const NOT_FOUND = refusal(404, 'not found');
const page = (data: Json[]): Reply => [
  200,
  { data, meta: { pagination: { 'current-page': 1, 'total-pages': 1, 'total-count': data.length } } },
];

/**
 * The part of HCP Terraform's API that keeps states, as go-tfe calls it. Like the real one, it lets any caller create
 * and tag a workspace. It runs nothing.
 */
export class HcpServer {
  readonly workspaces = new Map<string, Workspace>();
  readonly calls: HcpCall[] = [];
  private readonly server;

  private constructor(readonly certificate: Certificate) {
    this.server = createServer(certificate, (request, response) => {
      this.answer(request).then(
        ([status, body]) => {
          const type = request.url?.startsWith('/api/') ? 'application/vnd.api+json' : 'application/json';
          response.writeHead(status, { 'content-type': type, 'tfp-api-version': '2.6' });
          response.end(typeof body === 'string' ? body : JSON.stringify(body));
        },
        () => response.destroy(),
      );
    });
  }

  static async start(folder: string): Promise<HcpServer> {
    mkdirSync(join(folder, 'hcp'));
    const hcp = new HcpServer(await createCertificate(join(folder, 'hcp'), '127.0.0.1'));
    await once(hcp.server.listen(0, '127.0.0.1'), 'listening');
    return hcp;
  }

  get host(): string {
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** As in an engine's CLI configuration. */
  credentials(caller: string): string {
    return `credentials "${this.host}" {\n  token = "token-of-${caller}"\n}\n`;
  }

  add(name: string, settings: Partial<Workspace> = {}): Workspace {
    const workspace: Workspace = { mode: 'local', tags: [], tagBindings: {}, ...settings };
    this.workspaces.set(name, workspace);
    return workspace;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage): Promise<Reply> {
    const { method = '', url = '', headers } = request;
    const { pathname, searchParams } = new URL(url, `https://${this.host}`);
    const body = embeddedJson(await text(request));
    if (pathname === '/.well-known/terraform.json')
      return [200, { 'tfe.v2': '/api/v2/', 'tfe.v2.1': '/api/v2/', 'tfe.v2.2': '/api/v2/', 'state.v2': '/api/v2/' }];
    const [, caller] = /^Bearer token-of-(\w+)$/.exec(headers.authorization ?? '') ?? [];
    if (!caller) return refusal(401, 'unauthorized');
    const path = pathname.replace('/api/v2/', '');
    this.calls.push({ caller, method, path });
    const [kind, id = '', ...rest] = path.split('/');
    const route = `${method} ${rest.join('/')}`;
    if (kind === 'ping') return [204];
    if (kind === 'organizations' && id === ORGANIZATION) return this.inOrganization(route, searchParams, body);
    return kind === 'workspaces' ? this.inWorkspace(id.replace('ws-', ''), route, caller, body) : NOT_FOUND;
  }

  private inOrganization(route: string, query: URLSearchParams, body: Json | undefined): Reply {
    if (route === 'GET entitlement-set')
      return [200, { data: { id: 'org-1', type: 'entitlement-sets', attributes: { operations: true } } }];
    if (route === 'GET workspaces') {
      const wanted = query.get('search[tags]')?.split(',') ?? [];
      const fits = ([name, { tags, tagBindings }]: [string, Workspace]): boolean =>
        name.includes(query.get('search[name]') ?? '') &&
        wanted.every((tag) => tags.includes(tag) || tag in tagBindings);
      return page([...this.workspaces].filter(fits).map(([name, workspace]) => this.describe(name, workspace)));
    }
    if (route === 'POST workspaces') {
      const name = textOf(field(field(body, 'data'), 'attributes'), 'name');
      return [201, { data: this.describe(name, this.add(name, { mode: 'remote' })) }];
    }
    return route.startsWith('GET workspaces/') ? this.inWorkspace(route.split('/')[1] ?? '', 'GET ', '') : NOT_FOUND;
  }

  private inWorkspace(name: string, route: string, caller: string, body?: Json): Reply {
    const workspace = this.workspaces.get(name);
    if (!workspace) return NOT_FOUND;
    const described = (): Reply => [200, { data: this.describe(name, workspace) }];
    switch (route) {
      case 'GET ':
      case 'PATCH ':
        return described();
      case 'POST actions/lock':
        if (workspace.lockedBy) return refusal(409, 'Unable to lock workspace. The workspace is already locked.');
        workspace.lockedBy = `user-${caller}`;
        return described();
      case 'POST actions/unlock':
        if (workspace.lockedBy !== `user-${caller}`) return refusal(409, 'Unable to unlock workspace.');
        workspace.lockedBy = undefined;
        return described();
      case 'POST relationships/tags':
        workspace.tags.push(...[field(body, 'data')].flat().map((tag) => textOf(field(tag, 'attributes'), 'name')));
        return [204];
      case 'PATCH tag-bindings':
        for (const added of [field(body, 'data')].flat().map((binding) => field(binding, 'attributes')))
          workspace.tagBindings[textOf(added, 'key')] = textOf(added, 'value');
        return this.inWorkspace(name, 'GET tag-bindings', caller);
      case 'GET tag-bindings':
        return page(
          Object.entries(workspace.tagBindings).map(([key, value]) => ({
            id: `tb-${key}`,
            type: 'tag-bindings',
            attributes: { key, value },
          })),
        );
      case 'GET vars':
      case 'GET all-vars':
        return page([]);
      case 'POST state-versions': {
        const state = textOf(field(field(body, 'data'), 'attributes'), 'state');
        // go-tfe takes this answer to mean that the server has no separate upload, and sends the state itself.
        if (!state) return refusal(422, 'param is missing or the value is empty: state');
        if (workspace.lockedBy !== `user-${caller}`) return refusal(409, 'The workspace must be locked by the caller.');
        workspace.state = Buffer.from(state, 'base64').toString();
        return [201, { data: this.stateVersion(name) }];
      }
      case 'GET current-state-version':
        return workspace.state ? [200, { data: this.stateVersion(name) }] : NOT_FOUND;
      case 'GET current-state-version-outputs':
        return page(this.outputs(workspace));
      case 'GET hosted-state':
        return [200, workspace.state];
      default:
        return NOT_FOUND;
    }
  }

  private describe(name: string, { mode, tags, lockedBy }: Workspace): JsonObject {
    const holder = lockedBy && { id: lockedBy, type: lockedBy.startsWith('run-') ? 'runs' : 'users' };
    return {
      id: `ws-${name}`,
      type: 'workspaces',
      attributes: {
        name,
        'execution-mode': mode,
        operations: mode !== 'local',
        locked: Boolean(lockedBy),
        'tag-names': tags,
        'terraform-version': 'latest',
        permissions: { 'can-queue-run': true, 'can-queue-apply': true, 'can-lock': true },
      },
      relationships: {
        organization: { data: { id: ORGANIZATION, type: 'organizations' } },
        ...(holder && { 'locked-by': { data: holder } }),
      },
    };
  }

  private stateVersion(name: string): JsonObject {
    const url = `https://${this.host}/api/v2/workspaces/ws-${name}/hosted-state`;
    return { id: `sv-${name}`, type: 'state-versions', attributes: { 'hosted-state-download-url': url } };
  }

  private outputs({ state }: Workspace): Json[] {
    const outputs = field(embeddedJson(state), 'outputs');
    return Object.entries(isObject(outputs) ? outputs : {}).map(([name, output]) => ({
      id: `wsout-${name}`,
      type: 'state-version-outputs',
      attributes: { name, value: field(output, 'value') ?? null, 'detailed-type': field(output, 'type') ?? null },
    }));
  }
}
