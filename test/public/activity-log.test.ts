import { readdirSync } from 'node:fs';
import { packageFile } from '../../src/infra/files/paths.js';
import { readLogEntries } from '../../src/infra/files/saved-log.js';
import { parseRow } from '../../src/modules/clouds/azure/audit/activity-row.js';
import { SAVED_ACTIVITY_LOG } from '../../src/modules/clouds/azure/audit/reading.js';
import { driftwarden, scratchFolder } from '../support/cli.js';
import { edited, entry, planJson } from '../support/plans.js';

const FOLDER = packageFile('../shared/data/public/activity-log');
const scratch = scratchFolder();

async function idIn(name, operation) {
  const rows = (await readLogEntries(`${FOLDER}/${name}.json`, [SAVED_ACTIVITY_LOG])).map(parseRow);
  return rows.find((row) => row.operation.endsWith(operation)).resourceId;
}

const changed = (id, state, live) => edited('azurerm_thing.a', { state: { id, ...state }, live: { id, ...live } });
const resized = (id) => changed(id, { sku: 'a' }, { sku: 'b' });
const deleted = (id) => ({
  resource_changes: [entry('azurerm_role_assignment.a', ['create'], null, {})],
  resource_drift: [entry('azurerm_role_assignment.a', ['delete'], { id }, null)],
});

// Model-labelled: the rows, the successful writes, a plan that the file bears on, and what it says of the caller.
const EXPECTED = {
  'azurecli-error-older-than-90-days': [
    0,
    0,
    () => resized('/subscriptions/s/resourceGroups/g'),
    /^not-checked .*too old/,
  ],
  // With no status, the write may have failed.
  'custodian-minimal-vm-write': [
    1,
    0,
    async (name) => resized(await idIn(name, 'write')),
    /^not-found .*lead user@example.com/,
  ],
  'javasdk-select-nextlink': [200, 0, async (name) => resized(await idIn(name, 'audit/action')), /^not-found/],
  'javasdk-select-no-caller': [54, 0, async (name) => resized(await idIn(name, 'start/action')), /^not-found/],
  'netsdk-full-service-principal': [
    11,
    4,
    async (name) => changed(await idIn(name, 'storageAccounts/write'), { access_tier: 'Hot' }, { access_tier: 'Cool' }),
    /^named 2bf19329-\S+ service-principal high/,
  ],
  'xplatcli-full-mostly-started': [
    5,
    1,
    async (name) => resized(await idIn(name, 'sites/write')),
    /^not-found .*lead admin2/,
  ],
  'xplatcli-full-role-assignments': [
    68,
    34,
    async (name) => deleted(await idIn(name, 'roleAssignments/delete')),
    /^named cbd20457-\S+ service-principal high/,
  ],
  'xplatcli-full-user-deployment': [
    7,
    2,
    async (name) => resized(await idIn(name, 'resourcegroups/write')),
    /^named admin2@example.com user medium/,
  ],
  'xplatcli-full-user-web-writes': [
    7,
    2,
    async (name) => resized(await idIn(name, 'autoscalesettings/write')),
    /^named admin2@example.com user medium/,
  ],
};

test.each(readdirSync(FOLDER).map((file) => file.replace(/\.json$/, '')))('inspect reads %s', async (name) => {
  const [events, writes, planOf, answer] = EXPECTED[name];
  const plan = scratch.write('plan.json', planJson(await planOf(name)));
  const result = await driftwarden(['inspect', plan, '--audit-log', `${FOLDER}/${name}.json`, '--json']);
  expect(result.code).toBe(2);
  const { auditLog, findings } = result.json();
  expect(auditLog).toEqual({ events, writes });
  const { status, callers, note, leads } = findings[0].attribution;
  const said = [
    status,
    ...callers.map(({ name, identityType, confidence }) => `${name} ${identityType} ${confidence}`),
    note,
    ...leads.map(({ principal }) => `lead ${principal}`),
  ];
  expect(said.join(' ')).toMatch(answer);
});
