import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SUBSCRIPTION_SCOPE } from '../../sandbox/azure/identities.js';
import { until } from '../../sandbox/processes.js';
import { exampleFiles, idOf, lineOf, PLATFORM, useExample, WEBHOOK } from '../support/bicep.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

let repository, edit, commercial, government, stop;
const stack = useStack(async () => {
  ({ repository, edit, commercial, government, stop } = await useExample(stack));
  await stack.withGitHub();
  Object.assign(stack.machine.env, stack.github.env);
  stack.environment('government', { github: stack.github.settings, notify: { issue: true } });
  // Both sandboxes have one subscription id, and so would share one log.
  stack.environment('commercial', { watch: false });
  await stack.start();
});
afterAll(() => stop());

const openCase = ({ status }) => status.cases.find(({ open }) => open);
const show = (name, { id }) => stack.json('show', name, id);
const verify = (name) => stack.json('verify', name, '--wait');
const verified = (name) => stack.untilStatus(name, ({ phase, checking }) => phase === 'verified' && !checking);

const issue = (holds) => until(`an issue that ${holds}`, () => stack.github.issues.findLast(holds));

function watch(interval) {
  stack.config.watchInterval = interval;
  stack.saveConfig();
}

const step = journey();

step('each estate is compared in its own cloud, with its own parameters, and keeps its files', async () => {
  const [com, gov] = await Promise.all([stack.check('commercial'), stack.check('government')]);
  expect(com).toMatchObject({
    exit: 0,
    verdict: 'clean',
    parameters: [{ name: 'location', value: 'eastus2' }],
    overrides: [],
    coverage: { evaluated: 7, ignored: 1, shortCircuited: ['apps'] },
    suppressed: [{ path: 'properties.supportsHttpsTrafficOnly', reason: expect.stringContaining('Server default') }],
    identities: [{ cloud: 'azure', method: 'OIDC', notChecked: [] }],
    check: { engine: 'bicep', engineVersion: '0.29.47', exitCode: 0 },
  });
  expect(gov).toMatchObject({ exit: 0, coverage: { evaluated: 6, ignored: 0, shortCircuited: [] } });
  expect(gov.parameters).toContainEqual({ name: 'deployAppsEnabled', value: false });
  expect(government.cloud.deployments.whatIfs).toMatchObject([
    {
      location: 'usgovvirginia',
      properties: { validationLevel: 'ProviderNoRbac', parameters: { logRetentionDays: { value: 365 } } },
    },
  ]);
  const audiences = ({ cloud }) => [...new Set(cloud.signIns.map(({ scope }) => new URL(scope).host))];
  expect([commercial, government].map(audiences)).toEqual([
    ['management.core.windows.net'],
    ['management.core.usgovcloudapi.net'],
  ]);

  const kept = (name) => readFileSync(join(com.evidence, name), 'utf8');
  expect(readdirSync(com.evidence)).toEqual(expect.arrayContaining(['drift-list.txt', 'unresolved-list.txt']));
  expect(kept('whatif.json')).toContain('NestedDeploymentShortCircuited');
  expect(kept('suppressed-list.txt')).toContain('stcom\tMicrosoft.Storage/storageAccounts\tproperties.supportsHttps');
  expect(kept('summary.md')).toContain('evaluated 7; 1 Ignore; 1 nested deployment(s) short-circuited');
});

