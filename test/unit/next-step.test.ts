import { applyFix } from '../../src/domain/cases/fixing.js';
import { nextStep } from '../../src/domain/cases/next-step.js';
import { applyPublication, editionOf } from '../../src/domain/cases/publishing.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const NOW = at(5);
const DENIED = { principal: 'p', action: 'a', scope: 's' };

// Each of these moves a reconcile of one live change along.
const approve = (path) => (run) => expect(run.approve({ path }).accepted).toBe(true);
const plan =
  (...observations) =>
  (run) =>
    run.plan(...observations);
const send =
  (name, payload = {}) =>
  (run) =>
    expect(run.send(name, payload).accepted).toBe(true);
const set = (fields) => (run) => Object.assign(run.state, fields);
const prove =
  (fields = {}) =>
  ({ state }) => {
    const fix = { record: 'r', outcome: 'proven', problem: null, base: 'c0', heads: {}, publishes: true };
    const times = { approvedAt: state.cases[0].approval.at, comparedAt: state.lastComparedAt };
    applyFix(state, 'c1', { ...fix, destroys: [], destroyCount: 0, ...times, ...fields } as never, NOW);
  };
const publish =
  (fields = {}) =>
  ({ state }) =>
    applyPublication(state, state.cases[0], { edition: editionOf(state.cases[0]), pull: null, ...fields }, NOW);

const tick = send('tick');
const pause = send('pause', { until: at(100), actor: 'lee' });
const withdrawal = (retryAt) => set({ withdrawals: [{ case: 'c0', why: 'rejected', retryAt }] });
const proven = [approve('update-code'), prove()];
const failedToPublish = [...proven, publish({ problem: 'down', retryAt: NOW }), set({ publishFailed: true })];
const secondCase = plan(seen(), seen({ id: 'c2' }));
const ended = [approve('revert-live'), plan(gone('converged'))];
const noCaseOpen = (run) => {
  run.state.cases[0].ending = { as: 'resolved', at: NOW, why: '' };
  run.state.reconcile.endings.push('resolved');
};

function stepAfter(moves) {
  const run = reconcile();
  for (const move of moves) move(run);
  const before = structuredClone(run.state);
  const step = nextStep(run.state, NOW);
  expect(run.state).toEqual(before);
  return step;
}

test.each([
  ['a new case', [], 'await-approval'],
  ['an approved change of the code', [approve('update-code')], 'reconcile-checks'],
  ['a fix that passed', proven, 'publish-fix'],
  ['a published fix', [...proven, publish()], 'await-merge'],
  ['a fix that destroys', [approve('update-code'), prove({ destroyCount: 1 })], 'await-approval'],
  [
    'a fix that was denied a read',
    [approve('update-code'), prove({ outcome: 'failed', denied: DENIED })],
    'await-grant',
  ],
  [
    'a fix that was refused',
    [approve('update-code'), prove({ outcome: 'refused' }), set({ request: null })],
    'await-operator',
  ],
  ['an approved apply', [approve('apply-code')], 'await-apply'],
  ['an approved revert', [approve('revert-live')], 'await-apply'],
  ['a change that vanished', [plan(gone('converged'))], 'await-operator'],
  ['ended cases with no exit 0 yet', [noCaseOpen], 'await-apply'],
  ['a verified reconcile', ended, 'finish'],
])('after %s', (_, moves, kind) => {
  expect(stepAfter(moves).kind).toBe(kind);
});

test.each([
  ['nothing is open', [...ended], 'plan'],
  ['a case has no approval', [], 'plan'],
  ['another case has no approval', [secondCase, approve('revert-live')], 'plan'],
  ['only a failing check has a case', [...ended, (run) => run.fail(), (run) => run.fail()], 'plan'],
  ['a fix waits for its merge', [...proven, publish()], 'verify'],
  ['a revert is approved', [approve('revert-live')], 'verify'],
  ['every case has ended', [noCaseOpen], 'verify'],
])('a check that is due when %s', (_, moves, kind) => {
  expect(stepAfter([...moves, tick]).kind).toBe(kind);
});

test.each([
  ['a withdrawal goes before a fix', [approve('update-code'), withdrawal(undefined)], 'withdraw-fix'],
  ['a withdrawal waits for its retry', [withdrawal(at(6))], 'await-approval'],
  ['reconcile checks go before a check', [approve('update-code'), tick], 'reconcile-checks'],
  ['publishing goes before a check', [...proven, tick], 'publish-fix'],
  ['a check goes before publishing that has failed', [...failedToPublish, tick], 'verify'],
  ['publishing is tried again when no check is due', failedToPublish, 'publish-fix'],
  ['a check goes before reading the log again', [set({ lookAgainAt: NOW }), tick], 'plan'],
  ['the log is read again once that is due', [set({ lookAgainAt: NOW })], 'triage-again'],
  ['and no sooner', [set({ lookAgainAt: at(6) })], 'await-approval'],
  ['a pause holds a check', [tick, pause], 'await-approval'],
  ['a pause holds the reconcile checks', [approve('update-code'), pause], 'await-operator'],
])('%s', (_, moves, kind) => {
  expect(stepAfter(moves).kind).toBe(kind);
});

test.each([
  ['tick', {}, false],
  ['check', { sweep: true }, false],
  ['check', {}, true],
  ['verify', {}, true],
])('a plan that %s %j asks for is urgent: %s', (name, payload, isUrgent) => {
  expect(stepAfter([send(name, payload)])).toMatchObject({ kind: 'plan', isUrgent, cases: ['c1'] });
});

test('a stop is named after the most urgent case', () => {
  expect(stepAfter([secondCase, approve('revert-live')])).toEqual({
    kind: 'await-approval',
    awaited: 'approval of case c2 (1 of 2 open)',
  });
});
