import type { Cause, ElementChange } from '../findings/finding.js';
import { field, isObject, keysOf, type Json } from '../json.js';
import { align, identityOf } from './align.js';
import { documentIn, exactText, isEmpty, meaningText, UNKNOWN } from './meaning.js';
import type { ValueSchema } from './plan.js';
import { positionOfElement, positionOfField, type Position, type Spelling } from './spelling.js';

export interface Sides {
  state?: Json;
  live?: Json;
  code?: Json;
}

/** An element that differs between live and code. Its values are raw. */
export interface Difference extends ElementChange {
  /** The object keys from the attribute down to the element, to look it up in a sensitivity mask. */
  keys: string[];
  /** A member of a list or set that one side lacks. */
  member: boolean;
  setBy?: ValueSchema['setBy'];
  /** For the value of a pair, as in `env["DB_PASSWORD"].value`: the pair's name, which may show that the value is secret. */
  pairName?: string;
  /** The data sources that may have given the code's side a new value. */
  dataSources?: string[];
}

/** Tells where to stop: a secret is compared whole, or its inner keys would show in a path. */
export type IsOpaque = (keys: string[]) => boolean;

/** What is known of an attribute beside its values. */
export interface Reading {
  spelling?: Spelling;
  /** The attribute's own. It tells which values are equal only together with `spelling`. */
  schema?: ValueSchema;
}

interface Place extends Position, Reading {
  path: string;
  /** The text in quotes, if `path` ends with one. */
  label?: string;
  pairName?: string;
  isOpaque?: IsOpaque;
}

function textFor(place: Place): typeof exactText {
  const { spelling, inDocument } = place;
  if (spelling) return (value) => spelling.text(value, place);
  return inDocument ? exactText : meaningText;
}

/** Providers store null, then read back their zero value, with nobody touching the resource. */
function isZeroReadBack({ state, live }: Sides): boolean {
  return state === null && (live === false || live === 0);
}

function causeOf({ state, live, code }: Sides, place: Place): Cause {
  const textOf = textFor(place);

  const untouched = textOf(state) === textOf(live);
  const zeroReadBack = isZeroReadBack({ state, live });
  if (code === UNKNOWN) return untouched || zeroReadBack ? 'knock-on' : 'mixed';
  if (untouched) return 'unapplied-code';
  if (textOf(state) === textOf(code)) return 'live-edit';
  return zeroReadBack ? 'unapplied-code' : 'mixed';
}

function difference(sides: Sides, place: Place, member = false, note?: string): Difference {
  const { path, keys, pairName, schema } = place;
  return { path, keys, pairName, member, setBy: schema?.setBy, cause: causeOf(sides, place), ...sides, note };
}

type Naming = Pick<Place, 'path' | 'label' | 'pairName'>;

function nameElement({ path }: Place, step: string | number): Naming {
  return {
    path: `${path}[${JSON.stringify(step)}]`,
    label: typeof step === 'string' ? step : undefined,
    pairName: undefined,
  };
}

function nameField(place: Place, key: string): Naming {
  if (!/^[A-Za-z_][\w-]*$/.test(key)) return nameElement(place, key);
  return { path: `${place.path}.${key}`, label: undefined, pairName: key === 'value' ? place.label : undefined };
}

function inObjects(sides: Sides, place: Place): Difference[] {
  return keysOf(sides.live, sides.code).flatMap((key) =>
    walk(
      { state: field(sides.state, key), live: field(sides.live, key), code: field(sides.code, key) },
      { ...place, ...positionOfField(place, key), ...nameField(place, key) },
    ),
  );
}

/** A difference for the members that state, live and code share, if only live has them in another order. */
function liveReordering(lists: Record<keyof Sides, Json[]>, place: Place): Difference[] {
  const textOf = textFor({ ...place, ...positionOfElement(place) });
  const members = Object.values(lists).map((list) => new Set(list.map(textOf)));
  const shared = (list: Json[]): Json[] => list.filter((item) => members.every((texts) => texts.has(textOf(item))));
  const sides = { state: shared(lists.state), live: shared(lists.live), code: shared(lists.code) };
  const reordered = sides.live.length === sides.code.length && causeOf(sides, place) === 'live-edit';
  return reordered ? [difference(sides, place, false, 'the order differs')] : [];
}

