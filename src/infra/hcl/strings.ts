import type { Node } from 'web-tree-sitter';
import type { Expression, Heredoc, Shape, Source } from './syntax.js';

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** Decodes the escapes in the text between a string's quotes. */
export function unescapeString(text: string): string {
  return text.replace(/\\(?:u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)|\$\$\{|%%\{/g, (match) => {
    if (!match.startsWith('\\')) return match.slice(1);
    if (match.length > 2) return String.fromCodePoint(parseInt(match.slice(2), 16));
    return ESCAPES[match.charAt(1)] ?? match.charAt(1);
  });
}

function heredocIn({ text }: Source, start: number, end: number): Heredoc {
  const lines = { start: text.indexOf('\n', start) + 1, end: text.lastIndexOf('\n', end - 1) + 1 };
  const indents = text.startsWith('<<-', start) ? text.slice(lines.start, lines.end).match(/^[ \t]*(?=\S)/gm) : null;
  return {
    ...lines,
    indent: indents?.reduce((least, indent) => (indent.length < least.length ? indent : least)) ?? '',
  };
}

export function outermostExpressions(node: Node): Node[] {
  return node.namedChildren.flatMap((child) => (child.type === 'expression' ? [child] : outermostExpressions(child)));
}

/** A quoted string or a heredoc. The parser skips white space in them, so their text is cut from the source. */
export function stringShape(node: Node, source: Source, shift: number, read: (node: Node) => Expression): Shape {
  const start = node.startIndex + shift;
  const end = node.endIndex + shift;
  const heredoc = node.type === 'heredoc_template' ? heredocIn(source, start, end) : undefined;
  const holes = node.namedChildren.filter(({ type }) => /^template_(?:interpolation|directive)$/.test(type));
  if (holes.some((hole) => hole.type === 'template_directive' || hole.descendantsOfType('strip_marker').length))
    return { kind: 'other', inner: holes.flatMap(outermostExpressions).map(read), heredoc };

  const margin = new RegExp(`\\n[ \\t]{${heredoc?.indent.length ?? 0}}(?![ \\t]*\\n)`, 'g');
  const between = (from: number, to: number): string => {
    if (!heredoc) return unescapeString(source.text.slice(from, to));
    return source.text
      .slice(from - 1, to)
      .replace(margin, '\n')
      .slice(1)
      .replace(/\$\$\{|%%\{/g, (match) => match.slice(1))
      .replaceAll('\n', source.lineEnd);
  };
  const parts: (Expression | string)[] = [];
  let position = heredoc?.start ?? source.text.indexOf('"', start) + 1;
  for (const hole of holes) {
    const inner = hole.namedChildren.find(({ type }) => type === 'expression');
    parts.push(between(position, source.text.indexOf('${', hole.startIndex + shift)), inner ? read(inner) : '');
    position = hole.endIndex + shift;
  }
  const rest = between(position, heredoc?.end ?? end - 1);
  if (holes.length === 0) return { kind: 'literal', value: rest, heredoc };
  return { kind: 'template', parts: [...parts, rest].filter((part) => part !== ''), heredoc };
}
