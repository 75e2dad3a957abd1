import { attribute, findAuditEvidence } from '../../src/domain/attribution/attribute.js';
import { kindOfActor } from '../../src/domain/attribution/audit-log.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { at, contextOf, record, role, user } from '../support/events.js';
import { edited, entry, findingOf, policy, rule } from '../support/plans.js';

const change = (type, identity, state, live, extra = {}) =>
  findingOf(edited(`${type}.a`, { state: { ...identity, ...state }, live: { ...identity, ...live } }, extra));

const deleted = (type, identity) =>
  findingOf({
    resource_changes: [entry(`${type}.a`, ['create'], null, {})],
    resource_drift: [entry(`${type}.a`, ['delete'], identity, null)],
  });

const names = (finding, records, window?) =>
  attribute(finding, contextOf(records), window).callers.map(({ name }) => name);

const PIPELINE = role('ci-apply', 'run-1');

describe('an opened port', () => {
  const opened = change('aws_security_group', { id: 'sg-1' }, { ingress: [] }, { ingress: [rule(22, '0.0.0.0/0')] });
  const request = (port, groupId = 'sg-1', source: object = { ipRanges: { items: [{ cidrIp: '0.0.0.0/0' }] } }) => ({
    groupId,
    ipPermissions: { items: [{ ipProtocol: 'tcp', fromPort: port, toPort: port, ...source }] },
  });
  const opens = (minute, who, parameters = request(22), rest = {}) =>
    record(minute, who, 'ec2:AuthorizeSecurityGroupIngress', parameters, rest);
  const closes = (minute, who) => record(minute, who, 'ec2:RevokeSecurityGroupIngress', request(22));

  test.each([
    ['the write with that rule, not a later one', [opens(1, 'right'), opens(2, 'later', request(80))], ['right']],
    ['not a failed call', [opens(1, 'right'), opens(2, 'denied', request(22), { errorCode: 'Denied' })], ['right']],
    [
      'not one whose error is in its response',
      [opens(2, 'failed', request(22), { responseElements: { _return: false } })],
      [],
    ],
    [
      'not a write to a group that refers to it',
      [opens(1, 'other', request(22, 'sg-2', { groups: { items: [{ groupId: 'sg-1' }] } }))],
      [],
    ],
    ['not the other direction', [record(1, 'egress', 'ec2:AuthorizeSecurityGroupEgress', request(22))], []],
    ['the latest opening, after a revert', [opens(1, 'first'), closes(2, 'x'), opens(3, 'second')], ['second']],
    ['nobody, while that opening is not in the log yet', [opens(1, 'first'), closes(2, 'x')], []],
    ['nobody, where the log has no identity', [opens(1, { type: 'Unknown' })], []],
  ])('is put down to %s', (_, records, expected) => {
    expect(names(opened, records)).toEqual(expected);
  });

  test('is put down to an edit of a rule at the console', () => {
    const SecurityGroupRule = {
      SecurityGroupRuleId: 'sgr-1',
      SecurityGroupRule: { IpProtocol: 'tcp', FromPort: 22, ToPort: 22, CidrIpv4: '0.0.0.0/0' },
    };
    const edit = record(1, 'editor', 'ec2:ModifySecurityGroupRules', {
      ModifySecurityGroupRulesRequest: { GroupId: 'sg-1', SecurityGroupRule },
    });
    expect(names(opened, [edit])).toEqual(['editor']);
    // After an Authorize, the same call only changed the description.
    expect(names(opened, [opens(0, 'right'), edit])).toEqual(['right']);
  });

  test('is not put down to a write from before the last plan that lacked it, or after this one', () => {
    expect(names(opened, [opens(1, 'old'), opens(30, 'new')], { from: at(10), to: at(20) })).toEqual([]);
  });

  test('two ports by two people give two names; one unexplained makes it partial', () => {
    const both = change(
      'aws_security_group',
      { id: 'sg-1' },
      { ingress: [] },
      { ingress: [rule(22, '0.0.0.0/0'), rule(23, '0.0.0.0/0')] },
    );
    expect(names(both, [opens(1, 'one'), opens(2, 'two', request(23))])).toEqual(['one', 'two']);
    expect(attribute(both, contextOf([opens(1, 'one')])).status).toBe('partial');
  });

  test('other writes are leads, not names', () => {
    expect(attribute(opened, contextOf([opens(1, 'other', request(80))]))).toMatchObject({
      status: 'not-found',
      callers: [],
      leads: [{ principal: user('other').arn }],
    });
  });

  test('its closing is told apart: by an apply, or by a person', () => {
    const witness = (who) =>
      findAuditEvidence(opened, contextOf([opens(1, 'first'), closes(15, who)]), { from: at(10), to: at(20) });
    expect(witness(PIPELINE)).toMatchObject({ byApply: true, caller: { kind: 'pipeline' } });
    expect(witness('first')).toMatchObject({ byApply: false, caller: { name: 'first' } });
  });
});

