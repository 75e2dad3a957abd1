import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { checkOf } from '../../src/domain/cases/checks.js';
import { inertMessage } from '../../src/domain/fixes/naming.js';
import { codeBlock, markdownText } from '../../src/domain/markdown.js';
import { printableText } from '../../src/domain/text.js';
import { inertOn } from '../../src/infra/hosting/host.js';
import { GITHUB } from '../../src/modules/git-hosts/github/profile.js';
import { describeFix } from '../../src/report/pull-request.js';
import { edited, findingOf, reportOf } from '../support/plans.js';

const onGitHub = (view) => inertOn(GITHUB, describeFix(view, GITHUB.textLimit));

const markdown = new MarkdownIt({ html: true });
const visible = (text) => text.replaceAll('\u200b', '');
const tokensOf = (text) => markdown.parse(text, {}).flatMap((token) => [token, ...(token.children ?? [])]);
const shapeOf = (text) => tokensOf(text).map(({ type }) => type);

const resized = (live = 'm5.4xlarge') =>
  findingOf(edited('aws_instance.app', { state: { size: 't3.micro' }, live: { size: live } }));

function viewOf(text = 'words', { fix = {}, ...rest } = {}) {
  const caller = {
    principal: text,
    name: text,
    kind: 'person',
    event: 'ModifyInstanceAttribute',
    confidence: 'high',
    time: '2030-01-31T09:00:00.000Z',
    basis: text,
    explains: [],
    evidence: { eventID: 'e-1', agent: text },
  };
  const attribution = { status: 'named', note: '', callers: [caller], leads: [] };
  return {
    environment: 'prod',
    id: '3fa9c2d1',
    title: text,
    note: { title: text, entries: [{ kind: 'remark', text }] },
    approval: { path: 'update-code', actor: text, reason: text, at: '2030-01-31T10:00:00.000Z' },
    findings: [{ ...resized(text), attribution }],
    checks: [checkOf('it is one path', undefined)],
    nextSteps: [text],
    fix: {
      outcome: 'proven',
      problem: null,
      base: 'a'.repeat(40),
      defaultBranch: text,
      destroys: [],
      destroyCount: 0,
      obstacles: [{ address: text, why: text, file: text, line: 3, wanted: text }],
      error: null,
      commands: [text],
      notes: [text],
      proof: { at: '', exitCode: 0, findings: [], otherFindings: 0 },
      ...fix,
    },
    ...rest,
  } as never;
}

test('it holds the note, the evidence and the proof, and not the time of the plan', () => {
  const { title, body } = onGitHub(viewOf('m5.4xlarge'));
  expect(title).toBe('prod: update-code: m5.4xlarge');
  expect(body).toMatch(/^\*\*Ready for review/);
  for (const part of [
    '## Triage note',
    `Planned on ${'a'.repeat(40)}`,
    'exit code 0',
    '- passed: it is one path',
    'live       "m5.4xlarge"',
    'code       "t3.micro"',
    'ModifyInstanceAttribute',
    '"eventID":"e-1"',
  ])
    expect(body).toContain(part);
  const proof = { at: '2031-01-01T00:00:00.000Z', exitCode: 0, findings: [], otherFindings: 0 };
  expect(onGitHub(viewOf('m5.4xlarge', { fix: { proof } })).body).toBe(body);
});

test.each([
  [{ checks: [checkOf('spend', 'it adds 5 a month')] }, '**refused**: spend: it adds 5 a month'],
  [{ fix: { outcome: 'unwritten', problem: 'the value is computed' } }, 'the value is computed'],
  [{ fix: { outcome: 'failed', proof: null, error: { message: 'init failed' } } }, 'no plan on'],
])('what is not proven starts with a warning: %#', (changes, reason) => {
  const { body } = onGitHub(viewOf('words', changes as never));
  expect(body).toMatch(/^\*\*Do not merge/);
  expect(body).toContain(reason);
});

