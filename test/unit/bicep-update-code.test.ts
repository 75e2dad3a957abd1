import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deltaOf } from '../../sandbox/azure/templates/delta.js';
import { parseConfig } from '../../src/config/load.js';
import { draftFix } from '../../src/modules/engines/bicep/fixes/index.js';
import { analyseComparison } from '../../src/modules/engines/bicep/rules/comparison.js';
import { readStored } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { Locator } from '../../src/modules/engines/bicep/source/locate.js';
import { parseBicep } from '../../src/modules/engines/bicep/source/parse.js';
import { withRegistryModules } from '../../src/modules/engines/bicep/source/registry.js';
import { scratchFolder } from '../support/cli.js';

const { folder: scratch, write } = scratchFolder();

const idOf = (name) => `/subscriptions/s/resourceGroups/g/providers/A.b/c/${name}`;
const parameters = (lines = '') => `using 'main.bicep'\n${lines}`;
const PARAMETER_FILES = { 'prod.bicepparam': parameters(), 'dev.bicepparam': parameters() };

/** A resource's body in the template and live. No `live` means that it was deleted. */
const drift = (planned, live?, name = 'one') => ({
  resourceId: idOf(name),
  changeType: live ? (deltaOf(live, planned).length ? 'Modify' : 'NoChange') : 'Create',
  before: live,
  after: planned,
  delta: live && deltaOf(live, planned),
});
const size = (planned, live, name?) => drift({ properties: { size: planned } }, { properties: { size: live } }, name);

/** Drafts for prod. dev is watched if its file is there. No what-if can be run. */
async function draft(files, changes, { forAll = false, prod = {}, secrets = [] } = {}) {
  const top = mkdtempSync(join(scratch, 'repository-'));
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
  }
  const settingsOf = (name) => {
    const parameterFile = Object.keys(files).find((path) => path.startsWith(`${name}.`));
    return { engine: 'bicep', repo: '.', schedule: '@daily', owner: 'o', resourceGroup: 'g', parameterFile };
  };
  const dev = settingsOf('dev');
  const environments = { prod: { ...settingsOf('prod'), ...prod }, ...(dev.parameterFile && { dev }) };
  const [environment, ...siblings] = parseConfig(JSON.stringify({ environments }), 'c').environments.values();
  const comparison = readStored({ result: { changes: [changes].flat() }, options: { now: '2030-01-01', secrets } });
  const { index, redactor, report } = analyseComparison(comparison, String);
  const request = { environment, siblings, top, files: Object.keys(files), comparison, index, redactor };
  const made = await draftFix(
    'update-code',
    { ...request, findings: report.findings, parentEnv: { PATH: process.env.PATH } } as never,
    { forAll } as never,
  );
  return { ...made, files: Object.fromEntries(made.files) };
}

const resource = (properties, more = '') =>
  `resource store 'A.b/c@1' = {\n  name: 'one'\n${more}  properties: {\n    ${properties}\n  }\n}\n`;

describe('a literal that another environment shares', () => {
  const files = {
    ...PARAMETER_FILES,
    'main.bicep': "param location string = 'here'\n\nmodule data 'data.bicep' = {\n  name: 'data'\n}\n",
    'data.bicep': resource("size: 'S' // the cheapest"),
    'test.bicepparam': parameters(),
  };

  test('becomes a parameter, which is passed down and set for this environment alone', async () => {
    const declaration = "@description('The size of the resource store.')\nparam size string = 'S'\n";
    expect(await draft(files, size('S', 'L'))).toEqual({
      files: {
        'data.bicep': `${declaration}\n${resource('size: size // the cheapest')}`,
        'main.bicep': `param location string = 'here'\n\n${declaration}\nmodule data 'data.bicep' = {\n  name: 'data'\n  params: {\n    size: size\n  }\n}\n`,
        'prod.bicepparam': parameters("\nparam size = 'L'\n"),
      },
      obstacles: [],
      notes: ['The parameter size is new. Where it is not set, nothing changes.'],
      sharing: { environments: ['dev'], unwatched: ['test.bicepparam'], instances: [], isForAll: false },
    });
  });

  test('is edited where it is, if it is to change for all', async () => {
    const { files: edited, sharing } = await draft(files, size('S', 'L'), { forAll: true });
    expect(edited).toEqual({ 'data.bicep': resource("size: 'L' // the cheapest") });
    expect(sharing).toMatchObject({ environments: ['dev'], isForAll: true });
  });

  test('is left to a person if this environment has no parameter file', async () => {
    const rest = Object.fromEntries(Object.entries(files).filter(([path]) => path !== 'prod.bicepparam'));
    expect(await draft(rest, size('S', 'L'))).toMatchObject({
      files: {},
      obstacles: [{ file: 'data.bicep', line: 4, why: expect.stringMatching(/also changes dev.*no parameter file/) }],
    });
  });
});

