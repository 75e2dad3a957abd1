import fc from 'fast-check';
import { applyWithdrawal } from '../../src/domain/cases/cleanup.js';
import { applyFix, unmergedCases } from '../../src/domain/cases/fixing.js';
import { MOST_APPROVALS, STALE_DIGEST } from '../../src/domain/cases/messages.js';
import { nextStep } from '../../src/domain/cases/next-step.js';
import { applyPublication, applySharedPublication, editionOf, isMergeable } from '../../src/domain/cases/publishing.js';
import { applySharedFix, casesOfFix, casesToProve } from '../../src/domain/cases/shared-fix.js';
import { branchOf, commitMessage } from '../../src/domain/fixes/naming.js';
import { proofChecks } from '../../src/domain/fixes/proof.js';
import { blankFix, summaryOf } from '../../src/domain/fixes/summary.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const IDS = ['a', 'b', 'c', 'd', 'e'];
const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const item = (id, rest = {}) => ({ case: id, path: 'update-code', digest: 'd1', reason: 'r', ...rest });

/** An environment with a model of the activities and of the git host. `judge` says how a fix for some cases goes. */
function environment(judge: (ids: string[]) => object = () => ({}), ids = IDS, facts = {}) {
  const run = reconcile(ids.map((id) => seen({ id, ...facts })));
  const { state } = run;
  const pulls = new Map<string, { state: string; isReady: boolean; holds: string[] }>();
  const attempts: string[] = [];
  const host = { isDown: false };

  function prove(due, meanwhile) {
    const tried = copy(casesToProve(state, due));
    const triedIds = tried.map(({ id }) => id);
    attempts.push(triedIds.join(''));
    const { shared = {}, ...result } = judge(triedIds) as { shared?: object };
    const blank = blankFix('prod', tried[0], state.lastComparedAt);
    const whole = { ...blank, outcome: 'proven', publishes: true, defaultBranch: 'main', ...result } as const;
    const fix = summaryOf(whole, `r${attempts.length}`);
    meanwhile();
    const outcome = { isWritten: true, breaksPlan: false, stopped: [], pendingImports: {}, ...shared };
    if (tried[0].approval.group) applySharedFix(state, tried, fix, outcome, at(1));
    else applyFix(state, due.id, fix, at(1));
  }

  function publish(due, meanwhile) {
    const sent = copy(casesOfFix(state, due));
    const { key, record } = sent[0].fix;
    const isReady = sent.every(isMergeable);
    const pull = pulls.get(key) ?? { state: 'open', isReady, holds: [] };
    if (pull.state === 'withdrawn') pull.state = 'open';
    if (pull.state === 'open' && !host.isDown) {
      pulls.set(key, Object.assign(pull, { isReady }));
      if (isReady) pull.holds = [...attempts[Number(record.slice(1)) - 1]];
    }
    meanwhile();
    const answer = host.isDown
      ? { pull: sent[0].publication?.pull ?? null, problem: 'down', retryAt: at(100) }
      : { pull: { number: 1, url: key, state: pull.state } };
    const publication = { edition: editionOf(sent[0]), ...answer } as never;
    if (sent[0].approval.group) applySharedPublication(state, sent, publication, at(1));
    else applyPublication(state, sent[0], publication, at(1));
  }

  function withdraw(withdrawal) {
    const pull = pulls.get(withdrawal.pull?.key);
    if (pull?.state === 'open' && !host.isDown)
      Object.assign(pull, { isReady: false, state: withdrawal.staysOpenFor ? 'open' : 'withdrawn' });
    applyWithdrawal(state, withdrawal, host.isDown ? 'down' : undefined, at(1));
  }

  /** Takes one step of the work on fixes, if there is any. `meanwhile` happens while its activity runs. */
  function step(meanwhile: () => unknown = () => undefined, now = at(50)) {
    // Each step starts from plain JSON, as it does after continue-as-new or from a checkpoint.
    Object.assign(state, copy(state));
    const next = nextStep(state, now);
    if (next.kind === 'reconcile-checks') prove(next.case, meanwhile);
    else if (next.kind === 'publish-fix') publish(next.case, meanwhile);
    else if (next.kind === 'withdraw-fix') withdraw(next.withdrawal);
    else if (state.outdatedAt === state.lastComparedAt) self.check();
    else return undefined;
    return next.kind;
  }

  const self = {
    ...run,
    pulls,
    attempts,
    host,
    step,
    settle() {
      for (let left = 100; step(); left--) expect(left).toBeGreaterThan(0);
      return self;
    },
    approveAll: (some = ids, rest = {}, actor = 'lee') =>
      run.send('approveMany', { actor, approvals: some.map((id) => item(id, rest)) }),
    reject: (id) => run.send('reject', { case: id, actor: 'kim', reason: 'no' }),
    check: (changed = {}) => run.plan(...ids.map((id) => changed[id] ?? seen({ id, ...facts }))),
    offered: () =>
      [...pulls.values()].flatMap((pull) => (pull.state === 'open' && pull.isReady ? pull.holds.join('') : [])),
    phases: () => Object.fromEntries(run.status().cases.map(({ id, phase }) => [id, phase])),
    journal: (id, type) => state.unsavedJournal.filter((entry) => entry.case === id && entry.type === type),
  };
  return self;
}

