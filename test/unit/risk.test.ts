import { byRisk, risksOf } from '../../src/domain/risk/risk.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { edited, entry, findingOf, policy, rule } from '../support/plans.js';

const live = (type, state, now) => findingOf(edited(`${type}.a`, { state, live: now }));
const merged = (type, state, code) => findingOf(edited(`${type}.a`, { state, code }));
const created = (type, values) => findingOf({ resource_changes: [entry(`${type}.a`, ['create'], null, values)] });
const reasons = (finding) =>
  risksOf(finding, CLOUD_RULES)
    .map(({ reason }) => reason)
    .join('; ');

const nsgRule = (rest) => ({ name: 'r', direction: 'Inbound', access: 'Allow', destination_port_range: '22', ...rest });
const anyone = (rest = {}) => policy({ Effect: 'Allow', Principal: { AWS: '*' }, Action: 's3:GetObject', ...rest });

test.each([
  [
    live('aws_security_group', { ingress: [] }, { ingress: [rule(22, '0.0.0.0/0')] }),
    'is open to the internet: port 22',
  ],
  [merged('aws_security_group', { ingress: [] }, { ingress: [rule(22, '0.0.0.0/0')] }), 'an apply would open it'],
  [
    live('aws_db_instance', { publicly_accessible: false }, { publicly_accessible: true }),
    'publicly_accessible is true',
  ],
  [live('aws_s3_bucket_public_access_block', { block_public_acls: true }, { block_public_acls: false }), 'is false'],
  [live('aws_s3_bucket_policy', { policy: policy() }, { policy: anyone() }), 'lets anyone call s3:GetObject'],
  [
    created('aws_vpc_security_group_ingress_rule', { cidr_ipv6: '::/0', ip_protocol: '-1', from_port: 0 }),
    'every port',
  ],
  [
    live(
      'azurerm_network_security_rule',
      nsgRule({ source_address_prefix: '10.0.0.0/8' }),
      nsgRule({ source_address_prefix: 'Internet' }),
    ),
    'port 22 admits any address',
  ],
  [
    live(
      'azurerm_network_security_group',
      { security_rule: [nsgRule({ source_address_prefix: '*', access: 'Deny' })] },
      { security_rule: [nsgRule({ source_address_prefix: '*' })] },
    ),
    'port 22 admits any address',
  ],
  [
    live(
      'azurerm_key_vault',
      { network_acls: [{ default_action: 'Deny' }] },
      { network_acls: [{ default_action: 'Allow' }] },
    ),
    'default_action',
  ],
  [live('aws_iam_role', { managed_policy_arns: [] }, { managed_policy_arns: ['x'] }), 'who may do what'],
  [
    live(
      'aws_s3_bucket_policy',
      { policy: anyone({ Resource: 'b/public/*' }) },
      { policy: anyone({ Resource: 'b/*' }) },
    ),
    'on b/*',
  ],
  [
    live(
      'aws_security_group',
      { ingress: [rule(53, '::/0')] },
      { ingress: [rule(53, '::/0'), { ...rule(53, '::/0'), protocol: 'udp' }] },
    ),
    'udp port 53',
  ],
  [created('azurerm_role_assignment', { scope: 's' }), 'who may do what'],
  [
    live('aws_instance', { iam_instance_profile: 'a' }, { iam_instance_profile: 'b' }),
    'iam_instance_profile changes who',
  ],
  [findingOf({ resource_changes: [entry('aws_db_instance.a', ['delete'], { id: 'a' }, null)] }), 'can hold data'],
])('a risk is given with its reason: %#', (finding, reason) => {
  expect(reasons(finding)).toContain(reason);
});

test.each([
  [
    'merged code that closes a port, beside a live tag',
    findingOf(
      edited('aws_security_group.a', {
        state: { ingress: [rule(22, '0.0.0.0/0')], tags: {} },
        live: { ingress: [rule(22, '0.0.0.0/0')], tags: { a: 'b' } },
        code: { ingress: [], tags: {} },
      }),
    ),
  ],
  ['egress', live('aws_security_group', { egress: [] }, { egress: [rule(0, '0.0.0.0/0')] })],
  ['a private source', live('aws_security_group', { ingress: [] }, { ingress: [rule(22, '10.0.0.0/8')] })],
  [
    'a port that was open before',
    live(
      'aws_security_group',
      { ingress: [rule(443, '0.0.0.0/0')], a: 1 },
      { ingress: [rule(443, '0.0.0.0/0')], a: 2 },
    ),
  ],
  ['a default route', live('aws_route_table', { route: [] }, { route: [{ cidr_block: '0.0.0.0/0' }] })],
  [
    'an outbound rule',
    created('azurerm_network_security_rule', nsgRule({ source_address_prefix: '*', direction: 'Outbound' })),
  ],
  ['a tag that looks like a setting', live('aws_vpc', { tags: {} }, { tags: { acl: 'public-read' } })],
  ['a tag on a role', live('aws_iam_role', { tags: {} }, { tags: { a: 'b' } })],
  [
    'merged code that closes a port',
    merged('aws_security_group', { ingress: [rule(22, '0.0.0.0/0')] }, { ingress: [] }),
  ],
])('%s is no risk', (_, finding) => {
  expect(reasons(finding)).toBe('');
});

test('a policy that admits anyone on a condition is not open', () => {
  const finding = live(
    'aws_s3_bucket_policy',
    { policy: policy() },
    { policy: anyone({ Condition: { a: { b: 'c' } } }) },
  );
  expect(risksOf(finding, CLOUD_RULES).map(({ kind }) => kind)).toEqual(['identity']);
});

test('untracked children, exposure, identity and unrecognised callers come first, in that order', () => {
  const plain = live('aws_vpc', { a: 1 }, { a: 2 });
  const findings = [
    { ...plain, address: 'plain' },
    { ...plain, address: 'destroy', destructive: true },
    { ...plain, address: 'caller', attribution: { callers: [{ kind: 'unrecognised', name: 'job' }] } },
    { ...plain, address: 'identity', type: 'aws_iam_role' },
    { ...plain, address: 'exposure', exposure: { side: 'live', what: 'x' } },
    { ...plain, address: 'untracked', destructive: true, contents: { items: [{ effect: 'blocks' }], more: 0 } },
  ];
  expect(byRisk(findings as never, CLOUD_RULES).map(({ address }) => address)).toEqual(
    findings.map(({ address }) => address).reverse(),
  );
});

test.each([
  ['Microsoft.Storage/storageAccounts@2023-05-01', 'data'],
  ['Microsoft.Network/publicIPAddresses@2023-09-01', 'destroy'],
])('the destroy of an azapi resource of type %s has the risk %s', (type, kind) => {
  const finding = findingOf({ resource_changes: [entry('azapi_resource.a', ['delete'], { id: 'a', type }, null)] });
  expect(risksOf(finding, CLOUD_RULES).map((risk) => risk.kind)).toEqual([kind]);
});
