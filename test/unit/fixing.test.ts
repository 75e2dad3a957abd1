import fc from 'fast-check';
import { applyWithdrawal, dueWithdrawal } from '../../src/domain/cases/cleanup.js';
import { nextWorkAt } from '../../src/domain/cases/deadlines.js';
import { applyFailedCheck } from '../../src/domain/cases/failing.js';
import { applyFix, dueForProof, markOutdated, noticeMoves } from '../../src/domain/cases/fixing.js';
import { applyPublication, dueForPublishing, editionOf } from '../../src/domain/cases/publishing.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const ORPHAN = { kind: 'orphan', cause: 'orphaned', destroys: ['x.a'], destroyCount: 1 };
const FACTS = { 'update-code': {}, noise: {}, adopt: ORPHAN, disown: ORPHAN, import: { kind: 'unmanaged' } };
const PULL = { number: 1, url: 'https://github.invalid/pull/1', state: 'open' } as const;

function proveDue({ state }, rest = {}) {
  const { id, approval } = dueForProof(state, at(1));
  const fix = {
    record: `r${state.journalLength}`,
    key: 'k',
    outcome: 'proven',
    problem: null,
    branch: 'b',
    base: 'c0',
    heads: { main: 'c0', b: null },
    publishes: true,
    destroys: [],
    destroyCount: 0,
    approvedAt: approval.at,
    comparedAt: state.lastComparedAt,
    ...rest,
  };
  applyFix(state, id, fix as never, at(1));
}

function approved(path, fix: object | null = {}, terms = {}) {
  const run = reconcile([seen(FACTS[path])]);
  expect(run.approve({ path, ...terms }).accepted).toBe(true);
  if (fix) proveDue(run, fix);
  return run;
}

function publish({ state }, rest = {}) {
  const finding = dueForPublishing(state, at(1));
  applyPublication(state, finding, { edition: editionOf(finding), pull: PULL, ...rest }, at(1));
}

test.each([
  [null, 'preparing'],
  [{}, 'awaiting-merge'],
  [{ outcome: 'refused' }, 'refused'],
  [{ outcome: 'failed' }, 'refused'],
  [{ outcome: 'unwritten' }, 'awaiting-branch'],
  [{ outcome: 'failed', denied: { principal: 'p', action: 'a', scope: 's' } }, 'awaiting-grant'],
  [{ destroys: ['x.b'], destroyCount: 1 }, 'awaiting-second-approval'],
])('a fix of %j is %s, and only a mergeable one is published', (fix, phase) => {
  const run = approved('update-code', fix);
  expect(run.status().phase).toBe(phase);
  expect(dueForPublishing(run.state, at(1)) !== undefined).toBe(phase === 'awaiting-merge');
});

test.each([
  ['update-code', 'kept', 'verified'],
  ['update-code', 'converged', 'overtaken'],
  ['update-code', 'removed', 'overtaken'],
  ['update-code', 'muted', 'closed'],
  ['noise', 'muted', 'verified'],
  ['noise', 'converged', 'overtaken'],
  ['adopt', 'kept', 'verified'],
  ['adopt', 'deleted', 'overtaken'],
  ['adopt', 'disowned', 'closed'],
  ['disown', 'disowned', 'verified'],
  ['disown', 'released', 'verified'],
  ['disown', 'deleted', 'overtaken'],
  ['disown', 'kept', 'closed'],
  ['import', 'imported', 'verified'],
  ['import', 'gone', 'overtaken'],
])('%s whose finding is then %s ends %s', (path, fate, phase) => {
  expect(approved(path).plan(gone(fate, false, FACTS[path])).phase).toBe(phase);
});

test('a merged forget keeps its approval, and only then may an apply go ahead', () => {
  const code = seen({ id: 'c2', kind: 'code' });
  const run = reconcile([seen(ORPHAN), code]);
  run.approve({ path: 'disown' });
  run.approve({ case: 'c2', path: 'apply-code' });
  proveDue(run);
  const phases = ({ cases }) => cases.map(({ phase }) => phase);
  expect(phases(run.status())).toEqual(['awaiting-merge', 'blocked']);
  const departure = { justDeparted: true, departure: { fates: ['forgetting'], deleted: [], destructions: [] } };
  expect(phases(run.plan(seen({ ...ORPHAN, pendingCount: 1 }, departure), code))).toContain('blocked');
  const merged = seen({ ...ORPHAN, digest: 'd2', destroys: [], destroyCount: 0, pendingCount: 2 }, departure);
  expect(phases(run.plan(merged, code))).toEqual(['awaiting-apply', 'awaiting-apply']);
  expect(dueForProof(run.state, at(9))).toBeUndefined();
});

test('what an adoption leaves to import is approved with it, and nothing else is', () => {
  const heir = (id, heirOf) => seen({ id, kind: 'unmanaged', heirOf });
  const { cases } = approved('adopt').plan(gone('kept', false, ORPHAN), heir('c2', 'c1'), heir('c3', 'c9'));
  expect(cases.map(({ id, path }) => [id, path]).sort()).toEqual([
    ['c1', 'adopt'],
    ['c2', 'import'],
    ['c3', null],
  ]);
});

