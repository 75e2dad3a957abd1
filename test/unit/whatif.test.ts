import fc from 'fast-check';
import { attribute, withAttribution } from '../../src/domain/attribution/attribute.js';
import { withCauseFromLog } from '../../src/domain/triage/stateless-causes.js';
import { parseAllowlist } from '../../src/modules/engines/bicep/allowlist-file.js';
import { whatIfFiles } from '../../src/report/whatif-files.js';
import { activityContext, application, call, GROUP, inGroup } from '../support/activity.js';
import {
  added,
  allowlistOf,
  analysed,
  change,
  deleted,
  modified,
  modify,
  nested,
  storage,
  STORAGE_TYPE,
  whatIf,
} from '../support/whatif.js';

const A = storage();
const SITE = inGroup('Web/sites/shop');
const NSG = inGroup('Network/networkSecurityGroups/web');
const reportOf = (...args: Parameters<typeof analysed>) => analysed(...args).report;
const pathsOf = ({ findings }) => findings.flatMap(({ attributes }) => attributes.map(({ path }) => path));
const SSH = {
  name: 'ssh',
  properties: { access: 'Allow', direction: 'Inbound', sourceAddressPrefix: '*', destinationPortRange: '22' },
};

describe('a rule', () => {
  const logs = (index) => nested('properties.logs', nested(index, deleted('days', 0)));
  test.each([
    ['its whole path', { path: 'properties.a' }, deleted('properties.a', 1), true],
    ['no prefix', { path: 'properties' }, deleted('properties.a', 1), false],
    ['no other case', { path: 'properties.A' }, deleted('properties.a', 1), false],
    ['a dot only as a dot', { path: 'tags.a.b' }, deleted('tags.a-b', 1), false],
    ['a name with dots', { path: 'tags.hidden-link:/a.b(c)' }, deleted('tags.hidden-link:/a.b(c)', 1), true],
    ['any position', { path: 'properties.logs.*.days' }, logs('12'), true],
    ['a position in brackets', { path: 'a[*].b' }, { path: 'a[3].b', propertyChangeType: 'NoEffect' }, true],
    ['no name for a *', { path: 'properties.*' }, deleted('properties.a', 1), false],
    ['no Modify', { path: 'a' }, modified('a', 1, 2), false],
    ['no Create', { path: 'a' }, added('a', 1), false],
    ['listed keys', { path: 'a', whenBeforeKeysSubsetOf: ['x', 'y'] }, deleted('a', { x: 1 }), true],
    ['no other key', { path: 'a', whenBeforeKeysSubsetOf: ['x'] }, deleted('a', { x: 1, z: 1 }), false],
    ['no list as keys', { path: 'a', whenBeforeKeysSubsetOf: ['0'] }, deleted('a', [1]), false],
    ['an equal object', { path: 'a', whenBeforeEquals: { x: 1, y: [2] } }, deleted('a', { y: [2], x: 1 }), true],
    ['0 alone', { path: 'a', whenBeforeEquals: 0 }, deleted('a', '0'), false],
    ['false alone', { path: 'a', whenBeforeEquals: false }, deleted('a', true), false],
    ['null alone', { path: 'a', whenBeforeEquals: null }, deleted('a', 0), false],
    ['null', { path: 'a', whenBeforeEquals: null }, deleted('a', null), true],
    ['one of a list', { path: 'a', whenBeforeIn: [1, [2]] }, deleted('a', [2]), true],
    ['nothing of an empty list', { path: 'a', whenBeforeIn: [] }, deleted('a', 1), false],
    ['only if every guard holds', { path: 'a', whenBeforeIn: [1], whenBeforeEquals: 2 }, deleted('a', 1), false],
    ['on its last day', { path: 'a', expires: '2030-01-31' }, deleted('a', 1), true],
    ['not after it', { path: 'a', expires: '2030-01-30' }, deleted('a', 1), false],
  ])('covers %s', (_, rule, delta, isSuppressed) => {
    const { verdict, suppressed } = reportOf([modify(A, delta)], { rules: [rule] });
    expect([verdict, suppressed.length]).toEqual(isSuppressed ? ['clean', 1] : ['drift', 0]);
  });

  test('is for one type, whatever its case', () => {
    const changes = [A.toUpperCase(), `${A}/blobServices/default`, `${A}/providers/Microsoft.Authorization/locks/l`];
    const { findings } = reportOf(
      changes.map((id) => modify(id, deleted('a', 1))),
      { rules: [{ path: 'a' }] },
    );
    expect(findings.map(({ type }) => type)).toEqual([`${STORAGE_TYPE}/blobServices`, 'Microsoft.Authorization/locks']);
  });

  test('leaves a resource in the verdict for its other leaves, and is still printed', () => {
    const report = reportOf([modify(A, deleted('a', 1), deleted('b', 1))], { rules: [{ path: 'a' }] });
    expect([pathsOf(report), report.suppressed]).toEqual([
      ['b'],
      [{ address: A, type: STORAGE_TYPE, path: 'a', reason: 'a default' }],
    ]);
  });

  test('is reported when it has expired, no longer matches, or is for what the template now sets', () => {
    const rules = [
      { path: 'used' },
      { path: 'old', expires: '2029-12-31' },
      { path: 'moved', whenBeforeEquals: 1 },
      { path: 'properties.list.*.x.y' },
      { path: 'idle' },
    ];
    const after = { properties: { list: [{}, { 'x.y': false }] } };
    const changes = [modify(A, deleted('used', 1), deleted('moved', 2)), change('NoChange', storage('b'), { after })];
    expect(reportOf(changes, { rules }).noiseRules.map((note) => `${note.where} ${note.problem} ${note.note}`)).toEqual(
      [
        expect.stringMatching(/^allowlist.json:8 expired .* old expired on 2029-12-31/),
        expect.stringMatching(/unused .* moved no longer matches/),
        expect.stringMatching(/now-set .* the template now sets/),
        expect.stringMatching(/unused .* idle matched nothing in this what-if/),
      ],
    );
  });
});

