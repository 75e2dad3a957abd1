import type { Expression } from '../../../../infra/hcl/syntax.js';
import { referencesIn } from '../../../../infra/hcl/walk.js';
import type { RepositoryModule } from '../../../../ports/root.js';
import { attributeKey, blockKey } from './items.js';

// Terraform's rules for where a variable or a local gets its value. They give locations and read no file, so the same
// rules serve the checkout, an earlier commit and a draft.

/** One module, as it is reached from the root. */
export interface ModuleScope {
  folder: string;
  /** The start of its resources' addresses, without instance keys. */
  prefix: string;
  /** The module that calls this one, and the name of the call. Undefined for the root. */
  caller?: { scope: ModuleScope; name: string };
}

/** Where a block or an attribute would be, in any version of the code. */
export interface Location {
  folder: string;
  /** The keys of the items that lead to it. */
  path: string[];
  /** Without this, it is among the code files of the folder. */
  among?: 'variable files';
}

export interface Setting {
  /** The module in which the references at that location are looked up. */
  scope: ModuleScope;
  location: Location;
}

export function childScope(scope: ModuleScope, name: string, folder: string): ModuleScope {
  return { folder, prefix: `${scope.prefix}module.${name}.`, caller: { scope, name } };
}

/** The scope of each module whose code is at hand, by prefix. */
export function moduleScopes(modules: RepositoryModule[]): Map<string, ModuleScope> {
  const scopes = new Map<string, ModuleScope>();
  for (const { prefix, folder } of modules.toSorted((a, b) => a.prefix.length - b.prefix.length)) {
    const [, callerPrefix, name = ''] = /^(.*)module\.([^.]+)\.$/.exec(prefix) ?? [];
    const caller = callerPrefix === undefined ? undefined : scopes.get(callerPrefix);
    if (folder !== undefined) scopes.set(prefix, caller ? childScope(caller, name, folder) : { folder, prefix });
  }
  return scopes;
}

export function settingAt(scope: ModuleScope, ...path: string[]): Setting {
  return { scope, location: { folder: scope.folder, path } };
}

/** One argument of the block at a setting. */
export function argumentSetting({ scope, location }: Setting, name: string): Setting {
  return settingAt(scope, ...location.path, attributeKey(name));
}

export function localSetting(scope: ModuleScope, name: string): Setting {
  return settingAt(scope, 'locals', attributeKey(name));
}

export function defaultSetting(scope: ModuleScope, variable: string): Setting {
  return settingAt(scope, blockKey('variable', variable), attributeKey('default'));
}

/** Where a variable is given its value: in the call of its module, or for the root in the variable files. */
export function givenSetting(scope: ModuleScope, variable: string): Setting {
  const { folder, caller } = scope;
  if (caller) return settingAt(caller.scope, blockKey('module', caller.name), attributeKey(variable));
  return { scope, location: { folder, among: 'variable files', path: [attributeKey(variable)] } };
}

/** The settings that may give a reference its value. There are none for anything but `var.NAME` and `local.NAME`. */
export function settingsFor([kind, name = '']: string[], scope: ModuleScope): Setting[] {
  if (kind === 'local') return [localSetting(scope, name)];
  return kind === 'var' ? [defaultSetting(scope, name), givenSetting(scope, name)] : [];
}

/**
 * These settings and all that they depend on, each once.
 *
 * `read` gives the expressions at a location, from whichever versions of the code the caller cares about.
 * `next` gives the settings behind one reference. By default it follows variables and locals.
 */
export async function followSettings(
  start: Setting[],
  read: (location: Location) => Expression[] | Promise<Expression[]>,
  next = (names: string[], from: Setting): Setting[] => settingsFor(names, from.scope),
): Promise<Setting[]> {
  const all = new Map(start.map((setting) => [JSON.stringify(setting), setting]));
  // The loop also visits the entries that it adds.
  for (const setting of all.values()) {
    for (const { names } of (await read(setting.location)).flatMap(referencesIn))
      for (const input of next(names, setting)) all.set(JSON.stringify(input), input);
  }
  return [...all.values()];
}
