import fc from 'fast-check';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { analysisOf, edited, entry, findingOf, reportOf } from '../support/plans.js';

const SECRET = 'p@ss "w<o>rd"/9+canary';
const marked = (key) => ({ change: { before_sensitive: { [key]: true }, after_sensitive: { [key]: true } } });
const copying = (copy) => entry('x.copy', ['update'], { text: 'old' }, { text: copy });

test.each([
  ['a change', { resource_changes: [entry('x.a', ['no-op'], { v: SECRET }, { v: SECRET }, marked('v'))] }],
  [
    'resource_drift alone',
    {
      resource_drift: [
        entry('x.a', ['update'], { v: SECRET }, { v: 'new' }, { change: { after_sensitive: { v: true } } }),
      ],
    },
  ],
  [
    'a variable',
    { variables: { v: { value: SECRET } }, configuration: { root_module: { variables: { v: { sensitive: true } } } } },
  ],
  [
    "a module's variable",
    {
      configuration: {
        root_module: {
          module_calls: {
            m: { expressions: { v: { constant_value: SECRET } }, module: { variables: { v: { sensitive: true } } } },
          },
        },
      },
    },
  ],
  [
    'an output',
    { output_changes: { o: { actions: ['no-op'], before: SECRET, after: SECRET, after_sensitive: true } } },
  ],
  [
    'a data source in the state',
    {
      prior_state: {
        values: {
          root_module: {
            child_modules: [
              {
                resources: [
                  { address: 'data.x.a', mode: 'data', values: { v: SECRET }, sensitive_values: { v: true } },
                ],
              },
            ],
          },
        },
      },
    },
  ],
  [
    'a field of a JSON secret',
    { resource_changes: [entry('x.a', ['no-op'], { v: JSON.stringify({ user: 'u', pw: SECRET }) }, {}, marked('v'))] },
  ],
  [
    'a pair inside a JSON document',
    {
      resource_changes: [entry('x.a', ['no-op'], { v: JSON.stringify([{ Name: 'DB_PASSWORD', Value: SECRET }]) }, {})],
    },
  ],
  [
    'the second item of a list',
    {
      resource_changes: [
        entry(
          'x.a',
          ['no-op'],
          { v: [{ w: 'plain' }, { w: SECRET }] },
          {},
          { change: { before_sensitive: { v: [{}, { w: true }] } } },
        ),
      ],
    },
  ],
  [
    'a document that starts with a space',
    { resource_changes: [entry('x.a', ['no-op'], { v: ` ${JSON.stringify({ token: SECRET })}` }, {})] },
  ],
  ['its name alone', { resource_changes: [entry('x.a', ['no-op'], { master_password: SECRET }, {})] }],
])('a secret known from %s is hidden in an unmarked copy', (_, parts) => {
  const resource_changes = [...(parts['resource_changes'] ?? []), copying(`run --with ${SECRET} --now`)];
  expect(findingOf({ ...parts, resource_changes }).attributes[0].code).toBe('run --with (sensitive) --now');
});

test.each([
  ['JSON', JSON.stringify({ note: SECRET })],
  ["Terraform's JSON", JSON.stringify({ note: SECRET }).replace('<', '\\u003c')],
  ['a URL', encodeURIComponent(SECRET)],
  ...['', 'a', 'ab'].map((pad) => [
    `base64 at offset ${pad.length}`,
    Buffer.from(`${pad}${SECRET}!`).toString('base64'),
  ]),
])('a copy encoded as %s is hidden', (_, copy) => {
  const report = reportOf({ resource_changes: [copying(copy)] }, { otherSecrets: [SECRET] });
  expect(report.findings[0].attributes[0].code).toContain('(sensitive)');
  expect(JSON.stringify(report)).not.toContain('canary');
});

