import fc from 'fast-check';
import { keysOf, keysWhere } from '../../src/domain/json.js';
import { exactText, isExactly } from '../../src/domain/plan/meaning.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { withAdvice } from '../../src/domain/triage/recommend.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { inspectFault } from '../support/faults.js';
import { edited, elementsOf, entry, findingOf, opened, planOf, policy, reportOf, rule } from '../support/plans.js';

const reportFor = (type, name, code, live, rest = {}) =>
  reportOf(edited(`${type}.a`, { state: { ...rest, [name]: code }, live: { ...rest, [name]: live } }));

test('the quick comparisons agree with the texts and the keys that they spare', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, '', 0, '0'),
      fc.array(tie('value'), { maxLength: 1 }),
      fc.dictionary(fc.constantFrom('b', 'a', 'constructor'), tie('value'), { maxKeys: 2 }),
    ),
  }));
  const isKept = (key) => key !== 'b';
  const property = fc.property(value, value, (a, b) => {
    expect(isExactly(a, b)).toBe(exactText(a) === exactText(b));
    expect(isExactly(a, JSON.parse(exactText(a)))).toBe(true);
    expect(keysWhere(a, b, isKept)).toEqual(keysOf(a, b).filter(isKept));
  });
  fc.assert(property, { seed: 8, numRuns: 500, examples: [[{ a: null }, { b: null }]] });
});

const ROLES = '/providers/Microsoft.Authorization/roleDefinitions';
const READER = 'acdd72a7-3385-48ef-bd42-f606fba81ae7';
const OWNER = '8e3af657-a8ff-443c-a75c-2fe8c4bcb635';
const allow = (more) => policy({ Effect: 'Allow', Action: 's3:GetObject', ...more });
const bindings = (...list) => JSON.stringify({ bindings: list });
const containers = (more) => JSON.stringify([{ name: 'web', ...more }]);
const variables = (...pairs) => containers({ environment: pairs.map(([name, value]) => ({ name, value })) });
const ECS = ['aws_ecs_task_definition', 'container_definitions'] as const;
const GOOGLE = ['google_project_iam_policy', 'policy_data'] as const;

test.each([
  [
    'azurerm_storage_account',
    'network_rules',
    [{ ip_rules: ['1.2.3.4', '5.6.7.8'] }],
    [{ ip_rules: ['5.6.7.8/32', '1.2.3.4'] }],
    'same addresses',
  ],
  ['aws_route', 'destination_ipv6_cidr_block', '2001:DB8::/32', '2001:0db8:0:0:0:0:0:0/32', 'same addresses'],
  ['aws_security_group', 'ingress', [rule(22), rule(80)], [{ ...rule(80), protocol: '6' }, rule(22)], 'same protocol'],
  [
    'azurerm_role_assignment',
    'role_definition_id',
    `${ROLES}/${READER}`,
    `/subscriptions/s${ROLES}/${READER}`,
    'same role',
  ],
  [
    'aws_iam_role',
    'assume_role_policy',
    allow({ Principal: { AWS: '111122223333' } }),
    allow({ Sid: '', Principal: { AWS: 'arn:aws:iam::111122223333:root' } }),
    'IAM reads',
  ],
  [
    'aws_iam_policy',
    'policy',
    allow({ Condition: { Bool: { a: true } } }),
    allow({ Condition: { Bool: { a: 'true' } } }),
    'IAM reads',
  ],
  [
    ...GOOGLE,
    bindings({ role: 'r', members: ['a', 'b'] }),
    bindings({ role: 'r', members: ['b'] }, { role: 'r', members: ['a'] }),
    'order',
  ],
  ['azurerm_key_vault_access_policy', 'key_permissions', ['Get', 'List'], ['List', 'Get'], 'order'],
  [...ECS, containers({}), containers({ cpu: 0, essential: true, user: null, mountPoints: [] }), 'default'],
  [...ECS, variables(['a', '1'], ['b', '2']), variables(['b', '2'], ['a', '1']), 'order'],
])('%s.%s means the same as %j and as %j', (type, name, code, live, reason) => {
  expect(reportFor(type, name, code, live)).toMatchObject({
    verdict: 'clean',
    suppressed: [{ path: name, reason: expect.stringContaining(reason) }],
  });
});

