import { policy, rule } from '../support/plans.js';
import { changed, deleted, drafted } from '../support/updating.js';

const QUEUE = 'aws_sqs_queue.jobs';
const GROUP = 'aws_security_group.web';

const block = (header, ...lines) => `${header} {\n${lines.join('\n').replace(/^(?=.)/gm, '  ')}\n}\n`;
const queue = (...lines) => block('resource "aws_sqs_queue" "jobs"', ...lines);
const group = (...lines) => block('resource "aws_security_group" "web"', ...lines);
const call = (name, source, ...lines) => block(`module "${name}"`, `source = "${source}"`, ...lines);
const ruleLines = (port) => [
  'cidr_blocks = ["10.0.0.0/8"]',
  `from_port   = ${port}`,
  'protocol    = "tcp"',
  `to_port     = ${port}`,
];
const ingress = (port) => block('ingress', ...ruleLines(port)).trim();
const value = (name, code, live, address = QUEUE) => changed(address, { [name]: code }, { [name]: live });
const delay = (address = QUEUE) => value('delay', 5, 60, address);
const ports = (code, live) =>
  value('ingress', ...[code, live].map((all) => all.map((port) => rule(port, '10.0.0.0/8'))), GROUP);

const BY_FILE = { varFiles: ['prod.tfvars'], siblings: [{ name: 'staging', varFiles: ['staging.tfvars'] }] };
const BY_WORKSPACE = { workspace: 'prod', siblings: [{ name: 'staging', workspace: 'staging' }] };
const NAME = block('variable "name"', 'type        = string', 'description = "The environment."');
const ROOT = { 'variables.tf': NAME, 'prod.tfvars': 'name = "prod"\n', 'staging.tfvars': 'name = "staging"\n' };

async function patched(main, parts, settings = {}, files = {}) {
  const draft = await drafted({ ...ROOT, 'main.tf': main, ...files }, parts, { ...BY_FILE, ...settings });
  expect(draft.obstacles).toEqual([]);
  return draft;
}

/** Compares code without its layout, which the tests with real engines leave to `fmt`. */
const flat = (text) => text.replace(/\s+/g, ' ').trim();

