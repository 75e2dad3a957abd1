import { zipSync } from 'fflate';
import { trackedIn } from '../../src/domain/estate/tracked.js';
import { outcomeOfMember } from '../../src/domain/members/memory.js';
import { fleetKeysOwnedBy } from '../../src/domain/members/owners.js';
import { MemberReview } from '../../src/domain/members/review.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { UNKNOWN } from '../../src/domain/plan/meaning.js';
import { risksOf } from '../../src/domain/risk/risk.js';
import { withAdvice } from '../../src/domain/triage/recommend.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { refreshedStateIn } from '../../src/modules/engines/terraform/run/saved-state.js';
import { withUndeclaredMembers } from '../../src/operator/inspect-members.js';
import { entry, keyedHash, planOf, policy, rule } from '../support/plans.js';

const GROUP = 'aws_security_group.db';
const group = (...ingress) => ({ id: 'sg-1', name: 'db', ingress, egress: [] });
const kept = (address, values, extra = {}) => entry(address, ['no-op'], values, values, extra);
const standalone = (values) => ({ id: 'sgrule-1', security_group_id: 'sg-1', type: 'ingress', ...values });
const ALL = policy({ Effect: 'Allow', Action: '*', Resource: '*' });

/** A plan that changes nothing, of a parent whose refresh found `live`. */
function refreshed(address, stored, live, others = [], expressions = {}) {
  return {
    resource_changes: [kept(address, live), ...others],
    resource_drift: [entry(address, ['update'], stored, live)],
    configuration: { root_module: { resources: [{ address, mode: 'managed', expressions }] } },
  };
}

function inspected(parts) {
  const plan = planOf(parts);
  return withUndeclaredMembers(plan, analyse(plan, { keyedHash }, CLOUD_RULES), keyedHash, async (report) => report);
}

const namesIn = async (parts) => (await inspected(parts)).findings.map(({ member }) => member?.name);

/** As a check sees it, which knows the code's blocks and the other states. */
function reviewed(parts, code = {}, rest = {}) {
  const plan = planOf(parts);
  const state = trackedIn(plan).map((resource) => ({ ...resource, ignored: [], ...code[resource.address] }));
  return new MemberReview({
    plan,
    analysis: analyse(plan, { keyedHash }, CLOUD_RULES),
    state,
    rules: CLOUD_RULES,
    keyedHash,
    ...rest,
  });
}

const labelsIn = (review) => review.candidates.map(({ member }) => member.label);