function published(...settings: Parameters<typeof environment>) {
  const run = environment(...settings);
  run.approveAll();
  return run.settle();
}

describe('approveMany', () => {
  test('answers each approval in order, and refuses a stale, malformed or doubled one alone', () => {
    const run = environment();
    const approvals = [item('a'), item('b', { digest: 'd0' }), item('c', { actor: 'eve' }), item('d'), item('D')];
    const reply = run.send('approveMany', { actor: 'lee', approvals: [...approvals, item('e'), { case: 'z' }] });
    expect(reply).toMatchObject({
      accepted: true,
      replies: [
        { accepted: true },
        { reason: STALE_DIGEST },
        { reason: '"actor" is given once, beside "approvals"' },
        { reason: 'case d is in the list more than once' },
        { reason: 'case D is in the list more than once' },
        { accepted: true },
        { reason: '"path" is missing' },
      ],
    });
    expect(run.journal('b', 'refused')).toMatchObject([{ text: `approve from lee: ${STALE_DIGEST}` }]);
    expect(run.settle().offered()).toEqual(['ae']);
  });

  test.each([[[]], [['a']], [Array(MOST_APPROVALS + 1).fill(item('a'))], [{}]])(
    'refuses a bad list whole',
    (approvals) => {
      expect(environment().send('approveMany', { actor: 'lee', approvals })).toEqual({
        accepted: false,
        reason: '"approvals" must be a list of 1 to 100 JSON objects',
      });
    },
  );

  test('takes an apply last, since the same message may decide the live change that it would overwrite', () => {
    const run = reconcile([seen({ id: 'a', kind: 'code' }), seen({ id: 'b' })]);
    const approvals = [item('a', { path: 'apply-code' }), item('b', { path: 'revert-live' })];
    expect(run.send('approveMany', { actor: 'lee', approvals })).toMatchObject({
      replies: [{ accepted: true }, { accepted: true }],
    });
    expect(run.state.cases.map(({ approval }) => approval.group)).toEqual([undefined, undefined]);
  });

  test('a late copy of its signal does not undo a rejection, and a signature serves once', () => {
    const run = environment();
    const message = { actor: 'lee', approvals: [item('a'), item('b')] };
    run.signal('approveMany', message);
    run.reject('a');
    expect(run.signal('approveMany', message)).toMatchObject({
      reason: expect.stringContaining('already carried out'),
    });
    expect(run.phases().a).toBe('awaiting-approval');

    const signedIn = { issuer: 'i', subject: 's', isPerson: true };
    const sender = { signedIn, signature: { id: 's1', until: at(9) } };
    expect(run.send('approveMany', { ...message, signature: {} }, sender).accepted).toBe(true);
    expect(run.state.cases.slice(0, 2).map(({ approval }) => approval.signedIn)).toEqual([signedIn, signedIn]);
    expect(run.send('approveMany', { ...message, signature: {} }, sender).accepted).toBe(false);
  });
});

