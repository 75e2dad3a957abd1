// Reads only the outline of a Bicep file: its brackets, strings and words. Everything else is left to the compiler.
import { posix } from 'node:path';

export type Node = { line: number } & (
  | { kind: 'word' | 'mark'; text: string }
  /** Text, and the expressions that are interpolated in it. */
  | { kind: 'string'; parts: (string | Node[])[] }
  /** Commas and line ends separate a group's items. */
  | { kind: 'group'; open: string; items: Node[][] }
);

const CLOSERS: Record<string, string> = { '{': '}', '[': ']', '(': ')' };
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|#.*|[^\S\n]+|'{3}[^]*?'{3,}|"(?:[^"\\\n]|\\.)*"|-?\d+(?:\.\d+)?|\w+|[^]/y;
const STRING_PART = /\\u\{[\da-f]+\}|\\[^]|\$\{|[^\\$'\n]+|[^]/iy;

const unescaped = (text: string): string =>
  text.replace(
    /\\u\{([\da-f]{1,5})\}|\\u([\da-f]{4})|\\(.)/gi,
    (_, braced?: string, plain?: string, char: string = '') =>
      char ? (ESCAPES[char] ?? char) : String.fromCodePoint(parseInt(braced ?? plain ?? '', 16)),
  );

export const isMark = (node: Node | undefined, text: string): boolean => node?.kind === 'mark' && node.text === text;

export const wordOf = (node: Node | undefined): string | undefined => (node?.kind === 'word' ? node.text : undefined);

/** The text of a string that has no interpolation. */
export function stringOf(node: Node | undefined): string | undefined {
  return node?.kind === 'string' && node.parts.every((part) => typeof part === 'string')
    ? node.parts.join('')
    : undefined;
}

class Reader {
  private position = 0;
  private line = 1;

  constructor(private readonly text: string) {}

  itemsUntil(closer?: string): Node[][] {
    const items: Node[][] = [[]];
    for (;;) {
      const { line } = this;
      const token = this.take(TOKEN);
      if (token === undefined || token === closer) return items.filter(({ length }) => length);
      if (token === '\n' || token === ',') items.push([]);
      else if (!/^(?:\s|\/[/*]|#)/.test(token)) {
        // A long conditional goes on in the next line.
        while ('?:'.includes(token) && items.length > 1 && items.at(-1)?.length === 0) items.pop();
        items.at(-1)?.push(this.nodeOf(token, line));
      }
    }
  }

  private nodeOf(token: string, line: number): Node {
    if (token === "'") return { kind: 'string', parts: this.stringParts(), line };
    if (token.startsWith("'")) return { kind: 'string', parts: [token.slice(3, -3).replace(/^\r?\n/, '')], line };
    if (/^"./.test(token)) return { kind: 'string', parts: [unescaped(token.slice(1, -1))], line };
    if (Object.hasOwn(CLOSERS, token))
      return { kind: 'group', open: token, items: this.itemsUntil(CLOSERS[token]), line };
    return { kind: /\w/.test(token) ? 'word' : 'mark', text: token, line };
  }

  private stringParts(): (string | Node[])[] {
    const parts: (string | Node[])[] = [];
    for (;;) {
      const part = this.take(STRING_PART);
      if (part === undefined || part === "'" || part === '\n') return parts;
      parts.push(part === '${' ? this.itemsUntil('}').flat() : unescaped(part));
    }
  }

  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    const token = pattern.exec(this.text)?.[0];
    this.position += token?.length ?? 0;
    this.line += (token?.split('\n').length ?? 1) - 1;
    return token;
  }
}

/** The statements of a Bicep file, or the one value of a JSON file. */
export function parseOutline(text: string): Node[][] {
  return new Reader(text).itemsUntil();
}

/** An object's property. ARM ignores the case of property names. */
export function propertyOf(object: Node | undefined, name: string): Node[] | undefined {
  const items = object?.kind === 'group' && object.open === '{' ? object.items : [];
  const isIt = ([key, colon]: Node[]): boolean =>
    isMark(colon, ':') && (wordOf(key) ?? stringOf(key))?.toLowerCase() === name.toLowerCase();
  return items.find(isIt)?.slice(2);
}

/** What follows the `=` of `param NAME` or `var NAME`: empty if nothing does, undefined if it is not declared. */
export function declared(statements: Node[][], keyword: string, name: string): Node[] | undefined {
  const found = statements.find(([first, second]) => wordOf(first) === keyword && wordOf(second) === name);
  const equals = found?.findIndex((node) => isMark(node, '=')) ?? -1;
  return found && (equals < 0 ? [] : found.slice(equals + 1));
}

/** The object of a resource or a module, behind any `if` or `for`. */
export function bodyOf(statement: Node[]): Node | undefined {
  const last = statement.at(-1);
  return last?.kind === 'group' && last.open === '[' ? bodyOf(last.items.flat()) : last;
}

function loadedBy(nodes: Node[]): string[] {
  return nodes.flatMap((node, index) => {
    if (node.kind === 'string') return node.parts.flatMap((part) => (typeof part === 'string' ? [] : loadedBy(part)));
    if (node.kind !== 'group') return [];
    const isLoad = node.open === '(' && /^load[A-Z]/.test(wordOf(nodes[index - 1]) ?? '');
    // A path that is worked out could be any file.
    return isLoad ? [stringOf(node.items[0]?.[0]) ?? '/'] : node.items.flatMap(loadedBy);
  });
}

/**
 * The files that the statements name, relative to their own file. `/` stands for a computed path. Registries are left
 * out.
 */
export function referencesIn(statements: Node[][]): string[] {
  const named = statements
    .filter(([keyword]) => ['module', 'import', 'using', 'extends'].includes(wordOf(keyword) ?? ''))
    .flatMap((statement) => stringOf(statement.find(({ kind }) => kind === 'string')) ?? []);
  return [...named, ...statements.flatMap(loadedBy)].filter((path) => !/^(?:br|ts)[:/]\S*:/.test(path));
}

/** The template that a `.bicepparam` file is `using`, as it is written there. */
export function usedTemplate(statements: Node[][]): string | undefined {
  return stringOf(statements.find(([keyword]) => wordOf(keyword) === 'using')?.[1]);
}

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
    const statements = isCode || entries.includes(file) ? parseOutline(await read(file)) : [];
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
