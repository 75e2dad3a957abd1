import { Muter } from '../../src/domain/noise/rules.js';
import { unmutable } from '../../src/domain/noise/unmutable.js';
import { liveEffects } from '../../src/domain/risk/effects.js';
import { changesOnlyLabels } from '../../src/domain/risk/labels.js';
import { isExposure, risksOf } from '../../src/domain/risk/risk.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { edited, entry, findingOf, policy, reportOf, rule } from '../support/plans.js';

const live = (type, state, now) => findingOf(edited(`${type}.a`, { state, live: now }));
const merged = (type, state, code) => findingOf(edited(`${type}.a`, { state, code }));
const kindsOf = (finding) => risksOf(finding, CLOUD_RULES).map(({ kind }) => kind);
const effects = (type, declared, now) => liveEffects(type, declared, now, new Redactor([]), CLOUD_RULES);

const nsg = (name, priority, access, source_address_prefix, destination_port_range) => ({
  name,
  priority,
  access,
  source_address_prefix,
  destination_port_range,
  direction: 'Inbound',
  protocol: 'Tcp',
  destination_address_prefix: '*',
});
const acl = (rule_no, action, cidr_block, port = 0) => ({
  rule_no,
  action,
  cidr_block,
  protocol: port ? '6' : '-1',
  from_port: port,
  to_port: port,
});
const rules = (...security_rule) => ({ security_rule });
const DENY_SSH = nsg('no-ssh', 200, 'Deny', '*', '22');
const ALLOW_ALL = nsg('all', 300, 'Allow', '*', '*');
const DENY_ALL = nsg('last', 4096, 'Deny', '*', '*');
const NSG = 'azurerm_network_security_group';
const anyone = (Condition?) => ({
  policy: policy({ Effect: 'Allow', Principal: '*', Action: 's3:GetObject', Condition }),
});
const allow = (Action, Resource = '*') => ({ Effect: 'Allow', Action, Resource });
const DENY = { Effect: 'Deny', Action: ['s3:DeleteBucket', 's3:DeleteObject'], Resource: '*' };
const routes = (...route) => ({ route });
const NAT = { cidr_block: '0.0.0.0/0', nat_gateway_id: 'nat-1', gateway_id: '' };
const igw = (cidr_block) => ({ cidr_block, gateway_id: 'igw-1' });
const range = (start_ip_address, end_ip_address) => ({ start_ip_address, end_ip_address });
const site = (settings) => ({ site_config: [settings] });
const azapi = (properties) => ({ type: 'Microsoft.Storage/storageAccounts@2023-01-01', body: { properties } });
const flip = (type, name, safe, unsafe) => [type, { [name]: safe }, { [name]: unsafe }];
const inBlock = (type, block, name, safe, unsafe) => flip(type, block, [{ [name]: safe }], [{ [name]: unsafe }]);
const OFFICE = '203.0.113.0/24';

