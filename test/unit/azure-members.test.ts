import { attribute, findAuditEvidence } from '../../src/domain/attribution/attribute.js';
import { parseRow } from '../../src/modules/clouds/azure/audit/activity-row.js';
import { toWatchedWrite } from '../../src/modules/clouds/azure/audit/feeds.js';
import { operationsIn } from '../../src/modules/clouds/azure/audit/operations.js';
import { armImportId, azurermTypesOf } from '../../src/modules/clouds/azure/imports/ids.js';
import { nameAzureResources } from '../../src/modules/clouds/azure/inventory/names.js';
import { AZURE_MEMBERS } from '../../src/modules/clouds/azure/members/rules.js';
import {
  bicepLiteral,
  renderDeclaration,
  writableSettings,
} from '../../src/modules/engines/bicep/fixes/declaration.js';
import { activityContext, call, GROUP, inGroup } from '../support/activity.js';
import { at } from '../support/events.js';

const NSG = inGroup('Network/networkSecurityGroups/Web');
const TABLE = inGroup('Network/routeTables/private');
const VNET = inGroup('Network/virtualNetworks/main');
const VAULT = inGroup('KeyVault/vaults/keys');
const SQL = inGroup('Sql/servers/db');
const HUB = inGroup('Network/virtualHubs/hub/hubRouteTables/spokes');
const ASSIGNMENT = `${SQL}/providers/Microsoft.Authorization/roleAssignments/a1`;
const OWNER = '/providers/Microsoft.Authorization/roleDefinitions/8e3af657-a8ff-443c-a75c-2fe8c4bcb635';

const ssh = (source = '*', name = 'ssh') => ({
  name,
  access: 'Allow',
  direction: 'Inbound',
  protocol: 'Tcp',
  priority: 200,
  source_address_prefix: source,
  source_address_prefixes: [],
  destination_port_range: '22',
});
const policy = { object_id: 'P1', application_id: '', secret_permissions: ['Get', 'List'], key_permissions: [] };
const collectionOf = (type, values) => AZURE_MEMBERS.collectionsIn(`azurerm_${type}`, values)[0];
const rulesOf = (...rules) => collectionOf('network_security_group', { id: NSG, security_rule: rules }).members;
const ownedBy = (type, values) => AZURE_MEMBERS.ownedBy({ type, values });

describe('a block of a parent and the resource that manages it have one key', () => {
  test.each([
    [
      'network_security_group',
      NSG,
      'security_rule',
      ssh(),
      'ssh (allow tcp 22 from *)',
      'network_security_rule',
      `${NSG}/securityRules/ssh`,
    ],
    [
      'route_table',
      TABLE,
      'route',
      { name: 'out', address_prefix: '0.0.0.0/0', next_hop_type: 'Internet' },
      'out (0.0.0.0/0 to Internet)',
      'route',
      `${TABLE}/routes/out`,
    ],
    [
      'virtual_network',
      VNET,
      'subnet',
      { name: 'app', address_prefixes: ['10.0.1.0/24'] },
      'app (10.0.1.0/24)',
      'subnet',
      `${VNET}/subnets/app`,
    ],
    ['key_vault', VAULT, 'access_policy', policy, 'for P1', 'key_vault_access_policy', `${VAULT}/objectId/P1`],
    [
      'key_vault',
      VAULT,
      'access_policy',
      { ...policy, application_id: 'A1' },
      'for P1 through the application A1',
      'key_vault_access_policy',
      `${VAULT}/objectId/P1/applicationId/A1`,
    ],
    [
      'virtual_hub_route_table',
      HUB,
      'route',
      { name: 'all', destinations: ['10.0.0.0/8'], next_hop: VNET },
      'all (10.0.0.0/8 to main)',
      'virtual_hub_route_table_route',
      `${HUB}/routes/all`,
    ],
  ])('%s', (type, id, block: string, value: object, label, ownType, ownId: string) => {
    const { key, attribute: name, members } = collectionOf(type, { id, [block]: [value] });
    expect([name, members]).toMatchObject([block, [{ key: ownId.toLowerCase(), id: ownId, label, value }]]);
    const [owned] = ownedBy(`azurerm_${ownType}`, { ...value, id: ownId.replace('rg-app', 'RG-APP') });
    expect(owned).toEqual({ key: members[0].key, collection: key, label, reach: members[0].reach });
    expect(azurermTypesOf(members[0].target.id)).toEqual([`azurerm_${ownType}`]);
    expect(armImportId(members[0].target.id, [])).toBe(ownId);
  });
});

