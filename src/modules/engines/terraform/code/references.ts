import type { Node } from 'web-tree-sitter';
import { withSyntaxTree } from '../../../../infra/hcl/syntax.js';
import type { Place } from '../fixes/adopt/code.js';
import { attributeKey, blockKey } from './items.js';

/** One module, as it is reached from the root. */
export interface Scope {
  folder: string;
  /** The start of its resources' addresses, without keys. */
  prefix: string;
  caller?: { scope: Scope; name: string };
}

export interface Setting {
  scope: Scope;
  place: Place;
}

function namesAfter({ nextNamedSibling: next }: Node): string[] {
  return next?.type === 'get_attr' ? [next.lastNamedChild?.text ?? '', ...namesAfter(next)] : [];
}

/** The names in each reference of a block or an attribute, such as `['var', 'size']`. Text and comments hold none. */
export function referencesIn(source: string): Promise<string[][]> {
  return withSyntaxTree(`${source}\n`, (root) =>
    root.descendantsOfType('variable_expr').map((node) => [node.text, ...namesAfter(node)]),
  );
}

/** Where a variable gets its value from outside its module. */
export function valueOf(scope: Scope, name: string): Setting {
  const { folder, caller } = scope;
  if (!caller) return { scope, place: { folder, among: 'variable files', path: [attributeKey(name)] } };
  const path = [blockKey('module', caller.name), attributeKey(name)];
  return { scope: caller.scope, place: { folder: caller.scope.folder, path } };
}

/** The attributes that may set a local or a variable. */
export function settingsOf([kind, name = '']: string[], scope: Scope): Setting[] {
  const at = (...path: string[]): Setting => ({ scope, place: { folder: scope.folder, path } });
  if (kind === 'local') return [at('locals', attributeKey(name))];
  return kind === 'var' ? [at(blockKey('variable', name), attributeKey('default')), valueOf(scope, name)] : [];
}
