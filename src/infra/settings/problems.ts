import { isAlias, isMap, isScalar, isSeq, type Document, type LineCounter } from 'yaml';
import type { z } from 'zod';
import type { Problem } from '../../ports/module.js';

const SHAPES: Record<string, string> = {
  string: 'a single value',
  array: 'a list',
  object: 'a map of keys',
  record: 'a map of keys',
};

function suggestion(key: string, known: string[]): string {
  const letters = (word: string): string =>
    Array.from(word.toLowerCase().replace(/[_-]|s$/g, ''))
      .sort()
      .join('');
  const isNear = (a: string, b: string): boolean =>
    Array.from(a).some((_, index) => a.slice(0, index) + a.slice(index + 1) === b);
  const near = known.find(
    (name) =>
      letters(name) === letters(key) || isNear(letters(name), letters(key)) || isNear(letters(key), letters(name)),
  );
  return near ? `; did you mean "${near}"?` : '';
}

/** No message quotes a value, because the value may be a secret that was put in the wrong place. */
export function explainIssue(issue: z.core.$ZodIssue, known: string[]): Problem[] {
  const { path } = issue;
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: `is not a known key${suggestion(key, known)}`,
      }));
    case 'invalid_key':
      return [{ path, message: issue.issues[0]?.message ?? issue.message }];
    case 'invalid_type':
      return [
        {
          path,
          message: issue.input === undefined ? 'is missing' : `must be ${SHAPES[issue.expected] ?? issue.expected}`,
        },
      ];
    default:
      return [{ path, message: issue.message }];
  }
}

/** The line of the deepest key on the path that the file has. */
export function findLine(path: PropertyKey[], document: Document, lines: LineCounter): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const marked: unknown = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!marked) break;
    offset = (marked as { range?: number[] }).range?.[0] ?? offset;
    node = pair ? pair.value : marked;
  }
  return lines.linePos(offset).line;
}
