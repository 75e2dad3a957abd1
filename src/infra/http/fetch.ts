import type { Dispatcher, RequestInit as UndiciInit } from 'undici';
import { UserError } from '../../domain/errors.js';
import { connectTo, proxyRefusal, proxyUnreachable, secureContextOf } from './connection.js';
import { proxyFor, proxyHeaders } from './proxy.js';
import { trustIn } from './trust.js';

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** The route is chosen for each origin, so a redirect to another host takes that host's route. */
async function createDispatcher(env: NodeJS.ProcessEnv): Promise<Dispatcher> {
  const { Agent, Pool, ProxyAgent } = await import('undici');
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
  const { cause } = error as { cause?: Error & { syscall?: string } };
  if (cause instanceof UserError) return cause;
  const forwarder = url.protocol === 'http:' ? proxyFor(url, env) : undefined;
  if (!forwarder || !cause) return error;
  if (cause.message.includes('(407)')) return proxyRefusal(url, forwarder, 407);
  return cause.syscall ? proxyUnreachable(url, forwarder, cause) : error;
}

/** A `fetch` that keeps to the proxy and CA settings in `env`. A refusal by the network is a `NetworkFailure`. */
export function fetchWith(env: NodeJS.ProcessEnv): Fetch {
  let dispatcher: Promise<Dispatcher> | undefined;
  return async (url, init) => {
    const { fetch } = await import('undici');
    dispatcher ??= createDispatcher(env);
    try {
      return (await fetch(url, { ...(init as UndiciInit), dispatcher: await dispatcher })) as Response;
    } catch (error) {
      throw URL.canParse(String(url)) ? explained(error, new URL(url), env) : error;
    }
  };
}
