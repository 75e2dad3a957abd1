import { isDeepStrictEqual } from 'node:util';
import { exactly, formatAddress, parseAddress, selects } from '../../../../../domain/plan/addresses.js';
import { unescapeString } from '../../../../../infra/hcl/strings.js';
import { blockKey } from '../../code/items.js';
import { addressIn } from '../../code/refactorings.js';
import { argumentSetting, followSettings, settingAt, type ModuleScope, type Setting } from '../../code/references.js';
import type { Code, Found } from './code.js';
import { withKey } from './keys.js';
import { Unrestorable, type Restorer } from './restorer.js';

const WHOLE_NUMBER = /^\d+$/;
const PLAIN_COUNT = /^(?:\d+|(?:var|local)\.[\w-]+)$/;

/** These settings, and whatever sets the locals and variables that they read now or read before the commit. */
function withTheirInputs({ old, draft }: Restorer, start: Setting[]): Promise<Setting[]> {
  return followSettings(start, async (location) => [
    ...(await old.expressionsAt(location)),
    ...(await draft.expressionsAt(location)),
  ]);
}

interface Versions {
  setting: Setting;
  old?: Found;
  dropped?: Found;
  now?: Found;
}

const valueIn = (found: Found | undefined): string | undefined => found?.item.attribute?.text;

/** Each variable file has its own value; anything else may have moved between its module's files. */
async function editsOfSetting(restorer: Restorer, setting: Setting): Promise<Versions[]> {
  const { location } = setting;
  const codes = [restorer.old, restorer.dropped, restorer.draft];
  const files = location.among
    ? new Set((await Promise.all(codes.map((code) => code.filesOf(location)))).flat())
    : [''];
  const versions: Versions[] = [];
  for (const file of files) {
    const lastIn = async (code: Code): Promise<Found | undefined> =>
      (await (file ? code.findIn(file, location.path) : code.find(location))).at(-1);
    const [old, dropped, now] = await Promise.all(codes.map(lastIn));
    if (valueIn(old) !== valueIn(dropped)) versions.push({ setting, old, dropped, now });
  }
  return versions;
}

/** Undoes the commit's edit of one attribute, unless it has been edited again since. */
async function revert(restorer: Restorer, { setting, old, dropped, now }: Versions): Promise<void> {
  if (valueIn(now) !== valueIn(dropped)) return;
  const holder = { ...setting.location, path: setting.location.path.slice(0, -1) };
  if (now) await restorer.set(now, valueIn(old));
  else if (holder.path[0] === 'locals' || !holder.path.length || (await restorer.draft.has(holder)))
    await restorer.restore(setting);
  if (now && old) restorer.restored.push({ ...setting, item: old.item });
}

async function forEachEdit(
  restorer: Restorer,
  start: Setting[],
  undo: (edit: Versions) => Promise<void>,
): Promise<void> {
  restorer.needsPlan = true;
  for (const setting of await withTheirInputs(restorer, start))
    for (const edit of await editsOfSetting(restorer, setting)) await undo(edit);
}

/** The key comes back wherever the block reads it: in `for_each`, and in the maps that it looks up by that key. */
async function restoreKey(restorer: Restorer, block: Setting, key: string): Promise<void> {
  const deciding = await withTheirInputs(restorer, [argumentSetting(block, 'for_each')]);
  const decides = (setting: Setting): boolean =>
    deciding.some((otherSetting) => isDeepStrictEqual(otherSetting, setting));
  await forEachEdit(restorer, await argumentsOf(restorer, block), async (edit) => {
    const { setting, old, now } = edit;
    const was = old?.item.span && old.item.attribute;
    const is = now?.item.span && now.item.attribute;
    if (!was || !is) {
      if (decides(setting) || valueIn(old)?.includes(key)) await revert(restorer, edit);
      return;
    }
    const attribute = await withKey(key, was, is, setting.location.path);
    if (attribute === is) return;
    restorer.draft.write(now.file, attribute.source.text);
    restorer.restored.push({ ...setting, item: { ...now.item, attribute } });
  });
}

