import type { Block, Expression } from '../../../../../infra/hcl/syntax.js';
import { referencesIn } from '../../../../../infra/hcl/walk.js';
import { nameOf, type ModuleInstance } from './module-instance.js';

/** Something in the engine's graph: a resource, a data source, a local, a variable or an output. */
interface Node {
  module: ModuleInstance;
  /** As a reference names it, or `output.NAME`. */
  name: string;
}

const argumentsOf = ({ attributes }: Block, ...names: string[]): Expression[] =>
  names.flatMap((name) => attributes.get(name)?.value ?? []);

function nodesNamed(module: ModuleInstance, names: string[]): Node[] {
  const name = names.slice(0, names[0] === 'data' ? 3 : 2).join('.');
  const call = names[0] === 'module' ? module.blocks.find((block) => nameOf(block) === name) : undefined;
  const [instance] = call ? module.instancesOf(call) : [];
  const child = instance && module.childOf(instance);
  if (!child) return [{ module, name }];
  // To name a module, and none of its outputs, is to wait for all of it.
  const blocks = child.blocks.map(nameOf);
  const output = `output.${names[2] ?? ''}`;
  return (blocks.includes(output) ? [output] : blocks).map((inner) => ({ module: child, name: inner }));
}

function readBy({ module, name }: Node): Node[] {
  const read = (reader: ModuleInstance, code: (Expression | Block)[]): Node[] =>
    code.flatMap(referencesIn).flatMap(({ names }) => nodesNamed(reader, names));
  const [kind, label = ''] = name.split('.');
  const own = module.blocks.flatMap((block): (Expression | Block)[] => {
    if (kind === 'local') return block.type === 'locals' ? argumentsOf(block, label) : [];
    return nameOf(block) === name ? [block] : [];
  });
  const { call } = module;
  const given = call ? argumentsOf(call.block, 'count', 'for_each', 'depends_on', kind === 'var' ? label : '') : [];
  return [...read(module, own), ...(call ? read(call.module, given) : [])];
}

/** Whether what a reference names has to wait for itself, which the engine refuses. */
export function isInCycle(module: ModuleInstance, names: string[]): boolean {
  const idOf = (node: Node): string => `${node.module.call?.address ?? ''} ${node.name}`;
  const starts = nodesNamed(module, names);
  const seen = new Set<string>();
  const waiting = starts.flatMap(readBy);
  for (const node of waiting) {
    if (seen.has(idOf(node))) continue;
    seen.add(idOf(node));
    waiting.push(...readBy(node));
  }
  return starts.some((start) => seen.has(idOf(start)));
}
