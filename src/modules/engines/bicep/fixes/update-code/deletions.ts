// The edits that stop a template from deploying a resource.
import { enclosing } from '../../source/deployment.js';
import { bodyOf, nodesIn, textAt, type Node } from '../../source/parse.js';
import { jsonOf, type Declared } from '../../source/values.js';
import { Parameters, wordsIn } from './parameters.js';
import { codeOf, insertion, removal, replacement, statementRemoval, type Splice } from './writing.js';

import { leversOf, type Edit, type Lever } from './levers.js';

/** For each use of a declaration's symbol in its file, the name of the innermost property around it. */
function usesOf({ statement, scope }: Declared): string[] {
  const nodes = scope.instance.source.statements.flatMap(nodesIn);
  const isUse = (node: Node): boolean =>
    (node.kind === 'name' && node.name === statement.name) ||
    (node.kind === 'literal' && node.value === `::${statement.name}`);
  const isWithin = (node: Node, outer: Node): boolean => node.start >= outer.start && node.end <= outer.end;
  const properties = nodes.filter((node) => node.kind === 'property');
  return nodes
    .filter((node) => isUse(node) && !isWithin(node, statement))
    .map((use) => properties.findLast((property) => isWithin(use, property)))
    .map((property) => (property ? textAt(scope.instance.source, property.key) : ''));
}

/** Any other use would fail in a deployment without the resource, which no what-if would show. */
const onlyOrders = (use: string): boolean => ['dependsOn', 'parent'].includes(use);

function removalOf({ statement, scope, outer }: Declared): Splice[] {
  const { source } = scope.instance;
  const body = bodyOf(outer?.statement.value);
  return body?.kind === 'object' ? removal(source, body, statement) : [statementRemoval(source, statement)];
}

/** The conditions and the loops' items on which it depends that the resource is deployed. */
export function leversOfExistence(declared: Declared): Lever[] {
  return enclosing(declared).flatMap(({ condition, statement, scope }) => {
    const item = statement.value?.kind === 'for' ? scope.turns[0]?.item : undefined;
    return [
      ...(item ? leversOf({ value: item, action: 'remove', json: jsonOf(item) }) : []),
      ...(condition ? leversOf({ value: condition, action: 'set', json: false }) : []),
    ];
  });
}

const operand = (code: string): string => (/^[\w.!]+$/.test(code) ? code : `(${code})`);

function* conditioning({ statement, scope }: Declared, parameters: Parameters): Generator<Edit> {
  const { source } = scope.instance;
  const node = statement.value?.kind === 'for' ? statement.value.body : statement.value;
  const words = ['deploy', ...wordsIn(statement.name)];
  const description = `Whether the ${statement.keyword} ${statement.name} is deployed.`;
  const need = { json: false, today: 'true', words, owner: undefined, description };
  for (const { content, splices, added } of parameters.supply(scope, need)) {
    if (!node || !('code' in content)) continue;
    const own =
      node.kind === 'if'
        ? replacement(source, node.condition, {
            code: [codeOf(source, node.condition), content.code].map(operand).join(' && '),
          })
        : insertion(source, node.start, `if (${content.code}) `);
    yield { splices: [own, ...splices], added };
  }
}

/** Takes out the declaration of the resource, or of a module around it, or else gives that a condition. */
export function* withdrawals(declared: Declared, parameters: Parameters): Generator<Edit> {
  const editable = enclosing(declared).filter(({ scope }) => scope.instance.source.path !== undefined);
  for (const own of editable) if (usesOf(own).length === 0) yield { splices: removalOf(own) };
  for (const own of editable) if (usesOf(own).every(onlyOrders)) yield* conditioning(own, parameters);
}
