import { changed, deleted, drafted, unchanged } from '../support/updating.js';

const block = (header, ...lines) => `${header} {\n${lines.join('\n').replace(/^(?=.)/gm, '  ')}\n}\n`;
const variable = (name, value, type = 'any') => block(`variable "${name}"`, `type = ${type}`, `default = ${value}`);
const thing = (...lines) => block('resource "acme_thing" "this"', ...lines);
const dynamic = (name, forEach, ...lines) =>
  block(`dynamic "${name}"`, `for_each = ${forEach}`, block('content', ...lines));
const call = (lines) => block('module "a"', 'source = "acme/thing/aws"', '', lines);
const THING = 'module.a.acme_thing.this';

/** The arguments that the call of a published module ends up with, on one line, or else why it has no patch. */
async function calledWith(module, given, parts) {
  const files = {
    'main.tf': call(given),
    '../data/modules/modules.json': JSON.stringify({ Modules: [{ Key: 'a', Dir: '../data/modules/a' }] }),
    '../data/modules/a/main.tf': module,
  };
  const draft = await drafted(files, parts, { modules: [{ prefix: 'module.a.' }] });
  const text = draft.files['main.tf']?.replace(/\s+/g, ' ').replace(/^.*aws" | ?\} $/g, '');
  return text ?? draft.obstacles.map(({ why }) => why).join();
}

const edit = (name, code, live) => changed(THING, { [name]: code }, { [name]: live });

describe('a value is followed through a published module', () => {
  test.each([
    ['try and jsondecode', 'try(jsondecode(var.x), var.x).a', 'x = { a = 1 }', 1, 2, 'x = { a = 2 }'],
    [
      'jsonencode in the call',
      'try(jsondecode(var.x), var.x).a',
      'x = jsonencode({ a = 1 })',
      1,
      2,
      'x = jsonencode({ a = 2 })',
    ],
    ['JSON in a string', 'jsondecode(var.x).a', 'x = "{\\"a\\":1}"', 1, 2, 'x = "{\\"a\\":2}"'],
    ['a key that the call lacks', 'try(var.x.a, 1)', 'x = { b = 0 }', 1, 2, 'x = { b = 0, a = 2 }'],
    ['the spelling that the call uses', 'try(var.x.a, var.x.b)', 'x = { b = 1 }', 1, 2, 'x = { b = 2 }'],
    ['an input that is not set', 'coalesce(var.y, var.x)', 'x = 1', 1, 2, 'x = 1 y = 2'],
    ['a list that fails', 'try([var.x.a], [1])[0]', 'x = {}', 1, 2, 'x = { a = 2 }'],
    ['a switch that is not given', 'try(var.x.on ? "On" : "Off", "On")', 'x = {}', 'On', 'Off', 'x = { on = false }'],
    [
      'a text in place of a switch',
      'try(tobool(var.x) ? "On" : "Off", title(lower(var.x)))',
      'x = "on"',
      'On',
      'Off',
      'x = "Off"',
    ],
    ['a comparison', 'lower(var.x) == "b" ? "B" : "A"', 'x = "a"', 'A', 'B', 'x = "b"'],
    ['a negation', '!var.x', 'x = true', false, true, 'x = false'],
    ['a unit', 'var.x * 24', 'x = 1', 24, 72, 'x = 3'],
    ['format', 'format("%s-logs", var.x)', 'x = "a"', 'a-logs', 'b-logs', 'x = "b"'],
    ['split', 'compact(split(",", var.x))', 'x = "a,b"', ['a', 'b'], ['a', 'b', 'c'], 'x = "a,b,c"'],
    ['join', 'join(",", var.x)', 'x = ["a"]', 'a', 'a,b', 'x = ["a", "b"]'],
    ['zipmap', 'zipmap(["k"], var.x).k', 'x = [1]', 1, 2, 'x = [2]'],
    ['values', 'values(var.x)[0].a', 'x = { k = { a = 1 } }', 1, 2, 'x = { k = { a = 2 } }'],
    ['groups', '{ for i in var.x : i.k => i.a... }.k[0]', 'x = [{ k = "k", a = 1 }]', 1, 2, 'x = [{ k = "k", a = 2 }]'],
    ["a default list's member", 'var.z[1]', 'x = 0', 1, 2, 'x = 0 z = [0, 2]'],
    [
      'a later part of a merge',
      'merge({ N = "${var.x}-a" }, var.y)',
      'x = "n"',
      { N: 'n-a' },
      { N: 'b' },
      'x = "n" y = { N = "b" }',
    ],
  ])('%s', async (_, expression, given, code, live, expected) => {
    const inputs = variable('x', 'null') + variable('y', 'null') + variable('z', '[0, 1]');
    expect(await calledWith(inputs + thing(`v = ${expression}`), given, edit('v', code, live))).toBe(expected);
  });

  test('a resource that would inherit the new value is given the one that it has', async () => {
    const heir = block('resource "acme_thing" "heir"', 'v = try(coalesce(var.y, var.x), null)');
    const module = variable('x', 'null') + variable('y', 'null') + thing('v = var.x') + heir;
    const parts = [edit('v', 1, 2), unchanged('module.a.acme_thing.heir', { v: 1 })];
    expect(await calledWith(module, 'x = 1', parts)).toBe('x = 2 y = 1');
  });

  test('an argument whose alternative has taken its place is unset, and not emptied', async () => {
    const module =
      variable('x', '{}') + thing('source_range = try(var.x.a, null)', 'source_ranges = try(var.x.b, null)');
    const parts = changed(
      THING,
      { source_range: '*', source_ranges: null },
      { source_range: '', source_ranges: ['r'] },
    );
    expect(await calledWith(module, 'x = { c = 1, a = "*" }', parts)).toBe('x = { c = 1, a = null, b = ["r"] }');
  });

  test('a nested value that the plan leaves to the provider is taken too, if somebody changed it', async () => {
    const module =
      variable('x', 'null') + variable('y', 'null') + thing(block('rule', 'mode = var.x', 'owner = var.y'));
    const parts = edit('rule', [{ mode: 'a', owner: '' }], [{ mode: 'b', owner: 'me' }]);
    Object.assign(parts.resource_changes[0].change, {
      after: { rule: [{ mode: 'a' }] },
      after_unknown: { rule: [{ owner: true }] },
    });
    expect(await calledWith(module, 'x = "a"', parts)).toBe('x = "b" y = "me"');
  });

  test("a wrapper's new input changes nothing in another root that calls the same published module", async () => {
    const wrapping = block('module "w"', 'source = "../wrapper"');
    const files = {
      'prod/main.tf': wrapping,
      'test/main.tf': wrapping,
      'wrapper/main.tf': call('n = 1'),
      '../data/modules/modules.json': JSON.stringify({ Modules: [{ Key: 'w.a', Dir: '../../data/modules/a' }] }),
      '../data/modules/a/main.tf': variable('x', 'null') + thing('v = var.x'),
    };
    const settings = {
      directory: 'prod',
      siblings: [{ name: 'test', directory: 'test' }],
      modules: [{ prefix: 'module.w.module.a.' }],
    };
    const draft = await drafted(files, changed(`module.w.${THING}`, { v: null }, { v: 2 }), settings);
    expect(draft.files['wrapper/main.tf']).toContain('x = var.a_x');
    expect(draft.files['prod/main.tf']).toMatch(/a_x += 2/);
  });

  test('an instance whose key only the engine can work out', async () => {
    const module = variable('x', 1) + thing('for_each = toset([md5("a")])', 'v = var.x');
    expect(await calledWith(module, 'x = 1', changed(`${THING}["0cc1"]`, { v: 1 }, { v: 2 }))).toBe('x = 2');
  });

  test('a value that no whole input gives is not rounded', async () => {
    const module = variable('x', 1) + thing('v = var.x * 24');
    expect(await calledWith(module, 'x = 1', edit('v', 24, 30))).toContain('computed');
  });
});

describe("a published module's dynamic blocks", () => {
  const untyped =
    variable('rules', '[]') +
    block('locals', 'rules = try(jsondecode(var.rules), var.rules)') +
    thing(
      dynamic(
        'rule',
        'local.rules',
        'id = try(rule.value.id, null)',
        'status = try(rule.value.enabled ? "Enabled" : "Disabled", title(rule.value.status))',
        dynamic('expiry', 'try(flatten([rule.value.expiry]), [])', 'days = try(expiry.value.days, null)'),
        dynamic('abort', 'try([rule.value.abort_days], [])', 'days = rule.value.abort_days'),
      ),
    );
  const first = { id: 'a', status: 'Enabled', expiry: [{ days: 7 }], abort: [] };
  const written = '{ id = "a", enabled = true, expiry = { days = 7 } }';

  test.each([
    ['a nested literal', [{ ...first, expiry: [{ days: 9 }] }], written.replace('7', '9')],
    ['a nested block that goes', [{ ...first, expiry: [] }], '{ id = "a", enabled = true }'],
    ['a nested block that comes', [{ ...first, abort: [{ days: 3 }] }], written.replace(/ \}$/, ', abort_days = 3 }')],
    [
      'a whole item',
      [first, { id: 'b', status: 'Disabled', expiry: [{ days: 1 }], abort: [{ days: 2 }] }],
      `${written}, { id = "b", enabled = false, expiry = { days = 1 }, abort_days = 2 }`,
    ],
  ])('%s', async (_, live, expected) => {
    expect(await calledWith(untyped, `rules = [${written}]`, edit('rule', [first], live))).toBe(
      `rules = [${expected}]`,
    );
  });

  test('an item that the module has no way to say is not written in part', async () => {
    const live = [first, { id: 'b', status: 'Enabled', expiry: [], abort: [], owner: 'me' }];
    expect(await calledWith(untyped, `rules = [${written}]`, edit('rule', [first], live))).toContain(
      'not in this repository',
    );
  });

  test('a new item leaves out the optional fields that are right, and says those that are not', async () => {
    const type = 'map(object({ port = number, access = optional(string, "Allow"), logs = optional(bool, true) }))';
    const lines = ['name = rule.key', ...['port', 'access', 'logs'].map((name) => `${name} = rule.value.${name}`)];
    const module = variable('rules', '{}', type) + thing(dynamic('rule', 'var.rules', ...lines));
    const live = [{ name: 'Web', port: 80, access: 'Allow', logs: false }];
    expect(await calledWith(module, 'rules = {}', edit('rule', [], live))).toBe(
      'rules = { Web = { port = 80 logs = false } }',
    );
  });

  test.each([
    ['var.logs != null ? [var.logs] : []', 'logs.value'],
    ['var.logs == null ? [] : ["this"]', 'var.logs'],
    ['var.logs[*]', 'logs.value'],
  ])('a block is switched on by giving its input: %s', async (forEach, item) => {
    const module =
      variable('logs', 'null', 'object({ days = number, level = optional(string, "info") })') +
      thing(dynamic('logs', forEach, `days = ${item}.days`, `level = ${item}.level`));
    expect(await calledWith(module, 'n = 1', edit('logs', [], [{ days: 3, level: 'debug' }]))).toBe(
      'n = 1 logs = { days = 3 level = "debug" }',
    );
  });

  describe('behind a loop that tidies the input', () => {
    const type =
      'list(object({ id = string, on = optional(bool, true), path = optional(string), expiry = optional(object({ days = optional(number) })) }))';
    const tidied =
      '{ id = r.id, on = r.on, path = r.path, expiry = try(r.expiry.days, null) == null ? null : { days = try(r.expiry.days, null) } }';
    const module =
      variable('rules', '[]', type) +
      block('locals', `rules = concat([], [for r in var.rules : ${tidied}])`) +
      thing(
        dynamic(
          'rule',
          'local.rules',
          'id = rule.value.id',
          'status = rule.value.on == true ? "Enabled" : "Disabled"',
          dynamic('filter', 'rule.value.path == null ? [1] : []'),
          dynamic('filter', 'rule.value.path == null ? [] : [1]', 'prefix = rule.value.path'),
          dynamic('expiry', 'rule.value.expiry == null ? [] : [rule.value.expiry]', 'days = expiry.value.days'),
        ),
      );
    const bare = { id: 'a', status: 'Enabled', filter: [{ prefix: null }], expiry: [] };

    test.each([
      ['a nested block', [{ ...bare, expiry: [{ days: 5 }] }], '{ id = "a", expiry = { days = 5 } }'],
      [
        'a whole item',
        [bare, { id: 'b', status: 'Disabled', filter: [{ prefix: 'x/' }], expiry: [{ days: 5 }] }],
        '{ id = "a" }, { id = "b", on = false, path = "x/", expiry = { days = 5 } }',
      ],
    ])('%s', async (_, live, expected) => {
      expect(await calledWith(module, 'rules = [{ id = "a" }]', edit('rule', [bare], live))).toBe(
        `rules = [${expected}]`,
      );
    });
  });

  test('a resource that was deleted goes with the input that makes it', async () => {
    const module = variable('site', '{}') + thing('count = length(keys(var.site)) > 0 ? 1 : 0');
    expect(
      await calledWith(module + block('resource "acme_other" "b"'), 'site = { a = 1 }', deleted(`${THING}[0]`)),
    ).toBe('site = {}');
  });
});