describe('a rule of a security group', () => {
  const vpcRule = (values) => kept('aws_vpc_security_group_ingress_rule.a', standalone(values));
  const oldRule = (values) => kept('aws_security_group_rule.a', standalone(values));

  test.each([
    ['a protocol number', rule(443, '10.0.0.0/8'), [oldRule({ ...rule(443, '10.0.0.0/8'), protocol: '6' })]],
    [
      'two resources that the cloud merged',
      rule(443, '10.0.0.0/8', '10.1.0.0/16'),
      [
        oldRule(rule(443, '10.0.0.0/8')),
        vpcRule({ ip_protocol: 'tcp', from_port: 443, to_port: 443, cidr_ipv4: '10.1.0.0/16' }),
      ],
    ],
    [
      'every protocol, with any ports',
      { ...rule(0, '10.0.0.0/8'), protocol: '-1' },
      [oldRule({ ...rule(-1, '10.0.0.0/8'), protocol: 'all' })],
    ],
    [
      'every protocol, with no ports',
      { ...rule(0, '10.0.0.0/8'), protocol: '-1' },
      [vpcRule({ ip_protocol: '-1', cidr_ipv4: '10.0.0.0/8' })],
    ],
    [
      'itself by its id',
      { ...rule(80), self: true },
      [vpcRule({ ip_protocol: 'tcp', from_port: 80, to_port: 80, referenced_security_group_id: 'sg-1' })],
    ],
    [
      'a group with its account',
      { ...rule(80), security_groups: ['123456789012/sg-2'] },
      [oldRule({ ...rule(80), source_security_group_id: 'sg-2' })],
    ],
    [
      'a longer IPv6 spelling',
      { ...rule(80), ipv6_cidr_blocks: ['2001:db8::/32'] },
      [oldRule({ ...rule(80), ipv6_cidr_blocks: ['2001:0DB8:0::/32'] })],
    ],
  ])('is declared by %s', async (_, live, owners) => {
    expect(await namesIn(refreshed(GROUP, group(), group(live)))).not.toEqual([]);
    expect(await inspected(refreshed(GROUP, group(), group(live), owners))).toMatchObject({
      verdict: 'clean',
      refreshOnly: [],
    });
  });

  test.each([
    ['another source merged into it', rule(443, '10.0.0.0/8', '0.0.0.0/0'), {}, 'ingress tcp 443 from 0.0.0.0/0'],
    ['a wider range', { ...rule(443, '10.0.0.0/8'), to_port: 444 }, {}, 'ingress tcp 443-444 from 10.0.0.0/8'],
    ['another protocol', { ...rule(443, '10.0.0.0/8'), protocol: 'udp' }, {}, 'ingress udp 443 from 10.0.0.0/8'],
    ['the other direction', rule(443, '10.0.0.0/8'), { type: 'egress' }, 'ingress tcp 443 from 10.0.0.0/8'],
    ['another group', rule(443, '10.0.0.0/8'), { security_group_id: 'sg-2' }, 'ingress tcp 443 from 10.0.0.0/8'],
  ])('is undeclared with %s', async (_, live, other, name) => {
    expect(
      await namesIn(refreshed(GROUP, group(), group(live), [oldRule({ ...rule(443, '10.0.0.0/8'), ...other })])),
    ).toEqual([name]);
  });

  test("a controller's is suppressed with its reason, unless it is open to anyone", async () => {
    const described = (range) =>
      group({ ...rule(8080, range), description: 'elbv2.k8s.aws/targetGroupBinding=shared' });
    expect(await inspected(refreshed(GROUP, group(), described('10.0.0.0/16')))).toMatchObject({
      verdict: 'clean',
      suppressed: [{ reason: expect.stringContaining('Load Balancer Controller') }],
    });
    expect((await inspected(refreshed(GROUP, group(), described('0.0.0.0/0')))).verdict).toBe('drift');
  });

  test('one that the state has taken in is a warning of inspect, and a candidate of a check', async () => {
    const parts = { resource_changes: [kept(GROUP, group(rule(22, '0.0.0.0/0')))] };
    expect(await inspected(parts)).toMatchObject({ verdict: 'clean', warnings: [expect.stringContaining('tcp 22')] });
    expect(labelsIn(reviewed(parts))).toEqual(['tcp 22 from 0.0.0.0/0']);
  });

  test('it keeps its mark when a new provider adds empty fields, and not when its value changes', () => {
    const markOf = (live) => {
      const review = reviewed(refreshed(GROUP, group(), group(live)));
      return review.writer.valueHash(review.candidates[0]);
    };
    const live = rule(22, '10.0.0.0/8');
    expect(markOf({ ...live, added: '', flag: false })).toBe(markOf(live));
    expect(markOf({ ...live, description: 'mine' })).not.toBe(markOf(live));
  });

  test('a revoke and an authorize are widened, and a narrower rule only takes its place', async () => {
    const revoked = standalone(rule(5432, '10.0.0.0/16'));
    const replacedBy = async (range) => {
      const parts = refreshed(GROUP, group(rule(5432, '10.0.0.0/16')), group(rule(5432, range)), [
        entry('aws_security_group_rule.db', ['create'], null, revoked),
      ]);
      parts.resource_drift.push(entry('aws_security_group_rule.db', ['delete'], revoked, null));
      return (await inspected(parts)).findings.find(({ member }) => member);
    };
    expect(await replacedBy('10.0.0.0/8')).toMatchObject({
      member: { replaces: ['aws_security_group_rule.db'], widens: true },
      note: expect.stringMatching(/^widened/),
    });
    expect((await replacedBy('10.0.1.0/24')).member.widens).toBeUndefined();
  });

  test('under an exclusive resource it is one finding, which says what is open', async () => {
    const ids = (...ingress_rule_ids) => ({ security_group_id: 'sg-1', ingress_rule_ids });
    const exclusive = 'aws_vpc_security_group_rules_exclusive.db';
    const parts = refreshed(GROUP, group(), group(rule(22, '0.0.0.0/0')), [
      entry(exclusive, ['update'], ids('sgr-1'), ids()),
    ]);
    parts.resource_drift.push(entry(exclusive, ['update'], ids(), ids('sgr-1')));
    expect((await inspected(parts)).findings).toMatchObject([{ address: exclusive, exposure: { side: 'live' } }]);
  });

  test('a secret in it reaches neither its name nor its value', async () => {
    const parts = refreshed(
      GROUP,
      group(),
      group({ ...rule(22, '203.0.113.7/32'), description: 'canary-description' }),
      [
        kept(
          'aws_ssm_parameter.office',
          { value: '203.0.113.7/32', other: 'canary-description' },
          { change: { before_sensitive: { value: true, other: true } } },
        ),
      ],
    );
    const report = await inspected(parts);
    expect(report.findings).toHaveLength(1);
    expect(report.findings[0].member.importable).toBeUndefined();
    expect(JSON.stringify(report)).not.toMatch(/203\.0\.113|canary/);
  });
});

