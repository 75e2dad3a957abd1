import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/paths.js';

/** What saboteur.js is to do. */
export interface Orders {
  /** The folder in which no write succeeds. */
  full?: string;
  /** A pattern for a step. */
  dieAt?: string;
}

/** The built worker, with a configuration and a data folder of its own. */
export class WorkerProcess {
  refusedWrites = 0;
  private child: ChildProcess | undefined;
  private orders: Orders = {};

  constructor(
    readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    mkdirSync(folder);
  }

  get isAlive(): boolean {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  configure(text: string): void {
    writeFileSync(join(this.folder, 'draft.yaml'), text);
    renameSync(join(this.folder, 'draft.yaml'), join(this.folder, 'driftwarden.yaml'));
  }

  order(change: Orders): void {
    this.orders = { ...this.orders, ...change };
    this.child?.send(this.orders, () => undefined);
  }

  /** As a service manager does, it tries again if the worker ends while Temporal or the store is away. */
  async start(): Promise<void> {
    const log = join(this.folder, 'worker.log');
    const file = openSync(log, 'a');
    const from = readFileSync(log).length;
    const execArgv = [`--import=${packageFile('bench/faults/saboteur.js')}`];
    const options = { cwd: this.folder, env: this.env, execArgv };
    const isReady = (): boolean => {
      if (this.isAlive) return readFileSync(log).includes('Ready', from);
      this.child = fork(packageFile('dist/cli/main.js'), ['worker'], { ...options, stdio: [null, file, file, 'ipc'] });
      this.child.on('message', () => (this.refusedWrites += 1));
      this.order({});
      return false;
    };
    await until(`the worker in ${this.folder}`, isReady).finally(() => {
      closeSync(file);
    });
  }

  async kill(): Promise<void> {
    if (!this.child || !this.isAlive) return;
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
  }
}
