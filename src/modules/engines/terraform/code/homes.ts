import { join } from 'node:path';
import type { Ownership } from '../../../../domain/estate/facts.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import { withoutInstanceKeys } from '../../../../domain/plan/addresses.js';
import { blocksOf, stringOf, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import { literalsIn, referencesIn } from '../../../../infra/hcl/walk.js';
import type { UnownedResource } from '../../../../ports/engine.js';
import { findRoots } from './find-roots.js';
import { attributesAt } from './items.js';
import { filesIn, readCode, readModule, VAR_FILE } from './module-files.js';
import { settingsFor } from './references.js';

/** A shorter name is too often an ordinary word. */
const SHORTEST_NAME = 4;
/**
 * The arguments that name a resource. If it has several, the first is its own name, and the others name its parent or a
 * part.
 */
const NAME_ARGUMENTS = ['identifier', 'name', 'bucket', 'function_name', 'cluster_identifier'];

/** The name of a resource, from its values in a state or a plan. */
export function nameInValues(values: Json): string | undefined {
  return NAME_ARGUMENTS.map((key) => textOf(values, key)).find(Boolean);
}

interface UnwatchedRoot {
  directory: string;
  body: Body;
  /** The values, in lower case, in the root's variable files, defaults, locals and module calls. */
  settings: Set<string>;
}

const lowerCaseLiterals = ({ attributes }: Body): string[] =>
  [...attributes.values()].flatMap(({ value }) => literalsIn(value)).map((text) => text.toLowerCase());

/**
 * The signs that a root declares a resource, strongest first. A data source only reads a resource, so it is no sign.
 */
const SIGNS: ((root: UnwatchedRoot, wanted: UnownedResource & { name: string }) => string | undefined)[] = [
  ({ body }, { id }) =>
    blocksOf(body, 'import').some((block) => lowerCaseLiterals(block).includes(id.toLowerCase()))
      ? 'it has an import block for this id'
      : undefined,
  ({ body }, { type, name }) => {
    const block = blocksOf(body, 'resource').find(
      (resource) =>
        (type.includes('/') ? resource.labels[0]?.startsWith('az') : resource.labels[0] === type) &&
        NAME_ARGUMENTS.some((key) => stringOf(resource, key)?.toLowerCase() === name),
    );
    return block && `${block.labels.join('.')} there has this name`;
  },
  (root, { type, name, address = '' }) => {
    const { body, settings } = root;
    const own = withoutInstanceKeys(address).split('.').slice(-2).join('.');
    const same = blocksOf(body, 'resource').some(({ labels }) => labels.join('.') === own || labels[0] === type);
    const couldDeclare = same || blocksOf(body, 'module').length > 0 || type.includes('/');
    return couldDeclare && settings.has(name) && !isOnlyRead(root, name) ? 'its variables hold this name' : undefined;
  },
];

/**
 * Whether a data source looks this name up. A root names what it deploys into, such as a network, as often as what it
 * owns.
 */
function isOnlyRead({ directory, body }: UnwatchedRoot, name: string): boolean {
  const scope = { folder: directory, prefix: '' };
  const withSettings = (value: Expression): Expression[] => [
    value,
    ...referencesIn(value)
      .filter(({ start, end }) => start === value.start && end === value.end)
      .flatMap(({ names }) => settingsFor(names, scope))
      .flatMap(({ location }) => attributesAt(body, location.path).map((attribute) => attribute.value)),
  ];
  return blocksOf(body, 'data')
    .flatMap(({ attributes }) => NAME_ARGUMENTS.flatMap((key) => attributes.get(key)?.value ?? []))
    .flatMap(withSettings)
    .some((value) => literalsIn(value).some((text) => text.toLowerCase() === name));
}

/**
 * Reads the roots that no environment plans, and returns a function that finds which of them seems to declare a
 * resource.
 */
export async function homeFinder(
  top: string,
  files: string[],
  watched: string[],
): Promise<(wanted: UnownedResource) => Ownership['home']> {
  const roots: UnwatchedRoot[] = [];
  for (const { directory } of (await findRoots(top, files)).filter((root) => !watched.includes(root.directory))) {
    const folder = join(top, directory);
    const body = await readModule(folder);
    const varFiles = await Promise.all((await filesIn(folder, VAR_FILE)).map(readCode));
    const holders = ['variable', 'locals', 'module'].flatMap((type) => blocksOf(body, type));
    roots.push({ directory, body, settings: new Set([...varFiles, ...holders].flatMap(lowerCaseLiterals)) });
  }
  return (wanted) => {
    const known = wanted.name ?? nameInValues(wanted.values ?? null) ?? '';
    // No code holds a NUL, so a name that is too short matches nothing.
    const name = known.length >= SHORTEST_NAME ? known.toLowerCase() : '\0';
    for (const sign of SIGNS) {
      for (const root of roots) {
        const why = sign(root, { ...wanted, name });
        if (why) return { directory: root.directory, why };
      }
    }
    return undefined;
  };
}