test.each([
  ['azurerm_mssql_firewall_rule', { id: `${SQL}/firewallRules/a` }, [`${SQL}/firewallRules/a`]],
  ['azurerm_sql_virtual_network_rule', { id: `${SQL}/virtualNetworkRules/a` }, [`${SQL}/virtualNetworkRules/a`]],
  ['azurerm_role_assignment', { id: `${ASSIGNMENT}|other-tenant` }, [ASSIGNMENT]],
  ['azapi_resource', { id: `${VNET}/subnets/a`, body: '{"properties":{}}' }, [`${VNET}/subnets/a`]],
  ['Microsoft.Network/virtualNetworks', { id: VNET, properties: { subnets: [{ name: 'a' }] } }, [`${VNET}/subnets/a`]],
  [
    'Microsoft.KeyVault/vaults/accessPolicies',
    { id: `${VAULT}/accessPolicies/add`, properties: { accessPolicies: [{ objectId: 'a' }, { objectId: '[f()]' }] } },
    [`${VAULT}/objectId/a`],
  ],
  [
    'azapi_resource_action',
    { id: `${VAULT}/accessPolicies/add`, body: { type: [], value: { properties: { accessPolicies: [policy] } } } },
    [`${VAULT}/objectId/P1`],
  ],
  [
    'Microsoft.KeyVault/vaults/accessPolicies',
    { id: `${VAULT}/accessPolicies/remove`, properties: { accessPolicies: [{ objectId: 'a' }] } },
    [],
  ],
  ['azurerm_subnet_route_table_association', { id: `${VNET}/subnets/a`, subnet_id: `${VNET}/subnets/a` }, []],
  ['azapi_update_resource', { id: `${VNET}/subnets/a`, body: {} }, []],
  ['azapi_resource', { id: VNET, body: { properties: { subnets: [{ name: 'refreshed' }] } } }, []],
  ['azurerm_network_security_group', { id: NSG, security_rule: [ssh()] }, []],
  ['azurerm_mssql_database', { id: `${SQL}/databases/a` }, []],
  ['terraform_data', { id: ASSIGNMENT }, []],
])('what a %s owns', (type, values, ids) => {
  expect(ownedBy(type, values).map(({ key }) => key)).toEqual(ids.map((id) => id.toLowerCase()));
});

test('a rule that admits more has the greater reach, and a deny rule has none', () => {
  const wide = { ...ssh(), destination_port_range: '*' };
  const reaches = rulesOf(ssh('10.0.0.1'), ssh('10.0.0.0/8'), ssh('Internet'), wide).map(({ reach }) => reach);
  expect(reaches).toEqual([1, 2 ** 24, 2 ** 32, 2 ** 48]);
  expect(rulesOf({ ...ssh(), access: 'Deny' }, ssh('AzureCloud')).map(({ reach }) => reach)).toEqual([
    undefined,
    undefined,
  ]);
  const range = (start_ip_address, end_ip_address) =>
    ownedBy('azurerm_mssql_firewall_rule', { id: `${SQL}/firewallRules/a`, start_ip_address, end_ip_address })[0];
  expect([range('10.0.0.0', '10.0.1.255'), range('0.0.0.0', '0.0.0.0')]).toMatchObject([
    { reach: 512 },
    { label: 'a (all of Azure)', reach: 2 ** 31 },
  ]);
});

test.each([
  ['Microsoft.Databricks-workspaces_UseOnly_databricks-worker-to-sql', 'Databricks'],
  ['Microsoft.Sql-managedInstances_UseOnly_mi-healthprobe-in-10-0-0-0-24-v11', 'managed instance'],
  ['k8s-azure-lb_allow_IPv4_556f7044ec033071ec0dfcf7cd85bc93', 'Kubernetes'],
  ['SecurityCenter-JITRule_1873102918_E1C3', 'Defender'],
])("%s is a controller's, and never built in", (name, reason) => {
  const [own, similar] = rulesOf(ssh('*', name), ssh('*', `my-${name}`));
  expect([own.byController, own.builtIn, similar.byController]).toEqual([
    expect.stringContaining(reason),
    undefined,
    undefined,
  ]);
});