describe('a value that later calls send again', () => {
  const resized = change(
    'aws_db_instance',
    { identifier: 'db' },
    { instance_class: 'small' },
    { instance_class: 'large' },
  );
  const modify = (minute, who, parameters) =>
    record(minute, who, 'rds:ModifyDBInstance', { dBInstanceIdentifier: 'db', ...parameters });

  test('belongs to the first of the run', () => {
    const sizes = [
      ['old', 'large'],
      ['reverter', 'small'],
      ['right', 'large'],
      ['resender', 'large'],
    ];
    const records = sizes.map(([who, dBInstanceClass], minute) => modify(minute, who, { dBInstanceClass }));
    expect(names(resized, [...records, modify(9, 'unrelated', { multiAZ: true })])).toEqual(['right']);
  });

  test('in a policy, each line belongs to whoever added it', () => {
    const allowing = (...Action) => policy({ Effect: 'Allow', Action, Resource: '*' });
    const widened = change(
      'aws_iam_role_policy',
      { role: 'r', name: 'p' },
      { policy: allowing('a') },
      { policy: allowing('a', 'b', 'c') },
    );
    const put = (minute, who, policyDocument, policyName = 'p') =>
      record(minute, who, 'iam:PutRolePolicy', { roleName: 'r', policyName, policyDocument });
    const records = [
      put(1, 'added-b', allowing('b', 'a')),
      put(2, 'added-c', allowing('a', 'b', 'c')),
      put(3, 'other', allowing('a'), 'q'),
    ];
    expect(names(widened, records)).toEqual(['added-b', 'added-c']);
  });
});

describe('a value that the log withholds', () => {
  const marks = { change: { after_sensitive: { value: true } } };
  const rotated = change('aws_ssm_parameter', { name: '/pw' }, { value: 'first' }, { value: 'second' }, marks);
  const put = (minute, who, value = 'HIDDEN_DUE_TO_SECURITY_REASONS') =>
    record(minute, who, 'ssm:PutParameter', { name: '/pw', value });

  test('is not put down to its only known writer where a part of the log was not read', () => {
    const context = contextOf([put(1, 'rotation')]);
    const subjectOf = (finding) => ({ ...context.reading.subjectOf(finding), gap: 'not all were read' });
    expect(attribute(rotated, context).status).toBe('named');
    expect(attribute(rotated, { ...context, reading: { ...context.reading, subjectOf } })).toMatchObject({
      status: 'not-checked',
      callers: [],
    });
  });

  test('is named with medium confidence, and its evidence holds no value', () => {
    const { callers } = attribute(
      rotated,
      contextOf([
        put(1, PIPELINE),
        record(2, 'rotation', 'ssm:PutParameter', { name: '/pw', description: 'a-third-secret' }),
      ]),
    );
    expect(callers).toMatchObject([
      {
        name: 'rotation',
        confidence: 'medium',
        evidence: { requestParameters: { name: '/pw', description: '(sensitive)' } },
      },
    ]);
  });

  test("is not put down to the pipeline's own apply, or to one of two writers", () => {
    expect(names(rotated, [put(1, PIPELINE)])).toEqual([]);
    expect(names(rotated, [put(1, 'one'), put(2, 'two')])).toEqual([]);
  });
});

describe('a deletion', () => {
  const group = deleted('aws_cloudwatch_log_group', {
    name: 'app',
    arn: 'arn:aws:logs:eu-west-1:111111111111:log-group:app',
  });
  const removes = (who, rest, call = 'logs:DeleteLogGroup') =>
    record(1, who, call, { logGroupName: 'app' }, { awsRegion: 'eu-west-1', ...rest });

  test.each([
    ['in its own region', removes('right', {}), ['right']],
    ['not in another region', removes('x', { awsRegion: 'us-east-1' }), []],
    ['not in another account', removes('x', { recipientAccountId: '222222222222' }), []],
    ['not of something inside it', removes('x', {}, 'logs:DeleteLogStream'), []],
  ])('is found %s', (_, event, expected) => {
    expect(names(group, [event])).toEqual(expected);
  });
});

