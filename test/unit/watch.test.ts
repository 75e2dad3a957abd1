import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Fleet, indexOf } from '../../src/domain/estate/resource-index.js';
import { later, MINUTE, SECOND } from '../../src/domain/time.js';
import { applyProbe, tidyCreations, wantsProbe } from '../../src/domain/watch/creations.js';
import { newFeed } from '../../src/domain/watch/feed.js';
import {
  beginAsking,
  endAsking,
  nextPushedCheckAt,
  noteAsked,
  queueCheck,
  takeDueChecks,
} from '../../src/domain/watch/pending-checks.js';
import { applyPushed, applyWrites, dismissUnconfirmed, nextPollWindow } from '../../src/domain/watch/writes.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { toWatchedWrite as awsWrite } from '../../src/modules/clouds/aws/audit/watched-write.js';
import { nameAwsResources } from '../../src/modules/clouds/aws/inventory/names.js';
import { parseRow } from '../../src/modules/clouds/azure/audit/activity-row.js';
import { toWatchedWrite as azureWrite } from '../../src/modules/clouds/azure/audit/feeds.js';
import { operationsIn } from '../../src/modules/clouds/azure/audit/operations.js';
import { nameAzureResources } from '../../src/modules/clouds/azure/inventory/names.js';
import { application, call, GROUP, inGroup, SUB } from '../support/activity.js';
import { at, record, role } from '../support/events.js';
import { keyedHash } from '../support/plans.js';

const ACCOUNT = '111111111111';
const VNET = inGroup('Network/virtualNetworks/main');
const NSG = inGroup('Network/networkSecurityGroups/web');
const logGroup = (name) => ({ id: name, name, arn: `arn:aws:logs:us-east-1:${ACCOUNT}:log-group:${name}` });

function index(environment, resources) {
  const state = Object.entries(resources).map(([address, { given = [], ...values }]: [string, never]) => ({
    address,
    type: address.split('.')[0],
    values,
    stored: values,
    arguments: given,
    importing: false,
  }));
  const named = [...nameAwsResources(state, ACCOUNT, ['us-east-1']), ...nameAzureResources(state)];
  return indexOf({ environment, fingerprint: '' }, named, { keyedHash, address: String, text: String });
}

const INDEXES = [
  index('network', {
    'aws_vpc.a': { id: 'vpc-0000000a' },
    'azurerm_resource_group.a': { id: GROUP },
    'azurerm_virtual_network.a': { id: VNET },
  }),
  index('app', {
    'aws_security_group.a': { id: 'sg-0000000a' },
    'aws_cloudwatch_log_group.a': logGroup('app'),
    'azurerm_key_vault_access_policy.a': { id: inGroup('KeyVault/vaults/kv/objectId/o') },
    'azurerm_subnet.a': { id: `${VNET}/subnets/app` },
    'azurerm_network_security_group.a': { id: NSG, security_rule: [{ name: 'https' }], given: ['security_rule'] },
  }),
];
const fleet = new Fleet(INDEXES, keyedHash);
const SCOPE = {
  regions: ['us-east-1'],
  resourceGroups: ['RG-*'],
  names: [],
  exclude: ['scratch-*'],
  minAge: 30 * MINUTE,
};
const principals = { pipeline: ['ci-apply', 'ci-app'], service: [], person: [] };
const WATCHERS = ['network', 'app'].map((name) => ({ name, principals, scope: SCOPE, logDelay: 20 * MINUTE }));

const aws = (...args: Parameters<typeof record>) => [awsWrite(parseEvent(record(...args)))];
const azure = (...args: Parameters<typeof call>) =>
  operationsIn(call(...args).map(parseRow))
    .filter(({ successfulWrite }) => successfulWrite)
    .map(azureWrite);

function polled(writes, feed = newFeed('aws.1.r'), minute = 10) {
  feed.environments = ['network', 'app'];
  applyWrites(feed, writes, WATCHERS, fleet, nextPollWindow(feed, WATCHERS, at(minute)));
  return feed;
}

