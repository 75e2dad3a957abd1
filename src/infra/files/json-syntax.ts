// What `JSON.parse` cannot do: read documents one after another, and say where an error is without quoting the text.
import { createRequire } from 'node:module';
import type * as Jsonc from 'jsonc-parser';
import { DEEPEST_NESTING, type Json } from '../../domain/json.js';

/** Loaded only for a text that `JSON.parse` has refused, so that reading a plain file does not pay for it. */
const loadParser = (): typeof Jsonc => createRequire(import.meta.url)('jsonc-parser') as typeof Jsonc;

const REASONS: Partial<Record<ReturnType<typeof Jsonc.printParseErrorCode>, string>> = {
  PropertyNameExpected: 'a key in double quotes is expected',
  ValueExpected: 'a value is expected',
  ColonExpected: 'a colon is expected',
  CommaExpected: 'a comma is expected',
  CloseBraceExpected: 'a closing brace is expected',
  CloseBracketExpected: 'a closing bracket is expected',
  EndOfFileExpected: 'more follows the end of the document',
  InvalidCommentToken: 'JSON has no comments',
  UnexpectedEndOfString: 'a string is not closed',
  InvalidUnicode: 'a string has a wrong escape',
  InvalidEscapeCharacter: 'a string has a wrong escape',
  InvalidCharacter: 'a string has a control character',
};

/** A syntax error. It gives a position and a reason, and never the text, which may hold secrets. */
export class JsonSyntaxError extends Error {
  override name = 'JsonSyntaxError';
  readonly line: number;
  readonly column: number;

  constructor(
    text: string,
    offset: number,
    readonly reason: string,
  ) {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    const column = (lines.at(-1)?.length ?? 0) + 1;
    super(`at line ${lines.length}, column ${column}, ${reason}`);
    this.line = lines.length;
    this.column = column;
  }
}

interface Search {
  /** Where the document starts in the text. */
  start?: number;
  /** Whether comments and trailing commas are allowed. */
  isLoose?: boolean;
}

/** The first error in a text that is not JSON. */
export function syntaxErrorIn(text: string, { start = 0, isLoose = false }: Search = {}): JsonSyntaxError {
  const { visit, printParseErrorCode } = loadParser();
  let reached = start;
  const note = (offset: number): void => {
    reached = start + offset;
  };
  const onError = (code: Jsonc.ParseErrorCode, offset: number, length: number): never => {
    const name = printParseErrorCode(code);
    const isCut = start + offset + length >= text.trimEnd().length && (length === 0 || name.startsWith('Unexpected'));
    if (isCut) throw new JsonSyntaxError(text, text.trimEnd().length, 'the text ends before the document does');
    throw new JsonSyntaxError(text, start + offset, REASONS[name] ?? 'this is not JSON');
  };
  try {
    const options = { disallowComments: !isLoose, allowTrailingComma: isLoose };
    visit(text.slice(start), { onError, onObjectBegin: note, onArrayBegin: note }, options);
  } catch (error) {
    if (error instanceof JsonSyntaxError) return error;
  }
  // The parser is recursive, so it gives up on a text that is far too deep.
  return new JsonSyntaxError(text, reached, `it is nested deeper than the limit of ${DEEPEST_NESTING} levels`);
}

/** Why `embeddedJson` gives nothing for a text. */
export function describeUnreadable(text: string): string {
  try {
    JSON.parse(text);
    return `it must be an object or a list of at most ${DEEPEST_NESTING} levels`;
  } catch {
    return syntaxErrorIn(text).message;
  }
}

/** Where each document starts and ends. The last one ends with the text, even if it is not closed. */
function* documentsIn(text: string): Generator<[start: number, end: number]> {
  const scanner = loadParser().createScanner(text, false);
  let start = 0;
  let depth = 0;
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const first = text.charAt(scanner.getTokenOffset());
    if (depth === 0) {
      // Files that were joined may each bring a byte order mark, which counts as white space here.
      if (text.slice(scanner.getTokenOffset(), scanner.getPosition()).trim() === '') continue;
      start = scanner.getTokenOffset();
    }
    if (first === '{' || first === '[') depth++;
    else if (first === '}' || first === ']') depth--;
    if (depth <= 0) yield [start, scanner.getPosition()];
  }
  if (depth > 0) yield [start, text.length];
}

/** One document, or several with or without white space between them. Throws a `JsonSyntaxError`. */
export function parseDocuments(text: string): Json[] {
  try {
    return [JSON.parse(text) as Json];
  } catch {
    return Array.from(documentsIn(text), ([start, end]) => {
      try {
        return JSON.parse(text.slice(start, end)) as Json;
      } catch {
        throw syntaxErrorIn(text, { start });
      }
    });
  }
}
