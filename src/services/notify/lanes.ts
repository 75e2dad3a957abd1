import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';

/** Each post holds one of the worker's 100 activity slots, and checks need those too. */
const MOST_POSTS = { lane: 8, worker: 40 };

/** One post at a time for each destination, however many environments share it. */
export class Lanes {
  private readonly lanes = new Map<string, LimitFunction>();
  private posts = 0;

  isFull(destination: string): boolean {
    return this.posts >= MOST_POSTS.worker || (this.lanes.get(destination)?.pendingCount ?? 0) >= MOST_POSTS.lane;
  }

  run<T>(destination: string, gap: number, work: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(destination) ?? pLimit(1);
    this.lanes.set(destination, lane);
    this.posts += 1;
    return lane(() => work().finally(() => sleep(gap))).finally(() => (this.posts -= 1));
  }
}
