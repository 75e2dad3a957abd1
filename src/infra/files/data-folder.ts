import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** It holds raw plans and sits beside the configuration, often in a repository: so it is private, and git ignores it. */
export async function ensureDataFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  await writeFile(join(path, '.gitignore'), '*\n');
}
