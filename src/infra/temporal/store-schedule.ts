import { ScheduleAlreadyRunning, type Client, type ScheduleOptions } from '@temporalio/client';
import type { Config } from '../../config/schema.js';
import { DAY, HOUR } from '../../domain/time.js';
import { PRUNE_WORKFLOW } from '../../workflows/contracts.js';
import type { DigestKey } from '../store/digest-key.js';
import { describe } from './schedules.js';

/**
 * The Schedule that prunes the store also records which store that is. No store can say that it has been lost, or that
 * another worker has a different one; Temporal can.
 */
export class StoreSchedule {
  private readonly scheduleId: string;

  constructor(
    private readonly client: Client,
    private readonly config: Pick<Config, 'taskQueue'>,
    private readonly key: DigestKey,
  ) {
    this.scheduleId = `drift-prune/${config.taskQueue}`;
  }

  /** Throws a `StoreFailure` unless this is the recorded store. False if none is recorded. */
  async requireRecorded(): Promise<boolean> {
    const recorded = (await describe(this.client, this.scheduleId))?.action.memo?.store;
    if (typeof recorded === 'string') await this.key.expect(recorded);
    return typeof recorded === 'string';
  }

  /** Of workers that start together with different stores, one is first and the rest are refused. */
  async sync(): Promise<void> {
    if (!(await this.requireRecorded()) && !(await this.create())) await this.requireRecorded();
  }

  /** Records this store in place of any other. */
  async adopt(): Promise<void> {
    if (await this.create()) return;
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

  private async wanted(): Promise<Pick<ScheduleOptions, 'spec' | 'action' | 'policies'>> {
    const { taskQueue } = this.config;
    const memo = { store: await this.key.storeId() };
    return {
      spec: { intervals: [{ every: DAY }], jitter: HOUR },
      action: { type: 'startWorkflow', workflowType: PRUNE_WORKFLOW, workflowId: this.scheduleId, taskQueue, memo },
      // A machine that is off at night still gets its turn.
      policies: { overlap: 'SKIP', catchupWindow: DAY },
    };
  }
}
