import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { embeddedJson, isObject, type Json } from '../json.js';
import { flatMap, oncePerName } from '../lists.js';
import { isEmpty, UNKNOWN } from '../plan/meaning.js';
import { coversAll, KNOWN_AFTER_APPLY, masksBelow, SENSITIVE, type Masks } from './masks.js';
import { isSecretName, namedSecretsAt, nameOfField, urlCredentialsAt, type Range } from './patterns.js';

/**
 * The part of secretlint's rule interface that is used here. The rules are called directly, because secretlint's runner
 * is asynchronous and redaction is not.
 */
interface Rule {
  meta: { id: string };
  create(
    context: { report(problem: { range: Range }): void; createTranslator(): () => void },
    options: object,
  ): { file(source: { content: string }): void };
}

/** Rules that are not used. Two need a file or its comments, and two would hide a whole URL because of its password. */
const LEFT_OUT = /-(?:gcp|filter-comments|basicauth|database-connection-string)$/;

/** A quick pre-check: every token contains such a run of characters, and most texts do not. */
const TOKEN_LIKE = /(?<![\w+/-])(?=[\w+/-]{20})[\w+/-]{0,200}?[A-Z\d]/;

/** Each rule is set up once. A scan is synchronous, so no two scans share `found`. */
function createScanner(rule: Rule): (content: string) => Range[] {
  const found: Range[] = [];
  const scanner = rule.create(
    { report: ({ range }) => found.push(range), createTranslator: () => () => undefined },
    {},
  );
  return (content) => {
    scanner.file({ content });
    return found.splice(0);
  };
}

const SCANNERS = (rules as unknown as Rule[]).filter(({ meta }) => !LEFT_OUT.test(meta.id)).map(createScanner);

/** Private keys, and the tokens of GitHub, Slack, npm and other services, which are known by their shape. */
function tokensAt(content: string): Range[] {
  return TOKEN_LIKE.test(content) ? flatMap(SCANNERS, (scan) => scan(content)) : [];
}

/** A shorter secret is hidden only where it is a whole string: hiding every "1" would give it away. */
const SHORTEST_SUBSTRING = 4;
/** A shorter secret is too often an ordinary word, and its encodings are too short to tell from chance. */
const SHORTEST_DISTINCTIVE = 6;

/** The base64 text that a secret leaves in a longer encoded value, at each of its three possible offsets. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inner = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  return flatMap([bytes, ...inner], (part) => [part.toString('base64'), part.toString('base64url')]);
}

function encodedForms(secret: string): string[] {
  const escaped = JSON.stringify(secret).slice(1, -1);
  // Terraform's jsonencode also escapes these three.
  const goEscaped = escaped.replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
  const formEncoded = new URLSearchParams([['', secret]]).toString().slice(1);
  const forms = [secret, escaped, goEscaped, formEncoded, encodeURIComponent(Buffer.from(secret).toString())];
  if (secret.length < SHORTEST_DISTINCTIVE) return forms;
  return [...forms, ...base64Forms(secret), Buffer.from(secret).toString('hex')];
}

/** Those of the secrets that a JSON text has, in any form in which a `Redactor` would find them. */
export function secretsFoundIn(json: string | Buffer, secrets: string[]): string[] {
  const isThere = (form: string): boolean => json.includes(JSON.stringify(form).slice(1, -1)) || json.includes(form);
  return secrets.filter((secret) => encodedForms(secret).some(isThere));
}

/** Takes secrets out of a text that is to be digested, so that the digest stays the same when they are rotated. */
export function withoutSecretValues(text: string, secrets: string[]): string {
  const escape = (form: string): string => JSON.stringify(form).slice(1, -1);
  return secrets
    .filter((secret) => secret.length >= SHORTEST_DISTINCTIVE)
    .flatMap(encodedForms)
    .flatMap((form) => [form, escape(form), escape(escape(form))])
    .sort((a, b) => b.length - a.length)
    .reduce((result, form) => result.replaceAll(form, SENSITIVE), text);
}