/** The plan does not say what a collection will be, and somebody has changed it: that change must not be lost from view. */
function underUnknown({ state, live }: Sides, place: Place): Difference[] {
  const edits = walk({ state, live, code: state }, place).filter((edit) => !isZeroReadBack(edit));
  const note = 'against what was last applied';
  return [...edits.map((edit) => ({ ...edit, note })), difference({ state: live, live, code: UNKNOWN }, place)];
}

function inLists(sides: Sides, place: Place): Difference[] {
  const [state = [], live = [], code = []] = [sides.state, sides.live, sides.code].map((side) =>
    Array.isArray(side) ? side : [],
  );
  const inner = { ...place, ...positionOfElement(place) };
  const pairsOf = (left: Json[], right: Json[]): Map<number, number> =>
    align(left, right, textFor(inner), place.schema?.collection);
  const liveToCode = pairsOf(live, code);
  const liveToState = pairsOf(live, state);
  const codeToState = pairsOf(code, state);
  const paired = new Set(liveToCode.values());
  const unknowns = [...code.keys()].filter((index) => code[index] === UNKNOWN);
  const found: Difference[] = [];

  for (const [index, element] of live.entries()) {
    // A member that is known only after apply takes the place of one that the code used to name.
    const inCode = liveToCode.get(index) ?? (liveToState.has(index) ? unknowns.shift() : undefined);
    const stored = state[liveToState.get(index) ?? codeToState.get(inCode ?? -1) ?? -1];
    if (inCode === undefined) {
      found.push(difference({ state: stored, live: element }, inner, true));
      continue;
    }
    paired.add(inCode);
    const identity = identityOf(element);
    // A single block stays the same block when its name changes.
    const isRenamed = place.schema?.collection === 'block' && (identityOf(code[inCode]) ?? identity) !== identity;
    const naming = nameElement(place, identity === undefined || isRenamed ? index : identity);
    found.push(...walk({ state: stored, live: element, code: code[inCode] }, { ...inner, ...naming }));
  }
  for (const [index, element] of code.entries()) {
    if (paired.has(index)) continue;
    found.push(difference({ state: state[codeToState.get(index) ?? -1], code: element }, inner, true));
  }
  if (found.length === 0) return [difference(sides, place, false, 'only the order differs')];
  return [...found, ...liveReordering({ state, live, code }, place)];
}

function walk(sides: Sides, place: Place): Difference[] {
  const { state, live, code } = sides;
  if (live === code || textFor(place)(live) === textFor(place)(code)) return [];
  if (place.isOpaque?.(place.keys)) return [difference(sides, place)];

  if (code === UNKNOWN && state !== undefined && typeof live === 'object' && live !== null)
    return underUnknown(sides, place);

  const documents = { state: documentIn(state), live: documentIn(live), code: documentIn(code) };
  if (documents.live !== undefined && documents.code !== undefined) {
    const found = walk(documents, { ...place, inDocument: true, schema: undefined });
    return found.length ? found : [difference(sides, place, false, 'only the formatting of the JSON differs')];
  }

  const filled = [live, code].filter((side) => !isEmpty(side));
  if (filled.length && filled.every(isObject)) {
    const found = inObjects(sides, place);
    if (found.length) return found;
  }
  if (filled.length && filled.every(Array.isArray)) return inLists(sides, place);
  return [difference(sides, place)];
}

/** The elements of one attribute in which live and code differ, each with its cause from the three values. */
export function differences(
  attribute: string,
  { state, live, code }: Sides,
  isOpaque?: IsOpaque,
  reading: Reading = {},
): Difference[] {
  return walk({ state, live, code }, { ...reading, isOpaque, path: attribute, keys: [attribute], inDocument: false });
}

/** The cause of a whole, from the causes of its parts. */
export function combineCauses(causes: Cause[]): Cause {
  const own = new Set(causes.filter((cause) => cause !== 'knock-on'));
  if (own.size === 0) return causes.length ? 'knock-on' : 'undetermined';
  if (own.has('mixed') || (own.has('live-edit') && own.has('unapplied-code'))) return 'mixed';
  if (own.has('live-edit')) return 'live-edit';
  return own.has('undetermined') ? 'undetermined' : 'unapplied-code';
}

/** The top-level attribute of an element's path: `tags` for `tags["a"]`. */
export function attributeIn(path: string): string {
  return /^[\w-]*/.exec(path)?.[0] ?? '';
}