describe('what the parent declares inline', () => {
  const parts = refreshed(GROUP, group(), group(rule(22, '0.0.0.0/0'), rule(443, '10.0.0.0/8')));
  const settled = (code, value) => {
    const review = reviewed(parts, { [GROUP]: { arguments: ['ingress'], ...code } });
    review.resolveUnsure(() => ({ value }));
    return labelsIn(review);
  };

  test('a written block needs no question, since the plan enforces it', () => {
    expect(reviewed(parts, { [GROUP]: { arguments: ['ingress'], certain: ['ingress'] } }).candidates).toEqual([]);
  });

  test('a dynamic block declares all or nothing', () => {
    expect(settled({}, [rule(22, '0.0.0.0/0'), rule(443, UNKNOWN)])).toEqual([]);
    expect(settled({}, UNKNOWN)).toHaveLength(2);
  });

  test('under ignore_changes, only what the code has is declared', () => {
    expect(settled({ certain: ['ingress'], ignored: ['all'] }, [rule(443, '10.0.0.0/8')])).toEqual([
      'tcp 22 from 0.0.0.0/0',
    ]);
  });

  test('inspect goes by a value that is written out, as after update-code', async () => {
    const withCode = (...rules) =>
      refreshed(GROUP, group(), group(rule(22, '0.0.0.0/0')), [], { ingress: { constant_value: rules } });
    expect(await namesIn(withCode(rule(22, '0.0.0.0/0')))).toEqual([]);
    expect(await namesIn(withCode(rule(443, '0.0.0.0/0')))).toEqual(['ingress tcp 22 from 0.0.0.0/0']);
  });
});

