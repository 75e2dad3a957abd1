import type { Config } from '../../config/schema.js';
import { AccountSlots, type Claim } from '../../infra/store/limits/account-slots.js';
import type { Sharing } from '../../infra/store/limits/limit-file.js';
import { CLOUDS } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { PlanJob } from '../job.js';

export interface SlotRequest {
  accounts: string[];
  isUrgent: boolean;
  signal?: AbortSignal;
}

type Waiter = SlotRequest & { admit: () => void; arrival: number };

/**
 * Limits how many plans run at once: on this worker in total, and in each cloud account on all the workers that share
 * the store. Plans that a person waits for go first.
 */
export class PlanSlots {
  private readonly running = new Set<Waiter>();
  private readonly waiting = new Set<Waiter>();
  private readonly accounts = new Map<string, AccountSlots>();
  private arrivals = 0;

  /** Without `sharing`, the accounts' limit holds for this process alone. */
  constructor(
    private readonly limits: Pick<Config, 'concurrency' | 'accountConcurrency'>,
    private readonly sharing?: Sharing,
  ) {}

  async run<T>(request: SlotRequest, work: () => Promise<T>): Promise<T> {
    const { accounts, isUrgent, signal } = request;
    const waiter: Waiter = { ...request, admit: () => undefined, arrival: this.arrivals++ };
    const claims: Claim[] = [];
    try {
      await unlessAborted(this.enter(waiter), signal);
      // Every worker claims accounts in the same order, so no two plans can wait for each other.
      for (const slots of accounts.toSorted().flatMap((account) => this.slotsOf(account) ?? [])) {
        const claim = slots.claim(isUrgent);
        claims.push(claim);
        if (await unlessAborted(claim.isFree, signal)) continue;
        // A full account must not hold up this worker's plans in other accounts.
        this.leave(waiter);
        await unlessAborted(claim.granted, signal);
        await unlessAborted(this.enter(waiter), signal);
      }
      return await work();
    } finally {
      this.leave(waiter);
      await Promise.all(claims.map((claim) => claim.release()));
    }
  }

  private slotsOf(account: string): AccountSlots | undefined {
    if (this.sharing && !this.accounts.has(account))
      this.accounts.set(account, new AccountSlots(account, this.limits.accountConcurrency, this.sharing));
    return this.accounts.get(account);
  }

  private enter(waiter: Waiter): Promise<void> {
    return new Promise((admit) => {
      this.waiting.add(Object.assign(waiter, { admit }));
      this.admitNext();
    });
  }

  private leave(waiter: Waiter): void {
    this.running.delete(waiter);
    this.waiting.delete(waiter);
    this.admitNext();
  }

  private admitNext(): void {
    const { concurrency, accountConcurrency } = this.limits;
    // A plan that the workers' line is to decide on has to get into that line, or it would lose its priority there.
    const hasRoom = (account: string): boolean =>
      this.sharing !== undefined ||
      [...this.running].filter(({ accounts }) => accounts.includes(account)).length < accountConcurrency;
    const inOrder = [...this.waiting].sort((a, b) => Number(b.isUrgent) - Number(a.isUrgent) || a.arrival - b.arrival);
    for (const waiter of inOrder) {
      if (this.running.size >= concurrency || !waiter.accounts.every(hasRoom)) continue;
      this.running.add(waiter);
      this.waiting.delete(waiter);
      waiter.admit();
    }
  }
}

async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  signal?.throwIfAborted();
  let giveUp = (): void => undefined;
  const aborted = new Promise<void>((resolve) => (giveUp = resolve));
  signal?.addEventListener('abort', giveUp);
  await Promise.race([promise, aborted]);
  signal?.removeEventListener('abort', giveUp);
  signal?.throwIfAborted();
  return promise;
}

export function slotRequestFor(environment: Environment | undefined, { isUrgent, signal }: PlanJob): SlotRequest {
  return {
    accounts: environment ? CLOUDS.flatMap((cloud) => cloud.account?.(environment) ?? []) : [],
    isUrgent,
    signal,
  };
}