const OPENS = [
  flip('aws_security_group', 'ingress', [rule(22, OFFICE)], [rule(22, '0.0.0.0/1', '128.0.0.0/1')]),
  flip('aws_security_group', 'ingress', [rule(22, '0.0.0.0/0')], [{ ...rule(22, '0.0.0.0/0'), to_port: 3389 }]),
  flip('aws_security_group', 'ingress', [], [rule(22, '11.0.0.0/8', '12.0.0.0/8', '13.0.0.0/8')]),
  flip('aws_vpc_security_group_ingress_rule', 'cidr_ipv6', '2001:db8::/48', '2000::/3'),
  flip(
    'aws_network_acl',
    'ingress',
    [acl(90, 'deny', '0.0.0.0/0', 22), acl(100, 'allow', '0.0.0.0/0')],
    [acl(100, 'allow', '0.0.0.0/0')],
  ),
  [NSG, rules(DENY_SSH, ALLOW_ALL), rules(ALLOW_ALL)],
  [NSG, rules(DENY_SSH, ALLOW_ALL), rules(DENY_SSH, { ...ALLOW_ALL, priority: 100 })],
  [NSG, rules(DENY_SSH), rules(DENY_SSH, nsg('mine', 100, 'Allow', OFFICE, '20-25'))],
  ['azurerm_network_security_rule', DENY_SSH, { ...DENY_SSH, priority: 4000 }],
  ['aws_route_table', routes(NAT), routes(igw('0.0.0.0/0'))],
  ['aws_route_table', routes(NAT), routes(NAT, igw(OFFICE))],
  [
    'aws_route',
    { destination_cidr_block: '0.0.0.0/0', gateway_id: '' },
    { destination_cidr_block: '0.0.0.0/0', gateway_id: 'igw-1' },
  ],
  [
    'azurerm_route',
    ...['VirtualAppliance', 'Internet'].map((next_hop_type) => ({ address_prefix: '0.0.0.0/0', next_hop_type })),
  ],
  ['azurerm_route_table', routes({ address_prefix: '0.0.0.0/0', next_hop_type: 'VirtualAppliance' }), routes()],
  ['azurerm_mssql_firewall_rule', range('203.0.113.1', '203.0.113.9'), range('1.0.0.0', '254.255.255.254')],
  ['azurerm_postgresql_flexible_server_firewall_rule', range('10.0.0.1', '10.0.0.9'), range('0.0.0.0', '0.0.0.0')],
  flip('azurerm_kubernetes_cluster', 'api_server_access_profile', [{ authorized_ip_ranges: [OFFICE] }], []),
  flip('azurerm_cosmosdb_account', 'ip_range_filter', `${OFFICE},198.51.100.1`, ''),
  [
    'azurerm_linux_web_app',
    site({ ip_restriction: [{ ip_address: OFFICE, action: 'Allow' }] }),
    site({ ip_restriction: [] }),
  ],
  inBlock('aws_eks_cluster', 'vpc_config', 'public_access_cidrs', [OFFICE], ['0.0.0.0/0']),
  inBlock('azurerm_container_app', 'ingress', 'external_enabled', false, true),
  inBlock('azurerm_network_interface', 'ip_configuration', 'public_ip_address_id', '', '/subscriptions/s/pip'),
  flip(
    'azurerm_virtual_network',
    'subnet',
    [{ name: 'a', security_group: '/nsg' }],
    [{ name: 'a', security_group: '' }],
  ),
  flip('azurerm_storage_account', 'network_rules', [{ default_action: 'Deny' }], []),
  [
    'azapi_resource',
    azapi({ networkAcls: { defaultAction: 'Deny' } }),
    azapi({ networkAcls: { defaultAction: 'Allow' } }),
  ],
  flip(
    'aws_s3_bucket',
    'grant',
    [],
    [{ uri: 'http://acs.amazonaws.com/groups/global/AllUsers', permissions: ['READ'] }],
  ),
  flip(
    'aws_iam_policy',
    'policy',
    policy(allow('s3:*'), DENY),
    policy(allow('s3:*'), { ...DENY, Action: 's3:DeleteBucket' }),
  ),
  ['aws_s3_bucket_policy', anyone({ StringEquals: { 'aws:PrincipalOrgID': 'o-1' } }), anyone()],
  flip('aws_lambda_permission', 'principal', 'sns.amazonaws.com', '*'),
  flip('aws_lb', 'internal', true, false),
];

const WEAKENS = [
  flip('aws_db_instance', 'deletion_protection', true, false),
  flip('aws_db_instance', 'backup_retention_period', 7, 0),
  flip('aws_cloudtrail', 'enable_logging', true, false),
  flip('aws_sns_topic', 'kms_master_key_id', 'alias/a', ''),
  flip('aws_eks_cluster', 'enabled_cluster_log_types', ['api', 'audit'], ['api']),
  flip('aws_lb_listener', 'ssl_policy', 'ELBSecurityPolicy-TLS13-1-2-2021-06', 'ELBSecurityPolicy-2016-08'),
  flip('aws_lb_listener', 'ssl_policy', 'ELBSecurityPolicy-TLS-1-2-2017-01', 'ELBSecurityPolicy-TLS13-1-0-2021-06'),
  flip(
    'aws_db_parameter_group',
    'parameter',
    ...(['1', '0'].map((value) => [{ name: 'rds.force_ssl', value }]) as [never, never]),
  ),
  inBlock('aws_s3_bucket_versioning', 'versioning_configuration', 'status', 'Enabled', 'Suspended'),
  inBlock('aws_instance', 'metadata_options', 'http_tokens', 'required', 'optional'),
  flip('azurerm_storage_account', 'min_tls_version', 'TLS1_2', 'TLS1_0'),
  flip('azurerm_storage_account', 'enable_https_traffic_only', true, false),
  flip('azurerm_storage_account', 'https_traffic_only_enabled', true, false),
  flip('azurerm_storage_account', 'shared_access_key_enabled', false, true),
  flip(
    'azurerm_storage_account',
    'blob_properties',
    [{ delete_retention_policy: [{ days: 7 }] }],
    [{ delete_retention_policy: [] }],
  ),
  flip('azurerm_container_registry', 'admin_enabled', false, true),
  flip('azurerm_key_vault', 'enable_rbac_authorization', true, false),
  flip('azurerm_key_vault', 'rbac_authorization_enabled', true, false),
  flip(
    'azurerm_monitor_diagnostic_setting',
    'enabled_log',
    [{ category: 'Audit' }, { category: 'Http' }],
    [{ category: 'Http' }],
  ),
  inBlock('azurerm_linux_web_app', 'site_config', 'minimum_tls_version', '1.2', '1.0'),
  [
    'azurerm_postgresql_flexible_server_configuration',
    ...['on', 'off'].map((value) => ({ name: 'require_secure_transport', value })),
  ],
  ['azapi_resource', azapi({ allowSharedKeyAccess: false }), azapi({ allowSharedKeyAccess: true })],
];

