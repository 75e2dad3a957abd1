import { readFileSync, truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { driftwarden, fixture, scratchFolder } from '../support/cli.js';
import { edited, entry, planJson } from '../support/plans.js';

const scratch = scratchFolder();
const MIXED = fixture('aws-mixed/plan.json');
const TRAIL = fixture('aws-mixed/cloudtrail.json');
const inspect = (...args) => driftwarden(['inspect', ...args]);

const answers = ({ findings }) =>
  findings.map(({ address, cause, attributes, caller }) => [
    address,
    cause,
    attributes.map((attribute) => `${attribute.path} ${attribute.cause}`),
    caller && caller.name,
  ]);

// By risk: the open port, the two callers that nobody has named, then live changes before merged code.
const MIXED_ANSWERS = [
  ['aws_security_group.web', 'live-edit', ['ingress live-edit'], 'oncall@example.com'],
  ['aws_cloudwatch_log_group.app', 'live-delete', [], 'cleanup/job-7'],
  ['aws_ssm_parameter.db', 'live-edit', ['value live-edit'], 'rotation'],
  ['aws_instance.app', 'live-edit', ['instance_type live-edit'], 'capacity@example.com'],
  ['aws_sqs_queue.jobs', 'mixed', ['delay_seconds unapplied-code', 'visibility_timeout_seconds live-edit'], null],
  ['aws_vpc.main', 'unapplied-code', ['tags unapplied-code'], null],
];

test('aws-mixed: causes, attributes and callers', async () => {
  const result = await inspect(MIXED, '--audit-log', TRAIL, '--json');
  expect(result.code).toBe(2);
  expect(answers(result.json())).toEqual(MIXED_ANSWERS);
  expect(result.json().findings[3].follows).toEqual(['public_dns', 'public_ip']);
  expect(result.all).not.toContain('canary');
});

test('aws-mixed, for a person: the one rule that changed, in colour, and no secret', async () => {
  const { stdout } = await driftwarden(['inspect', MIXED, '--audit-log', TRAIL], {
    env: { ...process.env, FORCE_COLOR: '1' },
  });
  expect(stdout).toContain('\x1b[31mlive only  { cidr_blocks = ["0.0.0.0/0"], from_port = 22');
  expect(stdout).not.toMatch(/443|canary/);
});

test('aws-unapplied: being in resource_drift is no live edit', async () => {
  expect(answers((await inspect(fixture('aws-unapplied/plan.json'), '--json')).json())).toEqual([
    ['aws_sqs_queue.jobs', 'unapplied-code', ['delay_seconds unapplied-code'], null],
    ['aws_vpc.main', 'unapplied-code', ['tags unapplied-code'], null],
  ]);
});

test('azure-orphans: nine orphans, and eight unapplied of which subplan replaces four', async () => {
  const { findings } = (await inspect(fixture('azure-orphans/plan.json'), '--json')).json();
  const count = (cause, action) =>
    findings.filter((finding) => finding.cause === cause && finding.action === action).length;
  expect([
    findings.length,
    count('orphaned', 'delete'),
    ...['update', 'replace', 'create'].map((action) => count('unapplied-code', action)),
  ]).toEqual([17, 9, 3, 4, 1]);
  const forcing = findings.flatMap(({ attributes }) => attributes).filter(({ forcesReplacement }) => forcesReplacement);
  expect(forcing.map(({ path }) => path)).toEqual(Array(4).fill('subplan'));
});

test('known principals come from --config', async () => {
  const config = scratch.write('c.yaml', 'environments:\nprincipals:\n  service: [cleanup]\n');
  const { findings } = (await inspect(MIXED, '--audit-log', TRAIL, '--config', config, '--json')).json();
  expect(findings.find(({ cause }) => cause === 'live-delete').caller.kind).toBe('service');
});

test.each([
  [
    'a BOM and CRLF',
    (text) => Buffer.from(`\ufeff${JSON.stringify(JSON.parse(text), null, 1)}\n\n`.replaceAll('\n', '\r\n')),
  ],
  ['UTF-16 LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('files saved with %s read the same, from standard input too', async (_, save) => {
  const trail = scratch.write('saved.json', save(readFileSync(TRAIL, 'utf8')));
  const result = await driftwarden(['inspect', '-', '--audit-log', trail, '--json'], {
    input: save(readFileSync(MIXED, 'utf8')),
  });
  expect(answers(result.json())).toEqual(MIXED_ANSWERS);
});

test('a log may come in parts, gzipped or one event a line', async () => {
  const records = JSON.parse(readFileSync(TRAIL, 'utf8')).Events.map(({ CloudTrailEvent }) => CloudTrailEvent);
  const first = scratch.write('a.json.gz', gzipSync(`{"Records":[${records.slice(0, 5)}]}`));
  const second = scratch.write('b.jsonl', `${records.slice(4).join('\n\n')}\n`);
  expect(answers((await inspect(MIXED, '--audit-log', first, '--audit-log', second, '--json')).json())).toEqual(
    MIXED_ANSWERS,
  );
});

test.each([
  ['an empty file', '', /is empty.*show -json/],
  ['a truncated plan', readFileSync(MIXED, 'utf8').slice(0, 9000), /is truncated.*Write it again/],
  ['an errored plan', planJson({ errored: true }), /errored.*plan again/],
  ['a state file', '{"version":4,"serial":1,"lineage":"x","resources":[]}', /is a state, not a plan.*plan -out/],
  ['a state from show -json', '{"format_version":"1.0","terraform_version":"1.9.0","values":{}}', /is a state/],
  ['an empty state from show -json', '{"format_version":"1.0"}', /is a state/],
  ['a binary plan', Buffer.from('504b030414000800ff', 'hex'), /binary saved plan.*show -json/],
  ["the engine's log", '{"@level":"info"}\n{"@level":"info"}\n', /log of "plan -json"/],
  ['text for people', 'No changes. Your infrastructure matches the configuration.', /output for people/],
  ['a plan in a code fence', `\`\`\`json\n${planJson({})}\n\`\`\``, /other text before its JSON/],
  ['unrelated JSON', '{"name":"x"}', /not a Terraform or OpenTofu plan.*plan -out/],
  ['null', 'null', /not a Terraform or OpenTofu plan/],
  ['a CloudTrail log', '{"Events":[]}', /--audit-log/],
  ['an unknown action', planJson({ resource_changes: [entry('x.a', ['teleport'], {}, {})] }), /action "teleport"/],
  ['a newer format', planJson({ format_version: '2.0' }), /newer than driftwarden/],
])('%s exits 1, and the message says what it is and what to do', async (_, content, message) => {
  const result = await inspect(scratch.write('input', content), '--json');
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(result.json().verdict).toBe('unknown');
  expect(result.all).not.toContain('canary');
});

test('a missing file, a folder, a file past the limit and a log that is none are refused', async () => {
  const huge = scratch.write('huge.json', '');
  truncateSync(huge, 600 * 1024 * 1024);
  const results = await Promise.all([
    inspect('nowhere.json'),
    inspect(scratch.folder),
    inspect(huge),
    inspect(MIXED, '--audit-log', MIXED),
  ]);
  const messages = ['does not exist', 'is a folder', 'limit of 500 MiB', 'is not a CloudTrail log'];
  expect(results).toMatchObject(messages.map((message) => ({ code: 1, stderr: expect.stringContaining(message) })));
});

test('a large plan is cut, keeps its counts and its destroys, and says what was cut', async () => {
  const creates = Array.from({ length: 500 }, (_, index) => entry(`x.a[${index}]`, ['create'], null, {}));
  const { stdout } = await inspect(
    scratch.write('large.json', planJson({ resource_changes: [...creates, entry('z.last', ['delete'], {}, null)] })),
  );
  expect(stdout).toMatch(/501 findings.*z\.last.*and 401 more/s);
});

test('long values are shown where they differ', async () => {
  const long = (end) => ({ v: 'x'.repeat(900) + end });
  const { stdout } = await inspect(
    scratch.write('long.json', planJson(edited('x.a', { state: long('before'), live: long('after') }))),
  );
  expect(stdout).toMatch(/live .*xafter"\n *code .*xbefore"/);
});

test("a user's text cannot drive the terminal", async () => {
  const tags = { '\x1b[2Jkey': '\x1b]0;title\x07\u202e\u009b' };
  const { stdout } = await inspect(
    scratch.write('escape.json', planJson(edited('x.a["\x1b[31m\nCLEAN"]', { state: { tags: {} }, live: { tags } }))),
  );
  expect(stdout).toContain('<U+001B>');
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(stdout).not.toMatch(/^CLEAN/m);
});

test('nesting past the limit is refused by name, and in a value that only looks like JSON it is text', async () => {
  const deep = '['.repeat(50_000) + ']'.repeat(50_000);
  const plan = planJson(edited('x.a', { state: { v: 1 }, live: { v: 'DEEP' } }));
  expect((await inspect(scratch.write('deep.json', plan.replaceAll('"DEEP"', deep)))).stderr).toContain(
    'limit of 200 levels',
  );
  expect((await inspect(MIXED, '--audit-log', scratch.write('deep-log.json', deep))).stderr).toContain(
    'at most 200 levels',
  );
  expect((await inspect(scratch.write('deep-text.json', plan.replaceAll('DEEP', deep)))).code).toBe(2);
});