describe('forming a group', () => {
  test('one plan and one pull request serve all, and each case keeps its own record', () => {
    const run = published();
    expect([run.attempts, run.offered()]).toEqual([['abcde'], ['abcde']]);
    expect(run.status().cases[0]).toMatchObject({ id: 'a', phase: 'awaiting-merge', together: ['b', 'c', 'd', 'e'] });
    for (const type of ['approved', 'regrouped', 'fix-proven', 'pull-request'])
      expect(IDS.map((id) => run.journal(id, type).length)).toEqual([1, 1, 1, 1, 1]);
    const cases = unmergedCases(run.state).slice(0, 2);
    expect(branchOf('prod', cases[1])).toMatch(/^driftwarden\/prod\/group-[\da-f]{8}-update-code$/);
    expect(commitMessage('prod', cases, 'update-code', [])).toMatch(
      /\n\nr\n\nDrift-Case: prod a\nDrift-Case: prod b\nApproved-by: lee \(stated\)\n$/,
    );
  });

  test('only approvals that one change can carry out are grouped, and one alone is named as ever', () => {
    const run = environment();
    const noise = { path: 'noise' };
    const approvals = [item('a', noise), item('b', noise), item('c', { ...noise, reason: 'other' })];
    run.send('approveMany', { actor: 'lee', approvals: [...approvals, item('d'), item('e', { ref: 'mine' })] });
    expect(run.settle().offered()).toEqual(['ab', 'c', 'd', 'e']);
    expect(run.state.cases[3].fix).toMatchObject({
      key: 'prod/d/update-code',
      branch: 'driftwarden/prod/d-update-code',
    });
  });

  test('sending it again changes nothing, and a case that is added joins the open pull request', () => {
    const run = environment();
    run.approveAll(['a', 'b']);
    run.settle().approveAll(['a', 'b']);
    expect(run.step()).toBeUndefined();
    run.approve(item('c'));
    run.settle().approveAll(['a', 'b', 'c', 'd'], { reason: 'and these' });
    expect(run.settle().offered()).toEqual(['abcd']);
    expect([...run.pulls.values()].map(({ state }) => state)).toEqual(['open', 'withdrawn']);
  });

  test('a finding that only follows from others is still checked for a case that has nothing else', () => {
    const edit = { address: 'x.a', action: 'update', cause: 'live-edit', attributes: [] };
    const output = { address: 'output.o', action: 'output', cause: 'unapplied', attributes: [] };
    const plans = { base: { findings: [edit, output], marks: {} }, fixed: { findings: [output], marks: {} } };
    const input = { effect: 'update-code', own: [edit, output], byCase: [[edit], [output]], ...plans };
    expect(proofChecks(input as never).checks[0].reason).toBe('its plan would still output output.o');
  });
});

