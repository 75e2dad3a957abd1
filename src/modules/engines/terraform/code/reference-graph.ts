// A plan's JSON leaves out locals, `each.value`, dynamic blocks and `replace_triggered_by`. The code shows what they read.
import { leavesOf } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { withoutInstanceKeys } from '../../../../domain/plan/addresses.js';
import { argumentNode, TRIGGERS, UNTRACEABLE, type Plan, type ReferenceGraph } from '../../../../domain/plan/plan.js';
import { blocksOf, constantOf, textAt, type Block, type Expression } from '../../../../infra/hcl/syntax.js';
import { expressionsIn, referencesIn, type Reference } from '../../../../infra/hcl/walk.js';
import { asOneBody, readCodeFiles } from './module-files.js';

/** The steps of a reference, up to the first index that has to be worked out. */
const WRITTEN_STEP = /\.?([\w-]+)|\["([^"\\$%]*)"\]/gy;

/** An override file declares a name a second time, so each name has a list. */
interface ModuleCode {
  /** By address within the module, such as `aws_vpc.main`, `module.network` or `output.id`. */
  blocks: Map<string, Block[]>;
  locals: Map<string, Expression[]>;
}

/** Where an expression is written. */
interface Scope {
  prefix: string;
  /** The address of the block around it, which gives `each` its value. */
  block?: string;
}

/** Undefined for JSON syntax, in which blocks look like values, and for code that could not be parsed. */
async function readModuleCode(folder: string): Promise<ModuleCode | undefined> {
  const files = await readCodeFiles(folder);
  if (files.some(({ dialect, hasError }) => dialect === 'json' || hasError)) return undefined;
  const body = asOneBody(files);
  const locals = groupBy(
    blocksOf(body, 'locals').flatMap(({ attributes }) => [...attributes]),
    ([name]) => name,
  );
  return {
    blocks: groupBy(body.blocks, ({ type, labels }) => [...(type === 'resource' ? [] : [type]), ...labels].join('.')),
    locals: new Map([...locals].map(([name, all]) => [name, all.map(([, { value }]) => value)])),
  };
}

/** What sets one argument: an attribute, nested blocks or dynamic ones. */
function expressionsOf(block: Block, argument: string): Expression[] {
  const holders = argument === TRIGGERS ? blocksOf(block, 'lifecycle') : [block];
  const nested = block.blocks.filter(({ type, labels }) => (type === 'dynamic' ? labels[0] : type) === argument);
  return [
    ...holders.flatMap(({ attributes }) => attributes.get(argument)?.value ?? []),
    ...nested.flatMap(expressionsIn),
  ];
}

/** Holds each value once, however many others read it. */
class GraphBuilder {
  private readonly nodes = new Map<string, () => string[]>();
  private readonly entries = new WeakMap<Expression, Map<string, Expression> | undefined>();

  constructor(private readonly modules: Map<string, ModuleCode | undefined>) {}

  build(): ReferenceGraph {
    const graph: ReferenceGraph = new Map();
    // The loop also visits the nodes that are added on the way.
    for (const [node, read] of this.nodes) graph.set(node, unique(read()));
    return graph;
  }

  addArgument(address: string, argument: string): string {
    const [, prefix = '', block = ''] = /^((?:module\.[\w-]+\.(?=.+\.))*)(.*)$/.exec(address) ?? [];
    return this.add(argumentNode(address, argument), { prefix, block }, this.argument(prefix, block, argument));
  }

  private add(node: string, scope: Scope, expressions: Expression[] | undefined): string {
    const read = (): string[] =>
      expressions?.flatMap(referencesIn).flatMap((reference) => this.resolve(reference, scope)) ?? [UNTRACEABLE];
    if (!this.nodes.has(node)) this.nodes.set(node, read);
    return node;
  }

  /** Undefined if the block's code is not known. */
  private argument(prefix: string, block: string, name: string): Expression[] | undefined {
    return this.modules
      .get(prefix)
      ?.blocks.get(block)
      ?.flatMap((declared) => expressionsOf(declared, name));
  }

