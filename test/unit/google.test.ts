import { Muter } from '../../src/domain/noise/rules.js';
import { risksOf } from '../../src/domain/risk/risk.js';
import { CLOUD_RULES, notCheckedIn } from '../../src/modules/clouds/index.js';
import { inspectFault } from '../support/faults.js';
import { edited, entry, findingOf, reportOf } from '../support/plans.js';

const live = (type, state, now) => findingOf(edited(`google_${type}.a`, { state, live: now }));
const merged = (type, state, code) => findingOf(edited(`google_${type}.a`, { state, code }));
const created = (type, values, change = {}) =>
  findingOf({ resource_changes: [entry(`google_${type}.a`, ['create'], null, values, { change })] });
const destroyed = (type, values = {}) =>
  findingOf({ resource_changes: [entry(`google_${type}.a`, ['delete'], { id: 'a', ...values }, null)] });
const kindsOf = (finding) => risksOf(finding, CLOUD_RULES).map(({ kind }) => kind);

const ANY = '0.0.0.0/0';
const tcp = (...ports) => [{ protocol: 'tcp', ports }];
const firewall = (rest) => ({
  direction: 'INGRESS',
  priority: 1000,
  allow: tcp('22'),
  source_ranges: ['10.0.0.0/8'],
  ...rest,
});
const open = (rest = {}) => firewall({ source_ranges: [ANY], ...rest });
const denying = (rest = {}) => open({ allow: [], deny: tcp('22'), ...rest });
const policyRule = (range, rest = {}, match = {}) => ({
  action: 'allow',
  direction: 'INGRESS',
  priority: 100,
  match: [{ src_ip_ranges: [range], layer4_configs: [{ ip_protocol: 'tcp', ports: ['3389'] }], ...match }],
  ...rest,
});
const sql = (ip) => ({ settings: [{ tier: 'db-f1-micro', ip_configuration: [ip] }] });
const networks = (...values) => sql({ authorized_networks: values.map((value) => ({ name: 'n', value })) });
const cluster = (ranges, rest = {}) => ({
  master_authorized_networks_config: [
    { cidr_blocks: ranges.map((cidr_block) => ({ cidr_block, display_name: 'x' })), ...rest },
  ],
});
const privateEndpoint = (enable_private_endpoint) => ({ private_cluster_config: [{ enable_private_endpoint }] });
const binding = (role, ...members) => ({ role, members });
const policy = (...bindings) => ({ policy_data: JSON.stringify({ bindings }) });
const ANN = 'user:ann@example.com';
const BOB = 'user:bob@example.com';
const UNTIL_2030 = [{ title: 't', expression: 'request.time < timestamp("2030-01-01T00:00:00Z")' }];

