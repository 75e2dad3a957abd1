import { relative } from 'node:path';

export function isInside(folder: string, path: string): boolean {
  return !/^\.\.(?:\/|$)/.test(relative(folder, path));
}