test('a secret is hidden in a key, in an address and in the message of a check', () => {
  const checks = [
    { address: { to_display: 'check.c' }, status: 'fail', instances: [{ problems: [{ message: 'got canary-1234' }] }] },
  ];
  const parts = edited('x.a["canary-1234"]', { state: { tags: {} }, live: { tags: { 'canary-1234': 'v' } } });
  const report = reportOf({
    ...parts,
    checks,
    output_changes: { password: { actions: ['no-op'], before: 'canary-1234' } },
  });
  expect(report.findings).toHaveLength(1);
  expect(JSON.stringify(report)).not.toContain('canary');
});

test('the inside of a marked value does not show, not even in a path', () => {
  const parts = edited('x.a', { state: { v: '{"k1":"a"}' }, live: { v: '{"k2":"b"}' } }, marked('v'));
  expect(JSON.stringify(findingOf(parts))).not.toMatch(/k1|k2/);
});

test('a field that is marked in one element of a set is hidden in one that was added live', () => {
  const user = (name, pin) => ({ name, pin });
  const change = { after_sensitive: { users: [{ pin: true }] } };
  const parts = edited(
    'x.a',
    { state: { users: [user('a', 'one')] }, live: { users: [user('a', 'one'), user('b', 'two')] } },
    { change },
  );
  expect(findingOf(parts).attributes[0].elements).toMatchObject([{ live: { name: 'b', pin: '(sensitive)' } }]);
});

test('a pair that is named like a secret is hidden', () => {
  const env = (value) => ({ env: [{ name: 'DB_PASSWORD', value }] });
  expect(JSON.stringify(findingOf(edited('x.a', { state: env('first'), live: env('second') })))).not.toMatch(
    /first|second/,
  );
});

test('a changed secret changes the marks, though both show alike', () => {
  const marks = (v) => analysisOf(edited('x.a', { state: { v: 'base' }, live: { v } }, marked('v'))).marks;
  expect(marks('one')).not.toEqual(marks('two'));
});

test("a URL's password, other spellings of a pair and a short secret as a key are hidden; a request token is not", () => {
  const given = [
    'https://app:pw@db/x',
    { parameterKey: 'DbPassword', parameterValue: 'pw' },
    { hunter2: 1 },
    { creation_token: 'my-app' },
  ];
  expect(new Redactor(['hunter2']).value(given)).toEqual([
    'https://app:(sensitive)@db/x',
    { parameterKey: 'DbPassword', parameterValue: '(sensitive)' },
    { '(sensitive)': 1 },
    { creation_token: 'my-app' },
  ]);
});

test('a very short secret is hidden only as a whole value', () => {
  expect(new Redactor(['1']).value(['1', '10.0.0.1'])).toEqual(['(sensitive)', '10.0.0.1']);
});

test('a secret in another script is hidden, and a text that starts with the same low bits is not', () => {
  expect(new Redactor(['пароль-7']).text('a пароль-7 b ?0@>ль-7')).toBe('a (sensitive) b ?0@>ль-7');
});

test('no secret survives, however secrets overlap', () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom('X', 'Y', 'Z'), minLength, maxLength: 9 });
  const property = fc.property(fc.array(text(4), { minLength: 1 }), text(0), (secrets, filler) => {
    const redacted = new Redactor(secrets).text(filler + secrets.join(filler));
    for (const secret of secrets) expect(redacted).not.toContain(secret);
  });
  fc.assert(property, { seed: 8, numRuns: 500 });
});

test('a key inside a connection string is hidden, and so is its copy under a plain name', () => {
  const key = 'Zm9vYmFyLWNhbmFyeS1rZXk=';
  const live = { link: `AccountName=shop;AccountKey=${key};Suffix=x`, copy: key };
  const shown = JSON.stringify(reportOf(edited('x.a', { state: { link: '', copy: '' }, live })));
  expect(shown).toContain('AccountName=shop;AccountKey=(sensitive);Suffix=x');
  expect(shown).not.toContain(key);
});
