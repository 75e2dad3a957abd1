// Opens every connection of every client: direct or through the proxy, and with the trusted authorities.
import { once } from 'node:events';
import net, { type Socket } from 'node:net';
import tls, { type SecureContext } from 'node:tls';
import { UserError } from '../../domain/errors.js';
import { formatDuration, SECOND } from '../../domain/time.js';
import { hostOf, NAME_THE_AUTHORITY, portOf, proxyFor, proxyHeaders, type Proxy } from './proxy.js';
import { trustIn, type Trust } from './trust.js';

const CONNECT_TIMEOUT = 10 * SECOND;

const UNTRUSTED = /^(?:UNABLE_TO_(?:VERIFY_LEAF|GET_ISSUER)|.*SELF_SIGNED_CERT|CERT_(?:UNTRUSTED|SIGNATURE_FAILURE))/;

/** The network between here and a host refused a connection. The message names the cause and the setting. */
export class NetworkFailure extends UserError {
  override name = 'NetworkFailure';

  /** `describe` gives the message again with other words for the host. The SDKs retry by `code`. */
  constructor(
    url: URL,
    readonly describe: (host: string) => string,
    readonly code: string,
  ) {
    super(describe(url.host));
  }
}

const codeOf = (error: unknown): string => (error as { code?: string }).code ?? 'no answer';

export function proxyRefusal(url: URL, { variable, login }: Proxy, status: number): NetworkFailure {
  const describe = (host: string): string => {
    const proxy = `The proxy in ${variable}`;
    if (status === 407 && login) return `${proxy} refused the user and password (407). Correct them in ${variable}.`;
    if (status === 407) return `${proxy} asks for a user and password (407). Put them in the URL in ${variable}.`;
    if (status >= 500)
      return `${proxy} could not connect to ${host} (${status}). Check the host, or add it to NO_PROXY.`;
    return `${proxy} does not allow ${host} (${status}). Have it allowed, or add it to NO_PROXY.`;
  };
  return new NetworkFailure(url, describe, status >= 500 ? 'ECONNRESET' : 'ERR_PROXY_REFUSED');
}

export function proxyUnreachable(url: URL, { variable }: Proxy, error: unknown): NetworkFailure {
  const code = codeOf(error);
  const mend = UNTRUSTED.test(code) ? 'Name its authority in NODE_EXTRA_CA_CERTS' : 'Check its host and port';
  return new NetworkFailure(url, () => `Could not connect to the proxy in ${variable} (${code}). ${mend}.`, code);
}

function untrusted(url: URL, { problem }: Trust, code: string): NetworkFailure {
  const mend = problem ?? NAME_THE_AUTHORITY;
  return new NetworkFailure(url, (host) => `The certificate of ${host} is not trusted (${code}). ${mend}`, code);
}

const contexts = new WeakMap<Trust, SecureContext>();

/** Parsing the authorities takes tens of milliseconds, so connections share the result. */
export function secureContextOf(trust: Trust): SecureContext {
  const context = contexts.get(trust) ?? tls.createSecureContext({ ca: trust.bundle });
  contexts.set(trust, context);
  return context;
}

async function established<Kind extends Socket>(socket: Kind, event: 'connect' | 'secureConnect'): Promise<Kind> {
  const timer = setTimeout(() => {
    const late = new Error(`the connection timed out after ${formatDuration(CONNECT_TIMEOUT)}`);
    socket.destroy(Object.assign(late, { code: 'ETIMEDOUT' }));
  }, CONNECT_TIMEOUT);
  try {
    await once(socket, event);
    return socket;
  } finally {
    clearTimeout(timer);
  }
}

/** A refusal is an error, and never a response: a proxy's 403 or 404 must not be read as the host's own. */
async function openTunnel(url: URL, proxy: Proxy, trust: () => Trust): Promise<Socket> {
  const { Client } = await import('undici');
  const secureContext = proxy.url.protocol === 'https:' ? secureContextOf(trust()) : undefined;
  const client = new Client(proxy.url, { headersTimeout: CONNECT_TIMEOUT, connect: { secureContext } });
  const host = `${url.hostname}:${portOf(url)}`;
  const servername = net.isIP(hostOf(proxy.url)) ? undefined : proxy.url.hostname;
  const request = { origin: proxy.url, path: host, headers: { host, ...proxyHeaders(proxy) }, servername };
  const { statusCode, socket } = await client
    .connect(request)
    .catch((error: unknown) => {
      throw proxyUnreachable(url, proxy, error);
    })
    .finally(() => client.destroy());
  if (statusCode === 200 && socket instanceof net.Socket) return socket;
  socket.on('error', () => undefined).destroy();
  throw proxyRefusal(url, proxy, statusCode);
}

/** Connects to a URL's host. For https, the certificate has been verified by the time that this resolves. */
export async function openConnection(
  url: URL,
  proxy: Proxy | undefined,
  trust: () => Trust,
  serverName = hostOf(url),
): Promise<Socket> {
  const socket = proxy
    ? await openTunnel(url, proxy, trust)
    : await established(net.connect({ host: hostOf(url), port: portOf(url), noDelay: true }), 'connect');
  if (url.protocol !== 'https:') return socket;
  const servername = net.isIP(serverName) ? undefined : serverName;
  const secured = tls.connect({ socket, host: serverName, servername, secureContext: secureContextOf(trust()) });
  return established(secured, 'secureConnect').catch((error: unknown) => {
    socket.destroy();
    throw UNTRUSTED.test(codeOf(error)) ? untrusted(url, trust(), codeOf(error)) : error;
  });
}

/** Connects as the variables in `env` say. */
export async function connectTo(url: URL, env: NodeJS.ProcessEnv, caVariable?: string): Promise<Socket> {
  return openConnection(url, proxyFor(url, env), () => trustIn(env, caVariable));
}
