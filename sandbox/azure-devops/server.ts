import type { AzureDevOpsSettings } from '../../src/modules/git-hosts/azure-devops/profile.js';
import { ApiServer, type Answer, type Call } from '../hosting/api-server.js';
import { Records } from '../hosting/records.js';
import { Boards } from './boards.js';
import { identityJson, listLocations, PROJECT, refusal, REPOSITORY } from './protocol.js';
import { Repos, type PullFields } from './repos.js';

const TOKEN = 'sandbox0personal0access0token0never0shown';
const SIGN_IN_PAGE = '<!DOCTYPE html><html><head><title>Azure DevOps Services | Sign In</title></head></html>';

/** The REST API of one Azure DevOps project, on loopback. It knows nothing of git, and merges nothing. */
export class AzureDevOpsServer extends ApiServer {
  readonly env = { SANDBOX_AZURE_DEVOPS_TOKEN: TOKEN };
  /** What a pipeline has as `System.AccessToken`. It is taken only as a bearer token. */
  readonly jobToken = 'eyJ0eXAiOiJKV1QifQ.c2FuZGJveA.c2lnbmF0dXJl';
  readonly records = Object.assign(new Records(), { assignable: ['lee@example.com', 'kim@example.com'] });
  readonly repos = new Repos(this.records);
  readonly boards = new Boards(this.records);

  static start(): Promise<AzureDevOpsServer> {
    // As a collection on Azure DevOps Server.
    return new AzureDevOpsServer('/tfs/acme').listen();
  }

  /** As `azureDevOps` in the configuration. */
  get settings(): AzureDevOpsSettings {
    const url = this.origin + this.apiPath;
    return { repository: `${PROJECT}/${REPOSITORY}`, url, tokenEnv: 'SANDBOX_AZURE_DEVOPS_TOKEN' };
  }

  protected answer({ method, route, url, headers, body }: Call): Answer {
    const known = [`Basic ${btoa(`:${TOKEN}`)}`, `Bearer ${this.jobToken}`];
    if (!known.includes(headers.authorization ?? '')) return [203, SIGN_IN_PAGE];
    const [, ...steps] = route.split('/').map(decodeURIComponent);
    const project = steps[0] === '_apis' ? undefined : steps.shift();
    const [, area = '', ...rest] = steps;
    if (method === 'OPTIONS') return listLocations(area);
    if (!/api-version=7\.[01]/.test(headers.accept ?? '')) return refusal(400, 'No api-version in range was supplied.');
    if (area === 'connectionData') return [200, { authenticatedUser: identityJson(this.records.login) }];
    const named = area === 'projects' ? rest[0] : project;
    if (named !== PROJECT) return refusal(404, `TF200016: The following project does not exist: ${named ?? ''}.`);
    if (area === 'projects') return [200, { name: PROJECT, visibility: this.records.isPrivate ? 'private' : 'public' }];

    const fields: unknown = JSON.parse(body || '{}');
    if (Array.isArray(fields) !== (headers['content-type'] === 'application/json-patch+json'))
      return refusal(400, 'The Content-Type of the request is not supported for this method.');
    if (area === 'wit') return this.boards.answer(method, rest, fields, url.searchParams, this.pageSize);
    const [, name = '', pulls, ...below] = rest;
    if (name !== REPOSITORY)
      return refusal(404, `TF401019: The Git repository with name or identifier ${name} does not exist.`);
    if (!pulls) return [200, { name, isDisabled: false }];
    return this.repos.answer(method, below, fields as PullFields, url.searchParams, this.pageSize);
  }
}
