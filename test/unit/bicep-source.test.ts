import fc from 'fast-check';
import { parseConfig } from '../../src/config/load.js';
import { parseAllowlist } from '../../src/modules/engines/bicep/allowlist-file.js';
import { bicepLiteral } from '../../src/modules/engines/bicep/fixes/declaration.js';
import { withRule } from '../../src/modules/engines/bicep/fixes/index.js';
import { readDeclarations, typedOverride, typedValue } from '../../src/modules/engines/bicep/parameter-types.js';
import { findSecureInputs } from '../../src/modules/engines/bicep/run/parameters.js';
import { configFilesOf, parseSource, sourcesFrom } from '../../src/modules/engines/bicep/source/files.js';
import { Locator, stepsOf } from '../../src/modules/engines/bicep/source/locate.js';
import { parseBicep, stringOf } from '../../src/modules/engines/bicep/source/parse.js';
import { exampleConfig, exampleFiles, idOf, lineOf, PLATFORM } from '../support/bicep.js';

const read = (entries, textOf) => sourcesFrom(entries, async (path) => parseSource(textOf(path), path));

async function locator(files, entry) {
  const entries = [entry.template, entry.parameterFile].filter(Boolean);
  return new Locator(await read(entries, (path) => files[path] ?? ''), { parameters: {}, ...entry });
}

describe('the line that sets a value', () => {
  const logs = idOf('gov', 'OperationalInsights/workspaces/log-gov');
  const retention = ['properties', 'retentionInDays'];

  test.each([
    ['infra/government.parameters.json', {}, 'infra/government.parameters.json', 'logRetentionDays', '365'],
    ['infra/commercial.bicepparam', { prefix: 'gov' }, 'infra/commercial.bicepparam', 'logRetentionDays', '30'],
    [undefined, {}, 'infra/main.bicep', 'param logRetentionDays', '30'],
    [undefined, { logRetentionDays: 45 }, 'infra/main.bicep', 'retention: log', '45'],
  ])('is followed through a module, with %s and %j', async (parameterFile, parameters, file, text, literal) => {
    const code = await locator(exampleFiles, { template: 'infra/main.bicep', parameterFile, parameters });
    const inConfiguration = 'logRetentionDays' in parameters || undefined;
    expect(code.settingOf(logs, retention)).toEqual({
      place: { file, line: lineOf(exampleFiles[file], text), parameter: 'logRetentionDays', inConfiguration },
      literal,
    });
  });

  test("is in a list's member of that name, and an absent one is the object that would hold it", async () => {
    const code = await locator(exampleFiles, { template: 'infra/main.bicep' });
    const nsg = idOf('gov', 'Network/networkSecurityGroups/NSG-web');
    const rules = [{ name: 'other' }, { name: 'https', properties: { access: 'Allow' } }];
    const change = { before: null, after: { properties: { securityRules: rules }, tags: { 'a.b': 1 } } } as never;
    const steps = (path, before = null) => stepsOf(change, { path, before, after: null } as never);
    expect(steps('tags.a.b')).toEqual(['tags', 'a.b']);
    const at = (text) => ({ file: PLATFORM, line: lineOf(exampleFiles[PLATFORM], text) });
    expect(code.settingOf(nsg, steps('properties.securityRules.1.properties.access'))).toEqual({
      place: at("access: 'Allow'"),
      literal: 'Allow',
    });
    expect(code.settingOf(nsg, steps('properties.securityRules.1', { name: 'ssh' }))).toEqual({
      place: at('securityRules'),
      literal: null,
    });
  });

  const AWKWARD = `// resource no 'A.b/c@1' = { name: 'one' }
var text = '''
}  '
'''
var common = { size: 'S', 'odd key': loadTextContent('data/x.txt') } /* { */
resource old 'A.b/c@1' existing = { name: 'one' }
@description('it\\'s \${'}'}')
resource one 'A.b/c@1' = if (true) {
  name: 'one'
  sku: common.?size
  tier: true
    ? 'a'
    : 'b'
  kind: 'after'
  resource inner 'd' = { name: 'x' }
}
resource twinA 'A.b/c@1' = { name: 'p-\${uniqueString('a')}' }
resource twinB 'A.b/c@1' = { name: 'p-\${uniqueString('b')}', ...common }
resource outer 'A.b/c/d@1' = {
  parent: twinA
  name: 'x'
}
module far 'br/public:avm/x:1.0' = { name: 'far' }
module self 'main.bicep' = { name: 'loop' }
`;

  test.each(['\n', '\r\n'])(
    'is found past comments, strings and conditions, and is never guessed (%j)',
    async (end) => {
      const code = await locator(
        { 'main.bicep': AWKWARD.replace(/module self.*/, '').replaceAll('\n', end) },
        { template: 'main.bicep' },
      );
      const id = (name) => `/subscriptions/s/resourceGroups/g/providers/A.b/c/${name}`;
      const found = (key) => code.settingOf(id('one'), [key]);
      expect(['sku', 'tier', 'kind'].map((key) => [found(key).place.line, found(key).literal])).toEqual([
        [5, 'S'],
        [12, 'a'],
        [14, 'after'],
      ]);
      const lines = ['one', 'one/d/x', 'p-1/d/x', 'p-1', 'two'].map((name) => code.declarationOf(id(name))?.line);
      expect(lines).toEqual([8, 15, 19, undefined, undefined]);
    },
  );

  test('a check depends on every file that the template reaches, and a cycle ends', async () => {
    const sources = await read(['a/main.bicep'], () => AWKWARD);
    expect([...sources.keys()]).toEqual(['a/main.bicep', 'a/data/x.txt']);
    expect(configFilesOf(['a/main.bicep'])).toEqual(['bicepconfig.json', 'a/bicepconfig.json']);
    expect([...(await read(['m.bicep'], () => 'var a = loadTextContent(b)')).keys()]).toContain('.');
  });

  test('a wanted text stays text', () => {
    const texts = fc.string({ unit: fc.constantFrom("'", '\\', '$', '{', '}', '\n', 'n', '/') });
    fc.assert(
      fc.property(texts, (text) =>
        expect(stringOf(parseBicep(`var a = ${bicepLiteral(text)}`).statements[0].value)).toBe(text),
      ),
      { seed: 1 },
    );
  });
});

