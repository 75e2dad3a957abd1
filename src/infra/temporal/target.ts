import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type ConnectionOptions,
} from '@temporalio/client';
import type { DataConverter, Payload } from '@temporalio/common';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UserError } from '../../domain/errors.js';
import { embeddedJson } from '../../domain/json.js';
import { SECOND } from '../../domain/time.js';
import { readIfPresent } from '../files/read.js';
import { clientOptions, findRefusal, type ServerOptions } from './route.js';

/** A smaller payload stays JSON, which Temporal's CLI and UI can show. */
const LARGEST_PLAIN = 256 * 1024;
const ENCODINGS = { plain: 'json/plain', packed: 'json/gzip' };

function recode(from: string, to: string, least: number, convert: (data: Uint8Array) => Promise<Buffer>) {
  const recodePayload = async (payload: Payload): Promise<Payload> => {
    const { metadata, data } = payload;
    if (!data || data.length < least || Buffer.from(metadata?.encoding ?? []).toString() !== from) return payload;
    return { metadata: { ...metadata, encoding: Buffer.from(to) }, data: await convert(data) };
  };
  return (payloads: Payload[]): Promise<Payload[]> => Promise.all(payloads.map(recodePayload));
}

/**
 * Temporal refuses a payload over 2 MB. A state with many cases that each name many destroys can exceed that, and
 * compresses well.
 */
export const DATA_CONVERTER: DataConverter = {
  payloadCodecs: [
    {
      encode: recode(ENCODINGS.plain, ENCODINGS.packed, LARGEST_PLAIN, promisify(gzip)),
      decode: recode(ENCODINGS.packed, ENCODINGS.plain, 0, promisify(gunzip)),
    },
  ],
};

export interface TemporalTarget {
  options: ServerOptions;
  namespace: string;
  /** `settings`: Temporal's own variables or profile. `local`: the server that `up` runs. */
  from: 'settings' | 'local' | 'default';
}

/**
 * The ports of the server that `up` runs. `up` writes them to a file, so that the other commands can find that server.
 */
export interface LocalAddress {
  port: number;
  uiPort: number;
}

export const localAddressFile = (dataFolder: string): string => join(dataFolder, 'temporal.json');

export async function readLocalAddress(dataFolder: string): Promise<LocalAddress | undefined> {
  return embeddedJson((await readIfPresent(localAddressFile(dataFolder)))?.toString()) as LocalAddress | undefined;
}

export function localTarget({ port }: LocalAddress): TemporalTarget {
  return { options: { address: `127.0.0.1:${port}` }, namespace: 'default', from: 'local' };
}

export async function findTemporal(dataFolder: string): Promise<TemporalTarget> {
  let settings: ClientConnectConfig;
  try {
    settings = loadClientConnectConfig();
  } catch (error) {
    throw new UserError(`Temporal's settings cannot be read: ${messageOf(error)}`);
  }
  const { connectionOptions: options, namespace = 'default' } = settings;
  if (options.address) return { options: { ...options, address: options.address }, namespace, from: 'settings' };
  const local = await readLocalAddress(dataFolder);
  return local
    ? localTarget(local)
    : { options: { ...options, address: '127.0.0.1:7233' }, namespace, from: 'default' };
}

async function failIfRefused(options: ServerOptions): Promise<void> {
  const refusal = await findRefusal(options, process.env);
  if (refusal) throw new UserError(`Temporal cannot be reached at ${options.address}. ${refusal.message}`);
}

const CALL_WAIT = 8 * SECOND;
const UNAVAILABLE = 14;
const ATTEMPTS_WHILE_UNAVAILABLE = 3;

/** By itself, the SDK retries for 25 seconds while nothing listens, and waits without limit for a server that hangs. */
function givingUpSoon(): NonNullable<ConnectionOptions['interceptors']>[number] {
  const usual = defaultGrpcRetryOptions();
  const retrying = makeGrpcRetryInterceptor({
    ...usual,
    retryableDecider: (attempt, status) =>
      usual.retryableDecider(attempt, status) &&
      (status.code.valueOf() !== UNAVAILABLE || attempt < ATTEMPTS_WHILE_UNAVAILABLE),
  });
  return (call, next) => retrying({ ...call, deadline: call.deadline ?? Date.now() + CALL_WAIT }, next);
}

/** For a server that people wait on: it connects when it is first used, fails quickly, and reconnects quickly. */
export async function connectLazily({ options, namespace }: TemporalTarget): Promise<Client> {
  const routed = clientOptions(options, process.env);
  if (routed.address !== options.address) await failIfRefused(options);
  const channelArgs = { ...routed.channelArgs, 'grpc.max_reconnect_backoff_ms': 2 * SECOND };
  const connection = Connection.lazy({ ...routed, channelArgs, interceptors: [givingUpSoon()] });
  return new Client({ connection, namespace, dataConverter: DATA_CONVERTER });
}

export async function connect({ options, namespace, from }: TemporalTarget, connectTimeout = 4000): Promise<Client> {
  const routed = clientOptions(options, process.env);
  // grpc-js never closes a tunnel that was refused, which would keep this process from exiting.
  if (routed.address !== options.address) await failIfRefused(options);
  const connection = Connection.lazy({ ...routed, connectTimeout });
  try {
    await connection.ensureConnected();
    return new Client({ connection, namespace, dataConverter: DATA_CONVERTER });
  } catch (error) {
    await connection.close();
    await failIfRefused(options);
    const fix =
      from === 'settings'
        ? `Check the address, TLS and API key (${messageOf((error as Error).cause ?? error)}).`
        : 'Start "driftwarden up", or set TEMPORAL_ADDRESS.';
    throw new UserError(`Temporal does not answer at ${options.address}. ${fix}`);
  }
}