const EXPOSURES = [
  ['compute_firewall', firewall({}), open(), 'port 22 admits any address'],
  ['compute_firewall', firewall({}), firewall({ source_ranges: ['::/0'] }), 'port 22 admits any address'],
  ['compute_firewall', open(), open({ allow: tcp('22', '8000-9000') }), 'port 8000-9000 admits any address'],
  ['compute_firewall', open(), open({ allow: [{ protocol: 'all', ports: [] }] }), 'every port admits any address'],
  ['compute_firewall', open({ disabled: true }), open({ disabled: false }), 'port 22 admits any address'],
  ['compute_firewall', open({ target_tags: ['bastion'] }), open({ target_tags: [] }), 'port 22 admits any address'],
  ['compute_firewall', denying(), denying({ disabled: true }), 'the rule that denies port 22 from any address is gone'],
  ['compute_firewall_policy_rule', policyRule('10.0.0.0/8'), policyRule(ANY), 'port 3389 admits any address'],
  [
    'compute_region_network_firewall_policy_rule',
    policyRule(ANY, { action: 'goto_next' }),
    policyRule(ANY),
    'port 3389 admits any address',
  ],
  [
    'compute_network_firewall_policy_rule',
    policyRule(ANY, {}, { src_network_scope: 'INTRA_VPC' }),
    policyRule(ANY),
    'port 3389 admits any address',
  ],
  [
    'compute_network_firewall_policy_with_rules',
    { rule: [policyRule(ANY, { action: 'deny', priority: 50 }), policyRule(ANY)] },
    { rule: [policyRule(ANY)] },
    'port 3389 admits any address, the rule that denies port 3389 from any address is gone',
  ],
  [
    'app_engine_firewall_rule',
    { action: 'ALLOW', source_range: '203.0.113.0/24' },
    { action: 'ALLOW', source_range: '*' },
    'every port admits any address',
  ],
  [
    'compute_route',
    { dest_range: ANY, next_hop_ip: '10.0.0.2' },
    { dest_range: ANY, next_hop_gateway: 'global/gateways/default-internet-gateway' },
    'the route for 0.0.0.0/0 goes straight to the internet',
  ],
  [
    'sql_database_instance',
    networks('203.0.113.0/24'),
    networks('203.0.113.0/24', ANY),
    'settings.ip_configuration.authorized_networks admits any address',
  ],
  [
    'sql_database_instance',
    sql({ ipv4_enabled: false }),
    sql({ ipv4_enabled: true }),
    'settings.ip_configuration.ipv4_enabled is true',
  ],
  ['container_cluster', cluster(['203.0.113.0/24']), cluster([ANY]), 'the control plane admits any address'],
  [
    'container_cluster',
    cluster(['203.0.113.0/24']),
    { master_authorized_networks_config: [] },
    'the control plane admits any address',
  ],
  [
    'container_cluster',
    cluster([], { gcp_public_cidrs_access_enabled: false }),
    cluster([], { gcp_public_cidrs_access_enabled: true }),
    'the control plane admits every Google Cloud customer',
  ],
  ['container_cluster', privateEndpoint(true), privateEndpoint(false), 'the control plane admits any address'],
  [
    'storage_bucket',
    { public_access_prevention: 'enforced' },
    { public_access_prevention: 'inherited' },
    'public_access_prevention is "inherited"',
  ],
  [
    'storage_bucket_iam_binding',
    binding('roles/storage.objectViewer', ANN),
    binding('roles/storage.objectViewer', ANN, 'allUsers'),
    'anyone has roles/storage.objectViewer, as allUsers',
  ],
  [
    'cloud_run_v2_service_iam_member',
    { role: 'roles/run.invoker', member: ANN },
    { role: 'roles/run.invoker', member: 'allAuthenticatedUsers' },
    'anyone has roles/run.invoker, as allAuthenticatedUsers',
  ],
  [
    'kms_crypto_key_iam_policy',
    policy(binding('roles/viewer', ANN)),
    policy(binding('roles/viewer', 'allUsers', ANN)),
    'anyone has roles/viewer, as allUsers',
  ],
  [
    'storage_bucket_acl',
    { predefined_acl: 'private' },
    { predefined_acl: 'publicRead' },
    'anyone has READER, as allUsers',
  ],
  [
    'bigquery_dataset',
    { access: [] },
    { access: [{ role: 'READER', special_group: 'allAuthenticatedUsers' }] },
    'anyone has READER, as allAuthenticatedUsers',
  ],
  [
    'compute_instance',
    { network_interface: [{ name: 'nic0', access_config: [] }] },
    { network_interface: [{ name: 'nic0', access_config: [{ nat_ip: '' }] }] },
    'network_interface.access_config is set',
  ],
  [
    'cloud_run_v2_service',
    { ingress: 'INGRESS_TRAFFIC_INTERNAL_ONLY' },
    { ingress: 'INGRESS_TRAFFIC_ALL' },
    'ingress is "INGRESS_TRAFFIC_ALL"',
  ],
] as const;

