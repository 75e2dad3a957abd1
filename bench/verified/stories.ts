import { FIRST_PERSON, ignorable, SECOND_PERSON, type Dice } from './dice.js';
import type { Path, Step } from './steps.js';
import { advance } from './world/advance.js';
import { isDestroy, planOf } from './world/plan.js';
import { isAcme, TYPES } from './world/types.js';
import { blocksOf, type Block, type World } from './world/world.js';

/** What goes wrong with one resource. `code` and `orphan` troubles share a case with the others of their kind. */
export interface Trouble {
  kind: 'edit' | 'delete' | 'mixed' | 'code' | 'state-only' | 'orphan';
  name: string;
  /** The path of the value that differs, if only one does. */
  path?: string;
  steps: Step[];
}

/** Some troubles, and all that honest people do about them. */
export interface Scenario {
  troubles: Trouble[];
  decisions: Step[];
  repairs: Step[];
}

const readersOf = (world: World, name: string): string[] =>
  blocksOf(world).flatMap((block) => (block.reference?.source === name ? block.name : []));

function troubleFor(dice: Dice, world: World, block: Block, isFirst: boolean): Trouble {
  const { name, type } = block;
  const setting = dice.setting(block);
  const { path } = setting;
  const edit: Trouble = { kind: 'edit', name, path, steps: [{ do: 'edit', ...setting }] };
  const set: Trouble = { kind: 'code', name, path, steps: [{ do: 'set', ...setting }] };
  const deleted: Trouble = { kind: 'delete', name, steps: [{ do: 'delete', name }] };
  const orphan: Trouble = { kind: 'orphan', name, steps: [{ do: 'drop', name }] };
  const addition = dice.addition();
  const deck: Trouble[] = [set, set, set, { kind: 'code', name: addition.name, steps: [addition] }];
  if (!block.isMoved) deck.push({ kind: 'state-only', name, steps: [{ do: 'move', name }] });
  if (isAcme(type) && block.ignored.length === 0) {
    deck.push(edit, edit, edit, edit, edit);
    deck.push({ ...edit, kind: 'mixed', steps: [...edit.steps, { do: 'set', ...dice.setting(block) }] });
  }
  const isRead = readersOf(world, name).length > 0;
  // Only apply-code may put back what others read, and only one live change at a time can be given that.
  if (TYPES[type].place !== 'state' && (isFirst || !isRead)) deck.push(deleted, deleted);
  if (!isRead) deck.push(orphan, orphan, orphan, orphan, { kind: 'state-only', name, steps: [{ do: 'remove', name }] });
  return dice.pick(deck);
}

/** One, two or three troubles, in resources that do not read each other. */
function troublesIn(dice: Dice, world: World): Trouble[] {
  const blocks = dice.shuffle(blocksOf(world).filter(({ ignored }) => ignored.length === 0));
  const familyOf = ({ name, reference }: Block): string => reference?.source ?? name;
  const apart = blocks.filter(
    (block, at) => blocks.findIndex((otherBlock) => familyOf(otherBlock) === familyOf(block)) === at,
  );
  return apart.slice(0, dice.pick([1, 1, 1, 2, 2, 3])).map((block, at) => troubleFor(dice, world, block, at === 0));
}

function repairFor({ kind, name, path = '' }: Trouble, decided: Path | undefined, isByHand: boolean): Step[] {
  if (decided === 'update-code') return [{ do: 'take live', name }];
  if (decided === 'noise') return [{ do: 'ignore', name, paths: [ignorable(path)], isJustified: true }];
  if (decided === 'adopt') return [{ do: 'restore', name }];
  if (decided === 'disown') return [{ do: 'remove', name }];
  return decided === 'revert-live' && kind === 'edit' && isByHand ? [{ do: 'put back', name }] : [];
}

/** A hand edit of each resource that can have one, and one decision to keep them all. */
export function drawBurst(dice: Dice, before: World): Scenario {
  const edited = blocksOf(before).filter(
    ({ type, ignored, reference, name }) =>
      isAcme(type) && !ignored.length && !reference && !readersOf(before, name).length,
  );
  const troubles = edited.map((block): Trouble => {
    const setting = dice.setting(block);
    return { kind: 'edit', name: block.name, path: setting.path, steps: [{ do: 'edit', ...setting }] };
  });
  return {
    troubles,
    decisions: troubles.map(({ name }) => ({ do: 'approve', name, path: 'update-code', by: FIRST_PERSON })),
    repairs: dice.shuffle(troubles.flatMap((trouble) => repairFor(trouble, 'update-code', false))),
  };
}

export function drawScenario(dice: Dice, before: World): Scenario {
  const troubles = troublesIn(dice, before);
  const world = troubles.flatMap(({ steps }) => steps).reduce(advance, before);
  const destroyed = planOf(world).flatMap((change) => (isDestroy(change) ? change.name : []));
  const destroys = ({ name }: Trouble): boolean =>
    [name, ...readersOf(world, name)].some((affected) => destroyed.includes(affected));
  const isLive = ({ kind }: Trouble): boolean => ['edit', 'delete', 'mixed'].includes(kind);
  const cases = [
    ...troubles.filter(isLive).map((trouble) => [trouble]),
    ...['code', 'state-only', 'orphan'].map((kind) => troubles.filter((trouble) => trouble.kind === kind)),
  ];

  const early: Step[] = [];
  const late: Step[] = [];
  const repairs: Step[] = [];
  let mayOverwrite = true;
  for (const members of cases) {
    // With applyGrace, only what destroys is sure to be in the case.
    const first = members.find(destroys) ?? members[0];
    if (!first) continue;
    const { kind, name } = first;
    const isDestructive = members.some(destroys);
    const isRead = readersOf(world, name).length > 0;
    // While one live change waits for apply-code, no other can be given it.
    const overwrite: Path[] = mayOverwrite ? ['apply-code'] : [];
    // Nobody can add a lifecycle block to a module that is not theirs.
    const noise: Path[] = isDestructive || world.code.get(name)?.layout === 'module' ? [] : ['noise'];
    const choices: Record<Trouble['kind'], (Path | undefined)[]> = {
      edit: ['update-code', 'update-code', 'revert-live', 'revert-live', ...noise, ...overwrite],
      mixed: ['update-code', ...overwrite],
      delete: [
        ...(isDestructive ? [] : ['revert-live' as const]),
        ...(isRead ? [] : ['update-code' as const]),
        ...overwrite,
      ],
      code: ['apply-code', 'apply-code', 'apply-code', 'update-code', ...(isDestructive ? [] : [undefined])],
      'state-only': ['apply-code', undefined],
      orphan: ['adopt', 'disown', 'apply-code'],
    };
    const path = dice.pick(choices[kind]);
    const isByHand = isDestructive || dice.chance(50);
    repairs.push(...members.flatMap((trouble) => repairFor(trouble, path, isByHand)));
    if (!path) continue;
    const isApply = path === 'apply-code';
    mayOverwrite &&= !(isApply && isLive(first));
    (isApply ? late : early).push({ do: 'approve', name, path, by: FIRST_PERSON });
    if (isApply && isDestructive) late.push({ do: 'second', name, by: SECOND_PERSON });
  }
  return { troubles, decisions: [...early, ...late], repairs: dice.shuffle(repairs) };
}
