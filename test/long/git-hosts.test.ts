// The built CLI, from `init` to a preview in a CI job, on the hosts that have only a stand-in.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { AzureDevOpsServer } from '../../sandbox/azure-devops/server.js';
import { GitLabServer } from '../../sandbox/gitlab/server.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let repository, commit;
const stack = useStack(async () => {
  repository = stack.repository('prod', { 'backend.tf': localBackend(stack, 'prod'), 'main.tf': data('app', 1) });
  await repository.apply();
  commit = repository.commitOn('feature', { 'note.tf': data('note', '"@all\\n/merge !1 ***NO_CI***"') });
  repository.git('remote', 'add', 'origin', '.');
});

test.each([
  {
    id: 'gitlab',
    Server: GitLabServer,
    remote: 'git@gitlab.com:acme/platform/infra.git',
    job: { CI_MERGE_REQUEST_PROJECT_PATH: 'acme/platform/infra', CI_MERGE_REQUEST_IID: '1' },
    term: 'merge request',
  },
  {
    id: 'azureDevOps',
    Server: AzureDevOpsServer,
    remote: 'https://acme@dev.azure.com/acme/Cloud%20Platform/_git/infra',
    job: {
      BUILD_REPOSITORY_PROVIDER: 'TfsGit',
      SYSTEM_TEAMPROJECT: 'Cloud Platform',
      BUILD_REPOSITORY_NAME: 'infra',
      SYSTEM_PULLREQUEST_PULLREQUESTID: '1',
    },
    term: 'pull request',
  },
])('init proposes $id, and a job previews its $term', async ({ id, Server, remote, job, term }) => {
  // `init` only reads the remote's URL, and everything after it uses the local repository.
  repository.git('remote', 'set-url', 'origin', remote);
  await stack.json('init', 'prod', '--force');
  const written = readFileSync(join(stack.folder, 'driftwarden.yaml'), 'utf8');
  const proposed = parse(written.replace(`# ${id}:`, `${id}:`)).defaults[id];

  const server = await Server.start();
  try {
    const { url, tokenEnv } = server.settings;
    stack.config.environments = {};
    stack.environment('prod', { [id]: { ...proposed, url, tokenEnv } });
    const { comments } = server.records.addPull({ head: 'feature', commit });
    expect((await stack.json('preview', 'prod')).error.message).toContain('Give --ref or --pr');

    Object.assign(stack.machine.env, server.env, job);
    expect((await stack.run('preview', 'prod')).stdout).toContain(`The ${term}'s comment is up to date.`);
    expect(comments).toMatchObject([{ body: expect.stringContaining('terraform_data.note') }]);
    expect(server.records.actedOn).toEqual([]);
    expect(stack.printed + stack.storedText()).not.toContain(server.env[tokenEnv]);
  } finally {
    server.stop();
  }
});