test.each([
  [
    'an EC2 tag',
    change('aws_vpc', { id: 'vpc-1' }, { tags: {} }, { tags: { 'cost.centre': '7' } }),
    'ec2:CreateTags',
    { resourcesSet: { items: [{ resourceId: 'vpc-1' }] }, tagSet: { items: [{ key: 'cost.centre', value: '7' }] } },
  ],
  [
    'a removed tag',
    change(
      'aws_lambda_function',
      { arn: 'arn:aws:lambda:us-east-1:111111111111:function:f' },
      { tags: { Team: 'a' } },
      { tags: {} },
    ),
    'lambda:UntagResource20170331v2',
    { resource: 'arn:aws:lambda:us-east-1:111111111111:function:f', tagKeys: ['Team'] },
  ],
  [
    'a queue setting, sent as a string',
    change(
      'aws_sqs_queue',
      { url: 'https://q' },
      { visibility_timeout_seconds: 30 },
      { visibility_timeout_seconds: 120 },
    ),
    'sqs:SetQueueAttributes',
    { queueUrl: 'https://q', attributes: { VisibilityTimeout: '120' } },
  ],
  [
    'a removed retention',
    change('aws_cloudwatch_log_group', { name: 'app' }, { retention_in_days: 30 }, { retention_in_days: 0 }),
    'logs:DeleteRetentionPolicy',
    { logGroupName: 'app' },
  ],
  [
    'a field of a nested block',
    change(
      'aws_s3_bucket_versioning',
      { bucket: 'b' },
      { versioning_configuration: [{ status: 'Enabled' }] },
      { versioning_configuration: [{ status: 'Suspended' }] },
    ),
    's3:PutBucketVersioning',
    { bucketName: 'b', VersioningConfiguration: { Status: 'Suspended' } },
  ],
  [
    'a member of a list',
    change(
      'aws_instance',
      { id: 'i-1' },
      { vpc_security_group_ids: ['sg-1'] },
      { vpc_security_group_ids: ['sg-1', 'sg-2'] },
    ),
    'ec2:ModifyInstanceAttribute',
    { instanceId: 'i-1', groupSet: { items: [{ groupId: 'sg-1' }, { groupId: 'sg-2' }] } },
  ],
  [
    'a detached policy',
    deleted('aws_iam_role_policy_attachment', { role: 'r', policy_arn: 'arn:p' }),
    'iam:DetachRolePolicy',
    { roleName: 'r', policyArn: 'arn:p' },
  ],
  [
    'one record of a batch',
    change('aws_route53_record', { zone_id: 'Z1', name: 'www.example.com', type: 'A' }, { ttl: 300 }, { ttl: 60 }),
    'route53:ChangeResourceRecordSets',
    {
      hostedZoneId: 'Z1',
      changeBatch: {
        changes: [
          ['www', 60],
          ['api', 5],
        ].map(([name, tTL]) => ({
          action: 'UPSERT',
          resourceRecordSet: { name: `${name}.example.com.`, type: 'A', tTL },
        })),
      },
    },
  ],
  [
    'a type that is not in the table, by convention',
    change(
      'aws_ecs_service',
      { name: 'web', arn: 'arn:aws:ecs:us-east-1:111111111111:service/c/web' },
      { desired_count: 2 },
      { desired_count: 9 },
    ),
    'ecs:UpdateService',
    { cluster: 'c', service: 'web', desiredCount: 9 },
  ],
])('%s is attributed', (_, finding, call, request) => {
  expect(attribute(finding, contextOf([record(1, 'right', call, request)]))).toMatchObject({
    status: 'named',
    callers: [{ name: 'right', confidence: 'high' }],
  });
});

