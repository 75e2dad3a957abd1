import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { loadConfig, parseConfig } from '../../src/config/load.js';
import { openSession } from '../../src/modules/engines/index.js';
import { exampleFiles } from '../support/bicep.js';
import { driftwarden } from '../support/cli.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));
const repository = new Repository(machine, 'platform');
repository.commit({
  ...exampleFiles,
  'dns/zone.bicep': "resource a 'Microsoft.Network/dnsZones@2018-05-01' = { name: 'a.example', location: 'global' }\n",
  'dns/zone.parameters.test.json': Buffer.from('\ufeff{ // none\r\n "parameters": {}, }', 'utf16le'),
  'odd/main.bicep': 'param key int\nparam url string\noutput o string = url\n',
  'odd/wrong.bicepparam': "using 'main.bicep'\nparam key = 'canary-9a7c'\nparam url = ''\n",
  'odd/reads.bicepparam': "using 'main.bicep'\nparam key = 1\nparam url = readEnvironmentVariable('ARM_OIDC_TOKEN')\n",
  'odd/bare.json': '{"key": "canary-9a7c"}',
  'odd/rules.json': '{"resourceTypes": {"A.b/c": [{"path": "p", "reason": " "}]}}',
});

async function prepare(settings) {
  const usual = { engine: 'bicep', repo: '.', schedule: '@daily', owner: 'o', restoreModules: false, directory: 'odd' };
  const text = JSON.stringify({ environments: { e: { ...usual, resourceGroup: 'rg', ...settings } } });
  const environment = parseConfig(text, join(machine.folder, 'c.yaml')).environments.get('e');
  const parentEnv = { ...machine.env, ARM_SUBSCRIPTION_ID: 's', ARM_OIDC_TOKEN: 'canary-9a7c' };
  const context = { environment, checkout: repository.folder, parentEnv, progress: () => undefined };
  return (await openSession(context as never)).prepare();
}

test.each([
  [{ template: 'gone.bicep' }, 'The template odd/gone.bicep is not in the repository'],
  [{ template: '../../x.bicep' }, 'must be inside the repository'],
  [
    { template: '../dns/zone.bicep', parameterFile: 'wrong.bicepparam' },
    'is for odd/main.bicep, and not for dns/zone.bicep',
  ],
  [{ allowlist: 'rules.json' }, /odd\/rules.json:1: .*must not be blank \(the rule for p\)/],
  [{ version: '0.1.0' }, 'pins bicep 0.1.0'],
  [{ binary: 'no-such-bicep' }, 'no-such-bicep was not found'],
  [{ parameterFile: 'bare.json' }, 'key has no value or reference'],
  [{ parameterFile: 'wrong.bicepparam' }, /does not compile: 1 error.*BCP033.*odd\/wrong.bicepparam:2/],
  [{ parameterFile: 'reads.bicepparam' }, /does not compile.*ARM_OIDC_TOKEN/],
  [{ directory: 'infra' }, 'The targetScope of infra/main.bicep is subscription'],
])('%j is refused with its cause, and no secret', async (settings, cause) => {
  const { message, details } = await prepare(settings).then(
    () => ({ message: 'it was prepared', details: {} }),
    (error) => error,
  );
  expect(message + JSON.stringify(details)).toMatch(cause);
  expect(message + JSON.stringify(details)).not.toContain('canary');
});

test('init finds one estate for each parameter file, and doctor compiles one', async () => {
  const options = { cwd: repository.folder, env: { ...machine.env, ARM_SUBSCRIPTION_ID: 's' } };
  expect((await driftwarden(['init'], options)).code).toBe(0);
  const file = join(repository.folder, 'driftwarden.yaml');
  const { environments } = await loadConfig(file);
  expect([...environments.keys()].sort()).toEqual(['commercial', 'government', 'reads', 'wrong', 'zone-test']);
  expect(environments.get('commercial')).toMatchObject({
    engine: 'bicep',
    directory: 'infra',
    parameterFile: 'commercial.bicepparam',
  });
  expect(readFileSync(file, 'utf8')).toMatch(
    /template: "zone.bicep"\n.*zone.parameters.test.json"\n +resourceGroup: CHANGE-ME/,
  );

  const { stdout } = await driftwarden(['doctor', 'zone-test'], options);
  expect(stdout).toMatch(/bicep 0\.29\.47.*it compiles.*no Azure identity/s);
});
