import { reconcileChecks } from '../../src/domain/cases/approval.js';
import { addedSpend } from '../../src/domain/fixes/spend.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const refusedFor = (text) => ({ accepted: false, reason: expect.stringContaining(text) });

describe('a destroy', () => {
  const orphans = (facts = {}) => seen({ kind: 'orphan', destroys: ['x.a', 'x.b'], destroyCount: 2, ...facts });
  const named = { path: 'apply-code', allowDestroy: ['x.a', 'x.b'] };
  function approvedOnce(facts = {}) {
    const run = reconcile([orphans(facts)]);
    expect(run.approve({ path: 'apply-code' }).accepted).toBe(true);
    return run;
  }

  test('waits for a second approver, and holds back every other apply', () => {
    const run = reconcile([orphans(), seen({ id: 'c2', kind: 'code' })]);
    run.approve(named);
    run.approve({ case: 'c2', path: 'apply-code' });
    expect(run.status().cases.map(({ phase }) => phase)).toEqual(['awaiting-second-approval', 'blocked']);
    const [driftCase] = run.state.cases;
    expect(reconcileChecks(driftCase, driftCase.approval, [])[0]).toMatchObject({ result: 'refused' });
    run.second(named);
    expect(run.status().cases.map(({ phase }) => phase)).toEqual(['awaiting-apply', 'awaiting-apply']);
  });

  test.each([
    [{}, { ...named, actor: 'LEE' }, 'somebody else'],
    [{}, { path: 'apply-code' }, 'would destroy x.a, x.b'],
    [{}, { ...named, allowDestroy: ['x.a'] }, 'would destroy x.b'],
    [{}, { ...named, allowDestroy: ['x.*'] }, 'does not destroy x.*'],
    [{}, { ...named, digest: 'd0' }, 'changed after you looked'],
    [{ untrackedCount: 4 }, named, '"acceptUntracked": 4'],
    [{ untrackedCount: 4 }, { ...named, acceptUntracked: 3 }, '"acceptUntracked": 4'],
    [{ uncheckedCount: 1 }, { ...named, acceptUntracked: 9 }, '"acceptUnchecked"'],
  ])('with %j is not let through by %j', (facts, second, reason) => {
    const run = approvedOnce(facts);
    expect(run.second(second)).toEqual(refusedFor(reason));
    expect(run.status().phase).toBe('awaiting-second-approval');
  });

  test('keeps both approvals when either signal comes again', () => {
    const run = approvedOnce();
    run.second(named);
    const before = JSON.stringify(run.state);
    expect([run.approve({ path: 'apply-code' }).accepted, run.second(named).accepted]).toEqual([true, true]);
    expect(JSON.stringify(run.state)).toBe(before);
  });

  test.each([
    [{ untrackedCount: 3 }, 'awaiting-apply'],
    [{ untrackedCount: 5 }, 'awaiting-second-approval'],
    [{ untrackedCount: 4, uncheckedCount: 1 }, 'awaiting-second-approval'],
  ])('of 4 untracked resources, and then %j, is %s', (facts, phase) => {
    const run = approvedOnce({ untrackedCount: 4 });
    run.second({ ...named, acceptUntracked: 4 });
    expect(run.plan(orphans(facts)).phase).toBe(phase);
  });
});

