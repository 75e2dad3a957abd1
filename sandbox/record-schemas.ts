// An engine starts each provider once only to read its schemas, and for AWS and Azure that is most of a small plan's
// time. The tests replay the provider's own answer to that start. Every other call goes to the real provider.
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import protobuf from 'protobufjs';
import { schemaFolder } from './provider-mirror.js';
import { SCHEMA_CALLS, startProvider, type ProviderName } from './provider-process.js';

/** In bytes. A few types, such as web firewalls and dashboards, are far larger than all the rest. No test has one. */
const LARGEST_TYPE = 40_000;

/** Each type is one field of the answer. */
function withoutLargeTypes(answer: Buffer): Buffer {
  const reader = protobuf.Reader.create(answer);
  const kept: Buffer[] = [];
  while (reader.pos < reader.len) {
    const start = reader.pos;
    reader.skipType(reader.uint32() & 7);
    if (reader.pos - start <= LARGEST_TYPE) kept.push(answer.subarray(start, reader.pos));
  }
  return Buffer.concat(kept);
}

export async function recordSchemas(name: ProviderName): Promise<void> {
  const target = schemaFolder(name);
  if (existsSync(target)) return;
  const folder = mkdtempSync(`${target}-`);
  const env = { HOME: folder, AWS_EC2_METADATA_DISABLED: 'true', ARM_USE_MSI: 'false' };
  const provider = await startProvider(name, { folder, env });
  try {
    for (const call of SCHEMA_CALLS) writeFileSync(join(folder, call), withoutLargeTypes(await provider.ask(call)));
  } finally {
    await provider.stop();
  }
  if (existsSync(target)) rmSync(folder, { recursive: true });
  else renameSync(folder, target);
}
