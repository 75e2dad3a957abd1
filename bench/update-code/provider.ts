import { join } from 'node:path';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type handleUnaryCall } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import type { Launch } from '../../sandbox/processes.js';
import {
  pathOf,
  raw,
  SCHEMA_CALLS,
  startProvider,
  UNLIMITED,
  type ProviderName,
} from '../../sandbox/provider-process.js';

/** The answers of version 5 of the plugin protocol that list every type. Their other fields are left out. */
const { root: MESSAGES } = protobuf.parse(`
  syntax = "proto3";
  message GetSchema {
    bytes provider = 1; map<string, bytes> resources = 2; map<string, bytes> data = 3; bytes meta = 5; bytes able = 6;
  }
  message GetResourceIdentitySchemas { map<string, bytes> resources = 1; }
`);

const PASSED_ON = [
  'PrepareProviderConfig',
  'ValidateResourceTypeConfig',
  'ValidateDataSourceConfig',
  'UpgradeResourceState',
  'UpgradeResourceIdentity',
  'Configure',
  'ReadResource',
  'PlanResourceChange',
  'ApplyResourceChange',
  'ReadDataSource',
];

function withOnly(types: Set<string>, call: string, answer: Buffer): Buffer {
  const message = MESSAGES.lookupType(call);
  const schemas = message.decode(answer) as { resources?: object; data?: object };
  const used = (all: object = {}): object =>
    Object.fromEntries(Object.entries(all).filter(([type]) => types.has(type)));
  return Buffer.from(
    message.encode({ ...schemas, resources: used(schemas.resources), data: used(schemas.data) }).finish(),
  );
}

export interface KeptProvider {
  /** Has an engine use this provider, as it does one that is being debugged. */
  env: { TF_REATTACH_PROVIDERS: string };
  stop: () => Promise<unknown>;
}

/**
 * Keeps the real provider running for many commands, one at a time, and shows engines only the schemas of `types`.
 * Starting it and reading its thousands of schemas is otherwise most of a small plan's time.
 */
export async function keepProvider(name: ProviderName, types: Set<string>, launch: Launch): Promise<KeptProvider> {
  const { ask, stop } = await startProvider(name, launch);
  const server = new Server(UNLIMITED);
  const serve = (call: string, answerTo: (request: Buffer) => Promise<Buffer>): void => {
    const handle: handleUnaryCall<Buffer, Buffer> = ({ request }, reply) => {
      answerTo(request).then((answer) => {
        reply(null, answer);
      }, reply);
    };
    server.register(pathOf(call), handle, raw, raw, 'unary');
  };
  for (const call of PASSED_ON) serve(call, (request) => ask(call, request));
  for (const call of SCHEMA_CALLS) {
    const answer = withOnly(types, call, await ask(call));
    serve(call, () => Promise.resolve(answer));
  }
  const socket = join(launch.folder, `${name}.socket`);
  await promisify(server.bindAsync.bind(server))(`unix:${socket}`, ServerCredentials.createInsecure());
  const attachment = {
    Protocol: 'grpc',
    ProtocolVersion: 5,
    Pid: process.pid,
    Test: true,
    Addr: { Network: 'unix', String: socket },
  };
  return {
    env: { TF_REATTACH_PROVIDERS: JSON.stringify({ [`registry.terraform.io/hashicorp/${name}`]: attachment }) },
    stop: () => {
      server.forceShutdown();
      return stop();
    },
  };
}
