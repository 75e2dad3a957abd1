import { matchesPattern } from '../../../../domain/globs.js';
import { field, leavesOf, type Json } from '../../../../domain/json.js';

/** The built-in roles that may change everything, or grant that right. Their ids are the same in every cloud. */
export const POWERFUL_ROLES = new Map([
  ['8e3af657-a8ff-443c-a75c-2fe8c4bcb635', 'Owner'],
  ['b24988ac-6180-42a0-ab88-20f7382dd24c', 'Contributor'],
  ['18d7d88d-d35e-4fb5-a5c3-7773c20a72d9', 'User Access Administrator'],
  ['f58310d9-a9f6-439a-9e8d-f62e7b41a168', 'Role Based Access Control Administrator'],
]);

/** A read, or an action whose name says that it only fetches. Listing keys is among them, since a refresh does that. */
const READ =
  /\/read$|\/(?:list|get|read|query|search|check|validate|whatIf|sharedKeys|export|view|download|retrieve|pnsCredentials)[\w*]*\/action$|\/clusters\/configurations\/action$|\/(?:list|get)\w*\*$/i;

/**
 * These change no resource that a plan compares. Several of Azure's own reader roles have the first three, and a
 * deployment can do only what the role's other actions allow.
 */
const HARMLESS =
  /^Microsoft\.(?:Support\/|Insights\/(?:alertRules|createNotifications)\/|Resources\/deployments\/|KeyVault\/vaults\/(?:deploy|keys\/(?:wrap|unwrap|encrypt|decrypt|verify))\/action$|Storage\/storageAccounts\/blobServices\/generateUserDelegationKey\/)/i;

const BLOBS = /^Microsoft\.Storage\/storageAccounts\/blobServices\//i;
const ONE_RESOURCE = /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\//i;

export function mayWrite(action: string): boolean {
  return !READ.test(action) && !HARMLESS.test(action);
}

function writesOf(permission: Json, allowed: string, excepted: string): string[] {
  const listed = (key: string): string[] => leavesOf(field(permission, key)).map(({ value }) => String(value));
  const isExcepted = (action: string): boolean =>
    listed(excepted).some((pattern) => matchesPattern(pattern.toLowerCase(), action.toLowerCase()));
  const endings = (action: string): string[] =>
    action.endsWith('*') ? ['write', 'delete', 'action'].map((verb) => `${action}/${verb}`) : [action];
  return listed(allowed).filter((action) => mayWrite(action) && !endings(action).every(isExcepted));
}

/**
 * The writes that a plan must not have, of a role's `permissions` at a scope. On a single resource a named write passes,
 * and so does any on blobs, because the state's lock is a lease on one.
 */
export function broadWritesIn(permissions: Json[], scope: string): string[] {
  const writes = permissions.flatMap((permission) => [
    ...writesOf(permission, 'actions', 'notActions'),
    ...writesOf(permission, 'dataActions', 'notDataActions'),
  ]);
  if (!ONE_RESOURCE.test(scope)) return writes;
  return writes.filter((action) => !BLOBS.test(action) && /\*|^Microsoft\.Authorization\//i.test(action));
}
