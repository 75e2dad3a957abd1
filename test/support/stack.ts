import { fork, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import getPort from 'get-port';
import { stringify } from 'yaml';
import { AwsCloud } from '../../sandbox/aws/cloud.js';
import { AzureCloud } from '../../sandbox/azure/cloud.js';
import { GitHubServer } from '../../sandbox/github/server.js';
import { createMachine } from '../../sandbox/machine.js';
import { PriceServer } from '../../sandbox/prices/server.js';
import { stopEverything, Supervised, until } from '../../sandbox/processes.js';
import { Repository } from '../../sandbox/repository.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { CLI, driftwarden, execute } from './cli.js';

const hasEnded = (child) => child.exitCode !== null || child.signalCode !== null;

async function end(child: ChildProcess | undefined, signal) {
  if (!child || hasEnded(child)) return;
  child.kill(signal);
  await once(child, 'exit');
}

/** The text of the wanted files. A worker may remove a file or a folder after it was listed, and that has no text. */
function textUnder(folder, isWanted) {
  const unlessRemoved = (read) => {
    try {
      return read();
    } catch (error) {
      if (error.code !== 'ENOENT') throw error;
      return [];
    }
  };
  const textsIn = (parent) =>
    readdirSync(parent, { withFileTypes: true }).flatMap((entry) => {
      const path = join(parent, entry.name);
      if (entry.isDirectory()) return unlessRemoved(() => textsIn(path));
      return entry.isFile() && isWanted(entry.name) ? unlessRemoved(() => readFileSync(path, 'utf8')) : [];
    });
  return textsIn(folder).join('\n');
}

/** The product as a user runs it: the built CLI, a real Temporal server and real engines. */
export class Stack {
  readonly machine = createMachine();
  readonly folder = this.machine.folder;
  // The watch would start checks of its own, and the price list is on the internet.
  readonly config: Record<string, unknown> & { environments: Record<string, object> } = {
    environments: {},
    watchInterval: '0',
    prices: { enabled: false },
  };
  /** A schedule that is half a year away. */
  readonly never = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  /** Of every environment that gives none. */
  identity = {};
  /** Everything that any command or the worker printed. */
  printed = '';
  workerEnv = {};
  cloud: AwsCloud;
  azure: AzureCloud;
  prices: PriceServer;
  github: GitHubServer;
  worker: ChildProcess;
  private server: ChildProcess;
  private address: string;
  private connection: Connection;
  private readonly clis = new Set<ChildProcess>();
  private readonly idleClis: ChildProcess[] = [];

  async withAws() {
    this.cloud = await AwsCloud.start(this.folder);
    Object.assign(this.workerEnv, this.cloud.settings());
    Object.assign(this.identity, { aws: this.cloud.federation('planner') });
    Object.assign(this.config, { principals: { pipeline: ['ci-apply'] }, prices: {} });
  }

  async withAzure() {
    this.azure = await AzureCloud.start(this.folder);
    this.prices = await PriceServer.start();
    Object.assign(this.workerEnv, this.azure.settings());
    Object.assign(this.identity, { azure: this.azure.federation('planner') });
    const principals = { pipeline: [this.azure.federation('pipeline').clientId] };
    Object.assign(this.config, { principals, prices: { azureUrl: this.prices.azureUrl } });
  }

  async withGitHub() {
    this.github = await GitHubServer.start();
    Object.assign(this.workerEnv, this.github.env);
  }

  repository(name, files) {
    const repository = new Repository(this.machine, name);
    repository.commit(files);
    return repository;
  }

  /** Adds or changes an environment. Its schedule does not fire during a test unless the test gives one. */
  environment(name, settings = {}) {
    const usual = {
      engine: 'terraform',
      repo: `./${name}`,
      schedule: this.never,
      owner: 'platform-team',
      identity: { ...this.identity },
    };
    const hurried = { jitter: '0s', applyGrace: '0s', quietPeriod: '0s', logDelay: '30s' };
    this.config.environments[name] = { ...usual, ...hurried, ...this.config.environments[name], ...settings };
    this.saveConfig();
  }

  saveConfig(text = stringify(this.config)) {
    writeFileSync(join(this.folder, 'draft.yaml'), text);
    renameSync(join(this.folder, 'draft.yaml'), join(this.folder, 'driftwarden.yaml'));
  }

  /** A server of the test's own, as a cluster would be, in place of the one that `up` runs. */
  async startTemporal(...more) {
    this.address ??= `127.0.0.1:${await getPort()}`;
    this.machine.env.TEMPORAL_ADDRESS = this.address;
    const flags = ['--headless', '--ip=127.0.0.1', `--port=${this.address.split(':')[1]}`, '--db-filename=temporal.db'];
    this.server = spawn('temporal', ['server', 'start-dev', ...flags, ...more], {
      cwd: this.folder,
      env: this.machine.env,
      stdio: 'ignore',
    });
    await until(
      'Temporal',
      async () => (await this.temporal('operator', 'namespace', 'describe', '-n', 'default')).code === 0,
    );
  }

  killTemporal() {
    return end(this.server, 'SIGKILL');
  }

  async start(command = this.server ? 'worker' : 'up', ...flags) {
    if (!existsSync(join(this.folder, 'driftwarden.yaml'))) this.saveConfig();
    const from = this.printed.length;
    this.worker = spawn(process.execPath, [CLI, command, ...flags], {
      cwd: this.folder,
      env: { ...this.machine.env, ...this.workerEnv },
    });
    for (const stream of [this.worker.stdout, this.worker.stderr]) stream.on('data', (data) => (this.printed += data));
    this.address = await until('the worker', () => {
      if (hasEnded(this.worker)) throw new Error(`The worker ended:\n${this.printed.slice(from)}`);
      return /Temporal is at ([\w.]+:\d+)/.exec(this.printed.slice(from))?.[1];
    });
  }

  /** Beside the worker. It stops with the stack. */
  async startConsole(env, ...flags) {
    const { folder } = this;
    const site = new Supervised([process.execPath, CLI, 'console', ...flags], {
      folder,
      cwd: folder,
      env: { ...this.machine.env, ...env },
    });
    await until('the console', () => {
      if (!site.isRunning) throw new Error(`The console ended:\n${site.output}`);
      return site.output.includes('The console is at');
    });
    return site;
  }

  stopWorker(signal = 'SIGINT') {
    return end(this.worker, signal);
  }

  async run(...args) {
    const result = await driftwarden(args, { cwd: this.folder, env: this.machine.env });
    this.printed += result.all;
    return result;
  }

  /** In a CLI that is already loaded. `run` starts one afresh. */
  async json(...args) {
    const { folder: cwd, env } = this.machine;
    const cli = this.idleClis.pop() ?? fork(packageFile('test/support/warm-cli.js'), { cwd, env, execArgv: [] });
    this.clis.add(cli);
    cli.send({ args: [...args, '--json'], env });
    const [{ code, stdout, stderr }] = await once(cli, 'message');
    this.idleClis.push(cli);
    this.printed += stdout + stderr;
    return { ...JSON.parse(stdout), exit: code };
  }

  check(environment) {
    return this.json('check', environment, '--wait');
  }

  status(environment) {
    return this.json('status', environment);
  }

  untilStatus(environment, holds) {
    let status;
    const probe = async () => {
      status = await this.status(environment);
      return status.exit === 0 && holds(status) && status;
    };
    return until(`${environment}: ${holds}`, probe, 120_000, 1000).catch((error) => {
      throw new Error(`${error.message} The last status was ${JSON.stringify(status)}`);
    });
  }

  approve(environment, id, path, ...flags) {
    return this.json('approve', environment, id, '--path', path, '--reason', 'agreed', '--as', 'approver', ...flags);
  }

  /** Approves a path that changes the code, and waits for the plan of its fix. */
  fix(environment, id, path, ...flags) {
    return this.approve(environment, id, path, '--wait', ...flags);
  }

  /** As the second approver, with the flags that "show" gives. */
  async second(environment, id) {
    const { path, allowDestroy, acceptUntracked, acceptUnchecked } = (await this.json('show', environment, id)).nextStep
      .signal.payload;
    const flags = [
      ...allowDestroy.flatMap((address) => ['--allow-destroy', address]),
      ...(acceptUntracked ? ['--accept-untracked', String(acceptUntracked)] : []),
      ...(acceptUnchecked ? ['--accept-unchecked'] : []),
    ];
    return this.approve(environment, id, path, '--as', 'lead', ...flags);
  }

  temporal(...args) {
    return execute('temporal', [...args, '--address', this.address], { env: this.machine.env });
  }

  /** The worker makes a Schedule some time after the configuration gains its environment. */
  tick(environment) {
    const trigger = () => this.temporal('schedule', 'trigger', '--schedule-id', `drift/${environment}`);
    return until(`the schedule of ${environment}`, async () => (await trigger()).code === 0);
  }

  signal(environment, name, payload) {
    return this.temporal(
      'workflow',
      'signal',
      '-w',
      `drift/${environment}`,
      '--name',
      name,
      '--input',
      JSON.stringify(payload),
    );
  }

  client() {
    this.connection ??= Connection.lazy({ address: this.address });
    return new Client({ connection: this.connection });
  }

  async histories() {
    const client = this.client();
    const found = [];
    for await (const { workflowId, runId } of client.workflow.list()) {
      found.push({ workflowId, history: await client.workflow.getHandle(workflowId, runId).fetchHistory() });
    }
    return found;
  }

  /** A run that is still waiting to start has no course to follow, and the replayer never returns from it. */
  async replayable() {
    const hasRun = ({ history }) => history.events.some((event) => event.workflowTaskCompletedEventAttributes);
    return (await this.histories()).filter(hasRun);
  }

  async replayErrors() {
    const { DefaultLogger, Runtime, Worker } = await import('@temporalio/worker');
    Runtime.install({ logger: new DefaultLogger('WARN') });
    const workflowBundle = { codePath: packageFile('dist/workflow-bundle.cjs') };
    const results = [];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle }, await this.replayable()))
      results.push(error);
    expect(results.length).toBeGreaterThan(0);
    return results.filter(Boolean);
  }

  /** Every history, with its payloads decoded. */
  async historyText() {
    const text = (node) =>
      ArrayBuffer.isView(node)
        ? Buffer.from(node as Uint8Array).toString()
        : node && typeof node === 'object'
          ? Object.values(node).map(text).join(' ')
          : String(node);
    return text(await this.histories());
  }

  /** Everything in the store but the raw plans. */
  storedText() {
    return textUnder(join(this.folder, '.driftwarden/store'), (name) => !/^plan\.|^\./.test(name));
  }

  /** Waits until the engine that is planning says that it was interrupted. */
  untilInterrupted(environment) {
    const workFolder = join(this.folder, '.driftwarden/work', environment);
    const output = () => textUnder(workFolder, (name) => /^std(out|err)$/.test(name));
    return until('the engine to be interrupted', () => output().includes('Interrupt received'));
  }

  async stop() {
    for (const cli of this.clis) await end(cli, 'SIGKILL');
    await this.connection?.close();
    await this.stopWorker();
    await end(this.server, 'SIGKILL');
    await this.cloud?.stop();
    await this.azure?.stop();
    this.prices?.stop();
    this.github?.stop();
    await stopEverything();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** `finalCheck` runs after the file's tests, whatever their order, while the stack is still up. */
export function useStack(setUp: (stack: Stack) => Promise<unknown>, finalCheck?: () => Promise<unknown>) {
  const stack = new Stack();
  beforeAll(() => setUp(stack));
  if (finalCheck) afterAll(finalCheck);
  afterAll(() => stack.stop());
  return stack;
}
