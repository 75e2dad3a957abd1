// A terragrunt.stack.hcl generates units that are in no commit. This reads where they will be, and runs nothing.
import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isInside } from '../../../infra/files/paths.js';
import { blocksOf, constantOf, entryValue, lineOf, literalOf } from '../../../infra/hcl/syntax.js';
import type { Block, Expression, HclFile } from '../../../infra/hcl/syntax.js';
import { nameAfter } from '../../../infra/hcl/walk.js';
import { readCode } from '../terraform/code/module-files.js';
import { foldersAbove } from '../terraform/code/root-files.js';
import { localSource } from './unit-code.js';

export const STACK_FILE = 'terragrunt.stack.hcl';
export const GENERATED = '.terragrunt-stack';
/** Terragrunt leaves this file in each folder that it generates. */
const MANIFEST = '.terragrunt-stack-manifest';
const DEEPEST_STACK = 20;

/** A `unit` block, or a block whose units cannot be known without Terragrunt. Its paths start at the top. */
export interface StackEntry {
  /** Where it is generated. */
  directory: string;
  /** The committed stack file from which it comes in the end. */
  stack: string;
  /** The file that has the block. It is another than `stack` in a nested stack. */
  file: string;
  block: Block;
  /** The folder that is copied, if that is in the repository. */
  source?: string;
  /** Why its units are not known. */
  problem?: string;
}

interface Stack {
  top: string;
  code: HclFile;
  /** Where Terragrunt reads the file: a nested stack's file is copied first. */
  folder: string;
  valueOf: (name: string) => string | undefined;
}

/** Undefined if only Terragrunt can evaluate it. */
function evaluate(expression: Expression | string | undefined, stack: Stack, depth = 0): string | undefined {
  if (typeof expression !== 'object') return expression;
  if (depth > DEEPEST_STACK) return undefined;
  const inner = (part: Expression | string | undefined): string | undefined => evaluate(part, stack, depth + 1);
  const { top, code, folder } = stack;
  if (expression.kind === 'literal') return constantOf(expression)?.toString();
  if (expression.kind === 'template') {
    const parts = expression.parts.map(inner);
    return parts.includes(undefined) ? undefined : parts.join('');
  }
  if (expression.kind === 'call') {
    const argument = inner(expression.items[0]);
    if (expression.name === 'get_repo_root') return top;
    if (expression.name === 'get_path_to_repo_root') return relative(folder, top) || '.';
    if (expression.name === 'get_terragrunt_dir') return folder;
    if (argument === undefined) return undefined;
    if (expression.name === 'dirname') return dirname(argument);
    if (expression.name === 'basename') return argument.split('/').at(-1);
    if (expression.name !== 'find_in_parent_folders') return undefined;
    const above = foldersAbove(relative(top, folder) || '.').slice(1);
    return above.map((parent) => join(top, parent, argument)).find((path) => existsSync(path));
  }
  const value = nameAfter('values', expression);
  if (value !== undefined) return stack.valueOf(value);
  const local = nameAfter('local', expression) ?? '';
  return inner(blocksOf(code, 'locals').flatMap(({ attributes }) => attributes.get(local) ?? [])[0]?.value);
}

async function entriesOf(file: string, stack: Stack, outer: string[]): Promise<StackEntry[]> {
  const { top, code, folder } = stack;
  const fromTop = (path: string): string => relative(top, path) || '.';
  const place = { directory: fromTop(folder), stack: outer[0] ?? file, file };
  if (code.hasError) return [{ ...place, block: code, problem: `${file} has a syntax error` }];
  const entries: StackEntry[] = [];
  for (const block of code.blocks.filter(({ type }) => ['unit', 'stack', 'include'].includes(type))) {
    const [path, written] = ['path', 'source'].map((name) => evaluate(block.attributes.get(name)?.value, stack));
    const what = `${block.type} "${block.labels.join()}" at ${file}:${lineOf(block)}`;
    const isBeside = block.attributes.has('no_dot_terragrunt_stack') && literalOf(block, 'no_dot_terragrunt_stack');
    const target = resolve(folder, isBeside ? '' : GENERATED, path ?? '');
    if (block.type === 'include' || path === undefined || isBeside === undefined || !isInside(top, target)) {
      entries.push({ ...place, block, problem: `only Terragrunt can work out the path of ${what}` });
      continue;
    }
    const copied = written === undefined ? undefined : localSource(folder, written)?.module;
    const source = copied && isInside(top, copied) && existsSync(copied) ? fromTop(copied) : undefined;
    const entry = { ...place, directory: fromTop(target), block, source };
    const nested = source === undefined ? undefined : join(source, STACK_FILE);
    if (block.type === 'unit') entries.push(entry);
    else if (nested === undefined || outer.length > DEEPEST_STACK || [...outer, file].includes(nested))
      entries.push({ ...entry, problem: `the units of ${what} are not in this repository` });
    else {
      const values = block.attributes.get('values')?.value;
      const valueOf = (name: string): string | undefined => evaluate(entryValue(values, name), stack);
      const inner = { top, code: await readCode(join(top, nested)), folder: target, valueOf };
      entries.push(...(await entriesOf(nested, inner, [...outer, file])));
    }
  }
  return entries;
}

/** What a committed stack file generates, nested stacks included. */
export async function readStack(top: string, file: string): Promise<StackEntry[]> {
  const folder = resolve(top, dirname(file));
  const [code, { attributes }] = await Promise.all([
    readCode(join(top, file)),
    readCode(join(folder, 'terragrunt.values.hcl')),
  ]);
  const valueOf = (name: string): string | undefined => constantOf(attributes.get(name)?.value)?.toString();
  return entriesOf(file, { top, code, folder, valueOf }, []);
}

/** The folder of the committed stack that generates a unit. Undefined for a unit that no stack generates. */
export function stackFolderOf(top: string, unit: string): string | undefined {
  if (!isInside(top, unit)) return undefined;
  const isGenerated = (folder: string): boolean =>
    folder.split('/').includes(GENERATED) || existsSync(join(top, folder, MANIFEST));
  const directory = relative(top, unit) || '.';
  const isWritten = ['terragrunt.hcl', 'terragrunt.hcl.json'].some((name) => existsSync(join(unit, name)));
  if (isWritten && !isGenerated(directory)) return undefined;
  return foldersAbove(directory)
    .slice(1)
    .find((folder) => existsSync(join(top, folder, STACK_FILE)) && !isGenerated(folder));
}
