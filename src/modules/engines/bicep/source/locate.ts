import type { CodePlace } from '../../../../domain/findings/finding.js';
import { matchesPattern } from '../../../../domain/globs.js';
import type { JsonObject } from '../../../../domain/json.js';
import { nameOf, parentsOf, typeOf } from '../../../clouds/azure/resource-id.js';
import {
  besideFile,
  bodyOf,
  declared,
  isMark,
  parseOutline,
  propertyOf,
  stringOf,
  wordOf,
  type Node,
  type Outlines,
} from './syntax.js';

/** One step into a value: an object's key, or the name of a list's member. The name is empty if the member has none. */
export type Step = string | { member: string };

/** One use of a file. A module that is called twice has two instances. */
interface Instance {
  /** Undefined for the parameters in driftwarden's configuration, which are in no file of the repository. */
  file: string | undefined;
  statements: Node[][];
  isTop: boolean;
  given: (parameter: string) => Expression | undefined;
}

interface Expression {
  nodes: Node[];
  instance: Instance;
}

interface Declaration extends Expression {
  type: string;
  line: number;
  parent?: Declaration;
}

/** How far a value was followed. `rest` is what the code does not spell out from there. */
interface Trail {
  end: Expression;
  rest: Step[];
  place: CodePlace | undefined;
  parameter?: string;
}

export interface Setting {
  place: CodePlace;
  /** A literal's text. Null if the code plainly sets nothing, and undefined if the value is computed. */
  literal: string | null | undefined;
}

export interface Entry {
  template: string;
  parameterFile: string | undefined;
  parameters: JsonObject;
}

const MOST_HOPS = 100;
const MOST_INSTANCES = 2000;

const leaf = (file: string | undefined, statements: Node[][] = []): Instance => ({
  file,
  statements,
  isTop: false,
  given: () => undefined,
});

/** `name`, or `name.key.key`. */
function accessChain(nodes: Node[]): string[] | undefined {
  const plain = nodes.filter((node, index) => !(isMark(node, '?') && isMark(nodes[index - 1], '.')));
  const isChain = plain.every((node, index) => (index % 2 ? isMark(node, '.') : node.kind === 'word'));
  return isChain ? plain.flatMap((node) => wordOf(node) ?? []) : undefined;
}

function definitionOf(name: string, instance: Instance): Expression | undefined {
  const fallback = declared(instance.statements, 'param', name);
  const nodes = fallback ?? declared(instance.statements, 'var', name);
  return (fallback && instance.given(name)) ?? (nodes?.length ? { nodes, instance } : undefined);
}

function memberOf({ nodes: [list], instance }: Expression, member: string): Node[] | undefined {
  if (list?.kind !== 'group' || list.open !== '[') return undefined;
  if (wordOf(list.items[0]?.[0]) === 'for') return list.items.flat().slice(-1);
  const name = member.toLowerCase();
  return list.items.find((nodes) => name && patternAt({ nodes, instance }, ['name']) === name);
}

function follow(start: Expression, steps: Step[]): Trail {
  const trail: Trail = { end: start, rest: steps, place: undefined };
  for (let hop = 0; hop < MOST_HOPS; hop++) {
    const { nodes, instance } = trail.end;
    if (instance.file && nodes[0]) trail.place = { file: instance.file, line: nodes[0].line };
    const [step, ...rest] = trail.rest;
    const [name, ...keys] = accessChain(nodes) ?? [];
    if (name !== undefined) {
      const isWhole = keys.length + trail.rest.length === 0;
      if (instance.isTop && isWhole && declared(instance.statements, 'param', name)) trail.parameter ??= name;
      const end = definitionOf(name, instance);
      if (!end) break;
      Object.assign(trail, { end, rest: [...keys, ...trail.rest] });
      continue;
    }
    if (step === undefined || nodes.length !== 1) break;
    const inner = typeof step === 'string' ? propertyOf(nodes[0], step) : memberOf(trail.end, step.member);
    if (!inner) break;
    Object.assign(trail, { end: { nodes: inner, instance }, rest });
  }
  return trail;
}

/** The string at these steps, in lower case, with `*` for each computed part. */
function patternAt(start: Expression, steps: Step[] = [], depth = 0): string {
  const { end, rest } = follow(start, steps);
  const [node, more] = end.nodes;
  if (rest.length || more || node?.kind !== 'string' || depth > MOST_HOPS) return '*';
  const text = (part: string | Node[]): string =>
    typeof part === 'string' ? part.toLowerCase() : patternAt({ ...end, nodes: part }, [], depth + 1);
  return node.parts.map(text).join('');
}