describe('a literal that another environment uses', () => {
  test("becomes a variable in the style of the module's others, and is set in this environment's file", async () => {
    const { files, sharing, notes } = await patched(queue('delay = 5 # seconds'), delay());
    const description = 'description = "The delay of aws_sqs_queue.jobs."';
    expect(files).toEqual({
      'main.tf': queue('delay = var.jobs_delay # seconds'),
      'variables.tf': `${NAME}\n${block('variable "jobs_delay"', 'type        = number', description, 'default     = 5')}`,
      'prod.tfvars': 'name       = "prod"\njobs_delay = 60\n',
    });
    expect(sharing).toEqual({ environments: ['staging'], unwatched: [], instances: [], isForAll: false });
    expect(notes).toEqual([expect.stringContaining('now comes from var.jobs_delay')]);
  });

  test('is changed in its place for all', async () => {
    const { files, sharing } = await patched(queue('delay = 5'), delay(), { forAll: true });
    expect([files, sharing]).toMatchObject([
      { 'main.tf': queue('delay = 60') },
      { environments: ['staging'], isForAll: true },
    ]);
  });

  test("stays as it is for this environment's other instances, even for all", async () => {
    const { files } = await patched(queue('count = 2', 'delay = 5'), delay(`${QUEUE}[1]`), { forAll: true });
    expect(flat(files['main.tf'])).toMatch(/"1" = 60 .* delay = lookup\(local.jobs_delay_by_index, count.index, 5\)/);
  });

  const statement = (Sid, Resource = '*') => ({ Sid, Effect: 'Allow', Action: 'a:b', Resource });
  const written = (sid, resource) => `{ Sid = "${sid}", Effect = "Allow", Action = "a:b", Resource = ${resource} }`;
  const [A, B] = [written('A', '"*"'), written('B', 'var.name')];
  const document = (list) => `policy = jsonencode({ Version = "2012-10-17", Statement = ${list} })`;
  const both = [statement('A'), statement('B', 'prod')];
  const policies = (...live) => value('policy', policy(...both), policy(...live));

  test.each([
    [
      'an argument that was not written',
      'name = "a"',
      value('delay', 0, 60),
      'name = "a" delay = var.jobs_delay',
      'jobs_delay = 60',
      'null',
    ],
    [
      'an argument that was unset',
      'delay = 5',
      value('delay', 5, null),
      'delay = var.jobs_delay',
      'jobs_delay = null',
      '5',
    ],
    [
      'a changed tag',
      'tags = { Team = "a" }',
      value('tags', { Team: 'a' }, { Team: 'b' }),
      'tags = { Team = var.jobs_team_tag }',
      'jobs_team_tag = "b"',
      '"a"',
    ],
    [
      'tags added and changed',
      'tags = { a = "1" }',
      value('tags', { a: '1' }, { a: '2', b: '${x}' }),
      'tags = merge({ a = "1" }, var.jobs_extra_tags)',
      'jobs_extra_tags = { b = "$${x}" a = "2" }',
      '{}',
    ],
    [
      'tags removed and added',
      'tags = { a = "1", z = "1" }',
      value('tags', { a: '1', z: '1' }, { a: '1', b: '2' }),
      'tags = var.jobs_tags',
      'jobs_tags = { a = "1" b = "2" }',
      '{ a = "1", z = "1" }',
    ],
    [
      'tags removed beside a reference',
      'tags = { a = var.name, y = "1", z = "1" }',
      value('tags', { a: 'prod', y: '1', z: '1' }, { a: 'prod' }),
      'tags = { for key, value in { a = var.name, y = "1", z = "1" } : key => value if !contains(var.jobs_omitted_tags, key) }',
      'jobs_omitted_tags = ["y", "z"]',
      '[]',
    ],
    [
      'an item added',
      'ids = ["a"]',
      value('ids', ['a'], ['a', 'b']),
      'ids = var.jobs_ids',
      'jobs_ids = ["a", "b"]',
      '["a"]',
    ],
    [
      'an item added between references',
      'ids = [var.name, "${var.name}-z"]',
      value('ids', ['prod', 'prod-z'], ['prod', 'b', 'prod-z']),
      'ids = concat([var.name], var.jobs_extra_ids, ["${var.name}-z"])',
      'jobs_extra_ids = ["b"]',
      '[]',
    ],
    [
      'a statement added',
      document(`[${A}, ${B}]`),
      policies(...both, statement('C')),
      document(`concat([${A}, ${B}], var.jobs_extra_policy_statement)`),
      'Sid = "C"',
      '[]',
    ],
    [
      'a statement removed',
      document(`[${A}, ${B}]`),
      policies(both[0]),
      document(`concat([${A}], var.enable_jobs_policy_statement_b ? [${B}] : [])`),
      'enable_jobs_policy_statement_b = false',
      'true',
    ],
    [
      'an instance deleted',
      'for_each = toset(["a", "b"])',
      deleted(`${QUEUE}["a"]`),
      'for_each = toset(var.jobs_instances)',
      'jobs_instances = ["b"]',
      '["a", "b"]',
    ],
  ])('%s', async (_, before, parts, after, given, today) => {
    const { files } = await patched(queue(before), parts);
    expect(flat(files['main.tf'])).toBe(flat(queue(after)));
    expect(flat(files['prod.tfvars'])).toContain(given);
    // One new variable, which is last.
    expect(files['variables.tf'].match(/^variable /gm)).toHaveLength(2);
    expect(flat(files['variables.tf']).split('default = ').at(-1)).toBe(`${today} }`);
  });

  test('added rules share one list, and a removed rule gets a switch', async () => {
    const { files } = await patched(group(ingress(443), '', ingress(80)), ports([443, 80], [443, 22, 23]));
    expect(files['main.tf'].match(/for_each = .*/g)).toEqual([
      'for_each = var.enable_web_ingress_80 ? [1] : []',
      'for_each = var.web_extra_ingress',
    ]);
    expect(flat(files['prod.tfvars'])).toMatch(
      /enable_web_ingress_80 = false web_extra_ingress = .*port = 22.*port = 23/,
    );
  });

  test('a reviewer is told when the last rule goes', async () => {
    const { notes } = await patched(group(ingress(443)), ports([443], []));
    expect(notes).toContainEqual(expect.stringContaining('the provider stops managing them'));
  });

  test('one block of a dynamic block changes alone', async () => {
    const dynamic = block(
      'dynamic "ingress"',
      'for_each = [80, 443]',
      block('content', ...ruleLines('ingress.value')).trim(),
    );
    const [web, old] = [rule(80, '10.0.0.0/8'), rule(443, '10.0.0.0/8')];
    const { files } = await patched(
      group(dynamic.trim()),
      value('ingress', [web, old], [web, rule(443, '10.1.0.0/16')], GROUP),
    );
    expect(files['main.tf']).toContain('lookup(var.web_ingress_cidr_blocks_by_item, ingress.value, ["10.0.0.0/8"])');
    expect(flat(files['prod.tfvars'])).toContain('{ "443" = ["10.1.0.0/16"] }');
  });

  test('a policy in a file stays, and this environment gives its own', async () => {
    const parts = value('policy', policy(statement('A')), policy(statement('A'), statement('B')));
    const { files } = await patched(queue('policy = file("p.json")'), parts, {}, { 'p.json': policy(statement('A')) });
    expect(files['main.tf']).toBe(
      queue('policy = var.jobs_policy != null ? jsonencode(var.jobs_policy) : file("p.json")'),
    );
    expect(files).not.toHaveProperty(['p.json']);
  });

  test('a resource with no count cannot be taken out for one environment, and can for all', async () => {
    const files = { ...ROOT, 'main.tf': queue('delay = 5') };
    expect(await drafted(files, deleted(QUEUE), BY_FILE)).toMatchObject({
      files: {},
      obstacles: [{ why: expect.stringContaining('also change the environment staging') }],
      sharing: { environments: ['staging'] },
    });
    expect((await drafted(files, deleted(QUEUE), { ...BY_FILE, forAll: true })).files).toEqual({ 'main.tf': '' });
  });

  test('a collection that holds a secret stays where it is, even if the secret is too short to search for', async () => {
    const marked = { change: { before_sensitive: { env: { pin: true } }, after_sensitive: { env: { pin: true } } } };
    const parts = changed(QUEUE, { env: { pin: 'q7', size: '1' } }, { env: { pin: 'q7' } }, marked);
    const { files } = await patched(queue('env = {', '  pin  = "q7"', '', '  size = "1"', '}'), parts);
    expect(files['prod.tfvars']).toContain('jobs_omitted_env = ["size"]');
    expect(files['prod.tfvars'] + files['variables.tf']).not.toContain('q7');
  });

  test('a secret that changed gets no variable', async () => {
    const parts = value('password', 'old-canary-41', 'new-canary-97');
    const draft = await drafted({ ...ROOT, 'main.tf': queue('password = "old-canary-41"') }, parts, BY_FILE);
    expect(draft).toMatchObject({ files: {}, obstacles: [{ why: expect.stringContaining('secret') }] });
    expect(JSON.stringify(draft)).not.toContain('canary');
  });
});

