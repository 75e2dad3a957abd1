import { pathsFor } from '../../src/domain/cases/paths.js';
import { kindOf } from '../../src/domain/triage/grouping.js';
import { withKnownCauses } from '../../src/domain/triage/known-causes.js';
import { recommend, withAdvice } from '../../src/domain/triage/recommend.js';
import { withCauseFromLog } from '../../src/domain/triage/stateless-causes.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { analyseWhatIf } from '../../src/modules/engines/bicep/rules/analyse.js';
import { readWhatIf } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { inspectFault } from '../support/faults.js';
import { edited, entry, findingOf, keyedHash, policy, reportOf, rule } from '../support/plans.js';

const GROUP = '/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg';

/** `who` is a kind of caller, or what the log's lookup came to. */
function calledBy(finding, who) {
  if (!who) return finding;
  const explains = finding.attributes.map(({ path }) => path);
  const callers = who === 'not-found' ? [] : [{ kind: who, name: 'n', explains }];
  return { ...finding, attribution: { status: callers.length ? 'named' : who, callers } };
}

function adviceOf(finding) {
  const advice = recommend(kindOf(finding), [finding], CLOUD_RULES);
  expect([null, ...pathsFor({ kind: kindOf(finding), overridable: true })]).toContain(advice.path);
  return advice;
}

const planned = (type, sides, who = undefined) => adviceOf(calledBy(findingOf(edited(`${type}.a`, sides)), who));

function whatIfFinding(type, path, before, after, who = undefined) {
  const delta = [{ path, propertyChangeType: after === null ? 'Delete' : 'Modify', before, after }];
  const change = { resourceId: `${GROUP}/providers/${type}/a`, changeType: 'Modify', before: {}, after: {}, delta };
  const whatIf = readWhatIf({ status: 'Succeeded', changes: [change] }, 'what-if');
  const [finding] = analyseWhatIf(whatIf, { keyedHash, now: '2030-01-01T00:00:00.000Z' }).report.findings;
  return withCauseFromLog(calledBy(finding, who));
}

describe('saved faults', () => {
  const advised = async (name) => withAdvice((await inspectFault(name)).findings, CLOUD_RULES);

  test.each([
    ['rds-auto-minor-upgrade', { cause: 'live-edit', recommended: { path: 'update-code' } }],
    [
      'azure-id-case-replace',
      { destructive: true, recommended: { path: 'update-code', why: expect.stringMatching(/letter case.*replaces/) } },
    ],
    ['azure-hidden-link-tags', { recommended: { path: 'noise' } }],
    [
      'data-source-moved',
      {
        cause: 'undetermined',
        recommended: { path: null, why: expect.stringContaining('data.aws_eks_addon_version.ebs') },
      },
    ],
  ])('%s', async (name, expected) => {
    expect(await advised(name)).toMatchObject([expected]);
  });

  test("inspect advises on a what-if, and never to keep a weaker setting, whoever's it is", async () => {
    const { findings } = await inspectFault('whatif-weakened');
    expect(findings.map(({ recommended }) => typeof recommended.why)).toEqual(['string', 'string']);
    for (const who of [undefined, 'person', 'service', 'pipeline', 'unrecognised']) {
      for (const finding of findings)
        expect(adviceOf(withCauseFromLog(calledBy(finding, who))).path).not.toBe('update-code');
    }
  });

  test.each([
    ['azure-hidden-link-tags', '33333333-aaaa'],
    ['helm-metadata-secret', 'CANARY'],
  ])('%s shows no secret', async (name, secret) => {
    const report = await inspectFault(name);
    expect(report.verdict).toBe('drift');
    expect(JSON.stringify(report)).not.toContain(secret);
  });
});

