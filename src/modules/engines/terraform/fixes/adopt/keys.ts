import { hasOwnLines, inserted, nextLineStart } from '../../../../../infra/hcl/lines.js';
import { parseHcl } from '../../../../../infra/hcl/parse.js';
import { constantOf, textAt, type Attribute, type Expression } from '../../../../../infra/hcl/syntax.js';
import { childrenOf, descendantsOf } from '../../../../../infra/hcl/walk.js';
import { attributesAt } from '../../code/items.js';
import { neighboursOf, withLinesOf, type Member, type Members } from './put-back.js';

interface Element extends Member {
  /** The instance keys that the element may give: its own key, or any string of an object in a list. */
  names: string[];
}

/** A list or a map that is written out. */
interface Collection extends Members {
  /** Finds the same collection in another version of the expression. */
  id: string;
  isList: boolean;
  members: Element[];
}

/** An object's key, or a value, as text. */
const plain = (expression: Expression): string => String(constantOf(expression) ?? textAt(expression));

function elementsOf(collection: Expression<'tuple' | 'object'>): Element[] {
  if (collection.kind === 'object')
    return collection.entries.map((entry) => ({ key: plain(entry.key), names: [plain(entry.key)], span: entry }));
  return collection.items.map((item) => {
    const object = descendantsOf(item).find((inner) => inner.kind === 'object');
    const names = object?.entries.map(({ value }) => plain(value)) ?? [plain(item)];
    return { key: names[0] ?? '', names, span: item.withParentheses ?? item };
  });
}

function collectionsIn({ value, source: { text } }: Attribute): Collection[] {
  const collections: Collection[] = [];
  const seen = new Map<string, number>();
  const visit = (expression: Expression, keysAbove: string[]): void => {
    if (expression.kind === 'tuple' || expression.kind === 'object') {
      const path = JSON.stringify([expression.kind, keysAbove]);
      seen.set(path, (seen.get(path) ?? 0) + 1);
      collections.push({
        text,
        id: `${path} ${seen.get(path) ?? 0}`,
        isList: expression.kind === 'tuple',
        inside: { start: expression.start + 1, end: expression.end - 1 },
        members: elementsOf(expression),
      });
    }
    if (expression.kind === 'object')
      for (const entry of expression.entries) visit(entry.value, [...keysAbove, plain(entry.key)]);
    else for (const child of childrenOf(expression)) visit(child, keysAbove);
  };
  visit(value, []);
  return collections;
}

const hasComma = (text: string, { span }: Member): boolean => /^\s*,/.test(text.slice(span.end));

function withElement(element: Element, old: Collection, now: Collection): string {
  const { text, inside, members, isList } = now;
  const source = old.text.slice(element.span.start, element.span.end);
  const { before, after } = neighboursOf(element, old, now);
  const previous = before ?? (after ? undefined : members.at(-1));
  if (nextLineStart(text, inside.start) === undefined || !members.every(({ span }) => hasOwnLines(text, span))) {
    if (previous) return inserted(text, previous.span.end, `, ${source}`);
    return after ? inserted(text, after.span.start, `${source}, `) : inserted(text, inside.start, source);
  }
  const lacksComma = isList && !(hasOwnLines(old.text, element.span) && hasComma(old.text, element));
  const placed = withLinesOf(element, old, now, lacksComma ? `${source},` : source);
  return isList && previous && !hasComma(text, previous) ? inserted(placed, previous.span.end, ',') : placed;
}

/**
 * Puts back each element for this instance key that an attribute has lost, and leaves its other elements as they are.
 * It returns the attribute in the edited text of its file. `path` leads to the attribute.
 */
export async function withKey(key: string, old: Attribute, now: Attribute, path: string[]): Promise<Attribute> {
  let edited = now;
  const gives = ({ names }: Element): boolean => names.includes(key);
  for (const was of collectionsIn(old)) {
    const element = was.members.find(gives);
    const is = element && collectionsIn(edited).find(({ id }) => id === was.id);
    if (!is || is.members.some(gives)) continue;
    const file = await parseHcl(withElement(element, was, is));
    edited = attributesAt(file, path).find(({ start }) => start === now.start) ?? edited;
  }
  return edited;
}
