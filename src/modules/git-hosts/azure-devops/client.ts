import { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import { CoreApi } from 'azure-devops-node-api/CoreApi.js';
import { GitApi } from 'azure-devops-node-api/GitApi.js';
import { LocationsApi } from 'azure-devops-node-api/LocationsApi.js';
import { WorkItemTrackingApi } from 'azure-devops-node-api/WorkItemTrackingApi.js';
import { HostError, type Step } from '../../../infra/hosting/step.js';

/** One repository's API, for one step. */
export interface AzureDevOpsClient {
  git: GitApi;
  boards: WorkItemTrackingApi;
  core: CoreApi;
  locations: LocationsApi;
  project: string;
  name: string;
  /** The address of the project's pages. */
  site: string;
}

type Request = GitApi['rest']['client']['request'];

/** The token of a pipeline or of Entra is a JWT. A personal access token goes as the password of no user. */
function toAuthorization(token: string): string {
  return /^eyJ[\w-]*\.[\w-]+\./.test(token) ? `Bearer ${token}` : `Basic ${btoa(`:${token}`)}`;
}

/** A token that Azure DevOps does not know gets its sign-in page with the status 203, or a redirect to that page. */
function explainSignInPage(error: unknown): never {
  const { response } = error as HostError;
  if (response?.status !== 203 && !/\/_signin\b/.test(response?.headers.location ?? '')) throw error;
  throw new HostError(`its sign-in page, as a ${response?.status ?? 0}`, { status: 401, headers: {} });
}

/**
 * The SDK's own client keeps to none of driftwarden's network settings, and takes a sign-in page or a 404 for an empty
 * answer, so its requests go through the step.
 */
export function openClient(step: Step, url: string, repository: string, token: string): AzureDevOpsClient {
  const [project = '', name = ''] = repository.split('/');
  const authorization = toAuthorization(token);
  step.secrets.push(btoa(`:${token}`));
  const request: Request = async (method, target, body, given) => {
    // The SDK can name one header twice, in two cases. The later one holds.
    const named = Object.entries(given).map(([header, value]) => [header.toLowerCase(), String(value)]);
    const headers = { ...(Object.fromEntries(named) as object), authorization, 'x-tfs-fedauthredirect': 'Suppress' };
    const isRepeatable = method !== 'POST' || /\/wiql(?:\?|$)/i.test(target);
    const init = { method, headers, body: typeof body === 'string' ? body : undefined };
    const answer = await step.send(target, init, isRepeatable).catch(explainSignInPage);
    const message = Object.assign(new IncomingMessage(new Socket()), {
      statusCode: answer.status,
      headers: answer.headers,
    });
    return { message, readBody: () => Promise.resolve(answer.text) };
  };
  const apis = {
    git: new GitApi(url, []),
    boards: new WorkItemTrackingApi(url, []),
    core: new CoreApi(url, []),
    locations: new LocationsApi(url, []),
  };
  for (const { rest } of Object.values(apis)) rest.client.request = request;
  return { ...apis, project, name, site: `${url}/${encodeURIComponent(project)}` };
}
