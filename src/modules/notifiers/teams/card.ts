import { inertText } from '../../../domain/markdown.js';
import type { Notice, NoticeEvent } from '../../../domain/notify/notice.js';
import { cutNote, eventLines, linkText, writeHeadline } from '../../../domain/notify/wording.js';
import { cutText, printableText } from '../../../domain/text.js';

const MOST_EVENTS = 10;
const LONGEST_LINE = 500;
/** Teams posts about 28 KB, with what it adds itself. The workflow drops a larger card after it has answered 202. */
const MOST_BYTES = 20_000;

/** A card fills in `{{DATE(…)}}` even in plain text, and Teams reads `<at>` as the start of a mention. */
function cardText(text: string): string {
  return inertText(cutText(printableText(text), LONGEST_LINE)).replace(/(?<=\{)(?=\{)|(?<=<)(?=\/?at\b)/gi, '\u200b');
}

/** A `TextBlock` is read as Markdown, and a `TextRun` is not. */
function line(text: string, style: object = {}): object {
  return { type: 'RichTextBlock', spacing: 'None', inlines: [{ type: 'TextRun', text: cardText(text), ...style }] };
}

const openUrl = (url: string | undefined, title: string): object[] =>
  url ? [{ type: 'Action.OpenUrl', title, url }] : [];

function eventBlock(event: NoticeEvent, notice: Notice): object {
  const lines = eventLines(event, notice).map((text, index) => line(text, index ? {} : { weight: 'Bolder' }));
  const links = event.url ? [{ type: 'ActionSet', actions: openUrl(event.url, linkText(event)) }] : [];
  return { type: 'Container', separator: true, items: [...lines, ...links] };
}

function messageWith(notice: Notice, link: string | undefined, shown: number): string {
  const cut = cutNote(notice, shown);
  const headline = writeHeadline(notice);
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.4',
    fallbackText: headline,
    msteams: { width: 'Full' },
    body: [
      line(headline, { size: 'Medium', weight: 'Bolder', color: notice.alert ? 'Attention' : 'Good' }),
      ...notice.events.slice(0, shown).map((event) => eventBlock(event, notice)),
      ...(cut ? [line(cut, { isSubtle: true })] : []),
    ],
    actions: [...openUrl(notice.url, 'Open the console'), ...openUrl(link, 'Open the issue')],
  };
  const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }];
  return JSON.stringify({ type: 'message', attachments });
}

/** The request's body, with as many events as fit. */
export function writeMessage(notice: Notice, link: string | undefined): string {
  for (let shown = Math.min(notice.events.length, MOST_EVENTS); ; shown--) {
    const message = messageWith(notice, link, shown);
    if (shown === 0 || Buffer.byteLength(message) <= MOST_BYTES) return message;
  }
}
