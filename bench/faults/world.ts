import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { stringify } from 'yaml';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { credentialsOf } from '../../sandbox/aws/identities.js';
import { Cluster } from '../../sandbox/cluster.js';
import { serveGit } from '../../sandbox/git-host.js';
import { GitHubServer } from '../../sandbox/github/server.js';
import { HookServer } from '../../sandbox/hooks/server.js';
import type { Machine } from '../../sandbox/machine.js';
import { stopEverything } from '../../sandbox/processes.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import { binary } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { Flaky } from './flaky.js';
import { BucketFiles, FolderFiles, type StoreFiles } from './store-files.js';
import { deliverTrail } from './trail.js';
import { WorkerProcess } from './workers.js';

export const SERVICES = ['GitHub', 'Slack', 'the webhook', 'git', 'the state backend'] as const;
export type Service =
  (typeof SERVICES)[number] | 'CloudTrail' | "IAM's listings" | 'the Price List' | 'S3' | "the trail's bucket";

/** The calls that list a user's members. IAM's other calls check the plan's identity. */
export const LISTINGS = /Action=(?:ListUserPolicies|GetUserPolicy|ListAttachedUserPolicies|ListGroupsForUser)/;

export interface Layout {
  store: 'folder' | 's3';
  /** How many environments manage files, and how many manage resources in AWS. */
  environments: { files: number; aws: number };
}

/** Temporal's own is 4,096. This makes a reconcile continue as new every few steps. */
export const EVENTS_IN_A_RUN = 150;

/**
 * The real engine, signed in as "plan PID FOLDER", so that the backend knows which process calls. `init` is not told of a
 * provider that is kept running, or it would leave that out of the lock file.
 */
const ENGINE = `#!/bin/sh
export TF_HTTP_USERNAME="$1 $$ $PWD" TF_HTTP_PASSWORD=none
if [ "$1" = init ]; then unset TF_REATTACH_PROVIDERS; fi
exec "${binary('terraform')}" "$@"
`;

/** Everything around the product: Temporal, the services behind their proxies, the store and two workers. */
export class World {
  readonly backend = new StateBackend();
  readonly services = new Map<Service, Flaky>();
  /** By environment: the settings that its estate needs. */
  readonly ownSettings = new Map<string, object>();
  /** By environment: what a fault has changed in its settings, or null while it is dropped. */
  readonly edits = new Map<string, object | null>();
  workers: WorkerProcess[] = [];
  files: StoreFiles;
  cloud: AwsCloud | undefined;
  /** They lead an environment's SDKs through the proxies. */
  cloudVariables: Record<string, string> = {};
  cluster!: Cluster;
  client!: Client;
  github!: GitHubServer;
  stateOrigin = '';
  private settingsOf: (name: string) => object = () => ({});
  private env: NodeJS.ProcessEnv = {};
  private readonly stops: (() => unknown)[] = [];

  constructor(
    readonly machine: Machine,
    readonly layout: Layout,
  ) {
    this.files = new FolderFiles(join(machine.folder, 'store'));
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
      ...this.ownSettings.get(name),
    });

    this.cluster = await Cluster.start(machine, { 'limit.historyCount.suggestContinueAsNew': EVENTS_IN_A_RUN });
    const { address } = this.cluster;
    const connection = Connection.lazy({ address, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } });
    this.stops.push(() => connection.close());
    this.client = new Client({ connection });
    const ofStore = await this.startCloud();
    const env = { ...machine.env, ...github.env, ...hooks.env, ...urls, ...ofStore, TEMPORAL_ADDRESS: address };
    this.env = env;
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
    const config = {
      store: this.files.location,
      watchInterval: this.layout.environments.aws ? '15s' : '0',
      environments,
    };
    for (const worker of this.workers) worker.configure(stringify(config, { aliasDuplicateObjects: false }));
  }

  /** Runs one of driftwarden's commands, as a person on the first worker's machine would. */
  command(args: string[]): Promise<{ stdout: string; stderr: string }> {
    const options = { cwd: this.workers[0]?.folder, env: this.env, timeout: 60_000 };
    return new Promise((resolve) => {
      execFile(process.execPath, [packageFile('dist/cli/main.js'), ...args, '--json'], options, (_, stdout, stderr) => {
        resolve({ stdout, stderr });
      });
    });
  }

  /** What the command answers. It is empty if another fault kept the command from answering. */
  async ask(args: string[]): Promise<string> {
    const { stdout } = await this.command(args);
    return /^\{\s*"error"/.test(stdout) && !stdout.includes('.json is damaged') ? '' : stdout;
  }

  async stop(): Promise<void> {
    for (const worker of this.workers) await worker.kill();
    for (const stop of this.stops.reverse()) await stop();
    await stopEverything();
  }

  own<T extends { stop: () => unknown }>(server: T): T {
    this.stops.push(() => server.stop());
    return server;
  }

  /** Gives the variables with which a worker reaches a store in S3. */
  private async startCloud(): Promise<Record<string, string>> {
    const { store, environments } = this.layout;
    if (store === 'folder' && environments.aws === 0) return {};
    const cloud = this.own(await AwsCloud.start(this.machine.folder));
    const { endpoint } = cloud;
    const usual = { AWS_ENDPOINT_URL: endpoint, AWS_REGION: 'us-east-1' };
    this.cloud = cloud;
    if (environments.aws > 1) this.own(await deliverTrail(cloud));
    this.cloudVariables = {
      ...usual,
      AWS_ENDPOINT_URL_STS: endpoint,
      AWS_ENDPOINT_URL_S3: await this.front("the trail's bucket", endpoint),
      AWS_ENDPOINT_URL_CLOUDTRAIL: await this.front('CloudTrail', endpoint),
      AWS_ENDPOINT_URL_IAM: await this.front("IAM's listings", endpoint, LISTINGS),
      AWS_ENDPOINT_URL_PRICING: await this.front('the Price List', endpoint, /./),
    };
    if (store === 'folder') return usual;
    this.files = new BucketFiles(cloud.s3());
    const { accessKeyId, secretAccessKey } = credentialsOf('worker');
    return {
      ...usual,
      AWS_ENDPOINT_URL_S3: await this.front('S3', endpoint),
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
    };
  }

  private async front(service: Service, url: string, kept?: RegExp): Promise<string> {
    const { origin } = new URL(url);
    const flaky = new Flaky(origin, kept);
    this.services.set(service, flaky);
    return url.replace(origin, this.own(await flaky.serve()).origin);
  }
}
