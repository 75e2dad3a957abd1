import { Concealer } from '../../src/console/access/conceal.js';
import { outlookText } from '../../src/domain/fixes/case-draft.js';
import { elsewhereCheck } from '../../src/domain/fixes/elsewhere.js';

const concealer = new Concealer(new Set(['vault', 'eu.pay']));
const conceal = (value) => concealer.conceal(value);
const planned = (environment, result) => ({
  environment,
  result,
  summary: 'an apply there would update aws_kms_key.root (size from 1 to 2)',
  findings: [{ address: 'aws_kms_key.root' }],
  findingCount: 1,
  error: { message: 'aws_kms_key.root' },
});

test('a draft counts the environments that share its value, and names only those that may be seen', () => {
  const sharing = { environments: ['vault', 'dev', 'eu.pay'], unwatched: [] };
  const draft = { patch: null, problem: null, sharing, forAll: { patch: 'diff' } };
  expect(outlookText(conceal(draft))).toBe('the only patch also changes dev, 2 hidden environments');
  expect(conceal({ summary: outlookText(draft), forAll: 'vault, eu.pay' })).toEqual({
    summary: 'the only patch also changes a hidden environment, dev, a hidden environment',
    forAll: '2 hidden environments',
  });
});

test.each(['unchanged', 'clears', 'accepted', 'changed', 'unplanned'])(
  'of a plan that is %s, the result is left',
  (result) => {
    const elsewhere = [planned('vault', result)];
    const check = elsewhereCheck(elsewhere);
    const shown = conceal({ elsewhere, checks: [check], waiting: { for: `a fix: ${check.reason ?? check.note}` } });
    expect(JSON.stringify(shown)).not.toMatch(/vault|kms/);
    expect(shown.elsewhere).toMatchObject([{ environment: 'a hidden environment', result }]);
    expect(shown.checks[0].result).toBe(check.result);
  },
);

test.each([
  ['a state that manages the resource', { managedBy: [{ environment: 'vault', address: 'aws_kms_key.root' }] }],
  ['a second claim', { claimedTwice: [{ alsoIn: [{ environment: 'eu.pay', address: 'aws_kms_key.root' }] }] }],
  ['a conflict', { conflictsWith: ['module.kms["a b"].aws_kms_key.root[0] in vault'] }],
  ['a hand-over', { leftBy: { environment: 'vault', case: 'kms' }, note: 'vault let it go' }],
  ['an approval', { approval: { actor: 'ada', into: 'vault' } }],
  ['its journal entry', { actor: 'ada', text: 'adopt into vault for digest 1: r' }],
  ['its commands', { commands: [{ line: 'approve --into vault' }], signalCommand: '{"into":"eu.pay"}' }],
  ['a damaged file', { problems: ['/store/environments/dev/fixes/1/2/impact-vault.json is damaged.'] }],
  ['a note on a fix', { notes: ['The rules also hold for the environment eu.pay.'] }],
])('%s does not name it', (_, value) => expect(JSON.stringify(conceal(value))).not.toMatch(/vault|pay|kms/));

test.each([
  ['an environment that may be seen', { elsewhere: [planned('dev', 'changed')], notes: ['vault-2, dev and eu'] }],
  ['an address, a path and a value', { why: 'aws_s3_bucket.vault in envs/vault is "vault"', address: 'vault' }],
  ['a resource', { values: { environment: 'vault', note: 'vault' }, attributes: [{ live: { text: 'vault' } }] }],
  ['a patch and a command', { patch: '+# vault', commands: ['git switch vault'] }],
  ["a person's words", { timeline: [{ actor: 'ada', text: 'is there a vault?' }] }],
])('%s stays exactly as it is', (_, value) => expect(conceal(value)).toBe(value));
