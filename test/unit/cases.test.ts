import fc from 'fast-check';
import { flagOverdue, nextCheckAt } from '../../src/domain/cases/deadlines.js';
import { receive } from '../../src/domain/cases/decisions.js';
import { statusOf } from '../../src/domain/cases/status.js';
import { later, MINUTE } from '../../src/domain/time.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

test.each([
  [{ actor: undefined }, '"actor" is missing'],
  [{ reason: '  ' }, '"reason" must not be blank'],
  [{ actor: '<your name>' }, 'placeholder'],
  [{ actor: 'a\nb' }, 'one line'],
  [{ reason: 'x'.repeat(2001) }, 'at most 2000'],
  [{ digest: undefined }, '"digest" is missing'],
  [{ digest: 'd0' }, 'changed after you looked'],
  [{ force: true }, 'unknown field "force"'],
  [{ case: 'c9' }, 'its open cases are c1'],
  [{ path: 'yolo' }, 'is not a path'],
  [{ path: 'adopt' }, 'adopt is for orphans; this case takes update-code, revert-live, apply-code, noise'],
  [{ ref: 'mine' }, 'revert-live changes no code'],
  [{ path: 'update-code', into: 'other' }, '"into" goes with adopt'],
  [{ forAll: true }, '"forAll" goes with update-code'],
  [{ path: 'noise', expires: '2030-02-30' }, 'must be a date'],
  [{ path: 'noise', expires: '2001-01-01' }, 'in the past'],
  [{ acceptCost: 'yes' }, 'must be true or false'],
  [{ allowDestroy: ['x.a'] }, 'does not destroy x.a'],
])('an approval with %j is refused, visibly', (payload, reason) => {
  const run = reconcile();
  expect(run.approve(payload)).toEqual({ accepted: false, reason: expect.stringContaining(reason) });
  expect(run.status()).toMatchObject({ phase: 'awaiting-approval', refused: [{ message: 'approve' }] });
});

test('a live change needs a caller, from the log or from the approver', () => {
  const run = reconcile([seen({ callers: [], callerMissing: true })]);
  expect(run.approve().accepted).toBe(false);
  expect(run.approve({ caller: 'pat' }).accepted).toBe(true);
});

test('a name that the log takes back is recorded once, and no longer allows an approval', () => {
  const run = reconcile();
  const unnamed = { callers: [], callerMissing: true };
  const newsOf = ({ state }) => state.unsavedJournal.filter(({ type }) => type === 'caller').map(({ text }) => text);
  run.look(seen(unnamed));
  run.look(seen(unnamed));
  expect(newsOf(run)).toEqual(['the log does not confirm pat as the caller']);
  expect(run.approve().accepted).toBe(false);
  const editedAgain = reconcile();
  editedAgain.plan(seen({ ...unnamed, digest: 'd2' }, { grew: true }));
  expect(newsOf(editedAgain)).toEqual([]);
});

test('an approval that is sent twice is recorded once', () => {
  const run = reconcile();
  expect([run.approve().accepted, run.approve().accepted]).toEqual([true, true]);
  expect(run.state.unsavedJournal.filter(({ type }) => type === 'approved')).toHaveLength(1);
});

test('an approval that corrects the caller replaces the first', () => {
  const run = reconcile();
  for (const caller of ['bob', 'alice']) run.approve({ caller });
  expect(run.state.cases[0].approval.caller).toBe('alice');
});

test('a late copy of a signal does not undo the rejection that followed it, but a person may decide again', () => {
  const run = reconcile();
  const approval = { case: 'c1', path: 'revert-live', digest: 'd1', actor: 'lee', reason: 'r' };
  run.signal('approve', approval);
  run.signal('reject', { case: 'c1', actor: 'kim', reason: 'no' });
  expect(run.signal('approve', approval)).toMatchObject({ reason: expect.stringContaining('already carried out') });
  expect(run.state.cases[0].approval).toBeNull();
  expect(run.send('approve', approval).accepted).toBe(true);
});

