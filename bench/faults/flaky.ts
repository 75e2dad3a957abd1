import { once } from 'node:events';
import { request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { serve, type Served } from '../../sandbox/loopback.js';

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

/** `hang` says nothing, and `drop` closes the connection. `cut` and `stall` do the same halfway through the real answer. */
export type Mishap = Reply | 'hang' | 'drop' | 'cut' | 'stall';

export interface Outage {
  mishap: Mishap;
  /** How many requests it meets. */
  requests: number;
  /** Which requests, by their `callOf`. By default any. */
  of?: RegExp;
  /** The service carries the request out, and only the answer is lost. */
  isCarriedOut?: boolean;
}

/** A request whose client got the service's own answer, whole, with a status of success. */
export interface Answered {
  at: number;
  call: string;
  body: string;
}

/** More than this would keep a service down for good, and a run that makes no progress meets no later step. */
const MOST_WAITING = 3;

/** The method, any condition, the path and the start of the body. */
function callOf({ method = '', url = '', headers }: IncomingMessage, body: Buffer): string {
  const condition = 'if-match' in headers || 'if-none-match' in headers ? ' IF' : '';
  return `${method}${condition} ${url} ${body.toString('utf8', 0, 200)}`;
}

/** A proxy in front of one service, which fails requests on demand. */
export class Flaky {
  readonly answered: Answered[] = [];
  private outages: (Outage & { onHit: () => void })[] = [];

  /** `kept` chooses the calls that `answered` lists. */
  constructor(
    private readonly target: string,
    private readonly kept?: RegExp,
  ) {}

  fail(outage: Outage, onHit: () => void): void {
    this.outages = this.outages.filter(({ requests }) => requests > 0);
    if (this.outages.length < MOST_WAITING) this.outages.push({ ...outage, onHit });
  }

  recover(): void {
    this.outages = [];
  }

  serve(): Promise<Served> {
    return serve((request, response) => this.handle(request, response));
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = '', headers } = request;
    const sent = await buffer(request);
    const call = callOf(request, sent);
    const { mishap, isCarriedOut } = this.take(call) ?? {};
    const isHalved = mishap === 'cut' || mishap === 'stall';
    if (!mishap || isCarriedOut || isHalved) {
      const upstream = forward(this.target + url, { method, headers, agent: false }).end(sent);
      const [answer] = (await once(upstream, 'response')) as [IncomingMessage];
      const body = await buffer(answer);
      const { statusCode = 502 } = answer;
      if (!mishap && statusCode < 300 && this.kept?.test(call))
        this.answered.push({ at: Date.now(), call, body: body.toString() });
      if (!mishap) response.writeHead(statusCode, answer.headers).end(body);
      if (isHalved)
        await new Promise((written) =>
          response.writeHead(statusCode, answer.headers).write(body.subarray(0, body.length / 2), written),
        );
    }
    if (mishap === 'cut' || mishap === 'drop') response.destroy();
    if (typeof mishap === 'object') response.writeHead(mishap.status, mishap.headers).end(mishap.body);
  }

  private take(call: string): Outage | undefined {
    const outage = this.outages.find(({ requests, of }) => requests > 0 && (of?.test(call) ?? true));
    if (!outage) return undefined;
    outage.requests -= 1;
    outage.onHit();
    outage.onHit = () => undefined;
    return outage;
  }
}
