import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import { keysOf } from '../../../../domain/json.js';
import { IS_DATA, TAKES_AN_ID, type ImportRules, type StartupWrite } from '../../../../domain/provider-code.js';
import { groupNameOf, isGroup, isResourceId, isUnder, keyOf, nameOf, subscriptionOf, typeOf } from '../resource-id.js';
import { armImportId, azurermTypesOf } from './ids.js';

const PARENT_NAME = /^(?:resource_group|virtual_network|\w*zone|\w*server)_name$/;

const IMPORTS: ImportRules = {
  provider: 'azurerm',
  placeArgument: 'subscription_id',
  takesBlocks: true,
  separateParts: {
    azurerm_kubernetes_cluster: 'other node pools',
    azurerm_storage_account: 'containers and shares',
  },
  inlineChildren: [
    { parent: 'azurerm_network_security_group', blocks: ['security_rule'], child: /^azurerm_network_security_rule$/ },
    { parent: 'azurerm_route_table', blocks: ['route'], child: /^azurerm_route$/ },
    { parent: 'azurerm_virtual_network', blocks: ['subnet'], child: /^azurerm_subnet$/ },
  ],

  identify({ type, id }, stateIds) {
    if (/^microsoft\.keyvault\/vaults\/(?:secrets|keys)$/i.test(type)) return IS_DATA;
    if (!isResourceId(id)) return undefined;
    const types = azurermTypesOf(id);
    if (types.length) return { types, id: armImportId(id, stateIds.filter(isResourceId)) };
    return /^microsoft\.web\/sites/i.test(typeOf(id))
      ? 'azurerm has a type for each kind of app, and imports one as another: choose among its Linux and Windows web and function apps'
      : `driftwarden does not know which azurerm type manages a ${typeOf(id)}`;
  },
  place({ target, type, providers }) {
    if (!type.startsWith('azurerm_') || !isResourceId(target.id)) return undefined;
    const subscription = subscriptionOf(target.id);
    const provider =
      providers.find(({ place }) => place?.toLowerCase() === subscription) ?? providers.find(({ place }) => !place);
    return provider ? [{ provider }] : `the root has no azurerm provider for its subscription, ${subscription}`;
  },
  isSame: (wanted, found) =>
    isResourceId(found.importId) ? keyOf(found.importId) === keyOf(wanted.importId) : undefined,
  wouldCreate(id, planned) {
    if (!isResourceId(id)) return undefined;
    const segments = keyOf(id).split('/');
    const parents = keysOf(planned).filter((key) => PARENT_NAME.test(key));
    return (
      textOf(planned, 'name').toLowerCase() === segments.at(-1) &&
      parents.every((key) => segments.includes(textOf(planned, key).toLowerCase()))
    );
  },
  isInside: (id, parentId) => (isResourceId(parentId) ? isUnder(id, parentId) : undefined),
  groupName: (id) => groupNameOf(id) || undefined,
  attributeGiving(text, argument, { type, id }, importId) {
    // An association has the id of the resource that it configures, so the type has to match the id too.
    const ownsId = (): boolean => isResourceId(id) && azurermTypesOf(id).includes(type);
    if (TAKES_AN_ID.test(argument)) return text === id && ownsId() ? 'id' : undefined;
    const namesParent = argument.endsWith('_name') && isUnder(importId, id) && nameOf(id) === text;
    return namesParent && isGroup(id) === (argument === 'resource_group_name') && ownsId() ? 'name' : undefined;
  },
};

const isBeforeVersion4 = (version: string): boolean => Number.parseInt(version) < 4;

/** azurerm registers resource providers as it starts. */
const PROVIDER_REGISTRATION: StartupWrite = {
  provider: 'azurerm',
  what: 'register providers',
  fix: 'Set resource_provider_registrations = "none" in it, or leave that out.',
  variables: (version) => ({
    ARM_SKIP_PROVIDER_REGISTRATION: String(isBeforeVersion4(version)),
    ...(!isBeforeVersion4(version) && { ARM_RESOURCE_PROVIDER_REGISTRATIONS: 'none' }),
  }),
  override(written, version) {
    const skips = written('skip_provider_registration');
    if (isBeforeVersion4(version))
      return skips === undefined || skips === 'true' ? undefined : { skip_provider_registration: true };
    const registers =
      (written('resource_provider_registrations') ?? '"none"') !== '"none"' ||
      written('resource_providers_to_register') !== undefined;
    if (!registers && skips === undefined) return undefined;
    return {
      resource_provider_registrations: 'none',
      resource_providers_to_register: [],
      // Since 4.0, skipping is an error beside the other setting.
      ...(skips !== undefined && { skip_provider_registration: false }),
    };
  },
};

export const AZURE_CODE: ProviderRules = {
  imports: [IMPORTS],
  scriptArguments: [/^custom_data$/],
  unmanagedWhenAbsent: ['security_rule', 'route', 'subnet'],
  orderedBlocks: [/^ip_restriction$/],
  readOnlyArguments: [
    ['identity', ['principal_id', 'tenant_id']],
    ['subnet', ['id']],
  ],
  documentArguments: [/policy_rule$/],
  startupWrites: [PROVIDER_REGISTRATION],
};
