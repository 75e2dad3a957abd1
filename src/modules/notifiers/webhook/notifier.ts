import { createHmac } from 'node:crypto';
import { UserError } from '../../../domain/errors.js';
import type { Handoff, Notice } from '../../../domain/notify/notice.js';
import { writeHeadline } from '../../../domain/notify/wording.js';
import { SECOND } from '../../../domain/time.js';
import { SecretUrl } from '../../../infra/http/secret-url.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';

const SHORTEST_KEY = 24;

/** During a rotation the variable holds several secrets, with spaces between them. */
export function signingKeys(variable: string, parentEnv: NodeJS.ProcessEnv): Buffer[] {
  const given = parentEnv[variable]?.trim() ?? '';
  const keys = given
    .split(/\s+/)
    .map((secret) => Buffer.from(/^whsec_([A-Za-z\d+/]+=*)$/.exec(secret)?.[1] ?? '', 'base64'));
  if (keys.every(({ length }) => length >= SHORTEST_KEY)) return keys;
  const problem = given ? `must hold whsec_ and ${SHORTEST_KEY} or more bytes in base64` : 'is not set';
  throw new UserError(`${variable} ${problem}. Make a secret with: echo "whsec_$(openssl rand -base64 32)"`);
}

/** The headers follow the Standard Webhooks specification, so that its libraries can verify them. */
export function signedHeaders(keys: Buffer[], id: string, seconds: number, body: string): Record<string, string> {
  const signatures = keys.map((key) => createHmac('sha256', key).update(`${id}.${seconds}.${body}`).digest('base64'));
  return {
    'webhook-id': id,
    'webhook-timestamp': String(seconds),
    'webhook-signature': signatures.map((signature) => `v1,${signature}`).join(' '),
  };
}

function buildPayload(notice: Notice, link: string | undefined): object {
  const { id, environment, at, alert, counts, findingCount, events, omitted } = notice;
  const summary = writeHeadline(notice);
  return {
    type: 'driftwarden.notice',
    timestamp: at,
    data: {
      formatVersion: 1,
      id,
      environment,
      alert,
      summary,
      daily: notice.isDigest ?? false,
      url: notice.url ?? null,
      issue: link ?? null,
      counts,
      findingCount,
      events,
      omitted,
    },
  };
}

function buildHandoff({ id, environment, at, url }: Notice, handoff: Handoff): object {
  const fields = { ...handoff, event: undefined, revision: undefined };
  const data = { formatVersion: 1, id, environment, ...fields, url: url ?? null };
  return { type: `driftwarden.${handoff.event}`, timestamp: at, data };
}

interface WebhookSettings {
  urlEnv: string;
  secretEnv: string;
  events?: ('notice' | Handoff['event'])[];
}

export function webhookNotifier(
  { urlEnv, secretEnv, events = ['notice'] }: WebhookSettings,
  { parentEnv }: NotifierContext,
): Notifier {
  const url = new SecretUrl(urlEnv, parentEnv);
  return {
    interest: events.includes('notice') ? 'news' : null,
    handoffs: events.filter((event) => event !== 'notice'),
    destination: `webhook ${urlEnv}`,
    gap: 0,
    async send({ notice, link }, signal) {
      if (!notice) return {};
      const body = JSON.stringify(notice.handoff ? buildHandoff(notice, notice.handoff) : buildPayload(notice, link));
      const headers = signedHeaders(
        signingKeys(secretEnv, parentEnv),
        notice.id,
        Math.floor(Date.now() / SECOND),
        body,
      );
      const { status } = await url.post(body, headers, signal);
      if (status < 300) return {};
      const advice = status < 400 ? ' Redirects are not followed.' : '';
      throw new UserError(`The URL in ${urlEnv} answered ${status}.${advice}`);
    },
    async examine(_assignees, signal) {
      signingKeys(secretEnv, parentEnv);
      await url.reach(signal);
      return { found: `the host of ${urlEnv} answers, and ${secretEnv} holds a secret`, warnings: url.warnings() };
    },
  };
}
