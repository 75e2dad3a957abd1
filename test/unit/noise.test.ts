import fc from 'fast-check';
import { Muter } from '../../src/domain/noise/rules.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { readNoiseRules } from '../../src/infra/settings/noise-file.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { driftwarden, fixture, scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { edited, entry, opened, planOf, reportOf, rule } from '../support/plans.js';

const scratch = scratchFolder();
const noise = (given) => ({ reason: 'the scanner writes it', expires: '2030-01-01', where: 'noise.yaml:2', ...given });
const muted = (parts, ...rules) => reportOf(parts, { muter: new Muter(rules.map(noise), at(0)) });
const SCANNED = { type: 'aws_vpc', attribute: 'tags.scan:at' };
const tagged = (tags) => edited('aws_vpc.a', { state: { tags: {} }, live: { tags } });

test('a rule mutes its attribute alone, and is printed with its reason', () => {
  const report = muted(tagged({ 'scan:at': '1', 'scan:at-all': '2' }), SCANNED);
  expect(report.findings[0].attributes[0].elements).toMatchObject([{ path: 'tags["scan:at-all"]' }]);
  expect(report.suppressed).toEqual([
    { address: 'aws_vpc.a', path: 'tags["scan:at"]', reason: 'the scanner writes it (noise.yaml:2, until 2030-01-01)' },
  ]);
  expect(
    opened(tagged({ 'scan:at': '1', 'scan:at-all': '2' })).index.inClear(report.findings[0]).attributes[0].elements,
  ).toMatchObject([{ live: '2' }]);
});

test('with nothing else the plan is clean, and says why it cannot exit 0', () => {
  expect(muted(tagged({ 'scan:at': '1' }), { ...SCANNED, expires: '2030-06-01' })).toMatchObject({
    verdict: 'clean',
    zeroOutOfReach: [expect.stringContaining('a noise rule')],
    noiseRules: [],
    refreshOnly: [],
  });
});

test.each([
  ['expired', tagged({ 'scan:at': '1' }), { ...SCANNED, expires: '2029-12-31' }],
  ['unused', tagged({ 'scan:at': '1' }), { address: 'aws_vpc.b', attribute: 'tags' }],
  [
    'unused',
    edited('aws_vpc.a', { state: { tags_of: 1 }, live: { tags_of: 2 } }),
    { type: 'aws_vpc', attribute: 'tags' },
  ],
  [
    'unused',
    { resource_changes: [entry('aws_vpc.a', ['delete', 'create'], { v: 1 }, { v: 2 })] },
    { type: '*', attribute: 'v' },
  ],
  [
    'protected',
    edited('aws_security_group.a', { state: { ingress: [] }, live: { ingress: [rule(22)] } }),
    { address: '*', attribute: 'ingress' },
  ],
  ['protected', edited('azurerm_route.a', { state: { v: 1 }, live: { v: 2 } }), { type: 'azurerm_*', attribute: 'v' }],
  [
    'protected',
    edited('aws_lambda_function.a', {
      state: { vpc_config: [{ security_group_ids: ['a'] }] },
      live: { vpc_config: [{ security_group_ids: ['b'] }] },
    }),
    { type: '*', attribute: 'vpc_config' },
  ],
])('a rule that is %s mutes nothing, and is reported: %#', (problem, parts, given) => {
  expect(muted(parts, given)).toMatchObject({ verdict: 'drift', suppressed: [], noiseRules: [{ problem }] });
});

test('an output that only follows a muted resource is muted too', () => {
  const parts = {
    ...edited('aws_instance.a', { state: { size: 1 }, live: { size: 2 } }),
    output_changes: { ip: { actions: ['update'], before: 'a', after_unknown: true } },
    configuration: { root_module: { outputs: { ip: { expression: { references: ['aws_instance.a'] } } } } },
  };
  expect(muted(parts).findings).toHaveLength(2);
  expect(muted(parts, { type: 'aws_instance', attribute: 'size' })).toMatchObject({
    verdict: 'clean',
    suppressed: [{ address: 'aws_instance.a' }, { address: 'output.ip' }],
  });
});

test('a difference that a new rule hides has not been put back', () => {
  const fates = (before, after, ...rules) => {
    const [finding] = muted(before, ...rules).findings;
    const later = { plan: planOf(after), forgotten: [], codeMoved: true };
    return new FindingOutcomes(opened(before).index, later).of(finding, muted(after, SCANNED).findings[0]);
  };
  expect(fates(tagged({ 'scan:at': '1' }), tagged({ 'scan:at': '2' }))).toEqual(['muted']);
  expect(fates(tagged({ 'scan:at': '1', team: 'x' }), tagged({ 'scan:at': '2' }), SCANNED)).toEqual(['converged']);
});

const RULE =
  'rules:\n  - type: aws_instance\n    attribute: instance_type\n    reason: autoscaled\n    expires: 2999-01-01\n';

test.each([
  [RULE.replace('reason: autoscaled', 'reason: " "'), /:4: rules.0.reason must not be empty/],
  [RULE.replace(/ +expires.*\n/, ''), /rules.0.expires is missing/],
  [RULE.replace('2999-01-01', '2999-02-30'), /:5: .*must be a date/],
  [RULE.replace('type: aws_instance', 'typ: aws_instance'), /:2: rules.0.typ is not a known key/],
  [RULE.replace('type: aws_instance\n    ', ''), /needs a type or an address/],
  [RULE.replace('instance_type', '"*"'), /must start with the whole name/],
  ...[
    'aws_security_group',
    'azurerm_firewall',
    'azurerm_network_security_rule',
    'aws_route',
    'azurerm_role_assignment',
    'aws_iam_policy',
  ].map((type) => [RULE.replace('aws_instance', type), /is refused/]),
  [RULE.replace('type: aws_instance', 'address: module.a.aws_iam_role_policy.b["c"]'), /is refused/],
  [RULE.replace('instance_type', 'vpc_security_group_ids'), /is refused/],
])('a bad file is refused, with its line: %#', async (text, message) => {
  await expect(readNoiseRules(scratch.write('bad.yaml', text), CLOUD_RULES)).rejects.toThrow(message);
});

test('inspect --noise reads rules as people save them', async () => {
  const file = scratch.write('noise.yaml', Buffer.from(`\uFEFF\r\n${RULE.replaceAll('\n', '\r\n')}`, 'utf16le'));
  const { findings, suppressed } = (
    await driftwarden(['inspect', fixture('aws-mixed/plan.json'), '--noise', file, '--json'])
  ).json();
  expect(findings.map(({ address }) => address)).not.toContain('aws_instance.app');
  expect([findings.length, suppressed]).toMatchObject([
    5,
    [{ path: 'instance_type', reason: expect.stringContaining('noise.yaml:3') }],
  ]);
  expect(await readNoiseRules(scratch.write('empty.yaml', '# none yet\n'), CLOUD_RULES)).toEqual([]);
});

describe('for any tags and rules', () => {
  const key = fc.stringMatching(/^[ab:.-]{1,3}$/);
  const rules = fc.array(
    fc.record({
      type: fc.constantFrom('aws_vpc', 'aws_subnet', 'aws_security_group', '*'),
      key,
      expires: fc.constantFrom('2029-12-31', '2030-01-01'),
    }),
  );
  const type = fc.constantFrom('aws_vpc', 'aws_security_group');

  test('each difference is a finding or a printed suppression, and only a live rule for exactly it mutes it', () => {
    const property = fc.property(type, fc.uniqueArray(key, { minLength: 1 }), rules, (type, keys, rules) => {
      const live = { tags: Object.fromEntries(keys.map((key) => [key, key])) };
      const given = rules.map(({ key, ...rest }) => ({ ...rest, attribute: `tags["${key}"]` }));
      const report = muted(edited(`${type}.a`, { state: { tags: {} }, live }), ...given);
      const mutes = (key) => (rule) => rule.key === key && rule.expires >= '2030' && [type, '*'].includes(rule.type);
      const left = keys.filter((key) => type === 'aws_security_group' || !rules.some(mutes(key)));
      const shown = report.findings.flatMap(({ attributes }) => attributes.flatMap(({ elements }) => elements));
      expect(shown.map(({ live }) => live).sort()).toEqual(left.sort());
      expect(report.suppressed).toHaveLength(keys.length - left.length);
      expect(report.verdict).toBe(left.length ? 'drift' : 'clean');
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});

test('a rule for a tag covers no tag whose name starts with it', () => {
  const { suppressed } = muted(tagged({ app: '1', 'app.kubernetes.io/name': '2', 'app[0]': '3' }), {
    type: '*',
    attribute: 'tags.app',
  });
  expect(suppressed.map(({ path }) => path)).toEqual(['tags.app']);
});

test.each([
  ['a code fence', '```yaml\nrules: []\n```\n'],
  ['a carriage return alone', 'rules:\r  - type: a\r    attribute: b\r'],
  ['a carriage return alone', '# Ours\rrules:\r  - type: a\r    attribute: b\r'],
  ['a no-break space', 'rules:\n  - type:\u00a0a\n    attribute: b\n'],
  ['nested far deeper', `rules: ${'['.repeat(20_000)}${']'.repeat(20_000)}`],
])('a file with "%s" says so', async (cause, text) => {
  await expect(readNoiseRules(scratch.write('pasted.yaml', text), CLOUD_RULES)).rejects.toThrow(cause);
});