describe('who made a member', () => {
  const findingFor = (id, path, live): never =>
    ({
      address: 'parent',
      type: 'azurerm_any',
      action: 'none',
      cause: 'undeclared',
      identity: {},
      member: { name: path, id },
      attributes: [{ path, live: [live], code: [], elements: [{ path, cause: 'undeclared', live }] }],
    }) as never;
  const shortName = (caller) => caller?.name.replace('@example.com', '') ?? '';
  const maker = (finding, calls) => shortName(attribute(finding, activityContext(calls)).callers[0]);
  const remover = (finding, calls) =>
    shortName(findAuditEvidence(finding, activityContext(calls), { from: at(5), to: at(30) }).caller);

  const RULE = `${NSG}/securityRules/ssh`;
  const rule = findingFor(RULE, 'security_rule', ssh());
  const sent = (source = '*', rest = {}) => ({
    name: 'ssh',
    properties: { sourceAddressPrefix: source, destinationPortRange: '22', ...rest },
  });
  const readBack = (source = '*') => sent(source, { provisioningState: 'Succeeded' });
  const own = (minute, who, source?) => call(minute, who, 'PUT', RULE, { body: sent(source) });
  const whole = (minute, who, ...securityRules) =>
    call(minute, who, 'PUT', NSG, { body: { properties: { securityRules } } });

  test.each([
    ['its own write', [own(1, 'pat')], 'pat'],
    ["its parent's write", [whole(1, 'kim'), whole(2, 'pat', sent())], 'pat'],
    ['not an apply that sends it again', [own(1, 'pat'), whole(2, 'kim', readBack())], 'pat'],
    ['nobody, where the log has only such an apply', [whole(2, 'kim', readBack())], ''],
    ["nobody, where the parent's write has no body", [call(1, 'kim', 'PUT', NSG)], ''],
    ['whoever widened it', [own(1, 'kim', '10.0.0.0/8'), own(2, 'pat')], 'pat'],
    ['whoever widened it in its parent', [own(1, 'kim', '10.0.0.0/8'), whole(2, 'pat', readBack())], 'pat'],
    ['whoever made it again', [own(1, 'kim'), call(2, 'lee', 'DELETE', RULE), own(3, 'pat')], 'pat'],
    ['a creation that has no body', [call(1, 'pat', 'PUT', RULE, { subStatus: 'Created' })], 'pat'],
    ['not the maker of another rule', [call(1, 'kim', 'PUT', `${RULE}2`, { body: sent() })], ''],
    ['not a write that failed', [call(1, 'kim', 'PUT', RULE, { body: sent(), then: ['Failed'] })], ''],
    ['not a write of another value', [own(1, 'kim', '10.0.0.0/8')], ''],
  ])('%s', (_, calls, name) => expect(maker(rule, calls)).toBe(name));

  test.each([
    ['its own delete', [call(9, 'lee', 'DELETE', RULE)], 'lee'],
    ['a write of its parent without it', [whole(8, 'kim', readBack()), whole(9, 'lee')], 'lee'],
    ["the group's delete", [call(9, 'lee', 'DELETE', GROUP)], 'lee'],
    [
      'not an edit before the delete',
      [own(7, 'kim', '10.0.0.0/8'), call(8, 'kim', 'PUT', RULE), whole(9, 'lee')],
      'lee',
    ],
    ['nobody, while the log lacks it', [call(8, 'kim', 'PUT', NSG)], ''],
  ])('removed by %s', (_, calls, name) => expect(remover(rule, [own(1, 'pat'), ...calls])).toBe(name));

  test('of one that predates the first check, a write of its parent counts only after one that lacked it', () => {
    const old = { ...(rule as object), member: { id: RULE, predates: true } };
    expect(maker(old, [whole(2, 'kim', sent())])).toBe('');
    expect(maker(old, [whole(1, 'kim'), whole(2, 'pat', sent())])).toBe('pat');
    expect(maker(old, [own(1, 'pat'), whole(2, 'kim', sent())])).toBe('pat');
  });

  test("an access policy is written through its vault, and another principal's is no part of it", () => {
    const finding = findingFor(`${VAULT}/objectId/P1`, 'access_policy', policy);
    const write = (minute, who, path, objectId, secrets = ['list', 'get']) =>
      call(minute, who, 'PUT', `${VAULT}${path}`, {
        body: { properties: { accessPolicies: [{ objectId, permissions: { secrets } }] } },
      });
    const added = write(2, 'pat', '/accessPolicies/add', 'p1');
    expect(maker(finding, [write(1, 'kim', '/accessPolicies/add', 'p2'), added, write(3, 'lee', '', 'p1')])).toBe(
      'pat',
    );
    expect(maker(finding, [write(1, 'kim', '', 'p1', ['get']), write(2, 'pat', '', 'p1')])).toBe('pat');
    expect(maker(finding, [call(1, 'kim', 'PUT', `${VAULT}/accessPolicies/add`)])).toBe('');
    const removals = [write(8, 'kim', '/accessPolicies/remove', 'p2'), write(9, 'lee', '/accessPolicies/remove', 'p1')];
    expect(remover(finding, [added, ...removals])).toBe('lee');
  });

  test('a write of its scope does not make a role assignment', () => {
    const finding = findingFor(ASSIGNMENT, 'role_assignment', { roleDefinitionId: `${GROUP}${OWNER}` });
    const scope = call(1, 'kim', 'PUT', SQL);
    const assigned = call(2, 'pat', 'PUT', ASSIGNMENT, { body: { Properties: { RoleDefinitionId: OWNER } } });
    expect([maker(finding, [scope]), maker(finding, [scope, assigned])]).toEqual(['', 'pat']);
  });
});

