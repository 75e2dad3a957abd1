import {
  MANAGEMENT_GROUP,
  MANAGEMENT_GROUP_SCOPE,
  principalOf,
  SUBSCRIPTION_SCOPE,
} from '../../sandbox/azure/identities.js';
import { definitionId, ROLES } from '../../sandbox/azure/roles.js';
import { until } from '../../sandbox/processes.js';
import { denialIn } from '../../src/domain/denial.js';
import { grantSteps } from '../../src/domain/fixes/grant.js';
import { examineAzureIdentity } from '../../src/modules/clouds/azure/identity/identity.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { requestWhatIf } from '../../src/modules/engines/bicep/run/what-if.js';
import { connect } from '../support/azure-clients.js';
import { groupOf } from '../support/azure-root.js';

const POLICY = 'Microsoft.Authorization/policyDefinitions';
const template = { parameters: { on: { type: 'bool' } }, resources: [{ type: POLICY, name: 'p', properties: {} }] };

const ask = (clients, settings = {}, on: unknown = true, signal = new AbortController().signal) => {
  const environment = { location: 'here', validationLevel: 'ProviderNoRbac', ...settings };
  return requestWhatIf(
    clients,
    { environment, name: 'main', template, parameters: { on: { value: on } } } as never,
    signal,
  );
};

test.each([
  [{}, SUBSCRIPTION_SCOPE],
  [{ resourceGroup: 'rg-a' }, groupOf('a')],
  [{ managementGroup: MANAGEMENT_GROUP }, MANAGEMENT_GROUP_SCOPE],
])('with %j, the shipped roles get a what-if of that scope, from the Government cloud', async (settings, scope) => {
  const { cloud, clients, hosts } = await connect('usgovernment' as never);
  await cloud.put('pipeline', groupOf('a'), { location: 'here' });
  const { properties } = await ask(clients, settings);
  expect(properties['changes']).toMatchObject([{ changeType: 'Create' }]);
  expect(properties['changes'][0].resourceId.toLowerCase()).toBe(`${scope}/providers/${POLICY}/p`.toLowerCase());
  expect([...hosts]).toEqual(['login.microsoftonline.us', 'management.usgovcloudapi.net']);
  expect(cloud.signIns).toMatchObject([
    { scope: expect.stringContaining('https://management.usgovcloudapi.net/.default') },
  ]);
});

test('what ARM refuses at once is an error with its cause, and one that never ends can be stopped', async () => {
  const { cloud, clients } = await connect();
  await expect(ask(clients, {}, 'true')).rejects.toThrow(/InvalidTemplate.*'on' is not of type 'bool'/);
  await expect(ask(clients, { resourceGroup: 'rg-gone' })).rejects.toThrow('ResourceGroupNotFound');
  cloud.deployments.ending = 'never';
  const deadline = new AbortController();
  const asked = expect(ask(clients, {}, true, deadline.signal)).rejects.toThrow('too late');
  await until('a poll', () => cloud.calls.some(({ path }) => path.includes('/operationresults/')));
  deadline.abort(new Error('too late'));
  await asked;
});

test('the level Provider asks for a write, which is named and never offered as a grant', async () => {
  const { clients } = await connect();
  const { error } = await ask(clients, { validationLevel: 'Provider' });
  const denied = denialIn([{ summary: error['code'], detail: error['message'] }], CLOUD_RULES);
  expect(denied).toMatchObject({ action: `${POLICY}/write`, scope: `${SUBSCRIPTION_SCOPE}/providers/${POLICY}/p` });
  expect(grantSteps(denied, CLOUD_RULES)).toMatchObject({
    summary: expect.stringContaining('Do not grant'),
    commands: [],
  });
});

test('at a management group, a refusal gives its grant, and an Owner is not used', async () => {
  const settings = [{ user: 'deployment', where: '', settings: new Map([['management_group', MANAGEMENT_GROUP]]) }];
  const examine = async (name) => examineAzureIdentity((await connect(undefined, name as never)).clients, settings);
  expect(await examine('planner')).toMatchObject({ notChecked: [] });
  await expect(examine('governor')).rejects.toThrow(`is Owner of ${MANAGEMENT_GROUP_SCOPE}`);
  await expect(examine('contributor')).rejects.toThrow('is Contributor of /subscriptions');

  const { clients } = await connect(undefined, 'reader' as never);
  const failure = await ask(clients, { managementGroup: MANAGEMENT_GROUP }).catch((error) => error);
  expect(grantSteps(denialIn(failure.details.diagnostics, CLOUD_RULES), CLOUD_RULES).commands[0]).toContain(
    `["${MANAGEMENT_GROUP_SCOPE}"]`,
  );
});

test('an identity with a custom role that writes, or that cannot read its roles, is not used', async () => {
  const { cloud, clients } = await connect(undefined, 'reader' as never);
  const examine = (...settings) =>
    examineAzureIdentity(clients, [{ user: 'deployment', where: '', settings: new Map(settings) }]);
  expect(await examine()).toMatchObject({ notChecked: [] });
  await expect(examine(['management_group', MANAGEMENT_GROUP])).rejects.toThrow(
    'may not read its own role assignments',
  );

  const scope = groupOf('a');
  await cloud.put('pipeline', scope, { location: 'here' });
  await cloud.put('pipeline', `${scope}/providers/Microsoft.Authorization/roleAssignments/${ROLES.Operator.guid}`, {
    properties: { scope, roleDefinitionId: definitionId(ROLES.Operator), principalId: principalOf('reader').objectId },
  });
  await expect(examine()).rejects.toThrow(`is Operator of ${scope}, which allows *`);
});
