import { standingDecisions } from '../../src/domain/cases/managed-elsewhere.js';
import { groupFindings } from '../../src/domain/triage/grouping.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const FACTS = { cause: 'undeclared', undeclared: 'importable' };
const opened = (facts = {}) => reconcile([seen({ ...FACTS, ...facts })]);
const left = (fate, byApply = false) => gone(fate, byApply, FACTS);

test.each([
  ['revert-live', 'gone', 'verified'],
  ['revert-live', 'kept', 'closed'],
  ['revert-live', 'imported', 'closed'],
  ['revert-live', 'elsewhere', 'closed'],
  ['revert-live', 'unseen', 'out-of-sight'],
  ['import', 'imported', 'verified'],
  ['import', 'gone', 'overtaken'],
  ['managed-elsewhere', 'exempted', 'accepted'],
  ['managed-elsewhere', 'gone', 'closed'],
  [undefined, 'gone', 'awaiting-note'],
  [undefined, 'elsewhere', 'closed'],
])('approved as %s, a member that is %s gives %s', (path, fate, phase) => {
  const run = opened();
  if (path) expect(run.approve({ path }).accepted).toBe(true);
  expect(run.plan(left(fate)).phase).toBe(phase);
});

test.each([
  ['importable', ['revert-live', 'import', 'managed-elsewhere']],
  ['all', ['revert-live', 'managed-elsewhere']],
  ['in-part', ['revert-live']],
  [null, ['revert-live', 'apply-code', 'update-code', 'noise']],
])('a case whose members are %s takes %j', (undeclared, paths) => {
  const all = ['revert-live', 'import', 'managed-elsewhere', 'apply-code', 'update-code', 'noise'];
  expect(all.filter((path) => opened({ undeclared }).approve({ path }).accepted)).toEqual(paths);
});

test('it is not approved without a caller', () => {
  expect(opened({ callerMissing: true }).approve().accepted).toBe(false);
});

test('it holds back no apply of another case, since an apply leaves it', () => {
  const run = reconcile([seen(FACTS), seen({ id: 'c2', kind: 'code' })]);
  expect(run.approve({ case: 'c2', path: 'apply-code' }).accepted).toBe(true);
  expect(run.status().cases.find(({ id }) => id === 'c2').phase).toBe('awaiting-apply');
});

describe('managed-elsewhere', () => {
  const day = (days) => at(days * 24 * 60).slice(0, 10);

  test('asks for a check, outlasts its case, and ends after its last day', () => {
    const run = opened();
    run.approve({ path: 'managed-elsewhere', expires: day(3) });
    expect(run.state.request).not.toBeNull();
    run.plan(left('exempted'));
    expect(standingDecisions(run.state, `${day(3)}T23:59:00Z`)).toMatchObject([
      { case: 'c1', actor: 'lee', reason: 'r' },
    ]);
    expect(standingDecisions(run.state, `${day(4)}T00:00:00Z`)).toEqual([]);
  });

  test('is taken back by a reject, even while the check that records it runs', () => {
    const run = opened();
    run.approve({ path: 'managed-elsewhere' });
    run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' });
    expect(run.plan(left('exempted')).phase).toBe('awaiting-note');
    expect(standingDecisions(run.state, at(5))).toEqual([]);
  });

  test('lasts no more than a year', () => {
    expect(opened().approve({ path: 'managed-elsewhere', expires: day(400) })).toMatchObject({
      reason: expect.stringContaining('366 days'),
    });
  });
});

describe('grouping', () => {
  const context = {
    owner: 'team',
    ownerRules: [],
    applyGrace: 3_600_000,
    now: at(0),
    inGrace: {},
    fixing: [],
    newCaseId: String,
  };
  const found = (address, rest) =>
    ({ finding: { address, type: 'x', attributes: [], cause: 'undeclared', ...rest }, marks: [] }) as never;
  const deleted = found('x.rule', { cause: 'live-delete', action: 'create' });
  const wider = found('x.group', { member: { name: 'wider', collection: 'c', replaces: ['x.rule'] } });
  const sizes = ({ cases }) => cases.map(({ members }) => members.length);

  test.each([
    ['the revoke', deleted],
    ['the authorize', found('x.group', { member: { name: 'wider', collection: 'c' } })],
  ])('a widened rule is one case when a check saw %s first', (_, first) => {
    expect(sizes(groupFindings([deleted, wider], groupFindings([first], [], context).cases, context))).toEqual([2]);
  });

  test('what predates the first check is one case, and later members one for each parent', () => {
    const members = (predates) =>
      ['x.a', 'x.b'].flatMap((address) => ['1', '2'].map((name) => found(address, { member: { name, predates } })));
    expect([
      sizes(groupFindings(members(true), [], context)),
      sizes(groupFindings(members(undefined), [], context)),
    ]).toEqual([[4], [2, 2]]);
  });

  test('merged code that would open something has no grace', () => {
    const merged = (exposure) => groupFindings([found('x.a', { cause: 'unapplied-code', exposure })], [], context);
    expect([sizes(merged(undefined)), sizes(merged({ side: 'code', what: 'port 22' }))]).toEqual([[], [1]]);
  });
});
