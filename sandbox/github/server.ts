import type { GitHubSettings } from '../../src/modules/git-hosts/github/profile.js';
import { ApiServer, type Answer, type Call } from '../hosting/api-server.js';
import type { App } from './app.js';
import type { Issue } from './issues.js';
import { refusal, REPOSITORY, Repository, type Comment, type Fields, type Pull } from './repository.js';

const TOKEN = 'ghp_sandbox0token0never0shown';

/** GitHub's REST API for one repository, on loopback. It knows nothing of git: a test merges with git itself. */
export class GitHubServer extends ApiServer {
  readonly env = { SANDBOX_GITHUB_TOKEN: TOKEN };
  readonly repository = new Repository();
  app: App | undefined;

  static start(): Promise<GitHubServer> {
    // As on GitHub Enterprise Server.
    return new GitHubServer('/api/v3').listen();
  }

  /** As `github` in the configuration. */
  get settings(): GitHubSettings {
    return { repository: REPOSITORY, tokenEnv: 'SANDBOX_GITHUB_TOKEN', apiUrl: this.origin + this.apiPath };
  }

  /** A test plays a person by changing one, as with `pull.state = 'merged'`. */
  get pulls(): Pull[] {
    return this.repository.pulls;
  }

  get issues(): Issue[] {
    return this.repository.issues.all;
  }

  get comments(): Comment[] {
    return this.repository.comments;
  }

  protected async answer(call: Call): Promise<Answer> {
    const { route, url, headers, body } = call;
    const token = headers.authorization?.split(' ')[1] ?? '';
    const ofApp = this.app && (await this.app.answer(call, token));
    if (ofApp) return ofApp;
    if (token !== TOKEN && !this.app?.accepts(token)) return refusal(401, 'Bad credentials');
    return this.paged(this.repository.answer(route, JSON.parse(body || '{}') as Fields, url.searchParams), url, 30);
  }
}
