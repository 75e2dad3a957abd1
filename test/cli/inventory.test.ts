import { readFileSync } from 'node:fs';
import { GROUP, inGroup } from '../support/activity.js';
import { driftwarden, fixture, scratchFolder } from '../support/cli.js';
import { entry, planJson } from '../support/plans.js';

const scratch = scratchFolder();
const PLAN = fixture('azure-orphans/plan.json');
const LIST = readFileSync(fixture('azure-orphans/inventory.json'), 'utf8');
const inspect = (plan, input, ...flags) => driftwarden(['inspect', plan, '--inventory', '-', ...flags], { input });
const nameOf = (id) => id.split('/').at(-1);

test.each([
  ['the CLI', LIST],
  ['PowerShell', Buffer.from(`\uFEFF${LIST.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['the API', `{"value": ${LIST}}`],
])("by a list from %s, the group's destroy takes four untracked resources, and is first", async (_, list) => {
  const { findings } = (await inspect(PLAN, list, '--json')).json();
  expect(findings[0].address).toBe('azurerm_resource_group.lab');
  expect(findings[0].contents.items.map(({ id, holdsData }) => [nameOf(id), holdsData])).toEqual([
    ['aks-staging-lab', true],
    ['examplelabusers', true],
    ['lab-staging.private.postgres.database.azure.com', false],
    ['lab-link', false],
  ]);
  expect(findings.map(({ untracked }) => untracked.length)).toEqual([4, ...Array(16).fill(0)]);
});

test('for a person: the reason, the list, and what a resource list cannot show', async () => {
  const { stdout } = await inspect(PLAN, LIST);
  expect(stdout).toContain('risk: its destroy would take 4 live resources that this state does not know, with data');
  expect(stdout).toMatch(/deletes +\S+examplelabusers +holds data/);
  expect(stdout).toContain('not checked, as a resource list leaves them out: subnets');
});

test.each([
  ['no list', () => driftwarden(['inspect', PLAN, '--json'])],
  ['an empty list', () => inspect(PLAN, '[]', '--json')],
  ["another group's list", () => inspect(PLAN, LIST.replace(/rg-staging-lab/gi, 'rg-other'), '--json')],
])('with %s it is "not checked", never none', async (_, run) => {
  const { findings } = (await run()).json();
  expect(findings.find(({ address }) => address === 'azurerm_resource_group.lab').untracked).toBeNull();
});

test('what a tracked resource manages is left out, but not a disk that somebody attached', async () => {
  const machine = inGroup('Compute/virtualMachines/app');
  const plan = planJson({
    resource_changes: [
      entry('azurerm_resource_group.a', ['delete'], { id: GROUP }, null),
      entry('azurerm_linux_virtual_machine.a', ['delete'], { id: machine, os_disk: [{ name: 'system' }] }, null),
    ],
  });
  const list = [
    { id: machine },
    { id: `${machine}/extensions/agent` },
    { id: inGroup('Compute/disks/system'), managedBy: machine.toUpperCase() },
    { id: inGroup('Compute/disks/by-hand'), managedBy: machine },
    { id: inGroup('Network/networkInterfaces/of-other'), managedBy: inGroup('Network/privateEndpoints/other') },
  ];
  const { findings } = (await inspect(scratch.write('plan.json', plan), JSON.stringify(list), '--json')).json();
  expect(Object.fromEntries(findings.map(({ type, untracked }) => [type, untracked.map(nameOf)]))).toEqual({
    azurerm_resource_group: ['by-hand', 'agent', 'of-other'],
    azurerm_linux_virtual_machine: ['agent'],
  });
});

test.each([
  ['', 'is empty'],
  [LIST.slice(0, 500), 'is truncated'],
  ['{"a": 1}', 'is not a list of Azure resources'],
  ['[{"name": "a"}]', 'entry 1 is none'],
  [`{"value": ${LIST}, "nextLink": "more"}`, 'only one page'],
])('a bad list is refused: %#', async (list, message) => {
  expect(await inspect(PLAN, list)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test('a type whose insides are not listed says so', async () => {
  const account = inGroup('Storage/storageAccounts/a');
  const container = entry(
    'azurerm_storage_container.a',
    ['delete'],
    { id: `${account}/blobServices/default/containers/c` },
    null,
  );
  const plan = scratch.write('container.json', planJson({ resource_changes: [container] }));
  const { stdout } = await inspect(plan, JSON.stringify([{ id: account }]));
  expect(stdout).toMatch(/not checked: the data that it holds.*not checked: its child resources/s);
});
