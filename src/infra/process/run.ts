import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Readable } from 'node:stream';
import { packageFile } from '../files/package-files.js';
import { argumentsOf, type Command } from './allowlist.js';
import type { Variables } from './environment.js';

export interface RunOptions {
  env: Variables;
  cwd?: string;
  signal?: AbortSignal;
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

async function exitCodeOf(child: ChildProcess, signal: AbortSignal | undefined, stop: () => void): Promise<number> {
  signal?.addEventListener('abort', stop);
  try {
    const [code] = (await once(child, 'exit')) as [number | null];
    // An interrupted plan can still exit 2, so its exit code is never given out.
    signal?.throwIfAborted();
    return code ?? -1;
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

/** For a short command that holds no lock. It has no terminal, so it cannot stop at a prompt. */
export async function run(command: Command, { env, cwd, signal }: RunOptions): Promise<Output> {
  signal?.throwIfAborted();
  const child = spawn(command.binary, argumentsOf(command), {
    env,
    cwd,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const stop = (): void => {
    if (child.pid && child.exitCode === null) process.kill(-child.pid, 'SIGTERM');
  };
  const read = (stream: Readable): Promise<string> => text(stream).catch(() => '');
  const [exitCode, stdout, stderr] = await Promise.all([
    exitCodeOf(child, signal, stop),
    read(child.stdout),
    read(child.stderr),
  ]);
  return { exitCode, stdout, stderr };
}

/**
 * For a command that must end cleanly even if this process is killed. Its output goes to files, because an engine
 * dies of SIGPIPE, with the lock held, when its reader does. An abort interrupts it once and waits for it.
 */
export async function runSupervised(command: Command, options: SupervisedOptions): Promise<number> {
  const { env, cwd, signal, lease } = options;
  const args = [packageFile('dist/infra/process/supervisor.js'), lease, command.binary, ...argumentsOf(command)];
  signal?.throwIfAborted();
  const files = [options.stdoutFile, options.stderrFile].map((path) => openSync(path, 'w', 0o600));
  // Detached, so that Ctrl-C at the terminal does not reach the child as a second interrupt.
  const child = spawn(process.execPath, args, { env, cwd, detached: true, stdio: ['pipe', ...files] });
  files.forEach((file) => {
    closeSync(file);
  });
  return exitCodeOf(child, signal, () => child.stdin?.destroy());
}