test('the other items of a loop keep their value, even if it is to change for all', async () => {
  const main =
    "resource stores 'A.b/c@1' = [for name in ['one', 'two']: {\n  name: name\n  properties: { size: 1 }\n}]\n";
  const changes = [size(1, 2), size(1, 1, 'two')];
  const alone = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, changes);
  expect(alone.files['main.bicep']).toContain('{ size: sizeOverrides[?name] ?? 1 }');
  expect(alone.files['prod.bicepparam']).toContain('param sizeOverrides = {\n  one: 2\n}');
  expect(alone.sharing).toMatchObject({ environments: ['dev'], instances: [idOf('two')] });
  const forAll = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, changes, { forAll: true });
  expect(Object.keys(forAll.files)).toEqual(['main.bicep']);
  expect(forAll.files['main.bicep']).toContain('param sizeOverrides object = {\n  one: 2\n}');
});

test.each([
  ['a parameter', 'param n int', 'n', 'param n = 1 // why', 1, 2, 'param n = 2 // why'],
  ['a default', 'param n int = 1', 'n', '', 1, 2, 'param n = 2'],
  ['a sum', 'param n int', 'n + 1', 'param n = 1', 2, 5, 'param n = 4'],
  ['a string', 'param n string', "'x_${n}'", "param n = 'a'", 'x_a', 'x_b', "param n = 'b'"],
  ['a condition', 'param on bool = false', "on ? 'Y' : 'N'", '', 'N', 'Y', 'param on = true'],
  ['a fallback', 'param o object', 'o.?n ?? 1', 'param o = { a: 0 }', 1, 2, 'param o = { a: 0, n: 2 }'],
  ['contains', 'param o object', "contains(o, 'n') ? o.n : 1", 'param o = { a: 0 }', 1, 2, '{ a: 0, n: 2 }'],
  ['a union', 'param o object = {}', 'union({ n: 1 }, o).n', '', 1, 2, 'param o = {\n  n: 2\n}'],
  ['a spread', 'param o object', '{ n: 0, ...o }.n', 'param o = { n: 1 }', 1, 2, 'param o = { n: 2 }'],
  ['a filter', 'param l array', 'first(filter(l, x => x.on)).n', 'param l = [{ on: true, n: 1 }]', 1, 2, 'n: 2 }]'],
  ['a function', 'param n int\nfunc same(x int) int => x', 'same(n)', 'param n = 1', 1, 2, 'param n = 2'],
  ['a member', 'param l array', 'l', "param l = [\n  'a' // first\n]", ['a'], ['a', 'b'], "'a' // first\n  'b'\n]"],
  ['one less', 'param l array', 'l', "param l = [\n  // old\n  'a'\n  'b'\n]", ['a', 'b'], ['b'], "= [\n  'b'\n]"],
  ['a text', 'param n string', 'n', "param n = 'a'", 'a', "[it's ${x}\\]", "param n = '[it\\'s \\${x}\\\\]'"],
])('%s is followed to the parameter file', async (_, declared, value, given, planned, live, written) => {
  const files = {
    'main.bicep': `${declared}\n${resource(`size: ${value}`)}`,
    'prod.bicepparam': parameters(`${given}\n`),
  };
  const { files: edited } = await draft({ ...files, 'dev.bicepparam': files['prod.bicepparam'] }, size(planned, live));
  expect(edited).toEqual({ 'prod.bicepparam': expect.stringContaining(written) });
});