describe('the variable', () => {
  test.each([
    ['the module has', { 'more.tf': block('variable "jobs_delay"', 'default = 1') }, {}],
    ['a file in JSON syntax has', { 'more.tf.json': '{"variable": {"jobs_delay": {}}}' }, {}],
    ["another environment's file sets", { 'staging.tfvars': 'jobs_delay = 1\n' }, {}],
    ['TF_VAR sets', {}, { env: { TF_VAR_jobs_delay: '1' } }],
  ])('does not take a name that %s', async (_, files, settings) => {
    expect((await patched(queue('delay = 5'), delay(), settings, files)).files['main.tf']).toContain(
      'var.jobs_delay_2\n',
    );
  });

  test('keeps sorted variables sorted', async () => {
    const sorted = ['a', 'b', 'name', 'z'].map((name) => block(`variable "${name}"`, 'default = 1')).join('\n');
    const { files } = await patched(queue('delay = 5'), delay(), {}, { 'variables.tf': sorted });
    expect(files['variables.tf'].match(/(?<=^variable ")\w+/gm)).toEqual(['a', 'b', 'jobs_delay', 'name', 'z']);
  });

  test('keeps line ends and a BOM, also in a new file', async () => {
    const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    const files = {
      'main.tf': saved(queue('delay = 5')),
      'prod.tfvars': saved('# Production\n'),
      'staging.tfvars': '',
    };
    const draft = await drafted(files, delay(), BY_FILE);
    expect(draft.files['prod.tfvars']).toBe(saved('# Production\njobs_delay = 60\n'));
    expect(draft.files['variables.tf']).toMatch(/^variable "jobs_delay" \{\r\n(?:.*\r\n)+$/);
  });

  test('is set in a JSON file, and never in a file that others read too', async () => {
    const settings = {
      varFiles: ['prod.tfvars.json', 'all.tfvars'],
      siblings: [{ name: 'staging', varFiles: ['staging.tfvars', 'all.tfvars'] }],
    };
    const more = { 'prod.tfvars.json': '{\n  "name": "prod"\n}\n', 'all.tfvars': '' };
    const { files } = await patched(queue('delay = 5'), delay(), settings, more);
    expect([JSON.parse(files['prod.tfvars.json']), files['all.tfvars']]).toEqual([
      { name: 'prod', jobs_delay: 60 },
      undefined,
    ]);
  });

  test('is used again by the next drift, here or there', async () => {
    const { files } = await patched(queue('delay = 5'), delay());
    const again = await patched(files['main.tf'], value('delay', 60, 90), {}, files);
    expect(again.files).toEqual({ 'prod.tfvars': 'name       = "prod"\njobs_delay = 90\n' });
    const inStaging = { varFiles: ['staging.tfvars'], siblings: [{ name: 'prod', varFiles: ['prod.tfvars'] }] };
    const there = await patched(files['main.tf'], delay(), inStaging, files);
    expect(there.files).toEqual({ 'staging.tfvars': 'name       = "staging"\njobs_delay = 60\n' });
  });

  test('that stands in for a shared local is used again too', async () => {
    const shared = block('locals', 'delay = 5') + block('resource "aws_sqs_queue" "mail"', 'delay = local.delay');
    const { files } = await patched(shared + queue('delay = local.delay'), delay());
    expect(files['main.tf']).toBe(shared + queue('delay = var.jobs_delay != null ? var.jobs_delay : local.delay'));
    const inStaging = { varFiles: ['staging.tfvars'], siblings: [{ name: 'prod', varFiles: ['prod.tfvars'] }] };
    expect(Object.keys((await patched(files['main.tf'], delay(), inStaging, files)).files)).toEqual(['staging.tfvars']);
  });
});

describe('a literal in a module', () => {
  const MODULE = { 'queue/main.tf': queue('delay = 5') };

  test('is passed down through a wrapper, to one of two calls', async () => {
    const modules = { ...MODULE, 'wrapper/main.tf': call('this', '../queue') };
    const main = call('a', './wrapper') + call('b', './wrapper');
    const { files, sharing } = await patched(main, delay(`module.a.module.this.${QUEUE}`), {}, modules);
    expect(flat(files['main.tf'])).toBe(
      flat(call('a', './wrapper', 'jobs_delay = var.a_jobs_delay') + call('b', './wrapper')),
    );
    expect(flat(files['wrapper/main.tf'])).toContain('jobs_delay = var.jobs_delay');
    for (const folder of ['', 'wrapper/', 'queue/'])
      expect(files[`${folder}variables.tf`]).toMatch(/default += 5\n\}\n$/);
    expect(sharing.instances).toEqual([`module.b.module.this.${QUEUE}`]);
  });

  test('is looked up by key, for one instance of a call', async () => {
    const main = call('a', './queue', '', 'for_each = toset(["x", "y"])');
    const { files } = await patched(main, delay(`module.a["x"].${QUEUE}`), {}, MODULE);
    expect(files['main.tf']).toContain('jobs_delay = lookup(var.a_jobs_delay_by_key, each.key, 5)');
    expect(flat(files['prod.tfvars'])).toContain('a_jobs_delay_by_key = { x = 60 }');
  });

  test("is given in the call of this environment's own root, and an unwatched root is named", async () => {
    const roots = { ...MODULE, 'a/main.tf': call('q', '../queue'), 'b/main.tf': call('q', '../queue') };
    const { files, sharing, notes } = await drafted(roots, delay(`module.q.${QUEUE}`), { directory: 'a' });
    expect(Object.keys(files).sort()).toEqual(['a/main.tf', 'queue/main.tf', 'queue/variables.tf']);
    expect([flat(files['a/main.tf']), sharing.unwatched]).toEqual([
      flat(call('q', '../queue', 'jobs_delay = 60')),
      ['the root b'],
    ]);
    expect(notes).toContainEqual(expect.stringMatching(/read by the root b.*no plan was made/));
  });
});

describe('with no variable file of its own', () => {
  test('an instance takes a field of its own object', async () => {
    const text = (a, seconds) => queue(`for_each = { a = ${a}, b = { n = 2 } }`, `delay    = ${seconds}`);
    const { files } = await drafted(text('{ n = 1 }', 5), delay(`${QUEUE}["a"]`));
    expect(files).toEqual({ 'main.tf': text('{ n = 1, delay = 60 }', 'try(each.value.delay, 5)') });
  });

  test('the value goes by workspace, and the next workspace joins it', async () => {
    const { files } = await drafted(queue('delay = 5'), delay(), BY_WORKSPACE);
    expect(flat(files['main.tf'])).toMatch(
      /\{ prod = 60 \}.*lookup\(local.jobs_delay_by_workspace, terraform.workspace, 5\)/,
    );
    const next = await drafted(files, value('delay', 5, 9), {
      workspace: 'staging',
      siblings: [{ name: 'prod', workspace: 'prod' }],
    });
    expect(flat(next.files['main.tf'])).toBe(flat(files['main.tf']).replace('prod = 60', 'prod = 60 staging = 9'));
  });

  test('the value goes by the variable that names the environment', async () => {
    const named = (name) => ({ name, env: { TF_VAR_environment: name } });
    const main = block('variable "environment"', 'type = string') + queue('delay = 5');
    const { files } = await drafted(main, delay(), { ...named('prod'), siblings: [named('staging')] });
    expect(files['main.tf']).toContain('lookup(local.jobs_delay_by_environment, var.environment, 5)');
  });
});
