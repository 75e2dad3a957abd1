/** Only `*` is special, because addresses and ARNs are full of dots and brackets. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

export const isGlob = (path: string): boolean => path.includes('*');

/**
 * The folder names of a path that the glob's wildcards stand for, or undefined if it does not match. `*` is any part
 * of one name, and `**` any number of names.
 */
export function matchGlob(glob: string, path: string): string[] | undefined {
  const names = path === '.' ? [] : path.split('/');
  // Entry n holds what the wildcards so far captured from the first n names, or undefined if they do not match.
  let taken: (string[] | undefined)[] = [[]];
  for (const step of glob === '.' ? [] : glob.split('/')) {
    const before = taken;
    taken = step === '**' ? [before[0]] : [undefined];
    for (const [index, name] of names.entries()) {
      const from = step === '**' ? taken[index] : matchesPattern(step, name) ? before[index] : undefined;
      const extended = from && (isGlob(step) ? [...from, name] : from);
      taken.push(step === '**' ? (before[index + 1] ?? extended) : extended);
    }
  }
  return taken[names.length];
}

/** As `matchGlob`, for a folder below which the glob may match something. */
export function matchAbove(glob: string, folder: string): string[] | undefined {
  const steps = glob.split('/');
  return steps.map((_, index) => matchGlob(steps.slice(0, index + 1).join('/'), folder)).find(Boolean);
}

/** Joins words into text that is valid as part of an environment's name. */
export function nameFrom(words: string[]): string {
  const name = words
    .join('-')
    .toLowerCase()
    .replace(/[^\w.-]+/g, '-');
  return name.replace(/^[^a-z\d]+/, '') || 'root';
}
