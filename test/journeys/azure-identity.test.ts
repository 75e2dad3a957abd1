import { PLANNER_SECRET } from '../../sandbox/azure/identities.js';
import { azureRoot, nsgOf, pipelineFor, settingsFor, SSH } from '../support/azure-root.js';
import { driftwarden } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { useStack } from '../support/stack.js';

let repository;
const stack = useStack(async () => {
  await stack.withAzure();
  stack.azure.log.delay = 0;
  // The worker itself is the pipeline, with a secret besides. Neither may reach a plan that has its own identity.
  Object.assign(stack.workerEnv, stack.azure.variables('pipeline'), { ARM_CLIENT_SECRET: 'canary-of-the-worker' });
  repository = stack.repository('infra', { 'main.tf': azureRoot() });
  await Promise.all([repository.apply(pipelineFor(stack, 'prod')), stack.start()]);
});

function check(identity, settings = {}) {
  const usual = settingsFor(stack, 'prod');
  stack.environment('prod', {
    ...usual,
    identity,
    env: { ...usual.env, ...settings },
    failureLimit: 100,
    logDelay: '0s',
  });
  return stack.check('prod');
}

const as = (name) => ({ azure: stack.azure.federation(name) });
const readsSince = (start) => stack.azure.calls.slice(start).filter(({ path }) => path.includes('rg-prod'));

const step = journey();

step.each([
  ['Owner', () => as('pipeline'), 'is Owner of /subscriptions/'],
  ['Contributor of one group', () => as('groupContributor'), /is Contributor of \S+rg-team/],
  ["the worker's client secret", () => ({}), 'ARM_CLIENT_SECRET is a static secret'],
])('%s is refused before any plan, with the fix', async (_, identity, problem) => {
  const start = stack.azure.calls.length;
  const { exit, error } = await check(identity());
  expect([exit, error.kind, readsSince(start)]).toEqual([1, 'identity', []]);
  expect(error.message).toMatch(problem);
  expect(error.message).toMatch(/(?:policies\/azure|identity\.azure).*identity\.waiver/);
});

step(
  'each plan signs in as its own identity alone, and registers no provider, even where the code asks for that',
  async () => {
    for (const [name, settings] of [
      ['planner', 'resource_provider_registrations = "all"\n  resource_providers_to_register = ["Microsoft.Cache"]'],
      ['otherPlanner', 'skip_provider_registration = true'],
    ]) {
      repository.commit({ 'main.tf': azureRoot(settings) });
      const start = stack.azure.signIns.length;
      expect(await check(as(name))).toMatchObject({ error: null, verdict: 'clean' });
      expect([...new Set(stack.azure.signIns.slice(start).map(({ identity }) => identity))]).toEqual([name]);
      expect(stack.azure.writesBy(name as never)).toEqual([]);
    }
    repository.commit({ 'main.tf': azureRoot() });
  },
);

step('doctor tries the identity and the log', async () => {
  const env = { ...stack.machine.env, ...stack.workerEnv };
  const { checks } = (await driftwarden(['doctor', '--json'], { cwd: stack.folder, env })).json();
  expect(checks.filter(({ check }) => ['identity', 'audit log'].includes(check))).toMatchObject([
    { result: 'ok', message: expect.stringContaining('by OIDC') },
    { result: 'ok', message: expect.stringContaining('the Activity Log') },
    // The schedule is yearly, so a check reads all that the log keeps.
    { result: 'warning', message: expect.stringMatching(/has outgrown .* reads back 89d.*azure\.activityLog/) },
  ]);
});

step(
  'a waiver lets a secret plan, and shows in the report and the case; a denied log names nobody, and says so',
  async () => {
    await stack.azure.put('oncall', `${nsgOf('prod')}/securityRules/ssh`, SSH);
    stack.azure.log.denied = true;
    const report = await check(
      { ...as('planner'), waiver: 'a trial on my laptop' },
      { ARM_CLIENT_SECRET: PLANNER_SECRET },
    );
    expect(report).toMatchObject({ exit: 2, identityWaiver: 'a trial on my laptop' });
    expect(report.findings).toMatchObject([
      { caller: null, attribution: { note: expect.stringContaining('was denied') } },
    ]);
    expect((await stack.run('show', 'prod', report.status.cases[0].id)).stdout).toContain(
      'Waived: a trial on my laptop',
    );
    for (const secret of [PLANNER_SECRET, 'canary-of-the-worker'])
      expect(stack.printed + stack.storedText()).not.toContain(secret);
  },
);
