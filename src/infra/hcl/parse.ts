import { Language, Parser, type Node } from 'web-tree-sitter';
import { packageFile } from '../files/paths.js';
import { jsonBody, readJson, type LabelCounts } from './json.js';
import { verbatimSource, type Expression, type HclFile, type Range, type Source } from './syntax.js';
import { TreeReader } from './tree-reader.js';

export interface Token extends Range {
  type: string;
  text: string;
}

/** `fmt` changes nothing inside these. */
const WHOLE_TOKENS = ['string_lit', 'quoted_template', 'heredoc_template', 'comment'];

let loadedGrammar: Promise<Language> | undefined;

function loadGrammar(): Promise<Language> {
  return (loadedGrammar ??= Parser.init().then(() => Language.load(packageFile('dist/tree-sitter-hcl.wasm'))));
}

/** The tree is in WebAssembly memory, which no garbage collector frees. So it lives only while `read` runs. */
function withTree<T>(grammar: Language, text: string, read: (root: Node) => T): T {
  const parser = new Parser().setLanguage(grammar);
  const tree = parser.parse(text);
  try {
    if (!tree) throw new Error('The HCL parser gave no tree.');
    return read(tree.rootNode);
  } finally {
    tree?.delete();
    parser.delete();
  }
}

/** Parses a part of a source as one expression. Undefined if it has a syntax error. */
function expressionAt(
  grammar: Language,
  source: Source,
  range: Range,
  dialect: Expression['dialect'],
): Expression | undefined {
  const prefix = 'x=';
  return withTree(grammar, prefix + source.text.slice(range.start, range.end), (root) => {
    const [node] = root.hasError ? [] : root.descendantsOfType('expression');
    return node && new TreeReader(source, dialect, range.start - prefix.length).expression(node);
  });
}

function templateDocumentAt(grammar: Language, source: Source, range: Range): Expression | undefined {
  if (!/^\s*[[{]/.test(source.text.slice(range.start, range.end))) return undefined;
  const document = expressionAt(grammar, source, range, 'json-template');
  return document?.kind === 'object' || document?.kind === 'tuple' ? document : undefined;
}

/** Reads what it can of a file with syntax errors. Reporting those is the engine's job. */
export async function parseHcl(code: Source | string): Promise<HclFile> {
  const source = typeof code === 'string' ? verbatimSource(code) : code;
  const grammar = await loadGrammar();
  const reader = new TreeReader(source, 'hcl');
  const file = withTree(grammar, source.text, (root) => reader.file(root));
  for (const heredoc of reader.heredocs) heredoc.document = templateDocumentAt(grammar, source, heredoc);
  return file;
}

/** Reads HCL's JSON syntax. Without `labelCounts` the file holds only values: it has no blocks and no templates. */
export async function parseJson(source: Source, labelCounts?: LabelCounts): Promise<HclFile> {
  const grammar = await loadGrammar();
  // A heredoc is a template in which a backslash or a quote needs no escape.
  const parseTemplate = (text: string): Expression => {
    const heredoc = verbatimSource(`<<END_OF_JSON_STRING\n${text}\nEND_OF_JSON_STRING\n`, source.path);
    const whole = { source: heredoc, start: 0, end: heredoc.text.length };
    return expressionAt(grammar, heredoc, whole, 'hcl') ?? { ...whole, dialect: 'hcl', kind: 'invalid', inner: [] };
  };
  const json = readJson(source, labelCounts && parseTemplate);
  const whole = { start: 0, end: source.text.length };
  const body = json ? jsonBody(json, labelCounts) : { attributes: new Map(), blocks: [] };
  return {
    ...whole,
    ...body,
    source,
    type: '',
    labels: [],
    dialect: 'json',
    inside: whole,
    hasError: !json,
    comments: [],
  };
}

/**
 * Reads a JSON object or list that has `${…}` in it, as a template file does. Undefined if the text is anything else.
 */
export async function parseJsonTemplate(source: Source): Promise<Expression | undefined> {
  return templateDocumentAt(await loadGrammar(), source, { start: 0, end: source.text.length });
}

function tokensBelow(node: Node): Token[] {
  if (node.childCount > 0 && !WHOLE_TOKENS.includes(node.type)) return node.children.flatMap(tokensBelow);
  const text = node.text.trimStart();
  return text ? [{ type: node.type, text, start: node.endIndex - text.length, end: node.endIndex }] : [];
}

/** The tokens of native syntax, for work on its layout. A string, a heredoc and a comment are one token each. */
export async function tokenize(text: string): Promise<Token[]> {
  return withTree(await loadGrammar(), text, tokensBelow);
}
