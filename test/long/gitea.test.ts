// Against a real Gitea. The contract is the one that the stand-ins of the other hosts are held to.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Gitea, GiteaFront } from '../../sandbox/gitea.js';
import { until } from '../../sandbox/processes.js';
import { hostFor } from '../../src/modules/git-hosts/gitea/host.js';
import { GITEA } from '../../src/modules/git-hosts/gitea/profile.js';
import { describeContract } from '../support/git-host-contract.js';
import { journey } from '../support/journey.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const PEOPLE = ['drift-bot', 'lee', 'kim'];
let gitea: Gitea, token: string;
let repositories = 0;

const stack = useStack(async ({ machine }) => {
  gitea = await Gitea.start(machine);
  for (const login of PEOPLE) await gitea.addUser(login);
  // The scopes that the manual asks for, and no more.
  token = await gitea.addToken('drift-bot', ['write:repository', 'write:issue', 'read:user']);
});

/** Calls a route of one repository, as a person. */
const callerIn =
  (repository) =>
  (route, body?, login = 'kim'): Promise<never> =>
    gitea.call(login, route.replace(' ', ` /repos/${repository}`), body) as Promise<never>;

/** Gitea refuses a merge until it has checked the branch for conflicts. */
const merge = (call, number, more = {}) =>
  until('the merge', () => call(`POST /pulls/${number}/merge`, { Do: 'merge', ...more }).catch(() => undefined));

describeContract({
  id: 'gitea',
  open: hostFor(GITEA),
  creates: { pull: /^POST .*pulls$/, issue: /^POST .*issues$/, comment: /^POST .*comments$/ },
  triggers: ({ settings }) => ['@lee', 'fixes #1', 'closes !1', `${gitea.url}/${settings.repository}/issues/1`],
  unknownRepository: 'acme/other',
  async start() {
    const name = `infra-${++repositories}`;
    const repository = await gitea.addRepository(name, PEOPLE);
    const server = await new GiteaFront(gitea).listen();
    const call = callerIn(repository);
    const list = async (route) => (((await call(route)) ?? []) as never[]).sort((a, b) => a['number'] - b['number']);
    const branches = new Set();
    let files = 0;
    return {
      server,
      settings: { repository, url: server.url, tokenEnv: 'SANDBOX_GITEA_TOKEN' },
      env: { SANDBOX_GITEA_TOKEN: token },
      people: ['lee', 'kim'],
      async push(branch) {
        const where = branches.has(branch) ? { branch } : { new_branch: branch };
        branches.add(branch);
        return (await call(`POST /contents/${++files}.tf`, { content: btoa('# Fix'), ...where }))['commit']['sha'];
      },
      async openPull(branch, { isFork }) {
        if (isFork) await call('POST /forks', {});
        const head = isFork ? `kim:${branch}` : branch;
        return (await call('POST /pulls', { head, base: 'main', title: 'Mine', body: 'My words' }))['number'];
      },
      async endPull(number, as) {
        if (as === 'closed') return call(`PATCH /pulls/${number}`, { state: 'closed' });
        branches.clear();
        return merge(call, number, { delete_branch_after_merge: true });
      },
      pulls: async () =>
        (await list('GET /pulls?state=all')).map(({ number, title, body, state, base }) => ({
          number,
          title,
          body,
          state,
          base: base['ref'],
        })),
      issues: async () =>
        (await list('GET /issues?state=all&type=issues')).map(({ number, title, body, state, labels, assignees }) => ({
          number,
          title,
          body,
          state,
          labels: (labels as never[]).map(({ name }) => name),
          assignees: ((assignees ?? []) as never[]).map(({ login }) => login),
        })),
      comments: async (_, number) => (await list(`GET /issues/${number}/comments`)).map(({ body }) => body),
      comment: (number, body) => call(`POST /issues/${number}/comments`, { body }),
      async openIssue(body, labels) {
        const { number } = await call('POST /issues', { title: 'Theirs', body });
        if (labels.length) await call(`POST /issues/${number}/labels`, { labels });
        return number;
      },
      closeIssue: (number) => call(`PATCH /issues/${number}`, { state: 'closed' }),
      deleteIssue: (number) => call(`DELETE /issues/${number}`, undefined, 'acme'),
      makePublic: () => call('PATCH ', { private: false }, 'acme'),
      actedOn: async () => [
        ...(await list('GET /issues/1/timeline')).map(({ type }) => type),
        ...(await list('GET /issues?state=all&mentioned_by=lee')).map(({ number }) => `mention in ${number}`),
      ],
      stop: () => server.stop(),
    };
  },
});

