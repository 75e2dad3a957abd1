import fc from 'fast-check';
import { exportedRow } from '../../sandbox/azure/log-export.js';
import { attribute } from '../../src/domain/attribution/attribute.js';
import { parseRow } from '../../src/modules/clouds/azure/audit/activity-row.js';
import { activityContext, application, call, GROUP, inGroup, person, SUB } from '../support/activity.js';
import { at } from '../support/events.js';
import { edited, entry, findingOf } from '../support/plans.js';

const VM = inGroup('Compute/virtualMachines/app');
const NSG = inGroup('Network/networkSecurityGroups/web');
const VNET = inGroup('Network/virtualNetworks/main');
const SUBNET = `${VNET}/subnets/app`;
const NAT = inGroup('Network/natGateways/out');
const ASYNC = ['Accepted', 'Succeeded'];

const changed = (type, id, state, live) =>
  findingOf(edited(`azurerm_${type}.a`, { state: { id, ...state }, live: { id, ...live } }));
const deleted = (type, values) =>
  findingOf({
    resource_changes: [entry(`azurerm_${type}.a`, ['create'], null, {})],
    resource_drift: [entry(`azurerm_${type}.a`, ['delete'], values, null)],
  });
const named = (finding, calls, window?) =>
  attribute(finding, activityContext(calls), window)
    .callers.map(({ name, confidence }) => `${name.replace('@example.com', '')} ${confidence}`)
    .join();

const resized = changed('linux_virtual_machine', VM, { size: 'Standard_B2s' }, { size: 'Standard_D8s_v5' });
const size = (vmSize, rest = {}) => ({ body: { properties: { hardwareProfile: { vmSize } } }, ...rest });
const BIG = 'Standard_D8s_v5';

describe("a diagnostic setting's rows, which have no HTTP method", () => {
  const exported = (...calls) => calls.map((rows) => rows.map(exportedRow));
  const NIC = inGroup('Network/networkInterfaces/app');
  const untagged = changed('linux_virtual_machine', VM, { tags: { team: 'a' } }, { tags: {} });
  const ruleGone = deleted('network_security_rule', { id: `${NSG}/securityRules/ssh` });
  const onlyIdentity = { body: { identity: { type: 'None' } } };

  test.each([
    ['a write that carries the size', resized, call(1, 'pat', 'PATCH', VM, size(BIG)), 'pat high'],
    ['a patch of something else', resized, call(1, 'pat', 'PATCH', VM, onlyIdentity), ''],
    ['a patch of tags', resized, call(1, 'pat', 'PATCH', VM, { body: { tags: { a: 'b' } } }), ''],
    ['a patch that leaves the tags alone', untagged, call(1, 'pat', 'PATCH', VM, onlyIdentity), ''],
    ['a write with no body', resized, call(1, 'pat', 'PUT', VM), 'pat medium'],
    [
      "a group's write without the rule",
      ruleGone,
      call(1, 'pat', 'PUT', NSG, {
        operation: 'Microsoft.Network/networkSecurityGroups/write',
        body: { properties: { securityRules: [] } },
      }),
      'pat high',
    ],
    ["a patch of the group's tags", ruleGone, call(1, 'pat', 'PATCH', NSG, { body: { tags: {} } }), ''],
  ])('%s', (_, finding, rows, expected) => {
    expect(named(finding, exported(rows))).toBe(expected);
  });

  test.each(['2007-01-09T09:41:00', '1/9/2007 9:41:00 AM', '1/9/2007 10:41:00 AM +01:00', '2007-01-09T11:41:00+02:00'])(
    'the time %s',
    (time) => {
      expect(parseRow({ time, operationName: 'A/B/WRITE', resourceId: NIC }).time).toBe('2007-01-09T09:41:00.000Z');
    },
  );

  test('the older schema has the category and the request among the properties', () => {
    const properties = { eventCategory: 'Policy', operationId: 'op', eventProperties: { requestbody: '{"a":1}' } };
    expect(parseRow({ time: at(0), operationName: 'A/B/WRITE', category: 'Write', properties })).toMatchObject({
      category: 'policy',
      operationId: 'op',
      body: { a: 1 },
    });
  });
});

