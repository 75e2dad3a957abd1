// driftwarden finds its own pull requests, issues and comments by a hidden marker in their text.
import { createHash } from 'node:crypto';
import type { CommentApi, HostApi, HostComment, StoredText } from '../../ports/git-host-api.js';
import type { HostProfile } from '../../ports/git-host.js';
import { unlessRefused, type Step } from './step.js';

/** One step's way to one repository. */
export interface Session {
  api: HostApi;
  step: Step;
  profile: HostProfile;
}

/** `withdrawn` means that driftwarden closed the pull request. A host records only that the token's owner did. */
export type MarkerKind = 'fix' | 'withdrawn' | 'issue' | 'notice' | 'preview';

export interface Marker {
  kind: MarkerKind;
  /** Whether the marker is for the key that was asked about. */
  hasKey: boolean;
}

/** A marker must be on a line of its own, so that a reply which quotes it does not count. */
const MARKER = /^<!-- driftwarden:(fix|withdrawn|issue|notice|preview) ([\da-f]{24}) -->\r?$/m;

/** A marker holds a hash, because the key itself may hold anything, even the end of an HTML comment. */
const hashKey = (key: string): string => createHash('sha256').update(key).digest('hex').slice(0, 24);

export function marked(kind: MarkerKind, key: string, text: string): string {
  return `<!-- driftwarden:${kind} ${hashKey(key)} -->\n${text}`;
}

export function unmarked(body: string): string {
  return body.replace(MARKER, '').trimStart();
}

export function markerIn(body: string, key: string): Marker | undefined {
  const [, kind, digest] = MARKER.exec(body) ?? [];
  return kind ? { kind: kind as MarkerKind, hasKey: digest === hashKey(key) } : undefined;
}

/** A host may trim a text, and its editor may save one with CRLF. */
export function isSameText(stored: string, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll('\r\n', '\n').trim();
  return plain(stored) === plain(wanted);
}

export function isShowing({ body, shows }: StoredText, wanted: string): boolean {
  return shows ? shows(wanted) : isSameText(body, wanted);
}

/** The author is checked, because anybody can copy a marker into a text that they can then rewrite. */
export async function keepOwn<Text extends StoredText & { author: string }>(
  { api }: Session,
  texts: Text[],
  key: string,
): Promise<Text[]> {
  const withKey = texts.filter(({ body }) => markerIn(body, key)?.hasKey);
  if (withKey.length === 0) return [];
  const isOwn = await api.identify();
  return withKey.filter(({ author }) => isOwn(author));
}

/** Oldest first. */
export async function ownComments(session: Session, thread: CommentApi, key: string): Promise<HostComment[]> {
  return keepOwn(session, await thread.list(), key);
}

export async function removeComments(thread: CommentApi, comments: HostComment[]): Promise<void> {
  for (const comment of comments) await unlessRefused([404], thread.remove(comment));
}

/** Leaves exactly one comment with this key, whose text is `body`. The body carries the key's marker. */
export async function keepComment(session: Session, thread: CommentApi, key: string, body: string): Promise<void> {
  let comments = await ownComments(session, thread, key);
  if (comments.length === 0) {
    await session.step.createOnce(
      () => thread.add(body),
      async () => (await ownComments(session, thread, key))[0],
    );
    // No host refuses a duplicate. If two attempts ran at once, both keep the oldest comment.
    comments = await ownComments(session, thread, key);
  }
  const [kept, ...duplicates] = comments;
  await removeComments(thread, duplicates);
  if (kept && !isShowing(kept, body)) await thread.edit(kept, body);
}