describe.each([
  ['exposure', 'exposure', OPENS],
  ['protection', 'weakens', WEAKENS],
])('%s', (kind, effect, rows) => {
  test.each(rows as [string, object, object][])('%s, row %#', (type, safe, unsafe) => {
    expect(live(type, safe, unsafe)[effect]?.side).toBe('live');
    expect(kindsOf(live(type, safe, unsafe))).toContain(kind);
    expect(merged(type, safe, unsafe)[effect]?.side).toBe('code');
    expect(kindsOf(merged(type, unsafe, safe))).not.toContain(kind);
    expect(effects(type, unsafe, safe)[effect]).toBeUndefined();
  });
});

test.each([
  flip('aws_security_group', 'ingress', [], [rule(22, '10.0.0.0/8', '172.16.0.0/12', '17.0.0.0/8', OFFICE)]),
  flip(
    'aws_security_group',
    'ingress',
    [{ ...rule(22, '0.0.0.0/0'), description: 'a' }],
    [{ ...rule(22, '0.0.0.0/0'), description: 'b' }],
  ),
  flip('aws_network_acl', 'egress', [], [acl(100, 'allow', '0.0.0.0/0')]),
  [NSG, rules(DENY_ALL), rules(DENY_ALL, nsg('db', 100, 'Allow', '10.0.0.0/16', '5432'))],
  [NSG, rules(DENY_SSH), rules(DENY_SSH, nsg('late', 300, 'Allow', '*', '22'))],
  ['aws_route_table', routes(igw('0.0.0.0/0')), routes(igw('0.0.0.0/0'), igw(OFFICE))],
  ['aws_route_table', routes(), routes(NAT)],
  flip(
    'azurerm_storage_account',
    'network_rules',
    ...([[OFFICE], []].map((ip_rules) => [{ default_action: 'Deny', ip_rules }]) as [never, never]),
  ),
  [
    'azurerm_linux_web_app',
    ...[[{ ip_address: OFFICE }], []].map((ip_restriction) =>
      site({ ip_restriction, ip_restriction_default_action: 'Deny' }),
    ),
  ],
  flip('azurerm_virtual_network', 'subnet', [{ name: 'a', security_group: '/nsg' }], []),
  [
    'aws_sqs_queue',
    { sqs_managed_sse_enabled: true, kms_master_key_id: '' },
    { sqs_managed_sse_enabled: false, kms_master_key_id: 'k' },
  ],
  flip('aws_cloudwatch_log_group', 'retention_in_days', 30, 7),
  flip('aws_db_instance', 'deletion_protection', null, false),
  flip(
    'aws_lambda_function',
    'environment',
    [{ variables: { encrypted: 'true' } }],
    [{ variables: { encrypted: 'false' } }],
  ),
] as [string, object, object][])('%s opens and weakens nothing, row %#', (type, declared, now) => {
  expect(effects(type, declared, now)).toEqual({});
});

test('a protection that was turned on by hand is no risk', () => {
  expect(kindsOf(live('aws_db_instance', { deletion_protection: false }, { deletion_protection: true }))).toEqual([]);
});

test.each([
  [{ Bool: { 'aws:SecureTransport': 'true' } }, true],
  [{ StringLike: { 'aws:Referer': 'https://example.com/*' } }, true],
  [{ IpAddress: { 'aws:SourceIp': ['0.0.0.0/1', '128.0.0.0/1'] } }, true],
  [{ StringNotEquals: { 'aws:PrincipalAccount': '111122223333' } }, true],
  [{ StringEqualsIfExists: { 'aws:SourceVpce': 'vpce-1' } }, true],
  [{ ArnLike: { 'aws:PrincipalArn': 'arn:aws:iam::*:role/admin' } }, true],
  [{ IpAddress: { 'aws:SourceIp': OFFICE } }, false],
  [{ StringEquals: { 'AWS:SourceOwner': '111122223333' }, Bool: { 'aws:SecureTransport': 'true' } }, false],
  [{ ArnLike: { 'aws:SourceArn': 'arn:aws:s3:::uploads' } }, false],
])('Principal * on the condition %j is open: %s', (condition, isOpen) => {
  expect(effects('aws_sqs_queue', { policy: '' }, anyone(condition)).exposure !== undefined).toBe(isOpen);
});

