import { dirname } from 'node:path';
import { CheckFailure, hasCode, UserError } from '../../domain/errors.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { cutText } from '../../domain/text.js';
import type { GitSignIn } from '../../ports/git-host.js';
import { withNetworkAdvice } from '../http/proxy.js';
import { GIT } from '../process/allowlist.js';
import { childEnvironment, GIT_SETTINGS, type Variables } from '../process/environment.js';
import { looksTransient, run } from '../process/run.js';

export interface GitOptions {
  cwd?: string;
  flags?: string[];
  operands?: string[];
  set?: Variables;
  /** Stops git from looking above `cwd`. A damaged clone inside the user's repository must not fall back on that repository. */
  confined?: boolean;
}

/** Runs git and returns its output. */
export type Git = (subcommand: string, options?: GitOptions) => Promise<string>;

/** How git signs in to the repository at `url`. */
export interface GitCredential extends Partial<GitSignIn> {
  url: string;
}

/** Only these are given the token. */
const REMOTE_COMMANDS = ['ls-remote', 'fetch', 'push', 'submodule update'];
const REFUSED = /returned error: 40[13]|Authentication failed|could not read (?:Username|Password)/;

function basicCredential(url: string, token: string): string {
  return Buffer.from(`${decodeURIComponent(new URL(url).username) || 'x-access-token'}:${token}`).toString('base64');
}

/** The token goes in the environment, for that host alone: never in a URL, an argument or a file. */
function withToken(env: Variables, url: string, token: string): Variables {
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    ...env,
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: `http.${new URL(url).origin}/.extraHeader`,
    [`GIT_CONFIG_VALUE_${index}`]: `Authorization: Basic ${basicCredential(url, token)}`,
  };
}

/** A host that could not be asked for a token says nothing about the clone, so that failure must not have it rebuilt. */
async function readGitToken({ token }: GitCredential): Promise<string | undefined> {
  return token?.().catch((error: unknown) => {
    throw error instanceof UserError ? new CheckFailure('repository', error.message, { transient: true }) : error;
  });
}

export function gitRunner(
  parent: NodeJS.ProcessEnv,
  signal?: AbortSignal,
  credential: GitCredential = { url: '' },
): Git {
  const base = childEnvironment(parent, GIT_SETTINGS, {
    GIT_TERMINAL_PROMPT: '0',
    GIT_LITERAL_PATHSPECS: '1',
    LC_ALL: 'C',
  });
  const { url, advice } = credential;

  return async (subcommand, { cwd, flags, operands, set, confined } = {}) => {
    const token = REMOTE_COMMANDS.includes(subcommand) ? await readGitToken(credential) : undefined;
    const env = token ? withToken(base, url, token) : base;
    const command = { program: GIT, binary: 'git', subcommand, flags, operands };
    const ceiling: Variables = confined && cwd ? { GIT_CEILING_DIRECTORIES: dirname(cwd) } : {};
    const { exitCode, stdout, stderr } = await run(command, { env: { ...env, ...set, ...ceiling }, cwd, signal }).catch(
      (error: unknown) => {
        throw hasCode(error, 'ENOENT') ? new CheckFailure('repository', 'git is not on PATH. Install it.') : error;
      },
    );
    // A checkout exits 0 even if it could not read a file, and a missing file would make its resources orphans.
    if (exitCode === 0 && !(subcommand === 'checkout' && /^error: /m.test(stderr))) return stdout;
    const redactor = new Redactor(token ? [token, basicCredential(url, token)] : []);
    const said = cutText(redactor.text(stderr.trim().replace(/\s+/g, ' ')), 600);
    // The advice comes first, because a long message is cut at its end.
    const refusal = advice && REFUSED.test(stderr) ? `${advice} ` : '';
    throw new CheckFailure('repository', withNetworkAdvice(`${refusal}git ${subcommand} failed: ${said}`, stderr), {
      transient: looksTransient(stderr),
    });
  };
}
