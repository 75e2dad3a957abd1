import { basename, join } from 'node:path';
import type { Node } from 'web-tree-sitter';
import type { FileEdits } from '../../../../../domain/fixes/draft.js';
import { withSyntaxTree } from '../../../../../infra/hcl/syntax.js';
import { LOCK_FILE } from '../../run/lock-file.js';
import type { Timeline } from './code.js';
import { itemsOf } from '../../code/items.js';
import type { Restorer } from './restorer.js';

const HCL_FILE = /\.(?:tf|tofu|tfvars|hcl)$/;
const TEXT_NODES = ['string_lit', 'quoted_template', 'heredoc_template'];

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

/** A lock file that lacks a provider, or has one too many, fails the plan. What a module from elsewhere needs is not known. */
export async function restoreLocks(restorer: Restorer, directory: string): Promise<void> {
  const { old, dropped, draft } = restorer;
  const file = join(directory, LOCK_FILE);
  if (!(await draft.text(file))) return;
  const added = [...(await addedLines(restorer)).values()].join('\n');
  const callsElsewhere = /^\s*source\s*=\s*"(?!\.\.?\/)/m.test(added);
  for (const { key } of itemsOf(await old.body(file))) {
    if ((await draft.findIn(file, [key])).length) continue;
    const name = basename(key).replace(/[^\w-]/g, '');
    const isNamed = new RegExp(`^\\s*(?:resource|data|ephemeral)\\s+"?${name}[_"]|/${name}"`, 'm').test(added);
    const [entry] = await old.findIn(file, [key]);
    if (entry && (isNamed || (callsElsewhere && (await dropped.findIn(file, [key])).length === 0)))
      await restorer.put(entry);
  }
}

function tokensOf(node: Node): string[] {
  if (node.type === 'comment' || node.type === ',') return [];
  return node.childCount === 0 || TEXT_NODES.includes(node.type) ? [node.text] : node.children.flatMap(tokensOf);
}

const meaningOf = (text: string): Promise<string> => withSyntaxTree(text, (root) => tokensOf(root).join(' '));

/** Where all that a commit took from a file has come back, and nobody has touched it since, it is its old self exactly. */
async function exactText(file: string, text: string, restorers: Restorer[]): Promise<string> {
  for (const { old, dropped, base } of HCL_FILE.test(file) ? restorers : []) {
    const isUntouched = (await dropped.text(file)) === (await base.text(file)) || !(await base.text(file));
    if (isUntouched && (await meaningOf(await old.text(file))) === (await meaningOf(text))) return old.text(file);
  }
  return text;
}

export async function tidy({ draft }: Timeline, restorers: Restorer[]): Promise<void> {
  for (const [file, text] of draft.edits) draft.write(file, await exactText(file, text, restorers));
}

/** Each file with the line ends that it has, or had. */
export async function savedEdits({ base, draft }: Timeline, restorers: Restorer[]): Promise<FileEdits> {
  const files: FileEdits = new Map();
  for (const [file, text] of draft.edits) {
    const versions = await Promise.all([base, ...restorers.map(({ old }) => old)].map((code) => code.asLoaded(file)));
    const saved = versions.find((text) => text.text);
    if (text !== (await base.text(file))) files.set(file, text.trim() ? (saved?.asSaved(text) ?? text) : null);
  }
  return files;
}