describe('copies of a message with a request id', () => {
  const note = { case: 'c1', actor: 'lee', text: 'n', requestId: 'r1' };
  const notesIn = ({ state }) => state.unsavedJournal.filter(({ type }) => type === 'note').length;

  test('are carried out once within an hour', () => {
    const run = reconcile();
    const sendAfter = (minutes, message = note) => receive(run.state, 'note', message, later(at(1), minutes * MINUTE));
    expect([sendAfter(0).isRepeat, sendAfter(59), notesIn(run)]).toMatchObject([
      undefined,
      { accepted: true, isRepeat: true },
      1,
    ]);
    sendAfter(59, { ...note, requestId: 'r2' });
    sendAfter(60);
    expect(notesIn(run)).toBe(3);
  });

  test('are tried again after a refusal, and an id that is no id is refused', () => {
    const run = reconcile([]);
    expect(run.send('note', note).accepted).toBe(false);
    run.plan(seen());
    expect([run.send('note', note).accepted, notesIn(run)]).toEqual([true, 1]);
    expect(run.send('note', { ...note, requestId: 'x'.repeat(65) }).accepted).toBe(false);
  });
});

test('a signal that came too early is carried out when it is sent again', () => {
  const run = reconcile([]);
  const note = { case: 'c1', actor: 'lee', text: 'n' };
  expect(run.signal('note', note).accepted).toBe(false);
  run.plan(seen());
  expect(run.signal('note', note).accepted).toBe(true);
});

test('a rejection withdraws the approval, and keeps the case and its owner', () => {
  const run = reconcile();
  run.approve();
  run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' });
  expect(run.status().cases).toMatchObject([{ phase: 'awaiting-approval', owner: 'team', path: null }]);
});

test('an approval stands while its path makes progress, and falls when anything is added', () => {
  const run = reconcile();
  run.approve();
  expect(run.plan({ ...gone('converged', false, { digest: 'd2' }), present: true }).phase).toBe('awaiting-revert');
  expect(run.plan(seen({ digest: 'd3' }, { grew: true })).phase).toBe('awaiting-approval');
});

test('a new live change takes the apply stop away again', () => {
  const code = seen({ kind: 'code' });
  const run = reconcile([code]);
  run.approve({ path: 'apply-code' });
  expect(run.status().phase).toBe('awaiting-apply');
  expect(run.plan(code, seen({ id: 'c2' })).cases.map(({ phase }) => phase)).toEqual(['awaiting-approval', 'blocked']);
});

test.each([[{ destroys: ['x.db'], destroyCount: 1 }], [{ cause: 'mixed' }]])(
  'revert-live on %j does not clear the way for an apply',
  (facts) => {
    const run = reconcile([seen(facts), seen({ id: 'c2', kind: 'code' })]);
    run.approve();
    run.approve({ case: 'c2', path: 'apply-code' });
    expect(run.status().cases.map(({ phase }) => phase)).toEqual(['awaiting-revert', 'blocked']);
  },
);

test('a case that is done is resolved, and is verified only when the whole plan exits 0', () => {
  const run = reconcile([seen(), seen({ id: 'c2', kind: 'code' })]);
  run.approve();
  expect(run.plan(gone('converged'), seen({ id: 'c2', kind: 'code' })).cases[1]).toMatchObject({
    id: 'c1',
    phase: 'resolved',
    waiting: null,
  });
  expect(run.plan(gone('converged', true, { id: 'c2', kind: 'code' })).phase).toBe('verified');
});