const assignment = (guid) => ({
  properties: { roleDefinitionId: `/providers/Microsoft.Authorization/roleDefinitions/${guid}`, principalId: 'p' },
});
const vault = (secret_permissions) => ({ access_policy: [{ object_id: 'p', secret_permissions }] });

test.each([
  ['aws_iam_user_policy', { policy: policy(allow('*:*')) }, '* on *', true],
  [
    'aws_iam_role',
    { inline_policy: [{ name: 'a', policy: policy(allow(['s3:GetObject', 'iam:*'])) }] },
    'iam:* on *',
    true,
  ],
  [
    'aws_iam_group_policy',
    { policy: policy({ Effect: 'Allow', NotAction: 'iam:*', Resource: '*' }) },
    'all but iam:*',
    true,
  ],
  ['aws_iam_user_policy', { policy: policy(allow('*', 'arn:aws:s3:::logs')) }, '* on arn:aws:s3:::logs', undefined],
  [
    'aws_iam_user_policy_attachment',
    { policy_arn: 'arn:aws:iam::aws:policy/AdministratorAccess' },
    'AdministratorAccess',
    true,
  ],
  ['aws_iam_role', { managed_policy_arns: ['arn:aws:iam::aws:policy/ReadOnlyAccess'] }, 'ReadOnlyAccess', undefined],
  ['aws_iam_user_group_membership', { groups: ['ops'] }, 'the group ops', undefined],
  ['Microsoft.Authorization/roleAssignments', assignment('8E3AF657-a8ff-443c-a75c-2fe8c4bcb635'), 'Owner to p', true],
  [
    'Microsoft.Authorization/roleAssignments',
    assignment('acdd72a7-3385-48ef-bd42-f606fba81ae7'),
    'Reader to p',
    undefined,
  ],
  ['azurerm_role_assignment', { role_definition_name: 'User Access Administrator' }, 'User Access Administrator', true],
  [
    'azurerm_key_vault',
    vault(['Get', 'List', 'Set', 'Delete', 'Recover', 'Backup', 'Restore']),
    'all permissions',
    true,
  ],
  ['azurerm_key_vault', vault(['Get']), 'Get on secrets to p', undefined],
  [
    'Microsoft.KeyVault/vaults/accessPolicies',
    { properties: { objectId: 'p', permissions: { keys: ['all'] } } },
    'on keys',
    true,
  ],
])('%s says what it grants, row %#', (type, values, what, everything) => {
  expect(effects(type, null, values).grants).toEqual({ side: 'live', what: expect.stringContaining(what), everything });
});

test('a narrower policy grants nothing', () => {
  const [wide, narrow] = [allow('s3:*'), allow('s3:GetObject', 'arn:aws:s3:::a/*')].map((statement) => ({
    policy: policy(statement),
  }));
  expect(effects('aws_iam_policy', wide, narrow)).toEqual({});
  expect(effects('aws_iam_policy', narrow, wide).grants.what).toBe('s3:* on *');
});

test('of two members that open the same thing, neither excuses the other', () => {
  const first = nsg('a', 100, 'Allow', '*', '22');
  const second = nsg('b', 110, 'Allow', '*', '22');
  expect(effects(NSG, rules(first), rules(first, second)).exposure.what).toBe('port 22 admits any address');
  const half = igw('0.0.0.0/1');
  expect(effects('aws_route_table', routes(half), routes(half, igw('128.0.0.0/1'))).exposure).toBeDefined();
});

