import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createUntracked, UNTRACKED_IN_LAB } from '../../sandbox/azure/estate.js';
import { WORKSPACE_KEY } from '../../sandbox/azure/services.js';
import { fixture } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { azureProvider, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

function filesOf(side) {
  const folder = fixture(`azure-orphans/${side}`);
  return Object.fromEntries(readdirSync(folder).map((name) => [`staging/${name}`, readFileSync(join(folder, name))]));
}

const GROUP = 'azurerm_resource_group.lab';
const ZONE = UNTRACKED_IN_LAB[1];
const lower = (ids) => ids.map((id) => id.toLowerCase()).sort();

let repository, pipeline, dropped, report;
const finding = (address, { findings } = report) => findings.find((finding) => finding.address === address);

const stack = useStack(async () => {
  await stack.withAzure();
  pipeline = { env: stack.azure.variables('pipeline'), directory: 'staging' };
  repository = stack.repository('infra', {
    ...filesOf('before'),
    'staging/backend.tf': localBackend(stack, 'staging'),
  });
  await Promise.all([repository.apply(pipeline), stack.start()]);
  await createUntracked(stack.azure);
  dropped = repository.commit({ 'staging/lab.tf': null }, 'Move the lab out');
  repository.commit({
    ...filesOf('after'),
    'lab/main.tf': 'resource "azurerm_kubernetes_cluster" "lab" {\n  name = "aks-staging-lab"\n}\n',
  });
  stack.environment('staging', { repo: './infra', directory: 'staging' });
  report = await stack.check('staging');
});

const step = journey();

step('the nine orphans are one case, the first, with the commit that dropped them', () => {
  expect(report).toMatchObject({
    exit: 2,
    error: null,
    identities: [{ cloud: 'azure', method: 'OIDC', notChecked: [] }],
  });
  expect(report.status.cases).toMatchObject([
    { cause: 'orphaned', findingCount: 9, risks: [{ kind: 'untracked' }, {}, {}, {}] },
    { cause: 'unapplied-code', findingCount: 8 },
  ]);
  const origin = { commit: dropped, author: 'sandbox', file: 'staging/lab.tf', subject: 'Move the lab out' };
  expect(report.findings.filter(({ cause }) => cause === 'orphaned')).toMatchObject(Array(9).fill({ origin }));
});

step(
  "the group's destroy would take four untracked resources, one of them at home in a directory that is not watched",
  () => {
    expect(report.findings[0].address).toBe(GROUP);
    expect(lower(finding(GROUP).untracked)).toEqual(lower(UNTRACKED_IN_LAB));
    expect(finding(GROUP).contents.items.map(({ holdsData, home }) => [holdsData, home?.directory])).toEqual([
      [true, 'lab'],
      [true, undefined],
      [false, undefined],
      [false, undefined],
    ]);
    expect(report.findings.slice(1).map(({ untracked }) => untracked)).toEqual(Array(16).fill([]));
  },
);

step('subplan forces four replacements, Free to Standard has a price, and Sentinel is created', () => {
  const forcing = ({ attributes }) =>
    attributes.filter((attribute) => attribute.forcesReplacement).map(({ path }) => path);
  expect(report.findings.filter(({ action }) => action === 'replace').map(forcing)).toEqual(Array(4).fill(['subplan']));
  const plans = report.findings.filter(({ type }) => type.endsWith('subscription_pricing'));
  expect(plans.map(({ cost }) => (cost.applyCode ?? cost.perUnit.applyCode) > 0)).toEqual(Array(7).fill(true));
  expect(finding('azurerm_container_registry.lab').cost.applyCode).toBeLessThan(0);
  expect(finding('azurerm_sentinel_log_analytics_workspace_onboarding.staging')).toMatchObject({
    action: 'create',
    cause: 'unapplied-code',
    cost: { status: 'not-priced', applyCode: null },
  });
});

step('the triage note has it all, and the destroy cannot be approved past the untracked resources', async () => {
  const { id } = report.status.cases[0];
  const { stdout } = await stack.run('show', 'staging', id);
  expect(stdout).toMatch(
    new RegExp(
      `Risk: .*take 4 live.*Dropped from the code in ${dropped.slice(0, 10)} by sandbox.*Cost at list prices`,
      's',
    ),
  );
  const named = report.status.cases[0].addresses.flatMap((address) => ['--allow-destroy', address]);
  expect((await stack.approve('staging', id, 'apply-code', ...named)).error.message).toContain('--accept-untracked 4');
  expect(await stack.approve('staging', id, 'apply-code', ...named, '--accept-untracked', '4')).toMatchObject({
    phase: 'awaiting-second-approval',
  });
});

step('another state that manages an orphan, an untracked child or an import is named', async () => {
  const adopt = (type, id, inside) =>
    `import {\n to = ${type}.a\n id = "${id}"\n}\nresource "${type}" "a" {\n${inside}\n}\n`;
  const ip = finding('azurerm_public_ip.lab_nat').identity.id;
  const common = 'resource_group_name = "rg-staging-lab"';
  repository.commit({
    'network/main.tf':
      azureProvider('resource_provider_registrations = "none"') +
      localBackend(stack, 'network') +
      adopt(
        'azurerm_public_ip',
        ip,
        `${common}\nname = "pip-lab-nat"\nlocation = "centralus"\nallocation_method = "Static"`,
      ),
  });
  stack.environment('network', { repo: './infra', directory: 'network' });
  const importing = await stack.check('network');
  expect(importing.findings).toMatchObject([
    { action: 'import', managedBy: [{ environment: 'staging', address: 'azurerm_public_ip.lab_nat' }] },
  ]);

  await stack.azure.put('oncall', `${ZONE}/SOA/@`, { properties: { soaRecord: {} } });
  repository.commit({
    'network/zone.tf': adopt('azurerm_private_dns_zone', ZONE, `${common}\nname = "${ZONE.split('/').at(-1)}"`),
  });
  await repository.apply({ ...pipeline, directory: 'network' });
  const clean = await stack.check('network');
  expect(clean).toMatchObject({
    verdict: 'clean',
    claimedTwice: [{ address: 'azurerm_public_ip.a', alsoIn: [{ environment: 'staging' }] }],
  });

  const asked = stack.prices.requests.length;
  const again = await stack.check('staging');
  expect(finding('azurerm_public_ip.lab_nat', again).managedBy).toEqual([
    { environment: 'network', address: 'azurerm_public_ip.a' },
  ]);
  expect(finding(GROUP, again).contents.items.find(({ id }) => id === ZONE).managedBy).toMatchObject([
    { environment: 'network' },
  ]);
  expect(stack.prices.requests).toHaveLength(asked);
});

step('with no listing and no price service, the check completes and says what it did not check', async () => {
  stack.azure.listingDenied = true;
  stack.prices.stop();
  rmSync(join(stack.folder, '.driftwarden/store/prices'), { recursive: true });
  const blind = await stack.check('staging');
  expect(blind.exit).toBe(2);
  expect(finding(GROUP, blind)).toMatchObject({
    untracked: null,
    contents: { notes: [expect.stringContaining('denied')] },
  });
  expect(blind.cost).toMatchObject({ applyCode: null, priced: 0 });
});

step("the planner wrote nothing, and the workspace's key is in no output, record or history", async () => {
  expect(stack.azure.writesBy('planner')).toEqual([]);
  expect(readFileSync(join(report.evidence, 'plan.json'), 'utf8')).toContain(WORKSPACE_KEY);
  for (const text of [stack.printed, stack.storedText(), await stack.historyText()])
    expect(text).not.toContain(WORKSPACE_KEY);
});
