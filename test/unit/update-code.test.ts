import fc from 'fast-check';
import { policy, rule } from '../support/plans.js';
import { changed, deleted, drafted, unchanged } from '../support/updating.js';

const QUEUE = 'aws_sqs_queue.jobs';
const GROUP = 'aws_security_group.web';

const block = (header, ...lines) => `${header} {\n${lines.join('\n').replace(/^(?=.)/gm, '  ')}\n}\n`;
const queue = (...lines) => block('resource "aws_sqs_queue" "jobs"', ...lines);
const other = (...lines) => block('resource "aws_sqs_queue" "mail"', ...lines);
const group = (...lines) => block('resource "aws_security_group" "web"', ...lines);
const variable = (name, value) => block(`variable "${name}"`, `default = ${value}`);
const ingress = (port, cidrs = '["10.0.0.0/8"]') =>
  block(
    'ingress',
    `cidr_blocks = ${cidrs}`,
    `from_port   = ${port}`,
    'protocol    = "tcp"',
    `to_port     = ${port}`,
  ).trim();

const value = (name, code, live, address = QUEUE) => changed(address, { [name]: code }, { [name]: live });
const delay = (address = QUEUE) => value('delay', 5, 60, address);
const ports = (code, live) =>
  value('ingress', ...[code, live].map((all) => all.map((port) => rule(port, '10.0.0.0/8'))), GROUP);

async function expectEdit(files, parts, expected, settings = {}) {
  const draft = await drafted(files, parts, settings);
  expect(draft.obstacles).toEqual([]);
  expect(draft.files).toEqual(typeof expected === 'string' ? { 'main.tf': expected } : expected);
}

describe('a limit on the edits of a draft', () => {
  const names = ['a', 'b', 'c'];
  const queues = (given) =>
    names.map((name) => block(`resource "aws_sqs_queue" "${name}"`, `delay = ${given}`)).join('');
  const parts = names.map((name) => delay(`aws_sqs_queue.${name}`));

  test('refuses a draft that takes more, and allows one that takes as many', async () => {
    await expect(drafted(queues(5), parts, { mostEdits: 2 })).rejects.toThrow('It takes 3 separate edits');
    await expectEdit(queues(5), parts, queues(60), { mostEdits: 3 });
  });

  test('counts a value that the resources share as one edit', async () => {
    const code = (seconds) => block('locals', `delay = ${seconds}`) + queues('local.delay');
    await expectEdit(code(5), parts, code(60), { mostEdits: 1 });
  });
});