test.each([
  ['azurerm_management_lock', {}, 'protection'],
  ['aws_flow_log', {}, 'protection'],
  ['azurerm_monitor_diagnostic_setting', {}, 'protection'],
  ['aws_s3_bucket_server_side_encryption_configuration', {}, 'protection'],
  ['aws_s3_bucket_public_access_block', {}, 'exposure'],
  ['azurerm_subnet_network_security_group_association', {}, 'exposure'],
  ['azurerm_network_security_rule', DENY_SSH, 'exposure'],
  ['aws_s3_bucket_policy', { policy: policy(DENY) }, 'exposure'],
])('the loss of %s is a risk, live or by the code', (type, own, kind) => {
  const address = `${type}.a`;
  const values = { id: 'a', ...own };
  const deleted = entry(address, ['delete'], values, null);
  const created = entry(address, ['create'], null, values);
  expect(kindsOf(findingOf({ resource_changes: [deleted] }))).toContain(kind);
  expect(kindsOf(findingOf({ resource_changes: [created], resource_drift: [deleted] }))).toContain(kind);
  expect(kindsOf(findingOf({ resource_changes: [created] }))).not.toContain(kind);
});

test('a value that is known only after an apply removes nothing', () => {
  const state = { policy: policy(DENY), kms_master_key_id: 'k' };
  const change = { after_unknown: { policy: true, kms_master_key_id: true } };
  const configuration = {
    root_module: {
      resources: [
        {
          address: 'aws_sqs_queue.a',
          mode: 'managed',
          expressions: { policy: { references: ['local.p'] }, kms_master_key_id: { references: ['local.k'] } },
        },
      ],
    },
  };
  const finding = findingOf({ ...edited('aws_sqs_queue.a', { state, code: {} }, { change }), configuration });
  expect(finding.attributes).toHaveLength(2);
  expect([finding.exposure, finding.weakens]).toEqual([undefined, undefined]);
});

test('no part of a sensitive policy is quoted', () => {
  const open = policy({ Effect: 'Allow', Principal: '*', Action: 'sqs:Canary', Resource: 'canary' });
  const change = { before_sensitive: { policy: true }, after_sensitive: { policy: true } };
  const finding = findingOf(
    edited('aws_sqs_queue.a', { state: { policy: policy() }, live: { policy: open } }, { change }),
  );
  expect(kindsOf(finding)).toEqual(['exposure', 'identity']);
  expect(JSON.stringify(finding)).not.toMatch(/canary/i);
});

test("a rule's description is only a label, and its port is not", () => {
  const ingress = (port, description) => ({ ingress: [{ ...rule(port, OFFICE), description }] });
  expect(changesOnlyLabels(live('aws_security_group', ingress(22, 'a'), ingress(22, 'b')), CLOUD_RULES)).toBe(true);
  expect(changesOnlyLabels(live('aws_security_group', ingress(22, 'a'), ingress(23, 'b')), CLOUD_RULES)).toBe(false);
});

test.each(['inline_policy', 'managed_policy_arns', 'groups', 'users', 'policy', 'role_assignment', 'access_policy'])(
  'an undeclared member of %s is an identity risk, which says what it grants',
  (path) => {
    const attributes = [{ path, elements: [] }];
    const finding = {
      ...live('azurerm_key_vault', { a: 1 }, { a: 2 }),
      cause: 'undeclared',
      action: 'none',
      attributes,
    };
    expect(kindsOf(finding)).toEqual(['identity']);
    const [{ reason }] = risksOf(
      { ...finding, grants: { side: 'live', what: '* on *', everything: true } } as never,
      CLOUD_RULES,
    );
    expect(reason).toContain('it grants full control, with * on *');
  },
);

test.each([
  ['an exposure', 'aws_db_instance', 'publicly_accessible', false, true, 'drift'],
  ['a grant', 'aws_instance', 'iam_instance_profile', 'app', 'admin', 'drift'],
  ['a protection', 'aws_db_instance', 'backup_retention_period', 7, 1, 'clean'],
])('a noise rule on %s', (_, type, attribute, before, now, verdict) => {
  const plan = edited(`${type}.a`, { state: { [attribute]: before }, live: { [attribute]: now } });
  const muter = new Muter(
    [{ type, attribute, reason: 'r', expires: '2031-01-01', where: 'f:1' }],
    '2030-01-01T00:00:00.000Z',
  );
  const report = reportOf(plan, { muter });
  const isRefused = verdict === 'drift';
  expect(report.verdict).toBe(verdict);
  expect(report.noiseRules.map(({ problem }) => problem)).toEqual(isRefused ? ['protected'] : []);
  expect(unmutable([findingOf(plan)], CLOUD_RULES) !== undefined).toBe(isRefused);
});

test('an exposure that merged code is about to close is none', () => {
  const finding = live('aws_db_instance', { publicly_accessible: false }, { publicly_accessible: true });
  expect([isExposure(finding), isExposure({ ...finding, cause: 'unapplied-code' })]).toEqual([true, false]);
});
