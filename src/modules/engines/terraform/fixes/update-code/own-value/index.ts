import { embeddedJson, field, type Json } from '../../../../../../domain/json.js';
import { exactText, isEmpty } from '../../../../../../domain/plan/meaning.js';
import { masksAt, type Masks } from '../../../../../../domain/secrets/masks.js';
import type { Redactor } from '../../../../../../domain/secrets/redactor.js';
import type { Splice } from '../../../../../../infra/hcl/splices.js';
import { textAt, type Block, type Source } from '../../../../../../infra/hcl/syntax.js';
import { typeOf } from '../../../code/model/blocks.js';
import { evaluate } from '../../../code/model/evaluate.js';
import type { Declared } from '../../../code/model/evaluated-root.js';
import { chainOf, type Instance } from '../../../code/model/module-instance.js';
import { entriesOf, scalarOf } from '../../../code/model/value.js';
import { keysIn } from '../changes.js';
import type { EditedCode } from '../edited-code.js';
import type { Goal } from '../goals.js';
import { shapeOfEdit, type Site } from './edit-shape.js';
import type { Need } from './naming.js';
import { Openings, type Opening } from './openings.js';
import { listRelays, omittingMore, overridesOf, siteOf } from './overrides.js';
import { selectorsOf, Supplier, type Position, type Selector } from './supply.js';

/** An edit that gives the live value, and would change something else too. */
export interface SharedEdit {
  splices: Splice[];
  next: EditedCode;
}

/** Edits, in any number of files, that may give the live value to one resource of one environment. */
export interface OwnValue {
  splices: Splice[];
  /** The variables and locals that the edits declare. */
  declared: string[];
  note?: string;
}

interface Search {
  goal: Goal;
  declared: Declared;
  edited: EditedCode;
  redactor: Redactor;
  /** The other objects that the case adds to the list that the goal adds to. */
  peers: Json[];
}

/** Only these may read a variable. */
const READERS = ['resource', 'data', 'module', 'locals', 'provider', 'output'];

/** These keep the very type that they are given, so a list in place of a tuple would be a change to them. */
const UNTYPED_RESOURCES = /^(?:terraform_data|kubernetes_manifest|azapi_\w+)$/;

const isIn = ({ module }: Instance, { path }: Source): boolean =>
  module.files.some(({ source }) => source.path === path);

/** The blocks that a `dynamic` block makes are told apart by their item if that is a plain value, or else by its key. */
function dynamicSelectors({ blocks }: Site, { scope }: Instance): Selector[][] {
  const index = blocks.findIndex(
    ({ type }, position) => type === 'dynamic' && blocks[position + 1]?.type === 'content',
  );
  const forEach = blocks[index]?.attributes.get('for_each')?.value;
  const block = blocks[index];
  if (!block || !forEach) return [];
  const iterator = block.attributes.get('iterator')?.value;
  const name = iterator ? textAt(iterator) : typeOf(block);
  const source = evaluate(forEach, scope);
  const selectors = entriesOf(source).map(([key, item]) => {
    const plain = Array.isArray(source.data) ? scalarOf(item) : undefined;
    return { expression: `${name}.${plain === undefined ? 'key' : 'value'}`, key: String(plain ?? key), noun: 'item' };
  });
  return selectors.length > 1 ? [selectors] : [];
}

function positionOf(site: Site, block: Block, instance: Instance): Position {
  const isOwnBlock = block.source.path === instance.block.source.path && block.start === instance.block.start;
  const isKeyKnown = isOwnBlock && !(site.blocks.length === 1 && ['count', 'for_each'].includes(site.keys[0] ?? ''));
  const repeats = isKeyKnown ? [...dynamicSelectors(site, instance), ...selectorsOf(instance)] : [];
  return { module: instance.module, block, repeats };
}

/** Whether a need copies more than what changed, out of an argument that holds a secret somewhere. */
function copiesSecret({ today, value, orElse }: Need, { goal, redactor }: Search): boolean {
  const isCollection = (json: Json): boolean => typeof (embeddedJson(json) ?? json) === 'object' && !isEmpty(json);
  if (!isCollection(today) && !(orElse && isCollection(value))) return false;
  const [name = ''] = keysIn(goal.change?.path ?? []);
  const isHidden = (json: Json, masks?: Masks): boolean =>
    exactText(redactor.value(json, masks, name)) !== exactText(json);
  return isHidden(today) || isHidden(value) || isHidden(field(goal.live, name) ?? null, masksAt(goal.masks, [name]));
}

function* supplied(openings: Opening[], site: Site, instance: Instance, search: Search): Generator<OwnValue> {
  const [block] = site.blocks;
  if (!block || !READERS.includes(block.type)) return;
  const supplier = new Supplier(search.edited, search.redactor);
  const keepsTypes = UNTYPED_RESOURCES.test(search.declared.block.labels[0] ?? '');
  for (const { need: typed, write, takesLiteral, note } of openings) {
    if (copiesSecret(typed, search)) continue;
    const need = keepsTypes && /^(?:list|map)\(\w+\)$/.test(typed.type) ? { ...typed, type: 'any' } : typed;
    const supplies = [
      ...(takesLiteral ? [supplier.literal(need)] : []),
      ...supplier.supplies(need, positionOf(site, block, instance)),
    ];
    for (const { render, splices, declared } of supplies)
      yield { splices: [...write(render), ...splices], declared, note };
  }
}

/** A variable in the place that the shared edit changes. */
function* atTheEdit({ splices, next }: SharedEdit, search: Search): Generator<OwnValue> {
  const source = splices[0]?.source;
  const instance = source && chainOf(search.declared).find((candidate) => isIn(candidate, source));
  const before = source && search.edited.parsed(source);
  const after = source && next.parsed(source);
  const shape = before && after && shapeOfEdit(before, after);
  if (instance && shape)
    yield* supplied(new Openings(shape, instance.module, splices, search.peers).list(), shape, instance, search);
}

/**
 * The ways to make one of the `shared` edits hold for this resource of this environment alone, as an engineer would
 * write them, best first. `shared` has the edit that reaches least first.
 */
export function* listOwnValues(shared: SharedEdit[], search: Search): Generator<OwnValue> {
  const { goal, declared } = search;
  const after = shared[0]?.next.evaluated.declared.get(goal.address);
  const relays = (after ? listRelays(declared, after.body, goal) : []).flatMap((relay) => {
    const instance = chainOf(declared).find((candidate) => isIn(candidate, relay.at.source));
    const site = instance && siteOf(relay.at, instance.module.blocks);
    return instance && site ? [{ relay, instance, site }] : [];
  });
  for (const { relay, instance } of relays)
    for (const { splices } of omittingMore(relay, instance.module)) yield { splices, declared: [] };
  for (const edit of shared) yield* atTheEdit(edit, search);
  for (const { relay, instance, site } of relays)
    yield* supplied(overridesOf(relay, site, instance.module), site, instance, search);
}
