import { secretsIn } from '../../../../domain/secrets/collect.js';
import { textAt, type Block, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import { descendantsOf, expressionsIn, literalsIn, referencesIn } from '../../../../infra/hcl/walk.js';
import type { RepositoryModule } from '../../../../ports/root.js';
import { attributeKey, attributesAt, blockItem, blockKey } from './items.js';
import { isSensitive, readModule } from './module-files.js';
import {
  argumentSetting,
  followSettings,
  moduleScopes,
  settingAt,
  settingsFor,
  type Location,
  type Setting,
} from './references.js';

/** The argument of each `sensitive()` in a block. An expression that has a syntax error and a call counts whole. */
function markedExpressions(block: Block): Expression[] {
  return expressionsIn(block)
    .flatMap(descendantsOf)
    .flatMap((expression) => {
      if (expression.kind === 'invalid') return /\bsensitive\(/.test(textAt(expression)) ? [expression] : [];
      return expression.kind === 'call' && /^(?:core::)?sensitive$/.test(expression.name) ? expression.items : [];
    });
}

/**
 * The literals that reach a module's sensitive variable or output, or `sensitive()`, through variables, locals and
 * outputs. A plan that fails does not say which values are sensitive, and a provider's error can quote any of them.
 */
export async function secretsMarkedInCode(
  modules: RepositoryModule[],
  valuesGivenToRoot: (variable: string) => string[],
): Promise<string[]> {
  const scopes = moduleScopes(modules);
  const bodies = new Map<string, Body>();
  for (const { folder } of scopes.values()) if (!bodies.has(folder)) bodies.set(folder, await readModule(folder));

  const read = ({ folder, path, among }: Location): Expression[] => {
    const body = among ? undefined : bodies.get(folder);
    return body ? attributesAt(body, path).map(({ value }) => value) : [];
  };
  const next = (names: string[], { scope, location }: Setting): Setting[] => {
    const [kind, name = '', output = ''] = names;
    const child = kind === 'module' ? scopes.get(`${scope.prefix}module.${name}.`) : undefined;
    if (child) return [settingAt(child, blockKey('output', output), attributeKey('value'))];
    if (kind === 'each' && name === 'value')
      return [settingAt(scope, location.path[0] ?? '', attributeKey('for_each'))];
    return settingsFor(names, scope);
  };

  const literals: string[] = [];
  const marked: Setting[] = [];
  for (const scope of scopes.values()) {
    for (const block of bodies.get(scope.folder)?.blocks ?? []) {
      const setting = settingAt(scope, blockItem(block).key);
      if (block.type === 'variable' && isSensitive(block)) marked.push(...settingsFor(['var', ...block.labels], scope));
      if (block.type === 'output' && isSensitive(block)) marked.push(argumentSetting(setting, 'value'));
      for (const expression of markedExpressions(block)) {
        literals.push(...literalsIn(expression));
        marked.push(...referencesIn(expression).flatMap(({ names }) => next(names, setting)));
      }
    }
  }
  for (const { location } of await followSettings(marked, read, next)) {
    const variable = location.among && location.path.join().slice(1);
    literals.push(...(variable ? valuesGivenToRoot(variable) : read(location).flatMap(literalsIn)));
  }
  return secretsIn(literals);
}
