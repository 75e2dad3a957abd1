import { Muter } from '../../src/domain/noise/rules.js';
import { risksOf } from '../../src/domain/risk/risk.js';
import { CLOUD_RULES, notCheckedIn } from '../../src/modules/clouds/index.js';
import { inspectFault } from '../support/faults.js';
import { edited, entry, findingOf } from '../support/plans.js';

const live = (type, state, now, options = {}) =>
  findingOf(edited(`kubernetes_${type}.a`, { state, live: now }), options);
const merged = (type, state, code) => findingOf(edited(`kubernetes_${type}.a`, { state, code }));
const created = (type, values) =>
  findingOf({ resource_changes: [entry(`kubernetes_${type}.a`, ['create'], null, values)] });
const destroyed = (type, values = {}) =>
  findingOf({ resource_changes: [entry(`kubernetes_${type}.a`, ['delete'], { id: 'a', ...values }, null)] });
const kindsOf = (finding) => risksOf(finding, CLOUD_RULES).map(({ kind }) => kind);

const ANY = '0.0.0.0/0';
const metadata = (rest = {}) => [{ name: 'a', ...rest }];
const manifest = (apiVersion, kind, rest = {}) => ({
  manifest: { apiVersion, kind },
  object: { apiVersion, kind, metadata: { name: 'a' }, ...rest },
});
const service = (spec, annotations = {}) => ({
  metadata: metadata({ annotations }),
  spec: [{ type: 'LoadBalancer', port: [{ port: 5432, protocol: 'TCP' }], ...spec }],
});
const INTERNAL = { 'networking.gke.io/load-balancer-type': 'Internal' };
const ingress = (paths, annotations = {}, spec = {}) => ({
  metadata: metadata({ annotations }),
  spec: [
    {
      rule: [{ host: 'shop.example.com', http: [{ path: paths.map((path) => ({ path, path_type: 'Prefix' })) }] }],
      ...spec,
    },
  ],
});
const networkPolicy = (spec) => ({
  spec: [{ pod_selector: [{ match_labels: {} }], policy_types: ['Ingress'], ingress: [], ...spec }],
});
const admitting = (from, port = '80') => networkPolicy({ ingress: [{ from, ports: [{ port, protocol: 'TCP' }] }] });
const pods = (match_labels, rest = {}) => [
  { pod_selector: [{ match_labels }], namespace_selector: [], ip_block: [], ...rest },
];
const addresses = (cidr, ...except) => [{ ip_block: [{ cidr, except }] }];
const policyManifest = (spec) =>
  manifest('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {}, ...spec } });
const serviceManifest = (type, apiVersion = 'v1') =>
  manifest(apiVersion, 'Service', { spec: { type, ports: [{ port: 80 }] } });

const EXPOSURES = [
  ['service_v1', service({ type: 'ClusterIP' }), service({}), 'port 5432 admits any address'],
  [
    'service',
    service({ load_balancer_source_ranges: ['203.0.113.0/24'] }),
    service({ load_balancer_source_ranges: [] }),
    'port 5432 admits any address',
  ],
  [
    'service',
    service({}, { 'service.beta.kubernetes.io/load-balancer-source-ranges': '10.0.0.0/8, 203.0.113.0/24' }),
    service({}),
    'port 5432 admits any address',
  ],
  ['service', service({}, INTERNAL), service({}), 'port 5432 admits any address'],
  [
    'service',
    service({ type: 'ClusterIP' }),
    service({ type: 'ClusterIP', external_ips: ['203.0.113.7'] }),
    'port 5432 admits any address',
  ],
  [
    'service',
    service({ type: 'ClusterIP' }),
    service({ type: 'NodePort' }),
    'port 5432 can be reached from outside the cluster, as a NodePort service',
    true,
  ],
  ['manifest', serviceManifest('ClusterIP'), serviceManifest('LoadBalancer'), 'port 80 admits any address'],
  ['ingress_v1', ingress(['/shop']), ingress(['/shop', '/admin']), 'shop.example.com/admin admits any address'],
  ['ingress_v1', ingress(['/shop']), ingress(['/']), 'shop.example.com/ admits any address'],
  [
    'ingress',
    ingress(['/'], { 'nginx.ingress.kubernetes.io/whitelist-source-range': '10.0.0.0/8' }),
    ingress(['/']),
    'shop.example.com/ admits any address',
  ],
  [
    'ingress_v1',
    ingress(['/'], {}, { ingress_class_name: 'nginx-internal' }),
    ingress(['/'], {}, { ingress_class_name: 'nginx' }),
    'shop.example.com/ admits any address',
  ],
  [
    'network_policy',
    networkPolicy({}),
    networkPolicy({ ingress: [{ from: [], ports: [] }] }),
    'every port admits any address',
  ],
  ['network_policy', admitting(addresses('10.0.0.0/8')), admitting(addresses(ANY)), 'port 80 admits any address'],
  [
    'network_policy',
    admitting(addresses('10.0.0.0/8', '10.1.0.0/16')),
    admitting(addresses('10.0.0.0/8')),
    'port 80 admits 10.0.0.0/8',
    true,
  ],
  [
    'network_policy_v1',
    admitting(pods({ app: 'web' })),
    admitting(pods({})),
    'port 80 admits every pod of its namespace',
    true,
  ],
  [
    'network_policy_v1',
    admitting(pods({ app: 'web' })),
    admitting(pods({ app: 'web' }, { namespace_selector: [{ match_labels: {} }] })),
    'port 80 admits more pods of other namespaces',
    true,
  ],
  [
    'network_policy',
    networkPolicy({ policy_types: ['Ingress', 'Egress'] }),
    networkPolicy({ policy_types: ['Egress'] }),
    'the network policy no longer restricts ingress',
    true,
  ],
  [
    'network_policy',
    networkPolicy({}),
    networkPolicy({ pod_selector: [{ match_labels: { app: 'db' } }] }),
    'the network policy restricts the ingress of fewer pods',
    true,
  ],
  [
    'manifest',
    policyManifest({ ingress: null }),
    policyManifest({ ingress: [{ ports: [{ port: 80, endPort: 90 }] }] }),
    'port 80-90 admits any address',
  ],
].map(([type, closed, opened, what, notPublic]) => ({ type, closed, opened, what, notPublic }));

describe.each(EXPOSURES)('$type $#', ({ type, closed, opened, what, notPublic }) => {
  test(`opening it is an exposure: ${what}`, () => {
    expect(live(type, closed, opened).exposure).toEqual({ side: 'live', what, notPublic });
    expect(merged(type, closed, opened).exposure).toEqual({ side: 'code', what, notPublic });
  });

  test('closing it is none, and no noise rule mutes the opening', () => {
    expect(merged(type, opened, closed).exposure).toBeUndefined();
    expect(live(type, opened, closed).exposure?.side).toBe('code');
    const rules = Object.keys(opened).map((attribute) => ({
      attribute,
      reason: 'r',
      expires: '2099-01-01',
      where: 'w',
    }));
    expect(live(type, closed, opened, { muter: new Muter(rules, '2030-01-01T00:00:00.000Z') }).exposure).toBeDefined();
  });
});

test.each([
  ['service', service({}), service({ type: 'NodePort' })],
  ['service', service({}, INTERNAL), service({ load_balancer_source_ranges: [ANY] }, INTERNAL)],
  ['ingress_v1', ingress(['/']), ingress(['/', '/admin'])],
  [
    'network_policy',
    networkPolicy({ policy_types: ['Egress'] }),
    { spec: [{ ...admitting([]).spec[0], policy_types: ['Ingress', 'Egress'] }] },
  ],
  // A custom resource that only has the name of a built-in kind.
  [
    'manifest',
    serviceManifest('ClusterIP', 'serving.knative.dev/v1'),
    serviceManifest('LoadBalancer', 'serving.knative.dev/v1'),
  ],
])('this change to a %s opens nothing (%#)', (type, state, code) => {
  expect(merged(type, state, code).exposure).toBeUndefined();
});

const OPS = { kind: 'Group', name: 'ops', namespace: 'default' };
const CI = { kind: 'ServiceAccount', name: 'ci', namespace: 'build' };
const binding = (name, ...subject) => ({ role_ref: [{ kind: 'ClusterRole', name }], subject });
const bindingManifest = (...subjects) =>
  manifest('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', {
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects,
  });
const role = (verbs, resources, rest = {}) => ({ rule: [{ api_groups: [''], verbs, resources, ...rest }] });
const roleManifest = (...verbs) =>
  manifest('rbac.authorization.k8s.io/v1', 'Role', {
    rules: [{ apiGroups: ['apps'], resources: ['deployments'], verbs }],
  });
const deployment = (spec) => ({ spec: [{ template: [{ spec: [spec] }] }] });

test.each([
  [
    'cluster_role_binding_v1',
    binding('cluster-admin', OPS),
    binding('cluster-admin', OPS, CI),
    'the ClusterRole cluster-admin to ServiceAccount build/ci',
    true,
  ],
  [
    'role_binding',
    binding('cluster-admin', CI),
    binding('cluster-admin', OPS, CI),
    'the ClusterRole cluster-admin to Group ops',
    undefined,
  ],
  [
    'manifest',
    bindingManifest(OPS),
    bindingManifest(OPS, CI),
    'the ClusterRole cluster-admin to ServiceAccount build/ci',
    true,
  ],
  ['role_v1', role(['get'], ['pods']), role(['get'], ['pods', 'secrets']), 'get on secrets', undefined],
  [
    'role',
    role(['get'], ['secrets'], { resource_names: ['tls'] }),
    role(['get'], ['secrets'], { resource_names: [] }),
    'get on secrets',
    undefined,
  ],
  ['cluster_role', role(['get'], ['pods']), role(['*'], ['*'], { api_groups: ['*'] }), '* on *', true],
  ['cluster_role_v1', role(['get'], ['users']), role(['get', 'impersonate'], ['users']), 'impersonate on users', true],
  [
    'cluster_role',
    role(['get'], [], { non_resource_urls: ['/healthz'] }),
    role(['get'], [], { non_resource_urls: ['*'] }),
    'get on *',
    undefined,
  ],
  ['manifest', roleManifest('get'), roleManifest('get', 'delete'), 'delete on deployments.apps', undefined],
  [
    'cluster_role',
    { metadata: metadata({ labels: {} }) },
    { metadata: metadata({ labels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } }) },
    'its rules to the role view',
    undefined,
  ],
  [
    'service_account_v1',
    { metadata: metadata({ annotations: {} }) },
    { metadata: metadata({ annotations: { 'iam.gke.io/gcp-service-account': 'ci@shop' } }) },
    'what the cloud identity ci@shop has',
    undefined,
  ],
  [
    'deployment_v1',
    deployment({ service_account_name: '' }),
    deployment({ service_account_name: 'ci' }),
    'what the service account ci has',
    undefined,
  ],
])('%s grants only in one direction (%#)', (type, less, more, what, everything) => {
  const finding = live(type, less, more);
  expect(finding.grants).toEqual({ side: 'live', what, everything });
  expect(kindsOf(finding)).toEqual(['identity']);
  expect(merged(type, more, less).grants).toBeUndefined();
});

