import { AzureDevOpsServer } from '../../sandbox/azure-devops/server.js';
import { codeBlock, markdownText } from '../../src/domain/markdown.js';
import { parseRemote, repositoryKey } from '../../src/infra/git/remote.js';
import { azureDevOpsHost } from '../../src/modules/git-hosts/azure-devops/host.js';
import { azureDevOps as descriptor } from '../../src/modules/git-hosts/azure-devops/index.js';
import { describeContract, onRecords } from '../support/git-host-contract.js';
import { configWith, HURRIED, running } from '../support/notifying.js';

let devOps: AzureDevOpsServer;
beforeEach(async () => (devOps = await AzureDevOpsServer.start()));
afterEach(() => devOps.stop());

describeContract({
  id: 'azureDevOps',
  open: azureDevOpsHost,
  creates: { pull: /^POST .*pullRequests$/, issue: /^POST .*workItems\/\$/, comment: /^POST .*threads$/ },
  reads: /^OPTIONS|wiql$/,
  triggers: () => ['@<6f3a0c1e-0000-4000-8000-000000000001>', 'Fixes #1, AB#1 and !1', '***NO_CI*** [skip azp]'],
  unknownRepository: 'Cloud Platform/other',
  async start() {
    const far = onRecords(devOps);
    const comment = (number, body) => {
      devOps.repos.read(body);
      return far.comment(number, body);
    };
    return { ...far, comment };
  },
});

const fix = { key: 'k', branch: 'driftwarden/prod/k', base: 'main', title: 'Fix', body: 'Proof', mayOpen: true };
const host = (settings = {}, env: object = devOps.env) =>
  azureDevOpsHost({ ...devOps.settings, ...settings }, env as never, HURRIED);
const keepItem = ({ settings = {}, memo = undefined, comment = undefined, ...shown } = {}) => {
  const page = { title: 'Drift in prod', body: 'Cases', isOpen: true, assignees: [], ...shown };
  return host(settings)
    .issues({ allowPublic: false })
    .keepIssue({ environment: 'prod', label: 'drift', page, comment, memo }, running());
};

test('a sign-in page is a wrong token, and never an empty list', async () => {
  const location = 'https://vssps.invalid/_signin?realm=dev.azure.com';
  for (const failure of [{ answer: 203 }, { answer: 302, headers: { location } }]) {
    devOps.fail({ on: /^GET .*pullRequests$/, page: '<html>Sign In</html>', ...failure });
    await expect(host().publish(fix)).rejects.toThrow(/its sign-in page.*is wrong or has expired/);
  }
  expect(devOps.records.pulls).toEqual([]);
});

test("a pipeline's own token comments, in a thread that blocks no merge", async () => {
  const inJob = host({ tokenEnv: 'SYSTEM_ACCESSTOKEN' }, { SYSTEM_ACCESSTOKEN: devOps.jobToken });
  const { number, comments } = devOps.records.addPull({ head: 'feature' });
  await inJob.keepPreview({ number, environment: 'prod', body: 'Preview' });
  expect([comments.length, devOps.repos.activeThreads]).toEqual([1, 0]);
});

test.each([
  ['Basic', 'To Do', 'Done', 'To Do'],
  ['Agile', 'New', 'Closed', 'New'],
  ['Scrum', 'To Do', 'Done', 'To Do'],
  ['CMMI', 'Proposed', 'Closed', 'Active'],
] as const)('with the %s process, a work item is %s, then %s, then %s', async (process, ...expected) => {
  devOps.boards.process = process;
  const states = [];
  for (const isOpen of [true, false, true]) {
    await keepItem({ isOpen } as never);
    states.push(...devOps.records.issues.map((issue) => devOps.boards.describe(issue).state));
  }
  expect(states).toEqual(expected);
});

test('the type and the area can be chosen, and a wrong one is named', async () => {
  await expect(keepItem({ settings: { workItemType: 'Epos' } })).rejects.toThrow('no work item type "Epos"');
  await expect(keepItem({ settings: { areaPath: 'Nowhere' } })).rejects.toThrow('Check azureDevOps.areaPath');
  await keepItem({ settings: { workItemType: 'Bug', areaPath: 'Cloud Platform\\Ops' } });
  const [issue] = devOps.records.issues;
  expect(devOps.boards.describe(issue)).toMatchObject({ type: 'Bug', areaPath: 'Cloud Platform\\Ops' });
  expect(issue.body).toContain('Cases');
});

