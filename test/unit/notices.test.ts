import { parseConfig } from '../../src/config/load.js';
import { flagOverdue, nextWorkAt } from '../../src/domain/cases/deadlines.js';
import { buildNotice } from '../../src/domain/notify/notice.js';
import { hasSpread } from '../../src/domain/triage/case-findings.js';
import { CLOUD_RULES, planVariables } from '../../src/modules/clouds/index.js';
import { at } from '../support/events.js';
import { configWith } from '../support/notifying.js';
import { edited, findingOf, rule } from '../support/plans.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const DAY = 24 * 60;

/** What each kind of channel is told by the next checkpoint. */
function saved({ state }) {
  const told = (interest) => buildNotice(state, interest)?.events.map(({ type }) => type) ?? [];
  const all = { alerts: told('alerts'), news: told('news'), everything: told('everything') };
  state.unsavedJournal = [];
  return all;
}

test('drift is told when it opens, spreads or comes back, and not when a value moves again', () => {
  const run = reconcile();
  expect(saved(run).alerts).toEqual(['drift']);
  run.plan(seen());
  run.plan(seen({ digest: 'd2' }, { grew: true }));
  expect(saved(run).everything).toEqual([]);
  run.plan(seen({ digest: 'd3' }, { grew: true, spread: true }));
  expect(saved(run).alerts).toEqual(['spread']);
  run.plan(gone('converged'));
  expect(saved(run)).toMatchObject({ news: [], everything: ['progress'] });
  run.plan(seen({}, { grew: true }));
  expect(saved(run).alerts).toEqual(['spread']);
});

test.each([
  [{ size: 3, ingress: [rule(22, '10.0.0.0/8')] }, false],
  [{ size: 2, ingress: [] }, false],
  [{ size: 2, ingress: [rule(22, '10.0.0.0/8')], name: 'b' }, true],
  [{ size: 2, ingress: [rule(22, '10.0.0.0/8'), rule(23, '10.0.0.0/8')] }, true],
  [{ size: 2, ingress: [rule(22, '0.0.0.0/0')] }, true],
])('whether a case has spread when live becomes %j: %s', (live, expected) => {
  const caseOf = (values) => {
    const state = { size: 1, ingress: [], name: 'a' };
    const finding = findingOf(edited('aws_security_group.a', { state, live: { ...state, ...values } }));
    return { kind: 'live', members: [{ finding }] } as never;
  };
  expect(hasSpread(caseOf(live), caseOf({ size: 2, ingress: [rule(22, '10.0.0.0/8')] }), CLOUD_RULES)).toBe(expected);
});

test.each([1, 4])('%i failed checks in a row are told once, and so is their end', (count) => {
  const run = reconcile([]);
  expect(saved(run).everything).toEqual([]);
  for (let index = 0; index < count; index++) run.fail();
  expect(saved(run).everything).toEqual(['unknown']);
  run.plan();
  expect(saved(run)).toMatchObject({ alerts: [], everything: ['recovered'] });
});

test('an overdue case is told once, then once a day, until it is held', () => {
  const run = reconcile();
  saved(run);
  const toldAt = (minute) => (flagOverdue(run.state, at(minute)), saved(run).alerts);
  const minutes = [499, 500, 501, 499 + DAY, 500 + DAY, 501 + DAY, 500 + 5 * DAY, 501 + 5 * DAY];
  expect(minutes.map(toldAt)).toEqual([[], ['overdue'], [], [], ['reminder'], [], ['reminder'], []]);
  expect(nextWorkAt(run.state, at(501 + 5 * DAY))).toBe(at(500 + 6 * DAY));
  run.note({ holdUntil: at(9 * DAY) });
  expect([8 * DAY, 9 * DAY].map(toldAt)).toEqual([[], ['overdue']]);
});

test('a reconcile that is verified is news, and one that is overtaken is an alert', () => {
  const good = reconcile();
  good.approve();
  saved(good);
  good.plan(gone('converged'));
  expect(saved(good)).toMatchObject({ alerts: [], news: ['ended'] });

  const bad = reconcile();
  saved(bad);
  bad.plan(gone('converged', true));
  expect(saved(bad).alerts).toEqual(['overtaken']);
  bad.note();
  expect(buildNotice(bad.state, 'alerts')).toMatchObject({
    alert: true,
    events: [{ type: 'ended', outcome: 'overtaken' }],
  });
});

test.each([
  [{ issue: true }, 'notify.issue needs github'],
  [{ slack: { urlEnv: 'https://hooks.example/T0/hunter2' } }, 'urlEnv must be the name of an environment variable'],
  [{ slack: 'https://hooks.example/T0/hunter2' }, 'notify.slack must be a map of keys'],
  [{ webhook: { secret: 'hunter2' } }, 'notify.webhook.secret is not a known key'],
  [{ actionGroup: true }, 'notify.actionGroup.id is missing'],
  [{ actionGroup: { id: 'ops' } }, 'must be the resource id of an action group'],
])('notify: %j is refused, and no value is quoted', (notify, message) => {
  expect(() => configWith({ notify })).toThrow(message);
  expect(() => configWith({ notify })).not.toThrow('hunter2');
});

test("no plan is given any environment's URL or secret, whatever it passes on", () => {
  const usual = 'engine: terraform, schedule: "@daily", owner: o, passEnv: "A*"';
  const notify = '{ slack: { urlEnv: A_URL }, webhook: { urlEnv: AWS_HOOK, secretEnv: TF_VAR_KEY }, issue: false }';
  const text = `environments:\n  a: { ${usual}, repo: a, notify: ${notify} }\n  b: { ${usual}, repo: b }`;
  const parent = { A_URL: 'secret', AWS_HOOK: 'secret', TF_VAR_KEY: 'secret', A_PLAIN: 'plain' };
  const given = [...parseConfig(text, '/c/c.yaml').environments.values()].map((environment) =>
    planVariables(environment, parent),
  );
  expect(given.map((variables) => Object.keys(parent).filter((name) => name in variables))).toEqual([
    ['A_PLAIN'],
    ['A_PLAIN'],
  ]);
});
