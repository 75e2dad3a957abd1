// Sends several notices as one: a burst, or a day's digest. Each notice stays in its own environment's outbox until that
// environment sees that it was sent. Whichever workflow finds the group due first sends it for all.
import { findTaskQueue } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import type { ChannelRecord, GroupRecord } from '../../domain/notify/channel.js';
import { isOfDecisions, isUrgent, type Notice } from '../../domain/notify/notice.js';
import { listChannels, nextDigestAt, withoutDigest, type Channel } from '../../domain/notify/routes.js';
import { instant, later, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import type { Store } from '../../infra/store/store.js';
import type { Environment } from '../../ports/environment.js';
import type { Notifier } from '../../ports/notifier.js';

/** A new high risk waits no longer than this behind the last message. */
const URGENT_WAIT = MINUTE;
/** Longer than a post can wait for its lane. It runs out only if the sender's workflow was terminated. */
const LONGEST_SENDING = 5 * MINUTE;
const LOOK_AGAIN = 3 * SECOND;

const now = (): Instant => instant(Date.now());

function findChannel({ notify }: Environment, queue: string): Channel | undefined {
  return listChannels(notify).find(({ name }) => name === withoutDigest(queue));
}

/** The notices that wait in one queue and whose checkpoint has been saved, oldest first. */
async function readQueue({ outbox, checkpoints }: Store, name: string, queue: string): Promise<Notice[]> {
  const queued = (await outbox.pending(name)).filter(({ channel }) => channel === queue);
  if (queued.length === 0) return [];
  const { journalLength = 0 } = (await checkpoints.read(name).catch(skipUnreadable)) ?? {};
  const notices = [];
  for (const pending of queued.filter(({ number }) => number <= journalLength))
    notices.push(await outbox.notice(name, pending).catch(skipUnreadable));
  return notices.filter((notice) => notice !== undefined);
}

export class Group {
  private readonly key: string;
  private readonly isDigest: boolean;
  /** Every notice in the queues that were read, sent or not. */
  private readonly waiting = new Map<string, Notice[]>();

  private constructor(
    private readonly store: Store,
    private readonly config: Config,
    private readonly environment: Environment,
    private readonly queue: string,
    private readonly isFeed: boolean,
  ) {
    this.isDigest = queue !== withoutDigest(queue);
    this.key = this.keyIn(environment);
  }

  /** The group of a queue's oldest notice. Undefined if that notice is sent alone. */
  static of(
    store: Store,
    {
      config,
      environment,
      channel,
      notifier,
    }: { config: Config; environment: Environment; channel: string; notifier: Notifier },
    oldest: Notice,
  ): Group | undefined {
    const isFeed = notifier.isFeed === true;
    const isBurst = isFeed || (notifier.pageLimit !== undefined && isOfDecisions(oldest));
    const isGrouped = channel !== withoutDigest(channel) || (isBurst && environment.notify.groupFor > 0);
    return isGrouped ? new Group(store, config, environment, channel, isFeed) : undefined;
  }

  /** When the notice was sent, if it has been. */
  async sentAt({ id }: Notice): Promise<Instant | null> {
    const { sent, sentAt } = await this.store.outbox.group(this.key);
    return sent[this.environment.name]?.includes(id) ? sentAt : null;
  }

  /** Takes the turn to send, and gives the notices that go with `oldest`. Or gives the time at which to ask again. */
  async take(oldest: Notice): Promise<{ others: Notice[] } | { askAgainAt: Instant }> {
    const { outbox } = this.store;
    const { name } = this.environment;
    const own = await this.read(name);
    const before = await outbox.group(this.key);
    const early = this.waitUntil(before, oldest, own);
    if (early) return { askAgainAt: early };

    const notices = this.isFeed ? await this.readFleet(before) : this.chooseOwn(before, oldest, own);
    const sending = { by: name, ids: notices.map(({ id }) => id), until: later(now(), LONGEST_SENDING) };
    const turn = { isLost: false };
    await outbox.updateGroup(this.key, (current) => {
      turn.isLost =
        JSON.stringify([current.sentAt, current.sending]) !== JSON.stringify([before.sentAt, before.sending]);
      return turn.isLost ? undefined : { ...current, sending };
    });
    if (turn.isLost) return { askAgainAt: later(now(), LOOK_AGAIN) };
    return { others: notices.filter(({ id }) => id !== oldest.id) };
  }

  /** Gives the turn back. `sent` is empty if the channel did not accept the post. */
  release(sent: Notice[], { heldUntil }: ChannelRecord): Promise<void> {
    return this.store.outbox.updateGroup(this.key, (current) => {
      // A rate limit holds back the other environments too.
      if (sent.length === 0)
        return { ...current, sending: current.sending && { ...current.sending, until: heldUntil ?? now() } };
      const ids = [...this.waiting].flatMap(([name, notices]): [string, string[]][] => {
        const isSent = (id: string): boolean =>
          sent.some((notice) => notice.id === id) || current.sent[name]?.includes(id) === true;
        return notices.length ? [[name, notices.map(({ id }) => id).filter(isSent)]] : [];
      });
      return { sentAt: now(), sent: { ...current.sent, ...Object.fromEntries(ids) }, sending: null };
    });
  }

  /** Environments share a feed if it has the same name and settings in each, and the same workers hold its secrets. */
  private keyIn(environment: Environment): string {
    const { settings, route } = findChannel(environment, this.queue) ?? {};
    const digest = route?.digest && [route.digest.at, route.digest.timeZone ?? environment.timeZone];
    const timing = this.isDigest ? digest : environment.notify.groupFor;
    const scope = this.isFeed ? findTaskQueue(this.config, environment.name) : environment.name;
    return JSON.stringify([this.queue, settings, timing, scope]);
  }

  private async read(name: string): Promise<Notice[]> {
    const notices = await readQueue(this.store, name, this.queue);
    this.waiting.set(name, notices);
    return notices;
  }

  private async readFleet({ sent }: GroupRecord): Promise<Notice[]> {
    const sharing = [...this.config.environments.values()].filter((other) => this.keyIn(other) === this.key);
    const unsent = await Promise.all(
      sharing.map(async ({ name }) => {
        const notices = await this.read(name);
        const { done = [] } = notices.length ? await this.store.outbox.record(name, this.queue) : {};
        return notices.filter(({ id }) => !done.includes(id) && !sent[name]?.includes(id));
      }),
    );
    return unsent.flat();
  }

  /** A post that may have arrived is repeated as it was, since the channel knows a repeat by its id. */
  private chooseOwn({ sending }: GroupRecord, oldest: Notice, own: Notice[]): Notice[] {
    if (sending?.ids.includes(oldest.id)) return own.filter(({ id }) => sending.ids.includes(id));
    const end = this.isDigest ? -1 : own.findIndex((notice) => !isOfDecisions(notice));
    return end < 0 ? own : own.slice(0, end);
  }

  private waitUntil({ sentAt, sent, sending }: GroupRecord, oldest: Notice, own: Notice[]): Instant | undefined {
    const { name } = this.environment;
    if (sent[name]?.includes(oldest.id)) return now();
    if (sending && sending.by !== name && sending.until > now()) return later(now(), LOOK_AGAIN);
    const dueAt = this.isDigest ? this.digestAt(sentAt, oldest) : sentAt && later(sentAt, this.pause(own));
    return dueAt && dueAt > now() ? dueAt : undefined;
  }

  /** A notice that just missed a digest waits for the next. If the digest has been turned off, it waits no longer. */
  private digestAt(sentAt: Instant | null, { at }: Notice): Instant | undefined {
    const digest = findChannel(this.environment, this.queue)?.route.digest;
    return digest && nextDigestAt(sentAt && sentAt > at ? sentAt : at, digest, this.environment.timeZone);
  }

  private pause(own: Notice[]): number {
    const { groupFor } = this.environment.notify;
    if (!this.isFeed) return own.every(isOfDecisions) ? groupFor : 0;
    return own.some(isUrgent) ? Math.min(groupFor, URGENT_WAIT) : groupFor;
  }
}
