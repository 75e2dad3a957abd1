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

function checkSchedule(
  { name, schedule, timeZone, jitter, paused }: Environment,
  taskQueue: string,
): ScheduleDefinition {
  const cadence =
    'cron' in schedule ? { cronExpressions: [schedule.cron] } : { intervals: [{ every: schedule.every }] };
  // Temporal rewrites a cron expression as calendars, so the memo keeps the settings to compare with.
  const memo = { settings: JSON.stringify([schedule, timeZone, jitter, paused, taskQueue]) };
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

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly announce: (message: string) => void,
  ) {}

  async sync(config: Config): Promise<void> {
    const { taskQueue } = this;
    const { environments } = config;
    const own = [...environments.values()].filter(({ name }) => findTaskQueue(config, name) === taskQueue);
    const inTurn = pLimit(PARALLEL_SCHEDULES);
    await Promise.all(
      own.map((environment) => {
        const { name, paused } = environment;
        this.seen.add(name);
        return inTurn(() => this.put(name, workflowIdOf(name), checkSchedule(environment, taskQueue), paused));
      }),
    );
    await this.syncWatch(config);
    // Nothing is removed while a glob is unexpanded, since any Schedule may belong to a root that it has yet to find.
    if (config.globs.some(({ isExpanded, taskQueues }) => !isExpanded && taskQueues.includes(taskQueue))) return;
    for await (const { scheduleId } of this.client.schedule.list()) {
      if (scheduleId.startsWith(PREFIX)) this.seen.add(scheduleId.slice(PREFIX.length));
    }
    for (const name of [...this.seen].filter((seenName) => !environments.has(seenName))) {
      const action = (await describeSchedule(this.client, name))?.action;
      if (action?.taskQueue === taskQueue && action.workflowType === TICK_WORKFLOW) {
        await this.client.schedule.getHandle(workflowIdOf(name)).delete();
        this.announce(`${name}: schedule removed`);
      }
      this.seen.delete(name);
    }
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
