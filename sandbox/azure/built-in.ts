import { field, type JsonObject } from '../../src/domain/json.js';
import { nameOf, parentOf, typeOf } from './ids.js';
import { objectOr, type Resource, type Store } from './store.js';

const SOA_RECORD = {
  email: 'azureprivatedns-host.microsoft.com',
  host: 'azureprivatedns.net',
  serialNumber: 1,
  refreshTime: 3600,
  retryTime: 300,
  expireTime: 2_419_200,
  minimumTtl: 10,
};

/** The children that come with a resource, by their type. Each gives its properties. */
const BUILT_IN = new Map<string, (parent: Resource, name: string) => JsonObject | undefined>([
  ['microsoft.sql/servers/connectionpolicies', () => ({ connectionType: 'Default' })],
  ['microsoft.sql/servers/sqlvulnerabilityassessments', () => ({ state: 'Disabled' })],
  ['microsoft.network/privatednszones/soa', () => ({ ttl: 3600, soaRecord: SOA_RECORD })],
  [
    'microsoft.storage/storageaccounts/fileservices',
    () => ({ cors: { corsRules: [] }, shareDeleteRetentionPolicy: { enabled: true, days: 7 } }),
  ],
  [
    'microsoft.containerservice/managedclusters/agentpools',
    ({ properties }, name) =>
      [field(properties, 'agentPoolProfiles') ?? []]
        .flat()
        .map(objectOr)
        .find((pool) => pool.name === name),
  ],
]);

/** A child that Azure makes itself, as long as nobody has written it. */
export function builtInChild(store: Store, id: string): JsonObject | undefined {
  const parent = store.get(parentOf(id));
  const properties = parent && BUILT_IN.get(typeOf(id).toLowerCase())?.(parent, nameOf(id));
  return properties && { id, name: nameOf(id), type: typeOf(id), properties };
}