  private resolve(reference: Reference, { prefix, block }: Scope): string[] {
    const [first = '', name = '', third] = reference.names;
    const keys = [...textAt(reference).matchAll(WRITTEN_STEP)]
      .slice(2)
      .map(([, dotted, quoted]) => dotted ?? quoted ?? '');
    const code = this.modules.get(prefix);
    if (first === 'local') return [this.addPart(`${prefix}local.${name}`, { prefix }, code?.locals.get(name), keys)];
    if (first === 'each') return block && name === 'value' ? [this.addArgument(prefix + block, 'for_each')] : [];
    if (first === 'var') {
      const [, caller, call] = /^(.*)(module\.[\w-]+)\.$/.exec(prefix) ?? [];
      if (caller === undefined || call === undefined) return [];
      return [
        this.addPart(`${prefix}var.${name}`, { prefix: caller, block: call }, this.argument(caller, call, name), keys),
      ];
    }
    if (first === 'module') return this.addOutputs(`${prefix}module.${name}.`, third);
    if (first === 'data') {
      const data = `data.${name}.${third ?? ''}`;
      return [this.add(prefix + data, { prefix, block: data }, code?.blocks.get(data)?.flatMap(expressionsIn))];
    }
    // `count.index`, `path.module` and a loop's variable look like resources, but no block declares them.
    return code?.blocks.has(`${first}.${name}`) ? [`${prefix}${first}.${name}`] : [];
  }

  private addOutputs(prefix: string, name: string | undefined): string[] {
    const blocks = this.modules.get(prefix)?.blocks;
    if (!blocks) return [UNTRACEABLE];
    const isNamed = name !== undefined && blocks.has(`output.${name}`);
    const outputs = isNamed ? [`output.${name}`] : [...blocks.keys()].filter((key) => key.startsWith('output.'));
    return outputs.map((output) => this.addArgument(prefix + output, 'value'));
  }

  /** `local.ids["a"]` reads one entry of an object that is written out, and not the whole object. */
  private addPart(node: string, scope: Scope, value: Expression[] | undefined, [key, ...rest]: string[]): string {
    const [only, overriding] = value ?? [];
    const entry = key === undefined || !only || overriding ? undefined : this.entriesOf(only)?.get(key);
    return entry ? this.addPart(`${node}[${JSON.stringify(key)}]`, scope, [entry], rest) : this.add(node, scope, value);
  }

  private entriesOf(object: Expression): Map<string, Expression> | undefined {
    if (!this.entries.has(object)) {
      const entries = object.kind === 'object' ? object.entries : undefined;
      const isWrittenOut = entries?.every(({ key }) => constantOf(key) !== undefined);
      this.entries.set(
        object,
        entries && isWrittenOut
          ? new Map(entries.map(({ key, value }) => [String(constantOf(key)), value]))
          : undefined,
      );
    }
    return this.entries.get(object);
  }
}

/** The arguments whose new value waits for something else, each with its block. */
function waitingArguments({ resources, outputs }: Plan): [block: string, argument: string][] {
  const ofResources = resources
    .filter(({ managed, action, before }) => managed && before !== null && action !== 'no-op')
    .flatMap(({ address, afterUnknown, reason }) => {
      const unknown = unique(
        leavesOf(afterUnknown).flatMap(({ keys, value }) => (value === true ? String(keys[0]) : [])),
      );
      return [...unknown, ...(reason === 'replace_by_triggers' ? [TRIGGERS] : [])].map((argument): [string, string] => [
        withoutInstanceKeys(address),
        argument,
      ]);
    });
  const changed = outputs.filter(({ action }) => action !== 'no-op');
  return [...ofResources, ...changed.map(({ name }): [string, string] => [`output.${name}`, 'value'])];
}

/** What the plan's unknown values read. Undefined, with no code read, if the plan has none. */
export async function readReferenceGraph(
  plan: Plan,
  modules: { prefix: string; folder: string }[],
): Promise<ReferenceGraph | undefined> {
  const waiting = waitingArguments(plan);
  if (waiting.length === 0) return undefined;
  const folders = unique(modules.map(({ folder }) => folder));
  const code = new Map(
    await Promise.all(folders.map(async (folder) => [folder, await readModuleCode(folder)] as const)),
  );
  const builder = new GraphBuilder(new Map(modules.map(({ prefix, folder }) => [prefix, code.get(folder)])));
  for (const [block, argument] of waiting) builder.addArgument(block, argument);
  return builder.build();
}
