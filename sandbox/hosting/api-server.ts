import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { serve, type Served } from '../loopback.js';

/** A body that is a string is sent as it is, and any other as JSON. */
export type Answer = [status: number, body?: object | string, headers?: Record<string, string>];

export interface Call {
  method: string;
  url: URL;
  /** "METHOD /path", below the API's own path and without the query. */
  route: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** What the next request that matches gets in place of its answer. */
export interface Failure {
  /** Tested against the route. Any request, if there is none. */
  on?: RegExp;
  /** `drop` closes the connection, `cut` does so half-way through the body, and `hang` never answers. */
  answer: number | 'drop' | 'cut' | 'hang';
  /** The request is carried out first. */
  afterWrite?: boolean;
  message?: string;
  /** Sent in place of JSON. */
  page?: string;
  headers?: Record<string, string>;
}

/** A git host's API on loopback, which records its requests and fails when it is told to. */
export abstract class ApiServer {
  /** The route of each. */
  readonly requests: string[] = [];
  readonly failures: Failure[] = [];
  pageSize = 100;
  private served: Served | undefined;

  constructor(protected readonly apiPath: string) {}

  get origin(): string {
    return this.served?.origin ?? '';
  }

  async listen(): Promise<this> {
    this.served = await serve((request, response) => this.handle(request, response));
    return this;
  }

  fail(...failures: Failure[]): void {
    this.failures.push(...failures);
  }

  stop(): void {
    this.served?.stop();
  }

  protected abstract answer(call: Call): Answer | Promise<Answer>;

  /** Pages a list by `page` and `per_page`, with a `Link` header. */
  protected paged(answer: Answer, url: URL, usualSize: number): Answer {
    const [status, items] = answer;
    if (!Array.isArray(items)) return answer;
    const size = Math.min(Number(url.searchParams.get('per_page') ?? usualSize), this.pageSize);
    const page = Number(url.searchParams.get('page') ?? 1);
    const next = new URL(url);
    next.searchParams.set('page', String(page + 1));
    const more = items.length > page * size;
    return [status, items.slice((page - 1) * size, page * size), more ? { link: `<${next.href}>; rel="next"` } : {}];
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', headers } = request;
    const url = new URL(request.url ?? '', this.origin);
    const route = `${method} ${url.pathname.replace(this.apiPath, '')}`;
    const call = { method, url, route, headers, body: await text(request) };
    this.requests.push(route);
    const carryOut = async (): Promise<Answer> =>
      url.pathname.startsWith(`${this.apiPath}/`) ? this.answer(call) : [404, { message: 'Not Found' }];
    const send = ([status, body, more]: Answer): void => {
      const type = typeof body === 'string' ? 'text/html' : 'application/json';
      response.writeHead(status, { 'content-type': type, ...more });
      response.end(typeof body === 'string' ? body : JSON.stringify(body));
    };

    const position = this.failures.findIndex(({ on }) => on?.test(route) ?? true);
    const [failure] = position < 0 ? [] : this.failures.splice(position, 1);
    if (failure?.afterWrite) await carryOut();
    if (!failure) send(await carryOut());
    else if (typeof failure.answer === 'number')
      send([failure.answer, failure.page ?? { message: failure.message ?? 'Server Error' }, failure.headers]);
    else if (failure.answer === 'drop') response.destroy();
    else if (failure.answer === 'cut')
      response.writeHead(200, { 'content-type': 'application/json' }).write('[{', () => response.destroy());
  }
}
