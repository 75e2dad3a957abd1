import type { ClientRequest, IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import type { Duplex } from 'node:stream';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpProxyAgent } from 'http-proxy-agent';
import { SECOND } from '../../domain/time.js';
import { connectTo, proxyRefusal, secureContextOf } from './connection.js';
import { proxyFor, proxyHeaders } from './proxy.js';
import { trustIn } from './trust.js';

/** An answer of which nothing arrives between two looks is given up. */
const LOOK_EVERY = 15 * SECOND;

/** The SDKs' own time-outs end when the headers arrive, so they would wait for ever for the rest. */
function endIfStalled(response: IncomingMessage): void {
  const { socket } = response;
  let arrived: number | undefined;
  const timer = setInterval(() => {
    // With bytes in its buffer, the answer waits for its reader.
    if (!response.complete && response.readableLength === 0 && socket.bytesRead === arrived) {
      const stalled = new Error('the answer stopped halfway, and timed out');
      response.destroy(Object.assign(stalled, { name: 'TimeoutError', code: 'ETIMEDOUT' }));
    }
    arrived = socket.bytesRead;
  }, LOOK_EVERY).unref();
  response.once('close', () => {
    clearInterval(timer);
  });
}

/** The agent for an SDK that uses `node:http`. It keeps to the proxy and CA settings in `env`, for http and https. */
export class NetworkAgent extends Agent {
  /** A `#` field, so that printing an error that holds this agent cannot reveal the variables. */
  readonly #env: NodeJS.ProcessEnv;

  /** `caVariable` is a further variable that names a file of authorities. */
  constructor(
    env: NodeJS.ProcessEnv,
    private readonly caVariable?: string,
  ) {
    super({ keepAlive: true });
    this.#env = env;
  }

  /** Node calls this for every request, whether its connection is new or kept. Its types leave the method out. */
  addRequest(request: ClientRequest, options: object): void {
    request.once('response', endIfStalled);
    (Agent.prototype as unknown as Pick<NetworkAgent, 'addRequest'>).addRequest.call(this, request, options);
  }

  async connect(request: ClientRequest, options: AgentConnectOpts): Promise<Duplex | Agent> {
    const { host = 'localhost', port, secureEndpoint } = options;
    const url = new URL(`${secureEndpoint ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`);
    const forwarder = secureEndpoint ? undefined : proxyFor(url, this.#env);
    if (!forwarder) return connectTo(url, this.#env, this.caVariable);

    // Most proxies allow no tunnel to port 80, so plain http is handed to them as it is.
    request.prependOnceListener('response', (response: IncomingMessage) => {
      if (response.statusCode !== 407) return;
      request.emit('error', proxyRefusal(url, forwarder, response.statusCode));
      response.resume();
    });
    const isSecure = forwarder.url.protocol === 'https:';
    return new HttpProxyAgent(forwarder.url, {
      headers: () => proxyHeaders(forwarder),
      ...(isSecure && { secureContext: secureContextOf(trustIn(this.#env, this.caVariable)) }),
    });
  }
}
