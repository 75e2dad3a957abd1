import MarkdownIt from 'markdown-it';
import { GitHubServer } from '../../sandbox/github/server.js';
import { HookServer } from '../../sandbox/hooks/server.js';
import { emptyReport } from '../../src/domain/findings/report.js';
import { BLANK_RECORD } from '../../src/domain/notify/channel.js';
import { buildNotice } from '../../src/domain/notify/notice.js';
import { scratchFolder } from '../support/cli.js';
import { configWith, hurriedIssueNotifier, postOffice, running } from '../support/notifying.js';
import { edited, findingOf } from '../support/plans.js';
import { gone, reconcile, seen } from '../support/reconcile.js';

const { folder } = scratchFolder();
let github: GitHubServer, hooks: HookServer;
beforeEach(async () => ([github, hooks] = await Promise.all([GitHubServer.start(), HookServer.start()])));
afterEach(() => [github, hooks].forEach((server) => server.stop()));

const configOf = (notify = {}, name = 'prod') =>
  configWith({ github: github.settings, notify: { issue: true, ...notify } }, name, {
    owners: { team: { github: '@lee' } },
  });
const officeOf = (...args) => postOffice(folder, configOf(...args), { ...github.env, ...hooks.env });
const notifierOf = (notify = {}) => hurriedIssueNotifier(configOf(notify).environments.get('prod'), github.env);
const writes = () => github.requests.splice(0).filter((request) => !request.startsWith('GET'));
const comments = () => github.comments.map(({ body }) => /\*\*prod: (.*)\*\*/.exec(body)[1]);

async function opened() {
  const office = officeOf();
  const run = reconcile();
  await office.tell(run.state);
  writes();
  return { office, run, issue: github.issues[0] };
}

test('one issue is opened, left alone while nothing changes, closed, and reopened by the next drift', async () => {
  const { office, run, issue } = await opened();
  expect(issue).toMatchObject({ state: 'open', labels: ['drift', 'drift:prod'], assignees: ['lee'] });
  expect(await office.save(run.state)).toEqual([]);
  run.plan(seen());
  await office.tell(run.state);
  expect(github.requests).toEqual([]);

  run.plan(seen({ callers: ['sam'] }));
  await office.tell(run.state);
  expect([writes(), issue.body]).toEqual([[expect.stringMatching(/^PATCH/)], expect.stringContaining('Caller: sam')]);
  run.approve();
  run.plan(gone('converged'));
  await office.tell(run.state);
  expect(issue.state).toBe('closed');
  run.plan();
  expect(await office.save(run.state)).toEqual([]);

  run.plan(seen({ id: 'c2' }));
  await office.tell(run.state);
  expect(github.issues).toMatchObject([{ state: 'open', body: expect.stringContaining('### c2') }]);
  expect(comments()).toEqual(['the reconcile ended as verified; 1 update', 'new drift in 1 case (1 finding)']);
});

test('a failed check opens it, and only a verdict closes it', async () => {
  const office = officeOf();
  const run = reconcile([]);
  expect(await office.save(run.state)).toEqual([]);
  for (let count = 0; count < 3; count++) {
    run.fail();
    await office.tell(run.state);
    expect(github.issues).toMatchObject([{ state: 'open', title: 'Drift checks fail in prod' }]);
  }
  run.plan();
  await office.tell(run.state);
  expect([github.issues[0].state, comments()]).toEqual(['closed', ['checks give a verdict again']]);
});

test('a whole reconcile that GitHub missed is told afterwards', async () => {
  const office = officeOf();
  const run = reconcile();
  github.fail({ answer: 401 }, { answer: 401 });
  await office.tell(run.state);
  run.approve();
  run.plan(gone('converged'));
  await office.tell(run.state);
  expect(office.logged).toEqual([expect.stringContaining('is wrong or has expired')]);
  expect(await office.drain('issue')).toBeNull();
  expect([github.issues.length, github.issues[0].state, github.comments.length]).toEqual([1, 'closed', 1]);
});

test.each([
  ['a person', 'drift-bot', true],
  ['an app', 'drift[bot]', true],
  ['a token whose labels are dropped', 'drift-bot', false],
])('with its record lost, %s finds its issue and its comment again', async (_, login, mayPush) => {
  Object.assign(github.repository, { login });
  github.repository.issues.mayPush = mayPush;
  github.pageSize = 2;
  const office = officeOf();
  const run = reconcile();
  for (const step of [() => undefined, () => run.note()]) {
    step();
    const { unsavedJournal } = run.state;
    await office.tell(run.state);
    for (let count = 0; count < 3; count++) github.repository.issues.add({ author: 'kim' });
    await office.store.outbox.saveRecord('prod', 'issue', BLANK_RECORD);
    await office.tell({ ...run.state, unsavedJournal });
  }
  expect([github.issues.filter(({ author }) => author === login).length, comments()]).toEqual([1, ['1 update']]);
  const { warning } = (await office.store.outbox.record('prod', 'issue')).receipt;
  expect(warning).toEqual(mayPush ? undefined : expect.stringContaining('may not set the labels drift, drift:prod'));
});

