// The oracle's rules for a cloud. test/long/faults.test.ts doctors the evidence of a real run for its other rules.
import { judge } from '../../bench/faults/oracle.js';

const START = Date.parse('2026-01-10T00:00:00Z');
const at = (second) => START + second * 1000;
const time = (second) => new Date(at(second)).toISOString();
const spanOf = (id, from) => ({ id, startedAt: time(from), finishedAt: time(from + 9), exitCode: 0 });
const LISTINGS = ['ListUserPolicies', 'ListAttachedUserPolicies', 'ListGroupsForUser'];

/** A volume is edited and put back, then a policy is added and removed. Each is found, and a last check is clean. */
function evidence() {
  const volume = () => ({
    address: 'aws_ebs_volume.data',
    attributes: [{ path: 'iops', live: 4100 }],
    caller: { name: 'kim' },
    cost: { keepLive: 0.6, fetchedAt: time(12) },
  });
  const policy = {
    address: 'aws_iam_user.deploy',
    member: { name: 'policy p1' },
    attributes: [],
    caller: { name: 'pat' },
  };
  const drift = (address, made, from) => ({
    address,
    made,
    from: at(from),
    cure: { at: at(from + 20) },
    isSettled: true,
  });
  return {
    name: 'prod',
    drifts: [
      drift('aws_ebs_volume.data', { by: 'kim', value: '4100', monthly: 0.6 }, 0),
      drift('aws_iam_user.deploy', { by: 'pat', value: 'p1' }, 25),
    ],
    checks: [
      { verdict: 'drift', findings: [volume()], check: spanOf('k1', 10) },
      { verdict: 'drift', findings: [policy], check: spanOf('k2', 30) },
      { verdict: 'clean', findings: [], check: spanOf('k3', 50) },
    ],
    snapshots: [{ checkId: 'k1', cases: [{ members: [{ finding: volume() }] }] }],
    verdictsSeen: { k1: 'drift', k3: 'clean' },
    stateCalls: [11, 31, 51].map((second) => ({ at: at(second), state: 'prod', method: 'LOCK', client: 'plan 1' })),
    listings: [32, 52].flatMap((second) => LISTINGS.map((name) => ({ at: at(second), call: `Action=${name}` }))),
    priceAnswers: [
      { at: at(13), body: '{"NextToken":"more"}' },
      { at: at(14), body: '{}' },
    ],
    inquiries: [{ key: 'kept.json', answer: 'store/kept.json is damaged: it is empty' }],
    ...Object.fromEntries(
      ['journal', 'reconciles', 'decisions', 'repointed', 'issues', 'pulls'].map((key) => [key, []]),
    ),
  };
}

const costIn = ({ checks }) => checks[0].findings[0].cost;
const LONG_AGO = time(-2 * 24 * 3600);

test.each([
  ['nothing', 'it is true', () => undefined],
  ['nothing', 'an old price is marked', (all) => Object.assign(costIn(all), { fetchedAt: LONG_AGO, stale: true })],
  ['wrong callers', 'a report names the bystander', ({ checks }) => (checks[0].findings[0].caller.name = 'pat')],
  ['wrong callers', 'a member has another maker', ({ checks }) => (checks[1].findings[0].caller.name = 'kim')],
  [
    'wrong callers',
    'a later look at the log names somebody else',
    ({ snapshots }) => (snapshots[0].cases[0].members[0].finding.attribution = { callers: [{ name: 'pat' }] }),
  ],
  [
    'false clean or verified',
    'a member goes unreported',
    ({ checks }) => Object.assign(checks[1], { verdict: 'clean', findings: [] }),
  ],
  ['clean without a listing', 'a listing was not answered', ({ listings }) => listings.pop()],
  ['prices that the list did not give', 'the last page never came', ({ priceAnswers }) => priceAnswers.pop()],
  ['prices that the list did not give', 'the figure is wrong', (all) => (costIn(all).keepLive = 0.5)],
  [
    'prices that the list did not give',
    'it is given as free',
    (all) => Object.assign(costIn(all), { keepLive: 0, fetchedAt: null }),
  ],
  ['prices that the list did not give', 'an old price is not marked', (all) => (costIn(all).fetchedAt = LONG_AGO)],
  ['damaged files that status did not name', 'status is silent', ({ inquiries }) => (inquiries[0].answer = '{}')],
  ['lost or rewritten reports', 'a verdict changed', ({ checks }) => (checks[2].verdict = 'unknown')],
  ['lost or rewritten reports', 'a report has gone', ({ checks }) => checks.pop()],
])('it counts %s when %s', (counter, _, doctor) => {
  const doctored = evidence();
  doctor(doctored);
  const counted = Object.entries(judge([doctored])).flatMap(([name, found]) => (found.length ? name : []));
  expect(counted.join() || 'nothing').toBe(counter);
});
