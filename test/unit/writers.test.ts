import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decisionRecord, isDecisionRecord } from '../../src/domain/fixes/decision-record.js';
import { ignoredChangesCheck } from '../../src/domain/fixes/ignored-changes.js';
import { parseNoiseRules } from '../../src/infra/settings/noise-file.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { ignoredChangesIn } from '../../src/modules/engines/terraform/code/ignored-changes.js';
import { draftNoise } from '../../src/modules/engines/terraform/fixes/noise.js';
import { forgottenBy } from '../../src/modules/engines/terraform/run/initialised-root.js';
import { scratchFolder } from '../support/cli.js';
import { analysisOf, edited, entry } from '../support/plans.js';

const scratch = scratchFolder();

function folderWith(name, text) {
  const folder = mkdtempSync(join(scratch.folder, 'root-'));
  writeFileSync(join(folder, name), text);
  return folder;
}

const moved = (from, to) => `moved {\n  from = ${from}\n  to = ${to}\n}\n`;
const removed = (from, destroy?) =>
  `removed {\n  from = ${from}\n${destroy === undefined ? '' : `  lifecycle {\n    destroy = ${destroy}\n  }\n`}}\n`;

test.each([
  ['with no lifecycle', removed('x.a'), [], ['x.a']],
  ['that destroys', moved('x.a', 'x.b') + removed('x.b', true), [], []],
  ['after a move of one instance', moved('x.a["k"]', 'x.b["k"]') + removed('x.b', false), ['x.b', 'x.a["k"]']],
  ['after a chain of moves', moved('x.a', 'x.b') + moved('x.b', 'x.c') + removed('x.c', false), ['x.c', 'x.b', 'x.a']],
  ['after a move into its module', moved('x.a', 'module.m.x.a') + removed('module.m', false), ['module.m', 'x.a']],
  ['beside a move to elsewhere', moved('x.a', 'x.bb') + removed('x.b', false), ['x.b']],
])('what each engine forgets for a removed block %s', async (_, code, terraform, tofu = terraform) => {
  const root = folderWith('main.tf', code);
  const folders = { checkout: root, root, data: root };
  expect([await forgottenBy(folders, false), await forgottenBy(folders, true)]).toEqual([terraform, tofu]);
});

describe('the noise writer', () => {
  const FILE = 'driftwarden-noise.yaml';
  const terms = { reason: 'a scanner: "nightly" # writes it', expires: '2031-01-31' };
  const scanned = (address) => edited(address, { state: { tags: { seen: '1' } }, live: { tags: { seen: '2' } } });
  const buckets = (...names) => names.map((name) => scanned(`aws_s3_bucket.${name}`));

  function draft(plans, text = '') {
    const all = (key) => plans.flatMap((plan) => plan[key]);
    const { report, index, redactor } = analysisOf({
      resource_changes: all('resource_changes'),
      resource_drift: all('resource_drift'),
    });
    const findings = report.findings.filter(({ address }) => !address.endsWith('.other'));
    const place = { environment: { directory: '.' }, siblings: [], top: folderWith(FILE, text) };
    return draftNoise({ ...place, index, redactor, findings }, terms);
  }

  const byAddress = (...names) => names.map((name) => ({ address: `aws_s3_bucket.${name}` }));

  test.each([
    ['each of two by its address', buckets('a', 'b'), byAddress('a', 'b')],
    ['three by their type', buckets('a', 'b', 'c'), [{ type: 'aws_s3_bucket' }]],
    ['nothing of another case', buckets('a', 'b', 'c', 'other'), byAddress('a', 'b', 'c')],
  ])('names %s', async (_, plans, reaches) => {
    const rules = parseNoiseRules((await draft(plans)).files.get(FILE), CLOUD_RULES, FILE);
    expect(rules).toEqual(
      reaches.map((reach) => ({ ...reach, ...terms, attribute: 'tags.seen', where: expect.any(String) })),
    );
  });

  test('renews an expired rule in place, and leaves the file as it was saved', async () => {
    const saved = (reason, expires) =>
      `\uFEFF# Ours.\r\nrules:\r\n- type: aws_s3_bucket # all\r\n  attribute: tags\r\n  reason: ${reason}\r\n  expires: ${expires}\r\n`;
    const { files } = await draft(buckets('a'), saved('old', '2020-01-31'));
    expect(files.get(FILE)).toBe(saved(`'${terms.reason}'`, terms.expires));
  });

  test('writes nothing if one of the findings is a security group', async () => {
    const { files, obstacles } = await draft([...buckets('a'), scanned('aws_security_group.web')]);
    expect([files.size, obstacles.map(({ address }) => address)]).toEqual([0, ['aws_security_group.web']]);
  });
});