test.each([500, 'drop'])('a creation that is answered with %s is not repeated', async (answer) => {
  github.fail({ on: /^POST .*issues$/, answer: answer as never, afterWrite: true });
  await opened();
  expect([github.issues.length, github.comments.length, github.failures.length]).toEqual([1, 0, 0]);
});

test('a long rate limit is waited out by the workflow', async () => {
  github.fail({ answer: 403, message: 'You have exceeded a secondary rate limit', headers: { 'retry-after': '600' } });
  const { office } = await opened();
  expect([(await office.drain('issue')) > 300_000, github.requests]).toEqual([true, []]);
});

test('attempts that run at once leave one issue open', async () => {
  const page = { title: 't', body: 'b', isOpen: true, assignees: [] };
  const post = { page, notice: buildNotice(reconcile().state, 'everything'), last: {} } as never;
  const receipts = await Promise.all([1, 2, 3].map(() => notifierOf().send(post, running())));
  expect(receipts).toMatchObject(Array(3).fill({ memo: { number: 1001 } }));
  expect(github.issues.filter(({ state }) => state === 'open')).toHaveLength(1);
});

test('a deleted issue is replaced, and not by a copy of its marker', async () => {
  const { office, run, issue } = await opened();
  github.repository.issues.add({ ...issue, author: 'stranger' });
  github.repository.issues.add({ ...issue, isPull: true });
  issue.isDeleted = true;
  run.note();
  await office.tell(run.state);
  expect((await office.store.outbox.record('prod', 'issue')).receipt.url).toMatch(/1004$/);
});

test("it follows the case's owner, keeps what people added, and reopens while the case is open", async () => {
  const { office, run, issue } = await opened();
  Object.assign(issue, { state: 'closed', assignees: ['lee', 'platform-team'], labels: ['drift', 'urgent'] });
  run.send('assign', { case: 'c1', owner: 'kim', actor: 'lee' });
  await office.tell(run.state);
  expect(issue).toMatchObject({
    state: 'open',
    assignees: ['platform-team', 'kim'],
    labels: ['drift', 'urgent', 'drift:prod'],
  });
  run.send('assign', { case: 'c1', owner: 'data team', actor: 'lee' });
  await office.tell(run.state);
  expect((await office.store.outbox.record('prod', 'issue')).receipt.warning).toContain('does not assign data team');
});

test('long names get labels of their own that GitHub takes', async () => {
  for (const environment of ['a', 'b'].map((end) => 'x'.repeat(99) + end))
    await officeOf({}, environment).tell({ ...reconcile().state, environment });
  expect(new Set(github.issues.map(({ labels }) => labels[1])).size).toBe(2);
});

test('a public repository is refused unless that is allowed, and so is one with no issues', async () => {
  github.repository.issues.isPrivate = false;
  const { office } = await opened();
  expect([github.issues, office.logged]).toEqual([[], [expect.stringContaining('acme/infra is public')]]);
  const examine = () => notifierOf({ issue: { allowPublic: true } }).examine(['lee', 'ghost'], running());
  expect((await examine()).warnings).toEqual([expect.stringContaining('does not assign ghost.')]);
  github.repository.issues.isEnabled = false;
  await expect(examine()).rejects.toThrow('has its issues turned off');
  expect(writes()).toEqual([]);
});

