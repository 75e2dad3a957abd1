import { textOf } from '../../../../../domain/estate/tracked.js';
import { leavesOf, type Json } from '../../../../../domain/json.js';
import { withoutInstanceKeys } from '../../../../../domain/plan/addresses.js';
import { documentIn } from '../../../../../domain/plan/meaning.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { TAKES_AN_ID } from '../../../../../domain/provider-code.js';
import { hclString, renderValue } from '../../../../../infra/hcl/render.js';
import { replacement, type Splice } from '../../../../../infra/hcl/splices.js';
import { textAt } from '../../../../../infra/hcl/syntax.js';
import { isInCycle } from '../../code/model/cycles.js';
import type { EvaluatedRoot } from '../../code/model/evaluated-root.js';
import { chainOf, type Instance, type ModuleInstance } from '../../code/model/module-instance.js';
import { modelAddress } from '../../code/model/planned.js';
import { entriesOf, scalarOf, type Value } from '../../code/model/value.js';
import { askProviders } from '../import/provider-rules.js';
import { keysIn, type Change } from './changes.js';
import type { Rewrite, Rewrites, WrittenReference } from './rewrites.js';

/** A live text that is another resource's id, or something like it. */
export interface LiveId {
  text: string;
  /** That resource's address as the model of the code spells it, and its attribute. */
  address: string;
  attribute: string;
}

const IDENTIFYING = ['id', 'arn', 'url', 'name'];

/** Only these blocks may refer to a resource. */
const READERS = ['resource', 'data', 'module', 'locals'];

/** A UUID is no coincidence. A setting of a resource may have that resource's id too, and then neither is chosen. */
function isSoleUuid(text: string, id: string, resources: ResourceChange[]): boolean {
  const isUuid = text === id && /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id);
  return isUuid && resources.filter(({ before }) => textOf(before, 'id') === id).length === 1;
}

/** The ids in a change of the resource `own`. A tag that happens to hold a resource's name is no reference to it. */
export function liveIdsIn({ path, code, live }: Change, own: ResourceChange, resources: ResourceChange[]): LiveId[] {
  const names = keysIn(path);
  if (names.some((name) => /^(?:tags(?:_all)?|labels)$/.test(name))) return [];
  const others = resources.filter(
    (other) => other !== own && other.managed && ['no-op', 'update'].includes(other.action),
  );
  const isInDocument = documentIn(live) !== undefined || path.some(({ kind }) => kind === 'document');
  // Where the code names one resource and the live value is the like of another, that other one is meant.
  const formerly = others.flatMap(({ type, before }) =>
    IDENTIFYING.flatMap((attribute) => (code && textOf(before, attribute) === code ? [{ type, attribute }] : [])),
  );
  return leavesOf(documentIn(live) ?? live).flatMap(({ keys, value: text }) => {
    if (typeof text !== 'string' || text === '') return [];
    // An ARN means its resource wherever it stands, as in a policy or in `permissions_boundary`.
    const argument = isInDocument || text.startsWith('arn:') ? 'resource_arn' : ([...names, ...keys].at(-1) ?? '');
    return others.flatMap(({ address, type, before: values }) => {
      const referent = { type, id: textOf(values, 'id'), values };
      const attribute =
        askProviders((rules) => rules.attributeGiving?.(text, argument, referent, textOf(own.before, 'id'))) ??
        (TAKES_AN_ID.test(argument) && isSoleUuid(text, referent.id, others) ? 'id' : undefined) ??
        formerly.find((former) => former.type === type && textOf(values, former.attribute) === text)?.attribute;
      return attribute ? [{ text, address: modelAddress(address), attribute }] : [];
    });
  });
}

const callOf = ({ call }: ModuleInstance): string => call?.address ?? '';

/** What the code of `module` says for an id: the resource's attribute, or an output of the module that holds it. */
function expressionFor(
  { text, address, attribute }: LiveId,
  module: ModuleInstance,
  { declared }: EvaluatedRoot,
): string | undefined {
  const referent = declared.get(address);
  const step = referent && chainOf(referent).find((instance) => instance.module === module);
  if (!step || /[$%]\{/.test(step.suffix)) return undefined;
  const name = step.address.slice(module.call ? callOf(module).length + 1 : 0);
  if (step === referent) return `${name}.${attribute}`;
  const child = module.childOf(step);
  const outputs = child
    ? entriesOf(child.outputs()).flatMap(([output, value]) => (scalarOf(value) === text ? [String(output)] : []))
    : [];
  const output = outputs.find((candidate) => candidate.endsWith(attribute)) ?? outputs[0];
  return output && `${name}.${output}`;
}

function moduleAround({ source, start }: Splice, instance: Instance): ModuleInstance | undefined {
  return chainOf(instance).find(({ module }) =>
    module.blocks.some(
      (block) =>
        READERS.includes(block.type) && block.source.path === source.path && block.start < start && start < block.end,
    ),
  )?.module;
}

/** Where the code names another resource than the live one, these put the live id there, for a reference to replace. */
export function* repointing(value: Value, live: Json): Rewrites {
  const places = value.origins.flatMap((origin) => {
    if (origin.kind === 'item' && origin.of.kind === 'tuple') return origin.of.items[origin.index] ?? [];
    return origin.kind === 'assigned' ? origin.at : [];
  });
  for (const at of value.computed ? places : [])
    if (at.kind === 'index' && at.source.isEditable) yield { splices: replacement(at, renderValue(live, 'hcl')) };
}

/** The same edit with references in place of ids, so that it outlives those resources' replacement. */
export function withReferences(
  rewrite: Rewrite,
  ids: LiveId[],
  instance: Instance,
  evaluated: EvaluatedRoot,
): Rewrite | undefined {
  const references: WrittenReference[] = [];
  const splices = rewrite.splices.map((splice) => {
    const module = splice.source.isEditable ? moduleAround(splice, instance) : undefined;
    let { text } = splice;
    for (const id of ids) {
      const literal = hclString(id.text);
      const isNew = text.includes(literal) && !textAt(splice).includes(literal);
      const expression = module && isNew ? expressionFor(id, module, evaluated) : undefined;
      if (!module || !expression) continue;
      text = text.split(literal).join(expression);
      references.push({ expression, call: callOf(module) });
    }
    return { ...splice, text };
  });
  return references.length ? { ...rewrite, splices, references } : undefined;
}

/** Two security groups may each admit the other, and only one of them can say so by a reference. */
export function closesCycle({ references = [] }: Rewrite, instance: Instance): boolean {
  return references.some(({ expression, call }) => {
    const module = chainOf(instance).find((step) => callOf(step.module) === call)?.module;
    return module !== undefined && isInCycle(module, withoutInstanceKeys(expression).split('.'));
  });
}
