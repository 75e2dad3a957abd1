import { createGitHost, runStep, type HostAccess } from '../../../infra/hosting/host.js';
import { readStatus, unlessRefused, type Step } from '../../../infra/hosting/step.js';
import { readToken, tokenHolder } from '../../../infra/hosting/token.js';
import type { HostApi } from '../../../ports/git-host-api.js';
import type { GitHost } from '../../../ports/git-host.js';
import { appHolder, signInAsApp, type Installation } from './app.js';
import { openClient, type GitHubClient, type GitHubTiming } from './client.js';
import { issueApi } from './issues.js';
import { GITHUB, type AppSettings, type GitHubSettings } from './profile.js';
import { lacksContents, pullApi } from './pull-requests.js';

/** An app's token that was made elsewhere, such as a job's, cannot ask who it is. So for that, any app passes. */
async function identify({ api }: GitHubClient, installation?: Installation): ReturnType<HostApi['identify']> {
  const login = installation?.login ?? (await unlessRefused([403], api.request('GET /user')))?.data.login;
  return (author) => (login === undefined ? author.endsWith('[bot]') : author === login);
}

/** Only an app is told its own rights. */
function listMissingRights({ permissions }: Installation): string[] {
  const rights = [
    { key: 'contents', name: 'Contents', need: 'push a fix' },
    { key: 'pull_requests', name: 'Pull requests', need: 'open or comment on one' },
  ];
  return rights
    .filter(({ key }) => permissions[key] !== 'write')
    .map(({ name, need }) => `The app lacks write access in its ${name} right, so it cannot ${need}.`);
}

function describeAccess(settings: GitHubSettings, parentEnv: NodeJS.ProcessEnv, timing?: GitHubTiming): HostAccess {
  const { app, apiUrl } = settings;
  const holder = app ? appHolder(app) : tokenHolder(settings);

  async function connect(step: Step, repository: string): Promise<HostApi> {
    const installation = app && (await signInAsApp(step, { app, apiUrl, repository }, parentEnv));
    const client = openClient(step, apiUrl, repository, installation?.token ?? (await readToken(settings, parentEnv)));
    client.api.hook.error('request', (error) => {
      // The token was revoked, or was made before the app was given a right.
      if ([401, 403, 422].includes(readStatus(error) ?? 0)) installation?.forget();
      throw error;
    });
    const pulls = pullApi(client, holder.name);
    const examine = async (): Promise<string[]> => [
      ...(await pulls.examine()),
      ...(installation ? listMissingRights(installation) : []),
    ];
    return { identify: () => identify(client, installation), pulls: { ...pulls, examine }, issues: issueApi(client) };
  }

  return {
    profile: GITHUB,
    address: apiUrl,
    repository: settings.repository,
    holder,
    parentEnv,
    timing,
    connect,
    advise: (_status, message) => (/not all refs are readable/i.test(message) ? lacksContents(holder.name) : undefined),
  };
}

export function githubHost(settings: GitHubSettings, parentEnv: NodeJS.ProcessEnv, timing?: GitHubTiming): GitHost {
  return createGitHost(describeAccess(settings, parentEnv, timing));
}

export function readAppToken(
  settings: GitHubSettings,
  app: AppSettings,
  parentEnv: NodeJS.ProcessEnv,
): Promise<string> {
  const signIn = async (step: Step): Promise<string> =>
    (await signInAsApp(step, { ...settings, app }, parentEnv)).token;
  return runStep(describeAccess(settings, parentEnv), 'pulls', undefined, signIn);
}
