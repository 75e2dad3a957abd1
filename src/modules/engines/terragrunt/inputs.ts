import { join } from 'node:path';
import type { AttributeChange, Finding } from '../../../domain/findings/finding.js';
import { withoutInstanceKeys } from '../../../domain/plan/addresses.js';
import { parseHcl } from '../../../infra/hcl/parse.js';
import { constantOf, lineOf, type Entry } from '../../../infra/hcl/syntax.js';
import { nameAfter } from '../../../infra/hcl/walk.js';
import { blocksIn, readText } from '../terraform/code/module-files.js';
import type { FixContext } from '../terraform/fixes/context.js';
import type { StackEntry } from './stacks.js';

/** Where an attribute gets its value. */
export interface Setting {
  /** From the top of the repository. Neither is known for a source that is downloaded. */
  file?: string;
  line?: number;
  /** The unit's input that is the whole of that value. */
  input?: string;
}

export async function locateSetting(
  { root, top }: FixContext,
  { address }: Finding,
  { path }: Pick<AttributeChange, 'path'>,
): Promise<Setting> {
  const own = withoutInstanceKeys(address);
  const { prefix = '', folder } =
    root.modules.findLast((module) => own.startsWith(module.prefix) && !own.startsWith(`${module.prefix}module.`)) ??
    {};
  if (folder === undefined) return {};
  for (const block of await blocksIn(join(top, folder), 'resource')) {
    if (prefix + block.labels.join('.') !== own) continue;
    const argument = block.attributes.get(/^[\w-]*/.exec(path)?.[0] ?? '');
    const isWhole = prefix === '' && block.attributes.has(path);
    const input = isWhole ? nameAfter('var', argument?.value) : undefined;
    return { file: block.source.path.slice(top.length + 1), line: lineOf(argument ?? block), input };
  }
  return {};
}

/** The entries of `inputs` in a unit's own file, by name. */
export async function inputsIn(text: string): Promise<Map<string, Entry & { line: number }>> {
  const file = await parseHcl(text);
  const inputs = file.hasError ? undefined : file.attributes.get('inputs')?.value;
  const entries = inputs?.kind === 'object' ? inputs.entries : [];
  return new Map(
    entries.flatMap((entry) =>
      entry.key.kind === 'literal' ? [[String(entry.key.value), { ...entry, line: lineOf(entry) }] as const] : [],
    ),
  );
}

/**
 * The entries of a `unit` block's `values`, by the name of the input that each is the whole of. There are none for a
 * block in a nested stack, which other stacks may use, or for a source that is downloaded.
 */
export async function valuesGivenBy(top: string, entry: StackEntry): ReturnType<typeof inputsIn> {
  const { source, file, stack, block, problem } = entry;
  const values = block.attributes.get('values')?.value;
  if (source === undefined || problem || file !== stack || values?.kind !== 'object') return new Map();
  const inputs = await inputsIn(await readText(join(top, source, 'terragrunt.hcl')));
  return new Map(
    [...inputs].flatMap(([input, { value }]) => {
      const name = nameAfter('values', value);
      const given = values.entries.findLast(({ key }) => name !== undefined && constantOf(key) === name);
      return given ? [[input, { ...given, line: lineOf(given) }] as const] : [];
    }),
  );
}
