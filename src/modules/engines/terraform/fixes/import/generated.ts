import type { Node } from 'web-tree-sitter';
import { isObject, type Json } from '../../../../../domain/json.js';
import { withSyntaxTree } from '../../../../../infra/hcl/syntax.js';

/** An argument or a block of a generated resource. Raw. */
export interface Setting {
  name: string;
  /** The names from the resource down to it, with dots and without positions. */
  path: string;
  /** Null for a block. */
  value: Json;
  /** The value is a document that goes through `jsonencode`. */
  isEncoded?: boolean;
  /** Set for a block. */
  inside?: Setting[];
  /** Why it is not written. Only what is `spare` can come back. */
  leftOut?: 'spare' | 'refused' | 'secret';
}

/** In these providers, an argument that is a list of objects may be written as blocks, with the unset parts left out. */
const TAKES_BLOCKS = /^(?:aws|azurerm)_/;

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

const partsOf = (node: Node, type: string): Node[] => node.namedChildren.filter((child) => child.type === type);

function stringOf(quoted: string): string {
  return quoted
    .slice(1, -1)
    .replace(/\\(?:u(\w{4})|U(\w{8})|(.))|([$%])\4\{/g, (_, ...[short, long, char, sign]: (string | undefined)[]) => {
      if (sign) return `${sign}{`;
      return char ? (ESCAPES[char] ?? char) : String.fromCodePoint(parseInt(short ?? long ?? '', 16));
    });
}

function encodedIn(expression: Node): Node | undefined {
  const [call] = partsOf(expression, 'function_call');
  return call?.text.startsWith('jsonencode(') ? call.descendantsOfType('expression')[0] : undefined;
}

/** The generators write literals and `jsonencode` alone. Anything else reads as null, and so is never copied. */
function valueOf(node: Node | null | undefined): Json {
  const document = node && encodedIn(node);
  if (document) return JSON.stringify(valueOf(document));
  switch (node?.type) {
    case 'expression':
    case 'literal_value':
    case 'collection_value':
    case 'operation':
      return valueOf(node.firstNamedChild);
    case 'string_lit':
      return stringOf(node.text);
    case 'numeric_lit':
    case 'unary_operation':
      return Number(node.text);
    case 'bool_lit':
      return node.text === 'true';
    case 'tuple':
      return partsOf(node, 'expression').map(valueOf);
    case 'object':
      return Object.fromEntries(
        partsOf(node, 'object_elem').map((entry) => {
          const key = entry.childForFieldName('key')?.text ?? '';
          return [key.startsWith('"') ? stringOf(key) : key, valueOf(entry.childForFieldName('val'))];
        }),
      );
    default:
      return null;
  }
}

function argument(name: string, value: Json, above: string, takesBlocks: boolean): Setting[] {
  const path = above + name;
  if (!takesBlocks || !Array.isArray(value) || value.length === 0 || !value.every(isObject))
    return [{ name, path, value }];
  return value.map((item) => {
    const inside = Object.entries(item).flatMap(([key, part]) => argument(key, part, `${path}.`, takesBlocks));
    return { name, path, value: null, inside };
  });
}

function settingsOf(block: Node, above: string, takesBlocks: boolean): Setting[] {
  return partsOf(block, 'body')
    .flatMap(({ namedChildren }) => namedChildren)
    .flatMap((node): Setting[] => {
      const name = node.firstNamedChild?.text ?? '';
      const path = above + name;
      if (node.type === 'block')
        return [{ name, path, value: null, inside: settingsOf(node, `${path}.`, takesBlocks) }];
      const [expression] = node.type === 'attribute' ? partsOf(node, 'expression') : [];
      if (!expression) return [];
      // After a body's last argument, a comment belongs to the block.
      if (/^#\s*sensitive/.test((node.nextSibling ?? node.parent?.nextSibling)?.text ?? ''))
        return [{ name, path, value: null, leftOut: 'secret' }];
      const document = encodedIn(expression);
      if (document) return [{ name, path, value: valueOf(document), isEncoded: true }];
      return argument(name, valueOf(expression), above, takesBlocks);
    });
}

/** What `-generate-config-out` wrote, by address. */
export function readGenerated(code: string): Promise<Map<string, Setting[]>> {
  return withSyntaxTree(code, (file) => {
    const blocks = partsOf(file, 'body').flatMap((body) => partsOf(body, 'block'));
    return new Map(
      blocks.map((block) => {
        const address = partsOf(block, 'string_lit')
          .map(({ text }) => stringOf(text))
          .join('.');
        return [address, settingsOf(block, '', TAKES_BLOCKS.test(address))];
      }),
    );
  });
}

/** At every depth. */
export function everySetting(settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => [setting, ...everySetting(setting.inside ?? [])]);
}

/** Those that would be written, at every depth. */
export function writtenSettings(settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => (setting.leftOut ? [] : [setting, ...writtenSettings(setting.inside ?? [])]));
}
