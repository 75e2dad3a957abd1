// Every process starts here. execa is loaded on first use, so that a command which starts none does not pay for it.
import { closeSync, openSync } from 'node:fs';
import type { Options, Result } from 'execa';
import { packageFile } from '../files/paths.js';
import { checkProxies } from '../http/proxy.js';
import { withTrust } from '../http/trust.js';
import { buildArguments, type Command } from './allowlist.js';
import type { Variables } from './environment.js';

export interface RunOptions {
  env: Variables;
  cwd?: string;
  signal?: AbortSignal;
}

export interface ShortOptions extends RunOptions {
  /** The descriptor of an open file. Unlike a pipe of Node's, it can be opened again as /dev/stdin. */
  stdin?: number;
}

export interface Output {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface SupervisedOptions extends RunOptions {
  stdoutFile: string;
  stderrFile: string;
  /** Locked for as long as the child lives, so that a later attempt can wait for it. */
  lease: string;
}

/** In bytes. A command that prints more fails, so that no caller mistakes a part of its output for the whole. */
const LARGEST_OUTPUT = 256 * 1024 * 1024;

const OPTIONS = {
  // The environment is built, not inherited, and the binary is the one that was named.
  extendEnv: false,
  preferLocal: false,
  shell: false,
  // A process group of its own, so that Ctrl-C at the terminal does not reach the child as a second interrupt.
  detached: true,
  // execa's errors, and its log under NODE_DEBUG, quote the arguments and the output. Both may hold secrets.
  reject: false,
  verbose: 'none',
} as const satisfies Options;

/** A process did not start, or its output was not read in full. The error quotes no argument, variable or output. */
class ProcessFailure extends Error {
  override name = 'ProcessFailure';

  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

type Ending = Pick<Result, 'exitCode' | 'isTerminated' | 'isMaxBuffer' | 'code' | 'cause'>;

/** Gives -1 for a process that a signal ended. */
function readExitCode(binary: string, ending: Ending, signal: AbortSignal | undefined): number {
  // An interrupted plan can still exit 2, so its exit code is never given out.
  signal?.throwIfAborted();
  const { exitCode, isTerminated, isMaxBuffer, code, cause } = ending;
  if (isMaxBuffer) throw new ProcessFailure(`${binary} printed more than driftwarden can read.`);
  if (isTerminated) return -1;
  if (exitCode !== undefined && cause === undefined) return exitCode;
  throw new ProcessFailure(`${binary} could not be run${code ? ` (${code})` : ''}.`, code);
}

/** execa signals only the command itself. A helper that outlives it, such as git's ssh, would hold the pipes open. */
function endProcessGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, 'SIGTERM');
  } catch {
    // The group is already empty.
  }
}

/** Starts a program with the proxy and the authorities that driftwarden's own clients have. */
async function onNetwork<Given extends RunOptions, T>(
  options: Given,
  start: (options: Given) => Promise<T>,
): Promise<T> {
  checkProxies(options.env);
  return withTrust(options.env, (env) => start({ ...options, env }));
}

/**
 * Runs a short command that holds no lock. It has no terminal, so it cannot stop at a prompt. An abort sends it
 * SIGTERM, and SIGKILL five seconds later.
 */
export function run(command: Command, options: ShortOptions): Promise<Output> {
  return onNetwork(options, (ready) => startShort(command, ready));
}

async function startShort(command: Command, { env, cwd, signal, stdin }: ShortOptions): Promise<Output> {
  const args = buildArguments(command);
  const { execa } = await import('execa');
  signal?.throwIfAborted();
  const child = execa(command.binary, args, {
    ...OPTIONS,
    env,
    cwd,
    // execa takes any descriptor, although its types do not.
    stdin: (stdin ?? 'ignore') as 'ignore',
    cancelSignal: signal,
    maxBuffer: LARGEST_OUTPUT,
    encoding: 'buffer',
    stripFinalNewline: false,
  });
  const endHelpers = (): void => {
    endProcessGroup(child.pid);
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
  };
  child.once('exit', () => {
    if (signal?.aborted) endHelpers();
    else signal?.addEventListener('abort', endHelpers);
  });
  const result = await child;
  signal?.removeEventListener('abort', endHelpers);
  // Unlike execa's own decoding, this drops a byte order mark, which would break a JSON parser.
  const utf8 = new TextDecoder();
  return {
    exitCode: readExitCode(command.binary, result, signal),
    stdout: utf8.decode(result.stdout),
    stderr: utf8.decode(result.stderr),
  };
}

/**
 * Runs a command that must end cleanly even if this process is killed. Its output goes straight to files, because an
 * engine whose reader dies would die of SIGPIPE with the state lock held. An abort interrupts it once and waits for it.
 */
export function runSupervised(command: Command, options: SupervisedOptions): Promise<number> {
  return onNetwork(options, (ready) => startSupervised(command, ready));
}

async function startSupervised(command: Command, options: SupervisedOptions): Promise<number> {
  const { env, cwd, signal, lease } = options;
  const args = [packageFile('dist/infra/process/supervisor.js'), lease, command.binary, ...buildArguments(command)];
  const { execa } = await import('execa');
  signal?.throwIfAborted();
  // Descriptors, because execa's `{ file }` would pipe the output through this process. Its types list only 3 to 9.
  const files = [options.stdoutFile, options.stderrFile].map((path) => openSync(path, 'w', 0o600)) as [3, 4];
  const child = execa(process.execPath, args, { ...OPTIONS, env, cwd, stdio: ['pipe', ...files] });
  for (const file of files) closeSync(file);
  // Not `cancelSignal`: a closed pipe is the supervisor's only request to stop, since a killed worker closes it too.
  const stop = (): void => void child.stdin.end();
  signal?.addEventListener('abort', stop);
  const result = await child;
  signal?.removeEventListener('abort', stop);
  return readExitCode(command.binary, result, signal);
}

const TRANSIENT =
  /timed? ?out|deadline exceeded|connection (?:reset|refused|closed)|could(?: not|n't) (?:resolve host|connect)|failed to connect|no such host|temporary failure|(?:unexpected|early) EOF|hung up unexpectedly|throttl|rate exceeded|RequestLimitExceeded|too ?many ?requests|slow ?down|service ?unavailable|bad gateway|internal ?(?:server)? ?error|(?:status ?code|error|HTTP)[:= ]+(?:429|50[0234])\b|giving up after \d+ attempt|exceeded maximum number of attempts|plugin did not respond/i;

/** Whether a retry may help. Neither git nor the engines give an error a code, so only the text can tell. */
export function looksTransient(errorText: string): boolean {
  return TRANSIENT.test(errorText);
}
