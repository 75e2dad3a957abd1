import { jest } from '@jest/globals';
import { parseConfig } from '../../src/config/load.js';
import { receive } from '../../src/domain/cases/decisions.js';
import { differencesIn, matchOfCase, parseFilter } from '../../src/domain/cases/selection.js';
import { UserError } from '../../src/domain/errors.js';
import { instant } from '../../src/domain/time.js';
import { decideMany } from '../../src/operator/decide-many.js';
import { parseDecision, parseSelection } from '../../src/operator/batch.js';
import { groupCases, hashSeen, readInbox } from '../../src/operator/inbox.js';
import { reconcile, seen } from '../support/reconcile.js';

const NOW = Date.parse('2030-01-01T12:00:00Z');
const time = (clock) => `2030-01-01T${clock}:00.000Z`;
const by = (name, clock = '10:30') => ({ name, principal: `arn:aws:sts::1:assumed-role/${name}`, time: time(clock) });

function edit(path, { live = 'a', code = undefined, callers = [by('Admin/pat')], ...rest } = {}) {
  const elements = [{ path, cause: 'live-edit', live, code }];
  const finding = {
    address: 'module.web.aws_instance.app[0]',
    type: 'aws_instance',
    action: 'update',
    cause: 'live-edit',
    destructive: false,
    follows: [],
    identity: {},
    attributes: [{ path: /^\w+/.exec(path)[0], cause: 'live-edit', live, code: code ?? null, elements }],
    attribution: { status: callers.length ? 'named' : 'not-found', callers, leads: [] },
    ...rest,
  };
  return { finding, marks: [], madeAfter: time('10:00'), seenAt: time('11:00') };
}

describe('a filter', () => {
  const TAG = edit('tags["CostCenter"]');
  const PORT = edit('ingress[0].from_port');
  const UNNAMED = edit('size', { callers: [] });
  const FACTS = { owner: 'Web', kind: 'live', risks: [{ kind: 'exposure' }], recommended: { path: 'revert-live' } };
  const HOUR = { since: '2030-01-01T10:00', until: '2030-01-01 11:00 UTC' };

  test.each([
    ['a tag, in any letter case', { tag: ['costcenter'] }, [TAG, edit('tags_all["CostCenter"]')], 'whole'],
    ["a template's tag", { tag: ['Cost*'] }, [edit('tags.CostCenter')], 'whole'],
    ["a resource's first tag", { tag: ['a'] }, [edit('tags', { live: { a: '1' }, code: null })], 'whole'],
    ['one of its first two tags', { tag: ['a'] }, [edit('tags', { live: { a: '1', b: '2' }, code: null })], 'part'],
    ['a tag beside an open port', { tag: ['CostCenter'] }, [TAG, PORT], 'part'],
    ['a tag and what follows from it', { tag: ['CostCenter'] }, [TAG, edit('x', { cause: 'knock-on' })], 'whole'],
    ['another tag', { tag: ['Cost'] }, [TAG], 'none'],
    ['what is inside an attribute', { attribute: ['ingress'] }, [PORT], 'whole'],
    ['any position in a list', { attribute: ['ingress[*].from_port'] }, [PORT], 'whole'],
    ['the start of a name', { attribute: ['ing'] }, [PORT], 'none'],
    ['either of two attributes', { attribute: ['ingress', 'tags.costcenter'] }, [TAG, PORT], 'whole'],
    ['a module', { address: ['module.web'] }, [TAG], 'whole'],
    ['every instance', { address: ['module.web.aws_instance.app'] }, [TAG], 'whole'],
    ['an address with a misspelt end', { address: ['module.web.aws_instanc'] }, [TAG], 'none'],
    ['a type', { type: ['aws_*'], address: ['*.app[0]'] }, [TAG], 'whole'],
    ['a session name', { by: ['PAT'] }, [TAG], 'whole'],
    ['a name that only starts so', { by: ['pa'] }, [TAG], 'none'],
    ['one of two callers', { by: ['pat'] }, [edit('a', { callers: [by('pat'), by('kim')] })], 'part'],
    ['a caller beside an unnamed change', { by: ['pat'] }, [TAG, UNNAMED], 'part'],
    [
      'a caller who explains a part',
      { by: ['pat'] },
      [edit('a', { attribution: { status: 'partial', callers: [by('pat')] } })],
      'part',
    ],
    ['a caller in that hour', { by: ['pat'], ...HOUR }, [TAG], 'whole'],
    ['a caller in the last hour', { by: ['pat'], since: '1h' }, [TAG], 'none'],
    ['a time with a zone', { since: '2030-01-01T12:00+02:00' }, [TAG], 'whole'],
    ['an unnamed change between two checks in that hour', HOUR, [UNNAMED], 'whole'],
    ['an unnamed change that may be older', { since: '90m' }, [UNNAMED], 'part'],
    ['an unnamed change that is older', { since: '30m' }, [UNNAMED], 'none'],
    ['facts of the case', { owner: ['web'], kind: ['live'], risk: ['any'], recommended: ['revert-live'] }, [], 'whole'],
    ['a level of risk', { risk: ['high'] }, [TAG], 'whole'],
    ['a lower level', { risk: ['medium'] }, [TAG], 'none'],
    ['no risk', { risk: ['none'] }, [TAG], 'none'],
    ['a caller, in a case with no findings', { by: ['*'] }, [], 'none'],
  ])('for %s', (_, filter, members, match) => {
    expect(matchOfCase(FACTS, differencesIn(members), parseFilter(filter, NOW))).toBe(match);
  });

  test.each([
    [{ by: [' '] }, '"by" must not be blank'],
    [{ since: '' }, 'how long ago'],
    [{ since: '5' }, 'how long ago'],
    [{ until: '2030-02-30' }, 'how long ago'],
    [{ since: '1h', until: '2h' }, 'must not be before'],
    [{ risk: ['grave'] }, 'must be one of none, medium, high'],
  ])('%j is refused', (filter, message) => expect(() => parseFilter(filter, NOW)).toThrow(message));
});

