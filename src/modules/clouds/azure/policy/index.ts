import { unique } from '../../../../domain/lists.js';
import { readTypeRights } from '../../../../infra/files/type-rights.js';
import type { Variables } from '../../../../infra/process/environment.js';
import type { Environment } from '../../../../ports/environment.js';
import type { CloudPolicy, PolicyWriter, RootNeeds, StateUse } from '../../../../ports/policy.js';
import type { SignInSettings } from '../../../../ports/root.js';
import { azureIdentity, azureSettings, LOG_CONTAINER } from '../settings.js';
import { documentOf, renderRoles, type Role } from './roles.js';

const DATA = 'data:';
const STORAGE = 'Microsoft.Storage/storageAccounts';
const BLOBS = `${STORAGE}/blobServices/containers/blobs`;
const WHAT_IF = ['validate', 'whatIf'].map((action) => `Microsoft.Resources/deployments/${action}/action`);
const OWN_ROLES = ['permissions', 'roleAssignments', 'roleDefinitions'].map(
  (type) => `Microsoft.Authorization/${type}/read`,
);
const LISTS_SECRETS =
  /key|secret|credential|connectionstring|config\/list|configurations\/action|token|callback|fullurl/i;

/** Collects the actions that are needed at each scope, and what the code does not say about those scopes. */
class Roles {
  readonly gaps: string[] = [];
  readonly byScope = new Map<string, Role>();

  constructor(
    private readonly environment: Environment,
    private readonly variables: Variables,
  ) {}

  grant(scope: string, purpose: string, actions: string[]): void {
    const name = `driftwarden ${this.environment.name} ${purpose}`;
    const taken = [...this.byScope.values()].filter((role) => role.name.startsWith(name)).length;
    const role = this.byScope.get(scope) ?? {
      name: taken ? `${name} ${taken + 1}` : name,
      scope,
      actions: [],
      dataActions: [],
    };
    const data = actions.filter((action) => action.startsWith(DATA));
    role.actions = unique([...role.actions, ...actions.filter((action) => !data.includes(action))]).sort();
    role.dataActions = unique([...role.dataActions, ...data.map((action) => action.slice(DATA.length))]).sort();
    this.byScope.set(scope, role);
  }

  /** Gives a setting, or its name in capitals and a gap if the code does not spell it out. */
  setting({ settings, where }: SignInSettings, name: string, fallback?: string): string {
    const value = settings.has(name) ? settings.get(name) : fallback;
    if (value) return value;
    this.gaps.push(`The ${name} of ${where} is not known from the code. Replace ${name.toUpperCase()} in the roles.`);
    return name.toUpperCase();
  }

  scopeOf(block: SignInSettings): string {
    const group = block.settings.get('management_group');
    if (group) return `/providers/Microsoft.Management/managementGroups/${group}`;
    return `/subscriptions/${this.setting(block, 'subscription_id', this.variables.ARM_SUBSCRIPTION_ID)}`;
  }

  /** Without Entra, the backend lists the account's keys and signs with one. */
  usesKeys({ settings }: StateUse): boolean {
    return !/^(?:1|t|true)$/i.test(settings.get('use_azuread_auth') ?? this.variables.ARM_USE_AZUREAD ?? '');
  }

  /** The container's URL names its storage account, but not where that account is. */
  grantExportedLog(url: string): void {
    const { hostname, pathname } = new URL(url);
    // An emulator has its account in the path.
    const name = /^\/(\w+)\//.exec(pathname)?.[1] ?? hostname.replace(/\..*/, '');
    const account = `/subscriptions/LOG_SUBSCRIPTION/resourceGroups/LOG_RESOURCE_GROUP/providers/${STORAGE}/${name}`;
    this.grant(`${account}/blobServices/default/containers/${LOG_CONTAINER}`, 'activity log', [`${DATA}${BLOBS}/read`]);
    this.gaps.push(
      `The subscription and the resource group of the storage account ${name} are not known. Replace LOG_SUBSCRIPTION and LOG_RESOURCE_GROUP in the roles.`,
    );
  }

