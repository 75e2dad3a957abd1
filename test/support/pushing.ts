import { randomUUID } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../src/config/store.js';
import { indexOf } from '../../src/domain/estate/resource-index.js';
import { nameAwsResources } from '../../src/modules/clouds/aws/inventory/names.js';
import { record } from './events.js';

export const ACCOUNT = '111111111111';
export const FEED = `aws.${ACCOUNT}.us-east-1`;

/** A CloudTrail record of this moment. */
export const happening = (who, call, request, rest = {}) =>
  record(0, who, call, request, { eventID: randomUUID(), eventTime: new Date().toISOString(), ...rest });

export const retention = (who, logGroupName, rest = {}) =>
  happening(who, 'logs:PutRetentionPolicy', { logGroupName, retentionInDays: 1 }, rest);

/** A message's body, as EventBridge sends it. */
export const envelope = (detail, rest = {}) =>
  JSON.stringify({
    'detail-type': 'AWS API Call via CloudTrail',
    source: 'aws.logs',
    account: detail.recipientAccountId,
    region: detail.awsRegion,
    detail,
    ...rest,
  });

/** Gives an environment a log group of its own name. */
export async function indexLogGroup(store, environment, account = ACCOUNT, region = 'us-east-1') {
  const arn = `arn:aws:logs:${region}:${account}:log-group:${environment}`;
  const values = { id: environment, name: environment, arn };
  const type = 'aws_cloudwatch_log_group';
  const state = [{ address: `${type}.a`, type, values, stored: values, arguments: [], importing: false }];
  const writer = { keyedHash: await store.keyedHash(), address: String, text: String };
  await store.estate.saveIndex(
    indexOf({ environment, fingerprint: '' }, nameAwsResources(state, account, [region]), writer),
  );
}

/** A worker's dependencies, with a real store. Temporal only records the checks that are requested. */
export function watchOffice(folder, config, parentEnv = {}) {
  const office = { requested: [], logged: [], polled: [], pausedSchedules: [] };
  const note = (message) => office.logged.push(message);
  const feeds = { feedsFor: (indexed) => indexed, read: async () => ({ writes: office.polled, complete: true }) };
  const describe = (id) => async () => ({ state: { paused: office.pausedSchedules.includes(id) } });
  const dependencies = {
    config: async () => config,
    store: openStore({ store: mkdtempSync(join(folder, 'store-')), encryptPlans: config.encryptPlans }, parentEnv),
    client: {
      schedule: { getHandle: (id) => ({ describe: describe(id) }) },
      workflow: {
        signalWithStart: async (_, { workflowId, taskQueue }) => office.requested.push(`${workflowId} on ${taskQueue}`),
      },
    },
    log: { info: note, warn: note },
    parentEnv,
    cloudsOf: () => [{ name: 'aws', feeds }],
  };
  return Object.assign(office, { dependencies, feeds, store: dependencies.store });
}