describe('a value that is written in its resource', () => {
  test.each([
    ['a number', 'delay = 5 # seconds', 5, 60, 'delay = 60 # seconds'],
    ['a number in quotes', 'delay = "5"', 5, 60, 'delay = "60"'],
    ['a fraction', 'delay = 0.5', 0.5, -1.25, 'delay = -1.25'],
    ['true', 'delay = true', true, false, 'delay = false'],
    ['zero', 'delay = 5', 5, 0, 'delay = 0'],
    ['text after other scripts', 'delay = /* 遅延 😀 */ "é"', 'é', 'ü', 'delay = /* 遅延 😀 */ "ü"'],
    ['text that was emptied', 'delay = "a"', 'a', '', 'delay = ""'],
    ['text in another case', 'delay = "a"', 'a', 'A', 'delay = "A"'],
    ['a value in brackets', 'delay = (5)', 5, 60, 'delay = (60)'],
    ['a heredoc', 'delay = <<-EOT\n  a\nEOT', 'a\n', 'b\n  ${c}\n', 'delay = <<-EOT\n  b\n    $${c}\nEOT'],
    ['a heredoc that would hold its marker', 'delay = <<-EOT\n  a\nEOT', 'a\n', 'EOT\n', 'delay = "EOT\\n"'],
    ['an item added', 'delay = ["a", "c"]', ['a', 'c'], ['a', 'b', 'c'], 'delay = ["a", "b", "c"]'],
    ['a first item', 'delay = []', [], ['a'], 'delay = ["a"]'],
    ['the last item taken', 'delay = ["a"]', ['a'], [], 'delay = []'],
    ['items in another order', 'delay = ["a", "b"]', ['a', 'b'], ['b', 'a'], 'delay = ["b", "a"]'],
    ['an item after a comment', 'delay = [\n  "a" # one\n]', ['a'], ['a', 'b'], 'delay = [\n  "a", # one\n  "b"\n]'],
    [
      'an item before a comment',
      'delay = [\n  # one\n  "a",\n]',
      ['a'],
      ['0', 'a'],
      'delay = [\n  "0",\n  # one\n  "a",\n]',
    ],
    [
      'an item with its comment',
      'delay = [\n  "a", # one\n  "b", # two\n]',
      ['a', 'b'],
      ['b'],
      'delay = [\n  "b", # two\n]',
    ],
    [
      'an entry added',
      'delay = {\n  a = "1"\n}',
      { a: '1' },
      { a: '1', 'x:y': '2' },
      'delay = {\n  a     = "1"\n  "x:y" = "2"\n}',
    ],
    ['an entry on one line', 'delay = { a = "1" }', { a: '1' }, { a: '1', for: '' }, 'delay = { a = "1", "for" = "" }'],
    ['an entry taken', 'delay = { a = "1", b = "2" }', { a: '1', b: '2' }, { b: '2' }, 'delay = { b = "2" }'],
    [
      'an entry named as a method',
      'delay = { a = "1" }',
      { a: '1' },
      { a: '1', constructor: 'x' },
      'delay = { a = "1", constructor = "x" }',
    ],
    ['an argument that was left out', 'name = "a"', 0, 60, 'name  = "a"\ndelay = 60'],
    [
      'a map that was left out',
      'name = "a"',
      null,
      { a: '1', b: '2' },
      'name = "a"\ndelay = {\n  a = "1"\n  b = "2"\n}',
    ],
    ['an argument that was unset', 'name  = "a"\ndelay = 5', 5, null, 'name = "a"'],
    ['lines that were not lined up', 'a = 1\nlonger = 2\ndelay = 5', 5, 60, 'a = 1\nlonger = 2\ndelay = 60'],
  ])('%s', (_, before, code, live, after) => expectEdit(queue(before), value('delay', code, live), queue(after)));

  test('a block is added after its kind, and before lifecycle', () => {
    const lifecycle = block('lifecycle', 'create_before_destroy = true').trim();
    const after = group(ingress(443), '', ingress(22), '', lifecycle);
    return expectEdit(group(ingress(443), '', lifecycle), ports([443], [22, 443]), after);
  });

  test('a block is taken out, and the last leaves an empty list', async () => {
    await expectEdit(group(ingress(22), '', ingress(443)), ports([22, 443], [443]), group(ingress(443)));
    await expectEdit(group(ingress(22)), ports([22], []), group('ingress = []'));
  });

  test('a rule is added where an empty list stood', () =>
    expectEdit(
      group('ingress = []'),
      value('ingress', [], [{ to_port: 22, self: false }], GROUP),
      group('ingress = [', '  {', '    to_port = 22', '    self    = false', '  },', ']'),
    ));

  test('a block that the provider only spells differently stays as it is', () => {
    const text = (...more) => group(block('ingress', 'protocol = "tcp"', 'rule_no  = 1').trim(), ...more);
    const code = { protocol: 'tcp', rule_no: 1, icmp_code: null };
    const live = { protocol: '6', rule_no: 1, icmp_code: 0 };
    const added = block('ingress', 'protocol = "17"', 'rule_no  = 2').trim();
    return expectEdit(text(), value('ingress', [code], [live, { protocol: '17', rule_no: 2 }], GROUP), text('', added));
  });

  test('a policy is edited inside its jsonencode', () => {
    const text = (action) =>
      queue(`policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ${action} }] })`);
    const [code, live] = ['a:b', ['a:b', 'a:c']].map((Action) => policy({ Effect: 'Allow', Action }));
    return expectEdit(text('"a:b"'), value('policy', code, live), text('["a:b", "a:c"]'));
  });

  test.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a BOM', (text) => `\uFEFF${text}`],
    ['a BOM and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['tabs', (text) => text.replace(/^ +/gm, (spaces) => '\t'.repeat(spaces.length / 2))],
    ['no last line end', (text) => text.trimEnd()],
  ])('a file with %s keeps its form', (_, saved) =>
    expectEdit(saved(group(ingress(443))), ports([443], [22, 443]), saved(group(ingress(443), '', ingress(22)))),
  );

  test('a file with both line ends keeps each', () =>
    expectEdit(`# a\r\n${queue('delay = 5\r')}`, delay(), `# a\r\n${queue('delay = 60\r')}`));
});

