import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { embeddedJson, isObject, leavesOf, mapFields, type Json } from '../../../../domain/json.js';
import { documentIn, exactText, isEmpty } from '../../../../domain/plan/meaning.js';

const WITHHELD = /^(?:HIDDEN_DUE_TO_SECURITY_REASONS|\*{3,}|<sensitiveDataRemoved>)$/;
const PROTOCOLS: Record<string, string> = { '6': 'tcp', '17': 'udp', '1': 'icmp', '58': 'icmpv6', all: '-1' };

export const verdict = (matches: boolean): Judgement => (matches ? 'confirms' : 'contradicts');

export const isWithheld = (sent: Json | undefined): boolean => typeof sent === 'string' && WITHHELD.test(sent);

export const texts = (value: Json | undefined): string[] => leavesOf(value).map((leaf) => String(leaf.value));

export const textOf = (value: Json | undefined): string => texts(value).join();

export function protocolName(protocol: Json | undefined): string {
  const given = textOf(protocol).toLowerCase();
  return PROTOCOLS[given] ?? given;
}

/** EC2 keeps a range by its first address, however a call wrote it. Any other text comes back as it is. */
export function canonicalRange(text: string): string {
  const [address = '', length] = text.split('/');
  if (length === undefined) return text;
  if (address.includes(':') && URL.canParse(`http://[${address}]`))
    return `${new URL(`http://[${address}]`).hostname.slice(1, -1)}/${length}`;
  if (!/^\d+(?:\.\d+){3}$/.test(address)) return text;
  const octets = address.split('.').map((octet, index) => {
    const hostBits = Math.min(8, Math.max(0, 8 * (index + 1) - Number(length)));
    return (Number(octet) >> hostBits) << hostBits;
  });
  return `${octets.join('.')}/${length}`;
}

/**
 * Normalises a value as services do: an account becomes its root's ARN, 5 equals "5", and both spellings of "anybody"
 * are equal.
 */
function asStored(value: Json, key = ''): Json {
  if (Array.isArray(value)) return value.map((item) => asStored(item, key));
  if (isObject(value)) return mapFields(value, asStored);
  if (key === 'Principal' && value === '*') return { AWS: '*' };
  return key === 'AWS' ? String(value).replace(/^arn:[\w-]+:iam::(\d{12}):root$/, '$1') : String(value);
}

/** S3 logs a document as JSON, and other services as text, which some clients send percent-encoded. */
function documentText(value: Json | undefined): string | undefined {
  const isEncoded = typeof value === 'string' && /^%7B/i.test(value);
  const text = isEncoded ? new URLSearchParams(`text=${value.replaceAll('+', '%2B')}`).get('text') : value;
  const document = isObject(text) ? text : embeddedJson(text);
  return document && exactText(documentIn(JSON.stringify(asStored(document))));
}

/** Whether a call sent the live value. Some services log every value as a string. */
export function sameValue(sent: Json | undefined, live: Json | undefined): boolean {
  if (embeddedJson(live)) return documentText(sent) === documentText(live);
  return (isEmpty(sent) && isEmpty(live)) || textOf(sent) === textOf(live);
}