describe('the inbox', () => {
  const members = {
    a: [edit('tags["Team"]', { callers: [by('pat', '08:00')] })],
    b: [edit('tags["Team"]', { callers: [by('pat', '08:50')] })],
    c: [edit('tags["Team"]', { callers: [by('pat', '11:00')] }), edit('size', { callers: [by('pat', '11:01')] })],
  };
  const drafts = {
    a: { problem: null, patch: 'diff', forAll: null },
    b: { problem: null, patch: null, forAll: { patch: 'diff' }, sharing: { environments: ['staging'] } },
  };
  const cases = Object.entries(members).map(([id, own]) => ({ id, members: own, departures: [], draft: drafts[id] }));
  const store = { snapshot: (key) => Promise.resolve(key === 'l' ? { cases } : undefined) };
  const read = (run, filter = {}) => {
    const stateOf = (name) => (name === 'prod' ? run.state : Promise.reject(new Error('It is damaged.')));
    return readInbox(store, ['prod', 'dev'], stateOf, parseFilter(filter, NOW));
  };
  const open = () => reconcile(Object.keys(members).map((id) => seen({ id })));
  const ids = (list) => list.map(({ id }) => id).join('');

  test('keeps apart what matches in part, and names what it could not read', async () => {
    const inbox = await read(open(), { tag: ['team'] });
    expect([ids(inbox.cases), ids(inbox.partly)]).toEqual(['ab', 'c']);
    expect(inbox.cases[0].changes).toMatchObject([{ attribute: 'tags["Team"]', live: '"a"', code: '(absent)' }]);
    expect(inbox.problems).toEqual(['The cases of dev are not listed: It is damaged.']);
    const wider = await read(open(), { tag: ['team'], partly: true, environment: ['PR*', 'prdo'] });
    expect([ids(wider.cases), wider.problems]).toEqual(['abc', ['No environment matches "prdo".']]);
  });

  test('lists a decided case only on request, and never a case whose findings cannot be shown', async () => {
    const run = open();
    run.approve({ case: 'a' });
    expect([ids((await read(run)).cases), ids((await read(run, { open: true })).cases)]).toEqual(['bc', 'abc']);
    const lost = await read(reconcile([seen({ ledger: 'gone' })]), { environment: ['prod'] });
    expect(lost).toMatchObject({ cases: [], problems: [expect.stringContaining('lost the findings')] });
  });

  test('says whether update-code has a patch', async () => {
    expect((await read(open())).cases.map(({ patch }) => [patch.outlook, patch.forAll])).toEqual([
      ['ready', null],
      ['for-all', 'staging'],
      ['unknown', null],
    ]);
  });

  test("groups a caller's edits into runs, and a change across cases", async () => {
    const inbox = await read(open());
    const grouped = (grouping) => groupCases(inbox.cases, grouping).map((group) => [group.title, ids(group.cases)]);
    expect(grouped('caller')).toEqual([
      ['pat', 'ab'],
      ['pat', 'c'],
    ]);
    expect(groupCases(inbox.cases, 'caller')[0].changed).toEqual({ from: time('08:00'), to: time('08:50') });
    expect(grouped('change')).toEqual([
      ['tag Team', 'ab'],
      ['aws_instance size, tag Team', 'c'],
    ]);
  });
});

