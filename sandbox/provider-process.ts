import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Client, credentials } from '@grpc/grpc-js';
import { installFolder } from '../src/infra/toolchain/conda.js';
import { Supervised, until, type Launch } from './processes.js';
import { TOOLS } from './tools.js';

export type ProviderName = 'aws' | 'azurerm';

/** The calls of version 5 of the plugin protocol whose answers list every type. */
export const SCHEMA_CALLS = ['GetSchema', 'GetResourceIdentitySchemas'];
export const UNLIMITED = { 'grpc.max_receive_message_length': -1 };

const DEBUG_FLAGS: Record<ProviderName, string> = { aws: '-debug', azurerm: '-debuggable' };

export const raw = (bytes: Buffer): Buffer => bytes;
export const pathOf = (call: string): string => `/tfplugin5.Provider/${call}`;

export interface ProviderProcess {
  ask: (call: string, request?: Buffer) => Promise<Buffer>;
  stop: () => Promise<unknown>;
}

/** Starts a real provider with no engine, as a person who debugs it does. */
export async function startProvider(name: ProviderName, launch: Launch): Promise<ProviderProcess> {
  const plugins = join(installFolder(TOOLS[`${name}Provider`]), 'plugins');
  const files = readdirSync(plugins, { recursive: true, encoding: 'utf8' });
  const program = files.find((file) => basename(file).startsWith('terraform-provider-') && dirname(file).includes('_'));
  const env = { ...launch.env, TF_LOG: 'off', TF_LOG_SDK: 'off', TF_LOG_PROVIDER: 'off' };
  const provider = new Supervised([join(plugins, program ?? ''), DEBUG_FLAGS[name]], { ...launch, env });
  const socket = await until(`the ${name} provider`, () => /"String":"([^"]+)"/.exec(provider.output)?.[1]);
  const client = new Client(`unix:${socket}`, credentials.createInsecure(), UNLIMITED);
  return {
    ask: (call, request = Buffer.alloc(0)) =>
      new Promise((resolve, reject) => {
        client.makeUnaryRequest(pathOf(call), raw, raw, request, (error, answer = Buffer.alloc(0)) => {
          if (error) reject(error);
          else resolve(answer);
        });
      }),
    stop: () => {
      client.close();
      return provider.stop();
    },
  };
}