describe('a parameter', () => {
  const template = {
    definitions: { sku: { type: 'object', properties: { count: { type: 'int' }, key: { type: 'securestring' } } } },
    parameters: {
      on: { type: 'bool' },
      n: { type: 'int', nullable: true },
      s: { type: 'string' },
      o: { type: 'object' },
      sku: { $ref: '#/definitions/sku' },
      zones: { type: 'array', items: { type: 'int' } },
      tier: { type: 'string', allowedValues: ['Hot'] },
      url: { type: 'securestring', defaultValue: 'default-1' },
    },
  };
  const declarations = readDeclarations(template);

  test.each([
    ['on', 'False', false],
    ['n', '-12', -12],
    ['n', 'null', null],
    ['s', '007', '007'],
    ['s', 'false', 'false'],
    ['tier', 'hot', 'Hot'],
    ['sku', { count: '2' }, { count: 2 }],
    ['zones', ['1', '2'], [1, 2]],
    ['o', '{"a": 1}', { a: 1 }],
    ['o', { team: 'web' }, { team: 'web' }],
  ])('%s, given %j, is %j', (name, given, value) => {
    expect(typedValue(name, given, declarations)).toEqual(value);
  });

  test.each([
    ['on', 'yes', 'must be true or false'],
    ['n', '1.5', 'whole number'],
    ['n', '9007199254740993', 'whole number'],
    ['s', ['a'], 'is declared as string'],
    ['zones', '{}', 'must be an array'],
    ['o', { count: '2' }, 'o.count has no declared type'],
    ['tier', 'Cold', 'must be one of "Hot"'],
    ['nope', '1', 'nope is not a parameter'],
    ['URL', 'x', 'holds a secret'],
    ['sku', '{"key": "x"}', 'holds a secret'],
  ])('%s cannot be overridden with %j', (name, value, cause) => {
    expect(() => typedOverride({ name, value }, declarations)).toThrow(cause);
  });

  test('is a secret if it is secure, here, by default or in a module', () => {
    const inner = { template, parameters: { url: { value: 'literal-1' }, sku: { value: "[parameters('sku')]" } } };
    const parameters = { SKU: { value: { count: 3, key: 'given-1' } }, s: { value: 'plain' } };
    const secrets = findSecureInputs({
      template: { ...template, resources: { m: { properties: inner } } },
      parameters,
    });
    expect([...new Set(secrets)].sort()).toEqual(['default-1', 'given-1', 'literal-1']);
    expect(JSON.stringify(declarations)).not.toContain('default-1');
  });
});