test('a property that is gone is taken out of the parameter file, or else switched off for this environment', async () => {
  const gone = drift({ properties: { a: 1, size: 1 } }, { properties: { a: 1 } });
  const optional = {
    'main.bicep': `param n int?\n${resource('a: 1, size: n')}`,
    'prod.bicepparam': parameters('param n = 1\n'),
  };
  const { files: own } = await draft({ ...optional, 'dev.bicepparam': optional['prod.bicepparam'] }, gone);
  expect(own).toEqual({ 'prod.bicepparam': parameters() });
  const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': resource('a: 1, size: 1') }, gone);
  expect(files['main.bicep']).toContain('size: setSize ? 1 : null');
  expect(files['prod.bicepparam']).toContain('param setSize = false');
});

test('a JSON parameter file keeps its byte order mark, line ends, comments and indentation', async () => {
  const saved = (lines) => `\uFEFF${['{', '\t"parameters": {', ...lines, '\t}', '}', ''].join('\r\n')}`;
  const file = saved([
    '\t\t"tags": {',
    '\t\t\t"value": {',
    '\t\t\t\t"a": "1", // stays',
    '\t\t\t\t"b": "2"',
    '\t\t\t}',
    '\t\t} // last',
  ]);
  const main = `param tags object\nparam n string = 'S'\n${resource('size: n', '  tags: tags\n')}`;
  const change = drift(
    { tags: { a: '1', b: '2' }, properties: { size: 'S' } },
    { tags: { a: '1' }, properties: { size: '["x"]' } },
  );
  expect((await draft({ 'main.bicep': main, 'prod.json': file, 'dev.json': file }, change)).files).toEqual({
    'prod.json': saved([
      ...['\t\t"tags": {', '\t\t\t"value": {', '\t\t\t\t"a": "1" // stays', '\t\t\t}', '\t\t}, // last'],
      ...['\t\t"n": {', '\t\t\t"value": "[\\"x\\"]"', '\t\t}'],
    ]),
  });
});

test.each([
  [
    'tag',
    resource('', "  tags: { a: '1' }\n"),
    { tags: { a: '1' } },
    { tags: { a: '1', b: '2' } },
    "tags: union({ a: '1' }, extraTags)",
  ],
  ['property', resource('a: 1'), { properties: { a: 1 } }, { properties: { a: 1, isOn: true } }, 'param isOn bool?'],
  [
    'rule',
    resource('rules: []'),
    { properties: { rules: [] } },
    { properties: { rules: [{ name: 'x' }] } },
    'concat([], extraRules)',
  ],
])('a %s that shared code lacks is added through a parameter', async (_, main, planned, live, written) => {
  const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, drift(planned, live));
  expect(Object.keys(files).sort()).toEqual(['main.bicep', 'prod.bicepparam']);
  expect(files['main.bicep']).toContain(written);
});

test.each([
  ['param a string', "param size string = ''", 'size: empty(size) ? toUpper(a) : size'],
  ['param a string?', 'param size string?', 'size: size ?? toUpper(a)'],
])('with %j, a computed value is overridden in the style that the file compiles in', async (declared, ...written) => {
  const given = parameters("param a = 's'\n");
  const main = `${declared}\n${resource('size: toUpper(a)')}`;
  const { files } = await draft(
    { 'main.bicep': main, 'prod.bicepparam': given, 'dev.bicepparam': given },
    size('S', 'Large'),
  );
  expect(written.filter((code) => !files['main.bicep'].includes(code))).toEqual([]);
  expect(files['prod.bicepparam']).toBe(`${given}param size = 'Large'\n`);
});