function literalOf({ end: { nodes }, rest: [step] }: Trail): Setting['literal'] {
  const [node, more] = nodes;
  if (more) return undefined;
  if (step === undefined) return stringOf(node) ?? /^(?:true|false|-?\d+)$/.exec(wordOf(node) ?? '')?.[0];
  // A spread or a computed member may set the value.
  const isPlain = ([first]: Node[]): boolean =>
    typeof step === 'string' ? !isMark(first, '.') : stringOf(propertyOf(first, 'name')?.[0]) !== undefined;
  return node?.kind === 'group' && node.open !== '(' && node.items.every(isPlain) ? null : undefined;
}

/** Leads from a resource of a what-if back to the lines that declare it and set its values. */
export class Locator {
  private readonly declarations: Declaration[] = [];
  private instances = 0;

  constructor(
    private readonly outlines: Outlines,
    { template, parameterFile, parameters }: Entry,
  ) {
    const own = parseOutline(JSON.stringify(parameters))[0]?.[0];
    const file = leaf(parameterFile, outlines.get(parameterFile ?? ''));
    const inJson = (name: string): Node[] | undefined =>
      ['parameters', name, 'value'].reduce((nodes, key) => propertyOf(nodes?.[0], key), file.statements[0]);
    this.enter(template, true, (name) => {
      const permanent = propertyOf(own, name);
      const nodes = declared(file.statements, 'param', name) ?? inJson(name);
      return permanent ? { nodes: permanent, instance: leaf(undefined) } : nodes && { nodes, instance: file };
    });
  }

  /** Whether some declaration could be this resource's. */
  mayDeclare(id: string): boolean {
    return this.candidates(id).length > 0;
  }

  declarationOf(id: string): CodePlace | undefined {
    const found = this.find(id);
    return found?.instance.file ? { file: found.instance.file, line: found.line } : undefined;
  }

  settingOf(id: string, steps: Step[]): Setting | undefined {
    const found = this.find(id);
    const trail = found && follow(found, steps);
    if (!trail?.place) return undefined;
    const { place, parameter, end } = trail;
    return {
      place: { ...place, parameter, inConfiguration: end.instance.file ? undefined : true },
      literal: literalOf(trail),
    };
  }

  /** The declaration whose name fits best. A tie gives none, because a wrong line is worse than no line. */
  private find(id: string): Declaration | undefined {
    const [best, next] = this.candidates(id).sort((a, b) => b.fit - a.fit);
    return best && best.fit > (next?.fit ?? -1) ? best.declaration : undefined;
  }

  private candidates(id: string): { declaration: Declaration; fit: number }[] {
    const type = typeOf(id).toLowerCase();
    const name = [...parentsOf(id).reverse(), id].map(nameOf).join('/').toLowerCase();
    return this.declarations
      .filter((declaration) => declaration.type === type)
      .flatMap((declaration) => {
        const own = patternAt(declaration, ['name']);
        const isChild = name.includes('/') && !own.includes('/');
        const pattern = isChild
          ? `${declaration.parent ? `*${patternAt(declaration.parent, ['name'])}` : '*'}/${own}`
          : own;
        return matchesPattern(pattern, name) ? [{ declaration, fit: pattern.replaceAll('*', '').length }] : [];
      });
  }

  private enter(file: string, isTop: boolean, given: Instance['given']): void {
    if (++this.instances > MOST_INSTANCES) return;
    const instance = { file, statements: this.outlines.get(file) ?? [], isTop, given };
    this.declare(instance.statements, instance);
    for (const statement of instance.statements.filter(([keyword]) => wordOf(keyword) === 'module')) {
      const params = propertyOf(bodyOf(statement), 'params')?.[0];
      this.enter(besideFile(file, stringOf(statement[2]) ?? ''), false, (name) => {
        const nodes = propertyOf(params, name);
        return nodes && { nodes, instance };
      });
    }
  }

  private declare(statements: Node[][], instance: Instance, outer?: Declaration): void {
    const symbols = new Map<string | undefined, Declaration>();
    for (const statement of statements) {
      const [keyword, symbol, typeNode, modifier] = statement;
      const [given] = stringOf(typeNode)?.toLowerCase().split('@') ?? [];
      const body = bodyOf(statement);
      if (!keyword || wordOf(keyword) !== 'resource' || given === undefined || body?.kind !== 'group') continue;
      const type = outer && !given.includes('/') ? `${outer.type}/${given}` : given;
      const parent = outer ?? symbols.get(wordOf(propertyOf(body, 'parent')?.[0]));
      const declaration = { nodes: [body], instance, type, line: keyword.line, parent };
      symbols.set(wordOf(symbol), declaration);
      if (wordOf(modifier) !== 'existing') this.declarations.push(declaration);
      this.declare(body.items, instance, declaration);
    }
  }
}
