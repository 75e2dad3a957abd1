import { Language, Parser, type Node } from 'web-tree-sitter';
import { packageFile } from '../files/package-files.js';

let grammar: Promise<Language> | undefined;

/** The tree lives only while `read` runs. A node's indexes count UTF-16 units, as `slice` does. */
export async function withSyntaxTree<T>(text: string, read: (root: Node) => T): Promise<T> {
  grammar ??= Parser.init().then(() => Language.load(packageFile('dist/tree-sitter-hcl.wasm')));
  const language = await grammar;
  const parser = new Parser().setLanguage(language);
  const tree = parser.parse(text);
  try {
    if (!tree) throw new Error('The HCL parser gave no tree.');
    return read(tree.rootNode);
  } finally {
    tree?.delete();
    parser.delete();
  }
}
