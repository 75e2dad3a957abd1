import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UserError } from '../../domain/errors.js';
import { embeddedJson } from '../../domain/json.js';
import { readIfPresent } from '../files/read.js';
import { DATA_CONVERTER } from './codec.js';

export interface TemporalTarget {
  options: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
  /** `settings`: Temporal's own variables or profile. `local`: the server that `up` runs. */
  from: 'settings' | 'local' | 'default';
}

/** Where `up` tells the other commands about its server. */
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

export async function connect({ options, namespace, from }: TemporalTarget, connectTimeout = 4000): Promise<Client> {
  const connection = Connection.lazy({ ...options, connectTimeout });
  try {
    await connection.ensureConnected();
    return new Client({ connection, namespace, dataConverter: DATA_CONVERTER });
  } catch (error) {
    await connection.close();
    const fix =
      from === 'settings'
        ? `Check the address, TLS and API key (${messageOf((error as Error).cause ?? error)}).`
        : 'Start "driftwarden up", or set TEMPORAL_ADDRESS.';
    throw new UserError(`Temporal does not answer at ${options.address}. ${fix}`);
  }
}