test("a role's labels and annotations change nobody's access", () => {
  const annotated = (annotations) => ({ ...role(['get'], ['pods']), metadata: metadata({ annotations }) });
  expect(kindsOf(live('cluster_role', annotated({}), annotated({ 'example.com/owner': 'ops' })))).toEqual([]);
});

test.each([
  ['deployment', deployment({ host_network: false }), deployment({ host_network: true })],
  [
    'deployment',
    deployment({ container: [{ name: 'c', security_context: [] }] }),
    deployment({ container: [{ name: 'c', security_context: [{ privileged: true }] }] }),
  ],
  ['manifest', manifest('v1', 'Pod', { spec: { hostPID: null } }), manifest('v1', 'Pod', { spec: { hostPID: true } })],
  [
    'persistent_volume',
    { spec: [{ persistent_volume_reclaim_policy: 'Retain' }] },
    { spec: [{ persistent_volume_reclaim_policy: 'Delete' }] },
  ],
  ['ingress_v1', ingress(['/'], {}, { tls: [{ hosts: ['*.example.com'] }] }), ingress(['/'], {}, { tls: [] })],
  ['network_policy', networkPolicy({ policy_types: ['Ingress', 'Egress'] }), networkPolicy({})],
])('a %s is less protected in one direction only (%#)', (type, safe, unsafe) => {
  expect(kindsOf(live(type, safe, unsafe))).toEqual(['protection']);
  expect(kindsOf(merged(type, unsafe, safe))).toEqual([]);
});

