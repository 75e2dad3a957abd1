import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { embeddedJson, field, type Json } from '../../src/domain/json.js';

const HOST = '127.0.0.1';
/** In both URLs, so that a test can look for a leak of either. */
export const URL_SECRET = 'url0secret0never0shown';
const PATHS = { slack: `/services/T000/B000/${URL_SECRET}`, webhook: `/hooks/${URL_SECRET}` };
const SLACK_LIMITS = { blocks: 50, section: 3000, message: 40_000 };

export type Hook = keyof typeof PATHS;
type Reply = [status: number, body: string, headers?: Record<string, string>];

export interface Received {
  headers: IncomingHttpHeaders;
  body: string;
  json: Json;
}

function slackReply({ body, json }: Received): Reply {
  const blocks = field(json, 'blocks');
  if (!Array.isArray(blocks)) return field(json, 'text') ? [200, 'ok'] : [400, 'no_text'];
  // A section has one text, and a context has a list of them.
  const texts = blocks
    .flatMap((block) => field(block, 'elements') ?? field(block, 'text'))
    .map((part) => field(part, 'text'));
  const fits = texts.every((text) => typeof text === 'string' && text !== '' && text.length <= SLACK_LIMITS.section);
  if (!fits || blocks.length > SLACK_LIMITS.blocks) return [400, 'invalid_blocks'];
  return body.length > SLACK_LIMITS.message ? [400, 'msg_too_long'] : [200, 'ok'];
}

/** A Slack incoming webhook and a generic receiver, on loopback. */
export class HookServer {
  /** What each has accepted. */
  readonly received: Record<Hook, Received[]> = { slack: [], webhook: [] };
  /** Each as "METHOD /path", accepted or not. */
  readonly requests: string[] = [];
  /** While one is set, it is that hook's answer to everything. */
  readonly outage: Partial<Record<Hook, Reply | 'drop' | 'hang'>> = {};

  private readonly server: Server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  static async start(): Promise<HookServer> {
    const hooks = new HookServer();
    await once(hooks.server.listen(0, HOST), 'listening');
    return hooks;
  }

  /** For the worker, under the default names. */
  get env(): Record<string, string> {
    const origin = `http://${HOST}:${(this.server.address() as AddressInfo).port}`;
    return {
      SLACK_WEBHOOK_URL: origin + PATHS.slack,
      DRIFTWARDEN_WEBHOOK_URL: origin + PATHS.webhook,
      DRIFTWARDEN_WEBHOOK_SECRET: `whsec_${Buffer.from('a sandbox signing key, never shown').toString('base64')}`,
    };
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', url = '', headers } = request;
    const body = await text(request);
    this.requests.push(`${method} ${url}`);
    const hook = (['slack', 'webhook'] as const).find((name) => PATHS[name] === url);
    const outage = hook && this.outage[hook];
    if (outage === 'drop') response.destroy();
    if (typeof outage === 'string') return;
    const received = { headers, body, json: embeddedJson(body) ?? null };
    const usual: Reply = hook === 'slack' ? slackReply(received) : hook ? [204, ''] : [404, 'no_service'];
    const [status, answer, answerHeaders] = outage ?? usual;
    if (hook && status < 300) this.received[hook].push(received);
    response.writeHead(status, answerHeaders).end(answer);
  }
}
