import type { HandStep, MergeStep, Step } from '../steps.js';
import { applied } from './apply.js';
import { isAcme, TYPES, type Values } from './types.js';
import { argumentsIn, attributeOf, differingPaths, only, withValue } from './values.js';
import { blocksOf, locatorOf, trackedObject, type Block, type World } from './world.js';

/** A step gives a file's name without its folder. */
const placed = ({ folder }: World, name: string, path: string, value: string): string =>
  path === 'filename' ? `${folder}/${name}-${value}` : value;

const isRead = ({ reference }: Block, path: string): boolean => reference?.argument === path;

function withCodeValues(block: Block, live: Values): Values {
  const isLiteral = (path: string): boolean => path in argumentsIn(block.type, live) && !isRead(block, path);
  return { ...only(live, (path) => !isLiteral(path)), ...block.values };
}

/**
 * Edits the object that the state has, or else the last object of that name. Only objects in the cloud can be edited.
 */
function byHand(world: World, step: HandStep): World {
  const object = trackedObject(world, step.name) ?? [...world.live.values()].findLast(({ name }) => name === step.name);
  const block = world.code.get(step.name);
  if (!object || !block || TYPES[object.type].place === 'state') return world;
  const live = new Map(world.live);
  if (step.do === 'delete') {
    live.delete(locatorOf(object));
    return { ...world, live };
  }
  if (!isAcme(object.type)) return world;
  const values =
    step.do === 'edit' ? withValue(object.values, step.path, step.value) : withCodeValues(block, object.values);
  return { ...world, live: live.set(locatorOf(object), { ...object, values }) };
}

function newBlock(world: World, { name, type, values, reference, layout }: Extract<MergeStep, { do: 'add' }>): Block {
  const given = Object.entries(values).map(([path, value]) => [path, placed(world, name, path, value)] as const);
  const all: Values = { ...(isAcme(type) && { name }), ...Object.fromEntries(given) };
  return { name, type, values: all, reference, layout, ignored: [], status: 'declared' };
}

function edited(world: World, block: Block, step: MergeStep): Block | undefined {
  const { name, type, status } = block;
  if (step.do === 'drop') return status === 'deleted' ? undefined : { ...block, status: 'deleted' };
  if (step.do === 'remove') return status === 'removed' ? undefined : { ...block, status: 'removed' };
  if (step.do === 'restore') return status === 'declared' ? undefined : { ...block, status: 'declared' };
  if (status !== 'declared') return undefined;
  if (step.do === 'move') return block.isMoved ? undefined : { ...block, isMoved: true };
  const fits = (path: string): boolean => TYPES[type].arguments.includes(attributeOf(path));
  if (step.do === 'ignore') {
    const ignored = step.paths.filter((path) => path === 'all' || fits(path));
    return { ...block, ignored, isJustified: step.isJustified };
  }
  let values: Values;
  if (step.do === 'set') {
    if (!fits(step.path) || isRead(block, step.path)) return undefined;
    values = withValue(block.values, step.path, step.value && placed(world, name, step.path, step.value));
  } else {
    const object = trackedObject(world, name);
    if (!object) return { ...block, status: 'deleted' };
    values = only(argumentsIn(type, object.values), (path) => !isRead(block, path));
  }
  return differingPaths(values, block.values).length ? { ...block, values } : undefined;
}

/** Code that reads a resource which is not declared cannot be merged. */
function merged(world: World, step: MergeStep): World {
  const before = world.code.get(step.name);
  const block =
    step.do === 'add' ? (before ? undefined : newBlock(world, step)) : before && edited(world, before, step);
  if (!block) return world;
  const next = { ...world, code: new Map(world.code).set(step.name, block), commits: world.commits + 1 };
  const isWhole = ({ reference }: Block): boolean =>
    !reference || next.code.get(reference.source)?.status === 'declared';
  return blocksOf(next).every(isWhole) ? next : world;
}

/** What exists only in the state is gone once it has left it. */
function withoutEntries(world: World, isLeaving: (name: string) => boolean): World['live'] {
  return new Map([...world.live].filter(([, { name, type }]) => TYPES[type].place !== 'state' || !isLeaving(name)));
}

/** The world after a step. It is the same object if the step changed nothing. */
export function advance(world: World, step: Step): World {
  const { state } = world;
  switch (step.do) {
    case 'edit':
    case 'put back':
    case 'delete':
      return byHand(world, step);
    case 'add':
    case 'set':
    case 'ignore':
    case 'take live':
    case 'drop':
    case 'remove':
    case 'restore':
    case 'move':
      return merged(world, step);
    case 'apply':
      return applied(world, step.replace);
    case 'state rm': {
      if (!state?.entries.has(step.name)) return world;
      const entries = new Map([...state.entries].filter(([name]) => name !== step.name));
      const live = withoutEntries(world, (name) => name === step.name);
      return { ...world, live, state: { ...state, serial: state.serial + 1, entries } };
    }
    case 'lose state':
      if (!state) return world;
      return { ...world, live: withoutEntries(world, () => true), state: null, statesLost: world.statesLost + 1 };
    default:
      return world;
  }
}
