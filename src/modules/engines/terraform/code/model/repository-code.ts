import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { unique } from '../../../../../domain/lists.js';
import { isInside } from '../../../../../infra/files/paths.js';
import { jsonBody, readJson } from '../../../../../infra/hcl/json.js';
import { parseHcl, parseJsonTemplate } from '../../../../../infra/hcl/parse.js';
import { hclString } from '../../../../../infra/hcl/render.js';
import {
  blocksOf,
  constantOf,
  literalOf,
  toSource,
  type Block,
  type Body,
  type Dialect,
  type Expression,
  type HclFile,
  type Source,
} from '../../../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn, literalsOf, referencesIn } from '../../../../../infra/hcl/walk.js';
import { readYaml } from '../../../../../infra/hcl/yaml.js';
import { CODE_FILE, filesIn, localModulePath, OVERRIDE_FILE, parseCode } from '../module-files.js';

export interface CodeFile {
  source: Source;
  /** Undefined for a file that is not in native syntax or has an error. Such a code file gets an outline here. */
  parsed?: HclFile;
  documents: Partial<Record<Dialect, Expression>>;
}

export const DOCUMENT_FILE = /\.(?:json|tpl|tftpl|tmpl|ya?ml)$/;

export async function parseFile(source: Source): Promise<CodeFile> {
  if (/\.ya?ml$/.test(source.path)) return { source, documents: { yaml: readYaml(source) } };
  if (DOCUMENT_FILE.test(source.path))
    return { source, documents: { json: readJson(source), 'json-template': await parseJsonTemplate(source) } };
  const parsed = await parseHcl(source);
  // What was read of a file with an error could be wrong anywhere.
  return { source, parsed: parsed.hasError ? undefined : parsed, documents: {} };
}

/** The assignments of a variable file, in either syntax. */
export function variableFileBody({ parsed, documents: { json } }: CodeFile): Body | undefined {
  return parsed ?? (json?.kind === 'object' ? jsonBody(json) : undefined);
}

/** What a new assignment of a variable file is added to. */
export function variableHolder({ parsed, documents: { json } }: CodeFile): Block | Expression<'object'> | undefined {
  return parsed ?? (json?.kind === 'object' ? json : undefined);
}

/** The base names of the JSON files and templates that a file's strings end in. */
function documentsNamedIn(file: HclFile): string[] {
  return expressionsIn(file)
    .flatMap(descendantsOf)
    .map((expression) => (expression.kind === 'template' ? expression.parts.at(-1) : constantOf(expression)))
    .flatMap((text) => (typeof text === 'string' && DOCUMENT_FILE.test(text) ? basename(text) : []));
}

/**
 * Code in JSON syntax or with a syntax error is never edited, but an edit elsewhere can still change it. This stands in
 * for such a file: one resource that reads every variable and local that the file reads, and the file's module calls.
 */
async function outline(source: Source): Promise<HclFile> {
  const file = await parseCode(source);
  const reads = referencesIn(file).flatMap(({ names: [kind, name] }) =>
    name && (kind === 'var' || kind === 'local') ? `${kind}.${name}` : [],
  );
  const calls = blocksOf(file, 'module').map(
    (call) =>
      `module ${hclString(call.labels.join())} {\nsource = ${hclString(literalsOf(call, 'source')[0] ?? '')}\n}`,
  );
  const resource = `resource "file" ${hclString(basename(source.path))} {\nreads = [${unique(reads).join()}]\n}`;
  return parseHcl(toSource(source.path, [resource, ...calls].join('\n')));
}

function overridden(block: Block, override: Block): Block {
  const kept = block.blocks.filter(({ type }) => !override.blocks.some((block) => block.type === type));
  return {
    ...block,
    attributes: new Map([...block.attributes, ...override.attributes]),
    blocks: [...kept, ...override.blocks],
  };
}

