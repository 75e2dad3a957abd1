import { LineCounter, parseDocument, type Document, type YAMLError } from 'yaml';
import { messageOf, UserError } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import type { Problem } from '../../ports/module.js';
import { findLine } from './problems.js';

const MOST_PROBLEMS = 20;
const MOST_ALIASES = 10_000;

/** The parser names the rule that was broken. For pasted text that is seldom the cause, so likely causes come first. */
function describeSyntax({ code, message, pos: [start] }: YAMLError, text: string): string {
  if (code === 'RESOURCE_EXHAUSTION') return 'it is nested far deeper than any setting is.';
  if (/^\s*```/.test(text)) return 'it starts with a code fence. Remove that.';
  const said = message.split('\n')[0] ?? '';
  if (text.includes('\u00a0'))
    return `${said}. It holds a no-break space, as text from a web page does; use plain ones`;
  return code === 'BAD_SCALAR_START' || text[start - 1] === '*' || text[start] === '*'
    ? `${said}. Put the value in quotes`
    : said;
}

/** A YAML file that a person wrote, with every scalar as text. Its errors give a line's number and never its text. */
export class YamlFile {
  /** Undefined for an empty file. */
  readonly content: unknown;
  private readonly document: Document;
  private readonly lineCounter = new LineCounter();

  constructor(
    text: string,
    private readonly name: string,
  ) {
    const { lineCounter } = this;
    // The parser does not take a lone carriage return for a line break, so a comment would silently swallow the settings after it.
    if (/\r(?!\n)/.test(text))
      throw new UserError(`${name}: a line ends in a carriage return alone. Save it with LF or CRLF.`);
    // The parser's own pretty errors quote the line, which may hold a secret.
    const options = { schema: 'failsafe', merge: true, lineCounter, prettyErrors: false, logLevel: 'silent' } as const;
    this.document = parseDocument(text, options);
    const [syntax] = this.document.errors;
    if (syntax) {
      const { line } = lineCounter.linePos(syntax.pos[0]);
      throw new UserError(`${name}:${line}: ${describeSyntax(syntax, text)}`);
    }
    try {
      this.content = this.document.contents ? this.document.toJS({ maxAliasCount: MOST_ALIASES }) : undefined;
    } catch (error) {
      if (messageOf(error).startsWith('Excessive alias count'))
        throw new UserError(`${name}: its aliases expand to more than the limit of ${MOST_ALIASES} values.`);
      const alias = `*${messageOf(error).split(': ').at(-1) ?? ''}`;
      const line = text.split('\n').findIndex((candidate) => candidate.includes(alias)) + 1;
      throw new UserError(`${name}:${line || 1}: ${messageOf(error)}. Put a value that starts with * in quotes.`);
    }
  }

  locate(path: PropertyKey[]): string {
    return `${this.name}:${findLine(path, this.document, this.lineCounter)}`;
  }

  toError(problems: Problem[]): UserError {
    const line = ({ path }: Problem): number => findLine(path, this.document, this.lineCounter);
    const all = [...problems]
      .sort((a, b) => line(a) - line(b))
      .map(({ path, message }) => `${this.locate(path)}: ${path.map(String).join('.') || 'the file'} ${message}`);
    const lines = unique(all);
    const more = lines.length > MOST_PROBLEMS ? [`and ${lines.length - MOST_PROBLEMS} more`] : [];
    return new UserError([...lines.slice(0, MOST_PROBLEMS), ...more].join('\n'));
  }
}
