import pLimit from 'p-limit';
import { startAzurite } from '../../sandbox/azurite.js';
import { until } from '../../sandbox/processes.js';
import { openStore } from '../../src/config/store.js';
import { MINUTE } from '../../src/domain/time.js';
import { appendToLog, createContainer, linesOf, trustCertificate } from '../support/azure-blobs.js';
import { azureRoot, inGroupOf, nsgOf, pipelineFor, settingsFor, SSH } from '../support/azure-root.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

const OLD = inGroupOf('prod', 'Network/applicationSecurityGroups/From-2019');

let repository, workload;
const inTurn = pLimit(1);

/** What a diagnostic setting does. Gives the container's URL. */
async function exportLog() {
  const { azure, folder } = stack;
  trustCertificate(azure.certificateFile);
  const url = `${await startAzurite(folder, azure.certificateFile)}/insights-activity-logs`;
  const container = await createContainer(url);
  azure.log.onRecord = (rows) =>
    void inTurn(appendToLog, container, Date.parse(String(rows[0].eventTimestamp)), linesOf(rows));
  return url;
}

/** Somebody else's calls, which show that the export is running. */
const work = (at = Date.now()) =>
  stack.azure.log.record({
    identity: 'cleanup',
    method: 'POST',
    path: `${inGroupOf('other', 'Storage/storageAccounts/busy')}/listKeys`,
    at,
  });

const stack = useStack(
  async () => {
    await stack.withAzure();
    // The API gives no row, so every write and every name has to come from the blobs.
    stack.azure.log.delay = Infinity;
    repository = stack.repository('infra', { 'main.tf': azureRoot() });
    await repository.apply(pipelineFor(stack, 'prod'));
    await stack.azure.put('colleague', OLD, { location: 'centralus' });
    const url = await exportLog();
    for (let minutes = 120; minutes >= 0; minutes -= 4) work(Date.now() - minutes * MINUTE);
    workload = setInterval(work, 5000);
    await inTurn(() => undefined);

    const scope = { resourceGroups: ['rg-prod'] };
    stack.environment('prod', {
      ...settingsFor(stack, 'prod'),
      scope,
      pushFixes: true,
      azure: { activityLog: { url } },
    });
    await stack.start();
    expect(await stack.check('prod')).toMatchObject({ verdict: 'clean' });
    stack.config.watchInterval = '2s';
    stack.saveConfig();
    const { estate } = openStore({ store: `${stack.folder}/.driftwarden/store` });
    await until('a poll of the blobs', async () => (await estate.feeds()).some(({ readUntil }) => readUntil));
  },
  () => {
    clearInterval(workload);
    return inTurn(() => undefined);
  },
);

const step = journey();

step('a hand edit that only the blobs have starts a check, and its case names the caller', async () => {
  await stack.azure.put('oncall', `${nsgOf('prod')}/securityRules/ssh`, SSH);
  const { cases, watch } = await stack.untilStatus('prod', (status) => status.cases.length);
  expect(cases).toMatchObject([{ callers: ['oncall@example.com'], risks: [{ kind: 'exposure' }] }]);
  expect(watch).toMatchObject([{ problem: null }]);

  await stack.approve('prod', cases[0].id, 'revert-live');
  await stack.azure.delete('oncall', `${nsgOf('prod')}/securityRules/ssh`);
  await stack.untilStatus('prod', ({ phase }) => phase === 'verified');
});

step('what was there before is listed and opens no case, until somebody picks it and it is imported', async () => {
  const listed = await stack.json('unmanaged', 'prod');
  expect(listed).toMatchObject({
    exit: 2,
    environments: [{ share: 66.6, counts: { inState: 2 }, unmanaged: [{ name: 'From-2019' }], problems: [] }],
  });
  expect(await stack.check('prod')).toMatchObject({ verdict: 'clean' });

  await stack.json('unmanaged', 'prod', '--import', OLD.toLowerCase(), '--as', 'ada', '--wait');
  const { cases } = await stack.status('prod');
  expect(cases).toMatchObject([{ cause: 'unmanaged', findingCount: 1 }]);
  const { phase, fix } = await stack.fix('prod', cases[0].id, 'import');
  expect([phase, fix.obstacles]).toEqual(['awaiting-merge', []]);
  repository.merge(fix.branch);
  await repository.apply(pipelineFor(stack, 'prod'));
  expect(await stack.json('verify', 'prod', '--wait')).toMatchObject({ exit: 0, status: { phase: 'verified' } });
  expect(await stack.json('unmanaged', 'prod', '--stored')).toMatchObject({ exit: 0, environments: [{ share: 100 }] });
  expect(stack.azure.writesBy('planner')).toEqual([]);
});
