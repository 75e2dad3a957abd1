import { rmSync } from 'node:fs';
import { Context } from '@temporalio/activity';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { Cluster } from '../../sandbox/cluster.js';
import { createMachine } from '../../sandbox/machine.js';
import { runToEnd, stopEverything, until } from '../../sandbox/processes.js';
import { initialState } from '../../src/domain/cases/state.js';
import { DAY, instant, later } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { ensureSearchAttributes, tryOwnersAttribute } from '../../src/infra/temporal/search-attributes.js';
import {
  checkStartOptions,
  DRIFT_WORKFLOW,
  driftStartOptions,
  planQueuesOf,
  workflowIdOf,
} from '../../src/workflows/contracts.js';
import { approveUpdate, checkSignal, stateQuery, statusQuery, tickSignal } from '../../src/workflows/messages.js';

export const QUEUES = ['usual', 'other'];
/** Temporal suggests continue-as-new from this many events on. */
export const LONG_HISTORY = 250;

const PATIENCE = 120_000;
const TIMER_EVENTS = ['Started', 'Canceled', 'Fired'].map((what) => `timer${what}EventAttributes`);

const workflowBundle = { codePath: packageFile('dist/workflow-bundle.cjs') };
const now = () => instant(Date.now());
const decode = (payload) => payload && defaultPayloadConverter.fromPayload<string>(payload);

export const eventually = <T>(probe: () => T | Promise<T>) => until(String(probe), probe, PATIENCE, 50);

/** One environment, whose activities answer from the fields below. A test replaces any of them in `activities`. */
export class MockedEnvironment {
  /** What the next triage sees. The plan exits 2 if any of it is present. */
  observations = [];
  /** Fields of the next check's summary, and of the next fix. */
  checkResult = {};
  fixResult = {};
  heads = { main: 'c0' };
  settings: object = { requiresSignIn: false, hasOwnersAttribute: true };
  saved;
  queue = QUEUES[0];
  /** Patches that its workflow does not take, as if its worker were older. Only on the second queue. */
  withheldPatches: string[] = [];
  readonly calls: { name: string; args: unknown[] }[] = [];

  readonly activities = {
    loadCheckpoint: () => this.saved ?? initialState(this.name),
    saveCheckpoint: (state) => {
      this.saved = { ...state, unsavedJournal: [] };
      return this.settings;
    },
    verifySender: () => ({ signedIn: null }),
    runCheck: (order) => this.finishedCheck(order, this.checkResult),
    recordLostCheck: (order, error) => this.finishedCheck(order, { verdict: 'unknown', exitCode: null, error }),
    triage: () => this.triaged(),
    lookAgain: () => this.triaged(),
    prepareFix: ({ one: { approval }, comparedAt }) => ({
      record: `fix-${this.calls.length}`,
      key: 'key',
      outcome: 'proven',
      problem: null,
      branch: 'fix',
      base: this.heads.main,
      heads: this.heads,
      pollEvery: DAY,
      publishes: true,
      destroys: [],
      destroyCount: 0,
      approvedAt: approval.at,
      comparedAt,
      ...this.fixResult,
    }),
    publishFix: ({ edition }) => ({ edition, pull: { number: 1, url: 'https://git.invalid/pull/1', state: 'open' } }),
    withdrawFix: () => undefined,
    readHeads: () => this.heads,
    wakeLater: () => undefined,
    isCheckQueued: () => false,
  };

  constructor(
    readonly name: string,
    private readonly client: Client,
  ) {}

  get handle() {
    return this.client.workflow.getHandle(workflowIdOf(this.name));
  }

  finishedCheck({ checkId: id, number, startedAt, isReconciling }, fields = {}) {
    const drifts = this.observations.some(({ present }) => present);
    const verdict = drifts ? { verdict: 'drift', exitCode: 2 } : { verdict: 'clean', exitCode: 0 };
    const plan = { commit: this.heads.main, inputs: 'inputs', findingCount: 0, zeroOutOfReach: [], error: null };
    return {
      check: { id, number, startedAt, finishedAt: now(), ...verdict, ...plan, ...fields },
      onFailure: { limit: 1, owner: 'team', dueAt: later(now(), DAY) },
      needsTriage: drifts || isReconciling,
    };
  }

  triaged() {
    const observations = this.observations.map((observation) => ({ ...observation, dueAt: later(now(), DAY) }));
    return { ledger: 'snapshot', observations, requireTriage: true, lookAgainAt: null, grace: null };
  }

  callsOf(activity: string) {
    return this.calls.filter(({ name }) => name === activity).map(({ args }) => args[0]);
  }

  /** Asks for a check whose triage sees this, and returns once that check is in the checkpoint. */
  async check(...observations) {
    this.observations = observations;
    const before = this.saved?.lastCheck?.number ?? 0;
    const start = { ...driftStartOptions(this.name, this.queue), signal: checkSignal };
    await this.client.workflow.signalWithStart(DRIFT_WORKFLOW, { ...start, signalArgs: [{}] });
    await eventually(() => this.saved?.lastCheck?.number > before);
  }

  /** With `presumed`, a run that this starts is given it as its checkpoint. */
  tick(presumed?) {
    return this.client.workflow.signalWithStart(DRIFT_WORKFLOW, {
      ...checkStartOptions(this.name, this.queue, presumed, now()),
      signal: tickSignal,
    });
  }

  approve(path: string, fields = {}) {
    const approval = { case: 'c1', path, digest: 'd1', actor: 'lee', reason: 'agreed', ...fields };
    return this.handle.executeUpdate(approveUpdate, { args: [approval] });
  }

  status() {
    return this.handle.query(statusQuery);
  }