describe('a declaration to paste', () => {
  test('no value can end its string, start an expression or hide a character', () => {
    expect(bicepLiteral({ "it's": "a'\\${b}\n\u001b\u202e", half: 0.5, none: {} })).toBe(
      "{ 'it\\'s': 'a\\'\\\\\\${b}\\n\\u{1b}\\u{202e}', half: json('0.5'), none: {} }",
    );
  });

  test("it has a child's whole name, an assignment's scope, and nothing that Azure works out", () => {
    expect(renderDeclaration({ id: `${SQL}/firewallRules/1 off`, apiVersion: 'v' }, {})).toBe(
      "resource firewallRules_1_off 'Microsoft.Sql/servers/firewallRules@v' = { name: 'db/1 off' }",
    );
    expect(
      renderDeclaration({ id: ASSIGNMENT, apiVersion: 'v' }, {}, { id: SQL, apiVersion: 'w' }).split('\n'),
    ).toEqual([
      "resource servers_db 'Microsoft.Sql/servers@w' existing = { name: 'db' }",
      "resource roleAssignments_a1 'Microsoft.Authorization/roleAssignments@v' = { name: 'a1', scope: servers_db }",
    ]);
    const live = {
      id: NSG,
      etag: '1',
      location: 'x',
      tags: {},
      identity: { type: 'SystemAssigned', principalId: 'p' },
      properties: {
        provisioningState: 'Succeeded',
        rules: [{ id: 'r', name: 'a', properties: { subnet: { id: 's' } } }],
      },
    };
    expect(writableSettings(live)).toEqual({
      location: 'x',
      identity: { type: 'SystemAssigned' },
      properties: { rules: [{ name: 'a', properties: { subnet: { id: 's' } } }] },
    });
  });
});

test.each([
  [ASSIGNMENT, 'PUT', 1],
  [ASSIGNMENT, 'DELETE', 1],
  [`${SQL}/firewallRules/all`, 'PUT', 1],
  [`${GROUP}/providers/Microsoft.Authorization/roleAssignments/a1`, 'PUT', 0],
])("a write of %s (%s) concerns its parent's environment alone", (id, method, count) => {
  const [operation] = operationsIn(call(1, 'pat', method, id).map(parseRow));
  const [{ names }] = nameAzureResources([{ type: 'azurerm_mssql_server', values: { id: SQL } } as never]);
  expect(toWatchedWrite(operation).targets.filter((target) => names.mentions.includes(target))).toHaveLength(count);
});
