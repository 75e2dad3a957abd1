import { UserError } from '../../../domain/errors.js';
import { SECOND } from '../../../domain/time.js';
import { SecretUrl, type Answer } from '../../../infra/http/secret-url.js';
import type { NotifierFactory } from '../../../ports/notifier.js';
import { slackMessage } from './message.js';
import { slackSettings } from './settings.js';

/** What a webhook that exists says to a message with nothing in it. */
const EMPTY_MESSAGE = /^(?:no_text|missing_text\w*|invalid_payload)$/;

function refusal({ status, word }: Answer, urlEnv: string): UserError {
  // Some other site's 200 is no delivery.
  const isGone = status < 500 && status !== 400;
  const advice = isGone ? ` Make a new incoming webhook, put its URL in ${urlEnv}, and restart the worker.` : '';
  return new UserError(`Slack answered ${status}${word && ` ${word}`} at the URL in ${urlEnv}.${advice}`);
}

/** An incoming webhook. Slack cannot tell a repeat, so a message whose answer is lost is shown twice. */
export const slackNotifier: NotifierFactory = ({ notify }, parentEnv) => {
  const { slack } = slackSettings.read(notify);
  if (!slack) return undefined;
  const url = new SecretUrl(slack.urlEnv, parentEnv);
  return {
    interest: 'news',
    keepsPage: false,
    destination: `slack ${slack.urlEnv}`,
    gap: SECOND,
    async send({ notice, link }, signal) {
      const answer = notice && (await url.post(JSON.stringify(slackMessage(notice, link)), {}, signal));
      if (answer && answer.word !== 'ok') throw refusal(answer, slack.urlEnv);
      return {};
    },
    async examine(_assignees, signal) {
      const answer = await url.post('{}', {}, signal);
      if (!EMPTY_MESSAGE.test(answer.word)) throw refusal(answer, slack.urlEnv);
      return { found: `Slack knows the webhook in ${slack.urlEnv}`, warnings: url.warnings() };
    },
  };
};