/** A text that may be base64, as an instance's user data is. */
const BASE64 = /^[A-Za-z\d+/]{24,}={0,2}$/;

function withHidden(text: string, ranges: Range[]): string {
  if (ranges.length === 0) return text;
  let result = '';
  let hiddenUntil = 0;
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    if (start >= hiddenUntil) result += text.slice(hiddenUntil, start) + SENSITIVE;
    hiddenUntil = Math.max(hiddenUntil, end);
  }
  return result + text.slice(hiddenUntil);
}

const evidentSecretsAt = (text: string): Range[] => [
  ...urlCredentialsAt(text),
  ...namedSecretsAt(text),
  ...tokensAt(text),
];

/** A small number for the first characters of a text from `start` on. Equal characters give equal numbers. */
function prefixCode(text: string, start: number): number {
  let code = 0;
  for (let at = start; at < start + SHORTEST_SUBSTRING; at++) code = (code << 7) | (text.charCodeAt(at) & 0x7f);
  return code;
}

/** Hides marked values, and their copies in places that nothing marks. */
export class Redactor {
  private readonly whole: Set<string>;
  private readonly forms: Set<string>;
  /** The forms' lengths by `prefixCode`, so that a scan costs the same however many secrets there are. */
  private readonly lengths = new Map<number, number[]>();
  private readonly longKey = oncePerName((key) => this.text(key));

  constructor(secrets: string[]) {
    this.whole = new Set(secrets);
    this.forms = new Set(
      flatMap(
        secrets.filter((secret) => secret.length >= SHORTEST_SUBSTRING),
        encodedForms,
      ),
    );
    for (const form of this.forms) {
      const code = prefixCode(form, 0);
      const lengths = this.lengths.get(code) ?? [];
      if (!lengths.includes(form.length)) lengths.push(form.length);
      this.lengths.set(code, lengths);
    }
  }

  text(text: string): string {
    if (text && this.whole.has(text)) return SENSITIVE;
    const ranges = evidentSecretsAt(text);
    for (let start = 0; this.forms.size && start <= text.length - SHORTEST_SUBSTRING; start++) {
      const lengths = this.lengths.get(prefixCode(text, start));
      if (!lengths) continue;
      for (const length of lengths) {
        const end = start + length;
        if (end <= text.length && this.forms.has(text.slice(start, end))) ranges.push([start, end]);
      }
    }
    return withHidden(text, ranges);
  }

  value(value: Json, masks: Masks = [], name = ''): Json {
    if (value === UNKNOWN) return KNOWN_AFTER_APPLY;
    if (isEmpty(value)) return value;
    if (coversAll(masks) || (typeof value === 'string' && isSecretName(name))) return SENSITIVE;
    if (typeof value === 'string') return this.string(value);
    if (typeof value === 'number') {
      return String(value).length >= SHORTEST_SUBSTRING && this.whole.has(String(value)) ? SENSITIVE : value;
    }
    if (Array.isArray(value)) return value.map((item) => this.value(item, masks, name));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        this.key(key),
        this.value(item, masksBelow(masks, key), nameOfField(value, key)),
      ]),
    );
  }

  /** A key is more often part of a schema than data, so a key as short as a word is never redacted. */
  key(key: string): string {
    return key.length < SHORTEST_DISTINCTIVE ? key : this.longKey(key);
  }

  private string(text: string): string {
    if (BASE64.test(text) && evidentSecretsAt(Buffer.from(text, 'base64').toString()).length) return SENSITIVE;
    const document = embeddedJson(text);
    if (document === undefined || this.whole.has(text)) return this.text(text);
    const redacted = JSON.stringify(this.value(document));
    return this.text(redacted === JSON.stringify(document) ? text : redacted);
  }
}

/** A keyed hash: it tells when a value changes, and cannot be used to guess a secret. */
export type KeyedHash = (text: string) => string;
