import { receive } from '../../src/domain/cases/decisions.js';
import { applyFailedCheck } from '../../src/domain/cases/failing.js';
import { applyCheck, applyTriage } from '../../src/domain/cases/observe.js';
import { initialState } from '../../src/domain/cases/state.js';
import { statusOf } from '../../src/domain/cases/status.js';
import { at } from './events.js';

const FACTS = {
  id: 'c1',
  kind: 'live',
  cause: 'live-edit',
  title: 't',
  addresses: ['x.a'],
  findingCount: 1,
  digest: 'd1',
};
const NAMED = { destroys: [], destroyCount: 0, callers: ['pat'], callerMissing: false, repeatOf: null, ledger: 'l' };
const NOTHING_MORE = { untrackedCount: 0, uncheckedCount: 0, pendingCount: 0, risks: [], spend: null };
const ANY_PATH = { production: false, irreversible: null, undeclared: null, unmutable: null };
const NOTHING_DESTROYED = { deleted: [], destructions: [] };

export const seen = (facts = {}, rest = {}) => ({
  facts: { ...FACTS, ...NAMED, ...NOTHING_MORE, ...ANY_PATH, ...facts },
  owner: 'team',
  dueAt: at(500),
  present: true,
  grew: false,
  justDeparted: false,
  departure: null,
  ...rest,
});

export const gone = (fate, byApply = false, facts = {}) =>
  seen(facts, {
    present: false,
    justDeparted: true,
    departure: {
      ...NOTHING_DESTROYED,
      fates: [fate],
      text: 'it left',
      byApply,
      noticedAt: at(0),
      wasDestructive: 'destroys' in facts,
    },
  });

export function reconcile(first = [seen()], requireTriage = true) {
  const state = initialState('prod');
  let number = 0;
  const triaged = (observations) => ({
    ledger: 'l',
    isOtherState: false,
    brokenPromises: [],
    observations,
    requireTriage,
    lookAgainAt: null,
    grace: null,
  });
  const summary = (verdict, exitCode) =>
    ({ id: `k${++number}`, number, verdict, exitCode, startedAt: at(number), zeroOutOfReach: [] }) as never;
  const run = {
    state,
    plan(...observations) {
      const drifts = observations.some(({ present }) => present);
      applyCheck(state, summary(drifts ? 'drift' : 'clean', drifts ? 2 : 0), triaged(observations), at(number));
      return run.status();
    },
    look: (...observations) => applyTriage(state, triaged(observations), at(number)),
    fail: () => applyFailedCheck(state, summary('unknown', 1), { limit: 2, owner: 'team', dueAt: at(500) }, at(number)),
    send: (name, payload, sender = undefined) => receive(state, name, payload, at(number), 'update', sender),
    signal: (name, payload) => receive(state, name, payload, at(number), 'signal'),
    approve: (payload = {}, sender = undefined) =>
      run.send(
        'approve',
        { case: 'c1', path: 'revert-live', digest: 'd1', actor: 'lee', reason: 'r', ...payload },
        sender,
      ),
    second: (payload = {}) => run.approve({ actor: 'kim', ...payload }),
    note: (payload = {}) => run.send('note', { case: 'c1', text: 'n', actor: 'lee', ...payload }),
    status: () => statusOf(state, at(number)),
  };
  run.plan(...first);
  return run;
}
