import { printableText } from './text.js';

const ZERO_WIDTH_SPACE = '\u200b';

/** Matches just inside what git hosts in general act on. Each host's profile adds what only that host does. */
const ACTED_ON = [
  // A mention. E-mail addresses pass.
  /(?<=(?<![a-z\d])@)(?=[\w.-]*[a-z\d])/,
  // A reference to an issue or the like, by its number or its URL.
  /(?<=#)(?=\d)/,
  /(?=\d{1,7}\b)(?<=(?::\/\/|www\.)\S{1,300}\/[a-z_]{1,30}\/)/,
  // A keyword that would close an issue of an outside tracker.
  /(?<=\b(?:clos|fix|resolv|implement)(?:e[sd]?|s|ing)?)(?=:? +(?:issues? +)?[a-z][a-z\d_]+-\d+\b)/,
  // An instruction to skip a pipeline.
  /(?<=\[)(?=(?:skip|no)[ _-]\w+\]|\w+[ _-]skip\])/,
];

/** Puts a zero-width space at each empty match of the patterns. Letter case is ignored, and `^` is the start of any line. */
export function breakAt(text: string, patterns: RegExp[]): string {
  if (patterns.length === 0) return text;
  return text.replace(new RegExp(patterns.map(({ source }) => source).join('|'), 'gim'), ZERO_WIDTH_SPACE);
}

/**
 * One line that mentions nobody, closes no issue and skips no pipeline. Escapes and code blocks are not enough, since
 * a squash merge copies a title and description into the commit's message.
 */
export function inertText(text: string): string {
  // A cut can leave half a character, which a git host would not give back as it was sent.
  return breakAt(printableText(text).replace(/\p{Cs}/gu, '\ufffd'), ACTED_ON);
}

/** Text for a paragraph or a list item, which renders as it is written. */
export function markdownText(text: string): string {
  return inertText(text)
    .trim()
    .replace(/[\\`*_[\]<>&|~$#]|^[-+=]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

/** The fence is longer than any run of backticks in the lines. */
export function codeBlock(lines: string[]): string {
  const text = lines.map(inertText).join('\n');
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

/** A fenced block, or else lines up to a blank one. */
const BLOCK = /^(`{3,})[^`\n]*\n[^]*?^\1$|^[^\n]+(?:\n[^\n]+)*/gm;
const LONGEST_WARNING = 300;

/**
 * Cuts Markdown to `room` characters between two blocks, and ends it with `note`. A paragraph that starts in bold is a
 * warning, so its start is kept wherever it is.
 */
export function cutMarkdown(markdown: string, room: number, note: string): string {
  if (markdown.length <= room) return markdown;
  const blocks = markdown.match(BLOCK) ?? [];
  const shorten = (warning: string): string =>
    warning.length > LONGEST_WARNING ? `${warning.slice(0, LONGEST_WARNING).replace(/\\+$|\p{Cs}$/u, '')}…` : warning;
  const cutAt = (count: number): string => {
    const kept = blocks.slice(0, count);
    while (kept.at(-1)?.startsWith('#')) kept.pop();
    const warnings = blocks.slice(count).filter((block) => block.startsWith('**'));
    return [...kept, ...warnings.map((warning) => shorten(warning.replace(/:$/, '.'))), note].join('\n\n');
  };
  let count = 0;
  while (count < blocks.length && cutAt(count + 1).length <= room) count++;
  const cut = cutAt(count);
  // Even the warnings may be too many.
  return cut.length <= room
    ? cut
    : `${cut.slice(0, Math.max(0, cut.lastIndexOf('\n\n', room - note.length - 2)))}\n\n${note}`;
}