describe('a value that is set elsewhere', () => {
  const reads = queue('delay = var.delay');
  const call = (name, ...lines) => block(`module "${name}"`, 'source = "./queue"', ...lines);
  const module = { 'queue/main.tf': variable('delay', 5) + reads };

  test('a local', () => {
    const text = (seconds) => block('locals', `a = ${seconds}`, 'b = local.a') + queue('delay = local.b');
    return expectEdit(text(5), delay(), text(60));
  });

  test("a variable's default", () => expectEdit(variable('delay', 5) + reads, delay(), variable('delay', 60) + reads));

  test('the variable file that wins', () => {
    const files = {
      'main.tf': variable('delay', 1) + reads,
      'terraform.tfvars': 'delay = 2\n',
      'z.auto.tfvars': 'delay = 3\n',
      'prod.tfvars': 'delay = 5\n',
    };
    return expectEdit(files, delay(), { 'prod.tfvars': 'delay = 60\n' }, { varFiles: ['prod.tfvars'] });
  });

  test('a variable file in JSON', () => {
    const files = { 'main.tf': variable('delay', 1) + reads, 'terraform.tfvars.json': '{\n  "delay": 5\n}\n' };
    return expectEdit(files, delay(), { 'terraform.tfvars.json': '{\n  "delay": 60\n}\n' });
  });

  test("a default that another environment uses is set in this one's file", () => {
    const files = { 'main.tf': variable('delay', 5) + reads, 'prod.tfvars': '# Production\n', 'test.tfvars': '' };
    const settings = { varFiles: ['prod.tfvars'], siblings: [{ name: 'test', varFiles: ['test.tfvars'] }] };
    return expectEdit(files, delay(), { 'prod.tfvars': '# Production\ndelay = 60\n' }, settings);
  });

  test("a module's argument", () =>
    expectEdit(
      { ...module, 'main.tf': call('a', 'delay  = 5') },
      delay(`module.a.${QUEUE}`),
      call('a', 'delay  = 60'),
    ));

  test("a module's default is overridden by its caller", () =>
    expectEdit({ ...module, 'main.tf': call('a') }, delay(`module.a.${QUEUE}`), call('a', 'delay  = 60')));

  test('a module from a registry is changed by its arguments, and never in its own code', async () => {
    const text = (...lines) => block('module "a"', 'source = "acme/queue/aws"', ...lines);
    const files = {
      'main.tf': text(),
      '../data/modules/modules.json': JSON.stringify({ Modules: [{ Key: 'a', Dir: '../data/modules/a' }] }),
      '../data/modules/a/main.tf': variable('delay', 5) + queue('delay = var.delay', 'size  = 1'),
    };
    const settings = { modules: [{ prefix: 'module.a.' }] };
    await expectEdit(files, delay(`module.a.${QUEUE}`), text('delay  = 60'), settings);
    const { obstacles } = await drafted(files, value('size', 1, 2, `module.a.${QUEUE}`), settings);
    expect(obstacles).toMatchObject([
      { why: expect.stringContaining('not in this repository'), file: 'main.tf', line: 1 },
    ]);
  });

  test('a switch is flipped, and a choice by name is changed in its branch', async () => {
    const switched = (isOn) => variable('slow', isOn) + queue('delay = var.slow ? 60 : 5');
    await expectEdit(switched(false), delay(), switched(true));
    const named = (seconds) => queue(`delay = terraform.workspace == "default" ? ${seconds} : 60`);
    await expectEdit(named(5), delay(), named(60));
  });

  test('the one part of a template that differs', () => {
    const text = (tag) => variable('name', '"app"') + variable('tag', tag) + queue('image = "${var.name}:v${var.tag}"');
    return expectEdit(text('"1.4"'), value('image', 'app:v1.4', 'app:v1.5'), text('"1.5"'));
  });

  test("a loop's list gains what its template needs, or else the result is added to", async () => {
    const loop = '[for ip in var.ips : "${ip}/32"]';
    const text = (ips, cidrs = loop) => variable('ips', ips) + queue(`cidrs = ${cidrs}`);
    await expectEdit(text('["a"]'), value('cidrs', ['a/32'], ['a/32', 'b/32']), text('["a", "b"]'));
    await expectEdit(
      text('["a"]'),
      value('cidrs', ['a/32'], ['a/32', 'b/8']),
      text('["a"]', `concat(${loop}, ["b/8"])`),
    );
  });

  test('an override file', () => {
    const files = { 'main.tf': queue('delay = 1'), 'override.tf': queue('delay = 5') };
    return expectEdit(files, delay(), { 'override.tf': queue('delay = 60') });
  });

  test('the .tofu file that hides a .tf file', () => {
    const files = { 'main.tf': queue('delay = 5'), 'main.tofu': queue('delay = 5') };
    return expectEdit(files, delay(), { 'main.tofu': queue('delay = 60') }, { engine: 'opentofu' });
  });

  test('one entry of a for_each map', () => {
    const text = (seconds) => queue(`for_each = { a = 5, "b.\\"c" = ${seconds} }`, 'delay    = each.value');
    return expectEdit(text(5), delay(`${QUEUE}["b.\\"c"]`), text(60));
  });

  test('a field that one entry lacks, for which a lookup has a default', () => {
    const text = (entry) => queue(`for_each = { a = {}, b = ${entry} }`, 'delay    = lookup(each.value, "delay", 5)');
    return expectEdit(text('{}'), delay(`${QUEUE}["b"]`), text('{ delay = 60 }'));
  });

  test('a field that a dynamic block reads', () => {
    const content = block('content', 'port = rule.value.port', 'name = rule.key').trim();
    const text = (port) => queue(block('dynamic "rule"', `for_each = { a = { port = ${port} } }`, content).trim());
    return expectEdit(text(1), value('rule', [{ name: 'a', port: 1 }], [{ name: 'a', port: 2 }]), text(2));
  });

  test('what a module gives back', () => {
    const files = { 'queue/main.tf': variable('a', 1) + block('output "a"', 'value = var.a') };
    const text = (seconds) => call('a', `a      = ${seconds}`) + queue('delay = module.a.a');
    return expectEdit({ ...files, 'main.tf': text(5) }, delay(), text(60));
  });

  test('one item of a counted list', () => {
    const text = (list) => variable('all', list) + queue('count = length(var.all)', 'delay = var.all[count.index]');
    return expectEdit(text('[5, 5]'), delay(`${QUEUE}[1]`), text('[5, 60]'));
  });

  test('a shared value, when all that read it have changed alike', () => {
    const text = (seconds) => queue('count = 2', `delay = ${seconds}`);
    return expectEdit(text(5), [delay(`${QUEUE}[0]`), delay(`${QUEUE}[1]`)], text(60));
  });

  test.each([
    ['another resource', { 'mail.tf': other('delay = local.delay') }],
    ['a reader behind a function', { 'mail.tf': other('delay = pow(local.delay, 2)') }],
    ['a reader in a directive', { 'mail.tf': other('name = "%{if local.delay > 9}a%{endif}"') }],
    ['a reader in JSON', { 'a.tf.json': '{"resource":{"a":{"b":{"c":"${local.delay}"}}}}' }],
  ])('a local stays as it is for %s', (_, readers) => {
    const text = (seconds) => block('locals', 'delay = 5') + queue(`delay = ${seconds}`);
    return expectEdit({ ...readers, 'main.tf': text('local.delay') }, delay(), text(60));
  });

  test('shared tags stay as they are, and one use adds to them', () => {
    const text = (tags) => block('locals', 'tags = { a = "1" }') + other('tags = local.tags') + queue(`tags = ${tags}`);
    return expectEdit(
      text('local.tags'),
      value('tags', { a: '1' }, { a: '1', b: '2' }),
      text('merge(local.tags, { b = "2" })'),
    );
  });

  test('a dynamic block gains and loses items of its list', async () => {
    const content = ingress('ingress.value').replace('ingress {', 'content {');
    const text = (list) =>
      variable('ports', list) + group(block('dynamic "ingress"', 'for_each = var.ports', content).trim());
    await expectEdit(text('[80]'), ports([80], [80, 443]), text('[80, 443]'));
    await expectEdit(text('[80, 443]'), ports([80, 443], [443]), text('[443]'));
  });
});

