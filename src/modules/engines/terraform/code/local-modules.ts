import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RepositoryModule } from '../../../../ports/engine.js';
import { blocksIn } from './module-files.js';

/** A root and the modules that it calls, found with no `init`. Their folders are from the root. */
export async function modulesCalledFrom(root: string, prefix = '', callers = ['.']): Promise<RepositoryModule[]> {
  const folder = callers.at(-1) ?? '.';
  const modules: RepositoryModule[] = [{ prefix, folder }];
  for (const { labels, attributes } of await blocksIn(join(root, folder), 'module')) {
    const [source] = attributes.get('source')?.literals ?? [];
    const [inner, child] = [`${prefix}module.${labels.join()}.`, join(folder, source ?? '', '.')];
    if (source && /^\.\.?\//.test(source) && existsSync(join(root, child)) && !callers.includes(child))
      modules.push(...(await modulesCalledFrom(root, inner, [...callers, child])));
    else modules.push({ prefix: inner, folder: undefined });
  }
  return modules;
}
