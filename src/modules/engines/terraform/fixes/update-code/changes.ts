import { embeddedJson, field, isObject, keysOf, mapFields, type Json } from '../../../../../domain/json.js';
import { withoutMuted } from '../../../../../domain/noise/mute.js';
import { align } from '../../../../../domain/plan/align.js';
import type { ComparedAttribute } from '../../../../../domain/plan/compare.js';
import type { Difference } from '../../../../../domain/plan/differences.js';
import { documentIn, exactText, isEmpty, isPolicy, meaningText, UNKNOWN } from '../../../../../domain/plan/meaning.js';
import { schemaOfElement, schemaOfField, type ValueSchema } from '../../../../../domain/plan/plan.js';
import { jsonText } from '../../code/model/text-functions.js';
import { isDocument, readsBackAs } from './provider-conventions.js';

/** A side that lacks the element is undefined. */
export interface Pair {
  code?: Json;
  live?: Json;
}

export type Step =
  | { kind: 'key'; key: string }
  /** Into the JSON that a string holds. */
  | { kind: 'document'; live: string }
  /** To one of `pairs`, which are all the members of a list: the live ones in their order, then the others. */
  | { kind: 'member'; pair: Pair; pairs: Pair[]; code: Json[]; isOrdered: boolean };

/** One thing that the code has to take from the live resource. Raw. */
export interface Change extends Pair {
  path: Step[];
  /** Set if, after the other changes, the list has the right members in the wrong order. */
  reorders?: true;
}

interface Walk {
  isLeftAlone: (keys: string[], pair: Pair) => boolean;
  inDocument: boolean;
  inPolicy: boolean;
  /** That of the resource's type, where the check could read it. */
  schema: ValueSchema | undefined;
}

export const keysIn = (path: Step[]): string[] => path.flatMap((step) => (step.kind === 'key' ? [step.key] : []));

/** Two objects are one that was edited if at least half of what they say is the same. */
function areAlike(code: Json | undefined, live: Json | undefined): boolean {
  if (!isObject(code) || !isObject(live)) return typeof code !== 'object' && typeof live !== 'object';
  const keys = keysOf(code, live).filter((key) => !isEmpty(field(code, key)) || !isEmpty(field(live, key)));
  return (
    keys.filter((key) => meaningText(field(code, key)) === meaningText(field(live, key))).length * 2 >= keys.length
  );
}

function pairsOf(code: Json[], live: Json[], isLeftAlone: (pair: Pair) => boolean): Pair[] {
  const aligned = align(live, code, meaningText);
  const pairs: Pair[] = live.map((item, index) => ({ live: item, code: code[aligned.get(index) ?? -1] }));
  const taken = new Set(aligned.values());
  const gone = code.flatMap((item, index): Pair[] => (taken.has(index) ? [] : [{ code: item }]));
  const added = pairs.filter((pair) => pair.code === undefined && !isLeftAlone(pair));
  // If one member went and one came, that is an edit of the member, which keeps its place and its comment.
  const [out] = gone;
  const [edited] = added;
  if (!out || !edited || gone.length + added.length > 2 || isLeftAlone(out) || !areAlike(out.code, edited.live))
    return [...pairs, ...gone];
  edited.code = out.code;
  return pairs;
}

/** Once one block of a set differs, the plan spells the others as the code does, although they have not changed. */
function respelt(code: Json[], live: Json[]): Json[] {
  const same = new Set(live.map(meaningText));
  const result = code.map((item) =>
    same.has(meaningText(item)) ? item : (live.find((liveItem) => readsBackAs(item, liveItem)) ?? item),
  );
  const textOf = (list: Json[]): string => list.map(meaningText).sort().join();
  return textOf(result) === textOf(live) ? code : result;
}

function schemaAt(schema: ValueSchema | undefined, path: Step[]): ValueSchema | undefined {
  return path.reduce(
    (outer, step) => (step.kind === 'key' ? schemaOfField(outer, step.key) : schemaOfElement(outer)),
    schema,
  );
}

function inLists(planned: Json[], live: Json[], path: Step[], walk: Walk): Change[] {
  const code = walk.inDocument ? planned : respelt(planned, live);
  const isLeftAlone = (pair: Pair): boolean => walk.isLeftAlone(keysIn(path), pair);
  const pairs = pairsOf(code, live, isLeftAlone);
  const isOrdered = !walk.inPolicy && (walk.inDocument || schemaAt(walk.schema, path)?.collection !== 'set');
  const changes = pairs.flatMap((pair) =>
    changesAt(pair, [...path, { kind: 'member', pair, pairs, code, isOrdered }], walk),
  );
  const kept = pairs.flatMap((pair) => (exactText(pair.code) === exactText(pair.live) ? [exactText(pair.code)] : []));
  const isReordered =
    kept.join() !==
    code
      .map(exactText)
      .filter((text) => kept.includes(text))
      .join();
  const isWhole = !pairs.some(isLeftAlone) && !isLeftAlone({ code, live });
  return isOrdered && isReordered && isWhole ? [...changes, { path, code, live, reorders: true }] : changes;
}

