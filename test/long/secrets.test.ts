import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { journey } from '../support/journey.js';
import { fromPath, keep, startVault, VARIABLES } from '../support/recipes.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await startVault(stack.machine);
  await stack.withAzure();
  await stack.start();
});

describe("an environment with the manual's recipe for Vault", () => {
  const step = journey();
  const [colour, rotated, token] = ['mauve-heron-5120', 'ochre-lemur-8834', 'registry-gecko-9917'];
  const rotate = (values) => keep(stack.machine, 'terraform/prod', { colour, ...values });
  let repository, id;
  beforeAll(async () => {
    const code = VARIABLES + data('a', '"tint ${var.colour}"') + file(stack, 'motd');
    repository = stack.repository('prod', {
      'backend.tf': localBackend(stack, 'prod') + localProvider(),
      'main.tf': code,
    });
    await repository.apply({ env: { TF_VAR_colour: colour, TF_VAR_ticket: 'applied' } });
    keep(stack.machine, 'registry', { TF_TOKEN_registry_example_com: token });
    const secrets = [...fromPath('terraform/prod').secrets, { command: fromPath('registry').secrets[0].command }];
    stack.environment('prod', { secrets, branchPoll: '1s' });
  });

  step('passes doctor, and its approved fix is proven and stays approved while a secret rotates', async () => {
    rotate({ ticket: 'ticket-first-1111' });
    expect((await stack.run('doctor', 'prod')).all).toContain('init succeeds');
    rmSync(join(stack.folder, 'motd.txt'));
    id = (await stack.check('prod')).status.cases[0].id;
    rotate({ ticket: 'ticket-second-2222' });
    await stack.fix('prod', id, 'update-code', '--caller', 'the clean-up job');
    rotate({ ticket: 'ticket-third-3333' });
    await stack.check('prod');
    const shown = await stack.json('show', 'prod', id);
    expect(shown).toMatchObject({ phase: 'awaiting-merge', fix: { proof: { exitCode: 0 } } });
    expect(shown.timeline.filter(({ type }) => type === 'approved')).toHaveLength(1);
  });

  step('shows neither value of a rotated secret that a resource holds, and stores no token', async () => {
    rotate({ colour: rotated, ticket: 'ticket-fourth-4444' });
    const checked = await stack.check('prod');
    expect(JSON.stringify(checked)).toContain('terraform_data.a');
    const everything = stack.printed + stack.storedText() + (await stack.historyText());
    for (const secret of [colour, rotated, token, 'ticket-']) expect(everything).not.toContain(secret);
    const store = readdirSync(join(stack.folder, '.driftwarden/store'), { recursive: true, withFileTypes: true });
    const plans = store.filter(({ name }) => name === 'plan.json');
    const raw = plans.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')).join();
    expect([raw.includes(rotated), raw.includes(token)]).toEqual([true, false]);
  });
});

test("Bicep's parameter file reads a secret, and no report shows it", async () => {
  const template = `targetScope = 'subscription'\nparam colour string\nresource group 'Microsoft.Resources/resourceGroups@2022-09-01' = {\n  name: 'rg-tinted'\n  location: 'centralus'\n  tags: { colour: colour }\n}\n`;
  const parameters = "using 'main.bicep'\nparam colour = readEnvironmentVariable('TF_VAR_colour')\n";
  stack.repository('tinted', { 'main.bicep': template, 'main.bicepparam': parameters });
  keep(stack.machine, 'tinted', { colour: 'jade-stoat-7745' });
  const settings = { template: 'main.bicep', parameterFile: 'main.bicepparam', location: 'centralus' };
  stack.environment('tinted', { engine: 'bicep', restoreModules: false, ...settings, ...fromPath('tinted') });
  const checked = await stack.check('tinted');
  expect([checked.exit, JSON.stringify(checked)]).toEqual([2, expect.stringContaining('rg-tinted')]);
  expect(stack.printed + stack.storedText() + (await stack.historyText())).not.toContain('jade-stoat-7745');
});