/** Environments whose workflows are the real rules, behind an operator that needs no Temporal. */
function fleetOf(environments) {
  const usual = { engine: 'terraform', repo: './infra', schedule: '0 7 * * *', owner: 'team' };
  const runs = Object.fromEntries(
    Object.entries(environments).map(([name, facts]) => [name, reconcile(facts.map((own) => seen(own)))]),
  );
  const settings = Object.fromEntries(Object.keys(runs).map((name) => [name, { ...usual, repo: `./${name}` }]));
  const sent = [];
  const operator = {
    config: parseConfig(JSON.stringify({ environments: settings }), '/etc/dw.yaml'),
    runningWorkflow: () => Promise.resolve({}),
    obstacle: () => Promise.resolve(undefined),
    queryState: (name) => Promise.resolve(runs[name].state),
    state: (name) => Promise.resolve({ state: runs[name].state }),
    send(environment, name, payload) {
      sent.push(`${environment} ${name}`);
      return Promise.resolve(receive(runs[environment].state, name, JSON.parse(JSON.stringify(payload)), instant(NOW)));
    },
  };
  const look = () =>
    Object.entries(runs).flatMap(([environment, { state }]) =>
      state.cases.map((own) => ({ environment, id: own.id, digest: own.digest, seen: hashSeen(own) })),
    );
  const decide = (name, fields, cases = look(), authority = { resolve: (typed) => typed }) =>
    decideMany(operator, authority, { decision: parseDecision(name, { actor: 'lee', reason: 'r', ...fields }), cases });
  return { runs, operator, sent, look, decide };
}

const outcomes = (results) => results.map(({ outcome }) => outcome);
const REVERT = { path: 'revert-live' };
const TWO = [{ id: 'a' }, { id: 'b' }];

