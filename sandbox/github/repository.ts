import type { Answer } from '../hosting/api-server.js';
import { Issues, userJson, type IssueFields } from './issues.js';

export const REPOSITORY = 'acme/infra';
const OWNER = 'acme';
const LONGEST = { body: 65_536, title: 256 };

export interface Pull {
  number: number;
  title: string;
  body: string;
  head: string;
  base: string;
  state: 'open' | 'closed' | 'merged';
  /** Its head. A test sets these two. */
  commit?: string;
  isFork?: boolean;
}

export interface Comment {
  id: number;
  /** The number of its pull request or issue. */
  on: number;
  author: string;
  body: string;
}

export type Fields = Partial<Omit<Pull, 'number'>>;

export function refusal(status: number, message: string): Answer {
  return [status, { message, documentation_url: 'https://docs.github.com/rest' }];
}

function invalid(message: string): Answer {
  return [422, { message: 'Validation Failed', errors: [{ code: 'custom', message }] }];
}

function pullJson({ number, title, body, head, base, state, commit, isFork }: Pull): object {
  const repo = { id: 1, full_name: REPOSITORY };
  return {
    number,
    title,
    body: body || null,
    html_url: `https://github.invalid/${REPOSITORY}/pull/${number}`,
    state: state === 'open' ? 'open' : 'closed',
    merged_at: state === 'merged' ? '2030-01-31T09:00:00Z' : null,
    head: { ref: head, sha: commit ?? 'a'.repeat(40), repo: isFork ? { id: 2, full_name: 'visitor/infra' } : repo },
    base: { ref: base, repo },
  };
}

function commentJson({ id, body, author }: Comment): object {
  return { id, body, user: userJson(author) };
}

/** One repository's pull requests and comments. There is no route that merges or searches. */
export class Repository {
  readonly pulls: Pull[] = [];
  readonly comments: Comment[] = [];
  readonly issues = new Issues(REPOSITORY);
  /** Whose token it is. A name that ends in `[bot]` is an app's. */
  login = 'drift-bot';
  /** Whether the token has the Contents right, which opening a pull request needs too. */
  mayReadContents = true;
  private lastCommentId = 0;

  addPull({ title = '', body = '', head = '', base = 'main', state = 'open' }: Fields): Pull {
    const pull = { number: this.pulls.length + 1, title, body, head, base, state };
    this.pulls.push(pull);
    return pull;
  }

  addComment(on: number, author: string, body: string): Comment {
    const comment = { id: ++this.lastCommentId, on, author, body };
    this.comments.push(comment);
    return comment;
  }

  answer(route: string, fields: Fields, query: URLSearchParams): Answer {
    for (const name of ['body', 'title'] as const) {
      if (Array.from(fields[name] ?? '').length > LONGEST[name])
        return invalid(`${name} is too long (maximum is ${LONGEST[name]} characters)`);
    }
    const ofIssues = this.issues.answer(route, fields as IssueFields, query, this.login);
    if (ofIssues) return ofIssues;
    const number = Number(/\d+/.exec(route)?.[0]);
    const pull = this.pulls.find((pull) => pull.number === number);
    const thread = pull ?? this.issues.find(number);
    const comment = this.comments.find(({ id }) => id === number);
    const { body = '' } = fields;
    const missing = refusal(404, 'Not Found');
    switch (route.replace(`/repos/${REPOSITORY}/`, '').replace(/\d+/, 'N')) {
      case 'GET /user':
        return this.login.endsWith('[bot]')
          ? refusal(403, 'Resource not accessible by integration')
          : [200, { login: this.login }];
      case 'GET pulls':
        return [200, this.listPulls(query).map(pullJson)];
      case 'GET branches':
        return this.mayReadContents
          ? [200, [{ name: 'main' }]]
          : refusal(403, 'Resource not accessible by integration');
      case 'POST pulls':
        if (!this.mayReadContents) return invalid('not all refs are readable');
        return this.pulls.some(
          ({ head, base, state, isFork }) =>
            head === fields.head && base === fields.base && state === 'open' && !isFork,
        )
          ? invalid(`A pull request already exists for ${OWNER}:${fields.head ?? ''}.`)
          : [201, pullJson(this.addPull(fields))];
      case 'GET pulls/N':
        return pull ? [200, pullJson(pull)] : missing;
      case 'PATCH pulls/N':
        if (!pull) return missing;
        return [200, pullJson(Object.assign(pull, fields, pull.state === 'merged' && { state: 'merged' }))];
      case 'GET issues/N/comments':
        return thread ? [200, this.comments.filter(({ on }) => on === number).map(commentJson)] : missing;
      case 'POST issues/N/comments':
        return thread ? [201, commentJson(this.addComment(number, this.login, body))] : missing;
      case 'PATCH issues/comments/N':
        return comment ? [200, commentJson(Object.assign(comment, { body }))] : missing;
      case 'DELETE issues/comments/N':
        if (!comment) return missing;
        this.comments.splice(this.comments.indexOf(comment), 1);
        return [204];
      default:
        return missing;
    }
  }

  private listPulls(query: URLSearchParams): Pull[] {
    const wanted = query.get('state') ?? 'open';
    const head = query.get('head');
    return this.pulls
      .filter(({ state }) => wanted === 'all' || (wanted === 'open') === (state === 'open'))
      .filter((pull) => !head || head === `${OWNER}:${pull.head}`)
      .reverse();
  }
}
