import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { unique } from '../../../domain/lists.js';
import { isInside } from '../../../infra/files/paths.js';
import { parseHcl } from '../../../infra/hcl/parse.js';
import { applySplices } from '../../../infra/hcl/splices.js';
import { entryValue, textAt, type Block, type Expression, type HclFile } from '../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn } from '../../../infra/hcl/walk.js';
import type { Environment } from '../../../ports/environment.js';
import { CODE_FILE, filesIn, readText } from '../terraform/code/module-files.js';
import { moduleInputs, READS_ANYTHING } from '../terraform/code/root-inputs.js';
import { stackFolderOf } from './stacks.js';
import { localSource } from './unit-code.js';

const UNIT = 'terragrunt.hcl';
/** The arguments and the functions that name a file. */
const PATH_ARGUMENTS = ['source', 'path', 'config_path'];
const READER = /^(?:read_terragrunt_config|read_tfvars_file|sops_decrypt_file|mark_\w+_read|templatefile|file\w*)$/;
const MODULE_CALL = /\bmodule\s+\\?"/;
/** Outside a reference, these may lead to any file. */
const LEADS_ANYWHERE =
  /\b(?:get_repo_root|get_path_to_repo_root|get_parent_terragrunt_dir|find_in_parent_folders|path_relative_from_include|run_cmd)\(|\b(?:before|after)_hook\b/;
const REMOTE = /^"(?:[\w+]+::|git@|(?!file:)\w+:\/\/|[\w-]+(?:\.[\w-]+)+\/)/;

/** A file is read for the folder of the unit that includes it, or for its own. */
export interface ConfigFile {
  top: string;
  file: string;
  base: string;
}

/**
 * The paths that `find_in_parent_folders` tries, up to the first that exists. All of them count, because a new file at
 * any of them would be found instead.
 */
function lookedAt(name: string, { top, base }: ConfigFile): string[] {
  const paths: string[] = [];
  for (let folder = base; folder !== top && isInside(top, folder) && !paths.some((path) => existsSync(path));) {
    folder = dirname(folder);
    paths.push(join(folder, name));
  }
  return paths;
}

/** An expression's value, and the files that decide it. Undefined if only Terragrunt can evaluate it. */
export function evaluatePath(
  expression: Expression,
  place: ConfigFile,
): { value: string; looked: string[] } | undefined {
  const { top, file, base } = place;
  const looked: string[] = [];
  const known = new Map([
    ['get_repo_root', top],
    ['get_path_to_repo_root', relative(base, top) || '.'],
    ['get_terragrunt_dir', base],
    ['get_parent_terragrunt_dir', dirname(file)],
    ['path_relative_to_include', relative(dirname(file), base) || '.'],
    ['path_relative_from_include', relative(base, dirname(file)) || '.'],
  ]);
  const valueOf = (part: Expression | string | undefined): string | undefined => {
    if (typeof part !== 'object') return part;
    if (part.kind === 'literal') return typeof part.value === 'string' ? part.value : undefined;
    if (part.kind === 'template') {
      const pieces = part.parts.map(valueOf);
      return pieces.includes(undefined) ? undefined : pieces.join('');
    }
    if (part.kind !== 'call' || part.items.length > 1) return undefined;
    const [argument] = part.items;
    if (part.name === 'dirname') return valueOf(argument)?.replace(/\/[^/]*$/, '');
    if (part.name === 'find_in_parent_folders') {
      const name = valueOf(argument ?? UNIT);
      if (name === undefined) return undefined;
      const paths = lookedAt(name, place);
      looked.push(...paths);
      return paths.at(-1) ?? join(base, name);
    }
    // In a unit's own file, these answer for the file that it includes.
    const isOfIncluded = dirname(file) === base && /parent|include/.test(part.name);
    return argument || isOfIncluded ? undefined : known.get(part.name);
  };
  const value = valueOf(expression);
  return value === undefined ? undefined : { value, looked };
}

/** An expression that names a file, with the argument or the function that it is given to. */
interface NamedFile {
  by: string;
  name: Expression;
}

function filesNamedIn(code: Block): NamedFile[] {
  const inBlock = ({ attributes, blocks }: Block): NamedFile[] => [
    ...[...attributes].flatMap(([by, { value }]) => (PATH_ARGUMENTS.includes(by) ? { by, name: value } : [])),
    ...blocks.flatMap(inBlock),
  ];
  const inExpression = (expression: Expression): NamedFile[] => {
    if (expression.kind === 'call' && READER.test(expression.name))
      return expression.items.slice(0, 1).map((name) => ({ by: expression.name, name }));
    return PATH_ARGUMENTS.flatMap((by) => [entryValue(expression, by) ?? []].flat().map((name) => ({ by, name })));
  };
  return [...inBlock(code), ...expressionsIn(code).flatMap(descendantsOf).flatMap(inExpression)];
}

interface References {
  paths: string[];
  sources: { copied: string; module: string }[];
  configurations: ConfigFile[];
  dependencies: string[];
}

/**
 * The code that a file's heredocs hold, as in a `generate` block, at its positions in that file. Undefined if a string
 * holds a module call that cannot be parsed.
 */
async function generatedCode(code: HclFile): Promise<HclFile[] | undefined> {
  const generated: HclFile[] = [];
  for (const expression of expressionsIn(code).flatMap(descendantsOf)) {
    if (!['literal', 'template', 'other'].includes(expression.kind)) continue;
    const heredoc = 'heredoc' in expression ? expression.heredoc : undefined;
    const parsed = heredoc && (await parseHcl(' '.repeat(heredoc.start) + textAt({ ...expression, ...heredoc })));
    if (parsed && !parsed.hasError) generated.push(parsed);
    else if (MODULE_CALL.test(textAt(expression))) return undefined;
  }
  return generated;
}

/** Undefined if the file may read anything. */
async function findReferences(code: HclFile, place: ConfigFile): Promise<References | undefined> {
  const { top, base } = place;
  const generated = code.hasError ? undefined : await generatedCode(code);
  if (!generated) return undefined;
  const files = [code, ...generated].flatMap(filesNamedIn);
  const accountedFor = [...code.comments, ...files.map(({ name }) => name)];
  const rest = applySplices(
    code.source,
    accountedFor.map((part) => ({ ...part, text: ' '.repeat(part.end - part.start) })),
  ).text;
  if (LEADS_ANYWHERE.test(rest) || READS_ANYTHING.test(rest)) return undefined;
  const found: References = { paths: [], sources: [], configurations: [], dependencies: [] };
  for (const { by, name } of files) {
    if (by === 'source' && REMOTE.test(textAt(name))) continue;
    const named = evaluatePath(name, place);
    if (!named || /[*?]/.test(named.value)) return undefined;
    found.paths.push(...named.looked);
    const path = resolve(base, named.value);
    if (by === 'source') found.sources.push(...[localSource(base, named.value) ?? []].flat());
    else found.paths.push(path, resolve(dirname(place.file), named.value));
    if (by === 'config_path') found.dependencies.push(path.endsWith('.hcl') ? dirname(path) : path);
    const isIncluded = by === 'path' && /\.hcl(?:\.json)?$/.test(path);
    if (isIncluded) found.configurations.push({ top, file: path, base });
    if (by === 'read_terragrunt_config')
      for (const file of unique([path, resolve(dirname(place.file), named.value)]))
        found.configurations.push({ top, file, base: dirname(file) }, { top, file, base });
  }
  return found;
}

/**
 * Reads a unit's configuration and all that it includes. For a dependency nothing more counts, because a change to its
 * source changes no output until it is applied.
 */
async function readUnit(top: string, unit: string): Promise<(References & { text: string }) | undefined> {
  if (stackFolderOf(top, unit) !== undefined) return undefined;
  const all: References = { paths: [unit], sources: [], configurations: [], dependencies: [] };
  all.configurations.push(...[UNIT, `${UNIT}.json`].map((name) => ({ top, file: join(unit, name), base: unit })));
  const texts = new Map<string, string>();
  for (const place of all.configurations) {
    const key = `${place.file} ${place.base}`;
    if (texts.has(key) || !isInside(top, place.file)) continue;
    const text = await readText(place.file);
    texts.set(key, text);
    const found = text && place.file.endsWith('.json') ? undefined : await findReferences(await parseHcl(text), place);
    if (!found) return undefined;
    all.paths.push(...found.paths);
    all.sources.push(...found.sources);
    all.configurations.push(...found.configurations);
    all.dependencies.push(...found.dependencies);
  }
  return { ...all, text: [...texts.values()].join('\n') };
}

export async function unitInputs(top: string, { directory }: Environment): Promise<string[]> {
  const unit = resolve(top, directory);
  const own = await readUnit(top, unit);
  if (!own) return [top];
  const paths = [...own.paths];
  const dependencies = new Set(own.dependencies);
  for (const dependency of dependencies) {
    const read = await readUnit(top, dependency);
    if (!read) return [top];
    paths.push(...read.paths);
    for (const further of read.dependencies) dependencies.add(further);
  }
  // Code of the unit's own is copied over the source, and may call any module that was copied with that.
  const hasCode = (await filesIn(unit, CODE_FILE).catch(() => [])).length > 0 || /\bmodule\s+"/.test(own.text);
  const copied = hasCode ? own.sources.map((source) => source.copied) : [];
  return [...paths, ...copied, ...(await moduleInputs(top, [unit, ...own.sources.map(({ module }) => module)]))];
}
