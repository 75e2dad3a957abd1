import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Node } from 'web-tree-sitter';
import { justificationIn, type IgnoredChange } from '../../../../domain/fixes/ignored-changes.js';
import { embeddedJson, field, keysOf, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import type { RepositoryModule } from '../../../../ports/engine.js';
import { decode } from '../../../../infra/files/read.js';
import { withSyntaxTree } from '../../../../infra/hcl/syntax.js';
import { CODE_FILE, filesIn } from './module-files.js';

const ARGUMENT = 'ignore_changes';
const OVERRIDE_FILE = /(?:^|[/_])override\.(?:tf|tofu)(?:\.json)?$/;

type Entry = Omit<IgnoredChange, 'file'>;

/** `comments` are in groups, the nearest first. Old code quotes an entry, and writes `all` as "*". */
function entryOf([type = '', name = '']: string[], text: string, line: number, comments: string[][]): Entry {
  const said = comments.map(justificationIn);
  const attribute = text.replace(/^"(.*)"$/s, (_, inner: string) => inner.replaceAll('\\"', '"'));
  return {
    ...{ address: `${type}.${name}`, type, attribute: attribute === '*' ? 'all' : attribute, line },
    reason: said.find(({ reason }) => reason)?.reason ?? null,
    expires: said.find(({ expires }) => expires)?.expires ?? null,
  };
}

const childrenOf = (node: Node, type: string, name: string): Node[] =>
  node.namedChildren
    .flatMap((child) => (child.type === 'body' ? child.namedChildren : [child]))
    .filter((child) => child.type === type && child.firstNamedChild?.text === name);

/** The comments directly above a node, and those on its first and last lines. */
function commentFinder(root: Node, text: string): (node: Node) => string[] {
  const byLastRow = groupBy(root.descendantsOfType('comment'), ({ startPosition, text: comment }) =>
    String(startPosition.row + comment.split('\n').length - 1),
  );
  const startsLine = ({ startIndex }: Node): boolean =>
    !text.slice(text.lastIndexOf('\n', startIndex) + 1, startIndex).trim();
  const above = (node: Node): Node[] => {
    const comment = byLastRow.get(String(node.startPosition.row - 1))?.[0];
    return comment && startsLine(comment) ? [...above(comment), comment] : [];
  };
  return (node) => {
    const rows = new Set([node.startPosition.row, node.endPosition.row]);
    return [...above(node), ...[...rows].flatMap((row) => byLastRow.get(String(row)) ?? [])].map((node) => node.text);
  };
}

function entriesInHcl(root: Node, text: string): Entry[] {
  const commentsOf = commentFinder(root, text);
  return childrenOf(root, 'block', 'resource').flatMap((resource) => {
    const labels = resource.namedChildren.filter(({ type }) => type === 'string_lit' || type === 'identifier');
    const names = labels.slice(1).map((label) => label.text.replaceAll('"', ''));
    return childrenOf(resource, 'block', 'lifecycle')
      .flatMap((lifecycle) => childrenOf(lifecycle, 'attribute', ARGUMENT))
      .flatMap((argument) => {
        const holder = argument.descendantsOfType('tuple')[0] ?? argument;
        return holder.namedChildren
          .filter(({ type }) => type === 'expression')
          .map((item) => entryOf(names, item.text, item.startPosition.row + 1, [item, argument].map(commentsOf)));
      });
  });
}

/** JSON has no comments, but the engines skip a key named "//". Its lines are found by search. */
function entriesInJson(text: string): Entry[] {
  const below = (json: Json | undefined, key: string): Json[] =>
    [json ?? []].flat().flatMap((one) => field(one, key) ?? []);
  const members = (list: Json[]): [string, Json[]][] => keysOf(...list).map((key) => [key, below(list, key)]);
  const lineOf = (keys: string[]): number => {
    const at = keys.reduce((from, key) => Math.max(from, text.indexOf(JSON.stringify(key), from)), 0);
    return text.slice(0, at).split('\n').length;
  };
  const texts = (list: Json[]): string[] => list.filter((one) => typeof one === 'string');
  return members(below(embeddedJson(text), 'resource')).flatMap(([type, resources]) =>
    members(resources).flatMap(([name, bodies]) => {
      const lifecycle = below(bodies, 'lifecycle');
      return texts(below(lifecycle, ARGUMENT)).map((item) =>
        entryOf([type, name], item, lineOf(['resource', type, name, ARGUMENT]), [texts(below(lifecycle, '//'))]),
      );
    }),
  );
}

async function entriesInFolder(top: string, folder: string): Promise<IgnoredChange[]> {
  let found: IgnoredChange[] = [];
  const files = await filesIn(join(top, folder), CODE_FILE);
  const overrides = files.filter((path) => OVERRIDE_FILE.test(path));
  for (const path of [...files.filter((file) => !overrides.includes(file)), ...overrides]) {
    const text = decode(await readFile(path));
    if (!text.includes(ARGUMENT)) continue;
    const entries = path.endsWith('.json')
      ? entriesInJson(text)
      : await withSyntaxTree(text, (root) => entriesInHcl(root, text));
    // An override's list takes the place of the resource's own, but does not undo `all`.
    const replaced = new Set(overrides.includes(path) ? entries.map(({ address }) => address) : []);
    found = found.filter(({ address, attribute }) => attribute === 'all' || !replaced.has(address));
    found.push(...entries.map((entry) => ({ ...entry, file: join(folder, basename(path)) })));
  }
  return found;
}

/** Every `ignore_changes` entry in those of a root's modules that are in the repository. */
export async function ignoredChangesIn(top: string, modules: RepositoryModule[]): Promise<IgnoredChange[]> {
  const byFolder = new Map<string, IgnoredChange[]>();
  const found: IgnoredChange[] = [];
  for (const { prefix, folder } of modules) {
    if (folder === undefined) continue;
    const entries = byFolder.get(folder) ?? (await entriesInFolder(top, folder));
    byFolder.set(folder, entries);
    found.push(...entries.map((entry) => ({ ...entry, address: prefix + entry.address })));
  }
  return found;
}
