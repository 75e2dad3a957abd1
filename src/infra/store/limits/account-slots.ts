import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { messageOf } from '../../../domain/errors.js';
import { MINUTE, SECOND } from '../../../domain/time.js';
import { LimitFile, Sightings, type Sharing } from './limit-file.js';

/** How often a worker shows that it still has its places. */
const RENEWAL = 15 * SECOND;
/** A place that this worker has watched for this long, and that was not renewed, belongs to a dead worker. */
const LEASE = MINUTE;
/** A place that says it is this old needs no watching. No two working clocks differ by as much. */
const SURELY_DEAD = 15 * MINUTE;
const POLL = SECOND;
/** How long plans wait for a failing store. That outlasts a lock that a killed worker left in a folder. */
const LONGEST_OUTAGE = 20 * SECOND;

/** In the order of their arrival. `at` is by its worker's clock, and changes at each renewal. */
const PLACE = z.object({ id: z.string(), at: z.number(), isUrgent: z.boolean(), isHeld: z.boolean() });
type Place = z.infer<typeof PLACE>;

const markOf = ({ id, at }: Place): string => `${id} ${at}`;

/** A plan's place in an account's line. */
export interface Claim {
  /** Whether the plan got a slot without waiting for another plan. */
  isFree: Promise<boolean>;
  /** Resolves once the plan has a slot. */
  granted: Promise<void>;
  /** Gives up the slot, or the place in the line. It never throws. */
  release(): Promise<void>;
}

/**
 * One cloud account's plan slots, which all the workers of a store share. A plan that meets no other costs two
 * conditional writes, and one more for each renewal.
 */
export class AccountSlots {
  private readonly file: LimitFile<Place>;
  private readonly worker = randomUUID();
  private readonly own = new Map<string, { isUrgent: boolean; isHeld: boolean; grant: () => void }>();
  private claimCount = 0;
  private renewed = { at: 0, until: 0 };
  private readonly sightings = new Sightings();
  private outage: { since: number; isReported: boolean } | undefined;
  private lastSync: Promise<void> = Promise.resolve();
  private nextSync: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly account: string,
    private readonly limit: number,
    private readonly sharing: Sharing,
  ) {
    this.file = new LimitFile(sharing.blobs, PLACE, 'plans', account);
  }

  claim(isUrgent: boolean): Claim {
    const id = `${this.worker}/${++this.claimCount}`;
    const granted = new Promise<void>((grant) => this.own.set(id, { isUrgent, isHeld: false, grant }));
    return {
      granted,
      isFree: this.sync().then(() => this.own.get(id)?.isHeld ?? false),
      release: () => {
        this.own.delete(id);
        return this.sync();
      },
    };
  }

  /** Updates run one at a time, and all that is asked during one shares the next. */
  private sync(): Promise<void> {
    this.nextSync ??= this.lastSync.then(async () => {
      this.nextSync = undefined;
      clearTimeout(this.timer);
      await this.update();
      if (this.own.size === 0) {
        this.outage = undefined;
        return;
      }
      const isWaiting = this.outage !== undefined || [...this.own.values()].some(({ isHeld }) => !isHeld);
      const pause = isWaiting ? POLL : Math.max(POLL, this.renewed.until - performance.now());
      this.timer = setTimeout(() => void this.sync(), pause);
    });
    return (this.lastSync = this.nextSync);
  }

  private async update(): Promise<void> {
    const startedAt = performance.now();
    if (startedAt >= this.renewed.until) this.renewed = { at: Date.now(), until: startedAt + RENEWAL };
    try {
      this.grant(await this.file.update((saved) => this.allot(this.withOwn(this.withoutDead(saved)))));
      this.outage = undefined;
    } catch (error) {
      // The others may have been unable to renew, so the time of an outage does not count against them.
      this.sightings.see([]);
      this.outage ??= { since: startedAt, isReported: false };
      if (performance.now() - this.outage.since < LONGEST_OUTAGE) return;
      if (!this.outage.isReported)
        this.sharing.warn(
          `For now, accountConcurrency in ${this.account} holds for this worker alone: ${messageOf(error)}`,
        );
      this.outage.isReported = true;
      this.grant(this.allot(this.withOwn([])));
    }
  }

  private withoutDead(saved: Place[]): Place[] {
    this.sightings.see(saved.map(markOf));
    const isDead = (place: Place): boolean =>
      this.sightings.ageOf(markOf(place)) > LEASE || place.at < Date.now() - SURELY_DEAD;
    return saved.filter((place) => this.own.has(place.id) || !(place.id.startsWith(this.worker) || isDead(place)));
  }

  /** A running plan that others took for dead gets its place back, so nothing more starts until there is room again. */
  private withOwn(saved: Place[]): Place[] {
    const places = new Map(saved.map((place) => [place.id, place]));
    for (const [id, { isUrgent, isHeld }] of this.own) {
      places.set(id, { id, at: this.renewed.at, isUrgent, isHeld: isHeld || (places.get(id)?.isHeld ?? false) });
    }
    return [...places.values()];
  }

  /** A worker takes only its own slots, and leaves free those that are due to others. */
  private allot(places: Place[]): Place[] {
    const waiting = places.filter(({ isHeld }) => !isHeld);
    const room = Math.max(0, this.limit - (places.length - waiting.length));
    const due = waiting.toSorted((a, b) => Number(b.isUrgent) - Number(a.isUrgent)).slice(0, room);
    return places.map((place) => (due.includes(place) && this.own.has(place.id) ? { ...place, isHeld: true } : place));
  }

  private grant(places: Place[]): void {
    for (const { id, isHeld } of places) {
      const claim = this.own.get(id);
      if (!claim || !isHeld) continue;
      claim.isHeld = true;
      claim.grant();
    }
  }
}
