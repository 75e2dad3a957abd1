import { growth, upgrade } from '../../../../domain/advice/known-changes.js';
import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { isObject, type Json } from '../../../../domain/json.js';
import { byText, groupBy } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { NO_ORDER, protocolSpelling, SAME_POLICY, unordered, without } from '../../../../domain/plan/spelling-rules.js';
import { addressSpellings } from '../../common/rules/addresses.js';

/** Google merges the bindings that have one role and one condition. */
function mergedBindings(value: Json): Json {
  if (!Array.isArray(value) || !value.every(isObject)) return value;
  return [...groupBy(value, (binding) => exactText(without(binding, 'members')))]
    .sort(byText(([text]) => text))
    .map(([, same]) => {
      const members = new Map(same.flatMap((binding) => binding.members ?? []).map((item) => [exactText(item), item]));
      return { ...same[0], members: [...members.values()].sort(byText(exactText)) };
    });
}

export const GOOGLE_CHANGES: ProviderRules = {
  spellings: [
    ...addressSpellings(/^google_/),
    protocolSpelling(/^google_compute_firewall$/, /^(?:allow|deny)\.protocol$/),
    { reason: SAME_POLICY, types: /^google_/, place: /^policy_data\.bindings$/, normalise: mergedBindings },
    {
      reason: SAME_POLICY,
      types: /^google_/,
      place: /^policy_data\.(?:bindings\.members|auditConfigs(?:\.auditLogConfigs(?:\.exemptedMembers)?)?)$/,
      normalise: unordered,
    },
    { reason: NO_ORDER, types: /^google_\w+_iam_binding$/, place: /^members$/, normalise: unordered },
  ],
  documents: [[/^google_/, /^policy_data$/]],
  derivedDataSources: [/^google_iam_policy$/],
  constantDataSources: [/^google_project$/],

  oneWayChanges: [
    upgrade(
      /^google_(?:sql_database_instance|container_cluster|redis_instance)$/,
      /^(?:database|min_master|redis)_version$/,
    ),
    growth(/^google_compute_(?:region_)?disk$/, /^size$/),
    growth(/^google_sql_database_instance$/, /^settings\.disk_size$/),
  ],
  scaledCounts: [
    [/^google_container_node_pool$/, /(?:^|\.)node_count$/],
    [/^google_compute_(?:region_)?instance_group_manager$/, /^target_size$/],
  ],
  tagPlaces: [/^(?:effective|terraform|resource)_labels(?:\.|$)/],
  reservedTags: [/^goog-/i],

  billedTypes: [/^google_/],
  unpricedTypes: [/^google_/],
  stateBackends: [{ name: 'gcs', locks: () => true }],
};
