import { SUBSCRIPTION } from '../../sandbox/azure/cloud.js';
import { principalOf } from '../../sandbox/azure/identities.js';
import { definitionId, ROLES } from '../../sandbox/azure/roles.js';
import { openCases } from '../support/azure-members.js';
import { groupOf, inGroupOf, nsgOf, SSH } from '../support/azure-root.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

const GROUP = groupOf('data');
const SQL = inGroupOf('data', 'Sql/servers/db');
const ASSIGNMENT = `${SQL}/providers/Microsoft.Authorization/roleAssignments/bbbbbbbb-0000-4000-8000-000000000001`;
const { objectId } = principalOf('colleague');

const TEMPLATE = `resource sql 'Microsoft.Sql/servers@2021-11-01' = {
  name: 'db'
  location: 'centralus'
  identity: { type: 'SystemAssigned' }
  properties: { administratorLogin: 'admin-of-db' }
}

resource office 'Microsoft.Sql/servers/firewallRules@2021-11-01' = {
  parent: sql
  name: 'office'
  properties: { startIpAddress: '198.51.100.0', endIpAddress: '198.51.100.255' }
}

resource web 'Microsoft.Network/networkSecurityGroups@2023-09-01' = {
  name: 'web'
  location: 'centralus'
  properties: { securityRules: [] }
}

resource reader 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: sql
  name: guid(sql.id, 'reader')
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', '${ROLES.Reader.guid}')
    principalId: sql.properties.administratorLogin
  }
}
`;

let repository, deploy;
const stack = useStack(async () => {
  await stack.withAzure();
  stack.azure.log.delay = 0;
  repository = stack.repository('data', { 'main.bicep': TEMPLATE });
  const properties = { mode: 'Incremental', template: repository.bicep('build', 'main.bicep') };
  // Not the pipeline, whose word in the log would excuse whatever it made.
  deploy = () =>
    stack.azure.put('colleague', `${GROUP}/providers/Microsoft.Resources/deployments/main`, { properties });
  await stack.azure.put('pipeline', GROUP, { location: 'centralus' });
  await deploy();
  stack.environment('data', {
    engine: 'bicep',
    resourceGroup: 'rg-data',
    azure: { subscriptionId: SUBSCRIPTION },
    restoreModules: false,
    branchPoll: '1s',
    scope: { resourceGroups: ['rg-data'], minAge: '0s' },
  });
  await stack.start();
});

const verify = () => stack.json('verify', 'data', '--wait');

const step = journey();

step(
  'a firewall rule for every address and an Owner are found, outlive a deployment, and end once they are gone',
  async () => {
    const first = await stack.check('data');
    expect(first).toMatchObject({
      verdict: 'clean',
      preexisting: [],
      suppressed: [],
      coverage: { members: 2, notChecked: [] },
    });
    const everyone = { startIpAddress: '0.0.0.0', endIpAddress: '255.255.255.255' };
    const owner = { roleDefinitionId: definitionId(ROLES.Owner), principalId: objectId, principalType: 'User' };
    await stack.azure.put('oncall', `${SQL}/firewallRules/all`, { properties: everyone });
    await stack.azure.put('oncall', ASSIGNMENT, { properties: owner });
    await stack.azure.put('oncall', `${nsgOf('data')}/securityRules/ssh`, SSH);

    const report = await stack.check('data');
    const byName = (name) => report.findings.find(({ member }) => member?.name.startsWith(name));
    const caller = { name: 'oncall@example.com', confidence: 'high' };
    expect(byName('firewall_rule all')).toMatchObject({ address: SQL, exposure: { side: 'live' }, caller });
    expect(byName(`role_assignment Owner for ${objectId}`)).toMatchObject({
      address: SQL,
      grants: { everything: true },
      caller,
    });
    // The what-if reports the rule itself, since the template declares the group's list.
    expect(report.findings.filter(({ member }) => !member)).toMatchObject([{ address: nsgOf('data') }]);
    expect(report.findings).toHaveLength(3);

    for (const { id } of openCases(report)) expect((await stack.approve('data', id, 'revert-live')).exit).toBe(0);
    await deploy();
    await stack.azure.delete('oncall', `${SQL}/firewallRules/all`);
    const live = await verify();
    expect(live.findings).toMatchObject([{ member: { id: ASSIGNMENT } }]);
    expect(openCases(live)).toHaveLength(1);
    await stack.azure.delete('oncall', ASSIGNMENT);
    expect(await verify()).toMatchObject({ exit: 0, status: { phase: 'verified' } });
  },
);

step(
  'what is made by hand in its scope is found by the watch, and taken over by the declarations that it gives',
  async () => {
    const secret = 'canary-5be1c07a9d';
    const pager = inGroupOf('data', 'Insights/actionGroups/pager');
    const range = { startIpAddress: '192.0.2.1', endIpAddress: '192.0.2.1' };
    await stack.azure.put('colleague', `${SQL}/firewallRules/pat's \${home}`, { properties: range });
    await stack.azure.put('colleague', ASSIGNMENT, {
      properties: { roleDefinitionId: definitionId(ROLES.AcrPull), principalId: objectId, principalType: 'User' },
    });
    await stack.azure.put('colleague', pager, { location: 'global', properties: { enabled: true, password: secret } });
    stack.config.watchInterval = '1s';
    stack.saveConfig();
    const { cases } = await stack.untilStatus(
      'data',
      (status) => !status.checking && status.cases.some(({ cause }) => cause === 'unmanaged'),
    );
    const [rule, role, unmanaged] = ['firewall_rule', 'role_assignment', 'pager'].map((word) =>
      cases.find(({ open, title }) => open && title.includes(word)),
    );
    // The watch saw the rule and the assignment being made too, and each is one finding.
    expect((await stack.check('data')).findings.map(({ cause }) => cause).sort()).toEqual([
      'undeclared',
      'undeclared',
      'unmanaged',
    ]);

    const advice = [];
    for (const { id } of [rule, role, unmanaged]) advice.push(...(await stack.fix('data', id, 'import')).fix.obstacles);
    expect(advice).toMatchObject([
      { file: 'main.bicep', line: 1 },
      { file: 'main.bicep', line: 1 },
      {
        why: expect.stringContaining('from a secure parameter'),
        wanted: expect.stringContaining(
          "'Microsoft.Insights/actionGroups@2023-09-01' = { name: 'pager', location: 'global'",
        ),
      },
    ]);
    expect(stack.printed + stack.storedText() + (await stack.historyText())).not.toContain(secret);

    const pasted = [TEMPLATE, ...advice.map(({ wanted }) => wanted.replace('(sensitive)', secret))];
    repository.commitOn('rule', { 'main.bicep': pasted.slice(0, 2).join('\n') });
    expect(await stack.fix('data', rule.id, 'import', '--ref', 'rule')).toMatchObject({ phase: 'awaiting-merge' });
    repository.merge('rule');
    repository.commit({ 'main.bicep': pasted.join('\n') });
    expect(await verify()).toMatchObject({ exit: 0, status: { phase: 'verified' } });
    expect(stack.azure.writesBy('planner')).toEqual([]);
  },
);