step('a portal edit: caller named, issue opened, fix previewed and checked, clean run, issue closed', async () => {
  const storage = idOf('gov', 'Storage/storageAccounts/stgov');
  watch('1s');
  await government.cloud.edit('oncall', storage, ({ properties }) => (properties.accessTier = 'Cool'));
  const driftCase = openCase({ status: await stack.untilStatus('government', ({ cases }) => cases.length) });
  watch('0');
  const place = `${PLATFORM}:${lineOf(exampleFiles[PLATFORM], 'accessTier')}`;
  expect(await show('government', driftCase)).toMatchObject({
    cause: 'live-edit',
    addresses: [storage],
    callers: ['oncall@example.com'],
    recommended: { path: 'update-code', why: expect.stringContaining(place) },
  });
  const opened = await issue(({ body }) => body.includes(driftCase.id));
  expect(opened).toMatchObject({ state: 'open', labels: ['drift', 'drift:government'] });

  // Out of sight is not fixed.
  repository.commitOn(
    'hide',
    edit(PLATFORM, "storageAccounts@2023-01-01' = {", "storageAccounts@2023-01-01' = if (false) {"),
  );
  expect(await stack.fix('government', driftCase.id, 'update-code', '--accept-cost', '--ref', 'hide')).toMatchObject({
    phase: 'refused',
    fix: { problem: `its check no longer compares ${storage}` },
  });
  const hiding = await stack.json('preview', 'government', '--ref', 'hide');
  expect(hiding.preview.separation).toMatchObject({ resolved: [], hidden: [{ address: storage }] });
  expect(readdirSync(hiding.evidence)).toEqual(expect.arrayContaining(['whatif.json', 'summary.md']));
  const commit = repository.commitOn('cool', edit(PLATFORM, "'Hot'", "'Cool'"));
  const pull = Object.assign(stack.github.repository.addPull({ head: 'cool' }), { commit });
  expect(await stack.json('preview', 'government', '--ref', 'cool', '--pr', String(pull.number))).toMatchObject({
    exit: 0,
    verdict: 'clean',
    comment: { status: 'posted' },
    preview: { separation: { changes: [], resolved: [{ address: storage }] } },
  });

  // The module is the other estate's too.
  const other = idOf('com', 'Storage/storageAccounts/stcom');
  const opening = edit(PLATFORM, /'Hot'(\s+allowBlobPublicAccess:) false/, "'Cool'$1 prefix == 'com'");
  repository.commitOn('open', opening);
  const refused = await stack.fix('government', driftCase.id, 'update-code', '--accept-cost', '--ref', 'open');
  const settled =
    refused.phase === 'preparing' ? await stack.json('show', 'government', driftCase.id, '--wait') : refused;
  expect(settled).toMatchObject({
    phase: 'refused',
    fix: { elsewhere: [{ environment: 'commercial', result: 'changed', findings: [{ address: other }] }] },
  });
  expect(settled.fix.problem).toMatch(
    /accessTier from "Hot" to "Cool".*allowBlobPublicAccess from false to true; risk: /,
  );
  await commercial.cloud.edit('oncall', other, ({ properties }) => (properties.accessTier = 'Cool'));
  expect(await stack.fix('government', driftCase.id, 'update-code', '--accept-cost', '--ref', 'cool')).toMatchObject({
    phase: 'awaiting-merge',
    fix: { elsewhere: [{ environment: 'commercial', result: 'clears' }] },
  });
  await commercial.pipeline();
  repository.merge('cool');
  expect(await verified('government')).toMatchObject({ lastCheck: { verdict: 'clean', exitCode: 0 } });
  await until('the issue to close', () => opened.state === 'closed');
});

step(
  'in the other estate that commit is merged and not deployed, and a secret that was edited is not shown',
  async () => {
    // With no values to type, one compile is enough.
    stack.environment('commercial', { parameters: {} });
    const edited = 'https://pager.example.com/hook/canary-77aa01c3';
    const alerts = idOf('com', 'Insights/actionGroups/ag-com');
    await commercial.cloud.edit(
      'cleanup',
      alerts,
      ({ properties }) => (properties.webhookReceivers[0].serviceUri = edited),
    );
    const { status, findings } = await stack.check('commercial');
    const [live, code] = ['live-edit', 'unapplied-code'].map((cause) =>
      status.cases.find((driftCase) => driftCase.cause === cause),
    );
    expect(findings.find(({ address }) => address === alerts).attributes).toMatchObject([
      { live: '(sensitive)', code: '(sensitive)' },
    ]);
    expect((await show('commercial', code)).recommended).toEqual({
      path: 'apply-code',
      why: expect.stringContaining(repository.git('rev-parse', 'cool').slice(0, 10)),
    });
    expect((await show('commercial', live)).recommended.path).toBe('revert-live');

    expect((await stack.approve('commercial', live.id, 'revert-live')).nextStep.summary).toContain('Do not deploy yet');
    const deployment =
      'az deployment sub create --subscription 00000000-0000-0000-0000-000000000000 --location eastus2';
    const command = `${deployment} --parameters infra/commercial.bicepparam`;
    expect((await stack.approve('commercial', code.id, 'apply-code', '--accept-cost')).nextStep.commands).toContain(
      command,
    );
    await commercial.pipeline();
    expect(await verify('commercial')).toMatchObject({ exit: 0, status: { phase: 'verified' } });
    const { steps } = await stack.json('rollback', 'commercial', code.id);
    expect(steps.flatMap(({ commands }) => commands)).toContain(command);
    expect(JSON.stringify(steps)).not.toMatch(/terraform|state/i);

    const everything = stack.printed + stack.storedText() + (await stack.historyText());
    expect([WEBHOOK, edited].filter((secret) => everything.includes(secret.slice(-15)))).toEqual([]);
  },
);

