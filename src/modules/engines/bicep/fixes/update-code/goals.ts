// What the code has to say for a what-if to find no difference, and whether an edit gets it there.
import { textOf } from '../../../../../domain/estate/tracked.js';
import type { AttributeChange, Finding } from '../../../../../domain/findings/finding.js';
import { field, isObject, keysOf, type Json } from '../../../../../domain/json.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import { writable } from '../../../../clouds/azure/members/values.js';
import type { WhatIfChange } from '../../../../clouds/azure/what-if.js';
import { jsonAt, keysIn, mayBe, stepsOf, withoutBlanks, type Step } from '../../source/locate.js';
import type { Key } from '../../source/values.js';

/** `set` to null takes a property out. `add` and `remove` are of a list, and `json` is then the member. */
export interface Want {
  action: 'set' | 'add' | 'remove';
  json: Json;
}

/** One change of one resource. With no steps, the resource itself is to go. */
export interface Goal extends Want {
  finding: Finding;
  attribute?: AttributeChange;
  /** The resource's key in the `Locator`. */
  key: string;
  steps: Step[];
  /** What the what-if says that the template has there. */
  planned?: Json;
}

export const isSame = (a: Json | undefined, b: Json | undefined): boolean =>
  exactText(withoutBlanks(a)) === exactText(withoutBlanks(b));

const isPlainList = (json: Json | undefined): json is Json[] =>
  Array.isArray(json) && json.every((member) => typeof member !== 'object');

/** A what-if may pair a list's plain members by position, so they are compared afresh. */
function wantsOfList(live: Json[], planned: Json[]): Want[] {
  const added = live.filter((member) => !planned.includes(member));
  const removed = planned.filter((member) => !live.includes(member));
  const result = [...planned.filter((member) => !removed.includes(member)), ...added];
  if ((added.length && removed.length) || !isSame(result, live)) return [{ action: 'set', json: live }];
  return [
    ...removed.map((json) => ({ action: 'remove' as const, json })),
    ...added.map((json) => ({ action: 'add' as const, json })),
  ];
}

/** `change` has only the deltas that are drift, in the order of the finding's attributes. */
export function goalsOf(finding: Finding, change: WhatIfChange, key: string): Goal[] {
  if (finding.action === 'create') return [{ finding, key, steps: [], action: 'set', json: null }];
  return change.deltas.flatMap((delta, index): Goal[] => {
    const own = { finding, key, attribute: finding.attributes[index] };
    const steps = stepsOf(change, delta);
    const live = withoutBlanks(steps[0] === 'tags' ? delta.before : writable(delta.before));
    const isWholeMember = typeof steps.at(-1) === 'object';
    if (!isWholeMember) return [{ ...own, steps, action: 'set', json: live, planned: delta.after }];
    const list = steps.slice(0, -1);
    const [before, after] = [change.before, change.after].map((side) => jsonAt(side, keysIn(side, list)));
    if (isPlainList(before) && isPlainList(after))
      return wantsOfList(before, after).map((want) => ({ ...own, ...want, steps: list }));
    if (delta.before === null) return [{ ...own, steps: list, action: 'remove', json: delta.after }];
    return [
      delta.after === null
        ? { ...own, steps: list, action: 'add', json: live }
        : { ...own, steps, action: 'set', json: live },
    ];
  });
}

/** The position of a member in a list of the code: by its name, or else by its value. -1 if it is not there. */
export function positionOf(list: Json | undefined, member: Json): number {
  const name = textOf(member, 'name');
  const isIt = (own: Json): boolean => (name ? mayBe(field(own, 'name'), name) : isSame(own, member));
  return Array.isArray(list) ? list.findIndex(isIt) : -1;
}

/** Modules often give a new member an empty text for each setting that it lacks. */
function isAddedAs(member: Json | undefined, live: Json | undefined): boolean {
  if (!isObject(member)) return isSame(member, live) || (member === '' && live === undefined);
  return keysOf(member, live).every((key) => isAddedAs(field(member, key), field(live, key)));
}

/** A copy in which the value at these keys is as wanted. */
export function withWant(json: Json | undefined, [key, ...rest]: Key[], want: Want): Json {
  const list = Array.isArray(json) ? json : [];
  if (typeof key === 'number')
    return list.map((member, index) => (index === key ? withWant(member, rest, want) : member));
  if (key !== undefined) {
    const inner = withWant(field(json, key), rest, want);
    const entries = Object.entries({ ...(isObject(json) && json), [key]: inner });
    return Object.fromEntries(entries.filter(([name]) => name !== key || inner !== null));
  }
  if (want.action === 'set') return want.json;
  const position = positionOf(list, want.json);
  if (want.action === 'remove') return list.filter((_, index) => index !== position);
  if (position < 0) return [...list, want.json];
  return isAddedAs(list[position], want.json) ? list : list.with(position, want.json);
}

/** Undefined stands for a resource that the code does not deploy. */
export function withGoal(resource: Json | undefined, goal: Goal): Json | undefined {
  return resource === undefined || goal.steps.length === 0
    ? undefined
    : withWant(resource, keysIn(resource, goal.steps), goal);
}

/** Whether every part of `now` is still as it was, or is already as it is to be. */
export function isOnTheWay(was: Json | undefined, now: Json | undefined, toBe: Json | undefined): boolean {
  if (isSame(now, was) || isSame(now, toBe) || (was === undefined && isObject(now) && isAddedAs(now, toBe)))
    return true;
  if (Array.isArray(now) && Array.isArray(was) && Array.isArray(toBe)) {
    const partner = (list: Json[], member: Json): Json | undefined => list[positionOf(list, member)];
    const isAligned =
      now.length === was.length && now.every((member, index) => isOnTheWay(was[index], member, toBe[index]));
    return (
      isAligned ||
      [...was, ...now].every((member) => isOnTheWay(partner(was, member), partner(now, member), partner(toBe, member)))
    );
  }
  const isWhole = (json: Json | undefined): boolean => json === undefined || json === null || isObject(json);
  return (
    isObject(now) &&
    isWhole(was) &&
    isWhole(toBe) &&
    keysOf(was, now, toBe).every((key) => isOnTheWay(field(was, key), field(now, key), field(toBe, key)))
  );
}
