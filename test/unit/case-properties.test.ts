import fc from 'fast-check';
import { flagOverdue } from '../../src/domain/cases/deadlines.js';
import { receive } from '../../src/domain/cases/decisions.js';
import { applyFailedCheck } from '../../src/domain/cases/failing.js';
import { applyCheck } from '../../src/domain/cases/observe.js';
import { initialState } from '../../src/domain/cases/state.js';
import { statusOf } from '../../src/domain/cases/status.js';
import { at } from '../support/events.js';
import { gone, seen } from '../support/reconcile.js';

const KINDS = { live: {}, code: {}, orphan: { destroys: ['x.a'], destroyCount: 1 } };
const FATES = ['converged', 'kept', 'deleted', 'diverged', 'removed', 'disowned', 'muted'];

// From docs/concepts/cases.md, and not from the product's table.
const PROMISED = {
  'update-code': ['kept'],
  'revert-live': ['converged', 'deleted'],
  'apply-code': ['converged', 'deleted'],
  adopt: ['kept'],
  disown: ['disowned', 'converged'],
  noise: ['muted', 'kept'],
};

const PATHS = {
  live: ['update-code', 'revert-live', 'apply-code', 'noise'],
  code: ['apply-code', 'update-code', 'noise'],
  orphan: ['adopt', 'disown', 'apply-code'],
};

const kinds = fc.constantFrom(...Object.keys(KINDS));
const often = fc.constantFrom(true, true, true, false);
const move = fc.record({
  how: fc.constantFrom('absent', 'leaves', 'stays', 'grows', 'shrinks', 'waits', 'waits', 'waits'),
  fate: fc.constantFrom(...FATES),
  asPromised: often,
  byApply: fc.boolean(),
});
const decision = fc.record({
  name: fc.constantFrom('approve', 'approve', 'approve', 'approve', 'note', 'note', 'reject', 'assign', 'accept'),
  kind: kinds,
  choice: fc.nat(),
  isCurrent: often,
  by: fc.constantFrom('signal', 'update'),
});
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ plan: fc.record({ live: move, code: move, orphan: move }), exitsZero: often }) },
  { weight: 7, arbitrary: fc.record({ decision }) },
  fc.record({ duplicate: fc.nat() }),
  fc.record({ fails: fc.constant(true) }),
  fc.record({ silence: fc.constantFrom(1, 600, 100_000) }),
);

const asJson = (value) => JSON.parse(JSON.stringify(value));

/** Plays the steps, and gives each with the state before and after it, and what its plan showed. */
function play(steps, { requireTriage = true, reload = false } = {}) {
  let state = initialState('prod');
  let minute = 0;
  const signals = [];
  const openOf = (kind) => state.cases.find((driftCase) => driftCase.kind === kind && !driftCase.ending);
  const summary = (verdict, exitCode) =>
    ({ id: `k${minute}`, number: minute, verdict, exitCode, startedAt: at(minute), zeroOutOfReach: [] }) as never;

  function observe(kind, { how, fate, asPromised, byApply }) {
    const driftCase = openOf(kind);
    const facts = { ...KINDS[kind], kind, id: driftCase?.id ?? `${kind}${minute}`, digest: `d${minute}` };
    if (!driftCase) return ['stays', 'grows'].includes(how) ? [seen(facts, { grew: true })] : [];
    const same = { ...facts, digest: driftCase.digest };
    if (!driftCase.present)
      return [seen(how === 'grows' ? facts : same, { present: how === 'grows', grew: how === 'grows' })];
    // It leaves once it is approved.
    if (how === 'waits' && !driftCase.approval) return [seen(same)];
    if (how === 'stays' || how === 'grows') return [how === 'grows' ? seen(facts, { grew: true }) : seen(same)];
    const chosen = asPromised && driftCase.approval ? PROMISED[driftCase.approval.path][0] : fate;
    return [{ ...gone(chosen, byApply, facts), present: how === 'shrinks' }];
  }

  function messageOf({ name, kind, choice, isCurrent }) {
    const path = PATHS[kind][choice % PATHS[kind].length];
    const { id = 'none', digest = 'none' } = openOf(kind) ?? {};
    const about = { case: id, actor: `p${minute}` };
    const why = { reason: 'r' };
    const destroys = path === 'apply-code' ? KINDS[kind].destroys : undefined;
    const payloads = {
      approve: { ...about, ...why, path, digest: isCurrent ? digest : 'old', allowDestroy: destroys },
      reject: { ...about, ...why },
      note: { ...about, text: 'n' },
      assign: { ...about, owner: about.actor },
      accept: { actor: about.actor, ...why },
    };
    return { name, payload: asJson(payloads[name]) };
  }

  return steps.map((given) => {
    const { plan, exitsZero, decision, duplicate, fails, silence = 1 } = given;
    if (reload) state = asJson(state);
    const before = asJson(state);
    const now = at((minute += silence));
    const observations = Object.entries(plan ?? {}).flatMap(([kind, move]) => observe(kind, move));
    const message = decision ? messageOf(decision) : signals[duplicate % signals.length];
    const reply = message && receive(state, message.name, message.payload, now, decision?.by ?? 'signal');
    if (decision?.by === 'signal' && reply.accepted) signals.push(message);
    if (plan) {
      const drifts = observations.some(({ present }) => present);
      const triage = { ledger: 'l', observations, brokenPromises: [], requireTriage, lookAgainAt: null, grace: null };
      applyCheck(state, summary(drifts ? 'drift' : 'clean', !drifts && exitsZero ? 0 : 2), triage, now);
    }
    if (fails) applyFailedCheck(state, summary('unknown', 1), { limit: 2, owner: 'team', dueAt: at(500) }, now);
    flagOverdue(state, now);
    const after = asJson(state);
    const status = asJson(statusOf(state, now));
    state.unsavedJournal = [];
    return { ...given, before, after, status, observations, message };
  });
}