test('a new object is judged, but not for what most new objects have', () => {
  expect(kindsOf(created('service', service({})))).toEqual(['exposure']);
  expect(kindsOf(created('manifest', { manifest: bindingManifest(CI).object, object: null }))).toEqual(['identity']);
  expect(kindsOf(created('service', service({}, INTERNAL)))).toEqual([]);
  expect(kindsOf(created('ingress_v1', ingress(['/'])))).toEqual([]);
  expect(kindsOf(created('network_policy', admitting(pods({ app: 'web' }))))).toEqual([]);
});

test.each([
  ...['persistent_volume', 'persistent_volume_claim_v1', 'namespace', 'secret_v1', 'stateful_set'].map((type) => [
    type,
    {},
    ['data'],
  ]),
  ['manifest', manifest('v1', 'PersistentVolumeClaim'), ['data']],
  ['manifest', manifest('apps/v1', 'Deployment'), ['destroy']],
  ['service', service({}), ['destroy']],
  ['network_policy', networkPolicy({}), ['exposure', 'destroy']],
])('the destroy of a %s has its risks (%#)', (type, values, kinds) => {
  expect(kindsOf(destroyed(type, values))).toEqual(kinds);
});

test('inspect advises removing a subject that was bound by hand, and says that it read no log', async () => {
  const [finding] = (await inspectFault('kubernetes-binding')).findings;
  expect(finding).toMatchObject({
    risks: [{ kind: 'identity' }],
    grants: {
      side: 'live',
      what: 'the ClusterRole cluster-admin to anyone (system:unauthenticated)',
      everything: true,
    },
    recommended: { path: 'revert-live' },
    attribution: { status: 'not-checked' },
  });
  expect(notCheckedIn(['kubernetes'])).toHaveLength(1);
});