/** The files that were read, as they stand after the edits so far. A link and its target are one file. */
export class Code {
  constructor(
    readonly top: string,
    private readonly tracked: Set<string>,
    /** By `Source.path`: from the top of the repository, or absolute for a file outside it. */
    readonly files = new Map<string, CodeFile>(),
    private readonly paths = new Map<string, string>(),
    private readonly folders = new Map<string, string[]>(),
  ) {}

  with(file: CodeFile): Code {
    return new Code(this.top, this.tracked, new Map(this.files).set(file.source.path, file), this.paths, this.folders);
  }

  /** The code with one more file in a module's folder. */
  withNew(file: CodeFile): Code {
    const absolute = join(this.top, file.source.path);
    const folders = [...this.folders].map(([folder, names]): [string, string[]] => [
      folder,
      folder === dirname(absolute) ? [...names, absolute] : names,
    ]);
    const paths = new Map(this.paths).set(absolute, file.source.path);
    return new Code(this.top, this.tracked, this.with(file).files, paths, new Map(folders));
  }

  at(absolute: string): CodeFile | undefined {
    return this.files.get(this.paths.get(absolute) ?? '');
  }

  /** Undefined for a folder that was not read. */
  filesOf(folder: string, isTofu: boolean): CodeFile[] | undefined {
    const names = this.folders.get(folder);
    const isRead = (name: string): boolean =>
      /\.tofu(?:\.json)?$/.test(name)
        ? isTofu
        : !(isTofu && names?.includes(name.replace(/\.tf(?=(?:\.json)?$)/, '.tofu')));
    return names?.filter(isRead).flatMap((name) => this.at(name) ?? []);
  }

  /** A module's blocks, with its override files laid over them. */
  moduleBlocks(folder: string, isTofu: boolean): Block[] {
    const files = this.filesOf(folder, isTofu) ?? [];
    const topBlocks = (isOverride: boolean): Block[] =>
      files.flatMap(
        ({ source, parsed }) =>
          ((OVERRIDE_FILE.test(source.path) && !source.path.endsWith('.json')) === isOverride && parsed?.blocks) || [],
      );
    const overrides = topBlocks(true);
    const idOf = (block: Block): string => [block.type, ...block.labels, literalOf(block, 'alias')].join(' ');
    return topBlocks(false).map((block) =>
      overrides.filter((override) => idOf(override) === idOf(block)).reduce(overridden, block),
    );
  }

  async read(absolute: string): Promise<CodeFile | undefined> {
    const real = await realpath(absolute).catch(() => undefined);
    if (real === undefined) return undefined;
    const path = isInside(this.top, real) ? relative(this.top, real) : real;
    this.paths.set(absolute, path);
    if (this.files.has(path)) return this.files.get(path);
    const bytes = await readFile(real).catch(() => undefined);
    if (!bytes) return undefined;
    // A file that is not UTF-8 could not be written back unchanged.
    const isEditable = this.tracked.has(path) && Buffer.from(bytes.toString()).equals(bytes);
    const file = await parseFile(toSource(path, bytes.toString(), isEditable));
    if (CODE_FILE.test(path)) file.parsed ??= await outline(file.source);
    this.files.set(path, file);
    return file;
  }

  /** Reads a module, the modules that it calls by path, and the JSON files and templates that they name. */
  async readModule(folder: string): Promise<void> {
    if (this.folders.has(folder)) return;
    const names = (await filesIn(folder, CODE_FILE).catch(() => [])).filter((name) => !basename(name).startsWith('.'));
    this.folders.set(folder, names);
    for (const name of names) {
      const file = await this.read(name);
      const named = file?.parsed ? documentsNamedIn(file.parsed) : [];
      for (const path of named.length ? this.tracked : [])
        if (named.includes(basename(path))) await this.read(join(this.top, path));
      for (const block of file?.parsed?.blocks ?? []) {
        const called = block.type === 'module' && localFolderOf(block, folder);
        if (called) await this.readModule(called);
      }
    }
  }
}

export function localFolderOf(call: Block, caller: string): string | undefined {
  const path = localModulePath(call);
  return path && resolve(caller, path);
}
