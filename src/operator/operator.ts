import {
  isGrpcDeadlineError,
  WithStartWorkflowOperation,
  WorkflowNotFoundError,
  type Client,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { loadConfig, resolveName } from '../config/load.js';
import { findTaskQueue } from '../config/lookups.js';
import type { Config } from '../config/schema.js';
import { openStore } from '../config/store.js';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import { initialState, type EnvironmentState } from '../domain/cases/state.js';
import { messageOf, UserError } from '../domain/errors.js';
import { unique } from '../domain/lists.js';
import { instant, SECOND } from '../domain/time.js';
import { upgradeState } from '../domain/upgrades.js';
import { UnreadableDocument } from '../infra/store/parse.js';
import type { Store } from '../infra/store/store.js';
import { failingTaskOf, hasPollers, inPlainWords, temporalFaultIn } from '../infra/temporal/health.js';
import { StoreSchedule } from '../infra/temporal/schedules.js';
import { connect, findTemporal, type TemporalTarget } from '../infra/temporal/target.js';
import { checkStartOptions, DRIFT_WORKFLOW, workflowIdOf } from '../workflows/contracts.js';
import type { drift } from '../workflows/drift.js';
import { MESSAGES, stateQuery } from '../workflows/messages.js';
import { BRIEF_WAIT, fateOf, newUpdateId, NoReply } from './replies.js';
import { describeFailingTask, noWorkerOn, SILENT_WORKER, strandedOn } from './troubles.js';

/** Longer than Temporal takes to give up on a dead worker's sticky queue. */
const QUERY_WAIT = 6 * SECOND;
const REPLY_WAIT = 30 * SECOND;
/** How long to cache whether a task queue has a worker. A sweep would otherwise ask once for each environment. */
const WORKER_SEEN_FOR = 2 * SECOND;

/** For a sender who will come back for the reply. The message is then sent even if no worker is running. */
export interface Leaving {
  /** How long to wait for the reply first. */
  after: number;
  updateId?: string;
}

/** What the CLI and any other front end share: the configuration, the store and the environments' workflows. */
export class Operator {
  private readonly pollers = new Map<string, { answer: Promise<boolean>; until: number }>();

  constructor(
    readonly config: Config,
    readonly store: Store,
    readonly client: Client,
    readonly target: TemporalTarget,
  ) {}

  static async use<T>(configFile: string, work: (operator: Operator) => Promise<T>): Promise<T> {
    const config = await loadConfig(configFile);
    const operator = await Operator.open(config, await findTemporal(config.dataFolder));
    try {
      await operator.requireOwnStore();
      return await work(operator);
    } finally {
      await operator.close();
    }
  }

  static async open(config: Config, target: TemporalTarget): Promise<Operator> {
    return new Operator(config, openStore(config), await connect(target), target);
  }

  /** Throws unless this is the store that the workers use, and not an emptied or different store. */
  async requireOwnStore(): Promise<void> {
    await new StoreSchedule(this.client, this.config.taskQueue, this.store.key).requireRecorded();
  }

  close(): Promise<void> {
    return this.client.connection.close();
  }

  withConfig(config: Config): Operator {
    return config === this.config ? this : new Operator(config, this.store, this.client, this.target);
  }

  /**
   * Includes the names in the store, because an environment that was removed from the configuration may still have an
   * open case.
   */
  async environmentNames(): Promise<string[]> {
    return unique([...this.config.environments.keys(), ...(await this.store.environments())]);
  }

  async environmentName(typed: string): Promise<string> {
    return resolveName(typed, await this.environmentNames(), this.config.globs);
  }

  /** Whether a worker polls the environment's task queue, or the default task queue if no environment is given. */
  hasWorker(environment = ''): Promise<boolean> {
    return this.isPolled(findTaskQueue(this.config, environment));
  }

  /** The message that says how to start a worker for the environment. */
  noWorker(environment: string): string {
    return noWorkerOn(this.config, findTaskQueue(this.config, environment));
  }

  runningWorkflow(environment: string): Promise<WorkflowExecutionDescription | undefined> {
    return this.running(workflowIdOf(environment));
  }

  /**
   * Why the environment's workflow, given as `running`, cannot handle a message now. Undefined if Temporal shows no
   * reason.
   */
  async obstacle(environment: string, running: WorkflowExecutionDescription | undefined): Promise<string | undefined> {
    const wanted = findTaskQueue(this.config, environment);
    const queue = running?.taskQueue ?? wanted;
    if (!(await this.isPolled(queue)))
      return queue === wanted ? this.noWorker(environment) : strandedOn(this.config, queue, workflowIdOf(environment));
    // The workflow's next check would move it to a task queue that has no worker.
    const isMoving = queue !== wanted && this.config.environments.has(environment);
    if (isMoving && !(await this.isPolled(wanted))) return this.noWorker(environment);
    const failing = running && (await failingTaskOf(this.client, running));
    return failing && describeFailingTask(failing);
  }

  /** Describes a failing workflow task in one of the environment's helper workflows, such as a schedule's tick. */
  async failingTaskIn(workflowId: string): Promise<string | undefined> {
    const running = await this.running(workflowId);
    const failing = running && (await failingTaskOf(this.client, running));
    return failing && describeFailingTask(failing);
  }

  /**
   * The state from the running workflow, or else from its checkpoint. `answered` is false if the workflow runs but no
   * worker answered the query.
   */
  async state(environment: string): Promise<{ state: EnvironmentState; answered: boolean }> {
    const running = await this.runningWorkflow(environment);
    const isServed = running && (await this.isPolled(running.taskQueue));
    const live = isServed ? await this.queryState(environment) : running ? undefined : null;
    return { state: live ?? (await this.savedState(environment)), answered: live !== undefined };
  }

  /** Queries the workflow's state. Null while the workflow loads its checkpoint, and undefined if no worker answers. */
  queryState(environment: string): Promise<EnvironmentState | null | undefined> {
    const handle = this.client.workflow.getHandle(workflowIdOf(environment));
    const query = (): Promise<EnvironmentState | null> =>
      handle.query(stateQuery).then((state) => state && upgradeState(state));
    // The worker fails a query that arrives ahead of a pending workflow task, so the query is tried twice.
    return this.client.withDeadline(Date.now() + QUERY_WAIT, () => query().catch(query)).catch(() => undefined);
  }

  async savedState(environment: string): Promise<EnvironmentState> {
    return (await this.store.checkpoints.read(environment)) ?? initialState(environment);
  }

  /**
   * Sends a message as an update, so that a refusal comes back at once. It starts the workflow if none is running, as
   * after a terminate. Any error that it throws says whether the message may have been recorded.
   */
  async send<Name extends MessageName>(
    environment: string,
    name: Name,
    payload: Messages[Name],
    leaving?: Leaving,
  ): Promise<Reply> {
    const { hasWorker, checkpoint } = await this.requireReceiver(environment, leaving !== undefined).catch(
      (error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        throw new UserError(`${error.message}\nNothing was recorded: send ${name} again when that is fixed.`);
      },
    );
    const updateId = leaving?.updateId ?? newUpdateId(name);
    const taskQueue = findTaskQueue(this.config, environment);
    const presumed = name === 'check' && hasWorker ? checkpoint : undefined;
    const update = (): Promise<Reply> =>
      this.client.workflow.executeUpdateWithStart<typeof drift, Reply, [Messages[Name]]>(MESSAGES[name].update, {
        args: [payload],
        updateId,
        startWorkflowOperation: new WithStartWorkflowOperation<typeof drift>(DRIFT_WORKFLOW, {
          ...checkStartOptions(environment, taskQueue, presumed, instant(Date.now())),
          workflowIdConflictPolicy: 'USE_EXISTING',
        }),
      });
    const deadline = Date.now() + (leaving ? (hasWorker ? leaving.after : BRIEF_WAIT) : REPLY_WAIT);
    try {
      return await this.client.withDeadline(deadline, update).catch((error: unknown) => {
        // The run completed as the update arrived, so nothing was handled.
        if (error instanceof WorkflowNotFoundError) return this.client.withDeadline(deadline, update);
        throw error;
      });
    } catch (error) {
      const isLate = isGrpcDeadlineError(error) || Date.now() >= deadline;
      const ask = <T>(question: () => Promise<T>): Promise<T | undefined> =>
        this.client.withDeadline(Date.now() + QUERY_WAIT, question).catch(() => undefined);
      const [fate, known] = await Promise.all([
        ask(() => fateOf(this.client, environment, updateId)),
        ask(async () => this.obstacle(environment, await this.runningWorkflow(environment))),
      ]);
      if (typeof fate === 'object') return fate;
      const fault =
        temporalFaultIn(error)?.message ?? `Temporal gave an error: ${messageOf((error as Error).cause ?? error)}`;
      // Temporal keeps an update that it has admitted, and delivers it with a later workflow task, even after an error.
      const standing =
        fate === 'waiting'
          ? `Your ${name} is waiting for a worker, and is carried out when one takes it.`
          : `It is not known whether ${name} was recorded, and it may still be.`;
      throw new NoReply(
        `${known ?? (isLate && fate ? SILENT_WORKER : fault)}\n${standing} See "driftwarden status ${environment}" before you send it again.`,
        updateId,
      );
    }
  }

  /** Throws unless the workflow can take a message: now, or with `mayWait` as soon as a worker runs. */
  private async requireReceiver(
    environment: string,
    mayWait: boolean,
  ): Promise<{ hasWorker: boolean; checkpoint?: EnvironmentState }> {
    const running = await this.runningWorkflow(environment);
    const obstacle = await this.obstacle(environment, running);
    const hasWorker = obstacle !== this.noWorker(environment);
    if (obstacle && (hasWorker || !mayWait)) throw new UserError(obstacle);
    const checkpoint = await this.requireLoadableCheckpoint(environment, running);
    return { hasWorker, checkpoint: running ? undefined : checkpoint };
  }

  /**
   * Throws if the workflow cannot load its checkpoint. Such a workflow would hold a message, and act on it whenever the
   * checkpoint is restored, possibly much later.
   */
  private async requireLoadableCheckpoint(
    environment: string,
    running: WorkflowExecutionDescription | undefined,
  ): Promise<EnvironmentState | undefined> {
    try {
      return await this.store.checkpoints.read(environment);
    } catch (error) {
      // A workflow that has loaded its state can take decisions while the store is unreachable.
      if (!(error instanceof UnreadableDocument)) return undefined;
      if (running && (await this.queryState(environment))) return undefined;
      throw new UserError(error.message);
    }
  }

  private isPolled(queue: string): Promise<boolean> {
    const known = this.pollers.get(queue);
    if (known && Date.now() < known.until) return known.answer;
    const answer = hasPollers(this.client, queue).catch(inPlainWords);
    this.pollers.set(queue, { answer, until: Date.now() + WORKER_SEEN_FOR });
    return answer;
  }

  async running(workflowId: string): Promise<WorkflowExecutionDescription | undefined> {
    try {
      const description = await this.client.workflow.getHandle(workflowId).describe();
      return description.status.name === 'RUNNING' ? description : undefined;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      return inPlainWords(error);
    }
  }
}