/** Opens the issue, and then `caseCount` cases whose every text is `text`. */
async function reportWith(text, caseCount, findingsInEach) {
  const office = officeOf({ slack: true, webhook: true, groupFor: '0' });
  const run = reconcile([]);
  run.fail();
  await office.tell(run.state);
  const finding = findingOf(edited('aws_instance.app', { state: { tags: { a: 'b' } }, live: { tags: { a: text } } }));
  const cases = Array.from({ length: caseCount }, (_, index) => ({
    id: `c${index}`,
    kind: 'live',
    departures: [],
    members: Array.from({ length: findingsInEach }, (_, n) => ({
      finding: { ...finding, address: `x.a["${index}-${n}"]` },
      marks: [],
    })),
  }));
  cases.at(-1).members.at(-1).finding = {
    ...finding,
    address: 'x.last',
    destructive: true,
    risks: [{ kind: 'destroy', reason: text }],
  };
  const ledger = await office.store.saveSnapshot('prod', { checkId: 'k3', cases, inGrace: {} } as never);
  const facts = { title: text, callers: [text], addresses: [text], findingCount: findingsInEach, ledger };
  const gravest = { destroyCount: 1, risks: [{ kind: 'destroy', reason: text }] };
  run.plan(
    ...cases.map(({ id }, index) => seen({ ...facts, id, ...(index === caseCount - 1 && gravest) }, { owner: text })),
  );
  run.note({ case: 'c0', text: text.slice(0, 200) });
  await office.store.saveReport(
    { environment: 'prod', checkId: run.state.lastCheck.id },
    {
      ...emptyReport('drift'),
      check: { id: 'k', startedAt: '', finishedAt: '' },
      suppressed: Array(caseCount * findingsInEach).fill({ address: text, path: 'tags', reason: text }),
      coverage: { evaluated: 18, ignored: 0, shortCircuited: Array(caseCount).fill(text), complete: true },
      warnings: Array(caseCount).fill(text),
      parameters: Array(caseCount).fill({ name: 'location', value: text }),
      overrides: Array(caseCount).fill({ name: 'replicas', value: 3, reason: text, actor: 'lee', expiresAt: null }),
    },
  );
  await office.tell(run.state);
  expect(office.logged).toEqual([]);
  const slack = hooks.received.slack.at(-1);
  const webhook = hooks.received.webhook.at(-1);
  return { body: github.issues[0].body, comment: github.comments.at(-1).body, slack, webhook };
}

test('it holds the triage notes, findings, overrides, coverage and a collapsed list of suppressions', async () => {
  const { body } = await reportWith('words', 1, 1);
  for (const part of [
    '**An apply would destroy 1 resource.**',
    '- Caller: words, by the audit log.',
    '`driftwarden show prod c0`',
    'live       "words"',
    '- replicas = 3, by lee, for that run only: words',
    '- Coverage: evaluated 18;',
    '<details><summary>Suppressed (1)</summary>\n\n- words tags: words\n\n</details>',
  ])
    expect(body).toContain(part);
});

test.each([
  [1, 5000, 'words'],
  [500, 10, '<&>`'.repeat(200)],
])('%i cases of %i findings fit each channel, which says how much was cut', async (caseCount, each, text) => {
  const { body, comment, slack, webhook } = await reportWith(text, caseCount, each);
  expect(body).toMatch(/with 5000 findings.*would destroy 1 resource.*x\.last.*Suppressed \(5000\)/s);
  const shown = body.match(/^```+text$/gm).length;
  expect(body).toContain(`${5000 - shown} of 5000 findings cut`);
  expect(slack.body).toMatch(/\(5000 findings\).*would destroy 1 resource/);
  if (caseCount === 1) return;
  expect(body).toContain(`and ${500 - body.match(/^### /gm).length} more cases, cut to fit`);
  expect(comment).toContain(`and ${502 - comment.match(/^- New drift/gm).length} more events, cut to fit`);
  expect(slack.body).toContain(`and ${501 - slack.body.match(/New drift,/g).length} more events, cut to fit`);
  expect(webhook.json['data']).toMatchObject({ counts: { drift: 500 }, omitted: 401, findingCount: 5000 });
});

test('a tag that holds a mention, a fence or HTML stays text in every channel', async () => {
  const hostile = '@everyone <!channel> <@U1> #1 ```\n</details><img src=x> [a](https://b.invalid) *c* & :d:\n# e';
  const tags = (text) =>
    new MarkdownIt({ html: true }).render(text.replace(/<!-- driftwarden.*/g, '')).match(/<[^>]*>/g);
  const { body, comment, slack, webhook } = await reportWith(hostile, 1, 1);
  expect(body + comment + slack.body).not.toMatch(/@everyone|#1/);
  expect(slack.body.match(/<[^>]*>/g)).toEqual(['<https://github.invalid/acme/infra/issues/1001|Open the issue>']);
  const holding = slack.json['blocks'].filter(({ text }) => text.text.includes('everyone'));
  expect(holding).toMatchObject([{ text: { type: 'plain_text', emoji: false } }]);
  expect(webhook.json['data'].events[0].case.title).toBe(hostile);

  const harmless = await reportWith('words\nmore', 1, 1);
  const kinds = (text) => [...new Set(tags(text))].sort();
  expect(kinds(body)).toEqual(kinds(harmless.body));
  expect(body.match(/^<\/details>/gm)).toEqual(harmless.body.match(/^<\/details>/gm));
  expect(kinds(comment)).toEqual(['</li>', '</p>', '</strong>', '</ul>', '<li>', '<p>', '<strong>', '<ul>']);
});