test.each([
  [
    allowlistOf([{ path: 'a', whenBeforeEqual: 1 }]),
    /:7: .*whenBeforeEqual is not a known key; did you mean .*rule for a/,
  ],
  [allowlistOf([{ path: 'a', reason: ' ' }]), /storageAccounts.0.reason must not be blank \(the rule for a\)/],
  [allowlistOf([{ path: 'a', reason: undefined }]), /reason is missing/],
  [allowlistOf([{}]), /0.path is missing/],
  [allowlistOf([{ path: 'a', whenBeforeIn: 'x' }]), /whenBeforeIn must be a list/],
  [allowlistOf([{ path: 'a', whenBeforeKeysSubsetOf: null }]), /whenBeforeKeysSubsetOf must be a list/],
  [allowlistOf([{ path: 'a', expires: '2030-02-30' }]), /expires must be a date/],
  [allowlistOf([{ path: 'a.***' }]), /must not repeat \*/],
  [allowlistOf([{ path: 'a ' }]), /end with a space/],
  [allowlistOf([], 'storageAccounts'), /must be an ARM type/],
  ['{"resourceTypes": {"A.B/c": [],\n"A.B/c": []}}', /:2: .*unique/],
  ['{"resourceTypes": {\n"A.B/c": [],}}', /:2: the allowlist is not valid JSON/],
  ['{"resourcetypes": {}}', /did you mean "resourceTypes"/],
  ['rules: []', /not the rules of a Terraform root/],
  ['', /is empty/],
])('a broken allowlist is an error that names the rule (%#)', (text, message) => {
  expect(() => parseAllowlist(text, 'allowlist.json')).toThrow(message);
});