test.each([
  ['', 1],
  ['{"resourceTypes":{}}', 1],
  ['{\n\t"resourceTypes": {\n\t\t"a.B/c": []\n\t}\n}', 1],
  ['{"$comment": ["]}"], "resourceTypes": {"A.b/c": [{"path": "x", "reason": "a\\/b"}], "D.e/f": []}}', 2],
  [exampleFiles['infra/whatif-noise-allowlist.json'], 2],
])('a rule is added to an allowlist, and takes nothing from it (%#)', (text, count) => {
  const rule = { path: 'p', whenBeforeEquals: false, reason: 'it says "]}"\nand $& more' };
  const edited = withRule(text, 'A.b/c', rule);
  expect(parseAllowlist(edited, 'f')).toHaveLength(count);
  expect(parseAllowlist(edited, 'f')).toContainEqual(expect.objectContaining(rule));
  expect(edited.startsWith(text.replace(/[\s\]}]*$/, '').replace(/\], "D.e.*/, ''))).toBe(true);
});

describe('the configuration', () => {
  const parse = (more) =>
    parseConfig(
      `environments:\n  e:\n    repo: .\n    schedule: '@daily'\n    owner: o\n    ${more.join('\n    ')}\n`,
      'c',
    );

  test('of the example has two weekly estates, in two clouds, that need no triage note', () => {
    const usual = {
      requireTriage: false,
      validationLevel: 'ProviderNoRbac',
      schedule: { cron: expect.stringMatching(/mon$/) },
    };
    expect([...parseConfig(exampleConfig, 'c').environments.values()]).toMatchObject([
      { ...usual, azure: { cloud: 'public' } },
      { ...usual, azure: { cloud: 'usgovernment' }, parameters: { deployAppsEnabled: 'false' } },
    ]);
  });

  test('forgives how a level or a region is spelt', () => {
    expect(
      parse(['engine: Bicep', 'location: East US 2', 'validationLevel: template']).environments.get('e'),
    ).toMatchObject({
      location: 'eastus2',
      validationLevel: 'Template',
    });
  });

  test.each([
    [['engine: terraform', 'template: a.bicep'], 'c:7: environments.e.template is for bicep, not terraform'],
    [
      ['engine: bicep', 'location: eastus', 'varFiles: a'],
      'c:8: environments.e.varFiles is for terraform and opentofu',
    ],
    [['engine: bicep'], 'location is missing'],
    [['engine: bicep', 'resourceGroup: a', 'managementGroup: b'], 'c:8: environments.e.managementGroup does not go'],
    [['engine: bicep', 'resourceGroup: /subscriptions/x/resourceGroups/a'], 'and not its id'],
    [['engine: bicep', 'resourceGroup: a', 'parameterFile: a.yaml'], 'must be a .bicepparam or .json file'],
  ])('refuses %j', (lines, message) => {
    expect(() => parse(lines)).toThrow(message);
  });
});
