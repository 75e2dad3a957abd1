import { isDeepStrictEqual } from 'node:util';
import type { Code, Found } from './code.js';
import { attributeKey } from '../../code/items.js';
import { withKey } from './keys.js';
import { referencesIn, settingsOf, type Setting } from '../../code/references.js';
import type { Restorer } from './restorer.js';

const WHOLE_NUMBER = /^\d+$/;
const PLAIN_COUNT = /^(?:\d+|(?:var|local)\.[\w-]+)$/;

const argumentOf = ({ scope, place }: Setting, name: string): Setting => ({
  scope,
  place: { ...place, path: [...place.path, attributeKey(name)] },
});

/** These, and whatever sets the locals and variables that they read or used to read. */
async function withTheirInputs({ old, draft }: Restorer, start: Setting[]): Promise<Setting[]> {
  const all = new Map(start.map((setting) => [JSON.stringify(setting), setting]));
  for (const { scope, place } of all.values()) {
    for (const { source } of [...(await old.find(place)), ...(await draft.find(place))]) {
      const inputs = (await referencesIn(source)).flatMap((names) => settingsOf(names, scope));
      for (const input of inputs) all.set(JSON.stringify(input), input);
    }
  }
  return [...all.values()];
}

interface Versions {
  setting: Setting;
  old?: Found;
  dropped?: Found;
  now?: Found;
}

const valueIn = (found: Found | undefined): string | undefined => found?.item.value?.text;

/** Each variable file has its own value; anything else may have moved between its module's files. */
async function versionsOf(restorer: Restorer, setting: Setting): Promise<Versions[]> {
  const { place } = setting;
  const codes = [restorer.old, restorer.dropped, restorer.draft];
  const files = place.among ? new Set((await Promise.all(codes.map((code) => code.filesOf(place)))).flat()) : [''];
  const versions: Versions[] = [];
  for (const file of files) {
    const lastIn = async (code: Code): Promise<Found | undefined> =>
      (await (file ? code.findIn(file, place.path) : code.find(place))).at(-1);
    const [old, dropped, now] = await Promise.all(codes.map(lastIn));
    if (valueIn(old) !== valueIn(dropped)) versions.push({ setting, old, dropped, now });
  }
  return versions;
}

/** Undoes the commit's edit of one attribute, unless it has been edited again since. */
async function revert(restorer: Restorer, { setting, old, dropped, now }: Versions): Promise<void> {
  if (valueIn(now) !== valueIn(dropped)) return;
  const holder = { ...setting.place, path: setting.place.path.slice(0, -1) };
  if (now) await restorer.set(now, valueIn(old));
  else if (holder.path[0] === 'locals' || !holder.path.length || (await restorer.draft.has(holder)))
    await restorer.restore(setting);
  if (now && old) restorer.restored.push({ ...setting, ...old });
}

async function forEachEdit(
  restorer: Restorer,
  start: Setting[],
  undo: (edit: Versions) => Promise<void>,
): Promise<void> {
  restorer.needsPlan = true;
  for (const setting of await withTheirInputs(restorer, start))
    for (const edit of await versionsOf(restorer, setting)) await undo(edit);
}

/** The key comes back wherever the block reads it: in `for_each`, and in the maps that it looks up by that key. */
async function restoreKey(restorer: Restorer, block: Setting, key: string): Promise<void> {
  const deciding = await withTheirInputs(restorer, [argumentOf(block, 'for_each')]);
  const decides = (setting: Setting): boolean =>
    deciding.some((otherSetting) => isDeepStrictEqual(otherSetting, setting));
  await forEachEdit(restorer, [block, ...(await argumentsOf(restorer, block))], async (edit) => {
    const { setting, old, now } = edit;
    if (!old?.item.span || !now?.item.span) {
      if (decides(setting) || old?.source.includes(key)) await revert(restorer, edit);
      return;
    }
    const was = { text: await restorer.old.text(old.file), span: old.item.span };
    const is = { text: await restorer.draft.text(now.file), span: now.item.span };
    const text = await withKey(key, was, is);
    if (text === is.text) return;
    restorer.draft.write(now.file, text);
    const source = text.slice(is.span.start, is.span.end + text.length - is.text.length);
    restorer.restored.push({ ...setting, item: now.item, source });
  });
}

/** A number is raised just far enough, so that instances above the orphans do not come back. */
async function restoreCount(restorer: Restorer, block: Setting, key: string): Promise<void> {
  const start = ['count', 'for_each'].map((name) => argumentOf(block, name));
  const values = await Promise.all(
    (await withTheirInputs(restorer, start)).map(({ place }) => restorer.draft.find(place)),
  );
  const isPlain = WHOLE_NUMBER.test(key) && values.flat().every((match) => PLAIN_COUNT.test(valueIn(match) ?? ''));
  await forEachEdit(restorer, start, async (edit) => {
    const { old, now } = edit;
    if (!isPlain || !now || ![old, now].every((match) => WHOLE_NUMBER.test(valueIn(match) ?? '')))
      await revert(restorer, edit);
    else if (Number(valueIn(now)) <= Number(key)) await restorer.set(now, String(Number(key) + 1));
  });
}

/** Has a block that is still in the code make an instance again. `key` is as in an address. */
export function restoreInstance(restorer: Restorer, block: Setting, key: string): Promise<void> {
  return key.startsWith('["')
    ? restoreKey(restorer, block, key.slice(2, -2))
    : restoreCount(restorer, block, key.slice(1, -1));
}

async function argumentsOf({ old, draft }: Restorer, block: Setting): Promise<Setting[]> {
  const versions = [...(await old.find(block.place)), ...(await draft.find(block.place))];
  const names = new Set(versions.flatMap(({ item }) => [...(item.block?.attributes.keys() ?? [])]));
  return [...names].map((name) => argumentOf(block, name));
}

/** What a module from elsewhere declares depends on its version and its arguments. */
export async function restoreCall(restorer: Restorer, call: Setting): Promise<void> {
  await forEachEdit(restorer, await argumentsOf(restorer, call), (edit) => revert(restorer, edit));
}