describe('a decision on a selection', () => {
  test('is one message for each environment, and a record for each case; a repeat sends nothing', async () => {
    const { runs, sent, look, decide } = fleetOf({ prod: TWO, dev: [{ id: 'c', digest: 'd3' }] });
    const cases = look();
    expect(await decide('approve', REVERT, cases)).toEqual(
      cases.map(({ environment, id }) => ({
        environment,
        id,
        outcome: 'recorded',
        reason: null,
        phase: 'awaiting-revert',
      })),
    );
    expect(outcomes(await decide('approve', REVERT, cases))).toEqual(['unchanged', 'unchanged', 'unchanged']);
    expect(sent).toEqual(['prod approveMany', 'dev approveMany']);
    expect(runs.dev.state.cases[0].approval).toMatchObject({ actor: 'lee', digest: 'd3' });
    expect(runs.prod.state.unsavedJournal.filter(({ type }) => type === 'approved').map((row) => row.case)).toEqual([
      'a',
      'b',
    ]);
  });

  test.each([
    ['approve', REVERT],
    ['reject', {}],
    ['assign', { owner: 'sre' }],
  ])('to %s refuses a changed case alone, and leaves a new case out', async (name, fields) => {
    const { runs, look, decide } = fleetOf({ prod: TWO });
    const cases = look();
    runs.prod.plan(seen({ id: 'a', digest: 'd2' }), seen({ id: 'b' }), seen({ id: 'new' }));
    expect(await decide(name, fields, cases)).toMatchObject([
      { id: 'a', outcome: 'refused', reason: expect.stringContaining('findings changed after you looked') },
      { id: 'b', outcome: 'recorded' },
    ]);
    const isUntouched = ({ approval, rejection, owner }) => !approval && !rejection && owner === 'team';
    expect(runs.prod.state.cases.map(isUntouched)).toEqual([true, false, true]);
    expect(outcomes(await decide(name, fields, cases))).toEqual(['refused', 'unchanged']);
  });

  test.each([
    ['its price', (run) => run.plan(seen({ spend: { applyCode: '$900 a month' } }))],
    ['its caller', (run) => run.plan(seen({ callers: ['kim'] }))],
    ['a rejection', (run) => run.send('reject', { case: 'c1', actor: 'kim', reason: 'no' })],
    ["somebody else's path", (run) => run.approve({ actor: 'kim', path: 'update-code' })],
  ])('is refused if %s came after the look', async (_, happen) => {
    const { runs, sent, look, decide } = fleetOf({ prod: [{}] });
    const cases = look().map((selected) => ({ ...selected, acceptCost: true }));
    happen(runs.prod);
    expect([outcomes(await decide('approve', REVERT, cases)), sent]).toEqual([['refused'], []]);
  });

  test('waves through no cost, unknown caller or missing way back, and gives each only to the case that needs it', async () => {
    const { runs, look, decide } = fleetOf({
      prod: [
        { id: 'cost', spend: { applyCode: '$9 a month' } },
        { id: 'who', callers: [], callerMissing: true },
        { id: 'back', production: true, irreversible: 'a secret changed' },
        { id: 'orphan', kind: 'orphan' },
      ],
    });
    expect((await decide('approve', REVERT)).map(({ reason }) => reason)).toEqual([
      'revert-live adds $9 a month, which you did not accept',
      'the audit log does not name who made this change, and neither did you',
      'a secret changed, and you gave no way back',
      'revert-live does not fit this case, which takes apply-code, adopt, disown',
    ]);
    const accepting = look().map((selected) => ({ ...selected, acceptCost: true }));
    await decide('approve', { ...REVERT, caller: 'kim', rollback: 'set it again' }, accepting);
    const given = runs.prod.state.cases
      .slice(0, 3)
      .map(({ approval }) => [approval.acceptCost, approval.caller, approval.rollback]);
    expect(given).toEqual([
      [true, undefined, undefined],
      [undefined, 'kim', undefined],
      [undefined, undefined, 'set it again'],
    ]);
  });

  test('changes a shared value for all only if that is asked for, and a plain repeat does not take that back', async () => {
    const { runs, decide } = fleetOf({ prod: TWO });
    const forAll = () => runs.prod.state.cases.map(({ approval }) => approval.forAll);
    await decide('approve', { path: 'update-code' });
    expect(forAll()).toEqual([undefined, undefined]);
    await decide('approve', { path: 'update-code', forAll: true });
    expect(outcomes(await decide('approve', { path: 'update-code' }))).toEqual(['unchanged', 'unchanged']);
    expect(forAll()).toEqual([true, true]);
  });

  test('adds a new case to a shared fix, if a case of that fix is selected with it', async () => {
    const { runs, look, decide } = fleetOf({ prod: [...TWO, { id: 'c' }] });
    const UPDATE = { path: 'update-code' };
    await decide('approve', UPDATE, look().slice(0, 2));
    const cases = look().slice(1);
    expect(outcomes(await decide('approve', UPDATE, cases))).toEqual(['recorded', 'recorded']);
    const groups = runs.prod.state.cases.map(({ approval }) => approval.group);
    expect(groups).toEqual([expect.any(String), groups[0], groups[0]]);
    expect(outcomes(await decide('approve', UPDATE, cases))).toEqual(['unchanged', 'unchanged']);
  });

  test('can be the first approval of a destroy, and never the second', async () => {
    const { runs, decide } = fleetOf({ prod: [{ kind: 'orphan', destroys: ['x.a'], destroyCount: 1 }] });
    const APPLY = { path: 'apply-code' };
    expect(await decide('approve', APPLY)).toMatchObject([{ outcome: 'recorded', phase: 'awaiting-second-approval' }]);
    expect(await decide('approve', { ...APPLY, actor: 'kim' })).toMatchObject([
      { outcome: 'refused', reason: expect.stringContaining('name each destroy') },
    ]);
    expect(() => decide('approve', { ...APPLY, actor: 'kim', allowDestroy: ['x.a'] })).toThrow('not "allowDestroy"');
    expect(runs.prod.state.cases[0].approval).toMatchObject({ actor: 'lee', allowDestroy: [] });
    expect(runs.prod.state.cases[0].approval.second).toBeUndefined();
  });

  test('asks for the right to decide in each environment', async () => {
    const { sent, look, decide } = fleetOf({ prod: [{}], dev: [{}] });
    const resolve = (name) => {
      if (name === 'prod') throw new UserError('Not yours.');
      return name;
    };
    expect(await decide('approve', REVERT, look(), { resolve })).toMatchObject([
      { outcome: 'refused', reason: 'Not yours.', phase: null },
      { outcome: 'recorded' },
    ]);
    expect(sent).toEqual(['dev approveMany']);
  });

  test('says which case got no answer, and sends no more to its environment', async () => {
    const { operator, decide } = fleetOf({ prod: TWO, dev: [{}] });
    const { send } = operator;
    operator.send = (environment, ...rest) =>
      environment === 'prod' ? Promise.reject(new Error('No answer.')) : send(environment, ...rest);
    expect(outcomes(await decide('reject', {}))).toEqual(['unknown', 'not-sent', 'recorded']);
  });

  describe('in 80 environments', () => {
    beforeEach(() => jest.useFakeTimers());
    afterEach(() => jest.useRealTimers());

    async function decideWhileSilent(isSilent) {
      const { operator, sent, decide } = fleetOf(
        Object.fromEntries(Array.from({ length: 80 }, (_, at) => [`e${at}`, [{}]])),
      );
      const { queryState } = operator;
      operator.queryState = (name) => (isSilent(name) ? new Promise((end) => setTimeout(end, 6000)) : queryState(name));
      const startedAt = Date.now();
      const [results] = await Promise.all([decide('approve', REVERT), jest.runAllTimersAsync()]);
      return { results, sent, took: Date.now() - startedAt };
    }

    test('waits once for a worker that has died, and sends nothing', async () => {
      const { results, sent, took } = await decideWhileSilent(() => true);
      expect([new Set(outcomes(results)), sent, took]).toEqual([new Set(['not-sent']), [], 12_000]);
    });

    test('is not held back by one workflow that does not answer', async () => {
      const { results, sent } = await decideWhileSilent((name) => name === 'e0');
      expect([results[0].outcome, sent.length]).toEqual(['not-sent', 79]);
    });
  });
});

