import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../../../domain/errors.js';
import { field } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import type { Plan, ResourceChange, ResourceSchemas, ValueSchema } from '../../../../domain/plan/plan.js';
import { SCHEMA_CACHE } from '../../../../infra/files/caches.js';
import { objectsAt } from '../../../../infra/files/json-members.js';
import { MEBIBYTE } from '../../../../infra/files/read.js';
import { readResourceSchema } from '../plan/read-schema.js';
import { readLockFile, writeLockFile } from './lock-file.js';
import type { EngineRunner } from './runner.js';
import { SchemaCache } from './schema-cache.js';

/** The AWS provider's largest resource schema, that of a web firewall, is far below this limit. */
const LARGEST_RESOURCE_SCHEMA = 64 * MEBIBYTE;

interface Provider {
  address: string;
  version: string;
  hashes: string;
}

/**
 * Prints a schema from a temporary root that requires only this provider, so that no backend is opened, no variable is
 * needed and no other provider starts. That root lies inside the real root, where a version manager picks the same
 * engine.
 */
async function printSchema(runner: EngineRunner, { address, version, hashes }: Provider): Promise<void> {
  const { root, data } = runner.folders;
  const cwd = await mkdtemp(join(root, '.driftwarden-schema-'));
  try {
    const required = { terraform: { required_providers: { wanted: { source: address } } } };
    await writeFile(join(cwd, 'main.tf.json'), JSON.stringify(required));
    await writeLockFile(cwd, new Map([[address, { version, hashes }]]));
    await mkdir(join(cwd, 'data'));
    await symlink(join(data, 'providers'), join(cwd, 'data', 'providers'));
    const env = { ...runner.env, TF_DATA_DIR: join(cwd, 'data'), TF_WORKSPACE: 'default' };
    const { exitCode, output } = await runner.run('providers schema', ['-json'], [], { cwd, env });
    if (exitCode !== 0) throw new Error(output.errors[0]?.summary ?? `${runner.command} exited with ${exitCode}`);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

async function* printedSchemas(runner: EngineRunner, { address }: Provider): AsyncGenerator<[string, ValueSchema]> {
  const path = ['provider_schemas', address, 'resource_schemas'];
  for await (const [type, json] of objectsAt(createReadStream(runner.stdoutFile), path, LARGEST_RESOURCE_SCHEMA))
    yield [type, readResourceSchema(json)];
}

async function schemasOf(runner: EngineRunner, provider: Provider, types: string[]): Promise<ResourceSchemas> {
  const { address, version, hashes } = provider;
  const folder = join(dirname(runner.context.workFolder), SCHEMA_CACHE);
  const cache = new SchemaCache(folder, `${address} ${version} ${hashes}`);
  return cache.read(types).catch(async () => {
    await printSchema(runner, provider);
    await cache.write(printedSchemas(runner, provider));
    return cache.read(types);
  });
}

/**
 * Keeps the whole schema of each attribute that differs. For the others, it keeps only whether they are computed-only.
 */
function usedPart({ fields = {} }: ValueSchema, changes: ResourceChange[]): ValueSchema {
  const used = Object.entries(fields).flatMap(([name, schema]): [string, ValueSchema][] => {
    const differs = ({ before, after }: ResourceChange): boolean =>
      exactText(field(before, name)) !== exactText(field(after, name));
    if (changes.some(differs)) return [[name, schema]];
    return schema.setBy === 'provider' ? [[name, { setBy: schema.setBy }]] : [];
  });
  return { fields: Object.fromEntries(used) };
}

/** The schemas of the types whose values differ in this plan. The built-in provider has no checksum, and is skipped. */
export async function schemasFor(
  plan: Plan,
  runner: EngineRunner,
): Promise<{ schemas: ResourceSchemas | undefined; failures: string[] }> {
  const edited = [...plan.resources, ...plan.drift].filter(
    ({ managed, action, before, after }) => managed && action !== 'no-op' && before !== null && after !== null,
  );
  const locked = edited.length ? await readLockFile(runner.folders.root) : undefined;
  const byType = groupBy(edited, ({ type }) => type);
  const found: [string, ValueSchema][] = [];
  const failures: string[] = [];
  for (const [address, changes] of groupBy(edited, ({ provider = '' }) => provider)) {
    const pin = locked?.get(address);
    if (!pin?.hashes) continue;
    try {
      const schemas = await schemasOf(runner, { address, ...pin }, unique(changes.map(({ type }) => type)));
      for (const [type, schema] of Object.entries(schemas))
        found.push([type, usedPart(schema, byType.get(type) ?? [])]);
    } catch (error) {
      runner.context.signal.throwIfAborted();
      failures.push(`The schema of ${address} could not be read: ${messageOf(error).replace(/\.$/, '')}.`);
    }
  }
  return { schemas: found.length ? Object.fromEntries(found) : undefined, failures };
}
