import { basename } from 'node:path';
import { byText } from '../../../../../../domain/lists.js';
import { hclBlock, hclString, hclValue, indented, type Render } from '../../../../../../infra/hcl/render.js';
import { bodyInsertion, insertionAbove, type Splice } from '../../../../../../infra/hcl/splices.js';
import { blocksOf, type Block, type HclFile, type Source } from '../../../../../../infra/hcl/syntax.js';
import type { ModuleInstance } from '../../../code/model/module-instance.js';
import { OVERRIDE_FILE } from '../../../code/module-files.js';
import type { EditedCode } from '../edited-code.js';
import type { Need } from './naming.js';

const USUAL_ORDER = ['description', 'type', 'default'];
/** A variable cannot have the name of a module call's own arguments. */
const RESERVED = ['source', 'version', 'providers', 'count', 'for_each', 'lifecycle', 'depends_on', 'locals'];
/** Fewer variables than this may be in order by chance. */
const FEWEST_SORTED = 4;

const labelOf = ({ labels }: Block): string => labels.join();

/** The files that can take a new block: those that the module's own folder holds, and not those that it links to. */
function editableFiles(module: ModuleInstance): HclFile[] {
  return module.files.flatMap(({ source, parsed }) =>
    parsed?.source === source && source.isEditable && !OVERRIDE_FILE.test(source.path) ? [parsed] : [],
  );
}

/** Whether the module has a variable or a local of this name. Code that was not parsed counts if it has the word. */
export function isDeclared(module: ModuleInstance, kind: 'variable' | 'local', name: string): boolean {
  const isInBlock = (block: Block): boolean =>
    kind === 'local'
      ? block.type === 'locals' && block.attributes.has(name)
      : block.type === 'variable' && labelOf(block) === name;
  return (
    RESERVED.includes(name) ||
    module.blocks.some(isInBlock) ||
    module.files.some(({ source, parsed }) => parsed?.source !== source && source.text.includes(name))
  );
}

function variableText(name: string, { description, type, today, todayText }: Need, model: Block | undefined): string {
  const theirs = [...(model?.attributes.keys() ?? [])].filter((key) => USUAL_ORDER.includes(key));
  const order = theirs.length < USUAL_ORDER.length - 1 ? USUAL_ORDER : theirs;
  const rankOf = (key: string): number => (order.includes(key) ? order.indexOf(key) : USUAL_ORDER.indexOf(key) - 0.5);
  const pairs: [string, string][] = [
    ['description', hclString(description)],
    ['type', type],
    ['default', todayText ?? hclValue(today)],
  ];
  return hclBlock(
    `variable "${name}"`,
    pairs.sort(([a], [b]) => rankOf(a) - rankOf(b)).map(([key, text]) => [key, text.replace(/\n(?=.)/g, '\n  ')]),
  );
}

/**
 * Declares a variable in the file that has most of the module's variables, or else in `variables.tf`. `reader` is the
 * file that will read it, if that exists yet. If that is linked into several roots, each of them needs the variable, so it goes there.
 */
export function declaration(
  name: string,
  need: Need,
  module: ModuleInstance,
  reader: Source | undefined,
  edited: EditedCode,
): Splice[] | undefined {
  const isOwn = ({ source }: { source: Source }): boolean => edited.isInFolder(source, module.folder);
  const files = editableFiles(module).filter((file) =>
    !reader || isOwn({ source: reader }) ? isOwn(file) : file.source === reader,
  );
  const weightOf = (file: HclFile): number =>
    blocksOf(file, 'variable').length + (/^var(?:iable)?s\./.test(basename(file.source.path)) ? 0.5 : 0);
  const [home] = files.filter((file) => weightOf(file) > 0 || !isOwn(file)).sort((a, b) => weightOf(b) - weightOf(a));
  const variables = home ? blocksOf(home, 'variable') : [];
  const sizeOf = ({ attributes }: Block): number => USUAL_ORDER.filter((key) => attributes.has(key)).length;
  const text = variableText(name, need, variables.toSorted((a, b) => sizeOf(a) - sizeOf(b)).at(-1));
  if (!home) {
    const source = edited.newFile(module.folder, 'variables.tf', module.files[0]?.source.lineEnd ?? '\n');
    return source && [{ source, start: 0, end: 0, text: `${text}\n` }];
  }
  const render: Render = (layout) => indented(text, layout);
  const isSorted =
    variables.length >= FEWEST_SORTED &&
    variables.toSorted(byText(labelOf)).every((block, index) => block === variables[index]);
  const follower = isSorted ? variables.find((block) => labelOf(block) > name) : undefined;
  if (follower) return insertionAbove(follower, (layout) => `${render(layout)}\n`);
  return bodyInsertion(home, render, variables.at(-1) ?? home.blocks.at(-1), true);
}

/** Adds a local to the `locals` block of the reader's file or of `locals.tf`, or to a new one above the block that will read it. */
export function localDeclaration(
  name: string,
  comment: string,
  value: string,
  module: ModuleInstance,
  reader: Block,
): Splice[] {
  const lines = `# ${comment}\n${name} = ${value}`;
  const all = editableFiles(module).flatMap((file) => blocksOf(file, 'locals'));
  const home =
    all.find(({ source }) => source === reader.source) ??
    all.find(({ source }) => /^locals\./.test(basename(source.path)));
  if (home) return bodyInsertion(home, (layout) => indented(lines, layout), [...home.attributes.values()].at(-1), true);
  return insertionAbove(reader, (layout) => `${indented(`locals {\n${lines.replace(/^(?=.)/gm, '  ')}\n}`, layout)}\n`);
}