describe.each(EXPOSURES)('%s %#', (type, closed, opened, what) => {
  test(`opening it is an exposure: ${what}`, () => {
    expect(live(type, closed, opened).exposure).toMatchObject({ side: 'live', what });
    expect(merged(type, closed, opened).exposure).toMatchObject({ side: 'code', what });
  });

  test('closing it is none, and no noise rule mutes the opening', () => {
    expect(merged(type, opened, closed).exposure).toBeUndefined();
    expect(live(type, opened, closed).exposure?.side).toBe('code');
    const rules = Object.keys({ ...closed, ...opened }).map((attribute) => ({
      attribute,
      reason: 'r',
      expires: '2099-01-01',
      where: 'w',
    }));
    const muter = new Muter(rules, '2030-01-01T00:00:00.000Z');
    expect(
      reportOf(edited(`google_${type}.a`, { state: closed, live: opened }), { muter }).findings[0].exposure,
    ).toBeDefined();
  });
});

test.each([
  ['compute_firewall', firewall({}), firewall({ source_ranges: ['35.235.240.0/20'] })],
  ['compute_firewall', firewall({}), firewall({ source_tags: ['internet'] })],
  [
    'compute_firewall',
    firewall({ direction: 'EGRESS', destination_ranges: ['10.0.0.0/8'] }),
    firewall({ direction: 'EGRESS', destination_ranges: [ANY] }),
  ],
  ['compute_firewall', firewall({ disabled: true }), open({ disabled: true })],
  [
    'compute_route',
    { dest_range: '199.36.153.8/30' },
    { dest_range: '199.36.153.8/30', next_hop_gateway: 'default-internet-gateway' },
  ],
  ['sql_database_instance', networks(), networks('203.0.113.7/32')],
  ['container_cluster', cluster(['203.0.113.0/24']), cluster([])],
  [
    'container_cluster',
    { master_authorized_networks_config: [] },
    cluster([], { gcp_public_cidrs_access_enabled: true }),
  ],
  ['container_cluster', { ...privateEndpoint(true), ...cluster([]) }, { ...privateEndpoint(true), ...cluster([ANY]) }],
])('this change to a %s opens nothing (%#)', (type, state, code) => {
  expect(merged(type, state, code).exposure).toBeUndefined();
});

test.each([
  [
    'project_iam_binding',
    binding('roles/viewer', ANN),
    binding('roles/viewer', ANN, BOB),
    `roles/viewer to ${BOB}`,
    undefined,
  ],
  [
    'project_iam_policy',
    policy(binding('roles/viewer', ANN)),
    policy(binding('roles/viewer', ANN), binding('roles/owner', BOB)),
    `roles/owner to ${BOB}`,
    true,
  ],
  [
    'folder_iam_binding',
    { ...binding('roles/editor', ANN), condition: UNTIL_2030 },
    { ...binding('roles/editor', ANN), condition: [] },
    `roles/editor to ${ANN}`,
    true,
  ],
  [
    'project_iam_custom_role',
    { permissions: ['storage.objects.get'] },
    { permissions: ['storage.objects.get', 'resourcemanager.projects.setIamPolicy'] },
    'resourcemanager.projects.setIamPolicy',
    true,
  ],
  [
    'compute_instance',
    { service_account: [] },
    { service_account: [{ email: 'ci@shop.iam.gserviceaccount.com' }] },
    'what the service account ci@shop.iam.gserviceaccount.com has',
    undefined,
  ],
  [
    'cloud_run_v2_service',
    { template: [{ service_account: '' }] },
    { template: [{ service_account: 'ci@shop.iam.gserviceaccount.com' }] },
    'what the service account ci@shop.iam.gserviceaccount.com has',
    undefined,
  ],
])('%s grants only in one direction', (type, less, more, what, everything) => {
  const finding = live(type, less, more);
  expect(finding.grants).toEqual({ side: 'live', what, everything });
  expect(kindsOf(finding)).toEqual(['identity']);
  expect(merged(type, more, less).grants).toBeUndefined();
});

