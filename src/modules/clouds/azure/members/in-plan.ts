import type { NamedResource } from '../../../../domain/estate/tracked.js';
import { isObject, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import type { LiveMember } from '../../../../domain/members/member.js';
import { isSameValue, property } from '../audit/property-table.js';
import { keyOf, typeOf } from '../resource-id.js';
import { isDeclared, isExpression, type WhatIfChange } from '../what-if.js';
import { bodyOf, isIdentified, keysInBody, listIn, membersInBody, reportedKeys } from './bodies.js';
import { roleIdOf } from './describe.js';
import { ASSIGNMENTS, locateMember, type MemberKind } from './kinds.js';
import { AZURE_MEMBERS } from './rules.js';
import { flattened, permissionsOf, textIn } from './values.js';

/** Whether a live member may be the one that a declaration makes. */
type Fits = (member: LiveMember) => boolean;

/** Privileged Identity Management makes the assignment, under an id that the state does not hold. */
const PRIVILEGED = /^azurerm_pim_(?:active|eligible)_role_assignment$/;

/** Why the members that a parent declares in its own body are not known. */
export function whyDeclaredUnknown(parent: NamedResource, kind: MemberKind): string | undefined {
  if (!kind.inline) return undefined;
  if (isDeclared(parent) && !isObject(parent.template)) return 'the what-if does not show what the template gives it';
  const list = listIn(bodyOf(parent), kind);
  if ([list ?? []].flat().some(isExpression)) return `the what-if did not evaluate the template's ${kind.path}`;
  const isIgnored = parent.ignored?.some((name) => name === 'body' || name === 'all');
  return list !== undefined && isIgnored ? 'ignore_changes hides which of them its body declares' : undefined;
}

/** Whether every value that the what-if evaluated equals the live value. */
function agrees(declared: Json | undefined, live: Json | undefined): boolean {
  if (declared === undefined || declared === null || isExpression(declared)) return true;
  if (isObject(declared)) return keysOf(declared).every((key) => agrees(declared[key], property(live, key)));
  return leavesOf(declared).some(({ value }) => isExpression(value)) || isSameValue(declared, live ?? null) !== false;
}

function fitsValue(declared: Json, live: Json): boolean {
  const role = textIn(declared, 'roleDefinitionId');
  const principal = textIn(declared, 'principalId');
  if (role) {
    // A deployment computes the ids of managed identities and applications, but a person's id is passed in.
    const isOfIdentity = /\breference\(.*\bprincipalId\b/is.test(principal);
    return (
      (isExpression(role) || roleIdOf(declared) === roleIdOf(live)) &&
      agrees(principal, textIn(live, 'principalId')) &&
      !(isOfIdentity && /^(?:user|group)$/i.test(textIn(live, 'principalType')))
    );
  }
  const fields = keysOf(declared).filter((key) => key !== 'permissions');
  const permissions = permissionsOf(declared);
  const isEvaluated = !leavesOf(property(declared, 'permissions')).some(({ value }) => isExpression(value));
  return (
    fields.every((key) => agrees(property(declared, key), property(live, key))) &&
    (!isEvaluated || permissions.join() === permissionsOf(live).join())
  );
}

/** An id that was not evaluated usually starts with its scope, in which `{0}` stands for an argument. */
function fitsId(expression: string, { key }: LiveMember): boolean {
  const [, call, start] = /^\[\s*(\w+)\s*\(\s*'(\/subscriptions\/[^']*)'/i.exec(expression) ?? [];
  if (!start) return true;
  if (call?.toLowerCase() === 'extensionresourceid') return locateMember(key)?.parent === keyOf(start);
  const parts = start.toLowerCase().split(/\{\d+\}/);
  const pattern = parts.map((part) => part.replace(/[^\w/-]/g, '\\$&')).join('.+');
  const rest = start.toLowerCase().endsWith('/providers/') ? 'microsoft\\.authorization/' : '';
  return new RegExp(`^${pattern}${rest}`).test(key);
}

function fitsChange({ id, type, after }: WhatIfChange): Fits {
  const properties = flattened({ properties: property(after, 'properties') ?? {} });
  return (member) =>
    typeOf(member.key) === type.toLowerCase() && fitsId(id, member) && fitsValue(properties, member.value);
}

function unidentifiedIn(state: NamedResource[]): Fits[] {
  const declared = state.filter(isDeclared);
  const entries = declared
    .flatMap(({ address, template }) => membersInBody(address, template))
    .filter((entry) => !isIdentified(entry))
    .map(({ parent, kind, value }): Fits => (member) => {
      const place = locateMember(member.key);
      return place?.parent === parent && place.kind.member === kind.member && fitsValue(value, member.value);
    });
  return [...entries, ...(declared[0]?.whatIf.unidentified ?? []).map(fitsChange)];
}

/**
 * Each declaration creates one member. If more members fit than are declared, any of them may be the added one, so none
 * counts as declared.
 */
function accountedFor(members: LiveMember[], declarations: Fits[]): LiveMember[] {
  const fitting = declarations.map((fits) => members.filter(fits));
  return members.filter((member) => {
    const own = fitting.filter((candidates) => candidates.includes(member));
    return own.length > 0 && new Set(own.flat()).size <= own.length;
  });
}

function isPrivileged({ key, value }: LiveMember, { values }: NamedResource): boolean {
  const place = locateMember(key);
  return (
    place?.kind === ASSIGNMENTS &&
    place.parent === keyOf(textIn(values, 'scope')) &&
    roleIdOf(values) === roleIdOf(value) &&
    agrees(textIn(values, 'principalId'), textIn(value, 'principalId'))
  );
}

/** The keys of the members that a state's own resources manage. */
export function ownedIn(state: NamedResource[]): Set<string> {
  return new Set(state.flatMap((resource) => AZURE_MEMBERS.ownedBy(resource)).map(({ key }) => key));
}

/** The keys of the listed members that no resource owns by its id, and that the code declares or the engine reports. */
export function keysInPlan(members: LiveMember[], state: NamedResource[]): Set<string> {
  const inParents = state.flatMap((resource) => [
    ...keysInBody(resource.names.id, bodyOf(resource)),
    ...(isDeclared(resource) ? reportedKeys(resource) : []),
  ]);
  const known = new Set([...inParents, ...ownedIn(state)]);
  const others = members.filter(({ key }) => !known.has(key));
  const schedules = state.filter(({ type }) => PRIVILEGED.test(type));
  const privileged = others.filter((member) => schedules.some((schedule) => isPrivileged(member, schedule)));
  return new Set([
    ...inParents,
    ...[...privileged, ...accountedFor(others, unidentifiedIn(state))].map(({ key }) => key),
  ]);
}
