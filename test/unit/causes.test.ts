import fc from 'fast-check';
import { analysisOf, edited, elementsOf, entry, findingOf, policy, reportOf, rule } from '../support/plans.js';

const configured = (...resources) => ({
  configuration: {
    root_module: { resources: resources.map(([address, expressions]) => ({ address, mode: 'managed', expressions })) },
  },
});

describe('the cause of an attribute', () => {
  test.each([
    ['a', 'b', 'a', 'live-edit'],
    ['a', 'a', 'b', 'unapplied-code'],
    ['a', 'b', 'c', 'mixed'],
    [null, '', 'b', 'unapplied-code'],
    [null, false, true, 'unapplied-code'],
    [true, false, true, 'live-edit'],
  ])('state %j, live %j and code %j is %s', (state, live, code, cause) => {
    const finding = findingOf(edited('x.a', { state: { v: state }, live: { v: live }, code: { v: code } }));
    expect(finding).toMatchObject({ cause, attributes: [{ path: 'v', cause, state, live, code }] });
  });

  test('each entry of a map has its own', () => {
    const finding = findingOf(
      edited('x.a', {
        state: { tags: {} },
        live: { tags: { 'cost.centre': '' } },
        code: { tags: { constructor: 'x' } },
      }),
    );
    expect(finding.cause).toBe('mixed');
    expect(elementsOf(finding)).toEqual([
      { path: 'tags.constructor', cause: 'unapplied-code', code: 'x' },
      { path: 'tags["cost.centre"]', cause: 'live-edit', live: '' },
    ]);
  });

  test('a set shows only the rules that differ, wherever they stand', () => {
    const web = rule(443, '10.0.0.0/8');
    const ssh = rule(22, '0.0.0.0/0');
    const dns = rule(53, '10.0.0.0/8');
    const wider = rule(443, '10.0.0.0/8', '1.2.3.4/32');
    const finding = findingOf(
      edited('x.a', { state: { ingress: [web] }, live: { ingress: [ssh, wider] }, code: { ingress: [dns, web] } }),
    );
    expect(elementsOf(finding)).toEqual([
      { path: 'ingress', cause: 'live-edit', live: ssh },
      { path: 'ingress["tcp 443 443"].cidr_blocks', cause: 'live-edit', live: '1.2.3.4/32' },
      { path: 'ingress', cause: 'unapplied-code', code: dns },
    ]);
  });

  test('a list in another order is a difference', () => {
    const finding = findingOf(edited('x.a', { state: { steps: ['a', 'b'] }, live: { steps: ['b', 'a'] } }));
    expect(elementsOf(finding)).toMatchObject([{ cause: 'live-edit', note: 'only the order differs' }]);
  });

  test('a hand reorder shows beside a change in the code', () => {
    const finding = findingOf(
      edited('x.a', { state: { steps: ['a', 'b'] }, live: { steps: ['b', 'a'] }, code: { steps: ['a', 'b', 'c'] } }),
    );
    expect(elementsOf(finding)).toMatchObject([
      { cause: 'unapplied-code', code: 'c' },
      { cause: 'live-edit', live: ['b', 'a'] },
    ]);
  });

  test('a hand edit shows even where the planned value is unknown', () => {
    const sides = {
      state: { ingress: [], size: 1 },
      live: { ingress: [rule(22, '0.0.0.0/0')], size: 1 },
      code: { size: 2 },
    };
    const finding = findingOf(edited('x.a', sides, { change: { after_unknown: { ingress: true } } }));
    expect(finding.cause).toBe('mixed');
    expect(elementsOf(finding)[0]).toMatchObject({ cause: 'live-edit', live: { from_port: 22 } });
  });

  test('a further field that becomes sensitive is state-only, and a destroy plan holds no orphans', () => {
    const change = { before_sensitive: { a: true }, after_sensitive: { a: true, b: true } };
    expect(findingOf(edited('x.a', { state: { a: 1, b: 2 } }, { change })).cause).toBe('state-only');
    expect(
      findingOf({ resource_changes: [entry('x.a', ['delete'], {}, null)], ...configured(['x.a', {}]) }).cause,
    ).toBe('undetermined');
  });

  test('with the code of the last clean check, a difference is never unapplied code', () => {
    const refreshed = edited('x.a', { state: { v: 'hotfix' }, code: { v: 'a' } });
    expect(findingOf(refreshed, { codeUnchanged: true }).cause).toBe('live-edit');
    const readsData = { ...refreshed, ...configured(['x.a', { v: { references: ['data.ami.latest.id'] } }]) };
    expect(findingOf(readsData, { codeUnchanged: true }).cause).toBe('undetermined');
    expect(findingOf({ resource_changes: [entry('x.a', ['create'], null, {})] }, { codeUnchanged: true }).cause).toBe(
      'live-delete',
    );
  });

  test('what a replacement merely blanks does not make a live edit mixed', () => {
    const state = { zone: 'a', optional: false, id: '1' };
    const live = { zone: 'b', optional: false, id: '1' };
    const change = { replace_paths: [['zone']], after_unknown: { id: true } };
    const finding = findingOf({
      resource_changes: [entry('x.a', ['delete', 'create'], live, { zone: 'a', optional: null }, { change })],
      resource_drift: [entry('x.a', ['update'], state, live)],
    });
    expect(finding).toMatchObject({
      action: 'replace',
      cause: 'live-edit',
      destructive: true,
      untracked: null,
      follows: ['id', 'optional'],
    });
    expect(finding.attributes).toMatchObject([{ path: 'zone', forcesReplacement: true }]);
  });
});