describe('spend', () => {
  const cost = (applyCode, rest = {}) => ({ status: 'priced', applyCode, keepLive: applyCode && -applyCode, ...rest });
  const finding = (address, action, priced) => ({ address, action, cost: priced, attributes: [] });

  test.each([
    [[finding('x.a', 'update', cost(-500))], 'keepLive', '$500.00 a month'],
    [[finding('x.a', 'update', cost(-500))], 'applyCode', undefined],
    [[finding('x.a', 'update', cost(-500)), finding('x.b', 'create', cost(20))], 'applyCode', '$20.00 a month'],
    [[finding('x.a', 'create', cost(null))], 'applyCode', 'an amount that is not priced for x.a'],
    [[finding('x.a', 'delete', cost(null))], 'applyCode', undefined],
    [
      [finding('x.a', 'update', cost(null, { perUnit: { applyCode: 15 } }))],
      'applyCode',
      'a charge for each unit of x.a',
    ],
  ])('of %j, by %s, is %s', (findings, direction, text) => {
    expect(addedSpend(findings as never, direction as never, CLOUD_RULES)).toBe(text);
  });

  const LOG = 'aws_cloudwatch_log_group';
  test.each([
    [LOG, [['retention_in_days', 7, 30]], ['applyCode']],
    [LOG, [['retention_in_days', 30, 7]], ['keepLive']],
    // For a log group, 0 means for ever.
    [LOG, [['retention_in_days', 0, 30]], ['keepLive']],
    [LOG, [['retention_in_days', 30, 0]], ['applyCode']],
    [
      LOG,
      [
        ['retention_in_days', 7, 30],
        ['tags.team', 'a', 'b'],
      ],
      ['applyCode'],
    ],
    [
      LOG,
      [
        ['retention_in_days', 7, 30],
        ['log_group_class', 'STANDARD', 'INFREQUENT_ACCESS'],
      ],
      ['keepLive', 'applyCode'],
    ],
    ['aws_db_instance', [['backup_retention_period', 0, 7]], ['applyCode']],
    ['aws_redshift_cluster', [['manual_snapshot_retention_period', -1, 7]], ['keepLive', 'applyCode']],
    ['Microsoft.OperationalInsights/workspaces', [['properties.retentionInDays', 730, 365]], ['keepLive']],
  ])('of %s with the attribute, live value and code %j is added only by %j', (type, changes, directions) => {
    const attributes = changes.map(([path, live, code]) => ({ elements: [{ path, live, code }] }));
    const findings = [{ ...finding('x.a', 'update', cost(null)), type, attributes }];
    const adds = (direction) => addedSpend(findings as never, direction, CLOUD_RULES);
    expect(['keepLive', 'applyCode'].filter(adds)).toEqual(directions);
  });

  test('has to be accepted, in the direction of the path alone', () => {
    const run = reconcile([seen({ spend: { keepLive: '$500.00 a month' } })]);
    expect(run.approve({ path: 'update-code' })).toEqual(refusedFor('adds $500.00 a month; give "acceptCost"'));
    expect(run.approve({ path: 'update-code', acceptCost: true }).accepted).toBe(true);
    expect(run.approve().accepted).toBe(true);
  });
});

test('a production revert that the case cannot undo needs its way back in writing', () => {
  const irreversible = 'the live value of x.a.password is secret';
  const run = reconcile([seen({ production: true, irreversible })]);
  for (const path of ['revert-live', 'apply-code']) expect(run.approve({ path })).toEqual(refusedFor('"rollback"'));
  expect(run.approve({ rollback: 'version 7 in the vault' }).accepted).toBe(true);
  expect(reconcile([seen({ irreversible })]).approve().accepted).toBe(true);
});

test('noise is refused where no rule may cover the case', () => {
  const run = reconcile([seen({ unmutable: 'no rule covers a security group' })]);
  expect(run.approve({ path: 'noise' })).toEqual(refusedFor('security group'));
});

describe('a check with no evidence', () => {
  const checkIn = ({ state: { cases } }, name) =>
    reconcileChecks(cases[0], cases[0].approval, cases).find((check) => check.name.includes(name));

  test('does not say that an apply overwrites nothing while the checks fail', () => {
    const run = reconcile([seen({ kind: 'code' })]);
    run.approve({ path: 'apply-code' });
    expect(checkIn(run, 'overwrites').result).toBe('passed');
    run.fail();
    run.fail();
    expect(checkIn(run, 'overwrites').reason).toContain('its checks are failing');
  });

  test('nor while an undecided live change is out of sight', () => {
    const run = reconcile([seen({ kind: 'code' }), seen({ id: 'c2' })]);
    run.plan(seen({ kind: 'code' }), gone('unseen', false, { id: 'c2' }));
    run.approve({ path: 'apply-code' });
    expect(checkIn(run, 'overwrites').reason).toContain('no longer compares c2');
  });

  test("says when it rests on the approver's word", () => {
    const run = reconcile([seen({ callerMissing: true, production: true, irreversible: 'it is secret' })]);
    run.approve({ caller: 'pat', rollback: 'ask pat' });
    expect(checkIn(run, 'who made').note).toContain('the audit log does not show it');
    expect(checkIn(run, 'rollback').note).toContain("the approver's words");
  });
});
