// The edits that might give a value what is wanted, in the order in which an engineer would think of them.
import { textOf } from '../../../../../domain/estate/tracked.js';
import type { Json } from '../../../../../domain/json.js';
import { enclosing } from '../../source/deployment.js';
import { keysIn } from '../../source/locate.js';
import { propertyOf, textAt, type Node, type Source } from '../../source/parse.js';
import {
  access,
  holdsBar,
  isKnown,
  isNull,
  jsonOf,
  valueAt,
  type Declared,
  type Hop,
  type Key,
  type Value,
} from '../../source/values.js';
import { bicepLiteral } from '../declaration.js';
import { isSame, positionOf, withWant, type Goal } from './goals.js';
import { leversOfExistence, withdrawals } from './deletions.js';
import { allowing, editAt, leversOf, nested, sourceOf, type Edit, type Lever } from './levers.js';
import { builtIn, Parameters, wordsIn, type Need } from './parameters.js';
import { addition, codeOf, constantOf, render, replacement, type Content } from './writing.js';

/** These say too little to name a parameter by themselves. */
const VAGUE = /^(?:name|id|type|value|enabled|days|tier|capacity|count|size|state|status|mode|version)$/i;

/** The expressions that a new parameter could stand in for, from where the value is written to where it is used. */
function sitesOf(value: Value): Hop[] {
  const whole = value.trail.filter((hop) => hop.rest.length === 0 && isSame(jsonOf(hop.value), jsonOf(value)));
  const choice = whole.findIndex(({ isChoice }) => isChoice);
  return (choice < 0 ? whole : whole.slice(0, choice + 1)).filter(isOpen).reverse();
}

function isOpen({ scope: { instance, isClosed }, node }: Hop): boolean {
  // Indenting a multi-line string would change it.
  const hasLongText = textAt(instance.source, node).includes("'''") && node.kind !== 'literal';
  return (
    instance.source.path !== undefined && !!instance.use.given && !isClosed && node.kind !== 'statement' && !hasLongText
  );
}

/** A `for` cannot be an argument, so there it is written as `map`. */
function argumentOf(source: Source, node: Node): string {
  if (node.kind !== 'for') return codeOf(source, node);
  const names = node.names.length > 1 ? `(${node.names.join(', ')})` : node.names.join();
  return `${builtIn(source, 'map')}(${codeOf(source, node.list)}, ${names} => ${codeOf(source, node.body)})`;
}