describe("a published module's policy", () => {
  const condition = 'list(object({ test = string, variable = string, values = list(string) }))';
  const module =
    variable('documents', '[]') +
    variable('admins', '[]') +
    variable('statements', '{}', `map(object({ actions = list(string), condition = optional(${condition}) }))`) +
    block(
      'data "aws_iam_policy_document" "this"',
      'for_each = toset([md5("a")])',
      'source_policy_documents = compact(var.documents)',
      dynamic(
        'statement',
        'length(var.admins) > 0 ? [1] : []',
        'sid = "Admin"',
        'actions = ["a:*"]',
        block('principals', 'type = "AWS"', 'identifiers = var.admins'),
      ),
      dynamic(
        'statement',
        'var.statements',
        'sid = statement.key',
        'actions = statement.value.actions',
        dynamic(
          'condition',
          'statement.value.condition != null ? statement.value.condition : []',
          ...['test', 'variable', 'values'].map((name) => `${name} = condition.value.${name}`),
        ),
      ),
    ) +
    variable('whole', 'null') +
    thing('policy = coalesce(var.whole, replace(data.aws_iam_policy_document.this["0cc1"].json, "_NAME_", "jobs"))');
  const policy = (...Statement) => JSON.stringify({ Version: '2012-10-17', Statement });
  const read = { Sid: 'Read', Effect: 'Allow', Action: 'a:Get' };
  const guarded = { ...read, Condition: { Bool: { tls: 'true' } } };
  const plain = 'statements = { Read = { actions = ["a:Get"] } }';
  const withCondition = plain.replace(
    '"] }',
    '"], condition = [{ test = "Bool", variable = "tls", values = ["true"] }] }',
  );

  test.each([
    [
      'gains a statement',
      plain,
      [read],
      [read, { ...read, Sid: 'Put', Action: 'a:Put' }],
      plain.replace(/ \}$/, ', Put = { actions = ["a:Put"] } }'),
    ],
    [
      'gains the statement that an input switches on',
      'n = 1',
      [],
      [{ Sid: 'Admin', Effect: 'Allow', Principal: { AWS: 'me' }, Action: 'a:*' }],
      'n = 1 admins = ["me"]',
    ],
    ['gains a condition', plain, [read], [guarded], withCondition],
    ['loses a condition', withCondition, [guarded], [read], plain.replace('"] }', '"], condition = null }')],
    [
      'is edited in a document that it takes in',
      'documents = [jsonencode({ Statement = [{ Effect = "Allow", Action = ["a:Get"], Resource = "_NAME_" }] })]',
      [{ Effect: 'Allow', Action: 'a:Get', Resource: 'jobs' }],
      [{ Effect: 'Allow', Action: ['a:Get', 'a:Put'], Resource: 'jobs' }],
      'documents = [jsonencode({ Statement = [{ Effect = "Allow", Action = ["a:Get", "a:Put"], Resource = "_NAME_" }] })]',
    ],
  ])('%s', async (_, given, code, live, expected) => {
    expect(await calledWith(module, given, edit('policy', policy(...code), policy(...live)))).toBe(expected);
  });
});

