import { CheckFailure, identityRefusal, identityUnknown, messageOf } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { PlanIdentity } from '../../../../domain/findings/report.js';
import { field } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { cutText, listSome } from '../../../../domain/text.js';
import { looksTransient } from '../../../../infra/process/run.js';
import type { SignInSettings } from '../../../../ports/root.js';
import type { AzureClients } from '../clients.js';
import { statusOf } from '../failures.js';
import { ROLE_ASSIGNMENTS } from '../inventory/child-table.js';
import { nameOf } from '../resource-id.js';
import { pickSignInMethod } from './credential.js';
import { broadWritesIn, POWERFUL_ROLES } from './roles.js';

const FEDERATE =
  'Give this environment an application with a federated credential, and name it in identity.azure (tenantId, clientId, tokenFile).';
const NARROW =
  'Remove that assignment, and assign what "driftwarden policy" prints, or the roles in policies/azure, instead.';
const SHOW_ROLES = 'Allow it Microsoft.Authorization/*/read there, as the roles that "driftwarden policy" prints do.';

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

class Unreadable extends Error {}

/** An identity that may not read its own roles is refused, because nothing then shows that it only reads. */
async function readOwn<T>(what: string, scope: string, principal: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (statusOf(error) !== 403) throw error;
    throw new Unreadable(`${principal} may not read its own ${what} in ${scope}, so it may be able to write`);
  }
}

/** Judges each role that the identity holds at a scope, above it or, unless `filter` rules that out, below it. */
async function refuseWriter(
  clients: AzureClients,
  { scope, filter }: { scope: string; filter: string },
  principal: string,
  signal?: AbortSignal,
): Promise<void> {
  const version = { 'api-version': ROLE_ASSIGNMENTS.apiVersion };
  const query = { ...version, $filter: `${filter}assignedTo('${principal}')` };
  const { items } = await readOwn('role assignments', scope, principal, () =>
    clients.list(`${scope}/${ROLE_ASSIGNMENTS.path}`, query, signal),
  );
  const assignments = items.map((item) => ({
    id: textOf(field(item, 'properties'), 'roleDefinitionId'),
    at: textOf(field(item, 'properties'), 'scope'),
  }));
  for (const { id, at } of assignments) {
    const role = POWERFUL_ROLES.get(nameOf(id).toLowerCase());
    if (role) throw identityRefusal(`${principal} is ${role} of ${at}`, NARROW);
  }
  for (const [id, held] of groupBy(assignments, ({ id }) => id)) {
    const definition = await readOwn('role definitions', scope, principal, () => clients.get(id, version, signal));
    const role = field(definition, 'properties');
    const permissions = field(role, 'permissions');
    if (!Array.isArray(permissions)) throw new Error(`the role ${id} came without its permissions`);
    for (const { at } of held) {
      const writes = unique(broadWritesIn(permissions, at));
      const problem = `${principal} is ${textOf(role, 'roleName')} of ${at}, which allows ${listSome(writes)}`;
      if (writes.length) throw identityRefusal(problem, NARROW);
    }
  }
}

/** These also show what no assignment in the subscription does, such as a delegation from another tenant. */
async function refusePermissions(
  clients: AzureClients,
  scope: string,
  principal: string,
  signal?: AbortSignal,
): Promise<void> {
  const path = `${scope}/providers/Microsoft.Authorization/permissions`;
  const { items } = await readOwn('permissions', scope, principal, () =>
    clients.list(path, { 'api-version': ROLE_ASSIGNMENTS.apiVersion }, signal),
  );
  const writes = unique(broadWritesIn(items, scope));
  if (writes.length) throw identityRefusal(`${principal} is allowed ${listSome(writes)} in ${scope}`, NARROW);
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
    // A role that does show is the better reason, so the other scopes are examined before this one is given.
    const unreadable: string[] = [];
    const remember = (error: unknown): void => {
      if (!(error instanceof Unreadable)) throw error;
      unreadable.push(error.message);
    };
    // A role on an empty management group shows in no subscription.
    for (const group of blocks.flatMap(({ settings }) => settings.get('management_group') ?? [])) {
      const scope = `/providers/Microsoft.Management/managementGroups/${group}`;
      await refuseWriter(clients, { scope, filter: 'atScope() and ' }, principal, signal).catch(remember);
    }
    for (const subscription of await subscriptionsOf(clients, blocks, signal)) {
      const scope = `/subscriptions/${subscription}`;
      await refuseWriter(clients, { scope, filter: '' }, principal, signal).catch(remember);
      await refusePermissions(clients, scope, principal, signal).catch(remember);
    }
    if (unreadable[0]) throw identityRefusal(unreadable[0], SHOW_ROLES);
    return { cloud: 'azure', principal, method: pickSignInMethod(clients.env), notChecked };
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof CheckFailure) throw error;
    const transient = (statusOf(error) ?? 0) >= 429 || looksTransient(messageOf(error));
    throw identityUnknown('Azure', cutText(messageOf(error), 400), transient);
  }
}
