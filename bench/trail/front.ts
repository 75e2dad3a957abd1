import { once } from 'node:events';
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** About what S3 takes to start an answer within its region. */
const LATENCY = 20;

/**
 * Stands before the sandbox, and remembers its answer for each log file. moto spends more processor time on a download
 * than the reader does, and closes each connection. S3 does neither, but is further away.
 */
export class Front {
  /** The log files that were asked for, in order. */
  readonly asked: string[] = [];
  private readonly remembered = new Map<string, { answer: IncomingMessage; body: Buffer }>();
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  constructor(private readonly sandbox: string) {}

  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers, url = '' } = request;
    const file = /[^/?]+\.json\.gz(?=\?|$)/.exec(url)?.[0];
    if (file) this.asked.push(file);
    let known = this.remembered.get(file ?? '');
    if (known) {
      await sleep(LATENCY);
    } else {
      const upstream = request.pipe(forward(this.sandbox, { method, headers, path: url, agent: false }));
      const [answer] = (await once(upstream, 'response')) as [IncomingMessage];
      known = { answer, body: await buffer(answer) };
      if (file) this.remembered.set(file, known);
    }
    response.writeHead(known.answer.statusCode ?? 500, { ...known.answer.headers, connection: 'keep-alive' });
    response.end(known.body);
  }
}