describe('a resource that was deleted live', () => {
  test('its block goes', () =>
    expectEdit(`${other('delay = 1')}\n${queue('delay = 5')}`, deleted(QUEUE), other('delay = 1')));

  test('a comment above it stays, since it may be a heading', () => {
    const before = `# Queues\n${queue('delay = 5')}\n${other('delay = 1')}`;
    return expectEdit(before, deleted(QUEUE), `# Queues\n\n${other('delay = 1')}`);
  });

  test('its item goes from behind nested loops', () => {
    const pairs = 'flatten([for team, names in var.teams : [for name in names : { id = "${team}-${name}" }]])';
    const text = (names) =>
      variable('teams', `{ a = ${names}, b = ["y"] }`) + queue(`for_each = { for one in ${pairs} : one.id => one }`);
    return expectEdit(text('["x", "y"]'), deleted(`${QUEUE}["a-y"]`), text('["x"]'));
  });

  test('its key goes from for_each', () =>
    expectEdit(queue('for_each = toset(["a", "b"])'), deleted(`${QUEUE}["a"]`), queue('for_each = toset(["b"])')));

  test('the last of a count lowers it', () =>
    expectEdit(queue('count = 3'), deleted(`${QUEUE}[2]`), queue('count = 2')));

  test('it goes together with what read it', () => {
    const kept = variable('a', 1);
    const before = `${kept}\n${queue('delay = 5')}\n${other(`name = ${QUEUE}.name`)}`;
    return expectEdit(before, [deleted(QUEUE), deleted('aws_sqs_queue.mail')], kept);
  });
});

