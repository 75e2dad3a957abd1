// What every git host must do. Each host's test file runs it against that host's far end.
import { inspect } from 'node:util';
import type { ApiServer } from '../../sandbox/hosting/api-server.js';
import type { Records } from '../../sandbox/hosting/records.js';
import { UserError } from '../../src/domain/errors.js';
import { codeBlock, inertText, markdownText } from '../../src/domain/markdown.js';
import { planVariables } from '../../src/modules/clouds/index.js';
import type { GitHost } from '../../src/ports/git-host.js';
import { RateLimited } from '../../src/ports/notifier.js';
import { scratchFolder } from './cli.js';
import { configWith, HURRIED, running } from './notifying.js';

type Later<T> = T | Promise<T>;
type Kind = 'pulls' | 'issues';

/** A new, private repository on a host, seen and changed by people and not through the code under test. */
export interface FarEnd {
  server: ApiServer;
  settings: { repository: string; tokenEnv: string };
  env: Record<string, string>;
  /** Two people who can be assigned. */
  people: string[];
  /** Gives the commit. */
  push(branch: string): Later<string>;
  /** As a person. Gives its number. */
  openPull(branch: string, options: { commit: string; isFork?: boolean }): Later<number>;
  endPull(number: number, as: 'closed' | 'merged'): Later<unknown>;
  /** Oldest first, like the two below. */
  pulls(): Later<{ number: number; title: string; body: string; base: string; state: string }[]>;
  issues(): Later<
    { number: number; title: string; body: string; state: string; labels: string[]; assignees: string[] }[]
  >;
  comments(kind: Kind, number: number): Later<string[]>;
  /** As a person. */
  comment(number: number, body: string): Later<unknown>;
  openIssue(body: string, labels: string[]): Later<number>;
  closeIssue(number: number): Later<unknown>;
  deleteIssue(number: number): Later<unknown>;
  makePublic(): Later<unknown>;
  /** The mentions, references and commands that the host has acted on. */
  actedOn(): Later<string[]>;
  stop(): Later<unknown>;
}

export interface Contract {
  id: string;
  start(): Promise<FarEnd>;
  open(settings: never, env: object, timing: object): GitHost;
  /** Match the routes that create each thing. */
  creates: { pull: RegExp; issue: RegExp; comment: RegExp };
  /** Matches the routes that change nothing, though they are no GET. */
  reads?: RegExp;
  /** Lines that this host acts on. */
  triggers(far: FarEnd): string[];
  unknownRepository: string;
}

/** The far end of a stand-in that keeps `Records`. */
export function onRecords(server: ApiServer & Pick<FarEnd, 'settings' | 'env'> & { records: Records }): FarEnd {
  const { records, settings, env } = server;
  return {
    server,
    settings,
    env,
    people: records.assignable,
    push: () => 'a'.repeat(40),
    openPull: (head, options) => records.addPull({ head, title: 'Mine', body: 'My words', ...options }).number,
    endPull: (number, as) => (records.pulls[number - 1].state = as),
    pulls: () => records.pulls,
    issues: () => records.issues.filter(({ isDeleted }) => !isDeleted),
    comments: (kind, number) =>
      records[kind][number - 1].comments.flatMap(({ body, isDeleted }) => (isDeleted ? [] : body)),
    comment: (number, body) => records.addComment(records.pulls[number - 1], 'stranger', body),
    openIssue: (body, labels) => records.addIssue({ author: 'stranger', body, labels }).number,
    closeIssue: (number) => (records.issues[number - 1].state = 'closed'),
    deleteIssue: (number) => (records.issues[number - 1].isDeleted = true),
    makePublic: () => (records.isPrivate = false),
    actedOn: () => records.actedOn,
    stop: () => server.stop(),
  };
}