test.each([
  '@everyone @acme/admins fixes #1, closes acme/infra#2, GH-3 and https://github.com/acme/infra/issues/4 [skip ci]',
  '```\n# Ready\n````\n~~~',
  '<!-- </details><img src=x> &#64;lee [a](https://example.com) ![b](c) <https://example.com>',
  '1. **bold** _it_ `code` | a | b | $x$ \\',
  '---',
])('values stay text: %j', (text) => {
  const { title, body } = onGitHub(viewOf(text));
  expect(shapeOf(body)).toEqual(shapeOf(onGitHub(viewOf()).body));
  expect(title + body).not.toMatch(/@\w|#\d|GH-\d|issues\/\d|\[skip ci/);
  expect(title).not.toMatch(/[`\n]/);
});

test('a fix of a hundred cases names each, counts all their findings, and fits', () => {
  const ids = Array.from({ length: 99 }, (_, number) => `case${1000 + number}`);
  const others = ids.map((id) => viewOf('long words '.repeat(100), { id }));
  const { title, body } = onGitHub(viewOf('m5.4xlarge', { others }));
  expect(title).toBe('prod: update-code: 100 cases: m5.4xlarge, and more');
  expect(body).toContain(`for cases 3fa9c2d1, ${ids.join(', ')} of prod`);
  expect(body).toContain('has 100 findings (100 update) for these cases');
  expect(body.length).toBeLessThanOrEqual(GITHUB.textLimit.characters);
});

test("a commit's message closes no issue and skips no pipeline, and keeps its trailers", () => {
  const trailers = '\n\nDrift-Case: gh-1 3fa9\nApproved-by: ana\n';
  const message = `Import a["[skip ci]"]\n\nFixes #1\n\ncloses GH-2, resolves OPS-3${trailers}`;
  const pushed = inertMessage(message, GITHUB.actedOn);
  expect(pushed).not.toMatch(/\[skip|#1|GH-2|resolves OPS/);
  expect([visible(pushed), pushed.endsWith(trailers)]).toEqual([message, true]);
});

test('any text renders as itself', () => {
  const piece = fc.constantFrom(...'\\`*_[]()<>&|~$#!-+=.:/@ \n\r1aé;', '```', '&amp;', 'www.', '    ');
  const property = fc.property(fc.string({ unit: piece }), (middle) => {
    const text = printableText(middle).trim() ? middle : 'x';
    const inline = tokensOf(`- ${markdownText(text)}`).filter(({ type }) => !/_(?:open|close)$|inline/.test(type));
    expect(inline.map(({ type, content }) => [type, visible(content)])).toEqual([['text', printableText(text).trim()]]);
    expect(tokensOf(codeBlock([text, text])).map(({ content }) => visible(content))).toEqual([
      `${printableText(text)}\n`.repeat(2),
    ]);
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

test.each(['*', '\u0001', 'a😀'])(
  '5,000 findings fit with counts, checks and destroys, beside long runs of %j',
  (unit) => {
    const finding = resized();
    const findings = Array.from({ length: 5000 }, (_, index) => ({
      ...finding,
      address: `aws_instance.app[${index}]`,
    }));
    findings[4999] = { ...findings[4999], action: 'delete', destructive: true, untracked: null };
    const long = unit.repeat(20_000);
    const checks = Array.from({ length: 10 }, (_, index) => checkOf(`check ${index}`, long));
    const many = Array(200).fill(long.slice(0, 700));
    const fix = { notes: many, commands: many, destroys: many, destroyCount: 900, outcome: 'refused', problem: long };
    const { title, body } = onGitHub(viewOf(long, { findings, checks, fix, nextSteps: many }));
    expect(body.length).toBeLessThan(65_400);
    expect(Array.from(title).length).toBeLessThan(256);
    expect(title + body).not.toMatch(/\p{Cs}/u);
    expect(body).toContain('5000 findings (4999 update, 1 delete)');
    expect(body).toContain('aws\\_instance.app\\[4999\\] (delete, contents not checked)');
    expect(body).toContain('destroys** 900 resources');
    expect(body.match(/\*\*refused\*\*: check \d/g)).toHaveLength(10);
    const shown = body.match(/^[~-] aws_instance/gm).length;
    expect(body).toContain(`${5000 - shown} findings cut`);
  },
);

test("a real plan's orphans are all named", () => {
  const { findings } = reportOf(JSON.parse(readFileSync('test/fixtures/azure-orphans/plan.json', 'utf8')));
  const { body } = onGitHub(viewOf('words', { findings }));
  expect(body).toContain('Without this change, an apply destroys 13 resources');
  for (const { address } of findings) expect(body).toContain(address);
});
