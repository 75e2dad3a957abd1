import type { Cloud } from '../../../ports/cloud.js';
import type { LogIndex } from '../../../ports/log-index.js';
import type { Turns } from '../../../ports/rate-limit.js';
import { CloudTrailLog } from './audit/cloudtrail-log.js';
import { AwsFeeds } from './audit/feeds.js';
import { describeTrail, TrailLog } from './audit/trail-log.js';
import type { AwsClients } from './clients.js';
import { examineAwsIdentity } from './identity/identity.js';

import { isAwsResource, nameAwsResources } from './inventory/names.js';
import { listAwsMembers } from './members/list.js';
import { AwsPriceList } from './prices/list.js';
import { awsScope } from './settings.js';

export function awsCloud(clients: AwsClients, turns: Turns, logDelay: number, logs?: LogIndex): Cloud {
  const { trail } = clients;
  const lookups = new CloudTrailLog(clients, turns);
  const log = trail && logs ? new TrailLog(clients, lookups, logs, { ...trail, delay: logDelay }) : lookups;
  return {
    name: 'aws',
    users: ['aws', 'awscc', 's3'],
    log,
    inventory: {
      // The inventory's SDKs take seconds to load, and most workers never see a destroy.
      async list(...args) {
        const { AwsInventory } = await import('./inventory/inventory.js');
        return new AwsInventory(clients).list(...args);
      },
    },
    listMembers: (state, signal) => listAwsMembers(clients, state, signal),
    feeds: new AwsFeeds(clients, log),
    priceList: (_settings, cache) => new AwsPriceList(clients, cache),
    examineIdentity: (settings, signal) => examineAwsIdentity(clients, settings, signal),
    async nameResources(state, signal) {
      if (!state.some(isAwsResource)) return [];
      const caller = await clients.caller(signal).catch(() => undefined);
      return nameAwsResources(state, caller?.account, clients.regions);
    },
    readStateStart: async (...args) => (await import('./storage/state-object.js')).readStateObject(clients, ...args),
    readStateLock: async (...args) => (await import('./storage/state-object.js')).readLockRecord(clients, ...args),
    async inventoriesOf(scope, indexed, signal) {
      if (awsScope.read(scope).regions.length === 0) return [];
      return (await import('./inventory/account.js')).awsInventories(clients, scope, indexed, signal);
    },
    keyOf: (id) => id,
    async describeLogAccess() {
      const answers = await lookups.describeAccess();
      return trail ? `${answers}, and ${await describeTrail(clients, trail)}` : answers;
    },
    ...(trail ? { logFilesKey: 'aws.trail' } : { logApi: lookups.api }),
  };
}