  grantState(state: StateUse): void {
    const subscription = this.scopeOf(state);
    const group = this.setting(state, 'resource_group_name');
    const account = `${subscription}/resourceGroups/${group}/providers/${STORAGE}/${this.setting(state, 'storage_account_name')}`;
    if (state.access !== 'read' && !this.byScope.has(subscription))
      this.grant(subscription, 'identity check', OWN_ROLES);
    if (this.usesKeys(state)) this.grant(account, 'state keys', [`${STORAGE}/read`, `${STORAGE}/listKeys/action`]);
    else if (state.settings.get('lookup_blob_endpoint') === 'true')
      this.grant(account, 'state account', [`${STORAGE}/read`]);
    // driftwarden reads the state's version and its lock as itself, however the backend signs in.
    this.grant(`${account}/blobServices/default/containers/${this.setting(state, 'container_name')}`, 'state', [
      `${STORAGE}/blobServices/containers/read`,
      `${DATA}${BLOBS}/read`,
      ...(state.access === 'lock' && !this.usesKeys(state) ? [`${DATA}${BLOBS}/write`] : []),
    ]);
  }
}

async function write(needs: RootNeeds, environment: Environment, variables: Variables): Promise<CloudPolicy> {
  const { version, types } = await readTypeRights('azurerm');
  const roles = new Roles(environment, variables);
  const actionsOf = (used: string[]): string[] => used.flatMap((type) => types.get(type) ?? []);
  for (const provider of needs.providers) {
    const scope = roles.scopeOf(provider);
    // Azure lists only what the caller may read, so a narrower role would hide what a destroy takes with it.
    roles.grant(scope, 'plan', ['*/read', ...actionsOf(provider.types)]);
    const group = provider.settings.get('resource_group');
    if (provider.user === 'deployment')
      roles.grant(group ? `${scope}/resourceGroups/${group}` : scope, 'what-if', WHAT_IF);
  }
  for (const state of needs.states) roles.grantState(state);
  const { activityLog } = azureSettings.read(environment).azure;
  if (activityLog) roles.grantExportedLog(activityLog.url);

  const used = unique(needs.providers.flatMap((provider) => provider.types));
  const listingSecrets = used.filter((type) =>
    actionsOf([type]).some((action) => !action.startsWith(DATA) && LISTS_SECRETS.test(action)),
  );
  const readingData = used.filter((type) => actionsOf([type]).some((action) => action.startsWith(DATA)));
  const notes = [
    used.length && `The Azure rights are those that version ${version} of azurerm needs.`,
    listingSecrets.length &&
      `This identity is not only a reader. A refresh lists the keys or secrets of ${listingSecrets.join(', ')}, and a key can write and delete the data of its resource. Assign those actions on the root's resource groups alone if you can, and turn off keys where the service allows it.`,
    readingData.length &&
      `A refresh reads the contents of ${readingData.join(', ')}. A vault that uses access policies needs Get and List there instead.`,
    needs.states.some((state) => roles.usesKeys(state)) &&
      "A backend without use_azuread_auth lists its storage account's keys, which can write and delete every state in it. Set use_azuread_auth = true.",
    needs.states.some((state) => state.access === 'lock' && !roles.usesKeys(state)) &&
      "The state's lock is a lease, which takes the right to write the blobs in its container. Keep blob versioning on, or set lock: false.",
  ].filter((note) => typeof note === 'string');

  const holder = azureIdentity.read(environment.identity).azure?.clientId ?? "the plan's application";
  return {
    documents: [...roles.byScope.values()].map((role) => ({
      name: role.name,
      holder,
      scope: role.scope,
      document: documentOf(role),
    })),
    terraform: renderRoles([...roles.byScope.values()]),
    unknownTypes: used.filter((type) => !types.has(type)),
    gaps: unique(roles.gaps),
    notes,
  };
}

export const AZURE_POLICY: PolicyWriter = { users: ['azurerm', 'deployment'], write };