describe('a case that would hold the others back', () => {
  const refusing = (isBad) => (ids) => (isBad(ids) ? { outcome: 'refused', problem: `bad ${ids.join('')}` } : {});

  test('stops alone, with its own reason, if it has no patch', () => {
    const run = published((ids) =>
      ids.includes('c')
        ? { outcome: 'unwritten', problem: `no patch in ${ids.join('')}`, shared: { stopped: ['c'] } }
        : {},
    );
    expect([run.attempts, run.offered()]).toEqual([['abcde', 'abde', 'c'], ['abde']]);
    expect(run.status().cases[0]).toMatchObject({ id: 'c', phase: 'awaiting-branch', together: [] });
    expect(run.state.cases[2].fix.problem).toBe('no patch in c');
  });

  test('is found by halving if its plan is refused, and is not looked for again after a check', () => {
    const run = published(refusing((ids) => ids.includes('d')));
    expect(run.attempts).toEqual(['abcde', 'abcde', 'abc', 'abcde', 'abcd', 'abce', 'd']);
    expect([run.offered(), run.phases().d, run.state.sifting]).toEqual([['abce'], 'refused', undefined]);
    run.check();
    expect(run.settle().attempts.slice(7)).toEqual(['abce', 'd']);
  });

  test('is not looked for if the refusal goes with a new plan of the default branch', () => {
    let hasMoved = true;
    const run = environment(refusing(() => hasMoved));
    run.approveAll();
    run.step();
    expect(nextStep(run.state, at(50)).kind).toBe('plan');
    hasMoved = false;
    expect([run.settle().attempts, run.offered()]).toEqual([['abcde', 'abcde'], ['abcde']]);
  });

  test('gets its own pull request if it only clashes with another', () => {
    const run = published(refusing((ids) => ids.includes('a') && ids.includes('e')));
    expect(run.offered()).toEqual(['abcd', 'e']);
  });

  test('waits alone for its second approver if its change destroys', () => {
    const run = published((ids) => (ids.includes('b') ? { destroys: ['x.z'], destroyCount: 1 } : {}));
    expect([run.offered(), run.phases().b]).toEqual([['acde'], 'awaiting-second-approval']);
    run.approveAll();
    run.approveAll(['b'], { allowDestroy: ['x.z'] });
    expect(run.settle().offered()).toEqual(['acde']);
    run.second(item('b', { actor: 'kim', allowDestroy: ['x.z'] }));
    expect(run.settle().offered()).toEqual(['acde', 'b']);
  });

  test.each([
    [false, ['abcde'], []],
    [true, ['abcde', 'abc', 'ab', 'a', 'a', 'b', 'bc', 'bcde'], ['bcde']],
  ])('is looked for after a failed plan only if a change can cause that: %s', (breaksPlan, attempts, offered) => {
    const run = published((ids) =>
      ids.includes('a') ? { outcome: 'failed', problem: 'p', shared: { breaksPlan } } : {},
    );
    expect([run.attempts, run.offered()]).toEqual([attempts, offered]);
  });

  test('leaves no pending imports from an attempt that was given up', () => {
    const run = environment((ids) => ({
      shared: { stopped: ids.length > 4 ? ['a'] : [], pendingImports: { b: 'kb' } },
    }));
    run.approveAll();
    run.step();
    expect(run.state.withdrawals).toMatchObject([{ case: 'b', bequest: 'kb' }]);
    run.settle();
    expect(run.state.cases.slice(1, 3).map(({ fix }) => fix.bequest)).toEqual(['kb', undefined]);
  });
});

describe("a person's branch", () => {
  const shared = { isWritten: false };

  test('is judged whole, since nothing can be taken out of it', () => {
    const run = published(() => ({ outcome: 'refused', problem: 'p', shared }));
    expect([run.attempts, new Set(Object.values(run.phases()))]).toEqual([['abcde'], new Set(['refused'])]);
  });

  test('that destroys is offered only once each case has its second approver', () => {
    const run = published(() => ({ destroys: ['x.z'], destroyCount: 1, shared }), ['a', 'b']);
    run.approveAll(['a'], { allowDestroy: ['x.z'] }, 'kim');
    expect(run.settle().offered()).toEqual([]);
    expect(run.status().cases[0].waiting.for).toBe('a second approver of b too');
    run.approveAll(['a', 'b'], { allowDestroy: ['x.z'] }, 'kim');
    expect([run.settle().offered(), run.attempts]).toEqual([['ab'], ['ab']]);
  });
});