test("a rule that a loop would make becomes an item of this environment's list", async () => {
  const main = `param rules array = []\n${resource('rules: [for r in rules: { name: r.id, properties: { port: r.port, on: r.?on ?? true } }]')}`;
  const live = { properties: { rules: [{ name: 'x', properties: { port: 22, on: true } }] } };
  const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, drift({ properties: { rules: [] } }, live));
  expect(files).toEqual({
    'prod.bicepparam': parameters("\nparam rules = [\n  {\n    id: 'x'\n    port: 22\n  }\n]\n"),
  });
});

test("a new parameter is spelt as the file's others are, and hides no symbol", async () => {
  const main = `@sys.description('Optional. A name.')\nparam parSize string = 'x'\n\n${resource('size: 1')}`;
  const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, size(1, 2));
  expect(files['main.bicep']).toContain(
    "@sys.description('Optional. The size of the resource store.')\nparam parSizeOverride int = 1",
  );
});

test.each([
  ["@allowed(['S'])\nparam n string", "@allowed(['S', 'L'])"],
  ["param n 'S' | 'M'", "'S' | 'M' | 'L'"],
])('%j is made to allow the live value', async (declared, written) => {
  const files = {
    'main.bicep': `${declared}\n${resource('size: n')}`,
    'prod.bicepparam': parameters("param n = 'S'\n"),
  };
  expect(await draft(files, size('S', 'L'))).toMatchObject({
    files: { 'main.bicep': expect.stringContaining(written), 'prod.bicepparam': parameters("param n = 'L'\n") },
    notes: ["The parameter n now also allows 'L'."],
  });
});

