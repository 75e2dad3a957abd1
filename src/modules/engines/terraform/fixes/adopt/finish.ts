import { basename, join } from 'node:path';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { tokenize } from '../../../../../infra/hcl/parse.js';
import { textAt, type Block } from '../../../../../infra/hcl/syntax.js';
import { itemsOf } from '../../code/items.js';
import { CODE_FILE, localModulePath, providerUsedBy, requiredProviders } from '../../code/module-files.js';
import { LOCK_FILE } from '../../run/lock-file.js';
import type { Timeline } from './code.js';
import type { Restorer } from './restorer.js';

const HCL_FILE = /\.(?:tf|tofu|tfvars|hcl)$/;

/** The lines that the draft adds, by file. */
export async function addedLines({ base, draft }: Pick<Timeline, 'base' | 'draft'>): Promise<Map<string, string>> {
  const added = new Map<string, string>();
  for (const [file, text] of draft.edits) {
    const left = new Map<string, number>();
    for (const line of (await base.text(file)).split('\n')) left.set(line, (left.get(line) ?? 0) + 1);
    const isNew = (line: string): boolean => (left.set(line, (left.get(line) ?? 0) - 1).get(line) ?? 0) < 0;
    added.set(file, text.split('\n').filter(isNew).join('\n'));
  }
  return added;
}

/**
 * Restores the lock file's entries for the providers that the restored code uses: a missing or unused entry fails the
 * plan. The providers of a downloaded module are not known, so restoring its call brings back every entry that the
 * commit dropped.
 */
export async function restoreLocks(restorer: Restorer, directory: string): Promise<void> {
  const { old, dropped, draft } = restorer;
  const file = join(directory, LOCK_FILE);
  if (!(await draft.text(file))) return;
  const blocks = await changedBlocks(restorer);
  const providers = blocks.flatMap(
    (block) => providerUsedBy(block) ?? requiredProviders(block).map(([, source]) => basename(source)),
  );
  const callsElsewhere = blocks.some((block) => block.type === 'module' && !localModulePath(block));
  for (const { key } of itemsOf(await old.body(file))) {
    if ((await draft.findIn(file, [key])).length) continue;
    const isNamed = providers.includes(basename(key));
    const [entry] = await old.findIn(file, [key]);
    if (entry && (isNamed || (callsElsewhere && (await dropped.findIn(file, [key])).length === 0)))
      await restorer.put(entry);
  }
}

/** The code without its layout, comments and commas. */
async function significantTokens(text: string): Promise<string> {
  const tokens = (await tokenize(text)).filter(({ type }) => type !== 'comment' && type !== ',');
  return tokens.map((token) => token.text).join(' ');
}

/** The blocks of the draft's code that the default branch lacks, or has with another text. */
async function changedBlocks({ base, draft }: Restorer): Promise<Block[]> {
  const changed: Block[] = [];
  for (const file of [...draft.edits.keys()].filter((path) => CODE_FILE.test(path))) {
    const before = new Set((await base.body(file)).blocks.map(textAt));
    changed.push(...(await draft.body(file)).blocks.filter((block) => !before.has(textAt(block))));
  }
  return changed;
}

/**
 * If everything that a commit took from a file has come back, and nobody has edited the file since, its old text is
 * used, with its layout and comments.
 */
async function exactText(file: string, text: string, restorers: Restorer[]): Promise<string> {
  for (const { old, dropped, base } of HCL_FILE.test(file) ? restorers : []) {
    const isUntouched = (await dropped.text(file)) === (await base.text(file)) || !(await base.text(file));
    if (isUntouched && (await significantTokens(await old.text(file))) === (await significantTokens(text)))
      return old.text(file);
  }
  return text;
}

export async function tidy({ draft }: Timeline, restorers: Restorer[]): Promise<void> {
  for (const [file, text] of draft.edits) draft.write(file, await exactText(file, text, restorers));
}

/** The edited files, each with the BOM and line ends that it has now or had before it was deleted. */
export async function savedEdits({ base, draft }: Timeline, restorers: Restorer[]): Promise<FileEdits> {
  const files: FileEdits = new Map();
  for (const [file, text] of draft.edits) {
    const versions = await Promise.all([base, ...restorers.map(({ old }) => old)].map((code) => code.asLoaded(file)));
    const saved = versions.find((text) => text.text);
    if (text !== (await base.text(file))) files.set(file, text.trim() ? (saved?.asSaved(text) ?? text) : null);
  }
  return files;
}