test.each([
  ['aws_security_group_rule', 'cidr_blocks', ['1.2.3.4'], ['1.2.3.4/24']],
  ['aws_security_group_rule', 'cidr_blocks', ['0.0.0.0'], ['0.0.0.0/0']],
  ['aws_security_group_rule', 'ipv6_cidr_blocks', ['::'], ['::/0']],
  ['aws_security_group_rule', 'ipv6_cidr_blocks', ['1::2:0/128'], ['1::2/128']],
  ['aws_security_group_rule', 'protocol', 'tcp', '17'],
  ['aws_instance', 'tags', { cidr_block: '1.2.3.4' }, { cidr_block: '1.2.3.4/32' }],
  ['aws_lb_listener', 'protocol', 'TCP', '6'],
  ['azurerm_role_assignment', 'role_definition_id', `${ROLES}/${READER}`, `${ROLES}/${OWNER}`],
  ['aws_iam_policy', 'policy', allow({ Resource: 'arn:aws:s3:::a/B' }), allow({ Resource: 'arn:aws:s3:::a/b' })],
  [
    'aws_iam_policy',
    'policy',
    allow({ Principal: { AWS: '111122223333' } }),
    allow({ Principal: { AWS: 'arn:aws:iam::111122223333:role/root' } }),
  ],
  [
    ...GOOGLE,
    bindings({ role: 'r', members: ['a'] }, { role: 's', members: ['b'] }),
    bindings({ role: 'r', members: ['b'] }, { role: 's', members: ['a'] }),
  ],
  [
    ...GOOGLE,
    bindings({ role: 'r', members: ['a'], condition: { expression: 'x' } }),
    bindings({ role: 'r', members: ['a'] }),
  ],
  [...ECS, containers({}), containers({ essential: false })],
  [...ECS, containers({}), containers({ privileged: true })],
  [...ECS, containers({ command: ['a', 'b'] }), containers({ command: ['b', 'a'] })],
  [...ECS, variables(['a', '1'], ['a', '2']), variables(['a', '2'], ['a', '1'])],
  ['aws_ssm_parameter', 'insecure_value', containers({}), containers({ cpu: 0 })],
])('%s.%s differs between %j and %j', (type, name, code, live) => {
  expect(reportFor(type, name, code, live)).toMatchObject({ findings: [{ cause: 'live-edit' }], suppressed: [] });
});

test('a host port goes without saying only in the mode that has no other', () => {
  const [code, live] = [{}, { hostPort: 80 }].map((host) =>
    containers({ portMappings: [{ containerPort: 80, ...host }] }),
  );
  const verdicts = ['awsvpc', 'bridge'].map((network_mode) => reportFor(...ECS, code, live, { network_mode }).verdict);
  expect(verdicts).toEqual(['clean', 'drift']);
});

test("Google's members in another order are no finding, and an added one is a single line", async () => {
  expect(await inspectFault('google-policy-member-order')).toMatchObject({ verdict: 'clean', suppressed: [{}] });
  const [code, live] = [
    ['a', 'b'],
    ['b', 'intruder', 'a'],
  ].map((members) => bindings({ role: 'r', members }));
  expect(elementsOf(reportFor(...GOOGLE, code, live).findings[0])).toMatchObject([{ live: 'intruder' }]);
});

test('of a task definition, only the image differs, and the rest is listed', async () => {
  const { findings, suppressed } = await inspectFault('ecs-container-defaults');
  expect(elementsOf(findings[0])).toMatchObject([{ path: 'container_definitions["web"].image' }]);
  expect(suppressed).toMatchObject([{ reason: expect.stringMatching(/^in part, .*default/) }]);
});

test('a replacement for a spelling alone is still a destroy, and the code is to give way', () => {
  const change = { replace_paths: [['cidr_blocks']] };
  const sides = [{ cidr_blocks: ['1.2.3.4/32'] }, { cidr_blocks: ['1.2.3.4'] }] as const;
  const { findings } = reportOf({ resource_changes: [entry('aws_x.a', ['delete', 'create'], ...sides, { change })] });
  expect(withAdvice(findings, CLOUD_RULES)).toMatchObject([
    { destructive: true, recommended: { path: 'update-code' } },
  ]);
});

test('a finding that an earlier release made of two spellings has converged', () => {
  const parts = (type) => edited(`${type}.a`, { state: { cidr_block: '1.2.3.4' }, live: { cidr_block: '1.2.3.4/32' } });
  const old = { ...findingOf(parts('x')), address: 'aws_x.a' };
  const later = { plan: planOf(parts('aws_x')), forgotten: [], codeMoved: false };
  expect(new FindingOutcomes(opened(parts('aws_x')).index, later).of(old, undefined)).toEqual(['converged']);
});

test("a member's finding gets its parent's identity in clear, and keeps its attributes", () => {
  const parts = edited('x.a', { state: { id: 'sg-1', v: 1 }, live: { id: 'sg-1', v: 2 } });
  const attributes = [{ path: 'v', live: 'its own', elements: [] }];
  const member = { ...findingOf(parts), identity: {}, attributes, member: { name: 'ingress tcp 22' } };
  expect(opened(parts).index.inClear(member as never)).toMatchObject({ identity: { id: 'sg-1' }, attributes });
});
