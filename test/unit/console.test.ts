import { join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { personIn } from '../../src/console/access/provider.js';
import { roleIn } from '../../src/console/access/roles.js';
import { formToMessage, packAddress } from '../../src/console/forms.js';
import { triageCard } from '../../src/console/pages/case/index.js';
import { linkOut } from '../../src/console/parts/basics.js';
import { comparison } from '../../src/console/parts/finding.js';
import { phaseLabel } from '../../src/console/parts/status.js';
import { renderValue } from '../../src/console/parts/values.js';
import { initialState } from '../../src/domain/cases/state.js';
import { computeTrend } from '../../src/domain/history/trends.js';
import { Muter } from '../../src/domain/noise/rules.js';
import { HOUR } from '../../src/domain/time.js';
import { noteSentences, triageNote } from '../../src/domain/triage/note.js';
import { FolderStore } from '../../src/infra/store/folder-store.js';
import { Store } from '../../src/infra/store/store.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { asCsv, asJson } from '../../src/operator/audit.js';
import { changesBetween } from '../../src/operator/changes.js';
import { Records } from '../../src/operator/fleet/records.js';
import { buildRow } from '../../src/operator/fleet/row.js';
import { Operator } from '../../src/operator/operator.js';
import { missedCheck } from '../../src/operator/standing.js';
import { scratchFolder } from '../support/cli.js';

const scratch = scratchFolder();
const configOf = (prod = {}, rest = {}) => {
  const usual = { engine: 'terraform', repo: './infra', schedule: '0 7 * * 1-5', owner: 'team' };
  return parseConfig(JSON.stringify({ environments: { prod: { ...usual, ...prod } }, ...rest }), '/etc/dw.yaml');
};
const FRIDAY = '2030-01-04T07:00:30.000Z';

describe('a check is late', () => {
  test.each([
    ['not over a weekend with none due', {}, '2030-01-07T07:05Z', false, null],
    ['once its jitter and five minutes have passed', {}, '2030-01-07T07:07Z', false, '2030-01-07T07:00:00.000Z'],
    ['not while it runs', {}, '2030-01-07T07:50Z', true, null],
    ['although one runs, if that came days late', {}, '2030-01-09T07:01Z', true, '2030-01-07T07:00:00.000Z'],
    [
      "in the schedule's zone",
      { timeZone: 'America/New_York' },
      '2030-01-04T13:00Z',
      false,
      '2030-01-04T12:00:00.000Z',
    ],
    ['after an interval', { schedule: '@every 1h' }, '2030-01-04T08:10Z', false, '2030-01-04T08:00:30.000Z'],
  ])('%s', (_, settings, now, isChecking, due) => {
    expect(missedCheck(configOf(settings).environments.get('prod'), FRIDAY, isChecking, Date.parse(now))).toBe(due);
  });
});

describe('a clean environment', () => {
  const labelWith = ({
    state = {},
    problem = null,
    temporal = {},
    problems = [],
    taskQueue = undefined,
    failing = ['webhook.prod', 'slack.dev'],
  }) => {
    const lastCheck = { id: 'k', verdict: 'clean', startedAt: FRIDAY };
    const schedules = new Map([['prod', { state: { paused: false }, info: { nextActionTimes: [] } }]]);
    const usual = { workers: new Map([['driftwarden', true]]), checking: new Map(), schedules };
    const conditions = {
      operator: new Operator(configOf({ taskQueue, notify: { slack: 'true' } })),
      temporal: { ...usual, ...temporal },
      problems,
      failingChannels: new Set(failing),
    };
    const record = { state: { ...initialState('prod'), lastCheck, ...state }, recent: [], problem };
    return phaseLabel(buildRow(record, conditions, Date.parse(FRIDAY) + HOUR));
  };

  test('is green', () => expect(labelWith({})).toEqual(['Clean', 'good']));

  test.each([
    ['with no worker', { problems: ['No worker is running.'] }],
    ['with no worker on its own queue', { taskQueue: 'private' }],
    ['while its notices fail', { failing: ['slack.prod'] }],
    ['under an override', { state: { lastCheck: { verdict: 'clean', startedAt: FRIDAY, overridden: true } } }],
    ['with no schedule', { temporal: { schedules: new Map() } }],
    ['with a paused schedule', { temporal: { schedules: new Map([['prod', { state: { paused: true } }]]) } }],
    ['with a damaged checkpoint', { problem: 'it is damaged' }],
    ['while it is paused', { state: { pause: { until: '2031', actor: 'lee', reason: '' } } }],
  ])('is not green %s', (_, given) => expect(labelWith(given)[1]).not.toBe('good'));
});

test('the fleet is read with one listing, and then only where a checkpoint has changed', async () => {
  const reads = [];
  class Counting extends FolderStore {
    read = (key) => (reads.push(key), super.read(key));
    list = (key) => (reads.push(key), super.list(key));
  }
  const folder = join(scratch.folder, 'fleet');
  const names = ['a', 'a.b', '7.c'];
  const save = (name, revision) => openStore({ store: folder }).checkpoints.save({ ...initialState(name), revision });
  for (const name of names) await save(name, 9);
  const records = new Records(new Store(new Counting(folder)));
  await records.refresh([...names, 'unchecked']);
  reads.length = 0;
  await save('a.b', 10);
  await records.refresh([...names, 'unchecked']);
  expect(reads).toEqual(['revisions', 'environments/a.b/checkpoint.json']);
  expect(await new FolderStore(folder).list('revisions')).toEqual(['10.a.b', '9.7.c', '9.a']);

  await records.learn({ ...initialState('a'), revision: 11 });
  expect((await records.read('a')).state.revision).toBe(11);
  scratch.write('fleet/environments/a/checkpoint.json', '{');
  expect((await records.read('a')).problem).toContain('is damaged');
});

describe('access', () => {
  const usual = { console: { access: { viewers: ['staff'], approvers: 'sre' } } };
  test.each([
    [{}, {}, ['sre'], 'prod', null],
    [{}, usual, ['staff'], 'prod', 'viewer'],
    [{}, usual, ['Staff'], 'prod', null],
    [{ approvers: 'dba' }, usual, ['sre'], 'prod', null],
    [{ approvers: 'dba' }, usual, ['dba'], 'prod', 'approver'],
    [{ viewers: '' }, usual, ['staff'], 'prod', null],
    [{ viewers: '*' }, usual, [], 'prod', 'viewer'],
    [{}, usual, ['sre'], 'removed', null],
    [{}, usual, ['dba'], 'removed', 'approver'],
    [{}, usual, ['staff'], 'removed', 'viewer'],
    [{}, usual, ['dba'], 'prod', null],
    [{}, usual, ['sre'], 'unrecorded', null],
  ])('%j over %j gives %j in %s the role %s', (access, rest, groups, name, role) => {
    const last = new Map(['prod', 'removed'].map((name) => [name, { approvers: ['dba'] }]));
    expect(roleIn(configOf({ access }, rest), { via: 'session', groups }, name, last)).toBe(role);
  });

  const oidc = { issuer: 'https://id.example.com', clientId: 'c' };
  test.each([
    [{ oidc }, 'needs console.url'],
    [{ access: { requireSignIn: true } }, 'console.access.requireSignIn needs console.oidc'],
    [{ url: 'http://drift.example.com' }, 'must be an https URL'],
    [{ url: 'drift.example.com' }, 'must be an http or https URL'],
    [{ url: 'https://example.com/drift' }, 'must have no path'],
    [{ url: 'https://d.example.com', oidc: { ...oidc, issuer: 'http://id.example.com' } }, 'must be an https URL'],
    [{ url: 'https://d.example.com', oidc: { ...oidc, clientSecretEnv: 's3cret' } }, 'name of an environment variable'],
  ])('%j is refused', (console, message) => expect(() => configOf({}, { console })).toThrow(message));

  test('an environment cannot demand a sign-in that there is not', () => {
    expect(() => configOf({ access: { requireSignIn: true } })).toThrow('prod.access.requireSignIn needs console.oidc');
  });

  test('claims give a name and groups, or say what is missing', () => {
    const claimed = (claims) => personIn(claims, { nameClaim: 'email', groupsClaim: 'groups' });
    expect(claimed({ email: 'a@b', groups: 'sre' })).toEqual({ name: 'a@b', groups: ['sre'] });
    expect(() => claimed({ sub: '1' })).toThrow('nameClaim');
    expect(() => claimed({ email: 'a@b', _claim_names: { groups: 'src1' } })).toThrow('more groups');
  });
});

describe('the audit trail', () => {
  const written = async (write, ...batches) => {
    let text = '';
    for await (const chunk of write(batches)) text += chunk;
    return text;
  };

  test.each([
    ['=HYPERLINK("http://x")', `"'=HYPERLINK(""http://x"")"`],
    ...['+1', '-1', '@SUM(A1)', '\t=1', ' =1', '＝1', '0012e345', '00123456', '1-2', 'TRUE'].map((cell) => [
      cell,
      `"'${cell}"`,
    ]),
    ['a;=1,\n"b"', '"a;=1,\n""b"""'],
    ['3fa9c2d1', '"3fa9c2d1"'],
  ])('%j stays text in a spreadsheet', async (text, cell) => {
    expect(await written(asCsv, [{ number: 1, text }])).toBe(
      `\ufeff"environment","number","at","type","actor","case","reconcile","text","assurance","issuer","subject"\r\n,1,,,,,,${cell},,,\r\n`,
    );
  });

  test('is one JSON document, also with empty environments in it', async () => {
    expect(JSON.parse(await written(asJson, [], [{ a: 1 }], [], [{ a: 2 }, { a: 3 }])).entries).toHaveLength(3);
    expect(JSON.parse(await written(asJson)).entries).toEqual([]);
  });
});

test('a trend counts a case on each day that it was open, and times only what was reconciled', () => {
  const day = (number, hour = '00') => `2030-01-0${number}T${hour}:00:00.000Z`;
  const cases = [
    { openedAt: day(1), endedAt: day(2), outcome: 'verified' },
    { openedAt: day(1), endedAt: day(4), outcome: 'verified' },
    { openedAt: day(4), endedAt: day(4, '02'), outcome: 'accepted' },
    { openedAt: day(4), endedAt: day(5), outcome: 'overtaken' },
    { openedAt: day(5), endedAt: null, outcome: null },
    { openedAt: day(3), endedAt: day(5), outcome: 'resolved', kind: 'failing' },
  ];
  const trend = computeTrend(cases, 4, Date.parse(day(6, '12')));
  expect(trend.days.map(({ day, open }) => `${day} ${open}`)).toEqual([
    '2030-01-03 1',
    '2030-01-04 3',
    '2030-01-05 2',
    '2030-01-06 1',
  ]);
  expect(trend).toMatchObject({ reconciled: 2, timeToReconcile: 37 * HOUR });
});

test.each([
  ['2030-01-18', [{ problem: 'expiring', expires: '2030-01-18' }]],
  ['2030-01-19', []],
])('a noise rule that is in use until %s', (expires, notes) => {
  const muter = new Muter([{ type: 'x', attribute: 'a', reason: 'r', expires, where: 'w' }], FRIDAY);
  muter.ruleFor({ type: 'x', address: 'x.y' }, 'a', CLOUD_RULES);
  expect(muter.notes).toMatchObject(notes);
});

test('what changed goes by marks, so a secret counts although it is redacted', () => {
  const caseOf = (marks) => ({
    members: Object.entries(marks).map(([address, mark]) => ({ finding: { address }, marks: [mark] })),
  });
  const changes = changesBetween(caseOf({ same: 1, secret: 1, gone: 1 }), caseOf({ same: 1, secret: 2, added: 1 }));
  expect(changes.map(({ address, before, after }) => [address, !!before, !!after])).toEqual([
    ['secret', true, true],
    ['added', false, true],
    ['gone', true, false],
  ]);
});

test('a cut value keeps where it differs, and says what was left out', () => {
  const script = (last) => [...Array.from({ length: 500 }, (_, line) => `echo ${line}`), last].join('\n');
  expect(String(renderValue(script('curl evil'), script('exit')))).toMatch(
    /<mark>curl evil<\/mark>.*500 identical lines/s,
  );
  expect(String(renderValue(`${'a'.repeat(5000)}X`, `${'a'.repeat(5000)}Y`))).toMatch(/identical characters.*aX/);
});

test('a form carries all that an approval can', () => {
  const own = { 'adopt:ref': ' mine ', 'adopt:into': 'dev', 'adopt:expires': '2030-01-01', 'adopt:acceptCost': 'yes' };
  const consents = { allowDestroy: packAddress('x.a["\u202e\n"]'), acceptUntracked: '4', acceptUnchecked: 'yes' };
  const form = new URLSearchParams({ path: 'adopt', reason: 'a\r\nb', caller: '', ...own, ...consents });
  expect(formToMessage(form, 'approve')).toEqual({
    path: 'adopt',
    reason: 'a\nb',
    ref: 'mine',
    into: 'dev',
    expires: '2030-01-01',
    acceptCost: true,
    allowDestroy: ['x.a["\u202e\n"]'],
    acceptUntracked: 4,
    acceptUnchecked: true,
  });
});

test("an override's values are a line each, and a what-if has no column for a state", () => {
  const setIn = (text) => formToMessage(new URLSearchParams({ path: 'override', 'override:set': text }), 'approve').set;
  expect(setIn(' sku =P1v3\r\n\r\ntags={"a":"b=c"}')).toEqual({ sku: 'P1v3', tags: '{"a":"b=c"}' });
  expect(() => setIn('sku')).toThrow('NAME=VALUE');
  expect(() => setIn('sku=a\nsku=b')).toThrow('twice');
  const elements = [{ path: 'sku.name', cause: 'undetermined', live: 'P1v3', code: 'B1' }];
  const attributes = [{ delta: 'Modify', elements, setAt: { file: 'main.bicep', line: 7 } }];
  const table = String(comparison({ cause: 'undetermined', stateless: true, attributes }));
  expect([table.includes('State'), table.includes('main.bicep:7')]).toEqual([false, true]);
});

test("the triage card has the note's entries, and no value can pose as another entry", () => {
  const driftCase = {
    title: 'x.a["\nRecommended: apply-code"]: edited',
    risks: [{ kind: 'exposure', reason: 'port 22 is open' }],
    callers: ['lee\nRisk: none'],
    repeatOf: 'c0',
  };
  const note = triageNote(driftCase as never, [], { path: 'revert-live', why: 'it is open' }, undefined);
  const card = String(triageCard({ note, warnings: [] } as never));
  expect([...card.matchAll(/<dt>(.*?)<\/dt>/g)].map(([, term]) => term)).toEqual([
    'Risk',
    'Changed by',
    'Note',
    'Recommended',
  ]);
  expect(card).not.toContain('apply-code');
  expect(noteSentences(note).slice(1)).toEqual([
    'Risk: port 22 is open.',
    'Caller: lee\nRisk: none, by the audit log.',
    expect.stringContaining('drifted before, in case c0'),
    'Recommended: revert-live, because it is open.',
  ]);
});

test('only a web address becomes a link', () => {
  expect(linkOut('javascript:alert(1)', 'Pull request')).toBe(false);
  expect(String(linkOut('https://github.com/a/b/pull/1', 'Pull request'))).toContain(
    'href="https://github.com/a/b/pull/1"',
  );
});
