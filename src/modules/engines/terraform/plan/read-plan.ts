import { CheckFailure } from '../../../../domain/errors.js';
import type { Json } from '../../../../domain/json.js';
import { flatMap, groupBy } from '../../../../domain/lists.js';
import { withoutInstanceKeys } from '../../../../domain/plan/addresses.js';
import type { Change, MarkedValue, Plan, ResourceChange } from '../../../../domain/plan/plan.js';
import { plural } from '../../../../domain/text.js';
import { parseSaved } from '../../../../infra/files/saved-json.js';
import { addressedDrift } from './drift-addresses.js';
import { describeJson, describeNonJson } from './not-a-plan.js';
import { configuredResources, configuredValues } from './plan-configuration.js';
import * as schema from './plan-schema.js';

function changeOf(change: schema.Change): Change {
  return {
    action: change.actions,
    before: change.before ?? null,
    after: change.after ?? null,
    beforeSensitive: change.before_sensitive ?? false,
    afterSensitive: change.after_sensitive ?? false,
    afterUnknown: change.after_unknown ?? false,
  };
}

function resourceOf(entry: schema.ResourceChange): ResourceChange {
  // A spread here takes a tenth of the time that a large plan takes.
  return Object.assign(changeOf(entry.change), {
    address: entry.address,
    deposed: entry.deposed,
    previousAddress: entry.previous_address === entry.address ? undefined : entry.previous_address,
    managed: entry.mode === 'managed',
    type: entry.type,
    provider: entry.provider_name,
    reason: entry.action_reason,
    importing: Boolean(entry.change.importing),
    replacedBy: (entry.change.replace_paths ?? []).map(([first]) => String(first)),
  });
}

function resourcesIn(module: schema.StateModule | undefined): NonNullable<schema.StateModule['resources']> {
  return [...(module?.resources ?? []), ...flatMap(module?.child_modules ?? [], resourcesIn)];
}

function stateValues(json: schema.PlanJson): MarkedValue[] {
  return flatMap([json.prior_state?.values, json.planned_values], (state) => [
    ...resourcesIn(state?.root_module).map(({ values = null, sensitive_values = false }) => ({
      value: values,
      mask: sensitive_values,
    })),
    ...Object.values(state?.outputs ?? {}).map(({ value = null, sensitive = false }) => ({ value, mask: sensitive })),
  ]);
}

function dataResults(json: schema.PlanJson): Map<string, Json[]> {
  const read = resourcesIn(json.prior_state?.values?.root_module).filter(({ mode }) => mode === 'data');
  const byBlock = groupBy(read, ({ address }) => withoutInstanceKeys(address));
  return new Map([...byBlock].map(([block, instances]) => [block, instances.map(({ values = null }) => values)]));
}

/**
 * OpenTofu never says whether a plan is complete, and neither engine marks a refresh-only plan. What a plan lacks gives
 * it away.
 */
function signsOfPartialPlan(json: schema.PlanJson): string | null {
  const changes = json.resource_changes ?? [];
  if (changes.length === 0 && json.action_invocations?.length) return 'it only invokes an action';
  if (changes.length === 0 && !json.prior_state && !json.configuration)
    return 'it has no changes, no state and no configuration, as if it had been trimmed';
  const compared = new Set(changes.map(({ address }) => address));
  // Format 0.1 gives a state's addresses without their module.
  const states = json.format_version === '0.1' ? [] : [json.prior_state?.values, json.planned_values];
  const stored = flatMap(states, (state) => resourcesIn(state?.root_module));
  const declared = changes.length ? [] : (json.configuration?.root_module?.resources ?? []);
  const single = declared.filter((resource) => !resource.count_expression && !resource.for_each_expression);
  const missing = [...stored, ...single].filter(({ address, mode }) => mode === 'managed' && !compared.has(address));
  const count = new Set(missing.map(({ address }) => withoutInstanceKeys(address))).size;
  return count
    ? `it does not compare ${plural(count, 'resource')} with the code, as happens with -refresh-only or -target`
    : null;
}

function partialBecause(json: schema.PlanJson, ownPlan: boolean): string | null {
  if (json.deferred_changes?.length) return `it defers ${plural(json.deferred_changes.length, 'change')}`;
  if (json.complete === false) return 'the engine says so, as it does with -target';
  return ownPlan ? null : signsOfPartialPlan(json);
}

function parse(json: Json, name: string): schema.PlanJson {
  const other = describeJson(json);
  if (other) throw new CheckFailure('input', `${name} ${other}`);
  const { data, error } = schema.PlanJson.safeParse(json);
  if (data) return data;
  const [issue] = error.issues;
  throw new CheckFailure(
    'input',
    `${name} is a plan that cannot be read: at ${issue?.path.join('.') ?? ''}, ${issue?.message ?? ''}.`,
  );
}

/** `ownPlan` says that driftwarden made the plan, which is therefore neither targeted nor refresh-only. */
export function readPlan(bytes: Uint8Array, name: string, ownPlan = false): Plan {
  return planIn(parseSaved(bytes, name, describeNonJson), name, ownPlan);
}

export function planIn(saved: Json, name: string, ownPlan = false): Plan {
  const json = parse(saved, name);
  return {
    engineVersion: json.terraform_version,
    resources: (json.resource_changes ?? []).map(resourceOf),
    drift: addressedDrift(json, name).map(resourceOf),
    outputs: Object.entries(json.output_changes ?? {}).map(([output, change]) => ({
      name: output,
      ...changeOf(change),
    })),
    markedValues: [
      ...stateValues(json),
      ...configuredValues(json),
      ...(json.driftwarden_secrets ?? []).map((value) => ({ value, mask: true })),
    ],
    stored: resourcesIn(json.prior_state?.values?.root_module)
      .filter(({ mode }) => mode === 'managed')
      .map(({ address, values = null }) => ({ address, values })),
    configuration: configuredResources(json),
    relevantResources: (json.relevant_attributes ?? []).map(({ resource }) => resource),
    references: json.driftwarden_references && new Map(json.driftwarden_references),
    failedChecks: (json.checks ?? [])
      .filter(({ status }) => status === 'fail' || status === 'error')
      .map(({ address, instances }) => ({
        address: address.to_display,
        messages: (instances ?? []).flatMap(({ problems }) => problems ?? []).map(({ message }) => message),
      })),
    deferred: (json.deferred_changes ?? []).map(({ resource_change }) => resource_change.address),
    invokedActions: (json.action_invocations ?? []).map(({ address }) => address),
    errored: json.errored ?? false,
    partialBecause: partialBecause(json, ownPlan),
    dataResults: dataResults(json),
    schemas: json.driftwarden_schemas,
  };
}
