// undici's side of `fetchWith`.
import { Agent, fetch, Pool, ProxyAgent, type Dispatcher, type RequestInit as UndiciInit } from 'undici';
import { UserError } from '../../domain/errors.js';
import { connectTo, proxyRefusal, proxyUnreachable, secureContextOf } from './connection.js';
import { proxyFor, proxyHeaders } from './proxy.js';
import { trustIn } from './trust.js';

/** The route is chosen for each origin, so a redirect to another host takes that host's route. */
function createDispatcher(env: NodeJS.ProcessEnv): Dispatcher {
  return new Agent({
    factory(origin) {
      const url = new URL(origin);
      // Most proxies allow no tunnel to port 80, so plain http is handed to them as it is.
      const forwarder = url.protocol === 'http:' ? proxyFor(url, env) : undefined;
      if (forwarder) {
        const proxyTls = forwarder.url.protocol === 'https:' ? { secureContext: secureContextOf(trustIn(env)) } : {};
        const headers = proxyHeaders(forwarder);
        return new ProxyAgent({ uri: forwarder.url.href, headers, proxyTls, proxyTunnel: false });
      }
      return new Pool(url, {
        connect(_options, done) {
          connectTo(url, env).then(
            (socket) => {
              done(null, socket);
            },
            (error: unknown) => {
              done(error as Error, null);
            },
          );
        },
      });
    },
  });
}

/** `fetch` says only "fetch failed", and keeps the reason as the cause. */
function explained(error: unknown, url: URL, env: NodeJS.ProcessEnv): unknown {
  const { cause } = error as { cause?: Error & { code?: string } };
  if (cause instanceof UserError) return cause;
  const forwarder = url.protocol === 'http:' ? proxyFor(url, env) : undefined;
  if (!forwarder || !cause) return error;
  if (cause.message.includes('(407)')) return proxyRefusal(url, forwarder, 407);
  return cause.code ? proxyUnreachable(url, forwarder, cause) : error;
}

export function createFetch(env: NodeJS.ProcessEnv): (url: string | URL, init?: RequestInit) => Promise<Response> {
  const dispatcher = createDispatcher(env);
  return async (url, init) => {
    try {
      // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Node's Response is undici's
      return await fetch(url, { ...(init as UndiciInit), dispatcher });
    } catch (error) {
      throw URL.canParse(String(url)) ? explained(error, new URL(url), env) : error;
    }
  };
}
