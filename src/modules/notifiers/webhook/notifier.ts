import { UserError } from '../../../domain/errors.js';
import type { Notice } from '../../../domain/notify/notice.js';
import { headlineOf } from '../../../domain/notify/wording.js';
import { SECOND } from '../../../domain/time.js';
import { SecretUrl } from '../../../infra/http/secret-url.js';
import type { NotifierFactory } from '../../../ports/notifier.js';
import { signedHeaders, signingKeys } from './signature.js';
import { webhookSettings } from './settings.js';

function payloadOf(notice: Notice, link: string | undefined): object {
  const { id, environment, at, alert, counts, findingCount, events, omitted } = notice;
  const summary = headlineOf(notice);
  return {
    type: 'driftwarden.notice',
    timestamp: at,
    data: {
      formatVersion: 1,
      id,
      environment,
      alert,
      summary,
      issue: link ?? null,
      counts,
      findingCount,
      events,
      omitted,
    },
  };
}

export const webhookNotifier: NotifierFactory = ({ notify }, parentEnv) => {
  const { webhook } = webhookSettings.read(notify);
  if (!webhook) return undefined;
  const { urlEnv, secretEnv } = webhook;
  const url = new SecretUrl(urlEnv, parentEnv);
  return {
    interest: 'news',
    keepsPage: false,
    destination: `webhook ${urlEnv}`,
    gap: 0,
    async send({ notice, link }, signal) {
      if (!notice) return {};
      const body = JSON.stringify(payloadOf(notice, link));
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
};
