import { setTimeout as sleep } from 'node:timers/promises';
import { findTaskQueue, listEventQueues } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { messageOf } from '../../domain/errors.js';
import { HOUR, instant, later, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import { LISTENING_NOTED_EVERY, type Listening } from '../../domain/watch/listening.js';
import type { EventQueue, NamedQueue, QueueMessage } from '../../ports/event-queue.js';
import type { Dependencies } from '../dependencies.js';
import { PushedWrites } from './pushed-writes.js';

const CONFIG_POLL = SECOND;
/** How often a worker looks at its own reminders. That calls nothing. */
const REMINDER_POLL = SECOND / 5;
const RETRY = 5 * SECOND;
/** A message that could not be stored or deleted comes again within this time, so its problem is shown for that long. */
const FAULT_SHOWN_FOR = MINUTE;

const pause = (time: number, signal: AbortSignal): Promise<boolean> => sleep(time, true, { signal }).catch(() => false);

/** One worker's part in emptying one queue. */
export class Listener {
  readonly writes: PushedWrites;
  private noted: Listening | undefined;
  private lastEventAt: Instant | null = null;
  private lastForeignAt: Instant | null = null;
  private fault: { message: string; shownUntil: number } | undefined;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly address: string,
    private readonly queue: EventQueue,
  ) {
    this.writes = new PushedWrites(dependencies, address);
  }

  async run(signal: AbortSignal): Promise<void> {
    const receiving = async (): Promise<void> => {
      while (!signal.aborted) if (!(await this.receiveOnce(signal))) await pause(RETRY, signal);
    };
    const asking = async (): Promise<void> => {
      while (await pause(REMINDER_POLL, signal)) {
        await this.writes.askForDueChecks(instant(Date.now())).catch((error: unknown) => {
          this.warn(`a check was not requested, and is left to the next poll: ${messageOf(error)}`);
        });
      }
    };
    await Promise.all([receiving(), asking()]);
  }

  /** Handles one batch of messages, and returns whether to go on at once. It never throws. */
  async receiveOnce(signal: AbortSignal): Promise<boolean> {
    let messages: QueueMessage[];
    try {
      messages = await this.queue.receive(signal);
    } catch (error) {
      if (!signal.aborted) await this.note(messageOf(error));
      return false;
    }
    let isHandled = true;
    try {
      await this.queue.remove(await this.storeMessages(messages));
    } catch (error) {
      this.noteFault(error);
      isHandled = false;
    }
    await this.note(this.fault && this.fault.shownUntil > Date.now() ? this.fault.message : null);
    return isHandled;
  }

  private noteFault(error: unknown): void {
    this.fault = { message: messageOf(error), shownUntil: Date.now() + FAULT_SHOWN_FOR };
  }

  /** Returns the messages that may be deleted: the events that have no effect, or whose effect is in the store. */
  private async storeMessages(messages: QueueMessage[]): Promise<QueueMessage[]> {
    const now = instant(Date.now());
    const events = messages.filter(({ isEvent }) => isEvent);
    if (events.length) this.lastEventAt = now;
    if (events.length < messages.length) {
      if (!this.lastForeignAt || later(this.lastForeignAt, HOUR) < now)
        this.warn('it holds messages that are not audit events, and they are left on it');
      this.lastForeignAt = now;
    }
    const failed = await this.writes.store(events.flatMap(({ write }) => write ?? []));
    for (const error of failed.values()) this.noteFault(error);
    return events.filter(({ write }) => !write || !failed.has(write));
  }

  private async note(problem: string | null): Promise<void> {
    const { address, noted, lastEventAt, lastForeignAt } = this;
    const notedAt = instant(Date.now());
    const isChanged = problem !== (noted?.problem ?? null);
    const isFirstEvent = lastEventAt !== null && !noted?.lastEventAt;
    if (noted && !isChanged && !isFirstEvent && later(noted.notedAt, LISTENING_NOTED_EVERY) > notedAt) return;
    if (isChanged && problem) this.warn(`${problem} (polling goes on)`);
    else if (isChanged) this.dependencies.log.info(`The event queue ${address} is being read again`);
    this.noted = { address, notedAt, problem, lastEventAt, lastForeignAt };
    await this.dependencies.store.push.noteListening(this.noted).catch((error: unknown) => {
      this.warn(`its status was not saved: ${messageOf(error)}`);
    });
  }

  private warn(message: string): void {
    this.dependencies.log.warn(`The event queue ${this.address}: ${message}`);
  }
}

async function listenTo(dependencies: Dependencies, named: NamedQueue, signal: AbortSignal): Promise<void> {
  const queue = await named.open(dependencies.parentEnv);
  dependencies.log.info(`Listening to the event queue ${named.address}`);
  try {
    await new Listener(dependencies, named.address, queue).run(signal);
  } finally {
    queue.close();
  }
}

/**
 * Listens, until `signal` aborts, to the queues that the environments on these task queues name. It runs in the worker
 * itself, because Temporal would bill each wait of an activity.
 */
export async function listenForWrites(
  dependencies: Dependencies,
  taskQueues: string[],
  signal: AbortSignal,
): Promise<void> {
  const stops = new Map<string, AbortController>();
  const runs: Promise<void>[] = [];
  let followed: Config | undefined;
  do {
    const config = await dependencies.config();
    if (config === followed) continue;
    followed = config;
    const own = [...config.environments.values()].filter(({ name }) =>
      taskQueues.includes(findTaskQueue(config, name)),
    );
    const wanted = listEventQueues(config, own);
    for (const [address, stop] of stops) {
      if (wanted.some((named) => named.address === address)) continue;
      stop.abort();
      stops.delete(address);
    }
    for (const named of wanted.filter(({ address }) => !stops.has(address))) {
      const stop = new AbortController();
      stops.set(named.address, stop);
      const run = listenTo(dependencies, named, AbortSignal.any([signal, stop.signal])).catch((error: unknown) => {
        dependencies.log.warn(`The event queue ${named.address} cannot be opened: ${messageOf(error)}`);
      });
      runs.push(run);
    }
  } while (await pause(CONFIG_POLL, signal));
  await Promise.all(runs);
}
