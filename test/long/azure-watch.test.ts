import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { openStore } from '../../src/config/store.js';
import { azureRoot, groupOf, inGroupOf, nsgOf, pipelineFor, settingsFor, SSH, stateOf } from '../support/azure-root.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

const NAMES = Array.from({ length: 10 }, (_, index) => `e${index}`);
const SCOPE = { resourceGroups: ['rg-e0'], minAge: '4s' };

let repository;
const stack = useStack(async () => {
  await stack.withAzure();
  stack.azure.log.delay = 0;
  repository = stack.repository('infra', { 'main.tf': azureRoot() });
  await repository.apply(pipelineFor(stack, 'e0'));
  for (const name of NAMES.slice(1)) await copyOfFirst(name);
  // Daily, twelve hours from now.
  const schedule = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
  for (const name of NAMES)
    stack.environment(name, { ...settingsFor(stack, name), schedule, ...(name === 'e0' && { scope: SCOPE }) });
  await stack.start();
  for (const name of NAMES) await stack.tick(name);
  const store = openStore({ store: join(stack.folder, '.driftwarden/store') });
  for (const name of NAMES) await until(name, async () => (await store.checkpoints.read(name))?.lastCleanCheck);
  stack.config.watchInterval = '2s';
  stack.saveConfig();
  await polls(1);
});

/** What an apply would leave, in a fraction of its time. */
async function copyOfFirst(name) {
  const renamed = (text) => text.replaceAll('rg-e0', `rg-${name}`);
  for (const id of [groupOf('e0'), nsgOf('e0')])
    await stack.azure.put(
      'pipeline',
      renamed(id),
      JSON.parse(renamed(JSON.stringify(await stack.azure.get('pipeline', id)))),
    );
  writeFileSync(stateOf(stack, name), renamed(readFileSync(stateOf(stack, 'e0'), 'utf8')));
}

const checksOf = (name) => readdirSync(join(stack.folder, '.driftwarden/store/environments', name, 'checks')).length;
const checkCounts = () => NAMES.map(checksOf);

async function polls(count) {
  const wanted = stack.azure.log.requests + count + 1;
  await until('the watch to poll', () => stack.azure.log.requests >= wanted);
}

const step = journey();

step(
  'a hand edit in one of ten is asked about by the second poll, takes one plan, and leaves nine unplanned',
  async () => {
    await stack.azure.patch('pipeline', nsgOf('e5'), { tags: {} });
    await stack.azure.put('oncall', `${nsgOf('e3')}/securityRules/ssh`, SSH);
    await stack.azure.patch('oncall', nsgOf('e3'), { tags: { why: 'incident' } });
    const editedAt = new Date();
    const { cases } = await stack.untilStatus('e3', (status) => status.cases.length);
    expect(cases).toMatchObject([{ callers: ['oncall@example.com'], risks: [{ kind: 'exposure' }] }]);
    await polls(2);
    expect(checkCounts()).toEqual(NAMES.map((name) => (name === 'e3' ? 2 : 1)));

    // Counted in polls, not seconds: the machine may be slow.
    const started = async (type) => {
      const times = [];
      for await (const { startTime } of stack.client().workflow.list({ query: type })) times.push(startTime);
      return times.filter((time) => time > editedAt);
    };
    const [checkAt] = await started('WorkflowId = "drift/e3"');
    expect((await started('WorkflowType = "driftWatch"')).filter((time) => time < checkAt).length).toBeLessThanOrEqual(
      2,
    );

    const { findings } = await stack.json('show', 'e3', cases[0].id);
    expect(findings[0].attribution.callers).toMatchObject([
      { kind: 'person', confidence: 'high', explains: ['security_rule'], via: 'console' },
      { kind: 'person', confidence: 'high', explains: ['tags'] },
    ]);
  },
);

step(
  'a write that is delivered late, while the log is denied and the worker restarts, still gets its check',
  async () => {
    Object.assign(stack.azure.log, { delay: Infinity });
    await stack.azure.delete('backup', `${nsgOf('e7')}/securityRules/https`);
    await polls(1);
    stack.azure.log.denied = true;
    await stack.untilStatus('e7', ({ watch }) => watch[0].problem?.includes('denied'));
    await stack.stopWorker();
    Object.assign(stack.azure.log, { delay: 0, denied: false });
    await stack.start();
    const { cases, watch } = await stack.untilStatus('e7', (status) => status.cases.length);
    expect(cases).toMatchObject([{ callers: [expect.stringContaining('backup')], risks: [{ kind: 'caller' }] }]);
    expect(watch).toMatchObject([{ problem: null }]);
  },
);

step('what is made by hand and stays is unmanaged, with its creator, until it is imported or deleted', async () => {
  const make = (who, path, rest = {}) =>
    stack.azure.put(who, inGroupOf('e0', path), { location: 'centralus', ...rest });
  await make('colleague', 'Network/publicIPAddresses/brief');
  await stack.azure.delete('colleague', inGroupOf('e0', 'Network/publicIPAddresses/brief'));
  await make('policy', 'Insights/dataCollectionRules/by-policy');
  await make('colleague', 'Compute/disks/of-a-machine', { managedBy: inGroupOf('e1', 'Compute/virtualMachines/a') });
  await stack.azure.put('colleague', inGroupOf('e1', 'Network/publicIPAddresses/out-of-scope'), {
    location: 'centralus',
  });
  const { id: kept } = await make('colleague', 'Network/applicationSecurityGroups/kept');
  const { id: stray } = await make('oncall', 'Storage/storageAccounts/stray');

  const { cases, lastCheck } = await stack.untilStatus('e0', (status) => status.cases.length === 2);
  expect(lastCheck).toMatchObject({ verdict: 'drift', exitCode: 0, findingCount: 2 });
  const summary = ({ cause, addresses, callers }) => [cause, addresses[0].toLowerCase(), ...callers];
  expect(cases.map(summary).sort()).toEqual([
    ['unmanaged', String(kept).toLowerCase(), 'colleague@example.com'],
    ['unmanaged', String(stray).toLowerCase(), 'oncall@example.com'],
  ]);

  await stack.approve('e0', cases.find(({ callers }) => callers[0].startsWith('oncall')).id, 'revert-live');
  await stack.azure.delete('oncall', String(stray));
  await stack.untilStatus('e0', (status) => status.cases.some(({ phase }) => phase === 'resolved'));

  repository.commit({
    'kept.tf': `import {\n to = azurerm_application_security_group.kept\n id = "${kept}"\n}\nresource "azurerm_application_security_group" "kept" {\n name = "kept"\n location = "centralus"\n resource_group_name = "rg-e0"\n}\n`,
  });
  await repository.apply(pipelineFor(stack, 'e0'));
  expect(await stack.json('verify', 'e0', '--wait')).toMatchObject({ exit: 0, status: { phase: 'verified' } });
  expect(checksOf('e1')).toBe(1);
});