describe('a live edit in a plan', () => {
  test.each([
    ['aws_rds_cluster', 'engine_version', '8.0.mysql_aurora.3.04.0', '8.0.mysql_aurora.3.10.1', 'service'],
    ['aws_elasticache_replication_group', 'engine_version', '6.x', '7.1', undefined],
    ['aws_opensearch_domain', 'engine_version', 'Elasticsearch_7.10', 'OpenSearch_1.3', 'person'],
    ['aws_eks_cluster', 'version', '1.9', '1.10', 'not-found'],
    [
      'azurerm_kubernetes_cluster',
      'default_node_pool',
      [{ name: 'p', orchestrator_version: '1.29.2' }],
      [{ name: 'p', orchestrator_version: '1.29.7' }],
      'unrecognised',
    ],
    ['aws_db_instance', 'allocated_storage', 20, 25, 'unrecognised'],
    ['aws_autoscaling_group', 'desired_capacity', 4, 2, 'service'],
    ['aws_ecs_service', 'desired_count', 2, 5, 'person'],
    ['aws_instance', 'instance_type', 'm5.xlarge', 'm5.2xlarge', 'person'],
    ['azurerm_linux_virtual_machine', 'size', 'Standard_D2s_v5', 'Standard_D16s_v5', 'person'],
    ['aws_lambda_function', 'timeout', 3, 30, 'person'],
    ['aws_sqs_queue', 'visibility_timeout_seconds', 30, 120, undefined],
    ['aws_sqs_queue', 'message_retention_seconds', 600, 1200, 'person'],
    ['aws_cloudwatch_log_group', 'retention_in_days', 30, 0, 'person'],
    ['aws_security_group', 'tags', { a: 'b' }, { a: 'b', 'cost.centre': 'c' }, 'person'],
    ['aws_security_group', 'tags', {}, { 'kubernetes.io/cluster/a': 'owned' }, 'service'],
  ])('is kept: %s.%s from %j to %j, by %s', (type, name, code, live, who) => {
    expect(planned(type, { state: { [name]: code }, live: { [name]: live } }, who).path).toBe('update-code');
  });

  const anyone = policy({ Effect: 'Allow', Action: 's3:*', Principal: '*' });
  test.each([
    ['aws_instance', 'instance_type', 'm5.2xlarge', 'm5.large', 'person', 'revert-live'],
    ['aws_instance', 'instance_type', 'm5.large', 'm5.2xlarge', 'unrecognised', 'revert-live'],
    ['aws_ecs_service', 'desired_count', 2, 0, undefined, 'revert-live'],
    ['aws_cloudwatch_log_group', 'retention_in_days', 0, 30, 'person', 'revert-live'],
    ['aws_cloudwatch_log_group', 'retention_in_days', 90, 30, 'person', 'revert-live'],
    [
      'aws_lambda_function',
      'environment',
      [{ variables: { timeout: '1' } }],
      [{ variables: { timeout: '2' } }],
      'person',
      'revert-live',
    ],
    ['aws_ec2_client_vpn_endpoint', 'session_timeout', 8, 24, 'person', 'revert-live'],
    ['aws_lambda_function', 'runtime', 'a', 'b', 'service', null],
    ['azurerm_x', 'source_image_reference', [{ sku: '2019-Core' }], [{ sku: '2022-Core' }], 'person', 'revert-live'],
    ['aws_networkfirewall_rule_group', 'capacity', 1, 2, 'person', 'revert-live'],
    ['aws_lambda_function', 'runtime', 'a', 'b', 'not-found', null],
    ['aws_security_group', 'ingress', [], [rule(22, '10.0.0.0/8')], 'service', 'revert-live'],
    ['aws_db_instance', 'publicly_accessible', false, true, 'service', 'revert-live'],
    ['aws_db_instance', 'publicly_accessible', true, false, 'person', null],
    ['aws_s3_bucket_policy', 'policy', policy(), anyone, 'pipeline', 'revert-live'],
    ['aws_subnet', 'tags', {}, { 'kubernetes.io/cluster/a': 'shared' }, 'unrecognised', 'noise'],
    ['aws_autoscaling_group', 'tag', [], [{ key: 'AmazonECSManaged', value: '' }], undefined, 'noise'],
    ['aws_lambda_function', 'kms_key_arn', 'arn:aws:kms:::key/A', 'arn:aws:kms:::key/a', 'person', 'revert-live'],
  ])('is not kept: %s.%s from %j to %j, by %s, takes %s', (type, name, code, live, who, path) => {
    expect(planned(type, { state: { [name]: code }, live: { [name]: live } }, who).path).toBe(path);
  });

  test('a harmless change does not carry another with it', () => {
    const state = { engine_version: '15.4', tags: {}, publicly_accessible: false, port: 1 };
    const withUpgrade = (live) =>
      planned('aws_db_instance', { state, live: { ...state, engine_version: '15.8', ...live } });
    expect(withUpgrade({ tags: { a: 'b' } }).path).toBe('update-code');
    expect(withUpgrade({ port: 2 })).toEqual({ path: null, why: expect.stringContaining('port differs too') });
    expect(withUpgrade({ publicly_accessible: true })).toEqual({
      path: 'revert-live',
      why: expect.stringContaining('engine_version cannot go back'),
    });
  });

  test('an upgrade is not undone once the state has it, and a later version in the code is applied', () => {
    const versions = (state, live, code) =>
      planned('aws_db_instance', {
        state: { engine_version: state },
        live: { engine_version: live },
        code: { engine_version: code },
      }).path;
    expect(versions('15.8', '15.8', '15.4')).toBe('update-code');
    expect(versions('15.4', '15.8', '16.1')).toBe('apply-code');
    expect(versions('15.4', '15.4', '15.8')).toBe('apply-code');
  });

  test('a change in the code is neither undone for a tag nor held back by the platform', () => {
    const beside = (tags) =>
      planned('azurerm_linux_web_app', { state: { v: 1, tags: {} }, live: { v: 1, tags }, code: { v: 2, tags: {} } })
        .path;
    expect([beside({ mine: 'x' }), beside({ 'hidden-link:/a': 'x' })]).toEqual([null, 'apply-code']);
  });

  test('ids in a list may differ in case, and a replacement for that alone is never advised', () => {
    const id = `${GROUP}/providers/A.b/c/d`;
    const other = `${GROUP}/providers/A.b/c/e`;
    const ids = (live) => planned('azurerm_x', { state: { ids: [live] }, code: { ids: [id] } }).path;
    expect([ids(id.toLowerCase()), ids(other.toLowerCase())]).toEqual(['update-code', 'apply-code']);
    const change = { replace_paths: [['to']] };
    const replaced = entry(
      'azurerm_x.a',
      ['delete', 'create'],
      { to: id.toLowerCase(), v: 1 },
      { to: id, v: 2 },
      { change },
    );
    expect(adviceOf(findingOf({ resource_changes: [replaced] })).path).toBeNull();
  });
});