test.each([
  ['a rule', aws(1, 'pat', 'ec2:AuthorizeSecurityGroupIngress', { groupId: 'sg-0000000a' }), ['app']],
  [
    'a tag',
    aws(1, 'pat', 'ec2:CreateTags', { resourcesSet: { items: [{ resourceId: 'vpc-0000000a' }] } }),
    ['network'],
  ],
  ['a name', aws(1, 'pat', 'logs:PutRetentionPolicy', { logGroupName: 'app' }), ['app']],
  ['the same name in another service', aws(1, 'pat', 'ecs:DeleteCluster', { cluster: 'app' }), []],
  ["a workload's own logging", aws(1, 'pat', 'logs:CreateLogStream', { logGroupName: 'app' }), []],
  ['a create inside a VPC', aws(1, 'pat', 'ec2:CreateSecurityGroup', { vpcId: 'vpc-0000000a' }), []],
  ['the pipeline', aws(1, role('ci-apply', 'run'), 'logs:DeleteLogGroup', { logGroupName: 'app' }), []],
  ['an id in another case', azure(1, 'pat', 'PUT', NSG.toUpperCase()), ['app']],
  ['a child', azure(1, 'pat', 'DELETE', `${NSG}/securityRules/https`), ['app']],
  ["a parent that holds another state's children", azure(1, 'pat', 'PUT', VNET), ['app', 'network']],
  [
    'an access policy, through its vault',
    azure(1, 'pat', 'PUT', inGroup('KeyVault/vaults/kv/accessPolicies/add')),
    ['app'],
  ],
  ['a write to the group', azure(1, 'pat', 'PUT', GROUP), ['network']],
  ['a delete of the group', azure(1, 'pat', 'DELETE', GROUP), ['app', 'network']],
  ['something else in the group', azure(1, 'pat', 'PATCH', inGroup('Web/sites/other')), []],
  ['a failed write', azure(1, 'pat', 'PUT', NSG, { then: ['Failed'] }), []],
  ['a read of keys', azure(1, 'pat', 'POST', NSG, { operation: 'Microsoft.X/y/listKeys/action' }), []],
  ["Azure's pipeline", azure(1, application('ci'), 'PUT', NSG), []],
])('%s starts a check of its owners alone', (_, writes, owners) => {
  expect(Object.keys(polled(writes).owed).sort()).toEqual(owners);
});

test.each(JSON.parse(readFileSync(packageFile('policies/azure/keys.json'), 'utf8')).Actions)(
  "a plan's own %s starts no check",
  (operation: string) => {
    expect(azure(1, 'pat', 'POST', NSG, { operation })).toEqual([]);
  },
);

test('a hand edit of what the pipeline has made since the last check is not lost', () => {
  const site = inGroup('Web/sites/new');
  const made = polled([
    ...aws(1, role('ci-apply', 'run'), 'logs:CreateLogGroup', { logGroupName: 'new' }),
    ...azure(1, application('ci'), 'PUT', site),
  ]);
  expect(made.owed).toEqual({});
  expect(Object.keys(polled(azure(2, 'pat', 'PATCH', site), made).owed)).toEqual(['network']);
  expect(Object.keys(polled(aws(3, 'pat', 'logs:PutRetentionPolicy', { logGroupName: 'new' }), made).owed)).toEqual([
    'network',
    'app',
  ]);
});

test('each write counts once, however late it comes and however often it is read', () => {
  const lateness = fc.array(fc.integer({ min: 0, max: 19 }), { minLength: 1, maxLength: 6 });
  const property = fc.property(lateness, fc.integer({ min: 1, max: 30 }), (delays, interval) => {
    const feed = polled([], undefined, 0);
    const counted = new Set();
    const writes = delays.map(
      (_, minute) => aws(minute + 1, 'pat', 'logs:PutRetentionPolicy', { logGroupName: 'app' })[0],
    );
    for (let now = interval; now < 90; now += interval) {
      const { from } = nextPollWindow(feed, WATCHERS, at(now));
      const visible = writes.filter(({ event }, i) => i + 1 + delays[i] <= now && event.time >= from);
      const hasNews = visible.some((write) => !counted.has(write));
      visible.forEach((write) => counted.add(write));
      expect('app' in polled(visible, feed, now).owed).toBe(hasNews);
      feed.owed = {};
    }
    expect(counted.size).toBe(writes.length);
    expect(feed.seen).toEqual({});
  });
  fc.assert(property, { seed: 7 });
});

