import { NO_KNOWN_PRINCIPALS } from '../../src/domain/attribution/audit-log.js';
import { unmutable } from '../../src/domain/noise/unmutable.js';
import { risksOf } from '../../src/domain/risk/risk.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { comparisonOfWhatIf } from '../../src/modules/engines/bicep/rules/comparison.js';
import { WhatIfOutcomes } from '../../src/modules/engines/bicep/rules/outcomes.js';
import { Sides } from '../../src/modules/engines/bicep/rules/sides.js';
import { readWhatIf } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { inspect } from '../../src/operator/inspect.js';
import { inGroup } from '../support/activity.js';
import { fixture } from '../support/cli.js';
import { keyedHash } from '../support/plans.js';
import { added, change, deleted, modified, modify, nested, storage, whatIf } from '../support/whatif.js';

const NSG = inGroup('Network/networkSecurityGroups/web');
const EXPRESSION = "[reference('office').ipAddress]";
const kindsOf = ({ findings }) =>
  findings.map((finding) =>
    risksOf(finding, CLOUD_RULES)
      .map(({ kind }) => kind)
      .join(),
  );
const rule = (name, sourceAddressPrefix, rest = {}) => ({
  name,
  properties: {
    access: 'Allow',
    direction: 'Inbound',
    priority: 100,
    destinationPortRange: '3389',
    sourceAddressPrefix,
    ...rest,
  },
});
const withLive = (resource, properties) => ({ ...resource, before: { properties } });

function sidesOf(changes, ...paths) {
  const result = readWhatIf(whatIf(changes), 'whatif.json');
  const allowlist = paths.map((path) => ({ type: result.changes[0].type, path, reason: 'noise', where: 'f:1' }));
  return new Sides(comparisonOfWhatIf(result, { now: '2030-01-01T00:00:00.000Z', allowlist }), keyedHash);
}
const reportOf = (changes, ...paths) => sidesOf(changes, ...paths).report;

test.each([
  ['emptied-aks-ranges', ['exposure']],
  ['emptied-allowlist-whatif', ['exposure']],
  ['whatif-uncompared-source', ['exposure']],
  ['whatif-weakened', ['protection', 'protection']],
  ['whatif-role-definition-scope', []],
])('%s', async (name, kinds) => {
  const report = await inspect({ file: fixture(`faults/${name}.json`), auditLogs: [], known: NO_KNOWN_PRINCIPALS });
  expect([report.verdict, kindsOf(report)]).toEqual([kinds.length ? 'drift' : 'clean', kinds]);
});

test.each([
  [
    'Network/networkInterfaces/a',
    deleted('properties.ipConfigurations.0.properties.publicIPAddress', { id: '/p' }),
    'exposure',
  ],
  ['Network/virtualNetworks/a/subnets/b', added('properties.networkSecurityGroup', { id: '/n' }), 'exposure'],
  ['App/containerApps/a', modified('properties.configuration.ingress.external', true, false), 'exposure'],
  ['KeyVault/vaults/a', added('properties.networkAcls', { defaultAction: 'Deny' }), 'exposure'],
  [
    'ContainerService/managedClusters/a',
    added('properties.apiServerAccessProfile.authorizedIPRanges', ['203.0.113.1']),
    'exposure',
  ],
  [
    'Network/networkSecurityGroups/a',
    nested('properties.securityRules', added('0', rule('no', '*', { access: 'Deny' }))),
    'exposure',
  ],
  ['KeyVault/vaults/a', modified('properties.enableRbacAuthorization', false, true), 'protection'],
  ['Web/sites/a', modified('properties.httpsOnly', false, true), 'protection'],
  ['ServiceBus/namespaces/a', modified('properties.disableLocalAuth', false, true), 'protection'],
  ['Web/sites/a', deleted('properties.httpsOnly', true), ''],
  ['Authorization/roleAssignments/a', modified('properties.description', 'a', 'b'), ''],
])('%s, row %#', (name, delta, kinds) => {
  expect(kindsOf(reportOf([modify(inGroup(name), delta)]))).toEqual([kinds]);
});

test('a lock that is not there is a risk', () => {
  expect(kindsOf(reportOf([change('Create', inGroup('Authorization/locks/keep'))]))).toEqual(['protection']);
});

