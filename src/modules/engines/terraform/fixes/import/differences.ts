import { textOf } from '../../../../../domain/estate/tracked.js';
import { field, keysOf, leavesOf, type Json } from '../../../../../domain/json.js';
import { groupBy, unique } from '../../../../../domain/lists.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { listSome } from '../../../../../domain/text.js';
import { secretRefusal } from './diagnostics.js';
import { everySetting, type Setting } from './generated.js';
import type { Adjustment, ImportItem } from './item.js';
import { askProviders } from './provider-rules.js';

const isAtOrBelow = (path: string, above: string): boolean => `${path}.`.startsWith(`${above}.`);

function valuesByPath(side: Json): Map<string, Json[]> {
  const leaves = leavesOf(side).filter(({ value }) => value !== '');
  return new Map(
    [...groupBy(leaves, ({ keys }) => keys.join('.'))].map(([path, all]) => [
      path,
      all.map(({ value }) => value).sort(),
    ]),
  );
}

/** The paths, without positions, that an apply would change, each with the values that it would give them. */
function differencesOf({ before, after, afterUnknown }: ResourceChange): Map<string, Json[]> {
  const live = valuesByPath(before);
  const code = valuesByPath(after);
  const unknown = leavesOf(afterUnknown).flatMap(({ keys, value }) => (value === true ? keys.join('.') : []));
  const paths = unique([...live.keys(), ...code.keys()])
    .filter((path) => JSON.stringify(live.get(path)) !== JSON.stringify(code.get(path)))
    .filter((path) => !unknown.some((above) => isAtOrBelow(path, above)));
  return new Map(paths.map((path) => [path, code.get(path) ?? []]));
}

/** An import by name finds whatever has that name in the provider's region and account, which may not be the target. */
export function isAnotherResource({ target }: ImportItem, { before }: ResourceChange): boolean {
  return askProviders((rules) => rules.isNamesake?.(target.id, before)) ?? false;
}

/** A bucket may be found from another region than its own, and then says where it is. */
export function otherRegionOf({ candidate }: ImportItem, change: ResourceChange | undefined): string | undefined {
  const own = askProviders((rules) => rules.otherRegion?.(change?.before ?? null));
  return own === candidate.region ? undefined : own;
}

/** No argument keeps a provider's `default_tags` off a resource that lacks them. */
function leaveDefaultTags(item: ImportItem, { before, after, afterUnknown }: ResourceChange): boolean {
  const live = field(before, 'tags_all') ?? {};
  const adds = keysOf(field(after, 'tags_all')).some((key) => field(live, key) === undefined);
  const tags = item.settings?.find(({ path }) => path === 'tags');
  const hasDefaults = item.candidate.provider.block?.blocks.some(({ type, labels }) =>
    [type, ...labels].includes('default_tags'),
  );
  if (item.isUntagged || !hasDefaults || !tags || tags.leftOut === 'secret') return false;
  if (!adds && field(afterUnknown, 'tags_all') !== true) return false;
  item.isUntagged = true;
  tags.value = live;
  if (keysOf(live).length) delete tags.leftOut;
  return true;
}

/** Writes out an empty value where leaving it out gives a default, and a document whose spacing counts. */
function spellOut(setting: Setting, wouldBe: Json[], live: Json): boolean {
  const { leftOut, isEncoded, path } = setting;
  if (isEncoded && !leftOut && textOf(live, path)) {
    Object.assign(setting, { isEncoded: false, value: textOf(live, path) });
    return true;
  }
  // Terraform generates null for an empty text.
  const value = setting.value ?? (wouldBe.some((planned) => typeof planned === 'string') ? '' : null);
  if (leftOut !== 'spare' || value === null || setting.name === 'tags_all') return false;
  setting.value = value;
  delete setting.leftOut;
  return true;
}

/** Changes the settings so that the import may plan with no change. */
export function answerChange(item: ImportItem, change: ResourceChange): Adjustment {
  if (change.action === 'no-op') return 'none';
  const differences = [...differencesOf(change)];
  const concerned = everySetting(item.settings ?? []).flatMap((setting) => {
    const own = differences.filter(([path]) => isAtOrBelow(path, setting.path));
    return own.length ? [{ setting, wouldBe: own.flatMap(([, values]) => values) }] : [];
  });
  const adjusted = [
    leaveDefaultTags(item, change),
    ...concerned.map(({ setting, wouldBe }) => spellOut(setting, wouldBe, change.before)),
  ];
  if (adjusted.includes(true)) return 'adjusted';
  const secret = concerned.find(({ setting }) => setting.leftOut === 'secret');
  if (secret) return secretRefusal(secret.setting);
  const changed = unique(differences.map(([path]) => path.replace(/\..*/s, '')));
  // What the provider failed to read, it plans to work out.
  const unknown = keysOf(change.afterUnknown).filter((key) => field(change.afterUnknown, key) === true);
  const names = [change.replacedBy, changed].find(({ length }) => length) ?? unknown;
  const effect = change.action === 'update' ? 'update' : 'replace';
  return {
    why: `with the configuration that the engine generates, an apply would ${effect} it${names.length ? `, for ${listSome(names)}` : ''}`,
    attribute: names[0],
  };
}