test('a fix is planned again after each check and when a branch moves, and not in a loop', () => {
  const run = approved('update-code');
  publish(run, { head: 'f1' });
  noticeMoves(run.state, { main: 'c0', b: 'f1' });
  expect([run.state.request, dueForProof(run.state, at(1))]).toEqual([null, undefined]);
  noticeMoves(run.state, { main: 'c0', b: 'f2' });
  expect([run.state.request, run.status().phase]).toEqual([{ manual: false }, 'preparing']);
  run.fail();
  expect(dueForProof(run.state, at(9))).toBeUndefined();
  run.plan(seen());
  expect(dueForProof(run.state, at(9))).toBeDefined();
  markOutdated(run.state);
  expect(dueForProof(run.state, at(9))).toBeUndefined();
});

test('a pull request is withdrawn when its approval goes, also while it is being opened', () => {
  const run = approved('adopt', { bequest: 'left' });
  const sent = structuredClone(dueForPublishing(run.state, at(1)));
  run.plan(seen(ORPHAN, { grew: true }));
  applyPublication(run.state, sent, { edition: '', pull: PULL }, at(2));
  expect(run.state.withdrawals).toMatchObject([{ bequest: 'left' }, { pull: { key: 'k', branch: 'b' } }]);
  expect(run.state.cases[0]).not.toHaveProperty('fix');
});

describe('a pull request that could not be closed', () => {
  function rejected() {
    const run = approved('update-code');
    publish(run);
    run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' });
    applyWithdrawal(run.state, dueWithdrawal(run.state, at(1)), 'GitHub is down', at(1));
    return run;
  }

  test('is tried again for days, with an alert at first and at last', () => {
    const { state } = rejected();
    expect(dueWithdrawal(state, at(1))).toBeUndefined();
    expect(nextWorkAt(state, at(1)) < at(2)).toBe(true);
    let now = at(1);
    while (state.withdrawals.length) {
      now = state.withdrawals[0].retryAt;
      applyWithdrawal(state, dueWithdrawal(state, now), 'GitHub is down', now);
    }
    expect(now > at(3 * 24 * 60)).toBe(true);
    expect(state.unsavedJournal.filter(({ type }) => type === 'unpublished')).toHaveLength(2);
  });

  test('stays open if its fix is offered again', () => {
    const run = rejected();
    run.approve({ path: 'update-code' });
    proveDue(run);
    publish(run);
    expect(dueWithdrawal(run.state, at(5)).pull).toBeUndefined();
  });
});

test('a failure to publish waits its turn, and shows', () => {
  const run = approved('update-code');
  publish(run, { pull: null, problem: 'GitHub is down', retryAt: at(5) });
  expect([dueForPublishing(run.state, at(4)), dueForPublishing(run.state, at(5))?.id]).toEqual([undefined, 'c1']);
  expect(run.status().cases[0]).toMatchObject({ phase: 'awaiting-merge', unpublished: 'GitHub is down' });
});

test('a check that is denied stops for a grant at once', () => {
  const run = reconcile([]);
  const error = { kind: 'plan', message: 'm', denied: { principal: 'role', action: 's3:GetObject', scope: 'b/k' } };
  applyFailedCheck(
    run.state,
    { verdict: 'unknown', number: 2, error } as never,
    { limit: 5, owner: 'o', dueAt: at(9) },
    at(2),
  );
  expect(run.status()).toMatchObject({
    phase: 'awaiting-grant',
    waiting: { for: 'a grant of s3:GetObject on b/k to role' },
  });
});

test('in any order of events, orphans reach an apply stop only under two approvers or a merged forget', () => {
  const named = { allowDestroy: ['x.a'] };
  const events = {
    adopt: (run) => run.approve({ path: 'adopt' }),
    disown: (run) => run.approve({ path: 'disown', ...named }) && run.approve({ path: 'disown' }),
    apply: (run) => run.approve({ path: 'apply-code', ...named }),
    second: (run) => run.second({ path: run.state.cases[0].approval?.path ?? 'apply-code', ...named }),
    reject: (run) => run.send('reject', { case: 'c1', actor: 'a', reason: 'r' }),
    prove: (run) => dueForProof(run.state, at(99)) && proveDue(run),
    same: (run) => run.plan(seen(ORPHAN)),
    grew: (run) => run.plan(seen(ORPHAN, { grew: true })),
  };
  let applies = 0;
  const property = fc.property(fc.array(fc.constantFrom(...Object.keys(events)), { maxLength: 12 }), (sequence) => {
    const run = reconcile([seen(ORPHAN)]);
    for (const event of sequence) {
      events[event](run);
      if (run.status().phase !== 'awaiting-apply') continue;
      const { path, actor, second } = run.state.cases[0].approval;
      expect([path, second.allowDestroy, second.actor === actor]).toEqual(['apply-code', ['x.a'], false]);
      applies++;
    }
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
  expect(applies).toBeGreaterThan(20);
});