describe('an allowlist', () => {
  const rdp = rule('rdp', '*');
  const office = rule('office', '203.0.113.1');
  const both = withLive(modify(NSG, nested('properties.securityRules', deleted('0', office), deleted('1', rdp))), {
    securityRules: [office, rdp],
  });

  test('hides a harmless rule and not an open one, and says why', () => {
    const { findings, suppressed, noiseRules } = reportOf([both], 'properties.securityRules.*');
    expect(findings).toMatchObject([
      { attributes: [{ path: 'properties.securityRules.1' }], exposure: { side: 'live' } },
    ]);
    expect(suppressed).toMatchObject([{ path: 'properties.securityRules.0' }]);
    expect(noiseRules).toMatchObject([{ problem: 'protected', note: expect.stringContaining('opens a resource') }]);
  });

  test('hides a rule that the template declares as a resource of its own', () => {
    const apart = change('NoChange', `${NSG}/securityRules/rdp`);
    expect(reportOf([both, apart], 'properties.securityRules.*').verdict).toBe('clean');
  });

  test('does not hide entries that open a resource only when all of them go', () => {
    const path = 'properties.apiServerAccessProfile.authorizedIPRanges';
    const ranges = nested(path, deleted('0', '203.0.113.1'), deleted('1', '203.0.113.2'));
    const cluster = modify(inGroup('ContainerService/managedClusters/a'), ranges, deleted('properties.a', 1));
    const { findings, suppressed } = reportOf([cluster], `${path}.*`, 'properties.a');
    expect([findings[0].exposure.side, suppressed.map((entry) => entry.path)]).toEqual(['code', ['properties.a']]);
  });

  test('does not hide a grant, unless it may be the one that an expression gives', () => {
    const policy = (objectId) => ({ objectId, permissions: { secrets: ['get'] } });
    const vault = (...deltas) => modify(inGroup('KeyVault/vaults/a'), nested('properties.accessPolicies', ...deltas));
    const pathsOf = (resource) =>
      reportOf([resource], 'properties.accessPolicies.*').suppressed.map(({ path }) => path);
    expect(pathsOf(vault(deleted('0', policy('p'))))).toEqual([]);
    expect(pathsOf(vault(deleted('0', policy('p')), added('1', policy(EXPRESSION))))).toEqual([
      'properties.accessPolicies.0',
    ]);
  });

  test('is neither drafted nor offered for the same hole in several resources', () => {
    const report = reportOf(
      ['a', 'b'].map((name) => modify(storage(name), deleted('properties.allowBlobPublicAccess', true))),
    );
    expect(report.likelyNoise).toEqual([]);
    expect(unmutable(report.findings, CLOUD_RULES)).toContain('opens a resource');
  });
});

describe('a leaf that is not compared', () => {
  const source = (value, rest = {}) =>
    withLive(
      modify(`${NSG}/securityRules/a`, modified('properties.sourceAddressPrefix', value, EXPRESSION)),
      rule('a', value, rest).properties,
    );
  const owner = { roleDefinitionId: '/8e3af657-a8ff-443c-a75c-2fe8c4bcb635', principalId: 'p' };

  test.each([
    ['an office', source('203.0.113.1')],
    ['a deny rule', source('*', { access: 'Deny' })],
    [
      'the port of a public rule',
      withLive(
        modify(`${NSG}/securityRules/a`, modified('properties.destinationPortRange', '3389', EXPRESSION)),
        rule('a', '*').properties,
      ),
    ],
    [
      "an owner's id",
      withLive(
        modify(inGroup('Authorization/roleAssignments/a'), modified('properties.principalId', 'p', EXPRESSION)),
        owner,
      ),
    ],
    [
      'what ARM never returns',
      modify(
        inGroup('Web/sites/a'),
        added('properties.siteConfig.ipSecurityRestrictions', [{ ipAddress: '203.0.113.1/32' }]),
      ),
    ],
  ])('stays so for %s', (_, resource) => {
    const { verdict, notCompared } = reportOf([resource]);
    expect([verdict, notCompared.length]).toEqual(['clean', 1]);
  });

  test('is seen to be closed again', () => {
    const open = sidesOf([source('*')]);
    const closed = sidesOf([source('203.0.113.1')]);
    expect(new WhatIfOutcomes(open, closed, false).of(open.report.findings[0], undefined)).toEqual(['converged']);
  });
});

test.each([
  [modified('location', 'West Europe', 'westeurope'), true],
  [modified('properties.subnet.id', '/subscriptions/s/resourceGroups/RG', '/subscriptions/s/resourcegroups/rg'), true],
  [modified('properties.addressPrefix', '2001:DB8:0::/48', '2001:db8::/48'), true],
  [nested('properties.ipRules', deleted('0', { value: '203.0.113.7/32' }), added('0', { value: '203.0.113.7' })), true],
  [
    nested('properties.ipRules', deleted('0', { value: '203.0.113.7/31' }), added('0', { value: '203.0.113.7' })),
    false,
  ],
  [modified('location', 'westeurope', 'northeurope'), false],
  [modified('tags.location', 'West Europe', 'westeurope'), false],
  [modified('properties.name', 'Web', 'web'), false],
  [
    modified(
      'properties.roleDefinitionId',
      'acdd72a7-3385-48ef-bd42-f606fba81ae7',
      '8e3af657-a8ff-443c-a75c-2fe8c4bcb635',
    ),
    false,
  ],
])('%j is equal by meaning: %s', (delta, isEqual) => {
  const { verdict, suppressed } = reportOf([modify(storage(), delta)]);
  expect([verdict === 'clean', suppressed.some(({ reason }) => /^equal by meaning: \w/.test(reason))]).toEqual([
    isEqual,
    isEqual,
  ]);
});

test.each([
  [deleted('tags.hidden-link: /app-insights-resource-id', '/subscriptions/s'), 1],
  [deleted('tags', { 'hidden-title': 'a' }), 1],
  [deleted('tags', { 'hidden-title': 'a', owner: 'b' }), 0],
])("the platform's tags are likely noise on one resource: %j", (delta, count) => {
  expect(reportOf([modify(storage(), delta)]).likelyNoise).toHaveLength(count);
});
