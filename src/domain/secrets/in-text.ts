import { isSecretName } from './names.js';

/** Where a secret starts and ends in a text. */
export type Range = readonly [start: number, end: number];

const URL_PASSWORD = /(?<=:\/\/[^/\s:@]{0,200}:)[^/\s@]+(?=@)/g;
/** Git hosts take a token in place of a user, alone or before a password that means nothing. */
const URL_TOKEN = /(?<=https?:\/\/)(?:[^/\s:@]+(?=:?@)|[^/\s:@]{16,200}(?=:[^/\s@]+@))/g;

/** `NAME=` in a script, a query or a connection string, or `name: ` on a line of its own in YAML. */
const NAME = /(?<![\w.-])([\w.-]{1,80})["']? ?= ?(?!=)|(?<=\n[ -]{0,80})([\w.-]{1,80}): +/g;
/** These name a secret only in a connection string or a URL. */
const NAME_IN_TEXT = /^(?:pwd|sig|sshkey)$/i;
const VALUE = /(?<=["'])(?:(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?='))|[^\s;&"'\\]+/y;
/** A connection string's value runs to the next semicolon, spaces included. */
const CONNECTION_VALUE = /[^;\r\n"']+/y;
/** What can follow a secret's name without being a secret: a variable, a command, a lookup or a boolean. */
const NO_SECRET = /^(?:\$(?:[{(]|[A-Z_]+$)|[`(|>]|@Microsoft\.|\{\{|(?:true|false|null|none)$)/i;

const matchRanges = (text: string, pattern: RegExp): Range[] =>
  [...text.matchAll(pattern)].map(({ index, 0: { length } }) => [index, index + length]);

export function urlPasswordsIn(text: string): string[] {
  return text.includes('://') ? (text.match(URL_PASSWORD) ?? []) : [];
}

export function urlCredentialsAt(text: string): Range[] {
  return text.includes('://') ? [URL_TOKEN, URL_PASSWORD].flatMap((pattern) => matchRanges(text, pattern)) : [];
}

/** The values that a text gives to names such as `PGPASSWORD`. */
export function namedSecretsAt(text: string): Range[] {
  if (!text.includes('=') && !text.includes('\n')) return [];
  return [...text.matchAll(NAME)].flatMap(({ index, 0: { length }, 1: assigned, 2: name = assigned ?? '' }) => {
    if (!isSecretName(name) && !NAME_IN_TEXT.test(name)) return [];
    const isQuoted = /["']/.test(text.charAt(index + length));
    const pattern = !isQuoted && text.charAt(index - 1) === ';' ? CONNECTION_VALUE : VALUE;
    const start = (pattern.lastIndex = index + length + Number(isQuoted));
    const [value] = pattern.exec(text) ?? [];
    return value && !NO_SECRET.test(value) ? [[start, start + value.length] as const] : [];
  });
}
