import { printableText } from '../../../../../../domain/text.js';
import type { Redactor } from '../../../../../../domain/secrets/redactor.js';
import { hclValue, indented, renderValue, type Render } from '../../../../../../infra/hcl/render.js';
import { argumentInsertion, type Splice } from '../../../../../../infra/hcl/splices.js';
import type { Block, Source } from '../../../../../../infra/hcl/syntax.js';
import { nameAfter } from '../../../../../../infra/hcl/walk.js';
import { nameOf, type Instance, type ModuleInstance } from '../../../code/model/module-instance.js';
import { originsOf, scalarOf } from '../../../code/model/value.js';
import type { EditedCode } from '../edited-code.js';
import { entryAdded } from '../writing.js';
import { declaration, isDeclared, localDeclaration } from './declarations.js';
import { ownerOf, snakeName, type Need } from './naming.js';

/** An expression that meets a need, and the edits elsewhere that it depends on. */
export interface Supply {
  render: Render;
  splices: Splice[];
  /** The variables and locals that it declares, innermost first, as the code refers to them. */
  declared: string[];
}

/** An expression that tells one repetition from the others, and its value in that one. */
export interface Selector {
  expression: string;
  key: string;
  /** What the key is, for a name and a description. */
  noun: string;
  /** Set for the instance of a block, where `expression` is its key. */
  instance?: Instance;
}

/** Where the expression will stand. Each of `repeats` lists the selectors that one repetition around it may have. */
export interface Position {
  module: ModuleInstance;
  /** The top-level block. */
  block: Block;
  repeats: Selector[][];
}

/** The variables whose value names an environment. */
const NAMES_ENVIRONMENT = /^(?:env|environment|stage)(?:_name)?$/;

export function selectorsOf(instance: Instance): Selector[][] {
  if (instance.suffix === '' || instance.suffix === '[*]') return [];
  const isCounted = instance.block.attributes.has('count');
  const expression = isCounted ? 'count.index' : 'each.key';
  return [[{ expression, key: String(instance.key), noun: isCounted ? 'index' : 'key', instance }]];
}

const fixed =
  (text: string): Render =>
  (layout) =>
    indented(text, layout);
const fallbackOf = ({ orElse, todayText, today }: Need): Render => orElse ?? fixed(todayText ?? hclValue(today));
const asTaken = (text: string, { isDocument }: Need): string => (isDocument ? `jsonencode(${text})` : text);

/** The same need, as a map that has an entry for one key only. */
function byKey({ name, description, type, value }: Need, { key, noun }: Selector): Need {
  return {
    name: snakeName(name, 'by', noun),
    description: `${description.replace(/\.$/, '')}, for each ${noun} that has its own.`,
    type: type === 'any' ? type : `map(${type})`,
    today: {},
    value: { [key]: value },
  };
}

/** Lists the ways to meet a need, plainest first. Which of them changes nothing else is judged afterwards. */
export class Supplier {
  constructor(
    private readonly edited: EditedCode,
    private readonly redactor: Redactor,
  ) {}

  /** The value itself, which is enough where nobody else uses the place. */
  literal(need: Need): Supply {
    return { render: (layout) => asTaken(renderValue(need.value, 'hcl')(layout), need), splices: [], declared: [] };
  }

  *supplies(need: Need, position: Position): Generator<Supply> {
    yield* position.module.call ? this.fromCaller(need, position, position.module.call) : this.inRoot(need, position);
    for (const [index, selectors] of position.repeats.entries()) {
      const outer = { ...position, repeats: position.repeats.slice(index + 1) };
      for (const selector of selectors) {
        if (selector.instance) yield* this.fromItem(need, selector.instance);
        const map = byKey(need, selector);
        const maps = [this.fromLocal(map, position), ...this.supplies(map, outer)];
        yield* maps.map((supply) => this.lookedUp(supply, selector, need));
      }
    }
  }

  /** The expressions that may be true in this environment alone. `need` is for a switch, which a root declares. */
  *conditions(need: Need, root: ModuleInstance): Generator<{ expression: string; splices: Splice[] }> {
    const own = this.variable(need, root, undefined);
    if (own)
      for (const holder of this.edited.valueHolders)
        yield {
          expression: `var.${own.name}`,
          splices: [...own.splices, ...entryAdded(holder, own.name, { live: true })],
        };
    for (const { expression, key } of this.environmentSelectors(root))
      yield { expression: `${expression} == ${hclValue(key)}`, splices: [] };
  }

  private lookedUp(map: Supply, { expression }: Selector, need: Need): Supply {
    const render: Render = (layout) =>
      need.isDocument
        ? `try(jsonencode(${map.render(layout)}[${expression}]), ${fallbackOf(need)(layout)})`
        : `lookup(${map.render(layout)}, ${expression}, ${fallbackOf(need)(layout)})`;
    return { ...map, render };
  }

