import { markdownText } from '../../../domain/markdown.js';
import type { Notice } from '../../../domain/notify/notice.js';
import { cutNote, eventLines, linkText, writeHeadline } from '../../../domain/notify/wording.js';
import { cutText, printableText } from '../../../domain/text.js';
import type { IssueSettings } from '../../../ports/git-host.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';

/** With these limits a comment stays within 65,000 characters, even if every character has to be escaped. */
const MOST_EVENTS = 15;
const LONGEST_LINE = 300;
const LONGEST_FIRST_LINE = 700;

function writeComment(notice: Notice): string {
  const line = (text: string, index: number): string =>
    markdownText(cutText(printableText(text), index ? LONGEST_LINE : LONGEST_FIRST_LINE));
  const shown = notice.events.slice(0, MOST_EVENTS);
  const items = shown.map((event) =>
    [...eventLines(event, notice).map(line), ...(event.url ? [`[${linkText(event)}](${event.url})`] : [])].join(
      '\n  - ',
    ),
  );
  const cut = cutNote(notice, shown.length);
  const list = [...items, ...(cut ? [markdownText(cut)] : [])].map((item) => `- ${item}`);
  return `**${markdownText(writeHeadline(notice))}**\n\n${list.join('\n')}`;
}

/** Keeps one issue for the environment on its git host, and adds a comment for each notice. */
export function issueNotifier(
  settings: IssueSettings & { label: string },
  { environment, gitHost }: NotifierContext,
): Notifier {
  if (!gitHost) throw new Error('The configuration let notify.issue through without a git host.');
  const tracker = gitHost.issues(settings);
  return {
    interest: 'everything',
    pageLimit: gitHost.textLimit,
    destination: tracker.destination,
    // The git host spaces its own writes.
    gap: 0,
    async send({ page, notice, last }, signal) {
      if (!page) return last;
      const comment = notice && { id: notice.id, body: writeComment(notice) };
      const request = { environment: environment.name, label: settings.label, page, comment, memo: last.memo };
      return tracker.keepIssue(request, signal);
    },
    examine: (assignees, signal) => tracker.examine(assignees, signal),
  };
}
