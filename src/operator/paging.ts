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