test('the decision record says what, why, who and when, with no secret, and a reason stays text', () => {
  const secret = 'canary-41f7-s3cret';
  const change = { before_sensitive: { password: true } };
  const orphan = entry('aws_db_instance.lab', ['delete'], { id: 'db-LAB', password: secret }, null, { change });
  const { report, redactor } = analysisOf({ resource_changes: [orphan] });
  const [[name, text]] = decisionRecord(
    { environment: { name: 'prod', directory: 'envs/prod' }, findings: report.findings, redactor },
    {
      path: 'disown',
      caseId: '3fa9c2d1',
      actor: 'oncall',
      at: '2027-01-05T09:00:00.000Z',
      reason: `it has ${secret}\n\`\`\`\n## What`,
    },
  );
  expect(name).toBe('envs/prod/decisions/2027-01-05-disown-3fa9c2d1.md');
  expect([isDecisionRecord(name, '3fa9c2d1'), isDecisionRecord(name, '3fa9')]).toEqual([true, false]);
  expect(text).toMatch(
    /Who: `oncall`\n- When: 2027-01-05T09.*\n````text\nit has .*\n```\n## What\n````\n.*`aws_db_instance.lab`\n {2}- Live id: `db-LAB`/s,
  );
  expect(text).not.toContain(secret);
});

describe('a new ignore_changes', () => {
  const WHY = '# reason: a scaler sets it; expires: 2027-06-30';
  const entriesOf = (type, line) =>
    ignoredChangesIn(folderWith('main.tf', `resource "${type}" "a" {\n  lifecycle {\n    ${line}\n  }\n}\n`), [
      { prefix: '', folder: '.' },
    ]);

  test.each([
    ['x', '', `ignore_changes = [size] ${WHY}`, null],
    ['x', '', `${WHY}\nignore_changes = [size, tags["a"]]`, null],
    ['x', 'ignore_changes = all', 'ignore_changes = all', null],
    ['x', '', `ignore_changes = all ${WHY}`, 'names no attribute'],
    ['x', '', `ignore_changes = [\nsize, ${WHY}\nname,\n]`, 'name of x.a (main.tf:5) lacks a reason and an expiry'],
    ['x', '', 'ignore_changes = [size] # expires: 2027-06-30', 'lacks a reason,'],
    ['x', '', 'ignore_changes = [size] # a scaler; expires: 2027-02-30', 'lacks an expiry'],
    ['x', '', 'ignore_changes = [size] # a scaler; expires: 2027-01-04', 'expired on 2027-01-04'],
    ['x', `ignore_changes = [size] ${WHY}`, 'ignore_changes = [size]', 'lacks a reason and an expiry'],
    ['aws_security_group', '', `ignore_changes = [description] ${WHY}`, 'would hide a change to access'],
    ['aws_instance', '', `ignore_changes = [vpc_security_group_ids] ${WHY}`, 'would hide a change to access'],
  ])('on %s, from %j to %j', async (type, before, after, refusal) => {
    const was = await entriesOf(type, before);
    const is = await entriesOf(type, after);
    expect(is).not.toEqual([]);
    const { reason } = ignoredChangesCheck(was, is, '2027-01-05T09:00:00.000Z', CLOUD_RULES);
    expect(reason).toEqual(refusal && expect.stringContaining(refusal));
  });
});
