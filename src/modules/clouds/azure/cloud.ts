import type { Variables } from '../../../infra/process/environment.js';
import type { Cloud } from '../../../ports/cloud.js';
import type { LogIndex } from '../../../ports/log-index.js';
import type { Turns } from '../../../ports/rate-limit.js';
import { ActivityLog } from './audit/activity-log.js';
import { describeExport, ExportedLog, type ExportSettings } from './audit/exported-log.js';
import { AzureFeeds } from './audit/feeds.js';
import { AzureClients } from './clients.js';
import { cloudNameOf } from './endpoints.js';
import { examineAzureIdentity } from './identity/identity.js';
import { AzureInventory } from './inventory/inventory.js';
import { nameAzureResources } from './inventory/names.js';
import { azureInventories } from './inventory/resource-graph.js';
import { listAzureMembers } from './members/lister.js';
import { AzurePriceList } from './prices/list.js';
import { keyOf } from './resource-id.js';
import { azurePrices, azureScope } from './settings.js';
import { readBlobLease, readStateBlob } from './storage/state-blob.js';

/** Without `blobs`, or without an index to read them into, the log is read through its API. */
export function azureCloud(env: Variables, turns?: Turns, blobs?: ExportSettings & { index?: LogIndex }): Cloud {
  const clients = new AzureClients(env);
  const direct = new ActivityLog(clients, turns);
  const log = blobs?.index ? new ExportedLog(clients, direct, blobs.index, blobs) : direct;
  return {
    name: 'azure',
    users: ['azurerm', 'azapi', 'azuread', 'deployment'],
    log,
    inventory: new AzureInventory(clients),
    listMembers: (state, signal) => listAzureMembers(clients, state, signal),
    feeds: new AzureFeeds(clients, log),
    priceList: (settings, cache) =>
      new AzurePriceList({ url: azurePrices.read(settings).azureUrl, cloud: cloudNameOf(env) ?? 'public' }, cache, env),
    examineIdentity: (settings, signal) => examineAzureIdentity(clients, settings, signal),
    nameResources: (state) => Promise.resolve(nameAzureResources(state)),
    readStateStart: (request, signal) => readStateBlob(env, request, signal),
    readStateLock: (request, signal) => readBlobLease(env, request, signal),
    inventoriesOf: (scope, indexed, signal) =>
      azureScope.read(scope).resourceGroups.length ? azureInventories(clients, indexed, signal) : Promise.resolve([]),
    keyOf,
    async describeLogAccess() {
      const ofApi = await direct.describeAccess();
      return blobs ? `${ofApi}, and ${await describeExport(clients, blobs.url)}` : ofApi;
    },
    ...(blobs ? { logFilesKey: 'azure.activityLog' } : { logApi: direct.api }),
  };
}
