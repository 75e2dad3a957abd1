import type { Json } from '../../../../../domain/json.js';
import { exactText, isEmpty } from '../../../../../domain/plan/meaning.js';
import type { Expression } from '../../../../../infra/hcl/syntax.js';
import { fails, fromJson, MISSING, Opaque, opaque, originsOf, toJson, type Origin, type Value } from './value.js';

const isTrue = (json: Json | undefined): boolean => json === true || json === 'true';

const OPERATORS: Record<string, (a: Json, b: Json) => Json> = {
  '==': (a, b) => exactText(a) === exactText(b),
  '!=': (a, b) => exactText(a) !== exactText(b),
  '&&': (a, b) => isTrue(a) && isTrue(b),
  '||': (a, b) => isTrue(a) || isTrue(b),
  '!': (_, b) => !isTrue(b),
  '<': (a, b) => Number(a) < Number(b),
  '>': (a, b) => Number(a) > Number(b),
  '<=': (a, b) => Number(a) <= Number(b),
  '>=': (a, b) => Number(a) >= Number(b),
  '+': (a, b) => Number(a) + Number(b),
  '-': (a, b) => Number(a) - Number(b),
  '*': (a, b) => Number(a) * Number(b),
  '/': (a, b) => Number(a) / Number(b),
  '%': (a, b) => Number(a) % Number(b),
};

/** What the left operand has to be for a result, given the right one. */
const INVERSES: Record<string, (result: number, b: number) => number> = {
  '+': (result, b) => result - b,
  '-': (result, b) => result + b,
  '*': (result, b) => result / b,
  '/': (result, b) => result * b,
};

/** Undefined if the result depends on an operand that is not known. */
function resultOf(operator: string, left: Value, right: Value): Json | undefined {
  const a = toJson(left);
  const b = toJson(right);
  if (a !== undefined && b !== undefined) return OPERATORS[operator]?.(a, b);
  const known = a ?? b;
  if (operator === '&&' || operator === '||')
    return known !== undefined && isTrue(known) === (operator === '||') ? operator === '||' : undefined;
  // A list or an object is not null, whatever it holds.
  const isSomething = ({ data }: Value): boolean => Array.isArray(data) || data instanceof Map;
  const isNullTest = (b === null && isSomething(left)) || (a === null && isSomething(right));
  return isNullTest && /^[=!]=$/.test(operator) ? operator === '!=' : undefined;
}

/** `var.days * 24` is changed by its variable. A number that is written in the sum is a unit, and stays. */
function solvedFor(value: Value, written: Expression | undefined, other: Value, operator: string): Origin[] {
  const inverse = INVERSES[operator];
  const known = toJson(other);
  if (!inverse || written?.kind === 'literal' || typeof known !== 'number') return [];
  const invert = (result: Json): Json | undefined => {
    const operand = inverse(Number(result), known);
    return Number.isInteger(operand) ? operand : undefined;
  };
  return [{ kind: 'derived', value, invert }];
}

function originsFor({ operator, operands, source }: Expression<'operation'>, left: Value, right: Value): Origin[] {
  const other = toJson(right);
  if (operator === '!') return [{ kind: 'negated', value: right }];
  // In `var.create && var.logs`, the last operand is the switch to edit, since it concerns only this block.
  if (operator === '&&') return [{ kind: 'instead', value: left.data === false ? left : right }];
  if (operator === '||')
    return (isTrue(toJson(left)) ? [left] : isTrue(other) ? [right] : [right, left]).map((value) => ({
      kind: 'instead',
      value,
    }));
  if (operands.length === 2 && operator in INVERSES)
    return [
      ...solvedFor(left, operands[0], right, operator),
      ...(operator === '+' || operator === '*' ? solvedFor(right, operands[1], left, operator) : []),
    ];
  if (other === null) return [{ kind: 'null-test', value: left }];
  if (other === 0) return originsOf(left, 'length').map(({ value }) => ({ kind: 'empty-test', value }));
  if (other === undefined || !/^[=!]=$/.test(operator)) return [];
  if (isEmpty(other)) return [{ kind: 'empty-test', value: left }];
  // In a team's own code, `var.environment == "prod"` says where it is, and is no switch. In a published module it is one.
  return source.isEditable && typeof other !== 'boolean'
    ? []
    : [{ kind: 'compared', value: left, other, isEquality: operator === '==' }];
}

export function operated(at: Expression<'operation'>, operands: Value[]): Value {
  const [right = MISSING, left = fromJson(0)] = operands.toReversed();
  const origins = originsFor(at, left, right);
  const result = resultOf(at.operator, left, right);
  if (result !== undefined) {
    const isWorkedOut = origins.length === 0 || typeof result === 'number';
    return { ...fromJson(result), origins, ...(isWorkedOut && { computed: { at } }) };
  }
  const isUnknown = operands.some((operand) => operand.data instanceof Opaque);
  return operands.some(fails) && !isUnknown ? { data: undefined, origins } : opaque(at.operator, operands);
}