describe('it does not guess', () => {
  const shared = block('locals', 'delay = 5') + queue('delay = local.delay');

  test.each([
    [
      'another environment that nothing tells from this one',
      shared,
      delay(),
      { siblings: [{ name: 'test' }] },
      'the environment test',
      'main.tf',
      2,
    ],
    [
      'JSON syntax',
      { 'a.tf.json': '{"resource": {\n"aws_sqs_queue": {\n"jobs": {"delay": 5}}}}' },
      delay(),
      {},
      'JSON',
      'a.tf.json',
      3,
    ],
    ['arithmetic', queue('delay = 1 + 4'), delay(), {}, 'computed', 'main.tf', 2],
    [
      "another resource's value",
      other('delay = 5') + queue('delay = aws_sqs_queue.mail.delay'),
      [delay(), unchanged('aws_sqs_queue.mail', { delay: 5 })],
      {},
      'computed',
      'main.tf',
      5,
    ],
    [
      'TF_VAR',
      variable('delay', 1) + queue('delay = var.delay'),
      delay(),
      { env: { TF_VAR_delay: '5' } },
      'TF_VAR_delay',
      'main.tf',
      1,
    ],
    ['a value that the code does not show', queue('delay = 7'), delay(), {}, 'does not show', 'main.tf', 2],
  ])('%s', async (_, files, parts, settings, why, file, line) => {
    const draft = await drafted(files, parts, settings);
    expect(draft.files).toEqual({});
    expect(draft.obstacles).toMatchObject([
      { why: expect.stringContaining(why), file, line, attribute: 'delay', wanted: '60' },
    ]);
  });

  test.each([
    ['something still reads it', queue('delay = 5') + other(`depends_on = [${QUEUE}]`), QUEUE, 'still refers', 5],
    ['later instances would move up', queue('count = 3'), `${QUEUE}[1]`, 'would move up', 2],
  ])('a deleted resource stays when %s', async (_, text, address, why, line) => {
    const draft = await drafted(text, deleted(address));
    expect(draft).toMatchObject({ files: {}, obstacles: [{ address, why: expect.stringContaining(why), line }] });
  });

  test('half a fix is not offered, and the other half is named', async () => {
    const draft = await drafted(
      queue('delay = 5', 'size  = 1 + 1'),
      changed(QUEUE, { delay: 5, size: 2 }, { delay: 60, size: 3 }),
    );
    expect(draft.files).toEqual({});
    expect(draft.obstacles).toMatchObject([{ attribute: 'size' }]);
    expect(draft.notes).toEqual([`${QUEUE}: delay also has to change, in main.tf.`]);
  });

  const OLD = 'old-canary-41';
  const NEW = 'new-canary-97';
  const marked = (mask) => ({ change: { before_sensitive: mask, after_sensitive: mask } });
  const named = (secret) => [{ name: 'DB_PASSWORD', value: secret }];
  test.each([
    ['marked', `a = "${OLD}"`, changed(QUEUE, { a: OLD }, { a: NEW }, marked({ a: true }))],
    ['in a marked map', 'a = {}', changed(QUEUE, { a: {} }, { a: { b: NEW } }, marked({ a: true }))],
    ['by its name', `password = "${OLD}"`, value('password', OLD, NEW)],
    ['by its key', 'tags = {}', value('tags', {}, { api_token: NEW })],
    ['by the name beside it', `a = [{ name = "DB_PASSWORD", value = "${OLD}" }]`, value('a', named(OLD), named(NEW))],
    ['in a new member', 'a = []', value('a', [], named(NEW))],
    ['in a URL', 'a = "x"', value('a', 'x', `postgres://app:${NEW}@db/app`)],
  ])('a secret that is %s reaches nothing', async (_, line, parts) => {
    const draft = await drafted(queue(line), parts);
    expect(draft).toMatchObject({
      files: {},
      obstacles: [{ why: expect.stringContaining('secret'), file: 'main.tf', line: 2 }],
    });
    expect(JSON.stringify(draft)).not.toContain('canary');
  });
});