step(
  'a hand edit of a shared literal gets a patch for its own estate, which is proven in both, and verified',
  async () => {
    const storage = idOf('gov', 'Storage/storageAccounts/stgov');
    await government.cloud.edit('oncall', storage, ({ properties }) => (properties.minimumTlsVersion = 'TLS1_3'));
    const { id } = openCase(await stack.check('government'));
    await stack.fix('government', id, 'update-code');
    const { phase, fix, patch } = await stack.json('show', 'government', id, '--wait');
    expect({ phase, fix }).toMatchObject({
      phase: 'awaiting-merge',
      fix: { elsewhere: [{ environment: 'commercial', result: 'unchanged' }] },
    });
    expect(patch.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual([
      'infra/government.parameters.json',
      'infra/main.bicep',
      PLATFORM,
    ]);
    expect(patch).toContain("+param storageMinimumTlsVersion string = 'TLS1_2'");
    expect(patch).toContain('+    "storageMinimumTlsVersion": { "value": "TLS1_3" }');
    writeFileSync(join(stack.folder, 'update.patch'), patch);
    repository.git('apply', join(stack.folder, 'update.patch'));
    repository.commit({});
    expect(await verified('government')).toMatchObject({ lastCheck: { verdict: 'clean', exitCode: 0 } });
  },
);

step('a default that Azure starts to return is one case, and a rule with a reason ends it', async () => {
  government.cloud.addDefault('Microsoft.ManagedIdentity/userAssignedIdentities', { isolationScope: 'None' });
  const driftCase = openCase(await stack.check('government'));
  expect(await show('government', driftCase)).toMatchObject({ findingCount: 2, recommended: { path: 'noise' } });
  const { phase, patch } = await stack.fix('government', driftCase.id, 'noise', '--caller', 'Azure');
  expect(phase).toBe('awaiting-merge');
  writeFileSync(join(stack.folder, 'noise.patch'), patch);
  repository.git('apply', join(stack.folder, 'noise.patch'));
  repository.commit({});
  const { resourceTypes } = JSON.parse(
    readFileSync(join(repository.folder, 'infra/whatif-noise-allowlist.json'), 'utf8'),
  );
  expect(resourceTypes['Microsoft.ManagedIdentity/userAssignedIdentities']).toEqual([
    { path: 'properties', whenBeforeEquals: { isolationScope: 'None' }, reason: 'agreed', expires: expect.any(String) },
  ]);
  await verified('government');
});

step('an override quiets a value while its fix is on its way, and verifies nothing', async () => {
  await government.pipeline({ logRetentionDays: 730 });
  const driftCase = openCase(await stack.check('government'));
  expect((await show('government', driftCase)).nextStep.commands[0]).toMatch(
    /--path override .*--set logRetentionDays=730/,
  );
  const refusal = async (setting) => (await stack.json('check', 'government', '--set', setting, '--reason', 'x')).error;
  expect(await refusal('logRetentionDays=many')).toMatchObject({ message: expect.stringContaining('whole number') });
  expect(await refusal(`alertWebhook=${WEBHOOK}`)).toMatchObject({
    message: expect.stringContaining('holds a secret'),
  });

  await stack.approve('government', driftCase.id, 'override', '--set', 'logretentiondays=730');
  const { lastCheck } = await stack.untilStatus('government', (status) => status.lastCheck.overridden);
  expect(lastCheck.verdict).toBe('clean');
  await issue(({ state, body }) => state === 'open' && /Overrides.*logRetentionDays.*730/s.test(body));
  repository.commitOn('notes', { 'README.md': 'Notes\n' });
  expect(await stack.json('preview', 'government', '--ref', 'notes')).toMatchObject({
    exit: 0,
    overrides: [{ name: 'logRetentionDays', value: 730 }],
  });

  const report = await stack.json(
    'check',
    'government',
    '--wait',
    '--set',
    'deployAppsEnabled=TRUE',
    '--reason',
    'trial',
  );
  expect(report).toMatchObject({
    exit: 0,
    overrides: [
      { name: 'logRetentionDays', value: 730, reason: 'agreed', actor: 'approver', case: driftCase.id },
      { name: 'deployAppsEnabled', value: true, reason: 'trial', expiresAt: null },
    ],
    coverage: { shortCircuited: ['apps'] },
    status: { phase: 'overridden' },
  });
  expect(report.suppressed).toContainEqual(
    expect.objectContaining({ path: 'properties.retentionInDays', reason: expect.stringContaining('overridden') }),
  );

  repository.commit(edit('infra/government.parameters.json', '365', '730'));
  const withOverride = await verify('government');
  expect(withOverride.overrides).toHaveLength(1);
  const { lastReconcile, lastCheck: last } = await verified('government');
  expect(last.overridden).toBeUndefined();
  expect(lastReconcile.checkId).not.toBe(withOverride.check.id);
});

step('a finding that goes out of sight is not fixed, and the report says that coverage has fallen', async () => {
  await government.cloud.put('oncall', `${idOf('gov', 'Network/networkSecurityGroups/nsg-web')}/securityRules/ssh`, {
    properties: {
      priority: 200,
      direction: 'Inbound',
      access: 'Allow',
      sourceAddressPrefix: '*',
      destinationPortRange: '22',
    },
  });
  const driftCase = openCase(await stack.check('government'));
  expect(await show('government', driftCase)).toMatchObject({
    callers: ['oncall@example.com'],
    recommended: { path: 'revert-live' },
  });
  const { nextStep } = await stack.approve('government', driftCase.id, 'revert-live');
  expect(nextStep.commands[0]).toBe('az cloud set --name AzureUSGovernment');
  expect(nextStep.commands[1]).toMatch(
    / create .*@infra\/government.parameters.json .*deployAppsEnabled=false --confirm-with-what-if$/,
  );

  repository.commit(edit('infra/main.bicep', 'prefix: prefix', 'prefix: group.properties.provisioningState'));
  expect(await verify('government')).toMatchObject({
    coverage: {
      evaluated: 1,
      fallen: expect.stringMatching(/evaluated 6; this one evaluated 1.*short-circuited: platform/),
    },
    status: { phase: 'out-of-sight' },
  });
  repository.git('revert', '--no-edit', 'HEAD');
  await government.pipeline();
  expect(await verify('government')).toMatchObject({ exit: 0, status: { phase: 'verified' } });
});

step('a what-if that fails inside an HTTP 200, or returns nothing, is unknown, whatever is overridden', async () => {
  const { deployments } = government.cloud;
  const asked = deployments.whatIfs.length;
  deployments.ending = {
    status: 'Failed',
    error: { code: 'Outer', details: [{ code: 'QuotaExceeded', message: 'No' }] },
  };
  const failed = await stack.json('check', 'government', '--wait', '--set', 'prefix=other', '--reason', 'to get by');
  expect(failed).toMatchObject({ exit: 1, error: { message: 'The what-if failed: QuotaExceeded: No' } });
  expect(deployments.whatIfs.slice(asked)).toMatchObject([
    { properties: { parameters: { prefix: { value: 'gov' } } } },
  ]);
  expect(readFileSync(join(failed.evidence, 'summary.md'), 'utf8')).toMatch(/: unknown.*QuotaExceeded.*to get by/s);
  deployments.ending = { status: 'Succeeded', properties: { changes: [] } };
  expect(await stack.check('government')).toMatchObject({ exit: 1, error: { kind: 'incomplete' }, overrides: [] });
  deployments.ending = undefined;
});

step('a refusal is unknown and stops for a grant', async () => {
  const { cloud } = government;
  expect([commercial, government].flatMap((estate) => estate.cloud.writesBy('planner'))).toEqual([]);
  stack.environment('government', { identity: { azure: cloud.federation('reader') } });
  const denied = await stack.check('government');
  expect(denied).toMatchObject({
    exit: 1,
    verdict: 'unknown',
    status: { phase: 'awaiting-grant' },
    error: {
      denied: {
        action: 'Microsoft.Resources/deployments/whatIf/action',
        scope: SUBSCRIPTION_SCOPE,
      },
    },
  });
  expect(denied.error.denied.principal).toMatch(/^0b0b0b0b-/);
  expect(denied.parameters).toContainEqual({ name: 'deployAppsEnabled', value: false });
  expect(await stack.replayErrors()).toEqual([]);
});