describe('a member that is declared both inline and apart', () => {
  const own = rule(443, '10.0.0.0/8');
  const apart = rule(5432, '10.1.0.0/16');
  const configuration = {
    root_module: {
      resources: [{ address: GROUP, mode: 'managed', expressions: { ingress: { constant_value: [own] } } }],
    },
  };
  const removing = (...live) => ({
    configuration,
    resource_changes: [
      entry(GROUP, ['update'], group(own, ...live), group(own)),
      kept('aws_security_group_rule.db', standalone(apart)),
    ],
    resource_drift: [entry(GROUP, ['update'], group(own), group(own, ...live))],
  });

  test('is a conflict while the parent would remove it, with both places in the advice', async () => {
    expect(withAdvice((await inspected(removing(apart))).findings, CLOUD_RULES)).toMatchObject([
      {
        cause: 'conflict',
        conflictsWith: ['aws_security_group_rule.db'],
        recommended: { why: expect.stringContaining(`${GROUP}, aws_security_group_rule.db`) },
      },
    ]);
  });

  test('is a conflict after the parent has removed it', async () => {
    const { findings } = await inspected({
      configuration,
      resource_changes: [
        kept(GROUP, group(own)),
        entry('aws_security_group_rule.db', ['create'], null, standalone(apart)),
      ],
      resource_drift: [entry('aws_security_group_rule.db', ['delete'], standalone(apart), null)],
    });
    expect(findings).toMatchObject([{ cause: 'conflict', conflictsWith: [GROUP] }]);
  });

  test('is no conflict where the plan only reformats a document', async () => {
    const url = 'https://sqs/1/q';
    const [spaced, compact] = [1, 0].map((indent) => JSON.stringify({ maxReceiveCount: 5 }, null, indent));
    const queue = (redrive_policy) => ({ id: url, url, redrive_policy });
    const { findings } = await inspected({
      resource_changes: [
        entry('aws_sqs_queue.q', ['update'], queue(spaced), queue(compact)),
        kept('aws_sqs_queue_redrive_policy.q', { id: url, queue_url: url, redrive_policy: compact }),
      ],
    });
    expect(findings).toMatchObject([{ address: 'aws_sqs_queue.q' }]);
    expect(findings[0].conflictsWith).toBeUndefined();
  });

  test('does not excuse a hand edit beside it', async () => {
    expect((await inspected(removing(apart, rule(22, '0.0.0.0/0')))).findings).toMatchObject([
      { cause: 'live-edit', conflictsWith: ['aws_security_group_rule.db'], exposure: { side: 'live' } },
    ]);
  });
});

