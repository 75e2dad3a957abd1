export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** Does what `Array.flatMap` does, several times as fast. It is for the code that runs for each value of a plan. */
export function flatMap<T, U>(items: readonly T[], map: (item: T) => readonly U[]): U[] {
  const all: U[] = [];
  for (const item of items) for (const part of map(item)) all.push(part);
  return all;
}

const MOST_REMEMBERED = 10_000;

/** Remembers what a pure function gives for each name. A plan uses the names of a few schemas over and over. */
export function oncePerName<T extends string | boolean | object>(work: (name: string) => T): (name: string) => T {
  const known = new Map<string, T>();
  return (name) => {
    let result = known.get(name);
    if (result === undefined) {
      if (known.size === MOST_REMEMBERED) known.clear();
      known.set(name, (result = work(name)));
    }
    return result;
  };
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Orders by code unit, so that the result does not depend on the machine's locale. */
export function byText<T>(textOf: (item: T) => string): (a: T, b: T) => number {
  return (a, b) => Number(textOf(a) > textOf(b)) - Number(textOf(a) < textOf(b));
}

/** Whether `now` has an item that `before` lacks. */
export function hasNewItems(now: string[], before: string[]): boolean {
  const known = new Set(before);
  return now.some((item) => !known.has(item));
}

export interface Paging {
  /** The first page is 1. */
  page: number;
  size: number;
}

export interface Page<T> extends Paging {
  items: T[];
  total: number;
  pages: number;
}

/** A page past the end becomes the last page, because a list may shrink while somebody looks at it. */
export function clampPage(total: number, { page, size }: Paging): Omit<Page<never>, 'items'> {
  const pages = Math.max(1, Math.ceil(total / size));
  return { total, pages, size, page: Math.min(page, pages) };
}

export function paginate<T>(all: T[], paging: Paging): Page<T> {
  const place = clampPage(all.length, paging);
  return { ...place, items: all.slice((place.page - 1) * place.size, place.page * place.size) };
}