describe('debounce', () => {
  const due = (feed, minute) => takeDueChecks(feed, 2 * MINUTE, at(minute)).map(([name]) => name);

  test('a burst gets one check, after its pause or after two more polls', () => {
    const feed = polled([]);
    const polls = [10, 12, 14, 16].map((minute) => {
      if (minute < 16) queueCheck(feed, 'app', '', at(minute), at(minute));
      return due(feed, minute);
    });
    expect(polls).toEqual([[], [], ['app'], []]);
    queueCheck(feed, 'app', '', at(17), at(18));
    expect(due(feed, 18)).toEqual(['app']);
  });

  test('a seventh check in an hour waits, and is not lost', () => {
    const feed = polled([]);
    for (let minute = 10; minute < 16; minute++) noteAsked(feed, 'app', at(minute));
    queueCheck(feed, 'app', '', at(16), at(20));
    expect([due(feed, 20), due(feed, 71)]).toEqual([[], ['app']]);
  });
});

describe('creates', () => {
  const bucket = (minute, who, name = 'uploads', verb = 'Create') =>
    aws(minute, who, `s3:${verb}Bucket`, { bucketName: name });
  const open = (writes) => polled(writes).creations.filter(({ ended }) => !ended);
  const account = inGroup('Storage/storageAccounts/uploads');

  test.each([
    [bucket(1, 'pat'), 'arn:aws:s3:::uploads'],
    [
      aws(1, 'pat', 'rds:CreateDBInstance', { dBInstanceIdentifier: 'MyDB' }),
      `arn:aws:rds:us-east-1:${ACCOUNT}:db:mydb`,
    ],
    [
      [
        ...aws(2, 'kim', 'lambda:DeleteFunction20150331', { functionName: 'f', qualifier: '3' }),
        ...aws(1, 'pat', 'lambda:CreateFunction20150331', { functionName: 'f' }),
      ],
      `arn:aws:lambda:us-east-1:${ACCOUNT}:function:f`,
    ],
    [aws(1, 'pat', 'logs:CreateLogGroup', { logGroupName: '/a/b' }), logGroup('/a/b').arn],
    [
      aws(1, 'pat', 'ec2:CreateSubnet', {}, { responseElements: { subnet: { subnetId: 'subnet-0000000b' } } }),
      'subnet-0000000b',
    ],
    [azure(1, 'pat', 'PUT', account, { then: ['Accepted', 'Succeeded'] }), account],
    [azure(1, 'pat', 'PUT', `${VNET}/subnets/new`, { subStatus: 'Created' }), `${VNET}/subnets/new`],
  ])('one in scope is followed, once, with its creator: %#', (writes, id) => {
    expect(open(writes)).toMatchObject([
      { id, environment: 'network', creator: { name: expect.stringMatching(/^pat/) } },
    ]);
  });

  test.each([
    ['the pipeline', bucket(1, role('ci-apply', 'run'))],
    ['a service', bucket(1, { ...role('x', 'y'), invokedBy: 'cloudformation.amazonaws.com' })],
    ["a function's own log group", aws(1, role('fn', 'fn'), 'logs:CreateLogGroup', { logGroupName: '/aws/lambda/fn' })],
    ["a worker's making sure of its queue", aws(1, role('app', 'i-1'), 'sqs:CreateQueue', { queueName: 'q' })],
    [
      "a controller's",
      aws(1, 'pat', 'logs:CreateLogGroup', { logGroupName: 'g', tags: [{ key: 'elbv2.k8s.aws/cluster', value: 'a' }] }),
    ],
    ['an excluded name', bucket(1, 'pat', 'scratch-1')],
    ['another region', aws(1, 'pat', 's3:CreateBucket', { bucketName: 'b' }, { awsRegion: 'eu-west-1' })],
    ['something that a state knows', aws(1, 'pat', 'logs:CreateLogGroup', { logGroupName: 'app' })],
    ['something deleted since', [...bucket(2, 'kim', 'uploads', 'Delete'), ...bucket(1, 'pat')]],
    ['another group', azure(1, 'pat', 'PUT', inGroup('Web/sites/a', `${SUB}/resourceGroups/other`))],
    ['a deployment', azure(1, 'pat', 'PUT', inGroup('Resources/deployments/a'))],
    ['an update of a subnet', azure(1, 'pat', 'PUT', `${VNET}/subnets/old`, { subStatus: 'OK' })],
    [
      'a rule that its group manages inline',
      azure(1, 'pat', 'PUT', `${NSG}/securityRules/https`, { subStatus: 'Created' }),
    ],
    ['something whose group was deleted', [...azure(2, 'kim', 'DELETE', GROUP), ...azure(1, 'pat', 'PUT', account)]],
  ])('%s does not cry wolf', (_, writes) => {
    expect(open(writes)).toEqual([]);
  });

  test('one that is delivered after its deletion is gone all the same', () => {
    const deletion = bucket(2, 'kim', 'uploads', 'Delete');
    const feed = polled([...deletion, ...bucket(1, 'pat')], polled(deletion));
    expect(feed.creations).toMatchObject([{ ended: { as: 'gone' } }]);
  });

  test('one that is made again is there, in whatever order that is delivered and however often it is read', () => {
    const first = bucket(1, 'pat');
    const deletion = bucket(3, 'pat', 'uploads', 'Delete');
    const second = bucket(5, 'kim');
    const all = [...second, ...deletion, ...first];
    const feed = polled(all, polled(all, polled([...second, ...first])));
    expect(feed.creations).toEqual([expect.not.objectContaining({ ended: expect.anything() })]);
    expect(feed.creations[0].creator.name).toBe('kim');
  });

  test('a check is owed once it has outlived minAge, and again when it is deleted or another state takes it', () => {
    const matured = () => {
      const feed = polled(bucket(1, 'pat'));
      const [creation] = feed.creations;
      expect([30, 31].map((minute) => wantsProbe(creation, SCOPE, at(minute)))).toEqual([false, true]);
      applyProbe(feed, creation, 'exists', at(31));
      expect(feed.owed.network.why).toContain('pat created');
      return { ...feed, owed: {} };
    };
    expect(polled(bucket(40, 'kim', 'uploads', 'Delete'), matured(), 45).owed.network.lastWriteAt).toBe(at(45));
    const feed = matured();
    tidyCreations(
      feed,
      new Fleet([index('data', { 'aws_s3_bucket.a': { id: 'uploads', arn: 'arn:aws:s3:::uploads' } })], keyedHash),
      at(50),
    );
    expect(feed).toMatchObject({ creations: [{ ended: { as: 'imported' } }], owed: { network: {} } });
  });

  test.each(['not-new', 'service-made', 'gone', 'unknown'] as const)(
    'a PUT of what turns out %s starts no check',
    (presence) => {
      const feed = polled(azure(1, 'pat', 'PUT', account));
      applyProbe(feed, feed.creations[0], presence, at(31));
      expect(feed.owed).toEqual({});
    },
  );
});

