import { inspect } from 'node:util';
import { GitHubServer } from '../../sandbox/github/server.js';
import { until } from '../../sandbox/processes.js';
import { parseConfig } from '../../src/config/load.js';
import { UserError } from '../../src/domain/errors.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import { githubHost } from '../../src/modules/git-hosts/github/host.js';
import { describeContract } from '../support/git-host-contract.js';

const unpaced = { key: () => ({ schedule: () => Promise.resolve() }) } as never;
const timing = {
  request: 60_000,
  step: 120_000,
  backOff: 1,
  throttle: { write: unpaced, notifications: unpaced, retryAfterBaseValue: 1 },
};
const fix = { key: 'prod/3fa9 -->', branch: 'driftwarden/prod/3fa9', base: 'main', title: 'Fix', body: 'Proof' };

let github: GitHubServer;
beforeEach(async () => (github = await GitHubServer.start()));
afterEach(() => github.stop());

const forge = ({ settings = {}, env = github.env as object, ...rest } = {}) =>
  githubHost({ ...github.settings, ...settings }, env as never, { ...timing, ...rest });
const publish = (changes = {}) => forge().publish({ ...fix, mayOpen: true, ...changes });
const withdraw = (changes = {}) => forge().withdraw({ ...fix, why: 'rejected by @lee', ...changes });
const writes = () => github.requests.filter((request) => !request.startsWith('GET'));
const theirs = () => github.repository.addPull({ head: fix.branch, title: 'Mine', body: 'My words' });

describeContract({
  id: 'github',
  open: githubHost,
  creates: { pull: /^POST .*pulls$/, issue: /^POST .*issues$/, comment: /^POST .*comments$/ },
  triggers: () => ['@lee', 'fixes #1001', 'closes GH-1001', 'https://github.com/acme/infra/issues/1001', '[skip ci]'],
  unknownRepository: 'acme/other',
  async start() {
    const { repository, settings, env, pulls, issues, comments } = github;
    const texts = () => [...pulls, ...issues, ...comments].map((post) => `${post['title']} ${post.body}`).join('\n');
    return {
      server: github,
      settings,
      env,
      people: ['lee', 'kim'],
      push: () => 'a'.repeat(40),
      openPull: (head, options) => Object.assign(theirs(), { head, ...options }).number,
      endPull: (number, as) => (pulls[number - 1].state = as),
      pulls: () => pulls,
      issues: () => issues.filter(({ isDeleted }) => !isDeleted),
      comments: (_, number) => comments.filter(({ on }) => on === number).map(({ body }) => body),
      comment: (number, body) => repository.addComment(number, 'stranger', body),
      openIssue: (body, labels) => repository.issues.add({ author: 'stranger', body, labels }).number,
      closeIssue: (number) => (repository.issues.find(number).state = 'closed'),
      deleteIssue: (number) => (repository.issues.find(number).isDeleted = true),
      makePublic: () => (repository.issues.isPrivate = false),
      actedOn: () => texts().match(/@\w+|(?:#|GH-|issues\/)\d+|\[skip ci/g) ?? [],
      stop: () => undefined,
    };
  },
});

describe('its own pull request', () => {
  test('is opened once, and written again only when it differs', async () => {
    expect(await publish({ mayOpen: false })).toBeNull();
    const pull = await publish();
    expect(pull).toEqual({ number: 1, state: 'open', url: 'https://github.invalid/acme/infra/pull/1' });
    github.pulls[0].body = `${github.pulls[0].body.replace('\n', '\r\n')}\r\n`;
    expect(await publish()).toEqual(pull);
    expect(writes()).toEqual(['POST /repos/acme/infra/pulls']);
    expect(await publish({ title: 'Später', body: 'Do not merge', mayOpen: false })).toEqual(pull);
    expect(github.pulls).toMatchObject([
      { title: 'Später', body: expect.stringMatching(/^<!-- .* -->\nDo not merge$/) },
    ]);
    await publish({ base: 'trunk' });
    expect(github.pulls).toMatchObject([{ base: 'trunk' }]);
  });

  test('is opened once by attempts that run at the same time', async () => {
    const pulls = await Promise.all([publish(), publish(), publish(), publish()]);
    expect(pulls.map(({ number }) => number)).toEqual([1, 1, 1, 1]);
    expect([github.pulls.length, github.comments.length]).toEqual([1, 0]);
  });

  test.each([
    { on: /POST/, answer: 500, afterWrite: true },
    { on: /POST/, answer: 'drop', afterWrite: true },
    { on: /POST/, answer: 422, afterWrite: true, message: 'A pull request already exists for acme:x.' },
    { on: /POST/, answer: 502 },
    { on: /GET/, answer: 503 },
    { on: /POST/, answer: 403, message: 'You have exceeded a secondary rate limit', headers: { 'retry-after': '1' } },
  ])('is opened once after %j', async (failure) => {
    github.fail(failure as never);
    expect(await publish()).toMatchObject({ number: 1, state: 'open' });
    expect([github.pulls.length, github.failures.length]).toEqual([1, 0]);
  });

  test('stays closed when a person closed it, on whatever page, and if a listing breaks off', async () => {
    await publish();
    github.pulls[0].state = 'closed';
    for (let count = 0; count < 3; count++) theirs().state = 'closed';
    github.pageSize = 2;
    github.fail({ answer: 'cut' });
    expect(await publish({ body: 'New' })).toMatchObject({ number: 1, state: 'closed' });
    await withdraw();
    expect(writes()).toHaveLength(1);
  });

  test('is reported as merged, and another fix on that branch gets a new one', async () => {
    await publish();
    github.pulls[0].state = 'merged';
    await withdraw();
    expect(await publish()).toMatchObject({ number: 1, state: 'merged' });
    expect(await publish({ key: 'next' })).toMatchObject({ number: 2, state: 'open' });
  });

  test('keeps its description when a second fix shares its branch', async () => {
    await publish();
    expect(await publish({ key: 'second', body: 'Other proof' })).toMatchObject({ number: 1 });
    expect(github.comments).toMatchObject([{ body: expect.stringMatching(/Other proof$/) }]);
    await withdraw({ key: 'second' });
    expect(github.pulls).toMatchObject([{ state: 'open', body: expect.stringMatching(/\nProof$/) }]);
    await withdraw();
    expect(await publish({ key: 'second' })).toMatchObject({ number: 2, state: 'open' });
  });

  test('is closed with one comment however often it is withdrawn, and may then be replaced', async () => {
    await publish();
    await withdraw({ key: 'another' });
    expect(github.pulls[0].state).toBe('open');
    github.fail({ on: /POST/, answer: 'drop', afterWrite: true }, { on: /PATCH/, answer: 403 });
    await expect(withdraw()).rejects.toThrow(UserError);
    await withdraw();
    await withdraw();
    expect(github.comments).toMatchObject([{ on: 1, body: expect.stringContaining('rejected by @\u200blee') }]);
    expect(github.pulls).toMatchObject([{ state: 'closed', body: expect.stringMatching(/\nProof$/) }]);
    expect(await publish({ mayOpen: false })).toBeNull();
    expect(await publish()).toMatchObject({ number: 2, state: 'open' });
    github.pulls[1].state = 'closed';
    expect(await publish()).toMatchObject({ number: 2, state: 'closed' });
  });
});

describe("a person's pull request", () => {
  test.each(['drift-bot', 'drift[bot]'])('keeps its words, and gets one comment from %s', async (login) => {
    github.repository.login = login;
    const pull = theirs();
    github.fail({ on: /POST/, answer: 500, afterWrite: true });
    await Promise.all([publish(), publish(), publish()]);
    expect(await publish({ body: 'Second proof', mayOpen: false })).toMatchObject({ number: 1, state: 'open' });
    expect(github.comments).toMatchObject([{ body: expect.stringMatching(/Second proof$/) }]);
    await withdraw();
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('no longer offers') }]);
    expect(github.pulls).toMatchObject([{ title: 'Mine', body: 'My words', state: 'open' }]);
    pull.state = 'merged';
    expect(await publish()).toMatchObject({ number: 1, state: 'merged' });
  });

  test("a copy of the comment in somebody else's name is left alone", async () => {
    theirs();
    await publish();
    github.comments[0].author = 'stranger';
    await publish({ body: 'Second proof' });
    expect(github.comments).toMatchObject([
      { author: 'stranger', body: expect.stringMatching(/\nProof$/) },
      { author: 'drift-bot', body: expect.stringMatching(/Second proof$/) },
    ]);
  });

  test('gets no notice of a fix that it never showed', async () => {
    theirs();
    await withdraw();
    expect(writes()).toEqual([]);
  });
});

