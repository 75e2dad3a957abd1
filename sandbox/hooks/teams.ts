import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { embeddedJson } from '../../src/domain/json.js';
import { serve, type Served } from '../loopback.js';

/** In the URL, so that a test can look for a leak of it. */
export const TEAMS_SIGNATURE = 'teams0signature0never0shown';
const PATH = '/powerautomate/automations/direct/workflows/0f1e2d3c/triggers/manual/paths/invoke';
/** The limits of the action that posts a card as the Flow bot, from the Teams connector's reference. */
const LIMITS = { bytes: 28_000, posts: 25, window: 300_000 };

// The part of Adaptive Cards 1.4 that a card may use here.
const TextRun = z.strictObject({
  type: z.literal('TextRun'),
  text: z.string(),
  size: z.enum(['Small', 'Default', 'Medium', 'Large', 'ExtraLarge']).optional(),
  weight: z.enum(['Lighter', 'Default', 'Bolder']).optional(),
  color: z.enum(['Default', 'Dark', 'Light', 'Accent', 'Good', 'Warning', 'Attention']).optional(),
  isSubtle: z.boolean().optional(),
});
const actions = z.array(z.strictObject({ type: z.literal('Action.OpenUrl'), title: z.string(), url: z.url() }));
const placed = { spacing: z.enum(['None', 'Small', 'Default']).optional(), separator: z.boolean().optional() };
const Element = z.union([
  z.strictObject({ ...placed, type: z.literal('RichTextBlock'), inlines: z.array(TextRun) }),
  z.strictObject({ ...placed, type: z.literal('ActionSet'), actions }),
]);
const Container = z.strictObject({ ...placed, type: z.literal('Container'), items: z.array(Element) });
const Card = z.object({
  type: z.literal('AdaptiveCard'),
  version: z.string().regex(/^1\.[2-5]$/),
  fallbackText: z.string().optional(),
  body: z.array(z.union([Element, Container])),
  actions: actions.optional(),
});
const Message = z.object({
  type: z.literal('message'),
  attachments: z.array(z.object({ contentType: z.literal('application/vnd.microsoft.card.adaptive'), content: Card })),
});

type Reply = [status: number, code?: string, headers?: Record<string, string>];

/**
 * A workflow that posts to a channel when a Teams webhook request is received, on loopback. As the real one does, it
 * answers before it runs, so a card that it cannot post only fails the run.
 */
export class TeamsWorkflow {
  readonly cards: z.output<typeof Card>[] = [];
  /** Why each run failed. */
  readonly failedRuns: string[] = [];
  isOn = true;
  /** While it is set, it is the answer to everything. */
  outage: Reply | undefined;

  private readonly postedAt: number[] = [];
  private served?: Served;

  static async start(): Promise<TeamsWorkflow> {
    const workflow = new TeamsWorkflow();
    workflow.served = await serve(async (request, response) => {
      const url = new URL(request.url ?? '', 'http://127.0.0.1');
      const [status, code, headers] = workflow.outage ?? workflow.trigger(url, await text(request));
      response.writeHead(status, headers).end(code && JSON.stringify({ error: { code, message: `At ${url.href}` } }));
    });
    return workflow;
  }

  /** For the worker, under the default name. */
  get env(): Record<string, string> {
    return { TEAMS_WEBHOOK_URL: `${this.served?.origin ?? ''}${PATH}?api-version=1&sv=1.0&sig=${TEAMS_SIGNATURE}` };
  }

  stop(): void {
    this.served?.stop();
  }

  private trigger({ pathname, searchParams }: URL, body: string): Reply {
    if (pathname !== PATH) return [404, 'WorkflowNotFound'];
    if (searchParams.get('sig') !== TEAMS_SIGNATURE) return [401, 'AuthorizationFailed'];
    if (!this.isOn) return [400, 'WorkflowTriggerIsNotEnabled'];
    const failure = this.run(body);
    if (failure) this.failedRuns.push(failure);
    return [202];
  }

  private run(body: string): string | undefined {
    const { data, error } = Message.safeParse(embeddedJson(body));
    if (error) return error.message;
    if (Buffer.byteLength(body) > LIMITS.bytes) return 'Request Entity too large';
    if (this.postedAt.filter((at) => at > Date.now() - LIMITS.window).length >= LIMITS.posts)
      return 'Too Many Requests';
    this.postedAt.push(Date.now());
    this.cards.push(...data.attachments.map(({ content }) => content));
    return undefined;
  }
}