describe('a live value stays a literal', () => {
  const PIECES = [
    '"',
    '\\',
    '\n',
    '\r',
    '\t',
    '${',
    '%{',
    '$',
    '%',
    '}',
    '$${',
    'file("x")',
    'EOT',
    '#',
    '/*',
    ' ',
    'é',
    '😀',
    '\\n',
    '\u2028',
  ];
  const hostile = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 }).map((pieces) => pieces.join(''));

  /** A quoted string by the language's specification, apart from the product's parser. It throws at a template. */
  function read(quoted) {
    const tokens = quoted.match(/\\u[\da-f]{4}|\\[nrt"\\]|\$\$\{|%%\{|[$%]\{|[^]/gu);
    if (tokens.shift() !== '"' || tokens.pop() !== '"' || tokens.some((token) => /^(?:[$%]\{|["\\\r\n])$/.test(token)))
      throw new Error(`Not a literal: ${quoted}`);
    return tokens
      .map((token) => (token.startsWith('\\') ? JSON.parse(`"${token}"`) : token.replace(/^[$%](?=.\{)/, '')))
      .join('');
  }

  /** The same for a template, whose only escapes are `$${` and `%%{`. */
  function rendered(template) {
    return template.replace(/[$%]+\{/g, (signs) => {
      if (signs !== '$${' && signs !== '%%{') throw new Error(`Not a literal: ${template}`);
      return signs.slice(1);
    });
  }

  const statement = (Sid) => policy({ Sid, Effect: 'Allow' });
  test.each([
    ['an argument', queue('a = @'), (text) => ({ a: text })],
    ['an item', queue('a = [@]'), (text) => ({ a: [text] })],
    ['a key', queue('a = { b = "2", @ = "1" }'), (text) => ({ a: { b: '2', [`.${text}`]: '1' } }), '.'],
    [
      'a policy',
      queue('policy = jsonencode({ Version = "2012-10-17", Statement = [{ Sid = @, Effect = "Allow" }] })'),
      (text) => ({ policy: statement(text) }),
    ],
  ])('as %s', (_, template, valuesOf, lead = '') => {
    const [head, tail] = template.split('@');
    const property = fc.asyncProperty(hostile, async (text) => {
      const draft = await drafted(`${head}"${lead}x"${tail}`, changed(QUEUE, valuesOf('x'), valuesOf(text)));
      expect(draft.obstacles).toEqual([]);
      const written = draft.files['main.tf'];
      expect([written.slice(0, head.length), written.slice(-tail.length)]).toEqual([head, tail]);
      expect(read(written.slice(head.length, -tail.length))).toBe(lead + text);
    });
    return fc.assert(property, { seed: 4, numRuns: 50 });
  });

  test('in a heredoc', () => {
    const property = fc.asyncProperty(hostile, async (text) => {
      const draft = await drafted(queue('a = <<-EOT', '  x', 'EOT'), value('a', 'x\n', `x${text}\n`));
      const [, quoted, lines] = /a = (?:(".*")|<<-EOT\n(.*\n) {2}EOT)\n\}\n$/s.exec(draft.files['main.tf']);
      expect(lines ?? '').not.toMatch(/^\s*EOT\s*$/m);
      expect(quoted ? read(quoted) : rendered(lines.replace(/^ {4}/gm, ''))).toBe(`x${text}\n`);
    });
    return fc.assert(property, { seed: 4, numRuns: 50 });
  });

  test.each([
    ['a JSON file', 'file("p.json")', (text) => text],
    ['a template file', 'templatefile("p.json", {})', rendered],
  ])('in %s', (_, call, render) => {
    const property = fc.asyncProperty(hostile, async (text) => {
      const files = { 'main.tf': queue(`policy = ${call}`), 'p.json': statement('x') };
      const draft = await drafted(files, value('policy', statement('x'), statement(text)));
      expect(JSON.parse(render(draft.files['p.json']))).toEqual(JSON.parse(statement(text)));
    });
    return fc.assert(property, { seed: 4, numRuns: 50 });
  });
});
