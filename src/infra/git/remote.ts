import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { unescape } from 'node:querystring';
import { CheckFailure } from '../../domain/errors.js';
import { BRANCH_PREFIX } from '../../domain/fixes/naming.js';
import { listSome } from '../../domain/text.js';
import type { GitHostModule, RemoteAddress } from '../../ports/git-host.js';
import type { Git } from './git.js';

export interface Head {
  branch: string;
  commit: string;
}

const USUAL_BRANCHES = ['main', 'master'];

/** The repository that an environment names. The user's own working tree is only ever read through git. */
export class Remote {
  readonly warnings = new Set<string>();

  constructor(
    private readonly git: Git,
    private readonly repo: string,
    private readonly branch: string | undefined,
  ) {}

  /** Asks where the default branch is now. The answer is never cached. An unchanged repository is asked nothing else. */
  async head(): Promise<Head> {
    const { repo } = this;
    const isWorkingClone = isAbsolute(repo) && (await this.isWorkingClone());
    const heads = (this.branch ? [this.branch] : USUAL_BRANCHES).map((name) => `refs/heads/${name}`);
    const operands = isWorkingClone ? [repo] : [repo, 'HEAD', ...heads];
    const listed = await this.git('ls-remote', { flags: ['--symref'], operands });
    const read = (line: RegExp): Map<string, string> =>
      new Map([...listed.matchAll(line)].map(([, value = '', ref = '']) => [ref, value]));
    const commits = read(/^(\w+)\t(.+)$/gm);
    const links = read(/^ref: refs\/(?:heads|remotes\/origin)\/(.+)\t(.+)$/gm);

    const usual = USUAL_BRANCHES.find((name) => commits.has(`refs/heads/${name}`));
    const checkedOut = links.get('HEAD');
    // In somebody's clone, HEAD is whatever they are working on.
    const branch =
      this.branch ??
      (isWorkingClone
        ? (links.get('refs/remotes/origin/HEAD') ?? usual ?? this.onlyBranch(commits))
        : (checkedOut ?? usual));
    const commit =
      commits.get(`refs/heads/${branch ?? ''}`) ?? (branch === checkedOut ? commits.get('HEAD') : undefined);
    if (!branch || !commit) {
      const lacks = branch ? `no branch "${branch}"` : 'no default branch with a commit';
      throw new CheckFailure('repository', `${repo} has ${lacks}. Commit the code, or set "branch".`);
    }
    const pulled = isWorkingClone ? commits.get(`refs/remotes/origin/${branch}`) : undefined;
    if (pulled) await this.requireUpToDate({ branch, commit }, pulled);
    return { branch, commit };
  }

  private onlyBranch(commits: Map<string, string>): string | undefined {
    const branches = [...commits.keys()]
      .flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? [])
      .filter((name) => !name.startsWith(BRANCH_PREFIX));
    if (branches.length <= 1) return branches[0];
    const unclear = `${this.repo} has no origin/HEAD, main or master to say which of ${listSome(branches)} is deployed`;
    throw new CheckFailure('repository', `${unclear}. Set "branch".`);
  }

  /** A clone's branch is only as new as its last pull, and a plan of old code can invent drift or hide it. */
  private async requireUpToDate({ branch, commit }: Head, pulled: string): Promise<void> {
    const { repo } = this;
    const counting = { cwd: repo, flags: ['--count'], operands: [`${commit}..${pulled}`, '--'] };
    const fix = 'Set "repo" to the URL of its origin.';
    if (commit !== pulled && Number(await this.git('rev-list', counting)) > 0)
      throw new CheckFailure('repository', `${branch} in ${repo} is behind origin/${branch}. ${fix}`);
    this.warnings.add(`${repo} is a clone, so what was merged since its last pull is not checked. ${fix}`);
  }

  private async isWorkingClone(): Promise<boolean> {
    const { repo } = this;
    if (!existsSync(repo)) throw new CheckFailure('repository', `The repository ${repo} does not exist.`);
    if (existsSync(join(repo, '.git'))) return true;
    if (existsSync(join(repo, 'HEAD'))) return false;
    const prefix = (await this.git('rev-parse', { cwd: repo, flags: ['--show-prefix'] })).trim();
    const fix = `Point "repo" at its top, and start "directory" with ${prefix}`;
    throw new CheckFailure('repository', `${repo} is a folder inside a repository. ${fix}`);
  }
}

function splitAddress(repo: string): { host: string; path: string } {
  const [, host = '', path = repo] =
    /^[a-z+]+:\/\/(?:[^/@]*@)?([^/:]+)(?::\d+)?\/(.*)$/i.exec(repo) ??
    /^(?:[^/@]*@)?([^/:]+):\/?(.*)$/.exec(repo) ??
    [];
  return { host, path: path.replace(/(?:\.git)?\/*$/, '') };
}

/** Undefined for a path on this machine. */
export function parseRemote(repo: string): RemoteAddress | undefined {
  const { host, path } = splitAddress(repo);
  if (!host || repo.startsWith('file:')) return undefined;
  const hostname = host.toLowerCase();
  const origin = /^https?:/i.test(repo) && URL.canParse(repo) ? new URL(repo).origin : `https://${hostname}`;
  return { origin, hostname, steps: path.split('/').map((step) => unescape(step)) };
}

/** A key that is the same however a repository's address is written: HTTPS or SSH, with a user or a `.git` or not. */
export function repositoryKey(repo: string, hosts: Pick<GitHostModule, 'usualPlace'>[]): string {
  const local = /^(?:file:\/\/)?(\/.*?)(?:\/\.git)?\/*$/.exec(repo)?.[1];
  if (local !== undefined) return local;
  const { host, path } = splitAddress(repo);
  return hosts.reduce((key, { usualPlace }) => usualPlace?.(key) ?? key, `${host}/${path}`.toLowerCase());
}