  /** Where `for_each` is a map of objects that is written out, the instance's own object takes one more field. */
  private *fromItem(need: Need, { block, item, source }: Instance): Generator<Supply> {
    const forEach = block.attributes.get('for_each')?.value;
    const [written] = item ? originsOf(item, 'written') : [];
    // A variable's type, or `tomap`, would drop the field or ask it of every object.
    const isUntyped = forEach?.kind === 'object' || nameAfter('local', forEach) !== undefined;
    if (!isUntyped || written?.at.kind !== 'object' || !source || originsOf(source, 'assigned').length) return;
    const field = need.name.replace(new RegExp(`^${snakeName(ownerOf(block, true))}_`), '');
    if (item?.data instanceof Map && item.data.has(field)) return;
    yield {
      render: (layout) => `try(${asTaken(`each.value.${field}`, need)}, ${fallbackOf(need)(layout)})`,
      splices: entryAdded(written.at, field, { live: need.value }),
      declared: [],
    };
  }

  private fromLocal(need: Need, { module, block }: Position): Supply {
    const name = this.freeName(need, (candidate) => isDeclared(module, 'local', candidate));
    const comment = printableText(need.description);
    const splices = localDeclaration(name, comment, hclValue(need.value), module, block);
    return { render: fixed(`local.${name}`), splices, declared: [`local.${name}`] };
  }

  private variable(
    need: Need,
    module: ModuleInstance,
    reader: Source | undefined,
  ): (Supply & { name: string }) | undefined {
    const isTaken = (name: string): boolean =>
      isDeclared(module, 'variable', name) || (!module.call && this.edited.isGivenAnywhere(name));
    const name = this.freeName(need, isTaken);
    const splices = declaration(name, need, module, reader, this.edited);
    const reference = `var.${name}`;
    const render: Render = (layout) =>
      need.orElse ? `${reference} != null ? ${asTaken(reference, need)} : ${need.orElse(layout)}` : reference;
    return splices && { name, render, splices, declared: [reference] };
  }

  /** A name that sounds like a secret's would have its value hidden, and the patch with it. */
  private freeName({ name, value, orElse }: Need, isTaken: (name: string) => boolean): string {
    const isHidden = JSON.stringify(this.redactor.value(value, [], name)) !== JSON.stringify(value);
    const plain = isHidden ? `${name}_setting` : name;
    const base = orElse && isTaken(plain) ? `${plain}_override` : plain;
    let free = base;
    for (let number = 2; isTaken(free); number++) free = `${base}_${number}`;
    return free;
  }

  private *fromCaller(need: Need, position: Position, call: Instance): Generator<Supply> {
    const own = this.variable(need, position.module, position.block.source);
    if (!own) return;
    const owner = ownerOf(call.block, false);
    const passed: Need = {
      ...need,
      name: own.name.startsWith(`${snakeName(owner)}_`) ? own.name : snakeName(owner, own.name),
      description: need.description.replace(
        /(?: in module\.[^\s,]+)?(?=, for each|\.$)/,
        () => ` in ${nameOf(call.block)}`,
      ),
      orElse: undefined,
      isDocument: false,
    };
    const caller = { module: call.module, block: call.block, repeats: selectorsOf(call) };
    for (const given of [this.literal(passed), ...this.supplies(passed, caller)])
      yield {
        render: own.render,
        splices: [...own.splices, ...argumentInsertion(call.block, own.name, given.render), ...given.splices],
        declared: [...own.declared, ...given.declared],
      };
  }

  private *inRoot(need: Need, position: Position): Generator<Supply> {
    const own = this.variable(need, position.module, position.block.source);
    if (own)
      for (const holder of this.edited.valueHolders)
        yield { ...own, splices: [...own.splices, ...entryAdded(holder, own.name, { live: need.value })] };
    for (const selector of this.environmentSelectors(position.module))
      yield this.lookedUp(this.fromLocal(byKey(need, selector), position), selector, need);
  }

  /** What tells this environment from the others that use its root, where it has no file of its own. */
  private environmentSelectors(root: ModuleInstance): Selector[] {
    const variables = root.blocks.flatMap(({ type, labels: [name = ''], attributes }) => {
      const isPlain = type === 'variable' && NAMES_ENVIRONMENT.test(name) && !attributes.has('sensitive');
      const key = isPlain ? scalarOf(root.reference('var', name)) : undefined;
      return typeof key === 'string' ? [{ expression: `var.${name}`, key, noun: 'environment' }] : [];
    });
    const workspace = { expression: 'terraform.workspace', key: this.edited.workspace, noun: 'workspace' };
    // Every backend has a default workspace, so that name tells environments apart least.
    return workspace.key === 'default' ? [...variables, workspace] : [workspace, ...variables];
  }
}