describe("with the provider's schema", () => {
  const text = { setBy: 'code' };
  const schemas = {
    acme_thing: { fields: { hop: text, description: text, ports: { collection: 'set', element: {} } } },
  };

  test.each([
    ['an emptied argument is taken out', 'hop = "a"', { hop: 'a' }, { hop: '' }, ['n = 1']],
    [
      'an emptied description stays, against a default',
      'description = "a"',
      { description: 'a' },
      { description: '' },
      ['n = 1', '', 'description = ""'],
    ],
    [
      "a set's new item goes last",
      'ports = ["b"]',
      { ports: ['b'] },
      { ports: ['a', 'b'] },
      ['n = 1', '', 'ports = ["b", "a"]'],
    ],
  ])('%s', async (_, line, code, live, expected) => {
    const draft = await drafted(thing('n = 1', '', line), changed('acme_thing.this', code, live), { schemas });
    expect(draft.files).toEqual({ 'main.tf': thing(...expected) });
  });
});

describe('a value in a YAML file', () => {
  const reading = block('resource "acme_thing" "this"', 'v = yamldecode(file("${path.module}/a.yaml")).v');
  const draftOf = (yaml, code, live, more = '') =>
    drafted({ 'main.tf': reading + more, 'a.yaml': yaml }, changed('acme_thing.this', { v: code }, { v: live }));

  test.each([
    ['a word', 'v: data # team\n', 'data', 'web', 'v: web # team\n'],
    ['a word that YAML reads as a boolean', 'v: a\r\nw: 1\r\n', 'a', 'no', 'v: "no"\r\nw: 1\r\n'],
    ['text that would be more YAML', 'v: a\n', 'a', 'b\nw: [*c] # d', 'v: "b\\nw: [*c] # d"\n'],
    ['an entry added', 'v:\n  a: 1 # one\nw: 2\n', { a: 1 }, { a: 1, b: 2 }, 'v:\n  a: 1 # one\n  b: 2\nw: 2\n'],
    ['the last entry taken', 'v:\n  a: 1\nw: 2\n', { a: 1 }, {}, 'v:\n  {}\nw: 2\n'],
    ['items added', 'v:\n  - b\n', ['b'], ['a', 'b', 'c'], 'v:\n  - a\n  - b\n  - c\n'],
    ['an item taken', 'v:\n- a: 1\n  b: 2\n- a: 3\n', [{ a: 1, b: 2 }, { a: 3 }], [{ a: 3 }], 'v:\n- a: 3\n'],
    ["an item's first key taken", 'v:\n- a: 1\n  b: 2\n', [{ a: 1, b: 2 }], [{ b: 2 }], 'v:\n- b: 2\n'],
    ['an item added in brackets', 'v: [a]\n', ['a'], ['a', 'b'], 'v: [a, b]\n'],
  ])('%s', async (_, yaml, code, live, expected) => {
    expect((await draftOf(yaml, code, live)).files).toEqual({ 'a.yaml': expected });
  });

  test('a file with an anchor is left to a person', async () => {
    expect(await draftOf('v: &x a\nw: *x\n', 'a', 'b')).toMatchObject({
      files: {},
      obstacles: [{ why: expect.stringContaining('computed') }],
    });
  });

  test('a file that another resource takes as text stays as it is', async () => {
    const other = block('resource "acme_thing" "other"', 'text = file("a.yaml")');
    expect(Object.keys((await draftOf('v: a\n', 'a', 'b', other)).files)).not.toContain('a.yaml');
  });
});

