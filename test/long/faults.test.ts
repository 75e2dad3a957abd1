import { rmSync } from 'node:fs';
import { FAULTS } from '../../bench/faults/faults.js';
import { judge } from '../../bench/faults/oracle.js';
import { runFaults } from '../../bench/faults/run.js';
import { createMachine } from '../../sandbox/machine.js';

// The others cost further plans, and the full run has them.
const DECK = [
  'a machine lost with the lock',
  '500 from git',
  'a full store',
  '429 from GitHub',
  '500 from GitHub',
  '429 from Slack',
  '500 from the webhook',
  'kill -9 of Temporal',
  'kill -9 of a worker',
  'signals out of order',
  'a dropped environment',
  'duplicate signals',
  'a race with continue-as-new',
  'a race with completion',
];

const machine = createMachine();
let run;
beforeAll(async () => {
  const deck = DECK.map((wanted) => FAULTS.find(({ name }) => name === wanted));
  const environments = { files: 1, aws: 0 };
  run = await runFaults(machine, { seed: '1', store: 'folder', environments, deck, gap: 1000, patience: 300_000 });
});
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const counted = (evidence) => Object.entries(judge([evidence])).filter(([, found]) => found.length);

test('a reconcile over two workers ends verified through a dozen faults, with every counter at 0', () => {
  const [evidence] = run.evidence;
  expect(counted(evidence)).toEqual([]);
  expect(evidence.reconciles.map(({ outcome }) => outcome)).toContain('verified');
  expect([evidence.issues.length, evidence.pulls.length]).toEqual([1, 1]);
  expect(run.faults).toEqual(expect.arrayContaining(['kill -9 of a worker', 'kill -9 of Temporal']));
});

test("a lost machine's lock is reported as driftwarden's own, and a person frees it", () => {
  const locks = run.evidence[0].checks.flatMap(({ error }) => error?.lock ?? []);
  expect(locks[0].ours).toEqual({
    work: expect.stringMatching(/^check |^the fix of case /),
    worker: expect.stringMatching(/^\d+@/),
    command: `terraform force-unlock ${locks[0].id}`,
  });
  expect(run.locksFreed).toBeGreaterThan(0);
});

const approvalIn = ({ journal }) => journal.find(({ type }) => type === 'approved');
const lastPlanIn = ({ stateCalls }) => stateCalls.findLastIndex(({ state }) => state.endsWith('-probe'));

test.each([
  ['lost decisions', (evidence) => evidence.decisions.push({ actor: 'unheard', answer: 'taken' })],
  [
    'lost decisions',
    (evidence) => evidence.journal.push({ type: 'rejected', text: '', actor: 'kim' }, approvalIn(evidence)),
  ],
  ['lost decisions', (evidence) => evidence.journal.push({ ...approvalIn(evidence), type: 'approval-void' })],
  ['duplicate', (evidence) => evidence.issues.push(2000)],
  ['duplicate', (evidence) => evidence.pulls.push({ ...evidence.pulls[0], number: 2, state: 'open' })],
  ['overlapping', (evidence) => (evidence.stateCalls[lastPlanIn(evidence)].client = 'plan of another worker')],
  ['false', (evidence) => (evidence.checks.find(({ verdict }) => verdict === 'drift').verdict = 'clean')],
  ['false', (evidence) => (evidence.drifts[0].cure.by = 'revert-live')],
  ['never ended', (evidence) => delete evidence.drifts[0].isSettled],
])('the oracle counts evidence that is doctored to be %s', (counter, doctor) => {
  const evidence = JSON.parse(JSON.stringify(run.evidence[0]));
  // Doctoring a verdict would otherwise count as rewriting a report too.
  evidence.verdictsSeen = {};
  doctor(evidence);
  expect(counted(evidence).map(([name]) => name)).toEqual([expect.stringContaining(counter)]);
});
