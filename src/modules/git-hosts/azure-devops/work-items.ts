import { ProjectVisibility } from 'azure-devops-node-api/interfaces/CoreInterfaces.js';
import {
  WorkItemErrorPolicy,
  type Comment,
  type WorkItem,
} from 'azure-devops-node-api/interfaces/WorkItemTrackingInterfaces.js';
import { lacking } from '../../../infra/hosting/issues.js';
import { unlessRefused } from '../../../infra/hosting/step.js';
import type { CommentApi, HostComment, HostIssue, IssueApi } from '../../../ports/git-host-api.js';
import type { AzureDevOpsClient } from './client.js';
import { fromHtml, toHtml } from './html.js';
import { Process } from './process.js';
import type { AzureDevOpsSettings } from './profile.js';

const MOST_AT_ONCE = 200;

interface Fields {
  'System.TeamProject': string;
  'System.WorkItemType': string;
  'System.State': string;
  'System.Title': string;
  'System.Tags'?: string;
  'System.CreatedBy'?: { id: string };
  'System.AssignedTo'?: { uniqueName: string };
}

const fieldsOf = ({ fields }: WorkItem): Fields => fields as Fields;
const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const tagsOf = (item: WorkItem): string[] => fieldsOf(item)['System.Tags']?.split(/; */).filter(Boolean) ?? [];

function toPatch(fields: Record<string, string | undefined>): object[] {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => ({ op: 'add', path: `/fields/${name}`, value }));
}

/** The API's schema calls the number `id`, and its examples call it `commentId`. */
function toComment({ commentId = 0, id = commentId, text, createdBy }: Comment & { commentId?: number }): HostComment {
  return { id, ...fromHtml(text), author: createdBy?.id ?? '' };
}

function commentApi({ boards, project }: AzureDevOpsClient, number: number): CommentApi {
  return {
    async list() {
      const all: Comment[] = [];
      let next: string | undefined;
      do {
        const page = await boards.getComments(project, number, MOST_AT_ONCE, next);
        all.push(...(page.comments ?? []));
        next = page.continuationToken;
      } while (next);
      return all.map(toComment).sort((a, b) => a.id - b.id);
    },
    add: async (body) => toComment(await boards.addComment({ text: toHtml(body) }, project, number)),
    async edit({ id }, body) {
      await boards.updateComment({ text: toHtml(body) }, project, number, id);
    },
    remove: ({ id }) => boards.deleteComment(project, number, id),
  };
}

/** Work items belong to a project, and not to one of its repositories. */
export function workItemApi(client: AzureDevOpsClient, { workItemType, areaPath }: AzureDevOpsSettings): IssueApi {
  const { boards, core, project, site } = client;
  const types = new Process(client);
  const read = (number: number): Promise<WorkItem> =>
    boards.getWorkItem(number, undefined, undefined, undefined, project);
  const update = (number: number, fields: Record<string, string | undefined>): Promise<WorkItem> =>
    boards.updateWorkItem({}, toPatch(fields), number, project);

  async function toIssue(item: WorkItem): Promise<HostIssue> {
    const { id: number = 0 } = item;
    const fields = fieldsOf(item);
    const type = await types.type(fields['System.WorkItemType']);
    return {
      number,
      url: `${site}/_workitems/edit/${number}`,
      isOpen: !type.endStates.includes(fields['System.State']),
      title: fields['System.Title'],
      ...fromHtml(item.fields?.[type.textField] as string | undefined),
      author: fields['System.CreatedBy']?.id ?? '',
      labels: tagsOf(item),
      assignees: [fields['System.AssignedTo']?.uniqueName ?? []].flat(),
    };
  }

  /** The ids of the token's own work items that have the tag, or else of those that are open. */
  async function findIds(tag?: string): Promise<number[]> {
    const { name, endStates } = await types.type(workItemType);
    const condition = tag
      ? `[System.Tags] CONTAINS ${quoted(tag)}`
      : `[System.WorkItemType] = ${quoted(name)} AND [System.State] NOT IN (${endStates.map(quoted).join(', ')})`;
    const query = `SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project AND [System.CreatedBy] = @me AND ${condition}`;
    const { workItems = [] } = await boards.queryByWiql({ query }, { project });
    return workItems.flatMap(({ id }) => id ?? []);
  }

  return {
    longestLabel: 400,
    mostAssignees: 1,
    async readRepository() {
      const { visibility } = await core.getProject(project);
      return { name: project, hasIssues: true, isPrivate: visibility !== ProjectVisibility.Public };
    },
    async list(tag) {
      const ids = await findIds(tag);
      const issues = [];
      for (let start = 0; start < ids.length; start += MOST_AT_ONCE) {
        const some = ids.slice(start, start + MOST_AT_ONCE);
        const items = await boards.getWorkItems(
          some,
          undefined,
          undefined,
          undefined,
          WorkItemErrorPolicy.Omit,
          project,
        );
        // One that was deleted meanwhile is null.
        for (const item of items.filter(Boolean)) issues.push(await toIssue(item));
      }
      return issues;
    },
    async get(number) {
      const item = await read(number);
      // Ids count across the organization, so one that was moved answers from its new project.
      return lacking([fieldsOf(item)['System.TeamProject']], [project]).length ? undefined : toIssue(item);
    },
    // Its tags are added afterwards, because a token that may not make a new tag would fail the creation.
    async create({ title, body }) {
      const { name, textField } = await types.type(workItemType);
      const patch = toPatch({ 'System.Title': title, [textField]: toHtml(body), 'System.AreaPath': areaPath });
      return toIssue(await boards.createWorkItem({}, patch, project, name));
    },
    async edit({ number }, { title, body, state }) {
      const present = fieldsOf(await read(number));
      const type = await types.type(present['System.WorkItemType']);
      await update(number, {
        'System.Title': title,
        [type.textField]: body && toHtml(body),
        'System.State': state && type.stateFor(state, present['System.State']),
      });
    },
    addLabels: async ({ number, labels }, tags) =>
      tagsOf(await update(number, { 'System.Tags': [...labels, ...tags].join('; ') })),
    async assign({ number, assignees }, added, removed) {
      // There is one assignee, so somebody whom a person chose is not replaced.
      if (lacking(assignees, removed).length) return [];
      const [login] = added;
      if (login && (await unlessRefused([400], update(number, { 'System.AssignedTo': login })))) return [];
      if (assignees.length) await update(number, { 'System.AssignedTo': '' });
      return added;
    },
    canAssign: () => Promise.resolve(undefined),
    comments: (number) => commentApi(client, number),
    async examine() {
      await findIds();
    },
  };
}
