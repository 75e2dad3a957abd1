import { printableText } from './text.js';

const ZERO_WIDTH_SPACE = '\u200b';

/** Matches just inside each mention, issue reference and CI instruction that a git host acts on. E-mail addresses pass. */
const ACTED_ON = [
  /(?<=(?<![a-z\d])@)(?=[a-z\d])/,
  /(?<=#|\bgh-|\/(?:issues|pull|discussions)\/)(?=\d)/,
  /(?<=\[)(?=(?:skip|no) (?:ci|actions)\]|(?:ci|actions) skip\])/,
];
const TRIGGERS = new RegExp(ACTED_ON.map(({ source }) => source).join('|'), 'gi');

/**
 * One line that mentions nobody, closes no issue and skips no pipeline. Escapes and code blocks are not enough, since
 * a squash merge copies a title and description into the commit's message.
 */
export function inertText(text: string): string {
  // A cut can leave half a character, which a git host would not give back as it was sent.
  return printableText(text)
    .replace(/\p{Cs}/gu, '\ufffd')
    .replace(TRIGGERS, ZERO_WIDTH_SPACE);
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
