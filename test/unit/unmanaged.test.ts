// The real SDKs list the sandbox's inventories into a real store, and the console reads that store.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Hono } from 'hono';
import { callOf } from '../../sandbox/aws/calls.js';
import { ACCOUNT, credentialsOf } from '../../sandbox/aws/identities.js';
import { Inventories } from '../../sandbox/aws/inventories.js';
import { mayCall } from '../../sandbox/aws/roles.js';
import { answerSts } from '../../sandbox/aws/sts.js';
import { principalOf, SUBSCRIPTION_SCOPE } from '../../sandbox/azure/identities.js';
import { definitionId, ROLES } from '../../sandbox/azure/roles.js';
import { serve } from '../../sandbox/loopback.js';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { Concealer } from '../../src/console/access/conceal.js';
import { packAddress } from '../../src/console/forms.js';
import { unmanagedRoutes } from '../../src/console/routes/unmanaged.js';
import { Visit } from '../../src/console/visit.js';
import { initialState } from '../../src/domain/cases/state.js';
import { indexOf } from '../../src/domain/estate/resource-index.js';
import { shareOf } from '../../src/domain/estate/under-code.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { DAY, instant } from '../../src/domain/time.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { awsImportId } from '../../src/modules/clouds/aws/imports/ids.js';
import { awsInventories } from '../../src/modules/clouds/aws/inventory/account.js';
import { fromArn } from '../../src/modules/clouds/aws/inventory/listed-arns.js';
import { nameAwsResources } from '../../src/modules/clouds/aws/inventory/names.js';
import { nameAzureResources } from '../../src/modules/clouds/azure/inventory/names.js';
import { azureInventories } from '../../src/modules/clouds/azure/inventory/resource-graph.js';
import { pickImports } from '../../src/operator/picks.js';
import { readUnmanaged } from '../../src/operator/unmanaged.js';
import { listScopes } from '../../src/services/list-scopes.js';
import { connect } from '../support/azure-clients.js';
import { groupOf, inGroupOf } from '../support/azure-root.js';
import { scratchFolder } from '../support/cli.js';
import { CANARY } from '../support/roots.js';

const scratch = scratchFolder();
const REGION = 'us-east-1';
const arn = (service, resource, region = REGION) => `arn:aws:${service}:${region}:${ACCOUNT}:${resource}`;
const queue = (name) => arn('sqs', name);
const idsOf = (resources) => resources.map(({ id }) => id);
const stops = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

let fleets = 0;

/** `cloud.inventoriesOf` is all that a listing needs of a cloud. */
function fleetOf(scopes, inventoriesOf) {
  const folder = join(scratch.folder, `fleet-${++fleets}`);
  mkdirSync(folder);
  const configure = (all) => {
    const usual = { engine: 'terraform', schedule: '@every 1h', owner: 'team' };
    const environments = Object.entries(all).map(([name, scope]) => [name, { ...usual, repo: `./${name}`, scope }]);
    return parseConfig(
      JSON.stringify({ environments: Object.fromEntries(environments) }),
      join(folder, 'driftwarden.yaml'),
    );
  };
  const config = configure(scopes);
  const store = openStore(config);
  const names = Object.keys(scopes);
  const needs = { config: async () => config, store, cloudsOf: () => [{ inventoriesOf }], parentEnv: {} };
  const fleet = {
    config,
    store,
    configure,
    send: async () => ({ accepted: true, nextCheck: 2 }),
    /** As a check leaves it. Each resource is a type, its values and the arguments that its code sets. */
    async checked(environment, resources = [], { at = Date.now(), verdict = 'clean', ...index } = {}) {
      const tracked = resources.map(([type, values, given = []], n) => ({
        address: `${type}.r${n}`,
        type,
        values,
        stored: values,
        arguments: given,
        importing: false,
      }));
      const named = [...nameAwsResources(tracked, ACCOUNT, [REGION]), ...nameAzureResources(tracked)];
      const writer = {
        keyedHash: await store.keyedHash(),
        address: String,
        text: (id) => new Redactor([CANARY]).text(id),
      };
      await store.estate.saveIndex({ ...indexOf({ environment, fingerprint: '' }, named, writer), ...index });
      const time = instant(at);
      const lastCheck = {
        id: 'c',
        number: 1,
        verdict,
        startedAt: time,
        finishedAt: time,
        zeroOutOfReach: [],
        error: null,
      };
      mkdirSync(join(config.store, 'environments', environment), { recursive: true });
      const state = { ...initialState(environment), lastCheck, lastComparedAt: time };
      writeFileSync(join(config.store, 'environments', environment, 'checkpoint.json'), JSON.stringify(state));
    },
    list: () => listScopes(needs, names, { signal: new AbortController().signal, progress: () => undefined }),
    read: async (name = names[0], current = config) => (await readUnmanaged(store, current, [name])).environments[0],
    listed: () => fleet.list().then(() => fleet.read()),
    stored: () =>
      readdirSync(join(config.store, 'inventories')).map((name) =>
        readFileSync(join(config.store, 'inventories', name), 'utf8'),
      ),
  };
  return fleet;
}

