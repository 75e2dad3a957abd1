import { WorkflowNotFoundError } from '@temporalio/client';
import { openStore } from '../../src/config/store.js';
import { initialState } from '../../src/domain/cases/state.js';
import { temporalFaultIn } from '../../src/infra/temporal/health.js';
import { findStoreProblem } from '../../src/operator/check.js';
import { buildRow } from '../../src/operator/fleet/row.js';
import { Operator } from '../../src/operator/operator.js';
import { scratchFolder } from '../support/cli.js';
import { configWith } from '../support/notifying.js';

const { folder } = scratchFolder();
const config = configWith({ taskQueue: 'private' });

/** `runs` are what each look at the workflow finds, and the last stays. */
function operatorWith({ polled = ['private'], runs = [], update = () => Promise.resolve({ accepted: true }) }) {
  const describe = async () => {
    const run = runs.length > 1 ? runs.shift() : runs[0];
    if (!run) throw new WorkflowNotFoundError('none', 'drift/prod', undefined);
    const { taskQueue = 'private', attempt } = run;
    return {
      workflowId: 'drift/prod',
      status: { name: 'RUNNING' },
      taskQueue,
      raw: { pendingWorkflowTask: { attempt } },
    };
  };
  const client = {
    options: {},
    withDeadline: (_, work) => work(),
    workflow: { getHandle: () => ({ describe }), executeUpdateWithStart: update },
    workflowService: {
      describeTaskQueue: async ({ taskQueue }) => ({
        pollers: polled.includes(taskQueue.name) ? [{ lastAccessTime: { seconds: Date.now() / 1000 } }] : [],
      }),
      getWorkflowExecutionHistoryReverse: async () => ({
        history: { events: [{ workflowTaskTimedOutEventAttributes: {} }] },
      }),
    },
  };
  return new Operator(config, openStore({ store: folder }), client as never, {} as never);
}

const refusing = () => Promise.reject(new Error('Workflow Task in failed state.'));

test.each([
  ['its queue has no worker', 'prod', { polled: [] }, /--queue private"\.\nNothing was recorded/],
  [
    'it has left the configuration, and only other queues have workers',
    'old',
    {},
    /polls this environment's task queue.*--queue driftwarden/,
  ],
  [
    'its workflow is on an earlier queue',
    'prod',
    { runs: [{ taskQueue: 'gone' }] },
    /task queue gone.* Run "temporal.*\nNothing/,
  ],
  [
    'its task keeps timing out',
    'prod',
    { runs: [{ attempt: 9 }] },
    /timing out, and is at attempt 9.*\nNothing was recorded/,
  ],
  [
    'its task fails once it is sent',
    'prod',
    { runs: [{}, { attempt: 3 }], update: refusing },
    /^The workflow task.*\nIt is not known/,
  ],
  ['Temporal fails for no known cause', 'prod', { update: refusing }, /^Temporal gave an error.*\nIt is not known/],
])('a decision says what became of it when %s', async (_, environment, given, message) => {
  await expect(operatorWith(given).send(environment, 'resume', { actor: 'lee' })).rejects.toThrow(message);
});

const grpcError = (code) => Object.assign(new Error(`${code} raw words`), { code, details: 'its words', metadata: {} });

test.each([
  [14, 'Temporal does not answer.'],
  [4, 'Temporal does not answer.'],
  [16, expect.stringContaining('credentials')],
  [7, expect.stringContaining('credentials')],
  [8, expect.stringContaining('overloaded')],
  [13, 'Temporal gave an error: its words'],
])("gRPC's status %d is put in plain words", (code, message) => {
  expect(temporalFaultIn(new Error('Failed to describe', { cause: grpcError(code) })).message).toEqual(message);
});

test('no other error is blamed on Temporal', () => {
  expect(temporalFaultIn(new Error('why', { cause: new TypeError('because') }))).toBeUndefined();
});

test('a decision that Temporal holds says that it is waiting for a worker', async () => {
  const operator = operatorWith({ update: () => Promise.reject(grpcError(4)) });
  Object.assign(operator.client.workflowService, { pollWorkflowExecutionUpdate: async () => ({}) });
  await expect(operator.send('prod', 'resume', { actor: 'lee' })).rejects.toThrow(
    'Your resume is waiting for a worker',
  );
});

test('a decision is sent while a task is only at its second attempt', async () => {
  const operator = operatorWith({ runs: [{ attempt: 2 }] });
  expect(await operator.send('prod', 'resume', { actor: 'lee' })).toEqual({ accepted: true });
});

test.each([
  ['recordLostCheck', 'UnreadableDocument', 3, 'why'],
  ['saveCheckpoint', 'StoreFailure', 2, undefined],
  ['recordLostCheck', 'TypeError', 6, 'why'],
  ['saveCheckpoint', undefined, 6, undefined],
  ['runCheck', 'TransientFailure', 6, undefined],
])('a wait for a check ends if %s fails with %s at attempt %d: %s', (name, type, attempt, problem) => {
  const lastFailure = { message: 'why', applicationFailureInfo: type && { type } };
  const raw = { pendingActivities: [{ activityType: { name }, attempt, lastFailure }] };
  expect(findStoreProblem({ raw } as never)).toBe(problem);
});

test("the console's row has its own failing task and damaged files, and blames no worker for a rename", () => {
  const schedules = new Map([['prod', { state: { paused: false }, info: { nextActionTimes: [] } }]]);
  const workers = new Map(Object.entries({ private: true, driftwarden: false }));
  const conditions = {
    operator: operatorWith({}),
    problems: [],
    failingChannels: new Set(),
    temporal: { workers, checking: new Map(), schedules, failing: new Set(['drift/prod']) },
    damaged: ['prod', 'other'].map((environment) => ({ environment, problem: `a file of ${environment}` })),
  } as never;
  const problemsOf = (name) =>
    buildRow({ state: initialState(name), recent: [], problem: null }, conditions, 0).problems;
  expect(problemsOf('prod')).toEqual([expect.stringContaining('workflow task keeps failing'), 'a file of prod']);
  expect(problemsOf('old')).toEqual([expect.stringContaining('no longer in the configuration')]);
});
