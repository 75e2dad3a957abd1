import {
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type Client,
  type ScheduleDescription,
  type ScheduleOptions,
} from '@temporalio/client';
import { DAY, HOUR } from '../../domain/time.js';
import { PRUNE_WORKFLOW, RUN_SUMMARIES, workflowIdOf } from '../../workflows/contracts.js';
import type { DigestKey } from '../store/digest-key.js';

export type ScheduleDefinition = Pick<ScheduleOptions, 'spec' | 'action' | 'policies'>;

export async function findSchedule(client: Client, scheduleId: string): Promise<ScheduleDescription | undefined> {
  try {
    return await client.schedule.getHandle(scheduleId).describe();
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

export function describeSchedule(client: Client, environment: string): Promise<ScheduleDescription | undefined> {
  return findSchedule(client, workflowIdOf(environment));
}

/**
 * The Schedule that prunes the store also records which store that is. A store cannot report that it has been lost,
 * or that another worker uses a different store, but Temporal can.
 */
export class StoreSchedule {
  private readonly scheduleId: string;

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly key: DigestKey,
  ) {
    this.scheduleId = `drift-prune/${taskQueue}`;
  }

  /** Throws a `StoreFailure` unless this is the recorded store. False if none is recorded. */
  async requireRecorded(): Promise<boolean> {
    const recorded = (await findSchedule(this.client, this.scheduleId))?.action.memo?.store;
    if (typeof recorded === 'string') await this.key.expect(recorded);
    return typeof recorded === 'string';
  }

  /** If workers with different stores start together, the first records its store and the others are refused. */
  async sync(): Promise<void> {
    if (!(await this.requireRecorded()) && !(await this.create())) await this.requireRecorded();
    const existing = await findSchedule(this.client, this.scheduleId);
    if (existing && existing.action.staticSummary !== RUN_SUMMARIES.prune) await this.update();
  }

  /** Records this store in place of any other. */
  async adopt(): Promise<void> {
    if (!(await this.create())) await this.update();
  }

  private async update(): Promise<void> {
    const wanted = await this.wanted();
    await this.client.schedule.getHandle(this.scheduleId).update(({ state }) => ({ ...wanted, state }));
  }

  private async create(): Promise<boolean> {
    try {
      await this.client.schedule.create({ scheduleId: this.scheduleId, ...(await this.wanted()) });
      return true;
    } catch (error) {
      if (error instanceof ScheduleAlreadyRunning) return false;
      throw error;
    }
  }

  private async wanted(): Promise<ScheduleDefinition> {
    const { taskQueue } = this;
    const memo = { store: await this.key.storeId() };
    return {
      spec: { intervals: [{ every: DAY }], jitter: HOUR },
      action: {
        type: 'startWorkflow',
        workflowType: PRUNE_WORKFLOW,
        workflowId: this.scheduleId,
        staticSummary: RUN_SUMMARIES.prune,
        taskQueue,
        memo,
      },
      // A machine that is off at night still gets its turn.
      policies: { overlap: 'SKIP', catchupWindow: DAY },
    };
  }
}
