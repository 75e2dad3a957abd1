import { createHash } from 'node:crypto';

/** `withdrawn`: driftwarden closed it. GitHub's own record would not tell that from its token's owner doing so. */
export type MarkerKind = 'fix' | 'withdrawn' | 'issue' | 'notice' | 'preview';

export interface Marker {
  kind: MarkerKind;
  /** Whether it is for the key that was asked about. */
  hasKey: boolean;
}

/** On a line of its own, so that a quoted reply does not count. */
const MARKER = /^<!-- driftwarden:(fix|withdrawn|issue|notice|preview) ([\da-f]{24}) -->\r?$/m;

/** A key may hold anything, such as the end of an HTML comment. */
const digestOf = (key: string): string => createHash('sha256').update(key).digest('hex').slice(0, 24);

export function marked(kind: MarkerKind, key: string, text: string): string {
  return `<!-- driftwarden:${kind} ${digestOf(key)} -->\n${text}`;
}

export function unmarked(body: string): string {
  return body.replace(MARKER, '').trimStart();
}

export function markerIn(body: string | null | undefined, key: string): Marker | undefined {
  const [, kind, digest] = MARKER.exec(body ?? '') ?? [];
  return kind ? { kind: kind as MarkerKind, hasKey: digest === digestOf(key) } : undefined;
}

/** GitHub trims a text, and its editor saves one with CRLF. */
export function isSameText(stored: string | null | undefined, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll('\r\n', '\n').trim();
  return plain(stored ?? '') === plain(wanted);
}
