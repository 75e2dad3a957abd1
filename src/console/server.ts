import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { isLoopback } from '../config/console.js';
import type { Config } from '../config/schema.js';
import { openStore } from '../config/store.js';
import { hasCode, messageOf, UserError } from '../domain/errors.js';
import { connectLazily, type TemporalTarget } from '../infra/temporal/target.js';
import { Operator } from '../operator/operator.js';
import { readSecrets, type Secrets } from './access/secrets.js';
import { createApp } from './app.js';
import { createServices, type Log, type Services } from './services.js';

const DEFAULT_PORT = 7470;

export interface ConsoleOptions {
  config: Config;
  host: string;
  port: number | undefined;
  log: Log;
  isReady: () => boolean;
  /** Without sign-in, the name that a request is recorded under if it gives none. */
  usualName?: string;
}

function requireSignIn({ host, config }: ConsoleOptions): void {
  const { url, oidc } = config.console;
  const exposed = !isLoopback(host) ? `"${host}"` : url && !isLoopback(new URL(url).hostname) ? url : undefined;
  if (exposed === undefined || oidc) return;
  throw new UserError(
    `The console does not serve ${exposed} without sign-in, since anybody who reached it could approve. Set console.url and console.oidc (see docs/reference/console.md), or stay on 127.0.0.1.`,
  );
}

async function bind(server: Server, { host, port, config }: ConsoleOptions): Promise<void> {
  const listen = (on: number): Promise<unknown> => once(server.listen(on, host), 'listening');
  const mayMove = port === undefined && config.console.url === undefined;
  await listen(port ?? DEFAULT_PORT)
    .catch((error: unknown) => {
      if (mayMove && hasCode(error, 'EADDRINUSE')) return listen(0);
      throw error;
    })
    .catch((error: unknown) => {
      throw new UserError(`Port ${port ?? DEFAULT_PORT} cannot be used: ${messageOf(error)}`);
    });
}

/**
 * Starts listening before `up` has started Temporal, so that a bad address stops it at once and `/healthz` can say "not
 * ready".
 */
export class ConsoleServer {
  private answer: RequestListener | undefined;
  private opened: { operator: Operator; services: Services } | undefined;
  private readonly server = createServer((request, response) => {
    const isHealth = request.url === '/healthz';
    if (this.answer && !isHealth) {
      this.answer(request, response);
      return;
    }
    const isReady = this.answer !== undefined && this.options.isReady();
    response.writeHead(isReady ? 200 : 503, { 'content-type': 'text/plain', connection: 'close' });
    response.end(isReady ? 'ok\n' : 'not ready\n');
  });

  private constructor(
    private readonly options: ConsoleOptions,
    private readonly secrets: Secrets,
  ) {}

  static async listen(options: ConsoleOptions): Promise<ConsoleServer> {
    requireSignIn(options);
    const site = new ConsoleServer(options, readSecrets(options.config, process.env));
    await bind(site.server, options);
    return site;
  }

  get url(): string {
    const { address, family, port } = this.server.address() as AddressInfo;
    return this.options.config.console.url ?? `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  }

  /** It does not wait for Temporal, since the record of cases and checks is in the store. */
  async open(target: TemporalTarget): Promise<void> {
    const { config } = this.options;
    await this.serve(new Operator(config, openStore(config), await connectLazily(target), target));
    this.options.log.info(`The console is at ${this.url}`);
  }

  async serve(operator: Operator): Promise<Services> {
    const services = await createServices(operator, this.options.log).catch(async (error: unknown) => {
      await operator.close();
      throw error;
    });
    this.opened = { operator, services };
    const app = await createApp(services, { ...this.secrets, usualName: this.options.usualName });
    // The worker's SDKs share this process, and need Node's own Request and Response.
    const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
    this.answer = (request, response) => void listener(request, response);
    return services;
  }

  async close(): Promise<void> {
    this.server.close().closeAllConnections();
    await this.opened?.services.fleet.stop();
    await this.opened?.operator.close();
  }
}
