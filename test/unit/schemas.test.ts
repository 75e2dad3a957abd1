import { mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { parseConfig } from '../../src/config/load.js';
import { isComputedOnly } from '../../src/domain/plan/plan.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { pruneCaches } from '../../src/infra/files/caches.js';
import { objectsAt } from '../../src/infra/files/json-members.js';
import { readResourceSchema } from '../../src/modules/engines/terraform/plan/read-schema.js';
import { scratchFolder } from '../support/cli.js';
import { analysisOf, edited, elementsOf, entry, findingOf, opened, planOf, reportOf } from '../support/plans.js';

const scratch = scratchFolder();
const text = { type: 'string', optional: true };
const block = { attributes: { name: text, a: text, b: text, arn: { type: 'string', computed: true } } };
const x = readResourceSchema({
  block: {
    attributes: {
      v: text,
      status: { type: 'string', computed: true },
      either: { ...text, computed: true },
      zones: { type: ['set', 'string'], optional: true },
      steps: { type: ['list', 'string'], optional: true },
      routes: { type: ['set', ['list', 'string']], optional: true },
      tags_all: { type: ['map', 'string'], computed: true },
    },
    block_types: { sku: { nesting_mode: 'list', max_items: 1, block }, stage: { nesting_mode: 'list', block } },
  },
});
const withSchema = (parts) => ({ ...parts, driftwarden_schemas: { x } });
const pathsOf = (parts) => elementsOf(findingOf(parts)).map(({ path }) => path);

test('order counts in a list, even inside a set, and not in a set', () => {
  const verdict = (name, state, live) =>
    reportOf(withSchema(edited('x.a', { state: { [name]: state }, live: { [name]: live } }))).verdict;
  expect(verdict('zones', ['a', 'b'], ['b', 'a'])).toBe('clean');
  expect(verdict('zones', ['a', 'b'], ['b', 'c'])).toBe('drift');
  expect(verdict('steps', ['a', 'b'], ['b', 'a'])).toBe('drift');
  expect(verdict('routes', [['a', 'b']], [['b', 'a']])).toBe('drift');
});

const renamed = edited('x.a', { state: { sku: [{ name: 'S', a: '1' }] }, live: { sku: [{ name: 'P', a: '1' }] } });
const rewritten = edited('x.a', {
  state: { stage: [{ a: '0' }, { a: '1', b: '1' }] },
  live: { stage: [{ a: '0' }, { a: '2', b: '2' }] },
});

test.each([
  ['a single block', renamed, ['sku', 'sku'], ['sku[0].name']],
  ["a list's block", rewritten, ['stage', 'stage'], ['stage[1].a', 'stage[1].b']],
])('%s is compared field by field, and keeps its marks', (_, parts, guessed, known) => {
  expect([pathsOf(parts), pathsOf(withSchema(parts))]).toEqual([guessed, known]);
  const { marks, elementMarks } = analysisOf(withSchema(parts));
  expect(marks).toEqual(analysisOf(parts).marks);
  expect(elementMarks['x.a']).toHaveLength(known.length + 1);
});

test.each([
  ['the earlier', withSchema, (parts) => parts],
  ['the later', (parts) => parts, withSchema],
])('fates are right when only %s plan has a schema', (_, earlier, later) => {
  const outcomesIn = (parts) =>
    new FindingOutcomes(opened(earlier(renamed)).index, {
      plan: planOf(later(parts)),
      forgotten: [],
      codeMoved: true,
    }).of(findingOf(earlier(renamed)), findingOf(later(parts)));
  const settled = (name) => {
    const values = { sku: [{ name, a: '1' }] };
    return { resource_changes: [entry('x.a', ['no-op'], values, values)] };
  };
  expect([renamed, settled('S'), settled('P')].map(outcomesIn)).toEqual([[], ['converged'], ['kept']]);
});

describe('a computed-only value', () => {
  test('is known by the schema alone', () => {
    const plan = planOf(withSchema({}));
    expect(['status', 'either', 'v', 'constructor'].filter((name) => isComputedOnly(plan, 'x', name))).toEqual([
      'status',
    ]);
    expect(isComputedOnly(planOf({}), 'x', 'status')).toBe(false);
  });

  test('follows a live edit, inside a configured block too', () => {
    const sides = {
      state: { status: 'ok', sku: [{ a: '1', arn: 'i' }] },
      live: { status: 'ok', sku: [{ a: '2', arn: 'i' }] },
      code: { status: 'new', sku: [{ a: '1' }] },
    };
    const parts = {
      ...edited('x.a', sides, { change: { after_unknown: { sku: [{ arn: true }] } } }),
      configuration: { root_module: { resources: [{ address: 'x.a', mode: 'managed', expressions: { sku: [] } }] } },
    };
    expect(pathsOf(parts)).toEqual(['sku[0].a', 'sku[0].arn', 'status']);
    expect(findingOf(withSchema(parts))).toMatchObject({ cause: 'live-edit', follows: ['status'] });
    expect(pathsOf(withSchema(parts))).toEqual(['sku[0].a']);
  });

  test('still shows where it is all that differs, was changed live, or holds default tags', () => {
    const paths = (sides) => pathsOf(withSchema(edited('x.a', sides)));
    expect(paths({ state: { status: 'a' }, code: { status: 'b' } })).toEqual(['status']);
    expect(paths({ state: { status: 'a', v: '1' }, live: { status: 'b', v: '2' } })).toEqual(['status', 'v']);
    expect(paths({ state: { tags_all: {}, v: '1' }, code: { tags_all: { a: 'b' }, v: '2' } })).toEqual([
      'tags_all.a',
      'v',
    ]);
  });
});

test('an unknown in a dynamic block is traced, since no provider computes it', () => {
  const change = { after_unknown: { stage: [{ a: true }] } };
  const parts = {
    resource_changes: [
      entry('x.a', ['update'], { stage: [{ a: 'old' }] }, { stage: [{}] }, { change }),
      entry('y.b', ['create'], null, {}),
    ],
    relevant_attributes: [{ resource: 'y.b' }],
  };
  expect(findingOf(parts).cause).toBe('undetermined');
  expect(findingOf(withSchema(parts))).toMatchObject({ cause: 'knock-on', sources: ['y.b'] });
});

describe('reading large JSON a member at a time', () => {
  async function read(json, size, limit = 1e6) {
    const bytes = Buffer.from(json);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const found = [];
    for await (const member of objectsAt(Readable.from(chunks), ['a', 'b'], limit)) found.push(member);
    return found;
  }

  test('gives what JSON.parse would, wherever the chunks end', async () => {
    const awkward = fc.string({ unit: fc.constantFrom('{', '}', '"', '\\', 'é', 'b') });
    const members = fc.dictionary(awkward, fc.dictionary(awkward, fc.oneof(awkward, fc.jsonValue())));
    const property = fc.asyncProperty(members, members, fc.integer({ min: 1, max: 40 }), async (b, other, size) => {
      const json = JSON.stringify({ b: { a: other }, a: { c: other, b, d: [other] } });
      expect(await read(json, size)).toEqual(Object.entries(JSON.parse(json).a.b));
    });
    await fc.assert(property, { seed: 11, numRuns: 40 });
  });

  test('refuses what is cut short or too large', async () => {
    await expect(read('{"a":{"b":{"x":{}', 4)).rejects.toThrow('cut short');
    await expect(read('{"a":{"b":{"x":{"long":"0123456789"}}}}', 4, 8)).rejects.toThrow('larger');
  });
});

test('a cached schema goes once nothing has read it for the period of caches', async () => {
  const yaml = 'environments:\n  prod: { engine: terraform, repo: /infra, schedule: "@daily", owner: me }';
  const config = parseConfig(yaml, join(scratch.folder, 'driftwarden.yaml'));
  const [idle, used] = ['idle', 'used'].map((name) => join(config.dataFolder, 'work/.schemas', name));
  for (const folder of [idle, used]) mkdirSync(folder, { recursive: true });
  utimesSync(idle, new Date(0), new Date(0));
  expect(await pruneCaches(config)).toEqual([{ kind: 'schema', path: idle }]);
});