/** Puts parentheses around code that has an operator, unless it is a whole value or argument. */
function standingFor(source: Source, { start, end }: Node, code: string): Content {
  const isWhole =
    /(?:[:([{,\n]|[^=!<>]=)\s*$/.test(source.text.slice(Math.max(0, start - 80), start)) &&
    /^\s*?(?:[\n,)\]}]|\/[/*]|$)/.test(source.text.slice(end));
  return { code: isWhole || !code.includes(' ?') ? code : `(${code})` };
}

/** Yields edits lazily. Whether one reaches the goal, and changes nothing else, is for the caller to find out. */
export class Edits {
  private readonly parameters: Parameters;
  private readonly keys: Key[];

  constructor(
    private readonly declared: Declared,
    private readonly goal: Goal,
    private readonly parameterFile: Source | undefined,
    /** Prefer what others share to this environment's own parameter file. */
    private readonly forAll: boolean,
  ) {
    this.parameters = new Parameters(forAll ? undefined : parameterFile);
    this.keys = keysIn(jsonOf(declared.body), goal.steps);
  }

  *all(): Generator<Edit> {
    const { declared, goal, keys } = this;
    if (keys.length === 0) {
      yield* this.ofExistingCode(leversOfExistence(declared));
      yield* withdrawals(declared, this.parameters);
      return;
    }
    const value = valueAt(declared.body, keys);
    const member = goal.action === 'remove' ? access(value, positionOf(jsonOf(value), goal.json)) : value;
    const levers = leversOf({ value: member, action: goal.action, json: goal.json });
    yield* this.ofExistingCode(levers);

    if (goal.action === 'add')
      for (const lever of levers) yield* this.joining(lever.value, 'concat', [lever.json], keys);
    if (goal.action === 'remove') yield* this.filtering(value);
    if (goal.action === 'set' && goal.json !== null && isNull(value)) yield* this.adding(value);
    // The last resort is a whole value for this environment, as near to the change as will do.
    for (let depth = keys.length; depth > (keys[0] === 'properties' ? 1 : 0); depth--) {
      const whole = valueAt(declared.body, keys.slice(0, depth));
      const json = withWant(jsonOf(whole), keys.slice(depth), goal);
      if (json !== null && isKnown(json) && !holdsBar(whole)) yield* this.overriding(whole, json, keys.slice(0, depth));
    }
    if (goal.action === 'set' && goal.json === null) yield* this.switchingOff(value);
  }

  private *ofExistingCode(levers: Lever[]): Generator<Edit> {
    const isOwn = (hop: Hop): boolean => sourceOf(hop) === this.parameterFile;
    yield* this.inPlace(levers, isOwn);
    if (!this.forAll) yield* this.givingParameters(levers);
    yield* this.inPlace(levers, (hop) => !isOwn(hop) && sourceOf(hop).path !== undefined);
    if (this.forAll) yield* this.givingParameters(levers);
  }

  private *inPlace(levers: Lever[], mayEdit: (hop: Hop) => boolean): Generator<Edit> {
    for (const lever of levers) {
      // A literal that holds the value comes before a place where it could be overridden.
      const hops = lever.value.trail.filter(mayEdit);
      for (const hop of isNull(lever.value) ? hops : hops.toReversed()) {
        const splices = editAt(hop, lever);
        if (splices.length) yield allowing({ splices }, lever, hop);
      }
    }
  }

  private *givingParameters(levers: Lever[]): Generator<Edit> {
    for (const lever of levers) {
      for (const hop of lever.value.trail) {
        const { node, rest, value, isDefault } = hop;
        if (!isDefault || node.kind !== 'statement' || holdsBar(value)) continue;
        const json = withWant(jsonOf(value), lever.action === 'remove' ? rest.slice(0, -1) : rest, lever);
        if (json === null || !isKnown(json)) continue;
        const today = node.value && constantOf(node.value);
        const need = {
          ...this.need(this.keys, json),
          words: wordsIn(node.name).filter((word, index) => index > 0 || word !== 'par'),
          owner: '',
          // A registry's default is left to its module, which may change it.
          today:
            today === undefined || sourceOf(hop).path === undefined
              ? undefined
              : render(sourceOf(hop), { json: today }),
        };
        for (const edit of this.parameters.give(hop.scope.instance, node.name, need)) yield allowing(edit, lever, hop);
      }
    }
  }

  private need(keys: Key[], json: Json, verb?: string): Need {
    const names = keys.filter((key) => typeof key === 'string').filter((key) => key !== 'properties');
    const isTag = names[0] === 'tags' && names.length > 1;
    const own = isTag ? [names[1] ?? '', 'tag'] : names.slice(VAGUE.test(names.at(-1) ?? '') ? -2 : -1);
    const members = this.goal.steps
      .slice(0, keys.length)
      .flatMap((step) => (typeof step === 'string' ? [] : step.member));
    const words = [...(verb ? [verb] : []), ...[...members, ...own].flatMap(wordsIn)];
    const description = `The ${words.join(' ')} of the resource ${this.declared.statement.name}.`;
    const isInRegistry = this.declared.scope.instance.source.path === undefined;
    return {
      json,
      today: undefined,
      words,
      owner: this.declared.statement.name,
      description: isInRegistry
        ? `The ${words.join(' ')} of the module ${this.outermostInRepository.statement.name}.`
        : description,
    };
  }

  private get outermostInRepository(): Declared {
    return enclosing(this.declared).find(({ scope }) => scope.instance.source.path !== undefined) ?? this.declared;
  }

  /** The same need, named after the resource or the module that holds the hop. */
  private needAt({ scope }: Hop, need: Need): Need {
    const holder = enclosing(this.declared).find((own) => own.scope.instance === scope.instance);
    return { ...need, owner: holder?.statement.name ?? need.owner };
  }

  /** Puts each supply, as `around` words it, in the place of each expression that gives this value. */
  private *wrapping(
    value: Value,
    need: Need,
    around: (supply: string, old: string, source: Source, node: Node) => string,
  ): Generator<Edit> {
    for (const hop of sitesOf(value)) {
      const source = sourceOf(hop);
      for (const { content, splices, added } of this.parameters.supply(hop.scope, this.needAt(hop, need))) {
        const code = around(render(source, content, true), argumentOf(source, hop.node), source, hop.node);
        yield { splices: [replacement(source, hop.node, { code }), ...splices], added };
      }
    }
  }

  private joining(value: Value, name: string, json: Json, keys: Key[]): Generator<Edit> {
    const need = { ...this.need(keys, json, 'extra'), today: Array.isArray(json) ? '[]' : '{}' };
    return this.wrapping(value, need, (extra, old, source, node) => {
      const isSameCall = node.kind === 'call' && node.name === name && /[\w'}\])]\)$/.test(old) && !old.includes('\n');
      return isSameCall ? `${old.slice(0, -1)}, ${extra})` : `${builtIn(source, name)}(${old}, ${extra})`;
    });
  }

  private *filtering(list: Value): Generator<Edit> {
    const name = textOf(this.goal.json, 'name');
    if (!name && typeof this.goal.json === 'object') return;
    const need = { ...this.need(this.keys, [name || this.goal.json], 'omitted'), today: '[]' };
    yield* this.wrapping(list, need, (omitted, old, source) => {
      const test = `!${builtIn(source, 'contains')}(${omitted}, member${name ? '.name' : ''})`;
      return `${builtIn(source, 'filter')}(${old}, member => ${test})`;
    });
  }

  /** A property that is null is not set, but a tag has to be left out. */
  private *adding(absent: Value): Generator<Edit> {
    const { keys, goal, declared } = this;
    const depth = keys.findIndex((_, index) => isNull(valueAt(declared.body, keys.slice(0, index + 1))));
    const missing = keys.slice(depth);
    if (missing.some((key) => typeof key !== 'string')) return;
    const isTag = keys[0] === 'tags' && depth > 0;
    for (const hop of isTag ? [] : absent.trail.filter(isOpen)) {
      const {
        node,
        rest: [key, ...inner],
      } = hop;
      if (node.kind !== 'object' || typeof key !== 'string' || propertyOf(node, key)) continue;
      const need = this.needAt(hop, this.need(keys.slice(0, keys.length - inner.length), nested(inner, goal.json)));
      for (const { content, splices, added } of this.parameters.supply(hop.scope, need))
        yield { splices: [...addition(sourceOf(hop), node, content, key), ...splices], added };
    }
    const holder = keys.slice(0, depth);
    if (depth > 0) yield* this.joining(valueAt(declared.body, holder), 'union', nested(missing, goal.json), holder);
  }

  /** A constant becomes the new parameter's default. Anything else is what an unset parameter falls back on. */
  private *overriding(value: Value, json: Json, keys: Key[]): Generator<Edit> {
    for (const hop of sitesOf(value)) {
      const { node } = hop;
      const source = sourceOf(hop);
      const constant = constantOf(node);
      const isConstant = constant !== undefined && constant !== null;
      const today = isConstant ? (node.kind === 'literal' ? bicepLiteral(constant) : codeOf(source, node)) : undefined;
      const otherwise =
        node.kind === 'call' && node.name === 'if' ? `(${codeOf(source, node)})` : argumentOf(source, node);
      for (const { content, splices, added } of this.parameters.supply(hop.scope, {
        ...this.needAt(hop, this.need(keys, json)),
        today,
        otherwise,
      })) {
        const own = 'code' in content ? standingFor(source, node, content.code) : content;
        yield allowing(
          { splices: [replacement(source, node, own), ...splices], added },
          { value, action: 'set', json },
          hop,
        );
      }
    }
  }

  /** Makes a property null for this environment alone. */
  private *switchingOff(value: Value): Generator<Edit> {
    const need = { ...this.need(this.keys, false, 'set'), today: 'true' };
    const description = `Whether ${need.description.replace('The set', 'the').slice(0, -1)} is set.`;
    const use = { ...value, trail: value.trail.filter(({ rest }) => rest.length === 0).slice(0, 1) };
    if (this.keys[0] !== 'tags' || this.keys.length === 1)
      yield* this.wrapping(use, { ...need, description }, (isSet, old) =>
        `(${isSet}) ? ${old} : null`.replace(/^\((\w+)\)/, '$1'),
      );
  }
}