export function describeContract({ id, start, open, creates, reads, triggers, unknownRepository }: Contract) {
  const scratch = scratchFolder();
  const fix = { key: 'prod/3fa9 -->', branch: 'driftwarden/prod/3fa9', base: 'main', title: 'Fix', body: 'Proof' };
  const page = { title: 'Drift in prod', body: '**1 open case**\n\n- a \\<b\\> \\& "c"', isOpen: true, assignees: [] };
  let far: FarEnd, commit: string;

  const host = (settings = {}, env = far.env) => open({ ...far.settings, ...settings } as never, env, HURRIED);
  const publish = (changes = {}) => host().publish({ ...fix, mayOpen: true, ...changes });
  const withdraw = () => host().withdraw({ ...fix, why: 'rejected' });
  const preview = (number, body, environment = 'prod') => host().keepPreview({ number, environment, body });
  const tracker = (allowPublic = false) => host().issues({ allowPublic });
  const keepIssue = (shown = {}, rest = {}) =>
    tracker().keepIssue(
      {
        environment: 'prod',
        label: 'drift',
        page: { ...page, ...shown },
        comment: undefined,
        memo: undefined,
        ...rest,
      },
      running(),
    );
  const writes = () => far.server.requests.splice(0).filter((route) => !/^GET/.test(route) && !reads?.test(route));
  const ending = (text) => expect.stringMatching(new RegExp(`\\n${text}$`));

  describe(`the contract of a git host, on ${id}`, () => {
    beforeEach(async () => {
      far = await start();
      commit = await far.push(fix.branch);
    });
    afterEach(() => far.stop());

    test('a pull request is opened once, and written again only when it differs', async () => {
      expect(await publish({ mayOpen: false })).toBeNull();
      const pull = await publish();
      expect(pull).toEqual({ number: 1, state: 'open', url: expect.stringMatching(/^http.*\/1$/) });
      const body = 'Do not merge. '.repeat(50).trim();
      expect(await publish({ title: 'Später', body })).toEqual(pull);
      expect(writes()).toHaveLength(2);
      expect(await publish({ title: 'Später', body })).toEqual(pull);
      expect(writes()).toEqual([]);
      await far.push('trunk');
      await publish({ title: 'Später', body, base: 'trunk' });
      expect(await far.pulls()).toMatchObject([{ title: 'Später', body: ending(body), base: 'trunk' }]);
    });

    test('attempts that run at once leave one pull request, one comment and one issue', async () => {
      const thrice = (attempt) => Promise.all([attempt(), attempt(), attempt()]);
      expect((await thrice(publish)).map(({ number }) => number)).toEqual([1, 1, 1]);
      await thrice(() => preview(1, 'Preview'));
      await thrice(keepIssue);
      const open = [await far.pulls(), await far.issues()].map((all) => all.filter(({ state }) => state === 'open'));
      expect([...open, await far.comments('pulls', 1)].map(({ length }) => length)).toEqual([1, 1, 1]);
    });

    test.each([500, 'drop'] as const)('a creation that is answered with %s is not repeated', async (answer) => {
      far.server.fail(...Object.values(creates).map((on) => ({ on, answer, afterWrite: true })));
      await preview((await publish()).number, 'Preview');
      await keepIssue();
      const all = [await far.pulls(), await far.issues(), await far.comments('pulls', 1), far.server.failures];
      expect(all.map(({ length }) => length)).toEqual([1, 1, 1, 0]);
    });

    test('a pull request that a person closed stays closed, on whatever page, and if a listing breaks off', async () => {
      await far.endPull((await publish()).number, 'closed');
      for (let count = 0; count < 2; count++) await far.endPull(await far.openPull(fix.branch, { commit }), 'closed');
      far.server.pageSize = 2;
      far.server.fail({ on: /^GET/, answer: 'cut' }, { on: /^GET/, answer: 503 });
      writes();
      expect(await publish({ body: 'New' })).toMatchObject({ number: 1, state: 'closed' });
      await withdraw();
      expect(writes()).toEqual([]);
    });

    test('a merged pull request is reported as merged, and another fix on that branch gets a new one', async () => {
      await far.endPull((await publish()).number, 'merged');
      await withdraw();
      expect(await publish()).toMatchObject({ number: 1, state: 'merged' });
      await far.push(fix.branch);
      expect(await publish({ key: 'next' })).toMatchObject({ number: 2, state: 'open' });
    });

    test('a withdrawn pull request is closed with one comment, and may then be replaced', async () => {
      await publish();
      await withdraw();
      await withdraw();
      expect(await far.pulls()).toMatchObject([{ state: 'closed', body: ending('Proof') }]);
      expect(await far.comments('pulls', 1)).toEqual([expect.stringContaining('no longer offers')]);
      expect(await publish({ mayOpen: false })).toBeNull();
      expect(await publish()).toMatchObject({ number: 2, state: 'open' });
    });

    test("a person's pull request keeps its words, stays open, and gets one comment", async () => {
      const number = await far.openPull(fix.branch, { commit });
      await publish();
      expect(await publish({ body: 'Second proof' })).toMatchObject({ number, state: 'open' });
      expect(await far.comments('pulls', number)).toEqual([ending('Second proof')]);
      await withdraw();
      expect(await far.comments('pulls', number)).toEqual([expect.stringContaining('no longer offers')]);
      expect(await far.pulls()).toMatchObject([{ title: 'Mine', body: 'My words', state: 'open' }]);
    });

    test("a fork's pull request is told from the repository's own, whatever its branch is called", async () => {
      const fork = await far.openPull(fix.branch, { commit, isFork: true });
      const { number } = await publish();
      const usual = { branch: fix.branch, commit, base: 'main' };
      expect(await host().openPull(number)).toMatchObject({ ...usual, number: fork + 1, isFork: false });
      const ref = expect.stringMatching(new RegExp(`^refs/[a-z-]+/${fork}/`));
      expect(await host().openPull(fork)).toMatchObject({ ...usual, isFork: true, ref });
      await far.endPull(fork, 'closed');
      for (const gone of [fork, 99]) await expect(host().openPull(gone)).rejects.toThrow(/has no open \w+ request/);
    });

    test("each environment has one preview comment, and a copy in somebody else's name is left alone", async () => {
      const number = await far.openPull(fix.branch, { commit });
      far.server.pageSize = 2;
      for (const words of ['Nice', 'Thanks']) await far.comment(number, words);
      await preview(number, 'First');
      await far.comment(number, (await far.comments('pulls', number))[2]);
      await preview(number, 'Other', 'staging');
      await preview(number, 'Second');
      expect(await far.comments('pulls', number)).toEqual([
        'Nice',
        'Thanks',
        ...['Second', 'First', 'Other'].map(ending),
      ]);
    });

    test('the longest text reaches the reviewer whole, and its warnings are in the description', async () => {
      const blocks = Array.from({ length: 600 }, (_, index) => codeBlock([`finding ${index}`, '', 'é'.repeat(80)]));
      const body = ['**Do not merge.**', ...blocks, '**An apply destroys** 2 resources:', '- the last line'].join(
        '\n\n',
      );
      await publish({ body });
      const [{ body: description }] = await far.pulls();
      expect(description).toMatch(/^<!--.*\n\*\*Do not merge[^]*\*\*An apply destroys\*\* 2 resources/);
      expect(description.match(/^```/gm).length % 2).toBe(0);
      expect([description, ...(await far.comments('pulls', 1))].filter((text) => text.endsWith(body))).toHaveLength(1);
      await publish();
      expect(await far.comments('pulls', 1)).toEqual([]);
      await publish({ body });
      await withdraw();
      expect(await far.pulls()).toMatchObject([{ state: 'closed' }]);
    });

    test("users' text is acted on nowhere, though the host acts on it when a person writes it", async () => {
      await far.openIssue('A bystander', []);
      const lines = triggers(far);
      const body = [...lines.map(markdownText), codeBlock(lines)].join('\n\n');
      const title = inertText(lines.join(' ')).slice(0, 200);
      const { number } = await publish({ title, body });
      await preview(number, body);
      const { memo } = await keepIssue({ body });
      await keepIssue({ body }, { memo, comment: { id: 'n1', body } });
      await host().withdraw({ ...fix, why: lines.join('\n') });
      expect(await far.actedOn()).toEqual([]);
      await far.comment(number, lines.join('\n\n'));
      expect(await far.actedOn()).not.toEqual([]);
    });

    test('one issue is opened, left alone, commented on once for each notice, closed and reopened', async () => {
      const [lee, kim] = far.people;
      const first = await keepIssue({ assignees: [lee] }, { comment: { id: 'n1', body: 'Opened' } });
      const [{ number }] = await far.issues();
      expect(first).toMatchObject({ url: expect.stringMatching(new RegExp(`^http.*/${number}$`)), warning: undefined });
      expect(await far.issues()).toMatchObject([{ state: 'open', labels: ['drift', 'drift:prod'], assignees: [lee] }]);
      writes();
      await keepIssue({ assignees: [lee] }, { memo: first.memo, comment: { id: 'n1', body: 'Opened' } });
      expect(writes()).toEqual([]);

      const news = { memo: first.memo, comment: { id: 'n2', body: '**News** \\& more' } };
      const { memo } = await keepIssue({ assignees: [kim], body: 'Later' }, news);
      writes();
      await keepIssue({ assignees: [kim], body: 'Later' }, { ...news, memo });
      expect(writes()).toEqual([]);
      expect(await far.issues()).toMatchObject([{ assignees: [kim], body: expect.stringContaining('Later') }]);
      expect(await far.comments('issues', number)).toEqual([expect.stringContaining('News')]);

      await keepIssue({ isOpen: false }, { memo });
      expect(await far.issues()).toMatchObject([{ state: 'closed' }]);
      // Its record is lost by now.
      await keepIssue();
      expect(await far.issues()).toMatchObject([{ state: 'open' }]);
      await far.closeIssue(number);
      await keepIssue({}, { memo });
      expect(await far.issues()).toMatchObject([{ state: 'open' }]);
    });

    test('a deleted issue is replaced, and not by a copy of its marker', async () => {
      const { memo } = await keepIssue();
      const [{ number, body, labels }] = await far.issues();
      far.server.pageSize = 1;
      const copy = await far.openIssue(body, labels);
      await far.deleteIssue(number);
      const { url } = await keepIssue({}, { memo });
      await far.openIssue(body, labels);
      expect([url.split('/').at(-1), (await keepIssue()).url]).toEqual([String(copy + 1), url]);
    });

    test('each environment has its own issue, and a login that cannot be assigned is a warning', async () => {
      for (const environment of ['prod', 'prod-eu', `it's "${'x'.repeat(95)}"`]) {
        const { warning } = await keepIssue({ assignees: ['ghost'] }, { environment });
        expect(warning).toMatch(new RegExp(`does not assign ghost\\..*owners.NAME.${id}`));
        await keepIssue({ isOpen: false }, { environment });
      }
      expect((await far.issues()).map(({ state }) => state)).toEqual(['closed', 'closed', 'closed']);
    });

    test('a public repository gets no issue unless that is allowed, and an examination writes nothing', async () => {
      await far.makePublic();
      await expect(keepIssue()).rejects.toThrow(/is public.*allowPublic/);
      expect(await tracker(true).examine(far.people, running())).toMatchObject({ warnings: [] });
      expect(await host().examine()).toMatchObject({ found: expect.stringContaining(far.settings.repository) });
      expect([writes(), await far.issues()]).toEqual([[], []]);
    });

    test('a token file is read for each step, however it was saved', async () => {
      const token = far.env[far.settings.tokenEnv];
      const tokenFile = scratch.write('token', 'expired\n');
      const fromFile = host({ tokenFile }, {});
      await expect(fromFile.examine()).rejects.toThrow(`The token in ${tokenFile} is wrong or has expired`);
      for (const saved of [`${token}\r\n`, `\ufeff${token}\n\n`, Buffer.from(`\ufeff${token}\r\n`, 'utf16le')]) {
        scratch.write('token', saved);
        await fromFile.examine();
      }
      scratch.write('token', '');
      await expect(fromFile.examine()).rejects.toThrow('is empty');
      await expect(host({ tokenFile: `${tokenFile}-2` }).examine()).rejects.toThrow('does not exist');
    });

    test('a failure says what to correct, and never the token', async () => {
      const { tokenEnv } = far.settings;
      const token = far.env[tokenEnv];
      const failure = async (using, ...failures) => {
        far.server.failures.splice(0, Infinity, ...failures);
        const error = await using.publish({ ...fix, mayOpen: true }).catch((thrown) => thrown);
        expect(error).toBeInstanceOf(UserError);
        expect(inspect(error, { depth: null })).not.toContain(token);
        return error;
      };
      const message = async (...args) => (await failure(...(args as [never]))).message;
      const on = creates.pull;
      expect(await message(host({}, {}))).toContain(`${tokenEnv} is not set`);
      expect(await message(host({}, { [tokenEnv]: `${token}\nmore` }))).toContain('holds more than a token');
      expect(await message(host({}, { [tokenEnv]: `${token}2` }))).toContain('wrong or has expired');
      expect(await message(host({ repository: unknownRepository }))).toContain(`Check ${id}.repository`);
      expect(await message(host(), { on, answer: 403, message: `Not for ${token}` })).toMatch(/403.*Give the token in/);
      expect(await message(host(), ...Array(3).fill({ on, answer: 500 }))).toContain('answered 500');
      expect(await message(host(), ...Array(3).fill({ answer: 'drop' }))).toMatch(/no usable answer.*can reach it/);
      const limited = await failure(host(), { answer: 429, headers: { 'retry-after': '600' } });
      expect([limited instanceof RateLimited, limited.retryAfter]).toEqual([true, 600_000]);
      expect(await far.pulls()).toEqual([]);
    });

    test('every request goes through the proxy', async () => {
      // The server answers a proxy's request as it does any other, and no name server knows the host.
      const { origin } = far.server;
      const settings = JSON.parse(JSON.stringify(far.settings).replace(origin, 'http://git-host.invalid'));
      expect(JSON.stringify(settings)).not.toContain(origin);
      const behindProxy = host(settings, { ...far.env, HTTP_PROXY: origin });
      expect(await behindProxy.publish({ ...fix, mayOpen: true })).toMatchObject({ number: 1 });
      await behindProxy.examine();
      await behindProxy.issues({ allowPublic: false }).examine(far.people, running());
    });

    test('the token reaches no plan, whatever passEnv matches', () => {
      const environment = configWith({ [id]: far.settings, passEnv: ['SANDBOX_*'] }).environments.get('prod');
      const passed = Object.keys(planVariables(environment, { ...far.env, SANDBOX_OTHER: 'x' }));
      expect(passed.filter((name) => name.startsWith('SANDBOX_'))).toEqual(['SANDBOX_OTHER']);
    });
  });
}
