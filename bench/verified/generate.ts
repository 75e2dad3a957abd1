import { Dice } from './dice.js';
import type { Sequence, Step } from './steps.js';
import { drawBurst, drawScenario, type Trouble } from './stories.js';
import { advance } from './world/advance.js';
import { isPending, planOf } from './world/plan.js';
import { isAcme } from './world/types.js';
import { emptyWorld, type World } from './world/world.js';

const APPLY: Step = { do: 'apply' };
const CHECK: Step = { do: 'check' };

const worldAfter = (steps: Step[]): World => steps.reduce(advance, emptyWorld(''));

const needsApply = (steps: Step[]): boolean => planOf(worldAfter(steps)).some(isPending);

function estate(dice: Dice): Step[] {
  const own = Array.from({ length: dice.between(1, 3) }, () => dice.addition());
  const sources = own.filter(
    ({ type, layout }) => isAcme(type) && !layout && dice.chance(type === 'acme_template' ? 80 : 20),
  );
  return [...own, ...sources.map((source) => dice.addition(source)), APPLY, ...(dice.chance(60) ? [CHECK] : [])];
}

/** Random steps, mostly done to a resource that is in trouble already. */
function mischief(dice: Dice, world: World, troubles: Trouble[]): Step[] {
  const trouble = troubles.length && dice.chance(80) ? dice.pick(troubles) : undefined;
  const block = world.code.get(trouble?.name ?? '') ?? dice.pick([...world.code.values()]);
  return dice.anything(world, block, trouble?.path);
}

/** Leaves a step out, does something else in its place, or adds one. */
function twisted(dice: Dice, steps: Step[], world: World, troubles: Trouble[]): Step[] {
  const how = steps.length > 1 ? dice.pick(['leave out', 'swap', 'swap', 'add', 'add', 'add', 'add']) : 'add';
  const last = steps.length - Number(how !== 'add');
  // Mostly after the first step, which is a decision.
  const at = dice.between(Number(steps.length > 1 && dice.chance(70)), last);
  return steps.toSpliced(at, Number(how !== 'add'), ...(how === 'leave out' ? [] : mischief(dice, world, troubles)));
}

/** Honest or not, the steps end with an apply if one is due, and have checks at random points. */
function played(dice: Dice, past: Step[], steps: Step[], troubles: Trouble[], twists: number): Step[] {
  let own = needsApply([...past, ...steps]) || dice.chance(20) ? [...steps, APPLY] : steps;
  for (let count = 0; count < twists; count++) own = twisted(dice, own, worldAfter(past), troubles);
  if (twists && needsApply([...past, ...own]) && dice.chance(90)) own = [...own, APPLY];
  return [...past, ...own.flatMap((step, at) => (at && dice.chance(15) ? [CHECK, step] : [step]))];
}

/** Troubles, a check, and what people do about them. */
function round(dice: Dice, past: Step[], twists: number, draw = drawScenario): Step[] {
  const { troubles, decisions, repairs } = draw(dice, worldAfter(past));
  const opening = [...past, ...troubles.flatMap(({ steps }) => steps), CHECK];
  const lingers = dice.chance(twists ? 25 : 8);
  const answered = played(dice, opening, [...decisions, ...repairs], troubles, lingers ? 0 : twists);
  // New code keeps the reconcile open after these cases have ended, and the twists come then.
  return [...(lingers ? played(dice, [...answered, dice.addition(), CHECK], [], troubles, twists) : answered), CHECK];
}

function anyhow(dice: Dice, past: Step[]): Step[] {
  const steps = [...past];
  for (let left = dice.between(4, 12); left > 0; left--)
    steps.push(...mischief(dice, worldAfter(steps), []), ...(dice.chance(25) ? [CHECK] : []));
  return [...steps, APPLY, CHECK];
}

/** Approvals that one person gives in a row become one message, so that cases of one path share a fix. */
function bundled(steps: Step[]): Step[] {
  const all: Step[] = [];
  for (const step of steps) {
    const last = all.at(-1);
    const earlier = last?.do === 'approve' ? [last] : last?.do === 'approve together' ? last.approvals : [];
    if (step.do === 'approve' && earlier[0]?.by === step.by && earlier.every(({ name }) => name !== step.name))
      all.splice(-1, 1, { do: 'approve together', approvals: [...earlier, step], by: step.by });
    else all.push(step);
  }
  return all;
}

/**
 * Of a hundred sequences, 45 are honest, 47 are an honest scenario with up to three twists, and 8 are wholly random.
 */
export function sequenceOf(seed: number): Sequence {
  const dice = new Dice(String(seed));
  const share = dice.between(1, 100);
  const isHonest = share <= 45;
  const isBurst = seed % 8 === 0;
  let steps = [...(isBurst ? [dice.addition(), dice.addition()] : []), ...estate(dice)];
  if (share > 92) steps = anyhow(dice, steps);
  else {
    if (dice.chance(12)) steps = round(dice, steps, 0);
    steps = round(dice, steps, isHonest ? 0 : dice.pick([1, 1, 2, 2, 3]), isBurst ? drawBurst : drawScenario);
  }
  const hasGrace = dice.chance(20);
  return {
    seed,
    isHonest,
    hasGrace,
    steps: [...(isBurst || dice.chance(70) ? bundled(steps) : steps), { do: 'note' }],
  };
}