describe('what leaves the plan', () => {
  const orphan = { kind: 'orphan', destroys: ['x.a'], destroyCount: 1 };
  const destroy = { path: 'apply-code', allowDestroy: ['x.a'] };

  test.each([
    ['a reverted change', {}, {}, gone('converged'), 'verified'],
    ['an approved revert that the pipeline carried out', {}, {}, gone('converged', true), 'verified'],
    ['an approved revert that the code swallowed', {}, {}, gone('kept'), 'overtaken'],
    ['an approved revert whose resource was destroyed', {}, {}, gone('removed'), 'overtaken'],
    ['an undecided change', {}, null, gone('converged'), 'awaiting-note'],
    ['an undecided change that an apply overwrote', {}, null, gone('converged', true), 'overtaken'],
    ['undecided orphans that were destroyed', orphan, null, gone('deleted', false, orphan), 'overtaken'],
    ['orphans whose destroy was approved', orphan, destroy, gone('deleted', true, orphan), 'verified'],
    ['orphans that were destroyed on one approval', orphan, { ...destroy }, gone('deleted', true, orphan), 'overtaken'],
    ['orphans that a removed block let go', orphan, null, gone('disowned', false, orphan), 'verified'],
    ['an approved revert to some third value', {}, {}, gone('diverged'), 'overtaken'],
    [
      'approved code that was applied with another value',
      { kind: 'code' },
      { path: 'apply-code' },
      gone('diverged', false, { kind: 'code' }),
      'closed',
    ],
    [
      'a destroy that the approval did not name',
      { ...orphan, kind: 'code' },
      destroy,
      gone('removed', false, { ...orphan, kind: 'code' }),
      'overtaken',
    ],
    ['a live change that now has another cause', {}, null, seen({}, { present: false }), 'awaiting-note'],
    ['orphans whose code came back', orphan, null, gone('kept', false, orphan), 'verified'],
    [
      'approved code that was withdrawn',
      { kind: 'code' },
      { path: 'apply-code' },
      gone('kept', false, { kind: 'code' }),
      'closed',
    ],
  ])('%s ends in the right phase', (_, facts, approval, departure, phase) => {
    const run = reconcile([seen(facts)]);
    if (approval) expect(run.approve(approval).accepted).toBe(true);
    if (approval === destroy) expect(run.second(destroy).accepted).toBe(true);
    expect(run.plan(departure).phase).toBe(phase);
  });

  test('code that was rejected and applied anyway is overtaken', () => {
    const run = reconcile([seen({ kind: 'code' })]);
    run.send('reject', { case: 'c1', actor: 'kim', reason: 'never' });
    expect(run.plan(gone('converged', false, { kind: 'code' })).phase).toBe('overtaken');
  });

  test('a resource that was to be forgotten, and left with no removed block, needs a note', () => {
    const left = gone('removed', false, { kind: 'code' });
    const run = reconcile([seen({ kind: 'code' })]);
    expect(run.plan({ ...left, departure: { ...left.departure, wasToBeKept: true } }).phase).toBe('awaiting-note');
  });

  test('a late log turns vanished into overtaken, which a note does not turn into verified', () => {
    const run = reconcile();
    run.plan(gone('converged'));
    run.look({ ...gone('converged', true), justDeparted: false });
    run.note();
    expect(run.status()).toMatchObject({ phase: 'overtaken', waiting: null });
  });

  test('a hold, or a note from before, does not close it', () => {
    const run = reconcile();
    run.note();
    run.plan(gone('converged'));
    run.note({ holdUntil: at(900) });
    expect(run.status()).toMatchObject({ phase: 'awaiting-note', waiting: { due: at(900) } });
  });

  test('a part that was overwritten is not hidden by reverting the rest', () => {
    const run = reconcile();
    run.plan({ ...gone('converged', true), present: true });
    run.approve();
    expect(run.plan(gone('converged')).phase).toBe('overtaken');
  });

  test('with requireTriage off it closes itself, but not as verified', () => {
    expect(reconcile([seen()], false).plan(gone('converged')).phase).toBe('closed');
  });
});

test('an error closes nothing, and becomes a case of its own when it lasts', () => {
  const run = reconcile();
  run.approve();
  run.fail();
  expect(run.status().cases).toMatchObject([{ phase: 'awaiting-revert' }]);
  run.fail();
  expect(run.status().cases).toMatchObject([{ phase: 'failing', owner: 'team' }, { phase: 'awaiting-revert' }]);
  expect(run.plan(gone('converged')).phase).toBe('verified');
});

test('an outcome outlasts the next clean check, and gives way to clean after an hour', () => {
  const run = reconcile();
  run.approve();
  run.plan(gone('converged'));
  expect(run.plan()).toMatchObject({ phase: 'verified', cases: [{ phase: 'verified' }] });
  expect(statusOf(run.state, at(90))).toMatchObject({
    phase: 'clean',
    cases: [],
    lastReconcile: { outcome: 'verified' },
  });
});

test('a missed due time alerts once and approves nothing', () => {
  const run = reconcile();
  for (const minute of [499, 501, 502]) flagOverdue(run.state, at(minute));
  expect(run.state.unsavedJournal.filter(({ type }) => type === 'overdue')).toMatchObject([
    { at: at(501), alert: true },
  ]);
  expect(statusOf(run.state, at(9999))).toMatchObject({ phase: 'awaiting-approval', waiting: { overdue: true } });
});

test('the check that ends a grace period is not repeated in a loop when it fails', () => {
  const run = reconcile([]);
  run.state.grace = { count: 1, endsAt: at(2) };
  expect(nextCheckAt(run.state, at(1))).toBe(at(2));
  run.fail();
  expect(nextCheckAt(run.state, at(3))).toBeUndefined();
});

