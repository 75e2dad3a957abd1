import type { Answer } from '../hosting/api-server.js';

const LONGEST_LABEL = 50;
/** Issues and pull requests share one range of numbers on GitHub. */
const FIRST_NUMBER = 1001;

export interface Issue {
  number: number;
  author: string;
  title: string;
  body: string;
  state: 'open' | 'closed';
  labels: string[];
  assignees: string[];
  /** GitHub lists pull requests among the issues. */
  isPull?: boolean;
  isDeleted?: boolean;
}

export type IssueFields = Partial<Omit<Issue, 'number'>>;

export function userJson(login: string): object {
  return { login, type: login.endsWith('[bot]') ? 'Bot' : 'User' };
}

/** A repository's issues, with their labels and assignees. */
export class Issues {
  readonly all: Issue[] = [];
  assignable = ['lee', 'kim', 'platform-team'];
  /** Without it, the labels and assignees of a new issue are dropped. */
  mayPush = true;
  isPrivate = true;
  isEnabled = true;

  constructor(private readonly repository: string) {}

  add({ author = '', title = '', body = '', state = 'open', labels = [], assignees = [], isPull }: IssueFields): Issue {
    const issue = { number: FIRST_NUMBER + this.all.length, author, title, body, state, labels, assignees, isPull };
    this.all.push(issue);
    return issue;
  }

  find(number: number): Issue | undefined {
    return this.all.find((issue) => issue.number === number);
  }

  /** Undefined for a route that is not about issues. */
  answer(route: string, fields: IssueFields, query: URLSearchParams, login: string): Answer | undefined {
    const { labels = [], assignees = [] } = fields;
    const home = `/repos/${this.repository}`;
    const invalid = (field: string): Answer => [
      422,
      { message: 'Validation Failed', errors: [{ field, code: 'invalid' }] },
    ];
    if (labels.some(({ length }) => length > LONGEST_LABEL)) return invalid('name');
    if (route === `GET ${home}`)
      return [200, { full_name: this.repository, private: this.isPrivate, has_issues: this.isEnabled }];
    if (route.startsWith(`GET ${home}/assignees/`))
      return this.assignable.includes(route.split('/').at(-1) ?? '') ? [204] : [404, { message: 'Not Found' }];
    if (route === `GET ${home}/issues`) return [200, this.list(query).map((issue) => this.json(issue))];
    if (route === `POST ${home}/issues`) {
      if (assignees.some((assignee) => !this.assignable.includes(assignee))) return invalid('assignees');
      const dropped = this.mayPush ? {} : { labels: [], assignees: [] };
      return [201, this.json(this.add({ ...fields, ...dropped, author: login }))];
    }
    const [, method, number, part = ''] =
      new RegExp(`^(\\w+) ${home}/issues/(\\d+)(/labels|/assignees)?$`).exec(route) ?? [];
    const issue = this.find(Number(number));
    return issue && this.answerFor(issue, `${method ?? ''}${part}`, fields);
  }

  private answerFor(issue: Issue, call: string, fields: IssueFields): Answer | undefined {
    const { labels = [], assignees = [] } = fields;
    if (issue.isDeleted) return [410, { message: 'This issue was deleted' }];
    if (call === 'PATCH') Object.assign(issue, fields);
    else if (call === 'POST/labels' && !this.mayPush) return [403, { message: 'Must have push access' }];
    else if (call === 'POST/labels') issue.labels = [...new Set([...issue.labels, ...labels])];
    else if (call === 'DELETE/assignees')
      issue.assignees = issue.assignees.filter((assignee) => !assignees.includes(assignee));
    else if (call === 'POST/assignees') {
      const taken = assignees.filter((assignee) => this.mayPush && this.assignable.includes(assignee));
      issue.assignees = [...new Set([...issue.assignees, ...taken])];
    } else if (call !== 'GET') return undefined;
    return [200, this.json(issue)];
  }

  private list(query: URLSearchParams): Issue[] {
    const wanted = query.get('state') ?? 'open';
    const labels = query.get('labels')?.split(',') ?? [];
    return this.all
      .filter(({ state, isDeleted }) => !isDeleted && (wanted === 'all' || wanted === state))
      .filter((issue) => labels.every((label) => issue.labels.includes(label)))
      .reverse();
  }

  private json({ number, author, title, body, state, labels, assignees, isPull }: Issue): object {
    return {
      number,
      title,
      body,
      state,
      html_url: `https://github.invalid/${this.repository}/issues/${number}`,
      user: userJson(author),
      labels: labels.map((name) => ({ name })),
      assignees: assignees.map(userJson),
      ...(isPull && { pull_request: {} }),
    };
  }
}
