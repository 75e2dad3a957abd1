import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { CLOCK_MARGIN } from '../../../domain/attribution/attribute.js';
import { messageOf } from '../../../domain/errors.js';
import { SECOND } from '../../../domain/time.js';
import type { RateLimit, Turns } from '../../../ports/rate-limit.js';
import { LimitFile, Sightings, type Sharing } from './limit-file.js';

/** A worker at the front of the line that lets its turn pass for this long is taken for dead. */
const PATIENCE = 3 * SECOND;
/** After a failure the store is left alone for this long, so that each call does not wait for it in vain. */
const STORE_REST = 30 * SECOND;

/** The latest calls, oldest first, and then the workers that wait. `at` is by the writer's clock. */
const TURN = z.object({ id: z.string(), at: z.number(), isTaken: z.boolean() });
type Turn = z.infer<typeof TURN>;

const sleep = (milliseconds: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** This process's calls under one rate limit. Only the first of them is in the workers' line. */
class Line {
  private last: Promise<unknown> = Promise.resolve();
  private ownCalls: number[] = [];
  private restUntil = 0;
  private readonly sightings = new Sightings();
  private readonly file: LimitFile<Turn> | undefined;

  constructor(
    private readonly limit: RateLimit,
    private readonly sharing: Sharing | undefined,
  ) {
    this.file = sharing && new LimitFile(sharing.blobs, TURN, 'calls', limit.name);
  }

  wait(signal: AbortSignal | undefined): Promise<void> {
    const turn = this.last.then(() => this.take(signal));
    this.last = turn.catch(() => undefined);
    return turn;
  }

  private async take(signal: AbortSignal | undefined): Promise<void> {
    const { name, calls, interval } = this.limit;
    signal?.throwIfAborted();
    const rest = (this.ownCalls.at(-calls) ?? -Infinity) + interval - performance.now();
    if (rest > 0) await sleep(rest);
    if (this.file && performance.now() >= this.restUntil) {
      await this.takeShared(this.file, signal).catch((error: unknown) => {
        signal?.throwIfAborted();
        this.restUntil = performance.now() + STORE_REST;
        this.sharing?.warn(`For now, this worker keeps to the rate limit of ${name} alone: ${messageOf(error)}`);
      });
    }
    this.ownCalls = [...this.ownCalls, performance.now()].slice(-calls);
  }

  private async takeShared(file: LimitFile<Turn>, signal: AbortSignal | undefined): Promise<void> {
    const { calls, interval } = this.limit;
    const id = randomUUID();
    for (;;) {
      const turns = await file.update((saved) => this.advance(saved, id, signal?.aborted ?? false));
      this.see(turns);
      signal?.throwIfAborted();
      if (turns.some((turn) => turn.id === id && turn.isTaken)) return;
      const untilRoom = this.untilRoom(turns);
      await sleep(untilRoom > 0 ? untilRoom : interval / calls / 4);
    }
  }

  /** Takes the turn if it is due, and otherwise joins the line. */
  private advance(saved: Turn[], id: string, isLeaving: boolean): Turn[] {
    const { calls, interval } = this.limit;
    if (isLeaving) return saved.filter((turn) => turn.id !== id);
    this.see(saved);
    const taken = saved.filter(({ isTaken }) => isTaken);
    // The store may have made a write whose answer was lost.
    if (taken.some((turn) => turn.id === id)) return saved;
    const isStalled = this.sightings.ageOf(frontOf(saved)) > interval + PATIENCE;
    const waiting = saved
      .filter(({ isTaken }) => !isTaken)
      .filter((turn, place) => turn.id === id || !(place === 0 && (isStalled || turn.at < Date.now() - CLOCK_MARGIN)));
    const own = { id, at: Date.now(), isTaken: false };
    if (!waiting.some((turn) => turn.id === id)) waiting.push(own);
    if (waiting[0]?.id !== id || this.untilRoom(saved) > 0) return [...taken, ...waiting];
    return [...[...taken, { ...own, isTaken: true }].slice(-calls), ...waiting.slice(1)];
  }

  private see(turns: Turn[]): void {
    this.sightings.see([frontOf(turns), ...turns.flatMap(({ id, isTaken }) => (isTaken ? id : []))]);
  }

  private untilRoom(turns: Turn[]): number {
    const { calls, interval } = this.limit;
    const oldest = turns.filter(({ isTaken }) => isTaken).at(-calls);
    if (!oldest || oldest.at < Date.now() - interval - CLOCK_MARGIN) return 0;
    return interval - this.sightings.ageOf(oldest.id);
  }
}

function frontOf(turns: Turn[]): string {
  return `front ${turns.find(({ isTaken }) => !isTaken)?.id ?? ''}`;
}

/** Keeps calls within their rate limits: in this process, and with `sharing` among all the workers of a store. */
export class SharedTurns implements Turns {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly sharing?: Sharing) {}

  waitForTurn(limit: RateLimit, signal?: AbortSignal): Promise<void> {
    const line = this.lines.get(limit.name) ?? new Line(limit, this.sharing);
    this.lines.set(limit.name, line);
    return line.wait(signal);
  }
}

/** For a command, which shares no limit with the workers. */
export const OWN_TURNS: Turns = new SharedTurns();
