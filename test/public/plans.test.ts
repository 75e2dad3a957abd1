import { readdirSync } from 'node:fs';
import { NO_KNOWN_PRINCIPALS } from '../../src/domain/attribution/audit-log.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { inspect } from '../../src/operator/inspect.js';
import { reportLines } from '../../src/report/report.js';
import { painter, printable } from '../../src/report/style.js';

const FOLDER = packageFile('../shared/data/public/plans');

// Model-labelled, from each file's own actions, drift entries and flags. A plan that does not compare its whole
// root with the code, or that errored, is unknown.
const EXPECTED = {
  'checkov-aws-module-for-each-dots': '5 create unapplied-code',
  'checkov-utf16-bom-windows': '1 create unapplied-code',
  'infracost-aws-drift-but-all-noop': 'clean',
  'infracost-aws-priceable-creates': '5 create unapplied-code',
  'infracost-aws-v0.12-large': '12 create unapplied-code, 1 update unapplied-code',
  'infracost-aws-v0.14-large': '12 create unapplied-code, 1 update unapplied-code',
  'infracost-azure-expressroute-sensitive': '8 create unapplied-code',
  'infracost-azure-firewall-creates': '11 create unapplied-code',
  'j2md-all-actions': '1 create unapplied-code, 1 delete orphaned, 1 replace unapplied-code, 1 update unapplied-code',
  'j2md-aws-dotted-key': '2 create unapplied-code',
  'j2md-aws-iam-policy-update': '1 update unapplied-code',
  'j2md-aws-special-characters': '1 create unapplied-code',
  'j2md-code-fence-in-value': '1 update unapplied-code',
  'j2md-empty': 'clean',
  'opentofu-cloud-redacted-import-generated-config': '1 import state-only',
  'opentofu-drift-and-update': '1 update mixed, 1 update unapplied-code',
  'opentofu-equiv-complex-nested-update': '1 update unapplied-code',
  'opentofu-equiv-data-read': '3 create unapplied-code',
  'opentofu-equiv-drift-refresh-only': 'unknown',
  'opentofu-equiv-drift-relevant-attributes': '1 update mixed, 1 update unapplied-code',
  'opentofu-equiv-drift-simple': '1 update live-edit',
  'opentofu-equiv-json-string-update': '1 update unapplied-code',
  'opentofu-equiv-moved-noop-in-drift': 'unknown',
  'opentofu-equiv-moved-with-drift': '1 update mixed, 1 update unapplied-code',
  'opentofu-equiv-outputs-only': '5 output state-only',
  'opentofu-equiv-replace-path-in-list': '1 replace unapplied-code',
  'opentofu-equiv-replace-path-in-set': '1 replace unapplied-code',
  'opentofu-errored': 'unknown',
  'opentofu-identity-destroy': '1 delete orphaned',
  'opentofu-implicit-move-to-index': '1 create unapplied-code, 1 move state-only',
  'opentofu-moved-drift': '1 update mixed, 1 update unapplied-code',
  'opentofu-refresh-only-conditions': '1 output state-only',
  'opentofu-requires-replace': '1 replace unapplied-code',
  'opentofu-sensitive-values': '1 create unapplied-code, 1 output knock-on',
  'opentofu-unknown-output': '3 output state-only',
  'plancomment-300-creates': '300 create unapplied-code',
  'plancomment-empty-v1.13': 'clean',
  'plancomment-ephemeral': '1 create unapplied-code',
  'plancomment-forget': '1 forget state-only',
  'plancomment-replace-sensitive': '2 replace unapplied-code',
  'tfcompliance-aws-module-keys-dots': '23 create unapplied-code',
  'tfjson-action-invocations-only': 'unknown',
  'tfjson-checks-dotted-keys': '2 create unapplied-code',
  'tfjson-import-by-identity': '1 update unapplied-code',
  'tfjson-moved-noop': '1 move state-only',
  'tfjson-numerics': '1 create unapplied-code',
  'tfjson-sensitive-in-clear': '1 update state-only',
  'tfjson-tainted-replace': '1 replace undetermined',
  'tfjson-v0.12-all-noop-with-outputs': 'clean',
  'tfjson-v0.12-modules-data-read': '7 create unapplied-code',
  'whatdies-deposed-targeted': '1 delete undetermined',
  'whatdies-errored-precondition': 'unknown',
  'whatdies-quoted-keys-create-before-destroy': '1 delete orphaned, 3 replace unapplied-code, 1 update unapplied-code',
};

const read = (name) => inspect({ file: `${FOLDER}/${name}.json`, auditLogs: [], known: NO_KNOWN_PRINCIPALS });

test.each(readdirSync(FOLDER).map((file) => file.replace(/\.json$/, '')))('%s', async (name) => {
  const report = await read(name);
  const kinds = report.findings.map(({ action, cause }) => `${action} ${cause}`).sort();
  const counted = [...new Set(kinds)].map(
    (kind) => `${kinds.filter((otherKind) => otherKind === kind).length} ${kind}`,
  );
  expect(report.verdict === 'drift' ? counted.join(', ') : report.verdict).toBe(EXPECTED[name]);
  expect(reportLines(printable(report), painter(false)).join('\n')).not.toMatch(/undefined|\[object|U\+0000/);
});

test.each([
  ['j2md-aws-iam-policy-update', { findings: [{ attributes: [{ elements: [{ code: 'health:Describe*' }] }] }] }],
  ['opentofu-equiv-data-read', { dataReads: [{}] }],
  ['opentofu-equiv-drift-refresh-only', { refreshOnly: [{ paths: ['string'] }] }],
  [
    'opentofu-sensitive-values',
    { findings: [{ attributes: [{ code: '(sensitive)' }] }, { values: { ami: '(sensitive)' } }] },
  ],
  ['plancomment-forget', { findings: [{ destructive: false }] }],
  ['tfjson-import-by-identity', { findings: [{ importing: true }] }],
  ['whatdies-deposed-targeted', { findings: [{ deposed: expect.any(String) }], coverage: { complete: false } }],
  ['whatdies-errored-precondition', { failedChecks: [{}] }],
])('%s in detail', async (name, expected) => {
  expect(await read(name)).toMatchObject(expected);
});
