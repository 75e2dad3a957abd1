// Written from GitLab's REST documentation for projects, members, merge requests, issues and notes.
import type { GitLabSettings } from '../../src/modules/git-hosts/gitlab/profile.js';
import { ApiServer, type Answer, type Call } from '../hosting/api-server.js';
import { Records, type Comment, type Issue, type Pull } from '../hosting/records.js';

/** A project in a subgroup, on a server under a path. */
const PROJECT = 'acme/platform/infra';
const SERVER_PATH = '/gitlab';
const TOKEN = 'glpat-sandbox0token0never0shown';
const LONGEST = { title: 255, description: 1_048_576, body: 1_000_000 };
const ROLES = { guest: 10, reporter: 20, developer: 30 };

const QUICK_ACTION = /^\/(?:merge|close|approve|assign|label|confidential)\b.*$/gim;
const REFERENCE = /(?<!\w)@[\w.-]*\w|(?:[#!&]|GL-|\/-\/(?:issues|merge_requests)\/)\d+|(?<!\w)%[\w"]|\[ci[ _-]skip/g;

interface Fields {
  title?: string;
  description?: string;
  body?: string;
  source_branch?: string;
  target_branch?: string;
  state_event?: 'close' | 'reopen';
  labels?: string;
  add_labels?: string;
  assignee_ids?: number[];
}

const missing = (what: string): Answer => [404, { message: `404 ${what} Not Found` }];
const stateOf = ({ state }: Pull | Issue): string => (state === 'open' ? 'opened' : state);

/** GitLab's REST API for one project, on loopback. It knows nothing of git, and has no route that merges. */
export class GitLabServer extends ApiServer {
  readonly env = { SANDBOX_GITLAB_TOKEN: TOKEN };
  readonly records = new Records();
  role: keyof typeof ROLES = 'developer';
  scope: 'api' | 'read_api' = 'api';
  issueAccess: 'enabled' | 'private' | 'disabled' = 'enabled';
  /** GitLab Free keeps one assignee. */
  isFree = false;

  static start(): Promise<GitLabServer> {
    return new GitLabServer(`${SERVER_PATH}/api/v4`).listen();
  }

  /** As `gitlab` in the configuration. */
  get settings(): GitLabSettings {
    return { repository: PROJECT, url: this.origin + SERVER_PATH, tokenEnv: 'SANDBOX_GITLAB_TOKEN' };
  }

  /** Saves a text as GitLab does: it runs and removes quick actions, notes references, and trims the end. */
  save(text: string): string {
    this.records.actedOn.push(...(text.match(QUICK_ACTION) ?? []), ...(text.match(REFERENCE) ?? []));
    return text.replaceAll('\r', '').replace(QUICK_ACTION, '').trimEnd();
  }

  protected answer({ method, route, url, headers, body }: Call): Answer {
    const token = headers['private-token'] ?? headers.authorization?.replace(/^Bearer /, '');
    if (token !== TOKEN) return [401, { message: '401 Unauthorized' }];
    if (method !== 'GET' && this.scope !== 'api') {
      const description = 'The request requires higher privileges than provided by the access token.';
      return [403, { error: 'insufficient_scope', error_description: description, scope: 'api' }];
    }
    if (route === 'GET /user') return [200, this.userJson(this.records.login)];
    const [, project = '', path = ''] = /^\w+ \/projects\/([^/]+)(.*)$/.exec(route) ?? [];
    if (decodeURIComponent(project) !== PROJECT) return missing('Project');
    const fields = JSON.parse(body || '{}') as Fields;
    for (const name of ['title', 'description', 'body'] as const) {
      const text = fields[name];
      if (text === undefined) continue;
      if ((name === 'title' ? Array.from(text).length : Buffer.byteLength(text)) > LONGEST[name])
        return [400, { message: { [name]: [`is too long (maximum is ${LONGEST[name]} characters)`] } }];
      fields[name] = this.save(text);
    }
    return this.paged(this.answerInProject(method, path, fields, url.searchParams), url, 20);
  }

  private answerInProject(method: string, path: string, fields: Fields, query: URLSearchParams): Answer {
    const { records } = this;
    const [, kind = '', iid, notes, noteId] = path.split('/');
    if (path === '') return [200, this.projectJson()];
    if (path === '/members/all') {
      const found = records.assignable.filter((login) => login.includes(query.get('query')?.toLowerCase() ?? ''));
      return [200, found.map((login) => this.userJson(login))];
    }
    if (kind === 'issues' && this.issueAccess === 'disabled') return [403, { message: '403 Forbidden' }];
    if (kind === 'issues' && !iid) return this.answerIssues(method, fields, query);
    if (kind === 'merge_requests' && !iid) return this.answerPulls(method, fields, query);
    const pull = kind === 'merge_requests' ? records.pulls[Number(iid) - 1] : undefined;
    const issue = kind === 'issues' ? records.issues[Number(iid) - 1] : undefined;
    const thread = pull ?? issue;
    if (!thread || issue?.isDeleted) return [404, { message: '404 Not found' }];
    if (notes === 'notes') return this.answerNotes(method, thread, Number(noteId), fields, query);
    if (notes) return [404, { error: '404 Not Found' }];
    if (method === 'PUT') {
      thread.title = fields.title ?? thread.title;
      thread.body = fields.description ?? thread.body;
      if (fields.state_event && thread.state !== 'merged')
        thread.state = fields.state_event === 'close' ? 'closed' : 'open';
      if (pull) pull.base = fields.target_branch ?? pull.base;
      if (issue) this.triage(issue, fields);
    }
    return [200, 'head' in thread ? this.pullJson(thread) : this.issueJson(thread)];
  }

  private answerPulls(method: string, fields: Fields, query: URLSearchParams): Answer {
    const { pulls } = this.records;
    if (method === 'GET') {
      const found = this.inState(pulls, query).filter(({ head }) => head === (query.get('source_branch') ?? head));
      return [200, found.map((pull) => this.pullJson(pull))];
    }
    if (this.role !== 'developer') return [403, { message: '403 Forbidden' }];
    const { title, description: body, source_branch: head, target_branch: base } = fields;
    const other = pulls.find(
      (pull) => pull.head === head && pull.base === base && pull.state === 'open' && !pull.isFork,
    );
    if (other)
      return [409, { message: [`Another open merge request already exists for this source branch: !${other.number}`] }];
    return [201, this.pullJson(this.records.addPull({ title, body, head, base }))];
  }

  private answerIssues(method: string, fields: Fields, query: URLSearchParams): Answer {
    if (method === 'GET') {
      const wanted = query.get('labels')?.split(',') ?? [];
      const found = this.inState(this.records.issues, query).filter(
        ({ labels, isDeleted }) => !isDeleted && wanted.every((label) => labels.includes(label)),
      );
      return [200, found.map((issue) => this.issueJson(issue))];
    }
    const issue = this.records.addIssue({ title: fields.title, body: fields.description });
    this.triage(issue, fields);
    return [201, this.issueJson(issue)];
  }

  /** A guest's labels and assignees are dropped without a word. */
  private triage(issue: Issue, { labels, add_labels: added = labels, assignee_ids: ids }: Fields): void {
    if (this.role === 'guest') return;
    issue.labels = [...new Set([...issue.labels, ...(added?.split(',') ?? [])])];
    const assignees = ids?.flatMap((id) => this.records.assignable[id - 1] ?? []) ?? issue.assignees;
    issue.assignees = this.isFree ? assignees.slice(0, 1) : assignees;
  }

  private answerNotes(
    method: string,
    thread: Pull | Issue,
    id: number,
    fields: Fields,
    query: URLSearchParams,
  ): Answer {
    const { body = '' } = fields;
    const noteJson = (note: Comment): object => ({ ...note, author: this.userJson(note.author), system: false });
    if (method === 'POST') return [201, noteJson(this.records.addComment(thread, this.records.login, body))];
    if (method === 'GET') {
      const event = { id: 0, body: 'changed the description', author: this.userJson(this.records.login), system: true };
      const notes = [event, ...thread.comments.map(noteJson)];
      return [200, query.get('sort') === 'asc' ? notes : notes.reverse()];
    }
    const note = thread.comments.find((comment) => comment.id === id);
    if (!note) return missing('Note');
    if (note.author !== this.records.login) return [403, { message: '403 Forbidden' }];
    if (method === 'PUT') return [200, noteJson(Object.assign(note, { body }))];
    thread.comments.splice(thread.comments.indexOf(note), 1);
    return [204];
  }

  /** Newest first. */
  private inState<Item extends Pull | Issue>(items: Item[], query: URLSearchParams): Item[] {
    return items.filter((item) => ['all', stateOf(item)].includes(query.get('state') ?? 'all')).reverse();
  }

  private userJson(username: string): object {
    return { id: this.records.assignable.indexOf(username) + 1 || 99, username };
  }

  private projectJson(): object {
    return {
      id: 1,
      path_with_namespace: PROJECT,
      visibility: this.records.isPrivate ? 'private' : 'public',
      issues_access_level: this.issueAccess,
      permissions: { project_access: null, group_access: { access_level: ROLES[this.role] } },
    };
  }

  /** `id` counts across the server, and no route takes it. */
  private threadJson(thread: Pull | Issue, kind: string): object {
    const { number, title, body } = thread;
    const url = `${this.settings.url}/${PROJECT}/-/${kind}/${number}`;
    return { id: 5000 + number, iid: number, title, description: body || null, state: stateOf(thread), web_url: url };
  }

  private pullJson(pull: Pull): object {
    return {
      ...this.threadJson(pull, 'merge_requests'),
      source_branch: pull.head,
      target_branch: pull.base,
      sha: pull.commit,
      source_project_id: pull.isFork ? 2 : 1,
      target_project_id: 1,
    };
  }

  private issueJson(issue: Issue): object {
    return {
      ...this.threadJson(issue, 'issues'),
      author: this.userJson(issue.author),
      labels: issue.labels,
      assignees: issue.assignees.map((login) => this.userJson(login)),
      moved_to_id: null,
    };
  }
}