/**
 * Most providers read an argument that is not set as "", and refuse "" itself. Free text may have a default, such as
 * "Managed by Terraform", and an argument that the provider may also set would only be left as it is.
 */
function readsUnsetAsEmpty(path: Step[], { schema, inDocument }: Walk): boolean {
  const last = path.at(-1);
  if (inDocument || last?.kind !== 'key' || /description|comment|^value$/.test(last.key)) return false;
  return schemaAt(schema, path.slice(0, -1))?.fields !== undefined && schemaAt(schema, path)?.setBy === 'code';
}

function changesAt({ code, live }: Pair, path: Step[], walk: Walk): Change[] {
  const textOf = walk.inDocument ? exactText : meaningText;
  const keys = keysIn(path);
  if (code === UNKNOWN || textOf(code) === textOf(live) || walk.isLeftAlone(keys, { code, live })) return [];
  const whole = [{ path, code, live: live === '' && readsUnsetAsEmpty(path, walk) ? null : live }];
  if (code === undefined || live === undefined) return whole;

  const readsAsDocument = (side: Json): boolean => {
    const document = embeddedJson(side);
    return document !== undefined && (isDocument(keys.at(-1) ?? '', side) || jsonText(document) === side);
  };
  if (typeof live === 'string' && readsAsDocument(live) && readsAsDocument(code)) {
    const documents = { code: documentIn(code), live: documentIn(live) };
    const inside = { ...walk, inDocument: true, inPolicy: isPolicy(documents.live) };
    return changesAt(documents, [...path, { kind: 'document', live }], inside);
  }
  if ([code, live].every((side) => isObject(side) || side === null) && (isObject(live) || !walk.inDocument)) {
    return keysOf(live, code).flatMap((key) =>
      changesAt({ code: field(code, key), live: field(live, key) }, [...path, { kind: 'key', key }], walk),
    );
  }
  // Nested blocks are never null, so a list in place of null is an argument.
  const isList = Array.isArray(code) && (Array.isArray(live) || live === null);
  return isList ? inLists(code, Array.isArray(live) ? live : [], path, walk) : whole;
}

/** Where the plan does not know a value, somebody's edit is what differs from the last apply. */
function withState(code: Json, state: Json | undefined): Json {
  if (state === undefined) return code;
  if (code === UNKNOWN) return state;
  if (isObject(code)) return mapFields(code, (item, key) => withState(item, field(state, key)));
  // Which member is which can only be told where there is one.
  const isSingle = Array.isArray(code) && Array.isArray(state) && code.length === 1 && state.length === 1;
  return isSingle ? code.map((item) => withState(item, state[0])) : code;
}

/** `tags_all` repeats `tags`, so only the keys that its own differences name are kept. */
function ownPart({ path, differences }: ComparedAttribute, side: Json): Json {
  const keys = differences.map((difference) => difference.keys[1]);
  if (path !== 'tags_all' || !isObject(side)) return side;
  return Object.fromEntries(Object.entries(side).filter(([key]) => keys.includes(key)));
}

/**
 * The changes that one attribute needs. They leave out what a noise rule mutes, and what only follows from another
 * finding.
 */
export function listChanges(
  attribute: ComparedAttribute,
  mutedAt: number[] | undefined,
  planned: Json,
  schema: ValueSchema | undefined,
): Change[] {
  const wanted = withoutMuted(attribute.differences, mutedAt).filter(({ code }) => code !== UNKNOWN);
  const others = attribute.differences.filter((difference) => !wanted.includes(difference));
  const isSame = (difference: Difference, keys: string[], { code, live }: Pair): boolean =>
    exactText([difference.keys, difference.code ?? null, difference.live ?? null]) ===
    exactText([keys, code ?? null, live ?? null]);
  const walk: Walk = {
    isLeftAlone: (keys, pair) => others.some((difference) => isSame(difference, keys, pair)),
    inDocument: false,
    inPolicy: false,
    schema,
  };
  const code = withState(attribute.code, attribute.state);
  const sides = { code: ownPart(attribute, code), live: ownPart(attribute, attribute.live) };
  const changes = wanted.length ? changesAt(sides, [{ kind: 'key', key: attribute.path }], walk) : [];
  return changes.map((change) => {
    const [name, key = ''] = keysIn(change.path);
    const byDefault = name === 'tags' && change.code === undefined ? field(field(planned, 'tags_all'), key) : undefined;
    if (byDefault === undefined) return change;
    return { ...change, code: byDefault, path: [{ kind: 'key', key: 'tags_all' }, ...change.path.slice(1)] };
  });
}
