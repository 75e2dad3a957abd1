import { parseHcl } from '../../src/infra/hcl/parse.js';
import { blocksOf, lineOf, literalOf, textAt, toSource } from '../../src/infra/hcl/syntax.js';
import { literalsOf, referencesIn } from '../../src/infra/hcl/walk.js';
import { attributesAt } from '../../src/modules/engines/terraform/code/items.js';
import { parseCode } from '../../src/modules/engines/terraform/code/module-files.js';
import { followSettings, localSetting, moduleScopes } from '../../src/modules/engines/terraform/code/references.js';

const referencesOf = (code) => referencesIn(code).map(({ names }) => names.join('.'));

describe('the syntax model', () => {
  const NATIVE = 'resource "x" "a" {\n  name = "app"\n  size = 3\n  zone = "${var.zone}-b"\n}\n';
  const JSON_SYNTAX = '{"resource": {"x": {"a": {\n"name": "app",\n"size": 3,\n"zone": "${var.zone}-b"}}}}';

  test.each([
    ['native syntax', 'main.tf', NATIVE],
    ['a BOM and CRLF', 'main.tf', `\uFEFF${NATIVE.replaceAll('\n', '\r\n')}`],
    ['JSON syntax', 'main.tf.json', JSON_SYNTAX],
  ])('reads %s alike', async (_, path, raw) => {
    const file = await parseCode(toSource(path, raw));
    const [block] = blocksOf(file, 'resource');
    expect(file.hasError).toBe(false);
    expect(block.labels).toEqual(['x', 'a']);
    expect(['name', 'size', 'zone'].map((name) => literalOf(block, name))).toEqual(['app', 3, undefined]);
    expect(lineOf(block.attributes.get('size'))).toBe(3);
    expect(textAt(block.attributes.get('name').value)).toBe('"app"');
    expect(referencesOf(file)).toEqual(['var.zone']);
    expect(file.source.asSaved(file.source.text)).toBe(raw);
  });

  test('reads no template in a variable file in JSON syntax', async () => {
    const file = await parseCode(toSource('prod.tfvars.json', '{"text": "${var.a}"}'));
    expect(literalOf(file, 'text')).toBe('${var.a}');
  });

  test('reads what it can of a file with a syntax error', async () => {
    const file = await parseHcl('variable "a" {\n  default = ["kept" var.lost]\n}\n\nvariable "b" {}\n');
    expect(file.hasError).toBe(true);
    expect(file.blocks.map(({ labels }) => labels[0])).toEqual(['a', 'b']);
    expect(literalsOf(file.blocks[0], 'default')).toEqual(['kept']);
    expect(referencesOf(file)).toEqual(['var.lost']);
  });

  test.each([
    [String.raw`"\U0001F600 \u00e9"`, ['😀 é']],
    ['12345678901234567890', ['12345678901234567890']],
    ['{ key = "a", "quoted" = [var.b["c"], true] }', ['a', 'c']],
    ['<<-EOT\n    one\n      two\n    EOT', ['one\n  two']],
  ])('the literals of %s are %j', async (expression, literals) => {
    expect(literalsOf(await parseHcl(`value = ${expression}\n`), 'value')).toEqual(literals);
  });

  test.each([
    ['module.app[each.key].url', ['module.app.url', 'each.key']],
    ['aws_subnet.a[*].id', ['aws_subnet.a.id']],
    ['["var.text"] # var.comment', []],
    ['"%{ if var.on }${local.a}%{ endif }"', ['var.on', 'local.a']],
    ['{ bare = -var.a, (var.key) = 1 }', ['var.a', 'var.key']],
  ])('the references of %s are %j', async (expression, references) => {
    expect(referencesOf(await parseHcl(`value = ${expression}\n`))).toEqual(references);
  });
});

test("a local is followed through its module's call to the root's variable files, and to nothing of the same name", async () => {
  const code = {
    root: await parseHcl('module "m" {\n size = var.wanted\n}\nmodule "other" {\n size = var.unrelated\n}\n'),
    child: await parseHcl('locals {\n a = local.b\n b = [local.a, var.size]\n}\n'),
  };
  const scopes = moduleScopes([
    { prefix: '', folder: 'root' },
    { prefix: 'module.m.', folder: 'child' },
  ]);
  const settings = await followSettings([localSetting(scopes.get('module.m.'), 'a')], ({ folder, path, among }) =>
    among ? [] : attributesAt(code[folder], path).map(({ value }) => value),
  );
  expect(settings.map(({ location: { folder, among, path } }) => `${among ?? folder}: ${path.join(' ')}`)).toEqual([
    'child: locals =a',
    'child: locals =b',
    'child: variable size =default',
    'root: module m =size',
    'root: variable wanted =default',
    'variable files: =wanted',
  ]);
});
