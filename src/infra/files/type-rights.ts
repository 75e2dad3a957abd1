import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { packageFile } from './paths.js';

const TypeRights = z.object({
  version: z.string(),
  types: z.record(z.string(), z.array(z.string())).transform((types) => new Map(Object.entries(types))),
});

/** The actions that one version of a provider needs to refresh each of its types, from `policies/types`. */
export async function readTypeRights(provider: string): Promise<z.output<typeof TypeRights>> {
  return TypeRights.parse(JSON.parse(await readFile(packageFile(`policies/types/${provider}.json`), 'utf8')));
}
