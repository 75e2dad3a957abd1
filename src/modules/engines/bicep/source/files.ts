import { join, posix } from 'node:path';
import { readSavedText } from '../../../../infra/files/read.js';
import { nodesIn, parseBicep, parseJson, statementsOf, stringOf, textAt, type Source } from './parse.js';

/** By path from the top of the repository. A registry's module is under the text that names it. */
export type Sources = Map<string, Source>;

const ANY_FILE = '/';

export const isInRegistry = (path: string): boolean => /^(?:br|ts)[:/]\S*:/.test(path);

export const besideFile = (file: string, path: string): string => posix.join(posix.dirname(file), path);

export const isInRepository = (path: string): boolean => !/^(?:\/|\.\.(?:\/|$))/.test(path);

const isCode = (path: string): boolean => /\.bicep(?:param)?$/i.test(path);
const isJson = (path: string): boolean => /\.jsonc?$/i.test(path);

export function parseSource(text: string, path: string): Source {
  return isCode(path) ? parseBicep(text, path) : parseJson(text, path);
}

/** The files that a source names, relative to itself. `/` stands for any file. Registries are left out. */
export function referencesIn(source: Source): string[] {
  const named = statementsOf(source, 'module', 'import', 'using', 'extends').flatMap(({ path }) => path || []);
  const loaded = source.statements
    .filter((statement) => /\bload[A-Z]/.test(textAt(source, statement)))
    .flatMap(nodesIn)
    .flatMap((node) =>
      node.kind === 'call' && /^load[A-Z]/.test(node.name) ? (stringOf(node.args[0]) ?? ANY_FILE) : [],
    );
  const unread = statementsOf(source, 'unreadable').map(() => ANY_FILE);
  return [...named, ...loaded, ...unread].filter((path) => !isInRegistry(path));
}

/** The template that a `.bicepparam` file is `using`, as it is written there. */
export const usedTemplate = (source: Source): string | undefined => statementsOf(source, 'using')[0]?.path;

/** Parses a checkout's file, without its byte order mark and carriage returns. A missing file is empty. */
export async function readSource(top: string, path: string): Promise<Source> {
  const isRead = isCode(path) || isJson(path);
  return parseSource(isRead ? (await readSavedText(join(top, path))).text : '', path);
}

/** These files and all that they reach. The key `.` means that any file may be read. */
export async function sourcesFrom(entries: string[], read: (path: string) => Promise<Source>): Promise<Sources> {
  const sources: Sources = new Map();
  const pending = [...entries];
  for (const file of pending) {
    if (sources.has(file) || !isInRepository(file)) continue;
    const source = await read(file);
    sources.set(file, source);
    pending.push(...referencesIn(source).map((path) => (path === ANY_FILE ? '.' : besideFile(file, path))));
  }
  return sources;
}

/** Every place where the compiler looks for these files' `bicepconfig.json`. */
export function configFilesOf(files: string[]): string[] {
  return files.flatMap((file) => {
    const folders = posix.dirname(file).split('/');
    return ['', ...folders].map((_, depth) => posix.join(...folders.slice(0, depth), 'bicepconfig.json'));
  });
}