describe('knock-on', () => {
  const recreated = {
    resource_drift: [entry('x.group', ['delete'], { id: 'sg-1' }, null)],
    group: entry('x.group', ['create'], null, {}),
  };

  test('is traced by the old id, with no help from the configuration', () => {
    const user = entry(
      'x.user',
      ['update'],
      { groups: ['sg-0', 'sg-1'] },
      { groups: ['sg-0', null] },
      { change: { after_unknown: { groups: [false, true] } } },
    );
    const { findings } = reportOf({
      resource_drift: recreated.resource_drift,
      resource_changes: [recreated.group, user],
    });
    expect(findings).toMatchObject([{ cause: 'live-delete' }, { cause: 'knock-on', sources: ['x.group'] }]);
  });

  test('is traced through module variables', () => {
    const user = entry(
      'module.m["a.b"].x.user',
      ['update'],
      { name: 'n' },
      {},
      { change: { after_unknown: { name: true } } },
    );
    const module = {
      resources: [{ address: 'x.user', mode: 'managed', expressions: { name: { references: ['var.name'] } } }],
    };
    const root_module = {
      module_calls: { m: { expressions: { name: { references: ['x.group.name', 'x.group'] } }, module } },
    };
    const { findings } = reportOf({ resource_changes: [recreated.group, user], configuration: { root_module } });
    expect(findings[0]).toMatchObject({ cause: 'knock-on', sources: ['x.group'] });
  });

  test('names the instance with the same key, or else the block, never every instance', () => {
    const keys = [...Array(50).keys()];
    const reader = (address) =>
      entry(address, ['update'], { v: 'old' }, {}, { change: { after_unknown: { v: true } } });
    const resource_changes = [
      ...keys.map((key) => entry(`x.a[${key}]`, ['create'], null, {})),
      reader('x.b[7]'),
      reader('x.c'),
    ];
    const reads = { v: { references: ['x.a'] } };
    const { findings } = reportOf({ resource_changes, ...configured(['x.b', reads], ['x.c', reads]) });
    expect(findings.slice(-2).map(({ sources }) => sources)).toEqual([['x.a[7]'], ['x.a']]);
  });

  test('without the code, a local gives 20 candidates and a count, and keeps the one that was changed by hand', () => {
    const keys = [...Array(300).keys()];
    const unknown = { change: { after_unknown: { v: true } } };
    const { findings } = reportOf({
      resource_changes: keys.flatMap((key) => [
        entry(`x.a${key}`, ['create'], null, {}),
        entry(`x.b${key}`, ['update'], { v: 'old' }, {}, unknown),
      ]),
      resource_drift: [entry('x.a250', ['delete'], { id: 'gone' }, null)],
      relevant_attributes: keys.map((key) => ({ resource: `x.a${key}` })),
      ...configured(...keys.map((key) => [`x.b${key}`, { v: { references: [`local.l${key}`] } }])),
    });
    const readers = findings.filter(({ cause }) => cause === 'knock-on');
    expect(readers.map(({ sources, otherSources }) => [sources[0], sources.length, otherSources])).toEqual(
      keys.map(() => ['x.a250', 20, 280]),
    );
  });

  test('a value that is new on every plan, with no source, is undetermined', () => {
    const stamped = entry('x.a', ['update'], { at: 'then' }, {}, { change: { after_unknown: { at: true } } });
    expect(findingOf({ resource_changes: [stamped], ...configured(['x.a', { at: {} }]) })).toMatchObject({
      cause: 'undetermined',
      attributes: [{ code: '(known after apply)' }],
    });
  });
});