describe('the verdict', () => {
  const failure = { code: 'InvalidTemplate', message: 'no', details: [{ code: 'Inner', message: 'why' }] };
  const fine = [change('NoChange', A)];
  test.each([
    ['a failure inside an HTTP 200', { status: 'Failed', error: failure }, 'unknown'],
    ['an error beside changes', whatIf(fine, { error: failure }), 'unknown'],
    ['one still running', { status: 'Running', properties: { changes: fine } }, 'unknown'],
    ['no list of changes', { status: 'Succeeded', changes: null }, 'unknown'],
    ['an empty list', [], 'unknown'],
    ['nothing evaluated', ['Ignore', 'Deploy', 'Unsupported'].map((kind) => change(kind, A)), 'unknown'],
    ['an error among the diagnostics', whatIf(fine, { diagnostics: [{ level: 'Error', code: 'X' }] }), 'unknown'],
    ['the REST form', { status: 'Succeeded', properties: { changes: fine } }, 'clean'],
    ['gaps beside what was evaluated', [...fine, change('Deploy', storage('b')), change('Ignore', NSG)], 'clean'],
    ['a NoChange with deltas', [change('NoChange', A, { delta: [deleted('a', 1)] })], 'clean'],
    ['a create', [change('Create', A)], 'drift'],
    ['a delete', [change('Delete', A)], 'drift'],
    ['a Modify with no deltas', [modify(A)], 'drift'],
    ['the same, beside one that is all noise', [modify(A.toUpperCase(), added('a', '[f()]')), modify(A)], 'drift'],
    ['a resource with no id', [{ changeType: 'Create', symbolicName: 'app', identifiers: { name: 'a' } }], 'drift'],
  ])('of %s', (_, result, verdict) => {
    expect(reportOf(result).verdict).toBe(verdict);
  });

  test("a failure gives ARM's own reasons", () => {
    const { error } = reportOf({ status: 'Failed', error: failure });
    expect([error.message, error.diagnostics[1]]).toEqual([
      expect.stringContaining('failed with InvalidTemplate'),
      { summary: 'Inner', detail: 'why' },
    ]);
  });

  test('a kind of change that is not known is an error', () => {
    expect(() => reportOf([change('Detach', A)])).toThrow(/changes.0.changeType, is not one of/);
    expect(() => reportOf([modify(A, { path: 'a', propertyChangeType: 'Swap' })])).toThrow(/propertyChangeType/);
  });

  test('what-if skips modules: the coverage says so, and only what was compared counts as evaluated', () => {
    const target = `${GROUP}/providers/Microsoft.Resources/deployments/outer/providers/x/Deployments/inner`;
    const diagnostics = [{ level: 'Warning', code: 'NestedDeploymentShortCircuited', target }];
    const potentialChanges = [change('Create', SITE)];
    const { report, evaluated } = analysed(whatIf([...fine, change('Ignore', NSG)], { diagnostics, potentialChanges }));
    expect(report).toMatchObject({
      verdict: 'clean',
      coverage: { evaluated: 1, ignored: 1, shortCircuited: ['inner'] },
      notCompared: [{ address: SITE, path: '' }],
    });
    expect(evaluated).toEqual([A.toLowerCase()]);
  });

  test.each([
    ["[reference(resourceId('a/b', 'c')).identity.principalId]", true],
    ["[listKeys('a', '1').keys[0].value]", true],
    ["[[reference('a')]", false],
    ['["a", "b"]', false],
    ['[prod] (old)', false],
  ])('%s is an expression: %s', (after, isExpression) => {
    const { verdict, notCompared } = reportOf([modify(A, modified('a', 'x', after))]);
    expect([verdict, notCompared.length]).toEqual(isExpression ? ['clean', 1] : ['drift', 0]);
  });

  test('unchanged app settings show as added: they are not compared, and the rest of the site is', () => {
    const report = reportOf([
      modify(`${SITE}/config/appsettings`, added('properties', { MODE: 'a' })),
      modify(SITE, added('properties.siteConfig.appSettings', []), modified('properties.httpsOnly', false, true)),
      modify(`${SITE}/config/web`, added('properties.alwaysOn', true)),
    ]);
    expect(pathsOf(report)).toEqual(['properties.httpsOnly', 'properties.alwaysOn']);
    expect(report.notCompared.map(({ reason }) => reason)).toEqual(
      Array(2).fill(expect.stringMatching(/cannot compare it \(https:/)),
    );
  });

  test('marks ignore the case of an id, and follow a value that is hidden', () => {
    const marksOf = (id, live) => Object.values(analysed([modify(id, modified('password', live, 'b'))]).marks);
    expect(marksOf(A.toUpperCase(), 'a')).toEqual(marksOf(A, 'a'));
    expect(marksOf(A, 'c')).not.toEqual(marksOf(A, 'a'));
  });
});

describe('what-if prints secure values', () => {
  const SECRET = 'canary-91e7-s3cret';
  const create = (id, properties) => change('Create', id, { after: { properties } });
  const env = [{ name: 'DB_PASSWORD', value: SECRET }];
  test.each([
    ['by name', create(A, { administratorLoginPassword: SECRET })],
    ['a key', create(A, { volumes: [{ azureFile: { storageAccountKey: SECRET } }] })],
    ['a secure variable', create(A, { environmentVariables: [{ name: 'USERS', secureValue: SECRET }] })],
    ["a container app's secret", create(A, { configuration: { secrets: [{ name: 'a', value: SECRET }] } })],
    ["a vault's secret", create(inGroup('KeyVault/vaults/v/secrets/s'), { value: SECRET })],
    ['an app setting', create(`${SITE}/config/appsettings`, { ANYTHING: SECRET })],
    ['protected settings', create(A, { protectedSettings: { script: SECRET } })],
    ['a connection string', create(A, { target: `AccountName=a;AccountKey=${SECRET};Suffix=b` })],
    ['a signed URL', create(A, { url: `https://a.example/b?sv=1&sig=${SECRET}` })],
    ['JSON in a string', create(A, { settings: JSON.stringify({ primaryKey: SECRET }) })],
    ['the live side of a masked value', modify(A, modified('properties.login', SECRET, '*******'))],
    ['a delta with no payload', modify(A, nested('properties.secrets', nested('0', modified('value', SECRET, 'b'))))],
    [
      'a delta whose name is in the payload',
      { ...modify(A, nested('env', nested('0', modified('value', SECRET, '')))), before: { env } },
    ],
  ])('%s is hidden, and so is its copy elsewhere', (_, holder) => {
    const result = whatIf([holder, modify(NSG, modified('tags.note', `was ${SECRET}`, 'b'))], {
      diagnostics: [{ level: 'Warning', code: 'Odd', message: `saw ${SECRET}` }],
    });
    const { report, redactor } = analysed(result);
    const shown = JSON.stringify([report, whatIfFiles(report, JSON.stringify(redactor.result(result)))]);
    expect(shown).not.toContain('canary');
    expect(shown).toContain('was (sensitive)');
  });

  test('a secure parameter is hidden in ids and errors too, and two such ids stay two', () => {
    const secrets = [SECRET, `${SECRET}2`];
    const creates = secrets.map((name) => change('Create', storage(name)));
    const reports = [creates, { error: { code: 'Bad', message: SECRET } }].map((item) => reportOf(item, { secrets }));
    expect(JSON.stringify(reports)).not.toContain('canary');
    expect(new Set(reports[0].findings.map(({ address }) => address)).size).toBe(2);
  });

  test('an ordinary word in an app setting is not hidden elsewhere', () => {
    const settings = create(`${SITE}/config/appsettings`, { STAGE: 'production' });
    const { findings } = reportOf([settings, modify(A, modified('tags.stage', 'production', 'b'))]);
    expect(findings[0].attributes[0].live).toBe('production');
  });
});

describe('the same deleted path on several resources', () => {
  const on = (...deltas) => deltas.map((delta, index) => modify(storage(`s${index}`), delta));
  test.each([
    ['one value', on(deleted('a', 0), deleted('a', 0)), { path: 'a', whenBeforeEquals: 0 }],
    ['a few', on(deleted('a.0.b', 1), deleted('a.1.b', 2)), { path: 'a.*.b', whenBeforeIn: [1, 2] }],
    [
      'many objects',
      on(...[1, 2, 3, 4, 5, 6].map((id) => deleted('a', { id }))),
      { path: 'a', whenBeforeKeysSubsetOf: ['id'] },
    ],
    ['secrets', on(deleted('password', 'first-one'), deleted('password', 'other-one')), { path: 'password' }],
  ])('with %s gets the narrowest rule, which works once it has a reason', (_, changes, rule) => {
    const [draft] = reportOf(changes).likelyNoise;
    expect(draft.rule).toEqual({ ...rule, reason: '' });
    expect(() => reportOf(changes, { rules: [draft.rule] })).toThrow(/must not be blank/);
    expect(reportOf(changes, { rules: [{ ...draft.rule, reason: 'a default' }] }).verdict).toBe('clean');
  });

  test.each([
    ['one resource', [modify(A, deleted('a.0', 1), deleted('a.1', 1))]],
    ['two types', [modify(A, deleted('a', 1)), modify(NSG, deleted('a', 1))]],
    ['a value that differs', on(modified('a', 1, 2), modified('a', 1, 2))],
    ['a hole in a firewall', on(...Array(2).fill(deleted('properties.networkAcls.ipRules.0', { value: '1.2.3.4' })))],
  ])('is not said of %s', (_, changes) => {
    expect(reportOf(changes).likelyNoise).toEqual([]);
  });
});

test('exposure is read from the deltas that are drift', () => {
  const exposureOf = (item, rules?) => reportOf([item], { rules }).findings[0].exposure;
  const sides = (before, after) => ({ before: { properties: before }, after: { properties: after } });
  expect(exposureOf(modify(NSG, nested('properties.securityRules', deleted('0', SSH))))).toEqual({
    side: 'live',
    what: 'port 22 admits any address',
  });
  expect(exposureOf(modify(A, modified('properties.allowBlobPublicAccess', false, true)))).toEqual({
    side: 'code',
    what: 'allowBlobPublicAccess is true',
  });
  const path = 'properties.publicNetworkAccess';
  const open = {
    ...modify(A, deleted(path, 'Enabled'), added('a', 1)),
    ...sides({ publicNetworkAccess: 'Enabled' }, {}),
  };
  expect(exposureOf(open)?.side).toBe('live');
  expect(exposureOf(open, [{ path }])?.side).toBe('live');
});

describe('the Activity Log', () => {
  const tls = modify(A, modified('properties.minimumTlsVersion', 'TLS1_0', 'TLS1_2'));
  const body = (properties) => ({ body: { properties } });
  const weak = body({ minimumTlsVersion: 'TLS1_0' });
  const rule = modify(NSG, nested('properties.securityRules', deleted('0', SSH)));
  const port = {
    ...modify(
      NSG,
      nested('properties.securityRules', nested('0', modified('properties.destinationPortRange', '22', '1'))),
    ),
    before: { properties: { securityRules: [SSH] } },
  };
  const CI = application('ci');
  test.each([
    ['the write that carries the value', tls, [call(1, 'pat', 'PATCH', A, weak)], 'live-edit pat'],
    [
      'not one that sends it again',
      tls,
      [call(1, 'pat', 'PUT', A, weak), call(2, 'kim', 'PUT', A, weak)],
      'live-edit pat',
    ],
    ['not a patch of something else', tls, [call(1, 'pat', 'PATCH', A, body({ other: 1 }))], 'undetermined'],
    ['not a write that failed', tls, [call(1, 'pat', 'PUT', A, { ...weak, then: ['Failed'] })], 'undetermined'],
    ['the only writer, with no body', tls, [call(1, 'pat', 'PUT', A)], 'live-edit pat'],
    [
      'no hand edit in what was deployed',
      tls,
      [call(1, CI, 'PUT', A, weak), call(2, 'kim', 'PUT', A, weak)],
      'undetermined ci',
    ],
    [
      'nobody for what may be a default',
      modify(A, deleted('properties.a', 1)),
      [call(1, 'pat', 'PUT', A)],
      'undetermined',
    ],
    [
      'a tag',
      modify(A, deleted('tags.a.b', 'x')),
      [call(1, 'pat', 'PATCH', A, { body: { tags: { 'a.b': 'x' } } })],
      'live-edit pat',
    ],
    [
      'a property that was taken away',
      modify(A, added('properties.a', 1)),
      [call(1, CI, 'PUT', A, body({ a: 1 })), call(2, 'pat', 'PUT', A, body({}))],
      'live-edit pat',
    ],
    [
      'nobody for a property that was never deployed',
      modify(A, added('properties.a', 1)),
      [call(1, 'pat', 'PUT', A, body({}))],
      'undetermined',
    ],
    [
      'a rule that was added as a child',
      rule,
      [call(1, 'pat', 'PUT', `${NSG}/securityRules/ssh`), call(2, 'kim', 'PUT', `${NSG}/securityRules/web`)],
      'live-edit pat',
    ],
    [
      'a rule that was sent with its parent',
      rule,
      [call(1, 'pat', 'PUT', NSG, body({ securityRules: [SSH] }))],
      'live-edit pat',
    ],
    [
      'a rule that was edited',
      port,
      [call(1, 'pat', 'PUT', `${NSG}/securityRules/ssh`, { body: SSH })],
      'live-edit pat',
    ],
    ['a deletion', change('Create', A), [call(1, 'pat', 'DELETE', GROUP)], 'live-delete pat'],
  ])('names %s', (_, item, calls, expected) => {
    const { report, inClear, redactor } = analysed([item]);
    const [finding] = report.findings;
    const context = { ...activityContext(calls), inClear, redactor };
    const { cause, caller } = withCauseFromLog(withAttribution(finding, attribute(finding, context)));
    expect(`${cause} ${caller?.name.replace(/[@-].*/, '') ?? ''}`.trim()).toBe(expected);
  });
});

test('the kept lists have one line for each resource, whatever its names hold', () => {
  const hostile = 'tags.a\tb\n<b>@everyone```';
  const changes = [modify(A, deleted('a', 1), added(hostile, 1), added('b', '[f()]')), change('Create', SITE)];
  const files = whatIfFiles(reportOf(changes, { rules: [{ path: 'a' }] }), '{}');
  expect(files).toMatchObject({
    'drift-list.txt': `Modify\t${A}\t[Create:tags.a b␊<b>@everyone\`\`\`]\nCreate\t${SITE}\n`,
    'suppressed-list.txt': `${A}\t${STORAGE_TYPE}\ta\ta default\n`,
    'unresolved-list.txt': `${A}\t${STORAGE_TYPE}\tb\n`,
  });
  expect(files['summary.md']).not.toMatch(/<b>|@everyone/);
});

test('for any leaves and rules, each leaf is a finding or a printed suppression, and no Create or Modify is suppressed', () => {
  const path = fc.stringMatching(/^[ab1](?:\.[ab1]){0,2}$/);
  const leaves = fc.uniqueArray(fc.tuple(path, fc.constantFrom(deleted, added, modified)), {
    minLength: 1,
    selector: ([item]) => item,
  });
  const property = fc.property(
    leaves,
    fc.array(
      fc.oneof(
        path,
        path.map((item) => item.replaceAll('1', '*')),
      ),
    ),
    (leaves, paths) => {
      const report = reportOf([modify(A, ...leaves.map(([path, leaf]) => leaf(path, 1, 2)))], {
        rules: paths.map((path) => ({ path })),
      });
      const isMuted = ([path, leaf]) =>
        leaf === deleted && paths.some((otherPath) => otherPath.replaceAll('*', '1') === path);
      const named = (some) => some.map(([path]) => path).sort();
      expect(report.suppressed.map(({ path }) => path).sort()).toEqual(named(leaves.filter(isMuted)));
      expect(pathsOf(report).sort()).toEqual(named(leaves.filter((leave) => !isMuted(leave))));
      expect(report.verdict).toBe(leaves.every(isMuted) ? 'clean' : 'drift');
    },
  );
  fc.assert(property, { seed: 11, numRuns: 300 });
});
