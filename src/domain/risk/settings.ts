import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { field, isObject, keysWhere, type Json, type JsonObject } from '../json.js';
import { flatMap } from '../lists.js';
import { exactText, UNKNOWN } from '../plan/meaning.js';
import { allowListEffects } from './allow-lists.js';
import { Block, isSame, plain, unpaired, withoutProperties } from './blocks.js';
import type { Effect } from './effect.js';
import { findSettings } from './setting.js';

type Value = Json | undefined;

export const isJudged = (key: string, rules: CloudRules): boolean => !rules.unjudged.has(plain(key));

function findLabel(block: Value, rules: CloudRules): string | undefined {
  const labels = ['name', ...rules.blockLabels].map((key) => field(block, key));
  return labels.find((label): label is string => typeof label === 'string' && label !== '');
}

/** Pairs the blocks of two lists that stand for each other. A named block that is gone has no settings left to judge. */
function pairBlocks(from: Json[], to: Json[], rules: CloudRules): [Value, Value][] {
  const { gone, added } = unpaired(from.filter(isObject), to.filter(isObject), exactText);
  const pairs: [Value, Value][] = [];
  const renamed: Json[] = [];
  for (const item of added) {
    const index = gone.findIndex((earlier) => findLabel(earlier, rules) === findLabel(item, rules));
    if (index < 0) renamed.push(item);
    else pairs.push([gone.splice(index, 1)[0], item]);
  }
  const isOnlyBlock = from.length === 1 && to.length === 1;
  for (const item of renamed) pairs.push([isOnlyBlock ? gone.pop() : undefined, item]);
  const dropped = to.length ? [] : gone.filter((item) => findLabel(item, rules) === undefined);
  return [...pairs, ...dropped.map((item): [Value, Value] => [item, undefined])];
}

function judgeNested(type: string, path: string, from: Value, to: Value, rules: CloudRules): Effect[] {
  if (to === UNKNOWN || (typeof from !== 'object' && typeof to !== 'object')) return [];
  const asList = (value: Value): Json[] => (Array.isArray(value) ? value : isObject(value) ? [value] : []);
  const asBlock = (value: Value): JsonObject => (isObject(value) ? withoutProperties(value) : {});
  const pairs: [Value, Value][] =
    Array.isArray(from) || Array.isArray(to) ? pairBlocks(asList(from), asList(to), rules) : [[from, to]];
  return flatMap(pairs, ([before, now]) => {
    const earlier = asBlock(before);
    const later = asBlock(now);
    const changed = keysWhere(earlier, later, (key) => !isSame(field(earlier, key), field(later, key)));
    return flatMap(changed, (key) => settingEffects(type, key, earlier, later, rules, `${path}.`));
  });
}

/** What the tables of settings and allow lists say of one key of an object, and of all that is below that key. */
export function settingEffects(
  type: string,
  key: string,
  from: JsonObject,
  to: JsonObject,
  rules: CloudRules,
  above = '',
): Effect[] {
  const before = field(from, key);
  const now = field(to, key);
  if (isSame(before, now) || !isJudged(key, rules)) return [];
  const isParameter = key === 'value' && matchesAny(rules.parameterTypes, type);
  const parameter = isParameter ? (findLabel(to, rules) ?? findLabel(from, rules)) : undefined;
  const path = above + (parameter?.replace(/^.*\//, '') ?? key);

  const list = rules.allowListsByName.get(plain(key))?.find(({ types }) => types?.test(type) ?? true);
  if (list) {
    const earlier = { value: before, holder: new Block(from, key) };
    return allowListEffects(list, type, path, earlier, { value: now, holder: new Block(to, key) });
  }

  const isUnset = ((now ?? null) === null && typeof before !== 'object') || undefined;
  const own = flatMap(findSettings(rules.settings, type, path), ({ kind, when, unless, isUsual }): Effect[] => {
    const problem = when(before, now);
    return problem && !unless?.(to) ? [{ kind, what: `${path} ${problem}`, isSetting: true, isUsual, isUnset }] : [];
  });
  return [...own, ...judgeNested(type, path, before, now, rules)];
}
