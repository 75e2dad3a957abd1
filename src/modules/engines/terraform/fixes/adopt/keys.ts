import type { Node } from 'web-tree-sitter';
import { spanOf } from '../../../../../infra/hcl/parse.js';
import { withSyntaxTree } from '../../../../../infra/hcl/syntax.js';
import { neighboursOf, withLinesOf, type Member, type Members } from './put-back.js';
import { hasOwnLines, inserted, lineEnd, type Range } from '../splice.js';

interface Element extends Member {
  /** The instance keys that it may give: its own key, or any text in an object of a list. */
  names: string[];
}

/** A list or a map that is written out. */
interface Collection extends Members {
  /** The same in another version of the expression. */
  id: string;
  isList: boolean;
  members: Element[];
}

/** An attribute in one version of its file. */
export interface Written {
  text: string;
  span: Range;
}

const unquoted = (text: string): string => text.replace(/^"(.*)"$/s, '$1');
const partOf = (element: Node, part: 'key' | 'val'): string => unquoted(element.childForFieldName(part)?.text ?? '');

function elementOf(node: Node): Element {
  const span = spanOf(node);
  if (node.type === 'object_elem') return { key: partOf(node, 'key'), names: [partOf(node, 'key')], span };
  const fields = node.descendantsOfType('object')[0]?.namedChildren.filter(({ type }) => type === 'object_elem');
  const names = fields?.map((node) => partOf(node, 'val')) ?? [unquoted(node.text)];
  return { key: names[0] ?? '', names, span };
}

function keysAbove({ parent }: Node): string[] {
  if (!parent) return [];
  return [...keysAbove(parent), ...(parent.type === 'object_elem' ? [partOf(parent, 'key')] : [])];
}

function collectionsIn({ text, span }: Written): Promise<Collection[]> {
  return withSyntaxTree(text, (root) => {
    const seen = new Map<string, number>();
    return root
      .descendantsOfType(['tuple', 'object'])
      .filter(({ startIndex, endIndex }) => startIndex >= span.start && endIndex <= span.end)
      .map((node) => {
        const path = JSON.stringify([node.type, keysAbove(node)]);
        seen.set(path, (seen.get(path) ?? 0) + 1);
        return {
          ...{ text, id: `${path} ${seen.get(path) ?? 0}`, isList: node.type === 'tuple' },
          inside: { start: node.startIndex + 1, end: node.endIndex - 1 },
          members: node.namedChildren
            .filter(({ type }) => type === 'expression' || type === 'object_elem')
            .map(elementOf),
        };
      });
  });
}

const hasComma = (text: string, { span }: Member): boolean => /^\s*,/.test(text.slice(span.end));

function withElement(element: Element, old: Collection, now: Collection): string {
  const { text, inside, members, isList } = now;
  const source = old.text.slice(element.span.start, element.span.end);
  const { before, after } = neighboursOf(element, old, now);
  const previous = before ?? (after ? undefined : members.at(-1));
  if (lineEnd(text, inside.start) === undefined || !members.every(({ span }) => hasOwnLines(text, span))) {
    if (previous) return inserted(text, previous.span.end, `, ${source}`);
    return after ? inserted(text, after.span.start, `${source}, `) : inserted(text, inside.start, source);
  }
  const lacksComma = isList && !(hasOwnLines(old.text, element.span) && hasComma(old.text, element));
  const placed = withLinesOf(element, old, now, lacksComma ? `${source},` : source);
  return isList && previous && !hasComma(text, previous) ? inserted(placed, previous.span.end, ',') : placed;
}

/** `now.text` with each element for this instance key that the attribute has lost. Its other elements stay as they are. */
export async function withKey(key: string, old: Written, now: Written): Promise<string> {
  let { text } = now;
  const gives = ({ names }: Element): boolean => names.includes(key);
  for (const was of await collectionsIn(old)) {
    const element = was.members.find(gives);
    if (!element) continue;
    const span = { start: now.span.start, end: now.span.end + text.length - now.text.length };
    const is = (await collectionsIn({ text, span })).find(({ id }) => id === was.id);
    if (is && !is.members.some(gives)) text = withElement(element, was, is);
  }
  return text;
}
