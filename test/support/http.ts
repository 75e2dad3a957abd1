import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** A client that keeps cookies and, unlike fetch, sends any header that it is given. */
export class Visitor {
  readonly cookies = new Map<string, string>();

  constructor(
    private readonly base: string,
    private readonly usualHeaders = {},
  ) {}

  async get(path, headers = {}, method = 'GET', body = undefined) {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const url = new URL(path, this.base);
    const sent = request(url, { method, agent: false, headers: { cookie, ...this.usualHeaders, ...headers } });
    const [response] = await once(sent.end(body), 'response');
    for (const line of response.headers['set-cookie'] ?? []) this.cookies.set(...line.match(/^(.*?)=([^;]*)/).slice(1));
    const text = (await buffer(response)).toString();
    return { url, status: response.statusCode, headers: response.headers, text, json: () => JSON.parse(text) };
  }

  async json(path) {
    return (await this.get(path)).json();
  }

  async post(path, body = {}, headers = {}) {
    const response = await this.get(
      path,
      { 'content-type': 'application/json', ...headers },
      'POST',
      JSON.stringify(body),
    );
    return { status: response.status, ...response.json() };
  }

  /** With the token, digest and terms that the page has now, unless `fields` gives others. */
  async submit(path, fields, headers = {}) {
    const { text } = await this.get(path);
    const hidden = [...text.matchAll(/name="(csrf|digest|terms)" value="(.*?)"/g)].map((match) => match.slice(1));
    const body = new URLSearchParams({ ...Object.fromEntries(hidden), ...fields }).toString();
    return this.get(path, { 'content-type': 'application/x-www-form-urlencoded', ...headers }, 'POST', body);
  }

  /** Through the sandbox's provider. Gives the page that it ends on. */
  async signIn(user, path = '/') {
    let response = await this.get(path);
    for (;;) {
      const next = response.headers.location ?? (response.url.pathname.startsWith('/interaction/') && `?user=${user}`);
      if (!next) return response;
      response = await this.get(new URL(next, response.url).href);
    }
  }

  /** Confirms a device code at the sandbox's provider as `user`, or declines it if there is no user. */
  async confirmDevice(address, user) {
    const { url, text } = await this.get(address);
    const fields = [...text.matchAll(/name="(xsrf|user_code)" value="(.*?)"/g)].map((match) => match.slice(1));
    const body = new URLSearchParams([...fields, [user ? 'confirm' : 'abort', 'yes']]).toString();
    const { headers } = await this.get(
      url.pathname,
      { 'content-type': 'application/x-www-form-urlencoded' },
      'POST',
      body,
    );
    if (user) await this.signIn(user, headers.location);
  }

  /** Every page that can be reached by links, by its address. A link to the sign-in provider is no page. */
  async crawl(...starts) {
    const found = new Map();
    for (const queue = ['/', ...starts]; queue.length;) {
      const path = queue.pop();
      if (found.has(path) || path.startsWith('/auth/')) continue;
      const response = await this.get(path);
      found.set(path, response);
      if (!response.headers['content-type'].includes('html')) continue;
      for (const [, link] of response.text.matchAll(/href="(\/[^"#]*)/g)) queue.push(link.replaceAll('&amp;', '&'));
    }
    return found;
  }
}

export const consoleOf = (printed) => [...printed.matchAll(/The console is at (\S+)/g)].at(-1)?.[1];
