import { CheckFailure, identityRefusal, identityUnknown, messageOf } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { PlanIdentity } from '../../../../domain/findings/report.js';
import { field, leavesOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { cutText } from '../../../../domain/text.js';
import { looksTransient } from '../../../../infra/process/run.js';
import type { SignInSettings } from '../../../../ports/root.js';
import type { AzureClients } from '../clients.js';
import { statusOf } from '../failures.js';
import { ROLE_ASSIGNMENTS } from '../inventory/child-table.js';
import { nameOf } from '../resource-id.js';
import { pickSignInMethod } from './credential.js';
import { POWERFUL_ROLES } from './roles.js';

const FEDERATE =
  'Give this environment an application with a federated credential, and name it in identity.azure (tenantId, clientId, tokenFile).';
const NARROW = 'Remove that assignment, and assign the roles in policies/azure instead.';

const STATIC_VARIABLES = [
  'ARM_CLIENT_SECRET',
  'ARM_CLIENT_SECRET_FILE_PATH',
  'ARM_CLIENT_CERTIFICATE',
  'ARM_CLIENT_CERTIFICATE_PATH',
  'ARM_ACCESS_KEY',
  'ARM_SAS_TOKEN',
];
const STATIC_SETTING = /^(?:client_secret\w*|client_certificate(?:_path)?|access_key|sas_token)$/;
const OTHER_IDENTITY = /^(?:client_id\w*|oidc_token\w*|use_cli|use_msi)$/;

function refuseStatic({ env }: AzureClients, blocks: SignInSettings[]): void {
  const variable = STATIC_VARIABLES.find((name) => env[name]);
  if (variable) throw identityRefusal(`${variable} is a static secret`, `Unset it. ${FEDERATE}`);
  for (const { where, settings } of blocks) {
    const setting = [...settings.keys()].find((name) => STATIC_SETTING.test(name));
    if (setting) throw identityRefusal(`${where} sets ${setting}, a static secret`, `Remove it. ${FEDERATE}`);
  }
  const method = pickSignInMethod(env);
  if (method === 'Azure CLI')
    throw identityRefusal(
      'neither ARM_USE_OIDC nor ARM_USE_MSI is set, so it may sign in as whoever is logged in to the Azure CLI',
      `Set the one that the code uses. Or: ${FEDERATE}`,
    );
  if (method === 'none') throw identityRefusal('it has no Azure identity', FEDERATE);
}

function refuseRoles(assignments: Json[], principal: string): void {
  for (const assignment of assignments) {
    const properties = field(assignment, 'properties');
    const role = POWERFUL_ROLES.get(nameOf(textOf(properties, 'roleDefinitionId')).toLowerCase());
    if (role) throw identityRefusal(`${principal} is ${role} of ${textOf(properties, 'scope')}`, NARROW);
  }
}

/** Checks the management groups too, because a role on an empty management group shows in no subscription. */
async function refusePowerfulAbove(
  clients: AzureClients,
  group: string,
  principal: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const path = `/providers/Microsoft.Management/managementGroups/${group}/${ROLE_ASSIGNMENTS.path}`;
  const query = { 'api-version': ROLE_ASSIGNMENTS.apiVersion, $filter: `atScope() and assignedTo('${principal}')` };
  try {
    refuseRoles((await clients.list(path, query, signal)).items, principal);
    return [];
  } catch (error) {
    if (statusOf(error) !== 403) throw error;
    return [`its roleAssignments in ${group}: allow Microsoft.Authorization/roleAssignments/read`];
  }
}

/**
 * Refuses a powerful identity, and returns what could not be checked. Assignments reveal a role on one resource group,
 * and permissions reveal a custom role.
 */
async function refusePowerful(
  clients: AzureClients,
  subscription: string,
  principal: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const notChecked: string[] = [];
  const list = async (what: string, query: Record<string, string> = {}): Promise<Json[]> => {
    const path = `/subscriptions/${subscription}/providers/Microsoft.Authorization/${what}`;
    try {
      return (await clients.list(path, { 'api-version': ROLE_ASSIGNMENTS.apiVersion, ...query }, signal)).items;
    } catch (error) {
      if (statusOf(error) !== 403) throw error;
      notChecked.push(`its ${what} in ${subscription}: allow Microsoft.Authorization/${what}/read`);
      return [];
    }
  };
  refuseRoles(await list('roleAssignments', { $filter: `assignedTo('${principal}')` }), principal);
  const actions = (await list('permissions')).flatMap((entry) => leavesOf(field(entry, 'actions')));
  if (actions.some(({ value }) => /^\*(?:\/(?:write|delete))?$/i.test(String(value)))) {
    const problem = `${principal} may write anything in subscription ${subscription}, as Owner and Contributor may`;
    throw identityRefusal(problem, NARROW);
  }
  return notChecked;
}

async function subscriptionsOf(
  clients: AzureClients,
  blocks: SignInSettings[],
  signal?: AbortSignal,
): Promise<string[]> {
  const inCode = blocks.filter(({ settings }) => settings.has('subscription_id'));
  const named = [clients.env.ARM_SUBSCRIPTION_ID, ...inCode.map(({ settings }) => settings.get('subscription_id'))];
  const spansMany = blocks.some(({ settings }) => settings.has('management_group'));
  if (!spansMany && named.some(Boolean) && !named.slice(1).includes(undefined))
    return unique(named.flatMap((id) => id?.toLowerCase() ?? []));
  // The code computes a subscription id, so every subscription that the identity can see is examined.
  const { items } = await clients.list('/subscriptions', { 'api-version': '2022-12-01' }, signal);
  return items.map((item) => textOf(item, 'subscriptionId'));
}

export async function examineAzureIdentity(
  clients: AzureClients,
  blocks: SignInSettings[],
  signal?: AbortSignal,
): Promise<PlanIdentity> {
  refuseStatic(clients, blocks);
  const notChecked = blocks.flatMap(({ where, settings }) =>
    [...settings]
      .filter(([name, value]) => OTHER_IDENTITY.test(name) && (!value || value !== clients.env.ARM_CLIENT_ID))
      .map(([name]) => `${where} sets ${name}, so it may sign in as somebody else`),
  );
  try {
    const principal = textOf(await clients.claims(signal), 'oid');
    if (!principal) throw new Error('its token names no principal');
    for (const group of blocks.flatMap(({ settings }) => settings.get('management_group') ?? []))
      notChecked.push(...(await refusePowerfulAbove(clients, group, principal, signal)));
    for (const subscription of await subscriptionsOf(clients, blocks, signal))
      notChecked.push(...(await refusePowerful(clients, subscription, principal, signal)));
    return { cloud: 'azure', principal, method: pickSignInMethod(clients.env), notChecked };
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof CheckFailure) throw error;
    const transient = (statusOf(error) ?? 0) >= 429 || looksTransient(messageOf(error));
    throw identityUnknown('Azure', cutText(messageOf(error), 400), transient);
  }
}
