import { leavesOf, type Json } from '../../../../../domain/json.js';
import { exactText, isEmpty } from '../../../../../domain/plan/meaning.js';
import type { Plan } from '../../../../../domain/plan/plan.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { isUnder } from '../../../../clouds/azure/resource-id.js';
import { everySetting, writtenSettings, type Setting } from './generated.js';
import type { ImportItem } from './item.js';

/** The provider works these out, or the import file writes them itself. */
const DERIVED = /^(?:id|arn|provider|timeouts)$|(?:^|\.)tags_all$/;

/** A boot script often holds a password that nothing marks or names. */
const SCRIPTS = /^(?:user_data(?:_base64)?|custom_data)$/;

/**
 * Children that either a block of their parent or a resource of their own manages. With both, each undoes the other.
 */
const INLINE_CHILDREN: [parent: string, blocks: string[], child: RegExp][] = [
  ['aws_security_group', ['ingress', 'egress'], /^aws_(?:vpc_)?security_group_(?:\w+_)?rule$/],
  ['aws_network_acl', ['ingress', 'egress'], /^aws_network_acl_rule$/],
  ['aws_route_table', ['route'], /^aws_route$/],
  ['azurerm_network_security_group', ['security_rule'], /^azurerm_network_security_rule$/],
  ['azurerm_route_table', ['route'], /^azurerm_route$/],
  ['azurerm_virtual_network', ['subnet'], /^azurerm_subnet$/],
];
const PARENT_ID = /^(?:security_group|network_acl|route_table)_id$/;

/** Leaves out what a person would not write. A plan shows if any of it was needed. */
export function tidy(settings: Setting[], { candidate }: ImportItem): void {
  for (const setting of everySetting(settings)) {
    const { path, value, inside, isEncoded } = setting;
    const isOwnRegion = path === 'region' && candidate.provider.name === 'aws' && !candidate.region;
    const isSpare = DERIVED.test(path) || isOwnRegion || (!inside && !isEncoded && isEmpty(value));
    if (isSpare) setting.leftOut ??= 'spare';
  }
}

/** Leaves out the blocks for children that are resources of their own, in the state or in this import. */
export function leaveChildrenOut(items: ImportItem[], plan: Plan): void {
  const others = [
    ...plan.resources.map(({ type, before }) => ({
      type,
      ids: leavesOf(before).flatMap(({ keys, value }) =>
        PARENT_ID.test(keys.join()) || keys.join() === 'id' ? String(value) : [],
      ),
    })),
    ...items.map(({ candidate: { type, id }, settings = [] }) => ({
      type,
      ids: [
        id,
        ...settings.flatMap(({ name, value }) => (PARENT_ID.test(name) && typeof value === 'string' ? value : [])),
      ],
    })),
  ];
  for (const { candidate, settings = [] } of items) {
    const [, blocks = [], child] = INLINE_CHILDREN.find(([parent]) => parent === candidate.type) ?? [];
    const isOwn = (id: string): boolean => id === candidate.id || isUnder(id, candidate.id);
    if (!others.some(({ type, ids }) => child?.test(type) && ids.some(isOwn))) continue;
    for (const setting of settings.filter(({ name }) => blocks.includes(name))) setting.leftOut = 'refused';
  }
}

/** Leaves out every secret that is known by now, and says whether there was one. */
export function leaveSecretsOut(settings: Setting[], redactors: Redactor[]): boolean {
  const hides = (value: Json, name: string): boolean =>
    redactors.some((redactor) => exactText(redactor.value(value, [], name)) !== exactText(value));
  const secret = writtenSettings(settings).filter(({ name, value, inside }) => {
    if (!inside) return SCRIPTS.test(name) || hides(value, name);
    // As in `{ name = "DB_PASSWORD", value = "…" }`.
    const pair = inside.filter((setting) => !setting.leftOut && /^(?:name|key|value)$/.test(setting.name));
    return pair.length > 1 && hides(Object.fromEntries(pair.map((setting) => [setting.name, setting.value])), '');
  });
  for (const setting of secret) setting.leftOut = 'secret';
  return secret.length > 0;
}
