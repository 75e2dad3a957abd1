import type { Json, JsonObject } from '../../../src/domain/json.js';
import { sourceOf } from '../world/hcl.js';
import { hasDrifted, isPending, type Change } from '../world/plan.js';
import { TYPES, UNKNOWN, type TypeName, type Values } from '../world/types.js';
import { nest } from '../world/values.js';
import { blocksOf, INSTANCE_KEY, labelIn, labelOf, MODULE, type Block, type World } from '../world/world.js';

export const ENGINE_VERSION = '1.15.5';

const MODULE_ADDRESS = `module.${MODULE}`;

const isInModule = ({ address }: Change): boolean => address.startsWith(MODULE_ADDRESS);

function headingOf(change: Change): JsonObject {
  const { address, type } = change;
  return {
    address,
    mode: 'managed',
    type,
    name: labelIn(address),
    provider_name: TYPES[type].provider,
    ...(isInModule(change) && { module_address: MODULE_ADDRESS }),
    ...(address.endsWith(']') && { index: INSTANCE_KEY }),
  };
}

/** The shape of a mask in which nothing is marked. */
function blankMask(type: TypeName, values: Values): JsonObject {
  const { tags, ports } = nest(type, values);
  return { ...(tags && { tags: {} }), ...(Array.isArray(ports) && { ports: ports.map(() => false) }) };
}

const sensitiveIn = (type: TypeName, values: Values | undefined): Json =>
  values ? { ...blankMask(type, values), ...(type === 'local_file' && { sensitive_content: true }) } : false;

function difference(type: TypeName, actions: string[], before?: Values, after?: Values): JsonObject {
  const unknown = Object.keys(after ?? {}).filter((path) => after?.[path] === UNKNOWN);
  const marked = Object.fromEntries(unknown.map((name) => [name, true]));
  return {
    actions,
    before: before ? nest(type, before) : null,
    after: after ? nest(type, after) : null,
    after_unknown: after && unknown.length ? { ...blankMask(type, after), ...marked } : {},
    before_sensitive: sensitiveIn(type, before),
    after_sensitive: sensitiveIn(type, after),
  };
}

const REASONS: Partial<Record<Change['action'], string>> = {
  replace: 'replace_because_cannot_update',
  delete: 'delete_because_no_resource_config',
  forget: 'delete_because_no_resource_config',
};

function resourceChange(change: Change): JsonObject {
  const { type, action, before, after, forcedBy, previousAddress } = change;
  const reason = after ? REASONS[action] : REASONS.delete;
  return {
    ...headingOf(change),
    ...(previousAddress && { previous_address: previousAddress }),
    change: {
      ...difference(type, action === 'replace' ? ['delete', 'create'] : [action], before, after),
      ...(forcedBy.length && { replace_paths: forcedBy.toSorted().map((name) => [name]) }),
    },
    ...(reason && { action_reason: reason }),
  };
}

function resourceDrift(change: Change): JsonObject[] {
  const { type, stored, before, previousAddress } = change;
  if (!hasDrifted(change)) return [];
  const drift = difference(type, [before ? 'update' : 'delete'], stored, before);
  return [{ ...headingOf(change), ...(previousAddress && { previous_address: previousAddress }), change: drift }];
}

function stateValues(changes: Change[], valuesOf: (change: Change) => Values | undefined): JsonObject {
  const stored = (change: Change): JsonObject[] => {
    const { type } = change;
    const values = valuesOf(change);
    if (!values) return [];
    return [{ ...headingOf(change), values: nest(type, values), sensitive_values: sensitiveIn(type, values) }];
  };
  const inModule = changes.filter(isInModule).flatMap(stored);
  const resources = changes.filter((change) => !isInModule(change)).flatMap(stored);
  const children = inModule.length ? [{ address: MODULE_ADDRESS, resources: inModule }] : [];
  return { root_module: { resources, child_modules: children } };
}

function configured(world: World, block: Block): JsonObject {
  const { type, values, reference } = block;
  const given = Object.entries(nest(type, values)).filter(([, value]) => value !== null);
  const expressions: JsonObject = Object.fromEntries(given.map(([name, value]) => [name, { constant_value: value }]));
  const source = sourceOf(world, block);
  if (reference) expressions[reference.argument] = { references: [`${source}.${reference.attribute}`, source] };
  const name = labelOf(block);
  return {
    address: `${type}.${name}`,
    mode: 'managed',
    type,
    name,
    expressions,
    ...(block.layout === 'for_each' && { for_each_expression: {} }),
  };
}

function configurationOf(world: World): JsonObject {
  const resourcesOf = (isOfModule: boolean): JsonObject[] =>
    blocksOf(world).flatMap((block) => ((block.layout === 'module') === isOfModule ? [configured(world, block)] : []));
  const call = { source: 'sandbox/shared/acme', module: { resources: resourcesOf(true) } };
  return { root_module: { resources: resourcesOf(false), module_calls: { [MODULE]: call } } };
}

/** What `terraform show -json` prints for these changes. */
export function planJsonOf(world: World, unsorted: Change[]): JsonObject {
  const changes = unsorted.toSorted((change, other) => (change.address < other.address ? -1 : 1));
  const relevant = changes.flatMap((change) => {
    const block = world.code.get(change.name);
    if (!block?.reference || !change.after || change.action === 'no-op') return [];
    return { resource: sourceOf(world, block), attribute: [block.reference.attribute] };
  });
  const prior = stateValues(changes, ({ before }) => before);
  return {
    format_version: '1.2',
    terraform_version: ENGINE_VERSION,
    planned_values: stateValues(changes, ({ after }) => after),
    resource_drift: changes.flatMap(resourceDrift),
    resource_changes: changes.filter(({ action, after }) => after ?? action !== 'no-op').map(resourceChange),
    ...(changes.some(({ before }) => before) && { prior_state: { format_version: '1.0', values: prior } }),
    configuration: configurationOf(world),
    relevant_attributes: relevant,
    applyable: changes.some(isPending),
    complete: true,
    errored: false,
  };
}
