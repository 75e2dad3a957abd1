import {
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type Client,
  type ScheduleDescription,
  type ScheduleOptions,
} from '@temporalio/client';
import pLimit from 'p-limit';
import { queueOf } from '../../config/queues.js';
import type { Config } from '../../config/schema.js';
import type { Environment } from '../../ports/environment.js';
import { HOUR, MINUTE } from '../../domain/time.js';
import { TICK_WORKFLOW, WATCH_WORKFLOW, workflowIdOf } from '../../workflows/contracts.js';

const PAUSED_BY_CONFIG = 'Paused in the driftwarden configuration';
const PARALLEL_SCHEDULES = 8;
const PREFIX = workflowIdOf('');

/** Temporal's default would make up for a year. Of the ticks missed within this window, SKIP runs only one. */
const CATCHUP_WINDOW = HOUR;

export async function describe(client: Client, scheduleId: string): Promise<ScheduleDescription | undefined> {
  try {
    return await client.schedule.getHandle(scheduleId).describe();
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

export function describeSchedule(client: Client, environment: string): Promise<ScheduleDescription | undefined> {
  return describe(client, workflowIdOf(environment));
}

type Wanted = Pick<ScheduleOptions, 'spec' | 'action' | 'policies'>;

function wantedForWatch(every: number, taskQueue: string): Wanted {
  const memo = { settings: JSON.stringify([every, taskQueue]) };
  return {
    spec: { intervals: [{ every }] },
    action: {
      type: 'startWorkflow',
      workflowType: WATCH_WORKFLOW,
      workflowId: `drift-poll/${taskQueue}`,
      taskQueue,
      memo,
    },
    // Each poll reads on from its cursor, so a missed one needs no making up.
    policies: { overlap: 'SKIP', catchupWindow: MINUTE },
  };
}

function wantedFor({ name, schedule, timeZone, jitter, paused }: Environment, taskQueue: string): Wanted {
  const cadence =
    'cron' in schedule ? { cronExpressions: [schedule.cron] } : { intervals: [{ every: schedule.every }] };
  // Temporal rewrites a cron expression as calendars, so what it was made from is kept for comparing.
  const memo = { settings: JSON.stringify([schedule, timeZone, jitter, paused, taskQueue]) };
  return {
    spec: { ...cadence, timezone: timeZone, jitter: jitter || undefined },
    action: {
      type: 'startWorkflow',
      workflowType: TICK_WORKFLOW,
      workflowId: `drift-tick/${name}`,
      args: [name],
      taskQueue,
      memo,
    },
    policies: { overlap: 'SKIP', catchupWindow: CATCHUP_WINDOW },
  };
}

/** Keeps one Schedule for each environment of one task queue and one for its watch, and none for any other on that queue. */
export class ScheduleSync {
  /** Temporal's list lags, so it may not have these yet. */
  private readonly seen = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly announce: (message: string) => void,
  ) {}

  async sync(config: Config): Promise<void> {
    const { taskQueue } = this;
    const { environments } = config;
    const own = [...environments.values()].filter(({ name }) => queueOf(config, name) === taskQueue);
    const inTurn = pLimit(PARALLEL_SCHEDULES);
    await Promise.all(
      own.map((environment) => {
        const { name, paused } = environment;
        this.seen.add(name);
        return inTurn(() => this.put(name, workflowIdOf(name), wantedFor(environment, taskQueue), paused));
      }),
    );
    await this.syncWatch(config);
    // Any Schedule may be of a root that a glob has yet to find.
    if (config.globs.some(({ isExpanded, taskQueues }) => !isExpanded && taskQueues.includes(taskQueue))) return;
    for await (const { scheduleId } of this.client.schedule.list()) {
      if (scheduleId.startsWith(PREFIX)) this.seen.add(scheduleId.slice(PREFIX.length));
    }
    for (const name of [...this.seen].filter((one) => !environments.has(one))) {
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
    if (watchInterval > 0)
      await this.put('The watch', scheduleId, wantedForWatch(watchInterval, this.taskQueue), false);
    else if (await describe(this.client, scheduleId)) await this.client.schedule.getHandle(scheduleId).delete();
  }

  private async put(name: string, scheduleId: string, wanted: Wanted, paused: boolean): Promise<void> {
    const existing = await describe(this.client, scheduleId);
    const ownState = { paused, note: paused ? PAUSED_BY_CONFIG : '' };
    if (!existing) {
      await this.client.schedule.create({ scheduleId, ...wanted, state: ownState }).catch((error: unknown) => {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      });
      this.announce(`${name}: schedule created${paused ? ', paused' : ''}`);
    } else if (existing.action.memo?.settings !== wanted.action.memo?.settings || (paused && !existing.state.paused)) {
      // Somebody's pause in Temporal is theirs to lift.
      const pausedByHand = existing.state.paused && existing.state.note !== PAUSED_BY_CONFIG;
      await this.client.schedule
        .getHandle(scheduleId)
        .update(({ state }) => ({ ...wanted, state: pausedByHand ? state : ownState }));
      this.announce(`${name}: schedule updated${paused ? ', paused' : ''}`);
    }
  }
}
