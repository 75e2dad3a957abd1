import { open, realpath, type FileHandle } from 'node:fs/promises';
import { delimiter, isAbsolute, resolve } from 'node:path';
import which from 'which';
import { CheckFailure, messageOf } from '../../domain/errors.js';
import { matchesPattern } from '../../domain/globs.js';
import { embeddedJson, isObject } from '../../domain/json.js';
import { secretsIn } from '../../domain/secrets/collect.js';
import { formatDuration } from '../../domain/time.js';
import { isInside } from '../../infra/files/paths.js';
import { secretCommand } from '../../infra/process/allowlist.js';
import { isNeverPassed, type Variables } from '../../infra/process/environment.js';
import { looksTransient, run, type Output } from '../../infra/process/run.js';
import type { FetchedSecrets, SessionContext } from '../../ports/engine-session.js';
import type { Environment, SecretCommand } from '../../ports/environment.js';
import { CLOUDS, keepSignInFresh, planVariables, signsIn } from '../clouds/index.js';

type Context = Pick<SessionContext, 'environment' | 'checkout' | 'parentEnv' | 'signal' | 'progress'>;

/** The engines put this before the flags of every command, so an engine that a script starts stops at once. */
const STOPS_ENGINES = { TF_CLI_ARGS: '-never-run-by-a-command-that-gets-secrets' };

/** Linux starts no process that has a variable of 128 KiB. */
const LONGEST_VALUE = 120 * 1024;
const NAME = /^[A-Za-z_][\w.-]*$/;
const ASSIGNMENT = /[ \t]*(?:export[ \t]+)?([^\s=]+)=(?:"((?:\\.|[^"\\])*)"[ \t]*|'([^']*)'[ \t]*|([^\n]*))(?:\n|$)/sy;
const BLANK_OR_COMMENT = /[ \t]*(?:#.*)?(?:\n|$)/y;
const ESCAPES: Partial<Record<string, string>> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', $: '$' };

/** These choose the programs that run, what they load, where they connect, or which state is planned. */
const STEERING = [
  ...['PATH', 'HOME', 'TMPDIR', 'SHELL', 'ENV', 'BASH_*', 'XDG_*', 'LD_*', 'DYLD_*', 'NODE_*', 'PYTHON*', 'DOTNET_*'],
  ...['GIT_*', 'SSH_*', 'SSL_CERT_*', '*_CA_BUNDLE', 'HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY', 'CONDA_*'],
  ...['TF_*', 'TOFU*', 'TFENV_*', 'TENV_*', 'MISE_*', 'ASDF_*', 'TG_*', 'BICEP_*'],
];
const ENGINE_SECRETS = [
  'TF_VAR_*',
  'TF_TOKEN_*',
  'TF_ENCRYPTION',
  'TF_HTTP_USERNAME',
  'TF_HTTP_PASSWORD',
  'TF_HTTP_CLIENT_*',
];
/** driftwarden checks the identity with these variables as the configuration gives them, so the plan must have the same. */
const CLOUD_SETTINGS = CLOUDS.flatMap(({ variables, inheritedVariables = [] }) =>
  variables ? inheritedVariables : [],
);

function whyRefused(name: string, environment: Environment): string | undefined {
  const isAmong = (patterns: string[]): boolean =>
    patterns.some((pattern) => matchesPattern(pattern, name.toUpperCase()));
  if (isNeverPassed(name) || environment.secretVariables.includes(name)) return 'is never passed to a plan';
  if (Object.hasOwn(environment.env, name)) return '"env" sets too';
  if (isAmong(ENGINE_SECRETS)) return undefined;
  if (signsIn(name.toUpperCase()) || isAmong(CLOUD_SETTINGS))
    return 'chooses the plan\'s identity or account. Use "identity" and "env" for that';
  return isAmong(STEERING) ? 'chooses what runs or where it connects. Use "env" for that' : undefined;
}

/** Not a dotenv library: those skip a line that they cannot read, and cut an unquoted password at a `#`. */
function readAssignments(printed: string): [string, string][] | undefined {
  const text = printed.replaceAll('\r\n', '\n');
  const entries: [string, string][] = [];
  for (let at = 0; at < text.length;) {
    BLANK_OR_COMMENT.lastIndex = ASSIGNMENT.lastIndex = at;
    const match = BLANK_OR_COMMENT.exec(text) ?? ASSIGNMENT.exec(text);
    if (!match) return undefined;
    const [whole, name, doubleQuoted, singleQuoted, bare = ''] = match;
    const unescaped = doubleQuoted?.replace(/\\(.)/gs, (escape, char: string) => ESCAPES[char] ?? escape);
    if (name) entries.push([name, unescaped ?? singleQuoted ?? bare]);
    at += whole.length;
  }
  return entries;
}

/** A list or an object stays JSON, which is how an engine reads a variable of such a type. */
function readMembers(text: string): [string, string][] | undefined {
  // A number keeps its digits, however many there are.
  const exact = text.replace(/"(?:\\.|[^"\\])*"|-?\d{16,}(?:\.\d+)?/g, (token) =>
    token.startsWith('"') ? token : `"${token}"`,
  );
  const object = embeddedJson(exact);
  if (!isObject(object)) return undefined;
  return Object.entries(object).flatMap(([name, value]): [string, string][] =>
    value === null ? [] : [[name, typeof value === 'string' ? value : JSON.stringify(value)]],
  );
}