const history = fc.array(step, { minLength: 15, maxLength: 30 });
const histories = fc.sample(fc.tuple(history, fc.boolean()), { seed: 7, numRuns: 200 });
const played = histories.map(([steps, requireTriage]) => play(steps, { requireTriage }));
const turns = played.flat();

const casesOf = (state) => [...state.cases, ...state.unsavedJournal.flatMap(({ endedCase }) => endedCase ?? [])];
const caseIn = (state, id) => casesOf(state).find((driftCase) => driftCase.id === id);

/** A property that no history reaches shows nothing. */
function enough(found) {
  expect(found.length).toBeGreaterThan(15);
  return found;
}

test('only a new approval of the current digest approves: no silence, check, failure or duplicate does', () => {
  const approvals = turns.flatMap((turn) =>
    casesOf(turn.after)
      .filter(({ id, approval }) => approval && approval.at !== caseIn(turn.before, id)?.approval?.at)
      .map((driftCase) => ({ ...turn, driftCase })),
  );
  for (const { decision, message, driftCase } of enough(approvals)) {
    expect(decision?.name).toBe('approve');
    const { actor, path } = driftCase.approval;
    expect(message.payload).toMatchObject({ case: driftCase.id, digest: driftCase.digest, actor, path });
  }
});

test('a duplicate changes no case, whatever has happened since', () => {
  const duplicates = turns.filter(({ message, decision }) => message && !decision);
  const decided = ({ cases }) => cases.map((driftCase) => ({ ...driftCase, missedDueAt: null, remindedAt: null }));
  for (const { before, after } of enough(duplicates)) expect(decided(after)).toEqual(decided(before));
});

test('an approval outlives a new digest only if findings left as its path promises', () => {
  const survivals = turns.flatMap(({ before, after, observations }) =>
    observations.flatMap((observation) => {
      const [was, is] = [before, after].map((state) => caseIn(state, observation.facts.id));
      return was?.approval && is.approval && was.digest !== observation.facts.digest
        ? [{ ...observation, ...is.approval }]
        : [];
    }),
  );
  for (const { grew, departure, path } of enough(survivals)) {
    expect(grew).toBe(false);
    expect(PROMISED[path]).toContain(departure.fates[0]);
  }
});

test('verified follows only a plan that exits 0, with each live change and orphan ended as it was approved', () => {
  const endings = played.flatMap((own) =>
    own.flatMap(({ after }, index) =>
      after.unsavedJournal.some(({ type }) => type === 'reconcile-verified') ? [own.slice(0, index + 1)] : [],
    ),
  );
  let promisesKept = 0;
  for (const past of enough(endings)) {
    const { plan, exitsZero, observations } = past.findLast((turn) => turn.plan || turn.fails);
    expect(plan && exitsZero && !observations.some(({ present }) => present)).toBe(true);
    for (const { id, kind } of past
      .at(-1)
      .after.lastReconcile.cases.filter((driftCase) => driftCase.kind !== 'failing')) {
      const leaves = ({ facts, justDeparted }) => facts.id === id && justDeparted;
      const last = past.findLast((turn) => turn.observations.some(leaves));
      const { approval } = caseIn(last.before, id);
      const unaided = { live: [], code: FATES, orphan: ['kept', 'disowned', 'muted'] }[kind];
      expect(approval ? PROMISED[approval.path] : unaided).toContain(last.observations.find(leaves).departure.fates[0]);
      if (approval) promisesKept += 1;
    }
  }
  expect(promisesKept).toBeGreaterThan(10);
});

test('a state that goes through JSON at every step does just the same', () => {
  const outline = (own) => own.map(({ after, status }) => JSON.stringify([after, status]));
  for (const [index, [steps, requireTriage]] of histories.slice(0, 40).entries())
    expect(outline(play(steps, { requireTriage, reload: true }))).toEqual(outline(played[index]));
});
