// Every process starts here. execa is loaded on first use, so that a command which starts none does not pay for it.
import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Options, Result, ResultPromise } from 'execa';
import { SECOND } from '../../domain/time.js';
import { packageFile } from '../files/paths.js';
import { checkProxies } from '../http/proxy.js';
import { withTrust } from '../http/trust.js';
import { buildArguments, type Command } from './allowlist.js';
import { childEnvironment, type Variables } from './environment.js';
import type { Order } from './supervisor.js';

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

const SUPERVISOR_OPTIONS = { ...OPTIONS, stdin: 'pipe', stdout: 'pipe', stderr: 'ignore', buffer: false } as const;
/** How long a supervisor waits for another order. It holds about 45 MB meanwhile. */
const LONGEST_IDLE = 30 * SECOND;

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

/** A supervisor's process. While it has no order it does not keep this process alive, and it ends when this one does. */
class Supervisor {
  private static readonly idle = new Set<Supervisor>();
  private readonly answers: AsyncIterator<string>;
  private retirement: NodeJS.Timeout | undefined;

  private constructor(private readonly child: ResultPromise<typeof SUPERVISOR_OPTIONS>) {
    this.answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    void child.then(() => Supervisor.idle.delete(this));
  }

  static async take(): Promise<Supervisor> {
    const { execa } = await import('execa');
    const supervisor = [...Supervisor.idle].at(-1);
    if (supervisor) Supervisor.idle.delete(supervisor);
    const args = [packageFile('dist/infra/process/supervisor.js')];
    const options = { ...SUPERVISOR_OPTIONS, env: childEnvironment(process.env), cwd: '/' };
    return supervisor ?? new Supervisor(execa(process.execPath, args, options));
  }

  async carryOut(order: Order, signal: AbortSignal | undefined): Promise<number> {
    const { child } = this;
    // Not `cancelSignal`: a closed pipe is the supervisor's only request to stop, since a killed worker closes it too.
    const stop = (): void => {
      Supervisor.idle.delete(this);
      child.stdin.end();
    };
    clearTimeout(this.retirement);
    this.keepProcessAlive('ref');
    if (signal?.aborted) stop();
    else child.stdin.write(`${JSON.stringify(order)}\n`);
    signal?.addEventListener('abort', stop);
    const answer = await this.answers.next();
    signal?.removeEventListener('abort', stop);
    if (answer.done || signal?.aborted) {
      // The supervisor's own exit code says nothing about its child.
      const { isTerminated, isMaxBuffer, code, cause } = await child;
      return readExitCode(order.binary, { isTerminated, isMaxBuffer, code, cause }, signal);
    }
    this.keepProcessAlive('unref');
    this.retirement = setTimeout(stop, LONGEST_IDLE).unref();
    Supervisor.idle.add(this);
    return Number(answer.value);
  }

  private keepProcessAlive(how: 'ref' | 'unref'): void {
    const { child } = this;
    child[how]();
    for (const pipe of [child.stdin, child.stdout]) if (pipe instanceof Socket) pipe[how]();
  }
}

async function startSupervised(command: Command, options: SupervisedOptions): Promise<number> {
  const { env, cwd = '.', signal, lease } = options;
  const order = {
    lease: resolve(lease),
    binary: command.binary,
    args: buildArguments(command),
    env,
    cwd: resolve(cwd),
  };
  signal?.throwIfAborted();
  const files = [options.stdoutFile, options.stderrFile].map((path) => resolve(path));
  for (const path of files) writeFileSync(path, '', { mode: 0o600 });
  return (await Supervisor.take()).carryOut({ ...order, files }, signal);
}

const TRANSIENT =
  /timed? ?out|deadline exceeded|connection (?:reset|refused|closed)|could(?: not|n't) (?:resolve host|connect)|failed to connect|no such host|temporary failure|(?:unexpected|early) EOF|hung up unexpectedly|throttl|rate exceeded|RequestLimitExceeded|too ?many ?requests|slow ?down|service ?unavailable|bad gateway|internal ?(?:server)? ?error|(?:status ?code|error|HTTP)[:= ]+(?:429|50[0234])\b|giving up after \d+ attempt|exceeded maximum number of attempts|plugin did not respond/i;

/** Whether a retry may help. Neither git nor the engines give an error a code, so only the text can tell. */
export function looksTransient(errorText: string): boolean {
  return TRANSIENT.test(errorText);
}