/** One run of one command. No failure quotes its arguments or anything that it printed, save a refused name. */
class SecretSource {
  private readonly program: string;

  constructor(
    private readonly context: Context,
    private readonly settings: SecretCommand,
  ) {
    this.program = settings.command[0] ?? '';
  }

  async fetch(): Promise<[string, string][]> {
    const { prefix = '' } = this.settings;
    this.context.progress(`getting secrets with ${this.program}`);
    const { exitCode, stdout, stderr } = await this.run();
    if (exitCode !== 0) {
      const hint = 'What it printed may be secret, and is not shown. Run it on the worker to see why.';
      throw this.failure(`${exitCode < 0 ? 'was killed' : `exited ${exitCode}`}. ${hint}`, looksTransient(stderr));
    }
    const entries = stdout.trimStart().startsWith('{') ? readMembers(stdout.trim()) : readAssignments(stdout);
    if (!entries) throw this.failure('printed neither one JSON object nor lines of NAME=value.');
    if (entries.length === 0) throw this.failure('printed no variable.');
    return entries.map(([name, value]) => this.admit(prefix + name, value));
  }

  private admit(name: string, value: string): [string, string] {
    if (!NAME.test(name)) throw this.failure('printed a name that no variable can have.');
    if (value.includes('\0') || Buffer.byteLength(value) > LONGEST_VALUE)
      throw this.failure('printed a value that no variable can hold: it has a null byte, or is over 120 KiB.');
    const why = whyRefused(name, this.context.environment);
    if (why) throw this.failure(`printed ${name}, which ${why}.`);
    return [name, value];
  }

  private async run(): Promise<Output> {
    const { environment, parentEnv, signal } = this.context;
    const { command, passEnv, timeout, folder } = this.settings;
    const env = planVariables({ ...environment, passEnv: [...environment.passEnv, ...passEnv] }, parentEnv);
    await keepSignInFresh(env);
    const binary = await this.findProgram(env);
    const input = await this.openInput();
    const limit = AbortSignal.timeout(timeout);
    try {
      return await run(secretCommand(binary, command), {
        env: { ...env, ...STOPS_ENGINES },
        cwd: folder,
        stdin: input?.fd,
        signal: AbortSignal.any([signal, limit]),
      });
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof CheckFailure) throw error;
      if (limit.aborted) throw this.failure(`did not end within its timeout of ${formatDuration(timeout)}.`, true);
      throw this.failure(`failed: ${messageOf(error)}`);
    } finally {
      await input?.close();
    }
  }

  /** The program comes from the worker, so no commit can replace it. */
  private async findProgram({ PATH = '' }: Variables): Promise<string> {
    const { program, settings, context } = this;
    const wanted = program.includes('/') ? resolve(settings.folder ?? '/', program) : program;
    const path = PATH.split(delimiter).filter(isAbsolute).join(delimiter);
    const found = await which(wanted, { path, nothrow: true });
    if (!found) throw this.failure('was not found on the worker, or is not executable.');
    if (isInside(await realpath(context.checkout), await realpath(found)))
      throw this.failure("is in driftwarden's own checkout, where a pull request could replace it.");
    return found;
  }

  private async openInput(): Promise<FileHandle | undefined> {
    const { checkout, environment } = this.context;
    const { input } = this.settings;
    if (input === undefined) return undefined;
    const path = await realpath(resolve(checkout, environment.directory, input)).catch(() => undefined);
    if (path && isInside(await realpath(checkout), path)) return open(path);
    throw this.failure(`has no input: the repository has no ${input}, starting from "${environment.directory}".`);
  }

  private failure(problem: string, transient = false): CheckFailure {
    return new CheckFailure('configuration', `The secrets command ${this.program} ${problem}`, { transient });
  }
}

/** Runs the environment's commands in order. A later command's variable replaces an earlier one's. */
export async function fetchSecrets(context: Context): Promise<FetchedSecrets> {
  const entries: [string, string][] = [];
  for (const settings of context.environment.secrets ?? [])
    entries.push(...(await new SecretSource(context, settings).fetch()));
  return { variables: Object.fromEntries(entries), values: secretsIn(entries.map(([, value]) => value)) };
}
