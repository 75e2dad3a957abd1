import { UserError } from '../../../domain/errors.js';
import { inertText } from '../../../domain/markdown.js';
import type { Notice, NoticeEvent } from '../../../domain/notify/notice.js';
import { cutNote, eventLines, linkText, writeHeadline } from '../../../domain/notify/wording.js';
import { cutText, printableText } from '../../../domain/text.js';
import { SECOND } from '../../../domain/time.js';
import { SecretUrl, type Answer } from '../../../infra/http/secret-url.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';

/** Slack takes 50 blocks, 3,000 characters in each and 40,000 in all. Nobody reads that much in a channel. */
const MOST_EVENTS = 10;
const LONGEST_SECTION = 2900;
const LONGEST_MESSAGE = 10_000;
const LONGEST_LINE = 500;

/** In Slack, `<` starts a mention or a link. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Cuts only between lines, so that no cut splits an escape. */
function sectionText(lines: string[]): string {
  const all = lines.map((line) => escaped(inertText(cutText(printableText(line), LONGEST_LINE))));
  const shown = all.filter((_, index) => all.slice(0, index + 1).join('\n').length <= LONGEST_SECTION);
  return [...shown, ...(shown.length < all.length ? [`… and ${all.length - shown.length} more lines`] : [])].join('\n');
}

/** Slack formats nothing in `plain_text`. */
const section = (text: string): object => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } });

const linkTo = (url: string, words: string): string => `<${escaped(url)}|${words}>`;

function eventBlocks(text: string, event: NoticeEvent | undefined): object[] {
  if (!event?.url) return [section(text)];
  const link = { type: 'mrkdwn', text: linkTo(event.url, linkText(event)), verbatim: true };
  return [section(text), { type: 'context', elements: [link] }];
}

function slackMessage(notice: Notice, link: string | undefined): object {
  const headline = writeHeadline(notice);
  const texts = notice.events.slice(0, MOST_EVENTS).map((event) => sectionText(eventLines(event, notice)));
  const shown = texts.filter((_, index) => texts.slice(0, index + 1).join('').length <= LONGEST_MESSAGE);
  const cut = cutNote(notice, shown.length);
  const heading = `${notice.alert ? ':rotating_light:' : ':white_check_mark:'} *${headline}*`;
  const links = [notice.url && linkTo(notice.url, 'Open the console'), link && linkTo(link, 'Open the issue')];
  return {
    text: headline,
    blocks: [
      {
        type: 'section',
        text: { type: 'mrkdwn', text: [heading, ...links].filter(Boolean).join('  '), verbatim: true },
      },
      ...shown.flatMap((text, index) => eventBlocks(text, notice.events[index])),
      ...(cut ? [section(cut)] : []),
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}

/** How a working webhook answers an empty message. */
const EMPTY_MESSAGE = /^(?:no_text|missing_text\w*|invalid_payload)$/;

function refusal({ status, word }: Answer, urlEnv: string): UserError {
  // A 200 without Slack's "ok" came from some other site, and is not a delivery.
  const isGone = status < 500 && status !== 400;
  const advice = isGone ? ` Make a new incoming webhook, put its URL in ${urlEnv}, and restart the worker.` : '';
  return new UserError(`Slack answered ${status}${word && ` ${word}`} at the URL in ${urlEnv}.${advice}`);
}

/** An incoming webhook. Slack does not detect a repeat, so a message whose answer is lost is shown twice. */
export function slackNotifier({ urlEnv }: { urlEnv: string }, { parentEnv }: NotifierContext): Notifier {
  const url = new SecretUrl(urlEnv, parentEnv);
  return {
    interest: 'news',
    isFeed: true,
    destination: `slack ${urlEnv}`,
    gap: SECOND,
    async send({ notice, link }, signal) {
      const answer = notice && (await url.post(JSON.stringify(slackMessage(notice, link)), {}, signal));
      if (answer && answer.word !== 'ok') throw refusal(answer, urlEnv);
      return {};
    },
    async examine(_assignees, signal) {
      const answer = await url.post('{}', {}, signal);
      if (!EMPTY_MESSAGE.test(answer.word)) throw refusal(answer, urlEnv);
      return { found: `Slack knows the webhook in ${urlEnv}`, warnings: url.warnings() };
    },
  };
}
