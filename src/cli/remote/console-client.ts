import { isPrivateRoute } from '../../config/console.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { MINUTE } from '../../domain/time.js';
import { packageVersion } from '../../infra/files/paths.js';
import { fetchWith, type Fetch } from '../../infra/http/fetch.js';
import { SavedLogin } from './logins.js';

/** Longer than the console waits for a workflow's answer, with room for the status of a large fleet. */
const ANSWER_WAIT = 2 * MINUTE;

/** The console was not reached, or something else answered. It may still have carried out the request. */
export class NoAnswer extends UserError {
  override name = 'NoAnswer';
}

/** The errors never repeat the text, which may hold a password. */
function parseServer(text: string, setting: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    throw new UserError(`${setting} must be the console's address with no path, such as https://drift.example.com.`);
  if (!isPrivateRoute(url)) throw new UserError(`${setting} must be an https URL, unless it is on loopback.`);
  return url.origin;
}

function tokenIn(
  { DRIFTWARDEN_TOKEN: given, DRIFTWARDEN_SERVER: own }: NodeJS.ProcessEnv,
  server: string,
): string | undefined {
  const token = given?.trim();
  if (!token) return undefined;
  if (own?.trim() && parseServer(own, 'DRIFTWARDEN_SERVER') !== server)
    throw new UserError(`DRIFTWARDEN_TOKEN is for the console in DRIFTWARDEN_SERVER, so it is not sent to ${server}.`);
  // `fetch` would quote a header's value in its own error.
  if (!/^[\w.~+/-]+=*$/.test(token))
    throw new UserError('DRIFTWARDEN_TOKEN must hold an access token and nothing else.');
  return token;
}

interface Request {
  path: string;
  body?: string;
  type?: string;
}

interface Answer {
  status: number;
  json: unknown;
}

/** Sends requests to one console, with the token that belongs to that console. It follows no redirect. */
export class ConsoleClient {
  readonly server: string;
  readonly fetch: Fetch;
  readonly login: SavedLogin;
  private readonly version = packageVersion();

  constructor(
    server: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.server = parseServer(server, server === env.DRIFTWARDEN_SERVER ? 'DRIFTWARDEN_SERVER' : '--server');
    this.fetch = fetchWith(env);
    this.login = new SavedLogin(this.server, this.fetch, env);
  }

  /** Sends the token in DRIFTWARDEN_TOKEN, or else that of the saved sign-in, if there is either. */
  async request<T>(request: Request): Promise<T> {
    const given = tokenIn(this.env, this.server);
    if (given) return this.requestWith(given, request, 'Check DRIFTWARDEN_TOKEN.');
    const token = await this.login.accessToken();
    const answer = await this.exchange(token, request);
    // A request that gets 401 was not carried out, so it can be sent again.
    const renewed = answer.status === 401 && token ? await this.login.accessToken(token) : token;
    const advice = `Sign in with: driftwarden login --server ${this.server}`;
    return renewed === token ? (this.resultOf(answer, advice) as T) : this.requestWith(renewed, request, advice);
  }

  /** `advice` is added to the error if the console refuses the token. */
  async requestWith<T>(token: string | undefined, request: Request, advice: string): Promise<T> {
    return this.resultOf(await this.exchange(token, request), advice) as T;
  }

  private async exchange(
    token: string | undefined,
    { path, body, type = 'application/json' }: Request,
  ): Promise<Answer> {
    try {
      const response = await this.fetch(this.server + path, {
        method: body === undefined ? 'GET' : 'POST',
        headers: {
          'driftwarden-version': this.version,
          ...(token && { authorization: `Bearer ${token}` }),
          ...(body !== undefined && { 'content-type': type }),
        },
        body,
        redirect: 'manual',
        signal: AbortSignal.timeout(ANSWER_WAIT),
      });
      const text = await response.text();
      const isJson = response.headers.get('content-type')?.startsWith('application/json');
      return { status: response.status, json: isJson ? JSON.parse(text) : undefined };
    } catch (error) {
      const reason = messageOf(error instanceof UserError ? error : ((error as Error).cause ?? error));
      throw new NoAnswer(`The console at ${this.server} does not answer: ${reason.replace(/\.$/, '')}.`);
    }
  }

  /** A 409 is a decision's refusal, which is a result like any other. */
  private resultOf({ status, json }: Answer, advice: string): unknown {
    if (json !== undefined && (status === 200 || status === 409)) return json;
    const message = (json as { error?: { message?: unknown } } | null | undefined)?.error?.message;
    if (typeof message === 'string') throw new UserError(status === 401 ? `${message} ${advice}` : message);
    if (status >= 500) throw new NoAnswer(`The console at ${this.server} is not ready: the answer was HTTP ${status}.`);
    const redirect =
      status >= 300 && status < 400 ? ' A redirect is never followed: give the address in console.url.' : '';
    throw new UserError(
      `${this.server} did not answer as a driftwarden console does, but with HTTP ${status}.${redirect}`,
    );
  }
}