describe('a resized machine', () => {
  test.each([
    ['a write that carries the size', [call(1, 'pat', 'PATCH', VM, size(BIG))], 'pat high'],
    ['rows whose last has no caller', [call(1, 'pat', 'PUT', VM, size(BIG, { then: ASYNC }))], 'pat high'],
    ['an id in another case', [call(1, 'pat', 'PUT', VM.toUpperCase(), size(BIG.toLowerCase()))], 'pat high'],
    ['a write that failed', [call(1, 'pat', 'PUT', VM, size(BIG, { then: ['Failed'] }))], ''],
    ['one accepted, then failed', [call(1, 'pat', 'PUT', VM, size(BIG, { then: ['Accepted', 'Failed'] }))], ''],
    ['one that has not ended', [call(1, 'pat', 'PUT', VM, size(BIG, { then: ['Accepted'] }))], ''],
    ['a machine whose name starts the same', [call(1, 'pat', 'PUT', `${VM}2`, size(BIG))], ''],
    ['a restart', [call(1, 'pat', 'POST', VM)], ''],
    ['a write to an extension', [call(1, 'pat', 'PUT', `${VM}/extensions/agent`)], ''],
    ['a role assigned on it', [call(1, 'pat', 'PUT', `${VM}/providers/Microsoft.Authorization/roleAssignments/r`)], ''],
    ['a patch of something else', [call(1, 'pat', 'PATCH', VM, { body: { identity: { type: 'None' } } })], ''],
    ['a patch of its tags', [call(1, 'pat', 'PATCH', VM, { body: { tags: { a: 'b' } } })], ''],
    [
      'a later PUT that only sends the size again',
      [call(1, 'pat', 'PUT', VM, size(BIG)), call(2, 'kim', 'PUT', VM, size(BIG))],
      'pat high',
    ],
    [
      'a later denied one',
      [call(1, 'pat', 'PUT', VM, size(BIG)), call(2, 'kim', 'PUT', VM, size('Standard_B2s', { then: ['Failed'] }))],
      'pat high',
    ],
    [
      'a change that was put back and made again',
      [
        call(1, 'pat', 'PUT', VM, size(BIG)),
        call(2, 'lee', 'PUT', VM, size('Standard_B2s')),
        call(3, 'kim', 'PUT', VM, size(BIG)),
      ],
      'kim high',
    ],
    ['the only writer, with no body', [call(1, 'pat', 'PUT', VM), call(2, 'pat', 'PUT', VM)], 'pat medium'],
    ['two writers with no body', [call(1, 'pat', 'PUT', VM), call(2, 'kim', 'PUT', VM)], ''],
    [
      'a write with no body before the one that shows it',
      [call(1, 'pat', 'PUT', VM), call(2, 'kim', 'PUT', VM, size(BIG))],
      '',
    ],
    ["somebody else's write still running", [call(1, 'pat', 'PUT', VM), call(2, 'kim', 'PUT', VM, { then: [] })], ''],
    ["the pipeline's write, with no body", [call(1, application('ci'), 'PUT', VM)], ''],
    [
      'a failure and a success in one run',
      [
        call(1, 'pat', 'PUT', VM, size(BIG, { then: ['Accepted', 'Failed'], correlationId: 'run' })),
        call(2, 'pat', 'PUT', VM, size('Standard_B2s', { then: ASYNC, correlationId: 'run' })),
      ],
      '',
    ],
  ])('%s', (_, calls, expected) => {
    expect(named(resized, calls)).toBe(expected);
  });

  test('the order of the rows, and rows given twice, change nothing', () => {
    const rows = [
      call(1, 'kim', 'PUT', VM, size(BIG, { then: ['Accepted', 'Failed'] })),
      call(2, 'pat', 'PUT', VM, size(BIG, { then: ASYNC })),
      call(3, 'lee', 'PUT', VM, size(BIG)),
    ].flat();
    const shuffled = fc.shuffledSubarray([...rows, ...rows], { minLength: rows.length * 2 });
    fc.assert(
      fc.property(shuffled, (given) => named(resized, given) === 'pat high'),
      { seed: 3 },
    );
  });

  test('a write that began before the last plan and ended after it counts', () => {
    const calls = [call(0, 'pat', 'PUT', VM, size(BIG, { then: ASYNC, minutes: 15 }))];
    expect(named(resized, calls, { from: at(10), to: at(20) })).toBe('pat high');
    expect(named(resized, calls, { from: at(18), to: at(20) })).toBe('');
  });

  test('the only writer so far is a lead, and no name, while the log may be late', () => {
    const window = { from: at(0), to: at(5), mayBeLate: true };
    expect(attribute(resized, activityContext([call(1, 'pat', 'PUT', VM)]), window)).toMatchObject({
      status: 'not-found',
      note: expect.stringContaining('may be late'),
      leads: [{ principal: 'pat@example.com' }],
    });
    expect(named(resized, [call(1, 'pat', 'PUT', VM, size(BIG))], window)).toBe('pat high');
  });

  test('where the change may be older than the log, a PUT that may only repeat it names nobody', () => {
    const window = { from: at(0), to: at(5), tooOld: true };
    const repeat = call(2, 'pat', 'PUT', VM, size(BIG));
    expect(attribute(resized, activityContext([repeat]), window)).toMatchObject({
      status: 'not-checked',
      callers: [],
      note: expect.stringContaining('too old'),
    });
    expect(named(resized, [call(1, 'kim', 'PUT', VM, size('Standard_B2s')), repeat], window)).toBe('pat high');
  });

  test('an empty log says that it is empty', () => {
    expect(attribute(resized, activityContext([]))).toMatchObject({ callers: [], note: 'the audit log is empty' });
  });
});

