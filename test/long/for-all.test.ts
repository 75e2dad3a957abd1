import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { consoleOf, Visitor } from '../support/http.js';
import { journey } from '../support/journey.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const root = (size) => `${localBackend(stack, 'prod')}variable "name" {}\n${data('app', `"${size}"`)}`;

let repository, id;
const stack = useStack(async () => {
  await stack.withGitHub();
  const files = { 'prod.tfvars': 'name = "prod"\n', 'staging.tfvars': 'name = "staging"\n' };
  repository = stack.repository('infra', { 'main.tf': root('small'), ...files });
  // Both environments are applied as small. Then prod alone is made large, outside the default branch.
  const apply = () => repository.apply({ flags: ['-var-file=prod.tfvars'] });
  await apply();
  copyFileSync(join(stack.folder, 'prod.tfstate'), join(stack.folder, 'staging.tfstate'));
  repository.commit({ 'main.tf': root('large') });
  await apply();
  repository.commit({ 'main.tf': root('small') });
  stack.environment('prod', { repo: './infra', varFiles: ['prod.tfvars'], github: stack.github.settings });
  const backendConfig = { path: join(stack.folder, 'staging.tfstate') };
  stack.environment('staging', { repo: './infra', varFiles: ['staging.tfvars'], backendConfig });
  await stack.start();
});

const step = journey();

step('a shared literal is kept to this environment, and a plan of the other proves that', async () => {
  id = (await stack.check('prod')).status.cases[0].id;
  const view = await stack.fix('prod', id, 'update-code');
  expect(view).toMatchObject({
    phase: 'awaiting-merge',
    patch: expect.stringContaining('+app_input = "large"'),
    fix: { sharing: { environments: ['staging'] }, elsewhere: [{ environment: 'staging', result: 'unchanged' }] },
  });
});

step('for all, the literal changes, and what the other would then plan is shown before the merge', async () => {
  const visitor = new Visitor(consoleOf(stack.printed));
  const page = `/environments/prod/cases/${id}`;
  expect((await visitor.get(page)).text).toMatch(/name="update-code:forAll".*?also changes <strong>staging</s);
  const form = { decision: 'approve', path: 'update-code', reason: 'all need it', 'update-code:forAll': 'yes' };
  expect((await visitor.submit(page, form)).status).toBe(303);
  const view = await stack.json('show', 'prod', id, '--wait');
  expect(view).toMatchObject({
    phase: 'awaiting-merge',
    approval: { forAll: true },
    patch: expect.stringContaining('+  input = "large"'),
    fix: { elsewhere: [{ environment: 'staging', result: 'accepted' }] },
  });
  const { stdout } = await stack.run('show', 'prod', id);
  expect(stdout).toMatch(/Other environments.*staging.*live +"small".*code +"large"/s);
  expect(stdout).toContain('update-code for all environments');
  const isShown = ({ state, body }) => state === 'open' && /approved for all.*In staging.*code +"large"/s.test(body);
  await until('the pull request', () => stack.github.pulls.some(isShown));
});

step('the choice can be taken back, and given again through the API', async () => {
  const alone = await stack.fix('prod', id, 'update-code');
  expect([alone.approval.forAll, alone.fix.elsewhere[0].result]).toEqual([undefined, 'unchanged']);
  const forAll = await stack.fix('prod', id, 'update-code', '--for-all', '--server', consoleOf(stack.printed));
  expect([forAll.approval.forAll, forAll.fix.elsewhere[0].result]).toEqual([true, 'accepted']);
  expect(await stack.replayErrors()).toEqual([]);
});
