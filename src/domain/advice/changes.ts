import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { mayBeLiveChange, type ElementChange, type Finding } from '../findings/finding.js';
import { field, isObject, keysOf } from '../json.js';
import { isProtected } from '../noise/rules.js';
import { isEmpty } from '../plan/meaning.js';
import { controlsAccess } from '../risk/labels.js';
import { SENSITIVE } from '../secrets/masks.js';
import { isSecretName } from '../secrets/patterns.js';
import { isAtAny, numberIn, type KnownChange } from './known-changes.js';
import { respelledElements } from './spelling.js';

export type ChangeKind =
  | 'spelling'
  | 'platform-tag'
  /** An upgrade or a growth that cannot be undone. */
  | 'one-way'
  /** A one-way change that the code has since reached or passed. */
  | 'overtaken'
  | 'autoscaled'
  | 'harmless'
  | 'secret'
  | 'access'
  | 'unknown';

/** One element of a finding, with what the tables know of it. */
export interface Change extends ElementChange {
  kind: ChangeKind;
  /** The matching row's description of the change. */
  what?: string;
}

const QUOTED_KEY = /\["((?:[^"\\]|\\.)*)"\]/g;

/** `properties.agentPoolProfiles[0].count` becomes `agent_pool_profiles.count`. */
export function toPlace(path: string): string {
  return path
    .replace(QUOTED_KEY, (_, key: string, at: number) => (at + key.length + 4 === path.length ? `.${key}` : ''))
    .replace(/\[\d+\]|\.\d+(?=\.|$)/g, '')
    .replace(/(?<=^|\.)properties\./g, '')
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase();
}

/** The keys of the tags that an element is about. An engine may give all of a resource's tags as one. */
function listTagKeys({ path, live, code }: ElementChange): string[] {
  const [, key] = /^\w+\.(.+)$/s.exec(path) ?? /^\w+\["(.*)"\]$/s.exec(path) ?? [];
  if (key !== undefined) return [key];
  if (!isObject(live) || !isEmpty(code)) return [];
  const named = path === 'tag' ? field(live, 'key') : undefined;
  return typeof named === 'string' ? [named] : keysOf(live);
}

function isPlatformTag(element: ElementChange, rules: CloudRules): boolean {
  const keys = listTagKeys(element);
  const wasAdded = mayBeLiveChange(element.cause) && isEmpty(element.code);
  const isPlatformKey = (key: string): boolean =>
    matchesAny(rules.reservedTags, key) || (wasAdded && matchesAny(rules.controllerTags, key));
  return element.live !== undefined && keys.length > 0 && keys.every(isPlatformKey);
}

/** If the audit log names no caller, a changed count is taken to be an autoscaler's work, unless the count is 0. */
function isAutoscaled(
  { type, attribution }: Finding,
  element: ElementChange,
  place: string,
  rules: CloudRules,
): boolean {
  const count = numberIn(element.live);
  if (count === undefined || !mayBeLiveChange(element.cause)) return false;
  if (!isAtAny(rules.scaledCounts, type, place)) return false;
  const callers = attribution?.callers ?? [];
  return callers.length ? callers.every(({ kind }) => kind === 'service') : count > 0 && element.cause === 'live-edit';
}

function describe(finding: Finding, element: ElementChange, rules: CloudRules): Pick<Change, 'kind' | 'what'> {
  const { type } = finding;
  const { path, cause, state, live, code } = element;
  const place = toPlace(path);
  const rowIn = (table: KnownChange[], other: typeof code): KnownChange | undefined =>
    table.find(
      (row) => (row.types?.test(type) ?? true) && row.place.test(place) && row.holds(live, other, rules.sizeScales),
    );

  const isTag = matchesAny(rules.tagPlaces, place);
  if (isTag && isPlatformTag(element, rules)) return { kind: 'platform-tag' };
  const oneWay = rowIn(rules.oneWayChanges, code);
  if (oneWay) return { kind: 'one-way', what: oneWay.what };
  const overtaken = cause === 'mixed' ? rowIn(rules.oneWayChanges, state) : undefined;
  if (overtaken) return { kind: 'overtaken', what: overtaken.what };
  if (isAutoscaled(finding, element, place, rules)) return { kind: 'autoscaled' };
  if (JSON.stringify(live ?? null).includes(SENSITIVE)) {
    const isSecret = isSecretName(place) || isAtAny(rules.secretHolders, type, place);
    return { kind: isSecret && !isEmpty(code) ? 'secret' : 'unknown' };
  }
  // A label is safe to keep even on a rule, a route or a policy.
  if (isTag) return { kind: 'harmless', what: 'a tag' };
  const isInUserMap = matchesAny(rules.userMapPlaces, place);
  if (!isInUserMap && matchesAny(rules.descriptionPlaces, place)) return { kind: 'harmless', what: 'a description' };
  if (isProtected(type, path, rules) || controlsAccess(finding, rules)) return { kind: 'access' };
  const harmless = isInUserMap ? undefined : rowIn(rules.harmlessChanges, code);
  return harmless ? { kind: 'harmless', what: harmless.what } : { kind: 'unknown' };
}

/**
 * A finding's changes, less those that only follow from another resource. A finding that shows no values, such as a
 * create, is a single unknown change.
 */
export function changesIn(finding: Finding, rules: CloudRules): Change[] {
  const respelled = respelledElements(finding, rules);
  const changes = finding.attributes
    .flatMap(({ elements }) => elements)
    .filter(({ cause }) => cause !== 'knock-on')
    .map((element): Change => ({
      ...element,
      ...(respelled.has(element) ? { kind: 'spelling' } : describe(finding, element, rules)),
    }));
  return changes.length ? changes : [{ path: finding.address, cause: finding.cause, kind: 'unknown' }];
}
