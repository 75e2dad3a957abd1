import { fileURLToPath } from 'node:url';

/** A file of this package. The path is the same from `src/` and from `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}