test('in any order of events, a live change is verified only after an approval and a plan that shows it put back', () => {
  const events = fc.array(
    fc.constantFrom(
      'approve',
      'reject',
      'note',
      'accept',
      'fail',
      'same',
      'grew',
      'converged',
      'kept',
      'diverged',
      'removed',
    ),
    { maxLength: 14 },
  );
  const property = fc.property(events, (sequence) => {
    const run = reconcile();
    let approved = false;
    let present = true;
    let earned = false;
    for (const event of sequence) {
      if (!run.state.cases.some(({ id, ending }) => id === 'c1' && !ending)) break;
      if (event === 'approve') approved = run.approve().accepted || approved;
      else if (event === 'reject')
        approved = !run.send('reject', { case: 'c1', actor: 'a', reason: 'r' }).accepted && approved;
      else if (event === 'note') run.note();
      else if (event === 'accept') run.send('accept', { actor: 'a', reason: 'r' });
      else if (event === 'fail') run.fail();
      else if (event === 'same') run.plan(seen({}, { present }));
      else if (event === 'grew') {
        run.plan(seen({}, { grew: true }));
        [approved, present, earned] = [false, true, false];
      } else if (present) {
        run.plan(gone(event));
        [present, earned] = [false, approved && event === 'converged'];
      }
    }
    if (run.state.lastReconcile?.outcome === 'verified') expect(earned).toBe(true);
  });
  fc.assert(property, { seed: 3, numRuns: 3000 });
});

test('no payload can break the handler', () => {
  const property = fc.property(
    fc.constantFrom('approve', 'note', 'pause', 'constructor', ''),
    fc.jsonValue(),
    (name, payload) => {
      expect(reconcile().send(name, payload).accepted).toBe(false);
    },
  );
  fc.assert(property, { seed: 4, numRuns: 300 });
});

describe('an unmanaged resource', () => {
  const facts = { kind: 'unmanaged', cause: 'unmanaged' };

  test.each([
    [false, 'imported', 'verified'],
    [false, 'gone', 'verified'],
    [false, 'unwatched', 'closed'],
    [true, 'gone', 'verified'],
    [true, 'imported', 'closed'],
  ])('with its deletion approved: %s, and then %s, is %s', (approved, fate, phase) => {
    const run = reconcile([seen(facts)]);
    if (approved) run.approve();
    expect(run.plan(gone(fate, false, facts)).phase).toBe(phase);
  });

  test('has no apply-code, and blocks no apply', () => {
    const run = reconcile([seen(facts), seen({ id: 'c2', kind: 'code' })]);
    expect(run.approve({ path: 'apply-code' })).toMatchObject({ reason: expect.stringContaining('does nothing') });
    run.approve({ case: 'c2', path: 'apply-code' });
    expect(run.status().cases[1]).toMatchObject({ id: 'c2', phase: 'awaiting-apply' });
  });
});

test('of cases that wait for the same thing, the gravest is first', () => {
  const risks = (...kinds) => kinds.map((kind) => ({ kind, reason: kind }));
  const run = reconcile([
    seen({ id: 'plain' }),
    seen({ id: 'many', risks: risks('identity', 'caller', 'destroy') }),
    seen({ id: 'open', risks: risks('exposure') }),
  ]);
  expect(run.status().cases.map(({ id }) => id)).toEqual(['open', 'many', 'plain']);
});

test('a name in a stop, a void approval or an ending says what it rests on', () => {
  const signedIn = { signedIn: { issuer: 'https://id.invalid', subject: '1', isPerson: true } };
  const run = reconcile();
  run.approve({}, signedIn);
  run.plan(seen({ digest: 'd2' }, { grew: true }));
  run.send('reject', { case: 'c1', digest: 'd2', actor: 'kim', reason: 'no' });
  expect(run.status().waiting.for).toContain('kim (stated) rejected it');
  run.plan(gone('converged'));
  run.send('note', { case: 'c1', text: 'I put it back', actor: 'ada' }, signedIn);
  const textOf = (wanted) => run.state.unsavedJournal.find(({ type }) => type === wanted).text;
  expect(textOf('approval-void')).toContain('by lee (signed in) is void');
  expect(textOf('vanished')).toContain('kim (stated) had rejected it');
  expect(textOf('closed')).toContain('ada (signed in) recorded a note');
});
