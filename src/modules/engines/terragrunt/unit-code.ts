import { existsSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { textOf } from '../../../domain/estate/tracked.js';
import { field, leavesOf, type Json } from '../../../domain/json.js';
import { unique } from '../../../domain/lists.js';
import { secretsIn, secretsUnderNames } from '../../../domain/secrets/collect.js';
import { isInside } from '../../../infra/files/paths.js';
import { decode, readIfPresent } from '../../../infra/files/read.js';
import type { Outputs } from './gate.js';
import { CACHE } from './terragrunt.js';

export const UNIT_FILE = /(?:^|\/)terragrunt\.hcl(?:\.json)?$/;

/** `terragrunt find` does not list what these functions and hooks read, so they may read any file of the repository. */
const READS_UNLISTED = /\b(?:file\w*|templatefile|run_cmd)\(|\b(?:before|after)_hook\b/;

/**
 * The folder that Terragrunt copies for a `source`, and the module in it. Undefined for a source that is downloaded.
 */
export function localSource(unit: string, source: string): { copied: string; module: string } | undefined {
  if (/^(?:[\w+]+::|git@|(?!file:)\w+:\/\/|[\w-]+(?:\.[\w-]+)+\/)/.test(source)) return undefined;
  const [folder = '', inner = ''] = source.replace(/^file:\/\//, '').split('//');
  return { copied: resolve(unit, folder), module: resolve(unit, folder, inner) };
}

async function textsOf(files: string[]): Promise<string[]> {
  const read = await Promise.all(files.map((file) => readIfPresent(file).catch(() => undefined)));
  return read.map((bytes) => (bytes ? decode(bytes) : ''));
}

/** What was generated so that a unit could be planned. */
export interface Stacks {
  /** The stack files, and the files that they read. */
  read: string[];
  /** The unit itself comes from a stack, and not only a dependency. */
  isGenerated: boolean;
}

/** Where in the repository a unit's code is. */
export class UnitCode {
  private constructor(
    private readonly checkout: string,
    private readonly unit: string,
    private readonly read: string[],
    /** The text of the unit's own file and of the files that it includes or reads. It may hold secrets. */
    readonly text: string,
    private readonly stacks: Stacks,
    /** What a stack wrote for the unit, which is in no commit. It may hold secrets. */
    readonly generated: string[],
  ) {}

  /** `found` is what `terragrunt find` printed. */
  static async of(
    checkout: string,
    unit: string,
    found: Json,
    stacks: Stacks = { read: [], isGenerated: false },
  ): Promise<UnitCode> {
    const units = [found].flat();
    const filesOf = (listed: Json | undefined): string[] =>
      leavesOf([field(listed, 'include') ?? null, field(listed, 'reading') ?? null]).map(({ value }) =>
        resolve(unit, String(value)),
      );
    const own = filesOf(units.find((listed) => resolve(unit, textOf(listed, 'path')) === unit));
    const values = join(unit, 'terragrunt.values.hcl');
    const unitFiles = [join(unit, 'terragrunt.hcl'), join(unit, 'terragrunt.hcl.json')];
    // Generated values are left out: they spell out what the stack decrypted, which would then pass for no secret.
    const isWritten = (file: string): boolean => !stacks.isGenerated || basename(file) !== basename(values);
    const texts = await textsOf([...unitFiles, ...own, ...stacks.read].filter(isWritten));
    const generated = stacks.isGenerated ? await textsOf([...unitFiles, values]) : [];
    const read = units.flatMap((listed) => [resolve(unit, textOf(listed, 'path')), ...filesOf(listed)]);
    return new UnitCode(checkout, unit, read, texts.join('\n'), stacks, generated);
  }

  /**
   * Maps a path in Terragrunt's copy to its original, relative to the top of the repository. The root of a downloaded
   * source maps to the unit's folder.
   */
  originalOf(path: string, source: string, root: string): string | undefined {
    const cache = join(this.checkout, CACHE);
    const full = resolve(this.checkout, path);
    if (!isInside(cache, full)) return this.fromTop(full);
    const local = localSource(this.unit, source);
    const inSource = local && join(local.copied, ...relative(cache, full).split('/').slice(2));
    const inUnit = isInside(root, full) ? join(this.unit, relative(root, full)) : undefined;
    const original = [inSource, inUnit].find((candidate) => candidate && existsSync(candidate));
    return original && !(this.stacks.isGenerated && isInside(this.unit, original)) ? this.fromTop(original) : undefined;
  }

  /** All the paths that the unit's plan depends on, given the paths of its modules and variable files. */
  pathsWith(modules: string[]): string[] {
    const own = [this.unit, ...this.read].flatMap((path) => this.fromTop(path) ?? []);
    const paths = unique([...own, ...modules]);
    // Terragrunt does not say which folders a stack copies.
    return paths.includes('.') || this.stacks.read.length || READS_UNLISTED.test(this.text) ? ['.'] : paths;
  }

  private fromTop(path: string): string | undefined {
    return isInside(this.checkout, path) ? relative(this.checkout, path) || '.' : undefined;
  }
}

const DECRYPTS = /\bsops_decrypt_file\(|--terragrunt-quiet/;

/**
 * Terragrunt hands each input to the engine as plain text, so the plan does not mark an input that was secret at its
 * source. `code` is the text of the unit and its includes.
 */
export function unitSecrets(rendered: Json | undefined, outputs: Outputs[], code: string): string[] {
  const all = outputs.flatMap((outputs) => Object.values(outputs));
  const inputs = field(rendered, 'inputs') ?? null;
  const named = secretsUnderNames([inputs, field(rendered, 'locals') ?? null, field(rendered, 'remote_state') ?? null]);
  const known = [...named, ...secretsIn(all.filter(({ sensitive }) => sensitive).map(({ value }) => value))];
  if (!DECRYPTS.test(code)) return known;

  // Nothing says which inputs were decrypted. So every string counts as secret, unless the code spells it out or it is
  // an output that is not sensitive.
  const plain = new Set(
    leavesOf(all.filter(({ sensitive }) => !sensitive).map(({ value }) => value)).map(({ value }) => value),
  );
  const unexplained = leavesOf(inputs)
    .map(({ value }) => value)
    .filter((value) => typeof value === 'string' && !plain.has(value) && !code.includes(value));
  return [...known, ...secretsIn(unexplained)];
}
