import { SUBSCRIPTION_SCOPE } from '../../sandbox/azure/identities.js';
import { definitionId, ROLES } from '../../sandbox/azure/roles.js';
import { nameAzureResources } from '../../src/modules/clouds/azure/inventory/names.js';
import { listAzureMembers } from '../../src/modules/clouds/azure/members/lister.js';
import { declaredIn } from '../../src/modules/engines/bicep/rules/comparison.js';
import { readStored } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { connect } from '../support/azure-clients.js';
import { groupOf, inGroupOf, nsgOf, SSH } from '../support/azure-root.js';

const GROUP = groupOf('a');
const NSG = nsgOf('a');
const SQL = inGroupOf('a', 'Sql/servers/db');
const VNET = inGroupOf('a', 'Network/virtualNetworks/main');
const VAULT = inGroupOf('a', 'KeyVault/vaults/keys');
const ASSIGNMENTS = 'Microsoft.Authorization/roleAssignments';
const IDENTITY = "[reference('identity', '2023-01-31').principalId]";

const policy = (objectId, secrets = ['get']) => ({ objectId, permissions: { secrets } });
const grant = (role, principalId, principalType = 'ServicePrincipal') => ({
  properties: { roleDefinitionId: definitionId(ROLES[role]), principalId, principalType },
});

let cloud, clients;
const assign = (scope, name, body) => cloud.put('oncall', `${scope}/providers/${ASSIGNMENTS}/${name}`, body);
beforeAll(async () => {
  ({ cloud, clients } = await connect());
  const resources = {
    [GROUP]: {},
    [NSG]: { securityRules: ['https', 'ssh'].map((name) => ({ name, ...SSH })) },
    [SQL]: {},
    [`${SQL}/firewallRules/all`]: { startIpAddress: '0.0.0.0', endIpAddress: '255.255.255.255' },
    [`${SQL}/databases/app`]: {},
    [VNET]: {
      subnets: [{ name: 'app', properties: { addressPrefix: '10.0.0.0/24', ipConfigurations: [{ id: 'x' }] } }],
    },
    [`${VNET}/virtualNetworkPeerings/out`]: { remoteVirtualNetwork: { id: `${VNET}2` }, peeringState: 'Connected' },
    [VAULT]: { accessPolicies: [policy('p1'), policy('p2', ['all'])] },
  };
  for (const [id, properties] of Object.entries(resources)) await cloud.put('oncall', id, { properties });
  await assign(GROUP, 'g', grant('Owner', 'pat', 'User'));
  await assign(SQL, 's', grant('AcrPull', 'app'));
  await assign(`${SQL}/databases/app`, 'd', grant('Operator', 'kim'));
});

const tracked = (type, id, rest = {}) => {
  const values = { id, ...rest };
  return { address: `${type}.a`, type, values, stored: values, arguments: [], importing: false };
};
const list = (state, through = clients) => listAzureMembers(through, nameAzureResources(state));
const undeclared = async (state) =>
  (await list(state)).flatMap(({ attribute, members, notChecked }) =>
    notChecked
      ? [`${attribute}: ${notChecked}`]
      : members.filter(({ isInPlan }) => !isInPlan).map(({ label }) => `${attribute} ${label}`),
  );

test('with azurerm, it lists what a plan does not refresh, and the assignments of each scope alone', async () => {
  const earlier = cloud.calls.length;
  const state = [
    tracked('azurerm_resource_group', GROUP),
    tracked('azurerm_mssql_server', SQL),
    tracked('azurerm_network_security_group', NSG),
    tracked('azurerm_virtual_network', VNET),
    tracked('azurerm_key_vault', VAULT),
    tracked('azapi_update_resource', `${SQL}/databases/app`),
    tracked('azurerm_mssql_server', `${SQL}-gone`),
    tracked('azurerm_resource_group', groupOf('gone')),
  ];
  expect(await undeclared(state)).toEqual([
    'role_assignment Owner for pat',
    'firewall_rule all (0.0.0.0 to 255.255.255.255)',
    'role_assignment AcrPull for app',
    'peering out (with main2)',
  ]);
  const lists = cloud.calls.slice(earlier).filter(({ path }) => path.endsWith(ASSIGNMENTS));
  expect(lists).toHaveLength(2);
});

test("a member's value leaves out what changes with its use, and a custom role comes with its actions", async () => {
  const state = [
    tracked('azapi_resource', VNET, { body: {} }),
    tracked('azurerm_mssql_database', `${SQL}/databases/app`),
  ];
  const [subnet, peering, assignment] = (await list(state)).flatMap(({ members }) => members);
  expect([subnet.value, peering.value]).toEqual([
    { name: 'app', addressPrefix: '10.0.0.0/24' },
    { name: 'out', remoteVirtualNetwork: { id: `${VNET}2` } },
  ]);
  expect(assignment).toMatchObject({
    label: 'Operator for kim',
    asResource: { values: { properties: { permissions: [{ actions: ['*'] }] } } },
  });
});

