// Stands between a worker and a long-running child. When its standard input closes, because the worker asked or
// because the worker died, it interrupts the child exactly once: a second signal would abort it with the lock held.
//
// Starting Node costs more than all the rest of a clean check's own work, so a supervisor runs one child after another.
// It reads each order as a line of JSON, and answers with a line that holds the exit code. Given a lease and a command
// as its arguments instead, it runs that command alone, with its own variables and output, and exits with its code.
import { spawn } from 'node:child_process';
import { closeSync, openSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { withLock } from '../files/locks.js';

export interface Order {
  /** Locked for as long as the child lives. */
  lease: string;
  binary: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** The files for the child's standard output and standard error. */
  files?: string[];
}

/** A provider may be in a long call. Past this the child is killed, and its lock may be left behind. */
const GRACE = 10 * 60_000;

const stop = new AbortController();

// A signal that reaches this process was sent to the child as well, or to the worker, which closes the pipe.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
process.stdin.on('close', () => {
  stop.abort();
});

function supervise({ binary, args, env, cwd }: Order, output: number[]): Promise<number> {
  stop.signal.throwIfAborted();
  const child = spawn(binary, args, { env, cwd, stdio: ['ignore', ...output], detached: true });
  const interrupt = (): void => {
    child.kill('SIGINT');
    setTimeout(() => child.pid && process.kill(-child.pid, 'SIGKILL'), GRACE);
  };
  stop.signal.addEventListener('abort', interrupt);
  return new Promise<number>((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', (code, signal) => {
      resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
    });
  }).finally(() => {
    stop.signal.removeEventListener('abort', interrupt);
  });
}

async function carryOut(order: Order): Promise<number> {
  const files = order.files?.map((path) => openSync(path, 'a', 0o600));
  try {
    return await withLock(order.lease, stop.signal, () => supervise(order, files ?? [1, 2]));
  } catch (error) {
    // Node's message for a bad argument or variable quotes it, and it may be a secret.
    const why = error instanceof TypeError ? 'an argument or a variable is not valid' : (error as Error).message;
    writeSync(files?.[1] ?? 2, `Error: ${order.binary} did not start: ${why}\n`);
    return 127;
  } finally {
    for (const file of files ?? []) closeSync(file);
  }
}

const [lease, binary = '', ...args] = process.argv.slice(2);
if (lease) {
  process.stdin.resume();
  process.exit(await carryOut({ lease, binary, args }));
}
for await (const line of createInterface({ input: process.stdin })) {
  console.log(String(await carryOut(JSON.parse(line) as Order)));
}
process.exit(0);
