import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parseDocuments, syntaxErrorIn } from '../../src/infra/files/json-syntax.js';
import { readLogEntries } from '../../src/infra/files/saved-log.js';
import { readInventoryFile } from '../../src/modules/clouds/azure/inventory/inventory-file.js';
import { parseAllowlist } from '../../src/modules/engines/bicep/allowlist-file.js';
import { readParameterFile } from '../../src/modules/engines/bicep/run/parameters.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';
import { scratchFolder } from '../support/cli.js';
import { planOf, reportOf } from '../support/plans.js';

const scratch = scratchFolder();
const EVENTS = [{ eventName: 'a', note: '}{ "] \\' }, { eventName: 'b' }, { eventName: 'c' }];
const file = (...Records) => JSON.stringify({ Records });
const [FIRST, SECOND] = [file(EVENTS[0]), file(EVENTS[1], EVENTS[2])];
const pretty = EVENTS.map((event) => JSON.stringify(event, null, 2)).join('\n');
const readLog = (content, name = 'log.json') => readLogEntries(scratch.write(name, content), []);

describe('documents one after another', () => {
  test.each([
    ["zcat of a trail's files", FIRST + SECOND],
    ["jq '.Records[]'", pretty],
    ['the same with CRLF, as UTF-16', Buffer.from(`\uFEFF${pretty.replaceAll('\n', '\r\n')}\r\n`, 'utf16le')],
    ['files that each had a byte order mark', `\uFEFF${FIRST}\n\uFEFF${SECOND}`],
    ["pages of Azure's list", `{"value":[${JSON.stringify(EVENTS[0])}]}\n\n${JSON.stringify(EVENTS.slice(1))}`],
    ['gzip files that were joined', Buffer.concat([gzipSync(FIRST), gzipSync(SECOND)]), 'log.json.gz'],
  ])('%s', async (...[, content, name]) => {
    expect(await readLog(content, name)).toEqual(EVENTS);
  });

  test('any documents come back as they were', () => {
    const documents = fc.array(fc.array(fc.jsonValue()), { minLength: 1 });
    fc.assert(
      fc.property(documents, fc.constantFrom('', ' ', '\r\n'), fc.nat(2), (all, gap, indent) => {
        const text = all.map((document) => JSON.stringify(document, null, indent)).join(gap);
        expect(JSON.stringify(parseDocuments(text))).toBe(JSON.stringify(all));
      }),
      { seed: 1 },
    );
  });

  test('a document that is cut anywhere is refused, first or last', () => {
    for (let length = 1; length < FIRST.length; length++) {
      const cut = FIRST.slice(0, length);
      expect(() => parseDocuments(SECOND + cut)).toThrow(/at line 1, column \d+/);
      expect(() => parseDocuments(cut + SECOND)).toThrow(/at line 1, column \d+/);
    }
  });

  test.each([
    [`${FIRST}\n${SECOND.slice(0, 20)}`, 'at line 2, column 21, the text ends before the document does'],
    [`${FIRST}\n,${SECOND}`, 'at line 2, column 1, a value is expected'],
    [`${FIRST}\ngzip: b.json.gz: unexpected end of file`, 'at line 2, column 1, this is not JSON'],
    [`${FIRST}\n}`, 'at line 2, column 1, a value is expected'],
  ])('damage is placed in the whole file: %#', async (content, message) => {
    await expect(readLog(content)).rejects.toThrow(`is truncated, or is not JSON: ${message}.`);
  });
});

