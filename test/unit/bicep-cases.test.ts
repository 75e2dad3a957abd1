import { deltaOf } from '../../sandbox/azure/templates/delta.js';
import { expireOverrides } from '../../src/domain/cases/deadlines.js';
import { applyCheck } from '../../src/domain/cases/observe.js';
import { takeOverrides } from '../../src/domain/cases/overrides.js';
import { unmutable } from '../../src/domain/noise/unmutable.js';
import { DAY, later } from '../../src/domain/time.js';
import { recommend } from '../../src/domain/triage/recommend.js';
import { withSettledCause } from '../../src/domain/triage/stateless-causes.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { analyseComparison } from '../../src/modules/engines/bicep/rules/comparison.js';
import { coverageFall, WhatIfOutcomes } from '../../src/modules/engines/bicep/rules/outcomes.js';
import { Sides } from '../../src/modules/engines/bicep/rules/sides.js';
import { readStored } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { parseBicep } from '../../src/modules/engines/bicep/source/parse.js';
import { Tracer } from '../../src/modules/engines/bicep/source/tracing.js';
import { at } from '../support/events.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const ID = '/subscriptions/s/resourceGroups/g/providers/A.b/c/one';
const OTHER = { changeType: 'NoChange', resourceId: `${ID}-other` };
const SKIPPED = { code: 'NestedDeploymentShortCircuited', target: '/deployments/apps' };

function whatIf(change, { diagnostics = [], allowlist = undefined } = {}) {
  const changes = [OTHER, ...(change ? [{ resourceId: ID, ...change }] : [])];
  return readStored({ result: { changes, diagnostics }, options: { now: at(0), allowlist } });
}
function sides(live, code, more?) {
  const [before, after] = [live, code].map((size) => ({ properties: { on: true, ...(size && { size }) } }));
  const delta = deltaOf(before, after);
  return whatIf({ changeType: delta.length ? 'Modify' : 'NoChange', before, after, delta }, more);
}
const missing = whatIf({ changeType: 'Create', after: {} });
const planned = (size) => whatIf({ changeType: 'Create', after: { properties: { size, password: 'withheld' } } });
const findingOf = (plan) => analyseComparison(plan, String).report.findings[0];
const view = (plan) => new Sides(plan, String);

describe('a finding that a later what-if lacks', () => {
  const rule = { type: 'A.b/c', path: 'properties.size', reason: 'r', where: '' };
  test.each([
    ['is redeployed', sides('L', 'S'), sides('S', 'S'), ['converged']],
    ['is encoded', sides('L', 'S'), sides('L', 'L'), ['kept']],
    ['is at a third value', sides('L', 'S'), sides('M', 'M'), ['diverged']],
    ['has only been edited again', sides('L', 'S'), sides('M', 'S'), []],
    ['is still there, with other code', sides('L', 'S'), sides('L', 'M'), []],
    ['has a rule', sides('L', ''), sides('L', '', { allowlist: [rule] }), ['muted']],
    ['has been deleted', sides('L', 'S'), missing, ['removed']],
    ['is behind an expression', sides('L', 'S'), sides('L', "[reference('a').b]"), ['unseen']],
    ['is ignored', sides('L', 'S'), whatIf({ changeType: 'Ignore' }), ['unseen']],
    ['is not worked out', sides('L', 'S'), whatIf({ changeType: 'Deploy' }), ['unseen']],
    ['is not listed', sides('L', 'S'), whatIf(null), ['unseen']],
    ['is created', missing, sides('S', 'S'), ['converged']],
    ['is created as planned', planned('small'), sides('Small', 'Small'), ['converged']],
    ['is created with other values', planned('small'), sides('huge', 'huge'), ['remade']],
    ['is no longer declared', missing, whatIf(null), ['kept']],
    ['is in a module that is now skipped', missing, whatIf(null, { diagnostics: [SKIPPED] }), ['unseen']],
  ])('%s', (_, earlier, next, fates) => {
    expect(new WhatIfOutcomes(view(earlier), view(next), true).of(findingOf(earlier), findingOf(next))).toEqual(fates);
  });

  test('coverage has fallen when a resource is lost from view, even if another takes its place', () => {
    expect(coverageFall(view(sides('S', 'S')), view(whatIf({ ...OTHER, resourceId: `${ID}2` })))).toContain(ID);
    expect(coverageFall(view(whatIf(null)), view(sides('S', 'S')))).toBeUndefined();
  });

  test('holds its case open, with requireTriage off, until it is seen again or a note closes it', () => {
    const hidden = () => {
      const run = reconcile([seen()], false);
      run.approve();
      expect(run.plan(gone('unseen')).phase).toBe('out-of-sight');
      return run;
    };
    expect(hidden().plan(gone('converged')).phase).toBe('verified');
    const noted = hidden();
    noted.note();
    expect(noted.status().phase).toBe('closed');
  });
});