/** The inventories alone, held to the shipped policies. What needs EC2's answers is tested with moto, in test/long. */
async function onAws(arns, scopes = { prod: { regions: REGION } }) {
  const inventories = new Inventories(undefined);
  inventories.entries = arns
    .map((entry) => (typeof entry === 'string' ? { arn: entry } : entry))
    .map((entry) => ({ region: entry.arn.includes(':iam:') ? 'global' : REGION, tags: {}, ...entry }));
  inventories.turnOnExplorer();
  const denied = new Set();
  const calls = [];
  const server = await serve(async (request, response) => {
    const call = callOf(request, Buffer.from(await text(request)));
    calls.push(call.name);
    const isAllowed = mayCall('planner', call) && !denied.has(call.service);
    const [status, body] = answerSts(call) ??
      (isAllowed ? inventories.answer(call) : undefined) ?? [403, { __type: 'AccessDeniedException' }];
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  stops.push(server.stop);
  const { accessKeyId, secretAccessKey } = credentialsOf('planner');
  const env = {
    AWS_ENDPOINT_URL: server.origin,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const clients = new AwsClients({ regions: [REGION] }, env, true);
  const settingsFor = clients.settingsFor.bind(clients);
  clients.settingsFor = (...args) => ({ ...settingsFor(...args), maxAttempts: 1 });
  const fleet = fleetOf(scopes, (scope, feeds) =>
    scope.regions.length ? awsInventories(clients, scope, feeds) : Promise.resolve([]),
  );
  for (const name of Object.keys(scopes)) await fleet.checked(name);
  return { ...fleet, inventories, denied, calls };
}

describe('on AWS', () => {
  test('what any state has is under code, however the two spell its ARN', async () => {
    const inState = [
      [queue('jobs'), 'aws_sqs_queue', { arn: queue('jobs') }],
      [`${arn('logs', 'log-group:app')}:*`, 'aws_cloudwatch_log_group', { arn: arn('logs', 'log-group:app') }],
      [arn('rds', 'subgrp:main'), 'aws_db_subnet_group', { arn: arn('rds', 'subgrp:Main') }],
      [arn('iam', 'role/ci/Deploy', ''), 'aws_iam_role', { arn: arn('iam', 'role/ci/deploy', '') }],
      [
        arn('ec2', 'image/ami-0123456789abcdef0'),
        'aws_ami',
        { arn: `arn:aws:ec2:${REGION}::image/ami-0123456789abcdef0` },
      ],
      [
        arn('ec2', 'transit-gateway-attachment/tgw-attach-01234567'),
        'aws_ec2_transit_gateway_vpc_attachment',
        { id: 'tgw-attach-01234567' },
      ],
      [
        arn('ec2', 'transit-gateway-route-table/tgw-rtb-01234567'),
        'aws_ec2_transit_gateway',
        { id: 'tgw-01234567', association_default_route_table_id: 'tgw-rtb-01234567' },
      ],
      [arn('bedrock', 'agent/A1'), 'aws_bedrockagent_agent', { id: 'A1', agent_arn: arn('bedrock', 'agent/A1') }],
      [
        arn('elasticache', 'cluster:cache-001'),
        'aws_elasticache_replication_group',
        { arn: arn('elasticache', 'replicationgroup:cache'), member_clusters: ['cache-001'] },
      ],
    ];
    const parts = [
      [arn('ecs', 'task-definition/web:3'), 'aws_ecs_task_definition', { arn: arn('ecs', 'task-definition/web:7') }],
      [arn('lambda', 'function:api:12'), 'aws_lambda_function', { arn: arn('lambda', 'function:api') }],
      [
        `arn:aws:apigateway:${REGION}::/restapis/a1/stages/live`,
        'aws_api_gateway_rest_api',
        { arn: `arn:aws:apigateway:${REGION}::/restapis/a1` },
      ],
    ];
    const notOwned = [
      [
        arn('ecs', 'task-definition/job:1'),
        'aws_ecs_service',
        { task_definition: arn('ecs', 'task-definition/job:1') },
      ],
      [queue('Jobs'), 'aws_sqs_queue_policy', { id: 'https://sqs/Jobs' }],
      [arn('sns', 'alerts'), 'aws_sns_topic_policy', { id: arn('sns', 'alerts'), arn: arn('sns', 'alerts') }],
      [
        arn('wafv2', 'regional/webacl/a/1'),
        'aws_wafv2_web_acl_logging_configuration',
        { id: arn('wafv2', 'regional/webacl/a/1'), resource_arn: arn('wafv2', 'regional/webacl/a/1') },
      ],
    ];
    const all = [...inState, ...parts, ...notOwned];
    const fleet = await onAws(
      all.map(([listed]) => listed),
      { prod: { regions: [REGION, 'global'] }, other: {} },
    );
    await fleet.checked(
      'other',
      all.map(([, type, values]) => [type, values]),
    );
    const view = await fleet.listed();
    expect(idsOf(view.unmanaged).sort()).toEqual(notOwned.map(([listed]) => listed).sort());
    expect(view).toMatchObject({ share: 69.2, problems: [], counts: { inState: 9, partsInState: 3, setApart: 0 } });
  });

  test.each([
    [arn('iam', 'role/aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS', ''), [], 'service-linked'],
    [arn('iam', 'role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0', ''), [], 'Identity Center'],
    [queue('made'), ['aws:cloudformation:stack-name'], 'CloudFormation'],
    [arn('ec2', 'instance/i-01234567'), ['aws:autoscaling:groupName'], 'Auto Scaling'],
    [arn('ec2', 'volume/vol-01234567'), ['ebs.csi.aws.com/cluster'], 'a controller'],
    [arn('logs', 'log-group:/aws/lambda/api'), [], 'first logs'],
    [arn('rds', 'pg:default.postgres16'), [], 'default'],
    [arn('rds', 'snapshot:rds:db-2030-01-01'), [], 'backup'],
    [arn('kms', 'key/1234'), [], 'may be one that AWS manages'],
    [arn('rds', 'pg:defaults-of-ours'), [], undefined],
    [arn('ec2', 'subnet/subnet-01234567'), ['karpenter.sh/discovery', 'kubernetes.io/role/elb'], undefined],
  ])('%s with the tags %j is set apart as: %s', (listed, tagKeys, why) => {
    expect(fromArn({ arn: listed, tagKeys }, REGION).apart?.why).toEqual(why && expect.stringContaining(why));
  });

  test.each([
    [arn('ec2', 'natgateway/nat-01234567'), 'aws_nat_gateway', 'nat-01234567'],
    ['arn:aws:s3:::reports', 'aws_s3_bucket', 'reports'],
    [`${arn('logs', 'log-group:/app/debug')}:*`, 'aws_cloudwatch_log_group', '/app/debug'],
    [arn('ecs', 'service/main/web'), 'aws_ecs_service', 'main/web'],
    [arn('iam', 'instance-profile/ci/runner', ''), 'aws_iam_instance_profile', 'runner'],
    [arn('elasticloadbalancing', 'loadbalancer/old'), 'aws_elb', 'old'],
  ])('%s is imported as %s', (listed, type, importId) => {
    const resource = fromArn({ arn: listed, tagKeys: [] }, REGION);
    expect([resource.type, awsImportId(resource.type, resource.id)]).toEqual([type, importId]);
  });

  test('every page is read once, for all the environments that share an identity', async () => {
    const arns = Array.from({ length: 2100 }, (_, n) => queue(`${n % 2 ? 'odd' : 'even'}-${n}`));
    const fleet = await onAws(arns, {
      prod: { regions: REGION, exclude: 'even-2' },
      odd: { regions: REGION, names: 'ODD-*' },
    });
    expect((await fleet.listed()).counts).toMatchObject({ unmanaged: 2099, excluded: 1 });
    expect((await fleet.read('odd')).counts).toMatchObject({ unmanaged: 1050, excluded: 1050 });
    expect(fleet.calls.filter((name) => name === 'ListResources')).toHaveLength(3);
    const tooMany = await pickImports(fleet, 'prod', { ids: arns.slice(10, 111) }, { actor: 'ada' });
    expect(tooMany).toEqual({ accepted: false, reason: 'one pick takes at most 100 resources' });
  });

  test.each([
    ['has no index in us-east-1', ({ inventories }) => inventories.indexes.clear()],
    ['is not ready', ({ inventories }) => inventories.indexes.set(REGION, { Type: 'LOCAL', State: 'CREATING' })],
    ['no default view', ({ inventories }) => inventories.views.set(REGION, { hasTags: true, filter: 'service:sqs' })],
    ['no default view', ({ inventories }) => inventories.views.set(REGION, { hasTags: false })],
    ['was denied; allow resource-explorer-2:', ({ denied }) => denied.add('resource-explorer-2')],
  ])('the tagging API is used, and says what it cannot see, because of: %s', async (why, arrange) => {
    const tagged = Array.from({ length: 101 }, (_, n) => ({ arn: queue(`tagged-${n}`), tags: { team: 'a' } }));
    const fleet = await onAws([...tagged, queue('never-tagged')]);
    arrange(fleet);
    const view = await fleet.listed();
    expect(view).toMatchObject({ counts: { unmanaged: 101 }, sources: [{ source: 'the tagging API' }] });
    expect(view.notes.join()).toMatch(new RegExp(`cannot see a resource that was never tagged.*${why}`));
  });

  test.each([
    ['allow tag:GetResources', ({ denied }) => denied.add('resource-explorer-2').add('tagging')],
    ['kept throttling', ({ inventories }) => (inventories.pagesLeft = 1)],
    [
      'EC2',
      ({ inventories }) => inventories.entries.push({ arn: arn('ec2', 'vpc/vpc-01234567'), region: REGION, tags: {} }),
    ],
    [
      'the worker reads account',
      (fleet) => fleet.checked('prod', [['aws_sqs_queue', { arn: `arn:aws:sqs:${REGION}:999999999999:a` }]]),
    ],
  ])('a listing that fails has no share: %s', async (why, arrange) => {
    const arns = Array.from({ length: 1000 }, (_, n) => queue(`q${n}`));
    const fleet = await onAws(arns);
    await fleet.checked('prod', [['aws_sqs_queue', { arn: arns[0] }]]);
    await arrange(fleet);
    const view = await fleet.listed();
    expect(view).toMatchObject({
      share: null,
      isListed: false,
      problems: [expect.stringMatching(`^Not checked: .*(?:${why})`)],
    });
    expect(idsOf(view.unmanaged)).not.toContain('vpc-01234567');
  });

  test('what the pipeline made after the last check is set apart', async () => {
    const fleet = await onAws([queue('a'), queue('new')]);
    await fleet.store.estate.updateFeed(`aws.${ACCOUNT}.${REGION}`, undefined, (feed) => {
      feed.unindexed[`sqs ${queue('new')}`] = { madeAt: instant(Date.now()), near: [] };
    });
    expect(await fleet.listed()).toMatchObject({ unmanaged: [{ name: 'a' }], setApart: [{ name: 'new', as: 'new' }] });
  });

  test("neither a tag's value nor a name that a state marks as secret is stored", async () => {
    const fleet = await onAws([
      { arn: queue('a'), tags: { Name: CANARY, [CANARY]: 'x' } },
      queue(CANARY),
      `${arn('lambda', `function:${CANARY}`)}:1`,
    ]);
    await fleet.checked('prod', [
      ['aws_sqs_queue', { arn: queue(CANARY) }],
      ['aws_lambda_function', { arn: arn('lambda', `function:${CANARY}`) }],
    ]);
    expect((await fleet.listed()).counts).toMatchObject({ inState: 1, partsInState: 1, unmanaged: 1 });
    expect(fleet.stored().join()).not.toContain(CANARY);
  });
});

describe('the answer says what it cannot know', () => {
  const elsewhere = [['aws_sqs_queue', { arn: `arn:aws:sqs:${REGION}:999999999999:a` }]];
  const here = [['aws_sqs_queue', { arn: queue('b') }]];
  const indexOfDb = ({ config }) =>
    join(
      config.store,
      'indexes',
      readdirSync(join(config.store, 'indexes')).find((name) => name.endsWith('.db')),
    );

  test.each([
    ['never been read', ({ config }) => rmSync(join(config.store, 'environments/db'), { recursive: true })],
    ['could not be read by its last check', (fleet) => fleet.checked('db', here, { verdict: 'unknown' })],
    ['more than a day before', (fleet) => fleet.checked('db', here, { at: Date.now() - 2 * DAY })],
    ['an earlier release', (fleet) => fleet.checked('db', here, { version: undefined })],
    ['could not expand', (fleet) => fleet.checked('db', here, { isPartial: true })],
    ['no list of its resources', (fleet) => writeFileSync(indexOfDb(fleet), '{"formatVersion":1,')],
    ['no list of its resources', (fleet) => rmSync(indexOfDb(fleet))],
  ])('of a state: %s', async (why, arrange) => {
    const fleet = await onAws([queue('a')], { prod: { regions: REGION }, db: {} });
    await fleet.list();
    await arrange(fleet);
    const view = (await readUnmanaged(openStore(fleet.config), fleet.config, ['prod'])).environments[0];
    expect(view.problems).toEqual([expect.stringMatching(`^Not checked: the state of db, which .*${why}`)]);
    expect(new Concealer(new Set(['db'])).conceal(view).problems.join()).toContain(
      'the state of a hidden environment, which',
    );
  });

  test('but not of a state in another account', async () => {
    const fleet = await onAws([queue('a')], { prod: { regions: REGION }, db: {} });
    await fleet.checked('db', elsewhere, { verdict: 'unknown' });
    expect((await fleet.listed()).problems).toEqual([]);
  });

  test('of a listing that is missing, damaged or of another scope', async () => {
    const fleet = await onAws([queue('a')]);
    const problemOf = async (config) => {
      const { share, problems } = await fleet.read('prod', config);
      expect(share).toBeNull();
      return problems.join();
    };
    expect(await problemOf(fleet.config)).toContain('not been listed yet');
    await fleet.list();
    expect(await problemOf(fleet.configure({ prod: { regions: [REGION, 'eu-west-1'] } }))).toContain(
      'scope has changed',
    );
    const folder = join(fleet.config.store, 'inventories');
    writeFileSync(join(folder, readdirSync(folder)[0]), '{"formatVersion":1,"resources":[]}');
    expect(await problemOf(fleet.config)).toContain('damaged');
    rmSync(folder, { recursive: true });
    expect(await problemOf(fleet.config)).toContain('expired');
  });

  test('a share is 100 only if nothing is unmanaged', () => {
    expect([shareOf({ inState: 99_999, unmanaged: 1 }), shareOf({ inState: 0, unmanaged: 0 })]).toEqual([99.9, null]);
  });
});

test('a pick is all or nothing, is for one environment, and can be withdrawn', async () => {
  const scope = { regions: REGION };
  const fleet = await onAws(
    [queue('a'), queue('b'), queue('own'), { arn: queue('made'), tags: { 'aws:cloudformation:stack-id': '' } }],
    { prod: scope, dev: scope },
  );
  await fleet.checked('dev', [['aws_sqs_queue', { arn: queue('own') }]]);
  await fleet.list();
  const pick = (name, names, withdraw = false) =>
    pickImports(fleet, name, { ids: names.map(queue), withdraw }, { actor: 'ada' });
  expect((await pick('prod', ['a', 'own'])).reason).toContain('is not among the unmanaged');
  expect((await pick('prod', ['a', 'made'])).reason).toContain('because CloudFormation made it');
  expect((await fleet.store.estate.pendingImports('prod')).size).toBe(0);

  expect(await pick('prod', ['A', 'a'])).toEqual({ accepted: true, ids: [queue('a')], nextCheck: 2, problems: [] });
  expect((await pick('dev', ['a'])).reason).toContain('picked already');
  const seenFromDev = await fleet.read('dev');
  expect(seenFromDev.unmanaged.map(({ taken }) => taken)).toEqual([
    { environment: 'prod', pickedBy: 'ada' },
    undefined,
  ]);
  expect(JSON.stringify(new Concealer(new Set(['prod'])).conceal(seenFromDev))).not.toMatch(/prod|ada/);

  expect((await pick('dev', ['a'], true)).accepted).toBe(false);
  expect((await pick('prod', ['a'], true)).accepted).toBe(true);
  expect((await pick('dev', ['a'])).accepted).toBe(true);
});

test('the console shows names as text, hides other environments, and lets only an approver pick or list', async () => {
  const marked = arn('cloudwatch', 'alarm:<img src=x>"');
  const fleet = await onAws([queue('a'), marked], { prod: { regions: REGION }, vault: { regions: REGION } });
  await fleet.checked('vault', [], { verdict: 'unknown' });
  await fleet.list();
  await pickImports(fleet, 'vault', { ids: [queue('a')] }, { actor: 'ada' });
  const { config } = fleet;
  config.environments.get('prod').access = { viewers: ['all'], approvers: ['ops'] };
  config.environments.get('vault').access = { viewers: [], approvers: ['security'] };
  const snapshot = { config, names: ['prod', 'vault'], operator: { ...fleet, running: async () => undefined } };
  const siteOf = (group) =>
    new Hono()
      .use((c, next) => {
        c.set('visit', new Visit({}, { name: 'pat', groups: [group], via: 'token', csrf: 'c' }, snapshot, new Map()));
        return next();
      })
      .route('/', unmanagedRoutes())
      .onError((error, c) => c.text(error.message, error.status ?? 404));
  const post = async (group, path, body) => {
    const headers = { 'content-type': 'application/json' };
    return (await siteOf(group).request(path, { method: 'POST', headers, body: JSON.stringify(body) })).status;
  };
  const read = async (group, path) => (await siteOf(group).request(path)).text();

  const page = await read('all', '/environments/prod/unmanaged');
  expect(page).toContain('&lt;img src=x&gt;&quot;');
  expect(page).toContain('the state of a hidden environment');
  expect(page).not.toMatch(/<img src=x|type="checkbox"|List now/);
  expect(await read('ops', '/environments/prod/unmanaged')).toContain('type="checkbox"');
  for (const shown of [page, await read('all', '/unmanaged'), await read('all', '/api/unmanaged')])
    expect(shown).not.toMatch(/vault|\bada\b/);
  expect(await post('all', '/api/environments/prod/picks', { ids: [marked] })).toBe(403);
  expect(await post('all', '/api/unmanaged/listing', { environments: ['prod'] })).toBe(403);
  expect(await post('ops', '/api/environments/vault/picks', { ids: [marked] })).toBe(404);
  const refusal = await siteOf('ops').request('/environments/prod/unmanaged', {
    method: 'POST',
    body: new URLSearchParams({ csrf: 'c', id: packAddress(queue('a')) }),
  });
  expect([refusal.status, await refusal.text()]).toEqual([409, expect.not.stringContaining('vault')]);
  expect(await post('ops', '/api/environments/prod/picks', { ids: [marked], actor: 'somebody else' })).toBe(200);
  expect((await fleet.read()).unmanaged[0].taken).toEqual({ environment: 'prod', pickedBy: 'pat' });
});

describe('on Azure', () => {
  async function onAzure(identity = 'planner') {
    const { cloud, clients } = await connect('public', identity);
    const fleet = fleetOf({ prod: { resourceGroups: ['rg-*'] }, bicep: { resourceGroups: ['RG-app'] } }, (_, feeds) =>
      azureInventories(clients, feeds),
    );
    for (const name of ['prod', 'bicep']) await fleet.checked(name);
    const put = (id, body = {}) => cloud.put('oncall', id, { location: 'here', ...body });
    await put(groupOf('app'));
    return { ...fleet, cloud, put };
  }
  const inApp = (path) => inGroupOf('app', path);

  test('states and templates own in any letter case, and what Azure made or has deleted is set apart', async () => {
    const fleet = await onAzure();
    const { put, cloud } = fleet;
    const machine = inApp('Compute/virtualMachines/web');
    const cluster = inApp('ContainerService/managedClusters/k8s');
    const server = inApp('Sql/servers/db');
    for (const id of [
      machine,
      `${machine}/extensions/agent`,
      cluster,
      server,
      `${server}/databases/master`,
      `${server}/databases/by-hand`,
    ])
      await put(id);
    await put(inApp('Compute/disks/os'), { managedBy: machine });
    await put(inApp('Storage/storageAccounts/loose'), { tags: { password: CANARY } });
    await put(groupOf('nodes'), { managedBy: cluster });
    await put(inGroupOf('nodes', 'Compute/virtualMachineScaleSets/pool'));
    await put(`${SUBSCRIPTION_SCOPE}/resourceGroups/elsewhere`);
    cloud.graph.lagging.push({
      id: inApp('Network/publicIPAddresses/gone'),
      name: 'gone',
      type: 'Microsoft.Network/publicIPAddresses',
    });
    await fleet.checked('prod', [
      ['azurerm_resource_group', { id: groupOf('APP') }],
      ['azurerm_linux_virtual_machine', { id: machine.toUpperCase() }],
      ['azurerm_mssql_server', { id: server }],
    ]);
    await fleet.checked('bicep', [['Microsoft.ContainerService/managedClusters', { id: cluster }]]);

    const view = await fleet.listed();
    expect(view.unmanaged.map(({ name }) => name)).toEqual(['by-hand', 'loose']);
    expect(view).toMatchObject({ share: 66.6, problems: [], counts: { inState: 4, partsInState: 3 } });
    expect(view.setApart.map(({ name, why }) => [name, why])).toEqual([
      ['pool', expect.stringContaining('AKS')],
      ['gone', expect.stringContaining('deleted')],
      ['rg-nodes', expect.stringContaining('AKS')],
    ]);
    expect(fleet.stored().join()).not.toContain(CANARY);
    expect(cloud.writesBy('planner')).toEqual([]);
  });

  test('a listing that is cut or denied has no share', async () => {
    const fleet = await onAzure();
    await fleet.put(groupOf('more'));
    await fleet.checked('prod', [['azurerm_resource_group', { id: groupOf('app') }]]);
    fleet.cloud.graph.mostRows = 1;
    expect(await fleet.listed()).toMatchObject({ share: null, problems: [expect.stringContaining('ended early')] });
    fleet.cloud.listingDenied = true;
    expect(await fleet.listed()).toMatchObject({ share: null, problems: [expect.stringContaining('was denied')] });
  });

  test('a reader of one group has a share only of a scope that names no other', async () => {
    const fleet = await onAzure('stranger');
    const { cloud } = fleet;
    const properties = { roleDefinitionId: definitionId(ROLES.Reader), principalId: principalOf('stranger').objectId };
    await cloud.put('pipeline', `${groupOf('app')}/providers/Microsoft.Authorization/roleAssignments/r`, {
      properties,
    });
    expect(await fleet.listed()).toMatchObject({
      share: null,
      counts: { unmanaged: 1 },
      problems: [expect.stringContaining('reader of all of rg-*')],
    });
    expect(await fleet.read('bicep')).toMatchObject({ share: 0, problems: [] });
  });
});