describe('two states', () => {
  const twice = (resources) => {
    const own = index('other', resources);
    return new Fleet([...INDEXES, own], keyedHash).claimedTwice(own).flatMap(({ alsoIn }) => alsoIn);
  };

  test('that hold one resource are both named', () => {
    expect(
      twice({ 'azurerm_virtual_network.b': { id: VNET.toUpperCase() }, 'aws_cloudwatch_log_group.b': logGroup('app') }),
    ).toEqual([
      { environment: 'app', address: 'aws_cloudwatch_log_group.a' },
      { environment: 'network', address: 'azurerm_virtual_network.a' },
    ]);
  });

  test('do not clash over an id that is unique only under its parent', () => {
    const permission = (name) => index(name, { 'aws_lambda_permission.a': { id: 'Allow', function_name: name } });
    expect(new Fleet([permission('dev')], keyedHash).claimedTwice(permission('prod'))).toEqual([]);
  });

  test('do not clash over an association, or over one name in two regions', () => {
    const subnet = `${VNET}/subnets/app`;
    const elsewhere = { ...logGroup('app'), arn: logGroup('app').arn.replace('us-east-1', 'eu-west-1') };
    expect(
      twice({
        'azurerm_subnet_route_table_association.a': { id: subnet, subnet_id: subnet },
        'aws_cloudwatch_log_group.a': elsewhere,
      }),
    ).toEqual([]);
  });
});