  state() {
    return this.handle.query(stateQuery);
  }

  metadata() {
    return this.handle.query<{ currentDetails: string; definition }>('__temporal_workflow_metadata');
  }

  async details() {
    return (await this.metadata()).currentDetails;
  }

  /** Waits until the run's timeline ends with a running timer that has this summary. */
  async stopsAt(summary: string) {
    const request = { namespace: 'default', execution: { workflowId: workflowIdOf(this.name) }, waitNewEvent: true };
    const events = [];
    const giveUpAt = Date.now() + PATIENCE;
    let nextPageToken;
    do {
      const page = await this.client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
      events.push(...page.history.events);
      const timerEvent = events.findLast((event) => TIMER_EVENTS.some((key) => event[key]));
      if (timelineOf({ events }).at(-1) === summary && timerEvent.timerStartedEventAttributes) return;
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length && Date.now() < giveUpAt);
    if (events.at(-1).workflowExecutionContinuedAsNewEventAttributes) return this.stopsAt(summary);
    throw new Error(`The timeline ends with "${timelineOf({ events }).at(-1)}", and not at "${summary}".`);
  }

  /** The run's steps, without its bookkeeping and without repeats. */
  async steps() {
    const steps = timelineOf(await this.handle.fetchHistory()).filter((step) => !/checkpoint|Verify who/.test(step));
    return steps.filter((step, index) => step !== steps[index - 1]);
  }
}

/** The summary of each activity and timer, in order. */
export function timelineOf({ events }: { events? }): (string | undefined)[] {
  return events
    .filter((event) => event.activityTaskScheduledEventAttributes ?? event.timerStartedEventAttributes)
    .map(({ userMetadata }) => decode(userMetadata?.summary));
}

/** The built workflows on a real Temporal server, with every activity mocked. */
export class MockedWorker {
  readonly machine = createMachine();
  cluster: Cluster;
  client: Client;
  /** For the workflows that belong to no environment. */
  readonly activities = {};
  private readonly environments = new Map<string, MockedEnvironment>();
  private connection: NativeConnection;
  private workers: Worker[] = [];
  private running: Promise<unknown>;

  async start() {
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    this.cluster = await Cluster.start(
      this.machine,
      {
        'limit.historyCount.suggestContinueAsNew': LONG_HISTORY,
        'matching.numTaskqueueReadPartitions': 1,
        'matching.numTaskqueueWritePartitions': 1,
      },
      'memory',
    );
    const { address } = this.cluster;
    this.client = new Client({ connection: await Connection.connect({ address }) });
    await ensureSearchAttributes(this.client);
    await tryOwnersAttribute(this.client, console.warn);
    this.connection = await NativeConnection.connect({ address });

    const names = [
      ...Object.keys(new MockedEnvironment('', this.client).activities),
      ...['planImpact', 'concludeFix', 'requestCheck', 'listFeeds', 'pollFeed', 'deliver', 'prune'],
    ];
    const activities = Object.fromEntries(names.map((name) => [name, async (...args) => this.call(name, args)]));
    // Each poller costs the server time, and few are needed.
    const common = {
      connection: this.connection,
      activities,
      maxConcurrentActivityTaskPolls: 2,
      maxConcurrentWorkflowTaskPolls: 4,
    };
    // With no cache each task is replayed first, as it is by a worker that has just been upgraded.
    const upgrading = {
      maxCachedWorkflows: 0,
      patchActivationCallback: ({ workflowInfo, patchId }) =>
        !this.environments.get(workflowInfo.workflowId)?.withheldPatches.includes(patchId),
    };
    this.workers = await Promise.all(
      QUEUES.flatMap((taskQueue) => [
        Worker.create({ ...common, taskQueue, workflowBundle, ...(taskQueue === QUEUES[1] && upgrading) }),
        ...Object.values(planQueuesOf(taskQueue)).map((plans) => Worker.create({ ...common, taskQueue: plans })),
      ]),
    );
    this.running = Promise.all(this.workers.map((worker) => worker.run()));
  }

  async stop() {
    for (const worker of this.workers) worker.shutdown();
    await this.running;
    await Promise.all([this.connection?.close(), this.client?.connection.close()]);
    await stopEverything();
    rmSync(this.machine.folder, { recursive: true, force: true });
  }

  environment() {
    const environment = new MockedEnvironment(`env-${this.environments.size}`, this.client);
    this.environments.set(workflowIdOf(environment.name), environment);
    return environment;
  }

  /** Runs a command line as a person's shell would, with the `temporal` CLI set up for this server. */
  shell(line: string) {
    const { folder, env } = this.machine;
    return runToEnd(['sh', '-c', line], {
      folder,
      cwd: folder,
      env: { ...env, TEMPORAL_ADDRESS: this.cluster.address },
    });
  }

  async search(query: string) {
    const found = [];
    for await (const { workflowId } of this.client.workflow.list({ query })) found.push(workflowId);
    return found;
  }

  async histories() {
    const found = [];
    const query = `TaskQueue IN ("${QUEUES.join('", "')}")`;
    for await (const history of this.client.workflow.list({ query }).intoHistories()) found.push(history);
    return found;
  }

  async replayErrors(histories) {
    const errors = [];
    for await (const { error, workflowId } of Worker.runReplayHistories({ workflowBundle }, histories))
      if (error) errors.push(`${workflowId}: ${error.message}`);
    return errors;
  }

  private call(name: string, args: unknown[]) {
    const environment = this.environments.get(Context.current().info.workflowExecution.workflowId);
    environment?.calls.push({ name, args });
    return (environment ?? this).activities[name](...args);
  }
}