describe('tags', () => {
  const tagged = changed('resource_group', GROUP, { tags: { old: '1' } }, { tags: { team: 'data' } });
  const tags = (minute, who, operation, given) =>
    call(minute, who, 'PATCH', `${GROUP}/providers/Microsoft.Resources/tags/default`, {
      operation: 'Microsoft.Resources/tags/write',
      body: { operation, properties: { tags: given } },
    });

  test('each has its own caller, and a write to something in the group is neither', () => {
    const calls = [
      call(0, 'lee', 'PUT', VM, { body: { tags: { team: 'data' } } }),
      tags(1, 'pat', 'Merge', { team: 'data' }),
      tags(2, 'kim', 'Delete', { old: '1' }),
    ];
    expect(named(tagged, calls)).toBe('pat high,kim high');
  });
});

describe('child resources', () => {
  const rule = (name, port, source = '*') => ({ name, destination_port_range: port, source_address_prefix: source });
  const sent = (name, port, source = '*') => ({
    name,
    properties: { destinationPortRange: port, sourceAddressPrefix: source },
  });
  const whole = (...securityRules) => ({ body: { properties: { securityRules } } });
  const rules = (state, live) =>
    changed('network_security_group', NSG, { security_rule: state }, { security_rule: live });
  const added = rules([rule('https', '443')], [rule('https', '443'), rule('ssh', '22')]);

  test.each([
    [
      'a write to the rule',
      added,
      [call(1, 'pat', 'PUT', `${NSG}/securityRules/SSH`, { body: sent('ssh', '22') })],
      'pat high',
    ],
    ['a write to another rule', added, [call(1, 'pat', 'PUT', `${NSG}/securityRules/rdp`)], ''],
    [
      'a write to the whole group',
      added,
      [call(1, 'pat', 'PUT', NSG, whole(sent('https', '443'), sent('ssh', '22')))],
      'pat high',
    ],
    ['one without the rule', added, [call(1, 'pat', 'PUT', NSG, whole(sent('https', '443')))], ''],
    [
      'whoever gave the rule its live form',
      added,
      [
        call(1, 'kim', 'PUT', `${NSG}/securityRules/ssh`, { body: sent('ssh', '22', '10.0.0.0/8') }),
        call(2, 'pat', 'PUT', `${NSG}/securityRules/ssh`, { body: sent('ssh', '22') }),
      ],
      'pat high',
    ],
    [
      'a deleted rule',
      rules([rule('ssh', '22')], []),
      [call(1, 'pat', 'DELETE', `${NSG}/securityRules/ssh`)],
      'pat high',
    ],
    [
      'one field of one rule',
      rules([rule('a', '22', '10.0.0.0/8'), rule('b', '80')], [rule('a', '22'), rule('b', '80')]),
      [
        call(1, 'kim', 'PUT', NSG, whole(sent('a', '22', '10.0.0.0/8'), sent('b', '80'))),
        call(2, 'pat', 'PUT', NSG, whole(sent('a', '22'), sent('b', '80'))),
      ],
      'pat high',
    ],
    [
      'a subnet, through a write to its network',
      changed('subnet', SUBNET, { address_prefixes: ['10.0.0.0/24'] }, { address_prefixes: ['10.0.8.0/24'] }),
      [
        call(1, 'pat', 'PUT', VNET, {
          body: { properties: { subnets: [{ name: 'app', properties: { addressPrefix: '10.0.8.0/24' } }] } },
        }),
      ],
      'pat high',
    ],
  ])('%s', (_, finding, calls, expected) => {
    expect(named(finding, calls)).toBe(expected);
  });
});

