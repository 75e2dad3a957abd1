// What all of Azure DevOps's APIs have in common, from its REST reference.
import type { Answer } from '../hosting/api-server.js';

export const PROJECT = 'Cloud Platform';
export const REPOSITORY = 'infra';

const REPOSITORIES = '{project}/_apis/{area}/repositories/{repositoryId}';
const THREADS = `${REPOSITORIES}/pullRequests/{pullRequestId}/threads`;
const ITEMS = '{project}/_apis/{area}/workItems';

/** A client asks each area for its routes, and finds them by these ids. */
const LOCATIONS: Partial<Record<string, Record<string, string>>> = {
  location: { '00d9565f-ed9c-4a06-9a50-00e7896ccab4': '_apis/connectionData' },
  core: { '603fe2ac-9723-48b9-88ad-09305aa6c6e1': '_apis/projects/{*projectId}' },
  git: {
    '225f7195-f9c7-4d14-ab28-a83f7ff77e1f': REPOSITORIES,
    '9946fd70-0d40-406e-b686-b4744cbbcc37': `${REPOSITORIES}/pullRequests/{pullRequestId}`,
    'ab6e2e5d-a0b7-4153-b64a-a4efe0d49449': `${THREADS}/{threadId}`,
    '965a3ec7-5ed8-455a-bdcb-835a5ea7fe7b': `${THREADS}/{threadId}/comments/{commentId}`,
  },
  wit: {
    '1a9c53f7-f243-4447-b110-35ef023636e4': '{project}/{team}/_apis/{area}/wiql',
    '72c7ddf8-2cdc-4f60-90cd-ab71c14a399b': `${ITEMS}/{id}`,
    '62d3d110-0047-428c-ad3c-4fe872c91c74': `${ITEMS}/\${type}`,
    '608aac0a-32e1-4493-a863-b9cf4566d257': `${ITEMS}/{workItemId}/comments/{commentId}`,
    '9b9f5734-36c8-415e-ba67-f83b45c31408': '{project}/_apis/{area}/workItemTypeCategories/{category}',
    '7c8d7a76-4a09-43e8-b5df-bd792f4ac6aa': '{project}/_apis/{area}/workItemTypes/{type}',
    '7c9d7a76-4a09-43e8-b5df-bd792f4ac6aa': '{project}/_apis/{area}/workItemTypes/{type}/states',
  },
};

export const collection = (value: unknown[]): Answer => [200, { count: value.length, value }];
export const refusal = (status: number, message: string): Answer => [status, { message, errorCode: 0, eventId: 3000 }];

export function identityJson(login: string): object {
  return { id: `id-of-${login}`, displayName: login.split('@')[0], uniqueName: login };
}

export function listLocations(area: string): Answer {
  const versions = { resourceVersion: 3, minVersion: '1.0', maxVersion: '7.1', releasedVersion: '7.0' };
  const routes = Object.entries(LOCATIONS[area.toLowerCase()] ?? {});
  return collection(routes.map(([id, routeTemplate]) => ({ id, area, routeTemplate, ...versions })));
}
