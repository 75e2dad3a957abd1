// Stands between a worker and a long-running child. When its standard input closes, because the worker asked or
// because the worker died, it interrupts the child exactly once: a second signal would abort it with the lock held.
//
// The worker starts this file with execa, but the file itself uses Node's `spawn`. It starts afresh for every engine
// command, and loading execa was measured at 0.1 s of CPU and 16 MB each time: about 2% of a sweep of clean roots.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { withLock } from '../files/locks.js';

/** A provider may be in a long call. Past this the child is killed, and its lock may be left behind. */
const GRACE = 10 * 60_000;

const [lease = '', binary = '', ...args] = process.argv.slice(2);
const stop = new AbortController();

// A signal that reaches this process was sent to the child as well, or to the worker, which closes the pipe.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
process.stdin.on('close', () => {
  stop.abort();
});
process.stdin.resume();

function supervise(): Promise<number> {
  stop.signal.throwIfAborted();
  const child = spawn(binary, args, { stdio: ['ignore', 'inherit', 'inherit'], detached: true });
  stop.signal.addEventListener('abort', () => {
    child.kill('SIGINT');
    setTimeout(() => child.pid && process.kill(-child.pid, 'SIGKILL'), GRACE);
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', (code, signal) => {
      resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
    });
  });
}

try {
  process.exit(await withLock(lease, stop.signal, supervise));
} catch (error) {
  console.error(`Error: ${binary} did not start: ${(error as Error).message}`);
  process.exit(127);
}
