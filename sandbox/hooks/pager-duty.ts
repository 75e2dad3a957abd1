import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { embeddedJson } from '../../src/domain/json.js';
import { serve, type Served } from '../loopback.js';

/** The integration keys of two services. */
export const ROUTING_KEYS = { usual: 'routing0key0never0shown0usual000', other: 'routing0key0never0shown0other000' };
const LIMITS = { bytes: 512 * 1024, events: 120, window: 60_000 };

// From PagerDuty's description of the Events API v2.
const common = { routing_key: z.string().length(32), dedup_key: z.string().max(255) };
const Trigger = z.object({
  ...common,
  dedup_key: common.dedup_key.default(randomUUID),
  event_action: z.literal('trigger'),
  client_url: z.url().optional(),
  links: z.array(z.object({ href: z.url(), text: z.string().optional() })).optional(),
  payload: z.object({
    summary: z.string().min(1).max(1024),
    source: z.string().min(1),
    severity: z.enum(['critical', 'error', 'warning', 'info']),
    custom_details: z.record(z.string(), z.unknown()).optional(),
  }),
});
const Event = z.union([Trigger, z.object({ ...common, event_action: z.enum(['acknowledge', 'resolve']) })]);

/** An alert keeps the content of the event that opened it. */
export type Alert = z.output<typeof Trigger> & { isOpen: boolean; triggers: number };
type Reply = [status: number, body?: object];

/** PagerDuty's Events API v2, on loopback. */
export class PagerDutyEvents {
  /** Each paged somebody once. */
  readonly alerts: Alert[] = [];
  /** While it is set, it is the answer to everything. With `lost` the event is taken, and its answer never arrives. */
  outage: Reply | 'lost' | undefined;

  private readonly taken: { key: string; at: number }[] = [];
  private served?: Served;

  static async start(): Promise<PagerDutyEvents> {
    const events = new PagerDutyEvents();
    events.served = await serve(async (request, response) => {
      const body = await text(request);
      const { outage } = events;
      const isEnqueue = request.method === 'POST' && request.url === '/v2/enqueue';
      const [status, answer]: Reply = Array.isArray(outage) ? outage : isEnqueue ? events.enqueue(body) : [404];
      if (outage === 'lost') response.destroy();
      else response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
    });
    return events;
  }

  get eventsUrl(): string {
    return `${this.served?.origin ?? ''}/v2/enqueue`;
  }

  get open(): Alert[] {
    return this.alerts.filter(({ isOpen }) => isOpen);
  }

  stop(): void {
    this.served?.stop();
  }

  private enqueue(body: string): Reply {
    const invalid = (problem: string): Reply => [
      400,
      { status: 'invalid event', message: 'Event object is invalid', errors: [problem] },
    ];
    if (Buffer.byteLength(body) > LIMITS.bytes) return invalid('The event is too large');
    const { data: event, error } = Event.safeParse(embeddedJson(body));
    if (error) return invalid(error.message);
    const { routing_key: key, dedup_key: dedupKey } = event;
    if (!Object.values(ROUTING_KEYS).includes(key)) return invalid('Invalid routing key');
    const recent = this.taken.filter((earlier) => earlier.key === key && earlier.at > Date.now() - LIMITS.window);
    if (recent.length >= LIMITS.events) return [429];
    this.taken.push({ key, at: Date.now() });

    const alert = this.open.find((other) => other.routing_key === key && other.dedup_key === dedupKey);
    if (event.event_action === 'trigger') {
      if (alert) alert.triggers += 1;
      else this.alerts.push({ ...event, isOpen: true, triggers: 1 });
    } else if (alert && event.event_action === 'resolve') alert.isOpen = false;
    return [202, { status: 'success', message: 'Event processed', dedup_key: dedupKey }];
  }
}
