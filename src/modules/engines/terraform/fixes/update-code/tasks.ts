import { isObject, type Json } from '../../../../../domain/json.js';
import {
  documentOf,
  isAbsent,
  memberOf,
  membersOf,
  MISSING,
  Opaque,
  originsOf,
  scalarOf,
  withOrigins,
  type Value,
} from '../../code/model/value.js';
import { keysIn, type Change, type Step } from './changes.js';
import { isExactly, matchMembers, type Match } from './matching.js';
import { inCustomaryOrder, isDocument, isOrderedBlock } from './provider-conventions.js';

/** What a change asks of the code as it stands. `value` is the part of the code that it concerns. */
export type Task = { value: Value; name: string } & (
  | { kind: 'done' | 'lost' }
  | { kind: 'set'; live: Json; isDocument: boolean }
  /** After the member `after`; null is first, and undefined is last. */
  | { kind: 'insert'; live: Json; after?: Value | null }
  | { kind: 'remove'; member: Value; without: Json }
  | { kind: 'reorder'; live: Json[] }
);

type MemberStep = Extract<Step, { kind: 'member' }>;

function setting(value: Value, name: string, live: Json): Task {
  const asDocument = isDocument(name, live);
  const isText = typeof live === 'string' && live !== '' && !asDocument && name !== 'protocol';
  const isDone = isText ? String(scalarOf(value) ?? '') === live : isExactly(value, live, name);
  // A tag that holds "" is not one that is missing.
  if (isDone && (live !== '' || value.data !== undefined)) return { kind: 'done', value, name };
  return { kind: 'set', value, name, live, isDocument: asDocument };
}

function neighbourOf(
  { pair, pairs, code, isOrdered }: MemberStep,
  matches: Map<object, Match>,
  name: string,
): Value | null | undefined {
  const inPlanOrder = code.flatMap((item) => matches.get(pairs.find((pair) => pair.code === item) ?? {})?.index ?? []);
  // The plan sorts a set, so where its order is not the code's, order means nothing.
  const isList = isOrdered && inPlanOrder.every((index, position) => index >= (inPlanOrder[position - 1] ?? 0));
  if (
    !isList ||
    (isObject(pair.live) &&
      !isOrderedBlock(name) &&
      [...matches.values()].some(({ member }) => originsOf(member, 'body').length))
  )
    return undefined;
  const earlier = pairs.slice(0, pairs.indexOf(pair)).flatMap((pair) => matches.get(pair) ?? []);
  return earlier.at(-1)?.member ?? null;
}

function atMember(change: Change, step: MemberStep, rest: Step[], list: Value, name: string): Task {
  const { pair, pairs, code } = step;
  const live = pairs.flatMap((pair) => (pair.live === undefined ? [] : [pair.live]));
  // The plan's members are the provider's default, so the code has to give them whole.
  if (list.data === undefined && code.length && !isObject(code[0])) return setting(list, name, live);
  const members = Array.isArray(list.data) ? membersOf(list) : isAbsent(list) ? [] : [list];
  const matches = matchMembers(members, pairs, name);
  const match = matches.get(pair);
  if (list.data instanceof Opaque || match?.isGuess) return { kind: 'lost', value: list, name };
  if (!match) {
    if (pair.live === undefined) return { kind: 'done', value: list, name };
    if (pair.code !== undefined && (members.length || list.rest)) return { kind: 'lost', value: list, name };
    return {
      kind: 'insert',
      value: list,
      name,
      live: inCustomaryOrder(pair.live),
      after: neighbourOf(step, matches, name),
    };
  }
  if (pair.code === undefined) return { kind: 'done', value: list, name };
  if (pair.live === undefined) return { kind: 'remove', value: list, name, member: match.member, without: live };
  return taskAt(change, rest, match.member, name);
}

function atKey(change: Change, key: string, rest: Step[], parent: Value): Task {
  const member = memberOf(parent, key);
  const isNew = change.code === undefined && rest.length === 0 && member.data instanceof Opaque;
  const value = isNew ? withOrigins(MISSING, { kind: 'entry', parent, key }) : member;
  if (rest.length || (change.live !== undefined && change.live !== null)) return taskAt(change, rest, value, key);
  const isGone = change.live === null ? isAbsent(value) || isExactly(value, null) : isAbsent(value);
  if (isGone || (change.live === undefined && parent.rest && value.data instanceof Opaque))
    return { kind: 'done', value, name: key };
  const isArgument = originsOf(parent, 'body').length > 0;
  if (change.live === null && (!isArgument || originsOf(value, 'entry').length > 1)) return setting(value, key, null);
  return { kind: 'remove', value: parent, name: key, member: value, without: null };
}

function taskAt(change: Change, [step, ...rest]: Step[], value: Value, name: string): Task {
  if (!step) {
    const { live = null } = change;
    if (!change.reorders || !Array.isArray(live)) return setting(value, name, live);
    const members = membersOf(value);
    const isDone = live.every((item, index) => isExactly(members[index] ?? MISSING, item, name));
    return isDone ? { kind: 'done', value, name } : { kind: 'reorder', value, name, live };
  }
  if (step.kind === 'key') return atKey(change, step.key, rest, value);
  if (step.kind === 'member') return atMember(change, step, rest, value, name);
  const document = documentOf(value);
  if (document && originsOf(value, 'encoded').length) return taskAt(change, rest, document, '');
  return setting(value, name, step.live);
}

/** To give a value, which is already right, to the input that it is only a fallback for. */
export function pinningTask({ path, live = null }: Change, body: Value): Task {
  const [name = ''] = keysIn(path);
  const [gap] = originsOf(memberOf(body, name), 'instead');
  return gap && live !== null
    ? { kind: 'set', value: gap.value, name, live, isDocument: false }
    : { kind: 'lost', value: body, name };
}

export function taskFor(change: Change, body: Value): Task {
  return taskAt(change, change.path, body, '');
}
