import { matchesPattern } from '../../src/domain/globs.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { summariseCase } from '../../src/domain/triage/case-facts.js';
import { trackFindings } from '../../src/domain/triage/case-findings.js';
import { groupFindings } from '../../src/domain/triage/grouping.js';
import { withKnownCauses } from '../../src/domain/triage/known-causes.js';
import { dueTime } from '../../src/domain/triage/due-time.js';
import { EVERY_DAY } from '../../src/domain/triage/owners.js';
import { recommend } from '../../src/domain/triage/recommend.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { describeReverts } from '../../src/report/values.js';
import { at } from '../support/events.js';
import { edited, entry, findingOf, keyedHash, opened, planOf, rule } from '../support/plans.js';

describe('grouping', () => {
  const member = (address, cause, rest = {}) => ({
    finding: { address, cause, type: 'x', destructive: false, attributes: [], ...rest },
    marks: [],
  });
  const by = (principal) => ({ attribution: { status: 'named', callers: [{ principal }] } });
  const grouped = (members, open = [], rest = {}) =>
    groupFindings(members, open, {
      owner: 'team',
      ownerRules: [],
      applyGrace: 0,
      now: at(0),
      inGrace: {},
      fixing: [],
      newCaseId: keyedHash,
      ...rest,
    });
  const addresses = ({ cases }) => cases.map(({ members }) => members.map(({ finding }) => finding.address));

  test('the same edit by one caller is one case; edits by nobody known are not merged', () => {
    const members = [
      member('a', 'live-edit', by('pat')),
      member('b', 'live-edit', by('pat')),
      member('c', 'live-edit', by('kim')),
    ];
    expect(addresses(grouped([...members, member('d', 'live-edit'), member('e', 'live-edit')]))).toEqual([
      ['a', 'b'],
      ['c'],
      ['d'],
      ['e'],
    ]);
  });

  test("a knock-on finding is in its source's case, whoever owns its address", () => {
    const members = [
      member('a', 'knock-on', { sources: ['b'] }),
      member('b', 'knock-on', { sources: ['c'] }),
      member('c', 'live-delete'),
    ];
    expect(addresses(grouped(members, [], { ownerRules: [{ address: 'a', owner: 'other' }] }))).toEqual([
      ['a', 'b', 'c'],
    ]);
  });

  test('a finding keeps its case when its caller turns up, and leaves it when its kind changes', () => {
    const { cases } = grouped([member('a', 'mixed')]);
    expect(grouped([member('a', 'mixed', by('pat'))], cases).cases).toMatchObject([{ id: cases[0].id, members: [{}] }]);
    expect(addresses(grouped([member('a', 'unapplied-code')], cases))).toEqual([[], ['a']]);
  });

  test('only code that destroys nothing gets grace, counted from its first sighting', () => {
    const members = [member('a', 'unapplied-code'), member('b', 'unapplied-code', { destructive: true })];
    const first = grouped(members, [], { applyGrace: 600_000 });
    expect([addresses(first), first.inGrace]).toEqual([[['b']], { a: at(0) }]);
    expect(
      addresses(grouped(members, first.cases, { applyGrace: 600_000, inGrace: first.inGrace, now: at(10) })),
    ).toEqual([['a', 'b']]);
  });

  test('thousands of unexplained edits do not become thousands of cases', () => {
    expect(grouped(Array.from({ length: 5000 }, (_, index) => member(`a${index}`, 'live-edit'))).cases).toHaveLength(1);
  });
});

describe('the fate of a difference', () => {
  const ssh = rule(22, '0.0.0.0/0');
  const ftp = rule(21, '0.0.0.0/0');
  const drifted = edited('x.a', { state: { id: '1', rules: [] }, live: { id: '1', rules: [ftp, ssh] } });
  const settled = (values, address = 'x.a') => ({ resource_changes: [entry(address, ['no-op'], values, values)] });
  const output = (action, before, after) => ({ output_changes: { o: { actions: [action], before, after } } });
  const orphaned = { resource_changes: [entry('x.a', ['delete'], { id: '1' }, null)] };
  const deleted = {
    resource_changes: [entry('x.a', ['create'], null, {})],
    resource_drift: [entry('x.a', ['delete'], { id: '1' }, null)],
  };
  const mixed = edited('x.a', { state: { a: 1, b: 1 }, live: { a: 2, b: 1 }, code: { a: 1, b: 2 } });

  test.each([
    ['put back', drifted, settled({ id: '1', rules: [] }), ['converged']],
    ['written into the code', drifted, settled({ id: '1', rules: [ftp, ssh] }), ['kept']],
    ['half put back and half written in', drifted, settled({ id: '1', rules: [ssh] }), ['kept', 'converged']],
    [
      'half written in and half still drifting',
      drifted,
      edited('x.a', { state: { rules: [ssh] }, live: { rules: [ftp, ssh] } }),
      ['kept'],
    ],
    ['half put back', drifted, edited('x.a', { state: { rules: [] }, live: { rules: [ssh] } }), []],
    ['unchanged', drifted, drifted, []],
    ['destroyed', drifted, {}, ['removed']],
    [
      'mixed, with the live part put back',
      mixed,
      edited('x.a', { state: { a: 1, b: 1 }, code: { a: 1, b: 2 } }),
      ['converged'],
    ],
    ['an orphan destroyed', orphaned, {}, ['deleted']],
    [
      'an orphan destroyed, then declared again',
      orphaned,
      { resource_changes: [entry('x.a', ['create'], null, {})] },
      ['deleted'],
    ],
    ['an orphan destroyed, then made again', orphaned, settled({ id: '2' }), ['deleted']],
    [
      'an orphan destroyed beside one with the same id',
      { resource_changes: [...orphaned.resource_changes, ...settled({ id: '1' }, 'x.b').resource_changes] },
      settled({ id: '1' }, 'x.b'),
      ['deleted'],
    ],
    [
      'an orphan under a removed block',
      { resource_changes: [entry('module.old.x.a[0]', ['delete'], { id: '1' }, null)] },
      {},
      ['disowned'],
    ],
    [
      'a forget whose block was dropped',
      { resource_changes: [entry('x.a', ['forget'], { id: '1' }, null)] },
      {},
      ['removed'],
    ],
    [
      'a value that became a third',
      edited('x.a', { state: { v: 1 }, code: { v: 2 } }),
      settled({ v: 3 }),
      ['diverged'],
    ],
    [
      'put back, beside a rule that was merged and applied',
      drifted,
      settled({ id: '1', rules: [rule(443, '10.0.0.0/8')] }),
      ['converged'],
    ],
    ['an output applied', output('create', null, 1), output('no-op', 1, 1), ['converged']],
    ['an output withdrawn', output('create', null, 1), {}, ['kept']],
    ['an orphan adopted at another address', orphaned, settled({ id: '1' }, 'x.b'), ['kept']],
    ['a deleted resource made again', deleted, settled({ id: '2' }), ['converged']],
    [
      'a deleted resource that the state still lists',
      deleted,
      { resource_changes: [entry('x.a', ['no-op'], null, null)] },
      ['kept'],
    ],
    [
      'an orphan whose forget is merged',
      orphaned,
      { resource_changes: [entry('x.a', ['forget'], { id: '1' }, null)] },
      ['forgetting'],
    ],
    ['a deleted resource dropped from the code', deleted, {}, ['kept']],
  ])('%s', (_, before, after, fates) => {
    expect(
      new FindingOutcomes(opened(before).index, { plan: planOf(after), forgotten: ['module.old'], codeMoved: true }).of(
        findingOf(before),
        findingOf(after),
      ),
    ).toEqual(fates);
  });
});

