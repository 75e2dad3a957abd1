import { lineStart, restOfLine, startsLine } from './lines.js';
import type { Layout, Render } from './render.js';
import { textAt, type Block, type Expression, type Place, type Range, type Source } from './syntax.js';

/** Text to put in place of a part of a source. */
export interface Splice extends Place {
  text: string;
}

type Sequence = Expression<'tuple' | 'object' | 'call'>;

const insertion = (source: Source, at: number, text: string): Splice => ({ source, start: at, end: at, text });

function layoutAt(source: Source, at: number, isInline = false): Layout {
  const indent = /^[ \t]*/.exec(source.text.slice(lineStart(source.text, at)))?.[0] ?? '';
  return { indent, step: /^(?:\t| {2,4})(?=[\w"{[])/m.exec(source.text)?.[0] ?? '  ', isInline };
}

const deeper = (layout: Layout): Layout => ({ ...layout, indent: layout.indent + layout.step });

export function applySplices(source: Source, splices: Splice[]): Source {
  const backwards = splices.toSorted((a, b) => a.start - b.start).reverse();
  const text = backwards.reduce(
    (all, splice) => all.slice(0, splice.start) + splice.text + all.slice(splice.end),
    source.text,
  );
  return { ...source, text };
}

export function replacement(place: Place, render: Render): Splice[] {
  const { source, start, end } = place;
  return [{ source, start, end, text: render(layoutAt(source, start, restOfLine(place) === undefined)) }];
}

/** Inserts a line above the line on which a place starts, and above any comment lines that belong to that line. */
export function insertionAbove({ source, start }: Place, render: Render): Splice[] {
  const lines = source.text.slice(0, lineStart(source.text, start)).split('\n').slice(0, -1);
  const above = lines.slice(0, lines.findLastIndex((line) => !/^\s*(?:#|\/\/)/.test(line)) + 1);
  const layout = layoutAt(source, start);
  const at = above.reduce((length, line) => length + line.length + 1, 0);
  return [insertion(source, at, `${layout.indent}${render(layout)}\n`)];
}

/** The items of a list, the entries of an object or the arguments of a call, each with any parentheses around it. */
function itemPlaces(sequence: Sequence): Place[] {
  return sequence.kind === 'object'
    ? sequence.entries
    : sequence.items.map((item) => ({ ...item, ...item.withParentheses }));
}

function firstItem(sequence: Sequence, render: Render): Splice[] {
  const { source, start, end, kind, dialect } = sequence;
  const outer = layoutAt(source, start);
  const line = `${deeper(outer).indent}${render(deeper(outer))}${kind === 'tuple' && dialect === 'hcl' ? ',' : ''}\n`;
  if (startsLine({ source, start: end - 1, end })) return [insertion(source, lineStart(source.text, end - 1), line)];
  const breaks = restOfLine(sequence) !== undefined && (kind === 'object' || line.trim().includes('\n'));
  const inline = render({ ...outer, isInline: true });
  const text = breaks ? `\n${line}${outer.indent}` : kind === 'object' ? ` ${inline} ` : inline;
  return [{ source, start: start + 1 + textAt(sequence).slice(1, -1).trimEnd().length, end: end - 1, text }];
}

/** YAML's collections with a line for each item, and no brackets. */
const isIndented = (sequence: Sequence): boolean => sequence.dialect === 'yaml' && !/^[[{]/.test(textAt(sequence));

function indentedInsertion(sequence: Sequence, render: Render, index: number): Splice[] {
  const { source, start, kind } = sequence;
  const indent = ' '.repeat(start - lineStart(source.text, start));
  const text = `${kind === 'tuple' ? '- ' : ''}${render({ indent, step: '  ', isInline: true })}`;
  const before = itemPlaces(sequence).slice(0, index).at(-1);
  if (!before) return [insertion(source, start, `${text}\n${indent}`)];
  return [insertion(source, restOfLine(before)?.end ?? before.end, `\n${indent}${text}`)];
}

function indentedRemoval(sequence: Sequence, item: Place, next: Place | undefined): Splice[] {
  const { source, kind } = sequence;
  if (itemPlaces(sequence).length === 1) return replacement(sequence, () => (kind === 'tuple' ? '[]' : '{}'));
  const start = kind === 'tuple' ? source.text.lastIndexOf('-', item.start - 1) : item.start;
  const whole = { source, start, end: item.end };
  // The first key of a list's item shares its line with the dash.
  return startsLine(whole) || !next ? lineRemoval(whole) : [{ source, start, end: next.start, text: '' }];
}

/** A new item of a list, entry of an object or argument of a call, laid out as its neighbour is. */
export function itemInsertion(sequence: Sequence, render: Render, index = Infinity): Splice[] {
  const { source } = sequence;
  const items = itemPlaces(sequence);
  const neighbour = items[Math.max(0, Math.min(index, items.length) - 1)];
  if (!neighbour) return firstItem(sequence, render);
  if (isIndented(sequence)) return indentedInsertion(sequence, render, index);
  const rest = startsLine(neighbour) ? restOfLine(neighbour) : undefined;
  if (!rest) {
    const text = render(layoutAt(source, neighbour.start, !textAt(neighbour).includes('\n')));
    return [
      index === 0 ? insertion(source, neighbour.start, `${text}, `) : insertion(source, neighbour.end, `, ${text}`),
    ];
  }
  const layout = layoutAt(source, neighbour.start);
  const text = render({ ...layout, isInline: /^\{.*\}$|= \{.*\}$/.test(textAt(neighbour)) });
  const needsCommas = sequence.kind !== 'object' || sequence.dialect !== 'hcl';
  if (index === 0) return insertionAbove(neighbour, () => `${text}${needsCommas ? ',' : ''}`);
  return [
    ...(needsCommas && !rest.hasComma ? [insertion(source, neighbour.end, ',')] : []),
    insertion(source, rest.end, `\n${layout.indent}${text}${rest.hasComma ? ',' : ''}`),
  ];
}

/** Takes whole lines out, with the blank line that would be left doubled, or at the edge of a block or file. */
export function lineRemoval(place: Place): Splice[] {
  const { source } = place;
  const rest = restOfLine(place);
  if (!rest || !startsLine(place)) return [{ source, start: place.start, end: place.end, text: '' }];
  let start = lineStart(source.text, place.start);
  let end = Math.min(rest.end + 1, source.text.length);
  const above = source.text.slice(0, start);
  const below = source.text.slice(end);
  if (below.startsWith('\n') && /(?:^|\n\n|[{[]\n)$/.test(above)) end += 1;
  else if (above.endsWith('\n\n') && /^[ \t]*(?:[}\]]|$)/.test(below)) start -= 1;
  return [{ source, start, end, text: '' }];
}

/** The source's text without these places and their lines. */
export function textWithout(source: Source, places: Range[]): string {
  return places
    .toSorted((a, b) => b.start - a.start)
    .reduce((left, { start, end }) => applySplices(left, lineRemoval({ source: left, start, end })), source).text;
}

export function itemRemoval(sequence: Sequence, index: number): Splice[] {
  const { source } = sequence;
  const items = itemPlaces(sequence);
  const previous = items[index - 1];
  const item = items[index];
  const next = items[index + 1];
  if (!item) return [];
  if (isIndented(sequence)) return indentedRemoval(sequence, item, next);
  const cut = (start: number, end: number): Splice => ({ source, start, end, text: '' });
  const around = source.text.slice(sequence.start + 1, item.start) + source.text.slice(item.end, sequence.end - 1);
  if (/^[\s,]*$/.test(around)) return [cut(sequence.start + 1, sequence.end - 1)];
  if (startsLine(item) && restOfLine(item)) {
    // JSON allows no comma after its last item.
    const comma = previous && !next && sequence.dialect !== 'hcl' ? source.text.indexOf(',', previous.end) : -1;
    return [...(comma < 0 ? [] : [cut(comma, comma + 1)]), ...lineRemoval(item)];
  }
  const gapAfter = /^[ \t]*,[ \t]*/.exec(source.text.slice(item.end))?.[0].length ?? 0;
  const gapBefore =
    /,?[ \t]*$/.exec(source.text.slice(lineStart(source.text, item.start), item.start))?.[0].length ?? 0;
  const isFollowed = next !== undefined && next.start === item.end + gapAfter;
  return [
    isFollowed || startsLine(item) ? cut(item.start, item.end + gapAfter) : cut(item.start - gapBefore, item.end),
  ];
}

/** A new argument or block, on a line of its own: after `neighbour`, or else first in the block. */
export function bodyInsertion(block: Block, render: Render, neighbour: Place | undefined, isApart: boolean): Splice[] {
  const { source, inside } = block;
  const content = source.text.slice(inside.start, inside.end);
  const outer = layoutAt(source, block.start);
  const layout = block.type === '' ? outer : deeper(outer);
  const gap = isApart ? '\n' : '';
  if (block.type !== '' && !content.includes('\n')) {
    const kept = content.trim() ? `${layout.indent}${content.trim()}\n${gap}` : '';
    return [{ source, ...inside, text: `\n${kept}${layout.indent}${render(layout)}\n${outer.indent}` }];
  }
  if (neighbour) {
    const own = layoutAt(source, neighbour.start);
    return [insertion(source, restOfLine(neighbour)?.end ?? neighbour.end, `\n${gap}${own.indent}${render(own)}`)];
  }
  if (block.type === '')
    return [insertion(source, inside.end, `${/[^\n]$/.test(content) ? '\n' : ''}${render(layout)}\n`)];
  const at = restOfLine({ source, start: inside.start, end: inside.start })?.end ?? inside.start;
  return [insertion(source, at, `\n${layout.indent}${render(layout)}${block.blocks.length ? '\n' : ''}`)];
}

/** Inserts an argument after the block's last argument other than `depends_on`, which is kept last by custom. */
export function argumentInsertion(block: Block, name: string, render: Render): Splice[] {
  const firstNested = block.blocks[0]?.start ?? Infinity;
  const others = [...block.attributes].flatMap(([key, argument]) => (key === 'depends_on' ? [] : [argument]));
  const last = others.findLast(({ start }) => start < firstNested) ?? others.at(-1);
  const isApart = last !== undefined && textAt(last).includes('\n');
  return bodyInsertion(block, (layout) => `${name} = ${render(layout)}`, last, isApart);
}
