// Temporal speaks gRPC, which takes no agent. Its two connections are given the proxy and the authorities as options.
import type { ConnectionOptions } from '@temporalio/client';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { UserError } from '../../domain/errors.js';
import { NetworkFailure, openConnection } from '../http/connection.js';
import { portOf, proxyFor, type Proxy } from '../http/proxy.js';
import { trustIn } from '../http/trust.js';

export type ServerOptions = ClientConnectConfig['connectionOptions'] & { address: string };

const withPort = (address: string): string => (/:\d+$/.test(address) ? address : `${address}:7233`);

const addressOf = ({ url }: Proxy): string => `${url.hostname}:${portOf(url)}`;

/** gRPC goes through a tunnel with or without TLS, so its proxy is always the one for https. */
function tunnelFor({ address }: ServerOptions, env: NodeJS.ProcessEnv): Proxy | undefined {
  const url = `https://${withPort(address)}`;
  const proxy = URL.canParse(url) ? proxyFor(new URL(url), env) : undefined;
  if (proxy?.url.protocol !== 'https:') return proxy;
  throw new UserError(
    `Temporal's SDK cannot use the https:// proxy in ${proxy.variable}. Name an http:// one, or add ${address} to NO_PROXY.`,
  );
}

/** An API key turns TLS on, unless it is turned off. */
function tlsOf({ tls, apiKey }: ServerOptions): Exclude<ServerOptions['tls'], boolean | null> {
  if (tls && tls !== true) return tls;
  return (tls ?? apiKey) ? {} : undefined;
}

/** An authority that Temporal's own settings name stays the only one that is trusted. */
function withAuthorities(options: ServerOptions, env: NodeJS.ProcessEnv): ServerOptions {
  const tls = tlsOf(options);
  if (!tls || tls.serverRootCACertificate) return options;
  return { ...options, tls: { ...tls, serverRootCACertificate: Buffer.from(trustIn(env).bundle) } };
}

/** grpc-js's own choice of a proxy is turned off: it reads only the lower-case variables, and it proxies loopback. */
export function clientOptions(options: ServerOptions, env: NodeJS.ProcessEnv): ConnectionOptions {
  const proxy = tunnelFor(options, env);
  const direct = { ...withAuthorities(options, env), channelArgs: { 'grpc.enable_http_proxy': 0 } };
  if (!proxy) return direct;
  const server = withPort(options.address);
  const channelArgs = {
    ...direct.channelArgs,
    'grpc.default_authority': server,
    'grpc.http_connect_target': `dns:${server}`,
    ...(proxy.login && { 'grpc.http_connect_creds': `${proxy.login.username}:${proxy.login.password}` }),
  };
  return { ...direct, address: addressOf(proxy), channelArgs };
}

export function workerOptions(options: ServerOptions, env: NodeJS.ProcessEnv): NativeConnectionOptions {
  const proxy = tunnelFor(options, env);
  return {
    ...withAuthorities(options, env),
    proxy: proxy && { type: 'http-connect', targetHost: addressOf(proxy), basicAuth: proxy.login },
  };
}

/** gRPC reports any refusal as a missed deadline. This connects on its own to learn whether the network refused. */
export async function findRefusal(options: ServerOptions, env: NodeJS.ProcessEnv): Promise<NetworkFailure | undefined> {
  const proxy = tunnelFor(options, env);
  const tls = tlsOf(options);
  const usesOurTrust = tls && !tls.serverRootCACertificate;
  if (!proxy && !usesOurTrust) return undefined;
  try {
    const url = new URL(`${usesOurTrust ? 'https' : 'http'}://${withPort(options.address)}`);
    (await openConnection(url, proxy, () => trustIn(env), tls?.serverNameOverride)).destroy();
    return undefined;
  } catch (error) {
    return error instanceof NetworkFailure ? error : undefined;
  }
}
