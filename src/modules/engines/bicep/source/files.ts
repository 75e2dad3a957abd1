import { posix } from 'node:path';
import { outlineOf, referencesIn, type Node } from './syntax.js';

/** The outlines of a template and of all that it reaches, by path from the top of the repository. */
export type Outlines = Map<string, Node[][]>;

export const besideFile = (file: string, path: string): string => posix.join(posix.dirname(file), path);

export const isInRepository = (path: string): boolean => !/^(?:\/|\.\.(?:\/|$))/.test(path);

/** `read` gives an empty text for a missing file. The key `.` means that a computed path may name any file. */
export async function outlinesFrom(entries: string[], read: (path: string) => Promise<string>): Promise<Outlines> {
  const outlines: Outlines = new Map();
  const pending = [...entries];
  for (const file of pending) {
    if (outlines.has(file) || !isInRepository(file)) continue;
    const isCode = /\.bicep(?:param)?$/i.test(file);
    const statements = isCode || entries.includes(file) ? outlineOf(await read(file)) : [];
    outlines.set(file, statements);
    if (isCode) pending.push(...referencesIn(statements).map((path) => (path === '/' ? '.' : besideFile(file, path))));
  }
  return outlines;
}

/** Every place where the compiler looks for these files' `bicepconfig.json`. */
export function configFilesOf(files: string[]): string[] {
  return files.flatMap((file) => {
    const folders = posix.dirname(file).split('/');
    return ['', ...folders].map((_, depth) => posix.join(...folders.slice(0, depth), 'bicepconfig.json'));
  });
}