describe('a syntax error', () => {
  test.each([
    ['{\r\n "a": 1\r\n "b": 2}', 'at line 3, column 2, a comma is expected'],
    ['{"a": 1,\n}', 'at line 2, column 1, a key in double quotes is expected'],
    ['{\n  // why\n}', 'at line 2, column 3, JSON has no comments'],
    ['{"a": "b\n"}', 'at line 1, column 7, a string is not closed'],
    ['{"a": [1,\n\n', 'at line 1, column 10, the text ends before the document does'],
    ['{}\n{}', 'at line 2, column 1, more follows the end of the document'],
    ['['.repeat(100_000), /^at line 1, column \d+, it is nested deeper than the limit/],
  ])('is placed and named: %#', (text, message) => {
    expect(syntaxErrorIn(text).message).toMatch(message);
  });

  const BROKEN = '{"resourceTypes": {},\n "password": canary}';
  test.each([
    ['a plan', async () => readPlan(Buffer.from(BROKEN), 'plan')],
    ['a log', () => readLog(BROKEN)],
    ['an inventory', () => readInventoryFile(scratch.write('inventory.json', BROKEN))],
    ['an allowlist', async () => parseAllowlist(BROKEN, 'allowlist')],
    ['a parameter file', () => readParameterFile('/', scratch.write('parameters.json', `/* a */${BROKEN}`))],
  ])('in %s gives its line and column, and none of the text', async (_, read) => {
    const error = await read().catch((thrown) => thrown);
    expect(error.message).toMatch(/(?:line |:)2\b.*column 14/);
    expect(`${error.stack} ${error.cause?.stack}`).not.toContain('canary');
  });
});

describe("Terraform 1.0.0's drift, which has no address", () => {
  const block = { mode: 'managed', type: 'aws_cloudwatch_log_group', name: 'app' };
  const BLOCK = 'aws_cloudwatch_log_group.app';
  const group = (name, days) => ({ id: name, name, retention_in_days: days });
  const change = (action, before, after) => ({ change: { actions: [action], before, after } });
  const edit = (name, more = {}) => ({ ...block, ...more, ...change('update', group(name, 30), group(name, 1)) });
  const revert = (address, name, more = {}) => ({
    address,
    ...block,
    ...more,
    ...change('update', group(name, 1), group(name, 30)),
  });
  const gone = (name) => ({ ...block, ...change('delete', group(name, 30), null) });
  const create = (key, after) => ({ address: `${BLOCK}${key}`, ...block, ...change('create', null, after) });
  const old = (resource_drift, resource_changes) => ({ format_version: '0.1', resource_drift, resource_changes });
  const causes = (...parts) =>
    Object.fromEntries(reportOf(old(...parts)).findings.map(({ address, cause }) => [address, cause]));

  test('a single resource', () => {
    expect(reportOf(old([edit('a')], [revert(BLOCK, 'a')])).findings).toMatchObject([
      { address: BLOCK, cause: 'live-edit', attributes: [{ path: 'retention_in_days' }] },
    ]);
  });

  test('in one instance of a module', () => {
    const inModule = (key) => ({ module_address: `module.m["${key}"].module.n` });
    const addressIn = (key) => `${inModule(key).module_address}.${BLOCK}`;
    const changes = ['x', 'y'].map((key) => revert(addressIn(key), key, inModule(key)));
    expect(causes([edit('y', inModule('y'))], changes)).toEqual({
      [addressIn('x')]: 'unapplied-code',
      [addressIn('y')]: 'live-edit',
    });
  });

  test.each([
    ['[0]', '[1]', {}],
    ['[0]', '[1]', { index: 1 }],
    ['["a"]', '["b.\\"c"]', {}],
    ['["a"]', '["b.\\"c"]', { index: 'b."c' }],
  ])('of %s and %s, the second, given %j', (first, second, key) => {
    expect(causes([edit('b', key)], [revert(BLOCK + first, 'a'), revert(BLOCK + second, 'b')])).toEqual({
      [BLOCK + first]: 'unapplied-code',
      [BLOCK + second]: 'live-edit',
    });
  });

  test('a deleted instance is told from a new one by its settings', () => {
    expect(causes([gone('b')], [create('[0]', { name: 'a' }), create('[1]', { name: 'b' })])).toEqual({
      [`${BLOCK}[0]`]: 'unapplied-code',
      [`${BLOCK}[1]`]: 'live-delete',
    });
  });

  test.each([
    ['two instances fit', [gone('b')], [create('[0]', {}), create('[1]', {})]],
    ['none fits', [gone('b')], [create('[0]', { name: 'a' })]],
    ['the plan names no instances', [edit('a'), edit('b')], []],
  ])('no instance is guessed when %s', (_, drift, changes) => {
    expect(() => planOf(old(drift, changes))).toThrow(`does not say which instance of ${BLOCK} drifted`);
  });

  test('an entry with no name either is refused', () => {
    expect(() => planOf(old([edit('a', { name: undefined })], []))).toThrow('neither an address nor a name');
  });
});