describe('a write that only looks right names nobody', () => {
  const ruleOn = (fromPort) => ({
    groupId: 'sg-1',
    ipProtocol: 'tcp',
    fromPort,
    toPort: fromPort,
    cidrIpv4: '10.0.0.0/8',
  });
  const revoked = (port) => ({ responseElements: { revokedSecurityGroupRuleSet: { items: [ruleOn(port)] } } });
  const byId = { groupId: 'sg-1', securityGroupRuleIds: { items: [{ securityGroupRuleId: 'sgr-1' }] } };
  const lifecycle = (logs) => ({
    bucketName: 'b',
    Rule: [
      { ID: 'logs', Status: logs },
      { ID: 'tmp', Status: 'Disabled' },
    ],
  });
  const rules = (logs) => ({
    rule: [
      { id: 'logs', status: logs },
      { id: 'tmp', status: 'Disabled' },
    ],
  });
  const service = {
    name: 'api',
    cluster: 'arn:aws:ecs:us-east-1:111111111111:cluster/prod',
    arn: 'arn:aws:ecs:us-east-1:111111111111:service/prod/api',
  };
  const group = { name: 'app', arn: 'arn:aws:logs:us-east-1:111111111111:log-group:app' };
  const regionIsSecret = findingOf({
    resource_changes: [
      entry('aws_cloudwatch_log_group.a', ['create'], null, {}),
      entry('x.p', ['no-op'], { password: 'us-east-1' }, {}),
    ],
    resource_drift: [entry('aws_cloudwatch_log_group.a', ['delete'], group, null)],
  });
  const inline = (action) => ({ inline_policy: [{ name: 'p', policy: policy({ Action: action }) }] });
  const permission = (fromPort) => ({
    groupId: 'sg-1',
    ipPermissions: {
      items: [{ ipProtocol: 'tcp', fromPort, toPort: fromPort, ipRanges: { items: [{ cidrIp: '10.0.0.0/8' }] } }],
    },
  });

  test.each([
    [
      'the revoke of another rule, by id',
      change('aws_security_group', { id: 'sg-1' }, { ingress: [rule(80, '10.0.0.0/8')] }, { ingress: [] }),
      'ec2:RevokeSecurityGroupIngress',
      [byId, revoked(22)],
      [byId, revoked(80)],
    ],
    [
      'the revoke of a sibling rule resource',
      deleted('aws_security_group_rule', { type: 'ingress', security_group_id: 'sg-1', ...rule(80, '10.0.0.0/8') }),
      'ec2:RevokeSecurityGroupIngress',
      [permission(22)],
      [permission(80)],
    ],
    [
      'a sibling block with that value',
      change('aws_s3_bucket_lifecycle_configuration', { bucket: 'b' }, rules('Enabled'), rules('Disabled')),
      's3:PutBucketLifecycle',
      [lifecycle('Enabled')],
      [lifecycle('Disabled')],
    ],
    [
      'the same name under another parent',
      change('aws_ecs_service', service, { desired_count: 2 }, { desired_count: 9 }),
      'ecs:UpdateService',
      [{ cluster: 'staging', service: 'api', desiredCount: 9 }],
      [{ cluster: 'prod', service: 'api', desiredCount: 9 }],
    ],
    [
      'another region, where the own one is redacted',
      regionIsSecret,
      'logs:DeleteLogGroup',
      [{ logGroupName: 'app' }, { awsRegion: 'eu-west-1' }],
      [{ logGroupName: 'app' }],
    ],
    [
      'another inline policy',
      change('aws_iam_role', { name: 'r' }, inline('a'), inline('b')),
      'iam:PutRolePolicy',
      [{ roleName: 'r', policyName: 'q' }],
      [{ roleName: 'r', policyName: 'p' }],
    ],
  ])('%s', (_, finding, call, wrong, right) => {
    const decoy = record(1, 'wrong', call, wrong[0], wrong[1]);
    expect(names(finding, [decoy])).toEqual([]);
    expect(names(finding, [decoy, record(2, 'right', call, right[0], right[1])])).toEqual(['right']);
  });

  test('a policy version that somebody else made the default again', () => {
    const widened = change(
      'aws_iam_policy',
      { arn: 'arn:p' },
      { policy: policy({ Action: 'a' }) },
      { policy: policy({ Action: '*' }) },
    );
    const created = record(1, 'author', 'iam:CreatePolicyVersion', {
      policyArn: 'arn:p',
      policyDocument: policy({ Action: '*' }),
    });
    expect(names(widened, [created])).toEqual(['author']);
    expect(
      names(widened, [created, record(2, 'other', 'iam:SetDefaultPolicyVersion', { policyArn: 'arn:p' })]),
    ).toEqual([]);
  });
});

test('a type that cannot be looked up is "not checked", not "not found"', () => {
  expect(attribute(deleted('aws_odd_thing', { id: 'x' }), contextOf([])).status).toBe('not-checked');
});

test.each([
  [role('AWSReservedSSO_Admin_01ab', 'pat@example.com'), 'pat@example.com', 'person'],
  [role('ci-apply', 'run-7'), 'ci-apply/run-7', 'pipeline'],
  [role('anything', 'ci-apply'), 'anything/ci-apply', 'unrecognised'],
  [role('Backup-Nightly', 'x'), 'Backup-Nightly/x', 'service'],
  [role('AWSServiceRoleForAutoScaling', 'AutoScaling'), 'AWSServiceRoleForAutoScaling/AutoScaling', 'service'],
  [
    { ...role('admin', 'pat'), invokedBy: 'cloudformation.amazonaws.com' },
    'cloudformation.amazonaws.com as admin/pat',
    'service',
  ],
  [{ type: 'IdentityCenterUser', onBehalfOf: { userId: 'u-1' } }, 'u-1', 'person'],
  [user('script'), 'script', 'unrecognised'],
])('%j is %s, %s', (identity, name, kind) => {
  const { actor } = parseEvent(record(1, identity, 'ec2:CreateTags', {}));
  expect([actor.name, kindOfActor(actor, { pipeline: ['ci-apply'], service: ['backup-*'], person: [] })]).toEqual([
    name,
    kind,
  ]);
});
