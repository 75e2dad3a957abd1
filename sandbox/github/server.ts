import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { GitHubSettings } from '../../src/modules/git-hosts/github/client.js';
import type { Issue } from './issues.js';
import { refusal, REPOSITORY, Repository, type Answer, type Comment, type Fields, type Pull } from './repository.js';

const HOST = '127.0.0.1';
/** As on GitHub Enterprise Server. */
const API = '/api/v3';
const TOKEN = 'ghp_sandbox0token0never0shown';

/** What the next request that matches gets in place of its answer. */
export interface Failure {
  /** Tested against "METHOD /path". Any request, if there is none. */
  on?: RegExp;
  /** `drop` closes the connection, `cut` does so half-way through the body, and `hang` never answers. */
  answer: number | 'drop' | 'cut' | 'hang';
  /** The request is carried out first. */
  afterWrite?: boolean;
  message?: string;
  headers?: Record<string, string>;
}

/** GitHub's REST API for one repository, on loopback. It knows nothing of git: a test merges with git itself. */
export class GitHubServer {
  /** Each as "METHOD /path", without the query. */
  readonly requests: string[] = [];
  readonly failures: Failure[] = [];
  readonly env = { SANDBOX_GITHUB_TOKEN: TOKEN };
  readonly repository = new Repository();
  pageSize = 100;

  private readonly server: Server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  static async start(): Promise<GitHubServer> {
    const github = new GitHubServer();
    await once(github.server.listen(0, HOST), 'listening');
    return github;
  }

  /** As `github` in the configuration. */
  get settings(): GitHubSettings {
    const { port } = this.server.address() as AddressInfo;
    return { repository: REPOSITORY, tokenEnv: 'SANDBOX_GITHUB_TOKEN', apiUrl: `http://${HOST}:${port}${API}` };
  }

  /** A test plays a person by changing one, as with `pull.state = 'merged'`. */
  get pulls(): Pull[] {
    return this.repository.pulls;
  }

  get issues(): Issue[] {
    return this.repository.issues.all;
  }

  get comments(): Comment[] {
    return this.repository.comments;
  }

  fail(...failures: Failure[]): void {
    this.failures.push(...failures);
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? '', this.settings.apiUrl);
    const route = `${request.method ?? ''} ${url.pathname.replace(API, '')}`;
    const fields = JSON.parse((await text(request)) || '{}') as Fields;
    this.requests.push(route);
    const carryOut = (): Answer => {
      if (!url.pathname.startsWith(`${API}/`)) return refusal(404, 'Not Found');
      if (request.headers.authorization?.split(' ')[1] !== TOKEN) return refusal(401, 'Bad credentials');
      return this.paged(this.repository.answer(route, fields, url.searchParams), url);
    };
    const send = ([status, body, headers]: Answer): void => {
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    };

    const position = this.failures.findIndex(({ on }) => on?.test(route) ?? true);
    const [failure] = position < 0 ? [] : this.failures.splice(position, 1);
    if (failure?.afterWrite) carryOut();
    if (!failure) send(carryOut());
    else if (typeof failure.answer === 'number')
      send([failure.answer, { message: failure.message ?? 'Server Error' }, failure.headers]);
    else if (failure.answer === 'drop') response.destroy();
    else if (failure.answer === 'cut')
      response.writeHead(200, { 'content-type': 'application/json' }).write('[{', () => response.destroy());
  }

  private paged(answer: Answer, url: URL): Answer {
    const [status, items] = answer;
    if (!Array.isArray(items)) return answer;
    const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), this.pageSize);
    const page = Number(url.searchParams.get('page') ?? 1);
    const next = new URL(url);
    next.searchParams.set('page', String(page + 1));
    const more = items.length > page * size;
    return [status, items.slice((page - 1) * size, page * size), more ? { link: `<${next.href}>; rel="next"` } : {}];
  }
}
