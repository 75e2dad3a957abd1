import { execFile } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { stringify } from 'yaml';
import { packageFile } from '../src/infra/files/paths.js';
import type { Machine } from './machine.js';
import { runToEnd, Supervised, until, type Launch } from './processes.js';

const CLI = packageFile('dist/cli/main.js');

/** A Temporal server and the built product around it, for the benchmarks and the workflow tests. */
export class Cluster {
  private server: Supervised | undefined;

  private constructor(
    readonly address: string,
    private readonly launch: Launch,
    private readonly flags: string[],
  ) {}

  /** `settings` are of Temporal's dynamic configuration. A database in memory is faster, and does not survive `kill`. */
  static async start(
    { folder, env }: Machine,
    settings: Record<string, number> = {},
    database: 'file' | 'memory' = 'file',
    moreFlags: string[] = [],
  ): Promise<Cluster> {
    const port = await getPort();
    const address = `127.0.0.1:${port}`;
    const launch = { folder, cwd: folder, env: { ...env, TEMPORAL_ADDRESS: address } };
    const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, ...moreFlags];
    if (database === 'file') flags.push('--db-filename=temporal.db');
    const dynamic = Object.entries(settings).map(([key, value]) => `--dynamic-config-value=${key}=${value}`);
    const cluster = new Cluster(address, launch, [...flags, ...dynamic]);
    await cluster.serve();
    return cluster;
  }

  async serve(): Promise<void> {
    const { launch, flags } = this;
    const withPid = ['sh', '-c', 'echo $$ && exec "$@"', 'sh'];
    const server = new Supervised([...withPid, 'temporal', 'server', 'start-dev', ...flags], launch);
    this.server = server;
    const describe = ['temporal', 'operator', 'namespace', 'describe', '--namespace', 'default'];
    await until('Temporal', () => {
      if (!server.isRunning) throw new Error(`Temporal ended:\n${server.output}`);
      return runToEnd(describe, launch).catch(() => false);
    });
  }

  /** Kills Temporal's server with no warning. `serve` starts it again on the same database. */
  async kill(): Promise<void> {
    this.signal('SIGKILL');
    await this.server?.exited;
  }

  signal(name: NodeJS.Signals): void {
    if (this.server?.isRunning) process.kill(parseInt(this.server.output), name);
  }

  configure(config: object): void {
    const { folder } = this.launch;
    writeFileSync(join(folder, 'draft.yaml'), stringify(config, { aliasDuplicateObjects: false }));
    renameSync(join(folder, 'draft.yaml'), join(folder, 'driftwarden.yaml'));
  }

  async startWorker(env: NodeJS.ProcessEnv = {}, nodeFlags: string[] = []): Promise<Supervised> {
    const launch = { ...this.launch, env: { ...this.launch.env, ...env } };
    const worker = new Supervised([process.execPath, ...nodeFlags, CLI, 'worker'], launch);
    // It first makes a Schedule for each environment, and a benchmark has 10,000.
    await until('the worker', () => !worker.isRunning || worker.output.includes('Ready'), 3_600_000);
    if (!worker.isRunning) throw new Error(`The worker ended:\n${worker.output}`);
    return worker;
  }

  /** What a command prints with `--json`, whatever its exit code. */
  json<T>(...args: string[]): Promise<T> {
    const options = { ...this.launch, maxBuffer: Infinity };
    return new Promise<string>((resolve) => {
      execFile(process.execPath, [CLI, ...args, '--json'], options, (_, stdout) => {
        resolve(stdout);
      });
    }).then((stdout) => JSON.parse(stdout) as T);
  }
}
