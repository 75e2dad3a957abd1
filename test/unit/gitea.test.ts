// test/long/gitea.test.ts has the contract, against a real server.
import { parseRemote } from '../../src/infra/git/remote.js';
import { forgejo, gitea } from '../../src/modules/git-hosts/gitea/index.js';
import { openGitHost } from '../../src/modules/git-hosts/index.js';
import { configWith } from '../support/notifying.js';

test.each([
  ['https://acme.com/git/team/infra.git', ['.gitea/workflows/a.yaml'], gitea, 'https://acme.com/git'],
  ['git@gitea.acme.com:team/infra.git', [], gitea, 'https://gitea.acme.com'],
  ['ssh://git@codeberg.org/team/infra.git', [], forgejo, 'https://codeberg.org'],
])('init knows %s with %j', (remote, files, host, url) => {
  const proposals = [gitea, forgejo].flatMap(({ id, propose }) => {
    const section = propose(parseRemote(remote), files);
    return section ? [[id, section]] : [];
  });
  expect(proposals).toEqual([[host.id, { repository: 'team/infra', url }]]);
});

test('Forgejo has its own key, token and name', async () => {
  const settings = { repository: 'team/infra', url: 'http://127.0.0.1:1/api/v1' };
  const environment = configWith({ forgejo: settings }).environments.get('prod');
  expect(forgejo.settings(environment)).toMatchObject({ url: 'http://127.0.0.1:1' });
  const host = await openGitHost(environment, { GITEA_TOKEN: 'token' });
  expect(host.textLimit.host).toBe('Forgejo');
  await expect(host.examine()).rejects.toThrow('FORGEJO_TOKEN is not set');
});

test.each([
  [{ repository: 'team/infra' }, 'gitea.url'],
  [{ repository: 'team/..', url: 'https://acme.com' }, 'must be OWNER/NAME'],
  [{ repository: 'team/infra', url: 'https://bot:hunter2@acme.com' }, /^(?!.*hunter2).*must not hold/s],
])('%j is refused', (settings, message) => {
  expect(() => configWith({ gitea: settings })).toThrow(message);
});
