import { join } from 'node:path';
import { withoutInstanceKeys } from '../../../domain/plan/plan.js';
import type { AttributeChange, Finding } from '../../../domain/report.js';
import { parseSource, sourceOf } from '../../../infra/hcl/editing/source.js';
import { lineOf, type Entry } from '../../../infra/hcl/editing/tree.js';
import { blocksOf } from '../../../infra/hcl/parse.js';
import type { FixContext } from '../../../ports/fix-context.js';
import { CODE_FILE, filesIn, readBody } from '../terraform/code/module-files.js';

/** Where an attribute gets its value. */
export interface Setting {
  /** From the top of the repository. Neither is known for a source that is downloaded. */
  file?: string;
  line?: number;
  /** The unit's input that is the whole of that value. */
  input?: string;
}

export async function settingOf(
  { root, top }: FixContext,
  { address }: Finding,
  { path }: Pick<AttributeChange, 'path'>,
): Promise<Setting> {
  const own = withoutInstanceKeys(address);
  const { prefix = '', folder } =
    root.modules.findLast((module) => own.startsWith(module.prefix) && !own.startsWith(`${module.prefix}module.`)) ??
    {};
  if (folder === undefined) return {};
  for (const file of await filesIn(join(top, folder), CODE_FILE)) {
    const block = blocksOf(await readBody(file), 'resource').find(({ labels }) => prefix + labels.join('.') === own);
    if (!block) continue;
    const argument = block.attributes.get(/^[\w-]*/.exec(path)?.[0] ?? '');
    const isWhole = prefix === '' && block.attributes.has(path);
    const input = isWhole ? /^var\.([\w-]+)$/.exec(argument?.text ?? '')?.[1] : undefined;
    return { file: file.slice(top.length + 1), line: (argument ?? block).span?.line, input };
  }
  return {};
}

/** The entries of `inputs` in a unit's own file, by name. */
export async function inputsIn(text: string): Promise<Map<string, Entry & { line: number }>> {
  const inputs = (await parseSource(sourceOf('', text, true)))?.body.arguments.get('inputs')?.value;
  const entries = inputs?.kind === 'object' ? inputs.entries : [];
  return new Map(
    entries.flatMap((entry) =>
      entry.key.kind === 'literal' ? [[String(entry.key.value), { ...entry, line: lineOf(entry) }] as const] : [],
    ),
  );
}
