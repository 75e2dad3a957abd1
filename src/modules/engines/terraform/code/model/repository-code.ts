import { readFile, realpath } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import { unique } from '../../../../../domain/lists.js';
import { isInside } from '../../../../../infra/files/paths.js';
import { parseDocument, parseSource, sourceOf, type ParsedSource } from '../../../../../infra/hcl/editing/source.js';
import {
  literalOf,
  type Block,
  type Dialect,
  type Expression,
  type Source,
} from '../../../../../infra/hcl/editing/tree.js';
import { hclString } from '../../../../../infra/hcl/literal.js';
import { blocksOf } from '../../../../../infra/hcl/parse.js';
import { bodyOfText, CODE_FILE, filesIn } from '../module-files.js';

export interface CodeFile {
  source: Source;
  /** Undefined for what is not HCL, or has an error. */
  parsed?: ParsedSource;
  documents: Partial<Record<Dialect, Expression>>;
}

const OVERRIDE_FILE = /(?:^|[/_])override\.(?:tf|tofu)$/;
const DOCUMENT_FILE = /\.(?:json|tpl|tftpl|tmpl)$/;

export async function parseFile(source: Source): Promise<CodeFile> {
  if (!DOCUMENT_FILE.test(source.path)) return { source, parsed: await parseSource(source), documents: {} };
  const [json, template] = [await parseDocument(source, 'json'), await parseDocument(source, 'json-template')];
  return { source, documents: { json, 'json-template': template } };
}

/** Code in JSON, or that the parser cannot read, is not edited. What it reads and calls still counts as shared. */
async function outlineOf({ path, text }: Source): Promise<ParsedSource | undefined> {
  const reads = unique(text.match(/\b(?:var|local)\.[A-Za-z_][\w-]*/g) ?? []);
  const calls = blocksOf(await bodyOfText(text, path), 'module').map(({ labels: [name = ''], attributes }) => {
    const source = attributes.get('source')?.literals[0] ?? '';
    return `module ${hclString(name)} {\nsource = ${hclString(source)}\n}`;
  });
  const outline = [`resource "file" ${hclString(basename(path))} {\nreads = [${reads.join()}]\n}`, ...calls];
  return parseSource(sourceOf(path, outline.join('\n'), false));
}

function overridden(block: Block, override: Block): Block {
  const kept = block.blocks.filter(({ type }) => !override.blocks.some((block) => block.type === type));
  return {
    ...block,
    arguments: new Map([...block.arguments, ...override.arguments]),
    blocks: [...kept, ...override.blocks],
  };
}

/** The files that were read, as they stand after the edits so far. A link and its target are one file. */
export class Code {
  constructor(
    private readonly top: string,
    private readonly tracked: Set<string>,
    /** By `Source.path`: from the top of the repository, or absolute for a file outside it. */
    readonly files = new Map<string, CodeFile>(),
    private readonly paths = new Map<string, string>(),
    private readonly folders = new Map<string, string[]>(),
  ) {}

  with(file: CodeFile): Code {
    return new Code(this.top, this.tracked, new Map(this.files).set(file.source.path, file), this.paths, this.folders);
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
  blocksOf(folder: string, isTofu: boolean): Block[] {
    const files = this.filesOf(folder, isTofu) ?? [];
    const blocksIn = (isOverride: boolean): Block[] =>
      files.flatMap(
        ({ source, parsed }) => (OVERRIDE_FILE.test(source.path) === isOverride && parsed?.body.blocks) || [],
      );
    const overrides = blocksIn(true);
    const idOf = (block: Block): string => [block.type, ...block.labels, literalOf(block, 'alias')].join(' ');
    return blocksIn(false).map((block) =>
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
    // What is not UTF-8 could not be written back as it was.
    const isEditable = this.tracked.has(path) && Buffer.from(bytes.toString()).equals(bytes);
    const file = await parseFile(sourceOf(path, bytes.toString(), isEditable));
    if (CODE_FILE.test(path)) file.parsed ??= await outlineOf(file.source);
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
      const named: string[] = file?.source.text.match(/[\w.-]+\.(?:json|tpl|tftpl|tmpl)(?=")/g) ?? [];
      for (const path of named.length ? this.tracked : [])
        if (named.includes(basename(path))) await this.read(join(this.top, path));
      for (const block of file?.parsed?.body.blocks ?? []) {
        const called = block.type === 'module' && localFolderOf(block, folder);
        if (called) await this.readModule(called);
      }
    }
  }
}

export function localFolderOf(call: Block, caller: string): string | undefined {
  const source = literalOf(call, 'source');
  return typeof source === 'string' && /^\.\.?(?:\/|$)/.test(source) ? resolve(caller, source) : undefined;
}
