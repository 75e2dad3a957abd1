import type { Denial } from '../report.js';
import { SENSITIVE } from '../secrets/placeholders.js';
import { shellCommand } from '../text.js';

export interface Grant {
  summary: string;
  commands: string[];
}

/** One action, with no wildcard. */
const ONE_ACTION = /^[\w.:/-]+$/;
/** A plan needs none of these, and some would let it make itself an administrator. */
const WRITES =
  /^iam:(?!Get|List)|:(?:Create|Delete|Put|Update|Modify|Attach|Authorize|Run|Terminate)|\/(?:write|delete|register\/action)$|^Microsoft\.Authorization\/.*\/action$/i;
/** Except to hold the state's lock. Tested against the action and its scope. */
const HOLDS_LOCK = /^s3:(?:Put|Delete)Object .*\.tflock$|^dynamodb:(?:Put|Delete)Item |\/blobs\/write /;
const AZURE_DATA_ACTION =
  /\/blobs\/|^Microsoft\.KeyVault\/vaults\/(?:secrets|keys|certificates)\/.*\/(?:action|read)$/i;

/** A short name for a text, so that a second grant does not replace the first. */
function tagOf(text: string): string {
  return Array.from(text)
    .reduce((hash, char) => (Math.imul(hash, 31) + char.charCodeAt(0)) >>> 0, 0)
    .toString(36);
}

function awsCommands(principal: string, action: string, scope: string | null): string[] {
  const [, kind, path = ''] = /^arn:[\w-]+:(?:sts|iam)::\d+:(assumed-role|role|user)\/(.+)$/.exec(principal) ?? [];
  const name = path.split('/').at(kind === 'assumed-role' ? 0 : -1);
  // IAM Identity Center's roles cannot be edited.
  if (!kind || !name || name.startsWith('AWSReservedSSO_')) return [];
  // Only a call that lists or describes is offered on every resource: many of them take no other.
  if (!scope && !/:(?:Describe|List)/.test(action)) return [];
  const holder = kind === 'user' ? 'user' : 'role';
  const policy = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: action, Resource: scope ?? '*' }] };
  const policyName = `driftwarden-${action.replace(':', '-')}-${tagOf(scope ?? '*')}`;
  const options = [`--${holder}-name`, name, '--policy-name', policyName, '--policy-document', JSON.stringify(policy)];
  return [shellCommand('aws', 'iam', `put-${holder}-policy`, ...options)];
}

function azureCommands(principal: string, action: string, scope: string | null): string[] {
  const subscription = /^\/(?:subscriptions|providers\/Microsoft\.Management\/managementGroups)\/[^/]+/i.exec(
    scope ?? '',
  )?.[0];
  if (!scope || !subscription) return [];
  // A role's name is unique in its tenant.
  const name = `driftwarden ${action} ${tagOf(subscription.toLowerCase())}`;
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

const COMMANDS: Record<string, typeof awsCommands> = { aws: awsCommands, azure: azureCommands };

/** The least that a person has to grant. There is a command only where the error gave all that it needs. */
export function grantSteps({ cloud, principal, action, scope, blockedBy }: Denial): Grant {
  const who = principal ?? "the plan's identity";
  const what = `${action ?? 'a call'}${scope ? ` on ${scope}` : ''}`;
  const inWords = (summary: string): Grant => ({ summary, commands: [] });
  if (blockedBy) return inWords(`${who} was refused ${what} by ${blockedBy}. No grant overrides that: ask its owner.`);
  if (!action) {
    return inWords(
      `${who} was refused ${what}, and the error does not name the permission. Compare its rights with policies/${cloud}, and grant only what is missing.`,
    );
  }
  if (!ONE_ACTION.test(action) || (WRITES.test(action) && !HOLDS_LOCK.test(`${action} ${scope ?? ''}`)))
    return inWords(`${who} was refused ${what}. Do not grant that: a plan only reads. Find what asks for it.`);
  const isWhole = principal !== null && !`${principal} ${scope ?? ''}`.includes(SENSITIVE);
  const commands = (isWhole && COMMANDS[cloud]?.(principal, action, scope)) || [];
  const where = scope ? '' : ' The error names no resource, so narrow it where the action allows.';
  return {
    summary: `Have somebody who may grant it allow ${who} ${what}, and nothing more.${where} If its rights are in code, make the change there.`,
    commands,
  };
}