test('a missing scope is named', async () => {
  const repository = await gitea.addRepository('scopes', ['drift-bot']);
  const env = { TOKEN: await gitea.addToken('drift-bot', ['write:repository', 'write:issue']) };
  const host = hostFor(GITEA)({ repository, url: gitea.url, tokenEnv: 'TOKEN' }, env);
  await expect(host.examine()).rejects.toThrow(/403.*required=\[read:user\].*Give the token in TOKEN the scopes/);
});

describe('a team on Gitea, with one token in a file', () => {
  const step = journey();
  let repository, call, origin;

  step('is told by doctor that the host is ready', async () => {
    const name = await gitea.addRepository('prod', PEOPLE, true);
    call = callerIn(name);
    origin = gitea.cloneUrl('kim', name);
    repository = stack.repository('prod', {
      'backend.tf': localBackend(stack, 'prod') + localProvider(),
      'main.tf': `${file(stack, 'motd')}\n${file(stack, 'other')}`,
    });
    await repository.apply();
    repository.git('push', '--quiet', origin, 'main');
    writeFileSync(join(stack.folder, 'gitea-token'), `${token}\r\n`);
    stack.environment('prod', {
      repo: `${gitea.url}/${name}.git`,
      gitea: { repository: name, url: gitea.url, tokenFile: 'gitea-token', useForGit: true },
      notify: { issue: true },
      owner: 'lee',
      branchPoll: '1s',
    });
    const { stdout } = await stack.run('doctor');
    expect(stdout).toMatch(/ok.*gitea.*reads the pull requests of acme\/prod/);
    expect(stdout).toMatch(/ok.*notify.issue.*reads the issues/);
  });

  step("previews a fork's pull request once it is allowed, and a job finds its own", async () => {
    await call('POST /forks', {});
    const commit = repository.commitOn('feature', { 'note.tf': data('note', '"@lee"') });
    for (const url of [origin, gitea.cloneUrl('kim', 'kim/prod')]) repository.git('push', '--quiet', url, 'feature');
    const open = (head) =>
      until('the branch', () => call('POST /pulls', { head, base: 'main', title: 'Note' }).catch(() => undefined));
    const [own, fork] = [await open('feature'), await open('kim:feature')];
    const inJobOf = ({ number }) => {
      Object.assign(stack.machine.env, { GITHUB_REPOSITORY: 'acme/prod', GITHUB_REF: `refs/pull/${number}/head` });
      return stack.json('preview', 'prod');
    };
    expect(await inJobOf(own)).toMatchObject({ exit: 2, comment: { status: 'posted' } });
    expect((await inJobOf(fork)).error.message).toContain('is from a fork');
    await stack.json('preview', 'prod', '--pr', String(fork.number), '--allow-fork', '--ref', commit);
    for (const { number } of [own, fork])
      expect(await call(`GET /issues/${number}/comments`)).toMatchObject([
        { body: expect.stringContaining('terraform_data.note') },
      ]);
  });

  step('gets an issue and a pull request, and its merge is verified and closes the issue', async () => {
    await stack.start();
    rmSync(join(stack.folder, 'motd.txt'));
    const [{ id }] = (await stack.check('prod')).status.cases;
    const issue = await until('the issue', async () => (await call('GET /issues?type=issues&assigned_by=lee'))[0]);
    expect(issue.body).toContain('local_file.motd');

    await stack.fix('prod', id, 'update-code', '--caller', 'the clean-up job');
    const { cases } = await stack.untilStatus('prod', ({ cases }) => cases[0].pullRequest);
    const [pull] = await call('GET /pulls?poster=drift-bot');
    expect(pull).toMatchObject({ html_url: cases[0].pullRequest, body: expect.stringContaining('Ready for review') });
    await merge(call, pull.number, { Do: 'squash', delete_branch_after_merge: true });
    await stack.untilStatus('prod', ({ phase }) => phase === 'verified');
    await until('the issue to close', async () => (await call(`GET /issues/${issue.number}`)).state === 'closed');
    expect(await call('GET /pulls?state=all&poster=drift-bot')).toMatchObject([{ merged: true }]);
    expect(stack.printed + stack.storedText() + (await stack.historyText())).not.toContain(token);
  });
});
