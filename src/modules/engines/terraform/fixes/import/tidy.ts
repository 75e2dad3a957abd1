import { matchesAny } from '../../../../../domain/cloud-rules.js';
import { leavesOf, type Json } from '../../../../../domain/json.js';
import { exactText, isEmpty } from '../../../../../domain/plan/meaning.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { CLOUD_RULES } from '../../../../clouds/index.js';
import { everySetting, writtenSettings, type Setting } from './generated.js';
import type { ImportItem } from './item.js';
import { askProviders, rulesOfProvider } from './provider-rules.js';

const isParentId = (name: string): boolean => matchesAny(CLOUD_RULES.parentArguments, name);

/** Leaves out what a person would not write. A plan shows if any of it was needed. */
export function tidy(settings: Setting[], { candidate }: ImportItem): void {
  const rules = rulesOfProvider(candidate.provider.name);
  for (const setting of everySetting(settings)) {
    const { path, value, inside, isEncoded } = setting;
    const isOwnRegion = rules?.placeOfResource !== undefined && path === rules.placeArgument && !candidate.region;
    const isSpare =
      matchesAny(CLOUD_RULES.derivedArguments, path) || isOwnRegion || (!inside && !isEncoded && isEmpty(value));
    if (isSpare) setting.leftOut ??= 'spare';
  }
}

/** Leaves out the blocks for children that are resources of their own, in the state or in this import. */
export function leaveChildrenOut(items: ImportItem[], plan: Plan): void {
  const others = [
    ...plan.resources.map(({ type, before }) => ({
      type,
      ids: leavesOf(before).flatMap(({ keys, value }) =>
        isParentId(keys.join()) || keys.join() === 'id' ? String(value) : [],
      ),
    })),
    ...items.map(({ candidate: { type, id }, settings = [] }) => ({
      type,
      ids: [id, ...settings.flatMap(({ name, value }) => (isParentId(name) && typeof value === 'string' ? value : []))],
    })),
  ];
  for (const { candidate, settings = [] } of items) {
    const { blocks = [], child } =
      rulesOfProvider(candidate.type)?.inlineChildren.find(({ parent }) => parent === candidate.type) ?? {};
    const isOwn = (id: string): boolean =>
      id === candidate.id || askProviders((rules) => rules.isInside?.(id, candidate.id)) === true;
    if (!others.some(({ type, ids }) => child?.test(type) && ids.some(isOwn))) continue;
    for (const setting of settings.filter(({ name }) => blocks.includes(name))) setting.leftOut = 'refused';
  }
}

/** Leaves out every secret that is known by now, and says whether there was one. */
export function leaveSecretsOut(settings: Setting[], redactors: Redactor[]): boolean {
  const hides = (value: Json, name: string): boolean =>
    redactors.some((redactor) => exactText(redactor.value(value, [], name)) !== exactText(value));
  const secret = writtenSettings(settings).filter(({ name, value, inside }) => {
    if (!inside) return matchesAny(CLOUD_RULES.scriptArguments, name) || hides(value, name);
    // As in `{ name = "DB_PASSWORD", value = "…" }`.
    const pair = inside.filter((setting) => !setting.leftOut && /^(?:name|key|value)$/.test(setting.name));
    return pair.length > 1 && hides(Object.fromEntries(pair.map((setting) => [setting.name, setting.value])), '');
  });
  for (const setting of secret) setting.leftOut = 'secret';
  return secret.length > 0;
}
