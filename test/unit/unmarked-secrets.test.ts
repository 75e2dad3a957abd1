import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { secretsMarkedInCode } from '../../src/modules/engines/terraform/code/marked-in-code.js';
import { scratchFolder } from '../support/cli.js';
import { entry, reportOf } from '../support/plans.js';

const S = 'Canary5f0e77';
const unaware = new Redactor([]);
const shown = (...resource_changes) => JSON.stringify(reportOf({ resource_changes }));
const setting = (value) => entry('x.a', ['update'], { v: 'old' }, { v: value });

test.each([
  [`git::https://${S}@example.com/m.git?ref=v1`, 'git::https://(sensitive)@example.com/m.git?ref=v1'],
  [`https://${S}${S}:x-oauth-basic@example.com`, 'https://(sensitive):(sensitive)@example.com'],
  [`https://example.com/m.zip?access_token=${S}&a=b`, 'https://example.com/m.zip?access_token=(sensitive)&a=b'],
  [`git::ssh://git@example.com/m?sshkey=${S}`, 'git::ssh://git@example.com/m?sshkey=(sensitive)'],
  [`Server=db;Password=${S} two;Encrypt=true`, 'Server=db;Password=(sensitive);Encrypt=true'],
  [`Uid=app;Pwd=${S}`, 'Uid=app;Pwd=(sensitive)'],
  [`#!/bin/sh\r\nexport API_TOKEN=${S}\r\nrun`, '#!/bin/sh\r\nexport API_TOKEN=(sensitive)\r\nrun'],
  [`PGPASSWORD='${S} two' psql`, "PGPASSWORD='(sensitive)' psql"],
  [`app --db-password=${S} -v`, 'app --db-password=(sensitive) -v'],
  [`secret_key_base = "${S}"`, 'secret_key_base = "(sensitive)"'],
  [`#cloud-config\nusers:\n  - passwd: ${S}\n`, '#cloud-config\nusers:\n  - passwd: (sensitive)\n'],
  [`use ghp_${'a1B2'.repeat(9)} here`, 'use (sensitive) here'],
  [`use npm_${'a1B2'.repeat(9)} here`, 'use (sensitive) here'],
])('a secret is hidden in %j', (text, hidden) => {
  expect(unaware.text(text)).toBe(hidden);
});

test.each([
  'git::ssh://git@example.com/m.git',
  'abfss://data@lake.dfs.core.windows.net',
  'export API_TOKEN=$(vault read -field=token app)',
  'PGPASSWORD="${DB_PASSWORD}" psql',
  'Error: invalid token: expired',
  'rotate_password=false',
  'proxy_pass = upstream',
  'bypass=AzureServices',
  'arn:aws:secretsmanager:eu-west-1:111111111111:secret:app-Ab12Cd',
  'AKIAIOSFODNN7ABCDEFG in account 111111111111',
])('%j is no secret', (text) => {
  expect(unaware.text(text)).toBe(text);
});

test.each(['PGPASSWORD', 'DB_PASS', 'MYSQL_PWD', 'SECRET_KEY_BASE', 'InstrumentationKey'])(
  'the value of %s is hidden, and so are its copies',
  (name) => {
    for (const value of [{ [name]: S }, [{ name, value: S }], `export ${name}=${S}`])
      expect(shown(setting(value), entry('x.b', ['update'], { v: '' }, { v: `is ${S}` }))).not.toContain(S);
  },
);

test('user data in base64 is hidden if it holds a secret, and only then', () => {
  const [secret, plain] = [`API_TOKEN=${S}`, 'REGION=eu-west-1'].map((line) => btoa(`#!/bin/sh\nexport ${line}\n`));
  expect([unaware.value(secret), unaware.value(plain)]).toEqual(['(sensitive)', plain]);
});

test.each([
  ['flow style', `db: { user: app, key: ${S} }`],
  ['an escape', `db:\n  key: "\\x43${S.slice(1)}"`],
  ['an anchor', `key: &shared ${S}\nother: *shared`],
  ['a second document', `a: 1\n---\nkeys: [${S}]`],
])('a leaf of sensitive YAML is hidden in a copy that is encoded again: %s', (_, values) => {
  const change = { after_sensitive: { values: true } };
  const release = entry('helm_release.a', ['no-op'], { values: [values] }, { values: [values] }, { change });
  expect(shown(release, setting(JSON.stringify({ key: S })))).not.toContain(S);
});

test('the earlier value of a secret that is a for_each key is hidden, and the keys of other blocks are not', () => {
  const change = { after_sensitive: { v: true } };
  const report = shown(
    entry('x.source', ['no-op'], { v: 'rotated-in-1' }, { v: 'rotated-in-1' }, { change }),
    entry('x.keyed["rotated-in-1"]', ['create'], null, {}),
    entry(`x.keyed["${S}"]`, ['delete'], { input: S }, null),
    entry('x.other["staging-blue"]', ['delete'], {}, null),
  );
  expect([S, 'rotated-in-1', 'staging-blue'].map((text) => report.includes(text))).toEqual([false, false, true]);
});

describe('what the code marks, where a failed plan gives no masks', () => {
  const { folder } = scratchFolder();
  const MARKED = 'variable "v" {\n sensitive = true\n}\n';
  const call = (value) => `module "m" {\n source = "./m"\n v = ${value}\n name = "harmless"\n}\n`;

  test.each([
    ["a child module's variable", call(`"${S}"`), MARKED],
    ['its default', call('null'), `variable "v" {\n sensitive = true\n default = "${S}"\n}\n`],
    ['through a local and a given variable', `locals {\n a = var.given\n}\n${call('local.a')}`, MARKED],
    ['through for_each', call('each.value').replace('source', `for_each = { a = "${S}" }\n source`), MARKED],
    ['sensitive()', `locals {\n a = [sensitive(lower("${S}")), "harmless"]\n}\n`, ''],
    ['sensitive() in a child', call('var.given'), 'resource "x" "a" {\n b {\n c = sensitive(var.v)\n }\n}\n'],
    ["a child's output", call('null'), `output "o" {\n sensitive = true\n value = "${S}"\n}\n`],
    ['locals in a cycle', `locals {\n a = local.b\n b = [local.a, "${S}"]\n}\n${call('local.a')}`, MARKED],
  ])('%s', async (name, root, child) => {
    const modules = Object.entries({ '': root, 'module.m.': child }).map(([prefix, code]) => {
      const own = join(folder, name, prefix);
      mkdirSync(own, { recursive: true });
      writeFileSync(join(own, 'main.tf'), code);
      return { prefix, folder: own };
    });
    const secrets = await secretsMarkedInCode(modules, (variable) => [variable === 'given' ? S : 'harmless']);
    expect(new Redactor(secrets).text(`${S} is not harmless`)).toBe('(sensitive) is not harmless');
  });
});