describe('faults that are reported against other tools', () => {
  test('a plan with no change in its JSON has no finding', () => {
    expect(reportOf({ applyable: true, resource_changes: [entry('x.a', ['no-op'], {}, {})] })).toMatchObject({
      verdict: 'clean',
      findings: [],
    });
  });

  test('a move is state-only, and an import is not clean', () => {
    const moved = entry('x.b', ['no-op'], {}, {}, { previous_address: 'x.a' });
    const imported = entry('x.c', ['no-op'], {}, {}, { change: { importing: { id: 'c' } } });
    expect(reportOf({ resource_changes: [moved, imported] })).toMatchObject({
      verdict: 'drift',
      findings: [
        { action: 'move', cause: 'state-only', movedFrom: 'x.a', caller: null },
        { action: 'import', cause: 'state-only' },
      ],
    });
  });

  test('forgetting one instance destroys nothing, and leaves its siblings alone', () => {
    const forget = entry('x.gone', ['forget'], {}, null, {
      previous_address: 'x.a["b"]',
      action_reason: 'delete_because_no_resource_config',
    });
    const { findings } = reportOf({ resource_changes: [entry('x.a["a"]', ['no-op'], {}, {}), forget] });
    expect(findings).toMatchObject([{ action: 'forget', cause: 'state-only', destructive: false }]);
  });

  const trusting = (...AWS) => ({ policy: policy({ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS } }) });

  test('principals in another order are suppressed, with the reason', () => {
    expect(reportOf(edited('x.a', { state: trusting('a', 'b'), live: trusting('b', 'a') }))).toMatchObject({
      verdict: 'clean',
      suppressed: [{ address: 'x.a', path: 'policy', reason: expect.stringContaining('means the same') }],
      zeroOutOfReach: [expect.stringContaining('x.a')],
    });
  });

  test('an added principal shows as that one line', () => {
    const finding = findingOf(edited('x.a', { state: trusting('a', 'b'), live: trusting('b', 'intruder', 'a') }));
    expect(elementsOf(finding)).toEqual([
      { path: 'policy.Statement[0].Principal.AWS', cause: 'live-edit', live: 'intruder' },
    ]);
  });

  test('tags that flip between null and {} are no live edit; an emptied list is', () => {
    const flipped = edited('x.a', {
      state: { tags: null, size: 1 },
      live: { tags: {}, size: 1 },
      code: { tags: null, size: 2 },
    });
    expect(findingOf(flipped)).toMatchObject({ cause: 'unapplied-code', attributes: [{ path: 'size' }] });
    expect(findingOf(edited('x.a', { state: { rules: ['a'] }, live: { rules: [] } })).cause).toBe('live-edit');
  });

  test('an attribute that churns does not mute the others', () => {
    const report = reportOf(
      edited('x.a', { state: { ...trusting('a', 'b'), size: 1 }, live: { ...trusting('b', 'a'), size: 2 } }),
    );
    expect(report).toMatchObject({ suppressed: [{ path: 'policy' }], findings: [{ attributes: [{ path: 'size' }] }] });
  });
});

describe('a plan that did not compare everything is never clean', () => {
  const prior_state = { values: { root_module: { resources: [{ address: 'x.a', mode: 'managed' }] } } };

  test.each([
    ['targeted', { complete: false }],
    ['deferring', { deferred_changes: [{ resource_change: { address: 'x.a' } }] }],
    ['refresh-only, or targeted with OpenTofu', { prior_state }],
    ['trimmed to its planned values', { planned_values: prior_state.values, configuration: {} }],
    ['trimmed to nothing', {}],
    ['errored', { errored: true, resource_changes: [entry('x.a', ['create'], null, {})] }],
  ])('%s', (_, parts) => {
    expect(reportOf(parts)).toMatchObject({ verdict: 'unknown', findings: [], coverage: { complete: false } });
  });

  test('but it can show findings', () => {
    const report = reportOf({ complete: false, resource_changes: [entry('x.a', ['create'], null, {})] });
    expect(report).toMatchObject({ verdict: 'drift', warnings: [expect.stringContaining('incomplete')] });
  });
});

describe('for any values', () => {
  const word = fc.constantFrom('a', 'b', 'c', 1, 2, true);
  const block = fc.dictionary(fc.constantFrom('name', 'p', 'q'), fc.oneof(word, fc.array(word, { minLength: 1 })), {
    minKeys: 1,
  });
  const value = fc.oneof(word, block, fc.array(fc.oneof(word, block), { minLength: 1, maxLength: 4 }));
  const sorted = (item) =>
    JSON.stringify(item, (_, v) => (v?.constructor === Array || typeof v !== 'object' ? v : Object.entries(v).sort()));
  const differing = fc.tuple(value, value).filter(([a, b]) => sorted(a) !== sorted(b));
  const settings = { seed: 20, numRuns: 400 };

  test('a change on one side alone is found, and is put down to that side', () => {
    const property = fc.property(differing, ([a, b]) => {
      expect(findingOf(edited('x.a', { state: { v: a }, live: { v: b } })).cause).toBe('live-edit');
      expect(findingOf(edited('x.a', { state: { v: a }, code: { v: b } })).cause).toBe('unapplied-code');
    });
    fc.assert(property, settings);
  });

  test('the marks behind a digest change with the live value', () => {
    const marks = (v) => analysisOf(edited('x.a', { state: { v: 'base' }, live: { v } })).marks['x.a'];
    fc.assert(
      fc.property(differing, ([a, b]) => void expect(marks(a)).not.toEqual(marks(b))),
      settings,
    );
  });
});
