import { firstMatch, shortTag, type Denial, type PermissionRules } from '../../../../domain/denial.js';
import { shellCommand } from '../../../../domain/text.js';

const AZURE_REFUSAL =
  /\b(?:(?:Linked)?AuthorizationFailed|LinkedAccessCheckFailed|AuthorizationPermissionMismatch|ForbiddenByRbac|Authorization failed for template resource)\b/;

const DEPLOYMENT = /\/providers\/Microsoft\.Resources\/deployments\/.*/i;

function readDenial(text: string): Denial | undefined {
  if (!AZURE_REFUSAL.test(text) && !text.includes('DenyAssignmentAuthorizationFailed')) return undefined;
  // A linked refusal first names what the caller may do, and then what it may not.
  const refused = /does not have (?:authorization|permission) to perform action.*/.exec(text)?.[0] ?? '';
  return {
    cloud: 'azure',
    principal: firstMatch(text, /object id '([^']+)'/, /\boid=([\da-f-]{36})/),
    action: firstMatch(refused, /action(?:\(s\))? '([^',]+)/) ?? firstMatch(text, /Action: '([^']+)'/),
    // A what-if's deployment never exists, so a role goes on the scope that would hold it.
    scope:
      firstMatch(refused, /scope(?:\(s\))? '([^',]+)/)?.replace(DEPLOYMENT, '') ??
      firstMatch(text, /Resource: '([^']+)'/),
    ...(/deny assignment/i.test(text) && { blockedBy: 'a deny assignment' }),
  };
}

const AZURE_DATA_ACTION =
  /\/blobs\/|^Microsoft\.KeyVault\/vaults\/(?:secrets|keys|certificates)\/.*\/(?:action|read)$/i;

function grantCommands(principal: string, action: string, scope: string | null): string[] {
  const subscription = /^\/(?:subscriptions|providers\/Microsoft\.Management\/managementGroups)\/[^/]+/i.exec(
    scope ?? '',
  )?.[0];
  if (!scope || !subscription) return [];
  // A role's name must be unique in its tenant, so the name includes the subscription.
  const name = `driftwarden ${action} ${shortTag(subscription.toLowerCase())}`;
  const role = {
    Name: name,
    Description: 'One action that a plan was refused.',
    [AZURE_DATA_ACTION.test(action) ? 'DataActions' : 'Actions']: [action],
    AssignableScopes: [subscription],
  };
  const assignment = ['--assignee-object-id', principal, '--role', name, '--scope', scope];
  return [
    shellCommand('az', 'role', 'definition', 'create', '--role-definition', JSON.stringify(role)),
    shellCommand('az', 'role', 'assignment', 'create', ...assignment),
  ];
}

/** Actions that write. Some of them would let a plan make itself an administrator. */
const WRITES = /\/(?:write|delete|register\/action)$|^Microsoft\.Authorization\/.*\/action$/i;

export const AZURE_PERMISSIONS: PermissionRules = {
  cloud: 'azure',
  badCredentials: /(?:Expired|Invalid)AuthenticationToken|AuthenticationFailed|AADSTS\d/,
  readDenial,
  // The state's lock is a lease on its blob, which takes the right to write the blob.
  isWrite: (action) => WRITES.test(action) && !action.endsWith('/blobs/write'),
  grantCommands,
};