describe('a live id', () => {
  const ID = 'sg-0123456789abcdef0';
  const group = (name, ...lines) => block(`resource "aws_security_group" "${name}"`, ...lines);
  const admitting = (name = 'peer_id') => changed('aws_security_group.web', { [name]: null }, { [name]: ID });
  const api = (address = 'aws_security_group.api') => unchanged(address, { id: ID });
  const patched = async (files, parts) => Object.values((await drafted(files, parts)).files).join();

  test('of a resource of the root becomes a reference', async () => {
    expect(
      await patched(group('web') + group('api', 'count = 1'), [admitting(), api('aws_security_group.api[0]')]),
    ).toContain('peer_id = aws_security_group.api[0].id');
  });

  test("of a module's resource becomes that module's output, if it has one", async () => {
    const files = (output) => ({
      'main.tf': group('web') + block('module "m"', 'source = "./m"'),
      'm/main.tf': group('api') + output,
    });
    const parts = [admitting(), api('module.m.aws_security_group.api')];
    const output = block('output "group_id"', 'value = aws_security_group.api.id');
    expect(await patched(files(output), parts)).toContain('peer_id = module.m.group_id');
    expect(await patched(files(''), parts)).toContain(`peer_id = "${ID}"`);
  });

  test('takes the place of a reference to another resource of its type, even in an argument that takes a name', async () => {
    const bucket = (name) => block(`resource "aws_s3_bucket" "${name}"`);
    const text = (name) => group('web', `target = aws_s3_bucket.${name}.id`) + bucket('a') + bucket('b');
    const buckets = ['a', 'b'].map((name) => unchanged(`aws_s3_bucket.${name}`, { id: `logs-${name}` }));
    const parts = [changed('aws_security_group.web', { target: 'logs-a' }, { target: 'logs-b' }), ...buckets];
    expect(await patched(text('a'), parts)).toBe(text('b'));
  });

  test('that is a UUID becomes a reference', async () => {
    const id = '961b47e5-aa19-4ada-acc4-483b0a79f836';
    const parts = [
      changed('aws_security_group.web', { key_id: null }, { key_id: id }),
      unchanged('aws_kms_key.a', { id }),
    ];
    expect(await patched(group('web') + block('resource "aws_kms_key" "a"'), parts)).toContain(
      'key_id = aws_kms_key.a.id',
    );
  });

  test('stays a literal where a reference would close a cycle', async () => {
    const text =
      group('web') + block('locals', 'web = aws_security_group.web.id') + group('api', 'peer_id = local.web');
    expect(await patched(text, [admitting(), api()])).toContain(`peer_id = "${ID}"`);
  });

  test("stays a literal in a variable's default, and in an argument that takes no id", async () => {
    const text = variable('peer', 'null') + group('web', 'peer_id = var.peer') + group('api');
    expect(await patched(text, [admitting(), api()])).toContain(`default = "${ID}"`);
    expect(await patched(group('web') + group('api'), [admitting('note'), api()])).toContain(`note = "${ID}"`);
  });
});