describe('is refused as a whole', () => {
  const many = (count, environmentOf) =>
    Array.from({ length: count }, (_, at) => ({
      environment: environmentOf(at),
      id: `c${at}`,
      digest: 'd',
      seen: 's',
    }));

  test.each([
    [many(201, String), 'at most 200 cases, and this one has 201'],
    [many(101, () => 'prod'), 'at most 100 cases of one environment'],
    [[...many(1, () => 'prod'), ...many(1, () => 'PROD')], 'twice'],
    [[{ environment: 'prod', id: 'a', seen: 's' }], 'needs its "digest"'],
    [[{ ...many(1, String)[0], acceptCost: 'no' }], 'true or false'],
    ['all', 'must be a list'],
  ])('a bad selection, %#', (cases, message) => expect(() => parseSelection(cases)).toThrow(message));

  test.each([
    [{ path: 'override' }, 'case by case'],
    [{ ...REVERT, forAll: true }, 'only with update-code'],
    [{ path: 'fix' }, 'is not a path'],
    [{ ...REVERT, reason: '<why>' }, 'placeholder'],
    [{ ...REVERT, expires: '2031-01-01' }, 'last day'],
  ])('an approval with %j', (fields, message) => {
    expect(() => parseDecision('approve', { actor: 'lee', reason: 'r', ...fields })).toThrow(message);
  });
});
