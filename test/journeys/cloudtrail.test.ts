import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { join } from 'node:path';
import { CloudTrailClient } from '@aws-sdk/client-cloudtrail';
import { jest } from '@jest/globals';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { ACCOUNT, credentialsOf } from '../../sandbox/aws/identities.js';
import { createMachine } from '../../sandbox/machine.js';
import { attribute } from '../../src/domain/attribution/attribute.js';
import { FolderStore } from '../../src/infra/store/folder-store.js';
import { SharedTurns } from '../../src/infra/store/limits/turns.js';
import { CloudTrailLog } from '../../src/modules/clouds/aws/audit/cloudtrail-log.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { contextOf } from '../support/events.js';
import { entry, findingOf } from '../support/plans.js';

const { folder } = createMachine();
let cloud;
beforeAll(async () => {
  cloud = await AwsCloud.start(folder);
  cloud.trail.delay = 0;
});
afterEach(() => {
  jest.restoreAllMocks();
  Object.assign(cloud.trail, { throttled: false, denied: false });
});
afterAll(async () => {
  await cloud.stop();
  rmSync(folder, { recursive: true });
});

const logs = (service, name, parameters, region, who = 'cleanup') =>
  cloud.trail.record({ service, name, parameters, region, userAgent: '', ...credentialsOf(who) });

/** Looks up who made an edit, or else who deleted the resource. */
async function lookUp(type, identity, edit, turns) {
  const live = { ...identity, ...edit };
  const finding = findingOf({
    resource_changes: [
      edit ? entry(`${type}.a`, ['update'], live, identity) : entry(`${type}.a`, ['create'], null, {}),
    ],
    resource_drift: [entry(`${type}.a`, [edit ? 'update' : 'delete'], identity, edit ? live : null)],
  });
  const window = { from: new Date(Date.now() - 3600_000).toISOString(), to: new Date().toISOString() };
  const log = new CloudTrailLog(
    new AwsClients({ regions: [] }, { ...cloud.variables('planner'), AWS_REGION: 'eu-north-1' }),
    turns,
  );
  return attribute(finding, { ...contextOf([]), reading: await log.read([finding], window) }, window);
}

test("a global service is looked up in us-east-1, whatever the environment's region", async () => {
  logs('iam', 'DeleteRole', { roleName: 'r' }, 'eu-north-1');
  expect((await lookUp('aws_iam_role', { name: 'r', arn: `arn:aws:iam::${ACCOUNT}:role/r` })).status).toBe('named');
});

test('it pages through other writes, within the rate limit', async () => {
  logs('logs', 'DeleteLogGroup', { logGroupName: 'app' }, 'eu-west-2');
  for (let index = 0; index < 260; index++) logs('logs', 'CreateLogStream', { logGroupName: 'other' }, 'eu-west-2');
  expect((await lookUp('aws_cloudwatch_log_group', { name: 'app', region: 'eu-west-2' })).status).toBe('named');
});

test('in a log too busy to read whole it asks by event, and otherwise says "not checked"', async () => {
  const retention = (who, retentionInDays) =>
    logs('logs', 'PutRetentionPolicy', { logGroupName: 'app', retentionInDays }, 'ca-central-1', who);
  logs('logs', 'DeleteLogGroup', { logGroupName: 'app' }, 'eu-west-3');
  logs('logs', 'DeleteLogGroup', { logGroupName: 'app-old' }, 'ap-south-1');
  logs('lambda', 'DeleteFunction20150331', { functionName: 'app' }, 'us-west-1');
  logs('ecs', 'DeleteService', { service: 'app' }, 'us-west-2');
  retention('cleanup', 7);
  logs('logs', 'DeleteRetentionPolicy', { logGroupName: 'app' }, 'ca-central-1');
  retention('oncall', 7);
  retention('cleanup', 7);
  // The log keeps whole seconds, and the heartbeats come in later ones.
  await sleep(1000);
  for (const region of ['eu-west-3', 'ap-south-1', 'us-west-1', 'us-west-2', 'ca-central-1']) {
    for (let index = 0; index < 2600; index++) logs('ssm', 'UpdateInstanceInformation', { instanceId: 'i-1' }, region);
  }
  const group = (region) => ({ name: 'app', region });
  const found = await Promise.all([
    lookUp('aws_cloudwatch_log_group', group('eu-west-3')),
    lookUp('aws_cloudwatch_log_group', group('ap-south-1')),
    lookUp('aws_lambda_function', { function_name: 'app', region: 'us-west-1' }),
    lookUp('aws_ecs_service', { name: 'app', arn: `arn:aws:ecs:us-west-2:${ACCOUNT}:service/main/app` }),
    lookUp('aws_cloudwatch_log_group', { ...group('ca-central-1'), retention_in_days: 30 }, { retention_in_days: 7 }),
  ]);
  expect(found).toMatchObject([
    { status: 'named' },
    { status: 'not-found', callers: [] },
    { status: 'named' },
    { status: 'not-checked', callers: [], note: expect.stringContaining('not all were read') },
    { status: 'named', callers: [{ name: 'oncall@example.com', confidence: 'high' }] },
  ]);
});

test("a resource in another account is not looked for in this account's log", async () => {
  const found = await lookUp('aws_iam_role', { name: 'r', arn: 'arn:aws:iam::999999999999:role/r' });
  expect(found).toMatchObject({ status: 'not-checked', note: expect.stringContaining('aws.roleArn') });
});

test('a log that is empty gives no name, and says so', async () => {
  expect(await lookUp('aws_cloudwatch_log_group', { name: 'app', region: 'sa-east-1' })).toMatchObject({
    callers: [],
    note: expect.stringContaining('the audit log is empty'),
  });
});

test('environments that share an account share its rate limit, on one worker or on two', async () => {
  logs('iam', 'DeleteRole', { roleName: 'shared' }, 'eu-north-1');
  const { send } = CloudTrailClient.prototype;
  const start = Date.now();
  const sentAfter = [];
  jest.spyOn(CloudTrailClient.prototype, 'send').mockImplementation(function (...args) {
    sentAfter.push(Date.now() - start);
    return send.apply(this, args);
  });
  const warn = jest.fn();
  const workers = [1, 2].map(() => new SharedTurns({ blobs: new FolderStore(join(folder, 'store')), warn }));
  const found = await Promise.all(
    Array.from({ length: 6 }, (_, index) => lookUp('aws_iam_role', { name: 'shared' }, undefined, workers[index % 2])),
  );
  expect(warn).not.toHaveBeenCalled();
  expect(found.map(({ status }) => status)).toEqual(Array(6).fill('named'));
  // Two lookups go out each second. A slow machine can only make them later.
  expect(sentAfter).toHaveLength(6);
  expect(sentAfter.filter((elapsed, index) => elapsed < Math.floor(index / 2) * 1000)).toEqual([]);
});

test('a log that keeps throttling gives no name, and says so', async () => {
  cloud.trail.throttled = true;
  expect(await lookUp('aws_iam_role', { name: 'r' })).toMatchObject({
    status: 'not-checked',
    callers: [],
    note: expect.stringContaining('throttling'),
  });
});

test('a log that is denied gives no name, and says why', async () => {
  cloud.trail.denied = true;
  expect(await lookUp('aws_iam_role', { name: 'r' })).toMatchObject({
    status: 'not-checked',
    callers: [],
    note: expect.stringContaining('denied'),
  });
});