test.each([
  [
    'Microsoft.ContainerService/managedClusters',
    'properties.kubernetesVersion',
    '1.30.3',
    '1.29.2',
    undefined,
    'update-code',
  ],
  ['Microsoft.Compute/disks', 'properties.diskSizeGB', 256, 128, 'person', 'update-code'],
  ['Microsoft.Compute/virtualMachineScaleSets', 'sku.capacity', 2, 3, 'service', 'update-code'],
  ['Microsoft.Web/serverfarms', 'sku.name', 'P2v3', 'P1v3', 'person', 'update-code'],
  ['Microsoft.Web/serverfarms', 'sku.name', 'P2v3', 'P1v3', undefined, null],
  ['Microsoft.Storage/storageAccounts', 'properties.accessTier', 'Cool', 'Hot', 'person', 'update-code'],
  ['Microsoft.OperationalInsights/workspaces', 'properties.retentionInDays', 90, 30, 'person', 'update-code'],
  ['Microsoft.OperationalInsights/workspaces', 'properties.retentionInDays', 30, 90, 'person', 'revert-live'],
  ['Microsoft.Web/sites', 'tags.hidden-link: /app-insights-resource-id', 'x', null, 'unrecognised', 'noise'],
  ['Microsoft.Web/sites', 'properties.somethingNew', 'a', 'b', 'person', 'revert-live'],
  ['Microsoft.Web/sites', 'properties.somethingNew', 'a', 'b', 'service', null],
])('in a what-if, %s %s at %j against %j, by %s, takes %s', (type, path, live, code, who, expected) => {
  expect(adviceOf(whatIfFinding(type, path, live, code, who)).path).toBe(expected);
});