test('the token reaches no plan, whatever passEnv matches', () => {
  const settings = { engine: 'terraform', repo: '.', schedule: '0 0 1 1 *', owner: 'team', passEnv: ['SANDBOX_*'] };
  const text = JSON.stringify({ environments: { prod: { ...settings, github: github.settings } } });
  const environment = parseConfig(text, 'driftwarden.yaml').environments.get('prod')!;
  const passed = Object.keys(planVariables(environment, { ...github.env, SANDBOX_OTHER: 'x' }));
  expect(passed.filter((name) => name.startsWith('SANDBOX_'))).toEqual(['SANDBOX_OTHER']);
});

describe('a failure', () => {
  const token = 'ghp_sandbox0token0never0shown';
  const limit = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.round(Date.now() / 1000) + 3600) };

  test.each([
    [{ env: {} }, [], /SANDBOX_GITHUB_TOKEN is not set/],
    [{ env: { SANDBOX_GITHUB_TOKEN: `${token}\nmore` } }, [], /holds more than a token/],
    [{ env: { SANDBOX_GITHUB_TOKEN: `${token}2` } }, [], /401.*Bad credentials.*wrong or has expired/],
    [{ settings: { repository: 'acme/other' } }, [], /404.*Check github.repository/],
    [{}, [{ on: /POST/, answer: 403, message: `No access for ${token}` }], /403.*write access to the pull requests/],
    [{}, [{ answer: 403, message: 'API rate limit exceeded', headers: limit }], /over its rate limit/],
    [{}, Array(3).fill({ on: /POST/, answer: 500 }), /answered 500/],
    [{}, Array(3).fill({ answer: 'drop' }), /no usable answer.*can reach it/],
    [{ request: 50 }, Array(3).fill({ answer: 'hang' }), /took more than/],
    [{ step: 50 }, [{ answer: 'hang' }], /took more than/],
  ])('says the fix, and never the token: %#', async (options, failures, message) => {
    github.fail(...failures);
    const error = await forge(options)
      .publish({ ...fix, mayOpen: true })
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(message);
    expect(inspect(error, { depth: null })).not.toContain(token);
    expect(github.pulls).toEqual([]);
  });

  test("a body over GitHub's limit is not sent again", async () => {
    await expect(publish({ body: 'x'.repeat(65_536) })).rejects.toThrow(/422.*too long/);
    expect(writes()).toHaveLength(1);
  });

  test('an abort ends a request that hangs, with its own reason', async () => {
    const controller = new AbortController();
    const reason = new Error('cancelled');
    github.fail({ answer: 'hang' });
    const result = forge().publish({ ...fix, mayOpen: true }, controller.signal);
    await until('the request', () => github.requests.length > 0);
    controller.abort(reason);
    await expect(result).rejects.toBe(reason);
  });
});
