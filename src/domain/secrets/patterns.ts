import type { JsonObject } from '../json.js';
import { oncePerName } from '../lists.js';

const SECRET_WORDS =
  /(?:^|_)(?:[a-z]*(?:password|passwd)|passphrase|(?<=_)(?:pwd|(?<!(?:proxy|cgi|wsgi|grpc)_)pass)|secret|secret_key_base|(?<!(?:creation|client|idempotency|request|next)_)token|(?:private|secret|api|access|shared|account|instrumentation|license|shared_access)_?key|conn(?:ection)?_?str(?:ing)?|secret_(?:string|binary|value))(?:_pem|_wo|_base64)?$/;

const PAIR_LABEL = /^(?:parameter|option|attribute|tag)?_?(?:name|key)$/i;
const PAIR_VALUE = /^(?:parameter|option|attribute|tag)?_?value$/i;

/** Old plans carry no masks, and audit logs never do, so a value under such a name counts as a secret too. */
export const isSecretName = oncePerName((name) => {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/[-. :/]/g, '_');
  return SECRET_WORDS.test(words.toLowerCase());
});

export function isPairValue(key: string): boolean {
  return PAIR_VALUE.test(key);
}

/** The name that a field goes by. Variables and parameters come as `{ name: "DB_PASSWORD", value: "…" }`. */
export function nameOfField(object: JsonObject, key: string): string {
  if (!isPairValue(key)) return key;
  const label = Object.entries(object).find(([other, value]) => PAIR_LABEL.test(other) && typeof value === 'string');
  return (label?.[1] as string | undefined) ?? key;
}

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
