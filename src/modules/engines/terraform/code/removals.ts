import { dirname } from 'node:path';
import { withoutInstanceKeys } from '../../../../domain/plan/plan.js';
import type { RepositoryModule } from '../../../../ports/engine.js';
import { blocksOf, type Block, type Body } from '../../../../infra/hcl/parse.js';

/** Whether one commit's edit of one file is what made an orphan. */
export interface Removal {
  basis: string;
  /** Such an edit can make an orphan, but the code alone does not show that this one did. */
  isGuess?: true;
  /** Where the edit can be; any of the root's files if undefined. */
  folder?: string;
  /** `before` and `after` are the files that the commit changed there, as one body each. */
  happened(before: Body, after: Body): boolean;
}

const blockIn = (body: Body, type: string, labels: string[]): Block | undefined =>
  blocksOf(body, type).find((block) => block.labels.join() === labels.join());

const argumentsOf = (block: Block | undefined, names: string[]): string =>
  names.map((name) => block?.attributes.get(name)?.text.replace(/\s+/g, ' ') ?? '').join('\n');

function blockRemoved(folder: string, type: string, labels: string[], basis: string): Removal {
  return {
    basis,
    folder,
    happened: (before, after) => !!blockIn(before, type, labels) && !blockIn(after, type, labels),
  };
}

/** The edits that bear on one address: a value that is given to some other module's call does not. */
class Inputs {
  constructor(
    private readonly calls: string[],
    private readonly code: Body,
  ) {}

  /** The text of these expressions in a body, with whatever sets the variables and locals that they read now. */
  of(expressions: (body: Body) => string): (body: Body) => string {
    const names = new Set<string>();
    for (let size = -1, texts = [expressions(this.code)]; size < names.size; texts = this.settings(this.code, names)) {
      size = names.size;
      for (const [, name = ''] of texts.join('\n').matchAll(/\b(?:var|local)\.([\w-]+)/g)) names.add(name);
    }
    return (body) => [expressions(body), ...this.settings(body, names)].join('\n').trim();
  }

  /** In variable files, defaults, locals and module calls. */
  private settings(body: Body, names: Set<string>): string[] {
    const defaults = blocksOf(body, 'variable').filter(({ labels }) => names.has(labels.join()));
    const calls = blocksOf(body, 'module').filter(({ labels }) => this.calls.includes(labels.join()));
    return [
      ...defaults.map((block) => argumentsOf(block, ['default'])),
      ...[body, ...blocksOf(body, 'locals'), ...calls].flatMap(({ attributes }) =>
        [...attributes].flatMap(([name, { text }]) => (names.has(name) ? [text] : [])),
      ),
    ];
  }
}

function inputChanged(type: string, labels: string[], deciding: (body: Body) => string, basis: string): Removal {
  const isNew = (before: Body, after: Body): boolean =>
    !blockIn(before, type, labels) && !!blockIn(after, type, labels);
  return {
    basis,
    isGuess: true,
    happened: (before, after) => !isNew(before, after) && deciding(before) !== deciding(after),
  };
}

function repetitionChanged(type: string, labels: string[], key: string, inputs: Inputs): Removal {
  const deciding = inputs.of((body) => argumentsOf(blockIn(body, type, labels), ['count', 'for_each']));
  if (!key.startsWith('"'))
    return inputChanged(type, labels, deciding, 'last changed its count or for_each, or what that reads');
  const escaped = key.slice(1, -1).replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  const holdsKey = (body: Body): boolean =>
    new RegExp(`"${escaped}"|(?<![\\w.-])${escaped}\\s*[=:]`).test(deciding(body).replace(/^\s*(?:#|\/\/).*$/gm, ''));
  return { basis: 'removed its key', happened: (before, after) => holdsKey(before) && !holdsKey(after) };
}

/** What a module from elsewhere declares changes with its version, or with any of its arguments. */
function callChanged(name: string, inputs: Inputs): Removal {
  const deciding = inputs.of((body) => {
    const call = blockIn(body, 'module', [name]);
    return argumentsOf(call, [...(call?.attributes.keys() ?? [])].sort());
  });
  return inputChanged('module', [name], deciding, `last changed the call of module.${name}, or what that reads`);
}

export interface CurrentCode {
  modules: RepositoryModule[];
  /** By folder in the repository. */
  bodies: Map<string, Body>;
  /** Every module in the repository and every variable file. */
  all: Body;
  /** The addresses that are still wanted. */
  wanted: string[];
}

/** The edit that would have made an address an orphan. It walks down the address until the code no longer has it. */
export function removalOf(address: string, { modules, bodies, all, wanted }: CurrentCode): Removal | undefined {
  const steps = [...address.matchAll(/([\w-]+)\.([\w-]+)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?\.?/gy)];
  const inputs = new Inputs(
    steps.slice(0, -1).map(([, , name = '']) => name),
    all,
  );
  let walked = '';
  for (const [index, [text, kind = '', name = '', key = '']] of steps.entries()) {
    const folder = modules.find(({ prefix }) => prefix === withoutInstanceKeys(walked))?.folder;
    const body = folder === undefined ? undefined : bodies.get(folder);
    if (folder === undefined || !body) return callChanged(steps[index - 1]?.[2] ?? '', inputs);
    const isResource = index === steps.length - 1;
    const [type, labels] = isResource ? ['resource', [kind, name]] : ['module', [name]];
    const block = blockIn(body, type, labels);
    if (!block)
      return blockRemoved(
        folder,
        type,
        labels,
        isResource ? 'removed its block' : `removed the call of module.${name}`,
      );

    walked += text;
    const isRepeated = key !== '' || block.attributes.has('count') || block.attributes.has('for_each');
    if (isResource || (isRepeated && !wanted.some((other) => other.startsWith(walked))))
      return repetitionChanged(type, labels, key, inputs);
  }
  return undefined;
}

export function isIn({ folder }: Removal, file: string): boolean {
  return folder === undefined || dirname(file) === folder;
}
