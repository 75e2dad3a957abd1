import { isObject, type Json } from './json.js';

const INDEX = /(?<=^|\.)\d+(?=$|[.[])|(?<=\[)\d+(?=\])/g;

/** The path with `*` for each position in a list. */
export function withAnyIndex(path: string): string {
  return path.replace(INDEX, '*');
}

/** The names on a path, without its positions. A name that holds a dot comes out in pieces. */
export function namesOn(path: string): string[] {
  return path
    .replace(INDEX, '')
    .split(/[.[\]]+/)
    .filter(Boolean);
}

/** What a payload holds at a path, in which `*` is any position. Names may hold dots, so each key is tried. */
export function valuesAt(value: Json | undefined, path: string): Json[] {
  if (value === undefined || value === null) return [];
  if (path === '') return [value];
  const rest = path.replace(/^\./, '');
  if (Array.isArray(value)) {
    const [step, index] = /^\[?(\d+|\*)\]?/.exec(rest) ?? [];
    if (step === undefined) return [];
    return (index === '*' ? value : [value[Number(index)]]).flatMap((item) => valuesAt(item, rest.slice(step.length)));
  }
  return Object.entries(isObject(value) ? value : {})
    .filter(([key]) => rest.startsWith(key) && /^(?:$|[.[])/.test(rest.slice(key.length)))
    .flatMap(([key, item]) => valuesAt(item, rest.slice(key.length)));
}