describe('other members', () => {
  const anyone = policy({ Effect: 'Allow', Principal: '*', Action: 's3:GetObject', Resource: '*' });
  const bucket = { id: 'b', bucket: 'b' };
  const role = { id: 'app', name: 'app' };
  const queue = { id: 'https://sqs/1/q', url: 'https://sqs/1/q' };
  const toInternet = { cidr_block: '0.0.0.0/0', gateway_id: 'igw-1' };
  const admin = 'arn:aws:iam::aws:policy/AdministratorAccess';
  const publicGrant = { type: 'Group', uri: 'http://acs.amazonaws.com/groups/global/AllUsers', permissions: ['READ'] };

  test.each([
    [
      'aws_route_table',
      { id: 'rtb-1' },
      { route: [toInternet] },
      'exposure',
      'aws_route',
      { route_table_id: 'rtb-1', destination_cidr_block: '0.0.0.0/0' },
    ],
    [
      'aws_network_acl',
      { id: 'acl-1' },
      {
        ingress: [{ rule_no: 9, action: 'allow', protocol: '6', from_port: 22, to_port: 22, cidr_block: '0.0.0.0/0' }],
      },
      'exposure',
      'aws_network_acl_rule',
      { network_acl_id: 'acl-1', rule_number: 9, egress: false },
    ],
    [
      'aws_iam_role',
      role,
      { inline_policy: [{ name: 'all', policy: ALL }] },
      'identity',
      'aws_iam_role_policy',
      { role: 'App', name: 'all' },
    ],
    [
      'aws_iam_role',
      role,
      { inline_policy: [{ name: 'all', policy: ALL }] },
      'identity',
      'aws_iam_role_policies_exclusive',
      { role_name: 'app', policy_names: ['all'] },
    ],
    [
      'aws_iam_role',
      role,
      { managed_policy_arns: [admin] },
      'identity',
      'aws_iam_policy_attachment',
      { roles: ['app'], policy_arn: admin },
    ],
    ['aws_s3_bucket', bucket, { policy: anyone }, 'exposure', 'aws_s3_bucket_policy', { bucket: 'b' }],
    ['aws_s3_bucket', bucket, { grant: [publicGrant] }, 'exposure', 'aws_s3_bucket_acl', { bucket: 'b' }],
    [
      'aws_s3_bucket',
      bucket,
      { versioning: [{ enabled: true }] },
      undefined,
      'aws_s3_bucket_versioning',
      { bucket: 'b' },
    ],
    ['aws_sqs_queue', queue, { policy: anyone }, 'exposure', 'aws_sqs_queue_policy', { queue_url: queue.url }],
    [
      'aws_kms_key',
      { key_id: 'k', arn: 'arn:aws:kms:r:1:key/k' },
      { policy: anyone },
      'exposure',
      'aws_kms_key_policy',
      { key_id: 'arn:aws:kms:r:1:key/k' },
    ],
  ])('%s %j with %j is found unless a resource owns it', async (type, parent, added, risk, owner, values) => {
    const parts = (others) => refreshed(`${type}.a`, parent, { ...parent, ...added }, others);
    const { findings } = await inspected(parts([]));
    expect(findings.map((finding) => [finding.cause, risksOf(finding, CLOUD_RULES)[0]?.kind])).toEqual([
      ['undeclared', risk],
    ]);
    expect(await inspected(parts([kept(`${owner}.a`, values)]))).toMatchObject({ verdict: 'clean', refreshOnly: [] });
  });

  const topicPolicy = (account) =>
    policy({
      Sid: '__default_statement_ID',
      Effect: 'Allow',
      Principal: { AWS: '*' },
      Action: 'SNS:Publish',
      Condition: { StringEquals: { 'AWS:SourceOwner': account } },
    });
  const topic = { arn: 'arn:aws:sns:r:111:t' };

  test.each([
    [
      'aws_s3_bucket',
      bucket,
      { grant: [{ id: 'owner', type: 'CanonicalUser', permissions: ['FULL_CONTROL'] }], request_payer: 'BucketOwner' },
    ],
    ['aws_s3_bucket', { ...bucket, acl: 'public-read' }, { grant: [publicGrant] }],
    [
      'aws_s3_bucket',
      bucket,
      {
        server_side_encryption_configuration: [
          { rule: [{ apply_server_side_encryption_by_default: [{ sse_algorithm: 'AES256' }] }] },
        ],
      },
    ],
    ['aws_sns_topic', topic, { policy: topicPolicy('111') }],
    ['aws_iam_role', role, { inline_policy: [{ name: '', policy: '' }] }],
    ['aws_route_table', { id: 'rtb-1' }, { route: [{ cidr_block: '10.0.0.0/16', gateway_id: 'local' }] }],
  ])("the cloud's own are no finding: %s %j %j", async (type, parent, added) => {
    expect((await inspected(refreshed(`${type}.a`, parent, { ...parent, ...added }))).verdict).toBe('clean');
  });

  test("a topic's default policy that names another account is no default", async () => {
    expect(await namesIn(refreshed('aws_sns_topic.a', topic, { ...topic, policy: topicPolicy('999') }))).toEqual([
      'policy',
    ]);
  });

  test("another state's policy excuses a role of the same name in its own account alone", () => {
    const parts = refreshed('aws_iam_role.a', role, { ...role, inline_policy: [{ name: 'all', policy: ALL }] });
    const withOwnerIn = (account) => {
      const keys = fleetKeysOwnedBy(
        { type: 'aws_iam_role_policy', values: { role: 'app', name: 'all' }, account } as never,
        CLOUD_RULES,
      );
      const managersElsewhere = (key) => (keys.includes(key) ? [{ environment: 'other', address: 'x.y' }] : []);
      return labelsIn(reviewed(parts, { 'aws_iam_role.a': { account: '111' } }, { managersElsewhere }));
    };
    expect([withOwnerIn('111'), withOwnerIn('222')]).toEqual([[], ['all']]);
  });
});

