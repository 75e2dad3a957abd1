import { secretsIn } from '../../../../domain/secrets/collect.js';
import { blocksOf, parseHcl, type Attribute, type Body } from '../../../../infra/hcl/parse.js';
import type { InstalledModule } from '../run/initialised-root.js';
import { readModule } from './module-files.js';

const REFERENCE = /\b(?:(var|local)\.([\w-]+)|module\.([\w-]+)(?:\[[^\]]*\])?\.([\w-]+)|each\.value)/g;
const MARKING = /(?<![\w.])sensitive\(/g;

/** An expression, and where its references are looked up. */
interface Marked {
  expression: Attribute;
  prefix: string;
  forEach?: Attribute;
}

export const isMarked = ({ attributes }: Body): boolean =>
  ['sensitive', 'ephemeral'].some((key) => attributes.get(key)?.text === 'true');

const attributesIn = ({ attributes, blocks }: Body): Attribute[] => [
  ...attributes.values(),
  ...blocks.flatMap(attributesIn),
];

/** The argument of each `sensitive()` in an expression. */
async function markedParts({ text }: Attribute): Promise<Attribute[]> {
  const parts: Attribute[] = [];
  for (const { index, 0: call } of text.matchAll(MARKING)) {
    const rest = text.slice(index + call.length);
    let depth = 1;
    const end = [...rest.matchAll(/"(?:[^"\\]|\\.)*"|[()]/g)].find(
      ([token]) => (depth += Number(token === '(') - Number(token === ')')) === 0,
    );
    const part = (await parseHcl(`value = (${rest.slice(0, end?.index)})`)).attributes.get('value');
    if (part) parts.push(part);
  }
  return parts;
}

/**
 * The literals that reach a module's sensitive variable or output, or `sensitive()`, through variables, locals and
 * outputs. A plan that fails writes no masks, and a provider's error can quote any of them.
 */
export async function secretsMarkedInCode(
  modules: InstalledModule[],
  rootValuesOf: (variable: string) => string[],
): Promise<string[]> {
  const bodies = new Map(
    await Promise.all(modules.map(async ({ prefix, folder }) => [prefix, await readModule(folder)] as const)),
  );
  const blocks = (prefix: string, type: string, label?: string): Body[] =>
    blocksOf(bodies.get(prefix) ?? { attributes: new Map(), blocks: [] }, type).filter(
      ({ labels }) => labels[0] === label,
    );
  const literals: string[] = [];
  const pending = new Map<Attribute, Marked>();
  const mark = (prefix: string, owners: Body[], name: string): void => {
    for (const { attributes } of owners) {
      const expression = attributes.get(name);
      if (expression) pending.set(expression, { expression, prefix, forEach: attributes.get('for_each') });
    }
  };
  const markVariable = (prefix: string, name: string): void => {
    mark(prefix, blocks(prefix, 'variable', name), 'default');
    const [, parent = '', call] = /^(.*)module\.([^.]+)\.$/.exec(prefix) ?? [];
    if (call) mark(parent, blocks(parent, 'module', call), name);
    else literals.push(...rootValuesOf(name));
  };

  for (const [prefix, body] of bodies) {
    for (const block of body.blocks) {
      if (block.type === 'variable' && isMarked(block)) markVariable(prefix, block.labels[0] ?? '');
      if (block.type === 'output' && isMarked(block)) mark(prefix, [block], 'value');
      for (const expression of (await Promise.all(attributesIn(block).map(markedParts))).flat())
        pending.set(expression, { expression, prefix, forEach: block.attributes.get('for_each') });
    }
  }
  // A map goes on to the entries that are added while it is read, and has each expression once.
  for (const { expression, prefix, forEach } of pending.values()) {
    literals.push(...expression.literals);
    for (const [, kind, name = '', call, output] of expression.text.matchAll(REFERENCE)) {
      const child = `${prefix}module.${call ?? ''}.`;
      if (kind === 'var') markVariable(prefix, name);
      else if (kind === 'local') mark(prefix, blocks(prefix, 'locals'), name);
      else if (call) mark(child, blocks(child, 'output', output), 'value');
      else if (forEach) pending.set(forEach, { expression: forEach, prefix });
    }
  }
  return secretsIn(literals);
}