describe('a deleted resource', () => {
  const main = `param a int = 1\n\n// Old.\n${resource('size: 1')}`;

  test('is taken out of code that nobody shares, and is otherwise made conditional', async () => {
    expect((await draft({ 'main.bicep': main }, drift({}))).files).toEqual({ 'main.bicep': 'param a int = 1\n' });
    const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': main }, drift({}));
    expect(files['main.bicep']).toMatch(/param deployStore bool = true.*= if \(deployStore\) \{/s);
    expect(files['prod.bicepparam']).toContain('param deployStore = false');
  });

  test('is left to a person if other code reads it', async () => {
    const { obstacles } = await draft({ 'main.bicep': `${main}output n int = store.properties.size\n` }, drift({}));
    expect(obstacles).toMatchObject([{ line: 4, why: expect.stringContaining('Other code uses it') }]);
  });
});

test.each([
  ['a secure parameter', '@secure()\nparam n string', "param n = 'S'", {}, 'prod.bicepparam', 2, 'secure parameter'],
  [
    'a variable',
    'param n string',
    "param n = readEnvironmentVariable('N')",
    {},
    'prod.bicepparam',
    2,
    'environment variable',
  ],
  ['the configuration', 'param n string', '', { prod: { parameters: { n: 'S' } } }, 'main.bicep', 5, 'configuration'],
  [
    'a known secret',
    'param n string',
    "param n = 'S'",
    { secrets: ['canary-5150'] },
    'prod.bicepparam',
    2,
    'may be a secret',
  ],
  ['a limit', '// Policy.\n@maxLength(3)\nparam n string', "param n = 'S'", {}, 'main.bicep', 2, '@maxLength'],
  ['code that says otherwise', 'param n string', "param n = 'M'", {}, 'main.bicep', 2, 'another value'],
])('%s gets no patch, and a pointer to its line', async (_, declared, given, options, file, line, why) => {
  const files = { 'main.bicep': `${declared}\n${resource('size: n')}`, 'prod.bicepparam': parameters(given) };
  const made = await draft(files, size('S', 'canary-5150'), options);
  expect(made).toMatchObject({ files: {}, obstacles: [{ file, line, why: expect.stringContaining(why) }] });
  expect(JSON.stringify(made).includes('canary')).toBe(!/secure|secret/.test(why));
});

test("a rule is added to the list that a registry module's call gives, though the module fills in blanks", async () => {
  const rule = "parameters('rules')[copyIndex('rules')]";
  const input = { name: `[${rule}.name]`, note: `[coalesce(tryGet(${rule}, 'note'), '')]`, port: `[${rule}.to]` };
  const copy = [{ name: 'rules', count: "[length(parameters('rules'))]", input }];
  const template = { parameters: { rules: {} }, resources: [{ type: 'A.b/c', name: 'one', properties: { copy } }] };
  const built = JSON.stringify({ resources: [{ properties: { template } }] });
  const binary = write(
    'bicep',
    `#!/bin/sh\n[ "$1" = build ] && cat ${write('built.json', built)} || echo 'Bicep CLI version 0.29.47'\n`,
    0o755,
  );
  const call = (rules) => `module far 'br/public:x:1' = {\n  name: 'far'\n  params: {\n    rules: [${rules}]\n  }\n}\n`;
  const change = drift({ properties: { rules: [] } }, { properties: { rules: [{ name: 'x', port: 22 }] } });
  expect((await draft({ 'main.bicep': call('') }, change, { prod: { binary } })).files).toEqual({
    'main.bicep': call("\n      {\n        name: 'x'\n        to: 22\n      }\n    "),
  });
});

test('nothing is written where an unset secure parameter would take its place', async () => {
  const main = `@secure()\nparam n string\n${resource("size: empty(n) ? 'S' : n")}`;
  const made = await draft(
    { 'main.bicep': main, 'prod.bicepparam': parameters("param n = ''\n") },
    size('S', 'canary'),
  );
  expect(made).toMatchObject({ files: {}, obstacles: [{ why: expect.stringContaining('secure parameter') }] });
  expect(JSON.stringify(made)).not.toContain('canary');
});

test('a resource that two calls of a module declare alike is one resource', async () => {
  const main = "module twice 'data.bicep' = [for turn in ['a', 'b']: {\n  name: turn\n}]\n";
  const { files } = await draft({ 'main.bicep': main, 'data.bicep': resource('size: 1') }, size(1, 2));
  expect(files).toEqual({ 'data.bicep': resource('size: 2') });
});

test('a value from a parameter file that others extend too is set in this one', async () => {
  const extending = parameters("extends 'base.bicepparam'\n");
  const files = {
    'prod.bicepparam': extending,
    'dev.bicepparam': extending,
    'base.bicepparam': 'using none\nparam n = 1\n',
  };
  const made = await draft({ ...files, 'main.bicep': `param n int\n${resource('size: n')}` }, size(1, 2));
  expect(made.files).toEqual({ 'prod.bicepparam': `${extending}\nparam n = 2\n` });
  expect(made.sharing).toMatchObject({ environments: ['dev'] });
});

test('a new parameter does not hide its own decorator', async () => {
  const change = drift({ properties: { description: 'a' } }, { properties: { description: 'b' } });
  const { files } = await draft({ ...PARAMETER_FILES, 'main.bicep': resource("description: 'a'") }, change);
  expect(files['prod.bicepparam']).toContain("param descriptionOverride = 'b'");
});

test("a value is followed through a registry module's compiled template, to the call", () => {
  const call =
    "module far 'br/public:x:1' = {\n  name: 'far'\n  params: {\n    name: 'one'\n    sizes: {\n      large: 2\n    }\n  }\n}\n";
  const template = {
    parameters: { name: {}, sizes: {}, tier: { defaultValue: '[[x]' } },
    variables: { size: "[coalesce(tryGet(parameters('sizes'), 'large'), 1)]" },
    resources: [
      {
        type: 'A.b/c',
        name: "[format('p-{0}', parameters('name'))]",
        properties: { size: "[variables('size')]", tier: "[parameters('tier')]" },
      },
    ],
  };
  const sources = new Map([['main.bicep', parseBicep(call, 'main.bicep')]]);
  const all = withRegistryModules(sources, 'main.bicep', { resources: [{ properties: { template } }] });
  const locator = new Locator(all, { template: 'main.bicep', parameterFile: undefined, parameters: {} });
  expect(['size', 'tier'].map((key) => locator.settingOf(idOf('p-one'), ['properties', key]))).toEqual([
    { place: { file: 'main.bicep', line: 6 }, literal: '2' },
    { place: { file: 'main.bicep', line: 1 }, literal: '[x]' },
  ]);
});