test('a live change stays one when a refresh copies it into the state', () => {
  const causeAfter = (before, after) =>
    withKnownCauses([findingOf(after)], [{ members: [{ finding: findingOf(before) }] }] as never)[0].cause;
  const hotfix = edited('x.a', { state: { v: 1 }, live: { v: 2 } });
  const create = { resource_changes: [entry('x.a', ['create'], null, {})] };
  expect(causeAfter(hotfix, edited('x.a', { state: { v: 2 }, code: { v: 1 } }))).toBe('live-edit');
  expect(causeAfter(hotfix, edited('x.a', { state: { v: 2 }, code: { v: 3 } }))).toBe('mixed');
  expect(causeAfter(hotfix, edited('x.a', { state: { v: 1 }, code: { v: 3 } }))).toBe('unapplied-code');
  expect(causeAfter({ ...create, resource_drift: [entry('x.a', ['delete'], {}, null)] }, create)).toBe('live-delete');
});

describe('due times', () => {
  const berlin = { timeZone: 'Europe/Berlin', days: [1, 2, 3, 4, 5], closesAt: { hour: 17, minute: 0 } };

  test.each([
    ['2030-01-01T09:00:00Z', EVERY_DAY, '2030-01-01T23:59:59.999Z'],
    ['2030-01-02T03:00:00Z', berlin, '2030-01-02T16:00:00.000Z'],
    ['2030-01-02T15:30:00Z', berlin, '2030-01-03T16:00:00.000Z'],
    ['2030-03-29T20:00:00Z', berlin, '2030-04-01T15:00:00.000Z'],
  ])('opened %s', (opened, week, due) => {
    expect(dueTime(opened, week)).toBe(due);
  });
});

test.each([
  ['module.db.*', 'module.db.aws_db_instance.a["x.y"]', true],
  ['module.db.*', 'module.dbs.x', false],
  ['*.a[0]', 'x.a[0]', true],
  ['a*a', 'a', false],
])('the pattern %s against %s is %s', (pattern, address, matches) => {
  expect(matchesPattern(pattern, address)).toBe(matches);
});

test('a rotated secret is not recommended for a revert', () => {
  const rotated = findingOf(edited('x.a', { state: { password: 'old-one' }, live: { password: 'new-one' } }));
  expect(recommend('live', [rotated], CLOUD_RULES).path).toBe('update-code');
});

test('a revert says from what to what, and leaves out what the code changed', () => {
  const finding = findingOf(
    edited('x.a', { state: { a: 1, b: 1, c: 1 }, live: { a: 2, b: 1, c: 2 }, code: { a: 1, b: 2, c: 3 } }),
  );
  expect(describeReverts(finding)).toEqual(['x.a: set a from 2 back to 1', 'x.a: set c from 2 back to 1']);
});

test('a listing that fails keeps the count that the last one found', () => {
  const orphan = findingOf({ resource_changes: [entry('x.a', ['delete'], { id: 'a' }, null)] });
  const sighted = (contents, before) => {
    const plan = { findings: [{ ...orphan, contents }], marks: {}, finishedAt: at(1), newSince: at(0) };
    return { kind: 'orphan', members: trackFindings(plan, before ? [before] : []), departures: [] } as never;
  };
  const failed = { status: 'not-checked', items: [], more: 0 };
  const twice = sighted(failed, sighted(failed, sighted({ status: 'listed', items: [{}, {}], more: 2 }, undefined)));
  expect(summariseCase(twice, '', keyedHash, { name: 'prod', production: false }, CLOUD_RULES).untrackedCount).toBe(4);
});
