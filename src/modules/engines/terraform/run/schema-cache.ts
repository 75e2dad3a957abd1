import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ResourceSchemas, ValueSchema } from '../../../../domain/plan/plan.js';
import { KeptSchema } from '../plan/plan-schema.js';

/** Raise this when `ValueSchema` changes shape, so that no release reads another release's files. */
const FORMAT = 1;

const fileOf = (folder: string, type: string): string => join(folder, `${encodeURIComponent(type)}.json`);

/**
 * Caches one provider's schema on a worker, under its checksums. Each resource type has a file, so that a check reads
 * only the types that it needs.
 */
export class SchemaCache {
  private readonly folder: string;

  constructor(
    private readonly cache: string,
    checksums: string,
  ) {
    this.folder = join(cache, createHash('sha256').update(`${FORMAT} ${checksums}`).digest('hex'));
  }

  /** Throws if the schema of any of these types is missing or damaged. */
  async read(types: string[]): Promise<ResourceSchemas> {
    // Pruning spares a schema that was read recently.
    await utimes(this.folder, new Date(), new Date());
    const schemas: [string, ValueSchema][] = [];
    for (const type of types)
      schemas.push([type, KeptSchema.parse(JSON.parse(await readFile(fileOf(this.folder, type), 'utf8')))]);
    return Object.fromEntries(schemas);
  }

  /** Other checks may be reading, so each file is written elsewhere and then renamed. */
  async write(schemas: AsyncIterable<[string, ValueSchema]>): Promise<void> {
    await mkdir(this.cache, { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(join(this.cache, '.new-'));
    try {
      const types: string[] = [];
      for await (const [type, schema] of schemas) {
        await writeFile(fileOf(draft, type), JSON.stringify(schema));
        types.push(type);
      }
      await rename(draft, this.folder).catch(async (error: unknown) => {
        if (!existsSync(this.folder)) throw error;
        for (const type of types) await rename(fileOf(draft, type), fileOf(this.folder, type));
      });
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
}