describe('a value in a block', () => {
  const CLUSTER = inGroup('ContainerService/managedClusters/k');
  const ACCOUNT = inGroup('Storage/storageAccounts/a');
  const pool = (node_count) => ({ default_node_pool: [{ name: 'system', node_count }] });
  const retention = (days) => ({ blob_properties: [{ delete_retention_policy: [{ days }] }] });
  const put = (minute, who, id, properties) => call(minute, who, 'PUT', id, { body: { properties } });

  test('is not explained by another pool', () => {
    const calls = [
      put(1, 'kim', `${CLUSTER}/agentPools/gpu`, { count: 5 }),
      put(2, 'pat', `${CLUSTER}/agentPools/system`, { count: 5 }),
    ];
    expect(named(changed('kubernetes_cluster', CLUSTER, pool(3), pool(5)), calls)).toBe('pat high');
  });

  test('or by the same name in another block', () => {
    const policies = (own) => ({ containerDeleteRetentionPolicy: { days: 7 }, deleteRetentionPolicy: { days: own } });
    const calls = [
      put(1, 'kim', `${ACCOUNT}/blobServices/default`, policies(30)),
      put(2, 'pat', `${ACCOUNT}/blobServices/default`, policies(7)),
    ];
    expect(named(changed('storage_account', ACCOUNT, retention(30), retention(7)), calls)).toBe('pat high');
  });

  test('a patch that seems not to hold it names nobody, and clears nobody', () => {
    const finding = changed('storage_account', ACCOUNT, { sftp_enabled: false }, { sftp_enabled: true });
    const patch = call(1, 'kim', 'PATCH', ACCOUNT, { body: { properties: { isSftpEnabled: true } } });
    expect([named(finding, [patch]), named(finding, [patch, call(2, 'pat', 'PUT', ACCOUNT)])]).toEqual(['', '']);
  });
});

