import { GitLabServer } from '../../sandbox/gitlab/server.js';
import { parseRemote } from '../../src/infra/git/remote.js';
import { gitlabHost } from '../../src/modules/git-hosts/gitlab/host.js';
import { gitlab as descriptor } from '../../src/modules/git-hosts/gitlab/index.js';
import { describeContract, onRecords } from '../support/git-host-contract.js';
import { configWith, HURRIED, running } from '../support/notifying.js';

let gitlab: GitLabServer;
beforeEach(async () => (gitlab = await GitLabServer.start()));
afterEach(() => gitlab.stop());

describeContract({
  id: 'gitlab',
  open: gitlabHost,
  creates: { pull: /^POST .*merge_requests$/, issue: /^POST .*issues$/, comment: /^POST .*notes$/ },
  triggers: () => [
    '/merge',
    '```',
    '/close',
    '@all @_lee',
    'Closes #1, !1, &1, GL-1 and %"v1" [ci-skip]',
    'https://gitlab.com/acme/platform/infra/-/merge_requests/1',
  ],
  unknownRepository: 'acme/other',
  async start() {
    const far = onRecords(gitlab);
    return { ...far, comment: (number, body) => far.comment(number, gitlab.save(body)) };
  },
});

const fix = { key: 'k', branch: 'driftwarden/prod/k', base: 'main', title: 'Fix', body: 'Proof', mayOpen: true };
const host = (settings = {}, env: object = gitlab.env) =>
  gitlabHost({ ...gitlab.settings, ...settings }, env as never, HURRIED);
const keepIssue = (assignees, memo?) =>
  host()
    .issues({ allowPublic: false })
    .keepIssue(
      {
        environment: 'prod',
        label: 'drift',
        page: { title: 't', body: 'b', isOpen: true, assignees },
        comment: undefined,
        memo,
      },
      running(),
    );

test('a merge request that a reviewer made a draft stays one, and an environment called draft makes none', async () => {
  await host().publish({ ...fix, title: 'draft: update-code' });
  const [request] = gitlab.records.pulls;
  expect(request.title).not.toMatch(/^draft:/);
  request.title = 'Draft: Fix';
  await host().publish({ ...fix, body: 'New proof' });
  expect(request).toMatchObject({ title: 'Draft: Fix', body: expect.stringMatching(/New proof$/) });
});

test('a short rate limit is waited out, and a long one lasts until it resets', async () => {
  gitlab.fail({ on: /^POST/, answer: 429, page: 'Retry later', headers: { 'retry-after': '1' } });
  expect(await host().publish(fix)).toMatchObject({ number: 1 });
  const reset = String(Math.round(Date.now() / 1000) + 1800);
  gitlab.fail({ answer: 429, page: 'Retry later', headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': reset } });
  const { retryAfter } = await host()
    .publish(fix)
    .catch((error) => error);
  expect(retryAfter).toBeGreaterThan(600_000);
});

test('a missing scope or role is named, and so is a job token', async () => {
  gitlab.scope = 'read_api';
  await expect(host().publish(fix)).rejects.toThrow(/403.*higher privileges.*the api scope/);
  gitlab.role = 'reporter';
  expect((await host().examine()).warnings).toEqual([expect.stringContaining('Developer role')]);
  await expect(host({ tokenEnv: 'CI_JOB_TOKEN' }, { CI_JOB_TOKEN: 'job' }).publish(fix)).rejects.toThrow(
    "A job's own token",
  );
});

test("a person's assignee stays, and what GitLab drops is a warning", async () => {
  gitlab.isFree = true;
  const { memo } = await keepIssue([]);
  gitlab.records.issues[0].assignees = ['kim'];
  expect((await keepIssue(['LEE'], memo)).warning).toContain('GitLab does not assign LEE');
  expect(gitlab.records.issues[0].assignees).toEqual(['kim']);
  gitlab.role = 'guest';
  gitlab.records.issues[0].labels = [];
  expect((await keepIssue([], memo)).warning).toContain('may not set the labels');
});

test('a public project may have the issue if only its members see issues', async () => {
  gitlab.records.isPrivate = false;
  gitlab.issueAccess = 'private';
  await keepIssue([]);
  expect(gitlab.records.issues).toHaveLength(1);
  gitlab.issueAccess = 'disabled';
  await expect(keepIssue([])).rejects.toThrow('has its issues turned off');
});

test.each([
  ['git@gitlab.com:acme/a/b/infra.git', [], { repository: 'acme/a/b/infra' }],
  [
    'https://acme.com:8443/gitlab/team/infra.git',
    [],
    { repository: 'team/infra', url: 'https://acme.com:8443/gitlab' },
  ],
  [
    'ssh://git@code.acme.com:2222/team/infra',
    ['.gitlab-ci.yml'],
    { repository: 'team/infra', url: 'https://code.acme.com' },
  ],
  ['https://code.acme.com/team/infra', [], undefined],
])('for %s with %j, init proposes %j', (url, files, section) => {
  expect(descriptor.propose(parseRemote(url), files)).toEqual(section);
});

test("a merge request's pipeline gives its number, and the API's address is taken for the server's", () => {
  const settings = { repository: 'a/b/c', url: 'https://acme.com/gitlab/api/v4/' };
  const environment = configWith({ gitlab: settings }).environments.get('prod');
  expect(descriptor.settings(environment)).toMatchObject({ url: 'https://acme.com/gitlab', tokenEnv: 'GITLAB_TOKEN' });
  expect(
    descriptor.pullInJob(environment, { CI_MERGE_REQUEST_PROJECT_PATH: 'a/b/c', CI_MERGE_REQUEST_IID: '12' }),
  ).toBe(12);
});
