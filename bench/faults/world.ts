import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { stringify } from 'yaml';
import { Cluster } from '../../sandbox/cluster.js';
import { serveGit } from '../../sandbox/git-host.js';
import { GitHubServer } from '../../sandbox/github/server.js';
import { HookServer } from '../../sandbox/hooks/server.js';
import type { Machine } from '../../sandbox/machine.js';
import { stopEverything } from '../../sandbox/processes.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import { binary } from '../../sandbox/tools.js';
import { Flaky } from './flaky.js';
import { WorkerProcess } from './workers.js';

export const SERVICES = ['GitHub', 'Slack', 'the webhook', 'git', 'the state backend'] as const;
export type Service = (typeof SERVICES)[number];

/** Temporal's own is 4,096. This makes a reconcile continue as new every few steps. */
export const EVENTS_IN_A_RUN = 150;

/** The real engine, signed in as "plan PID FOLDER", so that the backend knows which process calls. */
const ENGINE = `#!/bin/sh\nexport TF_HTTP_USERNAME="$1 $$ $PWD" TF_HTTP_PASSWORD=none\nexec "${binary('terraform')}" "$@"\n`;

/** Everything around the product: Temporal, the services behind their proxies, the store and two workers. */
export class World {
  readonly backend = new StateBackend();
  readonly services = new Map<Service, Flaky>();
  readonly store: string;
  /** By environment: what a fault has changed in its settings, or null while it is dropped. */
  readonly edits = new Map<string, object | null>();
  workers: WorkerProcess[] = [];
  cluster!: Cluster;
  client!: Client;
  github!: GitHubServer;
  stateOrigin = '';
  private settingsOf: (name: string) => object = () => ({});
  private readonly stops: (() => unknown)[] = [];

  constructor(readonly machine: Machine) {
    this.store = join(machine.folder, 'store');
  }

  async start(): Promise<void> {
    const { machine } = this;
    const github = this.own(await GitHubServer.start());
    const hooks = this.own(await HookServer.start());
    this.github = github;
    this.stateOrigin = await this.front('the state backend', this.own(await this.backend.serve()).origin);
    const git = await this.front('git', this.own(await serveGit(machine)).origin);
    const apiUrl = await this.front('GitHub', github.settings.apiUrl);
    const urls = {
      SLACK_WEBHOOK_URL: await this.front('Slack', hooks.env.SLACK_WEBHOOK_URL ?? ''),
      DRIFTWARDEN_WEBHOOK_URL: await this.front('the webhook', hooks.env.DRIFTWARDEN_WEBHOOK_URL ?? ''),
    };
    const engine = join(machine.folder, 'engine');
    writeFileSync(engine, ENGINE, { mode: 0o755 });
    this.settingsOf = (name) => ({
      engine: 'terraform',
      binary: engine,
      repo: `${git}/${name}/.git`,
      directory: 'root',
      owner: 'team',
      schedule: '*/2 * * * *',
      branchPoll: '10s',
      lockTimeout: '1s',
      quietPeriod: '0s',
      github: { ...github.settings, apiUrl },
      notify: { issue: true, slack: true, webhook: true, groupFor: '0' },
    });

    this.cluster = await Cluster.start(machine, { 'limit.historyCount.suggestContinueAsNew': EVENTS_IN_A_RUN });
    const { address } = this.cluster;
    const connection = Connection.lazy({ address, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } });
    this.stops.push(() => connection.close());
    this.client = new Client({ connection });
    const env = { ...machine.env, ...github.env, ...hooks.env, ...urls, TEMPORAL_ADDRESS: address };
    this.workers = ['a', 'b'].map((name) => new WorkerProcess(join(machine.folder, `worker-${name}`), env));
  }

  async startWorkers(names: string[]): Promise<void> {
    for (const name of names) this.edit(name, {});
    await Promise.all(this.workers.map((worker) => worker.start()));
  }

  edit(name: string, change: object | null): void {
    this.edits.set(name, change);
    const kept = [...this.edits].flatMap(([name, edit]) =>
      edit ? [[name, { ...this.settingsOf(name), ...edit }]] : [],
    );
    const environments = Object.fromEntries(kept) as object;
    const config = { store: this.store, watchInterval: '0', prices: { enabled: false }, environments };
    for (const worker of this.workers) worker.configure(stringify(config, { aliasDuplicateObjects: false }));
  }

  async stop(): Promise<void> {
    for (const worker of this.workers) await worker.kill();
    for (const stop of this.stops) await stop();
    await stopEverything();
  }

  private own<T extends { stop: () => void }>(server: T): T {
    this.stops.push(() => {
      server.stop();
    });
    return server;
  }

  private async front(service: Service, url: string): Promise<string> {
    const { origin } = new URL(url);
    const flaky = new Flaky(origin);
    this.services.set(service, flaky);
    return url.replace(origin, this.own(await flaky.serve()).origin);
  }
}
