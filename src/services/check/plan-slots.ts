import type { Config } from '../../config/schema.js';
import { CLOUDS } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { PlanJob } from '../job.js';

export interface SlotRequest {
  accounts: string[];
  isUrgent: boolean;
  signal?: AbortSignal;
}

type Waiter = SlotRequest & { admit: () => void };

/** Limits how many plans one worker runs at once, in total and in each cloud account. Plans that a person waits for go first. */
export class PlanSlots {
  private readonly running = new Set<SlotRequest>();
  private waiting: Waiter[] = [];

  constructor(private readonly limits: Pick<Config, 'concurrency' | 'accountConcurrency'>) {}

  async run<T>(request: SlotRequest, work: () => Promise<T>): Promise<T> {
    const waiter: Waiter = { ...request, admit: () => undefined };
    const giveUp = (): void => {
      waiter.admit();
    };
    try {
      request.signal?.throwIfAborted();
      request.signal?.addEventListener('abort', giveUp);
      await new Promise<void>((admit) => {
        this.waiting.push(Object.assign(waiter, { admit }));
        this.admitNext();
      });
      request.signal?.throwIfAborted();
      return await work();
    } finally {
      request.signal?.removeEventListener('abort', giveUp);
      this.running.delete(waiter);
      this.waiting = this.waiting.filter((other) => other !== waiter);
      this.admitNext();
    }
  }

  private admitNext(): void {
    const { concurrency, accountConcurrency } = this.limits;
    const hasRoom = (account: string): boolean =>
      [...this.running].filter(({ accounts }) => accounts.includes(account)).length < accountConcurrency;
    for (const waiter of this.waiting.toSorted((a, b) => Number(b.isUrgent) - Number(a.isUrgent))) {
      if (this.running.size >= concurrency || !waiter.accounts.every(hasRoom)) continue;
      this.running.add(waiter);
      this.waiting = this.waiting.filter((other) => other !== waiter);
      waiter.admit();
    }
  }
}

export function slotRequestFor(environment: Environment | undefined, { isUrgent, signal }: PlanJob): SlotRequest {
  return {
    accounts: environment ? CLOUDS.flatMap((cloud) => cloud.account?.(environment) ?? []) : [],
    isUrgent,
    signal,
  };
}
