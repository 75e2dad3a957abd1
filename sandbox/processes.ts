import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '../src/infra/files/paths.js';

export interface Launch {
  /** Where its output and lease go. */
  folder: string;
  cwd?: string;
  env: NodeJS.ProcessEnv;
}

const running = new Set<Supervised>();

/** A program under the product's supervisor, so that it cannot outlive the demo or a test run, however they end. */
export class Supervised {
  readonly exited: Promise<number>;
  private readonly child: ChildProcess;
  private readonly log: string;

  constructor(command: string[], { folder, cwd, env }: Launch) {
    const name = join(folder, `process-${randomUUID()}`);
    this.log = `${name}.log`;
    const file = openSync(this.log, 'a');
    const args = [packageFile('dist/infra/process/supervisor.js'), name, ...command];
    this.child = spawn(process.execPath, args, { cwd, env, detached: true, stdio: ['pipe', file, file] });
    closeSync(file);
    running.add(this);
    this.exited = once(this.child, 'exit').then(([code]) => {
      running.delete(this);
      return code as number;
    });
  }

  get output(): string {
    return readFileSync(this.log, 'utf8');
  }

  get isRunning(): boolean {
    return running.has(this);
  }

  stop(): Promise<number> {
    this.child.stdin?.destroy();
    return this.exited;
  }
}

export async function runToEnd(command: string[], launch: Launch): Promise<string> {
  const program = new Supervised(command, launch);
  const exitCode = await program.exited;
  if (exitCode === 0) return program.output;
  throw new Error(`${command.join(' ')} exited ${exitCode}:\n${program.output}`);
}

/** The last to start is the first to stop: a plan whose cloud has gone retries for many minutes before it exits. */
export async function stopEverything(): Promise<void> {
  for (const program of [...running].reverse()) await program.stop();
}

/** Polls until `probe` gives something. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  patience = 180_000,
  interval = 250,
): Promise<NonNullable<Exclude<T, false>>> {
  for (const giveUpAt = Date.now() + patience; Date.now() < giveUpAt;) {
    const found = await probe();
    if (found) return found as NonNullable<Exclude<T, false>>;
    await sleep(interval);
  }
  throw new Error(`Gave up waiting for ${what}.`);
}
