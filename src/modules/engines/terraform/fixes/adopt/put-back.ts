import {
  commentStart,
  hasOwnLines,
  inserted,
  lineStart,
  nextLineStart,
  spliced,
} from '../../../../../infra/hcl/lines.js';
import { parseHcl } from '../../../../../infra/hcl/parse.js';
import type { Block, Body, HclFile, Range } from '../../../../../infra/hcl/syntax.js';
import { itemsOf, type Item } from '../../code/items.js';

export interface Member {
  key: string;
  span: Range;
}

/** The members of one file, block, list or map, in one version of a file. */
export interface Members {
  text: string;
  /** The range between the brackets, or the whole file. */
  inside: Range;
  members: Member[];
}

const count = (text: string, part: string): number => text.split(part).length - 1;

/** For a member that is to come back: its nearest old neighbours on each side that are still in the code. */
export function neighboursOf(member: Member, old: Members, now: Members): { before?: Member; after?: Member } {
  const only = ({ members }: Members, key: string): Member[] => {
    const same = members.filter((member) => member.key === key);
    return same.length === 1 ? same : [];
  };
  const stillThere = (some: Member[]): Member[] =>
    some.flatMap(({ key }) => (only(old, key).length ? only(now, key) : []));
  const position = old.members.indexOf(member);
  return {
    before: stillThere(old.members.slice(0, position)).at(-1),
    after: stillThere(old.members.slice(position + 1))[0],
  };
}

/** Where a member's own comments start. */
function topOf(member: Member, { text, inside, members }: Members): number {
  const previous = members[members.indexOf(member) - 1]?.span.end;
  const floor = previous === undefined && inside.start === 0 ? 0 : nextLineStart(text, previous ?? inside.start);
  return commentStart(text, member.span, floor ?? member.span.start);
}

/** Puts a member back on lines of its own, with its comments, beside the neighbours that it had. */
export function withLinesOf(member: Member, old: Members, now: Members, source?: string): string {
  const { span } = member;
  const isAlone = hasOwnLines(old.text, span);
  const top = topOf(member, old);
  const first = lineStart(old.text, span.start);
  const end = nextLineStart(old.text, span.end);
  const comments = old.text.slice(top, first);
  const wereLeft = count(now.text, comments) >= count(old.text, comments);
  const code = source ?? old.text.slice(span.start, span.end);
  const around = [old.text.slice(wereLeft ? first : top, span.start), old.text.slice(span.end, end)];
  const lines = (isAlone ? around.join(code) : `  ${code}`).replace(/\n?$/, '\n');
  const blankIf = (isSo: boolean): string => (isSo ? '\n' : '');

  const { before, after } = neighboursOf(member, old, now);
  if (!before && after) return inserted(now.text, topOf(after, now), lines + blankIf(old.text[end ?? -1] === '\n'));
  const isFile = now.inside.start === 0;
  const at =
    (before && nextLineStart(now.text, before.span.end)) ??
    (isFile ? now.inside.end : lineStart(now.text, now.inside.end));
  const above = now.text.slice(0, at);
  const wasApart = old.text.endsWith('\n\n', top) || (isFile && !before);
  const isApart = wasApart && now.members.length > 0 && !above.endsWith('\n\n');
  return inserted(now.text, at, blankIf(above !== '' && !above.endsWith('\n')) + blankIf(isApart) + lines);
}

function membersOf(block: Block): Members {
  const members = itemsOf(block).flatMap(({ key, span }) => (span ? [{ key, span }] : []));
  return { text: block.source.text, inside: block.inside, members };
}

/** The text of the blocks around an item, with nothing in them but that item. */
function enclosingText(old: string, holder: Item, [item, ...rest]: Item[]): string | undefined {
  if (!item?.span || !holder.span || !holder.block) return undefined;
  const indent = old.slice(lineStart(old, holder.span.start), holder.span.start);
  const inner = membersOf(holder.block);
  const empty = `${old.slice(holder.span.start, inner.inside.start)}\n${indent}}`;
  const inside = { start: inner.inside.start - holder.span.start, end: empty.length - 1 };
  const member = inner.members.find(({ span }) => span === item.span);
  return member && withLinesOf(member, inner, { text: empty, inside, members: [] }, enclosingText(old, item, rest));
}

/** Several `locals` blocks are told apart by what they hold. */
function findCounterpart(holder: Item, next: Item | undefined, body: Body): Item | undefined {
  const same = itemsOf(body).filter(({ key }) => key === holder.key);
  const keys = holder.key === 'locals' && holder.block ? itemsOf(holder.block).map(({ key }) => key) : [next?.key];
  const sharing = same.find(({ block }) => block && itemsOf(block).some(({ key }) => keys.includes(key)));
  return sharing ?? (holder.key === 'locals' ? undefined : same[0]);
}

/** `text` with the last item of `chain` as `oldFile` has it. A file that is gone gets its opening comments back too. */
export async function withItem(text: string, oldFile: HclFile, chain: Item[]): Promise<string> {
  const old = oldFile.source.text;
  let was = membersOf(oldFile);
  const start = text || old.slice(0, was.members[0] ? topOf(was.members[0], was) : 0);
  let body: Block = await parseHcl(start);
  let now = membersOf(body);
  for (const [depth, item] of chain.entries()) {
    const rest = chain.slice(depth + 1);
    const holder = rest.length ? findCounterpart(item, rest[0], body) : undefined;
    if (!holder?.block || !holder.span || !item.block) {
      const member = was.members.find(({ span }) => span === item.span);
      return member ? withLinesOf(member, was, now, enclosingText(old, item, rest)) : text;
    }
    body = holder.block;
    was = membersOf(item.block);
    now = membersOf(body);
    const inside = start.slice(now.inside.start, now.inside.end);
    if (!inside.includes('\n')) {
      const opened = inside.trim() ? `\n  ${inside.trim()}\n` : '\n';
      return withItem(spliced(start, now.inside, opened), oldFile, chain);
    }
  }
  return text;
}