describe('the cause and the path', () => {
  const code = (size) =>
    `param size string = '${size}'\nresource r 'A.b/c@1' = {\n name: 'one'\n properties: { size: size }\n}`;

  /** `older` is the file before the last commit. */
  async function triaged(plan, { older = code('S'), last = undefined, status = 'not-found', kind = undefined }) {
    const root = {
      template: 'main.bicep',
      paths: [],
      sources: new Map([['main.bicep', parseBicep(code('S'), 'main.bicep')]]),
    };
    const commit = { commit: 'c0ffee', author: 'Sam', date: at(5), subject: 's', files: ['main.bicep'] };
    const history = { commitsTouching: async () => [commit], fileAt: async () => older };
    const earlier = last && findingOf(last);
    const lastRun = last && { sides: view(last), findings: new Map(earlier ? [[ID, earlier]] : []), startedAt: at(1) };
    const past = { history, now: view(plan), last: lastRun };
    const entry = { ...root, parameterFile: undefined, parameters: {} };
    const [finding] = await new Tracer(root as never, entry, analyseComparison(plan, String), past as never).findings();
    const callers = kind ? [{ kind, name: 'n', explains: ['properties.size'] }] : [];
    return withSettledCause({ ...finding, attribution: { status: kind ? 'named' : status, callers } } as never);
  }

  const moved = { older: code('L') };
  test.each([
    ['a commit moved on from the live value', sides('L', 'S'), moved, 'unapplied-code', 'apply-code'],
    [
      'the pipeline wrote that old value',
      sides('L', 'S'),
      { ...moved, kind: 'pipeline' },
      'unapplied-code',
      'apply-code',
    ],
    ['a person put the old value back', sides('L', 'S'), { ...moved, kind: 'person' }, 'live-edit', 'revert-live'],
    ['the log cannot say whether one did', sides('L', 'S'), { ...moved, status: 'not-checked' }, 'undetermined', null],
    ['the last run saw the new value live', sides('L', 'S'), { ...moved, last: sides('S', 'S') }, 'undetermined', null],
    [
      'only the last run shows that the code moved',
      sides('L', 'S'),
      { last: sides('L', 'L') },
      'unapplied-code',
      'apply-code',
    ],
    ['the code moved under an undecided edit', sides('L', 'S'), { last: sides('L', 'M') }, 'undetermined', null],
    ['nothing says', sides('L', 'S'), {}, 'undetermined', null],
    ['the pipeline deployed another parameter', sides('L', 'S'), { kind: 'pipeline' }, 'undetermined', 'override'],
    ['a stranger edited it', sides('L', 'S'), { kind: 'unrecognised' }, 'live-edit', 'revert-live'],
    ['a commit declared it', missing, { older: '' }, 'unapplied-code', 'apply-code'],
    ['the last run saw it live', missing, { older: '', last: sides('S', 'S') }, 'undetermined', null],
    ['a person deleted it', missing, { older: '', kind: 'person' }, 'live-delete', 'revert-live'],
  ])('where %s', async (_, plan, evidence, cause, path) => {
    const finding = await triaged(plan, evidence);
    expect([finding.cause, recommend('live', [finding], CLOUD_RULES).path]).toEqual([cause, path]);
  });
});

test.each([
  [{ properties: { size: 'L' } }, { properties: {} }, undefined],
  [{ properties: { size: 'L' } }, { properties: { size: 'S' } }, 'the template sets that value'],
  [{ properties: { securityRules: [{ name: 'ssh' }] } }, { properties: { securityRules: [] } }, 'no rule covers'],
])('the path noise, from %j to %j, is refused because: %s', (before, after, why) => {
  const finding = findingOf(whatIf({ changeType: 'Modify', before, after, delta: deltaOf(before, after) }));
  expect(unmutable([finding], CLOUD_RULES)).toEqual(why && expect.stringContaining(why));
});

describe('an override', () => {
  const terms = { path: 'override', set: { size: 'L' } };
  const open = () => reconcile([seen({ overridable: true }), seen({ id: 'c2', overridable: true })], false);

  test.each([
    [{ set: undefined }, 'give "set"'],
    [{ set: { size: 3 } }, 'each as a string'],
    [{ set: { adminPassword: 'x' } }, 'named like a secret'],
    [{ expires: '2999-01-01' }, 'at most 90 days'],
    [{ expires: '2001-01-01' }, 'in the past'],
    [{ path: 'revert-live' }, '"set" goes with override'],
    [{ case: 'c2', set: { SIZE: 'M' } }, 'case c1 has the override size=L'],
  ])('is refused with %j', (payload, reason) => {
    const run = open();
    run.approve(terms);
    expect(run.approve({ ...terms, ...payload })).toEqual({ accepted: false, reason: expect.stringContaining(reason) });
  });

  test('is not for a plan, and for one run needs a reason and is used up', () => {
    const run = reconcile();
    expect(run.approve(terms)).toMatchObject({ reason: expect.stringContaining("for a template's parameter") });
    expect(run.send('check', { actor: 'lee', set: terms.set }).accepted).toBe(false);
    run.send('check', { actor: 'lee', set: terms.set, reason: 'r' });
    expect([takeOverrides(run.state, at(2)).length, takeOverrides(run.state, at(3)).length]).toEqual([1, 0]);
  });

  test('outlasts the approval of the real fix, and ends with a rejection or at its expiry', () => {
    const run = open();
    run.approve(terms);
    run.approve({ path: 'update-code', ref: 'fix' });
    expect(takeOverrides(run.state, at(9))).toMatchObject([
      { name: 'size', case: 'c1', expiresAt: later(at(1), 7 * DAY) },
    ]);
    run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' });
    expect(takeOverrides(run.state, at(9))).toEqual([]);

    run.approve(terms);
    run.state.request = null;
    expireOverrides(run.state, later(at(1), 7 * DAY));
    expect(run.state).toMatchObject({ overrides: [], request: { manual: true }, cases: [{ approval: null }, {}] });
  });

  test('stops a clean run from verifying or being accepted', () => {
    const run = reconcile([seen()], false);
    run.approve();
    const check = { id: 'o', verdict: 'clean', exitCode: 0, overridden: true, zeroOutOfReach: [] };
    applyCheck(run.state, check as never, { observations: [gone('converged')], brokenPromises: [] } as never, at(2));
    expect(run.status()).toMatchObject({ phase: 'verifying', waiting: { for: 'a run with no override' } });
    expect(run.send('accept', { actor: 'lee', reason: 'r' }).accepted).toBe(false);
    expect(run.plan().phase).toBe('verified');
  });
});
