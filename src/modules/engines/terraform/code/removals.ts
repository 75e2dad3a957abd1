import { dirname } from 'node:path';
import { formatAddress, parseAddress } from '../../../../domain/plan/addresses.js';
import { unescapeString } from '../../../../infra/hcl/strings.js';
import { constantOf, textAt, type Attribute, type Body, type Expression } from '../../../../infra/hcl/syntax.js';
import { descendantsOf } from '../../../../infra/hcl/walk.js';
import type { RepositoryModule } from '../../../../ports/root.js';
import { attributesAt, blockKey, chainsTo } from './items.js';
import { CODE_FILE } from './module-files.js';
import { argumentSetting, followSettings, moduleScopes, settingAt, type Location, type Setting } from './references.js';

/** Some of a root's files at one commit, by path from the top of the repository. Later variable files win. */
export type Files = Map<string, Body>;

/** A kind of edit that makes an orphan. */
export interface Removal {
  /** What such a commit did, in words. */
  basis: string;
  /** Such an edit can make an orphan, but the code alone does not show that this one did. */
  isGuess?: true;
  /** `before` and `after` hold the files that one commit changed. */
  happened(before: Files, after: Files): boolean;
}

export interface CurrentCode {
  modules: RepositoryModule[];
  files: Files;
  /** The addresses that the code still declares. */
  wanted: string[];
}

function bodiesAt(files: Files, { folder, among }: Location): Body[] {
  return [...files].flatMap(([file, body]) => {
    const isCode = CODE_FILE.test(file);
    return (among ? !isCode : isCode && dirname(file) === folder) ? body : [];
  });
}

function attributesIn(files: Files, location: Location): Attribute[] {
  const all = bodiesAt(files, location).flatMap((body) => attributesAt(body, location.path));
  return location.among ? all.slice(-1) : all;
}

function has(files: Files, { location }: Setting): boolean {
  return bodiesAt(files, location).some((body) => chainsTo(body, location.path).length > 0);
}

/**
 * Returns how to read, from any files, these settings and whatever sets the variables and locals that they read now.
 */
async function withInputs(start: Setting[], current: Files): Promise<(files: Files) => Attribute[]> {
  const settings = await followSettings(start, (location) => attributesIn(current, location).map(({ value }) => value));
  return (files) => settings.flatMap(({ location }) => attributesIn(files, location));
}

function inputChanged(block: Setting, deciding: (files: Files) => Attribute[], basis: string): Removal {
  const textIn = (files: Files): string =>
    deciding(files)
      .map(({ text }) => text.replace(/\s+/g, ' '))
      .join('\n');
  const isNew = (before: Files, after: Files): boolean => !has(before, block) && has(after, block);
  return {
    basis,
    isGuess: true,
    happened: (before, after) => !isNew(before, after) && textIn(before) !== textIn(after),
  };
}

/**
 * Whether an instance's key is written here: as a string, as an object's key, or in JSON or YAML that a string holds.
 */
function holdsKey(expression: Expression, key: string): boolean {
  if (expression.kind === 'object' && expression.entries.some((entry) => String(constantOf(entry.key)) === key))
    return true;
  const isText = expression.kind === 'invalid' || ('heredoc' in expression && expression.heredoc !== undefined);
  const text = isText ? textAt(expression) : constantOf(expression);
  const escaped = key.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  const asKey = new RegExp(`"${escaped}"|(?<![\\w.-])${escaped}\\s*[=:]`);
  return typeof text === 'string' && (text === key || (isText && asKey.test(text)) || text.includes(`"${key}"`));
}

/** `key` is as in an address, with its brackets. */
async function repetitionChanged(block: Setting, key: string, current: Files): Promise<Removal> {
  const deciding = await withInputs([argumentSetting(block, 'count'), argumentSetting(block, 'for_each')], current);
  if (!key.startsWith('["'))
    return inputChanged(block, deciding, 'last changed its count or for_each, or what that reads');
  const name = unescapeString(key.slice(2, -2));
  const hasKey = (files: Files): boolean =>
    deciding(files).some(({ value }) => descendantsOf(value).some((expression) => holdsKey(expression, name)));
  return { basis: 'removed its key', happened: (before, after) => hasKey(before) && !hasKey(after) };
}

/** The edit that would have made an address an orphan. It walks down the address until the code no longer has it. */
export async function removalThatOrphans(
  address: string,
  { modules, files, wanted }: CurrentCode,
): Promise<Removal | undefined> {
  const scopes = moduleScopes(modules);
  const steps = parseAddress(address);
  let scope = scopes.get('');
  for (const [depth, { kind, name, key }] of steps.entries()) {
    if (!scope) break;
    const isResource = depth === steps.length - 1;
    const block = settingAt(scope, isResource ? blockKey('resource', kind, name) : blockKey('module', name));
    if (!has(files, block)) {
      const basis = isResource ? 'removed its block' : `removed the call of module.${name}`;
      return { basis, happened: (before, after) => has(before, block) && !has(after, block) };
    }
    const isRepeated = key !== '' || ['count', 'for_each'].some((meta) => has(files, argumentSetting(block, meta)));
    const walked = `${formatAddress(steps.slice(0, depth + 1))}.`;
    if (isResource || (isRepeated && !wanted.some((other) => other.startsWith(walked))))
      return repetitionChanged(block, key, files);

    scope = scopes.get(`${scope.prefix}module.${name}.`);
    // What a module from outside the repository declares changes with its version, or with any of its arguments.
    if (!scope)
      return inputChanged(
        block,
        await withInputs([block], files),
        `last changed the call of module.${name}, or what that reads`,
      );
  }
  return undefined;
}