/** A number is raised just far enough, so that instances above the orphans do not come back. */
async function restoreCount(restorer: Restorer, block: Setting, key: string): Promise<void> {
  const start = ['count', 'for_each'].map((name) => argumentSetting(block, name));
  const values = await Promise.all(
    (await withTheirInputs(restorer, start)).map(({ location }) => restorer.draft.find(location)),
  );
  const isPlain = WHOLE_NUMBER.test(key) && values.flat().every((match) => PLAIN_COUNT.test(valueIn(match) ?? ''));
  await forEachEdit(restorer, start, async (edit) => {
    const { old, now } = edit;
    if (!isPlain || !now || ![old, now].every((match) => WHOLE_NUMBER.test(valueIn(match) ?? '')))
      await revert(restorer, edit);
    else if (Number(valueIn(now)) <= Number(key)) await restorer.set(now, String(Number(key) + 1));
  });
}

/**
 * Edits `count` or `for_each` so that a block that is still in the code makes this instance again. `key` is as in an
 * address.
 */
function restoreInstance(restorer: Restorer, block: Setting, key: string): Promise<void> {
  return key.startsWith('["')
    ? restoreKey(restorer, block, unescapeString(key.slice(2, -2)))
    : restoreCount(restorer, block, key.slice(1, -1));
}

async function argumentsOf({ old, draft }: Restorer, block: Setting): Promise<Setting[]> {
  const versions = [...(await old.find(block.location)), ...(await draft.find(block.location))];
  const names = new Set(versions.flatMap(({ item }) => [...(item.block?.attributes.keys() ?? [])]));
  return [...names].map((name) => argumentSetting(block, name));
}

/** Undoes the commit's edits of a downloaded module's version and arguments, which decide what it declares. */
async function restoreCall(restorer: Restorer, call: Setting): Promise<void> {
  await forEachEdit(restorer, await argumentsOf(restorer, call), (edit) => revert(restorer, edit));
}

/** The engines refuse a `removed` block for something that is declared. */
async function dropRemovedBlocks(restorer: Restorer, scope: ModuleScope, address: string): Promise<void> {
  for (const found of (await restorer.draft.find({ folder: scope.folder, path: ['removed'] })).reverse()) {
    const from = found.item.block ? addressIn(found.item.block, 'from') : [];
    if (selects(parseAddress(scope.prefix + formatAddress(from)), parseAddress(address)))
      await restorer.set(found, undefined);
  }
}

/**
 * Walks down an orphan's address, and brings back each step of it that the code lacks. `wanted` is what the code has.
 */
export async function restoreOrphan(
  restorer: Restorer,
  root: ModuleScope,
  address: string,
  wanted: string[],
): Promise<void> {
  const steps = parseAddress(address);
  let scope = root;
  for (const [depth, { kind, name, key }] of steps.entries()) {
    const isResource = depth === steps.length - 1;
    const block = settingAt(scope, isResource ? blockKey('resource', kind, name) : blockKey('module', name));
    await dropRemovedBlocks(restorer, scope, address);
    const wasThere = await restorer.base.has(block.location);
    await restorer.restore(block);
    const [found] = await restorer.draft.find(block.location);
    if (!found) throw new Unrestorable(`The code before that commit has no ${kind}.${name} in ${scope.folder}.`);

    const isRepeated = key !== '' || ['count', 'for_each'].some((meta) => found.item.block?.attributes.has(meta));
    const isWanted = (): boolean =>
      wanted.some((other) => selects(exactly(steps.slice(0, depth + 1)), parseAddress(other)));
    if (wasThere && isRepeated && (isResource || !isWanted())) await restoreInstance(restorer, block, key);
    restorer.needsPlan ||= isRepeated || !isResource;
    if (isResource) return;
    const child = await restorer.enter(scope, name);
    if (!child && wasThere && (!isRepeated || isWanted())) await restoreCall(restorer, block);
    if (!child) return;
    scope = child;
  }
}