describe('a case that leaves', () => {
  type Run = ReturnType<typeof environment>;
  const WAYS: Record<string, (run: Run) => unknown> = {
    rejected: (run) => run.reject('b'),
    'approved for another path': (run) => run.approve(item('b', { path: 'revert-live' })),
    changed: (run) => run.check({ b: seen({ id: 'b', digest: 'd2' }, { grew: true }) }),
    resolved: (run) => run.check({ b: gone('kept', false, { id: 'b' }) }),
    overtaken: (run) => run.check({ b: gone('converged', true, { id: 'b' }) }),
  };

  test.each(Object.keys(WAYS))('%s: the pull request is held back first, and then rewritten for the rest', (way) => {
    const run = published();
    WAYS[way](run);
    expect(run.phases().a).toBe('preparing');
    expect([run.step(), run.offered()]).toEqual(['withdraw-fix', []]);
    expect([run.settle().offered(), run.pulls.size]).toEqual([['acde'], 1]);
  });

  test('approved again by itself, it gets a pull request of its own', () => {
    const run = published();
    run.approve(item('b', { reason: 'on its own' }));
    expect(run.settle().offered()).toEqual(['acde', 'b']);
  });

  test('while the fix is planned, that plan is not used, and while it is published, that is taken back', () => {
    const run = environment();
    run.approveAll();
    run.step(() => run.reject('a'));
    expect(run.state.cases.some(({ fix }) => fix)).toBe(false);
    run.step();
    expect(run.step(() => run.reject('b'))).toBe('publish-fix');
    expect([run.step(), run.offered()]).toEqual(['withdraw-fix', []]);
    expect(run.settle().offered()).toEqual(['cde']);
  });

  test('while checks are paused, the pull request is held back all the same', () => {
    const run = published();
    run.send('pause', { actor: 'lee', until: at(400) });
    run.reject('a');
    expect([run.settle().offered(), run.attempts.length]).toEqual([[], 1]);
  });

  test('while the git host is down, a push that fails does not cancel the holding back', () => {
    const run = published();
    run.host.isDown = true;
    run.reject('a');
    while (run.step(undefined, at(1)));
    expect(run.state.withdrawals).toMatchObject([{ pull: { key: [...run.pulls.keys()][0] }, staysOpenFor: 'main' }]);
  });

  test('last, it withdraws the pull request, once', () => {
    const run = published();
    for (const id of IDS) run.reject(id);
    expect(run.state.withdrawals).toHaveLength(1);
    expect([...run.settle().pulls.values()]).toMatchObject([{ state: 'withdrawn' }]);
  });

  test.each(['merged', 'closed'])('from a pull request that is %s, the rest get a new one', (state) => {
    const run = published();
    for (const pull of run.pulls.values()) pull.state = state;
    WAYS.resolved(run);
    expect([run.settle().offered(), run.pulls.size]).toEqual([['acde'], 2]);
  });
});

test.each([
  ['kept', 'verified'],
  ['muted', 'closed'],
  ['converged', 'overtaken'],
])('after the merge each case is judged by its own findings: one that is %s ends it as %s', (fate, phase) => {
  const run = published(undefined, ['a', 'b']);
  expect(run.plan(gone('kept', false, { id: 'a' }), gone(fate, false, { id: 'b' })).phase).toBe(phase);
  expect(run.state.withdrawals.filter(({ staysOpenFor }) => staysOpenFor)).toEqual([]);
});

test('whatever happens, no plan starts while a pull request offers an unapproved change, and the work ends', () => {
  const id = fc.constantFrom(...IDS);
  const event = fc.oneof(
    fc.record({ approve: fc.uniqueArray(id, { minLength: 1 }), reason: fc.constantFrom('r', 's') }),
    fc.record({ reject: id }),
    fc.record({ grows: id }),
    fc.record({ breaks: id }),
  );
  const moves = fc.array(fc.tuple(event, fc.boolean(), fc.nat(4)), { maxLength: 15 });
  fc.assert(
    fc.property(moves, (all) => {
      const broken = new Set<string>();
      const run = environment((ids) => (ids.some((id) => broken.has(id)) ? { outcome: 'refused', problem: 'p' } : {}));
      const expectOnlyApproved = () => {
        const approved = unmergedCases(run.state).map(({ id }) => id);
        expect([...run.offered().join('')].filter((id) => !approved.includes(id))).toEqual([]);
      };
      for (const [next, isMeanwhile, steps] of all) {
        const decide = () =>
          'approve' in next ? run.approveAll(next.approve, { reason: next.reason }) : run.reject(next['reject']);
        if ('breaks' in next) broken.add(next.breaks);
        if ('breaks' in next) run.check();
        else if ('grows' in next) run.check({ [next.grows]: seen({ id: next.grows }, { grew: true }) });
        else if (isMeanwhile) run.step(decide);
        else decide();
        for (let left = steps; left > 0; left--) {
          if (nextStep(run.state, at(50)).kind === 'reconcile-checks') expectOnlyApproved();
          run.step();
        }
      }
      const sound = unmergedCases(run.settle().state).flatMap(({ id }) => (broken.has(id) ? [] : id));
      expect([...run.offered().join('')].sort()).toEqual(sound);
    }),
    { seed: 1, numRuns: 400 },
  );
});
