import { computedOf, TYPES, UNKNOWN, type TypeName, type Values } from './types.js';

/** Values as Terraform has them. */
export type Nested = Record<string, string | string[] | Record<string, string> | null>;

export const attributeOf = (path: string): string => path.split('.')[0] ?? path;

export function only(values: Values, isWanted: (path: string) => boolean): Values {
  return Object.fromEntries(Object.entries(values).filter(([path]) => isWanted(path)));
}

export function withValue(values: Values, path: string, value: string | null | undefined): Values {
  return typeof value === 'string' ? { ...values, [path]: value } : only(values, (other) => other !== path);
}

export function differingPaths(a: Values, b: Values): string[] {
  return Object.keys({ ...a, ...b }).filter((path) => a[path] !== b[path]);
}

export function argumentsIn(type: TypeName, values: Values): Values {
  return only(values, (path) => TYPES[type].arguments.includes(attributeOf(path)));
}

/** What is not set is null, and what is unknown is left out unless it is asked for. */
export function nest(type: TypeName, values: Values, unknowns: 'kept' | 'left out' = 'left out'): Nested {
  const nested: Nested = {};
  for (const name of [...TYPES[type].arguments, ...computedOf(type)]) nested[name] = null;
  const tags: Record<string, string> = {};
  const ports: string[] = [];
  for (const [path, value] of Object.entries(values)) {
    const [name = '', key = ''] = path.split('.');
    if (name === 'tags') nested.tags = Object.assign(tags, { [key]: value });
    else if (name === 'ports') nested.ports = (ports.push(key), ports.sort());
    else nested[name] = value;
  }
  return unknowns === 'kept'
    ? nested
    : Object.fromEntries(Object.entries(nested).filter(([, value]) => value !== UNKNOWN));
}

export const MEMBER = 'open';

export function flatten(nested: Nested): Values {
  return Object.fromEntries(
    Object.entries(nested).flatMap(([name, value]): [string, string][] => {
      if (value === null) return [];
      if (typeof value === 'string') return [[name, value]];
      if (Array.isArray(value)) return value.map((member) => [`${name}.${member}`, MEMBER]);
      return Object.entries(value).map(([key, item]) => [`${name}.${key}`, item]);
    }),
  );
}