test.each([
  ['sql_database_instance', { deletion_protection: true }, { deletion_protection: false }],
  [
    'sql_database_instance',
    { settings: [{ deletion_protection_enabled: true }] },
    { settings: [{ deletion_protection_enabled: false }] },
  ],
  ['sql_database_instance', sql({ ssl_mode: 'ENCRYPTED_ONLY' }), sql({ ssl_mode: 'ALLOW_UNENCRYPTED_AND_ENCRYPTED' })],
  ['storage_bucket', { versioning: [{ enabled: true }] }, { versioning: [{ enabled: false }] }],
  ['storage_bucket', { encryption: [{ default_kms_key_name: 'k' }] }, { encryption: [] }],
  ['compute_subnetwork', { log_config: [{ flow_sampling: 0.5 }] }, { log_config: [] }],
  ['container_cluster', { enable_legacy_abac: false }, { enable_legacy_abac: true }],
])('a %s is less protected in one direction only (%#)', (type, safe, unsafe) => {
  expect(kindsOf(live(type, safe, unsafe))).toEqual(['protection']);
  expect(kindsOf(merged(type, unsafe, safe))).toEqual([]);
});

test('a service account and its keys are identities, but its description is not', () => {
  expect(kindsOf(live('service_account', { disabled: true }, { disabled: false }))).toEqual(['identity']);
  expect(kindsOf(live('service_account', { description: 'a' }, { description: 'b' }))).toEqual([]);
  const key = created('service_account_key', { service_account_id: 'projects/shop/serviceAccounts/ci@shop' });
  expect(key.grants.what).toBe('a key of ci@shop');
});

test('a new resource is judged, but not for what most new resources have', () => {
  expect(kindsOf(created('compute_firewall', open()))).toEqual(['exposure']);
  expect(kindsOf(created('container_cluster', cluster([ANY])))).toEqual(['exposure']);
  expect(kindsOf(created('container_cluster', { name: 'c' }))).toEqual([]);
  expect(kindsOf(created('sql_database_instance', sql({ ipv4_enabled: true })))).toEqual([]);
  const member = created('project_iam_member', { role: 'roles/owner' }, { after_unknown: { member: true } });
  expect(member.grants).toEqual({ side: 'code', what: 'roles/owner to a principal', everything: true });
});

test('a sensitive member is not quoted', () => {
  const change = { before_sensitive: { members: true }, after_sensitive: { members: true } };
  const plan = edited(
    'google_project_iam_binding.a',
    { state: binding('roles/viewer', ANN), live: binding('roles/viewer', BOB) },
    { change },
  );
  expect(findingOf(plan).grants.side).toBe('live');
  expect(JSON.stringify(findingOf(plan))).not.toContain('bob@');
});

test.each([
  ...['storage_bucket', 'sql_database_instance', 'bigquery_table', 'compute_disk', 'kms_crypto_key', 'project'].map(
    (type) => [type, {}, ['data']],
  ),
  ['compute_address', {}, ['destroy']],
  ['compute_firewall', open(), ['destroy']],
  ['compute_firewall', denying(), ['exposure', 'destroy']],
  ['project_iam_audit_config', {}, ['protection', 'destroy']],
])('the destroy of a %s %j has the risks %j', (type, values, kinds) => {
  expect(kindsOf(destroyed(type, values))).toEqual(kinds);
});

test('inspect advises closing a firewall that was opened by hand, and says that it read no log', async () => {
  const [finding] = (await inspectFault('google-firewall-open')).findings;
  expect(finding).toMatchObject({
    risks: [{ kind: 'exposure', reason: 'it is open to the internet: port 22 admits any address' }],
    recommended: { path: 'revert-live' },
    attribution: { status: 'not-checked' },
  });
});

test('a check of either provider says what it left out', () => {
  expect(notCheckedIn(['aws', 'google-beta', 'random'])).toEqual([
    expect.stringContaining('the identity that the google-beta provider plans with'),
  ]);
  expect(notCheckedIn(['google'])).toHaveLength(1);
});