describe('an attribute that the plan leaves alone', () => {
  const DB = 'aws_db_instance.main';
  const db = (values) => ({ id: 'db-1', publicly_accessible: false, instance_class: 'small', ...values });

  test('is shown with its values, and is a finding where it opens something', async () => {
    expect(
      await inspected(refreshed(DB, db({}), db({ publicly_accessible: true, instance_class: 'large' }))),
    ).toMatchObject({
      verdict: 'drift',
      findings: [
        {
          cause: 'undeclared',
          attributes: [{ path: 'publicly_accessible', state: false, live: true }],
          exposure: { side: 'live' },
        },
      ],
      refreshOnly: [{ address: DB, paths: ['instance_class'], values: [{ state: 'small', live: 'large' }] }],
    });
  });

  test('is no finding once the code says the same', async () => {
    const withCode = (constant_value) =>
      refreshed(DB, db({}), db({ publicly_accessible: true }), [], { publicly_accessible: { constant_value } });
    expect([await namesIn(withCode(true)), await namesIn(withCode(false))]).toEqual([[], ['publicly_accessible']]);
  });

  test('stays a candidate after an apply, and its revert is no second edit', () => {
    const role = (iam_instance_profile) => ({ id: 'i-1', iam_instance_profile });
    const rememberedValue = (key) => (key.endsWith('iam_instance_profile') ? 'app' : undefined);
    const after = (stored, live) =>
      reviewed(refreshed('aws_instance.a', role(stored), role(live)), {}, { rememberedValue });
    expect(after('admin', 'admin').candidates).toHaveLength(1);
    expect(after('admin', 'app').candidates).toEqual([]);
  });

  test.each([
    [
      'a time',
      'aws_db_instance.a',
      { latest_restorable_time: '2030-01-01T00:00:00Z' },
      { latest_restorable_time: '2030-01-02T00:00:00Z' },
      [],
    ],
    ['a zero that is read back', 'aws_lb.a', { logs: [{ enabled: null }] }, { logs: [{ enabled: false }] }, []],
    ['a counter', 'aws_iam_policy.a', { attachment_count: 0 }, { attachment_count: 1 }, []],
    [
      'what an association set',
      'aws_eip.a',
      { association_id: '' },
      { association_id: 'eipassoc-1' },
      [kept('aws_nat_gateway.a', { allocation_id: 'own', association_id: 'eipassoc-1' })],
    ],
  ])('is left out where it is %s', async (_, address, stored, live, others) => {
    const report = await inspected(refreshed(address, { id: 'own', ...stored }, { id: 'own', ...live }, others));
    expect(report).toMatchObject({ verdict: 'clean', refreshOnly: [] });
  });
});

test.each([
  ['its collection was read and lacks it', { collections: ['c'] }, 'gone'],
  ['its parent was deleted', { deletedParents: ['x.a'] }, 'gone'],
  ['its collection was not read', {}, 'unseen'],
  ['it is live under another address', { collections: ['c'], live: { k: 'kept' } }, 'kept'],
])('a member whose finding is gone, where %s', (_, seen, fate) => {
  const finding = { address: 'x.a', member: { key: 'k', collection: 'c' } } as never;
  expect(outcomeOfMember(finding, { collections: [], deletedParents: [], live: {}, ...seen } as never)).toBe(fate);
});

describe("a saved plan's own state", () => {
  const state = (attributes, version = 4) =>
    Buffer.from(
      JSON.stringify({
        version,
        serial: 3,
        lineage: 'l',
        resources: [
          { module: 'module.a', mode: 'managed', type: 'x', name: 'y', instances: [{ index_key: 'k', attributes }] },
        ],
      }),
    );

  test('gives both sides of each resource', () => {
    expect(refreshedStateIn(zipSync({ tfstate: state({ a: 2 }), 'tfstate-prev': state({ a: 1 }) }))).toMatchObject({
      lineage: 'l',
      serial: 3,
      resources: [{ address: 'module.a.x.y["k"]', stored: { a: 1 }, values: { a: 2 } }],
    });
  });

  test.each([
    ['encrypted', Buffer.from('{"encrypted_data":"AAAA"}')],
    ['of a later version', zipSync({ tfstate: state({}, 5), 'tfstate-prev': state({}, 5) })],
    ['of flat attributes', zipSync({ tfstate: state(undefined), 'tfstate-prev': state(undefined) })],
    ['without the stored state', zipSync({ tfstate: state({}) })],
  ])('is not trusted where it is %s', (_, plan) => {
    expect(refreshedStateIn(plan)).toBeUndefined();
  });
});
