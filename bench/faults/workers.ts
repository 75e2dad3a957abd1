import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { packageFile } from '../../src/infra/files/paths.js';

/** What saboteur.js is to do. */
export interface Orders {
  /** The folder in which no write succeeds. */
  full?: string | null;
  /** It sends itself the signal once, at the first step that matches. */
  at?: { step: string; signal: NodeJS.Signals } | null;
}

/** The built worker, with a configuration and a data folder of its own. */
export class WorkerProcess {
  /** What saboteur.js has done. */
  private readonly deeds: unknown[] = [];
  private child: ChildProcess | undefined;
  private full: Orders['full'];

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
    if ('full' in change) this.full = change.full;
    this.child?.send(change, () => undefined);
  }

  /** How often saboteur.js has sent a signal, or refused a write. */
  countOf(deed: NodeJS.Signals | 'ENOSPC'): number {
    return this.deeds.filter((done) => done === deed).length;
  }

  signal(name: NodeJS.Signals): void {
    this.child?.kill(name);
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
      this.child.on('message', (deed) => this.deeds.push(deed));
      this.order({ full: this.full });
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
