import { readdirSync } from 'node:fs';
import { NO_KNOWN_PRINCIPALS } from '../../src/domain/attribution/audit-log.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { readAllowlist } from '../../src/modules/engines/bicep/allowlist-file.js';
import { inspect } from '../../src/operator/inspect.js';
import { fixture } from '../support/cli.js';

const FOLDER = packageFile('../shared/data/public/whatif');
const ALLOWLIST = `${FOLDER}-noise-allowlist.json`;
const inspected = (file, noise?) => inspect({ file, noise, auditLogs: [], known: NO_KNOWN_PRINCIPALS });

// Model-labelled: the verdict; the creates, updates and deletes; what was evaluated; and what was not compared.
const EXPECTED = {
  'armestimator-mock-aks': ['drift', 1, 0, 0, 1, 0],
  'armestimator-mock-site-recovery': ['drift', 7, 0, 0, 7, 0],
  'azd-rest-sub-create-older': ['drift', 2, 0, 0, 2, 0],
  'azd-rest-sub-create': ['drift', 2, 0, 0, 2, 0],
  'azd-rest-sub-modify-one-delta': ['drift', 0, 1, 0, 2, 0],
  // Both of its deltas are expressions.
  'azd-rest-sub-modify-tags': ['clean', 0, 0, 0, 2, 2],
  'azpowershell-rest-management-group-create': ['drift', 4, 0, 0, 4, 0],
  'azpowershell-rest-sub-empty': ['unknown', 0, 0, 0, 0, 0],
  'azpowershell-rest-sub-policy-modify': ['drift', 0, 1, 0, 4, 0],
  'azpowershell-rest-sub-resource-id-only': ['drift', 4, 0, 0, 4, 0],
  // It lists each of its eight creates twice.
  'bicepwhatifreport-cli-shortcircuit-unsupported': ['drift', 8, 5, 0, 24, 2],
  'javasdk-rest-rg-vnet-modify-preview-noise': ['drift', 0, 3, 0, 3, 0],
  'javasdk-rest-rg-vnet-modify': ['drift', 0, 3, 0, 3, 0],
  'netsdk-rest-rg-delete': ['drift', 0, 0, 1, 1, 0],
};

test('every file has an answer', () => {
  expect(readdirSync(FOLDER).sort()).toEqual(
    Object.keys(EXPECTED)
      .map((name) => `${name}.json`)
      .sort(),
  );
});

test.each(Object.entries(EXPECTED))('%s', async (name, expected) => {
  const { verdict, findings, coverage, notCompared } = await inspected(`${FOLDER}/${name}.json`);
  const counts = ['create', 'update', 'delete'].map(
    (wanted) => findings.filter(({ action }) => action === wanted).length,
  );
  expect([verdict, ...counts, coverage.evaluated, notCompared.length]).toEqual(expected);
  for (const { type } of findings) expect(type).toMatch(/^Microsoft\.\w+\/\w+/);
});

test("the az CLI's output: nested paths, skipped modules, and the live side of a masked value", async () => {
  const report = await inspected(`${FOLDER}/bicepwhatifreport-cli-shortcircuit-unsupported.json`);
  const paths = report.findings.flatMap(({ attributes }) => attributes.map(({ path }) => path));
  expect(paths).toContain('properties.ipConfigurations.0.properties.privateIPAddress');
  expect(report.coverage).toMatchObject({
    ignored: 3,
    shortCircuited: { length: 4, 1: 'SecurityVMRuleCollectionGroup' },
  });
  expect(JSON.stringify(report)).not.toContain('azuresecadmin');
});

test("a team's own allowlist works unchanged on bicep-noise", async () => {
  expect(await readAllowlist(ALLOWLIST)).toHaveLength(18);
  const { verdict, suppressed, noiseRules } = await inspected(fixture('bicep-noise/whatif.json'), ALLOWLIST);
  expect([verdict, new Set(suppressed.map(({ address }) => address)).size, noiseRules.length]).toEqual([
    'clean',
    11,
    11,
  ]);
});
