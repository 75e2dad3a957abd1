import { ScheduleAlreadyRunning, type Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { findTaskQueue } from '../config/lookups.js';
import type { Config } from '../config/schema.js';
import { HOUR, MINUTE } from '../domain/time.js';
import { describeSchedule, findSchedule, type ScheduleDefinition } from '../infra/temporal/schedules.js';
import type { Environment } from '../ports/environment.js';
import { RUN_SUMMARIES, TICK_WORKFLOW, WATCH_WORKFLOW, workflowIdOf } from '../workflows/contracts.js';

const PAUSED_BY_CONFIG = 'Paused in the driftwarden configuration';
const PARALLEL_SCHEDULES = 8;
const PAGE_SIZE = 1000;
/**
 * Reading a Schedule has Temporal query a workflow. So of those whose settings are unchanged, a sync reads only this many,
 * in turn. That finds any which a worker with an older configuration has overwritten.
 */
const MOST_ROUTINE_COMPARISONS = 100;
const PREFIX = workflowIdOf('');

/** Temporal's default would make up for a year. Of the ticks missed within this window, SKIP runs only one. */
const CATCHUP_WINDOW = HOUR;

function watchSchedule(every: number, taskQueue: string): ScheduleDefinition {
  const memo = { settings: JSON.stringify([every, taskQueue]) };
  return {
    spec: { intervals: [{ every }] },
    action: {
      type: 'startWorkflow',
      workflowType: WATCH_WORKFLOW,
      workflowId: `drift-poll/${taskQueue}`,
      staticSummary: RUN_SUMMARIES.watch,
      taskQueue,
      memo,
    },
    // Each poll reads on from its cursor, so a missed one needs no making up.
    policies: { overlap: 'SKIP', catchupWindow: MINUTE },
  };
}

function settingsOf({ schedule, timeZone, jitter, paused }: Environment, taskQueue: string): string {
  return JSON.stringify([schedule, timeZone, jitter, paused, taskQueue]);
}

function checkSchedule(environment: Environment, taskQueue: string): ScheduleDefinition {
  const { name, schedule, timeZone, jitter } = environment;
  const cadence =
    'cron' in schedule ? { cronExpressions: [schedule.cron] } : { intervals: [{ every: schedule.every }] };
  // Temporal rewrites a cron expression as calendars, so the memo keeps the settings to compare with.
  const memo = { settings: settingsOf(environment, taskQueue) };
  return {
    spec: { ...cadence, timezone: timeZone, jitter: jitter || undefined },
    action: {
      type: 'startWorkflow',
      workflowType: TICK_WORKFLOW,
      workflowId: `drift-tick/${name}`,
      args: [name],
      staticSummary: RUN_SUMMARIES.tick(name),
      taskQueue,
      memo,
    },
    policies: { overlap: 'SKIP', catchupWindow: CATCHUP_WINDOW },
  };
}

/** Keeps a task queue's Schedules in step with the configuration: one for each environment, and one for the watch. */
export class ScheduleSync {
  /** The environments that are known to have a Schedule. Temporal's own list lags behind. */
  private readonly seen = new Set<string>();
  /** The settings that each environment's Schedule was last found to have, with the oldest finding first. */
  private readonly compared = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly announce: (message: string) => void,
  ) {}

  async sync(config: Config): Promise<void> {
    const { taskQueue } = this;
    const { environments } = config;
    const own = [...environments.values()].filter(({ name }) => findTaskQueue(config, name) === taskQueue);
    const ownNames = new Set(own.map(({ name }) => name));
    for (const name of this.compared.keys()) if (!ownNames.has(name)) this.compared.delete(name);
    for (const name of [...this.compared.keys()].slice(0, MOST_ROUTINE_COMPARISONS)) this.compared.delete(name);
    const isSettled = (environment: Environment): boolean =>
      this.compared.get(environment.name) === settingsOf(environment, taskQueue);
    const settled = own.filter(isSettled);
    await this.compare(own.filter((environment) => !isSettled(environment)));
    await this.syncWatch(config);

    const isPaused = new Map<string, boolean>();
    for await (const { scheduleId, state } of this.client.schedule.list({ pageSize: PAGE_SIZE })) {
      if (scheduleId.startsWith(PREFIX)) isPaused.set(scheduleId.slice(PREFIX.length), state.paused);
    }
    // Somebody has deleted these in Temporal, or resumed what the configuration pauses.
    await this.compare(settled.filter(({ name, paused }) => !isPaused.has(name) || (paused && !isPaused.get(name))));
    // Nothing is removed while a glob is unexpanded, since any Schedule may belong to a root that it has yet to find.
    if (config.globs.some(({ isExpanded, taskQueues }) => !isExpanded && taskQueues.includes(taskQueue))) return;
    for (const name of isPaused.keys()) this.seen.add(name);
    for (const name of [...this.seen].filter((seenName) => !environments.has(seenName))) {
      const action = (await describeSchedule(this.client, name))?.action;
      if (action?.taskQueue === taskQueue && action.workflowType === TICK_WORKFLOW) {
        await this.client.schedule.getHandle(workflowIdOf(name)).delete();
        this.announce(`${name}: schedule removed`);
      }
      this.seen.delete(name);
    }
  }

  private async compare(environments: Environment[]): Promise<void> {
    const inTurn = pLimit(PARALLEL_SCHEDULES);
    const compare = async (environment: Environment): Promise<void> => {
      const { name, paused } = environment;
      this.seen.add(name);
      this.compared.delete(name);
      await this.put(name, workflowIdOf(name), checkSchedule(environment, this.taskQueue), paused);
      this.compared.set(name, settingsOf(environment, this.taskQueue));
    };
    await Promise.all(environments.map((environment) => inTurn(compare, environment)));
  }

  private async syncWatch({ watchInterval }: Config): Promise<void> {
    const scheduleId = `drift-watch/${this.taskQueue}`;
    if (watchInterval > 0) await this.put('The watch', scheduleId, watchSchedule(watchInterval, this.taskQueue), false);
    else if (await findSchedule(this.client, scheduleId)) await this.client.schedule.getHandle(scheduleId).delete();
  }

  private async put(name: string, scheduleId: string, wanted: ScheduleDefinition, paused: boolean): Promise<void> {
    const existing = await findSchedule(this.client, scheduleId);
    const ownState = { paused, note: paused ? PAUSED_BY_CONFIG : '' };
    if (!existing) {
      await this.client.schedule.create({ scheduleId, ...wanted, state: ownState }).catch((error: unknown) => {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      });
      this.announce(`${name}: schedule created${paused ? ', paused' : ''}`);
    } else if (
      existing.action.memo?.settings !== wanted.action.memo?.settings ||
      existing.action.staticSummary !== wanted.action.staticSummary ||
      (paused && !existing.state.paused)
    ) {
      // A Schedule that somebody paused in Temporal stays paused until they resume it.
      const pausedByHand = existing.state.paused && existing.state.note !== PAUSED_BY_CONFIG;
      await this.client.schedule
        .getHandle(scheduleId)
        .update(({ state }) => ({ ...wanted, state: pausedByHand ? state : ownState }));
      this.announce(`${name}: schedule updated${paused ? ', paused' : ''}`);
    }
  }
}