describe('deletions', () => {
  const subnet = deleted('subnet', { id: SUBNET });
  const link = deleted('subnet_nat_gateway_association', { id: SUBNET, subnet_id: SUBNET, nat_gateway_id: NAT });
  const withGateway = { body: { properties: { natGateway: { id: NAT } } } };

  test.each([
    ['its own', subnet, [call(1, 'pat', 'DELETE', SUBNET, { then: ASYNC })], 'pat high'],
    ["its group's", subnet, [call(1, 'pat', 'DELETE', GROUP)], 'pat high'],
    ["another group's", subnet, [call(1, 'pat', 'DELETE', `${GROUP}2`)], ''],
    ['the first of two', subnet, [call(1, 'pat', 'DELETE', SUBNET), call(2, 'kim', 'DELETE', VNET)], 'pat high'],
    ['one before it was made again', subnet, [call(1, 'pat', 'DELETE', SUBNET), call(2, 'kim', 'PUT', SUBNET)], ''],
    [
      'a PUT of its network without it',
      subnet,
      [call(1, 'pat', 'PUT', VNET, { body: { properties: { subnets: [] } } })],
      'pat high',
    ],
    ['a write to its group', subnet, [call(1, 'pat', 'PUT', GROUP)], ''],
    [
      'an association, by the write that left it out',
      link,
      [call(1, 'kim', 'PUT', SUBNET, withGateway), call(2, 'pat', 'PUT', SUBNET, { body: { properties: {} } })],
      'pat high',
    ],
  ])('%s', (_, finding, calls, expected) => {
    expect(named(finding, calls)).toBe(expected);
  });
});

describe('who a caller is', () => {
  const managed = (path) => application('oid', { xms_mirid: `${SUB}/${path}` });
  const callerOf = (who, known = {}) => {
    const context = activityContext([call(1, who, 'PUT', VM, size(BIG))]);
    const [caller] = attribute(resized, { ...context, known: { ...context.known, ...known } }).callers;
    return caller && `${caller.name} ${caller.kind} ${caller.identityType}`;
  };

  test.each([
    [person('pat'), 'pat@example.com person user'],
    [{ caller: 'pat@example.com' }, 'pat@example.com person user'],
    [application('oid'), 'oid unrecognised service-principal'],
    [{ claims: application('oid').claims }, 'oid unrecognised service-principal'],
    [application('ci'), 'ci pipeline service-principal'],
    [
      managed('resourcegroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/backup'),
      'backup unrecognised managed-identity',
    ],
    [managed('providers/Microsoft.Authorization/policyAssignments/tagging'), 'tagging service managed-identity'],
    [{ caller: 'Microsoft.Insights/autoscaleSettings' }, 'Microsoft.Insights/autoscaleSettings service undefined'],
    [{}, undefined],
  ])('%j', (who, expected) => {
    expect(callerOf(who)).toBe(expected);
  });

  test('the application that a person used does not make them the pipeline', () => {
    expect(callerOf(person('pat'), { pipeline: ['cli-app'] })).toBe('pat@example.com person user');
  });

  test("a diagnostic setting's row reads like the API's", () => {
    const row = {
      time: at(1),
      operationName: 'MICROSOFT.X/Y/WRITE',
      resultType: 'Success',
      resourceId: VM,
      identity: person('pat'),
    };
    expect(parseRow(row)).toMatchObject({ status: 'succeeded', actor: { name: 'pat@example.com' } });
  });
});

test('the rest of a request body, and the claims, are not in the evidence', () => {
  const body = {
    properties: {
      hardwareProfile: { vmSize: BIG },
      osProfile: { adminPassword: 'canary-pass', customData: 'canary-script' },
    },
  };
  const who = { ...person('pat'), claims: { aio: 'canary-claim' } };
  const { callers } = attribute(resized, activityContext([call(1, who, 'PUT', VM, { body })]));
  expect(JSON.stringify(callers)).toContain(BIG);
  expect(JSON.stringify(callers)).not.toContain('canary');
});