test('an unmanaged resource is imported unless it opens something', () => {
  const made = { ...findingOf(edited('x.a', { state: { v: 1 }, live: { v: 2 } })), cause: 'unmanaged', attributes: [] };
  const open = { ...made, exposure: { side: 'live', what: 'port 22 admits any address' } };
  expect([made, open].map((finding) => adviceOf(finding).path)).toEqual(['import', 'revert-live']);
});

test('a knock-on finding takes the path of its source', () => {
  const change = { after_unknown: { group: true } };
  const { findings } = reportOf({
    resource_drift: [entry('x.group', ['update'], { id: 'g', zone: 'a' }, { id: 'g', zone: 'b' })],
    resource_changes: [
      entry('x.group', ['delete', 'create'], { id: 'g', zone: 'b' }, { zone: 'a' }),
      entry('x.user', ['update'], { group: 'g' }, {}, { change }),
    ],
  });
  expect(withAdvice(findings, CLOUD_RULES)[1].recommended).toEqual({
    path: 'revert-live',
    why: 'it follows from x.group',
  });
});

describe('a data source', () => {
  const reads = (...references) => ({ references });
  function parts(
    expression,
    { data = [], results = undefined, code = 'ami-new' as unknown, live = 'ami-old' as unknown } = {},
  ) {
    const module = { resources: [{ address: 'x.a', mode: 'managed', expressions: { v: reads('var.v') } }] };
    const resources = results ? [{ address: 'data.aws_ami.a', mode: 'data', values: results }] : [];
    return {
      ...edited('module.m.x.a', { state: { v: live }, code: { v: code } }),
      prior_state: { values: { root_module: { resources } } },
      relevant_attributes: [{ resource: 'data.aws_ami.a' }],
      configuration: {
        root_module: { resources: data, module_calls: { m: { expressions: { v: expression }, module } } },
      },
    };
  }
  const ami = reads('data.aws_ami.a.id');
  const document = (expressions) => [{ address: 'data.aws_iam_policy_document.p', mode: 'data', expressions }];

  test.each([
    ['through a module variable', parts(ami), {}],
    ['whose result is the planned value', parts(ami, { results: { id: 'ami-new' } }), { codeUnchanged: true }],
    ['behind a local', parts(reads('local.ami'), { results: { id: 'ami-new' } }), { codeUnchanged: true }],
    ['whose list shrank', parts(ami, { results: { ids: ['a'] }, live: ['a', 'b'], code: ['a'] }), {}],
    [
      'behind a policy document',
      parts(reads('data.aws_iam_policy_document.p.json'), { data: document({ s: ami }) }),
      {},
    ],
  ])('%s is named', (_, plan, options) => {
    expect(findingOf(plan, options)).toMatchObject({ cause: 'undetermined', dataSources: ['data.aws_ami.a'] });
  });

  test.each([
    ['a check knows that the code changed', parts(ami), { codeUnchanged: false }],
    ['its result is not in the new value', parts(ami, { results: { id: 'ami-other' } }), {}],
    ['its result is in both values', parts(ami, { results: { id: 'ami-1' }, live: 'ami-1/a', code: 'ami-1/b' }), {}],
    ['it only renders the code', parts(reads('data.aws_iam_policy_document.p.json'), { data: document({}) }), {}],
    ['it only says where the plan runs', parts(reads('data.aws_caller_identity.me.id')), {}],
  ])('is not blamed where %s', (_, plan, options) => {
    expect(findingOf(plan, options).cause).toBe('unapplied-code');
  });

  test('stays named in its open case after an unrelated commit', () => {
    const open = [{ members: [{ finding: findingOf(parts(ami), { codeUnchanged: true }) }] }];
    const [later] = withKnownCauses([findingOf(parts(ami), { codeUnchanged: false })], open as never);
    expect(adviceOf(later)).toEqual({ path: null, why: expect.stringContaining('data.aws_ami.a') });
  });
});
