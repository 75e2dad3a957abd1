import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { parseHcl, parseJson } from '../../../../infra/hcl/parse.js';
import {
  blocksOf,
  constantOf,
  entryValue,
  literalOf,
  stringOf,
  toSource,
  type Block,
  type Body,
  type HclFile,
  type Source,
} from '../../../../infra/hcl/syntax.js';
import type { RepositoryModule } from '../../../../ports/root.js';

export const CODE_FILE = /\.(?:tf|tofu)(?:\.json)?$/;
export const OVERRIDE_FILE = /(?:^|[/_])override\.(?:tf|tofu)(?:\.json)?$/;
export const VAR_FILE = /\.tfvars(?:\.json)?$/;
/** The variable files that the engine loads without being told to. */
export const AUTOMATIC_VAR_FILE = /(?:^|\/)terraform\.tfvars(?:\.json)?$|\.auto\.tfvars(?:\.json)?$/;

/** The blocks that are read from JSON syntax, each with its number of labels. */
const LABEL_COUNTS = new Map([
  ['resource', 2],
  ['variable', 1],
  ['provider', 1],
  ['module', 1],
  ['backend', 1],
  ['terraform', 0],
  ['locals', 0],
  ['import', 0],
  ['output', 1],
  ['cloud', 0],
  ['removed', 0],
  ['moved', 0],
  ['lifecycle', 0],
]);

/** Parses a code, variables or backend file. Its name decides the syntax. */
export function parseCode(source: Source): Promise<HclFile> {
  if (!source.path.endsWith('.json')) return parseHcl(source);
  return parseJson(source, /\.(?:tf|tofu|hcl)\.json$/.test(source.path) ? LABEL_COUNTS : undefined);
}

/** A missing file reads as empty. */
export async function readText(path: string): Promise<string> {
  return decode((await readIfPresent(path)) ?? new Uint8Array());
}

/** A missing file reads as empty. */
export async function readCode(path: string): Promise<HclFile> {
  return parseCode(toSource(path, await readText(path)));
}

export async function filesIn(folder: string, pattern: RegExp): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries
    .filter((entry) => !entry.isDirectory() && pattern.test(entry.name))
    .map(({ name }) => join(folder, name))
    .sort();
}

/** In the order in which the engine reads them. Of two that set a variable, the later wins. */
export async function automaticVarFiles(root: string): Promise<string[]> {
  const files = await filesIn(root, AUTOMATIC_VAR_FILE);
  const isFirst = (file: string): boolean => basename(file).startsWith('terraform.tfvars');
  return [...files.filter(isFirst), ...files.filter((file) => !isFirst(file))];
}

export async function readCodeFiles(folder: string): Promise<HclFile[]> {
  return Promise.all((await filesIn(folder, CODE_FILE)).map(readCode));
}

/** The blocks of several files, as one body. */
export function asOneBody(files: Body[]): Body {
  return { attributes: new Map(), blocks: files.flatMap(({ blocks }) => blocks) };
}

export async function readModule(folder: string): Promise<Body> {
  return asOneBody(await readCodeFiles(folder));
}

export async function moduleText(folder: string): Promise<string> {
  const files = await filesIn(folder, CODE_FILE);
  return (await Promise.all(files.map(async (file) => decode(await readFile(file))))).join('\n');
}

/** A module's code files that hold any of these words. Parsing is slow, so the others are skipped. */
export async function filesMentioning(folder: string, ...words: string[]): Promise<HclFile[]> {
  const mention = new RegExp(`\\b(?:${words.join('|')})\\b`);
  const paths = await filesIn(folder, CODE_FILE);
  const sources = await Promise.all(paths.map(async (path) => toSource(path, await readText(path))));
  return Promise.all(sources.filter(({ text }) => mention.test(text)).map(parseCode));
}

/** A module's top-level blocks of one type. */
export async function blocksIn(folder: string, type: string): Promise<Block[]> {
  return blocksOf(asOneBody(await filesMentioning(folder, type)), type);
}

/** The path that a module call names, from the caller's folder. Undefined for a module from anywhere else. */
export function localModulePath(call: Body): string | undefined {
  const path = stringOf(call, 'source')?.replaceAll('\\', '/');
  return path !== undefined && /^\.\.?(?:\/|$)/.test(path) ? path : undefined;
}

/** An argument that holds an address, such as `provider`, `from` or `to`. JSON syntax writes it as a string. */
export function addressText(block: Body, name: string): string | undefined {
  return stringOf(block, name) ?? block.attributes.get(name)?.text;
}

/** The sources of the providers that a `terraform` block requires, by their local names. */
export function requiredProviders(terraform: Block): [name: string, source: string][] {
  return blocksOf(terraform, 'required_providers').flatMap(({ attributes }) =>
    [...attributes].map(([name, { value }]): [string, string] => [
      name,
      String(constantOf(entryValue(value, 'source')) ?? name),
    ]),
  );
}

/** The local name of the provider that a top-level block uses, whether it names one or its type implies one. */
export function providerUsedBy(block: Block): string | undefined {
  if (block.type === 'provider') return block.labels[0];
  const named = addressText(block, 'provider')?.split('.')[0];
  if (['resource', 'data', 'ephemeral', 'action'].includes(block.type)) return named ?? block.labels[0]?.split('_')[0];
  return block.type === 'import'
    ? (named ?? /^(?!module\.)[^_.]+/.exec(addressText(block, 'to') ?? '')?.[0])
    : undefined;
}

/** The sources of the providers that a module declares or implies. */
export function providersOf(module: Body): string[] {
  const declared = new Map(blocksOf(module, 'terraform').flatMap(requiredProviders));
  const named = [...module.blocks, ...blocksOf(module, 'check', 'data')].flatMap(
    (block) => providerUsedBy(block) ?? [],
  );
  const implied = named.filter((name) => name !== 'terraform' && !declared.has(name));
  return [...declared.values(), ...implied];
}

/** Whether a variable or an output is declared `sensitive` or `ephemeral`. */
export function isSensitive(block: Body): boolean {
  return ['sensitive', 'ephemeral'].some((name) => String(literalOf(block, name)) === 'true');
}

/** A root and the modules that it calls, found without `init`. Their folders are relative to the root. */
export async function modulesCalledFrom(root: string, prefix = '', callers = ['.']): Promise<RepositoryModule[]> {
  const folder = callers.at(-1) ?? '.';
  const modules: RepositoryModule[] = [{ prefix, folder }];
  for (const call of await blocksIn(join(root, folder), 'module')) {
    const path = localModulePath(call);
    const childPrefix = `${prefix}module.${call.labels.join()}.`;
    const child = path && join(folder, path, '.');
    if (child && existsSync(join(root, child)) && !callers.includes(child))
      modules.push(...(await modulesCalledFrom(root, childPrefix, [...callers, child])));
    else modules.push({ prefix: childPrefix, folder: undefined });
  }
  return modules;
}
