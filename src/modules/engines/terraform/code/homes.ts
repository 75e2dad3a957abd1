import { join } from 'node:path';
import type { Ownership } from '../../../../domain/estate/facts.js';
import { withoutInstanceKeys } from '../../../../domain/plan/plan.js';
import { blocksOf, type Body } from '../../../../infra/hcl/parse.js';
import { findRoots } from './find-roots.js';
import { filesIn, readBody, readModule } from './module-files.js';

/** A shorter name is too often an ordinary word. */
const SHORTEST_NAME = 4;
const NAME_ARGUMENTS = ['name', 'bucket', 'identifier', 'function_name', 'cluster_identifier'];

export interface UnownedResource {
  id: string;
  /** Terraform's or the cloud's. */
  type: string;
  name?: string;
  /** Of an orphan. */
  address?: string;
}

interface UnwatchedRoot {
  directory: string;
  body: Body;
  /** The values in its variable files, defaults, locals and module calls. */
  settings: Set<string>;
}

const literalsOf = ({ attributes }: Body): string[] =>
  [...attributes.values()].flatMap(({ literals }) => literals.map((text) => text.toLowerCase()));

/** The strongest sign first. A data source only reads a resource, so it is no sign. */
const SIGNS: ((root: UnwatchedRoot, wanted: UnownedResource & { name: string }) => string | undefined)[] = [
  ({ body }, { id }) =>
    blocksOf(body, 'import').some((block) => literalsOf(block).includes(id.toLowerCase()))
      ? 'it has an import block for this id'
      : undefined,
  ({ body }, { type, name }) => {
    const block = blocksOf(body, 'resource').find(
      ({ labels, attributes }) =>
        (type.includes('/') ? labels[0]?.startsWith('az') : labels[0] === type) &&
        NAME_ARGUMENTS.some((key) => attributes.get(key)?.text.toLowerCase() === JSON.stringify(name)),
    );
    return block && `${block.labels.join('.')} there has this name`;
  },
  ({ body, settings }, { type, name, address = '' }) => {
    const own = withoutInstanceKeys(address).split('.').slice(-2).join('.');
    const same = blocksOf(body, 'resource').some(({ labels }) => labels.join('.') === own || labels[0] === type);
    const couldDeclare = same || blocksOf(body, 'module').length > 0 || type.includes('/');
    return couldDeclare && settings.has(name) && !isOnlyRead(body, name) ? 'its variables hold this name' : undefined;
  },
];

/** Roots name what they deploy into, such as a group or a network, as often as what they own. */
function isOnlyRead(body: Body, name: string): boolean {
  const holders = [...blocksOf(body, 'variable'), ...blocksOf(body, 'locals')].filter((block) =>
    literalsOf(block).includes(name),
  );
  const references = holders.flatMap(({ type, labels, attributes }) =>
    type === 'variable' ? [`var.${labels.join()}`] : [...attributes.keys()].map((key) => `local.${key}`),
  );
  return blocksOf(body, 'data').some(({ attributes }) =>
    NAME_ARGUMENTS.some((key) => [JSON.stringify(name), ...references].includes(attributes.get(key)?.text ?? '')),
  );
}

/** Reads the roots that no environment plans, and returns how to look for a resource's home among them. */
export async function homeFinder(
  top: string,
  files: string[],
  watched: string[],
): Promise<(wanted: UnownedResource) => Ownership['home']> {
  const roots: UnwatchedRoot[] = [];
  for (const { directory } of (await findRoots(top, files)).filter((root) => !watched.includes(root.directory))) {
    const folder = join(top, directory);
    const body = await readModule(folder);
    const varFiles = await Promise.all((await filesIn(folder, /\.tfvars(?:\.json)?$/)).map(readBody));
    const holders = ['variable', 'locals', 'module'].flatMap((type) => blocksOf(body, type));
    roots.push({ directory, body, settings: new Set([...varFiles, ...holders].flatMap(literalsOf)) });
  }
  return (wanted) => {
    const name = (wanted.name ?? '').length >= SHORTEST_NAME ? (wanted.name ?? '').toLowerCase() : '\0';
    for (const sign of SIGNS) {
      for (const root of roots) {
        const why = sign(root, { ...wanted, name });
        if (why) return { directory: root.directory, why };
      }
    }
    return undefined;
  };
}