describe('pushed writes', () => {
  const pushed = (writes, feed = polled([], undefined, 0), now = at(5)) => {
    applyPushed(feed, writes, WATCHERS, fleet, now);
    return feed;
  };
  const edit = (minute) => aws(minute, 'pat', 'logs:PutRetentionPolicy', { logGroupName: 'app' });
  const create = (minute, who = 'pat') => aws(minute, who, 'logs:CreateLogGroup', { logGroupName: 'new' });
  const remove = (minute) => aws(minute, 'pat', 'logs:DeleteLogGroup', { logGroupName: 'new' });
  const live = ({ creations }) =>
    creations.filter(({ ended }) => !ended).map(({ creator }) => `${creator.name} ${creator.confidence}`);

  test('wait longer for a pause after each recent check, and never move the cursor', () => {
    const feed = pushed([]);
    const waits = [1, 2, 3, 4].map((minute) => {
      pushed(edit(minute), feed, at(minute));
      const due = nextPushedCheckAt(feed, 2 * MINUTE, at(minute));
      expect(beginAsking(feed, 2 * MINUTE, later(due, -1), due)).toEqual([]);
      expect(beginAsking(feed, 2 * MINUTE, due, due)).toHaveLength(1);
      endAsking(feed, 'app', due, 'asked');
      return (Date.parse(due) - Date.parse(at(minute))) / SECOND;
    });
    expect(waits).toEqual([2, 5, 30, 60]);
    expect(nextPushedCheckAt(pushed(edit(20), feed, at(20)), 2 * MINUTE, at(20))).toBe(later(at(20), 2 * SECOND));
    expect(feed.readUntil).toBe(at(0));
  });

  test('that never pause are checked after six seconds', () => {
    const feed = pushed([]);
    for (const second of [0, 1, 2, 3, 4, 5]) pushed(edit(second), feed, later(at(5), second * SECOND));
    expect(nextPushedCheckAt(feed, 2 * MINUTE, at(5))).toBe(later(at(5), 6 * SECOND));
  });

  test('are asked for again if the worker that took their check has died', () => {
    const feed = pushed(edit(1));
    const taken = (now) => beginAsking(feed, 2 * MINUTE, now, now).length;
    expect([at(6), later(at(6), SECOND), at(7)].map(taken)).toEqual([1, 0, 1]);
  });

  test('give a creation that the log confirms, corrects or takes back', () => {
    expect(live(pushed(create(1)))).toEqual(['pat medium']);
    expect(live(polled(create(1), pushed(create(1))))).toEqual(['pat high']);
    expect(live(polled(create(2, 'kim'), pushed(create(1))))).toEqual(['kim high']);
    const feed = pushed(create(1));
    const afterPoll = (minute) => {
      dismissUnconfirmed(feed, WATCHERS, nextPollWindow(feed, WATCHERS, at(minute)));
      return live(polled([], feed, minute));
    };
    expect([20, 22].map(afterPoll)).toEqual([['pat medium'], []]);
  });

  test('give no creation that is deleted, in either order, or that no poll will read', () => {
    expect(live(pushed(remove(2), pushed(create(1))))).toEqual([]);
    expect(live(pushed(create(1), pushed(remove(2))))).toEqual([]);
    expect(live(pushed(create(3), pushed(remove(2))))).toEqual(['pat medium']);
    expect(live(pushed(create(1), undefined, at(30)))).toEqual([]);
  });

  test('neither end nor rename a creation that the log has shown', () => {
    const feed = polled(create(2));
    feed.creations[0].probedAt = at(3);
    expect(live(pushed([...create(1, 'kim'), ...remove(4)], feed))).toEqual(['pat high']);
    expect(wantsProbe(feed.creations[0], SCOPE, at(40))).toBe(true);
    expect(live(polled(remove(4), feed))).toEqual([]);
  });
});