test("azapi's body and a privileged assignment declare members", async () => {
  const group = tracked('azapi_resource', NSG, { body: { properties: { securityRules: [{ name: 'HTTPS' }] } } });
  expect(await undeclared([group])).toEqual(['security_rule ssh (allow tcp 22 from *)']);
  expect(await undeclared([{ ...group, ignored: ['body'] }])).toEqual([expect.stringContaining('ignore_changes')]);
  const schedule = (principal_id) =>
    tracked('azurerm_pim_eligible_role_assignment', `${GROUP}|role|${principal_id}`, {
      scope: GROUP,
      role_definition_id: definitionId(ROLES.Owner),
      principal_id,
    });
  const beside = (principal) => undeclared([tracked('azurerm_resource_group', GROUP), schedule(principal)]);
  expect([await beside('pat'), await beside('kim')]).toEqual([[], ['role_assignment Owner for pat']]);
});

test('a list that is denied, or cut, is not checked', async () => {
  const state = [tracked('azurerm_mssql_server', SQL)];
  cloud.deny(/\/(?:firewallRules|roleAssignments)\/read$/);
  const denied = await list(state);
  cloud.deny(undefined);
  expect(denied.map(({ notChecked }) => notChecked)).toEqual(
    expect.arrayContaining([
      'access to its firewallRules was denied; allow Microsoft.Sql/servers/firewallRules/read',
      `access to the role assignments was denied; allow ${ASSIGNMENTS}/read on rg-a`,
    ]),
  );
  const endless = { list: () => Promise.resolve({ items: [{ id: 'a' }], complete: false }) };
  expect((await list(state, endless))[0]).toMatchObject({
    members: [],
    notChecked: expect.stringContaining('more than'),
  });
});

describe('beside a what-if', () => {
  const change = (resourceId, properties, rest = {}) => ({
    changeType: 'NoChange',
    resourceId,
    after: { properties },
    ...rest,
  });
  const beside = (changes, potentialChanges = [], allowlist?) =>
    undeclared(declaredIn(readStored({ result: { changes, potentialChanges }, options: { now: '2030', allowlist } })));
  const https = { securityRules: [{ name: 'https' }] };
  const differing = (path, before) =>
    change(NSG, https, { changeType: 'Modify', delta: [{ path, propertyChangeType: 'Delete', before }] });
  const SSH_RULE = 'security_rule ssh (allow tcp 22 from *)';

  test('a rule that it reports is not reported again, and one that it does not is', async () => {
    expect(await beside([change(NSG, https)])).toEqual([SSH_RULE]);
    expect(await beside([differing('properties.securityRules.1', { name: 'ssh' })])).toEqual([]);
    expect(await beside([differing('properties.securityRules', [{ name: 'ssh' }])])).toEqual([]);
    expect(await beside([differing('properties.flushConnection', true)])).toEqual([SSH_RULE]);
    const type = 'Microsoft.Network/networkSecurityGroups';
    const allowlist = [{ type, path: 'properties.securityRules.*', reason: 'child resources' }];
    expect(await beside([differing('properties.securityRules.1', { name: 'ssh' })], [], allowlist)).toEqual([SSH_RULE]);
  });

  test('a parent that is not deployed has none, and one whose list is not evaluated is not checked', async () => {
    expect(await beside([change(SQL, {}, { changeType: 'Create' })])).toEqual([]);
    expect(await beside([change(NSG, { securityRules: "[reference('rules').list]" })])).toEqual([
      "security_rule: the what-if did not evaluate the template's securityRules",
    ]);
    expect(await beside([{ changeType: 'Deploy', resourceId: NSG }])).toEqual([
      expect.stringContaining('does not show'),
    ]);
  });

  test('policies that several modules add, or may add, are declared', async () => {
    const adding = (...accessPolicies) => change(`${VAULT}/accessPolicies/add`, { accessPolicies });
    const vault = change(VAULT, {});
    expect(await beside([vault, adding(policy('p1'))])).toEqual(['access_policy for p2']);
    expect(await beside([vault, adding(policy('p1')), adding(policy('p2'))])).toEqual([]);
    expect(await beside([vault, adding(policy('p1'))], [adding(policy('p2'))])).toEqual([]);
    expect(await beside([vault, adding(policy(IDENTITY))])).toEqual(['access_policy for p2']);
  });

  test('an assignment whose id is not worked out accounts for one that fits it, and for none of two', async () => {
    const unsupported = (scope, role, start = `extensionResourceId('${scope}', '${ASSIGNMENTS}'`) => ({
      changeType: 'Unsupported',
      resourceId: `[${start}, guid(reference('identity').principalId))]`,
      after: { type: ASSIGNMENTS, ...grant(role, IDENTITY) },
    });
    const roles = async (...others) =>
      (await beside([change(GROUP, {}), change(SQL, {}), ...others])).filter((text) => text.startsWith('role'));
    const owner = 'role_assignment Owner for pat';
    const pull = 'role_assignment AcrPull for app';
    expect(await roles(unsupported(SQL, 'AcrPull'))).toEqual([owner]);
    const formatted = `format('${SQL.replace(SUBSCRIPTION_SCOPE, '/subscriptions/{0}')}/providers/'`;
    expect(await roles(unsupported(SQL, 'AcrPull', formatted))).toEqual([owner]);
    expect(await roles(unsupported(SQL, 'Reader'), unsupported(GROUP, 'AcrPull'))).toEqual([owner, pull]);
    // That one is a person's, and the template's is an identity's.
    expect(await roles(unsupported(GROUP, 'Owner'))).toEqual([owner, pull]);
    await assign(SQL, 's2', grant('AcrPull', 'other'));
    expect(await roles(unsupported(SQL, 'AcrPull'))).toEqual([owner, pull, 'role_assignment AcrPull for other']);
  });
});
