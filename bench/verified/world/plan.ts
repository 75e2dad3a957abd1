import { computedOf, TYPES, UNKNOWN, type TypeName, type Values } from './types.js';
import { argumentsIn, attributeOf, differingPaths, only, withValue } from './values.js';
import { addressOf, blocksOf, trackedObject, type Block, type LiveObject, type World } from './world.js';

export type Action = 'no-op' | 'create' | 'update' | 'replace' | 'delete' | 'forget';

/** What Terraform would do to one resource. */
export interface Change {
  name: string;
  type: TypeName;
  address: string;
  previousAddress?: string;
  action: Action;
  /** As the state has it. */
  stored?: Values;
  /** As the plan shows it to be live. Terraform does not refresh what it is to forget. */
  before?: Values;
  /** What is really there. */
  object?: LiveObject;
  after?: Values;
  /** The arguments that force its replacement. */
  forcedBy: string[];
}

const unknown = (names: string[]): Values => Object.fromEntries(names.map((name) => [name, UNKNOWN]));

function withIgnored({ ignored, type }: Block, configured: Values, live: Values): Values {
  if (ignored.length === 0) return configured;
  const isIgnored = (path: string): boolean =>
    ['all', path, attributeOf(path)].some((entry) => ignored.includes(entry));
  return { ...only(configured, (path) => !isIgnored(path)), ...only(argumentsIn(type, live), isIgnored) };
}

function changeOfBlock(world: World, block: Block, earlier: Change[], isReplaceAsked: boolean): Change {
  const { name, type, reference } = block;
  const { forcing, renewed, defaults } = TYPES[type];
  const read = reference && earlier.find((change) => change.name === reference.source)?.after?.[reference.attribute];
  const configured = reference ? withValue(block.values, reference.argument, read) : block.values;
  const entry = world.state?.entries.get(name);
  const object = trackedObject(world, name);
  const address = addressOf(block);
  const previousAddress = entry?.address === address ? undefined : entry?.address;
  const change = {
    name,
    type,
    address,
    previousAddress,
    stored: entry?.values,
    before: object?.values,
    object,
    forcedBy: [],
  };
  const fresh = { ...defaults, ...configured, ...unknown(computedOf(type)) };
  if (!object) return { ...change, action: 'create', after: fresh };

  const wanted = withIgnored(block, configured, object.values);
  const paths = differingPaths(wanted, argumentsIn(type, object.values));
  const forcedBy = forcing.filter((argument) => paths.includes(argument));
  if (forcedBy.length || isReplaceAsked) return { ...change, action: 'replace', after: fresh, forcedBy };
  if (paths.length === 0) return { ...change, action: 'no-op', after: object.values };
  const after = { ...only(object.values, (path) => !paths.includes(path)), ...wanted, ...unknown(renewed) };
  return { ...change, action: 'update', after };
}

/** Terraform's plan of the default branch. `replace` is the name of a resource that is given to `-replace`. */
export function planOf(world: World, replace?: string): Change[] {
  const changes: Change[] = [];
  for (const block of blocksOf(world)) changes.push(changeOfBlock(world, block, changes, block.name === replace));
  const forgotten = blocksOf(world, 'removed').map(addressOf);
  for (const [name, { address, type, values: stored }] of world.state?.entries ?? []) {
    if (world.code.get(name)?.status === 'declared') continue;
    const object = trackedObject(world, name);
    const action = forgotten.includes(address) ? 'forget' : object ? 'delete' : 'no-op';
    const before = action === 'forget' ? stored : object?.values;
    changes.push({ name, type, address, action, stored, before, object, forcedBy: [] });
  }
  return changes;
}

export const isPending = ({ action, previousAddress }: Change): boolean =>
  action !== 'no-op' || previousAddress !== undefined;

/** The refresh found it changed or gone. */
export const hasDrifted = ({ stored, before = {} }: Change): boolean =>
  stored !== undefined && differingPaths(stored, before).length > 0;

export const isDestroy = ({ action }: Change): boolean => action === 'delete' || action === 'replace';
