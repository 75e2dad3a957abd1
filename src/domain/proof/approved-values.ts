import type { CloudRules } from '../cloud-rules.js';
import { refusedIgnores, type IgnoredChange } from '../fixes/ignored-changes.js';
import { field, keysOf } from '../json.js';
import type { Difference } from '../plan/differences.js';
import type { IndexedPlan } from '../plan/indexed-plan.js';
import { exactText, isEmpty, meaningText, UNKNOWN, withUnknowns } from '../plan/meaning.js';
import type { ConfiguredResource, ResourceChange } from '../plan/plan.js';
import type { Instant } from '../time.js';

/** One entry of a resource's `ignore_changes`, in any module. A plan says nothing of what it covers. */
export interface Ignoring {
  /** Without instance keys. */
  address: string;
  /** As written, or `all`. */
  attribute: string;
  /** The entry is narrow, gives a reason and has not expired, as the reconcile checks ask. */
  isExplained: boolean;
}

export function ignoringIn(entries: IgnoredChange[], now: Instant, rules: CloudRules): Ignoring[] {
  return entries.map((entry) => {
    const { address, attribute } = entry;
    return { address, attribute, isExplained: refusedIgnores([], [entry], now, rules).length === 0 };
  });
}

/** For `rule[0].tags["a"]` the keys are `rule`, `tags` and `a`. */
function keysIn(attribute: string): string[] {
  const steps = attribute.matchAll(/\["((?:[^"\\]|\\.)*)"\]|\[\d+\]|\.\d+\b|([\w-]+)/g);
  return [...steps].flatMap(([, quoted, name]) => quoted ?? name ?? []);
}

/** Whether the entry hides all or a part of the value at these keys. */
export function hides({ attribute }: Ignoring, keys: string[]): boolean {
  return attribute === 'all' || keysIn(attribute).every((key, index) => index >= keys.length || keys[index] === key);
}

/** What the two plans' code says of one resource. */
export interface ResourceCode {
  earlier: ConfiguredResource | undefined;
  later: ConfiguredResource | undefined;
  hasMoved: boolean;
  /** The later code's entries for this resource. */
  ignoring: Ignoring[];
}

const isUnknown = ({ code }: Difference): boolean => exactText(code).includes(JSON.stringify(UNKNOWN));

/**
 * Whether the later plan compared this value with the very code that was approved. If it then shows no difference, the
 * provider has said that the value arrived, however it spells it.
 */
function isEnforced({ earlier, later, hasMoved, ignoring }: ResourceCode, keys: string[]): boolean {
  const [was, is] = [earlier, later].map((block) => block?.constants.get(keys[0] ?? ''));
  const isSameCode = !hasMoved || (was !== undefined && exactText(was) === exactText(is));
  return isSameCode && !ignoring.some((entry) => hides(entry, keys));
}

const isWithin = (inner: string, outer: string): boolean =>
  inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);

/** `left` is how the later live value differs from the approved one. Elements that were not approved may differ. */
export function missesApproved(approved: Difference[], left: Difference[], code: ResourceCode): boolean {
  const misses = (wanted: Difference, found: Difference): boolean => {
    if (wanted.member && wanted.code === undefined) return meaningText(found.live) === meaningText(wanted.live);
    if (wanted.member && found.member && found.path === wanted.path)
      return meaningText(found.code) === meaningText(wanted.code);
    // A member that arrived with other values is paired with the approved one, and differs in a part of it.
    if (isWithin(found.path, wanted.path)) return true;
    const isAddedBeside = found.member && found.code === undefined;
    return isWithin(wanted.path, found.path) && !isAddedBeside;
  };
  return approved.some(
    (wanted) =>
      wanted.code !== UNKNOWN &&
      !isEnforced(code, wanted.keys) &&
      left.some((found) => !isUnknown(found) && misses(wanted, found)),
  );
}

/** The attributes in which a new object is not what its create was planned with. */
export function createdOtherwise(
  plan: IndexedPlan,
  create: ResourceChange,
  made: ResourceChange,
  code: ResourceCode,
): string[] {
  const planned = withUnknowns(create.after, create.afterUnknown);
  return keysOf(planned).filter((path) => {
    const wanted = field(planned, path) ?? null;
    const live = field(made.before, path) ?? null;
    const isSetNow = code.later?.arguments.has(path) === true;
    // An argument that the approved code left to the provider, and the later code sets.
    if (isSetNow && code.earlier && !code.earlier.arguments.has(path) && wanted === UNKNOWN) return !isEmpty(live);
    // What the code leaves empty, the provider may fill with a default.
    const isDefault = (difference: Difference): boolean =>
      isEmpty(difference.code) && (!isSetNow || !code.hasMoved || difference.live === false || difference.live === 0);
    return plan
      .differencesIn(create, path, { state: live, live, code: wanted })
      .some((difference) => !isUnknown(difference) && !isDefault(difference) && !isEnforced(code, difference.keys));
  });
}
