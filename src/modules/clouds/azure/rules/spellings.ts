import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { NO_ORDER, ofText, protocolSpelling, SAME_POLICY, unordered } from '../../../../domain/plan/spelling-rules.js';
import { addressSpellings } from '../../common/rules/addresses.js';

const ROLE_ID = /^(?:\/.*)?\/providers\/Microsoft\.Authorization\/roleDefinitions\/([\da-f-]{36})$/i;

export const AZURE_SPELLINGS: ProviderRules = {
  spellings: [
    ...addressSpellings(/^azurerm_/),
    protocolSpelling(/^azurerm_network_security_/, /^(?:security_rule\.)?protocol$/),
    { reason: NO_ORDER, types: /^azurerm_network_security_group$/, place: /^security_rule$/, normalise: unordered },
    {
      reason: 'both ids name the same role definition',
      types: /^azurerm_/,
      place: /^(?:authorization\.)?role_definition_id$/,
      normalise: ofText((text) => ROLE_ID.exec(text)?.[1]?.toLowerCase() ?? text),
    },
    {
      reason: SAME_POLICY,
      types: /^azurerm_policy_definition$/,
      place: /^policy_rule\.if(?:\.(?:allOf|anyOf|not))*\.(?:allOf|anyOf|in|notIn)$/,
      normalise: unordered,
    },
    {
      reason: NO_ORDER,
      types: /^azurerm_(?:role_definition|key_vault(?:_access_policy)?)$/,
      place:
        /^(?:permissions\.(?:not_)?(?:data_)?actions|assignable_scopes|access_policy|(?:access_policy\.)?(?:key|secret|certificate|storage)_permissions)$/,
      normalise: unordered,
    },
  ],
  documents: [[/^azurerm_policy_definition$/, /^policy_rule$/]],
  caselessNames: [
    {
      types: /^(?:azurerm|azuread|azapi)_|^microsoft\./i,
      values: /^\/(?:subscriptions|providers)\/|^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i,
      paths: /(?:^|\.)(?:resource_group_name|node_resource_group|location)$/,
    },
  ],
  constantDataSources: [/^azurerm_(?:subscription|resource_group)$/],
};
