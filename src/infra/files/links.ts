import { readlink } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import pLimit from 'p-limit';
import { isInside } from './paths.js';

const AT_ONCE = 32;

/** Those of `files` that are symbolic links into `top`, each with its target. All paths are from `top`. */
export async function linksAmong(top: string, files: string[]): Promise<Map<string, string>> {
  const inTurn = pLimit(AT_ONCE);
  const linkAt = async (file: string): Promise<[string, string][]> => {
    const text = await readlink(join(top, file)).catch(() => undefined);
    const target = text === undefined ? undefined : resolve(top, dirname(file), text);
    return target && isInside(top, target) ? [[file, relative(top, target) || '.']] : [];
  };
  return new Map((await Promise.all(files.map((file) => inTurn(linkAt, file)))).flat());
}
