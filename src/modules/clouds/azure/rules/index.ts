import { mergeRules } from '../../../../domain/cloud-rules.js';
import { AZURE_PERMISSIONS } from '../commands/permissions.js';
import { BLOB_BACKEND } from '../commands/state-backend.js';
import { azureUndoCommand } from '../commands/undo.js';
import { AZURE_CODE } from '../imports/rules.js';
import { AZURE_MEMBERS } from '../members/rules.js';
import { AZURE_CHANGES } from './changes.js';
import { AZURE_RISK } from './risk.js';
import { AZURE_SPELLINGS } from './spellings.js';

export const AZURE_RULES = mergeRules([
  AZURE_RISK,
  AZURE_SPELLINGS,
  AZURE_CHANGES,
  AZURE_CODE,
  {
    generatedIdAttributes: ['virtual_machine_id', 'resource_guid', 'guid'],
    caselessIds: [/^\/subscriptions\//i],
    billedTypes: [/^(?:azurerm|azapi)_|^microsoft\./i],
    unpricedTypes: [/^azapi_/],
    sizeAttributes: [/^account_replication_type$/i],
    members: [AZURE_MEMBERS],
    permissions: [AZURE_PERMISSIONS],
    undoCommands: [azureUndoCommand],
    stateBackends: [BLOB_BACKEND],
  },
]);
