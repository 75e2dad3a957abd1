import { dirname } from 'node:path';
import { CheckFailure, hasCode } from '../../domain/errors.js';
import { Redactor } from '../../domain/secrets/redactor.js';
import { cutText } from '../../domain/text.js';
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

export interface GitToken {
  url: string;
  token: string;
}

/** The token goes in the environment, for that host alone: never in a URL, an argument or a file. */
function withToken(env: Variables, { url, token }: GitToken): Variables {
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  const { origin, username } = new URL(url);
  const basic = Buffer.from(`${decodeURIComponent(username) || 'x-access-token'}:${token}`).toString('base64');
  return {
    ...env,
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: `http.${origin}/.extraHeader`,
    [`GIT_CONFIG_VALUE_${index}`]: `Authorization: Basic ${basic}`,
  };
}

export function gitRunner(parent: NodeJS.ProcessEnv, signal?: AbortSignal, credential?: GitToken): Git {
  const base = childEnvironment(parent, GIT_SETTINGS, {
    GIT_TERMINAL_PROMPT: '0',
    GIT_LITERAL_PATHSPECS: '1',
    LC_ALL: 'C',
  });
  const env = credential ? withToken(base, credential) : base;
  const redactor = new Redactor(credential ? [credential.token] : []);

  return async (subcommand, { cwd, flags, operands, set, confined } = {}) => {
    const command = { program: GIT, binary: 'git', subcommand, flags, operands };
    const ceiling: Variables = confined && cwd ? { GIT_CEILING_DIRECTORIES: dirname(cwd) } : {};
    const { exitCode, stdout, stderr } = await run(command, { env: { ...env, ...set, ...ceiling }, cwd, signal }).catch(
      (error: unknown) => {
        throw hasCode(error, 'ENOENT') ? new CheckFailure('repository', 'git is not on PATH. Install it.') : error;
      },
    );
    // A checkout exits 0 even if it could not read a file, and a missing file would make its resources orphans.
    if (exitCode === 0 && !(subcommand === 'checkout' && /^error: /m.test(stderr))) return stdout;
    const said = cutText(redactor.text(stderr.trim().replace(/\s+/g, ' ')), 600);
    throw new CheckFailure('repository', withNetworkAdvice(`git ${subcommand} failed: ${said}`, stderr), {
      transient: looksTransient(stderr),
    });
  };
}
