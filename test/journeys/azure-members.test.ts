import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TENANT } from '../../sandbox/azure/cloud.js';
import { principalOf } from '../../sandbox/azure/identities.js';
import { app, NSG, openCases, rule, VAULT } from '../support/azure-members.js';
import { SSH } from '../support/azure-root.js';
import { journey } from '../support/journey.js';
import { azureProvider, localBackend } from '../support/roots.js';
import { paste } from '../support/shell.js';
import { useStack } from '../support/stack.js';

let repository, apply;
const stack = useStack(async () => {
  await stack.withAzure();
  stack.azure.log.delay = 0;
  repository = stack.repository('app', { 'main.tf': app(1), 'backend.tf': localBackend(stack, 'app') });
  apply = () => repository.apply({ env: stack.azure.variables('pipeline') });
  await Promise.all([apply(), stack.start()]);
  stack.environment('app', { pushFixes: true, branchPoll: '1s' });
});

const verify = () => stack.json('verify', 'app', '--wait');

const step = journey();

step(
  'a rule beside standalone rules is drift on exit 0, outlives an apply, and is verified only once it is gone',
  async () => {
    expect(await stack.check('app')).toMatchObject({ verdict: 'clean', coverage: { members: 1, notChecked: [] } });
    await stack.azure.put('oncall', `${NSG}/securityRules/ssh`, SSH);
    const report = await stack.check('app');
    expect(report).toMatchObject({ verdict: 'drift', check: { exitCode: 0 } });
    expect(report.findings).toMatchObject([
      {
        address: 'azurerm_network_security_group.web',
        cause: 'undeclared',
        exposure: { side: 'live' },
        member: { name: 'security_rule ssh (allow tcp 22 from *)', id: `${NSG}/securityRules/ssh` },
      },
    ]);
    const [found] = openCases(report);
    expect(found).toMatchObject({ callers: ['oncall@example.com'] });
    expect(found.risks.map(({ kind }) => kind)).toContain('exposure');

    await stack.approve('app', found.id, 'revert-live');
    // The provider writes the group back whole, in the pipeline's name, and the state takes the rule in.
    repository.commit({ 'main.tf': app(2) });
    await apply();
    const live = await verify();
    expect([live.verdict, live.check.exitCode]).toEqual(['drift', 0]);
    expect(openCases(live)).toMatchObject([{ id: found.id, callers: ['oncall@example.com'] }]);

    // conda-forge has no Azure CLI, so this function stands in for its "resource delete".
    const az = `az() { [ "$1 $2" = 'resource delete' ] && printf '%s?%s' "\${3#--ids=}" "\${4#--}"; }`;
    const [undo] = (await stack.json('show', 'app', found.id)).nextStep.commands;
    await stack.azure.delete('colleague', (await paste([az, undo], {})).stdout);
    expect(await verify()).toMatchObject({ exit: 0, status: { phase: 'verified' } });
    expect(JSON.stringify(await stack.json('show', 'app', found.id))).toContain('colleague@example.com');
  },
);

step(
  "a rule that a second watched root owns is no finding, and a controller's is suppressed with its reason",
  async () => {
    const code = azureProvider('resource_provider_registrations = "none"') + rule('metrics', 900, '"web"');
    const team = stack.repository('team', { 'main.tf': code, 'backend.tf': localBackend(stack, 'team') });
    // Not the pipeline, whose word in the log would be enough.
    await team.apply({ env: stack.azure.variables('contributor') });
    stack.environment('team');
    expect((await stack.check('team')).verdict).toBe('clean');
    const name = 'Microsoft.Databricks-workspaces_UseOnly_databricks-worker-to-worker-inbound';
    await stack.azure.put('cleanup', `${NSG}/securityRules/${name}`, {
      properties: { ...SSH.properties, sourceAddressPrefix: 'VirtualNetwork' },
    });
    expect(await stack.check('app')).toMatchObject({
      verdict: 'clean',
      coverage: { members: 3 },
      suppressed: [{ path: expect.stringContaining(name), reason: expect.stringContaining('Azure Databricks') }],
    });
  },
);

step('an access policy is found with its caller, and imported with a proven block', async () => {
  const { objectId } = principalOf('reader');
  const accessPolicies = [{ tenantId: TENANT, objectId, permissions: { secrets: ['Get'] } }];
  await stack.azure.put('oncall', `${VAULT}/accessPolicies/add`, { properties: { accessPolicies } });
  const report = await stack.check('app');
  expect(report.findings).toMatchObject([
    {
      member: { name: `access_policy for ${objectId}` },
      grants: { side: 'live' },
      caller: { name: 'oncall@example.com' },
    },
  ]);
  const { phase, fix } = await stack.fix('app', openCases(report)[0].id, 'import');
  expect([phase, fix.obstacles]).toEqual(['awaiting-merge', []]);
  expect(fix.proof.findings).toMatchObject([{ action: 'import', type: 'azurerm_key_vault_access_policy' }]);
  repository.merge(fix.branch);
  await stack.untilStatus('app', ({ cases }) => cases.some(({ phase: now }) => now === 'awaiting-apply'));
  await apply();
  expect(await verify()).toMatchObject({ exit: 0, status: { phase: 'verified' } });
  expect(readFileSync(join(stack.folder, 'app.tfstate'), 'utf8')).toContain(`${VAULT}/objectId/${objectId}`);
  expect(stack.azure.writesBy('planner')).toEqual([]);
});
