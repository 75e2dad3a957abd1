import { readFileSync } from 'node:fs';
import { mkdir, readlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';

export function isInside(folder: string, path: string): boolean {
  return !/^\.\.(?:\/|$)/.test(relative(folder, path));
}

const AT_ONCE = 32;

/** Maps each of `files` that is a symbolic link into `top` to its target. All paths are relative to `top`. */
export async function linksAmong(top: string, files: string[]): Promise<Map<string, string>> {
  const inTurn = pLimit(AT_ONCE);
  const linkAt = async (file: string): Promise<[string, string][]> => {
    const text = await readlink(join(top, file)).catch(() => undefined);
    const target = text === undefined ? undefined : resolve(top, dirname(file), text);
    return target && isInside(top, target) ? [[file, relative(top, target) || '.']] : [];
  };
  return new Map((await Promise.all(files.map((file) => inTurn(linkAt, file)))).flat());
}

/** The data folder holds raw plans and often lies inside a repository, so it is made private and git is told to ignore it. */
export async function ensureDataFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  await writeFile(join(path, '.gitignore'), '*\n');
}

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string }).version;
}

/** A file of this package. The path is the same from `src/` and from `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}
