import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { ApiServer, type Answer, type Call } from './hosting/api-server.js';
import type { Machine } from './machine.js';
import { runToEnd, Supervised, until } from './processes.js';
import { binary } from './tools.js';

const ADMIN = 'acme';
const PASSWORD = 'sandbox-password-1';

/** Everything that would reach beyond loopback is off. */
const configuration = (folder: string, port: number): string => `WORK_PATH = ${folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
DISABLE_WEBHOOKS = true
[repository]
DISABLE_MIGRATIONS = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
`;

/** A real Gitea, offline and on loopback. `acme` is its administrator. */
export class Gitea {
  private constructor(
    readonly url: string,
    private readonly server: Supervised,
  ) {}

  static async start({ folder: parent, env }: Machine): Promise<Gitea> {
    const folder = join(parent, 'gitea');
    const port = await getPort({ host: '127.0.0.1' });
    mkdirSync(folder);
    writeFileSync(join(folder, 'app.ini'), configuration(folder, port));
    const program = [binary('gitea'), '--config', join(folder, 'app.ini')];
    const launch = { folder, env: { ...env, HOME: folder } };
    await runToEnd([...program, 'migrate'], launch);
    const account = ['--username', ADMIN, '--password', PASSWORD, '--email', `${ADMIN}@example.com`];
    await runToEnd([...program, 'admin', 'user', 'create', '--admin', ...account], launch);
    const gitea = new Gitea(`http://127.0.0.1:${port}`, new Supervised([...program, 'web'], launch));
    await until('Gitea', () => {
      if (!gitea.server.isRunning) throw new Error(`Gitea ended:\n${gitea.server.output}`);
      return gitea.call(ADMIN, 'GET /version').catch(() => undefined);
    });
    return gitea;
  }

  /** Calls the API as a person would, with their password. */
  async call(login: string, route: string, body?: object): Promise<unknown> {
    const [method, path = ''] = route.split(' ');
    const headers = { authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`, 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route} gave ${response.status}: ${text}`);
    return JSON.parse(text || '{}');
  }

  async addUser(username: string): Promise<void> {
    const account = { username, password: PASSWORD, email: `${username}@example.com`, must_change_password: false };
    await this.call(ADMIN, 'POST /admin/users', account);
  }

  async addToken(login: string, scopes: string[]): Promise<string> {
    const made = await this.call(login, `POST /users/${login}/tokens`, { name: scopes.join(' '), scopes });
    return (made as { sha1: string }).sha1;
  }

  /** Makes a private repository of the administrator's, to which the others may write. Gives its full name. */
  async addRepository(name: string, writers: string[], isEmpty = false): Promise<string> {
    await this.call(ADMIN, 'POST /user/repos', { name, private: true, auto_init: !isEmpty, default_branch: 'main' });
    for (const login of writers)
      await this.call(ADMIN, `PUT /repos/${ADMIN}/${name}/collaborators/${login}`, { permission: 'write' });
    return `${ADMIN}/${name}`;
  }

  cloneUrl(login: string, repository: string): string {
    return `${this.url.replace('//', `//${login}:${PASSWORD}@`)}/${repository}.git`;
  }

  async stop(): Promise<void> {
    await this.server.stop();
  }
}

/** A proxy that serves a Gitea's API under a path, and can lose its answers. */
export class GiteaFront extends ApiServer {
  constructor(private readonly gitea: Gitea) {
    super('/git/api/v1');
  }

  get url(): string {
    return `${this.origin}/git`;
  }

  protected async answer({ method, url, headers, body }: Call): Promise<Answer> {
    const target = new URL(url.pathname.replace('/git', '') + url.search, this.gitea.url);
    if (Number(target.searchParams.get('limit')) > this.pageSize)
      target.searchParams.set('limit', String(this.pageSize));
    const sent = { authorization: headers.authorization ?? '', 'content-type': headers['content-type'] ?? '' };
    const response = await fetch(target, { method, headers: sent, body: body || undefined, redirect: 'manual' });
    const passed = [...response.headers].filter(([name]) =>
      /^(?:content-type|link|location|x-total-count)$/.test(name),
    );
    return [response.status, await response.text(), Object.fromEntries(passed)];
  }
}
