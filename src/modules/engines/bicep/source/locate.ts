import { isDeepStrictEqual } from 'node:util';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { CodePlace } from '../../../../domain/findings/finding.js';
import { matchesPattern } from '../../../../domain/globs.js';
import { field, isObject, keysOf, leavesOf, mapFields, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { typeOf } from '../../../clouds/azure/resource-id.js';
import type { Delta, WhatIfChange } from '../../../clouds/azure/what-if.js';
import { enclosing, instanceOf, resourcesOf } from './deployment.js';
import type { Sources } from './files.js';
import { lineAt } from './parse.js';
import {
  isKnown,
  isNull,
  jsonOf,
  patternOf,
  valueAt,
  type Declared,
  type Entry,
  type Key,
  type Value,
} from './values.js';

/** A list's member is known by its name. If it has none, the name is empty, and its position counts. */
export type Step = string | { member: string; position: number };

export interface Setting {
  place: CodePlace;
  /** The value as text. Null if the code plainly sets nothing, and undefined if the code alone does not tell. */
  literal: string | null | undefined;
}

/** Names may hold dots, and a list's members are known by name, so the path is read along the resource itself. */
export function stepsOf({ before, after }: WhatIfChange, delta: Delta): Step[] {
  const steps: Step[] = [];
  let sides: (Json | undefined)[] = [after, before];
  for (let rest = delta.path.replace(/\[(\d+)\]/g, '.$1'); rest;) {
    const known = keysOf(...sides).findLast((key) => `${rest}.`.startsWith(`${key}.`));
    const key = known ?? rest.split('.')[0] ?? '';
    rest = rest.slice(key.length + 1);
    const isMember = sides.some(Array.isArray) && /^\d+$/.test(key);
    sides = sides.map((side) => (Array.isArray(side) ? side[Number(key)] : field(side, key)));
    const member = rest ? (sides[0] ?? sides[1]) : (delta.after ?? delta.before);
    steps.push(isMember ? { member: textOf(member, 'name'), position: Number(key) } : key);
  }
  return steps;
}

/** Whether the code's value can be this one, given that parts of it are not known. */
export function mayBe(code: Json | undefined, value: Json | undefined): boolean {
  if (typeof code !== 'string') return isDeepStrictEqual(code ?? null, value ?? null);
  if (isKnown(code)) return typeof value === 'string' && code.toLowerCase() === value.toLowerCase();
  return matchesPattern(patternOf(code), typeof value === 'string' ? value.toLowerCase() : '');
}

function keyFor(holder: Json | undefined, step: Step): Key {
  if (typeof step === 'string') return keysOf(holder).find((key) => key.toLowerCase() === step.toLowerCase()) ?? step;
  const names = (Array.isArray(holder) ? holder : []).map((member) => textOf(member, 'name'));
  const { member, position } = step;
  const found = [position, ...names.keys()].find((index) => !member || mayBe(names[index], member));
  return found ?? names.length;
}

export const jsonAt = (json: Json | undefined, keys: Key[]): Json | undefined =>
  keys.reduce((holder, key) => (Array.isArray(holder) ? holder[Number(key)] : field(holder, String(key))), json);

/** The keys and positions that the steps are in the code's value. A member that is not there comes after the last. */
export function keysIn(json: Json, steps: Step[]): Key[] {
  return steps.reduce<Key[]>((keys, step) => [...keys, keyFor(jsonAt(json, keys), step)], []);
}

/** Without the nulls and the empty lists and objects, which a what-if takes for unset. */
export function withoutBlanks(json: Json = null): Json {
  if (Array.isArray(json)) return json.length ? json.map((item) => withoutBlanks(item)) : null;
  if (!isObject(json)) return json;
  const kept = Object.entries(mapFields(json, (value) => withoutBlanks(value))).filter(([, value]) => value !== null);
  return kept.length ? Object.fromEntries(kept) : null;
}

/** How many of the values that the code sets are not in the template's side of the what-if. */
function disagreements({ body }: Declared, after: Json): number {
  const texts = (json: Json): string[] => leavesOf(json).map((leaf) => JSON.stringify(leaf).toLowerCase());
  const planned = new Set(texts(after));
  return texts(jsonOf(body)).filter((text) => !text.includes('\\u0000') && !planned.has(text)).length;
}

/** The resource's own declaration, or else the call of the registry module that it is in. */
export function placeOfDeclaration(declared: Declared): CodePlace | undefined {
  for (const { scope, statement } of enclosing(declared)) {
    const { source } = scope.instance;
    if (source.path !== undefined) return { file: source.path, line: lineAt(source, statement.head) };
  }
  return undefined;
}

export function placeOfValue(whole: Value, declared: Declared): CodePlace | undefined {
  const { origin, trail, bar } = whole;
  const { source } = origin?.scope.instance ?? {};
  const start = origin?.node.kind === 'statement' ? origin.node.head : origin?.node.start;
  const place = source?.path ? { file: source.path, line: lineAt(source, start ?? 0) } : placeOfDeclaration(declared);
  // An operand of a union is on the trail too, and is only a part of the value.
  const isWhole = (value: Value): boolean => isNull(value) || isDeepStrictEqual(jsonOf(value), jsonOf(whole));
  const [parameter] = trail.flatMap(({ node, rest, scope, value }) =>
    node.kind === 'statement' && rest.length === 0 && scope.instance.use.entry && isWhole(value) ? [node.name] : [],
  );
  return place && { ...place, parameter, inConfiguration: bar === 'configuration' || undefined };
}

/** A module that is called twice with the same values declares each of its resources twice, and they are one. */
function withoutRepeats(same: Declared[]): Declared[] {
  const isRepeat = (a: Declared, b: Declared): boolean =>
    a.statement === b.statement && isDeepStrictEqual(jsonOf(a.body), jsonOf(b.body));
  return same.filter((declared, index) => !same.slice(0, index).some((earlier) => isRepeat(earlier, declared)));
}

/** Leads from a resource of a what-if back to the lines that declare it and set its values. */
export class Locator {
  /** Under a key that stays the same when the code is edited elsewhere. */
  readonly resources = new Map<string, Declared>();
  private readonly byType: Map<string, [string, Declared][]>;

  constructor(sources: Sources, entry: Entry) {
    for (const [id, same] of groupBy(resourcesOf(instanceOf(sources, entry)), (declared) => declared.id()))
      withoutRepeats(same).forEach((declared, index) => this.resources.set(`${id} ${index}`, declared));
    this.byType = groupBy(this.resources, ([, { type }]) => type);
  }

  /** Whether some declaration could be this resource's. */
  mayDeclare(id: string): boolean {
    return this.candidates(id).length > 0;
  }

  declarationOf(id: string, after?: Json): CodePlace | undefined {
    const declared = this.resources.get(this.keyOf(id, after) ?? '');
    return declared && placeOfDeclaration(declared);
  }

  settingOf(id: string, steps: Step[], after?: Json): Setting | undefined {
    const declared = this.resources.get(this.keyOf(id, after) ?? '');
    if (!declared) return undefined;
    const value = valueAt(declared.body, keysIn(jsonOf(declared.body), steps));
    const place = placeOfValue(value, declared);
    const literal = value.kind === 'scalar' ? (value.value === null ? null : String(value.value)) : undefined;
    return place && { place, literal };
  }

  /**
   * The declaration whose id fits best, and then the one that agrees best with `after`, the template's side of the
   * what-if. A tie gives none, because a wrong line is worse than no line.
   */
  keyOf(id: string, after?: Json): string | undefined {
    const candidates = this.candidates(id);
    const bestFit = Math.max(...candidates.map(({ fit }) => fit));
    const fitting = candidates.filter(({ fit }) => fit === bestFit);
    const [best, next] = fitting
      .map(({ key, declared }) => ({ key, wrong: after && fitting.length > 1 ? disagreements(declared, after) : 0 }))
      .sort((a, b) => a.wrong - b.wrong);
    return best && best.wrong < (next?.wrong ?? Infinity) ? best.key : undefined;
  }

  private candidates(id: string): { key: string; declared: Declared; fit: number }[] {
    return (this.byType.get(typeOf(id).toLowerCase()) ?? []).flatMap(([key, declared]) => {
      const pattern = patternOf(declared.id());
      return matchesPattern(pattern, id.toLowerCase())
        ? [{ key, declared, fit: pattern.replaceAll('*', '').length }]
        : [];
    });
  }
}
