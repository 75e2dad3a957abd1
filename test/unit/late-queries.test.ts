import { LateQueryGuard } from '../../src/workflows/late-queries.js';

const run =
  (historyLength, time, { isReplaying = false, isExpired = false, commands = 0 } = {}) =>
  (guard) => {
    guard.activate({ jobs: [{ resolveActivity: {} }], historyLength, isReplaying }, { time, isExpired });
    guard.conclude([...Array(commands).fill({ scheduleActivity: {} }), { startTimer: {} }]);
  };
const replay = (historyLength, time) => run(historyLength, time, { isReplaying: true, isExpired: true });
const ask = (queryId) => (guard) => guard.activate({ jobs: [{ queryWorkflow: { queryId } }] }, {});
const query = ask('legacy_query');
const queryInTask = ask('4c1d');

/** The position of the step at which the run is thrown away, or -1. */
function stopsAt(steps) {
  const guard = new LateQueryGuard();
  return steps.findIndex((step) => {
    try {
      step(guard);
      return false;
    } catch {
      return true;
    }
  });
}

test.each([
  ['events that no task has started on', [run(20, 1), run(30, 1), query]],
  ['the same, after a replay', [replay(20, 1), run(30, 1), query]],
  ['a task that has timed out', [replay(18, 1), run(32, 2, { isExpired: true }), query]],
  ['the start of the task that comes next', [run(20, 1), run(31, 2), query, run(31, 2)]],
  ['events after a task that had nothing to run', [run(12, 1), run(22, 2), query, query, run(23, 3)]],
  ['commands that the next task has no room for', [run(12, 1), run(32, 2, { commands: 2 }), query, run(36, 3)]],
])('a run is thrown away once a query has brought it %s', (_, steps) => {
  expect(stopsAt(steps)).toBe(steps.length - 1);
});

test.each([
  ['queries between tasks', [run(3, 1), query, run(6, 2, { commands: 2 }), query, query, run(11, 3), query]],
  ['a replay, so that asking again is answered', [replay(3, 1), replay(6, 1), query, run(9, 2), query]],
  ['a query that is part of a workflow task', [run(3, 1), run(3, 1), queryInTask, run(3, 1)]],
  ['a slow task that nobody queries', [run(3, 1), run(6, 2, { isExpired: true }), run(9, 3), query]],
])('a run is kept through %s', (_, steps) => {
  expect(stopsAt(steps)).toBe(-1);
});