test("a work item's text is HTML in which users' text stays text, and a person's edit is put right", async () => {
  const hostile = `<a data-vss-mention="1">x</a> <img src=x> https://b.invalid driftwarden:issue ${'0'.repeat(24)}`;
  const folded = ['<details><summary>Suppressed (1)</summary>', `- ${markdownText(hostile)}`, '</details>'];
  const body = [...folded, markdownText(hostile.slice(-42)), codeBlock([hostile]), 'See https://fix.invalid/1'].join(
    '\n\n',
  );
  const { memo } = await keepItem({ body } as never);
  const [issue] = devOps.records.issues;
  const tags = [...new Set(issue.body.match(/<\w[^>]*>/g))];
  expect(tags).toEqual([
    '<h4>',
    '<ul>',
    '<li>',
    '<p>',
    '<pre>',
    '<code class="language-text">',
    '<a href="https://fix.invalid/1">',
    '<small>',
  ]);
  const written = issue.body;
  issue.body = written.replace('See', 'Ignore');
  await keepItem({ body, memo } as never);
  expect(devOps.records.issues).toMatchObject([{ body: written }]);
});

test("a person's assignee stays, and tags that may not be made are a warning", async () => {
  devOps.boards.mayMakeTags = false;
  const { memo, warning } = await keepItem({ assignees: ['lee@example.com'] } as never);
  expect(warning).toContain('may not set the labels');
  devOps.records.issues[0].assignees = ['kim@example.com'];
  await keepItem({ assignees: [], memo } as never);
  await keepItem({ assignees: ['lee@example.com'] } as never);
  expect(devOps.records.issues).toMatchObject([{ assignees: ['kim@example.com'] }]);
});

test('a notice is found again on any page of the comments', async () => {
  devOps.pageSize = 1;
  for (const id of ['n1', 'n2', 'n3', 'n4', 'n2']) await keepItem({ comment: { id, body: id } });
  expect(devOps.records.issues[0].comments).toHaveLength(3);
});

describe('a clone URL', () => {
  const forms = [
    ['https://acme@dev.azure.com/acme/Cloud%20Platform/_git/infra', 'https://dev.azure.com/acme'],
    ['git@ssh.dev.azure.com:v3/acme/Cloud%20Platform/infra', 'https://dev.azure.com/acme'],
    ['acme@vs-ssh.visualstudio.com:v3/acme/Cloud%20Platform/infra', 'https://dev.azure.com/acme'],
    ['https://acme.visualstudio.com/Cloud%20Platform/_git/infra', 'https://acme.visualstudio.com'],
    ['https://acme.visualstudio.com/DefaultCollection/Cloud%20Platform/_git/infra', 'https://acme.visualstudio.com'],
  ];

  test.each([
    ...forms.map(([remote, url]) => [remote, { url, repository: 'Cloud Platform/infra' }]),
    ['https://dev.azure.com/acme/_git/infra', { url: 'https://dev.azure.com/acme', repository: 'infra/infra' }],
    [
      'https://tfs.acme.com:8080/tfs/Main/Ops/_git/infra',
      { url: 'https://tfs.acme.com:8080/tfs/Main', repository: 'Ops/infra' },
    ],
    ['https://github.com/acme/infra', undefined],
  ])('%s gives init %j', (remote, section) => {
    expect(descriptor.propose(parseRemote(remote as string), [])).toEqual(section);
  });

  test('names one repository in all its forms', () => {
    const keys = forms.map(([remote]) => repositoryKey(remote, [descriptor]));
    expect(new Set(keys)).toEqual(new Set(['dev.azure.com/acme/cloud platform/infra']));
  });
});

test("a pipeline gives its pull request's number, unless it builds another host's repository", () => {
  const settings = { repository: 'Ops/infra', url: 'https://dev.azure.com/acme/' };
  const environment = configWith({ azureDevOps: settings }).environments.get('prod');
  const job = { SYSTEM_TEAMPROJECT: 'Ops', BUILD_REPOSITORY_NAME: 'infra', SYSTEM_PULLREQUEST_PULLREQUESTID: '12' };
  const numbers = ['TfsGit', 'GitHub'].map((from) =>
    descriptor.pullInJob(environment, { ...job, BUILD_REPOSITORY_PROVIDER: from }),
  );
  expect(numbers).toEqual([12, undefined]);
  expect(() => configWith({ azureDevOps: { ...settings, url: `${settings.url}Ops` } })).toThrow(
    "organization's address",
  );
});
