import { field, type Json } from '../../../../../domain/json.js';
import { unique } from '../../../../../domain/lists.js';
import { documentIn, isEmpty } from '../../../../../domain/plan/meaning.js';
import type { Place } from '../../../../../infra/hcl/syntax.js';
import { referencesIn } from '../../../../../infra/hcl/walk.js';
import type { EvaluatedRoot } from '../../code/model/evaluated-root.js';
import { nameOf, type Instance } from '../../code/model/module-instance.js';
import {
  documentOf,
  isAbsent,
  memberOf,
  membersOf,
  MISSING,
  originsOf,
  termOf,
  type Value,
} from '../../code/model/value.js';
import type { Goal } from './goals.js';
import { isExactly, listOf } from './matching.js';

const keysOf = ({ data }: Value): string[] => (data instanceof Map ? [...data.keys()] : []);

/**
 * A term that is the same for bodies which plan the same. An argument that is null is one that is not written, a
 * `dynamic` block may make no block, and to join nothing to a value leaves it as it is.
 */
function plannedTerm(value: Value): string {
  const { data, rest = '' } = value;
  if (!Array.isArray(data) && !(data instanceof Map)) return termOf(value);
  if (rest && membersOf(value).length === 0) return rest;
  if (Array.isArray(data)) return `[${data.map(plannedTerm).join()}]${rest}`;
  const isBody = originsOf(value, 'body').some(({ block }) => block.type !== 'module');
  const isUnsaid = (item: Value): boolean =>
    item.data === null || (originsOf(item, 'blocks').length > 0 && termOf(item) === '[]');
  const said = [...data].filter(([, item]) => !isBody || !isUnsaid(item));
  return `{${said
    .map(([key, item]) => `${JSON.stringify(key)}:${plannedTerm(item)}`)
    .sort()
    .join()}}${rest}`;
}

const planAlike = (a: Value, b: Value): boolean => termOf(a) === termOf(b) || plannedTerm(a) === plannedTerm(b);

/** Whether everything that differs between `before` and `after` now has its live value. */
function movesToward(before: Value, after: Value, live: Json | undefined, name = ''): boolean {
  if (planAlike(before, after)) return true;
  const document = documentIn(live) && documentOf(after);
  if (document) return movesToward(documentOf(before) ?? MISSING, document, documentIn(live));
  if (isAbsent(after)) return isEmpty(live);
  if ((before.rest ?? '') !== (after.rest ?? '') && after.rest !== termOf(before)) return false;
  if (after.data instanceof Map) {
    const single = Array.isArray(live) ? live[0] : live;
    const own = (value: Value, key: string): Value => (keysOf(value).includes(key) ? memberOf(value, key) : MISSING);
    return unique([...keysOf(before), ...keysOf(after)]).every((key) =>
      movesToward(own(before, key), own(after, key), field(single, key), key),
    );
  }
  if (!Array.isArray(after.data)) return listOf(live).some((item) => isExactly(after, item, name));
  const was = Array.isArray(before.data) ? membersOf(before) : isAbsent(before) ? [] : [before];
  const is = membersOf(after);
  const lacking = (from: Value[], others: Value[]): Value[] => {
    const terms = new Set(others.map(plannedTerm));
    return from.filter((value) => !terms.has(plannedTerm(value)));
  };
  const added = lacking(is, was);
  const removed = lacking(was, is);
  const wanted = listOf(live);
  const isWanted = (member: Value): boolean => wanted.some((item) => isExactly(member, item, name));
  const isOnItsWay = (member: Value): boolean =>
    removed.some((old) => !isWanted(old) && wanted.some((item) => movesToward(old, member, item, name)));
  return (
    added.every((member) => isWanted(member) || isOnItsWay(member)) && removed.filter(isWanted).length <= added.length
  );
}

/** What an edit changes in one deployment that no goal asks for. `goals` is empty for another deployment. */
export function sideEffectsIn(before: EvaluatedRoot, after: EvaluatedRoot, goals: Map<string, Goal>): string[] {
  const sideEffects = unique([...before.declared.keys(), ...after.declared.keys()]).filter((address) => {
    const was = before.declared.get(address);
    const is = after.declared.get(address);
    const goal = goals.get(address);
    if (!was) return true;
    if (!is)
      return was.block.type === 'resource' || was.block.type === 'module' ? !goal || goal.change !== undefined : false;
    // A resource that is about to be taken out of the code may change on the way.
    if (goal && !goal.change) return false;
    if (planAlike(was.body, is.body)) return false;
    return !goal || !movesToward(was.body, is.body, goal.live);
  });
  return [...sideEffects, ...after.brokenOutputs.filter((output) => !before.brokenOutputs.includes(output))];
}

/** Where its module still names a block that is taken out, as `depends_on`, `moved` and `import` do too. */
export function referenceTo(instance: Instance, removed: Place): Place | undefined {
  const { module, block } = instance;
  const isRemoved = ({ source, start }: Place): boolean =>
    source.path === removed.source.path && start >= removed.start && start < removed.end;
  if (!isRemoved(block)) return module.call && referenceTo(module.call, removed);
  const references = module.files.flatMap(({ parsed }) => (parsed ? referencesIn(parsed) : []));
  return references.find(
    (reference) => reference.names.slice(0, 2).join('.') === nameOf(block) && !isRemoved(reference),
  );
}
